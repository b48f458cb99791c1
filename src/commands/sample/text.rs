//! A draw, for a terminal.

use super::manifest::{CellDraw, Manifest};
use crate::report::terminal::{BOLD, DIM, PLAIN, left, name, paint, right, table};
use crate::text::{counted, number, percent};

pub fn render(manifest: &Manifest) -> String {
    let header = [left(BOLD, "cell")]
        .into_iter()
        .chain(["traffic", "available", "needed", "drawn"].map(|title| right(BOLD, title)))
        .collect();
    let is_short = |own: &CellDraw| own.frame.available < own.needed;
    let row = |own: &CellDraw| {
        let notes = [own.red_line.then_some("red line"), is_short(own).then_some("the traffic cannot fill it")];
        let figures = [own.frame.rows, own.frame.available, own.needed, own.drawn]
            .map(|count| right(PLAIN, number(count as f64)));
        [name(&own.cell.to_string())]
            .into_iter()
            .chain(figures)
            .chain([left(DIM, notes.into_iter().flatten().collect::<Vec<_>>().join("; "))])
            .collect()
    };
    let rows: Vec<Vec<_>> =
        [header].into_iter().chain(manifest.cells.iter().filter(|own| own.needed + own.drawn > 0).map(row)).collect();
    let [rows_in, known, cut] = [manifest.frame.rows, manifest.frame.already_in_set, manifest.frame.before_a_cut]
        .map(|count| number(count as f64));
    let outcome = match manifest.risk_share {
        Some(share) => format!(
            "Drew {}, {} of them in red-line cells. Fill in the blank columns, and add the sheet to `results`.",
            counted(manifest.drawn, "row"),
            percent(share)
        ),
        None if rows.len() > 1 => {
            "Nothing was drawn: this export has no new rows in the cells that need them.".to_owned()
        }
        None => "Nothing was drawn: no gate needs more labels. To refresh the set, use --proportional N.".to_owned(),
    };
    let lines = manifest
        .notes
        .iter()
        .cloned()
        .chain([format!("Pending cases count towards what is needed. Of {rows_in} rows, {known} are in the set already and {cut} predate a fix cut."), outcome]);
    let listed = if rows.len() > 1 { table(&rows) + "\n" } else { String::new() };
    listed + &lines.map(|line| paint(PLAIN, &line) + "\n").collect::<String>()
}
