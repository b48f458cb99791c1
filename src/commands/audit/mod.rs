//! `evalgate audit`: a field that drives failures and is not a stratum yet.

mod scale;
mod search;

use anyhow::Result;

use super::ListingArgs;
use crate::report::Tone;
use crate::report::terminal::{BOLD, DIM, PLAIN, left, name, paint, right, table};
use crate::text::{counted, list, percent, quoted};
use search::{Audit, Axis};

pub fn run(args: &ListingArgs) -> Result<u8> {
    let (head, results) = args.policy.check().gates()?;
    args.format.print(&search::audit(&head, &results)?, audit_text)
}

fn audit_text(audit: &Audit) -> String {
    let mut parts: Vec<String> = audit.axes.iter().map(axis_text).collect();
    parts.push(match &audit.strata {
        Some(lines) => format!(
            "To gate on it, put this in the policy:\n{}\n",
            lines.lines().map(|line| paint(PLAIN, line)).collect::<Vec<_>>().join("\n")
        ),
        None => "No hidden axis was found.\n".to_owned(),
    });
    let names = |names: &[String]| {
        if names.is_empty() { "no other field".to_owned() } else { list(names.iter().map(quoted), 12) }
    };
    let echoes = if audit.echoes.is_empty() {
        String::new()
    } else {
        format!(" Left out as echoes of the outcome: {}.", names(&audit.echoes))
    };
    parts.push(
        paint(DIM, &format!("Tried {} on {}.{echoes}", names(&audit.tried), counted(audit.cases as u64, "case")))
            + "\n",
    );
    parts.join("\n")
}

fn axis_text(axis: &Axis) -> String {
    let worst = axis.bands.iter().map(|band| band.failure_rate).fold(1e-9, f64::max);
    let rows = axis.bands.iter().map(|band| {
        let bar = "█".repeat((band.failure_rate / worst * 24.0).ceil() as usize);
        vec![
            name(&band.band),
            right(DIM, counted(band.cases, "case")),
            right(PLAIN, format!("{} fail", percent(band.failure_rate))),
            left(Tone::Bad.style(), bar),
        ]
    });
    let title = format!(
        "{}{} drives failures of {}",
        if axis.by_length { "The length of " } else { "" },
        quoted(&axis.field),
        axis.outcome
    );
    let chance = if axis.p < 0.001 { "p < 0.001".to_owned() } else { format!("p = {:.3}", axis.p) };
    format!(
        "{} {}\n{}",
        paint(BOLD, &title),
        paint(DIM, &format!("(within the same cells; {chance})")),
        table(&rows.collect::<Vec<_>>())
    )
}
