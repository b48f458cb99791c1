//! Reads the files that gates need besides the results, so that `gates` itself reads none.

pub mod references;
pub mod traffic;

use jiff::civil::Date;

use crate::gates::Evaluation;
use crate::input::Tree;
use crate::policy::Policy;
use crate::problem::Problems;
use crate::tally::Tally;

/// The gates of `policy` on `tally`, with its traffic file from `tree`.
pub fn evaluate(policy: Policy, tally: Tally, tree: &dyn Tree, today: Date) -> Result<Evaluation, Problems> {
    let traffic = traffic::read(&policy, tree)?;
    Evaluation::new(policy, tally, traffic, today)
}
