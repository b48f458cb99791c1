//! `clearance-lost`: a gate that passed on the base is undecided now.

use super::{Facts, Finding};
use crate::code::Code;
use crate::gates::{Gate, Status};

pub fn find(facts: &Facts) -> Vec<Finding> {
    let (Some(change), head) = (facts.change(), facts.head) else { return Vec::new() };
    let finding = |(index, gate): (usize, &Gate)| {
        let before =
            change.base_gate(index).filter(|before| before.status == Status::Pass && gate.status.is_undecided())?;
        let was_cut = head.cuts(gate).any(|cut| change.new_cuts.contains(&cut.cut))
            || before.members.iter().filter_map(|&cell| change.base.cell_tally(cell)).any(|cell| cell.meets_coming_cut);
        let has_shrunk = gate.evidence.total().cases < before.evidence.total().cases
            || gate.evidence.labelled().cases < before.evidence.labelled().cases;
        // Raising the bar must be able to merge, so the rate has to be on the wrong side of both lines.
        let is_wrong = gate.estimate.rate.is_some_and(|rate| {
            [gate, before].iter().all(|gate| gate.standard.is_some_and(|standard| standard.is_wrong(rate)))
        });
        let message = format!(
            "passed on the base with {}, and is unproved now with {}",
            change.base.evidence_in_words(before),
            head.evidence_in_words(gate)
        );
        let message = match gate.evidence.total().pending {
            0 => message,
            pending => format!("{message} and {}", crate::text::counted(pending, "pending case")),
        };
        let finding = match (was_cut, has_shrunk, is_wrong) {
            (false, true, _) => Finding::blocking(Code::ClearanceLost, message)
                .next("Restore or label the missing cases, or accept this."),
            (false, _, true) => Finding::blocking(Code::ClearanceLost, message)
                .next("The rate is on the wrong side of its line. Fix the agent, or accept this."),
            _ => Finding::warning(Code::ClearanceLost, message),
        };
        Some(finding.about(&gate.cell, &gate.label).at_line(head.policy.rules[gate.rule].span.line))
    };
    head.gates.iter().enumerate().filter_map(finding).collect()
}
