//! Two passes over a traffic export: one counts each cell's rows, one keeps those with the lowest secret keys.

use std::collections::BTreeMap;

use foldhash::{HashMap, HashSet};
use index_vec::IndexVec;
use serde::Serialize;
use sha2::{Digest, Sha256};

use crate::cell::{Cell, CellKey};
use crate::gates::Evaluation;
use crate::ids::{CaseId, CellId};
use crate::input::{Field, Fields, Input, Purpose, Row, Sink, Taken};
use crate::observe::{Circumstances, Classifier, Material, Observer, Sorted};
use crate::policy::Policy;
use crate::problem::Result;
use crate::tally::Tally;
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

/// The ids that the results have, by cell. As for the gate, the same id in another cell is another case.
#[derive(Default)]
pub struct KnownCases(HashMap<CellKey, HashSet<CaseId>>);

impl KnownCases {
    pub fn of(tally: &Tally) -> Self {
        let mut ids = index_vec::index_vec![HashSet::default(); tally.cells.len()];
        for case in tally.shards.iter().flat_map(|shard| &shard.cases) {
            ids[case.cell].insert(case.id);
        }
        Self(tally.cells.iter().map(|own| own.cell.key()).zip(ids).collect())
    }
}

pub struct Export<'a> {
    input: &'a Input,
    fields: Fields,
    classifier: Classifier<'a>,
    columns: Vec<Field>,
    known: &'a KnownCases,
}

/// What the second pass draws by.
#[derive(Clone, Copy)]
struct Drawing<'a> {
    seed: &'a str,
    set: &'a Evaluation,
    quotas: &'a IndexVec<CellId, Quota>,
}

/// One thread's pass.
struct ExportPass<'a> {
    export: &'a Export<'a>,
    observer: Observer<'a>,
    drawing: Option<Drawing<'a>>,
    /// One for each of the observer's spellings that had a row.
    cells: HashMap<usize, CellSeen<'a>>,
}

struct CellSeen<'a> {
    known: Option<&'a HashSet<CaseId>>,
    frame: Frame,
    quota: Quota,
    drawn: Drawn,
}

impl<'a> Export<'a> {
    pub fn new(
        input: &'a Input,
        policy: &'a Policy,
        circumstances: &'a Circumstances,
        columns: &[String],
        known: &'a KnownCases,
    ) -> Self {
        let mut fields = Fields::default();
        let classifier = Classifier::new(policy.scheme(), Material::Export, circumstances, &mut fields);
        let columns = columns.iter().map(|name| fields.want(name, Purpose::Optional)).collect();
        Self { input, fields, classifier, columns, known }
    }

    /// A cell comes once for each of its spellings and threads.
    fn pass<'p>(&'p self, drawing: Option<Drawing<'p>>) -> Result<Vec<(Cell, CellSeen<'p>)>> {
        let pass = |_| ExportPass {
            export: self,
            observer: Observer::new(&self.classifier),
            drawing,
            cells: HashMap::default(),
        };
        let mut passes: Vec<_> = (0..threads::count()).map(pass).collect();
        self.input.read(&self.fields, &mut passes)?;
        let cells = self.classifier.cells(passes.iter().flat_map(|pass| pass.observer.spellings()));
        let mut seen = Vec::new();
        for pass in passes {
            let spellings = pass.observer.spellings();
            seen.extend(pass.cells.into_iter().map(|(spelling, own)| (cells[spellings[spelling].number].clone(), own)));
        }
        Ok(seen)
    }

    pub fn count(&self) -> Result<Vec<(Cell, Frame)>> {
        Ok(self.pass(None)?.into_iter().map(|(cell, seen)| (cell, seen.frame)).collect())
    }

    /// The rows of each of `set`'s cells.
    pub fn draw(
        &self,
        seed: &str,
        set: &Evaluation,
        quotas: &IndexVec<CellId, Quota>,
    ) -> Result<HashMap<CellId, Drawn>> {
        let mut drawn = HashMap::<CellId, Drawn>::default();
        for (cell, seen) in self.pass(Some(Drawing { seed, set, quotas }))? {
            let Some(cell) = set.grid.find(&cell.values()) else { continue };
            for (key, row) in seen.drawn {
                keep(drawn.entry(cell).or_default(), quotas[cell].rows, key, || row);
            }
        }
        Ok(drawn)
    }

    /// The row's lot. With no id, its content stands in for one.
    fn key_of(&self, row: &Row, seed: &str) -> [u8; 32] {
        let mut parts: Vec<_> = self.classifier.id_parts(row).collect();
        if parts.is_empty() {
            parts.extend(self.columns.iter().map(|&field| row.text(field).into()));
        }
        parts
            .iter()
            .fold(Sha256::new_with_prefix(seed), |hash, part| hash.chain_update([0]).chain_update(part))
            .finalize()
            .into()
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

impl Sink for ExportPass<'_> {
    fn take(&mut self, row: &Row) -> Result<Taken> {
        let export = self.export;
        let observation = match self.observer.sort(row)? {
            Sorted::Observed(observation) => observation,
            other => return Ok(other.taken()),
        };
        let seen = self.cells.entry(observation.cell.index).or_insert_with(|| {
            let cell = &observation.cell.cell;
            let quota = self.drawing.and_then(|drawing| Some(drawing.quotas[drawing.set.grid.find(&cell.values())?]));
            CellSeen {
                known: export.known.0.get(&cell.key()),
                frame: Frame::default(),
                quota: quota.unwrap_or_default(),
                drawn: Drawn::new(),
            }
        });
        seen.frame.rows += 1;
        if seen.known.is_some_and(|known| known.contains(&observation.case)) {
            seen.frame.already_in_set += 1;
            return Ok(Taken::Used);
        } else if observation.cut.is_some() {
            seen.frame.before_a_cut += 1;
            return Ok(Taken::Used);
        }
        seen.frame.available += 1;
        seen.frame.fresh += u64::from(observation.is_fresh);
        let is_eligible = seen.quota.rows > 0 && (observation.is_fresh || !seen.quota.only_fresh);
        if let Some(drawing) = self.drawing.filter(|_| is_eligible) {
            let values =
                || export.columns.iter().map(|&field| String::from_utf8_lossy(row.text(field)).into_owned()).collect();
            keep(&mut seen.drawn, seen.quota.rows, export.key_of(row, drawing.seed), values);
        }
        Ok(Taken::Used)
    }
}
