//! `evalgate check`: the report, printed or written to a file.

use std::path::PathBuf;

use anyhow::Result;
use clap::Args;

use super::{PolicyArgs, overwriting};
use crate::check::Check;
use crate::compare::{BaseChoice, Revision};
use crate::output;
use crate::report::Format;
use crate::report::v1::VerdictName;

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

pub fn run(args: CheckArgs) -> Result<u8> {
    let check = Check {
        base: BaseChoice { revision: args.base.map(Revision::MergeBaseWith), results: args.base_results, job: None },
        strict: args.strict,
        ..args.policy.check()
    };
    let report = check.run();
    // An error is for people, so it goes to stderr, unless a script asked for it on stdout.
    let complains = report.verdict == VerdictName::Error && (args.format == Format::Text || args.output.is_some());
    if complains {
        output::complain(&report.render(Format::Text));
    }
    match &args.output {
        Some(path) => {
            overwriting::refuse_input(path, &check, &report)?;
            let plain = anstream::adapter::strip_bytes(report.render(args.format).as_bytes()).into_vec();
            output::replace(path, &plain)?;
        }
        None if complains => {}
        None => output::print(&report.render(args.format))?,
    }
    Ok(report.exit_code)
}
