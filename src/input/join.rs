//! `results.join`: more fields for each row, from another file.

use std::collections::hash_map::Entry;

use foldhash::HashMap;

use super::row::{Row, Sink, Taken};
use super::{Field, Fields, Input, Source};
use crate::problem::{Problem, Result};
use crate::text::quoted;

#[derive(Clone, Debug, PartialEq)]
pub struct Join {
    pub file: String,
    pub key: String,
}

type Values = Vec<(Field, Box<[u8]>)>;

/// The wanted fields of the other file, by key.
pub struct Lookup {
    key: Field,
    id: Field,
    rows: HashMap<Box<[u8]>, Values>,
}

impl Lookup {
    pub fn read(sources: &[Source], key: &str, fields: &mut Fields) -> Result<Self> {
        let mut lookup = Lookup { key: fields.want(key), id: fields.want("id"), rows: HashMap::default() };
        Input::of(sources.to_vec()).read(fields, std::slice::from_mut(&mut lookup))?;
        if lookup.rows.is_empty() {
            let problem = Problem::data(format!("no row has the join key {}", quoted(key)))
                .help("`join.key` names a field of both files");
            return Err(problem.in_file(sources.first().map_or("", |source| &source.name)));
        }
        Ok(lookup)
    }

    /// Fills the fields that `row` lacks. A row with no partner stays as it is.
    pub fn complete(&self, row: &mut Row) {
        row.marks.in_table = false;
        let key = [self.key, self.id].into_iter().map(|field| row.text(field)).find(|key| !key.is_empty());
        for (field, value) in key.and_then(|key| self.rows.get(key)).into_iter().flatten() {
            row.supply(*field, value);
        }
    }
}

impl Sink for Lookup {
    fn take(&mut self, row: &Row) -> Result<Taken> {
        let key = row.text(self.key);
        if key.is_empty() {
            return Ok(Taken::Used);
        }
        let values: Values = row.fields().all().filter_map(|field| Some((field, row.get(field)?.into()))).collect();
        match self.rows.entry(key.into()) {
            Entry::Vacant(entry) => drop(entry.insert(values)),
            Entry::Occupied(entry) if *entry.get() == values => {}
            Entry::Occupied(_) => {
                let message =
                    format!("the join key {} is on two rows that differ", quoted(String::from_utf8_lossy(key)));
                return Err(Problem::data(message).help("keep one row for each key"));
            }
        }
        Ok(Taken::Used)
    }
}
