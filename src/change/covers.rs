//! `results.covers`: whether a change touches the files whose behaviour the results measure.

use super::snapshot::Snapshot;
use crate::input::{Globs, tidy};
use crate::policy::Policy;
use crate::problem::Result;

#[derive(Debug, Default)]
pub struct Covered {
    /// Both sides set `covers`, and it names at least one file.
    pub is_known: bool,
    /// Changed files that either side covers.
    pub changed: Vec<String>,
    /// The head's globs that name no file on either side.
    pub idle: Vec<String>,
    /// The base's globs, from the root, that the head's no longer take in.
    pub dropped: Vec<String>,
}

impl Covered {
    pub fn of(snapshot: &Snapshot, base: &Policy, head: &Policy, policy_file: &str) -> Result<Self> {
        let sides = [(&snapshot.folder, base), (&snapshot.git.prefix, head)];
        let rooted = |folder: &str, globs: &[String]| {
            globs.iter().map(|glob| tidy(&format!("{folder}{glob}"))).collect::<Vec<_>>()
        };
        let [before, after] =
            sides.map(|(folder, policy)| rooted(folder, policy.results.covers.as_deref().unwrap_or_default()));
        // `covers: ["**"]` does not make the evidence part of the agent.
        let mut evidence = vec![format!("{}{policy_file}", snapshot.git.prefix)];
        evidence.extend(snapshot.renamed_from.clone());
        for (folder, policy) in sides {
            let others: Vec<_> = policy
                .results
                .join
                .iter()
                .map(|join| join.file.clone())
                .chain(policy.eval_set.traffic.clone())
                .collect();
            evidence.extend([rooted(folder, &policy.results.files), rooted(folder, &others)].concat());
        }
        let (covers, evidence) = (Globs::new(&[&before[..], &after[..]].concat())?, Globs::new(&evidence)?);
        let changed =
            snapshot.changed.keys().filter(|path| covers.matches(path) && !evidence.matches(path)).cloned().collect();
        let tracked = if after.is_empty() { Vec::new() } else { snapshot.git.entries(&["ls-files", "-z"])? };
        let mut idle = Vec::new();
        for (written, glob) in head.results.covers.iter().flatten().zip(&after) {
            let glob = Globs::new(std::slice::from_ref(glob))?;
            if !tracked.iter().chain(snapshot.changed.keys()).any(|path| glob.matches(path)) {
                idle.push(written.clone());
            }
        }
        let kept = Globs::new(&after)?;
        let is_kept = |glob: &String| {
            after.contains(glob)
                || after.contains(&format!("{glob}/**"))
                || ["**/**", "**"].iter().all(|depth| kept.matches(&glob.replace("**", depth)))
        };
        let dropped = before.iter().filter(|glob| !is_kept(glob)).cloned().collect();
        Ok(Self { is_known: !before.is_empty() && idle.len() < after.len(), changed, idle, dropped })
    }
}
