//! Saved runs as git notes. A commit's note has one line of JSON for each policy and job.

use std::io::Write;

use serde::{Deserialize, Serialize};

use super::saved::{SavedRun, VERSION};
use crate::git::{Git, Snapshot};
use crate::problem::{Problem, Result};

pub const NOTES_REF: &str = "refs/notes/evalgate";

/// Tells apart the runs that one commit has.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct RunName {
    /// The policy's path from the root.
    pub policy: String,
    /// The Action's input `id`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub job: Option<String>,
}

/// What every version of a saved run starts with.
#[derive(Deserialize)]
struct Heading {
    version: u32,
    policy: String,
    job: Option<String>,
}

impl Heading {
    fn names(&self, name: &RunName) -> bool {
        self.policy == name.policy && self.job == name.job
    }
}

/// The runs of one name.
pub struct Notes<'a> {
    pub repository: &'a Snapshot,
    pub name: &'a RunName,
}

impl Notes<'_> {
    pub fn exist(&self) -> bool {
        self.repository.has_commit(NOTES_REF)
    }

    pub fn run_of(&self, commit: &str) -> Result<Option<SavedRun>> {
        let Some(note) = self.repository.note(NOTES_REF, commit)? else { return Ok(None) };
        let damaged = |why: String| {
            Problem::data(format!("the saved run of commit {commit} is damaged: {why}"))
                .help(format!("run `git notes --ref evalgate remove {commit}`, then `git push origin {NOTES_REF}`"))
        };
        if note.trim_ascii().is_empty() {
            return Err(damaged("it is empty".to_owned()));
        }
        for line in lines(&note) {
            let heading: Heading = serde_json::from_slice(line).map_err(|error| damaged(error.to_string()))?;
            if !heading.names(self.name) {
                continue;
            } else if heading.version != VERSION {
                let message = format!(
                    "the saved run of commit {commit} has version {}, and this evalgate reads {VERSION}",
                    heading.version
                );
                return Err(Problem::data(message).help("upgrade evalgate"));
            }
            let run: SavedRun = serde_json::from_slice(line).map_err(|error| damaged(error.to_string()))?;
            return if run.is_whole() {
                Ok(Some(run))
            } else {
                Err(damaged("its cases do not fit its outcomes or strata".to_owned()))
            };
        }
        Ok(None)
    }
}

fn lines(note: &[u8]) -> impl Iterator<Item = &[u8]> {
    note.split(|byte| *byte == b'\n').filter(|line| !line.trim_ascii().is_empty())
}

/// Keeps `run` with `commit`, in place of one of the same name. Other runs in the note stay.
pub fn save(git: &Git, commit: &str, run: &SavedRun) -> Result<()> {
    let old = Git::run(&mut git.command(&["notes", "--ref", NOTES_REF, "show", commit])).unwrap_or_default();
    // A line that cannot be read is of no use to anyone, and would stop every later check.
    let is_another_run = |line: &&[u8]| serde_json::from_slice::<Heading>(line).is_ok_and(|own| !own.names(&run.name));
    let mut note = Vec::new();
    for line in lines(&old).filter(is_another_run) {
        note.extend(line.iter().chain(b"\n"));
    }
    serde_json::to_writer(&mut note, run).map_err(std::io::Error::from)?;
    let mut file = tempfile::NamedTempFile::new()?;
    file.write_all(&note)?;
    let mut command = git.command(&["notes", "--ref", NOTES_REF, "add", "--force", "--file"]);
    command.arg(file.path()).arg(commit);
    // CI has no identity of its own.
    for role in ["AUTHOR", "COMMITTER"] {
        command
            .env(format!("GIT_{role}_NAME"), "evalgate")
            .env(format!("GIT_{role}_EMAIL"), "evalgate@example.invalid");
    }
    Git::run(&mut command).map(drop)
}
