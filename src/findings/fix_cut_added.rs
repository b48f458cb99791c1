//! `fix-cut-added`: a new cut may retire the base's failures, and none of this change's own.

use super::{Facts, Finding};
use crate::change::Change;
use crate::code::Code;
use crate::gates::{Evaluation, Gate, Role};
use crate::moment;
use crate::text::counted;

pub fn find(facts: &Facts) -> Vec<Finding> {
    let (Some(change), head) = (facts.change().filter(|change| !change.new_cuts.is_empty()), facts.head) else {
        return Vec::new();
    };
    let mut had = vec![0; head.gates.len()];
    for gate in change.base.gates.iter().filter(|gate| gate.role != Role::Pool) {
        change
            .matching
            .successors(&change.base, gate)
            .into_iter()
            .for_each(|now| had[now] += bad_rows_at_base(change, head, gate));
    }
    let hiding =
        head.gates.iter().zip(had).filter(|(gate, _)| gate.role != Role::Pool && gate.standard.is_some()).filter_map(
            |(gate, had)| {
                let cuts: Vec<_> = change.new_cuts_in(head, gate).collect();
                let dropped: u64 = cuts.iter().map(|cut| cut.measures[head.measure_id(gate)].bad_rows).sum();
                let message = format!(
                    "a new fix cut drops {} of {}, and the base had {had}: it hides this change's own results",
                    counted(dropped, "bad row"),
                    head.measure(gate).outcome
                );
                let finding = Finding::blocking(Code::FixCutAdded, message)
                    .about(&gate.cell, &gate.label)
                    .at_line(head.policy.fix_cuts[cuts.first()?.cut].span.line);
                (dropped > had).then(|| {
                    finding.next("Move the cut to when the fix went live. If those rows do predate it, accept this.")
                })
            },
        );
    let hiding: Vec<_> = hiding.collect();
    let effect = |&index: &usize| {
        let cut = &head.policy.fix_cuts[index];
        let rows = head
            .tally
            .cells
            .iter()
            .flat_map(|cell| &cell.cuts)
            .filter(|cut| cut.cut == index)
            .map(|cut| cut.rows)
            .sum();
        let before = moment::shown(cut.at, &head.policy.results.timezone);
        Finding::warning(
            Code::FixCutAdded,
            format!("a new fix cut for {} drops {} from before {before}", cut.selects, counted(rows, "row")),
        )
        .at_line(cut.span.line)
    };
    change.new_cuts.iter().map(effect).chain(hiding).collect()
}

/// The gate's bad rows, with those under a cut that this change replaces.
fn bad_rows_at_base(change: &Change, head: &Evaluation, gate: &Gate) -> u64 {
    let base = &change.base;
    let replaced = base.cuts(gate).filter(|cut| !base.policy.fix_cuts[cut.cut].is_among(&head.policy.fix_cuts));
    gate.evidence.total().bad_rows + replaced.map(|cut| cut.measures[base.measure_id(gate)].bad_rows).sum::<u64>()
}
