//! Parquet. Only the wanted columns are decoded, a batch at a time, and a row group to a thread.

use std::fs::File;

use parquet::basic::{ConvertedType, Repetition};
use parquet::file::reader::{FileReader, SerializedFileReader};
use parquet::schema::types::SchemaDescriptor;

use super::names::Key;
use super::parquet_column::Column;
use super::workers::Worker;
use super::{Job, Row, damaged};
use crate::problem::{Position, Result};
use crate::threads;

/// A wanted field, and the leaf columns that hold it.
struct Field<C> {
    key: Key,
    shape: Shape,
    columns: Vec<C>,
}

#[derive(Clone, Copy, PartialEq)]
enum Shape {
    One,
    List,
    /// A column of keys, and one of values.
    Map,
}

pub fn read(job: &Job, workers: &mut [Worker]) -> Result<()> {
    let open = || SerializedFileReader::new(File::open(&job.source.path)?).map_err(damaged);
    let file = open()?;
    let schema = file.metadata().file_metadata().schema_descr();
    let groups = file.metadata().row_groups().iter().enumerate().scan(1, |next_row: &mut u64, (index, group)| {
        let first = std::mem::replace(next_row, next_row.saturating_add(group.num_rows() as u64));
        Some(Ok((index, first..*next_row)))
    });
    threads::share(workers, groups, |worker, (index, rows)| {
        // Clones of one handle share a position, so each thread opens its own.
        let file = open()?;
        let group = file.get_row_group(index).map_err(damaged)?;
        let column =
            |leaf: usize| Ok(Column::new(schema.column(leaf), group.get_column_reader(leaf).map_err(damaged)?));
        let opened = |Field { key, shape, columns }: Field<usize>| {
            Ok(Field { key, shape, columns: columns.into_iter().map(column).collect::<Result<_>>()? })
        };
        let mut fields = wanted(schema, &mut worker.row).into_iter().map(opened).collect::<Result<Vec<_>>>()?;
        for row in rows {
            fields.iter_mut().try_for_each(|field| field.set_next(&mut worker.row))?;
            worker.emit(|| Position::Row(row))?;
        }
        job.progress.inc(group.metadata().compressed_size() as u64);
        Ok(())
    })
}

fn wanted(schema: &SchemaDescriptor, row: &mut Row) -> Vec<Field<usize>> {
    let mut fields: Vec<Field<usize>> = Vec::new();
    for (leaf, column) in schema.columns().iter().enumerate() {
        let (mut node, mut key, mut shape) = (schema.root_schema(), Key::ROOT, Shape::One);
        for name in column.path().parts() {
            let Some(child) =
                node.get_fields().iter().find(|child| child.name() == name).filter(|_| shape == Shape::One)
            else {
                break;
            };
            (node, key) = (child, row.names.child(key, name.as_bytes()));
            shape = match (node.get_basic_info().converted_type(), node.get_basic_info().repetition()) {
                (ConvertedType::MAP | ConvertedType::MAP_KEY_VALUE, _) => Shape::Map,
                (ConvertedType::LIST, _) | (_, Repetition::REPEATED) => Shape::List,
                _ => Shape::One,
            };
        }
        match fields.last_mut().filter(|last| last.key == key && shape != Shape::One) {
            Some(map) if shape == Shape::Map && map.columns.len() == 1 => map.columns.push(leaf),
            // The first column is always read, so that a row count that lies is found out.
            None if row.names.is_wanted(key) || leaf == 0 => fields.push(Field { key, shape, columns: vec![leaf] }),
            _ => {}
        }
    }
    fields
}

impl Field<Column> {
    fn set_next(&mut self, row: &mut Row) -> Result<()> {
        self.columns.iter_mut().try_for_each(Column::advance)?;
        match (self.shape, &self.columns[..]) {
            (Shape::Map, [names, values]) => {
                for (name, value) in names.values().zip(values.values()).filter(|(name, _)| !name.is_empty()) {
                    let key = row.names.child(self.key, name);
                    row.set(key, value);
                }
            }
            (Shape::List, [items]) => {
                row.set(self.key, &[b"[", &items.values().collect::<Vec<_>>().join(&b',')[..], b"]"].concat())
            }
            (_, columns) => row.set(self.key, columns[0].values().next().unwrap_or_default()),
        }
        Ok(())
    }
}
