//! `evalgate check` and `evalgate validate`.

use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use clap::Args;

use super::PolicyArgs;
use crate::change::Revision;
use crate::check::Check;
use crate::findings::Verdict;
use crate::input::Folder;
use crate::output;
use crate::report::{Format, Report};
use crate::text::{counted, printable};

#[derive(Args)]
pub struct CheckArgs {
    #[command(flatten)]
    policy: PolicyArgs,
    /// Judge the change since the merge base of REV and HEAD
    #[arg(long, value_name = "REV")]
    base: Option<String>,
    /// The base's results, when they are not committed
    #[arg(long, value_name = "GLOB")]
    base_results: Option<String>,
    /// For a release job: no failed gate is exempt, and a hold exits 3
    #[arg(long)]
    strict: bool,
    #[arg(long, value_enum, default_value = "text")]
    format: Format,
    /// Write the report to FILE instead of printing it
    #[arg(long, short, value_name = "FILE")]
    output: Option<PathBuf>,
}

pub fn check(args: CheckArgs) -> Result<u8> {
    let check = Check {
        base: args.base.map(Revision::MergeBaseWith),
        base_results: args.base_results,
        strict: args.strict,
        ..args.policy.check()
    };
    let report = check.run();
    let rendered = report.render(args.format);
    match &args.output {
        Some(path) => {
            refuse_input(path, &check, &report)?;
            output::replace(path, &anstream::adapter::strip_bytes(rendered.as_bytes()).into_vec())?;
        }
        None if args.format != Format::Text || report.verdict != Verdict::Error => output::print(&rendered)?,
        None => {}
    }
    if report.verdict == Verdict::Error && (args.format == Format::Text || args.output.is_some()) {
        output::complain(&report.render(Format::Text));
    }
    Ok(report.exit_code)
}

/// A slip in `--output` must not cost the policy or the results.
fn refuse_input(path: &Path, check: &Check, report: &Report) -> Result<()> {
    let (Ok(target), folder) = (path.canonicalize(), Folder::of(&check.policy)) else { return Ok(()) };
    let named = check.load().map(|policy| policy.files(&folder)).unwrap_or_default();
    let is_input = named
        .iter()
        .map(|source| &source.path)
        .chain([&check.policy])
        .any(|input| input.canonicalize().is_ok_and(|input| input == target));
    // A policy that does not load cannot say what its results are, but it spells their names.
    let is_mentioned = || {
        path.file_name()
            .zip(std::fs::read_to_string(&check.policy).ok())
            .is_some_and(|(name, text)| text.contains(&*name.to_string_lossy()))
    };
    if is_input || (report.verdict == Verdict::Error && named.is_empty() && is_mentioned()) {
        bail!("{} is one of the gate's own inputs; give --output another name", path.display());
    }
    Ok(())
}

pub fn validate(args: &PolicyArgs) -> Result<u8> {
    let policy = args.check().load()?;
    let summary =
        format!("{}, {}", counted(policy.rules.len() as u64, "rule"), counted(policy.fix_cuts.len() as u64, "fix cut"));
    output::print(&format!(
        "{} is valid: {summary}. `evalgate check` also holds it against the results.\n",
        printable(&policy.document.name)
    ))?;
    Ok(0)
}
