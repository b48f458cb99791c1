//! The report: one versioned model, which is the JSON format, and the renderings of it. Nothing here decides anything.

mod build;
pub mod figures;
mod grid;
mod html;
mod junit;
pub mod markdown;
mod markup;
pub mod terminal;
mod text;
pub mod words;

use serde::{Deserialize, Serialize};

use crate::cell::Cell;
use crate::change::Edit;
use crate::findings::{Decision, Finding, Verdict};
use crate::gates::Status;
use crate::gates::references::ReferenceScore;
use crate::plan::ChannelPlan;
use crate::policy::Kind;
use crate::problem::Problems;
use crate::stats::Bounds;

pub const VERSION: u32 = 1;

/// A way to write the report.
#[derive(Clone, Copy, Debug, PartialEq, clap::ValueEnum)]
pub enum Format {
    /// For a terminal
    Text,
    /// For scripts, and for `evalgate post`
    Json,
    /// The pull request comment
    Markdown,
    /// One self-contained page
    Html,
    /// Each gate as a test, for GitLab, Jenkins and others
    Junit,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Report {
    pub version: u32,
    pub verdict: Verdict,
    pub exit_code: u8,
    pub name: Option<String>,
    /// The policy's path.
    pub policy: String,
    pub channels: Vec<Channel>,
    pub gates: Vec<Gate>,
    pub findings: Vec<Finding>,
    pub references: Vec<ReferenceScore>,
    /// List items for `accepted:` that would unblock what can be accepted.
    pub acceptances: Vec<String>,
    /// The policy has that key already.
    pub has_accepted: bool,
    /// What the change does to the policy.
    pub edits: Vec<Edit>,
    pub cuts: Vec<Cut>,
    /// None on an error.
    pub set: Option<Set>,
    pub base: Option<String>,
    /// Set by the Action.
    pub commit: Option<String>,
    pub pull_request: Option<u64>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Channel {
    pub name: String,
    pub decision: Decision,
    pub current: Option<f64>,
    pub allowed: Option<f64>,
    /// What to do next, in a sentence.
    pub next: String,
    /// The entry of `rollout.current` for the step that it has earned.
    pub next_step: Option<String>,
    pub plan: ChannelPlan,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Gate {
    pub kind: Kind,
    pub outcome: String,
    pub cell: Cell,
    pub line: Option<f64>,
    pub rows: u64,
    pub cases: u64,
    pub count: f64,
    pub pending: u64,
    pub cut: u64,
    pub rate: Option<f64>,
    pub lower: f64,
    pub upper: f64,
    pub status: Status,
    pub cases_needed: Option<u64>,
    /// Whether those cases would pass it at its present rate, and not just reach the floor.
    pub within_reach: bool,
    pub channel: String,
    pub label: String,
    pub evidence: String,
    pub pool: Option<Pooling>,
    pub reason: Option<String>,
    pub judge: Option<Judge>,
    pub base: Option<Before>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Pooling {
    Summed,
    TrafficWeighted,
    Member,
}

/// A model judge's own figures, which are reference only.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Judge {
    pub rate: Option<f64>,
    pub checked: u64,
    pub agreed: u64,
    /// Checked cases that people found bad, and those of them that the judge let through.
    pub errors: u64,
    pub missed: u64,
}

/// A gate as it was at the base.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Before {
    pub status: Status,
    pub rate: Option<f64>,
    pub cases: u64,
    /// Cases that got worse, and the first of their ids.
    pub broken: u64,
    pub broken_ids: Vec<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Cut {
    pub selects: String,
    pub at: String,
    pub reason: Option<String>,
    pub new: bool,
    pub rows: u64,
    pub effects: Vec<Effect>,
}

/// One cell's rate without a cut and with it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Effect {
    pub label: String,
    pub outcome: String,
    pub before: Option<f64>,
    pub cases_before: u64,
    pub after: Option<f64>,
    pub cases_after: u64,
}

/// Where the evidence came from, and how it was judged.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Set {
    pub files: Vec<String>,
    pub rows: u64,
    pub row_counts: Option<RowsRead>,
    /// Of the evidence: the same whatever the rows' order or format.
    pub hash: String,
    pub confidence: f64,
    pub bounds: Bounds,
    pub steps: Vec<f64>,
    /// Each stratum's name and reason.
    pub strata: Vec<(String, Option<String>)>,
    pub may_blend: Vec<String>,
    pub owner: Option<String>,
    pub method: Option<String>,
    pub sampled: Option<String>,
    pub fresh_until: Option<String>,
    pub provisional: bool,
}

/// What became of every row that is not blank. `read` is the sum of the rest.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct RowsRead {
    pub read: u64,
    pub counted: u64,
    pub cut: u64,
    pub filtered: u64,
    pub left_out: u64,
}

impl Report {
    pub fn of_error(policy: &str, problems: &Problems) -> Self {
        let findings = problems.0.iter().map(Finding::from).collect();
        Self {
            version: VERSION,
            verdict: Verdict::Error,
            exit_code: 2,
            policy: policy.to_owned(),
            findings,
            ..Self::default()
        }
    }

    /// The text format carries colour codes, which the writer strips unless it is a terminal.
    pub fn render(&self, format: Format) -> String {
        match format {
            Format::Text => text::render(self),
            Format::Json => crate::text::json(self),
            Format::Markdown => markdown::render(self, markdown::COMMENT_BYTES),
            Format::Html => html::render(self),
            Format::Junit => junit::render(self),
        }
    }
}
