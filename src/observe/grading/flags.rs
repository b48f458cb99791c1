//! `is`: whether a field is one of some values, or a list that holds one.

use crate::input::{Answer, Literal, is_blank};
use crate::policy::AnyOf;
use crate::text::fold;

/// What people put between the items of a list that they type.
const SEPARATORS: &[char] = &[',', ';', '|', '/', '+', '&', '\n', '\r', '\t', '、', '，', '；'];
const WRAPPING: &[char] = &['[', ']', '{', '}', '(', ')', '"', '\'', '.', '!', ':', ' '];
const DENIALS: &[&str] = &["no", "not", "non", "none", "never", "without", "free", "false", "nothing"];

/// Text that may or may not be a list, such as `tone, pii`, gets the bad answer: a yes only if `yes_is_bad`.
/// None for a list that was cut short, and may have held a value.
pub fn find(values: &AnyOf, text: &str, yes_is_bad: bool) -> Option<Answer> {
    if !text.is_empty() && values.matches(text) {
        return Some(Answer::Yes);
    } else if is_blank(text.as_bytes()) {
        return Some(Answer::Blank);
    }
    let may_hold = |text: &str| yes_is_bad && is_in_typed_list(values, text);
    let (is_held, is_cut_short) = match Literal::parse(text) {
        // A labelling tool writes an empty list for a row that no one has looked at.
        Some(Literal::List(items)) if items.is_empty() => return Some(Answer::Blank),
        Some(list) => {
            let items = list.texts();
            let is_elided = items.iter().any(|item| item.starts_with("...") || *item == "object Object");
            (items.iter().any(|item| values.matches(item) || may_hold(item)), is_elided)
        }
        None => {
            (may_hold(text), ["['", "[\"", "{'", "{\"", "[{", "[object "].iter().any(|start| text.starts_with(start)))
        }
    };
    (is_held || !is_cut_short).then_some(Answer::of(is_held))
}

fn is_in_typed_list(values: &AnyOf, text: &str) -> bool {
    let is_value = |piece: &str| {
        let piece = piece.trim_matches(WRAPPING);
        !piece.is_empty() && values.matches(piece)
    };
    let holds_value = |item: &str| {
        let is_denied = item.split_whitespace().any(|word| DENIALS.contains(&fold(word).trim_matches(WRAPPING)));
        is_value(item) || item.split(" and ").any(is_value) || (!is_denied && item.split_whitespace().any(is_value))
    };
    text.split(SEPARATORS).any(holds_value)
}
