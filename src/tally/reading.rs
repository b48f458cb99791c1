//! A policy compiled against the fields of rows, and the tables that its threads share.

use std::sync::Mutex;

use foldhash::HashMap;
use jiff::Timestamp;

use super::cases::CaseTable;
use super::lanes::Lanes;
use super::splitter::{Cut, Splitter};
use crate::cell::{Cell, CellKey};
use crate::input::{Field, Fields};
use crate::policy::{Derive, FixCut, KEPT_APART, MOST_CELLS, Policy, too_many_cells};
use crate::problem::Result;
use crate::text::loose;
use crate::threads::lock;

/// What a tally needs to know about the change, beyond its own policy.
#[derive(Clone, Debug, Default)]
pub struct Context {
    /// For each channel that has one, the moment from which rows are fresh.
    pub since: Vec<(String, Timestamp)>,
    /// Which of the policy's cuts are new. A row that an old cut drops is not held against a new one.
    pub new_cuts: Vec<usize>,
    /// For a base: the change's new cuts. They drop nothing here, but excuse the bad rows that they would.
    pub coming_cuts: Vec<FixCut>,
    /// Keep each case, and the ids of bad ones, for a comparison.
    pub keeps_cases: bool,
}

impl Context {
    /// For the policy being judged, against `base` if there is one.
    pub fn of(policy: &Policy, base: Option<&Policy>) -> Self {
        let standings = policy.rollout.iter().flat_map(|rollout| &rollout.current);
        let is_new = |cut: &usize| base.is_some_and(|base| !policy.fix_cuts[*cut].is_among(&base.fix_cuts));
        Self {
            since: standings.filter_map(|own| Some((own.channel.value.clone(), own.judged(base).1?))).collect(),
            new_cuts: (0..policy.fix_cuts.len()).filter(is_new).collect(),
            ..Self::default()
        }
    }
}

/// Why a field must be in at least one row.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Need {
    Where,
    Stratum,
    Id,
    Outcome,
    Time,
    Other,
}

pub struct Reading<'a> {
    pub splitter: Splitter<'a>,
    pub lanes: Lanes<'a>,
    pub context: &'a Context,
    pub cuts: Vec<Cut<'a>>,
    pub coming_cuts: Vec<Cut<'a>>,
    /// Fields that must have one value in a cell.
    pub watched: Vec<Field>,
    pub weight: Option<Field>,
    pub needed: Vec<(Field, Need)>,
    pub cases: CaseTable,
    cells: Mutex<HashMap<CellKey, u32>>,
}

impl<'a> Reading<'a> {
    pub fn new(policy: &'a Policy, context: &'a Context, fields: &mut Fields) -> Result<Self> {
        let (splitter, lanes) = (Splitter::new(policy, fields), Lanes::new(&policy.measures, fields)?);
        let cuts = Cut::all(&policy.fix_cuts, fields);
        let weight = policy.results.cases_per_row.as_deref().map(|field| fields.want(field));
        let mut needed: Vec<_> = splitter.only.fields().map(|field| (field, Need::Where)).collect();
        needed.extend(splitter.strata.iter().map(|&field| (field, Need::Stratum)));
        needed.extend(splitter.id.iter().map(|&field| (field, Need::Id)));
        needed.extend(lanes.answer_fields().map(|field| (field, Need::Outcome)));
        needed.extend((!context.since.is_empty()).then_some((splitter.time, Need::Time)));
        let others = cuts.iter().flat_map(|cut| cut.on_fields.fields()).chain(lanes.expected_fields()).chain(weight);
        needed.extend(others.map(|field| (field, Need::Other)));
        Ok(Self {
            coming_cuts: Cut::all(&context.coming_cuts, fields),
            watched: watched(policy).iter().map(|name| fields.want(name)).collect(),
            cases: CaseTable::new(lanes.count),
            cells: Mutex::default(),
            splitter,
            lanes,
            context,
            cuts,
            weight,
            needed,
        })
    }

    pub fn policy(&self) -> &'a Policy {
        self.splitter.policy
    }

    /// The number that every thread uses for `cell`.
    pub fn number_of(&self, cell: &Cell) -> Result<u32> {
        let mut cells = lock(&self.cells);
        let next = cells.len() as u32;
        let number = *cells.entry(cell.key()).or_insert(next);
        if cells.len() <= MOST_CELLS {
            return Ok(number);
        }
        let values =
            |name: &str| cells.keys().filter_map(|key| key.value(name)).collect::<foldhash::HashSet<_>>().len();
        let (values, widest) = cell.0.iter().map(|(name, _)| (values(name), &**name)).max().unwrap_or_default();
        Err(too_many_cells(widest, values))
    }

    pub fn cell_count(&self) -> usize {
        lock(&self.cells).len()
    }
}

/// `channel`, `variant` and `model`: at the top, under `metadata`, and beside any nested stratum.
fn watched(policy: &Policy) -> Vec<String> {
    let beside = policy.strata.iter().filter_map(|stratum| Some(&stratum.field[..=stratum.field.rfind('.')?]));
    let places = ["", "metadata."].into_iter().chain(beside);
    let mut names: Vec<_> = places.flat_map(|place| KEPT_APART.map(|name| format!("{place}{name}"))).collect();
    let is_stratum = |name: &str| {
        policy.strata.iter().any(|stratum| stratum.derive == Derive::AsIs && loose(&stratum.field) == loose(name))
    };
    names.retain(|name| !policy.results.may_blend(name) && !is_stratum(name));
    names.sort();
    names.dedup();
    names
}
