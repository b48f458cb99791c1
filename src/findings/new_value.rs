//! `new-value`: a new intent may move money, and a red line that lists the old ones would not know.

use foldhash::HashSet;

use super::{Detail, Facts, Finding};
use crate::cell::Cell;
use crate::compare::same_stratum;
use crate::policy::Kind;
use crate::text::fold;

pub fn find(facts: &Facts) -> Vec<Finding> {
    let Some(change) = facts.change_with_results() else { return Vec::new() };
    let head = facts.head;
    let policy = &head.policy;
    let mut findings = Vec::new();
    for (index, stratum) in policy.strata.iter().enumerate().filter(|(_, stratum)| stratum.values.is_none()) {
        let mut red_lines = policy.rules.iter().filter(|rule| policy.measures[rule.measure].kind == Kind::RedLine);
        let Some(red_line) = red_lines.find(|rule| rule.selects.0.iter().any(|term| term.stratum == Some(index)))
        else {
            continue;
        };
        let Some(at_base) = same_stratum(stratum, &change.base.policy) else { continue };
        let renamed = change.renamed_values.iter().filter(|rename| rename.stratum == at_base).map(|rename| &rename.is);
        let known: HashSet<String> =
            change.base.grid.values[at_base].iter().chain(renamed).map(|value| fold(value)).collect();
        let under_red_lines = head.grid.cells.indices().filter(|&cell| head.has_red_line(cell));
        let covered: HashSet<usize> = under_red_lines.map(|cell| head.grid.cells[cell].place[index]).collect();
        for (place, value) in head.grid.values[index].iter().enumerate() {
            if !known.contains(&fold(value)) && !covered.contains(&place) && stratum.declared(value).is_none() {
                let finding = Finding::blocking(Detail::NewValue { stratum: stratum.name.clone() });
                findings.push(
                    finding.in_cell(&Cell(vec![(stratum.name.clone(), value.clone())])).at_line(red_line.span.line),
                );
            }
        }
    }
    findings
}
