//! promptfoo: what its JSON, JSON Lines, CSV and JUnit have in common.

mod csv;
mod json;

use std::collections::BTreeMap;

use super::{Log, OpenedLog, ReadFile, Tool, digest, junit, offer};
use crate::input::Row;
use crate::input::file::OpenFile;
use crate::input::formats::columns::TableReader;
use crate::input::formats::header::Header;
use crate::input::formats::json::{Object, Outline, Records};
use crate::input::formats::xml::Element;
use crate::problem::Result;
use crate::text::shortened;

pub struct Promptfoo;

impl Tool for Promptfoo {
    fn name(&self) -> &'static str {
        "promptfoo"
    }

    fn document<'a>(&self, file: &'a OpenFile, outline: &'a Outline) -> Result<Option<OpenedLog<'a>>> {
        json::document(file, outline)
    }

    fn is_record(&self, record: &Object) -> bool {
        ["promptIdx", "testIdx", "success"].iter().all(|mark| record.has(mark))
    }

    fn bare_records(&self, records: &Records, _: &Object) -> Result<Box<dyn Log>> {
        Ok(Box::new(json::PromptfooLog::new(records, None)?))
    }

    fn table(&self, header: &Header) -> Option<Box<dyn TableReader>> {
        Some(Box::new(csv::WideTable::recognize(header)?))
    }

    fn xml(&self, root: &Element) -> Option<ReadFile> {
        junit::Junit.xml(root)
    }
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
fn case_id(description: &str, mut variables: Vec<(String, String)>) -> String {
    variables.retain(|(name, value)| !name.starts_with('_') && !value.is_empty());
    variables.sort();
    format!(
        "{} {}",
        shortened(named(description), 80),
        digest(variables.iter().flat_map(|(name, value)| [name, value]))
    )
}

/// A description, unless it is the position that promptfoo gives a test from a CSV.
fn named(description: &str) -> &str {
    if description.starts_with("Row #") { "" } else { description }
}

/// Whether the reason for a failed assertion says that its scorer broke. promptfoo marks these as plain failures.
fn is_crash(reason: &str) -> bool {
    const STARTS: &[&str] = &[
        "Custom function threw error",
        "Scoring function error",
        "Assertion aggregation error",
        "Webhook error",
        "Invalid regex pattern",
        "Moderation API error",
        "API call error",
        "API error",
        "Could not perform remote grading",
        "Could not extract JSON from",
        "llm-rubric produced malformed response",
        "Error parsing output",
        "Factuality checker output did not match",
        "Search rubric evaluation failed",
        "Invalid select-best verdict",
        "Invalid similarity score",
        "Embedding not found",
        "No embedding",
        "Unknown error fetching",
    ];
    // `Python code execution failed` and `Error running Ruby script`, whatever the language.
    let in_a_script = matches!(
        reason.split([' ', ':']).take(4).collect::<Vec<_>>()[..],
        [_, "code", "execution", "failed"] | ["Error", "running", _, "script"]
    );
    in_a_script || reason == "No output" || STARTS.iter().any(|start| reason.starts_with(start))
}

fn is_unchecked(reason: &str) -> bool {
    reason == "No assertions"
}

/// Teams that name their tests by id can join on it.
pub fn describe(description: &str, row: &mut Row) {
    offer("description", named(description), row);
    offer("case_id", named(description), row);
}
