//! `new-value`: a new intent may move money, and a red line that lists the old ones would not know.

use foldhash::HashSet;

use super::{Facts, Finding};
use crate::cell::Cell;
use crate::change::same_stratum;
use crate::code::Code;
use crate::policy::Kind;
use crate::text::{fold, quoted};

pub fn find(facts: &Facts) -> Vec<Finding> {
    let (Some(change), head) = (facts.change().filter(|change| change.has_results()), facts.head) else {
        return Vec::new();
    };
    let (policy, mut findings) = (&head.policy, Vec::new());
    for (index, stratum) in policy.strata.iter().enumerate().filter(|(_, stratum)| stratum.values.is_none()) {
        let mut red_lines = policy.rules.iter().filter(|rule| policy.measures[rule.measure].kind == Kind::RedLine);
        let red_line = red_lines.find(|rule| rule.selects.0.iter().any(|term| term.stratum == Some(index)));
        let Some((rule, before)) = red_line.zip(same_stratum(stratum, &change.base.policy)) else { continue };
        let known: HashSet<String> = change.base.grid.values[before].iter().map(|value| fold(value)).collect();
        let covered: HashSet<usize> = (0..head.grid.cells.len())
            .filter(|&cell| head.has_red_line(cell))
            .map(|cell| head.grid.cells[cell].place[index])
            .collect();
        for (place, value) in head.grid.values[index].iter().enumerate() {
            if !known.contains(&fold(value)) && !covered.contains(&place) && stratum.declared(value).is_none() {
                let finding = Finding::blocking(
                    Code::NewValue,
                    format!("this {} is new, and no red line covers it", quoted(&stratum.name)),
                );
                let finding =
                    finding.in_cell(&Cell(vec![(stratum.name.clone(), value.clone())])).at_line(rule.span.line);
                findings.push(finding.next(
                    "Add it to a red line if it can do harm. If not, declare the stratum's values, or accept this.",
                ));
            }
        }
    }
    findings
}
