//! Decides how many rows each cell gives to the next batch, and records why.

use anyhow::Result;
use index_vec::{IndexVec, index_vec};
use jiff::Timestamp;

use super::columns::SheetColumns;
use super::export::{Export, Frame, KnownCases};
use super::manifest::{CellDraw, Manifest};
use super::quotas::Quotas;
use crate::gates::Evaluation;
use crate::ids::CellId;
use crate::input::{Input, Tree};
use crate::observe::Circumstances;
use crate::policy::Policy;
use crate::tally::{Keep, Order, Tally};

pub struct Request<'a> {
    pub export: &'a Input,
    pub cap: u64,
    pub proportional: Option<u64>,
    /// The export's columns to carry besides those that the policy reads. Empty for all.
    pub columns: &'a [String],
    pub seed: &'a str,
    pub now: Timestamp,
}

pub struct Sample {
    pub header: Vec<String>,
    pub rows: Vec<Vec<String>>,
    pub manifest: Manifest,
}

pub fn draw(policy: &Policy, folder: &dyn Tree, request: &Request) -> Result<Sample> {
    let tally = results_so_far(policy, folder)?;
    let known = KnownCases::of(&tally);
    let columns = SheetColumns::new(policy, request)?;
    let circumstances = Circumstances::of(policy, None);
    let export = Export::new(request.export, policy, &circumstances, &columns.carried, &known);

    // The first pass counts the export, which then stands in for the traffic file.
    let counted = export.count()?;
    let traffic = counted.iter().map(|(cell, frame)| (cell.values(), frame.rows as f64)).collect();
    let set = Evaluation::new(policy.clone(), tally, Some(traffic), policy.day_of(request.now))?;
    let mut frames: IndexVec<CellId, Frame> = index_vec![Frame::default(); set.grid.cells.len()];
    for (cell, frame) in &counted {
        if let Some(cell) = set.grid.find(&cell.values()) {
            frames[cell].add(frame);
        }
    }

    let quotas = Quotas::new(&set, &frames, request);
    let drawn = export.draw(request.seed, &set, &quotas.taken)?;
    let cell_draw = |cell: CellId| CellDraw {
        cell: set.grid.cells[cell].cell.clone(),
        red_line: set.has_red_line(cell),
        frame: frames[cell],
        needed: quotas.needed[cell],
        drawn: drawn.get(&cell).map_or(0, |rows| rows.len() as u64),
    };
    let manifest = Manifest::new(&set, frames.indices().map(cell_draw).collect(), request)?;

    // Rare cells have high keys, so the order goes by bytes that took no part in the choice.
    let mut rows: Vec<_> = drawn.into_values().flatten().collect();
    rows.sort_by(|a, b| (&a.0[16..], &a.1).cmp(&(&b.0[16..], &b.1)));
    let rows = rows.into_iter().map(|(_, row)| columns.complete(row)).collect();
    Ok(Sample { header: columns.header(), rows, manifest })
}

/// The first sample is drawn before there are any.
fn results_so_far(policy: &Policy, folder: &dyn Tree) -> Result<Tally> {
    let names_a_file = |glob: &String| folder.matching(glob).is_ok_and(|found| !found.is_empty());
    if !policy.results.files.iter().any(names_a_file) {
        return Ok(Tally::default());
    }
    Ok(Tally::of(&policy.results.input(folder)?, Order::alone(policy, Keep::Cases))?)
}
