//! Refuses a gate whose rows are of several channels, variants or models.

use std::collections::{BTreeMap, BTreeSet};

use super::{Evaluation, Gate};
use crate::problem::{Problem, Result};
use crate::tally::ANY_MODEL_FIELD;
use crate::text::{list, loose, quoted, yaml};

pub fn refuse(of: &Evaluation, gate: &Gate) -> Result<()> {
    // By loose name, since `Model` in one file is `model` in another.
    let mut seen = BTreeMap::<String, (&str, BTreeSet<&str>)>::new();
    for (field, values) in gate.members.iter().filter_map(|&cell| of.cell_tally(cell)).flat_map(|cell| &cell.watched) {
        let (_, all_values) = seen.entry(loose(field)).or_insert((field, BTreeSet::new()));
        all_values.extend(values.iter().map(String::as_str));
    }
    let blended = seen.into_values().filter(|(_, values)| values.len() > 1);
    let Some((field, values)) = blended.min_by_key(|(field, _)| *field == ANY_MODEL_FIELD) else { return Ok(()) };

    let what = if field == ANY_MODEL_FIELD { "model".to_owned() } else { quoted(field) };
    let message =
        format!("{} would blend rows whose {what} is {}", gate.label(), list(values.iter().take(5).map(quoted), 5));
    let help = if field == ANY_MODEL_FIELD {
        "name the model's field alike in every file, and add it to `strata`".to_owned()
    } else {
        format!(
            "add `{field}` to `strata`, or pick one with `results.where: {{{field}: {}}}`; \
             if the field means something else, list it in `results.may_blend`",
            yaml(values.first().unwrap_or(&""))
        )
    };
    Err(Problem::blended(message).in_file(&list(&of.tally.files, 1)).help(help))
}
