//! `results-outdated`: the agent changed and its committed results did not.

use super::{Facts, Finding};
use crate::change::BaseResults;
use crate::code::Code;
use crate::text::{list, quoted};

pub fn find(facts: &Facts) -> Vec<Finding> {
    let outdated =
        facts.change().filter(|change| change.results == BaseResults::Unchanged && !change.covered.changed.is_empty());
    let finding = |change: &crate::change::Change| {
        let message = format!(
            "{} changed and the results did not, so they describe an older agent",
            list(change.covered.changed.iter().map(quoted), 3)
        );
        Finding::blocking(Code::ResultsOutdated, message)
            .next("Rerun the evals and commit the results. If the behaviour cannot have changed, accept this.")
    };
    outdated.map(finding).into_iter().collect()
}
