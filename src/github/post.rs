//! `evalgate post`: comments on a fork's pull request from a `workflow_run` job.
//!
//! The fork wrote the report. Only its data is used, rendered afresh, and only on the pull request that the run was for.

use std::io::Read;
use std::path::Path;

use anyhow::{Context, Result, anyhow, bail};
use serde_json::Value;

use super::api::Api;
use super::comment::When;
use super::event::Event;
use super::{Destination, key, publish, runner};
use crate::report::v1::{Report, VERSION};

const MOST_BYTES: u64 = 100 << 20;

pub fn post(path: &Path) -> Result<u8> {
    // The runner reads stderr for commands too, and an error can quote the report.
    Ok(try_post(path).map_or_else(
        |error| {
            runner::Annotation::general(runner::Level::Error, format!("{error:#}")).print();
            2
        },
        |()| 0,
    ))
}

fn try_post(path: &Path) -> Result<()> {
    let event = Event::from_environment()?;
    let when = When::from_environment()?;
    let sha = event
        .commit("/workflow_run/head_sha")
        .context("`evalgate post` runs on the workflow_run event; elsewhere the Action posts by itself")?;
    let mut report = read(path).with_context(|| {
        format!("{} is not a report from `evalgate check --format json` or the Action", path.display())
    })?;
    let api = Api::from_environment().map_err(|failure| anyhow!("nothing was posted: {failure}"))?;
    let pull = pull_request(&api, &event, report.pull_request, &sha)?;
    let is_same = |own: &Value, pointer: &str| event.text(pointer).zip(own.as_str()).map(|(run, own)| run == own);
    let from_same_repository = is_same(&pull["head"]["repo"]["full_name"], "/workflow_run/head_repository/full_name");
    if pull["head"]["sha"] != sha
        && from_same_repository == Some(true)
        && is_same(&pull["head"]["ref"], "/workflow_run/head_branch") == Some(true)
    {
        runner::log("The pull request has a newer commit, whose own run will comment.");
        return Ok(());
    } else if pull["head"]["sha"] != sha || from_same_repository == Some(false) {
        bail!("the report names a pull request that does not belong to this run's commit {sha}; nothing was posted");
    }
    report.commit = Some(sha.clone());
    let run =
        ["/workflow_run/id", "/workflow_run/run_attempt"].map(|pointer| event.number(pointer).unwrap_or(0)).into();
    let target = Destination {
        sha,
        pull_request: pull["number"].as_u64().or(report.pull_request),
        run,
        key: key(&report),
        when,
    };
    match publish(Ok(api), &report, &target, &[]) {
        troubles if troubles.is_empty() => Ok(()),
        troubles => bail!(troubles.join(" ")),
    }
}

fn read(path: &Path) -> Result<Report> {
    let mut bytes = Vec::new();
    std::fs::File::open(path)?.take(MOST_BYTES).read_to_end(&mut bytes)?;
    if bytes.len() as u64 == MOST_BYTES {
        bail!("it is over the limit of 100 MB");
    }
    let report: Report = serde_json::from_slice(&bytes)?;
    if report.version != VERSION {
        bail!("its version is {}; use the same evalgate in both workflows", report.version);
    }
    Ok(report)
}

/// The event lists no pull request for a fork, so it comes from the report, or else from the commit.
fn pull_request(api: &Api, event: &Event, named: Option<u64>, sha: &str) -> Result<Value> {
    let unreadable =
        |failure| anyhow!("the pull request cannot be looked up: {failure}; the job needs `pull-requests: write`");
    if let Some(number) = named.or(event.number("/workflow_run/pull_requests/0/number")) {
        return api.get(&api.in_repository(&format!("pulls/{number}"))).map_err(unreadable);
    }
    let open = api.list(&api.in_repository("pulls")).map_err(unreadable)?;
    open.into_iter()
        .find(|pull| pull["head"]["sha"] == sha)
        .with_context(|| format!("no open pull request has the head {sha}"))
}
