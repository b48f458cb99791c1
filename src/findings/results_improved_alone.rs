//! `results-improved-alone`: failures went away though the agent did not change. Relabelling can be right, so it warns.

use super::{Facts, Finding};
use crate::code::Code;
use crate::text::counted;

pub fn find(facts: &Facts) -> Vec<Finding> {
    let Some(change) = facts.change().filter(|change| !change.touches_agent()) else { return Vec::new() };
    let head = facts.head;
    let finding = |(index, slot): (usize, &crate::policy::Slot)| {
        let shifts = change.pairing.iter().flat_map(|pairing| &pairing.shifts).map(|shifts| &shifts[index]);
        let mended = shifts.map(|shift| shift.mended.saturating_sub(shift.broken.count)).max().unwrap_or(0);
        let cuts = head
            .cell_tally(index)
            .into_iter()
            .flat_map(|cell| &cell.cuts)
            .filter(|cut| change.new_cuts.contains(&cut.cut));
        let cut: u64 = cuts.filter_map(|cut| cut.lanes.iter().map(|lost| lost.bad_rows).max()).sum();
        let what = match (mended, cut) {
            (0, 0) => return None,
            (0, _) => format!("a new fix cut drops {}", counted(cut, "bad row")),
            _ => format!("{} got better", counted(mended, "failing case")),
        };
        let finding = Finding::warning(Code::ResultsImprovedAlone, format!("{what}, and no file in `covers` changed"));
        Some(
            finding
                .in_cell(&slot.cell)
                .next("Check that the labels were corrected in good faith, or that the fix is live."),
        )
    };
    head.grid.cells.iter().enumerate().filter_map(finding).collect()
}
