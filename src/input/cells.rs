//! Splits delimited text into records of cells, without copying it.

use std::borrow::Cow;

use super::scan::{Marks, equal};

const MOST_CELLS: usize = 20_000;

/// A cell as it is written.
#[derive(Clone, Copy, Debug, Default)]
pub struct Cell<'a> {
    written: &'a [u8],
    /// It starts with a quote, and has more than the closing one to take out.
    is_escaped: bool,
}

impl<'a> Cell<'a> {
    #[inline]
    pub fn plain(text: &'a [u8]) -> Self {
        Self { written: text, is_escaped: false }
    }

    #[inline]
    pub fn text(self) -> Cow<'a, [u8]> {
        if self.is_escaped { unescaped(self.written).into() } else { self.written.trim_ascii().into() }
    }
}

fn unescaped(written: &[u8]) -> Vec<u8> {
    let close = closing_quote(written, 0).map_or(written.len(), |(close, _)| close);
    let pieces: Vec<&[u8]> = written[1..close].split(|byte| *byte == b'"').step_by(2).collect();
    [&pieces.join(&b'"'), written.get(close + 1..).unwrap_or_default()].concat().trim_ascii().to_vec()
}

/// Where the quote at `open` closes, and whether there are doubled quotes on the way.
#[inline]
fn closing_quote(bytes: &[u8], open: usize) -> Option<(usize, bool)> {
    let (mut quotes, mut has_doubled) = (Marks::new(bytes, open + 1, |block| equal(block, b'"')), false);
    loop {
        let close = quotes.next()?;
        if bytes.get(close + 1) != Some(&b'"') {
            return Some((close, has_doubled));
        }
        has_doubled = quotes.next().is_some();
    }
}

/// A quote opens only at the start of a cell; `5" nail` is plain text.
#[inline]
fn opens(bytes: &[u8], quote: usize, separator: u8) -> bool {
    bytes[..quote].iter().rfind(|byte| **byte != b' ').is_none_or(|before| [separator, b'\n', b'\r'].contains(before))
}

/// The end of the last whole record in `bytes`, which start with a record.
pub fn last_record_end(bytes: &[u8], separator: u8) -> Option<usize> {
    let end_in = |from: usize, to: usize| memchr::memrchr2(b'\n', b'\r', &bytes[from..to]).map(|at| from + at + 1);
    let (mut last, mut outside_from, mut from) = (None, 0, 0);
    while let Some(quote) = memchr::memchr(b'"', &bytes[from..]).map(|at| from + at) {
        from = quote + 1;
        if opens(bytes, quote, separator) {
            last = end_in(outside_from, quote).or(last);
            let Some((close, _)) = closing_quote(bytes, quote) else { return last };
            (outside_from, from) = (close + 1, close + 1);
        }
    }
    end_in(outside_from, bytes.len()).or(last)
}

/// Why splitting stopped before the end.
pub enum Stop<E> {
    /// A quote at this offset is never closed, or is closed by what must be a later row's quote.
    OpenQuote(usize),
    /// The record at this offset has too many cells to be one.
    TooWide(usize),
    Taker(E),
}

/// Gives `take` each record, and the range of bytes that it spans.
#[inline]
pub fn each_record<'a, E>(
    bytes: &'a [u8],
    separator: u8,
    mut take: impl FnMut(&[Cell<'a>], std::ops::Range<usize>) -> Result<(), E>,
) -> Result<(), Stop<E>> {
    let is_mark = |block| equal(block, separator) | equal(block, b'\n') | equal(block, b'\r') | equal(block, b'"');
    let (mut marks, mut cells) = (Marks::new(bytes, 0, is_mark), Vec::new());
    let (mut record_start, mut start, mut quoted) = (0, 0, None);
    while record_start < bytes.len() {
        let at = marks.next().unwrap_or(bytes.len());
        let mark = bytes.get(at).copied().unwrap_or(b'\n');
        if mark == b'"' {
            if opens(bytes, at, separator) {
                let (close, has_doubled) = closing_quote(bytes, at).ok_or(Stop::OpenQuote(at))?;
                marks.skip_to(close + 1);
                quoted = Some((at, close, has_doubled));
            }
            continue;
        }
        cells.push(match quoted.take() {
            None => Cell::plain(&bytes[start..at]),
            Some((open, close, false)) if close + 1 == at => Cell::plain(&bytes[open + 1..close]),
            Some((open, close, _))
                if !bytes[close + 1..at].trim_ascii().is_empty() && bytes[open..close].contains(&b'\n') =>
            {
                return Err(Stop::OpenQuote(open));
            }
            Some((open, ..)) => Cell { written: &bytes[open..at], is_escaped: true },
        });
        start = at + 1;
        if mark != separator {
            if at > record_start {
                take(&cells, record_start..at).map_err(Stop::Taker)?;
            }
            cells.clear();
            record_start = start;
        } else if cells.len() > MOST_CELLS {
            return Err(Stop::TooWide(record_start));
        }
    }
    Ok(())
}
