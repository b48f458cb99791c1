//! CSV and TSV, with any usual separator.

use std::io::{Cursor, Read};

use csv::ByteRecord;

use super::stream::{self, Chunk};
use super::table::{self, Columns, Shape};
use super::tools::promptfoo_csv;
use super::workers::Worker;
use super::{Fields, Format, Job, damaged};
use crate::problem::{Problem, Result};
use crate::threads;

/// Room for a title and a header whose cells hold whole prompts.
const HEAD_BYTES: usize = 1 << 20;

struct Header {
    separator: u8,
    names: ByteRecord,
    /// Where the rows start.
    end: usize,
}

pub fn read(job: &Job, workers: &mut [Worker]) -> Result<()> {
    let (mut stream, mut head) = (job.open()?, Vec::new());
    stream.by_ref().take(HEAD_BYTES as u64).read_to_end(&mut head)?;
    let Some(Header { separator, names, end }) =
        workers.first().and_then(|worker| header(job, &head, worker.row.fields()))
    else {
        return Ok(());
    };
    let first_row = parser(&head[end..], separator).into_byte_records().next().and_then(Result::ok);
    let wide = job
        .layout
        .allows(promptfoo_csv::NAME)
        .then(|| promptfoo_csv::Wide::recognize(&names, first_row.as_ref()))
        .flatten();
    if wide.is_none() {
        job.layout.allow_plain()?;
    }
    let line = 1 + stream::newlines(&head[..end]);
    let rows = Cursor::new(head.split_off(end)).chain(stream);
    let chunks = stream::chunks(rows, line, |bytes| scan(bytes, separator).last_row_end);
    threads::share(workers, chunks, |worker, chunk| match &wide {
        Some(wide) => read_chunk(&chunk, separator, wide, worker),
        None => read_chunk(&chunk, separator, &Columns::new(&names, &mut worker.row, separator == b';'), worker),
    })
}

fn parser(bytes: &[u8], separator: u8) -> csv::Reader<&[u8]> {
    csv::ReaderBuilder::new().delimiter(separator).has_headers(false).flexible(true).from_reader(bytes)
}

fn read_chunk(chunk: &Chunk, separator: u8, shape: &impl Shape, worker: &mut Worker) -> Result<()> {
    let (mut parser, mut record) = (parser(&chunk.bytes, separator), ByteRecord::new());
    let mut start = 0;
    while parser.read_byte_record(&mut record).map_err(damaged)? {
        let end = parser.position().byte() as usize;
        let position = || {
            chunk.position(start + chunk.bytes[start..].iter().take_while(|byte| matches!(byte, b'\r' | b'\n')).count())
        };
        // The parser would take the rest of the file as one cell.
        if end == chunk.bytes.len() && scan(&chunk.bytes[start..], separator).is_open {
            return Err(Problem::data("a quote opens here and is never closed")
                .help("close it, and double any quote inside a value")
                .at(position()));
        }
        shape.emit(&record, worker, &position)?;
        start = end;
    }
    Ok(())
}

/// The separator that gives the most wanted fields, then the most rows as wide as the header.
fn header(job: &Job, head: &[u8], fields: &Fields) -> Option<Header> {
    let is_tsv = job.layout.format == Some(Format::Tsv) || job.extension() == "tsv";
    let attempt = |separator: u8| {
        let (mut parser, mut record) = (parser(head, separator), ByteRecord::new());
        let (mut records, mut ends) = (Vec::new(), Vec::new());
        while records.len() < table::ROWS_SEARCHED && parser.read_byte_record(&mut record).ok()? {
            // Excel may start a file with `sep=;`.
            if table::filled(&record) > 0 && !(records.is_empty() && record.as_slice().starts_with(b"sep=")) {
                records.push(record.clone());
                ends.push(parser.position().byte() as usize);
            }
        }
        let (index, named) = table::find_header(&records, fields)?;
        let width = records[index].len();
        let as_wide = records[index..].iter().filter(|record| width > 1 && record.len() == width).count();
        Some(((named, as_wide, width), Header { separator, names: records.swap_remove(index), end: ends[index] }))
    };
    // Of equals, the last wins.
    let separators = if is_tsv { *b"|;,\t" } else { *b"|\t;," };
    separators.into_iter().filter_map(attempt).max_by_key(|(score, _)| *score).map(|(_, header)| header)
}

struct Scan {
    last_row_end: Option<usize>,
    is_open: bool,
}

/// Follows the quotes from the start of a row, as the parser would: one opens only at the start of a cell.
fn scan(bytes: &[u8], separator: u8) -> Scan {
    let row_end = |from: usize, to: usize| memchr::memrchr2(b'\n', b'\r', &bytes[from..to]).map(|at| from + at + 1);
    let (mut last_row_end, mut outside_from) = (None, 0);
    let mut quotes = memchr::memchr_iter(b'"', bytes);
    while let Some(open) = quotes.next() {
        if open > 0 && ![separator, b'\n', b'\r'].contains(&bytes[open - 1]) {
            continue;
        }
        last_row_end = row_end(outside_from, open).or(last_row_end);
        outside_from = loop {
            match quotes.next() {
                None => return Scan { last_row_end, is_open: true },
                Some(close) if bytes.get(close + 1) == Some(&b'"') => drop(quotes.next()),
                Some(close) => break close + 1,
            }
        };
    }
    Scan { last_row_end: row_end(outside_from, bytes.len()).or(last_row_end), is_open: false }
}
