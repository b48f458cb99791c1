//! One Parquet column, decoded to text a batch of rows at a time.

use std::io::Write;

use jiff::Timestamp;
use jiff::tz::Offset;
use parquet::basic::{ConvertedType, LogicalType, TimeUnit};
use parquet::column::reader::{ColumnReader, ColumnReaderImpl};
use parquet::data_type::DataType;
use parquet::schema::types::{ColumnDescPtr, ColumnDescriptor};

use super::damaged;
use crate::problem::Result;

const BATCH_ROWS: usize = 1_024;

pub struct Column {
    reader: ColumnReader,
    batch: Batch,
    /// The current row of the batch.
    row: usize,
}

struct Batch {
    column: ColumnDescPtr,
    text: Vec<u8>,
    /// Where each value starts in `text`, and where the last ends. A null is empty.
    values: Vec<usize>,
    /// Where each row starts in `values`, and where the last ends.
    rows: Vec<usize>,
}

/// What a stored integer stands for.
#[derive(Clone, Copy)]
enum Meaning {
    Number,
    Decimal { scale: i32 },
    Time { nanoseconds: i128, is_utc: bool },
}

impl Column {
    pub fn new(column: ColumnDescPtr, reader: ColumnReader) -> Self {
        Self { reader, batch: Batch { column, text: Vec::new(), values: Vec::new(), rows: Vec::new() }, row: 0 }
    }

    /// The current row's values: one, or a list's.
    pub fn values(&self) -> impl Iterator<Item = &[u8]> {
        let Batch { text, values, rows, .. } = &self.batch;
        values[rows[self.row]..=rows[self.row + 1]].windows(2).map(|ends| &text[ends[0]..ends[1]])
    }

    pub fn advance(&mut self) -> Result<()> {
        self.row += 1;
        if self.row + 1 < self.batch.rows.len() {
            return Ok(());
        }
        self.row = 0;
        let (meaning, batch) = (Meaning::of(&self.batch.column), &mut self.batch);
        let bytes = |bytes: &[u8], text: &mut Vec<u8>| match (meaning, bytes) {
            (Meaning::Decimal { .. }, [first, rest @ ..]) => meaning
                .write(rest.iter().fold((*first as i8).into(), |sum: i128, byte| sum << 8 | i128::from(*byte)), text),
            _ => text.write_all(bytes),
        };
        let is_uuid = batch.column.logical_type_ref() == Some(&LogicalType::Uuid);
        match &mut self.reader {
            ColumnReader::BoolColumnReader(reader) => {
                batch.load(reader, |flag, text| text.write_all(if *flag { b"true" } else { b"false" }))
            }
            ColumnReader::Int32ColumnReader(reader) => {
                batch.load(reader, |number, text| meaning.write((*number).into(), text))
            }
            ColumnReader::Int64ColumnReader(reader) => {
                batch.load(reader, |number, text| meaning.write((*number).into(), text))
            }
            ColumnReader::Int96ColumnReader(reader) => batch.load(reader, |time, text| {
                Meaning::Time { nanoseconds: 1, is_utc: true }.write(time.to_nanos().into(), text)
            }),
            ColumnReader::FloatColumnReader(reader) => batch.load(reader, |number, text| write!(text, "{number}")),
            ColumnReader::DoubleColumnReader(reader) => batch.load(reader, |number, text| write!(text, "{number}")),
            ColumnReader::ByteArrayColumnReader(reader) => batch.load(reader, |value, text| bytes(value.data(), text)),
            ColumnReader::FixedLenByteArrayColumnReader(reader) if is_uuid => {
                batch.load(reader, |value, text| value.data().iter().try_for_each(|byte| write!(text, "{byte:02x}")))
            }
            ColumnReader::FixedLenByteArrayColumnReader(reader) => {
                batch.load(reader, |value, text| bytes(value.data(), text))
            }
        }
    }
}

impl Batch {
    fn load<T: DataType>(
        &mut self,
        reader: &mut ColumnReaderImpl<T>,
        write: impl Fn(&T::T, &mut Vec<u8>) -> std::io::Result<()>,
    ) -> Result<()> {
        let (mut definitions, mut repetitions, mut present) = (Vec::new(), Vec::new(), Vec::new());
        let (_, _, levels) = reader
            .read_records(BATCH_ROWS, Some(&mut definitions), Some(&mut repetitions), &mut present)
            .map_err(damaged)?;
        let mut present = present.iter();
        self.text.clear();
        self.rows.clear();
        self.values = vec![0];
        for level in 0..levels {
            if repetitions.get(level).is_none_or(|depth| *depth == 0) {
                self.rows.push(level);
            }
            if definitions.get(level).is_none_or(|depth| *depth == self.column.max_def_level()) {
                write(present.next().ok_or_else(|| damaged("a value is missing"))?, &mut self.text).map_err(damaged)?;
            }
            self.values.push(self.text.len());
        }
        self.rows.push(levels);
        if self.rows.len() > 1 { Ok(()) } else { Err(damaged("a column ends before its rows do")) }
    }
}

impl Meaning {
    fn of(column: &ColumnDescriptor) -> Self {
        let time = |nanoseconds, is_utc| Meaning::Time { nanoseconds, is_utc };
        match (column.logical_type_ref(), column.converted_type()) {
            (Some(LogicalType::Timestamp(own)), _) => match own.unit {
                TimeUnit::MILLIS => time(1_000_000, own.is_adjusted_to_u_t_c),
                TimeUnit::MICROS => time(1_000, own.is_adjusted_to_u_t_c),
                TimeUnit::NANOS => time(1, own.is_adjusted_to_u_t_c),
            },
            (_, ConvertedType::TIMESTAMP_MILLIS) => time(1_000_000, true),
            (_, ConvertedType::TIMESTAMP_MICROS) => time(1_000, true),
            (_, ConvertedType::DATE) => time(86_400_000_000_000, false),
            (_, ConvertedType::DECIMAL) => Meaning::Decimal { scale: column.type_scale() },
            _ => Meaning::Number,
        }
    }

    fn write(self, stored: i128, text: &mut Vec<u8>) -> std::io::Result<()> {
        match self {
            Meaning::Number | Meaning::Decimal { scale: 0 } => write!(text, "{stored}"),
            Meaning::Decimal { scale } => write!(text, "{}", stored as f64 / 10f64.powi(scale)),
            Meaning::Time { nanoseconds, is_utc } => match Timestamp::from_nanosecond(stored * nanoseconds) {
                Ok(moment) if is_utc => write!(text, "{moment}"),
                // With no zone of its own, it is read in the policy's.
                Ok(moment) => write!(text, "{}", Offset::UTC.to_datetime(moment)),
                Err(_) => write!(text, "{stored}"),
            },
        }
    }
}
