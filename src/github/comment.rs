//! Keeps exactly one comment for each policy on a pull request, and keeps it the newest run's.

use http::{Method, StatusCode};
use serde_json::{Value, json};

use super::api::{Api, Failure};
use super::event::variable;
use super::{Destination, digest};
use crate::problem::Problem;
use crate::report::Report;
use crate::report::v1::DecisionName;

#[derive(Clone, Copy, PartialEq)]
pub enum When {
    Always,
    /// A comment that exists is still kept current, so that it never shows trouble that is over.
    Trouble,
    Never,
}

impl When {
    pub fn from_environment() -> Result<When, Problem> {
        match variable("EVALGATE_COMMENT").map(|value| value.to_lowercase()).as_deref() {
            None | Some("always") => Ok(When::Always),
            Some("trouble") => Ok(When::Trouble),
            Some("never") => Ok(When::Never),
            Some(_) => Err(Problem::cannot_run("the input `comment` is not one of its choices")
                .help("write always, trouble or never")),
        }
    }
}

/// What a comment's first line says about the run that wrote it. Of two, the greater should stay.
#[derive(Clone, Debug, PartialEq, PartialOrd, Eq, Ord)]
struct RunMark {
    run: (u64, u64),
    /// Among a run's matrix jobs that share a policy, a failure is not overwritten by a pass.
    failed: bool,
    sha: String,
}

struct Comment {
    id: u64,
    author: String,
    stamp: RunMark,
}

struct Thread<'a> {
    api: &'a Api,
    path: String,
    marker: String,
}

pub(super) fn keep_current(
    api: &Api,
    report: &Report,
    target: &Destination,
    body: &str,
    app: Option<String>,
) -> Result<(), Failure> {
    let Some(number) = target.pull_request.filter(|_| target.when != When::Never) else { return Ok(()) };
    let thread = Thread {
        api,
        path: api.in_repository(&format!("issues/{number}/comments")),
        marker: format!("<!-- evalgate {} ", digest(&target.key)),
    };
    let stamp = RunMark { run: target.run, failed: report.exit_code != 0, sha: target.sha.clone() };
    let body = json!({"body": format!("{}{} {} {} {} -->\n{body}", thread.marker, stamp.run.0, stamp.run.1, stamp.failed, stamp.sha)});
    let is_wanted = target.when == When::Always
        || stamp.failed
        || report.channels.iter().any(|channel| channel.decision == DecisionName::Block);
    let mut login = app;
    api.repeat(|| {
        // A POST that failed may have taken effect, so each attempt starts by looking.
        let mut ours = thread.marked()?;
        if !ours.is_empty() {
            let login = login.get_or_insert_with(|| own_login(api));
            ours.retain(|comment| comment.author == *login);
        }
        let head = api
            .get(&api.in_repository(&format!("pulls/{number}")))
            .ok()
            .and_then(|pull| pull["head"]["sha"].as_str().map(str::to_owned));
        // A comment about another commit than the present head gives way, whichever run wrote it.
        let is_newer = |comment: &Comment| {
            (comment.stamp.run, comment.stamp.failed) > (stamp.run, stamp.failed)
                && (head.is_none() || comment.stamp.sha == stamp.sha)
        };
        if head.as_ref().is_some_and(|head| *head != stamp.sha) || ours.iter().any(is_newer) {
            return Ok(());
        }
        match ours.split_first() {
            Some((kept, extra)) => thread.edit(kept, &body).and_then(|()| thread.delete(extra)),
            None if is_wanted => thread.create(&body),
            None => Ok(()),
        }
    })
}

/// Only a personal token may ask who it is. The workflow's own token posts under a fixed name.
fn own_login(api: &Api) -> String {
    api.get("/user")
        .ok()
        .and_then(|user| user["login"].as_str().map(str::to_owned))
        .unwrap_or("github-actions[bot]".to_owned())
}

impl Thread<'_> {
    /// Comments that start with the marker, oldest first. Anyone can write one.
    fn marked(&self) -> Result<Vec<Comment>, Failure> {
        let comment = |comment: &Value| {
            let mut words = comment["body"].as_str()?.strip_prefix(&self.marker)?.split(' ');
            let stamp = RunMark {
                run: (words.next()?.parse().ok()?, words.next()?.parse().ok()?),
                failed: words.next()?.parse().ok()?,
                sha: words.next()?.to_owned(),
            };
            Some(Comment { id: comment["id"].as_u64()?, author: comment["user"]["login"].as_str()?.to_owned(), stamp })
        };
        Ok(self.api.list(&self.path)?.iter().filter_map(comment).collect())
    }

    fn address(&self, comment: &Comment) -> String {
        self.api.in_repository(&format!("issues/comments/{}", comment.id))
    }

    fn edit(&self, comment: &Comment, body: &Value) -> Result<(), Failure> {
        match self.api.once(Method::PATCH, &self.address(comment), Some(body)) {
            // Someone deleted it meanwhile; the next attempt will create one.
            Err(Failure::Refused(StatusCode::NOT_FOUND, message)) => {
                Err(Failure::Unknown(format!("the comment is gone ({message})")))
            }
            edited => edited.map(drop),
        }
    }

    /// Two jobs can both find none and both create one. Each then looks again, and they agree on which stays.
    fn create(&self, body: &Value) -> Result<(), Failure> {
        let created = self.api.once(Method::POST, &self.path, Some(body))?;
        let mut ours = self.marked().unwrap_or_default();
        ours.retain(|comment| created["user"]["login"] == comment.author);
        ours.sort_by(|a, b| b.stamp.cmp(&a.stamp).then(a.id.cmp(&b.id)));
        self.delete(ours.get(1..).unwrap_or_default())
    }

    fn delete(&self, comments: &[Comment]) -> Result<(), Failure> {
        comments.iter().try_for_each(|comment| match self.api.once(Method::DELETE, &self.address(comment), None) {
            Err(Failure::Refused(StatusCode::NOT_FOUND, _)) => Ok(()),
            deleted => deleted.map(drop),
        })
    }
}
