//! Finds the commit to compare with, and fetches it into a shallow clone.

use base64::Engine;

use super::event::{Event, is_commit, variable};
use crate::compare::Revision;
use crate::git::Git;
use crate::problem::{Problem, Result};

pub fn find(event: &Event, git: &Result<Git>) -> Result<Option<Revision>> {
    let git = || git.as_ref().map_err(Problem::clone);
    if event.name == "pull_request_target" {
        require_pull_request_files(event, git()?)?;
    }
    let commit = match (variable("EVALGATE_BASE").as_deref(), &*event.name) {
        (Some("none"), _) => None,
        (Some(revision), _) => Some(merge_base(git()?, revision)?),
        (None, "merge_group") => {
            Some(event.commit("/merge_group/base_sha").ok_or_else(|| lacks("merge_group.base_sha"))?)
        }
        (None, "push") => event.commit("/before"),
        (None, name) if name.starts_with("pull_request") => Some(of_pull_request(event, git()?)?),
        (None, _) => None,
    };
    let Some(commit) = commit else { return Ok(None) };
    let commit = have(git()?, &commit)?;
    if git()?.root.join(".git/lfs/objects").is_dir() {
        // If this fails, the base's pointers are reported as unreadable results.
        let _ = online(git()?, &["lfs", "fetch", "origin", &commit]);
    }
    for (submodule, at_base) in git()?.moved_submodules(&commit)? {
        // If this fails and the results are in there, they are reported as unreadable.
        let _ = have(&submodule, &at_base);
    }
    Ok(Some(Revision::Commit(commit)))
}

fn lacks(field: &str) -> Problem {
    Problem::cannot_run(format!("the event has no {field}")).help("name the base with the input `base`")
}

/// A shallow clone hides a commit's parents from `rev-parse`, but the commit still lists them.
fn parents(git: &Git, commit: &str) -> Vec<String> {
    let text = git.text(&["cat-file", "commit", commit]).unwrap_or_default();
    text.lines()
        .take_while(|line| !line.is_empty())
        .filter_map(|line| line.strip_prefix("parent "))
        .map(str::to_owned)
        .collect()
}

fn require_pull_request_files(event: &Event, git: &Git) -> Result<()> {
    let head = event.commit("/pull_request/head/sha").ok_or_else(|| lacks("pull_request.head.sha"))?;
    if git.commit("HEAD").as_ref() == Some(&head) || parents(git, "HEAD").get(1) == Some(&head) {
        return Ok(());
    }
    Err(Problem::cannot_run("under pull_request_target the checkout holds the base's files, not the pull request's")
        .help("run the gate on `pull_request`; for comments on forks, add the workflow_run job with `evalgate post`"))
}

/// `base.sha` can be older than what GitHub merged into, and would blame the change for others' work.
fn of_pull_request(event: &Event, git: &Git) -> Result<String> {
    let head = event.commit("/pull_request/head/sha").ok_or_else(|| lacks("pull_request.head.sha"))?;
    let base =
        || merge_base(git, &event.commit("/pull_request/base/sha").ok_or_else(|| lacks("pull_request.base.sha"))?);
    // The head can be a merge commit itself, and an earlier step can have committed on top of GitHub's.
    let merge = variable("GITHUB_SHA").filter(|sha| {
        is_commit(sha) && *sha != head && git.text(&["merge-base", "--is-ancestor", sha, "HEAD"]).is_ok()
    });
    let is_at_head = git.commit("HEAD").as_ref() == Some(&head);
    match &parents(git, merge.as_deref().unwrap_or("HEAD"))[..] {
        _ if is_at_head => base(),
        [first, second] if *second == head => Ok(first.clone()),
        [_, _] if merge.is_some() && have(git, &head).is_ok() => {
            Err(Problem::cannot_run("GitHub's test merge is of another commit than the pull request's head")
                .help("push again, or update the branch"))
        }
        [first, _] if merge.is_some() => Ok(first.clone()),
        _ => base(),
    }
}

pub fn is_shallow(git: &Git) -> bool {
    git.text(&["rev-parse", "--is-shallow-repository"]).is_ok_and(|answer| answer == "true")
}

pub fn fetch(git: &Git, depth: &str, revisions: &[&str]) -> Result<()> {
    let depth = if is_shallow(git) { &[depth][..] } else { &[] };
    online(
        git,
        &[
            &["fetch", "--quiet", "--no-tags", "--no-recurse-submodules"],
            depth,
            &["--end-of-options", "origin"],
            revisions,
        ]
        .concat(),
    )
}

/// The commit that `revision` names, fetched if the clone lacks it.
fn have(git: &Git, revision: &str) -> Result<String> {
    if let Some(commit) = git.commit(revision).or_else(|| git.commit(&format!("origin/{revision}"))) {
        return Ok(commit);
    }
    let fetched = fetch(git, "--depth=1", &[revision.strip_prefix("origin/").unwrap_or(revision)])
        .and_then(|()| git.text(&["rev-parse", "FETCH_HEAD^{commit}"]));
    fetched.map_err(|problem| {
        Problem::cannot_run(format!("the base {revision} cannot be fetched ({})", problem.summary()))
            .help("grant `contents: read`, or give actions/checkout `fetch-depth: 0`")
    })
}

fn merge_base(git: &Git, revision: &str) -> Result<String> {
    let base = have(git, revision)?;
    let head = git.commit("HEAD").unwrap_or_default();
    for depth in ["--deepen=100", "--unshallow"] {
        let found = git.merge_base(&base);
        if found.is_ok() || !is_shallow(git) {
            return found;
        }
        fetch(git, depth, &[&base, &head]).or_else(|_| fetch(git, depth, &[&base]))?;
    }
    git.merge_base(&base)
}

/// Runs git with the token, which goes through the environment and only to GitHub's own server. Then without it,
/// for a checkout that brought other credentials.
pub fn online(git: &Git, arguments: &[&str]) -> Result<()> {
    let command = || {
        let mut command = git.command(arguments);
        command.envs([("GIT_HTTP_LOW_SPEED_LIMIT", "1"), ("GIT_HTTP_LOW_SPEED_TIME", "60")]);
        command
    };
    if let Some((token, server)) = variable("EVALGATE_TOKEN").zip(variable("GITHUB_SERVER_URL")) {
        let credentials = base64::engine::general_purpose::STANDARD.encode(format!("x-access-token:{token}"));
        let mut command = command();
        let first = variable("GIT_CONFIG_COUNT").and_then(|count| count.parse().ok()).unwrap_or(0);
        // The empty value clears checkout's own header; GitHub refuses a request with two.
        for (index, header) in (first..).zip([String::new(), format!("Authorization: Basic {credentials}")]) {
            command
                .env(format!("GIT_CONFIG_KEY_{index}"), format!("http.{}/.extraheader", server.trim_end_matches('/')));
            command.env(format!("GIT_CONFIG_VALUE_{index}"), header).env("GIT_CONFIG_COUNT", (index + 1).to_string());
        }
        if Git::run(&mut command).is_ok() {
            return Ok(());
        }
    }
    Git::run(&mut command()).map(drop)
}
