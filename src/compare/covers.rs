//! `results.covers`: whether a change touches the files whose behaviour the results measure.

use crate::git::{Snapshot, WorkTree};
use crate::input::{Globs, split_fixed, tidy};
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

/// `globs` from the root, given the folder of their policy.
fn rooted<'a>(folder: &str, globs: impl IntoIterator<Item = &'a String>) -> Vec<String> {
    globs.into_iter().map(|glob| tidy(&format!("{folder}{glob}"))).collect()
}

impl Covered {
    /// `policy_files` are the paths of the two policies, from the root.
    pub fn of(snapshot: &Snapshot, base: &Policy, head: &Policy, policy_files: &[String]) -> Result<Self> {
        let work_tree = &snapshot.work_tree;
        let sides = [(&snapshot.folder, base), (&snapshot.git().prefix, head)];
        let [before, after] = sides.map(|(folder, policy)| rooted(folder, policy.results.covers.iter().flatten()));
        let either = [&before[..], &after[..]].concat();

        // `covers: ["**"]` does not make the evidence part of the agent.
        let mut evidence = policy_files.to_vec();
        sides.iter().for_each(|(folder, policy)| evidence.extend(rooted(folder, policy.evidence_globs())));
        let evidence = Globs::new(&evidence)?;
        let covers = Globs::new(&either)?;
        let is_of_the_agent = |path: &&str| {
            let names = work_tree.names_of(path);
            names.iter().any(|name| covers.matches(name) || leads_into(name, &either))
                && !names.iter().any(|name| evidence.matches(name))
        };
        let changed = work_tree.changed().filter(is_of_the_agent).map(str::to_owned).collect();

        let mut idle = Vec::new();
        for (written, glob) in head.results.covers.iter().flatten().zip(&after) {
            if !names_a_file(glob, work_tree)? {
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

/// Whether `path`, which is then a link or a submodule, is a folder on the way to one of `globs`.
fn leads_into(path: &str, globs: &[String]) -> bool {
    globs.iter().any(|glob| split_fixed(glob).0.strip_prefix(path).is_some_and(|rest| rest.starts_with('/')))
}

fn names_a_file(glob: &str, work_tree: &WorkTree) -> Result<bool> {
    let globs = [glob.to_owned()];
    let matcher = Globs::new(&globs)?;
    let mut paths = work_tree.tracked.iter().map(String::as_str).chain(work_tree.changed());
    let is_named = |name: &str| matcher.matches(name) || leads_into(name, &globs);
    Ok(paths.clone().any(is_named)
        || paths.any(|path| work_tree.names_of(path).iter().any(|name| matcher.matches(name))))
}
