//! Each cell's cases by day, for trends. Nothing is decided by them.

use foldhash::HashMap;

use super::counts::Fixed;
use crate::day::Day;
use crate::ids::{MeasureId, SeenCellId};

/// The scored cases of one measure whose latest row is of one day.
#[derive(Clone, Copy, Debug)]
pub struct DayTally {
    pub day: Day,
    pub measure: MeasureId,
    pub cases: f64,
    pub bad: f64,
}

/// Cases and their badness.
#[derive(Default)]
pub struct DailyTotals(HashMap<(SeenCellId, Day), Vec<[Fixed; 2]>>);

impl DailyTotals {
    /// `badness` has an item for each measure: None if it is pending, or else how much of `weight` is bad.
    #[inline]
    pub fn add(
        &mut self,
        cell: SeenCellId,
        day: Day,
        weight: Fixed,
        badness: impl ExactSizeIterator<Item = Option<Fixed>>,
    ) {
        if day == Day::UNKNOWN {
            return;
        }
        let sums = self.0.entry((cell, day)).or_insert_with(|| vec![Default::default(); badness.len()]);
        for ([cases, bad], badness) in sums.iter_mut().zip(badness) {
            if let Some(badness) = badness {
                *cases += weight;
                *bad += badness;
            }
        }
    }

    pub fn merge(&mut self, other: DailyTotals) {
        for (key, theirs) in other.0 {
            let sums = self.0.entry(key).or_insert_with(|| vec![Default::default(); theirs.len()]);
            sums.iter_mut().flatten().zip(theirs.into_iter().flatten()).for_each(|(own, theirs)| *own += theirs);
        }
    }

    /// In the order of days.
    pub fn tallies(&self) -> Vec<(SeenCellId, DayTally)> {
        let mut tallies = Vec::new();
        for (&(cell, day), sums) in &self.0 {
            for (measure, [cases, bad]) in sums.iter().enumerate().filter(|(_, [cases, _])| *cases > Fixed::default()) {
                tallies.push((cell, DayTally { day, measure: measure.into(), cases: cases.value(), bad: bad.value() }));
            }
        }
        tallies.sort_by_key(|(_, own)| own.day);
        tallies
    }
}
