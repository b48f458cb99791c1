//! `strata`: the ways to split rows into cells.

use std::sync::Arc;

use regex::{Regex, RegexBuilder};

use super::keys;
use super::reader::Reader;
use super::yaml::{At, Node, Yaml};
use crate::problem::Problem;
use crate::text::{fold, loose, quoted, same, suggest, yaml, yaml_list};

#[derive(Clone, Debug)]
pub struct Stratum {
    pub name: Arc<str>,
    pub field: String,
    pub derive: Derive,
    /// None when the values are whatever the rows hold.
    pub values: Option<Vec<Arc<str>>>,
    pub default: Option<Arc<str>>,
    pub reason: Option<String>,
}

/// How a field's text becomes the stratum's value.
#[derive(Clone, Debug)]
pub enum Derive {
    AsIs,
    Pattern(Regex),
    /// Rising edges; the stratum's `values` are the bands' labels.
    Buckets(Vec<f64>),
}

impl PartialEq for Derive {
    fn eq(&self, other: &Self) -> bool {
        match (self, other) {
            (Derive::AsIs, Derive::AsIs) => true,
            (Derive::Pattern(a), Derive::Pattern(b)) => a.as_str() == b.as_str(),
            (Derive::Buckets(a), Derive::Buckets(b)) => a == b,
            _ => false,
        }
    }
}

impl Stratum {
    pub fn of_field(name: &str) -> Self {
        Self { name: name.into(), field: name.into(), derive: Derive::AsIs, values: None, default: None, reason: None }
    }

    /// The declared value, or the default, that `value` spells.
    pub fn declared(&self, value: &str) -> Option<&Arc<str>> {
        self.values.iter().flatten().chain(&self.default).find(|declared| same(declared, value))
    }

    /// What follows its name in a policy.
    pub fn settings(&self) -> String {
        let values = self.values.as_ref().map(yaml_list);
        let shape = match &self.derive {
            Derive::AsIs => vec![("values", values)],
            Derive::Pattern(pattern) => vec![("pattern", Some(yaml(pattern.as_str()))), ("values", values)],
            Derive::Buckets(edges) => vec![(
                "buckets",
                Some(format!("[{}]", edges.iter().map(f64::to_string).collect::<Vec<_>>().join(", "))),
            )],
        };
        let field = (loose(&self.field) != loose(&self.name) || self.field.starts_with('_')).then(|| yaml(&self.field));
        let rest = [("default", self.default.as_deref().map(yaml)), ("reason", self.reason.as_deref().map(yaml))];
        let settings: Vec<_> = [("field", field)]
            .into_iter()
            .chain(shape)
            .chain(rest)
            .filter_map(|(key, value)| Some((key, value?)))
            .collect();
        match &settings[..] {
            [("values", values)] => values.clone(),
            _ => format!(
                "{{{}}}",
                settings.iter().map(|(key, value)| format!("{key}: {value}")).collect::<Vec<_>>().join(", ")
            ),
        }
    }

    /// Whether its name or its field is `name`, or ends in it as `metadata.channel` does.
    pub fn is_called(&self, name: &str) -> bool {
        [&*self.name, &self.field].iter().any(|own| loose(own).rsplit('.').next() == Some(&loose(name)))
    }
}

/// The stratum that `name` means: by its name, or by the field that it reads unchanged.
pub fn stratum_named(strata: &[Stratum], name: &str) -> Option<usize> {
    let name = loose(name);
    let by_field = || strata.iter().position(|stratum| stratum.derive == Derive::AsIs && loose(&stratum.field) == name);
    strata.iter().position(|stratum| loose(&stratum.name) == name).or_else(by_field)
}

/// The same, noting a mistake if there is none. With no strata at all, that mistake is reported already.
pub fn named(reader: &Reader, strata: &[Stratum], name: &At<String>) -> Option<usize> {
    let help = || suggest(name, "the strata are", strata.iter().map(|stratum| &*stratum.name));
    stratum_named(strata, name).or_else(|| {
        strata.first().and_then(|_| reader.refuse(name.span, format!("{} is not a stratum", quoted(&**name)), help()))
    })
}

/// `<200`, `200-800`, `800+`.
pub fn bucket_labels(edges: &[f64]) -> Vec<Arc<str>> {
    let label = |band: usize| match (band.checked_sub(1).map(|below| edges[below]), edges.get(band)) {
        (Some(from), Some(to)) => format!("{from}-{to}"),
        (Some(from), None) => format!("{from}+"),
        (None, to) => format!("<{}", to.unwrap_or(&f64::INFINITY)),
    };
    (0..=edges.len()).map(|band| label(band).into()).collect()
}

pub fn read(reader: &Reader, node: &Node) -> Vec<Stratum> {
    if matches!(node.value, Yaml::Map(_)) {
        let pairs = reader.pairs(node, loose).unwrap_or_default();
        return pairs.into_iter().map(|(name, settings)| read_one(reader, &name, settings)).collect();
    }
    let mut strata: Vec<Stratum> = Vec::new();
    for name in reader.each(Some(node), |name| reader.text(name)) {
        if stratum_named(&strata, &name).is_some() {
            reader.note(name.span, Problem::policy(format!("{} is listed twice", quoted(&*name))).help("remove one"));
        } else {
            strata.push(Stratum::of_field(&name));
        }
    }
    strata
}

fn read_one(reader: &Reader, name: &At<String>, node: &Node) -> Stratum {
    let mut stratum = Stratum::of_field(name);
    match node.value {
        Yaml::Null => return stratum,
        Yaml::Map(_) => {}
        _ => return Stratum { values: values(reader, node), ..stratum },
    }
    let Some(table) = reader.table(node, keys::STRATUM) else { return stratum };
    stratum.field = reader.string(table.get("field")).unwrap_or(stratum.field);
    stratum.values = table.get("values").and_then(|node| values(reader, node));
    stratum.reason = reader.string(table.get("reason"));
    if let Some(pattern) = table.get("pattern").and_then(|node| pattern(reader, node)) {
        stratum.derive = Derive::Pattern(pattern);
    }
    if let Some(node) = table.get("buckets") {
        let edges = reader.each(Some(node), |edge| reader.number(edge));
        if let Some(other) = table.get("pattern").or(table.get("values")) {
            reader.note(other.span, Problem::policy("`buckets` sets the values itself").help("remove this key"));
        } else if edges.is_empty() || !edges.is_sorted_by(|a, b| a < b) {
            reader.note(node.span, Problem::policy("`buckets` must be rising numbers").help("for example [200, 800]"));
        } else {
            (stratum.values, stratum.derive) = (Some(bucket_labels(&edges)), Derive::Buckets(edges));
        }
    }
    let default = reader.string(table.get("default"));
    stratum.default = default.map(|value| stratum.declared(&value).cloned().unwrap_or_else(|| value.into()));
    stratum
}

fn values(reader: &Reader, node: &Node) -> Option<Vec<Arc<str>>> {
    let mut seen = foldhash::HashSet::default();
    let unique = |value: At<String>| match seen.insert(fold(&value)) {
        true => Some(value.value.into()),
        false => {
            reader.refuse(value.span, format!("{} is listed twice", quoted(&*value)), "remove one; case does not count")
        }
    };
    Some(reader.texts(node)?.into_iter().filter_map(unique).collect())
}

fn pattern(reader: &Reader, node: &Node) -> Option<Regex> {
    let help = r"put brackets around the part to keep, as in '^(\w+)__'";
    match RegexBuilder::new(&reader.text(node)?).build() {
        Ok(pattern) if pattern.captures_len() > 1 => Some(pattern),
        Ok(_) => reader.refuse(node.span, "this pattern has no group", help),
        Err(error) => {
            let reason = error.to_string();
            let reason = reason.lines().last().unwrap_or_default().trim_start_matches("error: ");
            reader.refuse(node.span, format!("this is not a regular expression: {reason}"), help)
        }
    }
}
