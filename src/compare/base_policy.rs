//! The base's version of the policy, wherever it was.

use std::collections::HashSet;

use crate::git::Snapshot;
use crate::policy::Document;
use crate::problem::Result;

pub struct FoundPolicy {
    /// From the root.
    pub path: String,
    pub document: Result<Document>,
}

impl FoundPolicy {
    /// Empty, or ending in `/`.
    pub fn folder(&self) -> &str {
        &self.path[..self.path.rfind('/').map_or(0, |slash| slash + 1)]
    }
}

/// None if the base had no policy. `path` is the head's, from the root.
pub fn find(snapshot: &Snapshot, path: &str, head: &Document) -> Result<Option<FoundPolicy>> {
    let read = |path: &str| {
        let found = |content| FoundPolicy {
            path: path.to_owned(),
            document: Document::of(&content, &format!("{path} at the base")),
        };
        snapshot.file(path).map(|content| content.map(found))
    };
    if let Some(policy) = read(path)? {
        return Ok(Some(policy));
    }
    // git's own rename detection gives up on a file that was rewritten as it moved.
    let lines: HashSet<&str> = head.text.lines().map(str::trim).collect();
    let likeness = |policy: &FoundPolicy| {
        let text = &policy.document.as_ref().ok()?.text;
        let is_a_policy = ["strata", "results"].iter().all(|key| text.to_lowercase().contains(key));
        is_a_policy.then(|| text.lines().filter(|line| lines.contains(line.trim())).count())
    };
    let deleted = snapshot.work_tree.deleted().filter(|path| path.ends_with(".yml") || path.ends_with(".yaml"));
    let candidates: Vec<FoundPolicy> = deleted.filter_map(|path| read(path).transpose()).collect::<Result<_>>()?;
    Ok(candidates.into_iter().filter(|policy| likeness(policy).is_some()).max_by_key(likeness))
}
