//! `evalgate split`: each cell's rate and interval, with no policy.

use serde::Serialize;

use super::guess::{Guesser, Hints};
use crate::cell::Cell;
use crate::gates::Evidence;
use crate::input::Input;
use crate::policy::Kind;
use crate::problem::{Problem, Problems};
use crate::text::{list, quoted};

#[derive(Serialize)]
pub struct Split {
    pub version: u32,
    /// Empty if every row is its own case.
    pub id: Vec<String>,
    pub outcome: String,
    pub by: Vec<String>,
    pub left_out: u64,
    /// Worst first.
    pub cells: Vec<CellRate>,
}

#[derive(Serialize)]
pub struct CellRate {
    pub cell: Cell,
    pub rows: u64,
    pub cases: u64,
    pub count: f64,
    pub pending: u64,
    pub rate: Option<f64>,
    pub lower: f64,
    pub upper: f64,
}

pub fn split(input: &Input, hints: &Hints) -> Result<Split, Problems> {
    let guesser = Guesser::new(input, hints)?;
    let (id, outcome) = (guesser.id(), guesser.outcome().ok_or_else(|| guesser.no_outcome())?);
    let (by, mut unclear) = (guesser.strata(&outcome.value), Problems::default());
    let likely = |names: Vec<&String>| {
        if names.is_empty() {
            String::new()
        } else {
            format!("; likely fields are {}", list(names.into_iter().map(quoted), 8))
        }
    };
    if id.value.is_empty() && !id.is_sure {
        let help =
            format!("add --id FIELD, or --id none if every row is its own case{}", likely(id.rivals.iter().collect()));
        unclear.push(Problem::data("it is unclear which field names a case").help(help));
    }
    if !outcome.is_sure {
        let help = format!(
            "add --outcome FIELD, and --at-least N for a score{}",
            likely([&outcome.value.field].into_iter().chain(&outcome.rivals).collect())
        );
        unclear.push(Problem::data("it is unclear which field is the outcome").help(help));
    }
    if by.is_empty() {
        let help = format!(
            "add --by FIELD, or bring fields in with --join FILE; the rows have {}",
            list(guesser.survey.names().map(quoted), 15)
        );
        unclear.push(
            Problem::blended("there is nothing to split by, and one rate over all rows would hide too much").help(help),
        );
    }
    unclear.or(())?;
    let (strata, tally) = guesser.tally(&by, id.value.clone(), outcome.value.clone())?;
    let rate = |own: &crate::tally::CellTally| {
        let counts = own.measures[0].counts();
        let estimate = Evidence::Cell(counts).estimate(Kind::Threshold, Default::default(), Default::default());
        let cell = own.cell.clone();
        let (lower, upper) = (estimate.interval.lower, estimate.interval.upper);
        CellRate {
            cell,
            rows: counts.rows,
            cases: counts.cases,
            count: estimate.count,
            pending: counts.pending,
            rate: estimate.rate,
            lower,
            upper,
        }
    };
    let mut cells: Vec<CellRate> = tally.cells.iter().map(rate).collect();
    cells.sort_by(|a, b| {
        a.rate
            .unwrap_or(2.0)
            .total_cmp(&b.rate.unwrap_or(2.0))
            .then(a.upper.total_cmp(&b.upper))
            .then_with(|| a.cell.cmp(&b.cell))
    });
    let by = strata.iter().map(|stratum| stratum.field.clone()).collect();
    Ok(Split {
        version: 1,
        id: id.value,
        outcome: outcome.value.to_string().replace('`', ""),
        by,
        left_out: tally.rows.not_results + tally.rows.of_older_runs,
        cells,
    })
}
