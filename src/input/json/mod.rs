//! JSON and JSON Lines: finding the records, and sharing them among threads.

mod columns;
mod cursor;
mod outline;
mod project;
mod raw;

use std::io::{self, Read};

pub use cursor::Cursor;
pub use outline::{List, Outline};
pub use raw::{Json, Object};

use super::names::Key;
use super::stream::{self, Chunk};
use super::tools::{self, Records};
use super::workers::Worker;
use super::{Fields, Format, Job};
use crate::problem::{Position, Problem, Result};
use crate::text::{list, loose, quoted, suggest};
use crate::threads;
use cursor::Parsed;

/// Where plain documents usually keep their rows, if they have several lists.
const USUAL_LISTS: &[&str] = &["rows", "results", "data", "records", "simulations", "samples", "cases", "items"];

pub(super) fn read(job: &Job, workers: &mut [Worker]) -> Result<()> {
    let is_named_so = job.layout.format == Some(Format::JsonLines) || matches!(&*job.extension(), "jsonl" | "ndjson");
    let Some(first) = outline::first_line_of_many(job.preview()?, is_named_so)? else {
        return read_document(job, workers);
    };
    let records = tools::for_lines(job, &Json(&first).object())?;
    threads::share(workers, lines(job.open()?), |worker, chunk| read_chunk(chunk, records.as_deref(), worker))
}

/// Chunks of JSON Lines. They end before a `{` that starts a line, so that indented records stay whole.
fn lines(stream: impl Read + Send) -> impl Iterator<Item = Result<Chunk>> + Send {
    let record_start = |bytes: &[u8]| {
        memchr::memmem::rfind(bytes, b"\n{")
            .or_else(|| memchr::memrchr2(b'\n', b'\r', bytes).filter(|_| bytes[0] != b'{' || bytes[1] == b'"'))
    };
    stream::chunks(stream, 1, move |bytes| record_start(bytes).map(|newline| newline + 1))
}

/// Looks at each record of a JSON Lines file before it is read.
pub(super) fn preview_lines(job: &Job, look: impl Fn(Object) + Sync) -> Result<()> {
    threads::share(&mut vec![(); threads::count()], lines(job.preview()?), |(), chunk| {
        each_record(&chunk, |cursor, _| Object::read(cursor).map(&look).map(Ok))
    })
}

fn read_document(job: &Job, workers: &mut [Worker]) -> Result<()> {
    let outline = Outline::read(job.preview()?)?;
    if let Some((lists, records)) = tools::for_document(job, &outline)? {
        return lists.into_iter().try_for_each(|list| read_list(job, list, Some(&*records), workers));
    }
    let Some(worker) = workers.first_mut() else { return Ok(()) };
    match find_rows(&outline, job.layout.rows.as_deref(), worker.row.fields())? {
        Outline::List(list) => read_list(job, list, None, workers),
        table if columns::is_column_wise(table) => columns::read(job, table, worker),
        _ => {
            let (mut stream, mut bytes) = (job.open()?, Vec::new());
            if stream.by_ref().take(stream::MOST_ROW_BYTES as u64).read_to_end(&mut bytes)? == stream::MOST_ROW_BYTES {
                return Err(stream::row_too_long());
            }
            read_chunk(Chunk { bytes: bytes.into(), line: 1 }, None, worker)
        }
    }
}

/// The list of rows, or else the document itself: a table by columns, or one row.
fn find_rows<'a>(outline: &'a Outline, asked: Option<&str>, fields: &Fields) -> Result<&'a Outline> {
    let lists = outline.lists_of_objects();
    let paths = lists.iter().map(|(path, _)| path.as_str());
    if let Some(asked) = asked {
        let found =
            outline.at(asked).filter(|found| matches!(found, Outline::List(_)) || columns::is_column_wise(found));
        let help = || {
            if lists.is_empty() { "remove `rows`".to_owned() } else { suggest(asked, "the lists are", paths.clone()) }
        };
        return found
            .ok_or_else(|| Problem::data(format!("there is no list of rows at {}", quoted(asked))).help(help()));
    }
    let scalars = outline.members().iter().filter(|(_, value)| matches!(value, Outline::Scalar(_)));
    let own_fields = fields.found_among(scalars.map(|(name, _)| name.as_bytes()));
    let named =
        |list: &Outline| list.first().map_or(0, |first| fields.found_among(first.object().names().map(str::as_bytes)));
    let is_usual = |path: &str| USUAL_LISTS.contains(&loose(path).rsplit('.').next().unwrap_or_default());
    let score = |(path, list): &(String, &Outline)| (is_usual(path), named(list));
    let best: Vec<_> = lists.iter().filter(|list| Some(score(list)) == lists.iter().map(score).max()).collect();
    match best[..] {
        [] => Ok(outline),
        [(_, list), ..] if own_fields >= 2 && own_fields > named(list) => Ok(outline),
        [(_, list)] => Ok(list),
        _ => Err(Problem::data(format!(
            "the lists {} could each hold the rows",
            list(best.iter().map(|(path, _)| quoted(path)), 6)
        ))
        .help("name one with `results.rows` or --rows")),
    }
}

fn read_list(job: &Job, list: &List, records: Option<&dyn Records>, workers: &mut [Worker]) -> Result<()> {
    let mut parts = Parts { stream: job.open()?, offset: 0 };
    let chunks = list.parts.iter().map(|part| Ok(Chunk { bytes: parts.read(&part.bytes)?.into(), line: part.line }));
    threads::share(workers, chunks, |worker, chunk| read_chunk(chunk, records, worker))
}

/// Reads stretches of a stream, in order.
struct Parts {
    stream: stream::Stream,
    offset: u64,
}

impl Parts {
    fn read(&mut self, range: &std::ops::Range<u64>) -> Result<Vec<u8>> {
        io::copy(&mut self.stream.by_ref().take(range.start - self.offset), &mut io::sink())?;
        self.offset = range.end;
        let mut bytes = Vec::new();
        stream::read_more(&mut self.stream, &mut bytes, (range.end - range.start) as usize)?;
        Ok(bytes)
    }
}

fn read_chunk(chunk: Chunk, records: Option<&dyn Records>, worker: &mut Worker) -> Result<()> {
    worker.row.borrow_from(&chunk);
    each_record(&chunk, |cursor, position| {
        match records {
            None => project::project(cursor, Key::ROOT, &mut worker.row)?,
            Some(records) => tools::fill(records, &Object::read(cursor)?, &mut worker.row),
        }
        Ok(worker.emit(position))
    })
}

/// Calls `take` at the start of each record. It returns the parser's error, or else its own.
#[inline]
fn each_record(
    chunk: &Chunk,
    mut take: impl FnMut(&mut Cursor, &dyn Fn() -> Position) -> Parsed<Result<()>>,
) -> Result<()> {
    let mut cursor = Cursor::new(&chunk.bytes, 0);
    loop {
        cursor.peek();
        let start = cursor.at;
        let position = || chunk.position(start);
        match chunk.bytes[start..] {
            [b'{', ..] => take(&mut cursor, &position).map_err(|expected| Problem::from(expected).at(position()))??,
            [] => return Ok(()),
            [b',', ..] => cursor.at += 1,
            // Files that were glued together keep their byte order marks.
            [0xef, 0xbb, 0xbf, ..] => cursor.at += 3,
            _ => {
                return Err(Problem::data("this row is not a JSON object")
                    .help(r#"a row looks like {"id": 1, "correct": true}"#)
                    .at(position()));
            }
        }
    }
}
