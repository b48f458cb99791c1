//! Readers for the files of eval tools. Each gives a row `id`, `correct`, `time`, `variant`, `scores.<name>`
//! and the case's own metadata.

mod deepeval;
pub mod inspect;
pub mod junit;
mod lm_eval;
mod promptfoo;
pub mod promptfoo_csv;

use super::json::{Json, List, Object, Outline};
use super::names::Key;
use super::row::Origin;
use super::{Field, Job, Row};
use crate::problem::{Problem, Result};

pub const NAMES: &[&str] = &[promptfoo::NAME, inspect::NAME, deepeval::NAME, lm_eval::NAME, junit::NAME];

/// Turns one of a tool's JSON records into a row.
pub trait Records: Sync {
    fn fill(&self, record: &Object, row: &mut Row);
}

/// The lists that hold a document's records, and their reader.
type Found<'a> = (Vec<&'a List>, Box<dyn Records>);
type DocumentReader = for<'a> fn(&Job, &'a Outline) -> Result<Option<Found<'a>>>;
type LinesReader = fn(&Job, &Object) -> Result<Box<dyn Records>>;

const DOCUMENTS: &[(&str, DocumentReader)] = &[
    (promptfoo::NAME, promptfoo::document),
    (inspect::NAME, inspect::document),
    (deepeval::NAME, deepeval::document),
    (lm_eval::NAME, lm_eval::document),
];

/// Tools that write JSON Lines, with the keys that mark their records.
const LINES: &[(&str, &[&str], LinesReader)] =
    &[(promptfoo::NAME, promptfoo::MARKS, promptfoo::lines), (lm_eval::NAME, lm_eval::MARKS, lm_eval::lines)];

pub fn for_document<'a>(job: &Job, outline: &'a Outline) -> Result<Option<Found<'a>>> {
    for (_, reader) in DOCUMENTS.iter().filter(|(name, _)| job.layout.allows(name)) {
        // `rows` may point at a list that is not the tool's own.
        let is_meant = |(lists, _): &Found| {
            job.layout
                .rows
                .as_ref()
                .is_none_or(|rows| outline.list(rows).is_some_and(|list| std::ptr::eq(list, lists[0])))
        };
        if let Some(found) = reader(job, outline)?.filter(is_meant) {
            return Ok(Some(found));
        }
    }
    job.layout.allow_plain().map(|()| None)
}

/// The document, if it is a list of records with these marks: a tool's JSON Lines gathered into one array.
fn gathered<'a>(outline: &'a Outline, marks: &[&str]) -> Option<&'a List> {
    let (Outline::List(list), Some(first)) = (outline, outline.first().map(Json::object)) else { return None };
    marks.iter().all(|mark| first.has(mark)).then_some(list)
}

pub fn is_line(record: &Object) -> bool {
    LINES.iter().any(|(_, marks, _)| marks.iter().all(|mark| record.has(mark)))
}

pub fn for_lines(job: &Job, first: &Object) -> Result<Option<Box<dyn Records>>> {
    match LINES.iter().find(|(name, marks, _)| job.layout.allows(name) && marks.iter().all(|mark| first.has(mark))) {
        Some((_, _, reader)) => reader(job, first).map(Some),
        None => job.layout.allow_plain().map(|()| None),
    }
}

/// The tool's fields, then whatever else of the record is wanted.
pub fn fill(records: &dyn Records, record: &Object, row: &mut Row) {
    row.marks.graded = true;
    records.fill(record, row);
    row.origin = Origin::Raw;
    spread_members(record.members.iter().map(|(name, value)| (name, *value)), Key::ROOT, row);
}

/// Makes an object's members top-level fields.
fn spread(object: Json, origin: Origin, row: &mut Row) {
    row.origin = origin;
    spread_members(object.members(), Key::ROOT, row);
}

fn spread_members<'a>(members: impl Iterator<Item = (impl AsRef<str>, Json<'a>)>, parent: Key, row: &mut Row) {
    for (name, value) in members {
        let key = row.names.child(parent, name.as_ref().as_bytes());
        value.project(key, row);
    }
}

fn set_score(name: &str, value: &str, row: &mut Row) {
    row.put(Origin::Own, &format!("scores.{name}"), value);
}

fn set_verdict(passed: Option<bool>, row: &mut Row) {
    row.put(
        Origin::Own,
        "correct",
        passed.map_or("", |passed| if passed && !row.marks.crashed { "true" } else { "false" }),
    );
}

/// Sets `id` from the case's own id if it has one, or else from `derive`.
fn set_id(holders: &[Json], derive: impl FnOnce() -> String, row: &mut Row) {
    let is_id = |name: &str| ["case_id", "caseId", "test_id", "testId"].contains(&name);
    let own = holders.iter().flat_map(|holder| holder.members()).find(|(name, value)| is_id(name) && !value.is_null());
    let key = row.names.child(Key::ROOT, b"id");
    if row.names.fills(key).iter().any(|(field, _): &(Field, bool)| row.get(*field).is_none()) {
        row.put(Origin::Fallback, "id", own.map_or_else(derive, |(_, id)| id.text().into_owned()));
    }
}

/// A short name for a case's input that does not depend on its position, and quotes none of it.
fn digest<S: AsRef<str>>(parts: impl IntoIterator<Item = S>) -> String {
    let mut hash = xxhash_rust::xxh3::Xxh3Default::new();
    for part in parts {
        hash.update(part.as_ref().trim().replace("\r\n", "\n").as_bytes());
        hash.update(&[0xff]);
    }
    format!("#{:012x}", hash.digest() >> 16)
}

fn unfinished(reason: impl std::fmt::Display) -> Problem {
    Problem::data(format!("this run is unfinished: {reason}"))
        .help("part of a run can hide failures; run the evals again, to the end")
}
