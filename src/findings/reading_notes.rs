//! `rule-expired` and `rows-left-out`: what was in the files and did not count.

use super::{Facts, Finding};
use crate::code::Code;
use crate::text::counted;

pub fn find(facts: &Facts) -> Vec<Finding> {
    let (policy, left_out) = (&facts.head.policy, &facts.head.tally.left_out);
    let expired = policy.expired.iter().map(|rule| {
        let message = format!("the {} for {} ended on {} and is ignored", rule.kind.noun(), rule.selects, rule.ended);
        Finding::warning(Code::RuleExpired, message).next("Remove it from the policy.").at_line(rule.span.line)
    });
    let left_out = left_out.first.as_ref().map(|(file, position)| {
        let message = format!(
            "{} left out as a total or as having no outcome and no stratum; the first is {file}, {position}",
            counted(left_out.rows, "row")
        );
        Finding::warning(Code::RowsLeftOut, message)
    });
    expired.chain(left_out).collect()
}
