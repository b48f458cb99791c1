//! How many rows to draw from each cell.

use index_vec::IndexVec;

use super::batch::Request;
use super::export::{Frame, Quota};
use crate::gates::plan::Plan;
use crate::gates::{Evaluation, Gate};
use crate::ids::CellId;
use crate::policy::Kind;

pub struct Quotas {
    /// What the plan, or the traffic's mix, asks for.
    pub needed: IndexVec<CellId, u64>,
    pub taken: IndexVec<CellId, Quota>,
}

impl Quotas {
    pub fn new(set: &Evaluation, frames: &IndexVec<CellId, Frame>, request: &Request) -> Self {
        match request.proportional {
            Some(total) => {
                let traffic: Vec<u64> = frames.iter().map(|frame| frame.rows).collect();
                Self::exactly(apportion(total, &traffic).into())
            }
            None => Self::planned(set, frames, request.cap),
        }
    }

    fn exactly(needed: IndexVec<CellId, u64>) -> Self {
        Self { taken: needed.iter().map(|&rows| Quota { rows, only_fresh: false }).collect(), needed }
    }

    fn planned(set: &Evaluation, frames: &IndexVec<CellId, Frame>, cap: u64) -> Self {
        let plan = Plan::of(set);
        // Pending cases were drawn already, and only wait for their labels.
        let pending = |cell: CellId| set.cell_tally(cell).map_or(0, |tally| tally.cases) - set.scored_cases(cell);
        let still_needed = plan.cells.iter_enumerated().map(|(cell, labels)| labels.saturating_sub(pending(cell)));
        let Self { needed, mut taken } = Self::exactly(still_needed.collect());
        for cell in needed.indices().filter(|&cell| set.has_red_line(cell)) {
            taken[cell].rows = needed[cell].min(cap);
        }
        for &cell in open_red_lines(set).flat_map(|gate| &gate.members) {
            taken[cell].rows = cap.saturating_sub(pending(cell));
        }
        // A channel that needs fresh cases gets the rest of them from wherever it has some to spare.
        for (channel, (_, cells)) in plan.channels.iter().zip(set.cells_by_channel()).filter(|(own, _)| own.fresh > 0) {
            let planned: u64 = cells.iter().map(|&cell| taken[cell].rows.min(frames[cell].fresh)).sum();
            let spare: Vec<u64> =
                cells.iter().map(|&cell| frames[cell].fresh.saturating_sub(taken[cell].rows)).collect();
            for (&cell, more) in cells.iter().zip(apportion(channel.fresh.saturating_sub(planned), &spare)) {
                taken[cell] = Quota { rows: taken[cell].rows + more, only_fresh: true };
            }
        }
        Self { needed, taken }
    }
}

pub fn open_red_lines(set: &Evaluation) -> impl Iterator<Item = &Gate> {
    set.gates.iter().filter(|gate| set.measure(gate).kind == Kind::RedLine && gate.status.is_undecided())
}

/// Shares `total` out in proportion to `weights`, by largest remainder.
fn apportion(total: u64, weights: &[u64]) -> Vec<u64> {
    let sum = u128::from(weights.iter().sum::<u64>());
    let exact = |index: usize| u128::from(total) * u128::from(weights[index]);
    let mut shares: Vec<u64> =
        (0..weights.len()).map(|index| exact(index).checked_div(sum).unwrap_or(0) as u64).collect();
    let mut order: Vec<usize> = (0..weights.len()).filter(|&index| weights[index] > 0).collect();
    order.sort_by_key(|&index| std::cmp::Reverse(exact(index) % sum));
    let left = total - shares.iter().sum::<u64>();
    order.into_iter().take(left as usize).for_each(|index| shares[index] += 1);
    shares
}

#[cfg(test)]
mod tests {
    use super::apportion;

    #[test]
    fn what_rounding_leaves_goes_to_the_largest_remainders() {
        // The exact shares are 5.5, 2.7, 0 and 1.8.
        assert_eq!(apportion(10, &[55, 27, 0, 18]), [5, 3, 0, 2]);
        assert_eq!(apportion(3, &[0, 0]), [0, 0]);
    }
}
