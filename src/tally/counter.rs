//! One thread's share of a tally. This is the path that every row takes.

use std::collections::BTreeSet;

use foldhash::HashMap;
use jiff::Timestamp;

use super::cases::{Batches, Case, KEPT};
use super::counts::Fixed;
use super::fold::Totals;
use super::lanes::{Answers, shown};
use super::locator::Locator;
use super::reading::{Need, Reading};
use super::splitter::Cut;
use crate::cell::Cell;
use crate::input::{Field, Row, Sink, Taken, count, is_blank};
use crate::problem::{Problem, Result};
use crate::text::{fold, quoted, same, shortened};

/// Enough of a blended field's values to name them in the error.
const VALUES_KEPT: usize = 6;
const MOST_CASES_PER_ROW: f64 = 1e12;

/// A cell as one thread knows it, under one spelling.
pub struct Known {
    pub cell: Cell,
    pub number: u32,
    pub rows: u64,
    pub rows_to_be_cut: u64,
    /// The first values, in order, of each watched field.
    pub watched: Vec<BTreeSet<String>>,
    last_watched: Vec<Vec<u8>>,
    cuts: Vec<u16>,
    coming_cuts: Vec<u16>,
    since: Option<Timestamp>,
}

#[repr(align(128))]
pub struct Counter<'a> {
    reading: &'a Reading<'a>,
    pub known: Locator<Known>,
    pub batches: Batches<'a>,
    /// With `id: none`, rows go straight here.
    pub totals: Totals,
    pub bad_ids: HashMap<u64, Box<str>>,
    pub unseen: Vec<(Field, Need)>,
    pub passed_over: u64,
}

impl<'a> Counter<'a> {
    pub fn new(reading: &'a Reading<'a>) -> Self {
        Self {
            reading,
            known: Locator::default(),
            batches: Batches::new(&reading.cases),
            totals: Totals::new(reading.lanes.count),
            bad_ids: HashMap::default(),
            unseen: reading.needed.clone(),
            passed_over: 0,
        }
    }

    #[inline]
    fn count(&mut self, row: &Row) -> Result<()> {
        let Reading { splitter, lanes, cuts, coming_cuts, context, .. } = self.reading;
        let known = self.known.locate(splitter, row, |cell| Known::new(cell, self.reading))?;
        let (id, answers) = (splitter.id_hash(row)?, lanes.read(row)?);
        if !answers.is_scored() {
            lanes.require_a_column(row)?;
        }
        let cut = splitter.dropped_by(row, cuts, &known.cuts)?.unwrap_or(KEPT);
        let is_fresh = match known.since {
            Some(since) if answers.is_scored() => splitter.time(row)?.is_some_and(|time| time >= since),
            _ => false,
        };
        let will_be_cut = matches!(splitter.dropped_by(row, coming_cuts, &known.coming_cuts), Ok(Some(_)));
        known.rows_to_be_cut += u64::from(will_be_cut && cut == KEPT);
        let stays_bad = answers.bad != 0 && !will_be_cut;
        let weight = weight(self.reading, row)?;
        let case = Case { id, cell: known.number, cut, is_fresh, stays_bad };
        if splitter.id.is_empty() {
            self.totals.add_row(case, answers, weight);
        } else {
            self.batches.push(case, answers);
        }
        known.rows += 1;
        if cut == KEPT {
            if row.has_any(&self.reading.watched) {
                known.watch(&self.reading.watched, row);
            }
        } else {
            self.totals.cell(case.cell).dropped(cut).rows += weight;
        }
        self.name_if_bad(id, answers, row, context.keeps_cases);
        Ok(())
    }

    #[inline]
    fn name_if_bad(&mut self, id: u64, answers: Answers, row: &Row, keeps_cases: bool) {
        if keeps_cases && answers.bad != 0 {
            self.bad_ids.entry(id).or_insert_with(|| shortened(&self.reading.splitter.id_text(row), 100).into());
        }
    }

    /// A `Total` line, or a row with nothing to count. A row that merely starts with the word is counted.
    fn is_not_a_result(&self, row: &Row) -> bool {
        let Reading { splitter, lanes, .. } = self.reading;
        splitter.has_gap(row)
            || lanes.has_no_outcome(row)
            || splitter.cell(row).is_err()
            || lanes.read(row).is_err()
            || self.reading.weight.is_some()
    }
}

impl Sink for Counter<'_> {
    #[inline]
    fn take(&mut self, row: &Row) -> Result<Taken> {
        let Reading { splitter, lanes, .. } = self.reading;
        if !self.unseen.is_empty() {
            self.unseen.retain(|(field, _)| row.get(*field).is_none());
        }
        if !splitter.only.matches(row) {
            self.passed_over += 1;
            return Ok(Taken::Used);
        } else if row.marks.summary && self.is_not_a_result(row) {
            return Ok(Taken::LeftOut);
        }
        match self.count(row) {
            Ok(()) => Ok(Taken::Used),
            Err(_) if splitter.has_no_stratum(row) && lanes.has_no_outcome(row) => Ok(Taken::LeftOut),
            Err(problem) => Err(problem),
        }
    }
}

impl Known {
    #[cold]
    fn new(cell: Cell, reading: &Reading) -> Result<Known> {
        let mut cuts = Cut::reaching(&reading.cuts, &cell);
        cuts.sort_by_key(|&cut| {
            (reading.context.new_cuts.contains(&cut.into()), std::cmp::Reverse(reading.cuts[usize::from(cut)].cut.at))
        });
        let channel = reading.policy().channel_of(&cell);
        Ok(Known {
            number: reading.number_of(&cell)?,
            rows: 0,
            rows_to_be_cut: 0,
            watched: vec![BTreeSet::new(); reading.watched.len()],
            last_watched: vec![Vec::new(); reading.watched.len()],
            coming_cuts: Cut::reaching(&reading.coming_cuts, &cell),
            since: reading.context.since.iter().find(|(name, _)| same(name, channel)).map(|(_, since)| *since),
            cuts,
            cell,
        })
    }

    fn watch(&mut self, fields: &[Field], row: &Row) {
        for (index, &field) in fields.iter().enumerate() {
            let Some(value) = row.get(field).filter(|value| *value != self.last_watched[index] && !is_blank(value))
            else {
                continue;
            };
            value.clone_into(&mut self.last_watched[index]);
            self.watched[index].insert(fold(&String::from_utf8_lossy(value)));
            if self.watched[index].len() > VALUES_KEPT {
                self.watched[index].pop_last();
            }
        }
    }
}

fn weight(reading: &Reading, row: &Row) -> Result<Fixed> {
    let Some(field) = reading.weight else { return Ok(Fixed::ONE) };
    let cases = count(row.text(field), row.marks.decimal_comma);
    cases.filter(|cases| (0.0..=MOST_CASES_PER_ROW).contains(cases)).map(Fixed::of).ok_or_else(|| {
        Problem::data(format!(
            "{} is {}, which is not a number of cases",
            quoted(row.fields().name(field)),
            shown(row.text(field))
        ))
        .help("`cases_per_row` names the field with each group's count")
    })
}
