//! What a field's text means: yes, no, a number, or nothing.

use crate::problem::{Problem, Result};
use crate::text::{fold, quoted};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Answer {
    Yes,
    No,
    Blank,
}

const YES: &[&str] = &[
    "true",
    "yes",
    "y",
    "t",
    "pass",
    "passed",
    "correct",
    "success",
    "succeeded",
    "ok",
    "right",
    "good",
    "✓",
    "✔",
    "✔️",
    "✅",
    "wahr",
    "vrai",
    "verdadero",
    "verdadeiro",
    "vero",
    "ja",
    "oui",
    "sí",
    "是",
    "正确",
    "通过",
];
const NO: &[&str] = &[
    "false",
    "no",
    "n",
    "f",
    "fail",
    "failed",
    "failure",
    "incorrect",
    "wrong",
    "bad",
    "✗",
    "✘",
    "❌",
    "falsch",
    "faux",
    "falso",
    "nein",
    "non",
    "否",
    "错误",
    "不通过",
];
const UNANSWERED: &[&str] =
    &["none", "na", "-", "–", "—", "?", "skip", "skipped", "pending", "tbd", "todo", "unlabelled", "unlabeled"];

/// The ways that tools and spreadsheets write a missing value.
#[inline]
pub fn is_blank(text: &[u8]) -> bool {
    text.len() <= 4
        && ["", "null", "nan", "n/a", "#n/a", "<na>", "nat", "\u{a0}"]
            .iter()
            .any(|blank| text.eq_ignore_ascii_case(blank.as_bytes()))
}

/// The commonest spellings of yes and no.
#[inline(always)]
pub fn plain_answer(text: &[u8]) -> Option<bool> {
    match text {
        b"true" | b"1" | b"True" | b"pass" => Some(true),
        b"false" | b"0" | b"False" | b"fail" => Some(false),
        _ => None,
    }
}

/// None for a text that is neither yes, no nor blank.
pub fn answer(text: &[u8]) -> Option<Answer> {
    if text.is_empty() || text.len() > 30 {
        return text.is_empty().then_some(Answer::Blank);
    }
    let word = &fold(str::from_utf8(text).ok()?);
    let among = |words: &[&str]| words.iter().any(|known| known == word);
    match number(word.as_bytes(), true) {
        Some(1.0) => Some(Answer::Yes),
        Some(0.0) => Some(Answer::No),
        _ if among(YES) => Some(Answer::Yes),
        _ if among(NO) => Some(Answer::No),
        _ => (is_blank(word.as_bytes()) || among(UNANSWERED)).then_some(Answer::Blank),
    }
}

/// A finite number: `0.7`, `70%`, `0,7` or `1,234.5`. None for `1,234`, unless commas are known to be decimal points.
pub fn number(text: &[u8], decimal_comma: bool) -> Option<f64> {
    let text = str::from_utf8(text).ok()?;
    let dressed = || {
        let text = fold(text);
        let (digits, exponent) = text.strip_suffix('%').map_or((&*text, ""), |digits| (digits.trim_end(), "e-2"));
        let digits = match (digits.rfind(','), digits.rfind('.')) {
            (None, _) => digits.to_owned(),
            (Some(comma), Some(point)) if comma < point => digits.replace(',', ""),
            (Some(_), Some(_)) => digits.replace('.', "").replace(',', "."),
            (Some(_), None) if digits.matches(',').count() > 1 => digits.replace(',', ""),
            (Some(comma), None) if decimal_comma || digits.len() - comma != 4 || digits.starts_with("0,") => {
                digits.replace(',', ".")
            }
            (Some(_), None) => return None,
        };
        format!("{digits}{exponent}").parse().ok()
    };
    let could_be = text.len() < 40 && text.chars().any(char::is_numeric);
    could_be.then(|| text.parse().ok().or_else(dressed)).flatten().filter(|number: &f64| number.is_finite())
}

/// `field`'s value as text.
pub fn utf8<'a>(value: &'a [u8], field: &str) -> Result<&'a str> {
    str::from_utf8(value).map_err(|_| {
        Problem::data(format!(
            "{} is {}, which is not UTF-8 text",
            quoted(field),
            quoted(String::from_utf8_lossy(value))
        ))
        .help("save the file as UTF-8; Excel calls that \"CSV UTF-8\"")
    })
}

/// A count, where `1,234` can only be a thousand and more; so can `1.234` in a table with decimal commas.
pub fn count(text: &[u8], decimal_comma: bool) -> Option<f64> {
    let groups: Vec<&[u8]> = text.split(|byte| *byte == b',' || (decimal_comma && *byte == b'.')).collect();
    let is_grouped = groups[1..].iter().all(|group| group.len() == 3) && !text.starts_with(b"0");
    if is_grouped { number(&groups.concat(), false) } else { number(text, decimal_comma) }
}
