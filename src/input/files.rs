//! Which files a policy's globs name.

use std::path::{Path, PathBuf};

use globset::{GlobBuilder, GlobSet, GlobSetBuilder};

use crate::problem::{Problem, Result};
use crate::text::{closest, quoted};

/// A file to read.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Source {
    /// The path from the policy's folder, with `/`.
    pub name: String,
    pub path: PathBuf,
}

impl Source {
    pub fn file_name(&self) -> &str {
        self.name.rsplit('/').next().unwrap_or_default()
    }
}

/// Where a policy's files are: a folder, or a commit.
pub trait Tree {
    /// The files that `glob` names, in order.
    fn matching(&self, glob: &str) -> Result<Vec<Source>>;

    /// What to tell someone whose `glob` named nothing.
    fn hint(&self, _glob: &str) -> Option<String> {
        None
    }

    /// Every file that `globs` name, once. A glob that names none is an error.
    fn find(&self, globs: &[String]) -> Result<Vec<Source>> {
        let mut sources = Vec::new();
        for glob in globs {
            let found = self.matching(glob)?;
            if found.is_empty() {
                let usual =
                    "paths are relative to the policy file; commit the results, or write them in an earlier step";
                return Err(Problem::data(format!("no file matches `{glob}`"))
                    .help(self.hint(glob).unwrap_or(usual.to_owned())));
            }
            sources.extend(found);
        }
        sources.sort();
        sources.dedup_by(|a, b| a.name == b.name);
        Ok(sources)
    }
}

pub struct Folder(pub PathBuf);

impl Folder {
    /// The folder that holds `file`.
    pub fn of(file: &Path) -> Self {
        Self(file.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new(".")).to_owned())
    }
}

impl Tree for Folder {
    fn matching(&self, glob: &str) -> Result<Vec<Source>> {
        let glob = tidy(glob);
        if self.0.join(&glob).is_file() {
            return Ok(vec![Source { path: self.0.join(&glob), name: glob }]);
        }
        let (globs, (prefix, rest)) = (Globs::new(std::slice::from_ref(&glob))?, split_fixed(&glob));
        let root = self.0.join(prefix);
        if !root.is_dir() {
            return Ok(Vec::new());
        }
        let depth = if rest.contains("**") || rest.is_empty() { usize::MAX } else { rest.matches('/').count() + 1 };
        let walk = walkdir::WalkDir::new(&root).max_depth(depth).follow_links(true).sort_by_file_name().into_iter();
        let mut sources = Vec::new();
        for entry in walk.filter_entry(|entry| entry.file_name() != ".git") {
            let path = match &entry {
                Ok(entry) if entry.file_type().is_dir() => continue,
                Ok(entry) => entry.path(),
                Err(error) if error.loop_ancestor().is_some() => continue,
                // A dangling link is an error only if the glob names it; a closed folder could hide results.
                Err(error) => match error.path() {
                    Some(path) if !path.is_dir() => path,
                    _ => return Err(Problem::data(format!("`{glob}` cannot be searched: {error}"))),
                },
            };
            let name = tidy(&Path::new(prefix).join(path.strip_prefix(&root).unwrap_or(path)).to_string_lossy());
            if globs.names_results(&name) {
                sources.push(Source { name, path: path.to_owned() });
            }
        }
        Ok(sources)
    }

    fn hint(&self, glob: &str) -> Option<String> {
        let siblings =
            self.matching(&glob.rsplit_once('/').map_or("*".to_owned(), |(folder, _)| format!("{folder}/*"))).ok()?;
        closest(glob, siblings.iter().map(|source| source.name.as_str()))
            .map(|near| format!("did you mean {}?", quoted(near)))
    }
}

/// Globs over paths. `*` stays inside a folder, `**` crosses folders, and a folder's name takes all it holds.
pub struct Globs {
    set: GlobSet,
    /// Paths that are named outright, brackets and all.
    literal: Vec<String>,
}

impl Globs {
    pub fn new(globs: &[String]) -> Result<Self> {
        let invalid =
            |error: globset::Error| Problem::policy(error.to_string()).help("a glob looks like evals/**/*.jsonl");
        let literal: Vec<String> = globs.iter().map(|glob| tidy(glob)).collect();
        let mut set = GlobSetBuilder::new();
        for glob in literal.iter().filter(|glob| is_glob(glob)) {
            set.add(GlobBuilder::new(glob).literal_separator(true).build().map_err(invalid)?);
        }
        Ok(Self { set: set.build().map_err(invalid)?, literal })
    }

    pub fn matches(&self, path: &str) -> bool {
        let is_under = |folder: &String| {
            folder.is_empty() || path.strip_prefix(folder).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
        };
        self.literal.iter().any(is_under) || self.set.is_match(path)
    }

    /// Like `matches`, but a wildcard passes over `.gitkeep`, and the lock file of a workbook that is open.
    pub fn names_results(&self, path: &str) -> bool {
        let name = path.rsplit('/').next().unwrap_or(path);
        let is_clutter = [".gitkeep", ".gitignore", ".gitattributes", ".DS_Store", "._", ".~lock", "~$"]
            .iter()
            .any(|start| name.starts_with(start));
        self.matches(path) && !is_clutter
    }
}

fn is_glob(text: &str) -> bool {
    text.contains(['*', '?', '[', '{'])
}

/// The folders before the first wildcard, and the rest.
pub fn split_fixed(glob: &str) -> (&str, &str) {
    match glob.find(['*', '?', '[', '{']) {
        None => (glob, ""),
        Some(wildcard) => glob.split_at(glob[..wildcard].rfind('/').map_or(0, |slash| slash + 1)),
    }
}

/// A path with `/`, and without `.`, doubled slashes or a `..` that can be resolved.
pub fn tidy(path: &str) -> String {
    let mut parts: Vec<&str> = Vec::new();
    for part in path.split(['/', '\\']).filter(|part| !matches!(*part, "" | ".")) {
        match parts.last() {
            Some(last) if part == ".." && *last != ".." => drop(parts.pop()),
            _ => parts.push(part),
        }
    }
    format!("{}{}", if path.starts_with('/') { "/" } else { "" }, parts.join("/"))
}
