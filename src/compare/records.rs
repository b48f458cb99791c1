//! Each case's record over the past runs, which tells a broken case from a flaky one.

use std::sync::Arc;

use super::pairing::CountedIds;
use crate::ids::{CellId, MeasureId};
use crate::statistics::CaseRecord;
use crate::tally::Fixed;

/// A case is flaky if it has both risen and fallen by this much from one run to the next.
const SWING: f64 = 0.5;

/// One case's badness under one measure, from the oldest run to the head. None where it was not scored.
#[derive(Clone, Copy)]
pub struct TrackRecord<'a>(pub &'a [Option<Fixed>]);

impl TrackRecord<'_> {
    fn scored(self) -> impl DoubleEndedIterator<Item = f64> + Clone {
        self.0.iter().flatten().map(|badness| badness.value())
    }

    fn swings(self) -> bool {
        let steps = self.scored().zip(self.scored().skip(1)).map(|(was, is)| is - was);
        steps.clone().any(|step| step >= SWING) && steps.into_iter().any(|step| step <= -SWING)
    }

    /// Whether it went both ways before this change. A first failure, or the undoing of one fix, is news.
    pub fn was_flaky(self) -> bool {
        TrackRecord(&self.0[..self.0.len() - 1]).swings()
    }
}

/// What the past runs say about the cases of one cell that both sides scored.
#[derive(Clone, Debug, Default)]
pub struct CellHistory {
    /// Of the cases that did not fail outright at the base, and without the base's own run.
    pub records: Vec<CaseRecord>,
    /// The cases that got worse in this change, and were not flaky.
    pub broken: CountedIds,
    pub slide: Slide,
}

/// How the cases that only ever moved one way have moved since the oldest run.
#[derive(Clone, Debug, Default)]
pub struct Slide {
    pub worse: Fixed,
    pub better: Fixed,
    pub lost: CountedIds,
    pub gained: u64,
    /// How much of it is this change's: the cases that it loses, less those that it gains.
    pub lost_now: i64,
}

impl CellHistory {
    /// The first `forgiven` runs of `record` are from before an accepted regression.
    pub fn add(&mut self, record: TrackRecord, forgiven: usize, name: impl Fn() -> Option<Box<str>>) {
        let [past @ .., Some(base), Some(head)] = record.0 else { return };
        if past.iter().flatten().chain([head]).all(|badness| badness == base) {
            return;
        }
        // Cases are picked by the base's run, so it must take no part in the test.
        if *base < Fixed::ONE {
            self.records.extend(CaseRecord::new(TrackRecord(past).scored().chain([head.value()])));
        }
        if head > base && !record.was_flaky() {
            self.broken.add(name());
        }
        let recent = TrackRecord(&record.0[forgiven..]);
        let Some(oldest) = recent.0.iter().flatten().next().filter(|_| !recent.swings()) else { return };
        self.slide.lost_now += head.cmp(base) as i64;
        if head > oldest {
            self.slide.worse += head.minus(*oldest);
            self.slide.lost.add(name());
        } else if head < oldest {
            self.slide.better += oldest.minus(*head);
            self.slide.gained += 1;
        }
    }

    pub fn merge(&mut self, other: &CellHistory) {
        self.records.extend_from_slice(&other.records);
        self.broken.merge(&other.broken);
        self.slide.worse += other.slide.worse;
        self.slide.better += other.slide.better;
        self.slide.lost.merge(&other.slide.lost);
        self.slide.gained += other.slide.gained;
        self.slide.lost_now += other.slide.lost_now;
    }
}

/// A case that is better or worse than at the base.
#[derive(Clone, Debug)]
pub struct MovedCase {
    pub is_worse: bool,
    pub is_flaky: bool,
    /// The head's.
    pub cell: CellId,
    pub measure: MeasureId,
    pub name: Option<Box<str>>,
    pub explanation: Option<Arc<str>>,
    /// Its badness from the oldest run to the head.
    pub record: Vec<Option<Fixed>>,
}

impl MovedCase {
    /// What a reviewer should see first comes first.
    pub fn order(&self) -> impl Ord + '_ {
        (self.is_flaky, !self.is_worse, self.cell, &self.name, self.measure, &self.record)
    }
}

/// The cases of a change, each counted once however many measures it moved under.
#[derive(Clone, Copy, Debug, Default)]
pub struct CaseCounts {
    pub broken: u64,
    pub fixed: u64,
    /// They moved, as they have both ways before.
    pub flaky: u64,
    pub added: u64,
    pub removed: u64,
}

impl CaseCounts {
    /// `moves` are of one case.
    pub fn add_moves(&mut self, moves: &[MovedCase]) {
        let news = || moves.iter().filter(|own| !own.is_flaky);
        if news().any(|own| own.is_worse) {
            self.broken += 1;
        } else if news().next().is_some() {
            self.fixed += 1;
        } else if !moves.is_empty() {
            self.flaky += 1;
        }
    }

    pub fn merge(&mut self, other: CaseCounts) {
        self.broken += other.broken;
        self.fixed += other.fixed;
        self.flaky += other.flaky;
        self.added += other.added;
        self.removed += other.removed;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// `x` fails, `.` passes and `?` is not scored, from the oldest run to the head.
    fn history(forgiven: usize, records: &[&str]) -> CellHistory {
        let mut history = CellHistory::default();
        for record in records {
            let badness: Vec<_> =
                record.chars().map(|run| (run != '?').then(|| Fixed::of(f64::from(run == 'x')))).collect();
            history.add(TrackRecord(&badness), forgiven, || None);
        }
        history
    }

    #[test]
    fn a_first_failure_and_an_undone_fix_are_broken_and_a_case_that_comes_and_goes_is_not() {
        assert_eq!(history(0, &["....x", "xx..x", "??..x", ".x..x", "...xx"]).broken.count, 3);
    }

    #[test]
    fn losses_add_up_until_one_is_accepted() {
        let records = [".xxxx", "..xxx", "...xx", "....x", "xx...", ".x.xx"];
        let figures = |slide: Slide| (slide.lost.count, slide.gained, slide.lost_now);
        assert_eq!(figures(history(0, &records).slide), (4, 1, 1));
        assert_eq!(figures(history(2, &records).slide), (3, 0, 1));
    }
}
