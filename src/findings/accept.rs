//! `accepted` entries: a person takes responsibility for a finding, in this change only.

use super::{Facts, Finding};
use crate::change::Compared;
use crate::policy::Acceptance;

/// With more cells than this, one entry for the whole code is offered.
const ENTRIES_PER_CODE: usize = 4;

const PLACEHOLDER: &str = "Say why here";

/// Whether a reason is still what the pasted lines came with, however it has been cased or trimmed.
fn is_placeholder(reason: &str) -> bool {
    let words = crate::text::words(&reason.to_lowercase());
    let own = match &words[..] {
        [own @ .., base, _commit] if base == "base" => own,
        all => all,
    };
    own.is_empty() || crate::text::same(&own.join(" "), PLACEHOLDER)
}

pub fn apply(facts: &Facts, findings: &mut [Finding]) {
    let is_new = |entry: &&Acceptance| match facts.compared {
        Compared::Change(change) => !change.base.policy.accepted.contains(entry),
        // A policy that cannot be read may still hold the entry, and then it is not new.
        Compared::Unreadable { text, .. } => !text.contains(&entry.reason),
        Compared::NoBase | Compared::FirstAdoption => false,
    };
    let entries: Vec<_> = facts
        .head
        .policy
        .accepted
        .iter()
        .filter(|entry| entry.code.is_acceptable())
        .filter(is_new)
        .filter(|entry| !is_placeholder(&entry.reason))
        .collect();
    for finding in findings.iter_mut().filter(|finding| finding.blocking || finding.exempt.is_some()) {
        let selects = |entry: &&&Acceptance| {
            entry.selects.0.is_empty() || finding.cell.as_ref().is_some_and(|cell| entry.selects.selects(cell))
        };
        if let Some(entry) = entries.iter().filter(|entry| entry.code == finding.code).find(selects) {
            (finding.blocking, finding.accepted, finding.exempt) = (false, Some(entry.reason.clone()), None);
        } else if facts
            .head
            .policy
            .accepted
            .iter()
            .any(|entry| entry.code == finding.code && is_placeholder(&entry.reason))
        {
            finding.next =
                Some(format!("Its entry under `accepted` still says \"{PLACEHOLDER}\". Put your own reason there."));
        }
    }
}

/// List items for `accepted:`. The base's name in the reason keeps them from matching an entry of an earlier change.
pub fn entries_for(facts: &Facts, findings: &[Finding]) -> Vec<String> {
    // Without a base commit, no entry can be told to be new.
    let Some(base) = facts.base_commit.and_then(|commit| commit.get(..7)) else { return Vec::new() };
    let reason = format!("{PLACEHOLDER} (base {base})");
    let open: Vec<_> = findings.iter().filter(|finding| finding.blocking && finding.code.is_acceptable()).collect();
    let mut entries = Vec::new();
    for of_code in open.chunk_by(|a, b| a.code == b.code) {
        let cells = of_code.iter().map(|finding| finding.cell.as_ref().filter(|cell| !cell.0.is_empty()));
        let cells =
            cells.collect::<Option<std::collections::BTreeSet<_>>>().filter(|cells| cells.len() <= ENTRIES_PER_CODE);
        let matches = cells.map_or(vec![String::new()], |cells| {
            cells.iter().map(|cell| format!(" match: {},", cell.as_matcher())).collect()
        });
        entries.extend(
            matches.iter().map(|selects| format!("{{finding: {},{selects} reason: {reason}}}", of_code[0].code)),
        );
    }
    entries
}
