//! What CSV files and sheets share: finding the header, and turning cells into a row.

use super::cells::Cell;
use super::names::{Key, Sole};
use super::scan::is_same;
use super::workers::Worker;
use super::{Fields, Row, number};
use crate::problem::{Position, Problem, Result};

/// A header is looked for among this many rows that are not empty.
pub const ROWS_SEARCHED: usize = 30;

/// One of a table's first rows.
pub type Texts = Vec<Vec<u8>>;

pub fn texts(record: &[Cell]) -> Texts {
    record.iter().map(|cell| cell.text().into_owned()).collect()
}

pub fn filled(record: &Texts) -> usize {
    record.iter().filter(|cell| !cell.is_empty()).count()
}

/// The index of the header among a table's first rows, and the number of wanted fields that it names.
pub fn find_header(records: &[Texts], fields: &Fields) -> Option<(usize, usize)> {
    let named: Vec<usize> = records.iter().map(|record| fields.found_among(record.iter().map(Vec::as_slice))).collect();
    let (most_named, widest) = (*named.iter().max()?, records.iter().map(filled).max()?);
    let looks_right =
        |record: &Texts| filled(record) * 2 > widest && record.iter().all(|cell| number(cell, true).is_none());
    let index = if most_named >= 2 {
        named.iter().position(|&count| count == most_named)
    } else {
        records.iter().position(looks_right)
    };
    index.or(Some(0)).map(|index| (index, named[index]))
}

/// How one thread turns a table's records into rows.
pub trait Shape {
    fn emit(&self, record: &[Cell], worker: &mut Worker, position: &dyn Fn() -> Position) -> Result<()>;
}

/// The usual table: a row for each record, a field for each column.
pub struct Columns<'a> {
    header: &'a Texts,
    wanted: Vec<(usize, Key, Sole)>,
    decimal_comma: bool,
}

impl<'a> Columns<'a> {
    pub fn new(header: &'a Texts, row: &mut Row, decimal_comma: bool) -> Self {
        let keys: Vec<_> = header.iter().map(|name| row.names.child(Key::ROOT, name)).enumerate().collect();
        Self {
            header,
            wanted: keys
                .into_iter()
                .filter(|(_, key)| !row.names.fills(*key).is_empty())
                .map(|(column, key)| (column, key, row.names.sole(key)))
                .collect(),
            decimal_comma,
        }
    }

    /// Whether a record, whose first cell reads `first`, is plainly a row.
    #[inline(always)]
    fn is_ordinary(&self, record: &[Cell], first: &[u8]) -> bool {
        record.len() == self.header.len() && !first.is_empty() && !is_same(first, &self.header[0]) && !is_total(first)
    }

    /// Whether a record that starts oddly or has an odd width is a row at all.
    #[cold]
    fn inspect(&self, record: &[Cell], row: &mut Row) -> Result<bool> {
        if record.first().is_some_and(|first| self.is_ordinary(record, &first.text())) {
            return Ok(true);
        }
        let record = texts(record);
        // Files that were glued together repeat their header.
        let Some(first) = record.iter().find(|cell| !cell.is_empty()).filter(|_| record != *self.header) else {
            return Ok(false);
        };
        row.marks.summary =
            is_total(first) && record.iter().filter(|cell| cell.iter().any(u8::is_ascii_alphabetic)).count() <= 1;
        let overflows = record.iter().skip(self.header.len()).any(|cell| !cell.is_empty());
        let lacks_a_column =
            self.wanted.last().is_some_and(|(column, ..)| *column >= record.len()) && !row.names.is_open();
        if overflows || (lacks_a_column && filled(&record) > 1 && !row.marks.summary) {
            let message = format!("this row has {} cells, and the header has {}", record.len(), self.header.len());
            let help = if overflows {
                "put quotes around a value that holds the separator"
            } else {
                "the row may be cut off; write it whole"
            };
            return Err(Problem::data(message).help(help));
        }
        Ok(true)
    }
}

impl Shape for Columns<'_> {
    #[inline(always)]
    fn emit(&self, record: &[Cell], worker: &mut Worker, position: &dyn Fn() -> Position) -> Result<()> {
        let first = record.first().and_then(|cell| cell.as_it_stands());
        let is_odd = !first.is_some_and(|first| self.is_ordinary(record, first));
        if is_odd && !self.inspect(record, &mut worker.row).map_err(|problem| problem.at(position()))? {
            return Ok(());
        }
        (worker.row.marks.in_table, worker.row.marks.decimal_comma) = (true, self.decimal_comma);
        for &(column, key, sole) in &self.wanted {
            let cell = record.get(column).copied().unwrap_or_default();
            if let Some(text) = cell.as_it_stands() {
                worker.row.set_trimmed(key, sole, text);
                continue;
            }
            match &*cell.text() {
                // A labelling sheet marks text that a spreadsheet would take for a formula.
                marked @ [b'\'', b'=' | b'+' | b'-' | b'@', ..] => worker.row.set(key, &marked[1..]),
                text => worker.row.set(key, text),
            }
        }
        worker.emit(position)
    }
}

#[inline]
fn is_total(cell: &[u8]) -> bool {
    const WORDS: &[&str] = &[
        "total",
        "totals",
        "grand total",
        "subtotal",
        "sum",
        "summe",
        "gesamt",
        "average",
        "avg",
        "mean",
        "overall",
        "合计",
        "总计",
    ];
    let cell = cell.strip_suffix(b":").unwrap_or(cell);
    cell.len() <= 11
        && cell.last().is_some_and(|last| !last.is_ascii_digit())
        && WORDS.iter().any(|word| cell.eq_ignore_ascii_case(word.as_bytes()))
}
