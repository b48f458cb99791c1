//! `evalgate plan`, `evalgate sample` and `evalgate audit`.

use std::path::{Path, PathBuf};

use anyhow::Result;
use clap::Args;
use serde::Serialize;

use super::start::FileArgs;
use super::{Listing, PolicyArgs};
use crate::input::Folder;
use crate::output;
use crate::plan::{ChannelPlan, Plan, Task};
use crate::report::terminal::{BOLD, DIM, PLAIN, left, name, paint, right, table};
use crate::report::words::Tone;
use crate::set::audit::{Audit, Axis};
use crate::set::sample::{CellDraw, Manifest, Request};
use crate::set::{self, SheetFormat};
use crate::text::{counted, json, list, number, percent, quoted};

#[derive(Args)]
pub struct PlanArgs {
    #[command(flatten)]
    policy: PolicyArgs,
    #[arg(long, value_enum, default_value = "text")]
    format: Listing,
}

#[derive(Serialize)]
struct Plans {
    version: u32,
    /// The cheapest to clear first.
    channels: Vec<ChannelPlan>,
}

pub fn plan(args: &PlanArgs) -> Result<u8> {
    let mut channels = Plan::of(&args.policy.check().evaluate()?).channels;
    channels.sort_by_key(|plan| (!plan.can_clear, plan.labels == 0, plan.labels));
    args.format.print(&Plans { version: 1, channels }, |plans| {
        plans.channels.iter().map(plan_text).collect::<Vec<_>>().join("\n")
    })
}

fn plan_text(plan: &ChannelPlan) -> String {
    let labels = counted(plan.labels, "more case");
    let summary = match (plan.can_clear, plan.labels) {
        (true, 0) => "nothing to label".to_owned(),
        (true, _) => format!("label {labels} to clear it, if its rates hold"),
        (false, _) if plan.to_fix.is_empty() => format!("label {labels}; to clear it, its rates must improve too"),
        (false, _) => "labelling cannot clear it; fix the agent first".to_owned(),
    };
    let row = |action, task: &Task| {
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

#[derive(Args)]
pub struct SampleArgs {
    /// The labelling sheet to write: .csv, .xlsx or .jsonl [default: sample-DATE.csv]
    #[arg(long, short, value_name = "FILE")]
    output: Option<PathBuf>,
    /// The manifest to write [default: the sheet's name, ending in .manifest.json]
    #[arg(long, value_name = "FILE")]
    manifest: Option<PathBuf>,
    /// The most rows to take from a red-line cell
    #[arg(long, value_name = "N", default_value_t = 150)]
    cap: u64,
    /// Draw N rows in the traffic's own mix, instead of what the plan asks for
    #[arg(long, value_name = "N", conflicts_with = "cap")]
    proportional: Option<u64>,
    /// Carry only these columns, besides those that the policy reads
    #[arg(long, value_name = "FIELDS", value_delimiter = ',')]
    columns: Vec<String>,
    /// Also write each cell's count to this new file, for `eval_set.traffic`
    #[arg(long, value_name = "FILE")]
    traffic: Option<PathBuf>,
    #[command(flatten)]
    export: FileArgs,
    #[command(flatten)]
    common: PlanArgs,
}

pub fn sample(args: SampleArgs) -> Result<u8> {
    let check = args.common.policy.check();
    let policy = check.load()?;
    let sheet = args.output.unwrap_or_else(|| format!("sample-{}.csv", policy.day_of(check.now)).into());
    let (format, manifest_path) =
        (SheetFormat::of(&sheet)?, args.manifest.unwrap_or_else(|| sheet.with_extension("manifest.json")));
    output::refuse_existing([&sheet, &manifest_path].into_iter().chain(&args.traffic).map(PathBuf::as_path))?;
    let given = std::env::var("EVALGATE_SEED").ok().filter(|seed| !seed.is_empty());
    let seed = given
        .clone()
        .map_or_else(|| getrandom::u64().and_then(|high| Ok(format!("{high:016x}{:016x}", getrandom::u64()?))), Ok)?;
    let mut export = args.export.input()?;
    export.layout.encoding = export.layout.encoding.or(policy.results.layout.encoding);
    let request = Request {
        export: &export,
        cap: args.cap,
        proportional: args.proportional,
        columns: &args.columns,
        seed: &seed,
        now: check.now,
    };
    let sample = set::sample::draw(&policy, &Folder::of(&check.policy), &request)?;
    let mut files = Vec::new();
    if !sample.rows.is_empty() {
        files.extend([
            (sheet, format.write(&sample.header, &sample.rows)?),
            (manifest_path, json(&sample.manifest).into_bytes()),
        ]);
    }
    if let Some(path) = args.traffic {
        let header: Vec<String> =
            policy.strata.iter().map(|stratum| stratum.name.to_string()).chain(["count".to_owned()]).collect();
        let row = |own: &CellDraw| {
            own.cell.0.iter().map(|(_, value)| value.to_string()).chain([own.frame.rows.to_string()]).collect()
        };
        files.push((
            path.clone(),
            SheetFormat::of(&path)?.write(&header, &sample.manifest.cells.iter().map(row).collect::<Vec<_>>())?,
        ));
    }
    let files: Vec<(&Path, &[u8])> = files.iter().map(|(path, bytes)| (path.as_path(), bytes.as_slice())).collect();
    output::create_all(&files)?;
    if given.is_none() && !sample.rows.is_empty() {
        output::complain(&format!(
            "The seed is stored nowhere. To repeat this draw, keep it secret and set EVALGATE_SEED={seed}\n"
        ));
    }
    let written: String =
        files.iter().map(|(path, _)| paint(PLAIN, &format!("Wrote {}", path.display())) + "\n").collect();
    args.common.format.print(&sample.manifest, |manifest| sample_text(manifest) + &written)
}

fn sample_text(manifest: &Manifest) -> String {
    let header = [left(BOLD, "cell")]
        .into_iter()
        .chain(["traffic", "available", "needed", "drawn"].map(|title| right(BOLD, title)))
        .collect();
    let is_short = |own: &CellDraw| own.frame.available < own.needed;
    let row = |own: &CellDraw| {
        let notes = [own.red_line.then_some("red line"), is_short(own).then_some("the traffic cannot fill it")];
        let figures = [own.frame.rows, own.frame.available, own.needed, own.drawn]
            .map(|count| right(PLAIN, number(count as f64)));
        [name(&own.cell.to_string())]
            .into_iter()
            .chain(figures)
            .chain([left(DIM, notes.into_iter().flatten().collect::<Vec<_>>().join("; "))])
            .collect()
    };
    let rows: Vec<Vec<_>> =
        [header].into_iter().chain(manifest.cells.iter().filter(|own| own.needed + own.drawn > 0).map(row)).collect();
    let [rows_in, known, cut] = [manifest.frame.rows, manifest.frame.already_in_set, manifest.frame.before_a_cut]
        .map(|count| number(count as f64));
    let outcome = match manifest.risk_share {
        Some(share) => format!(
            "Drew {}, {} of them in red-line cells. Fill in the blank columns, and add the sheet to `results`.",
            counted(manifest.drawn, "row"),
            percent(share)
        ),
        None if rows.len() > 1 => {
            "Nothing was drawn: this export has no new rows in the cells that need them.".to_owned()
        }
        None => "Nothing was drawn: no gate needs more labels. To refresh the set, use --proportional N.".to_owned(),
    };
    let lines = manifest
        .notes
        .iter()
        .cloned()
        .chain([format!("Pending cases count towards what is needed. Of {rows_in} rows, {known} are in the set already and {cut} predate a fix cut."), outcome]);
    let listed = if rows.len() > 1 { table(&rows) + "\n" } else { String::new() };
    listed + &lines.map(|line| paint(PLAIN, &line) + "\n").collect::<String>()
}

pub fn audit(args: &PlanArgs) -> Result<u8> {
    let check = args.policy.check();
    let policy = check.load()?;
    let input = policy.results.input(&Folder::of(&check.policy))?;
    args.format.print(&set::audit::audit(&check.evaluate_input(policy, &input)?, &input)?, audit_text)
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
