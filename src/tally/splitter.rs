//! From a row to its cell, its id and its time. Counting, sampling and auditing all split rows here.

use std::hash::Hasher;
use std::sync::Arc;

use jiff::Timestamp;
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::lanes::shown;
use crate::cell::Cell;
use crate::input::{Field, Fields, Row, is_blank, number, utf8};
use crate::moment::{self, Unclear};
use crate::policy::{AnyOf, Derive, FixCut, Matcher, Policy, Stratum};
use crate::problem::{Problem, Result};
use crate::text::{fold, loose, quoted, suggest, whole_number};

const LONGEST_VALUE: usize = 500;

pub struct Splitter<'a> {
    pub policy: &'a Policy,
    pub strata: Vec<Field>,
    pub id: Vec<Field>,
    pub time: Field,
    pub only: FieldMatcher<'a>,
    /// Each stratum's declared values by their folded spelling.
    declared: Vec<foldhash::HashMap<String, Arc<str>>>,
}

/// Terms that are tested on each row.
pub struct FieldMatcher<'a>(Vec<FieldTerm<'a>>);

type FieldTerm<'a> = (Field, Option<&'a Stratum>, &'a AnyOf);

impl FieldMatcher<'_> {
    #[inline]
    pub fn matches(&self, row: &Row) -> bool {
        self.0.iter().all(|term| Self::holds(term, row))
    }

    /// For traffic, which may not say which variant served it.
    pub fn matches_where_present(&self, row: &Row) -> bool {
        self.0.iter().all(|term| row.get(term.0).is_none() || Self::holds(term, row))
    }

    fn holds((field, stratum, any_of): &FieldTerm, row: &Row) -> bool {
        let value = stratum.map_or(Some(row.text(*field)), |stratum| value_of(stratum, row.text(*field), row));
        value.filter(|value| !value.is_empty()).is_some_and(|value| any_of.matches(&String::from_utf8_lossy(value)))
    }

    pub fn fields(&self) -> impl Iterator<Item = Field> {
        self.0.iter().map(|(field, ..)| *field)
    }
}

/// A fix cut, ready for rows.
pub struct Cut<'a> {
    pub cut: &'a FixCut,
    pub on_fields: FieldMatcher<'a>,
}

impl<'a> Cut<'a> {
    pub fn all(cuts: &'a [FixCut], fields: &mut Fields) -> Vec<Self> {
        cuts.iter().map(|cut| Self::new(cut, fields)).collect()
    }

    fn new(cut: &'a FixCut, fields: &mut Fields) -> Self {
        let terms = cut.selects.0.iter().filter(|term| term.stratum.is_none());
        Self { cut, on_fields: FieldMatcher(terms.map(|term| (fields.want(&term.name), None, &term.any_of)).collect()) }
    }

    /// The indexes of the cuts that can match rows of `cell`.
    pub fn reaching(cuts: &[Cut], cell: &Cell) -> Vec<u16> {
        let reaches = |cut: &Cut| {
            cut.cut
                .selects
                .0
                .iter()
                .all(|term| term.stratum.is_none_or(|stratum| term.any_of.matches(&cell.0[stratum].1)))
        };
        (0..).zip(cuts).filter(|(_, cut)| reaches(cut)).map(|(index, _)| index).collect()
    }
}

impl<'a> Splitter<'a> {
    pub fn new(policy: &'a Policy, fields: &mut Fields) -> Self {
        let declared = |stratum: &Stratum| {
            stratum.values.iter().flatten().chain(&stratum.default).map(|value| (fold(value), value.clone())).collect()
        };
        Self {
            policy,
            strata: policy.strata.iter().map(|stratum| fields.want(&stratum.field)).collect(),
            id: policy.results.id.iter().map(|field| fields.want(field)).collect(),
            time: fields.want(&policy.results.time),
            only: Self::only(policy, &policy.results.only, fields),
            declared: policy.strata.iter().map(declared).collect(),
        }
    }

    /// A name in `where` is a field, or a stratum that goes by another name than its field.
    fn only(policy: &'a Policy, matcher: &'a Matcher, fields: &mut Fields) -> FieldMatcher<'a> {
        let terms = matcher.0.iter().map(|term| {
            let stratum = term.stratum.map(|index| &policy.strata[index]);
            let stratum =
                stratum.filter(|stratum| stratum.derive == Derive::AsIs || loose(&stratum.field) != loose(&term.name));
            (fields.want(stratum.map_or(&term.name, |stratum| &stratum.field)), stratum, &term.any_of)
        });
        FieldMatcher(terms.collect())
    }

    /// Feeds `hasher` the row's values as they are spelt, which is cheap to look up. `cell` makes sense of them.
    #[inline(always)]
    pub fn hash_values(&self, row: &Row, hasher: &mut impl Hasher) -> Result<()> {
        for (stratum, field) in self.policy.strata.iter().zip(&self.strata) {
            match row.text(*field) {
                text @ [_, ..] if matches!(stratum.derive, Derive::AsIs) && text != b"NaN" => hasher.write(text),
                text => hasher.write(value_of(stratum, text, row).ok_or_else(|| valueless(stratum, text))?),
            }
        }
        Ok(())
    }

    pub fn cell(&self, row: &Row) -> Result<Cell> {
        let values =
            self.policy.strata.iter().zip(&self.strata).map(|(stratum, field)| {
                utf8(value_of(stratum, row.text(*field), row).unwrap_or_default(), &stratum.field)
            });
        self.cell_of(&values.collect::<Result<Vec<_>>>()?)
    }

    /// The cell with these values, spelt as declared. An undeclared value and an absent cell are errors.
    pub fn cell_of(&self, values: &[&str]) -> Result<Cell> {
        let mut cell = Cell::default();
        for ((stratum, declared), value) in self.policy.strata.iter().zip(&self.declared).zip(values) {
            let value =
                whole_number(value.trim()).filter(|whole| declared.contains_key(*whole)).unwrap_or(value.trim());
            cell.0.push((
                stratum.name.clone(),
                match declared.get(&fold(value)) {
                    Some(declared) => declared.clone(),
                    None if stratum.values.is_none() && (1..=LONGEST_VALUE).contains(&value.len()) => value.into(),
                    None => return Err(undeclared(stratum, value)),
                },
            ));
        }
        if self.policy.absent.iter().any(|absent| absent.selects(&cell)) {
            return Err(Problem::data(format!("this row is in {cell}, which the policy lists as `absent`"))
                .help("correct the row, or remove that entry"));
        }
        Ok(cell)
    }

    pub fn has_gap(&self, row: &Row) -> bool {
        self.strata.iter().chain(&self.id).any(|&field| row.text(field).is_empty())
    }

    /// Whether the row has a value for no stratum. A file's name says nothing about the row.
    pub fn has_no_stratum(&self, row: &Row) -> bool {
        self.policy
            .strata
            .iter()
            .zip(&self.strata)
            .all(|(stratum, field)| stratum.field.starts_with('_') || row.text(*field).is_empty())
    }

    #[inline]
    pub fn id_hash(&self, row: &Row) -> Result<u64> {
        self.id.iter().try_fold(0, |hash, &field| match row.text(field) {
            b"" => Err(no_id(row.fields().name(field))),
            id => Ok(xxh3_64_with_seed(id, hash)),
        })
    }

    pub fn id_text(&self, row: &Row) -> String {
        self.id.iter().map(|&field| String::from_utf8_lossy(row.text(field))).collect::<Vec<_>>().join(" / ")
    }

    #[inline]
    pub fn time(&self, row: &Row) -> Result<Option<Timestamp>> {
        let text = row.text(self.time);
        let unclear = |unclear: Unclear| {
            let value = crate::text::shortened(&String::from_utf8_lossy(text), 40);
            Problem::data(format!("in {}, {}", quoted(&self.policy.results.time), unclear.explain(&value)))
                .help(Unclear::FIX)
        };
        (!is_blank(text)).then(|| moment::parse(text, &self.policy.results.timezone).map_err(unclear)).transpose()
    }

    /// The first of `cuts` that drops the row. They all reach its cell.
    #[inline(always)]
    pub fn dropped_by(&self, row: &Row, cuts: &[Cut], reaching: &[u16]) -> Result<Option<u16>> {
        if reaching.is_empty() { Ok(None) } else { self.first_to_drop(row, cuts, reaching) }
    }

    fn first_to_drop(&self, row: &Row, cuts: &[Cut], reaching: &[u16]) -> Result<Option<u16>> {
        let mut matching =
            reaching.iter().copied().filter(|&cut| cuts[usize::from(cut)].on_fields.matches(row)).peekable();
        if matching.peek().is_none() {
            return Ok(None);
        }
        let time = self.time(row)?.ok_or_else(|| {
            Problem::data(format!("a fix cut matches this row, and it has no {}", quoted(&self.policy.results.time)))
                .help("give the row its time, or name the right field in `results.time`")
        })?;
        Ok(matching.find(|&cut| time < cuts[usize::from(cut)].cut.at))
    }
}

#[inline]
fn value_of<'r>(stratum: &'r Stratum, text: &'r [u8], row: &Row) -> Option<&'r [u8]> {
    let value = match &stratum.derive {
        _ if text.is_empty() || text == b"NaN" => None,
        Derive::AsIs => Some(text),
        Derive::Pattern(pattern) => pattern
            .captures(text)
            .and_then(|groups| groups.get(1))
            .map(|group| group.as_bytes())
            .filter(|value| !value.is_empty()),
        Derive::Buckets(edges) => {
            let size = size_of(text, row);
            stratum.values.as_ref().map(|labels| labels[edges.partition_point(|edge| *edge <= size)].as_bytes())
        }
    };
    value.or_else(|| stratum.default.as_deref().map(str::as_bytes))
}

/// What `buckets` bands: a number, or else the count of characters.
pub fn size_of(text: &[u8], row: &Row) -> f64 {
    number(text, row.marks.decimal_comma)
        .unwrap_or_else(|| text.iter().filter(|byte| **byte & 0xc0 != 0x80).count() as f64)
}

#[cold]
fn valueless(stratum: &Stratum, text: &[u8]) -> Problem {
    let (name, field) = (quoted(&stratum.name), quoted(&stratum.field));
    let message = match text {
        b"" | b"NaN" => format!("this row has no {field}"),
        _ => format!("{field} is {}, in which the pattern of {name} finds nothing", shown(text)),
    };
    Problem::data(message).help(format!("fill it in, or give the stratum {name} a `default`"))
}

fn undeclared(stratum: &Stratum, value: &str) -> Problem {
    let (field, shown) = (quoted(&stratum.field), shown(value.as_bytes()));
    let Some(values) = &stratum.values else {
        return Problem::data(format!("{field} is {shown}, which cannot name a cell"))
            .help("fill in a short value; `buckets` splits by a text's length");
    };
    let choices = suggest(value, "they are", values.iter().map(|value| &**value));
    Problem::data(format!("{field} is {shown}, which is not among the declared values"))
        .help(format!("correct the row, or add the value to the policy; {choices}"))
}

#[cold]
fn no_id(field: &str) -> Problem {
    Problem::data(format!("this row has no {}", quoted(field)))
        .help("name the case's id in `results.id`, or write `id: none` if every row is its own case")
}
