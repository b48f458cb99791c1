//! The least labelling that lets each channel ramp, and where labelling is pointless.

use serde::{Deserialize, Serialize};

use crate::gates::{Evaluation, Evidence, Gate, Role, Status};
use crate::text::{counted, exact_percent, list, number};

/// A gate that would take more further cases than this is too close to its line for labelling to be the answer.
const MOST_WORTH_LABELLING: u64 = 10_000;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct ChannelPlan {
    pub name: String,
    /// Cases to label. One label answers every outcome of its case.
    pub labels: u64,
    /// Whether those labels would clear every gate, if rates stay as they are.
    pub can_clear: bool,
    /// Of the labels, how many must be dated at the channel's `since` or later.
    pub fresh: u64,
    /// The largest first.
    pub to_label: Vec<Task>,
    pub to_fix: Vec<Task>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Task {
    pub gate: String,
    #[serde(default)]
    pub is_pool: bool,
    pub outcome: String,
    pub evidence: String,
    pub cases_needed: Option<u64>,
    pub note: Option<String>,
}

pub struct Plan {
    /// In the order of the evaluation's channels.
    pub channels: Vec<ChannelPlan>,
    /// For each cell, the cases to label.
    pub cells: Vec<u64>,
}

fn is_worth_labelling(gate: &Gate) -> bool {
    let cases = gate.needs.cases.unwrap_or(0);
    let total = gate.evidence.total();
    let is_owed = gate.status == Status::Accumulating || total.pending > 0;
    // A strict line takes many cases even of a perfect agent.
    gate.status.is_undecided()
        && if gate.needs.can_pass { cases <= MOST_WORTH_LABELLING || total.bad == 0.0 } else { is_owed }
}

impl Plan {
    pub fn of(head: &Evaluation) -> Plan {
        let cells = labels_by_cell(head);
        let mut channels: Vec<ChannelPlan> = Vec::new();
        for (name, own) in head.channels.iter().zip(head.cells_by_channel()) {
            let since = head.policy.standing(name).and_then(|standing| standing.since);
            let fresh = since.map_or(0, |_| head.policy.min_cases.saturating_sub(head.fresh_cases(&own)));
            let labels = own.iter().map(|&cell| cells[cell]).sum::<u64>().max(fresh);
            channels.push(ChannelPlan {
                name: name.to_string(),
                labels,
                fresh,
                can_clear: true,
                ..ChannelPlan::default()
            });
        }
        let places: foldhash::HashMap<&str, usize> = head.channels.iter().map(|name| &**name).zip(0..).collect();
        for gate in head.gates.iter().filter(|gate| gate.status < Status::Pass) {
            let (plan, is_worth) = (&mut channels[places[head.channel_of(gate)]], is_worth_labelling(gate));
            plan.can_clear &= is_worth && gate.needs.can_pass;
            let task = Task {
                gate: gate.label.clone(),
                is_pool: gate.role == Role::Pool,
                outcome: head.measure(gate).outcome.clone(),
                evidence: head.evidence_in_words(gate),
                cases_needed: gate.needs.cases,
                note: note(gate, is_worth),
            };
            if is_worth { &mut plan.to_label } else { &mut plan.to_fix }.push(task);
        }
        channels.iter_mut().for_each(|plan| plan.to_label.sort_by_key(|task| std::cmp::Reverse(task.cases_needed)));
        Plan { channels, cells }
    }
}

/// A cell's own gates come first, since the cases that they need count towards its pools too.
fn labels_by_cell(head: &Evaluation) -> Vec<u64> {
    let mut cells = vec![0; head.grid.cells.len()];
    let mut gates: Vec<&Gate> = head.gates.iter().filter(|gate| is_worth_labelling(gate)).collect();
    gates.sort_by_key(|gate| gate.role == Role::Pool);
    for gate in gates {
        let (needed, planned) =
            (gate.needs.cases.unwrap_or(0), gate.members.iter().map(|&cell| cells[cell]).collect::<Vec<_>>());
        let shares = match (&gate.evidence, gate.standard) {
            (Evidence::Pool(members), Some(standard)) => standard.share_out(members, needed, &planned),
            (Evidence::Weighted(members), _) if gate.needs.by_member.is_empty() => members
                .iter()
                .map(|(weight, counts)| ((weight * needed as f64).ceil() as u64).max(counts.pending))
                .collect(),
            (Evidence::Weighted(_), _) => gate.needs.by_member.clone(),
            _ => vec![needed],
        };
        gate.members.iter().zip(shares).for_each(|(&cell, share)| cells[cell] = share.max(cells[cell]));
    }
    cells
}

fn note(gate: &Gate, is_worth: bool) -> Option<String> {
    let (line, pending) = (exact_percent(gate.standard?.line), gate.evidence.total().pending);
    Some(match (&gate.evidence, gate.needs.judged_rows, gate.needs.cases) {
        _ if gate.status == Status::Fail => format!("it fails its {line} line"),
        (.., Some(cases)) if !is_worth && gate.needs.can_pass => {
            format!("it is so near {line} that proof would take {}", counted(cases, "more case"))
        }
        _ if !is_worth => format!("at this rate, no number of cases proves {line}"),
        _ if !gate.needs.can_pass => "these will not pass it unless its rate improves".to_owned(),
        (Evidence::Judged(..), Some(rows), _) => {
            format!("people's labels; or instead {}", counted(rows, "more judged row"))
        }
        (Evidence::Judged(..), None, _) => "people's labels; more judged rows alone would not do".to_owned(),
        _ if pending > 0 => format!("{} of them already drawn and pending", number(pending as f64)),
        _ => return None,
    })
}

impl ChannelPlan {
    /// What to do first, in a sentence. None if its gates ask for nothing.
    pub fn next_step(&self) -> Option<String> {
        // A pool says nothing more once its failing members are named.
        let names_a_cell = self.to_fix.iter().any(|task| !task.is_pool);
        let mut to_fix: Vec<&str> =
            self.to_fix.iter().filter(|task| !(task.is_pool && names_a_cell)).map(|task| task.gate.as_str()).collect();
        let mut seen = foldhash::HashSet::default();
        to_fix.retain(|gate| seen.insert(*gate));
        let own = |gate: &str| {
            gate.strip_prefix(&self.name).and_then(|rest| rest.strip_prefix(" / ")).unwrap_or(gate).to_owned()
        };
        if to_fix == [&self.name] {
            return Some("Fix the agent.".to_owned());
        } else if !to_fix.is_empty() {
            return Some(format!("Fix the agent for {}.", list(to_fix.into_iter().map(own), 3)));
        }
        let most = self.to_label.first()?;
        let place = if self.to_label.iter().all(|task| task.gate == most.gate) { "in" } else { "the most in" };
        let caveat = if self.can_clear { "" } else { " Its rates must improve too." };
        Some(format!("Label {}, {place} {}.{caveat}", counted(self.labels, "more case"), own(&most.gate)))
    }
}
