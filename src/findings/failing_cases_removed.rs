//! `failing-cases-removed`: deleting, blanking or moving a failure is not fixing it.

use super::{Detail, Facts, Finding};

pub fn find(facts: &Facts) -> Vec<Finding> {
    let Some(change) = facts.change() else { return Vec::new() };
    let losses = change.pairing.iter().flat_map(|pairing| &pairing.losses);
    let mut findings = Vec::new();
    for (&cell, loss) in losses.filter(|(_, loss)| loss.failing.count > 0) {
        let finding = Finding::blocking(Detail::FailingCasesRemoved(loss.failing.clone()));
        findings.push(finding.in_cell(&change.base.grid.cells[cell].cell));
    }
    findings
}
