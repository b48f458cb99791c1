//! `results-improved-alone`: failures went away though the agent did not change. Relabelling can be right, so it
//! blocks only where it decides a gate.

use foldhash::HashSet;

use super::{Facts, Finding};
use crate::code::Code;
use crate::text::counted;

pub fn find(facts: &Facts) -> Vec<Finding> {
    let Some(change) = facts.change().filter(|change| change.has_results() && !change.touches_agent()) else {
        return Vec::new();
    };
    let head = facts.head;
    let lifted = head.gates.iter().filter(|gate| change.is_lifted(head, gate));
    let decisive: HashSet<usize> = lifted
        .flat_map(|gate| {
            gate.members.iter().copied().filter(|&cell| change.gain(head, head.measure_id(gate), cell).is_any())
        })
        .collect();
    let mut findings = Vec::new();
    for (index, slot) in head.grid.cells.iter().enumerate() {
        let shifts = change.pairing.iter().flat_map(|pairing| &pairing.shifts).map(|shifts| &shifts[index]);
        let paired = shifts.map(|shift| shift.mended.saturating_sub(shift.broken.count));
        let gains = head.policy.measures.indices().map(|measure| change.gain(head, measure, index));
        let mended =
            paired.chain(gains.map(|gain| gain.labels.max((gain.cases - 1e-9).ceil() as u64))).max().unwrap_or(0);
        let cuts = head.cell_tally(index).into_iter().flat_map(|cell| &cell.cuts);
        let new_cuts = cuts.filter(|cut| change.new_cuts.contains(&cut.cut));
        let cut: u64 = new_cuts.filter_map(|cut| cut.measures.iter().map(|lost| lost.bad_rows).max()).sum();
        let what = match (mended, cut) {
            (0, 0) => continue,
            (0, _) => format!("a new fix cut drops {}", counted(cut, "bad row")),
            _ => format!("{} got better", counted(mended, "failing case")),
        };
        let finding = if decisive.contains(&index) {
            let message = format!("{what}, which lifts a gate, and no file in `covers` changed");
            Finding::blocking(Code::ResultsImprovedAlone, message)
                .next("If the labels were wrong, or the fix is outside `covers`, say so and accept this.")
        } else {
            Finding::warning(Code::ResultsImprovedAlone, format!("{what}, and no file in `covers` changed"))
                .next("Check that the labels were corrected in good faith, or that the fix is live.")
        };
        findings.push(finding.in_cell(&slot.cell));
    }
    findings
}
