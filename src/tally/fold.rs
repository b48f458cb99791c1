//! From cases to each cell's totals, with what every cut took away.

use std::collections::BTreeMap;

use super::cases::{Case, KEPT, Shard};
use super::counts::{Fixed, Marks, Sums};
use super::lanes::{Answers, PEOPLE_LANES};
use crate::policy::Repeats;

#[derive(Clone, Debug, Default)]
pub struct CellTotals {
    /// Cases with or without a label.
    pub cases: Fixed,
    pub fresh: Fixed,
    pub lanes: Vec<Sums>,
    pub cuts: BTreeMap<u16, Dropped>,
    /// A sum over the cases of a hash of each one's id and rows.
    pub fingerprint: u64,
    /// A case has several rows under an outcome with `checked_by`.
    pub repeats_judged: bool,
}

/// What one cut dropped from one cell.
#[derive(Clone, Debug, Default)]
pub struct Dropped {
    pub rows: Fixed,
    /// For each lane: the rows dropped, and the cases and badness that they would add.
    pub lanes: Vec<Sums>,
}

/// Totals by cell number.
#[derive(Debug)]
pub struct Totals {
    lanes: usize,
    pub cells: Vec<CellTotals>,
}

fn mix(hash: u64, value: u64) -> u64 {
    let product = u128::from(hash ^ 0x243f_6a88_85a3_08d3) * u128::from(value ^ 0x1319_8a2e_0370_7345);
    (product as u64) ^ (product >> 64) as u64
}

impl Totals {
    pub fn new(lanes: usize) -> Self {
        Self { lanes, cells: Vec::new() }
    }

    #[inline]
    pub fn cell(&mut self, number: u32) -> &mut CellTotals {
        if number as usize >= self.cells.len() {
            self.cells.resize(
                number as usize + 1,
                CellTotals { lanes: vec![Sums::default(); self.lanes], ..CellTotals::default() },
            );
        }
        &mut self.cells[number as usize]
    }

    /// Adds a row that stands for `weight` cases of its own.
    #[inline]
    pub fn add_row(&mut self, case: Case, answers: Answers, weight: Fixed) {
        let cell = self.cell(case.cell);
        let lanes = if case.cut == KEPT {
            cell.add_cases(case, weight, mix(mix(answers.bad, answers.good), weight.value().to_bits()));
            &mut cell.lanes
        } else {
            &mut cell.dropped(case.cut).lanes
        };
        for (lane, sums) in
            lanes.iter_mut().enumerate().filter(|(lane, _)| (answers.bad | answers.good) >> lane & 1 == 1)
        {
            sums.add_row(answers.bad >> lane & 1 == 1, weight);
        }
    }

    pub fn add_shard(&mut self, shard: &mut Shard, repeats: Repeats, judged: &[usize]) {
        shard.settle(|case, marks, kept| {
            let cell = self.cell(case.cell);
            if case.cut != KEPT {
                return cell.dropped(case.cut).add_case(marks, kept, repeats);
            }
            cell.add_cases(
                *case,
                Fixed::ONE,
                marks.iter().fold(case.id, |hash, marks| mix(hash, u64::from(marks.bad) << 32 | u64::from(marks.good))),
            );
            cell.lanes.iter_mut().zip(marks).for_each(|(sums, marks)| sums.add_case(*marks, repeats));
            let rows =
                |lanes: &[Marks]| lanes.iter().map(|marks| u64::from(marks.bad) + u64::from(marks.good)).sum::<u64>();
            cell.repeats_judged |= judged.iter().any(|&lane| rows(&[marks[lane], marks[lane + PEOPLE_LANES]]) > 1);
        });
    }

    pub fn merge(mut self, other: Totals) -> Totals {
        let add =
            |into: &mut [Sums], from: &[Sums]| into.iter_mut().zip(from).for_each(|(into, from)| into.merge(from));
        for (number, from) in (0..).zip(other.cells) {
            let into = self.cell(number);
            into.cases += from.cases;
            into.fresh += from.fresh;
            into.fingerprint = into.fingerprint.wrapping_add(from.fingerprint);
            into.repeats_judged |= from.repeats_judged;
            add(&mut into.lanes, &from.lanes);
            for (cut, from) in from.cuts {
                into.dropped(cut).rows += from.rows;
                add(&mut into.dropped(cut).lanes, &from.lanes);
            }
        }
        self
    }
}

impl CellTotals {
    #[inline]
    fn add_cases(&mut self, case: Case, weight: Fixed, hash: u64) {
        self.cases += weight;
        if case.is_fresh {
            self.fresh += weight;
        }
        self.fingerprint = self.fingerprint.wrapping_add(hash);
    }

    pub fn dropped(&mut self, cut: u16) -> &mut Dropped {
        self.cuts
            .entry(cut)
            .or_insert_with(|| Dropped { rows: Fixed::default(), lanes: vec![Sums::default(); self.lanes.len()] })
    }
}

impl Dropped {
    fn add_case(&mut self, dropped: &[Marks], kept: Option<&[Marks]>, repeats: Repeats) {
        for (lane, sums) in self.lanes.iter_mut().enumerate() {
            let kept = kept.map(|kept| kept[lane]).unwrap_or_default();
            let (now, restored) = (kept.badness(repeats), kept.plus(dropped[lane]).badness(repeats));
            sums.add_rows(dropped[lane]);
            sums.bad += restored.unwrap_or_default().minus(now.unwrap_or_default());
            if now.is_none() && restored.is_some() {
                sums.cases += Fixed::ONE;
            }
        }
    }
}
