//! Files of any supported format, read as rows of the fields that were asked for.

mod cells;
mod delimited;
mod files;
mod join;
mod json;
mod names;
mod parquet;
mod parquet_column;
mod row;
mod scan;
mod stream;
mod survey;
mod table;
mod tools;
mod values;
mod workers;
mod xlsx;

use std::io::Read;
use std::panic::{AssertUnwindSafe, catch_unwind};

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

pub use files::{Folder, Globs, Source, Tree, split_fixed, tidy};
pub use join::Join;
pub use names::{Field, Fields};
pub use row::{Row, Sink, Taken};
pub use stream::decoded;
pub use survey::{Column, Survey};
pub use values::{Answer, answer, count, is_blank, number, plain_answer, utf8};
pub use workers::LeftOut;

use crate::problem::{Problem, Result};
use crate::threads;
use join::Lookup;
use workers::Worker;

/// Files up to this size go to one thread each; larger ones are shared by all.
const SMALL_FILE_BYTES: u64 = 1 << 20;
const PROGRESS_FROM_BYTES: u64 = 64 << 20;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Format {
    JsonLines,
    Json,
    Csv,
    Tsv,
    Xlsx,
    Parquet,
    Tool(&'static str),
}

impl Format {
    pub fn by_name() -> Vec<(&'static str, Format)> {
        use Format::*;
        let plain =
            [("jsonl", JsonLines), ("json", Json), ("csv", Csv), ("tsv", Tsv), ("xlsx", Xlsx), ("parquet", Parquet)];
        plain.into_iter().chain(tools::NAMES.iter().map(|name| (*name, Tool(name)))).collect()
    }
}

/// What a policy may say about where the rows are in its files.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Layout {
    pub format: Option<Format>,
    pub rows: Option<String>,
    pub sheet: Option<String>,
}

impl Layout {
    /// Whether a file may be read as `tool`'s. Naming a plain format turns the tools' readers off.
    fn allows(&self, tool: &str) -> bool {
        self.format.is_none_or(|format| matches!(format, Format::Tool(name) if name == tool))
    }

    /// Refuses to read a file as plain rows when it was said to be a tool's.
    fn allow_plain(&self) -> Result<()> {
        match self.format {
            Some(Format::Tool(tool)) => {
                Err(Problem::data(format!("this is not a file of {tool}")).help("remove `format`, or correct it"))
            }
            _ => Ok(()),
        }
    }
}

/// Files, and how to read them.
#[derive(Clone, Debug, Default)]
pub struct Input {
    pub sources: Vec<Source>,
    pub layout: Layout,
    /// The files to join, and the key.
    pub join: Option<(Vec<Source>, String)>,
}

/// One file being read.
struct Job<'a> {
    source: &'a Source,
    layout: &'a Layout,
    progress: &'a ProgressBar,
}

impl Input {
    pub fn of(sources: Vec<Source>) -> Self {
        Self { sources, ..Self::default() }
    }

    /// Gives every row to one of `sinks`, using a thread for each.
    pub fn read<S: Sink>(&self, fields: &Fields, sinks: &mut [S]) -> Result<LeftOut> {
        let mut fields = fields.clone();
        let join = self.join.as_ref().map(|(sources, key)| Lookup::read(sources, key, &mut fields)).transpose()?;
        let mut workers: Vec<_> =
            sinks.iter_mut().map(|sink| Worker::new(fields.clone(), sink, join.as_ref())).collect();
        let sized: Vec<_> =
            self.sources.iter().map(|source| (source, source.path.metadata().map_or(0, |file| file.len()))).collect();
        let progress = progress(sized.iter().map(|(_, size)| size).sum());
        let read = |source: &Source, workers: &mut [Worker]| {
            workers.iter_mut().for_each(|worker| worker.begin_file(source));
            Job { source, layout: &self.layout, progress: &progress }
                .read(workers)
                .map_err(|problem| problem.in_file(&source.name))
        };
        for run in sized.chunk_by(|a, b| a.1.max(b.1) <= SMALL_FILE_BYTES) {
            match run {
                [(source, _)] => read(source, &mut workers)?,
                _ => threads::share(&mut workers, run.iter().map(Ok), |worker, (source, _)| {
                    read(source, std::slice::from_mut(worker))
                })?,
            }
        }
        Ok(workers.into_iter().map(Worker::finish).fold(LeftOut::default(), LeftOut::merge))
    }
}

/// indicatif draws only on a terminal.
fn progress(bytes: u64) -> ProgressBar {
    match ProgressStyle::with_template("reading {bar:30} {decimal_bytes} of {decimal_total_bytes}") {
        Ok(style) if bytes >= PROGRESS_FROM_BYTES => {
            ProgressBar::new(bytes).with_style(style).with_finish(ProgressFinish::AndClear)
        }
        _ => ProgressBar::hidden(),
    }
}

impl Job<'_> {
    fn open(&self) -> Result<stream::Stream> {
        stream::open(&self.source.path, self.progress)
    }

    /// For a pass that only looks ahead, and so is no progress.
    fn preview(&self) -> Result<stream::Stream> {
        stream::open(&self.source.path, &ProgressBar::hidden())
    }

    fn extension(&self) -> String {
        let name = self.source.file_name().to_lowercase();
        name.trim_end_matches(".gz").rsplit_once('.').map(|(_, extension)| extension.to_owned()).unwrap_or_default()
    }

    /// Chooses the reader by the file's first bytes. The extension only settles what those leave open.
    fn read(&self, workers: &mut [Worker]) -> Result<()> {
        let mut head = Vec::new();
        self.preview()?.take(512).read_to_end(&mut head)?;
        let refuse = |message: &str, help: &str| Err(Problem::data(message).help(help));
        let is_table = matches!(self.layout.format, Some(Format::Csv | Format::Tsv))
            || matches!(&*self.extension(), "csv" | "tsv");
        let is_json =
            matches!(self.layout.format, Some(Format::Json | Format::JsonLines)) || self.extension().contains("json");
        match head.trim_ascii_start() {
            [] if head.len() < 512 => {
                refuse("the file is empty, so it has no rows", "run the evals again, or remove the file")
            }
            start if start.starts_with(b"version https://git-lfs") => refuse(
                "this is a Git LFS pointer, not the results",
                "run `git lfs pull`; in a workflow, give actions/checkout `lfs: true`",
            ),
            [b'P', b'K', 3, 4, ..] if tools::inspect::is_log(self) => tools::inspect::read_zip(self, workers),
            [b'P', b'K', 3, 4, ..] => self.guarded(|| xlsx::read(self, workers)),
            [b'P', b'A', b'R', b'1', ..] => self.guarded(|| parquet::read(self, workers)),
            [0xd0, 0xcf, 0x11, 0xe0, ..] => {
                refuse("this is an old or password-protected workbook", "save it as .xlsx, without a password")
            }
            start if memchr::memchr_iter(0, start).count() > 2 => {
                refuse("this is not text, xlsx or Parquet", "if it is text, save it as UTF-8")
            }
            _ if matches!(self.layout.format, Some(Format::Xlsx | Format::Parquet)) => {
                refuse("this file is text", "remove `format`, or correct it")
            }
            [b'{', b'"', ..] => json::read(self, workers),
            [b'{' | b'[', ..] if !is_table => json::read(self, workers),
            [b'<', ..] if !is_table => tools::junit::read(self, workers),
            _ if is_json && !is_table => json::read(self, workers),
            _ => delimited::read(self, workers),
        }
    }

    /// The libraries for binary formats can panic on a damaged file.
    fn guarded(&self, read: impl FnOnce() -> Result<()>) -> Result<()> {
        self.layout.allow_plain()?;
        catch_unwind(AssertUnwindSafe(read)).unwrap_or_else(|_| Err(damaged("its structure is not valid")))
    }
}

fn damaged(reason: impl std::fmt::Display) -> Problem {
    Problem::data(format!("the file is damaged: {reason}")).help("write or export it again")
}
