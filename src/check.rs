//! The whole run: policy, rows, tallies, gates, findings, report.

use std::path::PathBuf;

use jiff::Timestamp;

use crate::change::{Base, Revision};
use crate::code::Code;
use crate::findings::{self, Facts, Finding};
use crate::gates::Evaluation;
use crate::gates::references::{self, ReferenceScore};
use crate::input::{Folder, tidy};
use crate::policy::{Document, Policy};
use crate::problem::Problems;
use crate::report::Report;
use crate::tally::{Keep, Order, Tally};
use crate::text::quoted;

/// What to check, and against what.
#[derive(Clone, Debug)]
pub struct Check {
    pub policy: PathBuf,
    pub base: Option<Revision>,
    pub base_results: Option<String>,
    pub strict: bool,
    pub now: Timestamp,
}

impl Check {
    pub fn of(policy: PathBuf, now: Timestamp) -> Self {
        Self { policy, base: None, base_results: None, strict: false, now }
    }

    pub fn policy_name(&self) -> String {
        tidy(&self.policy.to_string_lossy())
    }

    pub fn load(&self) -> Result<Policy, Problems> {
        Policy::load(Document::open(&self.policy, &self.policy_name())?, self.now)
    }

    /// The gates alone, with no base and no findings.
    pub fn evaluate(&self) -> Result<Evaluation, Problems> {
        let policy = self.load()?;
        let input = policy.results.input(&Folder::of(&self.policy))?;
        self.evaluate_input(policy, &input)
    }

    pub fn evaluate_input(&self, policy: Policy, input: &crate::input::Input) -> Result<Evaluation, Problems> {
        let today = policy.day_of(self.now);
        let tally = Tally::of(input, Order::alone(&policy, Keep::Totals))?;
        Evaluation::new(policy, tally, &Folder::of(&self.policy), today)
    }

    /// A run that cannot be evaluated gives a report too, with the verdict `error`.
    pub fn run(&self) -> Report {
        self.try_run().unwrap_or_else(|problems| Report::of_error(&self.policy_name(), &problems))
    }

    fn try_run(&self) -> Result<Report, Problems> {
        let (policy, folder) = (self.load()?, Folder::of(&self.policy));
        let base = Base::open(&policy, &self.policy, self.base.as_ref(), self.base_results.as_deref(), self.now)?;
        let (head, compared) = base.evaluate(policy, &folder, self.now)?;
        let facts = Facts {
            head: &head,
            compared: &compared,
            base_commit: base.commit(),
            today: head.policy.day_of(self.now),
            strict: self.strict,
        };
        let mut report = Report::new(&facts, findings::judge(&facts));
        // References are added once everything is decided, so they cannot take part.
        for reference in &head.policy.references {
            report.references.push(references::score(reference, &head.policy, &folder).unwrap_or_else(|problems| {
                let message =
                    format!("the reference {} cannot be read ({})", quoted(&reference.name), problems.summary());
                report.findings.push(Finding::warning(Code::ReferenceUnreadable, message));
                ReferenceScore { name: reference.name.clone(), ..ReferenceScore::default() }
            }));
        }
        Ok(report)
    }
}
