//! From cases to each cell's totals, with what every cut took away.

use std::collections::BTreeMap;

use index_vec::{IndexSlice, IndexVec};
use xxhash_rust::xxh3::xxh3_64;

use super::cases::{Case, Shard};
use super::counts::{Counts, Fixed, Marks};
use super::daily::{DailyTotals, DayTally};
use super::measures::{CellSums, Misfit, Summary, kind_of};
use crate::cell::Cell;
use crate::ids::{CutId, MeasureId, SeenCellId};
use crate::observe::{Grade, Value};
use crate::policy::{Measure, Repeats};
use crate::problem::{Problem, Result};
use crate::text::loose;

/// One cell's evidence.
#[derive(Debug, Default)]
pub struct CellTally {
    pub cell: Cell,
    /// Cases with or without a label.
    pub cases: u64,
    pub fresh: u64,
    pub measures: IndexVec<MeasureId, Summary>,
    pub cuts: Vec<CutTally>,
    /// In order.
    pub days: Vec<DayTally>,
    /// At a base: the rows that the change's new cuts would drop.
    pub rows_to_be_cut: u64,
    /// Some values of each field that must not be blended.
    pub watched: super::watch::WatchedValues,
}

/// What one cut dropped from one cell.
#[derive(Debug)]
pub struct CutTally {
    pub cut: CutId,
    pub rows: u64,
    pub measures: IndexVec<MeasureId, Lost>,
}

/// What a cut took from one measure.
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

/// Running totals, as one thread has them.
pub struct Totals {
    cells: IndexVec<SeenCellId, CellTotals>,
    measures: IndexVec<MeasureId, Box<dyn CellSums>>,
    daily: DailyTotals,
}

#[derive(Clone, Default)]
struct CellTotals {
    cases: Fixed,
    fresh: Fixed,
    cuts: BTreeMap<CutId, CutTotals>,
}

#[derive(Clone, Default)]
struct CutTotals {
    rows: Fixed,
    measures: IndexVec<MeasureId, LostTotals>,
}

#[derive(Clone, Copy, Default)]
struct LostTotals {
    bad_rows: Fixed,
    cases: Fixed,
    bad: Fixed,
}

impl LostTotals {
    fn add(&mut self, other: LostTotals) {
        self.bad_rows += other.bad_rows;
        self.cases += other.cases;
        self.bad += other.bad;
    }

    /// What a case lost with its `dropped` rows, given those that were `kept`.
    fn of_case(dropped: Marks, kept: Marks, repeats: Repeats) -> Self {
        let now = kept.badness(repeats);
        let restored = kept.plus(dropped).badness(repeats);
        Self {
            bad_rows: Fixed::of(dropped.bad.into()),
            cases: if now.is_none() && restored.is_some() { Fixed::ONE } else { Fixed::default() },
            bad: restored.unwrap_or_default().minus(now.unwrap_or_default()),
        }
    }

    fn of_group(row: Marks, weight: Fixed) -> Self {
        let weight_if = |is_so: bool| if is_so { weight } else { Fixed::default() };
        Self { bad_rows: weight_if(row.bad > 0), cases: weight_if(row.rows() > 0), bad: weight_if(row.bad > 0) }
    }
}

impl Totals {
    pub fn new(measures: &IndexSlice<MeasureId, [Measure]>) -> Self {
        // Seeded by name, the digests do not change when two rules swap places.
        let seed =
            |measure: &Measure| xxh3_64(format!("{} {}", measure.kind.noun(), loose(&measure.outcome)).as_bytes());
        let measures = measures.iter().map(|measure| kind_of(measure).new_sums(seed(measure))).collect();
        Self { cells: IndexVec::new(), measures, daily: DailyTotals::default() }
    }

    #[inline]
    fn cell(&mut self, cell: SeenCellId) -> &mut CellTotals {
        if cell >= self.cells.len() {
            self.cells.resize(cell.index() + 1, CellTotals::default());
        }
        &mut self.cells[cell]
    }

    fn cut(&mut self, cell: SeenCellId, cut: CutId) -> &mut CutTotals {
        let measures = self.measures.len();
        let totals = self.cell(cell).cuts.entry(cut).or_default();
        totals.measures.resize(measures, LostTotals::default());
        totals
    }

    #[inline]
    fn add_cases(&mut self, case: &Case, weight: Fixed) {
        self.daily.add_cases(case, weight);
        let cell = self.cell(case.cell);
        cell.cases += weight;
        if case.is_fresh {
            cell.fresh += weight;
        }
    }

    pub fn add_cut_rows(&mut self, cell: SeenCellId, cut: CutId, rows: Fixed) {
        self.cut(cell, cut).rows += rows;
    }

    /// Adds a row that has no id, and so stands for `weight` cases of its own.
    #[inline]
    pub fn add_group(&mut self, case: &Case, values: &[Value], weight: Fixed) {
        if let Some(cut) = case.cut() {
            let lost = self.cut(case.cell, cut).measures.iter_mut().zip(values);
            return lost.for_each(|(lost, value)| lost.add(LostTotals::of_group(Marks::of(value.grade()), weight)));
        }
        self.add_cases(case, weight);
        for (measure, value) in values.iter().enumerate().filter(|(_, value)| value.grade() != Grade::Good) {
            self.daily.add_not_good(case, measure.into(), weight, (value.grade() == Grade::Bad).then_some(weight));
        }
        self.measures.iter_mut().zip(values).for_each(|(sums, value)| sums.add_group(case.cell, *value, weight));
    }

    /// Folds what is left of `shard`, and adds its cases.
    pub fn add_shard(&mut self, shard: &mut Shard, repeats: Repeats) {
        let index = shard.fold();
        for ((measure, column), sums) in shard.columns.iter_enumerated().zip(&mut self.measures) {
            let mut not_good =
                |case: &Case, marks: Marks| self.daily.add_not_good(case, measure, Fixed::ONE, marks.badness(repeats));
            column.add_to(&mut **sums, &shard.cases, repeats, &mut not_good);
        }
        for (place, case) in shard.cases.iter().enumerate() {
            let Some(cut) = case.cut() else {
                self.add_cases(case, Fixed::ONE);
                continue;
            };
            let kept_part = shard.kept_part(case, &index);
            for (measure, lost) in self.cut(case.cell, cut).measures.iter_mut_enumerated() {
                let kept = kept_part.map(|kept| shard.verdicts(kept, measure).own).unwrap_or_default();
                lost.add(LostTotals::of_case(shard.verdicts(place, measure).own, kept, repeats));
            }
        }
    }

    pub fn merge(mut self, other: Totals) -> Totals {
        self.daily.merge(other.daily);
        self.measures.iter_mut().zip(&other.measures).for_each(|(own, theirs)| own.merge(&**theirs));
        for (cell, theirs) in other.cells.into_iter_enumerated() {
            self.cell(cell).cases += theirs.cases;
            self.cell(cell).fresh += theirs.fresh;
            for (cut, theirs) in theirs.cuts {
                let own = self.cut(cell, cut);
                own.rows += theirs.rows;
                own.measures.iter_mut().zip(theirs.measures).for_each(|(own, theirs)| own.add(theirs));
            }
        }
        self
    }

    pub fn days(&self) -> Vec<(SeenCellId, DayTally)> {
        self.daily.tallies(self.measures.len())
    }

    /// The same for the same cases in the cell, whatever their order.
    pub fn digest(&self, cell: SeenCellId) -> u64 {
        self.measures.iter().fold(0, |digest, sums| digest.wrapping_add(sums.digest(cell)))
    }

    pub fn tally_of(&self, number: SeenCellId, cell: Cell) -> Result<CellTally> {
        let totals = self.cells.get(number).cloned().unwrap_or_default();
        let cases = totals.cases.whole().ok_or_else(|| misfit(Misfit::FractionOfACase, &cell))?;
        let summaries = self.measures.iter().map(|sums| sums.summary(number, cases));
        let lost = |lost: &LostTotals| Lost {
            bad_rows: lost.bad_rows.rounded(),
            cases: lost.cases.rounded(),
            bad: lost.bad.value(),
        };
        let cut = |(cut, totals): (&CutId, &CutTotals)| CutTally {
            cut: *cut,
            rows: totals.rows.rounded(),
            measures: totals.measures.iter().map(lost).collect(),
        };
        Ok(CellTally {
            cases,
            fresh: totals.fresh.rounded(),
            measures: summaries.collect::<Result<_, _>>().map_err(|why| misfit(why, &cell))?,
            cuts: totals.cuts.iter().map(cut).collect(),
            cell,
            ..CellTally::default()
        })
    }
}

fn misfit(why: Misfit, cell: &Cell) -> Problem {
    match why {
        Misfit::FractionOfACase => {
            Problem::data(format!("the `cases_per_row` of {cell} do not add up to a whole number"))
                .help("it counts cases; it is not a weight")
        }
        Misfit::RepeatedJudgement => {
            Problem::data(format!("a case in {cell} has several rows, and `checked_by` takes one row per case"))
                .help("keep one run of each case, with `results.where`")
        }
    }
}
