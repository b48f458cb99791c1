//! The same cases in two runs: which got worse, which got better, and which are gone.

use std::collections::{BTreeMap, BTreeSet};

use index_vec::IndexVec;

use super::matching::Matching;
use crate::gates::Evaluation;
use crate::ids::{CaseId, MeasureId, SeenCellId};
use crate::tally::{Case, Fixed, Marks, Shard, Verdicts};
use crate::threads;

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
    pub fn merge(&mut self, other: &Shift) {
        self.pairs += other.pairs;
        self.worse += other.worse;
        self.better += other.better;
        self.mended += other.mended;
        self.better_by_a_cut += other.better_by_a_cut;
        self.labels_mended += other.labels_mended;
        self.broken.merge(&other.broken);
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
    /// By the head's measure, then its cell.
    pub shifts: IndexVec<MeasureId, Vec<Shift>>,
    /// By the base's cell.
    pub losses: BTreeMap<usize, Loss>,
}

/// A case, or its cut part, with the cell it is in and the number that the cell shares with the other side.
#[derive(Clone, Copy)]
struct Entry<'a> {
    key: (CaseId, u32),
    is_head: bool,
    cell: usize,
    shard: &'a Shard,
    index: usize,
}

impl Entry<'_> {
    fn case(&self) -> &Case {
        &self.shard.cases[self.index]
    }
}

struct Sides<'a> {
    base: &'a Evaluation,
    head: &'a Evaluation,
    matching: &'a Matching,
    new_cuts: &'a [usize],
    /// For the base and the head: each tallied cell's place in the grid.
    places: [IndexVec<SeenCellId, Option<usize>>; 2],
}

impl Pairing {
    pub fn new(base: &Evaluation, head: &Evaluation, matching: &Matching, new_cuts: &[usize]) -> Self {
        let places =
            [base, head].map(|side| side.tally.cells.iter().map(|own| side.grid.find(&own.cell.values())).collect());
        let sides = Sides { base, head, matching, new_cuts, places };
        let shifts = index_vec::index_vec![vec![Shift::default(); head.grid.cells.len()]; head.policy.measures.len()];
        let empty = Pairing { shifts, ..Pairing::default() };
        if base.tally.fingerprint == head.tally.fingerprint {
            return empty;
        }
        let mut parts = vec![empty.clone(); if head.tally.result_rows() < 50_000 { 1 } else { threads::count() }];
        let shards = base.tally.shards.iter().zip(&head.tally.shards);
        threads::share_all(&mut parts, shards, |pairing, (before, after)| pairing.add_shards(&sides, [before, after]));
        parts.iter().fold(empty, Pairing::merge)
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

    fn add_shards(&mut self, sides: &Sides, shards: [&Shard; 2]) {
        let mut entries = Vec::new();
        for (side, shard) in shards.into_iter().enumerate() {
            entries.extend(shard.cases.iter().enumerate().filter_map(|(index, case)| {
                let cell = sides.places[side][case.cell]?;
                Some(Entry {
                    key: (case.id, sides.matching.shared[side][cell]),
                    is_head: side == 1,
                    cell,
                    shard,
                    index,
                })
            }));
        }
        entries.sort_unstable_by_key(|entry| (entry.key, entry.is_head, entry.cell));
        for case in entries.chunk_by(|a, b| a.key == b.key) {
            let (before, after) = case.split_at(case.partition_point(|entry| !entry.is_head));
            self.add_case(sides, before, after);
        }
    }

    /// Each side has one kept entry, unless the strata changed.
    fn add_case(&mut self, sides: &Sides, before: &[Entry], after: &[Entry]) {
        let Sides { base, head, matching, .. } = sides;
        let is_kept = |entry: &&Entry| entry.case().cut().is_none();
        let verdicts = |entries: &[Entry], measure: MeasureId| {
            let kept = entries.iter().filter(is_kept);
            kept.fold(Verdicts::default(), |sum, entry| sum.plus(entry.shard.verdicts(entry.index, measure)))
        };
        let Some(old) = before.iter().find(is_kept) else { return };
        let new = after.iter().find(is_kept);
        let stays_bad = before.iter().filter(is_kept).any(|entry| entry.case().stays_bad);
        let mut is_lost = false;
        let mut has_lost_a_failure = false;
        for (measure, successor) in matching.measures.iter_enumerated() {
            let was = verdicts(before, measure);
            let is = successor.map(|measure| verdicts(after, measure));
            let is_gone = |now: Option<Marks>| new.is_none() || now.is_some_and(|now| now.rows() == 0);
            let own_is_gone = was.own.rows() > 0 && is_gone(is.map(|is| is.own));
            // Taking `checked_by` away is a change to the policy, and is reported as one.
            let is_checked =
                successor.is_some_and(|measure| head.policy.measures[measure].question.checked_by.is_some());
            let label_is_gone = was.people.bad > 0 && is_gone(is.filter(|_| is_checked).map(|is| is.people));
            if (own_is_gone || label_is_gone) && base.has_rule_on(old.cell, measure) {
                is_lost |= own_is_gone;
                has_lost_a_failure |= label_is_gone || was.own.bad > 0;
            }
            if let (Some(measure), Some(new), Some(is)) = (successor, new, is) {
                let name = || head.tally.names.get(&new.case().id).map(|name| &**name);
                self.shifts[*measure][new.cell].add(was, is, stays_bad, sides, name);
            }
        }
        let is_newly_cut =
            after.iter().filter_map(|entry| entry.case().cut()).any(|cut| sides.new_cuts.contains(&cut.index()));
        let is_retired = before.iter().filter(is_kept).all(|entry| entry.case().will_be_cut);
        if (is_lost || has_lost_a_failure) && !is_newly_cut && !is_retired {
            let loss = self.losses.entry(old.cell).or_default();
            loss.cases += u64::from(is_lost);
            if has_lost_a_failure && stays_bad {
                loss.failing.add(base.tally.names.get(&old.case().id).map(|name| &**name));
            }
        }
    }
}

impl Shift {
    fn add<'a>(
        &mut self,
        was: Verdicts,
        is: Verdicts,
        stays_bad: bool,
        sides: &Sides,
        name: impl Fn() -> Option<&'a str>,
    ) {
        if was.people.rows() > 0 && is.people.rows() > 0 {
            self.labels_mended += i64::from(was.people.bad > 0 && stays_bad) - i64::from(is.people.bad > 0);
        }
        // Both sides are folded the base's way, so that a change to `repeats` neither makes a regression nor hides one.
        let repeats = sides.base.policy.results.repeats;
        let Some((was, is)) = was.own.badness(repeats).zip(is.own.badness(repeats)) else { return };
        self.pairs += 1;
        if is > was {
            self.worse += is.minus(was);
            self.broken.add(name());
        } else if is < was {
            self.better += was.minus(is);
            self.mended += 1;
            if !stays_bad {
                self.better_by_a_cut += was.minus(is);
            }
        }
    }
}
