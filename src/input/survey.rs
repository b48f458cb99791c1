//! What fields a file has and what they hold, for guesses and for "did you mean".

use std::collections::BTreeMap;

use foldhash::HashMap;

use super::{Answer, Fields, Input, Row, Sink, Taken, answer, is_blank, number};
use crate::problem::{Problem, Result};

/// A field with more distinct values than this is not a category.
const MOST_VALUES: usize = 200;
const LONGEST_VALUE: usize = 80;

#[derive(Clone, Debug, Default)]
pub struct Column {
    pub name: String,
    /// Rows where it is not blank.
    pub filled: u64,
    /// Of those, the ones that read as yes or no, and as numbers.
    pub answers: u64,
    pub numbers: u64,
    pub longest: usize,
    /// Rows by value; None if there are too many values, or long ones.
    pub values: Option<HashMap<String, u64>>,
    hashes: foldhash::HashSet<u64>,
}

impl Column {
    pub fn distinct(&self) -> usize {
        self.hashes.len()
    }

    /// The values in order, one spelling of each.
    pub fn categories(&self) -> Option<Vec<&str>> {
        let mut spellings: Vec<_> = self.values.as_ref()?.iter().map(|(value, rows)| (rows, value.as_str())).collect();
        spellings.sort();
        Some(
            spellings
                .into_iter()
                .map(|(_, value)| (crate::text::fold(value), value))
                .collect::<BTreeMap<_, _>>()
                .into_values()
                .collect(),
        )
    }

    fn note(&mut self, value: &[u8], row: &Row) {
        self.filled += 1;
        self.longest = self.longest.max(value.len());
        self.hashes.insert(xxhash_rust::xxh3::xxh3_64(value));
        let as_number = number(value, row.marks.decimal_comma);
        let is_partial = row.marks.graded && as_number.is_some_and(|score| (0.0..=1.0).contains(&score));
        self.answers += u64::from(is_partial || matches!(answer(value), Some(Answer::Yes | Answer::No)));
        self.numbers += u64::from(as_number.is_some());
        self.values = self.values.take().filter(|values| values.len() <= MOST_VALUES && value.len() <= LONGEST_VALUE);
        if let Some(values) = &mut self.values {
            *values.entry(String::from_utf8_lossy(value).into_owned()).or_default() += 1;
        }
    }
}

/// The fields of the first rows, in the file's order.
#[derive(Debug, Default)]
pub struct Survey {
    pub rows: u64,
    pub columns: Vec<Column>,
    /// The rows came through a tool's reader.
    pub from_tool: bool,
    pub several_scorers: bool,
    most_rows: u64,
}

impl Survey {
    /// Looks at up to `most_rows` rows of `input`, and of the file that it joins.
    pub fn of(input: &Input, most_rows: u64) -> Result<Survey> {
        let mut survey = Survey { most_rows, ..Survey::default() };
        let read = Input { join: None, ..input.clone() }.read(&Fields::everything(), std::slice::from_mut(&mut survey));
        if survey.rows < most_rows {
            read?;
        }
        if let Some((sources, _)) = &input.join {
            let joined = Survey::of(&Input::of(sources.clone()), most_rows)?.columns;
            let new: Vec<_> = joined.into_iter().filter(|column| survey.column(&column.name).is_none()).collect();
            survey.columns.extend(new);
        }
        survey.columns.retain(|column| !column.name.is_empty() && !matches!(&*column.name, "_file" | "_path"));
        Ok(survey)
    }

    pub fn column(&self, name: &str) -> Option<&Column> {
        let loosely =
            || self.columns.iter().find(|column| crate::text::loose(&column.name) == crate::text::loose(name));
        self.columns.iter().find(|column| column.name == name).or_else(loosely)
    }

    /// Whether it is one row such as `{"accuracy": 0.96}`.
    pub fn is_only_a_total(&self) -> bool {
        let is_a_rate = |name: &str| {
            ["acc", "rate", "total", "mean", "average", "overall", "f1", "score", "passed"]
                .iter()
                .any(|word| name.to_lowercase().contains(word))
        };
        self.rows == 1
            && self.column("id").is_none()
            && self.columns.iter().any(|column| column.numbers > 0 && is_a_rate(&column.name))
    }

    pub fn names(&self) -> impl Iterator<Item = &str> + Clone {
        self.columns.iter().map(|column| column.name.as_str())
    }
}

impl Sink for Survey {
    fn take(&mut self, row: &Row) -> Result<Taken> {
        if self.rows == self.most_rows {
            return Err(Problem::data("the survey has seen enough"));
        } else if row.marks.summary {
            return Ok(Taken::LeftOut);
        }
        self.rows += 1;
        self.from_tool |= row.marks.graded;
        self.several_scorers |= row.marks.several_scorers;
        self.columns.resize_with(row.fields().all().len(), Column::default);
        for (field, column) in row.fields().all().zip(&mut self.columns) {
            let Some(value) = row.get(field) else { continue };
            if column.name.is_empty() {
                *column = Column {
                    name: row.fields().name(field).to_owned(),
                    values: Some(HashMap::default()),
                    ..Column::default()
                };
            }
            if !is_blank(value) {
                column.note(value, row);
            }
        }
        Ok(Taken::Used)
    }
}
