//! Which strata, cells, outcomes and gates of the head are which of the base.

use foldhash::HashMap;
use index_vec::IndexVec;

use crate::gates::{Evaluation, Gate, Role, Status};
use crate::ids::MeasureId;
use crate::policy::{Policy, Stratum};
use crate::text::{fold, loose};

#[derive(Debug, Default)]
pub struct Matching {
    /// For each of the base's measures, the head's.
    pub measures: IndexVec<MeasureId, Option<MeasureId>>,
    /// For each of the base's cells, the head's cells that hold its rows now. Several, if a stratum was added.
    pub cells: Vec<Vec<usize>>,
    /// For each cell of the base and of the head, a number that stands for its values in the strata that both have.
    pub shared: [Vec<u32>; 2],
    /// For each such number, the base's cells that have it.
    base_cells: Vec<Vec<usize>>,
    /// The head's gates by measure and cell.
    head_gates: HashMap<(MeasureId, usize), Vec<usize>>,
    /// For each of the head's gates, the same gate at the base.
    pub base_gates: Vec<Option<usize>>,
    /// For each of the head's gates, whether a new stratum split it from a gate that failed.
    pub split_from_a_failure: Vec<bool>,
}

/// The head's stratum that is `stratum`: the one of that name, or else one that only renames it.
pub fn same_stratum(stratum: &Stratum, head: &Policy) -> Option<usize> {
    let renamed = || {
        head.strata.iter().position(|own| loose(&own.field) == loose(&stratum.field) && own.derive == stratum.derive)
    };
    head.strata.iter().position(|own| loose(&own.name) == loose(&stratum.name)).or_else(renamed)
}

impl Matching {
    pub fn new(base: &Evaluation, head: &Evaluation) -> Self {
        let measures = base.policy.measures.iter().map(|measure| {
            let own = &head.policy.measures;
            let renamed = || own.position(|own| own.kind == measure.kind && own.question == measure.question);
            own.position(|own| own.is(measure.kind, &measure.outcome)).or_else(renamed)
        });
        let strata = base
            .policy
            .strata
            .iter()
            .enumerate()
            .filter_map(|(index, stratum)| Some([index, same_stratum(stratum, &head.policy)?]));
        let (strata, mut numbers) = (strata.collect::<Vec<_>>(), HashMap::<Vec<String>, u32>::default());
        let shared = [(0, base), (1, head)].map(|(side, evaluation)| {
            let keys = evaluation
                .grid
                .cells
                .iter()
                .map(|slot| strata.iter().map(|pair| fold(&slot.cell.0[pair[side]].1)).collect());
            keys.map(|key| {
                let next = numbers.len() as u32;
                *numbers.entry(key).or_insert(next)
            })
            .collect::<Vec<u32>>()
        });
        let mut by_number = vec![Vec::new(); numbers.len()];
        shared[1].iter().enumerate().for_each(|(cell, &number)| by_number[number as usize].push(cell));
        // With a stratum gone, which is a finding already, every cell would have every other for a successor.
        if strata.len() < base.policy.strata.len() {
            by_number.iter_mut().for_each(|cells| cells.truncate(1));
        }
        let cells = shared[0].iter().map(|&number| by_number[number as usize].clone()).collect();
        let mut base_cells = vec![Vec::new(); numbers.len()];
        shared[0].iter().enumerate().for_each(|(cell, &number)| base_cells[number as usize].push(cell));
        let mut matching = Self {
            measures: measures.collect(),
            base_cells,
            cells,
            shared,
            head_gates: HashMap::default(),
            base_gates: vec![None; head.gates.len()],
            split_from_a_failure: vec![false; head.gates.len()],
        };
        for (index, gate) in head.gates.iter().enumerate() {
            gate.members.iter().for_each(|&cell| {
                matching.head_gates.entry((head.policy.rules[gate.rule].measure, cell)).or_default().push(index)
            });
        }
        let is_finer = strata.len() == base.policy.strata.len() && strata.len() < head.policy.strata.len();
        for gate in base.gates.iter().filter(|gate| is_finer && gate.status == Status::Fail) {
            for successor in matching.successors(base, gate) {
                matching.split_from_a_failure[successor] |= head.gates[successor].role == gate.role;
            }
        }
        let same_strata = strata.len() == base.policy.strata.len() && strata.len() == head.policy.strata.len();
        for (index, gate) in base.gates.iter().enumerate().filter(|_| same_strata) {
            for successor in matching.successors(base, gate) {
                let now = &head.gates[successor];
                if (now.role == Role::Pool) == (gate.role == Role::Pool) && now.cell.0.len() == gate.cell.0.len() {
                    matching.base_gates[successor].get_or_insert(index);
                }
            }
        }
        matching
    }

    /// Whether the base has nothing like one of the head's cells.
    pub fn is_new(&self, cell: usize) -> bool {
        self.base_cells[self.shared[1][cell] as usize].is_empty()
    }

    /// The base's cell that is exactly the head's `cell`, neither split nor merged.
    pub fn only_predecessor(&self, cell: usize) -> Option<usize> {
        let [only] = self.base_cells[self.shared[1][cell] as usize][..] else { return None };
        (self.cells[only] == [cell]).then_some(only)
    }

    /// The head's gates on the same outcome and any of the same rows as the base's `gate`.
    pub fn successors(&self, base: &Evaluation, gate: &Gate) -> Vec<usize> {
        let Some(measure) = self.measures[base.policy.rules[gate.rule].measure] else { return Vec::new() };
        let cells = gate.members.iter().flat_map(|&cell| &self.cells[cell]);
        let mut gates: Vec<usize> =
            cells.filter_map(|&cell| self.head_gates.get(&(measure, cell))).flatten().copied().collect();
        gates.sort_unstable();
        gates.dedup();
        gates
    }
}
