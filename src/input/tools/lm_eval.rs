//! The samples that lm-evaluation-harness writes with `--log_samples`.

use std::sync::Mutex;

use super::{Log, OpenedLog, Tool, digest, offer, own_id, set_id, set_score, spread};
use crate::input::file::OpenFile;
use crate::input::formats::json::{Object, Outline, Records};
use crate::input::part::{Run, time_in_path};
use crate::input::{Origin, Row, unfinished};
use crate::problem::{Problem, Result};
use crate::threads::lock;

pub struct LmEval;

/// What the path `<model>/samples_<task>_<time>.jsonl` says.
#[derive(Default)]
struct LmEvalLog {
    run: Run,
    model: String,
}

impl Tool for LmEval {
    fn name(&self) -> &'static str {
        "lm-eval"
    }

    fn document<'a>(&self, _: &'a OpenFile, outline: &'a Outline) -> Result<Option<OpenedLog<'a>>> {
        if outline.at("results").is_some() && outline.at("n-shot").is_some() {
            let problem = Problem::blended("this file holds only a total for each task");
            return Err(problem.help("run lm_eval with --log_samples, and gate the samples_*.jsonl beside this file"));
        }
        Ok(None)
    }

    fn is_record(&self, record: &Object) -> bool {
        ["doc_id", "doc", "filtered_resps"].iter().all(|mark| record.has(mark))
    }

    fn bare_records(&self, records: &Records, first: &Object) -> Result<Box<dyn Log>> {
        let source = records.file.source;
        let named = source.file_name().strip_prefix("samples_").and_then(|rest| rest.rsplit_once('_'));
        let named = named.and_then(|(task, stamp)| Some((task, stamp, time_in_path(stamp)?)));
        let planned = named.as_ref().and_then(|(task, stamp, _)| planned_documents(records.file, task, stamp));
        let mut flaw = None;
        if planned.is_some() || !first.has("filter") {
            let (rows, documents) = count_documents(records)?;
            if rows > documents && !first.has("filter") {
                let problem = Problem::blended("this file has a row for each filter, and does not say which is which");
                return Err(problem.help("run the task with one filter, or with a newer lm-eval, which names them"));
            }
            let planned = planned.filter(|planned| *planned > documents);
            flaw = planned
                .map(|planned| unfinished(format!("the file holds {documents} of the task's {planned} documents")));
        }
        let Some((task, _, time)) = named else { return Ok(Box::new(LmEvalLog::default())) };
        let model = source.name.rsplit('/').nth(1).unwrap_or_default().to_owned();
        Ok(Box::new(LmEvalLog { run: Run { task: task.to_owned(), time, flaw, ..Run::default() }, model }))
    }
}

/// The size of the whole task. Only the `results_<time>.json` beside the samples says.
fn planned_documents(file: &OpenFile, task: &str, stamp: &str) -> Option<u64> {
    let stamp = stamp.split_once(".json")?.0;
    let summary = std::fs::File::open(file.source.path()?.with_file_name(format!("results_{stamp}.json"))).ok()?;
    let summary = Outline::read(summary).ok()?;
    let (_, sizes) = summary.at("n-samples")?.members().iter().find(|(name, _)| name == task)?;
    sizes.count("original")
}

/// The number of rows, and of the documents that they are about.
fn count_documents(records: &Records) -> Result<(u64, u64)> {
    let positions = Mutex::new(Vec::new());
    records.preview(|sample| lock(&positions).push(xxhash_rust::xxh3::xxh3_64(sample.get("doc_id").0)))?;
    let positions = lock(&positions);
    let documents: foldhash::HashSet<_> = positions.iter().collect();
    Ok((positions.len() as u64, documents.len() as u64))
}

fn metric_names(sample: &Object) -> Vec<String> {
    if sample.has("metrics") {
        return sample.get("metrics").items().map(|name| name.text().into_owned()).collect();
    }
    // Older versions do not list the metrics, but write them last.
    let last_names = sample.names().skip_while(|name| *name != "filtered_resps").skip(1);
    last_names.filter(|name| !name.ends_with("_hash") && *name != "filter").map(str::to_owned).collect()
}

impl Log for LmEvalLog {
    fn run(&self) -> Run {
        self.run.clone()
    }

    fn fill(&self, sample: &Object, row: &mut Row) -> Result<()> {
        let metrics = metric_names(sample);
        metrics.iter().for_each(|name| set_score(name, &sample.get(name).text(), row));
        match &metrics[..] {
            [only] => row.put(Origin::Own, "correct", &*sample.get(only).text()),
            _ => row.clues.several_scorers = true,
        }
        let filter = if sample.has("filter") { sample.get("filter").text() } else { "none".into() };
        row.put(Origin::Own, "variant", &*filter);
        let document = sample.get("doc");
        spread(document, Origin::Metadata, row);
        set_id(&[document], || digest([document.text()]), row);
        // Two tasks may use the same ids for different cases. A digest of the document needs no such help.
        if own_id(&[document]).is_some() || !document.get("id").is_null() {
            row.scope.push_str(&self.run.task);
        }
        offer("model", &self.model, row);
        offer("task", &self.run.task, row);
        offer("time", &self.run.time, row);
        Ok(())
    }
}
