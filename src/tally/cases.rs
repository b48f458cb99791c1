//! Every case's rows, folded by id. Threads share the table by shards, and add to it in batches.

use std::sync::Mutex;

use hashbrown::HashTable;
use hashbrown::hash_table::Entry;

use super::counts::Marks;
use super::lanes::Answers;
use crate::threads::lock;

const SHARDS: usize = 128;
const BATCH: usize = 128;

/// A case, or the part of one that a cut dropped.
#[derive(Clone, Copy, Debug)]
pub struct Case {
    /// A 64-bit hash of the id. Among ten million cases in one cell, two share one with odds of 1 in 370,000.
    pub id: u64,
    pub cell: u32,
    /// The index of the cut that dropped these rows, or `KEPT`.
    pub cut: u16,
    /// It has a scored row since its channel's `since`.
    pub is_fresh: bool,
    /// It has a bad row that the change's new cuts would not drop.
    pub stays_bad: bool,
}

pub const KEPT: u16 = u16::MAX;

impl Case {
    fn hash(&self) -> u64 {
        self.id ^ (u64::from(self.cell) << 16 | u64::from(self.cut)).wrapping_mul(0x9e37_79b9_7f4a_7c15)
    }

    fn is(&self, other: &Case) -> bool {
        (self.id, self.cell, self.cut) == (other.id, other.cell, other.cut)
    }
}

/// The cases whose ids hash alike. The same id is in the same shard of every tally.
#[derive(Debug, Default)]
pub struct Shard {
    lanes: usize,
    index: HashTable<u32>,
    cases: Vec<Case>,
    /// `lanes` entries for each case.
    marks: Vec<Marks>,
}

impl Shard {
    pub fn iter(&self) -> impl Iterator<Item = (&Case, &[Marks])> {
        self.cases.iter().zip(self.marks.chunks_exact(self.lanes))
    }

    /// The rows of the same case that no cut dropped.
    pub fn kept_part(&self, case: &Case) -> Option<&[Marks]> {
        let kept = Case { cut: KEPT, ..*case };
        let at = *self.index.find(kept.hash(), |&at| self.cases[at as usize].is(&kept))? as usize;
        Some(&self.marks[at * self.lanes..][..self.lanes])
    }

    fn add(&mut self, batch: &[(Case, Answers)]) {
        let Shard { lanes, index, cases, marks } = self;
        for (case, answers) in batch {
            let row = (0..*lanes).map(|lane| answers.marks(lane));
            match index.entry(case.hash(), |&at| cases[at as usize].is(case), |&at| cases[at as usize].hash()) {
                Entry::Vacant(entry) => {
                    entry.insert(cases.len() as u32);
                    cases.push(*case);
                    marks.extend(row);
                }
                Entry::Occupied(entry) => {
                    let at = *entry.get() as usize;
                    cases[at].is_fresh |= case.is_fresh;
                    cases[at].stays_bad |= case.stays_bad;
                    marks[at * *lanes..].iter_mut().zip(row).for_each(|(held, new)| *held = held.plus(new));
                }
            }
        }
    }
}

pub struct CaseTable(Vec<Mutex<Shard>>);

impl CaseTable {
    pub fn new(lanes: usize) -> Self {
        Self((0..SHARDS).map(|_| Mutex::new(Shard { lanes, ..Shard::default() })).collect())
    }

    pub fn take_shards(&self) -> Vec<Shard> {
        self.0.iter().map(|shard| std::mem::take(&mut *lock(shard))).collect()
    }
}

/// One thread's rows on their way into the table.
pub struct Batches<'a> {
    table: &'a CaseTable,
    waiting: Vec<Vec<(Case, Answers)>>,
}

impl<'a> Batches<'a> {
    pub fn new(table: &'a CaseTable) -> Self {
        Self { table, waiting: vec![Vec::new(); SHARDS] }
    }

    #[inline]
    pub fn push(&mut self, case: Case, answers: Answers) {
        // The table uses a hash's lowest and highest bits.
        let shard = (case.id >> 32) as usize % SHARDS;
        self.waiting[shard].push((case, answers));
        if self.waiting[shard].len() == BATCH {
            self.flush(shard);
        }
    }

    fn flush(&mut self, shard: usize) {
        lock(&self.table.0[shard]).add(&self.waiting[shard]);
        self.waiting[shard].clear();
    }

    pub fn finish(mut self) {
        (0..SHARDS).for_each(|shard| self.flush(shard));
    }
}
