//! The one walk from a glob to its files. A folder and a commit both use it, so the base sees what the head sees.

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};

use super::globs::{Globs, split_fixed, tidy};
use super::source::{Content, Identity, Source};
use crate::problem::{Problem, Result};
use crate::text::{closest, quoted};

/// What a path leads to, once links are followed.
#[derive(Clone, Debug)]
pub struct Entry {
    pub kind: EntryKind,
    /// The path with no link in it.
    pub real: PathBuf,
    pub identity: Identity,
    pub is_link: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum EntryKind {
    Folder,
    File,
    /// A pipe, a socket or a device.
    Stream,
    /// A link to nothing.
    Dangling,
}

/// Where a policy's files are: a folder, or a commit.
pub trait Tree {
    /// What is at `path`, which is relative to the policy.
    fn entry(&self, path: &str) -> Result<Option<Entry>>;

    /// What is in the folder whose real path is `folder`.
    fn entries(&self, folder: &Path) -> Result<Vec<(OsString, Entry)>>;

    fn content(&self, file: &Entry) -> Result<Content>;
}

impl dyn Tree + '_ {
    /// The files that `glob` names, in order.
    pub fn matching(&self, glob: &str) -> Result<Vec<Source>> {
        let glob = tidy(glob);
        let outright = self.entry(&glob)?.filter(|entry| matches!(entry.kind, EntryKind::File | EntryKind::Stream));
        if let Some(entry) = outright {
            return Ok(vec![self.source(glob, &entry)?]);
        }
        let (prefix, rest) = split_fixed(&glob);
        let Some(root) = self.entry(prefix)?.filter(|entry| entry.kind == EntryKind::Folder) else {
            return Ok(Vec::new());
        };
        let is_deep = rest.contains("**") || rest.is_empty();
        let mut walk = Walk {
            tree: self,
            globs: Globs::new(std::slice::from_ref(&glob))?,
            deepest: if is_deep { usize::MAX } else { rest.matches('/').count() + 1 },
            open_folders: Vec::new(),
            sources: Vec::new(),
        };
        walk.enter(&tidy(prefix), &root)?;
        Ok(walk.sources)
    }

    /// Every file that `globs` name, once. A glob that names none is an error.
    pub fn find(&self, globs: &[String]) -> Result<Vec<Source>> {
        let mut sources = Vec::new();
        for glob in globs {
            let found = self.matching(glob)?;
            if found.is_empty() {
                return Err(Problem::data(format!("no file matches `{glob}`")).help(self.help_for(glob)));
            }
            sources.extend(found);
        }
        Ok(each_once(sources))
    }

    fn help_for(&self, glob: &str) -> String {
        let beside = glob.rsplit_once('/').map_or("*".to_owned(), |(folder, _)| format!("{folder}/*"));
        let siblings = self.matching(&beside).unwrap_or_default();
        match closest(glob, siblings.iter().map(|source| source.name.as_str())) {
            Some(near) => format!("did you mean {}?", quoted(near)),
            None => {
                "paths are relative to the policy file; commit the results, or write them in an earlier step".into()
            }
        }
    }

    fn source(&self, name: String, file: &Entry) -> Result<Source> {
        let content = self.content(file)?;
        Ok(Source { name, content, identity: file.identity.clone(), is_linked: file.is_link, may_be_empty: false })
    }
}

/// `sources` in the order of their names. A file that several paths reach keeps the one with no link in it.
pub fn each_once(mut sources: Vec<Source>) -> Vec<Source> {
    let mut seen = foldhash::HashSet::default();
    sources.sort_by(|a, b| (a.is_linked, &a.name).cmp(&(b.is_linked, &b.name)));
    sources.retain(|source| seen.insert(source.identity.clone()));
    sources.sort_by(|a, b| a.name.cmp(&b.name));
    sources
}

/// A path as text. A byte that is not UTF-8 is spelt out, so that two such names stay two.
pub fn path_text(bytes: &[u8]) -> String {
    let mut text = String::new();
    for chunk in bytes.utf8_chunks() {
        text.push_str(chunk.valid());
        text.extend(chunk.invalid().iter().map(|byte| percent_encoding::percent_encode_byte(*byte)));
    }
    text
}

struct Walk<'a> {
    tree: &'a dyn Tree,
    globs: Globs,
    deepest: usize,
    open_folders: Vec<PathBuf>,
    sources: Vec<Source>,
}

impl Walk<'_> {
    fn enter(&mut self, path: &str, folder: &Entry) -> Result<()> {
        // A link to a folder above it would lead round in a circle.
        if self.open_folders.len() == self.deepest || self.open_folders.contains(&folder.real) {
            return Ok(());
        }
        let mut entries = self.tree.entries(&folder.real)?;
        entries.sort_by(|a, b| a.0.cmp(&b.0));
        let is_finished_job = entries.iter().any(|(name, _)| name == "_SUCCESS");
        self.open_folders.push(folder.real.clone());
        for (name, mut entry) in entries.into_iter().filter(|(name, _)| !is_clutter(name)) {
            let name = path_text(name.as_encoded_bytes());
            let separator = if path.is_empty() || path.ends_with('/') { "" } else { "/" };
            let path = format!("{path}{separator}{name}");
            entry.is_link |= folder.is_link;
            let refuse = |message: &str, help: &str| Err(Problem::data(message).help(help).in_file(&path));
            match entry.kind {
                EntryKind::Folder => {
                    let found_before = self.sources.len();
                    self.enter(&path, &entry)?;
                    if name == "_temporary" && self.sources.len() > found_before {
                        return refuse("this folder is left by a job that has not finished", "run the job to its end");
                    }
                }
                _ if !self.globs.matches(&path) => {}
                EntryKind::Stream => {
                    return refuse(
                        "this is a pipe or a device, not a file",
                        "remove it, or name it without a wildcard",
                    );
                }
                EntryKind::Dangling => return refuse("this link leads nowhere", "mend the link, or remove it"),
                EntryKind::File => {
                    let source = self.tree.source(path, &entry)?;
                    self.sources.push(Source { may_be_empty: is_finished_job, ..source });
                }
            }
        }
        self.open_folders.pop();
        Ok(())
    }
}

/// What tools, editors and file managers leave beside results. It is read only if it is named outright.
fn is_clutter(name: &OsStr) -> bool {
    const NAMES: &[&str] = &[
        ".git",
        ".gitkeep",
        ".keep",
        ".gitignore",
        ".gitattributes",
        ".DS_Store",
        "Thumbs.db",
        "desktop.ini",
        "__MACOSX",
        "__pycache__",
        ".ipynb_checkpoints",
        "_SUCCESS",
        "_metadata",
        "_common_metadata",
        ".eval-set-id",
        "eval-set.json",
    ];
    const STARTS: &[&str] = &["._", ".~lock", "~$", ".#", "_committed_", "_started_"];
    const ENDS: &[&str] = &[".crc", ".lock", ".lck", ".swp", ".manifest.json"];
    let name = name.to_string_lossy();
    NAMES.contains(&&*name)
        || STARTS.iter().any(|start| name.starts_with(start))
        || ENDS.iter().any(|end| name.ends_with(end))
}
