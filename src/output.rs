//! Writing results, so that a failure to write is never mistaken for success and never leaves half a file.

use std::io::{ErrorKind, Write};
use std::path::Path;

use anyhow::{Context, Result, bail};

use crate::input::Folder;

/// A reader that stops early, as `head` does, has had what it wanted.
pub fn print(text: &str) -> Result<()> {
    let mut out = anstream::stdout().lock();
    // Text without colour skips the pass that would strip it.
    let written = if text.contains('\x1b') {
        out.write_all(text.as_bytes())
    } else {
        std::io::stdout().write_all(text.as_bytes())
    };
    match written.and_then(|()| out.flush()) {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => Err(error).context("the output cannot be written"),
        _ => Ok(()),
    }
}

/// Nothing can be done about a closed stderr.
pub fn complain(text: &str) {
    let _ = anstream::stderr().write_all(text.as_bytes());
}

/// Replaces `path` whole or not at all.
pub fn replace(path: &Path, bytes: &[u8]) -> Result<()> {
    let write = || -> Result<()> {
        // A device or a pipe cannot be renamed over, and a link should stay a link.
        if path.metadata().is_ok_and(|existing| !existing.is_file()) || path.starts_with("/dev") {
            return Ok(std::fs::OpenOptions::new().append(true).open(path)?.write_all(bytes)?);
        }
        let target = path.canonicalize().unwrap_or_else(|_| path.to_owned());
        Ok(staged(&target, bytes)?.persist(&target).map(drop)?)
    };
    write().with_context(|| format!("{} cannot be written", path.display()))
}

/// Writes files that must all be new, or none of them.
pub fn create_all(files: &[(&Path, &[u8])]) -> Result<()> {
    refuse_existing(files.iter().map(|(path, _)| *path))?;
    let cannot = |path: &Path| format!("{} cannot be written", path.display());
    let staged = files
        .iter()
        .map(|(path, bytes)| staged(path, bytes).with_context(|| cannot(path)))
        .collect::<Result<Vec<_>>>()?;
    staged
        .into_iter()
        .zip(files)
        .try_for_each(|(file, (path, _))| file.persist_noclobber(path).map(drop).with_context(|| cannot(path)))
}

pub fn refuse_existing<'a>(mut paths: impl Iterator<Item = &'a Path>) -> Result<()> {
    if let Some(path) = paths.find(|path| path.symlink_metadata().is_ok()) {
        bail!("{} exists, and evalgate never overwrites it; choose another name, or move it", path.display());
    }
    Ok(())
}

fn staged(path: &Path, bytes: &[u8]) -> std::io::Result<tempfile::NamedTempFile> {
    let folder = Folder::of(path).0;
    std::fs::create_dir_all(&folder)?;
    // Made by `File`, it gets the usual permissions instead of a temporary file's private ones.
    let mut file = tempfile::Builder::new().make_in(folder, |path| std::fs::File::create_new(path))?;
    file.write_all(bytes)?;
    Ok(file)
}
