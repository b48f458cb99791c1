//! `rule-expired`, `rows-left-out`, `older-run` and `crash-unclear`: what was in the files and did not count.

use super::{Detail, Facts, Finding};

pub fn find(facts: &Facts) -> Vec<Finding> {
    let tally = &facts.head.tally;
    let mut findings = Vec::new();
    for rule in &facts.head.policy.expired {
        findings.push(Finding::warning(Detail::RuleExpired(rule.clone())).at_line(rule.span.line));
    }
    if let Some((file, position)) = tally.receipt.first_left_out.clone() {
        findings.push(Finding::warning(Detail::RowsLeftOut { rows: tally.rows.not_results, file, position }));
    }
    findings.extend(tally.older_runs.iter().map(|run| Finding::warning(Detail::OlderRun(run.clone()))));
    if tally.doubted_rows > 0 {
        findings.push(Finding::warning(Detail::CrashUnclear { rows: tally.doubted_rows }));
    }
    findings
}
