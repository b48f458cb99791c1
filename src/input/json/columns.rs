//! A table stored by columns, as pandas' `to_json` writes it: `{column: {index: value}}`.

use super::{Json, Outline, Parts};
use crate::input::Job;
use crate::input::names::Key;
use crate::input::row::Origin;
use crate::input::workers::Worker;
use crate::problem::{Position, Problem, Result};

/// Several objects with the same keys; reading checks that they line up. Rows keyed by id look the same, but their keys are not numbers.
pub fn is_column_wise(outline: &Outline) -> bool {
    let keys = |column: &Outline| column.members().iter().map(|(key, _)| key.clone()).collect::<Vec<_>>();
    let [(_, first), rest @ ..] = outline.members() else { return false };
    let index = keys(first);
    let is_index = index.len() > rest.len() || index.iter().all(|key| key.parse::<i64>().is_ok());
    !rest.is_empty()
        && !index.is_empty()
        && is_index
        && rest.iter().all(|(_, column)| keys(column).iter().take(2).any(|key| index.contains(key)))
}

pub fn read(job: &Job, table: &Outline, worker: &mut Worker) -> Result<()> {
    let (mut parts, mut wanted) = (Parts { stream: job.open()?, offset: 0 }, Vec::new());
    for (name, column) in table.members() {
        let key = worker.row.names.child(Key::ROOT, name.as_bytes());
        if let (Outline::Object { bytes, .. }, true) = (column, worker.row.names.is_wanted(key) || wanted.is_empty()) {
            wanted.push((key, parts.read(bytes)?));
        }
    }
    let mut columns: Vec<_> = wanted.iter().map(|(key, bytes)| (*key, Json(bytes).members())).collect();
    for row in (1..).map(Position::Row) {
        let cells: Vec<_> = columns.iter_mut().filter_map(|(key, cells)| Some((*key, cells.next()?))).collect();
        let Some((_, (index, _))) = cells.first() else { break };
        if cells.len() < columns.len() || cells.iter().any(|(_, (own, _))| own != index) {
            return Err(Problem::data("the columns do not line up")
                .help("write the table with `orient=\"records\"`")
                .at(row));
        }
        for (key, (_, value)) in &cells {
            value.project(*key, &mut worker.row);
        }
        worker.row.put(Origin::Fallback, "index", &**index);
        worker.emit(|| row)?;
    }
    Ok(())
}
