//! `base-unreadable`: with no base to compare with, nothing in the change has been checked.

use super::{Facts, Finding};
use crate::change::{BaseResults, Compared};
use crate::code::Code;

pub fn find(facts: &Facts) -> Vec<Finding> {
    let reason = match (facts.compared, facts.change().map(|change| &change.results)) {
        (Compared::Unreadable { reason, .. }, _) | (_, Some(BaseResults::Unreadable(reason))) => reason,
        _ => return Vec::new(),
    };
    let finding = Finding::blocking(
        Code::BaseUnreadable,
        format!("the base cannot be evaluated, so this change was not fully compared with it ({reason})"),
    );
    vec![finding.next("If this change repairs it, review the policy and the results by eye, and accept this.")]
}
