//! The git command line, for reading a commit without touching the work tree.

use std::io::{BufRead, BufReader, Read, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use crate::problem::{Problem, Result};
use crate::text::quoted;

#[derive(Clone, Debug)]
pub struct Git {
    pub root: PathBuf,
    /// The folder that it was opened in, from the root; empty or ending in `/`.
    pub prefix: String,
}

impl Git {
    pub fn open(folder: &Path) -> Result<Git> {
        let found = Git { root: folder.to_owned(), prefix: String::new() }.text(&[
            "rev-parse",
            "--show-toplevel",
            "--show-prefix",
        ]);
        let found = found
            .map_err(|problem| problem.help("a base is read from git: run this in a clone, with git installed"))?;
        let (root, prefix) = found.split_once('\n').unwrap_or((&found, ""));
        Ok(Git { root: root.into(), prefix: prefix.to_owned() })
    }

    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new("git");
        command.current_dir(&self.root).args(arguments).stdin(Stdio::null()).env_remove("EVALGATE_TOKEN");
        command.envs([("GIT_OPTIONAL_LOCKS", "0"), ("GIT_LITERAL_PATHSPECS", "1"), ("GIT_TERMINAL_PROMPT", "0")]);
        command
    }

    pub fn output(command: &mut Command) -> Result<String> {
        let output = command.output().map_err(cannot_run)?;
        if !output.status.success() {
            let said = String::from_utf8_lossy(&output.stderr);
            return Err(Problem::cannot_run(format!(
                "git failed: {}",
                said.lines().next().unwrap_or("it gave no reason")
            )));
        }
        Ok(String::from_utf8_lossy(&output.stdout).trim_end_matches('\n').to_owned())
    }

    pub fn text(&self, arguments: &[&str]) -> Result<String> {
        Self::output(&mut self.command(arguments))
    }

    /// The output of a command run with `-z`.
    pub fn entries(&self, arguments: &[&str]) -> Result<Vec<String>> {
        Ok(self.text(arguments)?.split_terminator('\0').map(str::to_owned).collect())
    }

    /// The full name of a commit that the clone has.
    pub fn commit(&self, revision: &str) -> Option<String> {
        self.text(&["rev-parse", "--verify", "--quiet", "--end-of-options", &format!("{revision}^{{commit}}")]).ok()
    }

    pub fn merge_base(&self, revision: &str) -> Result<String> {
        let help = "check the name; in a shallow clone, first run `git fetch --unshallow origin`";
        let commit = self.commit(revision).ok_or_else(|| {
            Problem::cannot_run(format!("the base {} is not a commit in this clone", quoted(revision))).help(help)
        })?;
        let unrelated = |_| {
            Problem::cannot_run(format!("this clone holds no commit that {} and HEAD share", quoted(revision)))
                .help(help)
        };
        self.text(&["merge-base", &commit, "HEAD"]).map_err(unrelated)
    }

    /// Copies each `(path in commit, target)`, following links inside the repository. Says which exist.
    pub fn extract(&self, commit: &str, files: &[(String, PathBuf)]) -> Result<Vec<bool>> {
        if files.is_empty() {
            return Ok(Vec::new());
        }
        let mut command = self.command(&["cat-file", "--batch", "--follow-symlinks", "-z"]);
        let mut child =
            command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().map_err(cannot_run)?;
        let (Some(mut requests), Some(replies)) = (child.stdin.take(), child.stdout.take()) else {
            return Ok(Vec::new());
        };
        let mut replies = BufReader::new(replies);
        let mut copy = |(path, target): &(String, PathBuf)| -> std::io::Result<bool> {
            requests.write_all(format!("{commit}:{path}\0").as_bytes())?;
            let mut header = String::new();
            replies.read_line(&mut header)?;
            if header.ends_with(" missing\n") {
                return Ok(false);
            }
            let size: u64 = header
                .trim_end()
                .rsplit(' ')
                .next()
                .and_then(|size| size.parse().ok())
                .ok_or(std::io::ErrorKind::UnexpectedEof)?;
            let is_file = header.contains(" blob ");
            let mut out: Box<dyn Write> =
                if is_file { Box::new(std::fs::File::create(target)?) } else { Box::new(std::io::sink()) };
            std::io::copy(&mut replies.by_ref().take(size), &mut out)?;
            replies.read_exact(&mut [0])?;
            Ok(is_file)
        };
        let found = files.iter().map(&mut copy).collect::<std::io::Result<Vec<bool>>>();
        drop((requests, replies));
        child.wait().map_err(cannot_run)?;
        found.map_err(|error| {
            Problem::cannot_run(format!("the base's files cannot be copied out of git: {error}"))
                .help("check the clone, and the space in the temporary folder")
        })
    }

    /// The content that a Git LFS pointer stands for, if it has been fetched.
    pub fn large_file(&self, pointer: &Path) -> Option<PathBuf> {
        let text = (pointer.metadata().ok()?.len() < 200).then(|| std::fs::read_to_string(pointer).ok())??;
        let hash = text
            .strip_prefix("version https://git-lfs")?
            .split_once("oid sha256:")?
            .1
            .get(..64)
            .filter(|hash| hash.bytes().all(|byte| byte.is_ascii_hexdigit()))?;
        let store = self.root.join(self.text(&["rev-parse", "--git-common-dir"]).ok()?).join("lfs/objects");
        Some(store.join(&hash[..2]).join(&hash[2..4]).join(hash)).filter(|path| path.is_file())
    }
}

fn cannot_run(error: std::io::Error) -> Problem {
    Problem::cannot_run(format!("git cannot be run: {error}"))
}
