//! The files that git does not track.

use super::Git;
use crate::input::{path_text, tidy};
use crate::problem::Result;

#[derive(Default)]
pub struct Untracked {
    /// From the root. A folder ends in `/`.
    paths: foldhash::HashSet<String>,
    prefix: String,
}

impl Untracked {
    /// `path` is from the folder that git was opened in.
    pub fn holds(&self, path: &str) -> bool {
        let path = tidy(&format!("{}{path}", self.prefix));
        let mut folders = path.match_indices('/').map(|(slash, _)| &path[..=slash]);
        self.paths.contains(&path) || folders.any(|folder| self.paths.contains(folder))
    }
}

impl Git {
    /// Ignored files too.
    pub fn untracked(&self) -> Result<Untracked> {
        self.others(&[])
    }

    pub fn ignored(&self) -> Result<Untracked> {
        self.others(&["--ignored", "--exclude-standard"])
    }

    fn others(&self, options: &[&str]) -> Result<Untracked> {
        let entries = self.entries(&[&["ls-files", "-z", "--others", "--directory"], options].concat())?;
        Ok(Untracked { paths: entries.iter().map(|path| path_text(path)).collect(), prefix: self.prefix.clone() })
    }
}
