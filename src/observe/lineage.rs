//! Which log a tool's row belongs to, so that an older run of the same thing can be left out.

use std::collections::BTreeSet;

use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use crate::input::{Origin, Row};
use crate::text::loose;

/// One file's rows of one task and variant.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct LogKey {
    /// A hash of the task, the variant and the model. Only logs with the same one can replace each other.
    pub lineage: u64,
    pub file: String,
}

impl LogKey {
    pub(super) fn of(row: &Row) -> Self {
        let mut lineage = xxh3_64(row.part.run.as_ref().map_or("", |run| &run.task).as_bytes());
        for &field in row.keys.watched.iter().filter(|&&field| row.has_from(field, Origin::Fallback)) {
            let name = loose(row.fields().name(field));
            if !name.ends_with("channel") && !row.text(field).is_empty() {
                lineage = lineage.wrapping_add(xxh3_64_with_seed(row.text(field), xxh3_64(name.as_bytes())));
            }
        }
        Self { lineage, file: row.part.file.clone() }
    }
}

/// The logs that newer ones replace.
#[derive(Clone, Debug, Default)]
pub struct Superseded(pub BTreeSet<LogKey>);

impl Superseded {
    pub(super) fn holds(&self, row: &Row) -> bool {
        !self.0.is_empty() && self.0.contains(&LogKey::of(row))
    }
}
