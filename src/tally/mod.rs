//! Rows folded into cases, and cases into each cell's counts.

mod cases;
mod counter;
mod counts;
mod explain;
mod fold;
mod lanes;
mod locator;
mod reading;
mod splitter;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use foldhash::HashMap;
use xxhash_rust::xxh3::xxh3_64_with_seed;

pub use cases::{Case, KEPT, Shard};
pub use counts::{Counts, Fixed, Marks};
pub use explain::{missing_fields, only_a_total};
pub use lanes::{Answers, Lanes};
pub use locator::Locator;
pub use reading::{Context, Need};
pub use splitter::{Cut, Splitter, size_of};

use crate::cell::Cell;
use crate::input::{Fields, Input, LeftOut, Row, Sink, Taken, Tree};
use crate::policy::{Policy, Results};
use crate::problem::{Problem, Problems, Result};
use crate::text::fold;
use crate::threads;
use counter::{Counter, Known};
use fold::{CellTotals, Totals};
use reading::Reading;

#[derive(Debug, Default)]
pub struct Tally {
    /// The cells that have rows, in no fixed order. A case's `cell` is an index into them.
    pub cells: Vec<CellTally>,
    /// The lane of each of the policy's measures.
    pub lanes: Vec<usize>,
    /// Empty unless cases were kept for a comparison.
    pub shards: Vec<Shard>,
    pub bad_ids: HashMap<u64, Box<str>>,
    pub rows: u64,
    pub left_out: LeftOut,
    /// The same for the same evidence, whatever its order, format or files.
    pub fingerprint: u64,
    pub files: Vec<String>,
}

#[derive(Debug, Default)]
pub struct CellTally {
    pub values: Vec<Arc<str>>,
    /// Cases with or without a label.
    pub cases: u64,
    pub fresh: u64,
    pub lanes: Vec<Counts>,
    pub cuts: Vec<CutTally>,
    /// At a base: the rows that the change's new cuts would drop.
    pub rows_to_be_cut: u64,
    /// Some values of each field that must not be blended.
    pub watched: BTreeMap<String, BTreeSet<String>>,
}

/// What one cut dropped from one cell.
#[derive(Debug)]
pub struct CutTally {
    pub cut: usize,
    pub rows: u64,
    pub lanes: Vec<Lost>,
}

/// What a cut took from one outcome.
#[derive(Clone, Copy, Debug)]
pub struct Lost {
    pub bad_rows: u64,
    /// What the cell would have more without the cut. Old good repeats make `bad` negative.
    pub cases: u64,
    pub bad: f64,
}

impl Lost {
    /// What `counts` would be without the cut.
    pub fn restored_to(self, counts: Counts) -> Counts {
        Counts { cases: counts.cases + self.cases, bad: counts.bad + self.bad, ..counts }
    }
}

impl Results {
    /// The files in `tree` that hold the results.
    pub fn input(&self, tree: &dyn Tree) -> Result<Input> {
        self.input_from(tree.find(&self.files)?, tree)
    }

    /// Other files, read as the results are.
    pub fn input_from(&self, mut sources: Vec<crate::input::Source>, tree: &dyn Tree) -> Result<Input> {
        let join = self
            .join
            .as_ref()
            .map(|join| Ok::<_, Problem>((tree.find(std::slice::from_ref(&join.file))?, join.key.clone())))
            .transpose()?;
        // A glob may well take in the joined file that lies beside the results.
        if sources.len() > 1 {
            sources
                .retain(|source| !join.iter().flat_map(|(joined, _)| joined).any(|joined| joined.name == source.name));
        }
        Ok(Input { sources, layout: self.layout.clone(), join })
    }
}

/// One thread's counters, one for each policy.
struct Counters<'a>(Vec<Counter<'a>>);

impl Sink for Counters<'_> {
    #[inline]
    fn take(&mut self, row: &Row) -> Result<Taken> {
        // The report is about the first policy, so its answer is the one returned.
        self.0.iter_mut().rev().try_fold(Taken::Used, |_, counter| counter.take(row))
    }
}

impl Tally {
    pub fn empty(policy: &Policy) -> Tally {
        Tally { lanes: vec![0; policy.measures.len()], ..Tally::default() }
    }
    /// The fingerprint as reports and manifests show it.
    pub fn hash(&self) -> String {
        format!("{:016x}", self.fingerprint)
    }

    pub fn of(input: &Input, policy: &Policy, context: &Context) -> Result<Tally, Problems> {
        Ok(Self::of_each(input, &[(policy, context)])?.pop().unwrap_or_default())
    }

    /// Reads `input` once, and tallies it under each policy.
    pub fn of_each(input: &Input, policies: &[(&Policy, &Context)]) -> Result<Vec<Tally>, Problems> {
        let mut fields = Fields::default();
        let readings = policies
            .iter()
            .map(|(policy, context)| Reading::new(policy, context, &mut fields))
            .collect::<Result<Vec<_>>>()?;
        let mut sinks: Vec<_> =
            (0..threads::count()).map(|_| Counters(readings.iter().map(Counter::new).collect())).collect();
        let read = input.read(&fields, &mut sinks);
        let finish = |reading: &Reading| {
            let counters: Vec<Counter> = sinks.iter_mut().map(|sink| sink.0.remove(0)).collect();
            let unseen =
                reading.needed.iter().filter(|needed| counters.iter().all(|counter| counter.unseen.contains(needed)));
            let unseen: Vec<_> = unseen.map(|(field, need)| (fields.name(*field), *need)).collect();
            let left_out = read.clone().map_err(|problem| explain::stopped(problem, input, &unseen))?;
            let rows = counters.iter().flat_map(|counter| &counter.known.cells).map(|known| known.rows).sum();
            let passed_over: u64 = counters.iter().map(|counter| counter.passed_over).sum();
            if !unseen.is_empty() && rows + passed_over + left_out.rows > 0 {
                return Err(missing_fields(input, &unseen));
            } else if rows == 0 {
                return Err(explain::no_rows(reading.policy(), input, passed_over).into());
            }
            let files = input.sources.iter().map(|source| source.name.clone()).collect();
            Ok(Tally { rows, left_out, files, ..gather(reading, counters, &fields)? })
        };
        readings.iter().map(finish).collect()
    }
}

fn gather(reading: &Reading, counters: Vec<Counter>, fields: &Fields) -> Result<Tally> {
    let (mut known, mut totals, mut tally) = (Vec::new(), Vec::new(), Tally::default());
    for counter in counters {
        counter.batches.finish();
        known.extend(counter.known.cells);
        totals.push(counter.totals);
        tally.bad_ids.extend(counter.bad_ids);
    }
    let (mut shards, judged) = (reading.cases.take_shards(), reading.lanes.judged().collect::<Vec<_>>());
    // Starting a thread costs more than folding a small set.
    let helpers = if known.iter().map(|known| known.rows).sum::<u64>() < 50_000 { 1 } else { totals.len() };
    threads::share(
        &mut totals[..helpers],
        shards.iter_mut().filter(|_| !reading.splitter.id.is_empty()).map(Ok),
        |totals, shard| {
            totals.add_shard(shard, reading.policy().results.repeats, &judged);
            if !reading.context.keeps_cases {
                *shard = Shard::default();
            }
            Ok(())
        },
    )?;
    let mut totals = totals.into_iter().fold(Totals::new(reading.lanes.count), Totals::merge);
    tally.cells.resize_with(reading.cell_count(), CellTally::default);
    name_cells(&mut tally.cells, &known, reading, fields);
    for (number, cell) in (0..).zip(&mut tally.cells) {
        let totals = totals.cell(number);
        fill(cell, totals)?;
        let hash = cell.values.iter().map(|value| xxh3_64_with_seed(fold(value).as_bytes(), totals.fingerprint));
        tally.fingerprint = hash.fold(tally.fingerprint, u64::wrapping_add);
    }
    Ok(Tally {
        lanes: reading.lanes.firsts(),
        shards: if reading.context.keeps_cases { shards } else { Vec::new() },
        ..tally
    })
}

/// Gives each cell its values, each in its commonest spelling, and what it saw of the watched fields.
fn name_cells(cells: &mut [CellTally], known: &[Known], reading: &Reading, fields: &Fields) {
    let mut rows = HashMap::<(usize, &Arc<str>), u64>::default();
    for known in known {
        known
            .cell
            .0
            .iter()
            .enumerate()
            .for_each(|(stratum, (_, value))| *rows.entry((stratum, value)).or_default() += known.rows);
    }
    let mut ranked: Vec<_> = rows.into_iter().map(|((stratum, value), rows)| (rows, value, stratum)).collect();
    ranked.sort();
    let spellings: HashMap<_, _> =
        ranked.into_iter().map(|(_, value, stratum)| ((stratum, fold(value)), value)).collect();
    for Known { cell: Cell(values), number, watched, rows_to_be_cut, .. } in known {
        let cell = &mut cells[*number as usize];
        cell.rows_to_be_cut += rows_to_be_cut;
        cell.values =
            values.iter().enumerate().map(|(stratum, (_, value))| spellings[&(stratum, fold(value))].clone()).collect();
        for (field, values) in reading.watched.iter().zip(watched).filter(|(_, values)| !values.is_empty()) {
            cell.watched.entry(fields.name(*field).to_owned()).or_default().extend(values.iter().cloned());
        }
    }
}

fn fill(cell: &mut CellTally, totals: &CellTotals) -> Result<()> {
    let name = || cell.values.join(" / ");
    if totals.repeats_judged {
        return Err(Problem::data(format!(
            "a case in {} has several rows, and `checked_by` takes one row per case",
            name()
        ))
        .help("keep one run of each case, with `results.where`"));
    }
    let is_whole = totals.lanes.iter().all(|sums| sums.cases.whole().is_some());
    let cases = totals.cases.whole().filter(|_| is_whole).ok_or_else(|| {
        Problem::data(format!("the `cases_per_row` of {} do not add up to a whole number", name()))
            .help("it counts cases; it is not a weight")
    })?;
    (cell.cases, cell.fresh) = (cases, totals.fresh.rounded());
    cell.lanes = totals.lanes.iter().map(|sums| sums.counts(cases)).collect();
    let restored = |sums: &counts::Sums| Lost {
        bad_rows: sums.bad_rows.rounded(),
        cases: sums.cases.rounded(),
        bad: sums.bad.value(),
    };
    let cut = |(cut, dropped): (&u16, &fold::Dropped)| CutTally {
        cut: (*cut).into(),
        rows: dropped.rows.rounded(),
        lanes: dropped.lanes.iter().map(restored).collect(),
    };
    cell.cuts = totals.cuts.iter().map(cut).collect();
    Ok(())
}
