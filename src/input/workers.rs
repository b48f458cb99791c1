//! One worker per thread, each with its own row and sink.

use super::join::Lookup;
use super::row::{Row, Sink, Taken};
use super::{Fields, Source};
use crate::problem::{Position, Result};

/// Rows that were not results.
#[derive(Clone, Debug, Default)]
pub struct LeftOut {
    pub rows: u64,
    pub first: Option<(String, Position)>,
}

impl LeftOut {
    pub fn merge(self, other: LeftOut) -> LeftOut {
        LeftOut { rows: self.rows + other.rows, first: self.first.into_iter().chain(other.first).min() }
    }
}

/// Aligned, so that no two threads write to one cache line.
#[repr(align(128))]
pub struct Worker<'a> {
    pub row: Row,
    sink: &'a mut dyn Sink,
    join: Option<&'a Lookup>,
    file: String,
    left_out: LeftOut,
    /// Whether a row of this file was left out yet. Only the first one's position is worked out.
    placed: bool,
}

impl<'a> Worker<'a> {
    pub fn new(fields: Fields, sink: &'a mut dyn Sink, join: Option<&'a Lookup>) -> Self {
        Self { row: Row::new(fields), sink, join, file: String::new(), left_out: LeftOut::default(), placed: false }
    }

    pub fn begin_file(&mut self, source: &Source) {
        self.row.begin_file(source);
        self.file.clone_from(&source.name);
        self.placed = false;
    }

    /// Hands the row to the sink and clears it for the next.
    #[inline(always)]
    pub fn emit(&mut self, position: impl Fn() -> Position) -> Result<()> {
        if let Some(join) = self.join {
            join.complete(&mut self.row);
        }
        let taken =
            self.row.check().and_then(|()| self.sink.take(&self.row)).map_err(|problem| problem.at(position()))?;
        if taken == Taken::LeftOut {
            let first = (!std::mem::replace(&mut self.placed, true)).then(|| (self.file.clone(), position()));
            self.left_out = std::mem::take(&mut self.left_out).merge(LeftOut { rows: 1, first });
        }
        self.row.clear();
        Ok(())
    }

    pub fn finish(self) -> LeftOut {
        self.left_out
    }
}
