//! Decides how many rows each cell gives to the next batch, and records why.

use std::io::Read;

use anyhow::Result;
use foldhash::HashSet;
use jiff::Timestamp;
use serde::Serialize;
use sha2::{Digest, Sha256};

use super::draw::{Export, Frame, KnownCases, Quota};
use crate::cell::Cell;
use crate::gates::{Evaluation, Gate};
use crate::input::{Input, Survey, Tree};
use crate::observe::{Circumstances, Need};
use crate::plan::Plan;
use crate::policy::{Kind, Policy, Test};
use crate::problem::Problem;
use crate::tally::{Keep, Order, Tally, missing_fields};
use crate::text::{counted, exact_percent, loose, number};

const METHOD: &str = "Each cell gives its available rows with the lowest SHA-256 of the seed, a zero byte and the id.";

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

/// The audit trail. With the seed and the same inputs, the draw can be repeated from it.
#[derive(Serialize)]
pub struct Manifest {
    pub version: u32,
    /// The version of evalgate that repeats this draw.
    pub evalgate: &'static str,
    pub drawn_at: Timestamp,
    pub method: &'static str,
    pub cap: Option<u64>,
    pub proportional: Option<u64>,
    pub seed_sha256: String,
    pub policy: FileHash,
    pub inputs: Vec<FileHash>,
    /// The hash that reports show for the results that were there before.
    pub results: Option<String>,
    pub strata: Vec<Axis>,
    pub frame: Frame,
    pub drawn: u64,
    /// The share of the drawn rows that is in red-line cells.
    pub risk_share: Option<f64>,
    pub cells: Vec<CellDraw>,
    pub notes: Vec<String>,
}

#[derive(Serialize)]
pub struct FileHash {
    pub file: String,
    pub sha256: String,
}

#[derive(Serialize)]
pub struct Axis {
    pub name: String,
    pub reason: Option<String>,
}

#[derive(Serialize)]
pub struct CellDraw {
    pub cell: Cell,
    pub red_line: bool,
    #[serde(flatten)]
    pub frame: Frame,
    /// What the plan, or the traffic's mix, asks for.
    pub needed: u64,
    pub drawn: u64,
}

fn sha256(mut bytes: impl Read) -> std::io::Result<String> {
    let (mut hash, mut buffer) = (Sha256::new(), vec![0; 1 << 16]);
    while let count @ 1.. = bytes.read(&mut buffer)? {
        hash.update(&buffer[..count]);
    }
    Ok(crate::text::hex(&hash.finalize()))
}

pub fn draw(policy: &Policy, folder: &dyn Tree, request: &Request) -> Result<Sample> {
    let has_results =
        policy.results.files.iter().any(|glob| folder.matching(glob).is_ok_and(|found| !found.is_empty()));
    let order = Order::alone(policy, Keep::Cases);
    let tally = if has_results { Tally::of(&policy.results.input(folder)?, order)? } else { Tally::default() };
    let known = KnownCases::of(&tally);
    let (carried, added) = columns(policy, request)?;
    let circumstances = Circumstances::of(policy, None);
    let export = Export::new(request.export, policy, &circumstances, &carried, &known);
    let counted = export.count()?;
    let traffic = counted.iter().map(|(cell, frame)| (cell.values(), frame.rows as f64)).collect();
    let set = Evaluation::with_traffic(policy.clone(), tally, Some(traffic), policy.day_of(request.now))?;
    let mut frames = vec![Frame::default(); set.grid.cells.len()];
    counted
        .iter()
        .filter_map(|(cell, frame)| Some((set.grid.find(&cell.values())?, frame)))
        .for_each(|(cell, frame)| frames[cell].add(frame));
    let (needed, quotas) = quotas(&set, &frames, request);
    let drawn = export.draw(request.seed, &set, &quotas)?;
    let cell_draw = |(index, cell): (usize, &Cell)| {
        let drawn = drawn.get(&index).map_or(0, |rows| rows.len() as u64);
        CellDraw {
            cell: cell.clone(),
            red_line: set.has_red_line(index),
            frame: frames[index],
            needed: needed[index],
            drawn,
        }
    };
    let cells = set.grid.cells.iter().map(|slot| &slot.cell).enumerate().map(cell_draw).collect();
    // Rare cells have high keys, so the order goes by bytes that took no part in the choice.
    let mut rows: Vec<_> = drawn.into_values().flatten().collect();
    rows.sort_by(|a, b| (&a.0[16..], &a.1).cmp(&(&b.0[16..], &b.1)));
    Ok(Sample {
        header: carried.iter().chain(added.iter().map(|(name, _)| name)).cloned().collect(),
        rows: rows
            .into_iter()
            .map(|(_, row)| row.into_iter().chain(added.iter().map(|(_, value)| value.clone())).collect())
            .collect(),
        manifest: manifest(&set, cells, request)?,
    })
}

type Added = Vec<(String, String)>;

/// The export's columns that the sheet carries, and the ones that it adds, with their values.
fn columns(policy: &Policy, request: &Request) -> Result<(Vec<String>, Added)> {
    let results = &policy.results;
    let columns = Survey::all_names(request.export, !request.columns.is_empty())?;
    if columns.is_empty() {
        return Err(request.export.blame(Problem::data("the traffic export has no rows")).into());
    }
    let present: HashSet<String> = columns.iter().map(|name| loose(name)).collect();
    let lacks = |field: &str| !present.contains(&loose(field)) && !field.starts_with('_');
    let strata = policy.strata.iter().map(|stratum| (stratum.field.as_str(), Need::Stratum));
    let needed: Vec<_> = strata
        .chain(results.id.iter().map(|id| (id.as_str(), Need::Id)))
        .chain(request.columns.iter().map(|name| (name.as_str(), Need::Other)))
        .collect();
    if let missing @ [_, ..] = &needed.iter().copied().filter(|(field, _)| lacks(field)).collect::<Vec<_>>()[..] {
        return Err(missing_fields(request.export, missing).into());
    }
    let (mut added, mut kept) = (Added::new(), vec![results.time.as_str()]);
    for question in policy.measures.iter().map(|measure| &measure.question) {
        // People supply the expected answer, or their own label beside a judge's. The agent's and the judge's stay.
        let blank = match (&question.checked_by, &question.test) {
            (Some(people), _) => &people.field,
            (None, Test::SameAs(expected)) => expected,
            (None, _) => &question.field,
        };
        kept.extend(question.fields());
        added.extend(
            question
                .fields()
                .into_iter()
                .filter(|field| field == blank || lacks(field))
                .map(|field| (field.to_owned(), String::new())),
        );
    }
    for term in results.only.0.iter().filter(|term| term.stratum.is_none() && lacks(&term.name)) {
        let [only] = &term.any_of.0[..] else {
            return Err(missing_fields(request.export, &[(&term.name, Need::Where)]).into());
        };
        added.push((term.name.value.clone(), only.text.value.clone()));
    }
    added.extend(results.cases_per_row.clone().map(|field| (field, "1".to_owned())));
    let mut names = HashSet::default();
    added.retain(|(name, _)| names.insert(loose(name)));
    kept.extend(
        needed
            .iter()
            .map(|(field, _)| *field)
            .chain(policy.row_matchers().flat_map(|matcher| &matcher.0).map(|term| term.name.as_str())),
    );
    let is_carried = |name: &&str| {
        !names.contains(&loose(name))
            && (request.columns.is_empty() || kept.iter().any(|own| loose(own) == loose(name)))
    };
    Ok((columns.iter().map(String::as_str).filter(is_carried).map(str::to_owned).collect(), added))
}

/// For each cell, what is needed and what is taken.
fn quotas(set: &Evaluation, frames: &[Frame], request: &Request) -> (Vec<u64>, Vec<Quota>) {
    let as_quotas = |rows: &[u64]| rows.iter().map(|&rows| Quota { rows, only_fresh: false }).collect::<Vec<_>>();
    if let Some(total) = request.proportional {
        let needed = apportion(total, &frames.iter().map(|frame| frame.rows).collect::<Vec<_>>());
        return (needed.clone(), as_quotas(&needed));
    }
    let plan = Plan::of(set);
    // Pending cases were drawn already, and only wait for their labels.
    let pending = |cell: usize| set.cell_tally(cell).map_or(0, |tally| tally.cases) - set.scored_cases(cell);
    let needed: Vec<u64> =
        plan.cells.iter().enumerate().map(|(cell, labels)| labels.saturating_sub(pending(cell))).collect();
    let mut quotas = as_quotas(&needed);
    (0..quotas.len())
        .filter(|&cell| set.has_red_line(cell))
        .for_each(|cell| quotas[cell].rows = needed[cell].min(request.cap));
    open_red_lines(set)
        .flat_map(|gate| &gate.members)
        .for_each(|&cell| quotas[cell].rows = request.cap.saturating_sub(pending(cell)));
    for (channel, cells) in plan.channels.iter().zip(set.cells_by_channel()).filter(|(channel, _)| channel.fresh > 0) {
        let planned: u64 = cells.iter().map(|&cell| quotas[cell].rows.min(frames[cell].fresh)).sum();
        let spare: Vec<u64> = cells.iter().map(|&cell| frames[cell].fresh.saturating_sub(quotas[cell].rows)).collect();
        for (&cell, more) in cells.iter().zip(apportion(channel.fresh.saturating_sub(planned), &spare)) {
            quotas[cell] = Quota { rows: quotas[cell].rows + more, only_fresh: true };
        }
    }
    (needed, quotas)
}

fn open_red_lines(set: &Evaluation) -> impl Iterator<Item = &Gate> {
    set.gates.iter().filter(|gate| set.measure(gate).kind == Kind::RedLine && gate.status.is_undecided())
}

/// Shares `total` out in proportion to `weights`, by largest remainder.
fn apportion(total: u64, weights: &[u64]) -> Vec<u64> {
    let sum = u128::from(weights.iter().sum::<u64>());
    let exact = |index: usize| u128::from(total) * u128::from(weights[index]);
    let mut shares: Vec<u64> =
        (0..weights.len()).map(|index| exact(index).checked_div(sum).unwrap_or(0) as u64).collect();
    let mut order: Vec<usize> = (0..weights.len()).filter(|&index| weights[index] > 0).collect();
    order.sort_by_key(|&index| std::cmp::Reverse(exact(index) % sum));
    let left = total - shares.iter().sum::<u64>();
    order.into_iter().take(left as usize).for_each(|index| shares[index] += 1);
    shares
}

fn manifest(set: &Evaluation, cells: Vec<CellDraw>, request: &Request) -> Result<Manifest> {
    let (policy, mut frame) = (&set.policy, Frame::default());
    cells.iter().for_each(|cell| frame.add(&cell.frame));
    let drawn: u64 = cells.iter().map(|cell| cell.drawn).sum();
    let risky: u64 = cells.iter().filter(|cell| cell.red_line).map(|cell| cell.drawn).sum();
    let hashed = |source: &crate::input::Source| {
        Ok(FileHash { file: source.file_name().to_owned(), sha256: sha256(source.content.open()?)? })
    };
    let is_planned = request.proportional.is_none();
    let beyond_cap = open_red_lines(set).filter(|_| is_planned).filter_map(|gate| {
        let needed = gate.needs.cases.filter(|needed| *needed > request.cap.saturating_mul(gate.members.len() as u64))?;
        let (line, needed) = (exact_percent(gate.standard?.line), counted(needed, "more case"));
        Some(format!("{}: the {line} red line takes {needed}, so it cannot be proved within the cap of {}. Raise --cap, or draw again.", gate.label, number(request.cap as f64)))
    });
    Ok(Manifest {
        version: 1,
        evalgate: env!("CARGO_PKG_VERSION"),
        drawn_at: request.now,
        method: METHOD,
        cap: is_planned.then_some(request.cap),
        proportional: request.proportional,
        seed_sha256: sha256(request.seed.as_bytes())?,
        policy: FileHash { file: policy.document.name.clone(), sha256: sha256(policy.document.text.as_bytes())? },
        inputs: request.export.sources.iter().map(hashed).collect::<Result<_>>()?,
        results: (set.tally.result_rows() > 0).then(|| set.tally.hash()),
        strata: policy
            .strata
            .iter()
            .map(|stratum| Axis { name: stratum.name.to_string(), reason: stratum.reason.clone() })
            .collect(),
        risk_share: (drawn > 0).then(|| risky as f64 / drawn as f64),
        notes: beyond_cap.collect(),
        frame,
        drawn,
        cells,
    })
}
