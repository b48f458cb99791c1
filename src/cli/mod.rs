//! The command line: arguments in, text and an exit code out.

mod check;
mod set;
mod start;

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use clap::{Args, CommandFactory, Parser, Subcommand};
use jiff::Timestamp;

use crate::check::Check;
use crate::problem::{Problem, Problems};
use crate::report::terminal::paint_error;
use crate::{github, output};

const EXIT_CODES: &str = "Exit codes: 0 pass, or a hold that may merge; 1 something blocks; 2 error; 3 not proved yet.";

/// A release gate for AI agents: ramp, hold or block for each channel, and never one blended score.
#[derive(Parser)]
#[command(name = "evalgate", version, after_help = format!("Start with `evalgate init RESULTS`, then `evalgate check`.\n{EXIT_CODES}"))]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Gate the results: ramp, hold or block for each channel
    #[command(after_help = EXIT_CODES)]
    Check(check::CheckArgs),
    /// Show each cell's rate and interval, worst first, with no policy
    Split(start::SplitArgs),
    /// Write a policy and a workflow from a results file
    Init(start::InitArgs),
    /// Say what to label next, and where only fixing the agent helps
    Plan(set::PlanArgs),
    /// Draw the next batch to label from a traffic export
    #[command(after_help = "The draw is keyed by the secret in EVALGATE_SEED, or else by a random one.")]
    Sample(set::SampleArgs),
    /// Look for a field that drives failures and is not a stratum yet
    Audit(set::PlanArgs),
    /// Check a policy, as far as can be done without its results
    Validate(PolicyArgs),
    /// Print the policy's JSON Schema
    Schema,
    /// Run as a GitHub Action, configured by GITHUB_* and EVALGATE_* variables
    Action,
    /// Post a saved JSON report from a workflow_run job, for pull requests from forks
    Post {
        /// The report that the gate's run uploaded
        report: PathBuf,
    },
    /// Print completions for a shell
    Completions { shell: clap_complete::Shell },
}

#[derive(Args)]
struct PolicyArgs {
    /// The policy; the paths in it are relative to it
    #[arg(long, short, value_name = "FILE", default_value = "evalgate.yml")]
    policy: PathBuf,
    /// Judge dates as at this moment, such as 2026-07-01T12:00:00Z
    #[arg(long, value_name = "TIME", value_parser = moment)]
    now: Option<Timestamp>,
}

impl PolicyArgs {
    fn check(&self) -> Check {
        Check::of(self.policy.clone(), self.now.unwrap_or_else(Timestamp::now))
    }
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Listing {
    Text,
    Json,
}

impl Listing {
    fn print<T: serde::Serialize>(self, value: &T, text: impl FnOnce(&T) -> String) -> Result<u8> {
        output::print(&if self == Listing::Json { crate::text::json(value) } else { text(value) }).map(|()| 0)
    }
}

fn moment(text: &str) -> Result<Timestamp, String> {
    crate::moment::parse(text.as_bytes(), &jiff::tz::TimeZone::UTC)
        .map_err(|unclear| format!("{}; {}", unclear.explain(text), crate::moment::Unclear::FIX))
}

/// Runs the command that the process was started with.
pub fn run() -> ExitCode {
    ExitCode::from(dispatch(Cli::parse().command).unwrap_or_else(|error| {
        let is_worded = error.is::<Problem>() || error.is::<Problems>();
        output::complain(&paint_error(&if is_worded {
            error.to_string()
        } else {
            Problem::cannot_run(format!("{error:#}")).to_string()
        }));
        2
    }))
}

fn dispatch(command: Command) -> Result<u8> {
    match command {
        Command::Check(args) => check::check(args),
        Command::Split(args) => start::split(args),
        Command::Init(args) => start::init(args),
        Command::Plan(args) => set::plan(&args),
        Command::Sample(args) => set::sample(args),
        Command::Audit(args) => set::audit(&args),
        Command::Action => github::action(),
        Command::Post { report } => github::post(&report),
        Command::Validate(args) => check::validate(&args),
        Command::Schema => output::print(&crate::text::json(&crate::policy::schema())).map(|()| 0),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "evalgate", &mut script);
            output::print(&String::from_utf8_lossy(&script)).map(|()| 0)
        }
    }
}
