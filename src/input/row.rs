//! The one row that every reader fills and every consumer reads. Its buffers are reused, so a row allocates nothing.

use std::sync::Arc;

use super::Source;
use super::names::{Field, Fields, Key, Names, Sole};
use super::stream::Chunk;
use crate::problem::{Problem, Result};
use crate::text::quoted;

/// What takes rows. Each thread has its own.
pub trait Sink: Send {
    fn take(&mut self, row: &Row) -> Result<Taken>;
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Taken {
    Used,
    /// Not a result at all, such as a sheet's `Total` line. The report says so.
    LeftOut,
}

/// What a reader knows about a row beyond its fields.
#[derive(Clone, Copy, Debug, Default)]
pub struct Marks {
    pub crashed: bool,
    /// A score between 0 and 1 is a tool's partial credit.
    pub graded: bool,
    /// The tool gave no verdict of its own, and has several scorers.
    pub several_scorers: bool,
    /// It is from a table, so a field that it lacks is a column that the whole file lacks.
    pub in_table: bool,
    /// It looks like a table's `Total` line.
    pub summary: bool,
    /// The table's separator leaves commas free to be decimal points.
    pub decimal_comma: bool,
}

/// Where a value comes from. Of two values for one field, the earlier origin wins.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Origin {
    Own,
    Metadata,
    Variables,
    /// What a tool's reader offers when the case has nothing of its own.
    Fallback,
    /// A tool's record as it stands.
    Raw,
}

#[derive(Clone, Copy)]
struct Slot {
    start: u32,
    end: u32,
    is_borrowed: bool,
    rank: u8,
    /// Two keys of the same rank gave different values.
    clashes: bool,
}

const ABSENT: Slot = Slot { start: 0, end: 0, is_borrowed: false, rank: u8::MAX, clashes: false };

pub struct Row {
    pub names: Names,
    pub marks: Marks,
    /// The origin of the values being set.
    pub origin: Origin,
    /// The chunk being read. A value that lies in it is not copied.
    chunk: Arc<Vec<u8>>,
    /// Its address and length.
    chunk_range: (usize, usize),
    text: Vec<u8>,
    slots: Vec<Slot>,
    any_clash: bool,
    /// The text's length and the slots once the file's own fields are set.
    file: (usize, Vec<Slot>),
}

impl Row {
    pub fn new(fields: Fields) -> Self {
        // The spare room keeps two threads' slots off one cache line.
        let mut slots = Vec::with_capacity(fields.all().len() + 16);
        slots.resize(fields.all().len(), ABSENT);
        let (names, file) = (Names::new(fields), (0, slots.clone()));
        Self {
            names,
            marks: Marks::default(),
            origin: Origin::Own,
            chunk: Arc::default(),
            chunk_range: (0, 0),
            text: Vec::new(),
            slots,
            any_clash: false,
            file,
        }
    }

    /// A field's text, trimmed. None if the row lacks the field; empty if it is null.
    #[inline(always)]
    pub fn get(&self, field: Field) -> Option<&[u8]> {
        let slot = self.slots.get(field.0).filter(|slot| slot.rank != ABSENT.rank)?;
        let text = if slot.is_borrowed { &self.chunk } else { &self.text };
        text.get(slot.start as usize..slot.end as usize)
    }

    /// A field's text, empty if there is none.
    #[inline(always)]
    pub fn text(&self, field: Field) -> &[u8] {
        self.get(field).unwrap_or_default()
    }

    #[inline(always)]
    pub fn has_any(&self, fields: &[Field]) -> bool {
        fields.iter().any(|field| self.slots[field.0].rank != ABSENT.rank)
    }

    pub fn fields(&self) -> &Fields {
        &self.names.fields
    }

    pub(super) fn borrow_from(&mut self, chunk: &Chunk) {
        (self.chunk, self.chunk_range) = (chunk.bytes.clone(), (chunk.bytes.as_ptr().addr(), chunk.bytes.len()));
    }

    pub(super) fn begin_file(&mut self, source: &Source) {
        self.file = (0, vec![ABSENT; self.slots.len()]);
        self.clear();
        self.put(Origin::Fallback, "_file", source.file_name());
        self.put(Origin::Fallback, "_path", &source.name);
        self.file = (self.text.len(), self.slots.clone());
    }

    #[inline]
    pub fn clear(&mut self) {
        self.text.truncate(self.file.0);
        self.slots.clone_from(&self.file.1);
        (self.marks, self.origin, self.any_clash) = (Marks::default(), Origin::Own, false);
    }

    #[inline(always)]
    pub fn set(&mut self, key: Key, value: &[u8]) {
        if !self.names.fills(key).is_empty() {
            self.set_trimmed(key, self.names.sole(key), value.trim_ascii());
        }
    }

    #[inline(always)]
    pub fn set_trimmed(&mut self, key: Key, sole: Sole, value: &[u8]) {
        let start = value.as_ptr().addr().wrapping_sub(self.chunk_range.0);
        match sole {
            Some((field, exact))
                if start < self.chunk_range.1
                    && self.slots.get(field.0).is_some_and(|slot| slot.rank == ABSENT.rank) =>
            {
                let (start, end, rank) = (start as u32, (start + value.len()) as u32, self.rank(exact));
                self.slots[field.0] = Slot { start, end, is_borrowed: true, rank, clashes: false };
            }
            _ => self.copy(key, value),
        }
    }

    #[inline(always)]
    fn rank(&self, is_exact: bool) -> u8 {
        self.origin as u8 * 2 + u8::from(!is_exact)
    }

    fn copy(&mut self, key: Key, value: &[u8]) {
        for index in 0..self.names.fills(key).len() {
            let (field, exact) = self.names.fills(key)[index];
            // `_file` matches `file` loosely, which no one means.
            if exact || self.origin != Origin::Fallback || !self.names.is_reserved(key) {
                self.fill(field, self.rank(exact), value);
            }
        }
    }

    /// Sets a top-level field by name.
    pub fn put(&mut self, origin: Origin, name: &str, value: impl AsRef<[u8]>) {
        let key = self.names.child(Key::ROOT, name.as_bytes());
        self.origin = origin;
        self.set(key, value.as_ref());
    }

    /// Gives `field` a value if it has none.
    pub(super) fn supply(&mut self, field: Field, value: &[u8]) {
        if self.text(field).is_empty() {
            self.slots[field.0] = ABSENT;
            self.fill(field, 0, value);
        }
    }

    #[inline]
    fn fill(&mut self, field: Field, rank: u8, value: &[u8]) {
        if field.0 >= self.slots.len() {
            self.slots.resize(field.0 + 1, ABSENT);
        }
        let held = self.slots[field.0].rank;
        if rank < held {
            let start = self.text.len() as u32;
            self.text.extend_from_slice(value);
            self.slots[field.0] = Slot { start, end: self.text.len() as u32, is_borrowed: false, rank, clashes: false };
        } else if rank == held && self.text(field) != value && !self.names.is_open() {
            (self.slots[field.0].clashes, self.any_clash) = (true, true);
        }
    }

    /// Refuses a row that gives one field two values.
    #[inline]
    pub(super) fn check(&self) -> Result<()> {
        match self.any_clash.then(|| self.slots.iter().position(|slot| slot.clashes)).flatten() {
            None => Ok(()),
            Some(field) => Err(Problem::data(format!(
                "{} is given twice, with different values",
                quoted(self.fields().name(Field(field)))
            ))
            .help("remove or rename one of the two")),
        }
    }
}
