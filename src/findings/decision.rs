//! From gates and findings to ramp, hold or block, and to the run's verdict.

use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use serde::{Deserialize, Serialize};

use super::{Facts, Finding, accept};
use crate::code::Code;
use crate::gates::Status;

/// What a channel may do, worst first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Decision {
    Block,
    Hold,
    Ramp,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    #[default]
    Error,
    Fail,
    Hold,
    Pass,
}

pub struct Decided {
    pub channel: Arc<str>,
    pub decision: Decision,
    /// The step it is judged at, and the highest it may go to. None without a rollout.
    pub step: Option<f64>,
    pub allowed: Option<f64>,
}

pub struct Ruling {
    pub verdict: Verdict,
    pub exit_code: u8,
    pub channels: Vec<Decided>,
    pub findings: Vec<Finding>,
    /// The entries of `accepted` that would unblock what can be accepted.
    pub acceptances: Vec<String>,
}

pub fn decide(facts: &Facts, findings: &[Finding]) -> Vec<Decided> {
    let head = facts.head;
    let mut worst = HashMap::<&str, Status>::default();
    for gate in &head.gates {
        worst
            .entry(head.channel_of(gate))
            .and_modify(|status| *status = gate.status.min(*status))
            .or_insert(gate.status);
    }
    let regressions = findings.iter().filter(|finding| finding.code == Code::Regression && finding.accepted.is_none());
    let regressed: HashSet<&str> =
        regressions.filter_map(|finding| Some(head.policy.channel_of(finding.cell.as_ref()?))).collect();
    let held: HashSet<&str> = findings.iter().flat_map(|finding| &finding.holds).map(String::as_str).collect();
    let decide = |channel: &Arc<str>| {
        let decision = match worst.get(&**channel) {
            _ if regressed.contains(&**channel) => Decision::Block,
            Some(Status::Fail) => Decision::Block,
            Some(Status::Pass) if !held.contains(&**channel) => Decision::Ramp,
            _ => Decision::Hold,
        };
        let step = facts.step(channel);
        let allowed = step
            .zip(head.policy.rollout.as_ref())
            .map(|(step, rollout)| if decision == Decision::Ramp { rollout.next(step) } else { step });
        Decided { channel: channel.clone(), decision, step, allowed }
    };
    head.channels.iter().map(decide).collect()
}

impl Ruling {
    pub(super) fn new(facts: &Facts, channels: Vec<Decided>, findings: Vec<Finding>) -> Self {
        let may_hold =
            facts.head.policy.rollout.is_some() || facts.change().is_some_and(|change| !change.touches_agent());
        let (verdict, exit_code) = if findings.iter().any(|finding| finding.blocking) {
            (Verdict::Fail, 1)
        } else if channels.iter().all(|channel| channel.decision == Decision::Ramp) {
            (Verdict::Pass, 0)
        } else {
            (Verdict::Hold, if may_hold && !facts.strict { 0 } else { 3 })
        };
        Self { verdict, exit_code, channels, acceptances: accept::entries_for(facts, &findings), findings }
    }
}
