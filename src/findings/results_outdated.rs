//! `results-outdated`: the agent changed and its committed results did not.

use super::{Detail, Facts, Finding};

pub fn find(facts: &Facts) -> Vec<Finding> {
    match facts.change() {
        Some(change) if change.has_unchanged_results() && !change.covered.changed.is_empty() => {
            vec![Finding::blocking(Detail::ResultsOutdated(change.covered.changed.clone()))]
        }
        _ => Vec::new(),
    }
}
