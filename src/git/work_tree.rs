//! How the work tree differs from a commit. Submodules count, and so do files that git was told not to look at.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use super::objects::Mode;
use super::{Git, os_string};
use crate::input::path_text;
use crate::problem::Result;

/// Paths on one command line.
const PATHS_AT_ONCE: usize = 200;

/// Paths are from the root.
#[derive(Debug, Default)]
pub struct WorkTree {
    /// Whether each changed path is gone.
    changed: BTreeMap<String, bool>,
    pub tracked: Vec<String>,
    /// Each link, and the path in the repository that it leads to.
    links: Vec<(String, String)>,
}

impl WorkTree {
    pub fn against(git: &Git, commit: &str) -> Result<Self> {
        let mut work_tree = Self::default();
        work_tree.add(git, commit, "", &git.root)?;
        Ok(work_tree)
    }

    pub fn changed(&self) -> impl Iterator<Item = &str> + Clone {
        self.changed.keys().map(String::as_str)
    }

    pub fn deleted(&self) -> impl Iterator<Item = &str> {
        self.changed.iter().filter(|(_, is_gone)| **is_gone).map(|(path, _)| path.as_str())
    }

    /// Whether `path`, or a folder that it is in, has changed.
    pub fn has_changed(&self, path: &str) -> bool {
        let folders = path.match_indices('/').map(|(slash, _)| &path[..slash]);
        folders.chain([path]).any(|path| self.changed.contains_key(path))
    }

    /// `path`, and every other name that a link gives it.
    pub fn names_of(&self, path: &str) -> Vec<String> {
        let through = |(link, target): &(String, String)| {
            let rest = path.strip_prefix(target).filter(|rest| rest.is_empty() || rest.starts_with('/'))?;
            Some(format!("{link}{rest}"))
        };
        self.links.iter().filter_map(through).chain([path.to_owned()]).collect()
    }

    /// `folder` is where the repository of `git` lies in the outermost one, whose root is `root`.
    fn add(&mut self, git: &Git, commit: &str, folder: &str, root: &Path) -> Result<()> {
        let named = |path: &[u8]| format!("{folder}{}", path_text(path));
        let diff = [
            "diff",
            "--name-status",
            "-z",
            "--no-renames",
            "--no-ext-diff",
            "--no-relative",
            "--ignore-submodules=dirty",
        ];
        for entry in git.entries(&[&diff[..], &[commit, "--"]].concat())?.chunks_exact(2) {
            self.changed.insert(named(&entry[1]), entry[0] == b"D");
        }
        let mut unwatched = Vec::new();
        // Each entry is `<tag> <mode> <hash> <stage>\t<path>`.
        for entry in git.entries(&["ls-files", "--stage", "-v", "-z"])? {
            let Some(tab) = memchr::memchr(b'\t', &entry) else { continue };
            let [tag, mode, hash, _] = entry[..tab].split(|byte| *byte == b' ').collect::<Vec<_>>()[..] else {
                continue;
            };
            let name = named(&entry[tab + 1..]);
            let path = || PathBuf::from(os_string(&entry[tab + 1..]));
            match Mode::of(mode) {
                Mode::Submodule => self.add_submodule(git, commit, &path(), &name, root)?,
                Mode::Link => {
                    self.links.extend(target_of(&git.root.join(path()), root).map(|target| (name.clone(), target)))
                }
                // A sparse checkout leaves files out on purpose, so only one that is there can have changed.
                _ if tag != b"H" && git.root.join(path()).is_file() => {
                    unwatched.push((path(), name.clone(), hash.to_vec()))
                }
                _ if tag == b"h" => drop(self.changed.insert(name.clone(), true)),
                _ => {}
            }
            self.tracked.push(name);
        }
        self.add_unwatched(git, &unwatched)
    }

    /// `git diff` takes the index's word for a file that is marked assume-unchanged or skip-worktree.
    fn add_unwatched(&mut self, git: &Git, files: &[(PathBuf, String, Vec<u8>)]) -> Result<()> {
        for files in files.chunks(PATHS_AT_ONCE) {
            let paths = files.iter().map(|(path, ..)| path.into());
            let arguments: Vec<OsString> = ["hash-object", "--"].into_iter().map(OsString::from).chain(paths).collect();
            let hashes = git.text(&arguments)?;
            for ((_, name, in_index), on_disk) in files.iter().zip(hashes.lines()) {
                if in_index != on_disk.as_bytes() {
                    self.changed.insert(name.clone(), false);
                }
            }
        }
        Ok(())
    }

    /// Where the submodule's own history can be read, its files take the place of its one entry.
    fn add_submodule(&mut self, git: &Git, commit: &str, path: &Path, name: &str, root: &Path) -> Result<()> {
        let Some(inner) = git.submodule(path) else { return Ok(()) };
        let mut at_base = OsString::from(format!("{commit}:"));
        at_base.push(path);
        let base = git.text(&["rev-parse".into(), "--verify".into(), "--quiet".into(), at_base]).ok();
        if let Some(base) = base.and_then(|base| inner.commit(&base)) {
            self.changed.remove(name);
            self.add(&inner, &base, &format!("{name}/"), root)?;
        }
        Ok(())
    }
}

fn target_of(link: &Path, root: &Path) -> Option<String> {
    let real = link.canonicalize().ok()?;
    Some(path_text(real.strip_prefix(root).ok()?.as_os_str().as_encoded_bytes()).replace('\\', "/"))
}
