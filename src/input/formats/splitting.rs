//! Splits delimited text into records of cells, without copying it.

use std::borrow::Cow;

use super::scan::{self, BLOCK};
use crate::input::fields::MOST_COLUMNS;

/// A cell's text, or for one with doubled quotes, what is written.
#[derive(Clone, Copy, Debug, Default)]
pub struct RawCell<'a> {
    written: &'a [u8],
    /// It starts with a quote, and has more than the closing one to take out.
    is_escaped: bool,
}

impl<'a> RawCell<'a> {
    #[inline]
    pub fn plain(text: &'a [u8]) -> Self {
        Self { written: text, is_escaped: false }
    }

    /// The text, if it takes no work at all: nothing to trim, unquote or unmark.
    #[inline(always)]
    pub fn as_it_stands(self) -> Option<&'a [u8]> {
        let is_ready = self.written.first()? > &b'\'' && self.written.last()? > &b' ';
        is_ready.then_some(self.written)
    }

    /// Whether it opens as a list or an object does. This takes no unquoting.
    #[inline]
    pub fn may_be_nested(self) -> bool {
        matches!(self.written.trim_ascii_start(), [b'{' | b'[', ..] | [b'"', b'{' | b'[', ..])
    }

    pub fn starts_with_space(self) -> bool {
        self.written.starts_with(b" ")
    }

    #[inline]
    pub fn text(self) -> Cow<'a, [u8]> {
        if self.is_escaped { unescaped(self.written).into() } else { self.written.trim_ascii().into() }
    }
}

/// One record. It has at least one cell.
#[derive(Clone, Copy)]
pub struct Record<'a> {
    pub cells: &'a [RawCell<'a>],
    /// The record as it is written, if a cell of it is quoted.
    pub with_quotes: Option<&'a [u8]>,
}

fn unescaped(written: &[u8]) -> Vec<u8> {
    let close = closing_quote(written, 0).map_or(written.len(), |(close, _)| close);
    let pieces: Vec<&[u8]> = written[1..close].split(|byte| *byte == b'"').step_by(2).collect();
    [&pieces.join(&b'"'), written.get(close + 1..).unwrap_or_default()].concat().trim_ascii().to_vec()
}

/// Where the quote at `open` closes, and whether there are doubled quotes on the way.
#[inline]
fn closing_quote(bytes: &[u8], open: usize) -> Option<(usize, bool)> {
    let mut carried = 0;
    let mut doubled = 0;
    for at in (open + 1..=bytes.len()).step_by(BLOCK) {
        // A quote escapes the next byte. If that is no quote, it was the closing one.
        let quotes = scan::any_of(scan::block(bytes, at), *b"\"");
        let escaped = scan::escaped_by(quotes, &mut carried);
        let after_close = escaped & !quotes;
        doubled |= escaped & after_close.wrapping_sub(1) & !after_close;
        if after_close != 0 {
            return Some((at + after_close.trailing_zeros() as usize - 1, doubled != 0));
        }
    }
    None
}

/// A quote opens only at the start of a cell; `5" nail` is plain text.
#[inline]
fn opens(bytes: &[u8], quote: usize, separator: u8) -> bool {
    bytes[..quote].iter().rfind(|byte| **byte != b' ').is_none_or(|before| [separator, b'\n', b'\r'].contains(before))
}

/// The end of the last whole record in `bytes`, which start with a record.
pub fn last_record_end(bytes: &[u8], separator: u8) -> Option<usize> {
    let end_in = |from: usize, to: usize| memchr::memrchr2(b'\n', b'\r', &bytes[from..to]).map(|at| from + at + 1);
    let mut last = None;
    let mut outside_from = 0;
    let mut from = 0;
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

/// The positions of separators, line ends and quotes, found a few blocks ahead.
struct Delimiters<'a> {
    bytes: &'a [u8],
    separator: u8,
    scanned: usize,
    positions: [u32; 256],
    next: usize,
    count: usize,
}

impl Delimiters<'_> {
    /// The end of the bytes counts as one.
    #[inline(always)]
    fn next(&mut self) -> usize {
        if self.next == self.count {
            self.refill();
        }
        self.next += 1;
        self.positions[self.next - 1] as usize
    }

    fn refill(&mut self) {
        (self.next, self.count) = (0, 0);
        while self.count < 64 && self.scanned < self.bytes.len() {
            self.count += scan::list(
                self.bytes,
                self.scanned,
                [self.separator, b'\n', b'\r', b'"'],
                &mut self.positions[self.count..],
            );
            self.scanned += 2 * BLOCK;
        }
        if self.count == 0 {
            (self.positions[0], self.count) = (self.bytes.len() as u32, 1);
        }
    }

    #[inline(always)]
    fn skip_to(&mut self, position: usize) {
        self.next += self.positions[self.next..self.count].iter().take_while(|at| (**at as usize) < position).count();
        self.scanned = self.scanned.max(position);
    }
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
pub fn each_record<E>(
    bytes: &[u8],
    separator: u8,
    mut take: impl FnMut(Record, std::ops::Range<usize>) -> Result<(), E>,
) -> Result<(), Stop<E>> {
    let mut delimiters = Delimiters { bytes, separator, scanned: 0, positions: [0; 256], next: 0, count: 0 };
    let mut cells = Vec::new();
    let mut record_start = 0;
    let mut has_quotes = false;
    // Where the present cell starts, and if it is quoted: where the quote opens and closes, and whether any is doubled.
    let mut start = 0;
    let mut quoted = None;
    while record_start < bytes.len() {
        let at = delimiters.next();
        let mark = bytes.get(at).copied().unwrap_or(b'\n');
        if mark == b'"' {
            if opens(bytes, at, separator) {
                let (close, has_doubled) = closing_quote(bytes, at).ok_or(Stop::OpenQuote(at))?;
                delimiters.skip_to(close + 1);
                quoted = Some((at, close, has_doubled));
                has_quotes = true;
            }
            continue;
        }
        cells.push(match quoted.take() {
            None => RawCell::plain(&bytes[start..at]),
            Some((open, close, false)) if close + 1 == at => RawCell::plain(&bytes[open + 1..close]),
            Some((open, close, _))
                if !bytes[close + 1..at].trim_ascii().is_empty() && bytes[open..close].contains(&b'\n') =>
            {
                return Err(Stop::OpenQuote(open));
            }
            Some((open, ..)) => RawCell { written: &bytes[open..at], is_escaped: true },
        });
        start = at + 1;
        if mark != separator {
            if at > record_start {
                let with_quotes = std::mem::take(&mut has_quotes).then(|| &bytes[record_start..at]);
                take(Record { cells: &cells, with_quotes }, record_start..at).map_err(Stop::Taker)?;
            } else if bytes.get(start) == Some(&b'\n') {
                start += bytes[start..].iter().take_while(|byte| matches!(byte, b'\n' | b'\r')).count();
                delimiters.skip_to(start);
            }
            cells.clear();
            record_start = start;
        } else if cells.len() >= MOST_COLUMNS {
            return Err(Stop::TooWide(record_start));
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    const PIECES: &[&str] = &["a", "word word", "\"", "\"\"", ",", ";", "\n", "\r\n", "\t", "订单", "\\"];

    fn split(bytes: &[u8], separator: u8) -> Vec<Vec<String>> {
        let mut records = Vec::new();
        let read = each_record::<()>(bytes, separator, |record, _| {
            records
                .push(record.cells.iter().map(|cell| String::from_utf8(cell.text().into_owned()).unwrap()).collect());
            Ok(())
        });
        assert!(read.is_ok());
        records
    }

    #[test]
    fn every_cell_has_the_text_that_the_csv_crate_wrote() {
        let mut random = fastrand::Rng::with_seed(1);
        for separator in [b',', b';', b'\t'] {
            // Spaces around a cell are trimmed, so each starts and ends with a letter.
            let mut cell = || {
                format!("x{}x", (0..random.usize(..30)).map(|_| *random.choice(PIECES).unwrap()).collect::<String>())
            };
            let records: Vec<Vec<String>> = (0..500).map(|_| vec![cell(), cell(), cell()]).collect();
            let mut writer = csv::WriterBuilder::new().delimiter(separator).from_writer(Vec::new());
            let mut ends = Vec::new();
            for record in &records {
                writer.write_record(record).unwrap();
                writer.flush().unwrap();
                ends.push(writer.get_ref().len());
            }
            let bytes = writer.into_inner().unwrap();
            assert_eq!(split(&bytes, separator), records);
            // Wherever a chunk ends, it is cut back to the end of a whole record.
            for length in (0..bytes.len()).step_by(97) {
                let last_whole = ends.iter().copied().take_while(|end| *end <= length).last();
                assert_eq!(last_record_end(&bytes[..length], separator), last_whole, "{length}");
            }
        }
    }
}
