//! `evidence-not-fresh`: the next step needs evidence from the present one.

use super::{Facts, Finding};

use crate::code::Code;
use crate::moment;
use crate::text::{counted, number};

pub fn find(facts: &Facts) -> Vec<Finding> {
    let (head, base) = (facts.head, facts.change().map(|change| &change.base.policy));
    let finding = |(channel, cells): (&std::sync::Arc<str>, Vec<usize>)| {
        let standing = head.policy.standing(channel)?;
        let since = moment::shown(standing.judged(base).1?, &head.policy.results.timezone);
        let (fresh, needed) = (head.fresh_cases(&cells), head.policy.min_cases);
        let message =
            format!("has {} of the {} it needs from {since} or later", number(fresh as f64), counted(needed, "case"));
        let finding = Finding::warning(Code::EvidenceNotFresh, message)
            .about(&head.policy.channel_cell(channel), channel)
            .at_line(standing.channel.span.line);
        let next = format!(
            "Label {} dated {since} or later.",
            counted(needed.checked_sub(fresh).filter(|more| *more > 0)?, "more case")
        );
        Some(Finding { holds: vec![channel.to_string()], ..finding.next(next) })
    };
    head.channels.iter().zip(head.cells_by_channel()).filter_map(finding).collect()
}
