//! One leaf column, decoded to text a batch of rows at a time.

use std::io;

use parquet::column::reader::{ColumnReader, ColumnReaderImpl};
use parquet::data_type::DataType;
use parquet::schema::types::ColumnDescPtr;

use super::values::{Meaning, write_float};
use crate::input::formats::json::Cursor;
use crate::input::{damaged, readable};
use crate::problem::Result;

const BATCH_ROWS: usize = 1_024;

pub struct LeafColumn {
    reader: ColumnReader,
    meaning: Meaning,
    batch: ColumnBatch,
    /// The batch's next entry.
    next: usize,
}

/// Whole rows. An entry is a value, a null or an empty list.
struct ColumnBatch {
    column: ColumnDescPtr,
    definitions: Vec<i16>,
    repetitions: Vec<i16>,
    text: Vec<u8>,
    /// Where each entry starts in `text`, and where the last ends.
    bounds: Vec<usize>,
}

impl LeafColumn {
    pub fn new(column: ColumnDescPtr, reader: ColumnReader) -> Self {
        let meaning = Meaning::of(&column);
        let batch =
            ColumnBatch { column, definitions: Vec::new(), repetitions: Vec::new(), text: Vec::new(), bounds: vec![0] };
        Self { reader, meaning, batch, next: 0 }
    }

    /// The next entry's text. None if it is not a value.
    #[inline]
    pub fn next(&mut self) -> Result<Option<&[u8]>> {
        let is_value = self.next_definition()? == self.batch.column.max_def_level();
        self.next += 1;
        Ok(is_value.then(|| &self.batch.text[self.batch.bounds[self.next - 1]..self.batch.bounds[self.next]]))
    }

    #[inline]
    pub fn next_definition(&mut self) -> Result<i16> {
        if self.next + 1 == self.batch.bounds.len() {
            self.load()?;
        }
        Ok(self.batch.definitions.get(self.next).copied().unwrap_or(0))
    }

    /// Zero where a row starts, as one does after each batch.
    pub fn next_repetition(&self) -> i16 {
        self.batch.repetitions.get(self.next).copied().unwrap_or(0)
    }

    pub fn write_next_as_json(&mut self, json: &mut Vec<u8>) -> Result<()> {
        let is_bare = matches!(self.meaning, Meaning::Number | Meaning::Unsigned | Meaning::Json);
        let column = self.batch.column.clone();
        let text = self.next()?.unwrap_or(b"null");
        if is_bare && Cursor::new(text, 0).value().is_ok_and(|value| value.len() == text.trim_ascii().len()) {
            json.extend_from_slice(text);
            return Ok(());
        }
        let text = str::from_utf8(text).or_else(|_| readable(text, &column.path().string()))?;
        serde_json::to_writer(json, text).map_err(damaged)
    }

    fn load(&mut self) -> Result<()> {
        let LeafColumn { reader, meaning, batch, next } = self;
        *next = 0;
        match reader {
            ColumnReader::BoolColumnReader(reader) => {
                batch.load(reader, |flag, text| io::Write::write_all(text, if *flag { b"true" } else { b"false" }))
            }
            ColumnReader::Int32ColumnReader(reader) if *meaning == Meaning::Unsigned => {
                batch.load(reader, |number, text| meaning.write_integer(number.cast_unsigned().into(), text))
            }
            ColumnReader::Int64ColumnReader(reader) if *meaning == Meaning::Unsigned => {
                batch.load(reader, |number, text| meaning.write_integer(number.cast_unsigned().into(), text))
            }
            ColumnReader::Int32ColumnReader(reader) => {
                batch.load(reader, |number, text| meaning.write_integer((*number).into(), text))
            }
            ColumnReader::Int64ColumnReader(reader) => {
                batch.load(reader, |number, text| meaning.write_integer((*number).into(), text))
            }
            ColumnReader::Int96ColumnReader(reader) => {
                batch.load(reader, |time, text| meaning.write_integer(time.to_nanos().into(), text))
            }
            ColumnReader::FloatColumnReader(reader) => batch.load(reader, |number, text| write_float(*number, text)),
            ColumnReader::DoubleColumnReader(reader) => batch.load(reader, |number, text| write_float(*number, text)),
            ColumnReader::ByteArrayColumnReader(reader) => {
                batch.load(reader, |value, text| meaning.write_bytes(value.data(), text))
            }
            ColumnReader::FixedLenByteArrayColumnReader(reader) => {
                batch.load(reader, |value, text| meaning.write_bytes(value.data(), text))
            }
        }
    }
}

impl ColumnBatch {
    fn load<T: DataType>(
        &mut self,
        reader: &mut ColumnReaderImpl<T>,
        write: impl Fn(&T::T, &mut Vec<u8>) -> io::Result<()>,
    ) -> Result<()> {
        self.definitions.clear();
        self.repetitions.clear();
        self.text.clear();
        self.bounds.truncate(1);
        let mut values = Vec::with_capacity(BATCH_ROWS);
        let read =
            reader.read_records(BATCH_ROWS, Some(&mut self.definitions), Some(&mut self.repetitions), &mut values);
        let (_, _, entries) = read.map_err(damaged)?;
        let mut values = values.iter();
        for entry in 0..entries {
            if self.definitions.get(entry).is_none_or(|level| *level == self.column.max_def_level()) {
                let value = values.next().ok_or_else(|| damaged("a value is missing"))?;
                write(value, &mut self.text).map_err(damaged)?;
            }
            self.bounds.push(self.text.len());
        }
        if entries > 0 { Ok(()) } else { Err(damaged("a column ends before its rows do")) }
    }
}
