//! A change against its base: both sides evaluated the same way, and what differs between them.

mod base_policy;
mod covers;
mod edits;
mod gate_edits;
mod matching;
mod pairing;
mod relabelling;

use std::path::Path;
use std::sync::Arc;

use jiff::Timestamp;

pub use edits::{Direction, Edit};
pub use matching::same_stratum;
pub use pairing::{Named, Pairing, Shift};

use crate::gates::{Evaluation, Gate, Status};
use crate::git::{Git, Snapshot};
use crate::input::{Folder, Input, Source, Tree, content_hash, each_once};
use crate::observe::Circumstances;
use crate::policy::{FixCut, Policy};
use crate::problem::{Problems, Result};
use crate::tally::{CutTally, Keep, Order, Tally};
use covers::Covered;
use matching::Matching;

/// What to compare with.
#[derive(Clone, Debug)]
pub enum Revision {
    /// The merge base of this revision and HEAD.
    MergeBaseWith(String),
    /// This very commit, which a shallow clone may hold with no history to join it to HEAD.
    Commit(String),
}

/// The base, as far as it can be read before any results are.
pub struct Base {
    snapshot: Option<Snapshot>,
    /// None for a first adoption.
    policy: Option<Result<Policy, Problems>>,
    /// Results that are not committed.
    results: Option<Vec<Source>>,
    /// The paths of the two policies, from the root.
    policy_files: Vec<String>,
    text: String,
}

/// What a base turned out to be.
pub enum Compared {
    NoBase,
    FirstAdoption,
    /// Its policy, whose text this is, cannot be read.
    Unreadable {
        reason: String,
        text: String,
    },
    Change(Box<Change>),
}

pub struct Change {
    /// Without results, its gates are empty.
    pub base: Evaluation,
    pub results: BaseResults,
    pub matching: Matching,
    /// None if there are no results to pair, or no ids.
    pub pairing: Option<Pairing>,
    pub covered: Covered,
    /// Indexes into the head's cuts.
    pub new_cuts: Vec<usize>,
    /// The head reads the base's files, and besides them only files that the change brings.
    pub only_adds_files: bool,
    pub edits: Vec<Edit>,
}

#[derive(Debug, PartialEq)]
pub enum BaseResults {
    /// The same rows that the head reads, if in another order or under other names.
    Unchanged,
    Different,
    /// CI makes them.
    Missing,
    Unreadable(String),
}

impl Base {
    pub fn open(
        head: &Policy,
        path: &Path,
        revision: Option<&Revision>,
        results: Option<&str>,
        now: Timestamp,
    ) -> Result<Self> {
        let results = results.map(|glob| Folder::find_arguments(&[glob.to_owned()])).transpose()?;
        let Some(revision) = revision else {
            return Ok(Self {
                snapshot: None,
                policy: results.is_some().then(|| Ok(head.clone())),
                results,
                policy_files: Vec::new(),
                text: String::new(),
            });
        };
        let git = Git::open(&Folder::of(path).0)?;
        let commit = match revision {
            Revision::MergeBaseWith(revision) => git.merge_base(revision)?,
            Revision::Commit(commit) => commit.clone(),
        };
        let mut snapshot = Snapshot::new(git, commit)?;
        let own_path = format!("{}{}", snapshot.folder, path.file_name().unwrap_or_default().display());
        let found = base_policy::find(&snapshot, &own_path, &head.document)?;
        let mut policy_files = vec![own_path];
        if let Some(base_policy::BasePolicy { path, .. }) = &found {
            snapshot.folder = path[..path.rfind('/').map_or(0, |slash| slash + 1)].to_owned();
            policy_files.push(path.clone());
        }
        let document = found.map(|found| found.document);
        let text = document.iter().flatten().map(|document| document.text.as_str()).collect();
        let policy = document.map(|document| Policy::load(document?, now));
        Ok(Self { snapshot: Some(snapshot), policy, results, policy_files, text })
    }

    pub fn commit(&self) -> Option<&str> {
        self.snapshot.as_ref().map(|snapshot| snapshot.commit.as_str())
    }

    fn policy(&self) -> Option<&Policy> {
        self.policy.as_ref()?.as_ref().ok()
    }

    /// Evaluates both sides. Only the head's mistakes are errors.
    pub fn evaluate(
        &self,
        policy: Policy,
        folder: &Folder,
        now: Timestamp,
    ) -> Result<(Evaluation, Compared), Problems> {
        let (input, today) = (policy.results.input(folder)?, policy.day_of(now));
        let circumstances = Circumstances::of(&policy, self.policy());
        let new_cuts = circumstances.new_cuts.clone();
        let mut order = Order { scheme: policy.scheme(), circumstances, keep: Keep::Totals };
        let Some(base) = self.policy() else {
            let tally = Tally::of(&input, order)?;
            let compared = match (&self.policy, &self.snapshot) {
                (Some(Err(problems)), _) => {
                    Compared::Unreadable { reason: problems.summary(), text: self.text.clone() }
                }
                (_, Some(_)) => Compared::FirstAdoption,
                _ => Compared::NoBase,
            };
            return Ok((Evaluation::new(policy, tally, folder, today)?, compared));
        };
        let tree = self.snapshot.as_ref().map_or(folder as &dyn Tree, |snapshot| snapshot);
        let base_input = self.input(base, tree);
        let has_ids = !policy.results.id.is_empty() && !base.results.id.is_empty();
        let keeps_cases = matches!(base_input, Ok(Some(_))) && has_ids;
        order.keep = if keeps_cases { Keep::Cases } else { Keep::Totals };
        let under_base = |&cut: &usize| FixCut {
            selects: policy.fix_cuts[cut].selects.under(&base.strata),
            ..policy.fix_cuts[cut].clone()
        };
        let circumstances =
            Circumstances { coming_cuts: new_cuts.iter().map(under_base).collect(), ..Circumstances::default() };
        let base_order = Order { scheme: base.scheme(), circumstances, keep: order.keep };
        let is_unchanged =
            self.results.is_none() && matches!(&base_input, Ok(Some(base_input)) if is_same_input(base_input, &input));
        let committed = base_input.clone().ok().flatten().filter(|_| self.results.is_none());
        // If reading once for both fails, reading for each tells whose mistake it was.
        let both = is_unchanged.then(|| Tally::of_each(&input, vec![order.clone(), base_order.clone()]).ok()).flatten();
        let (tally, base_tally) = match both.and_then(|both| <[Tally; 2]>::try_from(both).ok()) {
            Some([tally, base_tally]) => (tally, Ok(Some(base_tally))),
            None => {
                let read = |input: Option<Input>| input.map(|input| Tally::of(&input, base_order)).transpose();
                (Tally::of(&input, order)?, base_input.map_err(Problems::from).and_then(read))
            }
        };
        let head = Evaluation::new(policy, tally, folder, today)?;
        let evaluated = base_tally
            .and_then(|tally| tally.map(|tally| Evaluation::new(base.clone(), tally, tree, today)).transpose());
        let results = match &evaluated {
            Ok(Some(_)) if is_unchanged => BaseResults::Unchanged,
            Ok(Some(base))
                if base.tally.fingerprint == head.tally.fingerprint
                    && committed.is_some_and(|committed| has_same_rows(&committed, &input)) =>
            {
                BaseResults::Unchanged
            }
            Ok(Some(_)) => BaseResults::Different,
            Ok(None) => BaseResults::Missing,
            Err(problems) => BaseResults::Unreadable(problems.summary()),
        };
        let evaluated = evaluated
            .ok()
            .flatten()
            .map_or_else(|| Evaluation::empty(base.clone(), &likely_cells(base, &head), tree, today), Ok);
        let compared = match evaluated {
            Ok(base) => {
                Compared::Change(Box::new(self.compare(base, results, &head, (new_cuts, keeps_cases), today)?))
            }
            Err(problem) => Compared::Unreadable { reason: problem.summary(), text: self.text.clone() },
        };
        Ok((head, compared))
    }

    /// None if the base has no results at all.
    fn input(&self, base: &Policy, tree: &dyn Tree) -> Result<Option<Input>> {
        let mut sources = self.results.clone().unwrap_or_default();
        for glob in base.results.files.iter().filter(|_| self.results.is_none()) {
            sources.extend(tree.matching(glob)?);
        }
        let sources = each_once(sources);
        (!sources.is_empty()).then(|| base.results.input_from(sources, tree)).transpose()
    }

    fn compare(
        &self,
        base: Evaluation,
        results: BaseResults,
        head: &Evaluation,
        (new_cuts, keeps_cases): (Vec<usize>, bool),
        today: jiff::civil::Date,
    ) -> Result<Change> {
        let matching = Matching::new(&base, head);
        let is_paired = keeps_cases && matches!(results, BaseResults::Unchanged | BaseResults::Different);
        let pairing = is_paired.then(|| Pairing::new(&base, head, &matching, &new_cuts));
        let covered = self
            .snapshot
            .as_ref()
            .map(|snapshot| Covered::of(snapshot, &base.policy, &head.policy, &self.policy_files))
            .transpose()?;
        let is_read = |source: &Source| base.tally.files.binary_search(&source.name).is_ok();
        let takes_in_no_old_file = |snapshot: &Snapshot| {
            let mut new_globs =
                head.policy.results.files.iter().filter(|glob| !base.policy.results.files.contains(glob));
            new_globs.all(|glob| (snapshot as &dyn Tree).matching(glob).is_ok_and(|old| old.iter().all(is_read)))
        };
        let only_adds_files = !base.tally.files.is_empty()
            && base.tally.files.iter().all(|file| head.tally.files.binary_search(file).is_ok())
            && self.snapshot.as_ref().is_some_and(takes_in_no_old_file);
        let mut change = Change {
            only_adds_files,
            base,
            results,
            matching,
            pairing,
            covered: covered.unwrap_or_default(),
            new_cuts,
            edits: Vec::new(),
        };
        change.edits = [edits::of_settings(&change, head), gate_edits::of_gates(&change, head, today)].concat();
        Ok(change)
    }
}

impl Change {
    pub fn touches_agent(&self) -> bool {
        !self.covered.is_known || !self.covered.changed.is_empty()
    }

    /// What the new cuts dropped from one of the head's gates.
    pub fn new_cuts_in<'a>(&self, head: &'a Evaluation, gate: &'a Gate) -> impl Iterator<Item = &'a CutTally> {
        head.cuts(gate).filter(|cut| self.new_cuts.contains(&cut.cut))
    }

    pub fn has_results(&self) -> bool {
        matches!(self.results, BaseResults::Unchanged | BaseResults::Different)
    }

    pub fn has_same_evidence(&self, head: &Evaluation) -> bool {
        self.has_results() && self.base.tally.fingerprint == head.tally.fingerprint
    }

    /// Whether the head's gate number `index` failed at the base, alone or in a cell that has been split since.
    pub fn failed_before(&self, index: usize) -> bool {
        self.base_gate(index).map_or(self.matching.split_from_a_failure[index], |gate| gate.status == Status::Fail)
    }

    /// The head's gate number `index` as it was at the base.
    pub fn base_gate(&self, index: usize) -> Option<&Gate> {
        self.matching.base_gates[index].filter(|_| self.has_results()).map(|gate| &self.base.gates[gate])
    }
}

/// Whether the two read the very same files in the same way.
fn is_same_input(a: &Input, b: &Input) -> bool {
    let files = |input: &Input| {
        let joined = input.join.iter().flat_map(|join| &join.sources);
        let file = |source: &Source| Some((source.name.clone(), source.path()?.canonicalize().ok()?));
        input.sources.iter().chain(joined).map(file).collect::<Option<Vec<_>>>()
    };
    let key = |input: &Input| input.join.as_ref().map(|join| join.key.clone());
    a.layout == b.layout && key(a) == key(b) && files(a).is_some_and(|own| Some(own) == files(b))
}

/// A blank line or another order is not a rerun. Another time or another answer is, even with the same outcomes.
fn has_same_rows(a: &Input, b: &Input) -> bool {
    content_hash(a).is_ok_and(|own| Ok(own) == content_hash(b))
}

/// Cells that name every value that the base's strata can be assumed to have had: the head's, and those in its rules.
fn likely_cells(base: &Policy, head: &Evaluation) -> Vec<Vec<Arc<str>>> {
    let values = base.strata.iter().enumerate().map(|(index, stratum)| {
        let terms = base.cell_matchers().flat_map(|matcher| &matcher.0).filter(|term| term.stratum == Some(index));
        let named = terms
            .flat_map(|term| &term.any_of.0)
            .filter(|pattern| !pattern.is_glob())
            .map(|pattern| pattern.text.as_str().into());
        let seen = same_stratum(stratum, &head.policy).map_or(vec!["any".into()], |own| head.grid.values[own].clone());
        seen.into_iter().chain(named).collect()
    });
    let values: Vec<Vec<Arc<str>>> = values.collect();
    (0..values.iter().map(Vec::len).max().unwrap_or(0))
        .map(|at| values.iter().map(|values| values[at % values.len()].clone()).collect())
        .collect()
}
