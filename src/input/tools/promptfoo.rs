//! promptfoo's JSON and JSON Lines.

use std::collections::BTreeMap;
use std::sync::Mutex;

use super::{Found, Records, digest, gathered, set_id, set_score, set_verdict, spread};
use crate::input::json::{self, Json, Object, Outline};
use crate::input::row::Origin;
use crate::input::{Job, Row};
use crate::problem::Result;
use crate::text::shortened;
use crate::threads::lock;

pub const NAME: &str = "promptfoo";
pub const MARKS: &[&str] = &["promptIdx", "testIdx", "success"];

struct Run {
    time: String,
    /// By `column_key`: a column is one provider with one prompt.
    variants: BTreeMap<String, String>,
}

pub fn document<'a>(_: &Job, outline: &'a Outline) -> Result<Option<Found<'a>>> {
    let run = outline.at("results").filter(|run| run.at("stats").is_some()).unwrap_or(outline);
    let Some(rows) = run.at("stats.successes").and(run.list("results")).or(gathered(outline, MARKS)) else {
        return Ok(None);
    };
    let listed = |column: Json| (column.get("provider").text().into_owned(), column.get("label").text().into_owned());
    let columns = match run.list("prompts").filter(|_| rows.head().all(|row| !row.get("promptIdx").is_null())) {
        Some(prompts) => (0..).map(|index: usize| index.to_string()).zip(prompts.head().map(listed)).collect(),
        // In 2024 only the rows said which columns there are.
        None => rows.head().map(Json::object).map(|row| (column_key(&row), column_of(&row))).collect(),
    };
    let variants = by_key(columns);
    Ok(Some((vec![rows], Box::new(Run { time: run.scalar("timestamp").text().into_owned(), variants }))))
}

/// JSON Lines has no header, so a first pass finds the columns.
pub fn lines(job: &Job, _: &Object) -> Result<Box<dyn Records>> {
    let columns = Mutex::new(BTreeMap::new());
    json::preview_lines(job, |record| {
        lock(&columns).entry(column_key(&record)).or_insert_with(|| column_of(&record));
    })?;
    let variants = by_key(std::mem::take(&mut *lock(&columns)));
    Ok(Box::new(Run { time: String::new(), variants }))
}

fn by_key(columns: BTreeMap<String, (String, String)>) -> BTreeMap<String, String> {
    let mut columns = Vec::from_iter(columns);
    columns.sort_by_key(|(key, _)| key.parse::<usize>().ok());
    let (keys, columns): (Vec<_>, Vec<_>) = columns.into_iter().unzip();
    keys.into_iter().zip(variant_names(columns)).collect()
}

fn column_key(record: &Object) -> String {
    if record.has("promptIdx") {
        record.get("promptIdx").text().into_owned()
    } else {
        digest(<[String; 2]>::from(column_of(record)))
    }
}

fn column_of(record: &Object) -> (String, String) {
    let first = |object: Json, keys: &[&str]| {
        keys.iter().map(|key| object.get(key).text().into_owned()).find(|name| !name.is_empty()).unwrap_or_default()
    };
    (first(record.get("provider"), &["label", "id"]), first(record.get("prompt"), &["label", "display"]))
}

/// A distinct name for each (provider, prompt). A lone prompt is left out, so that editing it renames nothing.
pub fn variant_names(columns: Vec<(String, String)>) -> Vec<String> {
    let one_prompt = columns.iter().all(|(_, prompt)| *prompt == columns[0].1);
    let mut prompts: Vec<&str> = Vec::new();
    let mut uses = BTreeMap::<String, usize>::new();
    let mut names = Vec::new();
    for (provider, prompt) in &columns {
        if !prompts.contains(&prompt.as_str()) {
            prompts.push(prompt);
        }
        // An unlabelled prompt's label is its whole text.
        let is_label = shortened(prompt, 60) == *prompt && !prompt.contains('\n');
        let place = prompts.iter().position(|own| own == prompt).unwrap_or_default() + 1;
        let name = match (one_prompt, is_label) {
            (true, _) => provider.clone(),
            (false, true) => format!("{provider} / {prompt}"),
            (false, false) => format!("{provider} / prompt {place}"),
        };
        let count = uses.entry(name.clone()).and_modify(|count| *count += 1).or_insert(1);
        names.push(if *count == 1 { name } else { format!("{name} ({count})") });
    }
    names
}

/// Tests may share a description, so the variables tell them apart.
pub fn case_id(description: &str, mut variables: Vec<(String, String)>) -> String {
    variables.retain(|(name, value)| !name.starts_with('_') && !value.is_empty());
    variables.sort();
    format!(
        "{} {}",
        shortened(named(description), 80),
        digest(variables.iter().flat_map(|(name, value)| [name, value]))
    )
}

/// A description, unless it is the position that promptfoo gives a test from a CSV.
pub fn named(description: &str) -> &str {
    if description.starts_with("Row #") { "" } else { description }
}

pub fn is_crash(reason: &str) -> bool {
    reason.starts_with("Custom function threw error")
}

pub fn is_unchecked(reason: &str) -> bool {
    reason == "No assertions"
}

impl Records for Run {
    fn fill(&self, record: &Object, row: &mut Row) {
        let (case, grading) = (record.get("testCase").object(), record.get("gradingResult").object());
        let variables = if case.has("vars") { case.get("vars") } else { record.get("vars") };
        let (reason, passed) = (grading.get("reason").text(), record.get("success").0 == b"true");
        let broke =
            |part: Json| part.get("metadata").get("graderError").0 == b"true" || is_crash(&part.get("reason").text());
        row.marks.crashed =
            record.get("failureReason").0 == b"2" || (!passed && grading.get("componentResults").items().any(broke));
        set_verdict((!passed || !is_unchecked(&reason)).then_some(passed), row);
        record.get("namedScores").members().for_each(|(name, score)| set_score(&name, &score.text(), row));
        match self.variants.get(&column_key(record)) {
            Some(variant) => row.put(Origin::Own, "variant", variant),
            None => row.put(Origin::Own, "variant", format!("{} / {}", column_of(record).0, column_key(record))),
        }
        spread(case.get("metadata"), Origin::Metadata, row);
        spread(variables, Origin::Variables, row);
        let description = case.get("description").text();
        let derive = || {
            case_id(
                &description,
                variables.members().map(|(name, value)| (name.into_owned(), value.text().into_owned())).collect(),
            )
        };
        set_id(&[case.get("metadata"), variables], derive, row);
        describe(&description, row);
        if !self.time.is_empty() {
            row.put(Origin::Fallback, "time", &self.time);
        }
        if is_unchecked(&reason) {
            // Its `success` and `score` say nothing, whichever of them the policy reads.
            ["success", "score"].into_iter().for_each(|field| row.put(Origin::Fallback, field, ""));
        }
        row.origin = Origin::Fallback;
        super::spread_members(
            [("metadata", case.get("metadata"))].into_iter().filter(|(_, own)| own.is_object()),
            super::Key::ROOT,
            row,
        );
    }
}

/// Teams that name their tests by id can join on it.
pub fn describe(description: &str, row: &mut Row) {
    if !named(description).is_empty() {
        row.put(Origin::Fallback, "description", description);
        row.put(Origin::Fallback, "case_id", description);
    }
}
