//! Users' text, made safe to put in Markdown, HTML and XML.

use crate::text::{printable, shortened};

/// Keeps `@name`, `#12` and addresses from becoming mentions and links. A code span alone does not, in email replies.
const ZERO_WIDTH_SPACE: char = '\u{200b}';

/// Text for HTML or XML, between tags or in a quoted attribute.
pub fn xml(text: &str) -> String {
    quick_xml::escape::escape(printable(text)).into_owned()
}

/// A sentence in HTML, with its backticked names as code.
pub fn html(text: &str) -> String {
    with_code(text, xml)
}

/// A sentence in Markdown, fit for a table cell, with its backticked names as code.
pub fn markdown(text: &str) -> String {
    with_code(&shortened(text, 900), markdown_text)
}

/// Every piece is escaped, so a stray backtick can only move the styling.
fn with_code(text: &str, escape: fn(&str) -> String) -> String {
    if text.matches('`').count() % 2 == 1 {
        return escape(text);
    }
    let piece = |(index, piece): (usize, &str)| {
        if index % 2 == 1 { format!("<code>{}</code>", escape(piece)) } else { escape(piece) }
    };
    text.split('`').enumerate().map(piece).collect()
}

fn markdown_text(text: &str) -> String {
    let chars: Vec<char> = printable(text).chars().collect();
    let mut out = String::new();
    for (index, &c) in chars.iter().enumerate() {
        let before = &chars[..index];
        let after = chars.get(index + 1).copied().unwrap_or(' ');
        let follows = |word: &str| {
            before.len() >= word.len()
                && before[before.len() - word.len()..].iter().zip(word.chars()).all(|(a, b)| a.eq_ignore_ascii_case(&b))
        };
        let opens_a_list =
            before.iter().all(char::is_ascii_digit) && (before.is_empty() == matches!(c, '-' | '+' | '='));
        match c {
            '<' => out += "&lt;",
            '>' => out += "&gt;",
            '&' => out += "&amp;",
            '_' if before.last().is_some_and(|c| c.is_alphanumeric()) && after.is_alphanumeric() => out.push(c),
            '\\' | '`' | '*' | '_' | '[' | ']' | '|' | '~' | '$' | '#' | '!' => out.extend(['\\', c]),
            '-' | '+' | '=' | '.' | ')' if opens_a_list => out.extend(['\\', c]),
            '.' if follows("www") => out.extend([ZERO_WIDTH_SPACE, c]),
            _ => out.push(c),
        }
        if matches!(c, '@' | '#')
            || (c == ':' && (after == '/' || after == '+' || after.is_ascii_alphabetic()))
            || (c == '-' && follows("gh"))
        {
            out.push(ZERO_WIDTH_SPACE);
        }
    }
    out
}

/// A fenced block that its content cannot close.
pub fn fenced(language: &str, text: &str) -> String {
    let fence = "`".repeat(text.split(|c| c != '`').map(str::len).max().unwrap_or(0).max(2) + 1);
    // Lines to paste must stay exact, and there an `@` is always inside double quotes.
    let text = if language == "yaml" { text.replace('@', "\\u0040") } else { text.replace('@', "@\u{200b}") };
    format!("{fence}{language}\n{}\n{fence}\n", text.lines().map(printable).collect::<Vec<_>>().join("\n"))
}
