//! `regression` and `possible-regression`: cases that both sides have got worse by more than chance.

use super::{Facts, Finding};
use crate::cell::Cell;
use crate::change::{Pairing, Shift};
use crate::code::Code;
use crate::gates::Evaluation;
use crate::stats::{Paired, Signal, regressions};
use crate::text::{counted, number};

/// One paired test: a cell, or a channel's cells of one kind.
struct Test {
    measure: crate::ids::MeasureId,
    cell: Cell,
    label: String,
    shift: Shift,
    line: u64,
    /// For a channel: the tests of its cells.
    parts: Vec<usize>,
}

pub fn find(facts: &Facts) -> Vec<Finding> {
    let (head, pairing) = (facts.head, facts.change().and_then(|change| change.pairing.as_ref()));
    let (Some(pairing), Some(max_drop)) = (pairing, head.policy.max_drop) else { return Vec::new() };
    let mut tests = tests(head, pairing);
    let paired = |test: &Test| Paired {
        pairs: test.shift.pairs as f64,
        worse: test.shift.worse.value(),
        better: test.shift.better.value(),
        parts: test.parts.clone(),
    };
    // A higher confidence is stricter for gates, and would make this test duller.
    let at_base = facts
        .change()
        .map(|change| change.base.policy.confidence)
        .filter(|base| base.level() < head.policy.confidence.level());
    let confidence = at_base.unwrap_or(head.policy.confidence);
    let mut signals = regressions(&tests.iter().map(paired).collect::<Vec<_>>(), confidence, max_drop);
    // Nothing else stops a red line that already fails from getting worse, so it is also tested with no correction.
    for alone in failing_red_lines(facts, pairing) {
        if regressions(&[paired(&alone)], confidence, max_drop) != [Some(Signal::Regression)] {
            continue;
        }
        let is_within =
            |test: &Test| test.measure == alone.measure && test.parts.is_empty() && alone.cell.holds(&test.cell);
        match tests.iter().position(|test| is_within(test) && test.cell == alone.cell) {
            Some(same) => signals[same] = Some(Signal::Regression),
            None if tests
                .iter()
                .zip(&signals)
                .any(|(test, signal)| is_within(test) && *signal == Some(Signal::Regression)) => {}
            None => {
                tests.push(alone);
                signals.push(Some(Signal::Regression));
            }
        }
    }
    let finding = |(test, signal): (&Test, Option<Signal>)| {
        let Shift { pairs, broken, mended, .. } = &test.shift;
        let outcome = &head.policy.measures[test.measure].outcome;
        let moved = format!(
            "{} of {} got worse and {} better on `{outcome}`",
            number(broken.count as f64),
            counted(*pairs, "case"),
            number(*mended as f64)
        );
        let finding = match signal? {
            Signal::Regression => Finding::blocking(Code::Regression, moved)
                .next("Fix what broke, or accept the trade-off.")
                .exempt(facts.is_switched_off(head.policy.channel_of(&test.cell)).then_some("the channel is at 0%")),
            Signal::Possible => Finding::warning(
                Code::PossibleRegression,
                format!("{moved}; among this many cells, that could be chance"),
            ),
        };
        Some(Finding { cases: facts.ids(broken), ..finding.about(&test.cell, &test.label).at_line(test.line) })
    };
    tests.iter().zip(signals).filter_map(finding).collect()
}

fn tests(head: &Evaluation, pairing: &Pairing) -> Vec<Test> {
    let mut tests: Vec<Test> = Vec::new();
    for (channel, cells) in head.channels.iter().zip(head.cells_by_channel()) {
        for (measure, shifts) in pairing.shifts.iter_enumerated() {
            for is_risky in [true, false] {
                let first = tests.len();
                for &index in cells.iter().filter(|&&cell| head.has_red_line(cell) == is_risky) {
                    let mut rules = head.assignment[index].iter().map(|&rule| &head.policy.rules[rule]);
                    let Some(rule) = rules.find(|rule| rule.measure == measure && rule.line.is_some()) else {
                        continue;
                    };
                    let cell = head.grid.cells[index].cell.clone();
                    tests.push(Test {
                        measure,
                        label: cell.to_string(),
                        cell,
                        shift: shifts[index].clone(),
                        line: rule.span.line,
                        parts: Vec::new(),
                    });
                }
                if let parts @ [Test { line, .. }, _, ..] = &tests[first..] {
                    let mut shift = Shift::default();
                    parts.iter().for_each(|part| shift.merge(&part.shift));
                    let label = format!(
                        "{channel}, across {}",
                        counted(parts.len() as u64, if is_risky { "red-line cell" } else { "cell" })
                    );
                    tests.push(Test {
                        measure,
                        cell: head.policy.channel_cell(channel),
                        label,
                        shift,
                        line: *line,
                        parts: (first..tests.len()).collect(),
                    });
                }
            }
        }
    }
    tests
}

/// A test for each red line that failed at the base, cells before pools.
fn failing_red_lines(facts: &Facts, pairing: &Pairing) -> Vec<Test> {
    let head = facts.head;
    let failed_before = |index: usize| facts.change().is_some_and(|change| change.failed_before(index));
    let mut gates: Vec<_> = head
        .gates
        .iter()
        .enumerate()
        .filter(|(index, gate)| head.measure(gate).kind == crate::policy::Kind::RedLine && failed_before(*index))
        .collect();
    gates.sort_by_key(|(_, gate)| gate.role == crate::gates::Role::Pool);
    let test = |(_, gate): (usize, &crate::gates::Gate)| {
        let measure = head.measure_id(gate);
        let mut shift = Shift::default();
        gate.members.iter().for_each(|&cell| shift.merge(&pairing.shifts[measure][cell]));
        let line = head.policy.rules[gate.rule].span.line;
        Test { measure, cell: gate.cell.clone(), label: gate.label.clone(), shift, line, parts: Vec::new() }
    };
    gates.into_iter().map(test).collect()
}
