//! Any accumulator, behind one face. Calls are for a whole batch or shard, so the loops inside know their type.

use std::any::Any;
use std::fmt::Debug;
use std::marker::PhantomData;

use index_vec::IndexVec;

use super::{Accumulator, Misfit, Summary, Verdicts};
use crate::ids::SeenCellId;
use crate::observe::Value;
use crate::policy::Repeats;
use crate::tally::cases::Case;
use crate::tally::counts::{Fixed, Marks};

pub trait MeasureKind: Sync {
    fn new_column(&self) -> Box<dyn CaseColumn>;

    /// `seed` tells this measure's digests from another's.
    fn new_sums(&self, seed: u64) -> Box<dyn CellSums>;
}

/// One measure's accumulator for each case of a shard.
pub trait CaseColumn: Debug + Send + Sync {
    /// Adds a case for each of `rows`, whose values for this measure are `stride` apart.
    fn push_rows(&mut self, rows: &[Value], stride: usize);

    /// Merges each entry into the one that `places` gives, which is never a later one, and keeps the first `cases`.
    fn fold(&mut self, places: &[u32], cases: usize);

    fn reserve(&mut self, more: usize);

    fn verdicts(&self, index: usize) -> Verdicts;

    /// Adds the cases that no cut dropped, and tells `not_good` of the bad and pending ones. `sums` must be of the same kind.
    fn add_to(&self, sums: &mut dyn CellSums, cases: &[Case], repeats: Repeats, not_good: &mut dyn FnMut(&Case, Marks));
}

/// One measure's total for each cell.
pub trait CellSums: Any + Send {
    fn add_group(&mut self, cell: SeenCellId, value: Value, weight: Fixed);

    /// `other` must be of the same kind.
    fn merge(&mut self, other: &dyn CellSums);

    fn summary(&self, cell: SeenCellId, cases: u64) -> Result<Summary, Misfit>;

    /// A sum over the cell's cases of a hash of each one's id and rows, so their order takes no part.
    fn digest(&self, cell: SeenCellId) -> u64;
}

pub(super) struct KindOf<A>(PhantomData<A>);

impl<A> KindOf<A> {
    pub const NEW: Self = Self(PhantomData);
}

impl<A: Accumulator> MeasureKind for KindOf<A> {
    fn new_column(&self) -> Box<dyn CaseColumn> {
        Box::new(Vec::<A>::new())
    }

    fn new_sums(&self, seed: u64) -> Box<dyn CellSums> {
        Box::new(SumsOf::<A> { seed, cells: IndexVec::new() })
    }
}

impl<A: Accumulator> CaseColumn for Vec<A> {
    fn push_rows(&mut self, rows: &[Value], stride: usize) {
        self.extend(rows.iter().step_by(stride).map(|value| A::of_row(*value)));
    }

    fn fold(&mut self, places: &[u32], cases: usize) {
        let mut filled = 0;
        for (entry, &place) in places.iter().enumerate() {
            let place = place as usize;
            self[place] = if place == filled { self[entry] } else { self[place].plus(self[entry]) };
            filled += usize::from(place == filled);
        }
        self.truncate(cases);
    }

    fn reserve(&mut self, more: usize) {
        self.reserve_exact(more);
    }

    fn verdicts(&self, index: usize) -> Verdicts {
        self[index].verdicts()
    }

    fn add_to(
        &self,
        sums: &mut dyn CellSums,
        cases: &[Case],
        repeats: Repeats,
        not_good: &mut dyn FnMut(&Case, Marks),
    ) {
        let sums = (sums as &mut dyn Any).downcast_mut::<SumsOf<A>>().expect("a measure has one kind");
        for (case, own) in cases.iter().zip(self).filter(|(case, _)| case.cut().is_none()) {
            let digest = sums.digest_of(case.id.bits(), *own);
            let cell = sums.cell(case.cell);
            own.add_case(&mut cell.total, repeats);
            cell.digest = cell.digest.wrapping_add(digest);
            let marks = own.verdicts().own;
            if marks.bad > 0 || marks.good == 0 {
                not_good(case, marks);
            }
        }
    }
}

struct SumsOf<A: Accumulator> {
    seed: u64,
    cells: IndexVec<SeenCellId, CellSum<A::Total>>,
}

#[derive(Clone, Default)]
struct CellSum<T> {
    total: T,
    digest: u64,
}

impl<A: Accumulator> SumsOf<A> {
    #[inline]
    fn cell(&mut self, cell: SeenCellId) -> &mut CellSum<A::Total> {
        if cell >= self.cells.len() {
            self.cells.resize(cell.index() + 1, CellSum::default());
        }
        &mut self.cells[cell]
    }

    #[inline]
    fn digest_of(&self, identity: u64, case: A) -> u64 {
        let Verdicts { own, people } = case.verdicts();
        mix(mix(identity ^ self.seed, own.bits()), people.bits())
    }
}

#[inline]
fn mix(hash: u64, value: u64) -> u64 {
    let product = u128::from(hash ^ 0x243f_6a88_85a3_08d3) * u128::from(value ^ 0x1319_8a2e_0370_7345);
    (product as u64) ^ (product >> 64) as u64
}

impl<A: Accumulator> CellSums for SumsOf<A> {
    fn add_group(&mut self, cell: SeenCellId, value: Value, weight: Fixed) {
        let row = A::of_row(value);
        let digest = self.digest_of(weight.bits(), row);
        let cell = self.cell(cell);
        row.add_group(&mut cell.total, weight);
        cell.digest = cell.digest.wrapping_add(digest);
    }

    fn merge(&mut self, other: &dyn CellSums) {
        let other = (other as &dyn Any).downcast_ref::<Self>().expect("a measure has one kind");
        for (cell, theirs) in other.cells.iter_enumerated() {
            let own = self.cell(cell);
            A::merge(&mut own.total, &theirs.total);
            own.digest = own.digest.wrapping_add(theirs.digest);
        }
    }

    fn summary(&self, cell: SeenCellId, cases: u64) -> Result<Summary, Misfit> {
        A::summary(&self.cells.get(cell).cloned().unwrap_or_default().total, cases)
    }

    fn digest(&self, cell: SeenCellId) -> u64 {
        self.cells.get(cell).map_or(0, |own| own.digest)
    }
}
