//! Inspect AI logs: `.json`, and `.eval`, which is a zip with a file for each sample.

use std::fs::File;
use std::io::{BufReader, Read};

use zip::ZipArchive;

use super::{Found, Records, digest, set_id, set_score, spread, unfinished};
use crate::input::json::{Cursor, Json, Object, Outline};
use crate::input::row::Origin;
use crate::input::stream::{self, MOST_ROW_BYTES};
use crate::input::workers::Worker;
use crate::input::{Job, Row, damaged};
use crate::problem::{Position, Problem, Result};
use crate::text::quoted;
use crate::threads;

pub const NAME: &str = "inspect";

struct Log {
    model: String,
    task: String,
    created: String,
    scorers: u64,
    /// The dataset gave no ids, so Inspect numbered the samples.
    numbered: bool,
}

type Archive = ZipArchive<BufReader<File>>;

pub fn document<'a>(_: &Job, outline: &'a Outline) -> Result<Option<Found<'a>>> {
    if outline.at("eval.task").is_none() || outline.at("eval.model").is_none() {
        return Ok(None);
    }
    let samples = outline.list("samples");
    let log = Log::read(outline, samples.map_or(0, |samples| samples.len))?;
    Ok(Some((samples.into_iter().collect(), Box::new(log))))
}

fn open(job: &Job) -> Result<Archive> {
    ZipArchive::new(BufReader::new(File::open(&job.source.path)?)).map_err(damaged)
}

pub fn is_log(job: &Job) -> bool {
    job.extension() == "eval" || open(job).is_ok_and(|archive| archive.index_for_name("_journal/start.json").is_some())
}

pub fn read_zip(job: &Job, workers: &mut [Worker]) -> Result<()> {
    let mut archive = open(job)?;
    let is_sample = |index: &usize| {
        archive
            .name_for_index(*index)
            .is_some_and(|name| name.is_ok_and(|name| name.starts_with("samples/") && name.ends_with(".json")))
    };
    let samples: Vec<usize> = (0..archive.len()).filter(is_sample).collect();
    let header = archive
        .index_for_name("header.json")
        .ok_or_else(|| unfinished("the log has no header, as when a run is killed"))?;
    if archive.decompressed_size().is_some_and(|size| {
        size > u128::from(stream::most_unpacked(job.source.path.metadata().map_or(0, |file| file.len())))
    }) {
        return Err(stream::unpacks_too_far());
    }
    let log = Log::read(&Outline::read(&member(&mut archive, header)?[..])?, samples.len() as u64)?;
    let mut readers: Vec<_> = workers.iter_mut().map(|worker| (worker, None)).collect();
    threads::share(
        &mut readers,
        (1..).map(Position::Row).zip(samples).map(Ok),
        |(worker, archive), (position, index)| {
            let archive = match archive {
                Some(archive) => archive,
                None => archive.insert(open(job)?),
            };
            let sample = member(archive, index).map_err(|problem| problem.at(position))?;
            super::fill(
                &log,
                &Object::read(&mut Cursor::new(&sample, 0)).map_err(|expected| Problem::from(expected).at(position))?,
                &mut worker.row,
            );
            worker.emit(|| position)
        },
    )
}

fn member(archive: &mut Archive, index: usize) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    match archive.by_index(index).map_err(damaged)?.take(MOST_ROW_BYTES as u64).read_to_end(&mut bytes)? {
        MOST_ROW_BYTES => Err(stream::row_too_long()),
        _ => Ok(bytes),
    }
}

impl Log {
    /// Refuses a log whose `samples` are not the whole planned run.
    fn read(header: &Outline, samples: u64) -> Result<Log> {
        let text = |path| header.scalar(path).text().into_owned();
        let count = |path| text(path).parse::<u64>().ok();
        let ids = header.list("eval.dataset.sample_ids");
        let planned = ids
            .map(|ids| ids.len * count("eval.config.epochs").unwrap_or(1))
            .or(count("results.total_samples"))
            .unwrap_or(0);
        let has_limit = header.list("eval.config.limit").is_some() || count("eval.config.limit").is_some();
        if text("status") != "success" {
            return Err(unfinished(format!("the log's status is {}", quoted(text("status")))));
        } else if samples == 0 {
            return Err(Problem::data("this log holds a score but no samples, so it has no rows")
                .help("run it again with `log_samples` on"));
        } else if samples < planned {
            return Err(unfinished(format!("the log holds {samples} of {planned} samples")));
        } else if has_limit && ids.map(|ids| ids.len) != count("eval.dataset.samples") {
            return Err(unfinished(format!(
                "`limit` stopped it before the end of the {} samples",
                text("eval.dataset.samples")
            )));
        }
        let within = |id: Json| {
            id.text()
                .parse()
                .is_ok_and(|id: u64| id >= 1 && count("eval.dataset.samples").is_none_or(|samples| id <= samples))
        };
        Ok(Log {
            model: text("eval.model"),
            task: text("eval.task"),
            created: text("eval.created"),
            scorers: header.list("eval.scorers").map_or(0, |scorers| scorers.len),
            numbered: ids.is_none_or(|ids| ids.head().all(within)),
        })
    }
}

fn score(value: Json) -> String {
    match &*value.text() {
        "C" => "1",
        "P" => "0.5",
        "I" | "N" => "0",
        other => other,
    }
    .to_owned()
}

/// What the sample asks. Chat messages carry random ids, so only their content counts.
fn question(sample: &Object) -> Vec<String> {
    let messages: Vec<_> = sample.get("input").items().map(|message| message.get("content")).collect();
    let input = if messages.is_empty() { vec![sample.get("input")] } else { messages };
    let mut choices: Vec<_> = sample.get("choices").items().map(|choice| choice.text().into_owned()).collect();
    choices.sort();
    let flat =
        |part: Json| if part.is_string() { part.text().into_owned() } else { part.text().split_whitespace().collect() };
    input.into_iter().map(flat).chain(choices).collect()
}

impl Records for Log {
    fn fill(&self, sample: &Object, row: &mut Row) {
        row.marks.crashed = !sample.get("error").is_null();
        let mut scores = Vec::new();
        for (scorer, result) in sample.get("scores").members() {
            match result.get("value") {
                parts if parts.is_object() => {
                    scores.extend(parts.members().map(|(part, value)| (format!("{scorer}.{part}"), score(value))))
                }
                value => scores.push((scorer.into_owned(), score(value))),
            }
        }
        scores.iter().for_each(|(name, value)| set_score(name, value, row));
        row.marks.several_scorers = self.scorers > 1 || scores.len() > 1;
        if !row.marks.several_scorers {
            row.put(
                Origin::Own,
                "correct",
                if row.marks.crashed { "0" } else { scores.first().map_or("", |(_, value)| value) },
            );
        }
        row.put(Origin::Own, "variant", &self.model);
        if !self.numbered || sample.get("id").is_string() {
            row.put(Origin::Own, "id", &*sample.get("id").text());
        }
        spread(sample.get("metadata"), Origin::Metadata, row);
        set_id(&[sample.get("metadata")], || digest(question(sample)), row);
        let started = sample.get("started_at").text();
        row.put(Origin::Fallback, "time", if started.is_empty() { &self.created } else { &*started });
        row.put(Origin::Fallback, "task", &self.task);
        row.put(Origin::Fallback, "case_id", &*sample.get("id").text());
    }
}
