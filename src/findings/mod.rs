//! Everything that a run has to say, one file for each kind of finding.

mod accept;
mod base_notes;
mod base_unreadable;
mod cases_missing;
mod clearance_lost;
mod decision;
mod evidence_not_fresh;
mod failing_cases_removed;
mod fix_cut_added;
mod gate_failed;
mod new_value;
mod policy_loosened;
mod ramp_not_earned;
mod reading_notes;
mod regression;
mod results_improved_alone;
mod results_outdated;
mod set_health;

use jiff::civil::Date;
use serde::{Deserialize, Serialize};

pub use decision::{Decided, Decision, Ruling, Verdict};

use crate::cell::Cell;
use crate::change::{Change, Compared, Named};
use crate::code::Code;
use crate::gates::Evaluation;
use crate::problem::Problem;

/// Findings that the channels' decisions rest on.
const BEFORE_DECISIONS: &[fn(&Facts) -> Vec<Finding>] = &[
    regression::find,
    failing_cases_removed::find,
    results_outdated::find,
    results_improved_alone::find,
    policy_loosened::find,
    fix_cut_added::find,
    clearance_lost::find,
    new_value::find,
    base_unreadable::find,
    base_notes::find,
    evidence_not_fresh::find,
    set_health::find,
    reading_notes::find,
    gate_failed::find,
];

/// What findings are drawn from.
pub struct Facts<'a> {
    pub head: &'a Evaluation,
    pub compared: &'a Compared,
    pub base_commit: Option<&'a str>,
    pub today: Date,
    pub strict: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Finding {
    pub code: Code,
    pub blocking: bool,
    pub cell: Option<Cell>,
    /// The whole finding in words. It starts with `subject` and a colon, if there is one.
    pub message: String,
    pub subject: Option<String>,
    /// What to do about it.
    pub next: Option<String>,
    /// Where to point an annotation; the policy file unless `file` says otherwise.
    pub file: Option<String>,
    pub line: Option<u64>,
    /// The channels that it keeps from ramping.
    pub holds: Vec<String>,
    /// Whether the base was free of it; None if that is not known.
    pub new: Option<bool>,
    /// Why it does not block, when it usually would.
    pub exempt: Option<String>,
    /// The reason given by the `accepted` entry that unblocks it.
    pub accepted: Option<String>,
    /// The first ids of the cases concerned.
    pub cases: Vec<String>,
}

impl Finding {
    pub fn warning(code: Code, message: impl Into<String>) -> Self {
        let (cell, subject, next, file, line, new, exempt, accepted) = Default::default();
        Self {
            code,
            blocking: false,
            message: message.into(),
            cell,
            subject,
            next,
            file,
            line,
            holds: Vec::new(),
            new,
            exempt,
            accepted,
            cases: Vec::new(),
        }
    }

    fn blocking(code: Code, message: impl Into<String>) -> Self {
        Self { blocking: true, ..Self::warning(code, message) }
    }

    fn about(self, cell: &Cell, subject: &str) -> Self {
        Self {
            message: format!("{subject}: {}", self.message),
            cell: Some(cell.clone()),
            subject: Some(subject.to_owned()),
            ..self
        }
    }

    fn in_cell(self, cell: &Cell) -> Self {
        self.about(cell, &cell.to_string())
    }

    fn next(self, next: impl Into<String>) -> Self {
        Self { next: Some(next.into()), ..self }
    }

    fn at_line(self, line: u64) -> Self {
        Self { line: (line > 0).then_some(line), ..self }
    }

    fn exempt(self, reason: Option<&str>) -> Self {
        Self { blocking: self.blocking && reason.is_none(), exempt: reason.map(str::to_owned), ..self }
    }

    /// The message without its subject.
    pub fn detail(&self) -> &str {
        self.subject
            .as_ref()
            .and_then(|subject| self.message.strip_prefix(subject)?.strip_prefix(": "))
            .unwrap_or(&self.message)
    }
}

impl From<&Problem> for Finding {
    fn from(problem: &Problem) -> Self {
        Self {
            file: problem.file().map(str::to_owned),
            line: problem.line(),
            ..Self::blocking(problem.code(), problem.to_string())
        }
    }
}

impl Facts<'_> {
    pub fn change(&self) -> Option<&Change> {
        if let Compared::Change(change) = self.compared { Some(change) } else { None }
    }

    /// The ids that a report may show. One side's wish to hide them is enough.
    pub fn ids(&self, named: &Named) -> Vec<String> {
        let policies = [Some(self.head), self.change().map(|change| &change.base)];
        let is_hidden = policies.into_iter().flatten().any(|side| side.policy.eval_set.hide_case_ids);
        named.ids.iter().filter(|_| !is_hidden).map(|id| id.to_string()).collect()
    }

    /// The step that a channel is judged at. None without a rollout.
    fn step(&self, channel: &str) -> Option<f64> {
        Some(self.head.policy.standing(channel)?.judged(self.change().map(|change| &change.base.policy)).0)
    }

    fn is_switched_off(&self, channel: &str) -> bool {
        !self.strict && self.step(channel) == Some(0.0)
    }
}

/// The findings, the decision for each channel, and the verdict.
pub fn judge(facts: &Facts) -> Ruling {
    let mut findings: Vec<Finding> = BEFORE_DECISIONS.iter().flat_map(|find| find(facts)).collect();
    findings.extend(cases_missing::find(facts, &findings));
    accept::apply(facts, &mut findings);
    let channels = decision::decide(facts, &findings);
    let mut ramps = ramp_not_earned::find(facts, &channels);
    accept::apply(facts, &mut ramps);
    findings.extend(ramps);
    findings.sort_by_key(|finding| (!finding.blocking, finding.code));
    Ruling::new(facts, channels, findings)
}
