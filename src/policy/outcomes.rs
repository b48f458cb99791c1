//! `outcomes`: yes/no questions about a row, resolved down to the field that answers each.

use std::fmt;

use super::keys;
use super::matcher::AnyOf;
use super::reader::{Reader, Table};
use super::yaml::{At, Node, Yaml};
use crate::problem::Problem;
use crate::text::{loose, quoted};

/// How to answer one outcome from a row.
#[derive(Clone, Debug)]
pub struct Question {
    pub field: String,
    pub test: Test,
    pub negated: bool,
    /// The answer for a blank, negation included.
    pub default: Option<bool>,
    /// The answer for a crashed row, where it follows from `correct`.
    pub on_crash: Option<bool>,
    pub checked_by: Option<Box<Question>>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Test {
    YesNo,
    Within { at_least: Option<f64>, at_most: Option<f64> },
    SameAs(String),
    Is(AnyOf),
}

impl Question {
    pub fn of_field(field: &str) -> Self {
        let on_crash = (loose(field) == "correct").then_some(false);
        Self { field: field.to_owned(), test: Test::YesNo, negated: false, default: None, on_crash, checked_by: None }
    }

    fn opposite(self) -> Self {
        let checked_by = self.checked_by.map(|people| Box::new(people.opposite()));
        let flip = |answer: Option<bool>| answer.map(|answer| !answer);
        Self { negated: !self.negated, default: flip(self.default), on_crash: flip(self.on_crash), checked_by, ..self }
    }

    /// The field with the expected answer, under `same_as`.
    pub fn expected_field(&self) -> Option<&str> {
        if let Test::SameAs(other) = &self.test { Some(other) } else { None }
    }

    /// Every field that the answer depends on.
    pub fn fields(&self) -> Vec<&str> {
        let people = self.checked_by.iter().flat_map(|people| people.fields());
        [self.field.as_str()].into_iter().chain(self.expected_field()).chain(people).collect()
    }
}

impl PartialEq for Question {
    fn eq(&self, other: &Self) -> bool {
        let Question { field, test, negated, default, on_crash, checked_by } = self;
        let same_test = match (test, &other.test) {
            (Test::SameAs(a), Test::SameAs(b)) => loose(a) == loose(b),
            (a, b) => a == b,
        };
        loose(field) == loose(&other.field)
            && same_test
            && (negated, default, on_crash, checked_by)
                == (&other.negated, &other.default, &other.on_crash, &other.checked_by)
    }
}

impl fmt::Display for Question {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}{}", if self.negated { "not " } else { "" }, quoted(&self.field))?;
        match &self.test {
            Test::YesNo => {}
            Test::Within { at_least, at_most } => {
                at_least.iter().try_for_each(|least| write!(out, " at least {least}"))?;
                at_most.iter().try_for_each(|most| write!(out, " at most {most}"))?;
            }
            Test::SameAs(other) => write!(out, " the same as {}", quoted(other))?,
            Test::Is(values) => write!(out, " among {values}")?,
        }
        self.default.iter().try_for_each(|yes| write!(out, ", blank as {}", if *yes { "yes" } else { "no" }))?;
        self.checked_by.iter().try_for_each(|people| write!(out, ", checked by {people}"))
    }
}

/// The declared outcomes, by name.
#[derive(Clone, Debug, Default)]
pub struct Outcomes(pub Vec<(String, Question)>);

impl Outcomes {
    /// An outcome's name as declared, and its question. An undeclared name reads the field of that name.
    pub fn named(&self, name: &str) -> (String, Question) {
        let declared = self.0.iter().find(|(own, _)| loose(own) == loose(name));
        declared.cloned().unwrap_or_else(|| (name.to_owned(), Question::of_field(name)))
    }
}

pub fn read(reader: &Reader, node: Option<&Node>) -> Outcomes {
    let declared = node.and_then(|node| reader.pairs(node, loose)).unwrap_or_default();
    let mut resolver = Resolver { reader, declared: &declared, open: Vec::new(), done: vec![None; declared.len()] };
    Outcomes((0..declared.len()).map(|index| (declared[index].0.value.clone(), resolver.outcome(index))).collect())
}

/// Follows `not` and `checked_by` from one outcome to another.
struct Resolver<'a> {
    reader: &'a Reader<'a>,
    declared: &'a [(At<String>, &'a Node)],
    open: Vec<usize>,
    done: Vec<Option<Question>>,
}

impl Resolver<'_> {
    fn outcome(&mut self, index: usize) -> Question {
        if let Some(question) = &self.done[index] {
            return question.clone();
        }
        let (name, node) = &self.declared[index];
        self.open.push(index);
        let question = match node.value {
            Yaml::Map(_) => self.reader.table(node, keys::OUTCOME).map(|table| self.settings(name, &table)),
            _ => self.reader.text(node).map(|field| Question::of_field(&field)),
        };
        self.open.pop();
        let mut question = question.unwrap_or_else(|| Question::of_field(name));
        if loose(name) == "correct" {
            question.on_crash = Some(false);
        }
        self.done[index].insert(question).clone()
    }

    /// Another outcome, or a field. An outcome's own name means the field.
    fn other(&mut self, node: &Node) -> Option<Question> {
        let name = self.reader.text(node)?;
        match self.declared.iter().position(|(own, _)| loose(own) == loose(&name)) {
            Some(index) if self.open.last() == Some(&index) => Some(Question::of_field(&name)),
            Some(index) if self.open.contains(&index) || self.open.len() > 16 => {
                self.reader.refuse(node.span, "these outcomes refer to each other", "let one of them read a field")
            }
            Some(index) => Some(self.outcome(index)),
            None => Some(Question::of_field(&name)),
        }
    }

    fn settings(&mut self, name: &str, table: &Table) -> Question {
        let reader = self.reader;
        let range = table.get("at_least").or(table.get("at_most"));
        let ways: Vec<_> =
            [table.get("not"), range, table.get("same_as"), table.get("is")].into_iter().flatten().collect();
        if let Some(second) = ways.get(1).copied().or(table.get("not").and(table.get("field"))) {
            let problem = Problem::policy(format!("{} is defined in two ways", quoted(name)));
            reader.note(
                second.span,
                problem.help("use `not` alone, or `field` with one of `at_least`, `same_as` and `is`"),
            );
        }
        let mut question = match table.get("not").and_then(|node| self.other(node)) {
            Some(other) => other.opposite(),
            None => Question::of_field(reader.string(table.get("field")).as_deref().unwrap_or(name)),
        };
        if range.is_some() {
            let [at_least, at_most] = ["at_least", "at_most"].map(|key| reader.number(table.get(key)?));
            if at_least.zip(at_most).is_some_and(|(least, most)| least > most) {
                reader.note(table.span, Problem::policy("`at_least` is above `at_most`").help("swap them"));
            }
            question.test = Test::Within { at_least, at_most };
        } else if let Some(other) = reader.string(table.get("same_as")) {
            if loose(&other) == loose(&question.field) {
                reader.note(
                    table.span,
                    Problem::policy("a field is always the same as itself").help("name the expected answer's field"),
                );
            }
            question.test = Test::SameAs(other);
        } else if let Some(values) = table.get("is").and_then(|node| AnyOf::read(reader, node)) {
            question.test = Test::Is(values);
        }
        question.default = reader.flag(table.get("default")).or(question.default);
        if let Some(people) = table.get("checked_by").and_then(|node| self.other(node)) {
            if loose(&people.field) == loose(&question.field) {
                reader.note(
                    table.span,
                    Problem::policy("a judge cannot check itself").help("name the field with people's labels"),
                );
            }
            question.checked_by = Some(Box::new(Question { checked_by: None, ..people }));
        }
        question
    }
}
