//! promptfoo's CSV: the variables, then one column or group of columns for each provider and prompt.

pub use super::promptfoo::NAME;
use super::promptfoo::{case_id, describe, is_crash, is_unchecked, variant_names};
use super::{set_score, set_verdict};
use crate::input::cells::Cell;
use crate::input::json::Json;
use crate::input::row::Origin;
use crate::input::table::{Shape, Texts, filled, texts};
use crate::input::workers::Worker;
use crate::problem::{Position, Problem, Result};
use crate::text::{quoted, same};

pub struct Wide {
    header: Vec<String>,
    /// Each variant's name and its columns, of which the first holds the output.
    groups: Vec<(String, std::ops::Range<usize>)>,
}

impl Wide {
    pub fn recognize(header: &Texts, first_row: Option<&Texts>) -> Option<Wide> {
        let header: Vec<String> = header.iter().map(|name| String::from_utf8_lossy(name).trim().to_owned()).collect();
        let (starts, columns): (Vec<usize>, Vec<_>) =
            header.iter().enumerate().filter_map(|(at, name)| Some((at, column(name)?))).unzip();
        let first = *starts.first()?;
        let is_marked = first_row
            .and_then(|row| row.get(first))
            .is_some_and(|cell| status(&String::from_utf8_lossy(cell)).is_some());
        let ends = starts.iter().copied().skip(1).chain([header.len()]);
        let groups =
            variant_names(columns).into_iter().zip(starts.iter().zip(ends).map(|(&start, end)| start..end)).collect();
        (is_marked || header.get(first + 1).is_some_and(|name| same(name, "Status"))).then_some(Wide { header, groups })
    }
}

/// The provider and prompt of a header such as `[provider] prompt`. In 2024 it was a JSON object.
fn column(name: &str) -> Option<(String, String)> {
    if name.starts_with("{\"raw\"") {
        let column = Json(name.as_bytes()).object();
        let prompt = column.get(if column.has("label") { "label" } else { "display" });
        return Some((column.get("provider").text().into_owned(), prompt.text().into_owned()));
    }
    let (provider, prompt) = name.strip_prefix('[')?.split_once("] ")?;
    Some((provider.to_owned(), prompt.to_owned()))
}

/// Splits `[PASS] (1.00, tone: 0.50) output` into its status and the rest.
fn status(cell: &str) -> Option<(&str, &str)> {
    cell.strip_prefix('[')?.split_once(']').filter(|(status, _)| ["PASS", "FAIL", "ERROR"].contains(status))
}

impl Shape for Wide {
    fn emit(&self, record: &[Cell], worker: &mut Worker, position: &dyn Fn() -> Position) -> Result<()> {
        let record = &texts(record);
        let cell = |column: usize| String::from_utf8_lossy(record.get(column).map_or(&[], Vec::as_slice));
        let own = (0..self.groups[0].1.start).map(|column| (self.header[column].clone(), cell(column).into_owned()));
        let (described, variables): (Vec<_>, Vec<_>) = own.partition(|(name, _)| same(name, "Description"));
        let description = described.first().map_or("", |(_, description)| description);
        let own_id = variables.iter().find(|(name, value)| name == "case_id" && !value.is_empty());
        let id = own_id.map_or_else(|| case_id(description, variables.clone()), |(_, id)| id.clone());
        for (variant, columns) in self.groups.iter().filter(|_| filled(record) > 0) {
            let row = &mut worker.row;
            let named = |name: &str| columns.clone().find(|&column| same(&self.header[column], name)).map(cell);
            let (output, stated) = (cell(columns.start), named("Status").map(|status| status.to_uppercase()));
            let (verdict, rest) =
                stated.as_deref().map(|verdict| (verdict, "")).or_else(|| status(&output)).unwrap_or((&output, ""));
            if !["PASS", "FAIL", "ERROR", ""].contains(&verdict) || record.len() < self.header.len() {
                let problem = Problem::data(format!("this row has no PASS, FAIL or ERROR for {}", quoted(variant)));
                return Err(problem.help("export the results again; JSON keeps the most").at(position()));
            }
            let reason = named("Grader Reason")
                .or_else(|| rest.rsplit_once(" Reason: ").map(|(_, reason)| reason.into()))
                .unwrap_or_default();
            (row.marks.graded, row.marks.crashed) =
                (true, verdict == "ERROR" || (verdict == "FAIL" && is_crash(&reason)));
            set_verdict((!verdict.is_empty() && !is_unchecked(&reason)).then_some(verdict == "PASS"), row);
            let mut inline = rest
                .trim_start()
                .strip_prefix('(')
                .and_then(|rest| rest.split_once(')'))
                .map_or("", |(scores, _)| scores)
                .split(", ");
            row.put(Origin::Own, "score", named("Score").as_deref().or(inline.next()).unwrap_or_default());
            inline.filter_map(|score| score.rsplit_once(": ")).for_each(|(name, score)| set_score(name, score, row));
            for column in columns.clone() {
                self.header[column]
                    .strip_prefix("Metric: ")
                    .into_iter()
                    .for_each(|name| set_score(name, &cell(column), row));
            }
            row.put(Origin::Own, "variant", variant);
            variables.iter().for_each(|(name, value)| row.put(Origin::Variables, name, value));
            row.put(Origin::Fallback, "id", &id);
            describe(description, row);
            worker.emit(position)?;
        }
        Ok(())
    }
}
