//! The least labelling that lets each channel ramp, and where labelling is pointless.

use std::sync::Arc;

use foldhash::HashMap;
use index_vec::{IndexVec, index_vec};

use super::{Evaluation, Evidence, Gate, Status};
use crate::ids::{CellId, GateId};

/// A gate that would take more further cases than this is too close to its line for labelling to be the answer.
pub const MOST_WORTH_LABELLING: u64 = 10_000;

pub struct Plan {
    /// In the order of the evaluation's channels.
    pub channels: Vec<ChannelPlan>,
    /// The cases to label.
    pub cells: IndexVec<CellId, u64>,
}

#[derive(Clone, Debug)]
pub struct ChannelPlan {
    pub name: Arc<str>,
    /// Cases to label. One label answers every outcome of its case.
    pub labels: u64,
    /// Whether those labels would clear every gate, if rates stay as they are.
    pub can_clear: bool,
    /// Of the labels, how many must be dated at the channel's `since` or later.
    pub fresh: u64,
    /// The largest first.
    pub to_label: Vec<GateId>,
    pub to_fix: Vec<GateId>,
}

impl Gate {
    pub fn is_worth_labelling(&self) -> bool {
        let total = self.evidence.total();
        let is_worth_it = if self.needs.can_pass {
            // A strict line takes many cases even of a perfect agent.
            self.needs.cases.unwrap_or(0) <= MOST_WORTH_LABELLING || total.bad == 0.0
        } else {
            self.status == Status::Accumulating || total.pending > 0
        };
        self.status.is_undecided() && is_worth_it
    }
}

impl ChannelPlan {
    /// For a policy that waits for no proof.
    pub fn drop_undecided(&mut self, head: &Evaluation) {
        self.labels = 0;
        self.to_label.clear();
        self.to_fix.retain(|&gate| head.gates[gate].status == Status::Fail);
    }
}

impl Plan {
    pub fn of(head: &Evaluation) -> Plan {
        let cells = labels_by_cell(head);
        let mut channels = Vec::new();
        for (name, own_cells) in head.cells_by_channel() {
            let since = head.policy.standing(name).and_then(|standing| standing.since);
            let fresh = since.map_or(0, |_| head.policy.min_cases.saturating_sub(head.fresh_cases(&own_cells)));
            let labels = own_cells.iter().map(|&cell| cells[cell]).sum::<u64>().max(fresh);
            channels.push(ChannelPlan {
                name: name.clone(),
                labels,
                fresh,
                can_clear: true,
                to_label: Vec::new(),
                to_fix: Vec::new(),
            });
        }
        let places: HashMap<&str, usize> = head.channels.iter().map(|name| &**name).zip(0..).collect();
        for (id, gate) in head.gates.iter_enumerated().filter(|(_, gate)| gate.status < Status::Pass) {
            let plan = &mut channels[places[head.channel_of(gate)]];
            plan.can_clear &= gate.is_worth_labelling() && gate.needs.can_pass;
            if gate.is_worth_labelling() { &mut plan.to_label } else { &mut plan.to_fix }.push(id);
        }
        for plan in &mut channels {
            plan.to_label.sort_by_key(|&gate| std::cmp::Reverse(head.gates[gate].needs.cases));
        }
        Plan { channels, cells }
    }
}

/// A cell's own gates come first, since the cases that they need count towards its pools too.
fn labels_by_cell(head: &Evaluation) -> IndexVec<CellId, u64> {
    let mut cells = index_vec![0; head.grid.cells.len()];
    let mut gates: Vec<&Gate> = head.gates.iter().filter(|gate| gate.is_worth_labelling()).collect();
    gates.sort_by_key(|gate| gate.is_pool());
    for gate in gates {
        let planned: Vec<u64> = gate.members.iter().map(|&cell| cells[cell]).collect();
        for (&cell, share) in gate.members.iter().zip(shares_of_members(gate, &planned)) {
            cells[cell] = share.max(cells[cell]);
        }
    }
    cells
}

/// What `gate` needs of each member, given what is `planned` there anyway.
fn shares_of_members(gate: &Gate, planned: &[u64]) -> Vec<u64> {
    let needed = gate.needs.cases.unwrap_or(0);
    match (&gate.evidence, gate.standard) {
        (Evidence::Pool(members), Some(standard)) => standard.share_out(members, needed, planned),
        (Evidence::Weighted(members), _) if gate.needs.by_member.is_empty() => {
            let by_traffic = |weight: f64| (weight * needed as f64).ceil() as u64;
            members.iter().map(|(weight, counts)| by_traffic(*weight).max(counts.pending)).collect()
        }
        (Evidence::Weighted(_), _) => gate.needs.by_member.clone(),
        _ => vec![needed],
    }
}
