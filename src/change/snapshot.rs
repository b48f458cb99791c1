//! The base commit as a tree of files. A file that the work tree has unchanged is read from there.

use std::cell::Cell;
use std::collections::{BTreeMap, HashSet};
use std::path::PathBuf;

use tempfile::TempDir;

use super::git::Git;
use crate::input::{Globs, Source, Tree, split_fixed, tidy};
use crate::policy::Document;
use crate::problem::{Problem, Result};

pub struct Snapshot {
    pub git: Git,
    pub commit: String,
    /// Paths that differ in the work tree, with git's letter for how.
    pub changed: BTreeMap<String, char>,
    /// The folder of the base's policy, from the root.
    pub folder: String,
    /// The base's policy, if it had another path.
    pub renamed_from: Option<String>,
    copies: TempDir,
    copied: Cell<usize>,
}

impl Snapshot {
    pub fn new(git: Git, commit: String) -> Result<Self> {
        let diff = git.entries(&[
            "diff",
            "--name-status",
            "-z",
            "--no-renames",
            "--no-ext-diff",
            "--no-relative",
            "--ignore-submodules=dirty",
            &commit,
            "--",
        ])?;
        let changed =
            diff.chunks_exact(2).map(|entry| (entry[1].clone(), entry[0].chars().next().unwrap_or('M'))).collect();
        let copies = tempfile::tempdir()
            .map_err(|error| Problem::cannot_run(format!("no temporary folder can be made: {error}")))?;
        Ok(Self { folder: git.prefix.clone(), git, commit, changed, renamed_from: None, copies, copied: Cell::new(0) })
    }

    /// The base's version of the policy `file_name`, wherever it was. None if there was none.
    pub fn find_policy(&mut self, file_name: &str, head: &Document) -> Result<Option<Result<Document>>> {
        let own = format!("{}{file_name}", self.git.prefix);
        let name = |path: &str| format!("{path} at the base");
        if let Some(copy) = self.copy(std::slice::from_ref(&own))?.pop().flatten() {
            return Ok(Some(Document::open(&copy, &name(&own))));
        }
        // git's own rename detection gives up on a file that was rewritten as it moved.
        let is_gone =
            |(path, how): &(&String, &char)| **how == 'D' && (path.ends_with(".yml") || path.ends_with(".yaml"));
        let gone: Vec<String> = self.changed.iter().filter(is_gone).map(|(path, _)| path.clone()).collect();
        let documents = gone
            .iter()
            .zip(self.copy(&gone)?)
            .filter_map(|(path, copy)| Some((path, Document::open(&copy?, &name(path)).ok()?)));
        let is_policy = |text: String| text.contains("strata") && text.contains("results");
        let lines: HashSet<&str> = head.text.lines().map(str::trim).collect();
        let likeness = |(_, document): &(&String, Document)| {
            document.text.lines().filter(|line| lines.contains(line.trim())).count()
        };
        let Some((path, document)) =
            documents.filter(|(_, document)| is_policy(document.text.to_lowercase())).max_by_key(likeness)
        else {
            return Ok(None);
        };
        self.renamed_from = Some(path.clone());
        self.folder = path[..path.rfind('/').map_or(0, |slash| slash + 1)].to_owned();
        Ok(Some(Ok(document)))
    }

    /// The path from the root of a file that the base's policy names.
    pub fn path_of(&self, name: &str) -> String {
        tidy(&format!("{}{name}", self.folder))
    }

    fn copy(&self, paths: &[String]) -> Result<Vec<Option<PathBuf>>> {
        let target = |path: &String| {
            (path.clone(), self.copies.path().join(self.copied.replace(self.copied.get() + 1).to_string()))
        };
        let files: Vec<_> = paths.iter().map(target).collect();
        let found = self.git.extract(&self.commit, &files)?;
        Ok(files
            .into_iter()
            .zip(found)
            .map(|((_, copy), found)| found.then(|| self.git.large_file(&copy).unwrap_or(copy)))
            .collect())
    }

    /// The base's files under `folder`, and whether each is a link.
    pub fn list(&self, folder: &str) -> Result<Vec<(String, bool)>> {
        let entries = self.git.entries(&[
            "ls-tree",
            "-r",
            "-z",
            &self.commit,
            "--",
            if folder.is_empty() { "." } else { folder },
        ])?;
        Ok(entries
            .iter()
            .filter_map(|entry| Some((entry.split_once('\t')?.1.to_owned(), entry.starts_with("120000"))))
            .collect())
    }
}

impl Tree for Snapshot {
    fn matching(&self, glob: &str) -> Result<Vec<Source>> {
        let glob = tidy(glob);
        let (globs, (prefix, rest)) = (Globs::new(std::slice::from_ref(&glob))?, split_fixed(&glob));
        let start = self.path_of(prefix);
        if glob.starts_with('/') || start.starts_with("..") {
            return Ok(Vec::new());
        }
        let mut listed = self.list(&start)?;
        if listed.is_empty() && rest.is_empty() {
            // The path may lead through a linked folder.
            listed.push((start.clone(), true));
        }
        let (mut sources, mut to_copy) = (Vec::new(), Vec::new());
        for (path, is_link) in listed {
            let name = tidy(&format!("./{prefix}/{}", &path[start.len()..]));
            let in_work_tree = self.git.root.join(&path);
            if !globs.names_results(&name) {
                continue;
            } else if is_link || self.changed.contains_key(&path) || !in_work_tree.is_file() {
                to_copy.push((name, path));
            } else {
                sources.push(Source { name, path: in_work_tree });
            }
        }
        let (names, paths): (Vec<_>, Vec<_>) = to_copy.into_iter().unzip();
        sources.extend(
            names.into_iter().zip(self.copy(&paths)?).filter_map(|(name, copy)| Some(Source { name, path: copy? })),
        );
        Ok(sources)
    }
}
