//! Tests of the real binary, on real files, real git repositories and a loopback GitHub. All data is made up.

mod accounting;
mod action;
mod architecture;
mod base;
mod changes;
mod errors;
mod first_minute;
mod formats;
mod gates;
mod github;
mod guards;
mod limits;
mod logs;
mod manual;
mod posting;
mod project;
mod properties;
mod reports;
mod rollout;
mod sets;
mod snapshots;
mod statistics;
mod tables;
mod tools;
