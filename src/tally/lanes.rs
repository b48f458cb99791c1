//! A row's answer to each outcome that the rules use: good, bad or blank.

use super::counts::Marks;
use crate::input::{Answer, Field, Fields, Row, answer, is_blank, number, plain_answer};
use crate::policy::{Kind, Measure, Question, Test};
use crate::problem::{Problem, Result};
use crate::text::{quoted, same};

/// One bit for each lane.
#[derive(Clone, Copy, Debug, Default)]
pub struct Answers {
    pub bad: u64,
    pub good: u64,
}

impl Answers {
    fn set(&mut self, lane: usize, is_bad: Option<bool>) {
        self.bad |= u64::from(is_bad == Some(true)) << lane;
        self.good |= u64::from(is_bad == Some(false)) << lane;
    }

    #[inline]
    pub fn marks(self, lane: usize) -> Marks {
        Marks { bad: (self.bad >> lane & 1) as u32, good: (self.good >> lane & 1) as u32 }
    }

    pub fn is_scored(self) -> bool {
        self.bad | self.good != 0
    }
}

/// A measure takes one lane. One with `checked_by` takes three more, for people's answers where the judge's is good,
/// bad and blank.
pub const PEOPLE_LANES: usize = 3;

pub struct Lanes<'a> {
    measures: Vec<Lane<'a>>,
    pub count: usize,
}

struct Lane<'a> {
    index: usize,
    kind: Kind,
    own: Asker<'a>,
    people: Option<Asker<'a>>,
}

impl<'a> Lanes<'a> {
    pub fn new(measures: &'a [Measure], fields: &mut Fields) -> Result<Self> {
        let mut lanes = Lanes { measures: Vec::new(), count: 0 };
        for Measure { kind, question, .. } in measures {
            let people = question.checked_by.as_deref().map(|people| Asker::new(people, fields));
            let index = std::mem::replace(&mut lanes.count, 0);
            lanes.count = index + 1 + if people.is_some() { PEOPLE_LANES } else { 0 };
            lanes.measures.push(Lane { index, kind: *kind, own: Asker::new(question, fields), people });
        }
        if lanes.count > 64 {
            return Err(
                Problem::policy("the rules use more than the limit of 64 outcomes").help("split the policy in two")
            );
        }
        Ok(lanes)
    }

    /// The lane of each measure.
    pub fn firsts(&self) -> Vec<usize> {
        self.measures.iter().map(|lane| lane.index).collect()
    }

    /// The lanes of judges, whose cases may have only one row.
    pub fn judged(&self) -> impl Iterator<Item = usize> {
        self.measures.iter().filter(|lane| lane.people.is_some()).map(|lane| lane.index)
    }

    /// The fields that answer, without those that only say what was expected.
    pub fn answer_fields(&self) -> impl Iterator<Item = Field> {
        self.askers().map(|asker| asker.field)
    }

    pub fn expected_fields(&self) -> impl Iterator<Item = Field> {
        self.askers().filter_map(|asker| asker.expected)
    }

    fn askers(&self) -> impl Iterator<Item = &Asker<'a>> {
        self.measures.iter().flat_map(|lane| [&lane.own].into_iter().chain(&lane.people))
    }

    /// A sheet whose outcome column was renamed would otherwise be all pending.
    pub fn require_a_column(&self, row: &Row) -> Result<()> {
        match self
            .answer_fields()
            .next()
            .filter(|_| row.marks.in_table && self.answer_fields().all(|field| row.get(field).is_none()))
        {
            Some(field) => Err(Problem::data(format!("this table has no column {}", quoted(row.fields().name(field))))
                .help("name the column as the other files do, even if it is blank")),
            None => Ok(()),
        }
    }

    pub fn has_no_outcome(&self, row: &Row) -> bool {
        !row.marks.crashed && self.answer_fields().all(|field| answer(row.text(field)) == Some(Answer::Blank))
    }

    #[inline(always)]
    pub fn read(&self, row: &Row) -> Result<Answers> {
        let mut answers = Answers::default();
        for Lane { index, kind, own, people } in &self.measures {
            let is_bad = own.is_bad(*kind, row)?;
            answers.set(*index, is_bad);
            if let Some(people) = people {
                answers.set(index + is_bad.map_or(3, |is_bad| 1 + usize::from(is_bad)), people.is_bad(*kind, row)?);
            }
        }
        Ok(answers)
    }
}

struct Asker<'a> {
    question: &'a Question,
    field: Field,
    expected: Option<Field>,
}

impl<'a> Asker<'a> {
    fn new(question: &'a Question, fields: &mut Fields) -> Self {
        let expected = if let Test::SameAs(other) = &question.test { Some(fields.want(other)) } else { None };
        Self { question, field: fields.want(&question.field), expected }
    }

    #[inline(always)]
    fn is_bad(&self, kind: Kind, row: &Row) -> Result<Option<bool>> {
        match plain_answer(row.text(self.field)) {
            Some(yes) if matches!(self.question.test, Test::YesNo) && !row.marks.crashed => {
                Ok(Some((yes != self.question.negated) == (kind == Kind::RedLine)))
            }
            _ => self.is_bad_in_general(kind, row),
        }
    }

    fn is_bad_in_general(&self, kind: Kind, row: &Row) -> Result<Option<bool>> {
        let is_bad = |yes: bool| yes == (kind == Kind::RedLine);
        if row.marks.crashed && (kind == Kind::Threshold || self.question.on_crash.is_some()) {
            return Ok(Some(kind == Kind::Threshold || self.question.on_crash.is_some_and(is_bad)));
        }
        let text = row.text(self.field);
        let found = match &self.question.test {
            Test::YesNo => answer(text),
            _ => self.test(text, row),
        };
        match found {
            Some(Answer::Blank) if row.marks.several_scorers && self.lacks_verdict(row) => {
                Err(Problem::data(NO_VERDICT))
            }
            Some(Answer::Blank) => Ok(self.question.default.map(is_bad)),
            Some(found) => Ok(Some(is_bad((found == Answer::Yes) != self.question.negated))),
            // A tool's partial credit is not a pass.
            None if row.marks.graded
                && self.question.test == Test::YesNo
                && number(text, false).is_some_and(|score| score > 0.0 && score < 1.0) =>
            {
                Ok(Some(true))
            }
            None => Err(self.unreadable(text)),
        }
    }

    fn lacks_verdict(&self, row: &Row) -> bool {
        row.get(self.field).is_none() && same(&self.question.field, "correct")
    }

    fn test(&self, text: &[u8], row: &Row) -> Option<Answer> {
        let said = |yes: bool| Some(if yes { Answer::Yes } else { Answer::No });
        match &self.question.test {
            Test::YesNo => answer(text),
            Test::Within { at_least, at_most } => {
                let from_word = || {
                    answer(text)
                        .filter(|answer| *answer != Answer::Blank)
                        .map(|answer| f64::from(answer == Answer::Yes))
                };
                match number(text, row.marks.decimal_comma).or_else(|| from_word().filter(|_| row.marks.graded)) {
                    Some(score) => {
                        said(at_least.is_none_or(|least| score >= least) && at_most.is_none_or(|most| score <= most))
                    }
                    None => answer(text).filter(|answer| *answer == Answer::Blank),
                }
            }
            Test::SameAs(_) => {
                match self.expected.map(|field| row.text(field)).filter(|expected| !is_blank(expected)) {
                    Some(expected) => said(is_same_answer(text, expected)),
                    None => Some(Answer::Blank),
                }
            }
            Test::Is(values) if !text.is_empty() && values.matches(str::from_utf8(text).ok()?) => said(true),
            Test::Is(_) if is_blank(text) || text == b"[]" => Some(Answer::Blank),
            // A list of flags is a yes if any of them is.
            Test::Is(values) => said(text.starts_with(b"[") && listed(text).iter().any(|item| values.matches(item))),
        }
    }

    #[cold]
    fn unreadable(&self, text: &[u8]) -> Problem {
        let (field, value) = (quoted(&self.question.field), shown(text));
        let name = crate::text::yaml(&self.question.field);
        match self.question.test {
            Test::Within { .. } => Problem::data(format!("{field} is {value}, which is not a number"))
                .help("write it like 0.7, or leave it blank"),
            _ if number(text, true).is_some() => {
                Problem::data(format!("{field} is {value}, which is neither yes nor no"))
                    .help(format!("give the outcome a cut-off under `outcomes`: {{field: {name}, at_least: 0.7}}"))
            }
            _ => Problem::data(format!("{field} is {value}, which is neither yes, no nor blank")).help(format!(
                "correct the row, or say under `outcomes` which values mean yes: {{field: {name}, is: [...]}}"
            )),
        }
    }
}

pub const NO_VERDICT: &str = "this file has several scorers and no verdict of its own";

/// A value in a message. A long one may be a transcript, which no report quotes.
pub fn shown(value: &[u8]) -> String {
    match String::from_utf8_lossy(value) {
        text if text.chars().count() > 60 => format!("a text of {} characters", text.chars().count()),
        text => quoted(text),
    }
}

fn is_same_answer(given: &[u8], expected: &[u8]) -> bool {
    let plain = |text| {
        let text = str::from_utf8(text).ok()?;
        // `3.0` is `3`. Going through a float would also make two long ids the same.
        let is_decimal = text.contains('.') && number(text.as_bytes(), false).is_some() && !text.contains(['e', 'E']);
        Some(if is_decimal { text.trim_end_matches('0').trim_end_matches('.') } else { text })
    };
    given == expected || plain(given).zip(plain(expected)).is_some_and(|(given, expected)| same(given, expected))
}

/// The items of a list as JSON, Python or Parquet prints it.
fn listed(text: &[u8]) -> Vec<String> {
    String::from_utf8_lossy(text)
        .split(',')
        .map(|item| item.trim_matches(['[', ']', '"', '\'', ' ', '\n', '\r', '\t']).to_owned())
        .collect()
}
