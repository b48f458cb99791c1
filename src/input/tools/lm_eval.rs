//! The samples that lm-evaluation-harness writes with `--log_samples`.

use super::{Found, Records, digest, gathered, set_id, set_score, spread};
use crate::input::json::{Object, Outline};
use crate::input::row::Origin;
use crate::input::{Job, Row};
use crate::problem::{Problem, Result};

pub const NAME: &str = "lm-eval";
pub const MARKS: &[&str] = &["doc_id", "doc", "filtered_resps"];

/// What the path `<model>/samples_<task>_<time>.jsonl` says.
#[derive(Default)]
struct Run {
    model: String,
    task: String,
    time: String,
}

pub fn document<'a>(job: &Job, outline: &'a Outline) -> Result<Option<Found<'a>>> {
    if outline.at("results").is_some() && outline.at("n-shot").is_some() {
        let problem = Problem::blended("this file holds only a total for each task");
        return Err(problem.help("run lm_eval with --log_samples, and gate the samples_*.jsonl beside this file"));
    }
    gathered(outline, MARKS).map(|samples| Ok((vec![samples], lines(job, &Object::default())?))).transpose()
}

pub fn lines(job: &Job, _: &Object) -> Result<Box<dyn Records>> {
    let named = || {
        let (task, stamp) = job.source.file_name().strip_prefix("samples_")?.rsplit_once('_')?;
        let time = jiff::civil::DateTime::strptime("%Y-%m-%dT%H-%M-%S", stamp.get(..19)?).ok()?.to_string();
        Some(Run {
            model: job.source.name.rsplit('/').nth(1).unwrap_or_default().to_owned(),
            task: task.to_owned(),
            time,
        })
    };
    Ok(Box::new(named().unwrap_or_default()))
}

impl Records for Run {
    fn fill(&self, sample: &Object, row: &mut Row) {
        // Older versions do not list the metrics, but write them last.
        let unlisted = sample
            .names()
            .skip_while(|name| *name != "filtered_resps")
            .skip(1)
            .filter(|name| !name.ends_with("_hash") && *name != "filter");
        let metrics: Vec<String> = match sample.has("metrics") {
            true => sample.get("metrics").items().map(|name| name.text().into_owned()).collect(),
            false => unlisted.map(str::to_owned).collect(),
        };
        metrics.iter().for_each(|name| set_score(name, &sample.get(name).text(), row));
        match &metrics[..] {
            [only] => row.put(Origin::Own, "correct", &*sample.get(only).text()),
            _ => row.marks.several_scorers = true,
        }
        row.put(
            Origin::Own,
            "variant",
            if sample.has("filter") { sample.get("filter").text() } else { "none".into() }.as_bytes(),
        );
        spread(sample.get("doc"), Origin::Metadata, row);
        set_id(&[sample.get("doc")], || digest([sample.get("doc").text()]), row);
        for (name, value) in [("model", &self.model), ("task", &self.task), ("time", &self.time)] {
            if !value.is_empty() {
                row.put(Origin::Fallback, name, value);
            }
        }
    }
}
