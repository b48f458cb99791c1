//! `cases-missing`: the agent changed, and cases stopped giving results. A case that crashes often writes no row.

use std::collections::BTreeMap;

use super::{Detail, Facts, Finding};
use crate::compare::Change;
use crate::gates::Evaluation;
use crate::ids::CellId;

const LEAST_LOST: u64 = 3;

/// `others` are the findings so far. One that is about the same loss says enough.
pub fn find(facts: &Facts, others: &[Finding]) -> Vec<Finding> {
    let Some(change) = facts.change_with_results().filter(|change| change.touches_agent()) else { return Vec::new() };
    if change.edits.iter().any(|edit| edit.what.moves_rows()) {
        return Vec::new();
    }
    let mut findings = Vec::new();
    // By channel: the cases lost, and those it had, in the cells that no finding is about.
    let mut unexplained = BTreeMap::<&str, (u64, u64)>::new();
    for (id, own) in change.base.grid.cells.iter_enumerated() {
        let had = change.base.scored_cases(id);
        let lost = lost_cases(change, facts.head, id);
        let is_about_the_loss = |finding: &Finding| {
            let is_a_loss = match finding.detail {
                Detail::FailingCasesRemoved(_) => true,
                Detail::ClearanceLost { .. } => finding.blocks(),
                Detail::PolicyLoosened(_) => change.matching.cells[id].is_empty(),
                _ => false,
            };
            is_a_loss && finding.cell.as_ref().is_some_and(|cell| cell.holds(&own.cell))
        };
        if lost > 0 && others.iter().any(is_about_the_loss) {
            continue;
        } else if is_too_many(lost, had) {
            findings.push(Finding::blocking(Detail::CasesMissing { lost, had }).in_cell(&own.cell));
            continue;
        }
        let of_channel = unexplained.entry(change.base.policy.channel_of(&own.cell)).or_default();
        of_channel.0 += lost;
        of_channel.1 += had;
    }
    // A loss that is spread over small cells shows in none of them.
    for (channel, (lost, had)) in unexplained.into_iter().filter(|(_, (lost, had))| is_too_many(*lost, *had)) {
        findings.push(
            Finding::blocking(Detail::CasesMissing { lost, had }).in_cell(&change.base.policy.channel_cell(channel)),
        );
    }
    findings
}

fn is_too_many(lost: u64, had: u64) -> bool {
    lost >= LEAST_LOST && lost * 10 >= had
}

/// With no ids to pair, it is the fall in the number of cases, less what new cuts drop.
fn lost_cases(change: &Change, head: &Evaluation, cell: CellId) -> u64 {
    if let Some(pairing) = &change.pairing {
        return pairing.losses.get(&cell).map_or(0, |loss| loss.cases);
    }
    let successors = || change.matching.cells[cell].iter().copied();
    let cuts = successors().filter_map(|cell| head.cell_tally(cell)).flat_map(|own| &own.cuts);
    let cut: u64 = cuts.filter(|cut| change.new_cuts.contains(&cut.cut)).map(|cut| cut.rows).sum();
    let retired = change.base.cell_tally(cell).map_or(0, |own| own.rows_to_be_cut);
    let now: u64 = successors().map(|cell| head.scored_cases(cell)).sum();
    change.base.scored_cases(cell).saturating_sub(now + cut.max(retired))
}
