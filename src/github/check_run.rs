//! The check run. It only presents the report: GitHub may attach it to any suite, so the job is what to require.

use http::Method;
use serde_json::{Value, json};

use super::api::{Api, Failure};
use super::event::variable;
use super::runner::{Annotation, Level, redacted};
use super::{Target, digest};
use crate::findings::Verdict;
use crate::report::{Report, markdown};
use crate::text::{printable, shortened};

const ANNOTATIONS_PER_REQUEST: usize = 50;

/// Returns the login of the app that the token belongs to, if GitHub says.
pub(super) fn create(
    api: &Api,
    report: &Report,
    target: &Target,
    summary: &str,
    annotations: &[Annotation],
) -> Result<Option<String>, Failure> {
    let conclusion = match (report.verdict, report.exit_code) {
        (Verdict::Pass, 0) => "success",
        (Verdict::Hold, 0) => "neutral",
        _ => "failure",
    };
    let name = if target.key.is_empty() {
        "evalgate report".to_owned()
    } else {
        format!("evalgate report ({})", plain(&target.key, 150))
    };
    let external_id = format!("evalgate-{}-{}-{}", digest(&target.key), target.run.0, target.run.1);
    let annotations: Vec<Value> = annotations.iter().filter_map(annotation).take(ANNOTATIONS_PER_REQUEST).collect();
    let title = plain(&markdown::headline(report, |(_, word)| word.to_owned()), 200);
    let mut body = json!({
        "name": name, "head_sha": target.sha, "external_id": external_id, "status": "completed", "conclusion": conclusion,
        "output": {"title": title, "summary": summary, "annotations": annotations},
    });
    if let Some((server, repository)) = variable("GITHUB_SERVER_URL").zip(variable("GITHUB_REPOSITORY")) {
        // The link is the one thing that ties the check to its own run.
        body["details_url"] = format!("{server}/{repository}/actions/runs/{}", target.run.0).into();
    }
    let mut may_exist = false;
    let created = api.repeat(|| {
        if std::mem::replace(&mut may_exist, true) {
            let runs = api
                .get(&api.in_repository(&format!("commits/{}/check-runs?per_page=100", target.sha)))
                .unwrap_or_default();
            if let Some(run) =
                runs["check_runs"].as_array().into_iter().flatten().find(|run| run["external_id"] == external_id)
            {
                return Ok(run.clone());
            }
        }
        api.once(Method::POST, &api.in_repository("check-runs"), Some(&body))
    })?;
    Ok(created["app"]["slug"].as_str().map(|slug| format!("{slug}[bot]")))
}

/// GitHub's short fields have refused characters of four bytes.
fn plain(text: &str, most: usize) -> String {
    shortened(&printable(&redacted(text)), most)
        .replace(|c: char| c.len_utf8() == 4, "\u{fffd}")
        .replace('@', "@\u{200b}")
}

fn annotation(annotation: &Annotation) -> Option<Value> {
    let (path, line) = annotation.place.as_ref()?;
    let level = if annotation.level == Level::Error { "failure" } else { "warning" };
    let (title, message) = (plain(&annotation.title, 200), plain(&annotation.message, 1_000));
    Some(
        json!({"path": path, "start_line": line, "end_line": line, "annotation_level": level, "title": title, "message": message}),
    )
}
