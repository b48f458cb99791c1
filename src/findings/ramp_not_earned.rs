//! `ramp-not-earned` and `canary-unproved`: a channel's step rises further than its evidence allows.

use super::{Decided, Decision, Facts, Finding};
use crate::code::Code;
use crate::text::exact_percent;

pub fn find(facts: &Facts, channels: &[Decided]) -> Vec<Finding> {
    let (head, rollouts) = (
        facts.head,
        facts.change().and_then(|change| change.base.policy.rollout.as_ref()).zip(facts.head.policy.rollout.as_ref()),
    );
    let (Some(change), Some((before, after))) = (facts.change(), rollouts) else { return Vec::new() };
    let finding = |Decided { channel, decision, step, allowed }: &Decided| {
        let (standing, from, allowed) = (after.standing(channel)?, (*step)?, (*allowed)?);
        let was_cut = || head.gates_in(channel).any(|gate| change.new_cuts_in(head, gate).next().is_some());
        let was_relabelled =
            || !change.touches_agent() && head.gates_in(channel).any(|gate| change.is_lifted(head, gate));
        let why = match decision {
            _ if standing.step <= from => return None,
            Decision::Block => "the channel is blocked".to_owned(),
            Decision::Hold => "the channel is on hold".to_owned(),
            Decision::Ramp if standing.step > allowed => format!("its evidence allows only {}", exact_percent(allowed)),
            Decision::Ramp if was_cut() => "a new fix cut drops some of its rows in the same change".to_owned(),
            Decision::Ramp if was_relabelled() => {
                "it rests on failures that turned into passes in the same change".to_owned()
            }
            Decision::Ramp => return None,
        };
        let message = format!("rises from {} to {}, but {why}", exact_percent(from), exact_percent(standing.step));
        let is_new = before.standing(channel).is_none();
        let is_canary = *decision == Decision::Hold && from == 0.0 && standing.step == after.first();
        let finding = if is_canary || (is_new && *decision != Decision::Block) {
            Finding::blocking(Code::CanaryUnproved, message)
                .next("If it needs live traffic to gather evidence, or is live already, accept this.")
        } else if *decision == Decision::Ramp && standing.step <= allowed {
            Finding::blocking(Code::RampNotEarned, message).next(format!(
                "Merge the {} first, and raise the step in the next change.",
                if was_cut() { "cut" } else { "new labels" }
            ))
        } else {
            Finding::blocking(Code::RampNotEarned, message)
                .next(format!("Set it to {} for now.", exact_percent(allowed)))
        };
        Some(finding.about(&head.policy.channel_cell(channel), channel).at_line(standing.channel.span.line))
    };
    channels.iter().filter_map(finding).collect()
}
