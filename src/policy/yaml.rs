//! The policy's text as a tree in which every value remembers its place.

use std::fmt;
use std::ops::Deref;

use serde::de::{Deserialize, Deserializer, MapAccess, SeqAccess, Visitor};
use serde_saphyr::{DuplicateKeyPolicy, Location, NonFiniteFloatPolicy, Spanned, UserMessageFormatter};

use crate::problem::{Position, Problem, Result};

/// A stretch of the policy's text.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Span {
    pub line: u64,
    start: usize,
    len: usize,
}

impl From<Location> for Span {
    fn from(location: Location) -> Self {
        let bytes = |count: Option<u64>| count.unwrap_or(0) as usize;
        Span {
            line: location.line(),
            start: bytes(location.span().byte_offset()),
            len: bytes(location.span().byte_len()),
        }
    }
}

/// A value and where it was written. The place takes no part in equality: moving a line changes nothing.
#[derive(Clone, Copy, Debug)]
pub struct At<T> {
    pub value: T,
    pub span: Span,
}

impl<T: PartialEq> PartialEq for At<T> {
    fn eq(&self, other: &Self) -> bool {
        self.value == other.value
    }
}

impl<T> Deref for At<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.value
    }
}

impl<T> At<T> {
    pub fn with<U>(&self, value: U) -> At<U> {
        At { value, span: self.span }
    }
}

pub type Node = At<Yaml>;

#[derive(Clone, Debug)]
pub enum Yaml {
    Null,
    /// Numbers and booleans too: the key decides what a value is, not YAML.
    Text(String),
    List(Vec<Node>),
    Map(Vec<(Node, Node)>),
}

/// A policy file's name and text.
#[derive(Clone, Debug, Default)]
pub struct Document {
    pub name: String,
    pub text: String,
}

impl Document {
    pub fn parse(&self) -> Result<Node> {
        let options = serde_saphyr::options! {
            duplicate_keys: DuplicateKeyPolicy::PassThrough,
            strict_booleans: true,
            non_finite_float_policy: NonFiniteFloatPolicy::AsString,
            budget: serde_saphyr::budget! { max_depth: 32, max_aliases: 10_000, max_nodes: 500_000, max_events: 1_000_000 },
        };
        let raw = serde_saphyr::from_str_with_options(&self.text, options).map_err(|error| {
            let reason = error.without_snippet().render_with_formatter(&UserMessageFormatter);
            let reason = reason.split(" at line ").next().unwrap_or_default();
            let problem = Problem::policy(format!("this cannot be read as YAML: {reason}"))
                .help("indent with spaces, close each bracket, and quote a value that starts with `*` or holds `: `");
            self.place(problem, error.location().map(Span::from).unwrap_or_default())
        })?;
        Ok(self.node(raw))
    }

    /// Points `problem` at `span`, with an excerpt.
    pub fn place(&self, problem: Problem, span: Span) -> Problem {
        let problem = problem.in_file(&self.name);
        let Some(line) = (span.line as usize).checked_sub(1).and_then(|index| self.text.lines().nth(index)) else {
            return problem;
        };
        let line_start = line.as_ptr().addr() - self.text.as_ptr().addr();
        let start = line.floor_char_boundary(span.start.saturating_sub(line_start));
        let end =
            if span.len > 1 { line.ceil_char_boundary(start + span.len) } else { line.ceil_char_boundary(start + 1) };
        problem.at(Position::Line(span.line)).excerpt(line, start..end)
    }

    fn node(&self, raw: Spanned<Raw>) -> Node {
        let span = Span::from(raw.defined);
        let value = match raw.value {
            Raw::Null => Yaml::Null,
            Raw::Text(text) => Yaml::Text(text),
            // The source keeps the spelling of `1.10` and `007`.
            Raw::Typed => Yaml::Text(self.text.get(span.start..span.start + span.len).unwrap_or_default().to_owned()),
            Raw::List(items) => Yaml::List(items.into_iter().map(|item| self.node(item)).collect()),
            Raw::Map(pairs) => {
                Yaml::Map(pairs.into_iter().map(|(key, value)| (self.node(key), self.node(value))).collect())
            }
        };
        Node { value, span }
    }
}

enum Raw {
    Null,
    Typed,
    Text(String),
    List(Vec<Spanned<Raw>>),
    Map(Vec<(Spanned<Raw>, Spanned<Raw>)>),
}

impl<'de> Deserialize<'de> for Raw {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(RawVisitor)
    }
}

struct RawVisitor;

impl<'de> Visitor<'de> for RawVisitor {
    type Value = Raw;

    fn expecting(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str("a YAML value")
    }

    fn visit_unit<E>(self) -> Result<Raw, E> {
        Ok(Raw::Null)
    }

    fn visit_bool<E>(self, _: bool) -> Result<Raw, E> {
        Ok(Raw::Typed)
    }

    fn visit_i64<E>(self, _: i64) -> Result<Raw, E> {
        Ok(Raw::Typed)
    }

    fn visit_u64<E>(self, _: u64) -> Result<Raw, E> {
        Ok(Raw::Typed)
    }

    fn visit_f64<E>(self, _: f64) -> Result<Raw, E> {
        Ok(Raw::Typed)
    }

    fn visit_str<E>(self, text: &str) -> Result<Raw, E> {
        Ok(Raw::Text(text.to_owned()))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Raw, A::Error> {
        std::iter::from_fn(|| items.next_element().transpose()).collect::<Result<_, _>>().map(Raw::List)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut pairs: A) -> Result<Raw, A::Error> {
        std::iter::from_fn(|| pairs.next_entry().transpose()).collect::<Result<_, _>>().map(Raw::Map)
    }
}
