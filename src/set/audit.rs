//! Tries every other field as a hidden axis: do some of its values fail more, within the same cells?

use serde::Serialize;

use super::axis::{Scale, scale_of, sounds_like_an_echo};
use crate::input::{Field, Fields, Input, Row, Sink, Survey, Taken};
use crate::policy::{Derive, Policy, Repeats, Stratum};
use crate::problem::{Problem, Result};
use crate::stats::mantel_haenszel;
use crate::tally::{Answers, Cut, Lanes, Locator, Marks, Splitter};
use crate::text::yaml;
use crate::threads;

const ROWS_SURVEYED: u64 = 20_000;
/// Past this many rows, a share of the cases is audited, chosen by the hash of their ids.
const ROWS_AUDITED: u64 = 200_000;
const BLANK: &str = "(blank)";

#[derive(Serialize)]
pub struct Audit {
    pub version: u32,
    pub cases: usize,
    pub tried: Vec<String>,
    /// Fields that follow the outcome instead of driving it.
    pub echoes: Vec<String>,
    /// Strongest first.
    pub axes: Vec<Axis>,
    /// The policy's `strata`, with the strongest axis added.
    pub strata: Option<String>,
}

#[derive(Serialize)]
pub struct Axis {
    pub field: String,
    pub by_length: bool,
    pub outcome: String,
    /// Corrected for every band, field and outcome tried.
    pub p: f64,
    pub bands: Vec<Band>,
    #[serde(skip)]
    edges: Option<Vec<f64>>,
}

#[derive(Serialize)]
pub struct Band {
    pub band: String,
    pub cases: u64,
    pub failure_rate: f64,
}

struct Entry {
    cell: u64,
    id: u64,
    answers: Answers,
    /// None where the row lacks the field, as all rows of another file may.
    values: Box<[Option<f32>]>,
}

struct Reading<'a> {
    splitter: Splitter<'a>,
    lanes: Lanes<'a>,
    cuts: Vec<Cut<'a>>,
    fields: Vec<(Field, Scale)>,
    one_in: u64,
}

struct Collector<'a> {
    reading: &'a Reading<'a>,
    locator: Locator<(u64, Vec<u16>)>,
    entries: Vec<Entry>,
}

impl Sink for Collector<'_> {
    fn take(&mut self, row: &Row) -> Result<Taken> {
        let Reading { splitter, lanes, cuts, fields, one_in } = self.reading;
        let hash = |cell: &crate::cell::Cell| xxhash_rust::xxh3::xxh3_64(cell.to_string().to_lowercase().as_bytes());
        // The gate has read these rows already, so the only ones that fail here are those it left out.
        let located = self.locator.locate(splitter, row, |cell| Ok((hash(&cell), Cut::reaching(cuts, &cell))));
        let (Ok((cell, reaching)), Ok(id), Ok(answers)) = (located, splitter.id_hash(row), lanes.read(row)) else {
            return Ok(Taken::LeftOut);
        };
        let of_content = || {
            fields.iter().fold(*cell, |hash, (field, _)| xxhash_rust::xxh3::xxh3_64_with_seed(row.text(*field), hash))
        };
        let is_chosen = if splitter.id.is_empty() { of_content() } else { id } % one_in == 0;
        if is_chosen
            && answers.is_scored()
            && splitter.only.matches(row)
            && splitter.dropped_by(row, cuts, reaching)?.is_none()
        {
            let values =
                fields.iter().map(|(field, scale)| row.get(*field).map(|text| scale.read(text, row))).collect();
            self.entries.push(Entry { cell: *cell, id, answers, values });
        }
        Ok(Taken::Used)
    }
}

/// `rows` is the number of rows that the gate read from `input`.
pub fn audit(policy: &Policy, input: &Input, rows: u64) -> Result<Audit> {
    if policy.results.cases_per_row.is_some() {
        return Err(
            Problem::policy("grouped rows cannot be audited").help("point a copy of the policy at the raw rows")
        );
    }
    let survey = Survey::of(input, ROWS_SURVEYED)?;
    let candidates = survey.columns.iter().filter_map(|column| Some((column.name.as_str(), scale_of(column, policy)?)));
    let (echoes, candidates): (Vec<_>, Vec<_>) = candidates.partition(|(name, _)| sounds_like_an_echo(name));
    let mut fields = Fields::default();
    let reading = Reading {
        splitter: Splitter::new(policy, &mut fields),
        lanes: Lanes::new(&policy.measures, &mut fields)?,
        cuts: Cut::all(&policy.fix_cuts, &mut fields),
        fields: candidates.iter().map(|(name, scale)| (fields.want(name), scale.clone())).collect(),
        one_in: rows.div_ceil(ROWS_AUDITED).max(1),
    };
    let mut collectors: Vec<_> = (0..threads::count())
        .map(|_| Collector { reading: &reading, locator: Locator::default(), entries: Vec::new() })
        .collect();
    input.read(&fields, &mut collectors)?;
    let mut entries: Vec<Entry> = collectors.into_iter().flat_map(|collector| collector.entries).collect();
    entries.sort_unstable_by_key(|entry| (entry.cell, entry.id));
    let cases: Vec<&[Entry]> =
        entries.chunk_by(|a, b| !policy.results.id.is_empty() && (a.cell, a.id) == (b.cell, b.id)).collect();
    let echoes = echoes.into_iter().map(|(name, _)| name.to_owned()).collect();
    let mut audit = Audit { version: 1, cases: cases.len(), tried: Vec::new(), echoes, axes: Vec::new(), strata: None };
    // An outcome and its opposite are one question.
    let mut measures: Vec<_> = policy.measures.iter().zip(reading.lanes.firsts()).collect();
    measures.dedup_by(|a, b| (&a.0.question.field, &a.0.question.test) == (&b.0.question.field, &b.0.question.test));
    for (index, (name, scale)) in candidates.iter().enumerate() {
        let points = |lane: usize| {
            cases.iter().filter_map(|case| Point::of(case, lane, index, policy.results.repeats)).collect::<Vec<_>>()
        };
        let tested = measures
            .iter()
            .map(|(measure, lane)| (measure, points(*lane)))
            .map(|(measure, points)| test(name, scale, &measure.outcome, &points));
        match tested.collect::<Option<Vec<Axis>>>() {
            None => audit.echoes.push((*name).to_owned()),
            Some(axes) if axes.iter().all(|axis| axis.bands.len() < 2) => {}
            Some(axes) => {
                audit.tried.push((*name).to_owned());
                audit.axes.extend(axes.into_iter().min_by(|a, b| a.p.total_cmp(&b.p)));
            }
        }
    }
    let tests = (audit.tried.len() * measures.len()) as f64;
    audit.axes.iter_mut().for_each(|axis| axis.p *= tests);
    audit.axes.retain(|axis| axis.p <= 1.0 - policy.confidence.level());
    audit.axes.sort_by(|a, b| a.p.total_cmp(&b.p));
    audit.strata = audit.axes.first().map(|axis| strata_with(policy, axis));
    Ok(audit)
}

/// One case under one outcome and one field.
struct Point {
    cell: u64,
    badness: f64,
    value: f32,
}

impl Point {
    fn of(rows: &[Entry], lane: usize, field: usize, repeats: Repeats) -> Option<Point> {
        let marks = rows.iter().fold(Marks::default(), |marks, row| marks.plus(row.answers.marks(lane)));
        let value = rows.iter().filter_map(|row| row.values[field]).reduce(f32::min)?;
        Some(Point { cell: rows[0].cell, badness: marks.badness(repeats)?.value(), value })
    }
}

/// None if the field only echoes the outcome. `points` are in the order of their cells.
fn test(field: &str, scale: &Scale, outcome: &str, points: &[Point]) -> Option<Axis> {
    let (edges, mut labels) = scale.bands(points.iter().map(|point| point.value));
    let band_of = |point: &Point| {
        if point.value.is_nan() {
            edges.len() + 1
        } else {
            edges.partition_point(|edge| *edge <= f64::from(point.value))
        }
    };
    labels.push(BLANK.to_owned());
    let add = |sums: &mut [f64; 3], point: &Point| {
        *sums = [sums[0] + 1.0, sums[1] + point.badness, sums[2] + point.badness * point.badness]
    };
    let (mut totals, mut tables) = (vec![[0.0; 3]; labels.len()], vec![Vec::new(); labels.len()]);
    for cell in points.chunk_by(|a, b| a.cell == b.cell) {
        let (mut whole, mut bands) = ([0.0; 3], vec![[0.0; 3]; labels.len()]);
        for point in cell {
            [&mut whole, &mut bands[band_of(point)], &mut totals[band_of(point)]]
                .into_iter()
                .for_each(|sums| add(sums, point));
        }
        tables.iter_mut().zip(bands).for_each(|(table, band)| table.push((band, whole)));
    }
    if is_echo(scale, points, &totals) {
        return None;
    }
    let used = labels.into_iter().zip(&totals).filter(|(_, total)| total[0] > 0.0);
    let bands: Vec<Band> =
        used.map(|(band, [cases, bad, _])| Band { band, cases: *cases as u64, failure_rate: bad / cases }).collect();
    // With two bands, each one's test is the other's.
    let p = tables.into_iter().map(mantel_haenszel).fold(1.0, f64::min)
        * if bands.len() > 2 { bands.len() as f64 } else { 1.0 };
    let edges = (!matches!(scale, Scale::Categories(_))).then_some(edges);
    Some(Axis {
        field: field.to_owned(),
        by_length: *scale == Scale::Length,
        outcome: outcome.to_owned(),
        p,
        bands,
        edges,
    })
}

/// A field that all but tells the outcome, or that only failures have, was written after the fact.
fn is_echo(scale: &Scale, points: &[Point], totals: &[[f64; 3]]) -> bool {
    let (cases, bad) = (points.len() as f64, points.iter().map(|point| point.badness).sum::<f64>());
    let mut sorted: Vec<&Point> =
        points.iter().filter(|point| !point.value.is_nan() && !matches!(scale, Scale::Categories(_))).collect();
    sorted.sort_unstable_by(|a, b| a.value.total_cmp(&b.value));
    // The fewest mistakes made in guessing the outcome from the band, or from which side of a cut the value is.
    let mut mistakes: f64 = totals.iter().map(|[cases, bad, _]| bad.min(cases - bad)).sum();
    let (mut below, mut below_bad) = (0.0, 0.0);
    for equal in sorted.chunk_by(|a, b| a.value == b.value) {
        (below, below_bad) =
            (below + equal.len() as f64, below_bad + equal.iter().map(|point| point.badness).sum::<f64>());
        mistakes =
            mistakes.min(below_bad.min(below - below_bad) + (bad - below_bad).min(cases - below - (bad - below_bad)));
    }
    let [blank, blank_bad, _] = totals[totals.len() - 1];
    let only_failures_have_it = blank > 0.0 && cases > blank && (bad - blank_bad) >= 0.95 * (cases - blank);
    only_failures_have_it || mistakes < 0.1 * bad.min(cases - bad)
}

fn strata_with(policy: &Policy, axis: &Axis) -> String {
    let leaf = axis.field.rsplit('.').next().unwrap_or_default();
    let added = Stratum {
        name: if axis.by_length { format!("{leaf}_length").into() } else { leaf.into() },
        derive: axis.edges.clone().map_or(Derive::AsIs, Derive::Buckets),
        default: axis.bands.iter().any(|band| band.band == BLANK).then(|| "unknown".into()),
        reason: Some("Failures differ along it within the same cells.".to_owned()),
        ..Stratum::of_field(&axis.field)
    };
    policy.strata.iter().chain([&added]).fold("strata:".to_owned(), |lines, stratum| {
        format!("{lines}\n  {}: {}", yaml(&stratum.name), stratum.settings())
    })
}
