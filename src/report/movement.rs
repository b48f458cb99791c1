//! Fills in how things have moved: each case against the base, and each gate over time.

use std::collections::BTreeMap;

use jiff::ToSpan;
use jiff::civil::Date;

use super::v1::{ComparisonEntry, MovedEntry, RenameEntry, TrendEntry, TrendUnit};
use crate::compare::{MovedCase, ValueRename};
use crate::day::spans_weeks;
use crate::findings::Facts;
use crate::gates::{Evaluation, Evidence, Gate, holding_rate};
use crate::ids::GateId;
use crate::policy::Kind;

const WEEKS_SHOWN: i64 = 12;

pub fn comparison(facts: &Facts) -> Option<ComparisonEntry> {
    let head = facts.head;
    let change = facts.change().filter(|_| facts.is_compared())?;
    let pairing = change.pairing.as_ref()?;
    let rename = |own: &ValueRename| RenameEntry { was: own.was.to_string(), is: own.is.to_string() };
    let moved = |case: &MovedCase| MovedEntry {
        id: case.name.as_deref().map(str::to_owned),
        label: head.grid.cells[case.cell].cell.to_string(),
        outcome: head.policy.measures[case.measure].outcome.clone(),
        worse: case.is_worse,
        flaky: case.is_flaky,
        explanation: case.explanation.as_deref().map(str::to_owned),
        record: case.record.iter().map(|badness| badness.map(|badness| 1.0 - badness.value())).collect(),
    };
    Some(ComparisonEntry {
        broken: pairing.counts.broken,
        fixed: pairing.counts.fixed,
        flaky: pairing.counts.flaky,
        added: pairing.counts.added,
        removed: pairing.counts.removed,
        past_runs: pairing.past_runs as u64,
        saved_at: change.saved_at.clone(),
        renamed_ids: change.renamed_ids,
        renamed_values: change.renamed_values.iter().map(rename).collect(),
        moved: pairing.moved.iter().filter(|_| facts.may_name_cases()).map(moved).collect(),
    })
}

/// By week if the evidence spans more than one, and else by run. None with fewer than two points.
pub fn trend(facts: &Facts, id: GateId, dates: Option<[Date; 2]>) -> Option<TrendEntry> {
    let gate = &facts.head.gates[id];
    // A plain count would not be the rate that these gates show.
    if matches!(gate.evidence, Evidence::Weighted(_) | Evidence::Judged(_)) {
        return None;
    }
    let trend = match dates {
        Some(span @ [_, last]) if spans_weeks(span) => {
            TrendEntry { by: TrendUnit::Week, rates: by_week(facts.head, gate, last) }
        }
        _ => TrendEntry { by: TrendUnit::Run, rates: by_run(facts, id)? },
    };
    (trend.rates.iter().flatten().count() > 1).then_some(trend)
}

fn by_run(facts: &Facts, id: GateId) -> Option<Vec<Option<f64>>> {
    let change = facts.change()?;
    let gate = &facts.head.gates[id];
    let kind = facts.head.measure(gate).kind;
    let mut rates: Vec<_> = change.past_counts_of(gate).map(|counts| holding_rate(kind, &counts)).collect();
    // The base and the head alone are shown as before and after.
    rates.first()?;
    rates.extend([change.base_gate(id)?.estimate.rate, gate.estimate.rate]);
    Some(rates)
}

/// Weeks start on Monday, and the last one holds `last_day`.
fn by_week(head: &Evaluation, gate: &Gate, last_day: Date) -> Vec<Option<f64>> {
    let last_sunday = last_day.saturating_add(i64::from(6 - last_day.weekday().to_monday_zero_offset()).days());
    let days = gate.members.iter().filter_map(|&cell| head.cell_tally(cell)).flat_map(|cell| &cell.days);
    let mut weeks = BTreeMap::<i64, (f64, f64)>::new();
    for own in days.filter(|own| own.measure == gate.measure) {
        let Some(date) = own.day.date() else { continue };
        let (bad, cases) = weeks.entry(i64::from((last_sunday - date).get_days()) / 7).or_default();
        *bad += own.bad;
        *cases += own.cases;
    }
    let rate = |(bad, cases): &(f64, f64)| match head.measure(gate).kind {
        Kind::RedLine => bad / cases,
        Kind::Threshold => 1.0 - bad / cases,
    };
    (0..WEEKS_SHOWN).rev().map(|weeks_ago| weeks.get(&weeks_ago).map(rate)).skip_while(Option::is_none).collect()
}
