//! What is kept of a run besides its results: the saved run in a commit's note, and the lock.

pub mod lock;
mod notes;
mod saved;

pub use notes::{NOTES_REF, Notes, RunName, save};
pub use saved::SavedRun;
