//! `evalgate validate`: a policy on its own.

use anyhow::Result;

use super::PolicyArgs;
use crate::output;
use crate::text::{counted, printable};

pub fn run(args: &PolicyArgs) -> Result<u8> {
    let policy = args.check().load()?;
    let name = printable(&policy.document.name);
    let rules = counted(policy.rules.len() as u64, "rule");
    let cuts = counted(policy.fix_cuts.len() as u64, "fix cut");
    output::print(&format!("{name} is valid: {rules}, {cuts}. `evalgate check` also holds it against the results.\n"))?;
    Ok(0)
}
