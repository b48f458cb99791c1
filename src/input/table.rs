//! What CSV files and sheets share: finding the header, and turning cells into a row.

use csv::ByteRecord;

use super::names::Key;
use super::workers::Worker;
use super::{Fields, Row, number};
use crate::problem::{Position, Problem, Result};

/// A header is looked for among this many rows that are not empty.
pub const ROWS_SEARCHED: usize = 30;

pub fn filled(record: &ByteRecord) -> usize {
    record.iter().filter(|cell| !cell.trim_ascii().is_empty()).count()
}

/// The index of the header among a table's first rows, and the number of wanted fields that it names.
pub fn find_header(records: &[ByteRecord], fields: &Fields) -> Option<(usize, usize)> {
    let named: Vec<usize> = records.iter().map(|record| fields.found_among(record.iter())).collect();
    let (most_named, widest) = (*named.iter().max()?, records.iter().map(filled).max()?);
    let looks_right =
        |record: &ByteRecord| filled(record) * 2 > widest && record.iter().all(|cell| number(cell, true).is_none());
    let index = if most_named >= 2 {
        named.iter().position(|&count| count == most_named)
    } else {
        records.iter().position(looks_right)
    };
    index.or(Some(0)).map(|index| (index, named[index]))
}

/// How one thread turns a table's records into rows.
pub trait Shape {
    fn emit(&self, record: &ByteRecord, worker: &mut Worker, position: &dyn Fn() -> Position) -> Result<()>;
}

/// The usual table: a row for each record, a field for each column.
pub struct Columns<'a> {
    header: &'a ByteRecord,
    wanted: Vec<(usize, Key)>,
    decimal_comma: bool,
}

impl<'a> Columns<'a> {
    pub fn new(header: &'a ByteRecord, row: &mut Row, decimal_comma: bool) -> Self {
        let keys: Vec<_> = header.iter().map(|name| row.names.child(Key::ROOT, name)).enumerate().collect();
        Self {
            header,
            wanted: keys.into_iter().filter(|(_, key)| !row.names.fills(*key).is_empty()).collect(),
            decimal_comma,
        }
    }

    fn check_width(&self, record: &ByteRecord, row: &Row) -> Result<()> {
        let overflows = record.iter().skip(self.header.len()).any(|cell| !cell.trim_ascii().is_empty());
        let falls_short = self.wanted.last().is_some_and(|(column, _)| *column >= record.len())
            && filled(record) > 1
            && !row.names.is_open();
        if overflows || (falls_short && !row.marks.summary) {
            let message = format!("this row has {} cells, and the header has {}", record.len(), self.header.len());
            let help = if overflows {
                "put quotes around a value that holds the separator"
            } else {
                "the row may be cut off; write it whole"
            };
            return Err(Problem::data(message).help(help));
        }
        Ok(())
    }
}

impl Shape for Columns<'_> {
    #[inline]
    fn emit(&self, record: &ByteRecord, worker: &mut Worker, position: &dyn Fn() -> Position) -> Result<()> {
        let Some(first) = record.iter().map(<[u8]>::trim_ascii).find(|cell| !cell.is_empty()) else { return Ok(()) };
        // Files that were glued together repeat their header.
        if record.as_slice() == self.header.as_slice() {
            return Ok(());
        }
        worker.row.marks.summary =
            is_total(first) && record.iter().filter(|cell| cell.iter().any(u8::is_ascii_alphabetic)).count() <= 1;
        worker.row.marks.decimal_comma = self.decimal_comma;
        if record.len() != self.header.len() {
            self.check_width(record, &worker.row).map_err(|problem| problem.at(position()))?;
        }
        for &(column, key) in &self.wanted {
            let cell = record.get(column).unwrap_or_default();
            // A labelling sheet marks text that a spreadsheet would take for a formula.
            worker.row.set(key, if matches!(cell, [b'\'', b'=' | b'+' | b'-' | b'@', ..]) { &cell[1..] } else { cell });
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
    cell.last().is_some_and(|last| !last.is_ascii_digit())
        && WORDS.iter().any(|word| cell.eq_ignore_ascii_case(word.as_bytes()))
}
