//! CSV and TSV, with any usual separator.

use std::io::{Cursor, Read};

use super::cells::{self, Stop};
use super::stream::{self, Chunk};
use super::table::{self, Columns, Shape, Texts};
use super::tools::promptfoo_csv::{self, Wide};
use super::workers::Worker;
use super::{Fields, Format, Job};
use crate::problem::{Problem, Result};
use crate::threads;

/// Room for a title and a header whose cells hold whole prompts.
const HEAD_BYTES: u64 = 1 << 20;

struct Header {
    separator: u8,
    names: Texts,
    first_row: Option<Texts>,
    /// Where the rows start.
    end: usize,
}

pub fn read(job: &Job, workers: &mut [Worker]) -> Result<()> {
    let (mut stream, mut head) = (job.open()?, Vec::new());
    stream.by_ref().take(HEAD_BYTES).read_to_end(&mut head)?;
    let found = workers
        .first()
        .and_then(|worker| header(job, &head, worker.row.fields()))
        .filter(|header| header.end < HEAD_BYTES as usize);
    let no_header = || {
        Problem::data("there is no header in the first 1 MB")
            .help("start the table with a row of column names, and close each quote")
    };
    let Header { separator, names, first_row, end } = found.ok_or_else(no_header)?;
    let wide = job.layout.allows(promptfoo_csv::NAME).then(|| Wide::recognize(&names, first_row.as_ref())).flatten();
    if wide.is_none() {
        job.layout.allow_plain()?;
    }
    let line = 1 + stream::newlines(&head[..end]);
    let rows = Cursor::new(head.split_off(end)).chain(stream);
    let chunks = stream::chunks(rows, line, |bytes| cells::last_record_end(bytes, separator));
    threads::share(workers, chunks, |worker, chunk| match &wide {
        Some(wide) => read_chunk(&chunk, separator, wide, worker),
        None => read_chunk(&chunk, separator, &Columns::new(&names, &mut worker.row, separator == b';'), worker),
    })
}

fn read_chunk(chunk: &Chunk, separator: u8, shape: &impl Shape, worker: &mut Worker) -> Result<()> {
    worker.row.borrow_from(chunk);
    let read = cells::each_record(&chunk.bytes, separator, |record, bytes| {
        shape.emit(record, worker, &|| chunk.position(bytes.start))
    });
    read.map_err(|stop| match stop {
        Stop::Taker(problem) => problem,
        Stop::OpenQuote(at) => Problem::data("a quote opens here and is never closed")
            .help("close it, and double any quote inside a value")
            .at(chunk.position(at)),
        Stop::TooWide(at) => Problem::data("this row has more than the limit of 20,000 cells")
            .help("check the line ends")
            .at(chunk.position(at)),
    })
}

/// The separator that gives the most wanted fields, then the most rows as wide as the header.
fn header(job: &Job, head: &[u8], fields: &Fields) -> Option<Header> {
    let attempt = |separator: u8| {
        let (mut records, mut ends) = (Vec::new(), Vec::new());
        // Whatever stops this early is reported when the rows are read.
        let _ = cells::each_record(head, separator, |record, bytes| {
            let record = table::texts(record);
            // Excel may start a file with `sep=;`.
            if table::filled(&record) > 0 && !(records.is_empty() && record[0].starts_with(b"sep=")) {
                records.push(record);
                ends.push(bytes.end);
            }
            if records.len() < table::ROWS_SEARCHED { Ok(()) } else { Err(()) }
        });
        let (index, named) = table::find_header(&records, fields)?;
        let width = records[index].len();
        let as_wide = records[index..].iter().filter(|record| width > 1 && record.len() == width).count();
        let mut from_header = records.into_iter().skip(index);
        Some((
            (named, as_wide, width),
            Header { separator, names: from_header.next()?, first_row: from_header.next(), end: ends[index] },
        ))
    };
    // Of equals, the last wins.
    let separators =
        if job.layout.format == Some(Format::Tsv) || job.extension() == "tsv" { *b"|;,\t" } else { *b"|\t;," };
    separators.into_iter().filter_map(attempt).max_by_key(|(score, _)| *score).map(|(_, header)| header)
}
