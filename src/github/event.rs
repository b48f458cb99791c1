//! What the runner says about this run.

use serde_json::Value;

use crate::problem::{Problem, Result};

/// An input that a workflow leaves out arrives as an empty variable.
pub fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().map(|value| value.trim().to_owned()).filter(|value| !value.is_empty())
}

pub struct Event {
    pub name: String,
    payload: Value,
}

impl Event {
    pub fn from_environment() -> Result<Self> {
        let help = "`evalgate action` and `evalgate post` run inside GitHub Actions; elsewhere, use `evalgate check`";
        let name = variable("GITHUB_EVENT_NAME")
            .ok_or_else(|| Problem::cannot_run("GITHUB_EVENT_NAME is not set").help(help))?;
        let read = |path: String| -> anyhow::Result<Value> { Ok(serde_json::from_slice(&std::fs::read(path)?)?) };
        let payload = variable("GITHUB_EVENT_PATH").map(read).transpose();
        let payload = payload.map_err(|error| {
            Problem::cannot_run(format!("the event in GITHUB_EVENT_PATH cannot be read: {error}")).help(help)
        })?;
        Ok(Self { name, payload: payload.unwrap_or_default() })
    }

    pub fn text(&self, pointer: &str) -> Option<&str> {
        self.payload.pointer(pointer)?.as_str()
    }

    pub fn number(&self, pointer: &str) -> Option<u64> {
        self.payload.pointer(pointer)?.as_u64()
    }

    /// A commit's name. Anything else could be taken for one of git's options.
    pub fn commit(&self, pointer: &str) -> Option<String> {
        self.text(pointer).filter(|sha| is_commit(sha)).map(str::to_owned)
    }

    /// The commit that the check belongs on.
    pub fn sha(&self) -> Option<String> {
        self.commit("/pull_request/head/sha")
            .or_else(|| self.commit("/merge_group/head_sha"))
            .or_else(|| variable("GITHUB_SHA"))
    }

    pub fn pull_request(&self) -> Option<u64> {
        self.number("/pull_request/number")
            .or_else(|| self.number("/number").filter(|_| self.name.starts_with("pull_request")))
    }

    pub fn run(&self) -> (u64, u64) {
        ["GITHUB_RUN_ID", "GITHUB_RUN_ATTEMPT"]
            .map(|name| variable(name).and_then(|number| number.parse().ok()).unwrap_or(0))
            .into()
    }

    pub fn is_from_fork(&self) -> bool {
        self.name == "pull_request"
            && self.text("/pull_request/head/repo/full_name") != self.text("/pull_request/base/repo/full_name")
    }
}

/// All zeros stands for no commit.
pub fn is_commit(sha: &str) -> bool {
    sha.len() >= 7 && sha.bytes().all(|byte| byte.is_ascii_hexdigit()) && sha.bytes().any(|byte| byte != b'0')
}
