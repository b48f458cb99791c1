//! `rule-expired`, `rows-left-out`, `older-run` and `crash-unclear`: what was in the files and did not count.

use super::{Facts, Finding};
use crate::code::Code;
use crate::text::{counted, quoted};

pub fn find(facts: &Facts) -> Vec<Finding> {
    let policy = &facts.head.policy;
    let tally = &facts.head.tally;
    let expired = policy.expired.iter().map(|rule| {
        let message = format!("the {} for {} ended on {} and is ignored", rule.kind.noun(), rule.selects, rule.ended);
        Finding::warning(Code::RuleExpired, message).next("Remove it from the policy.").at_line(rule.span.line)
    });
    let left_out = tally.receipt.first_left_out.as_ref().map(|(file, position)| {
        let message = format!(
            "{} left out as a totals line or a skipped test; the first is {file}, {position}",
            counted(tally.rows.not_results, "row")
        );
        Finding::warning(Code::RowsLeftOut, message)
    });
    let older = tally.older_runs.iter().map(|run| {
        let message =
            format!("{} is left out as an older run of the cases in {}", quoted(&run.file), quoted(&run.newer));
        Finding::warning(Code::OlderRun, message)
            .next("Delete it, or set `results.runs: all` if such runs are repeats.")
    });
    let doubted = (tally.doubted_rows > 0).then(|| {
        let rows = counted(tally.doubted_rows, "row");
        let message =
            format!("a pass beside an error is pending, in {rows}, until `results.crashed` says what marks a crash");
        Finding::warning(Code::CrashUnclear, message)
            .next("Set it to that field, such as `error`, or to `none` if these are not crashes.")
    });
    expired.chain(left_out).chain(older).chain(doubted).collect()
}
