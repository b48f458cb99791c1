//! Typed values from the YAML tree. A mistake is noted and reading goes on, so that one run reports them all.

use std::cell::{Cell, RefCell};

use jiff::Timestamp;
use jiff::civil::Date;
use jiff::tz::TimeZone;

use super::keys::PolicyKey;
use super::yaml::{At, Document, Node, Span, Yaml};
use crate::moment::{self, Unclear};
use crate::problem::{Problem, Problems};
use crate::text::{closest, fold, loose, quoted, suggest};

const MOST_MISTAKES: usize = 200;

pub struct Reader<'a> {
    document: &'a Document,
    problems: RefCell<Problems>,
    count: Cell<usize>,
}

/// A map whose keys are known.
pub struct Table<'a> {
    pub span: Span,
    entries: Vec<(&'static str, &'a Node)>,
    /// Keys that were probably meant by a typo, and so are not also reported as missing.
    misspelt: Vec<&'static str>,
}

impl<'a> Table<'a> {
    pub fn get(&self, name: &str) -> Option<&'a Node> {
        self.entries.iter().find(|(key, _)| *key == name).map(|(_, node)| *node)
    }

    pub fn mentions(&self, name: &str) -> bool {
        self.get(name).is_some() || self.misspelt.contains(&name)
    }
}

impl<'a> Reader<'a> {
    pub fn new(document: &'a Document) -> Self {
        Self { document, problems: RefCell::default(), count: Cell::new(0) }
    }

    pub fn finish(self) -> Problems {
        self.problems.into_inner()
    }

    /// The number of mistakes so far.
    pub fn mistakes(&self) -> usize {
        self.count.get()
    }

    pub fn note(&self, span: Span, problem: Problem) {
        if self.count.replace(self.count.get() + 1) < MOST_MISTAKES {
            self.problems.borrow_mut().push(self.document.place(problem, span));
        }
    }

    /// Notes a mistake and gives no value.
    pub fn refuse<T>(&self, span: Span, message: impl Into<String>, help: impl Into<String>) -> Option<T> {
        self.note(span, Problem::policy(message).help(help));
        None
    }

    /// The pairs of a map, without repeated keys.
    pub fn pairs<'n>(&self, node: &'n Node, same: fn(&str) -> String) -> Option<Vec<(At<String>, &'n Node)>> {
        let pairs = match &node.value {
            Yaml::Map(pairs) => pairs.as_slice(),
            Yaml::Null => &[],
            _ => {
                return self.refuse(
                    node.span,
                    "expected keys with values here",
                    "write `key: value`, with a space after the colon",
                );
            }
        };
        let mut lines = foldhash::HashMap::default();
        let unique = |(key, value): &'n (Node, Node)| {
            let name = self.text(key)?;
            match lines.insert(same(&name), key.span.line) {
                None => Some((name, value)),
                Some(line) => {
                    let message = format!("the key {} is given twice", quoted(&*name));
                    self.refuse(key.span, message, format!("merge it with the one on line {line}"))
                }
            }
        };
        Some(pairs.iter().filter_map(unique).collect())
    }

    pub fn table<'n>(&self, node: &'n Node, keys: &'static [PolicyKey]) -> Option<Table<'n>> {
        let mut table = Table { span: node.span, entries: Vec::new(), misspelt: Vec::new() };
        let names = keys.iter().map(|key| key.name);
        for (name, value) in self.pairs(node, loose)? {
            let word = loose(&name);
            if let Some(key) = names.clone().find(|key| loose(key) == word) {
                table.entries.push((key, value));
            } else if ["overall", "aggregate", "total", "global", "blended", "average"]
                .iter()
                .any(|start| word.starts_with(start))
            {
                let problem = Problem::blended(format!("{} asks for one number over all results", quoted(&*name)));
                self.note(
                    name.span,
                    problem.help(
                        "it would hide a failing channel; `thresholds: [{min: 90%}]` holds each cell to the line",
                    ),
                );
            } else {
                table.misspelt.extend(closest(&name, names.clone()));
                let help = suggest(&name, "the keys here are", names.clone());
                self.note(name.span, Problem::policy(format!("unknown key {}", quoted(&*name))).help(help));
            }
        }
        Some(table)
    }

    pub fn required<'n>(&self, table: &Table<'n>, name: &str, example: &str) -> Option<&'n Node> {
        if table.mentions(name) {
            return table.get(name);
        }
        self.refuse(table.span, format!("`{name}` is missing"), format!("add `{name}: {example}`"))
    }

    /// Each item of a list that `read` accepts. A lone item needs no list around it.
    pub fn each<'n, T>(&self, node: Option<&'n Node>, read: impl FnMut(&'n Node) -> Option<T>) -> Vec<T> {
        let items = match node.map(|node| (node, &node.value)) {
            None | Some((_, Yaml::Null)) => &[],
            Some((_, Yaml::List(items))) => items.as_slice(),
            Some((node, _)) => std::slice::from_ref(node),
        };
        items.iter().filter_map(read).collect()
    }

    pub fn text(&self, node: &Node) -> Option<At<String>> {
        match &node.value {
            Yaml::Text(text) if !text.trim().is_empty() => Some(node.with(text.trim().to_owned())),
            Yaml::Text(_) | Yaml::Null => {
                self.refuse(node.span, "a value is missing here", "fill it in, or remove the key")
            }
            _ => self.refuse(node.span, "expected one value here", "put it in quotes if it holds `: `, `[` or `{`"),
        }
    }

    pub fn string(&self, node: Option<&Node>) -> Option<String> {
        self.text(node?).map(|text| text.value)
    }

    /// One text or several; not none.
    pub fn texts(&self, node: &Node) -> Option<Vec<At<String>>> {
        match &node.value {
            Yaml::List(items) if items.is_empty() => {
                self.refuse(node.span, "this list is empty", "fill it in, or remove the key")
            }
            Yaml::List(items) => items.iter().map(|item| self.text(item)).collect::<Vec<_>>().into_iter().collect(),
            _ => Some(vec![self.text(node)?]),
        }
    }

    pub fn strings(&self, node: Option<&Node>) -> Option<Vec<String>> {
        Some(self.texts(node?)?.into_iter().map(|text| text.value).collect())
    }

    /// The value that `parse` finds in a text.
    pub fn parsed<T>(&self, node: &Node, what: &str, help: &str, parse: impl Fn(&str) -> Option<T>) -> Option<T> {
        let text = self.text(node)?;
        parse(&fold(&text)).or_else(|| self.refuse(node.span, format!("{} is not {what}", quoted(&*text)), help))
    }

    pub fn word<T: Copy>(&self, node: Option<&Node>, choices: &[(&str, T)]) -> Option<T> {
        let text = self.text(node?)?;
        choices.iter().find(|(word, _)| loose(word) == loose(&text)).map(|(_, value)| *value).or_else(|| {
            let help = suggest(&text, "the choices are", choices.iter().map(|(word, _)| *word));
            self.refuse(text.span, format!("{} is not a choice here", quoted(&*text)), help)
        })
    }

    pub fn flag(&self, node: Option<&Node>) -> Option<bool> {
        self.parsed(node?, "yes or no", "write `true` or `false`", |text| match text {
            "true" | "yes" | "on" | "1" => Some(true),
            "false" | "no" | "off" | "0" => Some(false),
            _ => None,
        })
    }

    pub fn whole(&self, node: Option<&Node>) -> Option<u64> {
        let parse = |text: &str| text.trim_end_matches(".0").parse().ok().filter(|whole| *whole <= 1_000_000_000_000);
        self.parsed(node?, "a whole number", "write digits only, such as 30", parse)
    }

    pub fn number(&self, node: &Node) -> Option<f64> {
        self.parsed(node, "a number", "write one such as 0.7", decimal)
    }

    /// `90%` or `0.9`, from 0 to 1.
    pub fn rate(&self, node: Option<&Node>) -> Option<f64> {
        let rate = self.parsed(node?, "a rate", "write one such as 90% or 0.9", decimal)?;
        let text = self.text(node?)?;
        if (0.0..=1.0).contains(&rate) {
            return Some(rate);
        }
        let help = if (1.0..=100.0).contains(&rate) && !text.ends_with('%') {
            format!("did you mean `{}%`?", *text)
        } else {
            "write one such as 90% or 0.9".to_owned()
        };
        self.refuse(text.span, format!("{} is not a rate from 0% to 100%", quoted(&*text)), help)
    }

    pub fn moment(&self, node: Option<&Node>, zone: &TimeZone) -> Option<Timestamp> {
        let text = self.text(node?)?;
        let refuse = |unclear: Unclear| self.refuse(text.span, unclear.explain(&text), Unclear::FIX);
        moment::parse(text.as_bytes(), zone).map_or_else(refuse, Some)
    }

    pub fn date(&self, node: Option<&Node>, zone: &TimeZone) -> Option<Date> {
        Some(zone.to_datetime(self.moment(node, zone)?).date())
    }
}

fn decimal(text: &str) -> Option<f64> {
    // A comma before exactly three digits could group thousands, so it is not read as a decimal point.
    let groups =
        text.split_once(',').is_some_and(|(whole, rest)| whole != "0" && rest.len() == 3 && !rest.ends_with('%'));
    let text = if groups { return None } else { text.replace(',', ".") };
    // Shifting the exponent in text keeps 0.7% the nearest double to 0.007.
    let shifted = text.strip_suffix(['%', '％']).map(|digits| format!("{}e-2", digits.trim_end()));
    shifted.unwrap_or(text).parse().ok().filter(|number: &f64| number.is_finite())
}
