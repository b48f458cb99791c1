//! Two passes over a traffic export: one counts each cell's rows, one keeps those with the lowest secret keys.

use std::collections::BTreeMap;
use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use jiff::Timestamp;
use serde::Serialize;
use sha2::{Digest, Sha256};

use crate::gates::Evaluation;
use crate::input::{Field, Fields, Input, Row, Sink, Taken};
use crate::policy::Policy;
use crate::problem::Result;
use crate::tally::{Cut, Locator, Splitter};
use crate::threads;

/// A cell's rows in the export.
#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct Frame {
    pub rows: u64,
    pub already_in_set: u64,
    pub before_a_cut: u64,
    pub available: u64,
    /// Of those available, the ones from the channel's `since` on.
    pub fresh: u64,
}

impl Frame {
    pub fn add(&mut self, other: &Frame) {
        self.rows += other.rows;
        self.already_in_set += other.already_in_set;
        self.before_a_cut += other.before_a_cut;
        self.available += other.available;
        self.fresh += other.fresh;
    }
}

/// What to take from one cell.
#[derive(Clone, Copy, Debug, Default)]
pub struct Quota {
    pub rows: u64,
    pub only_fresh: bool,
}

/// A cell's drawn rows by their keys. No one without the seed can tell which rows have the lowest.
pub type Drawn = BTreeMap<[u8; 32], Vec<String>>;

pub struct Export<'a> {
    input: &'a Input,
    fields: Fields,
    splitter: Splitter<'a>,
    cuts: Vec<Cut<'a>>,
    columns: Vec<Field>,
    known_ids: &'a HashSet<u64>,
}

/// One thread's pass.
struct Pass<'a> {
    export: &'a Export<'a>,
    locator: Locator<Seen>,
    drawing: Option<(&'a str, &'a Evaluation, &'a [Quota])>,
}

struct Seen {
    values: Vec<Arc<str>>,
    cuts: Vec<u16>,
    since: Option<Timestamp>,
    frame: Frame,
    quota: Quota,
    drawn: Drawn,
}

impl<'a> Export<'a> {
    pub fn new(input: &'a Input, policy: &'a Policy, columns: &[String], known_ids: &'a HashSet<u64>) -> Self {
        let mut fields = Fields::default();
        let (splitter, cuts) = (Splitter::new(policy, &mut fields), Cut::all(&policy.fix_cuts, &mut fields));
        Self {
            columns: columns.iter().map(|name| fields.want(name)).collect(),
            input,
            fields,
            splitter,
            cuts,
            known_ids,
        }
    }

    fn pass(&self, drawing: Option<(&str, &Evaluation, &[Quota])>) -> Result<Vec<Seen>> {
        let mut passes: Vec<_> =
            (0..threads::count()).map(|_| Pass { export: self, locator: Locator::default(), drawing }).collect();
        self.input.read(&self.fields, &mut passes)?;
        let mut seen: Vec<Seen> = passes.into_iter().flat_map(|pass| pass.locator.cells).collect();
        seen.sort_by(|a, b| b.values.cmp(&a.values));
        Ok(seen)
    }

    /// A cell comes once for each of its spellings and threads.
    pub fn count(&self) -> Result<Vec<(Vec<Arc<str>>, Frame)>> {
        Ok(self.pass(None)?.into_iter().map(|seen| (seen.values, seen.frame)).collect())
    }

    /// The rows of each of `set`'s cells.
    pub fn draw(&self, seed: &str, set: &Evaluation, quotas: &[Quota]) -> Result<HashMap<usize, Drawn>> {
        let mut drawn = HashMap::<usize, Drawn>::default();
        for seen in self.pass(Some((seed, set, quotas)))? {
            let Some(cell) = set.grid.find(&seen.values) else { continue };
            seen.drawn
                .into_iter()
                .for_each(|(key, row)| keep(drawn.entry(cell).or_default(), quotas[cell].rows, key, || row));
        }
        Ok(drawn)
    }
}

/// Keeps the `most` lowest keys. Of two rows with one id, the order of the input must not decide.
fn keep(drawn: &mut Drawn, most: u64, key: [u8; 32], row: impl FnOnce() -> Vec<String>) {
    if (drawn.len() as u64) < most || drawn.last_key_value().is_some_and(|(last, _)| key <= *last) {
        let row = drawn.remove(&key).into_iter().chain([row()]).min().unwrap_or_default();
        drawn.insert(key, row);
        if drawn.len() as u64 > most {
            drawn.pop_last();
        }
    }
}

impl Sink for Pass<'_> {
    fn take(&mut self, row: &Row) -> Result<Taken> {
        let Export { splitter, cuts, columns, known_ids, .. } = self.export;
        if row.marks.summary && splitter.has_gap(row) {
            return Ok(Taken::LeftOut);
        } else if !splitter.only.matches_where_present(row) {
            return Ok(Taken::Used);
        }
        let seen = self.locator.locate(splitter, row, |cell| {
            let values: Vec<_> = cell.0.iter().map(|(_, value)| value.clone()).collect();
            let quota =
                self.drawing.and_then(|(_, set, quotas)| Some(quotas[set.grid.find(&values)?])).unwrap_or_default();
            let since = splitter.policy.standing(splitter.policy.channel_of(&cell)).and_then(|standing| standing.since);
            Ok(Seen {
                cuts: Cut::reaching(cuts, &cell),
                values,
                since,
                frame: Frame::default(),
                quota,
                drawn: Drawn::new(),
            })
        })?;
        seen.frame.rows += 1;
        if !splitter.id.is_empty() && known_ids.contains(&splitter.id_hash(row)?) {
            seen.frame.already_in_set += 1;
        } else if splitter.dropped_by(row, cuts, &seen.cuts)?.is_some() {
            seen.frame.before_a_cut += 1;
        } else {
            let is_fresh = seen.since.is_some() && splitter.time(row)? >= seen.since;
            seen.frame.available += 1;
            seen.frame.fresh += u64::from(is_fresh);
            if let Some((seed, ..)) =
                self.drawing.filter(|_| seen.quota.rows > 0 && (is_fresh || !seen.quota.only_fresh))
            {
                let identity = if splitter.id.is_empty() { columns } else { &splitter.id };
                let key = identity.iter().fold(Sha256::new_with_prefix(seed), |hash, &field| {
                    hash.chain_update([0]).chain_update(row.text(field))
                });
                let values =
                    || columns.iter().map(|&field| String::from_utf8_lossy(row.text(field)).into_owned()).collect();
                keep(&mut seen.drawn, seen.quota.rows, key.finalize().into(), values);
            }
        }
        Ok(Taken::Used)
    }
}
