//! A change against its base: both sides evaluated the same way, and what differs between them.

mod covers;
mod edits;
mod gate_edits;
mod git;
mod matching;
mod pairing;
mod snapshot;

use std::path::Path;
use std::sync::Arc;

use jiff::Timestamp;

pub use edits::{Direction, Edit};
pub use git::Git;
pub use matching::same_stratum;
pub use pairing::{Named, Pairing, Shift};

use crate::gates::{Evaluation, Gate, Status};
use crate::input::{Folder, Input, Source, Tree};
use crate::policy::{FixCut, Policy};
use crate::problem::{Problems, Result};
use crate::tally::{Context, CutTally, Tally};
use covers::Covered;
use matching::Matching;
use snapshot::Snapshot;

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
    policy_file: String,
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
    /// The same bytes that the head reads, if under other names.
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
        let results = results.map(|glob| Folder(".".into()).find(&[glob.to_owned()])).transpose()?;
        let policy_file = path.file_name().unwrap_or_default().to_string_lossy().into_owned();
        let Some(revision) = revision else {
            return Ok(Self {
                snapshot: None,
                policy: results.is_some().then(|| Ok(head.clone())),
                results,
                policy_file,
                text: String::new(),
            });
        };
        let git = Git::open(&Folder::of(path).0)?;
        let commit = match revision {
            Revision::MergeBaseWith(revision) => git.merge_base(revision)?,
            Revision::Commit(commit) => commit.clone(),
        };
        let mut snapshot = Snapshot::new(git, commit)?;
        let document = snapshot.find_policy(&policy_file, &head.document)?;
        let text = document.iter().flatten().map(|document| document.text.as_str()).collect();
        let policy = document.map(|document| Policy::load(document?, now));
        Ok(Self { snapshot: Some(snapshot), policy, results, policy_file, text })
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
        let mut context = Context::of(&policy, self.policy());
        let Some(base) = self.policy() else {
            let tally = Tally::of(&input, &policy, &context)?;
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
        context.keeps_cases =
            matches!(base_input, Ok(Some(_))) && !policy.results.id.is_empty() && !base.results.id.is_empty();
        let under_base = |&cut: &usize| FixCut {
            selects: policy.fix_cuts[cut].selects.under(&base.strata),
            ..policy.fix_cuts[cut].clone()
        };
        let base_context = Context {
            coming_cuts: context.new_cuts.iter().map(under_base).collect(),
            keeps_cases: context.keeps_cases,
            ..Context::default()
        };
        let is_unchanged =
            self.results.is_none() && matches!(&base_input, Ok(Some(base_input)) if is_same_input(base_input, &input));
        let base_sources = base_input
            .iter()
            .flatten()
            .filter(|_| self.results.is_none())
            .flat_map(|input| input.sources.clone())
            .collect::<Vec<_>>();
        // If reading once for both fails, reading for each tells whose mistake it was.
        let both =
            is_unchanged.then(|| Tally::of_each(&input, &[(&policy, &context), (base, &base_context)]).ok()).flatten();
        let (tally, base_tally) = match both.and_then(|both| <[Tally; 2]>::try_from(both).ok()) {
            Some([tally, base_tally]) => (tally, Ok(Some(base_tally))),
            None => {
                let read = |input: Option<Input>| input.map(|input| Tally::of(&input, base, &base_context)).transpose();
                (Tally::of(&input, &policy, &context)?, base_input.map_err(Problems::from).and_then(read))
            }
        };
        let head = Evaluation::new(policy, tally, folder, today)?;
        let evaluated = base_tally
            .and_then(|tally| tally.map(|tally| Evaluation::new(base.clone(), tally, tree, today)).transpose());
        let results = match &evaluated {
            Ok(Some(_)) if is_unchanged => BaseResults::Unchanged,
            Ok(Some(base))
                if base.tally.fingerprint == head.tally.fingerprint
                    && has_same_bytes(&base_sources, &input.sources) =>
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
            Ok(base) => Compared::Change(Box::new(self.compare(base, results, &head, context, today)?)),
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
        sources.sort();
        sources.dedup_by(|a, b| a.name == b.name);
        (!sources.is_empty()).then(|| base.results.input_from(sources, tree)).transpose()
    }

    fn compare(
        &self,
        base: Evaluation,
        results: BaseResults,
        head: &Evaluation,
        context: Context,
        today: jiff::civil::Date,
    ) -> Result<Change> {
        let matching = Matching::new(&base, head);
        let is_paired = context.keeps_cases && matches!(results, BaseResults::Unchanged | BaseResults::Different);
        let pairing = is_paired.then(|| Pairing::new(&base, head, &matching, &context.new_cuts)).transpose()?;
        let covered = self
            .snapshot
            .as_ref()
            .map(|snapshot| Covered::of(snapshot, &base.policy, &head.policy, &self.policy_file))
            .transpose()?;
        let is_read = |source: &Source| base.tally.files.binary_search(&source.name).is_ok();
        let takes_in_no_old_file = |snapshot: &Snapshot| {
            let mut new_globs =
                head.policy.results.files.iter().filter(|glob| !base.policy.results.files.contains(glob));
            new_globs.all(|glob| snapshot.matching(glob).is_ok_and(|old| old.iter().all(is_read)))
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
            new_cuts: context.new_cuts,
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

fn is_same_input(a: &Input, b: &Input) -> bool {
    let files = |input: &Input| {
        let joined = input.join.iter().flat_map(|(sources, _)| sources);
        input
            .sources
            .iter()
            .chain(joined)
            .map(|source| (source.name.clone(), source.path.canonicalize().ok()))
            .collect::<Vec<_>>()
    };
    let key = |input: &Input| input.join.as_ref().map(|(_, key)| key.clone());
    a.layout == b.layout && key(a) == key(b) && files(a) == files(b)
}

fn has_same_bytes(a: &[Source], b: &[Source]) -> bool {
    let hash = |source: &Source| {
        let mut hash = xxhash_rust::xxh3::Xxh3Default::new();
        std::io::copy(&mut std::fs::File::open(&source.path).ok()?, &mut hash).ok().map(|_| hash.digest())
    };
    let hashes = |sources: &[Source]| sources.iter().map(hash).collect::<Option<std::collections::BTreeSet<u64>>>();
    hashes(a).is_some_and(|a| Some(a) == hashes(b))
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
