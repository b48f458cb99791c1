//! Each rule applied to its cells and pools.

mod needs;
pub mod references;
mod status;
mod traffic;
mod wording;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use jiff::civil::Date;

pub use needs::Needs;
pub use status::{Estimate, Evidence, Standard, Status, holding_rate};
pub use traffic::Traffic;

use crate::cell::Cell;
use crate::ids::{MeasureId, SeenCellId};
use crate::input::Tree;
use crate::policy::{Assignment, Grid, Kind, Measure, Policy, Rule, coverage, has_red_line};
use crate::problem::{Problem, Problems, Result};
use crate::tally::{ANY_MODEL_FIELD, CellTally, Counts, CutTally, JudgedCounts, Summary, Tally};
use crate::text::{list, quoted, same};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Role {
    Pool,
    Cell,
    /// A cell whose pool decides for it, unless it is proved wrong.
    Member,
}

/// One rule applied to one cell or pool.
#[derive(Clone, Debug)]
pub struct Gate {
    pub rule: usize,
    pub role: Role,
    pub cell: Cell,
    /// `public / refund`, or `public / refund and cancel`.
    pub label: String,
    /// Indexes into the grid's cells, in the order of the evidence's members.
    pub members: Vec<usize>,
    /// None for an ungated cell.
    pub standard: Option<Standard>,
    pub evidence: Evidence,
    pub estimate: Estimate,
    pub status: Status,
    pub needs: Needs,
}

/// A policy applied to its results.
#[derive(Debug)]
pub struct Evaluation {
    pub policy: Policy,
    pub tally: Tally,
    pub grid: Grid,
    /// For each cell, the rules that apply today.
    pub assignment: Assignment,
    /// For each cell, its conversations in the traffic file.
    pub traffic: Option<Vec<f64>>,
    /// Red lines first, then by outcome and cell; a pool comes before its members.
    pub gates: Vec<Gate>,
    pub channels: Vec<Arc<str>>,
    /// For each cell, its place in the tally.
    tallied: Vec<Option<SeenCellId>>,
}

impl Policy {
    pub fn standard(&self, rule: &Rule) -> Option<Standard> {
        Some(Standard {
            kind: self.measures[rule.measure].kind,
            line: rule.line?,
            floor: rule.min_cases.unwrap_or(self.min_cases),
            max_bad_cases: rule.max_bad_cases,
            bounds: self.bounds,
            confidence: self.confidence,
        })
    }
}

impl Evaluation {
    pub fn new(policy: Policy, tally: Tally, tree: &dyn Tree, today: Date) -> Result<Self, Problems> {
        let traffic = traffic::read(&policy, tree)?;
        Self::with_traffic(policy, tally, traffic, today)
    }

    pub fn with_traffic(policy: Policy, tally: Tally, traffic: Option<Traffic>, today: Date) -> Result<Self, Problems> {
        let mut evaluation = Self::without_gates(policy, tally, traffic, &[])?;
        evaluation.assignment = coverage::check(&evaluation.policy, &evaluation.grid, today)?;
        evaluation.gates = evaluation.build_gates()?;
        evaluation.gates.iter().try_for_each(|gate| evaluation.refuse_blend(gate))?;
        Ok(evaluation)
    }

    /// The gates that a policy would have over `cells`, with no evidence. This is all there is of a base without results.
    pub fn empty(policy: Policy, cells: &[Vec<Arc<str>>], tree: &dyn Tree, today: Date) -> Result<Self> {
        let traffic = traffic::read(&policy, tree).ok().flatten();
        let tally = Tally::default();
        let mut evaluation = Self::without_gates(policy, tally, traffic, cells)?;
        evaluation.assignment = evaluation.grid.assign(&evaluation.policy, today);
        evaluation.gates = evaluation.build_gates()?;
        Ok(evaluation)
    }

    fn without_gates(policy: Policy, tally: Tally, traffic: Option<Traffic>, more: &[Vec<Arc<str>>]) -> Result<Self> {
        let (busy, idle): (Vec<_>, Vec<_>) = traffic.iter().flatten().partition(|(_, count)| *count > 0.0);
        let with_rows: Vec<_> = tally.cells.iter().map(|own| own.cell.values()).collect();
        let occupied: Vec<_> =
            with_rows.iter().map(Vec::as_slice).chain(busy.iter().map(|(values, _)| &values[..])).collect();
        let grid = Grid::new(
            &policy,
            &occupied,
            &idle.iter().map(|(values, _)| values).chain(more).map(Vec::as_slice).collect::<Vec<_>>(),
        )?;
        let mut tallied = vec![None; grid.cells.len()];
        for (place, cell) in tally.cells.iter_enumerated() {
            grid.find(&cell.cell.values()).into_iter().for_each(|index| tallied[index] = Some(place));
        }
        let traffic = traffic.map(|rows| {
            let mut counts = vec![0.0; grid.cells.len()];
            rows.iter()
                .filter_map(|(values, count)| Some((grid.find(values)?, count)))
                .for_each(|(index, count)| counts[index] += count);
            counts
        });
        let channels = grid.channels(&policy);
        Ok(Evaluation { policy, tally, grid, assignment: Vec::new(), traffic, gates: Vec::new(), channels, tallied })
    }

    pub fn cell_tally(&self, cell: usize) -> Option<&CellTally> {
        Some(&self.tally.cells[self.tallied[cell]?])
    }

    pub fn counts(&self, cell: usize, measure: MeasureId) -> Counts {
        self.cell_tally(cell).map(|cell| cell.measures[measure].counts()).unwrap_or_default()
    }

    pub fn judged_counts(&self, cell: usize, measure: MeasureId) -> JudgedCounts {
        match self.cell_tally(cell).map(|cell| cell.measures[measure]) {
            Some(Summary::Judged(judged)) => judged,
            _ => JudgedCounts::default(),
        }
    }

    /// Whether the rows have a field such as `error`.
    pub fn has_usual_crash_field(&self) -> bool {
        let is_usual = |leaf: &str| {
            crate::policy::USUAL_CRASH_FIELDS.iter().any(|usual| crate::text::loose(usual) == crate::text::loose(leaf))
        };
        self.tally.receipt.columns.iter().any(|column| column.rsplit('.').next().is_some_and(is_usual))
    }

    pub fn has_rule_on(&self, cell: usize, measure: MeasureId) -> bool {
        self.assignment[cell].iter().any(|&rule| self.policy.rules[rule].measure == measure)
    }

    /// A cell's cases that have a label for one of its rules' outcomes.
    pub fn scored_cases(&self, cell: usize) -> u64 {
        let measures = self.assignment[cell].iter().map(|&rule| self.policy.rules[rule].measure);
        measures.map(|measure| self.counts(cell, measure).cases).max().unwrap_or(0)
    }

    /// The cases of `cells` with a scored row since their channel's `since`.
    pub fn fresh_cases(&self, cells: &[usize]) -> u64 {
        cells.iter().filter_map(|&cell| self.cell_tally(cell)).map(|cell| cell.fresh).sum()
    }

    pub fn measure(&self, gate: &Gate) -> &Measure {
        &self.policy.measures[self.policy.rules[gate.rule].measure]
    }

    pub fn measure_id(&self, gate: &Gate) -> MeasureId {
        self.policy.rules[gate.rule].measure
    }

    pub fn channel_of<'a>(&self, gate: &'a Gate) -> &'a str {
        self.policy.channel_of(&gate.cell)
    }

    pub fn gates_in(&self, channel: &str) -> impl Iterator<Item = &Gate> {
        self.gates.iter().filter(move |gate| same(self.channel_of(gate), channel))
    }

    /// The indexes of each channel's cells, in the order of `channels`.
    pub fn cells_by_channel(&self) -> Vec<Vec<usize>> {
        let places: foldhash::HashMap<&str, usize> = self.channels.iter().map(|name| &**name).zip(0..).collect();
        let mut cells = vec![Vec::new(); self.channels.len()];
        self.grid
            .cells
            .iter()
            .enumerate()
            .for_each(|(index, slot)| cells[places[self.policy.channel_of(&slot.cell)]].push(index));
        cells
    }

    pub fn has_red_line(&self, cell: usize) -> bool {
        has_red_line(&self.policy, &self.assignment[cell])
    }

    /// What the cuts dropped from a gate's cells.
    pub fn cuts(&self, gate: &Gate) -> impl Iterator<Item = &CutTally> {
        gate.members.iter().filter_map(|&cell| self.cell_tally(cell)).flat_map(|cell| &cell.cuts)
    }

    fn build_gates(&self) -> Result<Vec<Gate>> {
        let (policy, mut gates) = (&self.policy, Vec::new());
        let mut pools = BTreeMap::<(usize, Cell), Vec<usize>>::new();
        for (cell, rules) in self.assignment.iter().enumerate() {
            for &rule in rules {
                let is_pooled = !policy.rules[rule].pool.is_empty();
                if is_pooled {
                    pools
                        .entry((rule, policy.pool_cell(&policy.rules[rule], &self.grid.cells[cell].cell)))
                        .or_default()
                        .push(cell);
                }
                gates.push(self.cell_gate(rule, cell, if is_pooled { Role::Member } else { Role::Cell }));
            }
        }
        for ((rule, cell), members) in pools {
            gates.push(self.pool_gate(rule, cell, members)?);
        }
        let order =
            |gate: &Gate| (self.measure(gate).kind, self.measure(gate).outcome.clone(), gate.members[0], gate.role);
        gates.sort_by_cached_key(order);
        Ok(gates)
    }

    fn cell_gate(&self, rule: usize, index: usize, role: Role) -> Gate {
        let measure = self.policy.rules[rule].measure;
        let evidence = match self.policy.measures[measure].question.checked_by {
            Some(_) => Evidence::Judged(self.judged_counts(index, measure)),
            None => Evidence::Cell(self.counts(index, measure)),
        };
        let cell = self.grid.cells[index].cell.clone();
        self.gate(rule, role, (cell.to_string(), cell), vec![index], evidence)
    }

    fn pool_gate(&self, rule: usize, cell: Cell, mut members: Vec<usize>) -> Result<Gate> {
        let Rule { measure, span, .. } = self.policy.rules[rule];
        let merged = members
            .iter()
            .map(|&member| self.grid.cells[member].cell.only(|name| cell.get(name).is_none()).to_string());
        let merged = if members.len() <= 3 {
            merged.collect::<Vec<_>>().join(" + ")
        } else {
            format!("{} + {} more", merged.take(2).collect::<Vec<_>>().join(" + "), members.len() - 2)
        };
        let label = if cell.0.is_empty() { merged } else { format!("{cell} / {merged}") };
        let counts = |member: usize| self.counts(member, measure);
        let evidence = match (self.policy.measures[measure].kind, &self.traffic) {
            (Kind::Threshold, Some(traffic)) => {
                members.sort_by_key(|&member| traffic[member] == 0.0);
                let total: f64 = members.iter().map(|&member| traffic[member]).sum();
                if total == 0.0 {
                    let problem = Problem::blended(format!("the pool {label} has no traffic to weigh its cells by"));
                    return Err(self
                        .policy
                        .document
                        .place(problem.help("add its cells to the traffic file, or gate them without `pool`"), span));
                }
                Evidence::Weighted(
                    members
                        .iter()
                        .filter(|&&member| traffic[member] > 0.0)
                        .map(|&member| (traffic[member] / total, counts(member)))
                        .collect(),
                )
            }
            _ => Evidence::Pool(members.iter().copied().map(counts).collect()),
        };
        Ok(self.gate(rule, Role::Pool, (label, cell), members, evidence))
    }

    fn gate(
        &self,
        rule: usize,
        role: Role,
        (label, cell): (String, Cell),
        members: Vec<usize>,
        evidence: Evidence,
    ) -> Gate {
        let policy = &self.policy;
        let standard = policy.standard(&policy.rules[rule]);
        let status = standard.map_or(Status::Ungated, |standard| standard.status_as(role, &evidence));
        let needs =
            standard.filter(|_| status.is_undecided()).map(|standard| standard.needs(&evidence)).unwrap_or_default();
        let estimate =
            evidence.estimate(policy.measures[policy.rules[rule].measure].kind, policy.bounds, policy.confidence);
        Gate { rule, role, cell, label, members, standard, evidence, estimate, status, needs }
    }

    fn refuse_blend(&self, gate: &Gate) -> Result<()> {
        // `Model` in one file is `model` in another.
        let mut seen = BTreeMap::<String, (&str, BTreeSet<&str>)>::new();
        for (field, values) in
            gate.members.iter().filter_map(|&cell| self.cell_tally(cell)).flat_map(|cell| &cell.watched)
        {
            seen.entry(crate::text::loose(field))
                .or_insert((field, BTreeSet::new()))
                .1
                .extend(values.iter().map(String::as_str));
        }
        let blended = seen.into_values().filter(|(_, values)| values.len() > 1);
        let Some((field, values)) = blended.min_by_key(|(field, _)| *field == ANY_MODEL_FIELD) else { return Ok(()) };
        let first = crate::text::yaml(values.first().unwrap_or(&""));
        let (what, help) = match field {
            ANY_MODEL_FIELD => {
                ("model".to_owned(), "name the model's field alike in every file, and add it to `strata`".to_owned())
            }
            _ => (
                quoted(field),
                format!(
                    "add `{field}` to `strata`, or pick one with `results.where: {{{field}: {first}}}`; if the field means something else, list it in `results.may_blend`"
                ),
            ),
        };
        let message =
            format!("{} would blend rows whose {what} is {}", gate.label, list(values.iter().take(5).map(quoted), 5));
        Err(Problem::blended(message).in_file(&list(&self.tally.files, 1)).help(help))
    }
}

impl Standard {
    pub(crate) fn status_as(&self, role: Role, evidence: &Evidence) -> Status {
        match role {
            Role::Member if self.is_proved_wrong(evidence) => Status::Fail,
            Role::Member => Status::Pooled,
            Role::Cell | Role::Pool => self.status(evidence),
        }
    }
}
