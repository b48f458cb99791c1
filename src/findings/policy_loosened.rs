//! `policy-loosened`: a gate got easier or vanished, or rows are read differently.

use super::{Detail, Facts, Finding};
use crate::compare::{Direction, Edit};

pub fn find(facts: &Facts) -> Vec<Finding> {
    let edits = facts.change().into_iter().flat_map(|change| &change.edits);
    let finding = |edit: &Edit| {
        let finding = Finding::blocking(Detail::PolicyLoosened(edit.clone())).at_line(edit.line.unwrap_or(0));
        Finding { cell: edit.cell.clone(), ..finding }
    };
    edits.filter(|edit| edit.direction == Direction::Looser).map(finding).collect()
}
