//! `policy-loosened`: a gate got easier or vanished, or rows are read differently.

use super::{Facts, Finding};
use crate::change::{Direction, Edit};
use crate::code::Code;

pub fn find(facts: &Facts) -> Vec<Finding> {
    let edits = facts.change().into_iter().flat_map(|change| &change.edits);
    let finding = |edit: &Edit| {
        let finding = Finding::blocking(Code::PolicyLoosened, &edit.text)
            .next("Undo it, or accept it.")
            .at_line(edit.line.unwrap_or(0));
        edit.cell.iter().fold(finding, Finding::in_cell)
    };
    edits.filter(|edit| edit.direction == Direction::Looser).map(finding).collect()
}
