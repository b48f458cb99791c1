//! Fills the report from what was evaluated and decided.

use super::{Before, Channel, Cut, Effect, Gate, Judge, Pooling, Report, Set, VERSION};
use crate::change::Shift;
use crate::findings::{Decided, Decision, Facts, Finding, Ruling};
use crate::gates::{self, Evaluation, Evidence, Role, holding_rate};
use crate::moment;
use crate::plan::{ChannelPlan, Plan};
use crate::policy::Policy;
use crate::tally::{Counts, JudgedCounts};
use crate::text::{exact_percent, yaml};

impl Report {
    pub fn new(facts: &Facts, ruling: Ruling) -> Self {
        let (head, plans) = (facts.head, Plan::of(facts.head).channels);
        let channels = ruling
            .channels
            .iter()
            .zip(plans)
            .map(|(decided, plan)| channel(facts, decided, plan, &ruling.findings))
            .collect();
        Self {
            version: VERSION,
            verdict: ruling.verdict,
            exit_code: ruling.exit_code,
            name: head.policy.name.clone(),
            policy: head.policy.document.name.clone(),
            channels,
            gates: head.gates.iter().enumerate().map(|(index, own)| gate(facts, index, own)).collect(),
            findings: ruling.findings,
            references: Vec::new(),
            acceptances: ruling.acceptances,
            has_accepted: !head.policy.accepted.is_empty(),
            edits: facts.change().map(|change| change.edits.clone()).unwrap_or_default(),
            cuts: cuts(facts),
            set: Some(set(head)),
            base: facts.base_commit.map(str::to_owned),
            commit: None,
            pull_request: None,
        }
    }
}

fn channel(facts: &Facts, decided: &Decided, plan: ChannelPlan, findings: &[Finding]) -> Channel {
    let (name, standing) = (decided.channel.to_string(), facts.head.policy.standing(&decided.channel));
    let current = standing.map(|standing| standing.step);
    let earned = decided.allowed.filter(|allowed| Some(*allowed) > current);
    let next = match (decided.decision, earned) {
        (Decision::Ramp, Some(step)) => format!("Raise it to {}.", exact_percent(step)),
        (Decision::Ramp, None) if current > decided.allowed => {
            format!("Only {} is earned.", exact_percent(decided.allowed.unwrap_or(0.0)))
        }
        (Decision::Ramp, None) if current > decided.step => "This change takes the step that it has earned.".to_owned(),
        (Decision::Ramp, None) => "Nothing to do: every gate passes.".to_owned(),
        (Decision::Block, _) => {
            plan.next_step().filter(|_| !plan.to_fix.is_empty()).unwrap_or("Fix the regression.".to_owned())
        }
        (Decision::Hold, _) => {
            plan.next_step().unwrap_or_else(|| match findings.iter().find(|finding| finding.holds.contains(&name)) {
                Some(Finding { next: Some(next), .. }) => next.clone(),
                Some(_) => "Draw a new sample of real traffic.".to_owned(),
                None => "Give it a gate: all its cells are ungated.".to_owned(),
            })
        }
    };
    let entry = |step: f64| match standing.and_then(|standing| standing.since) {
        Some(_) => format!("{}: {{step: {}, since: {}}}", yaml(&name), exact_percent(step), facts.today),
        None => format!("{}: {}", yaml(&name), exact_percent(step)),
    };
    Channel {
        next_step: earned.map(entry),
        name,
        decision: decided.decision,
        current,
        allowed: decided.allowed,
        next,
        plan,
    }
}

fn gate(facts: &Facts, index: usize, gate: &gates::Gate) -> Gate {
    let (head, total) = (facts.head, gate.evidence.total());
    let (measure, rule) = (head.measure(gate), &head.policy.rules[gate.rule]);
    let judge = |JudgedCounts { judge, where_good: good, where_bad: bad, .. }: &JudgedCounts| Judge {
        rate: holding_rate(measure.kind, judge),
        checked: good.cases + bad.cases,
        agreed: good.cases - good.bad_cases + bad.bad_cases,
        errors: good.bad_cases + bad.bad_cases,
        missed: good.bad_cases,
    };
    let before = |change: &crate::change::Change| {
        let (before, mut shift) = (change.base_gate(index)?, Shift::default());
        change
            .pairing
            .iter()
            .for_each(|pairing| gate.members.iter().for_each(|&cell| shift.merge(&pairing.shifts[rule.measure][cell])));
        let (status, rate, cases) = (before.status, before.estimate.rate, before.evidence.total().cases);
        Some(Before { status, rate, cases, broken: shift.broken.count, broken_ids: facts.ids(&shift.broken) })
    };
    Gate {
        kind: measure.kind,
        outcome: measure.outcome.clone(),
        cell: gate.cell.clone(),
        line: rule.line,
        rows: total.rows,
        cases: total.cases,
        count: gate.estimate.count,
        pending: total.pending,
        cut: head.cuts(gate).map(|cut| cut.rows).sum(),
        rate: gate.estimate.rate,
        lower: gate.estimate.interval.lower,
        upper: gate.estimate.interval.upper,
        status: gate.status,
        cases_needed: gate.needs.cases,
        within_reach: gate.needs.can_pass,
        channel: head.channel_of(gate).to_owned(),
        label: gate.label.clone(),
        evidence: head.evidence_in_words(gate),
        pool: match (gate.role, &gate.evidence) {
            (Role::Cell, _) => None,
            (Role::Member, _) => Some(Pooling::Member),
            (Role::Pool, Evidence::Weighted(_)) => Some(Pooling::TrafficWeighted),
            (Role::Pool, _) => Some(Pooling::Summed),
        },
        reason: rule.reason.clone(),
        judge: if let Evidence::Judged(judged) = &gate.evidence { Some(judge(judged)) } else { None },
        base: facts.change().and_then(before),
    }
}

fn cuts(facts: &Facts) -> Vec<Cut> {
    let head = facts.head;
    let cut = |(index, cut): (usize, &crate::policy::FixCut)| Cut {
        selects: cut.selects.to_string(),
        at: moment::shown(cut.at, &head.policy.results.timezone),
        reason: cut.reason.clone(),
        new: facts.change().is_some_and(|change| change.new_cuts.contains(&index)),
        rows: 0,
        effects: Vec::new(),
    };
    let mut cuts: Vec<Cut> = head.policy.fix_cuts.iter().enumerate().map(cut).collect();
    head.tally.cells.iter().flat_map(|cell| &cell.cuts).for_each(|dropped| cuts[dropped.cut].rows += dropped.rows);
    for gate in head.gates.iter().filter(|gate| gate.role != Role::Pool) {
        let (measure, after) = (head.measure(gate), gate.evidence.total());
        let rate = |counts: &Counts| holding_rate(measure.kind, counts);
        for dropped in head.cuts(gate) {
            let before = dropped.measures[head.measure_id(gate)].restored_to(after);
            let (label, outcome) = (gate.label.clone(), measure.outcome.clone());
            cuts[dropped.cut].effects.push(Effect {
                label,
                outcome,
                before: rate(&before),
                cases_before: before.cases,
                after: rate(&after),
                cases_after: after.cases,
            });
        }
    }
    cuts
}

fn set(head: &Evaluation) -> Set {
    let Policy { eval_set, strata, rollout, results, .. } = &head.policy;
    let rows = head.tally.rows;
    Set {
        files: head.tally.files.clone(),
        rows: head.tally.result_rows(),
        row_counts: Some(super::RowsRead {
            read: head.tally.receipt.rows,
            counted: rows.counted,
            cut: rows.cut,
            filtered: rows.filtered,
            left_out: rows.not_results + rows.of_older_runs,
        }),
        hash: head.tally.hash(),
        confidence: head.policy.confidence.level(),
        bounds: head.policy.bounds,
        steps: rollout.as_ref().map(|rollout| rollout.steps.clone()).unwrap_or_default(),
        strata: strata.iter().map(|stratum| (stratum.name.to_string(), stratum.reason.clone())).collect(),
        may_blend: results.may_blend.clone(),
        owner: eval_set.owner.clone(),
        method: eval_set.method.clone(),
        sampled: eval_set.sampled.map(|day| day.to_string()),
        fresh_until: eval_set.due().map(|day| day.to_string()),
        provisional: eval_set.provisional,
    }
}
