//! Remembers something about each cell, under each spelling that rows give it.

use std::hash::{BuildHasher, Hasher};

use foldhash::fast::RandomState;
use hashbrown::HashTable;

use super::splitter::Splitter;
use crate::cell::Cell;
use crate::input::Row;
use crate::policy::{MOST_CELLS, too_many_cells};
use crate::problem::Result;

pub struct Locator<T> {
    pub cells: Vec<T>,
    /// By a hash of the spelling, under a random key: no input can be made to collide, and by chance the most cells
    /// that are allowed would once in a billion runs.
    places: HashTable<(u64, usize)>,
    hashing: RandomState,
}

impl<T> Default for Locator<T> {
    fn default() -> Self {
        Self { cells: Vec::new(), places: HashTable::with_capacity(400), hashing: RandomState::default() }
    }
}

impl<T> Locator<T> {
    /// What is known of the row's cell. `learn` runs once for each spelling.
    #[inline]
    pub fn locate(&mut self, splitter: &Splitter, row: &Row, learn: impl FnOnce(Cell) -> Result<T>) -> Result<&mut T> {
        let mut hasher = self.hashing.build_hasher();
        splitter.hash_values(row, &mut hasher)?;
        let hash = hasher.finish();
        if let Some(&(_, index)) = self.places.find(hash, |place| place.0 == hash) {
            return Ok(&mut self.cells[index]);
        } else if self.cells.len() > 2 * MOST_CELLS {
            let names: Vec<_> = splitter.policy.strata.iter().map(|stratum| &*stratum.name).collect();
            return Err(too_many_cells(&names.join(" / "), MOST_CELLS));
        }
        let index = self.cells.len();
        self.cells.push(learn(splitter.cell(row)?)?);
        self.places.insert_unique(hash, (hash, index), |place| place.0);
        Ok(&mut self.cells[index])
    }
}
