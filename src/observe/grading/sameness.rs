//! `same_as`: whether two answers are the same, however a format spells them.

use crate::input::{Literal, number};
use crate::text::same;

pub fn is_same_answer(given: &str, expected: &str) -> bool {
    let as_structures = || Some(is_same_structure(&Literal::parse(given)?, &Literal::parse(expected)?));
    is_same_text(given, expected) || (is_structure(given) && is_structure(expected) && as_structures().unwrap_or(false))
}

/// Round brackets do not count: `(1, 2)` and `[1, 2]` may be two intervals.
fn is_structure(text: &str) -> bool {
    text.starts_with(['[', '{'])
}

fn is_same_text(given: &str, expected: &str) -> bool {
    given == expected || same(without_last_zeros(given), without_last_zeros(expected))
}

/// `3.50` is `3.5`. Going through a float would also make two long ids the same.
fn without_last_zeros(text: &str) -> &str {
    let is_decimal = text.contains('.') && number(text.as_bytes(), false).is_some() && !text.contains(['e', 'E']);
    if is_decimal { text.trim_end_matches('0').trim_end_matches('.') } else { text }
}

/// The order of an object's members does not count. Nor does a null one, which Parquet adds where JSON has none.
fn is_same_structure(given: &Literal, expected: &Literal) -> bool {
    match (given, expected) {
        (Literal::Null, Literal::Null) => true,
        (Literal::Text(given), Literal::Text(expected)) => is_same_text(given, expected),
        (Literal::List(given), Literal::List(expected)) if given.len() == expected.len() => {
            given.iter().zip(expected).all(|(given, expected)| is_same_structure(given, expected))
        }
        _ => match members(given).zip(members(expected)) {
            Some((given, expected)) if given.len() == expected.len() => {
                given.iter().zip(expected).all(|(a, b)| a.0 == b.0 && is_same_structure(&a.1, &b.1))
            }
            _ => false,
        },
    }
}

/// An object's members that are not null, by name. An empty object is parsed as an empty list.
fn members(literal: &Literal) -> Option<Vec<&(String, Literal)>> {
    match literal {
        Literal::Object(members) => {
            let mut members: Vec<_> = members.iter().filter(|(_, value)| *value != Literal::Null).collect();
            members.sort_by_key(|(name, _)| name);
            Some(members)
        }
        Literal::List(items) if items.is_empty() => Some(Vec::new()),
        _ => None,
    }
}
