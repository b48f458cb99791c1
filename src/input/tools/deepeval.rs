//! DeepEval's test runs.

use super::{Found, Records, digest, set_id, set_score, set_verdict, spread};
use crate::input::json::{Json, Object, Outline};
use crate::input::row::Origin;
use crate::input::{Job, Row};
use crate::problem::Result;

pub const NAME: &str = "deepeval";

struct Run {
    model: String,
    /// Only the file's name has one.
    time: Option<String>,
}

pub fn document<'a>(job: &Job, outline: &'a Outline) -> Result<Option<Found<'a>>> {
    let run = outline.at("testRunData").unwrap_or(outline);
    let lists: Vec<_> =
        ["testCases", "conversationalTestCases"].into_iter().filter_map(|name| run.list(name)).collect();
    if lists.is_empty() || (lists.len() == 1 && run.at("metricsScores").is_none()) {
        return Ok(None);
    }
    let stamp = job.source.file_name().trim_start_matches("test_run_").get(..15);
    let time = stamp
        .and_then(|stamp| jiff::civil::DateTime::strptime("%Y%m%d_%H%M%S", stamp).ok())
        .map(|time| time.to_string());
    Ok(Some((lists, Box::new(Run { model: run.scalar("hyperparameters.model").text().into_owned(), time }))))
}

impl Records for Run {
    fn fill(&self, case: &Object, row: &mut Row) {
        let metrics: Vec<_> = case.get("metricsData").items().map(Json::object).collect();
        // Without `ignore_errors`, a metric that raised leaves no error, only no score.
        row.marks.crashed = metrics.iter().any(|metric| !metric.get("error").is_null() || !metric.has("score"));
        let is_checked = !metrics.is_empty() && !case.get("success").is_null();
        set_verdict((is_checked || row.marks.crashed).then_some(case.get("success").0 == b"true"), row);
        metrics.iter().for_each(|metric| set_score(&metric.get("name").text(), &metric.get("score").text(), row));
        let metadata = case.get(if case.has("metadata") { "metadata" } else { "additionalMetadata" });
        spread(metadata, Origin::Metadata, row);
        // A name that starts with `test_` is a position or a pytest function, not the case's own.
        let name = case.get("name").text();
        let first_turn = case.get("turns").items().next().unwrap_or_default();
        let asked = [case.get("input"), case.get("scenario"), first_turn.get("content"), first_turn.get("input")];
        set_id(
            &[metadata],
            || {
                if name.is_empty() || name.starts_with("test_") {
                    digest(asked.map(Json::text))
                } else {
                    name.to_string()
                }
            },
            row,
        );
        row.put(Origin::Fallback, "variant", if self.model.is_empty() { "default" } else { &self.model });
        self.time.iter().for_each(|time| row.put(Origin::Fallback, "time", time));
    }
}
