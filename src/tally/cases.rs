//! Every case's rows, folded by id. Threads share the table by shards, and add to it in batches.
//!
//! Looking each row up as it comes would miss the cache every time. So rows are appended, and a shard is folded, in
//! cache, whenever it has grown fourfold.

use std::sync::Mutex;

use hashbrown::HashTable;
use hashbrown::hash_table::Entry;

use super::counts::Marks;
use super::lanes::Answers;
use crate::threads::lock;

const SHARDS: usize = 64;
const BATCH: usize = 64;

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
    cases: Vec<Case>,
    /// `lanes` entries for each case.
    marks: Vec<Marks>,
    /// The number of cases when it was last folded.
    folded: usize,
}

impl Shard {
    pub fn iter(&self) -> impl Iterator<Item = (&Case, &[Marks])> {
        self.cases.iter().zip(self.marks.chunks_exact(self.lanes))
    }

    fn add(&mut self, batch: &[(Case, Answers)]) {
        self.cases.extend(batch.iter().map(|(case, _)| *case));
        let (lanes, start) = (self.lanes, self.marks.len());
        self.marks.resize(start + batch.len() * lanes, Marks::default());
        for ((_, answers), marks) in batch.iter().zip(self.marks[start..].chunks_exact_mut(lanes)) {
            marks.iter_mut().enumerate().for_each(|(lane, marks)| *marks = answers.marks(lane));
        }
        if self.cases.len() > 4 * self.folded.max(BATCH) {
            self.fold();
            // Room that is never written costs nothing, and growing by steps would copy.
            let room = 3 * self.folded + BATCH;
            self.cases.reserve_exact(room);
            self.marks.reserve_exact(room * lanes);
        }
    }

    /// Merges the rows of each case, and returns an index of their places.
    fn fold(&mut self) -> HashTable<u32> {
        let Shard { lanes, cases, marks, .. } = self;
        let mut index = HashTable::<u32>::with_capacity(cases.len() * 2);
        for row in 0..cases.len() {
            let (case, next) = (cases[row], index.len());
            match index.entry(case.hash(), |&at| cases[at as usize].is(&case), |&at| cases[at as usize].hash()) {
                Entry::Vacant(entry) => {
                    entry.insert(next as u32);
                    if next < row {
                        cases[next] = case;
                        marks.copy_within(row * *lanes..(row + 1) * *lanes, next * *lanes);
                    }
                }
                Entry::Occupied(entry) => {
                    let at = *entry.get() as usize;
                    cases[at].is_fresh |= case.is_fresh;
                    cases[at].stays_bad |= case.stays_bad;
                    (0..*lanes).for_each(|lane| {
                        marks[at * *lanes + lane] = marks[at * *lanes + lane].plus(marks[row * *lanes + lane])
                    });
                }
            }
        }
        cases.truncate(index.len());
        marks.truncate(index.len() * *lanes);
        self.folded = index.len();
        index
    }

    /// Folds what is left, and calls `take` with each case, its rows, and for a cut part the rows that were kept.
    pub fn settle(&mut self, mut take: impl FnMut(&Case, &[Marks], Option<&[Marks]>)) {
        let index = self.fold();
        for (case, marks) in self.iter() {
            let kept = Case { cut: KEPT, ..*case };
            let at =
                (case.cut != KEPT).then(|| index.find(kept.hash(), |&at| self.cases[at as usize].is(&kept))).flatten();
            take(case, marks, at.map(|&at| &self.marks[at as usize * self.lanes..][..self.lanes]));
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
