//! Which files a policy's globs name, in a folder or in a commit, and how their bytes are had.

mod folder;
mod globs;
mod source;
mod tree;

pub use folder::Folder;
pub use globs::{Globs, split_fixed, tidy};
pub use source::{Content, Handle, Identity, Source, Spool};
pub use tree::{Entry, EntryKind, Tree, each_once, path_text};
