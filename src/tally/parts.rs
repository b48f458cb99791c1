//! What each file, sheet or list turned out to have, so that one which lacks an outcome's column is refused.

use std::collections::BTreeMap;
use std::sync::Arc;

use crate::ids::MeasureId;
use crate::input::{Part, Row};
use crate::observe::Observation;
use crate::policy::Scheme;
use crate::problem::{Problem, Result};
use crate::text::quoted;

/// A bit in `asked` and `answered` stands for a measure.
#[derive(Clone, Default)]
struct PartSeen {
    part: Arc<Part>,
    rows: u64,
    asked: u64,
    answered: u64,
}

/// One thread's parts, the present one last.
#[derive(Default)]
pub struct Parts(Vec<PartSeen>);

impl Parts {
    #[inline(always)]
    pub fn enter(&mut self, row: &Row) {
        if !self.0.last().is_some_and(|last| Arc::ptr_eq(&last.part, &row.part)) {
            self.0.push(PartSeen { part: row.part.clone(), ..PartSeen::default() });
        }
    }

    #[inline(always)]
    pub fn note(&mut self, observation: &Observation) {
        if let (Some(seen), Some(lacks)) = (self.0.last_mut(), observation.lacks) {
            seen.rows += 1;
            seen.asked |= observation.cell.asked;
            seen.answered |= !lacks;
        }
    }

    pub fn extend(&mut self, other: &Parts) {
        self.0.extend_from_slice(&other.0);
    }

    pub fn all(&self) -> impl Iterator<Item = &Part> {
        self.0.iter().map(|seen| &*seen.part)
    }

    /// Without this, a file that spells the outcome differently would be all pending, or all `default`.
    pub fn require_columns(&self, scheme: &Scheme) -> Result<()> {
        let mut merged = BTreeMap::<_, PartSeen>::new();
        for seen in &self.0 {
            let whole = merged.entry((&seen.part.file, &seen.part.within)).or_default();
            whole.rows += seen.rows;
            whole.asked |= seen.asked;
            whole.answered |= seen.answered;
        }
        for ((file, within), seen) in merged {
            let is_missing = |measure: &MeasureId| {
                // Where each case has a file of its own, one without the field is a blank, and stays pending.
                let is_only_pending = seen.rows == 1 && scheme.measures[*measure].question.default.is_none();
                (seen.asked & !seen.answered) >> measure.index() & 1 == 1 && !is_only_pending
            };
            if let Some(measure) = scheme.measures.indices().find(is_missing) {
                let question = &scheme.measures[measure].question;
                let fields: Vec<_> =
                    [question.field.as_str()].into_iter().chain(question.expected_field()).map(quoted).collect();
                let what = within.as_ref().map_or("this file".to_owned(), quoted);
                return Err(Problem::data(format!("{what} has no column {}", fields.join(" with ")))
                    .help("name the column as the other files do, even if it is blank; `results.join` brings one in from another file")
                    .in_file(file));
            }
        }
        Ok(())
    }
}
