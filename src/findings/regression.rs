//! `regression` and `possible-regression`: cases that both sides have got worse by more than chance.

use super::{Detail, Exemption, Facts, Finding, Spread};
use crate::cell::Cell;
use crate::compare::{Change, Pairing, Shift};
use crate::gates::Evaluation;
use crate::ids::{CellId, GateId, MeasureId};
use crate::policy::Kind;
use crate::statistics::{Confidence, Paired, Signal, regressions};

/// One paired test: of a cell, a pool, or a channel's cells of one kind.
struct Trial {
    measure: MeasureId,
    cell: Cell,
    shift: Shift,
    line: u64,
    pool: Option<GateId>,
    spread: Option<Spread>,
    /// For a channel: the places of its cells' trials.
    parts: Vec<usize>,
}

impl Trial {
    fn paired(&self) -> Paired {
        let Shift { pairs, worse, better, .. } = self.shift;
        Paired { pairs: pairs as f64, worse: worse.value(), better: better.value(), parts: self.parts.clone() }
    }
}

pub fn find(facts: &Facts) -> Vec<Finding> {
    let head = facts.head;
    let Some(change) = facts.change() else { return Vec::new() };
    let Some((pairing, max_drop)) = change.pairing.as_ref().zip(head.policy.max_drop) else { return Vec::new() };
    // A higher confidence is stricter for gates, and would make this test duller.
    let confidence = Confidence::new(head.policy.confidence.level().min(change.base.policy.confidence.level()));

    let trials = trials(head, pairing);
    let signals = regressions(&trials.iter().map(Trial::paired).collect::<Vec<_>>(), confidence, max_drop);
    let mut signalled: Vec<(Trial, Option<Signal>)> = trials.into_iter().zip(signals).collect();
    // Nothing else stops a red line that already fails from getting worse, so it is also tested with no correction.
    for alone in failing_red_lines(change, head) {
        if regressions(&[alone.paired()], confidence, max_drop) == [Some(Signal::Regression)] {
            raise(&mut signalled, alone);
        }
    }
    signalled.into_iter().filter_map(|(trial, signal)| Some(finding(facts, trial, signal?))).collect()
}

fn finding(facts: &Facts, trial: Trial, signal: Signal) -> Finding {
    let is_certain = signal == Signal::Regression;
    let is_off = is_certain && facts.is_switched_off(facts.head.policy.channel_of(&trial.cell));
    let detail = Detail::Regression { measure: trial.measure, shift: trial.shift, spread: trial.spread, is_certain };
    let finding = Finding::blocking_if(is_certain, detail).in_cell(&trial.cell).at_line(trial.line);
    Finding { gate: trial.pool, ..finding.unless(is_off.then_some(Exemption::ChannelIsOff)) }
}

/// Makes `alone` a regression, unless it is a pool and one of its members is one already.
fn raise(signalled: &mut Vec<(Trial, Option<Signal>)>, alone: Trial) {
    let is_within =
        |trial: &Trial| trial.measure == alone.measure && trial.spread.is_none() && alone.cell.holds(&trial.cell);
    if let Some((_, signal)) = signalled.iter_mut().find(|(trial, _)| is_within(trial) && trial.cell == alone.cell) {
        *signal = Some(Signal::Regression);
    } else if !signalled.iter().any(|(trial, signal)| is_within(trial) && *signal == Some(Signal::Regression)) {
        signalled.push((alone, Some(Signal::Regression)));
    }
}

/// For each channel and measure: its red-line cells, those together, its other cells, and those together.
fn trials(head: &Evaluation, pairing: &Pairing) -> Vec<Trial> {
    let mut trials: Vec<Trial> = Vec::new();
    for (channel, cells) in head.cells_by_channel() {
        for measure in head.policy.measures.indices() {
            for has_red_lines in [true, false] {
                let first = trials.len();
                let of_kind = cells.iter().filter(|&&cell| head.has_red_line(cell) == has_red_lines);
                trials.extend(of_kind.filter_map(|&cell| trial_of_cell(head, pairing, measure, cell)));
                if let parts @ [Trial { line, .. }, _, ..] = &trials[first..] {
                    trials.push(Trial {
                        measure,
                        cell: head.policy.channel_cell(channel),
                        shift: parts.iter().map(|part| &part.shift).sum(),
                        line: *line,
                        pool: None,
                        spread: Some(Spread { cells: parts.len(), has_red_lines }),
                        parts: (first..trials.len()).collect(),
                    });
                }
            }
        }
    }
    trials
}

fn trial_of_cell(head: &Evaluation, pairing: &Pairing, measure: MeasureId, cell: CellId) -> Option<Trial> {
    let rule = head.rule_on(cell, measure).filter(|rule| rule.line.is_some())?;
    Some(Trial {
        measure,
        cell: head.grid.cells[cell].cell.clone(),
        shift: pairing.shifts[measure][cell].clone(),
        line: rule.span.line,
        pool: None,
        spread: None,
        parts: Vec::new(),
    })
}

/// A trial for each red line that failed at the base, cells before pools.
fn failing_red_lines(change: &Change, head: &Evaluation) -> Vec<Trial> {
    let red_lines = head.gates.iter_enumerated().filter(|(_, gate)| head.measure(gate).kind == Kind::RedLine);
    let failing = red_lines.filter(|(id, _)| change.failed_before(*id)).map(|(id, gate)| Trial {
        measure: gate.measure,
        cell: gate.cell.clone(),
        shift: change.shift_of(gate),
        line: head.rule(gate).span.line,
        pool: gate.is_pool().then_some(id),
        spread: None,
        parts: Vec::new(),
    });
    let mut trials: Vec<Trial> = failing.collect();
    trials.sort_by_key(|trial| trial.pool.is_some());
    trials
}
