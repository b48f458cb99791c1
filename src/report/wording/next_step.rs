//! What to do next about a channel, in a sentence.

use super::findings;
use crate::findings::{Facts, NextStep};
use crate::gates::Evaluation;
use crate::ids::GateId;
use crate::text::{counted, exact_percent, list};

pub const WAY_OUT: &str = "If these are fixed cases that you rerun, set `require: no-worse` in the policy. \
    A change then merges unless it breaks cases, and the lines stay as goals.";

/// No one would label more than this many cases, if that is also many times what they have.
const MANY_CASES: u64 = 1_000;

pub fn sentence(facts: &Facts, next: &NextStep) -> String {
    let head = facts.head;
    match next {
        NextStep::RaiseTo(step) => format!("Raise it to {}.", exact_percent(*step)),
        NextStep::LowerTo(step) => format!("Only {} is earned.", exact_percent(*step)),
        NextStep::StepTaken => "This change takes the step that it has earned.".to_owned(),
        NextStep::Nothing => "Nothing to do: every gate passes.".to_owned(),
        NextStep::FixAgent(gates) => match gates[..] {
            [only] if head.gates[only].is_whole_channel(&head.policy) => "Fix the agent.".to_owned(),
            _ => format!("Fix the agent for {}.", list(gates.iter().map(|&gate| place(head, gate)), 3)),
        },
        NextStep::FixRegression => "Fix the regression.".to_owned(),
        NextStep::FixMustPass => "Fix the cases that must pass.".to_owned(),
        NextStep::NothingToProve { is_compared: true } => {
            "Nothing to label: the policy asks only that it be no worse.".to_owned()
        }
        NextStep::NothingToProve { is_compared: false } => {
            "A pull request, or `--base`, compares it with an earlier run.".to_owned()
        }
        NextStep::Label { cases, most, .. } if *cases > MANY_CASES.max(10 * head.tally.rows.counted) => {
            format!(
                "This set is too small to prove its lines: that would take {}, the most in {}.",
                counted(*cases, "more case"),
                place(head, *most)
            )
        }
        NextStep::Label { cases, most, is_only_cell, can_clear } => {
            let cases = counted(*cases, "more case");
            let which = if *is_only_cell { "in" } else { "the most in" };
            let caveat = if *can_clear { "" } else { " Its rates must improve too." };
            format!("Label {cases}, {which} {}.{caveat}", place(head, *most))
        }
        NextStep::Lift(finding) => {
            findings::words(facts, finding).next.unwrap_or("Draw a new sample of real traffic.".to_owned())
        }
        NextStep::GiveItAGate => "Give it a gate: all its cells are ungated.".to_owned(),
    }
}

fn place(head: &Evaluation, gate: GateId) -> String {
    let gate = &head.gates[gate];
    if gate.is_whole_channel(&head.policy) { gate.label() } else { gate.label_in_channel(&head.policy) }
}
