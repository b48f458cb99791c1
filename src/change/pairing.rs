//! The same cases on both sides: which got worse, which got better, and which failures are gone.

use std::collections::{BTreeMap, BTreeSet};

use super::matching::Matching;
use crate::gates::Evaluation;
use crate::problem::Result;
use crate::tally::{Case, Fixed, KEPT, Marks, Shard};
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
        if let Some(id) =
            id.filter(|id| self.ids.len() < IDS_SHOWN || self.ids.last().is_some_and(|last| *id < &**last))
        {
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
}

impl Shift {
    pub fn merge(&mut self, other: &Shift) {
        self.pairs += other.pairs;
        self.worse += other.worse;
        self.better += other.better;
        self.mended += other.mended;
        self.broken.merge(&other.broken);
    }
}

#[derive(Clone, Debug, Default)]
pub struct Pairing {
    /// By the head's measure, then its cell.
    pub shifts: Vec<Vec<Shift>>,
    /// By the base's cell: cases with a bad row that are gone, pending or elsewhere.
    pub removed: BTreeMap<usize, Named>,
}

/// A case, or its cut part, with the cell it is in and the number that the cell shares with the other side.
#[derive(Clone, Copy)]
struct Entry<'a> {
    key: (u64, u32),
    is_head: bool,
    cell: usize,
    case: &'a Case,
    marks: &'a [Marks],
}

struct Sides<'a> {
    base: &'a Evaluation,
    head: &'a Evaluation,
    matching: &'a Matching,
    new_cuts: &'a [usize],
    /// For the base and the head: each tallied cell's place in the grid.
    places: [Vec<Option<usize>>; 2],
}

impl Pairing {
    pub fn new(base: &Evaluation, head: &Evaluation, matching: &Matching, new_cuts: &[usize]) -> Result<Self> {
        let places =
            [base, head].map(|side| side.tally.cells.iter().map(|cell| side.grid.find(&cell.values)).collect());
        let sides = Sides { base, head, matching, new_cuts, places };
        let empty = Pairing {
            shifts: vec![vec![Shift::default(); head.grid.cells.len()]; head.policy.measures.len()],
            ..Pairing::default()
        };
        if base.tally.fingerprint == head.tally.fingerprint {
            return Ok(empty);
        }
        let mut parts = vec![empty.clone(); if head.tally.rows < 50_000 { 1 } else { threads::count() }];
        let shards = base.tally.shards.iter().zip(&head.tally.shards).map(Ok);
        threads::share(&mut parts, shards, |pairing, (before, after)| {
            pairing.add_shards(&sides, [before, after]);
            Ok(())
        })?;
        Ok(parts.iter().fold(empty, |mut whole, part| {
            whole
                .shifts
                .iter_mut()
                .flatten()
                .zip(part.shifts.iter().flatten())
                .for_each(|(whole, part)| whole.merge(part));
            part.removed.iter().for_each(|(cell, named)| whole.removed.entry(*cell).or_default().merge(named));
            whole
        }))
    }

    fn add_shards(&mut self, sides: &Sides, shards: [&Shard; 2]) {
        let mut entries = Vec::new();
        for (side, shard) in shards.into_iter().enumerate() {
            entries.extend(shard.iter().filter_map(|(case, marks)| {
                let cell = sides.places[side][case.cell as usize]?;
                Some(Entry { key: (case.id, sides.matching.shared[side][cell]), is_head: side == 1, cell, case, marks })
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
        let is_kept = |entry: &&Entry| entry.case.cut == KEPT;
        let sum = |entries: &[Entry], lane: usize| {
            entries.iter().filter(is_kept).fold(Marks::default(), |sum, entry| sum.plus(entry.marks[lane]))
        };
        let Some(old) = before.iter().find(is_kept) else { return };
        let (new, mut is_lost) = (after.iter().find(is_kept), false);
        for (measure, successor) in matching.measures.iter().enumerate() {
            let was = sum(before, base.tally.lanes[measure]);
            let is = successor.map(|measure| sum(after, head.tally.lanes[measure]));
            let applies = || base.assignment[old.cell].iter().any(|&rule| base.policy.rules[rule].measure == measure);
            is_lost |= was.bad > 0 && (new.is_none() || is == Some(Marks::default())) && applies();
            // Both sides are folded the base's way, so that a change to `repeats` neither makes a regression nor hides one.
            let repeats = base.policy.results.repeats;
            let (Some(measure), Some(new), Some(was), Some(is)) =
                (successor, new, was.badness(repeats), is.and_then(|is| is.badness(repeats)))
            else {
                continue;
            };
            let shift = &mut self.shifts[*measure][new.cell];
            shift.pairs += 1;
            if is > was {
                shift.worse += is.minus(was);
                shift.broken.add(head.tally.bad_ids.get(&new.case.id).map(|id| &**id));
            } else if is < was {
                shift.better += was.minus(is);
                shift.mended += 1;
            }
        }
        let is_newly_cut = || after.iter().any(|entry| sides.new_cuts.contains(&entry.case.cut.into()));
        if is_lost && before.iter().filter(is_kept).any(|entry| entry.case.stays_bad) && !is_newly_cut() {
            self.removed.entry(old.cell).or_default().add(base.tally.bad_ids.get(&old.case.id).map(|id| &**id));
        }
    }
}
