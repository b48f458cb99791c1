//! A release gate for AI agents. It reads a policy and eval results, and decides ramp, hold or block for each channel.
//!
//! Data flows one way: `input` and `policy`, `tally`, `gates`, `change`, `findings`, `report`.
//! The public surface is the command line ([`run`]), a plain [`check()`], and the decision for one gate with the [`stats`] behind it:
//!
//! ```
//! use evalgate::{Counts, Evidence, Kind, Standard, Status};
//!
//! let threshold = Standard::new(Kind::Threshold, 0.9);
//! assert_eq!(threshold.status(&Evidence::Cell(Counts::of(2, 50))), Status::Inconclusive);
//! assert_eq!(threshold.status(&Evidence::Cell(Counts::of(0, 35))), Status::Pass);
//! ```

#![warn(missing_docs)]

mod apart;
mod cell;
mod change;
mod check;
mod cli;
mod code;
mod findings;
mod gates;
mod git;
mod github;
mod ids;
mod input;
mod moment;
mod observe;
mod output;
mod plan;
mod policy;
mod problem;
mod report;
mod set;
mod start;
pub mod stats;
mod tally;
mod text;
mod threads;

pub use cli::run;
pub use code::Code;
pub use gates::{Estimate, Evidence, Needs, Standard, Status};
pub use policy::Kind;
pub use report::Format;
pub use tally::{Counts, JudgedCounts};

/// Gates the results of the policy at `path`, with no base. Returns the exit code and the report in each of `formats`.
pub fn check(path: &std::path::Path, formats: &[Format]) -> (u8, Vec<String>) {
    let report = check::Check::of(path.to_owned(), jiff::Timestamp::now()).run();
    (report.exit_code, formats.iter().map(|format| report.render(*format)).collect())
}
