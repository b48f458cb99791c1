//! `failing-cases-removed`: deleting, blanking or moving a failure is not fixing it.

use super::{Facts, Finding};
use crate::code::Code;
use crate::text::counted;

pub fn find(facts: &Facts) -> Vec<Finding> {
    let Some((change, pairing)) = facts.change().and_then(|change| Some((change, change.pairing.as_ref()?))) else {
        return Vec::new();
    };
    let finding = |(&cell, removed): (&usize, &crate::change::Named)| {
        let message = format!(
            "{} that failed on the base {} gone, unlabelled or in another cell",
            counted(removed.count, "case"),
            if removed.count == 1 { "is" } else { "are" }
        );
        let finding = Finding::blocking(Code::FailingCasesRemoved, message).in_cell(&change.base.grid.cells[cell].cell);
        Finding {
            cases: facts.ids(removed),
            ..finding.next("Put the cases back, or add a fix cut if they predate a fix. For a new sample, accept this.")
        }
    };
    pairing
        .losses
        .iter()
        .map(|(cell, loss)| (cell, &loss.failing))
        .filter(|(_, failing)| failing.count > 0)
        .map(finding)
        .collect()
}
