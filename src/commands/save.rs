//! `evalgate save`: keeps the results with the commit, so that they need not be in it.

use anyhow::Result;

use super::PolicyArgs;
use crate::output;
use crate::runs::NOTES_REF;
use crate::text::{counted, short_commit};

pub fn run(args: &PolicyArgs) -> Result<u8> {
    let pending = args.check().run_to_save()?;
    pending.save()?;
    let cases = counted(pending.run.cases(), "case");
    let commit = short_commit(&pending.commit);
    output::print(&format!("Saved {cases} with commit {commit}. To share them, run `git push origin {NOTES_REF}`.\n"))?;
    Ok(0)
}
