//! `results`: which files hold the rows, and how to read them.

use jiff::tz::TimeZone;

use super::keys;
use super::matcher::Matcher;
use super::reader::Reader;
use super::strata::{KEPT_APART, Stratum};
use super::yaml::{At, Node, Value};
use crate::input::{Format, Globs, Join, Layout};
use crate::problem::Problem;
use crate::text::{loose, quoted};

#[derive(Clone, Debug)]
pub struct Results {
    pub files: Vec<String>,
    pub covers: Option<Vec<String>>,
    /// Empty for `id: none`.
    pub id: Vec<String>,
    pub time: String,
    pub timezone: TimeZone,
    pub only: Matcher,
    pub may_blend: Vec<String>,
    pub repeats: Repeats,
    pub layout: Layout,
    pub join: Option<Join>,
    pub cases_per_row: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Repeats {
    Mean,
    All,
}

impl Results {
    pub fn of_files(files: Vec<String>) -> Self {
        Self {
            files,
            covers: None,
            id: vec!["id".to_owned()],
            time: "time".to_owned(),
            timezone: TimeZone::UTC,
            only: Matcher::default(),
            may_blend: Vec::new(),
            repeats: Repeats::Mean,
            layout: Layout::default(),
            join: None,
            cases_per_row: None,
        }
    }

    pub fn may_blend(&self, field: &str) -> bool {
        self.may_blend.iter().any(|allowed| loose(allowed).rsplit('.').next() == loose(field).rsplit('.').next())
    }
}

pub fn read(reader: &Reader, node: Option<&Node>, strata: &[Stratum]) -> Results {
    let table =
        node.filter(|node| matches!(node.value, Value::Map(_))).and_then(|node| reader.table(node, keys::RESULTS));
    let Some(table) = table else { return Results::of_files(globs(reader, node).unwrap_or_default()) };
    let files = globs(reader, reader.required(&table, "files", "evals/results.jsonl"));
    let defaults = Results::of_files(files.unwrap_or_default());
    let mut id = match reader.strings(table.get("id")) {
        Some(id) if id.len() == 1 && loose(&id[0]) == "none" => Vec::new(),
        id => id.unwrap_or(defaults.id),
    };
    id.sort_by_key(|field| loose(field));
    if let Some(node) = table.get("cases_per_row").filter(|_| !id.is_empty()) {
        reader.note(
            node.span,
            Problem::policy("a grouped row has no case id").help("add `id: none` beside `cases_per_row`"),
        );
    }
    let zone_help = "use a name such as UTC or Europe/Berlin";
    let timezone = table.get("timezone").and_then(|node| reader.parsed(node, "a time zone", zone_help, time_zone));
    let join = |node| {
        let join = reader.table(node, keys::JOIN)?;
        let [file, key] = [("file", "cases.jsonl"), ("key", "case_id")]
            .map(|(name, like)| reader.string(reader.required(&join, name, like)));
        Some(Join { file: file?, key: key? })
    };
    Results {
        files: defaults.files,
        covers: globs(reader, table.get("covers")),
        id,
        time: reader.string(table.get("time")).unwrap_or(defaults.time),
        timezone: timezone.unwrap_or(defaults.timezone),
        only: table.get("where").and_then(|node| Matcher::read(reader, node, strata)).unwrap_or_default(),
        may_blend: reader.each(table.get("may_blend"), |node| blendable(reader, node)),
        repeats: reader
            .word(table.get("repeats"), &[("mean", Repeats::Mean), ("all", Repeats::All)])
            .unwrap_or(defaults.repeats),
        layout: Layout {
            format: reader.word(table.get("format"), &Format::by_name()),
            rows: reader.string(table.get("rows")),
            sheet: reader.string(table.get("sheet")),
        },
        join: table.get("join").and_then(join),
        cases_per_row: reader.string(table.get("cases_per_row")),
    }
}

pub fn globs(reader: &Reader, node: Option<&Node>) -> Option<Vec<String>> {
    let valid = |glob: At<String>| match Globs::new(std::slice::from_ref(&glob.value)) {
        Ok(_) => Some(glob.value),
        Err(problem) => {
            reader.note(glob.span, problem);
            None
        }
    };
    Some(reader.texts(node?)?.into_iter().filter_map(valid).collect())
}

fn blendable(reader: &Reader, node: &Node) -> Option<String> {
    let field = reader.text(node)?;
    if loose(&field).rsplit('.').next().is_some_and(|leaf| KEPT_APART.contains(&leaf)) {
        return Some(field.value);
    }
    let message = format!("{} needs no `may_blend`", quoted(&*field));
    reader.refuse(node.span, message, "only `channel`, `variant` and `model` are kept apart")
}

fn time_zone(name: &str) -> Option<TimeZone> {
    let offset = name.trim_start_matches("utc");
    TimeZone::get(name).or_else(|_| jiff::fmt::temporal::DateTimeParser::new().parse_time_zone(offset)).ok()
}
