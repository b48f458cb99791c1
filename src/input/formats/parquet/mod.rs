//! Parquet. Only the wanted columns are decoded, a batch at a time, and a row group to a thread.

mod column;
mod nested;
mod values;

use std::io::{BufReader, Read};
use std::ops::Range;

use parquet::file::reader::{ChunkReader, FileReader, Length, RowGroupReader, SerializedFileReader};

use super::json::Json;
use crate::input::file::OpenFile;
use crate::input::files::Handle;
use crate::input::keys::Key;
use crate::input::worker::{Flow, Worker};
use crate::input::{Appearance, Row, damaged};
use crate::problem::{Position, Result};
use crate::threads;
use column::LeafColumn;
use nested::{Nesting, SchemaNode};

pub fn read(file: &OpenFile, workers: &mut [Worker]) -> Flow {
    let reader = SerializedFileReader::new(file.bytes()).map_err(damaged)?;
    let columns = SchemaNode::columns_of(reader.metadata().file_metadata().schema_descr())?;
    let mut next_row = 1_u64;
    let groups = reader.metadata().row_groups().iter().enumerate().map(|(index, group)| {
        let first = next_row;
        next_row = first.saturating_add(group.num_rows() as u64);
        Ok((index, first..next_row))
    });
    threads::share(workers, groups, |worker, (index, rows)| {
        let group = reader.get_row_group(index).map_err(damaged)?;
        read_group(&*group, &columns, rows, worker)?;
        file.progress.inc(group.metadata().compressed_size() as u64);
        Ok(())
    })
}

fn read_group(group: &dyn RowGroupReader, columns: &[SchemaNode], rows: Range<u64>, worker: &mut Worker) -> Flow {
    let mut wanted = Vec::new();
    columns.iter().for_each(|column| find_wanted(column, Key::ROOT, &mut worker.row, &mut wanted));
    // Some column is always read, so that a row count that lies is found out.
    if wanted.is_empty() {
        wanted.extend(columns.first().map(|first| (first, worker.row.keys.child(Key::ROOT, first.name.as_bytes()))));
    }
    let mut fields =
        wanted.into_iter().map(|(node, key)| OpenField::new(group, node, key)).collect::<Result<Vec<_>>>()?;
    let mut filled_rows = None;
    let mut json = Vec::new();
    for (index, number) in rows.clone().enumerate() {
        for field in &mut fields {
            field.set_next(&mut worker.row, &mut json)?;
        }
        if worker.row.is_unplaced() {
            let filled_rows = match &filled_rows {
                Some(known) => known,
                None => filled_rows.insert(find_filled_rows(group, columns, rows.end - rows.start)?),
            };
            worker.row.clues.appearance =
                if filled_rows.get(index) == Some(&true) { Appearance::Plain } else { Appearance::Blank };
        }
        worker.emit(|| Position::Row(number))?;
    }
    Ok(())
}

/// The nodes to decode. A struct is taken apart, unless it is wanted whole.
fn find_wanted<'a>(node: &'a SchemaNode, parent: Key, row: &mut Row, wanted: &mut Vec<(&'a SchemaNode, Key)>) {
    let key = row.keys.child(parent, node.name.as_bytes());
    let is_wanted_whole = !row.keys.targets(key).is_empty();
    match &node.nesting {
        Nesting::Struct(members) if !is_wanted_whole => {
            members.iter().for_each(|member| find_wanted(member, key, row, wanted));
        }
        Nesting::Leaf if !is_wanted_whole && !node.holds_json => {}
        _ if row.keys.is_wanted(key) => wanted.push((node, key)),
        _ => {}
    }
}

/// Whether each row has a value in any column. It is asked only where a row lacks its id and its strata.
#[cold]
fn find_filled_rows(group: &dyn RowGroupReader, columns: &[SchemaNode], rows: u64) -> Result<Vec<bool>> {
    let mut filled = Vec::new();
    let mut json = Vec::new();
    // pandas numbers every row, blank or not.
    for column in columns.iter().filter(|column| !column.name.starts_with("__index_level_")) {
        let mut field = OpenField::new(group, column, Key::ROOT)?;
        for row in 0..rows as usize {
            json.clear();
            column.write_json(&mut field.leaves, &mut json)?;
            filled.resize(filled.len().max(row + 1), false);
            filled[row] |= !Json(&json).text().trim().is_empty();
        }
    }
    Ok(filled)
}

/// A wanted field, and the readers of its leaves.
struct OpenField<'a> {
    node: &'a SchemaNode,
    key: Key,
    leaves: Vec<LeafColumn>,
}

impl<'a> OpenField<'a> {
    fn new(group: &dyn RowGroupReader, node: &'a SchemaNode, key: Key) -> Result<Self> {
        let open = |leaf: usize| {
            let reader = group.get_column_reader(leaf).map_err(damaged)?;
            Ok(LeafColumn::new(group.metadata().schema_descr().column(leaf), reader))
        };
        Ok(Self { node, key, leaves: node.leaves.clone().map(open).collect::<Result<_>>()? })
    }

    /// A nested value goes by way of JSON, so that it reads exactly as it would in JSON Lines.
    #[inline]
    fn set_next(&mut self, row: &mut Row, json: &mut Vec<u8>) -> Result<()> {
        match (&self.node.nesting, &mut self.leaves[..]) {
            (Nesting::Leaf, [leaf]) if !self.node.holds_json => row.set(self.key, leaf.next()?.unwrap_or_default()),
            (_, leaves) => {
                json.clear();
                self.node.write_json(leaves, json)?;
                Json(json).project(self.key, row);
            }
        }
        Ok(())
    }
}

impl Length for Handle {
    fn len(&self) -> u64 {
        self.size()
    }
}

impl ChunkReader for Handle {
    type T = BufReader<Handle>;

    fn get_read(&self, start: u64) -> parquet::errors::Result<Self::T> {
        Ok(BufReader::new(self.starting_at(start)))
    }

    fn get_bytes(&self, start: u64, length: usize) -> parquet::errors::Result<bytes::Bytes> {
        // A damaged footer can ask for more than the whole file.
        let mut bytes = vec![0; length.min(self.size() as usize + 1)];
        self.starting_at(start).read_exact(&mut bytes)?;
        Ok(bytes.into())
    }
}
