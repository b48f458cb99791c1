//! What a change does to each cell's gates: today, and on every later day when a rule ends.

use std::collections::BTreeSet;

use foldhash::HashSet;
use jiff::civil::Date;

use super::Change;
use super::edits::{Direction, Edit};
use crate::gates::{Evaluation, Evidence, Gate, Role, Standard, Status};
use crate::policy::{Kind, Measure, Policy, Rule};
use crate::tally::Counts;
use crate::text::{exact_percent, list, loose, quoted};

pub fn of_gates(change: &Change, head: &Evaluation, today: Date) -> Vec<Edit> {
    let base = &change.base;
    let ends = base.policy.rules.iter().chain(&head.policy.rules).filter_map(|rule| rule.until?.tomorrow().ok());
    let days: BTreeSet<Date> = ends.filter(|day| *day > today).chain([today]).collect();
    let (mut edits, mut said) = (Vec::new(), HashSet::default());
    for day in days {
        let (before, after) = (base.grid.assign(&base.policy, day), head.grid.assign(&head.policy, day));
        for (cell, rules) in before.iter().enumerate() {
            for (direction, text, line) in of_cell(change, head, cell, rules, &after) {
                if said.insert((cell, text.clone())) {
                    let text = if day == today { text } else { format!("{text}, from {day}") };
                    edits.push(Edit {
                        direction,
                        cell: Some(base.grid.cells[cell].cell.clone()),
                        text,
                        line,
                        moves_rows: false,
                    });
                }
            }
        }
    }
    let explained: HashSet<_> =
        edits.iter().filter(|edit| edit.direction == Direction::Looser).filter_map(|edit| edit.cell.clone()).collect();
    let unexplained = base
        .gates
        .iter()
        .filter(|gate| gate.members.iter().all(|&cell| !explained.contains(&base.grid.cells[cell].cell)));
    edits.extend(unexplained.filter_map(|gate| changed_verdict(change, head, gate)).collect::<Vec<_>>());
    edits.extend(head.gates.iter().filter_map(|gate| of_new_cell(change, head, gate)));
    edits
}

/// A new cell had no gate to loosen, but a reviewer should see a rule that is written for it.
fn of_new_cell(change: &Change, head: &Evaluation, gate: &Gate) -> Option<Edit> {
    let rule = Some(&head.policy.rules[gate.rule])
        .filter(|_| gate.role != Role::Pool && change.matching.is_new(gate.members[0]))?;
    let is_old = change.base.policy.rules.iter().any(|old| old.line == rule.line && old.selects.selects(&gate.cell));
    let text = format!(
        "new cell, with the {} {}",
        name(head.measure(gate)),
        rule.line.map_or("none".to_owned(), exact_percent)
    );
    (!is_old).then(|| Edit {
        direction: Direction::Neutral,
        cell: Some(gate.cell.clone()),
        text,
        line: Some(rule.span.line),
        moves_rows: false,
    })
}

fn name(measure: &Measure) -> String {
    match (measure.kind, &*loose(&measure.outcome)) {
        (Kind::Threshold, "correct") | (Kind::RedLine, "wrongaction") => measure.kind.noun().to_owned(),
        _ => format!("{} on {}", measure.kind.noun(), quoted(&measure.outcome)),
    }
}

fn of_cell(
    change: &Change,
    head: &Evaluation,
    cell: usize,
    rules: &[usize],
    after: &[Vec<usize>],
) -> Vec<(Direction, String, Option<u64>)> {
    let (before, successors) = (&change.base.policy, &change.matching.cells[cell]);
    let gated = rules.iter().map(|&rule| &before.rules[rule]).filter(|rule| rule.line.is_some());
    if successors.is_empty() {
        // Rows with no value are meant to dwindle, and their cell goes with them.
        let values: Vec<_> = change.base.grid.cells[cell].cell.0.iter().map(|(_, value)| value).collect();
        let is_dormant =
            head.grid.dormant.iter().any(|slot| slot.cell.0.iter().map(|(_, value)| value).eq(values.iter().copied()));
        return gated
            .take(usize::from(!is_dormant))
            .map(|_| (Direction::Looser, "the cell is gone, and its gates with it".to_owned(), None))
            .collect();
    }
    let mut found = Vec::new();
    for &successor in successors {
        let now: Vec<&Rule> = after[successor].iter().map(|&rule| &head.policy.rules[rule]).collect();
        for old in gated.clone() {
            let new = now.iter().find(|new| Some(new.measure) == change.matching.measures[old.measure]).copied();
            let line = new.map(|new| new.span.line);
            found.extend(
                of_rule((before, old), &head.policy, new).into_iter().map(|(direction, text)| (direction, text, line)),
            );
        }
        for new in
            now.iter().filter(|new| gated.clone().all(|old| change.matching.measures[old.measure] != Some(new.measure)))
        {
            let text = new
                .line
                .map(|line| format!("new {} of {}", name(&head.policy.measures[new.measure]), exact_percent(line)));
            found.extend(text.map(|text| (Direction::Stricter, text, Some(new.span.line))));
        }
    }
    found
}

fn of_rule((before, old): (&Policy, &Rule), after: &Policy, new: Option<&Rule>) -> Vec<(Direction, String)> {
    // The line, the floor and `max_bad_cases` arrive through the standard; the rest chose this rule for the cell.
    let Rule {
        measure,
        pool,
        line: _,
        min_cases: _,
        max_bad_cases: _,
        selects: _,
        except: _,
        until: _,
        reason: _,
        span: _,
    } = old;
    // The bounds and the confidence are the whole policy's, and are compared once.
    let Some(Standard { kind, line, floor, max_bad_cases, bounds: _, confidence: _ }) = before.standard(old) else {
        return Vec::new();
    };
    let name = name(&before.measures[*measure]);
    let Some((new, now)) = new.and_then(|new| Some((new, after.standard(new)?))) else {
        return vec![(Direction::Looser, format!("{name} {} → none", exact_percent(line)))];
    };
    let towards = |is_stricter: bool| if is_stricter { Direction::Stricter } else { Direction::Looser };
    let mut found = Vec::new();
    if now.line != line {
        found.push((
            towards((now.line > line) == (kind == Kind::Threshold)),
            format!("{name} {} → {}", exact_percent(line), exact_percent(now.line)),
        ));
    }
    if now.floor != floor {
        found.push((towards(now.floor > floor), format!("min_cases {floor} → {}", now.floor)));
    }
    if now.max_bad_cases != max_bad_cases {
        let [was, is] =
            [max_bad_cases, now.max_bad_cases].map(|most| most.map_or("none".to_owned(), |most| most.to_string()));
        found.push((
            towards(now.max_bad_cases.unwrap_or(u64::MAX) < max_bad_cases.unwrap_or(u64::MAX)),
            format!("max_bad_cases {was} → {is}"),
        ));
    }
    let was: BTreeSet<_> =
        pool.iter().filter_map(|&stratum| super::same_stratum(&before.strata[stratum], after)).collect();
    let is: BTreeSet<_> = new.pool.iter().copied().collect();
    if was != is {
        let merged = list(is.iter().map(|&stratum| quoted(&after.strata[stratum].name)), 5);
        found.push((
            towards(is.is_subset(&was)),
            if is.is_empty() { format!("{name} no longer pooled") } else { format!("{name} now pooled over {merged}") },
        ));
    }
    found
}

/// Catches what looks stricter and is not: a higher floor or a finer split that hides a failure, a diluted pool, new
/// weights. The head's evidence is judged as the base's gate would have, and must not come out better now.
fn changed_verdict(change: &Change, head: &Evaluation, gate: &Gate) -> Option<Edit> {
    let (base, standard) = (&change.base, gate.standard?);
    let measure = change.matching.measures[base.measure_id(gate)]?;
    let counts =
        |member: usize| change.matching.cells[member].iter().map(|&cell| head.counts(cell, measure)).sum::<Counts>();
    let now: Vec<&Gate> = change.matching.successors(base, gate).into_iter().map(|index| &head.gates[index]).collect();
    let evidence = match &gate.evidence {
        Evidence::Cell(_) => Evidence::Cell(counts(gate.members[0])),
        Evidence::Pool(_) => Evidence::Pool(gate.members.iter().copied().map(counts).collect()),
        Evidence::Weighted(weights) => Evidence::Weighted(
            weights.iter().zip(&gate.members).map(|((weight, _), &member)| (*weight, counts(member))).collect(),
        ),
        Evidence::Judged(..) if now.iter().all(|gate| matches!(gate.evidence, Evidence::Judged(..))) => {
            Evidence::Judged(
                change.matching.cells[gate.members[0]].iter().map(|&cell| head.judged_counts(cell, measure)).sum(),
            )
        }
        Evidence::Judged(..) => return None,
    };
    let worst = now.iter().min_by_key(|gate| gate.status)?;
    let text = match (standard.status_as(gate.role, &evidence), worst.status) {
        (Status::Fail, Status::Fail) => return None,
        _ if gate.role == Role::Pool && only_grew(change, head, gate, &now) => return None,
        (Status::Fail, _) => "fails under the base's policy, and not under this one",
        (was, Status::Pass) if was.is_undecided() => "is unproved under the base's policy, and passes under this one",
        _ => return None,
    };
    let text = format!("the {} {text}", name(base.measure(gate)));
    Some(Edit {
        direction: Direction::Looser,
        cell: Some(gate.cell.clone()),
        text,
        line: Some(head.policy.rules[worst.rule].span.line),
        moves_rows: false,
    })
}

/// Whether a red line's pool is the same rule's, and merely has rows of a value that it did not have before.
fn only_grew(change: &Change, head: &Evaluation, gate: &Gate, now: &[&Gate]) -> bool {
    let old = &change.base.policy.rules[gate.rule];
    let is_same = |pool: &&&Gate| {
        let new = &head.policy.rules[pool.rule];
        pool.role == Role::Pool
            && pool.standard == gate.standard
            && (&new.selects, &new.except) == (&old.selects, &old.except)
    };
    let kept = |pool: &&Gate| pool.members.iter().filter(|&&cell| !change.matching.is_new(cell)).count();
    matches!(gate.evidence, Evidence::Pool(_))
        && now.iter().find(is_same).is_some_and(|pool| kept(pool) == gate.members.len())
}
