//! Globs over paths, and paths as policies spell them.

use globset::{GlobBuilder, GlobSet, GlobSetBuilder};

use crate::problem::{Problem, Result};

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
