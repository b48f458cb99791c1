//! The first minute: from a results file to a table of cells, and to a policy.

mod guess;
pub mod init;
pub mod split;

pub use guess::Hints;
