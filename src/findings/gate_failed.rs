//! `gate-failed`: the evidence is against a gate. It is always reported, and blocks unless merging cannot hurt.

use super::{Facts, Finding};
use crate::code::Code;
use crate::gates::{Gate, Status};
use crate::policy::Kind;

pub fn find(facts: &Facts) -> Vec<Finding> {
    let head = facts.head;
    let mut failed: Vec<_> = head.gates.iter().enumerate().filter(|(_, gate)| gate.status == Status::Fail).collect();
    let shortfall = |gate: &Gate| {
        gate.estimate.rate.zip(gate.standard).map_or(0.0, |(rate, standard)| (rate - standard.line).abs())
    };
    failed.sort_by(|(_, a), (_, b)| {
        (head.measure(a).kind == Kind::Threshold)
            .cmp(&(head.measure(b).kind == Kind::Threshold))
            .then(shortfall(b).total_cmp(&shortfall(a)))
    });
    let finding = |(index, gate): (usize, &Gate)| {
        let has_results = facts.change().filter(|change| change.has_results());
        let failed_before = has_results.map(|change| change.failed_before(index));
        let channel = head.channel_of(gate);
        let next = match head.policy.standing(channel) {
            Some(standing) if standing.step > 0.0 => {
                "Fix the agent and rerun the evals, or set the channel to 0%. If old rows predate the fix, add a fix cut."
            }
            _ => "Fix the agent and rerun the evals. If old rows predate the fix, add a fix cut.",
        };
        let finding = Finding::blocking(Code::GateFailed, head.failure_in_words(gate)).about(&gate.cell, &gate.label);
        let finding = finding.next(next).at_line(head.policy.rules[gate.rule].span.line).exempt(exemption(
            facts,
            channel,
            failed_before == Some(true) && !has_more_bad_cases(facts, gate),
        ));
        Finding { new: failed_before.map(|failed| !failed), ..finding }
    };
    failed.into_iter().map(finding).collect()
}

fn exemption(facts: &Facts, channel: &str, failed_before: bool) -> Option<&'static str> {
    let step = facts.head.policy.standing(channel).map(|standing| standing.step);
    if facts.is_switched_off(channel) {
        return Some(if step == Some(0.0) { "the channel is at 0%" } else { "the channel was at 0%" });
    }
    let change = facts.change().filter(|_| !facts.strict)?;
    let is_rollback = step.zip(change.base.policy.standing(channel)).is_some_and(|(step, before)| step < before.step);
    [
        (is_rollback && change.covered.changed.is_empty(), "this change rolls the channel back"),
        (!change.touches_agent(), "this change does not touch the agent"),
        (step.is_some() && failed_before, "it already failed on the base"),
    ]
    .into_iter()
    .find_map(|(applies, reason)| applies.then_some(reason))
}

/// One known failure must not switch zero tolerance off.
fn has_more_bad_cases(facts: &Facts, gate: &Gate) -> bool {
    let Some(change) = facts.change().filter(|_| gate.standard.is_some_and(|own| own.max_bad_cases.is_some())) else {
        return false;
    };
    let is_a_pool = |gate: &Gate| gate.role == crate::gates::Role::Pool;
    let bad_cases = |gate: &Gate| gate.evidence.labelled().bad_cases;
    // A new stratum may have split the base's gate, and then its parts are counted together.
    change.base.gates.iter().filter(|before| is_a_pool(before) == is_a_pool(gate) && before.status == Status::Fail).any(
        |before| {
            let now =
                change.matching.successors(&change.base, before).into_iter().map(|index| &facts.head.gates[index]);
            let now: Vec<&Gate> = now.filter(|own| is_a_pool(own) == is_a_pool(gate)).collect();
            now.iter().any(|own| std::ptr::eq(*own, gate))
                && now.into_iter().map(bad_cases).sum::<u64>() > bad_cases(before)
        },
    )
}
