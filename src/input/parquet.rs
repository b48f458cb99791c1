//! Parquet. Only the wanted columns are decoded, a row group to a thread.

use std::fmt::Write;
use std::fs::File;
use std::sync::Arc;

use jiff::Timestamp;
use parquet::file::reader::{FileReader, SerializedFileReader};
use parquet::record::Field as Value;
use parquet::schema::types::{Type, TypePtr};

use super::names::Key;
use super::workers::Worker;
use super::{Job, Row, damaged};
use crate::problem::{Position, Result};
use crate::threads;

pub fn read(job: &Job, workers: &mut [Worker]) -> Result<()> {
    let open = || SerializedFileReader::new(File::open(&job.source.path)?).map_err(damaged);
    let (file, Some(worker)) = (open()?, workers.first_mut()) else { return Ok(()) };
    let schema = file.metadata().file_metadata().schema();
    let mut columns = wanted(schema, Key::ROOT, &mut worker.row);
    if columns.is_empty() {
        // The rows must still be seen, for the error that names the missing fields.
        columns.extend(schema.get_fields().first().cloned());
    }
    let projection = Type::group_type_builder(schema.name()).with_fields(columns).build().map_err(damaged)?;
    let groups = file.metadata().row_groups().iter().enumerate().scan(1, |next_row: &mut u64, (index, group)| {
        Some(Ok((index, std::mem::replace(next_row, next_row.saturating_add(group.num_rows() as u64)))))
    });
    threads::share(workers, groups, |worker, (index, first_row)| {
        // Clones of one handle share a position, so each thread opens its own.
        let (file, mut text) = (open()?, String::new());
        let group = file.get_row_group(index).map_err(damaged)?;
        for (row, record) in (first_row..).zip(group.get_row_iter(Some(projection.clone())).map_err(damaged)?) {
            set_all(&record.map_err(damaged)?, Key::ROOT, &mut worker.row, &mut text);
            worker.emit(|| Position::Row(row))?;
        }
        job.progress.inc(group.metadata().compressed_size() as u64);
        Ok(())
    })
}

/// The parts of `group` that hold a wanted field.
fn wanted(group: &Type, parent: Key, row: &mut Row) -> Vec<TypePtr> {
    let keep = |field: &TypePtr| {
        let key = row.names.child(parent, field.name().as_bytes());
        let info = field.get_basic_info();
        let is_struct = field.is_group() && info.converted_type() == parquet::basic::ConvertedType::NONE;
        if !is_struct || !row.names.leads_on(key) {
            return row.names.is_wanted(key).then(|| field.clone());
        }
        let fields = wanted(field, key, row);
        (!fields.is_empty()).then(|| Arc::new(Type::GroupType { basic_info: info.clone(), fields }))
    };
    group.get_fields().iter().filter_map(keep).collect()
}

fn set_all(record: &parquet::record::Row, parent: Key, row: &mut Row, text: &mut String) {
    let mut key = parent;
    for (name, value) in record.get_column_iter() {
        key = row.names.after(parent, key, name.as_bytes());
        set(value, key, row, text);
    }
}

fn set(value: &Value, key: Key, row: &mut Row, text: &mut String) {
    text.clear();
    let written = match value {
        Value::Str(value) => return row.set(key, value.as_bytes()),
        Value::Bytes(value) => return row.set(key, value.data()),
        Value::Group(record) => return set_all(record, key, row, text),
        Value::MapInternal(map) => {
            for (name, value) in map.entries() {
                let key = row.names.child(key, name.to_string().trim_matches('"').as_bytes());
                set(value, key, row, text);
            }
            return;
        }
        Value::Null => Ok(()),
        Value::Float(number) if number.is_nan() => Ok(()),
        Value::Double(number) if number.is_nan() => Ok(()),
        Value::Float(number) => write!(text, "{number}"),
        Value::Double(number) => write!(text, "{number}"),
        Value::Date(days) => write_time(text, Timestamp::from_second(i64::from(*days) * 86_400), "%F"),
        Value::TimestampMillis(count) => write_time(text, Timestamp::from_millisecond(*count), "%FT%T%.fZ"),
        Value::TimestampMicros(count) => write_time(text, Timestamp::from_microsecond(*count), "%FT%T%.fZ"),
        other => write!(text, "{other}"),
    };
    if written.is_ok() {
        row.set(key, text.as_bytes());
    }
}

fn write_time(text: &mut String, moment: Result<Timestamp, jiff::Error>, format: &str) -> std::fmt::Result {
    write!(text, "{}", moment.map_err(|_| std::fmt::Error)?.strftime(format))
}
