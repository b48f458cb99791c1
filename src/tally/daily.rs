//! Each cell's cases by day, for trends. Nothing is decided by them.

use foldhash::HashMap;

use super::cases::Case;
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

/// Most cases are good under every measure, so a case costs one sum, and only the others are noted by measure.
#[derive(Default)]
pub struct DailyTotals {
    cases: HashMap<CellDay, Fixed>,
    not_good: HashMap<(CellDay, MeasureId), NotGood>,
}

type CellDay = (SeenCellId, Day);

#[derive(Clone, Copy, Default)]
struct NotGood {
    pending: Fixed,
    bad: Fixed,
}

impl DailyTotals {
    #[inline]
    pub fn add_cases(&mut self, case: &Case, weight: Fixed) {
        if case.day != Day::UNKNOWN {
            *self.cases.entry((case.cell, case.day)).or_default() += weight;
        }
    }

    /// `bad` is how much of `weight` is bad, or None if it is pending.
    pub fn add_not_good(&mut self, case: &Case, measure: MeasureId, weight: Fixed, bad: Option<Fixed>) {
        if case.day != Day::UNKNOWN {
            let sums = self.not_good.entry(((case.cell, case.day), measure)).or_default();
            match bad {
                Some(bad) => sums.bad += bad,
                None => sums.pending += weight,
            }
        }
    }

    pub fn merge(&mut self, other: DailyTotals) {
        other.cases.into_iter().for_each(|(key, cases)| *self.cases.entry(key).or_default() += cases);
        for (key, theirs) in other.not_good {
            let own = self.not_good.entry(key).or_default();
            own.pending += theirs.pending;
            own.bad += theirs.bad;
        }
    }

    /// In the order of days.
    pub fn tallies(&self, measures: usize) -> Vec<(SeenCellId, DayTally)> {
        let mut tallies = Vec::new();
        for (&(cell, day), all) in &self.cases {
            for measure in (0..measures).map(MeasureId::new) {
                let NotGood { pending, bad } = self.not_good.get(&((cell, day), measure)).copied().unwrap_or_default();
                let cases = all.minus(pending).value();
                tallies.extend((cases > 0.0).then_some((cell, DayTally { day, measure, cases, bad: bad.value() })));
            }
        }
        tallies.sort_by_key(|(_, own)| own.day);
        tallies
    }
}
