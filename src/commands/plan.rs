//! `evalgate plan`: what to label next, and where only fixing the agent helps.

use anyhow::Result;
use serde::Serialize;

use super::ListingArgs;
use crate::gates::plan::Plan;
use crate::report::Tone;
use crate::report::terminal::{BOLD, DIM, PLAIN, left, name, paint, right, table};
use crate::report::v1::{PlanEntry, TaskEntry};
use crate::text::{counted, number};

#[derive(Serialize)]
struct Plans {
    version: u32,
    /// The cheapest to clear first.
    channels: Vec<PlanEntry>,
}

pub fn run(args: &ListingArgs) -> Result<u8> {
    let (head, _) = args.policy.check().gates()?;
    let mut channels: Vec<_> = Plan::of(&head).channels.iter().map(|plan| PlanEntry::new(&head, plan)).collect();
    channels.sort_by_key(|plan| (!plan.can_clear, plan.labels == 0, plan.labels));
    let text = |plans: &Plans| plans.channels.iter().map(plan_text).collect::<Vec<_>>().join("\n");
    args.format.print(&Plans { version: 1, channels }, text)
}

fn plan_text(plan: &PlanEntry) -> String {
    let labels = counted(plan.labels, "more case");
    let summary = match (plan.can_clear, plan.labels) {
        (true, 0) => "nothing to label".to_owned(),
        (true, _) => format!("label {labels} to clear it, if its rates hold"),
        (false, _) if plan.to_fix.is_empty() => format!("label {labels}; to clear it, its rates must improve too"),
        (false, _) => "labelling cannot clear it; fix the agent first".to_owned(),
    };
    let row = |action, task: &TaskEntry| {
        vec![action, name(&task.gate), left(PLAIN, &task.evidence), left(DIM, task.note.as_deref().unwrap_or_default())]
    };
    let to_fix = plan.to_fix.iter().map(|task| row(right(Tone::Bad.style(), "fix"), task));
    let to_label = plan.to_label.iter().map(|task| {
        row(right(Tone::Open.style(), format!("+{}", number(task.cases_needed.unwrap_or(0) as f64))), task)
    });
    let fresh = if plan.fresh > 0 {
        format!("  {} must be dated at the channel's `since` or later.\n", number(plan.fresh as f64))
    } else {
        String::new()
    };
    format!("{}: {summary}\n{}{fresh}", paint(BOLD, &plan.name), table(&to_fix.chain(to_label).collect::<Vec<_>>()))
}
