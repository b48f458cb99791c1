//! `evidence-not-fresh`: the next step needs evidence from the present one.

use super::{Detail, Facts, Finding};

pub fn find(facts: &Facts) -> Vec<Finding> {
    let head = facts.head;
    let base = facts.change().map(|change| &change.base.policy);
    let mut findings = Vec::new();
    for (channel, cells) in head.cells_by_channel() {
        let Some(standing) = head.policy.standing(channel) else { continue };
        let (_, Some(since)) = standing.judged(base) else { continue };
        let fresh = head.fresh_cases(&cells);
        let needed = head.policy.min_cases;
        if fresh < needed {
            let finding =
                Finding::warning(Detail::EvidenceNotFresh { fresh, needed, since }).holding([channel.clone()]);
            findings.push(finding.in_cell(&head.policy.channel_cell(channel)).at_line(standing.channel.span.line));
        }
    }
    findings
}
