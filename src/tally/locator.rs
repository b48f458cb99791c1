//! Remembers something about each cell, under each spelling that rows give it.

use foldhash::HashMap;

use super::splitter::Splitter;
use crate::cell::Cell;
use crate::input::Row;
use crate::policy::{MOST_CELLS, too_many_cells};
use crate::problem::Result;

pub struct Locator<T> {
    pub cells: Vec<T>,
    key: Vec<u8>,
    by_key: HashMap<Box<[u8]>, usize>,
}

impl<T> Default for Locator<T> {
    fn default() -> Self {
        Self { cells: Vec::new(), key: Vec::new(), by_key: HashMap::default() }
    }
}

impl<T> Locator<T> {
    /// What is known of the row's cell. `learn` runs once for each spelling.
    #[inline]
    pub fn locate(&mut self, splitter: &Splitter, row: &Row, learn: impl FnOnce(Cell) -> Result<T>) -> Result<&mut T> {
        splitter.key(row, &mut self.key)?;
        if let Some(&index) = self.by_key.get(self.key.as_slice()) {
            return Ok(&mut self.cells[index]);
        } else if self.cells.len() > 2 * MOST_CELLS {
            let names: Vec<_> = splitter.policy.strata.iter().map(|stratum| &*stratum.name).collect();
            return Err(too_many_cells(&names.join(" / "), MOST_CELLS));
        }
        let index = self.cells.len();
        self.cells.push(learn(splitter.cell(row)?)?);
        self.by_key.insert(self.key.as_slice().into(), index);
        Ok(&mut self.cells[index])
    }
}
