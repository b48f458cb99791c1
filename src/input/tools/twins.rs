//! Cases with no id of their own that ask the same thing, and yet are different cases.
//!
//! Such a case is named by its input alone wherever that is enough, so that correcting its expected answer or its
//! metadata keeps its pairing. Only twins are told apart by those too.

use std::sync::Mutex;

use foldhash::{HashMap, HashSet};

use super::digest;
use crate::threads::lock;

/// More rows of one case than this are not likely to be repeats.
const MOST_REPEATS: usize = 20;

/// What tells a record from its twins.
#[derive(Clone, PartialEq, PartialOrd)]
pub struct Features {
    /// A digest of the input.
    pub question: String,
    /// A digest of what is expected.
    pub expected: String,
    /// A digest of the metadata, which may also hold what varies between repeats, such as a latency.
    pub metadata: String,
}

/// The records seen so far, by question.
#[derive(Default)]
pub struct TwinFinder(Mutex<HashMap<String, Vec<(String, String)>>>);

#[derive(Default)]
pub struct Twins {
    questions: HashSet<String>,
    by_metadata: bool,
}

impl TwinFinder {
    pub fn note(&self, features: Features) {
        lock(&self.0).entry(features.question).or_default().push((features.expected, features.metadata));
    }

    /// `may_be_repeats` is false if each record that was noted is known to be a case of its own.
    pub fn finish(self, may_be_repeats: bool) -> Twins {
        let records = std::mem::take(&mut *lock(&self.0));
        let by_metadata = !may_be_repeats || !look_like_repeats(records.values().map(Vec::len));
        let differ = |a: &(String, String), b: &(String, String)| a.0 != b.0 || (by_metadata && a.1 != b.1);
        let twins = records.into_iter().filter(|(_, own)| own.iter().any(|record| differ(record, &own[0])));
        Twins { questions: twins.map(|(question, _)| question).collect(), by_metadata }
    }
}

impl Twins {
    pub fn name(&self, features: Features) -> String {
        if !self.questions.contains(&features.question) {
            return features.question;
        }
        let metadata = if self.by_metadata { features.metadata.as_str() } else { "" };
        format!("{}{}", features.question, digest([&features.expected, metadata]))
    }
}

/// Whether cases with these numbers of rows are one set that was run a few times: all alike, and more cases than runs.
pub fn look_like_repeats(rows_by_case: impl ExactSizeIterator<Item = usize>) -> bool {
    let cases = rows_by_case.len();
    let sizes: HashSet<usize> = rows_by_case.collect();
    sizes.len() <= 1 && sizes.iter().all(|&repeats| repeats == 1 || (repeats < cases && repeats <= MOST_REPEATS))
}
