//! `first-adoption`, `unpaired` and `covers-nothing`: what a comparison could not check.

use super::{Facts, Finding};
use crate::change::{BaseResults, Compared};
use crate::code::Code;
use crate::text::{list, quoted};

pub fn find(facts: &Facts) -> Vec<Finding> {
    if matches!(facts.compared, Compared::FirstAdoption) {
        return vec![Finding::warning(
            Code::FirstAdoption,
            "the base has no policy, so this is a first adoption and nothing is compared",
        )];
    }
    let Some(change) = facts.change() else { return Vec::new() };
    let unpaired = |why: &str| {
        Finding::warning(Code::Unpaired, format!("{why}, so regressions and removed failures go unchecked"))
    };
    let unpaired = match change.results {
        BaseResults::Missing => Some(
            unpaired("the base has no committed results")
                .next("Give the base's results with --base-results, or the Action's `base-results`."),
        ),
        _ if change.has_results() && change.pairing.is_none() => {
            Some(unpaired("with `id: none` no case can be paired"))
        }
        _ => None,
    };
    let idle = (!change.covered.idle.is_empty()).then(|| {
        let message = format!(
            "in `covers`, {} names no file, so changes to the agent may go unnoticed",
            list(change.covered.idle.iter().map(quoted), 4)
        );
        Finding::warning(Code::CoversNothing, message).next("Correct the glob; it is relative to the policy file.")
    });
    unpaired.into_iter().chain(idle).collect()
}
