//! Copies the wanted fields of a JSON value into a row, and skips the rest.

use jiter::{Jiter, JiterResult, Peek};

use crate::input::Row;
use crate::input::names::Key;

/// Reads the next value as the content of `key`.
#[inline]
pub fn project(jiter: &mut Jiter, key: Key, row: &mut Row) -> JiterResult<()> {
    let peek = jiter.peek()?;
    value(jiter, peek, key, row)
}

#[inline]
fn value(jiter: &mut Jiter, peek: Peek, key: Key, row: &mut Row) -> JiterResult<()> {
    let start = jiter.current_index();
    let is_filled = !row.names.fills(key).is_empty();
    match peek {
        Peek::String if is_filled => return jiter.known_str().map(|text| row.set(key, text.as_bytes())),
        Peek::Null | Peek::NaN if is_filled => return jiter.known_skip(peek).map(|()| row.set(key, b"")),
        // A survey lists an object's fields, not the object.
        Peek::Object if row.names.leads_on(key) && row.names.is_open() => return members(jiter, key, row),
        Peek::Object if row.names.leads_on(key) => members(jiter, key, row)?,
        Peek::Array if row.names.leads_on(key) && !row.names.is_open() => items(jiter, key, row)?,
        _ => jiter.known_skip(peek)?,
    }
    if is_filled {
        row.set(key, jiter.slice_to_current(start));
    }
    Ok(())
}

fn members(jiter: &mut Jiter, parent: Key, row: &mut Row) -> JiterResult<()> {
    let mut next = jiter.known_object()?.map(|name| row.names.after(parent, parent, name.as_bytes()));
    while let Some(key) = next {
        project(jiter, key, row)?;
        next = jiter.next_key()?.map(|name| row.names.after(parent, key, name.as_bytes()));
    }
    Ok(())
}

fn items(jiter: &mut Jiter, parent: Key, row: &mut Row) -> JiterResult<()> {
    let (mut next, mut index) = (jiter.known_array()?, 0);
    while let Some(peek) = next {
        let key = row.names.child(parent, index.to_string().as_bytes());
        value(jiter, peek, key, row)?;
        (next, index) = (jiter.array_step()?, index + 1);
    }
    Ok(())
}
