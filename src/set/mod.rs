//! Keeping the eval set honest: drawing what to label, and looking for an axis that no one split on.

pub mod audit;
mod axis;
mod draw;
pub mod sample;
mod sheet;

pub use sheet::SheetFormat;
