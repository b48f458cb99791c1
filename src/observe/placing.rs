//! From a row to its cell.

use std::hash::Hasher;
use std::sync::Arc;

use foldhash::HashMap;

use super::Material;
use crate::cell::Cell;
use crate::input::{Field, Fields, Purpose, Row, number, readable};
use crate::policy::{Derive, Scheme, Stratum};
use crate::problem::{Problem, Result};
use crate::text::{fold, quoted, shown, suggest};

const LONGEST_VALUE: usize = 500;
pub const TRAFFIC_COLUMNS: &str =
    "a traffic file has a column for each stratum, and `count`; `evalgate sample --traffic` writes one";

pub struct Placer<'a> {
    scheme: Scheme<'a>,
    strata: Vec<StratumReader<'a>>,
}

struct StratumReader<'a> {
    stratum: &'a Stratum,
    field: Field,
    /// In a traffic file: the column with the stratum's name. Its values are the stratum's own, with nothing to derive.
    by_name: Option<Field>,
    /// The field's text is the value.
    is_direct: bool,
    /// The declared values by their folded spelling.
    declared: HashMap<String, Arc<str>>,
}

impl<'a> Placer<'a> {
    pub fn new(scheme: Scheme<'a>, material: Material, fields: &mut Fields) -> Self {
        let reader = |stratum: &'a Stratum| {
            let declared = stratum.values.iter().flatten().chain(&stratum.default);
            StratumReader {
                stratum,
                field: fields.want(&stratum.field, Purpose::Stratum),
                by_name: (material == Material::Traffic).then(|| fields.want(&stratum.name, Purpose::Stratum)),
                is_direct: material != Material::Traffic && stratum.derive == Derive::AsIs,
                declared: declared.map(|value| (fold(value), value.clone())).collect(),
            }
        };
        Self { scheme, strata: scheme.strata.iter().map(reader).collect() }
    }

    pub fn fields(&self) -> impl Iterator<Item = Field> {
        self.strata.iter().map(|reader| reader.field)
    }

    /// What the row has for each stratum, before anything is derived from it or filled in.
    pub fn texts<'r>(&self, row: &'r Row) -> impl Iterator<Item = &'r [u8]> {
        self.strata.iter().map(|reader| reader.text(row))
    }

    pub fn has_gap(&self, row: &Row) -> bool {
        self.texts(row).any(<[u8]>::is_empty)
    }

    /// Feeds `hasher` the row's values as they are spelt, which is cheap to look up. `cell` makes sense of them.
    #[inline(always)]
    pub fn hash_values(&self, row: &Row, hasher: &mut impl Hasher) -> Result<()> {
        for reader in &self.strata {
            match row.text(reader.field) {
                text @ [_, ..] if reader.is_direct && text != b"NaN" => hasher.write(text),
                _ => hasher.write(reader.value(row)?.as_bytes()),
            }
        }
        Ok(())
    }

    /// The row's cell, spelt as declared. An undeclared value and an absent cell are errors.
    pub fn cell(&self, row: &Row) -> Result<Cell> {
        let mut cell = Cell::default();
        for reader in &self.strata {
            let stratum = reader.stratum;
            let value = reader.value(row)?.trim();
            let value = match reader.declared.get(&fold(value)) {
                Some(declared) => declared.clone(),
                None if stratum.values.is_none() && (1..=LONGEST_VALUE).contains(&value.len()) => value.into(),
                None => return Err(undeclared(stratum, value)),
            };
            cell.0.push((stratum.name.clone(), value));
        }
        if self.scheme.absent.iter().any(|absent| absent.selects(&cell)) {
            let problem = Problem::data(format!("this row is in {cell}, which the policy lists as `absent`"));
            return Err(problem.help("correct the row, or remove that entry"));
        }
        Ok(cell)
    }
}

impl StratumReader<'_> {
    fn text<'r>(&self, row: &'r Row) -> &'r [u8] {
        self.by_name.and_then(|field| row.get(field)).unwrap_or(row.text(self.field))
    }

    fn value<'r>(&'r self, row: &'r Row) -> Result<&'r str> {
        let stratum = self.stratum;
        let text = readable(self.text(row), &stratum.field)?;
        if self.by_name.is_none() {
            return value_of(stratum, text, row).ok_or_else(|| valueless(stratum, text));
        }
        let value = Some(text).filter(|text| !text.is_empty()).or(stratum.default.as_deref());
        value.ok_or_else(|| Problem::data(format!("this row has no {}", quoted(&stratum.name))).help(TRAFFIC_COLUMNS))
    }
}

/// The stratum's value for a field that reads `text`.
pub fn value_of<'r>(stratum: &'r Stratum, text: &'r str, row: &Row) -> Option<&'r str> {
    let value = match &stratum.derive {
        _ if text.is_empty() || text == "NaN" => None,
        Derive::AsIs => Some(text),
        Derive::Pattern(pattern) => {
            let group = pattern.captures(text).and_then(|groups| groups.get(1));
            group.map(|group| group.as_str()).filter(|value| !value.is_empty())
        }
        Derive::Buckets(edges) => {
            let size = size_of(text.as_bytes(), row);
            stratum.values.as_ref().map(|labels| &*labels[edges.partition_point(|edge| *edge <= size)])
        }
    };
    value.or(stratum.default.as_deref())
}

/// What `buckets` bands: a number, or else the count of characters.
pub fn size_of(text: &[u8], row: &Row) -> f64 {
    let starts_a_character = |byte: &&u8| **byte & 0xc0 != 0x80;
    number(text, row.clues.decimal_comma).unwrap_or_else(|| text.iter().filter(starts_a_character).count() as f64)
}

#[cold]
fn valueless(stratum: &Stratum, text: &str) -> Problem {
    let name = quoted(&stratum.name);
    let field = quoted(&stratum.field);
    let message = match text {
        "" | "NaN" => format!("this row has no {field}"),
        _ => format!("{field} is {}, in which the pattern of {name} finds nothing", shown(text.as_bytes())),
    };
    Problem::data(message)
        .help(format!("fill it in, or give the stratum {name} a `default`"))
        .about_field(&stratum.field)
}

fn undeclared(stratum: &Stratum, value: &str) -> Problem {
    let said = format!("{} is {}", quoted(&stratum.field), shown(value.as_bytes()));
    let Some(values) = &stratum.values else {
        return Problem::data(format!("{said}, which cannot name a cell"))
            .help("fill in a short value; `buckets` splits by a text's length");
    };
    let choices = suggest(value, "they are", values.iter().map(|value| &**value));
    Problem::data(format!("{said}, which is not among the declared values"))
        .help(format!("correct the row, or add the value to the policy; {choices}"))
}
