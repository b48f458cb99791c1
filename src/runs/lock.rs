//! `evalgate.lock`: a hash of each covered file as it was when the evals ran. A field may be added, and none may change.

use std::collections::{BTreeMap, BTreeSet};
use std::io::Read;

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::git::{Git, Untracked};
use crate::input::{Folder, Globs, Source, Tree, tidy};
use crate::policy::Policy;
use crate::problem::{Problem, Result};
use crate::text::{hex, json};

pub const FILE_NAME: &str = "evalgate.lock";
const VERSION: u32 = 1;
const MOST_BYTES: u64 = 100 << 20;

/// Each file's SHA-256, by its path from the policy.
type Hashes = BTreeMap<String, String>;

#[derive(Serialize, Deserialize)]
pub struct Lock {
    version: u32,
    /// By the name of the policy's file, since a folder may have several.
    policies: BTreeMap<String, Hashes>,
}

/// How the covered files stand against the lock.
#[derive(Clone, Debug, PartialEq)]
pub enum Stamp {
    None,
    /// With the files that differ from it.
    Checked(Vec<String>),
}

impl Lock {
    /// Empty if there is no lock beside the policy.
    pub fn read(tree: &dyn Tree) -> Result<Self> {
        let Some(source) = tree.matching(FILE_NAME)?.pop() else { return Ok(Self::empty()) };
        let refuse = |message: String, help: &str| Problem::data(message).in_file(FILE_NAME).help(help);
        let bytes = std::io::BufReader::new(crate::input::decoded(source.content.open()?, None).take(MOST_BYTES));
        let lock: Lock = serde_json::from_reader(bytes).map_err(|error| {
            refuse(format!("the lock cannot be read: {error}"), "delete it, rerun the evals, and run `evalgate stamp`")
        })?;
        if lock.version != VERSION {
            return Err(refuse(
                format!("the lock has version {}, and this evalgate reads {VERSION}", lock.version),
                "upgrade evalgate",
            ));
        }
        Ok(lock)
    }

    fn empty() -> Self {
        Self { version: VERSION, policies: BTreeMap::new() }
    }

    pub fn has(&self, policy_file: &str) -> bool {
        self.policies.contains_key(policy_file)
    }

    pub fn text(&self) -> String {
        json(self)
    }

    /// Records the covered files as they are now, and returns how many there are. What git ignores is left out.
    pub fn stamp(&mut self, policy: &Policy, policy_file: &str, folder: &Folder) -> Result<usize> {
        let git = Git::open(&folder.0).ok();
        let ignored = git.as_ref().map(Git::ignored).transpose()?.unwrap_or_default();
        let mut hashes = Hashes::new();
        for source in covered(policy, policy_file, folder)?.into_iter().filter(|source| !ignored.holds(&source.name)) {
            hashes.insert(source.name.clone(), hash(&source)?);
        }
        let files = hashes.len();
        self.policies.insert(policy_file.to_owned(), hashes);
        Ok(files)
    }

    pub fn check(&self, policy: &Policy, policy_file: &str, folder: &Folder, results: &[Source]) -> Result<Stamp> {
        let Some(stamped) = self.policies.get(policy_file) else { return Ok(Stamp::None) };
        let git = Git::open(&folder.0).ok();
        let untracked: Untracked = git.as_ref().map(Git::untracked).transpose()?.unwrap_or_default();
        let mut differing: BTreeSet<String> = stamped.keys().cloned().collect();
        for source in covered(policy, policy_file, folder)? {
            match stamped.get(&source.name) {
                Some(known) if *known == hash(&source)? => drop(differing.remove(&source.name)),
                // What a build leaves lying about is no part of the change.
                None if untracked.holds(&source.name) => {}
                _ => drop(differing.insert(source.name)),
            }
        }
        // Results that are never committed were made just now, from these very files.
        let are_all_in = |files: &Untracked| results.iter().all(|source| files.holds(&source.name));
        if let Some(git) = git.filter(|_| !differing.is_empty() && are_all_in(&untracked))
            && are_all_in(&git.ignored()?)
        {
            differing.clear();
        }
        Ok(Stamp::Checked(differing.into_iter().collect()))
    }
}

/// `covers: ["**"]` does not make the evidence part of the agent.
fn covered(policy: &Policy, policy_file: &str, tree: &dyn Tree) -> Result<Vec<Source>> {
    let own_files = [policy_file, FILE_NAME].map(str::to_owned);
    let evidence: Vec<String> = policy.evidence_globs().map(|glob| tidy(glob)).chain(own_files).collect();
    let evidence = Globs::new(&evidence)?;
    let mut sources = Vec::new();
    for glob in policy.results.covers.iter().flatten() {
        sources.extend(tree.matching(glob)?);
    }
    sources.retain(|source| {
        source.path().is_some() && !evidence.matches(&source.name) && !source.name.split('/').any(|part| part == ".git")
    });
    Ok(sources)
}

/// Line ends take no part, since git may check a file out with either kind.
fn hash(source: &Source) -> Result<String> {
    let mut hash = Sha256::new();
    for line in std::io::BufRead::split(std::io::BufReader::new(source.content.open()?), b'\n') {
        let line = line?;
        hash.update(line.strip_suffix(b"\r").unwrap_or(&line));
        hash.update(b"\n");
    }
    Ok(hex(&hash.finalize()))
}
