//! The check run. It only presents the report: GitHub may attach it to any suite, so the job is what to require.

use http::Method;
use octocrab::params::checks::{
    CheckRunConclusion, CheckRunOutput, CheckRunOutputAnnotation, CheckRunOutputAnnotationLevel, CheckRunStatus,
};
use serde_json::json;

use super::api::{Api, Failure};
use super::event::variable;
use super::runner::{Annotation, Level, redacted};
use super::{Destination, digest};
use crate::report::Report;
use crate::report::v1::VerdictName;
use crate::text::{printable, shortened};

const ANNOTATIONS_PER_REQUEST: usize = 50;

/// Returns the login of the app that the token belongs to, if GitHub says.
pub(super) fn create(
    api: &Api,
    report: &Report,
    target: &Destination,
    summary: &str,
    annotations: &[Annotation],
) -> Result<Option<String>, Failure> {
    let conclusion = match (report.verdict, report.exit_code) {
        (VerdictName::Pass, 0) => CheckRunConclusion::Success,
        (VerdictName::Hold, 0) => CheckRunConclusion::Neutral,
        _ => CheckRunConclusion::Failure,
    };
    let name = if target.key.is_empty() {
        "evalgate report".to_owned()
    } else {
        format!("evalgate report ({})", plain(&target.key, 150))
    };
    let external_id = format!("evalgate-{}-{}-{}", digest(&target.key), target.run.0, target.run.1);
    let output = CheckRunOutput {
        title: plain(&report.headline(|_, word| word), 200),
        summary: summary.to_owned(),
        annotations: annotations.iter().filter_map(annotation).take(ANNOTATIONS_PER_REQUEST).collect(),
        text: None,
        images: Vec::new(),
    };
    // octocrab's own call for this would drop the reply's rate-limit headers, which `Api` waits on.
    let mut body = json!({
        "name": name,
        "head_sha": target.sha,
        "external_id": external_id,
        "status": CheckRunStatus::Completed,
        "conclusion": conclusion,
        "output": output,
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

fn annotation(annotation: &Annotation) -> Option<CheckRunOutputAnnotation> {
    let (path, line) = annotation.place.clone()?;
    let line = u32::try_from(line).ok()?;
    Some(CheckRunOutputAnnotation {
        path,
        start_line: line,
        end_line: line,
        annotation_level: match annotation.level {
            Level::Error => CheckRunOutputAnnotationLevel::Failure,
            Level::Warning => CheckRunOutputAnnotationLevel::Warning,
        },
        title: Some(plain(&annotation.title, 200)),
        message: plain(&annotation.message, 1_000),
        start_column: None,
        end_column: None,
        raw_details: None,
    })
}
