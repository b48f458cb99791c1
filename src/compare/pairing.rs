//! The same cases in two runs: which got worse, which got better, and which are gone.

use std::collections::{BTreeMap, BTreeSet};

use index_vec::{IndexVec, index_vec};

use super::Change;
use super::join::{CaseTable, JoinedCase, join};
use crate::gates::Evaluation;
use crate::ids::{CellId, MeasureId};
use crate::policy::Repeats;
use crate::tally::{Fixed, Verdicts};

/// Reports name no more cases than this for one finding.
pub const IDS_SHOWN: usize = 20;

/// Some cases: how many, and the first ids in order.
#[derive(Clone, Debug, Default)]
pub struct Named {
    pub count: u64,
    pub ids: BTreeSet<Box<str>>,
}

impl Named {
    fn add(&mut self, id: Option<&str>) {
        self.count += 1;
        let is_among_the_first =
            |id: &&str| self.ids.len() < IDS_SHOWN || self.ids.last().is_some_and(|last| *id < &**last);
        if let Some(id) = id.filter(is_among_the_first) {
            self.ids.insert(id.into());
            self.trim();
        }
    }

    fn merge(&mut self, other: &Named) {
        self.count += other.count;
        self.ids.extend(other.ids.iter().cloned());
        self.trim();
    }

    fn trim(&mut self) {
        while self.ids.len() > IDS_SHOWN {
            self.ids.pop_last();
        }
    }
}

/// How the cases that both sides scored have moved.
#[derive(Clone, Debug, Default)]
pub struct Shift {
    pub pairs: u64,
    pub worse: Fixed,
    pub better: Fixed,
    pub broken: Named,
    pub mended: u64,
    /// The part of `better` that a new fix cut accounts for.
    pub better_by_a_cut: Fixed,
    /// People's labels under `checked_by` that turned from bad to good, less those that turned the other way.
    pub labels_mended: i64,
}

impl Shift {
    fn merge(&mut self, other: &Shift) {
        self.pairs += other.pairs;
        self.worse += other.worse;
        self.better += other.better;
        self.mended += other.mended;
        self.better_by_a_cut += other.better_by_a_cut;
        self.labels_mended += other.labels_mended;
        self.broken.merge(&other.broken);
    }
}

impl<'a> std::iter::Sum<&'a Shift> for Shift {
    fn sum<I: Iterator<Item = &'a Shift>>(shifts: I) -> Shift {
        let mut sum = Shift::default();
        shifts.for_each(|shift| sum.merge(shift));
        sum
    }
}

/// The cases that one of the base's cells had scored, and that are gone, pending or elsewhere other than by a cut.
#[derive(Clone, Debug, Default)]
pub struct Loss {
    pub cases: u64,
    /// Those that had a bad row.
    pub failing: Named,
}

#[derive(Clone, Debug, Default)]
pub struct Pairing {
    /// By the head's measure and cell.
    pub shifts: IndexVec<MeasureId, IndexVec<CellId, Shift>>,
    /// By the base's cell.
    pub losses: BTreeMap<CellId, Loss>,
}

// The places of the two runs among the tables that are joined.
const BASE: usize = 0;
const HEAD: usize = 1;

impl Pairing {
    /// None unless both sides have kept their cases.
    pub fn of(change: &Change, head: &Evaluation) -> Option<Self> {
        let Change { base, matching, .. } = change;
        if base.tally.shards.is_empty() || head.tally.shards.is_empty() {
            return None;
        }
        let by_cell = index_vec![Shift::default(); head.grid.cells.len()];
        let empty = Pairing { shifts: index_vec![by_cell; head.policy.measures.len()], ..Pairing::default() };
        if change.has_same_evidence(head) {
            return Some(empty);
        }
        let tables = [
            CaseTable::new(&base.tally, &base.grid, &matching.shared_of_base),
            CaseTable::new(&head.tally, &head.grid, &matching.shared_of_head),
        ];
        let parts = join(&tables, &empty, |pairing, case| {
            pairing.note_shifts(case, change, head);
            pairing.note_loss(case, change, head);
        });
        Some(parts.iter().fold(empty, Pairing::merge))
    }

    fn merge(mut self, part: &Pairing) -> Pairing {
        self.shifts.iter_mut().flatten().zip(part.shifts.iter().flatten()).for_each(|(own, theirs)| own.merge(theirs));
        for (cell, theirs) in &part.losses {
            let own = self.losses.entry(*cell).or_default();
            own.cases += theirs.cases;
            own.failing.merge(&theirs.failing);
        }
        self
    }

    fn note_shifts(&mut self, case: JoinedCase, change: &Change, head: &Evaluation) {
        let [before, after] = [BASE, HEAD].map(|table| case.in_table(table));
        let Some(cell) = before.cell().and(after.cell()) else { return };
        let is_cleared_by_a_cut = !before.kept_parts().any(|part| part.stays_bad);
        // Both sides are folded the base's way, so that a change to `repeats` neither makes a regression nor hides one.
        let repeats = change.base.policy.results.repeats;
        for (at_base, at_head) in change.matching.measures.iter_enumerated() {
            let Some(at_head) = *at_head else { continue };
            let pair = Pair { was: before.verdicts(at_base), is: after.verdicts(at_head), is_cleared_by_a_cut };
            self.shifts[at_head][cell].add(pair, repeats, || head.tally.name_of(case.id()));
        }
    }

    fn note_loss(&mut self, case: JoinedCase, change: &Change, head: &Evaluation) {
        let [before, after] = [BASE, HEAD].map(|table| case.in_table(table));
        let Some(cell) = before.cell() else { return };
        let mut is_lost = false;
        let mut has_lost_a_failure = false;
        for (at_base, at_head) in change.matching.measures.iter_enumerated() {
            let was = before.verdicts(at_base);
            let is = at_head.map(|measure| after.verdicts(measure));
            // Taking an outcome or its `checked_by` away is a change to the policy, and is reported as one.
            let is_checked = at_head.is_some_and(|measure| head.policy.measures[measure].question.checked_by.is_some());
            let is_unscored = after.cell().is_none() || is.is_some_and(|is| is.own.rows() == 0);
            let is_unlabelled = after.cell().is_none() || (is_checked && is.is_some_and(|is| is.people.rows() == 0));
            if (is_unscored || is_unlabelled) && change.base.rule_on(cell, at_base).is_some() {
                is_lost |= is_unscored && was.own.rows() > 0;
                has_lost_a_failure |= (is_unscored && was.own.bad > 0) || (is_unlabelled && was.people.bad > 0);
            }
        }
        // The rows that a new cut retires may be there to be cut, or may have been deleted with it.
        let is_newly_cut = || after.parts().filter_map(|part| part.cut()).any(|cut| change.new_cuts.contains(&cut));
        let is_retired = || before.kept_parts().all(|part| part.will_be_cut);
        if (!is_lost && !has_lost_a_failure) || is_newly_cut() || is_retired() {
            return;
        }
        let loss = self.losses.entry(cell).or_default();
        loss.cases += u64::from(is_lost);
        if has_lost_a_failure && before.kept_parts().any(|part| part.stays_bad) {
            loss.failing.add(change.base.tally.name_of(case.id()));
        }
    }
}

/// One case under one measure, on both sides.
struct Pair {
    was: Verdicts,
    is: Verdicts,
    /// A new cut drops whatever bad rows it had.
    is_cleared_by_a_cut: bool,
}

impl Shift {
    fn add<'a>(&mut self, pair: Pair, repeats: Repeats, name: impl Fn() -> Option<&'a str>) {
        let Pair { was, is, is_cleared_by_a_cut } = pair;
        if was.people.rows() > 0 && is.people.rows() > 0 {
            self.labels_mended += i64::from(was.people.bad > 0 && !is_cleared_by_a_cut) - i64::from(is.people.bad > 0);
        }
        let Some((was, is)) = was.own.badness(repeats).zip(is.own.badness(repeats)) else { return };
        self.pairs += 1;
        if is > was {
            self.worse += is.minus(was);
            self.broken.add(name());
        } else if is < was {
            self.better += was.minus(is);
            self.mended += 1;
            if is_cleared_by_a_cut {
                self.better_by_a_cut += was.minus(is);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::tally::Marks;

    /// Each case as its bad rows and its good ones, before and after.
    fn shift(repeats: Repeats, cases: &[([u32; 2], [u32; 2])]) -> Shift {
        let verdicts = |[bad, good]: [u32; 2]| Verdicts { own: Marks { bad, good }, ..Verdicts::default() };
        let mut shift = Shift::default();
        for &(was, is) in cases {
            shift.add(Pair { was: verdicts(was), is: verdicts(is), is_cleared_by_a_cut: false }, repeats, || Some("c"));
        }
        shift
    }

    #[test]
    fn repeats_move_a_case_by_their_mean_or_all_at_once_and_pending_cases_do_not_pair() {
        let cases = [([0, 4], [1, 3]), ([2, 2], [1, 3]), ([1, 0], [0, 1]), ([0, 1], [0, 0])];
        let figures = |shift: Shift| (shift.pairs, shift.worse.value(), shift.better.value(), shift.mended);
        assert_eq!(figures(shift(Repeats::Mean, &cases)), (3, 0.25, 1.25, 2));
        assert_eq!(figures(shift(Repeats::All, &cases)), (3, 1.0, 1.0, 1));
    }

    #[test]
    fn the_ids_that_are_named_are_the_first_in_order_whatever_order_they_come_in() {
        let mut named = Named::default();
        (0..50).rev().for_each(|case| named.add(Some(&format!("c{case:02}"))));
        assert_eq!((named.count, named.ids.len(), named.ids.last().map(|id| &**id)), (50, IDS_SHOWN, Some("c19")));
    }
}
