//! `base-unreadable`, `first-adoption`, `unpaired` and `covers-nothing`: what a comparison could not check.

use super::{Detail, Facts, Finding};
use crate::compare::{BaseResults, Compared};

pub fn find(facts: &Facts) -> Vec<Finding> {
    let change = match facts.compared {
        Compared::NoBase => return Vec::new(),
        Compared::FirstAdoption => return vec![Finding::warning(Detail::FirstAdoption)],
        Compared::Unreadable { why, .. } => return vec![Finding::blocking(Detail::BaseUnreadable(why.clone()))],
        Compared::Change(change) => change,
    };
    let mut findings = Vec::new();
    match &change.results {
        BaseResults::Unreadable(why) => findings.push(Finding::blocking(Detail::BaseUnreadable(why.clone()))),
        BaseResults::Missing => findings.push(Finding::warning(Detail::BaseHasNoResults)),
        _ if change.pairing.is_none() => findings.push(Finding::warning(Detail::CasesHaveNoIds)),
        _ => {}
    }
    if !change.covered.idle.is_empty() {
        findings.push(Finding::warning(Detail::CoversNothing(change.covered.idle.clone())));
    }
    findings
}
