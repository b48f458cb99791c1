//! `clearance-lost`: a gate that passed on the base is undecided now.

use super::{Facts, Finding};
use crate::change::Change;
use crate::code::Code;
use crate::gates::{Evaluation, Gate, Role, Status, holding_rate};
use crate::tally::Counts;
use crate::text::counted;

pub fn find(facts: &Facts) -> Vec<Finding> {
    let (Some(change), head) = (facts.change(), facts.head) else { return Vec::new() };
    let finding = |before: &Gate| {
        // There are several if a new stratum has split it.
        let now = change.matching.successors(&change.base, before).into_iter().map(|index| &head.gates[index]);
        let now: Vec<&Gate> = now.filter(|gate| (gate.role == Role::Pool) == (before.role == Role::Pool)).collect();
        let (gate, has_shrunk) =
            (now.iter().find(|gate| gate.status.is_undecided())?, has_shrunk(change, head, before, &now));
        let pending = Some(gate.evidence.total().pending)
            .filter(|pending| *pending > 0)
            .map(|pending| format!(" and {}", counted(pending, "pending case")));
        let [was, is] =
            [change.base.evidence_in_words(before), head.evidence_in_words(gate) + &pending.unwrap_or_default()];
        let message = format!("passed on the base with {was}, and is unproved now with {is}");
        let finding = if has_shrunk {
            Finding::blocking(Code::ClearanceLost, message).next("Restore or label the missing cases, or accept this.")
        } else if now.len() == 1 && is_on_the_wrong_side(change, head, before, gate) {
            Finding::blocking(Code::ClearanceLost, message)
                .next("The rate is on the wrong side of its line. Fix the agent, or accept this.")
        } else {
            Finding::warning(Code::ClearanceLost, message)
        };
        Some(finding.about(&gate.cell, &gate.label).at_line(head.policy.rules[gate.rule].span.line))
    };
    change.base.gates.iter().filter(|gate| gate.status == Status::Pass).filter_map(finding).collect()
}

/// The gate's counts if the change's new cuts were not there.
fn uncut(change: &Change, head: &Evaluation, gate: &Gate) -> Counts {
    let lost = change.new_cuts_in(head, gate).map(|cut| cut.measures[head.measure_id(gate)]);
    lost.fold(gate.evidence.total(), |counts, lost| lost.restored_to(counts))
}

/// Whether more cases are gone than the new cuts explain. The rows that a cut retires may have been deleted with it.
fn has_shrunk(change: &Change, head: &Evaluation, before: &Gate, now: &[&Gate]) -> bool {
    let retired: u64 =
        before.members.iter().filter_map(|&cell| change.base.cell_tally(cell)).map(|cell| cell.rows_to_be_cut).sum();
    let cut: u64 = now.iter().map(|gate| uncut(change, head, gate).cases - gate.evidence.total().cases).sum();
    let is_fewer =
        |cases: fn(&Gate) -> u64| now.iter().map(|gate| cases(gate)).sum::<u64>() + retired.max(cut) < cases(before);
    is_fewer(|gate| gate.evidence.total().cases) || is_fewer(|gate| gate.evidence.labelled().cases)
}

/// Raising the bar must be able to merge, so the rate has to be on the wrong side of both lines, with and without new cuts.
fn is_on_the_wrong_side(change: &Change, head: &Evaluation, before: &Gate, gate: &Gate) -> bool {
    let is_wrong =
        |rate: f64| [gate, before].iter().all(|gate| gate.standard.is_some_and(|standard| standard.is_wrong(rate)));
    let uncut = uncut(change, head, gate);
    gate.estimate.rate.is_some_and(is_wrong)
        && (uncut == gate.evidence.total() || holding_rate(head.measure(gate).kind, &uncut).is_some_and(is_wrong))
}
