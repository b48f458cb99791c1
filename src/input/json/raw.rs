//! JSON that is known to be valid, taken apart only as far as a tool's reader looks.

use std::borrow::Cow;

use jiter::{Jiter, JiterError, JiterErrorType, JiterResult, JsonErrorType};

use crate::problem::Problem;

/// One value's text. A missing value is empty, and behaves as null.
#[derive(Clone, Copy, Debug, Default)]
pub struct Json<'a>(pub &'a [u8]);

#[derive(Debug, Default)]
pub struct Object<'a> {
    pub members: Vec<(String, Json<'a>)>,
}

impl<'a> Json<'a> {
    pub fn next(jiter: &mut Jiter<'a>) -> JiterResult<Self> {
        let peek = jiter.peek()?;
        let start = jiter.current_index();
        jiter.known_skip(peek)?;
        Ok(Json(jiter.slice_to_current(start)))
    }

    /// Checks a whole document, mending half characters on the way.
    pub fn checked(bytes: &'a mut [u8]) -> Result<Self, Problem> {
        while let Err(error) = Json(bytes).parser().next_skip() {
            if !mend(bytes, &error) {
                return Err(malformed(&error));
            }
        }
        Ok(Json(bytes.trim_ascii()))
    }

    pub fn parser(self) -> Jiter<'a> {
        Jiter::new(self.0).with_allow_inf_nan()
    }

    pub fn is_null(self) -> bool {
        matches!(self.0, b"" | b"null" | b"NaN")
    }

    pub fn is_object(self) -> bool {
        self.0.starts_with(b"{")
    }

    pub fn is_string(self) -> bool {
        self.0.starts_with(b"\"")
    }

    /// A string's content, nothing for null, and any other value as written.
    pub fn text(self) -> Cow<'a, str> {
        match self.0 {
            [b'"', inner @ .., b'"'] if !inner.contains(&b'\\') => String::from_utf8_lossy(inner),
            [b'"', ..] => self.parser().next_str().unwrap_or_default().to_owned().into(),
            _ if self.is_null() => "".into(),
            other => String::from_utf8_lossy(other),
        }
    }

    /// The members in order; none if this is not an object.
    pub fn members(self) -> impl Iterator<Item = (String, Json<'a>)> {
        let mut jiter = self.parser();
        let mut name = jiter.next_object().ok().flatten().map(str::to_owned);
        std::iter::from_fn(move || {
            let member = (name.take()?, Json::next(&mut jiter).ok()?);
            name = jiter.next_key().ok().flatten().map(str::to_owned);
            Some(member)
        })
    }

    pub fn object(self) -> Object<'a> {
        Object { members: self.members().collect() }
    }

    pub fn get(self, name: &str) -> Json<'a> {
        self.members().find(|(own, _)| own == name).map(|(_, value)| value).unwrap_or_default()
    }

    /// The items in order; none if this is not a list.
    pub fn items(self) -> impl Iterator<Item = Json<'a>> {
        let mut jiter = self.parser();
        let mut more = jiter.next_array().ok().flatten();
        std::iter::from_fn(move || {
            let item = more.take().and_then(|_| Json::next(&mut jiter).ok())?;
            more = jiter.array_step().ok().flatten();
            Some(item)
        })
    }
}

impl<'a> Object<'a> {
    pub fn get(&self, name: &str) -> Json<'a> {
        self.members.iter().find(|(own, _)| own == name).map(|(_, value)| *value).unwrap_or_default()
    }

    pub fn has(&self, name: &str) -> bool {
        !self.get(name).0.is_empty()
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.members.iter().map(|(name, _)| name.as_str())
    }
}

/// A transcript cut in the middle of an emoji leaves half a surrogate pair, which Python and JavaScript write and
/// jiter refuses. If that is the error, replaces every such half with U+FFFD and returns true.
pub fn mend(bytes: &mut [u8], error: &JiterError) -> bool {
    use JsonErrorType::{LoneLeadingSurrogateInHexEscape, UnexpectedEndOfHexEscape};
    if !matches!(
        error.error_type,
        JiterErrorType::JsonError(LoneLeadingSurrogateInHexEscape | UnexpectedEndOfHexEscape)
    ) {
        return false;
    }
    let unit = |bytes: &[u8], at: usize| {
        u16::from_str_radix(str::from_utf8(bytes.get(at..at + 6)?.strip_prefix(b"\\u")?).ok()?, 16).ok()
    };
    let (mut at, mut mended) = (0, false);
    while let Some(escape) = bytes.get(at..).and_then(|rest| memchr::memchr(b'\\', rest)).map(|found| at + found) {
        at = match (unit(bytes, escape), unit(bytes, escape + 6)) {
            (Some(0xd800..=0xdbff), Some(0xdc00..=0xdfff)) => escape + 12,
            (Some(0xd800..=0xdfff), _) => {
                bytes[escape..escape + 6].copy_from_slice(b"\\ufffd");
                mended = true;
                escape + 6
            }
            _ => escape + 2,
        };
    }
    mended
}

pub fn malformed(error: &JiterError) -> Problem {
    match &error.error_type {
        JiterErrorType::JsonError(JsonErrorType::RecursionLimitExceeded) => {
            Problem::data("this row is nested deeper than the limit of 200 levels").help("flatten it")
        }
        JiterErrorType::JsonError(JsonErrorType::InvalidUnicodeCodePoint) => {
            Problem::data("this row is not UTF-8 text").help("save the file as UTF-8")
        }
        reason => Problem::data(format!("this is not valid JSON: {reason}"))
            .help("the run may have been cut off; mend the row, or run the evals again"),
    }
}
