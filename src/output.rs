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

/// Whether `path` is a device, a pipe or one of the process's own streams, and so no file to replace.
pub fn is_a_stream(path: &Path) -> bool {
    // These lead to a regular file when the shell has redirected the stream to one.
    let is_own = ["/dev/stdout", "/dev/stderr", "/dev/fd", "/proc/self/fd"].iter().any(|own| path.starts_with(own));
    is_own || path.metadata().is_ok_and(|existing| !existing.is_file())
}

/// Replaces `path` whole or not at all. It keeps its permissions, and a link stays a link.
pub fn replace(path: &Path, bytes: &[u8]) -> Result<()> {
    let write = || -> Result<()> {
        if is_a_stream(path) {
            return Ok(std::fs::OpenOptions::new().append(true).open(path)?.write_all(bytes)?);
        }
        let target = path.canonicalize().unwrap_or_else(|_| path.to_owned());
        let _held = SignalsHeld::new();
        let file = staged(&target, bytes)?;
        file.persist(&target).map_err(|failed| failed.error)?;
        Ok(())
    };
    write().with_context(|| format!("{} cannot be written", path.display()))
}

/// Writes files that must all be new, or none of them.
pub fn create_all(files: &[(&Path, &[u8])]) -> Result<()> {
    refuse_existing(files.iter().map(|(path, _)| *path))?;
    let cannot = |path: &Path| format!("{} cannot be written", path.display());
    let _held = SignalsHeld::new();
    let stage = |(path, bytes): &(&Path, &[u8])| staged(path, bytes).with_context(|| cannot(path));
    for (file, (path, _)) in files.iter().map(stage).collect::<Result<Vec<_>>>()?.into_iter().zip(files) {
        file.persist_noclobber(path).map_err(|failed| failed.error).with_context(|| cannot(path))?;
    }
    Ok(())
}

pub fn refuse_existing<'a>(mut paths: impl Iterator<Item = &'a Path>) -> Result<()> {
    if let Some(path) = paths.find(|path| path.symlink_metadata().is_ok()) {
        bail!("{} exists, and evalgate never overwrites it; choose another name, or move it", path.display());
    }
    Ok(())
}

/// A temporary file beside `path`, with the permissions that `path` has or would get.
fn staged(path: &Path, bytes: &[u8]) -> std::io::Result<tempfile::NamedTempFile> {
    let folder = Folder::of(path).0;
    std::fs::create_dir_all(&folder)?;
    // Made by `File`, it gets the usual permissions instead of a temporary file's private ones.
    let mut file = tempfile::Builder::new().make_in(folder, |path| std::fs::File::create_new(path))?;
    if let Ok(existing) = path.metadata() {
        file.as_file().set_permissions(existing.permissions())?;
    }
    file.write_all(bytes)?;
    Ok(file)
}

/// While this lives, an interrupt waits, so that a temporary file is always renamed or removed first.
struct SignalsHeld {
    #[cfg(unix)]
    before: Option<nix::sys::signal::SigSet>,
}

impl SignalsHeld {
    fn new() -> Self {
        Self {
            #[cfg(unix)]
            before: nix::sys::signal::SigSet::all().thread_swap_mask(nix::sys::signal::SigmaskHow::SIG_BLOCK).ok(),
        }
    }
}

#[cfg(unix)]
impl Drop for SignalsHeld {
    fn drop(&mut self) {
        let _ = self.before.map(|before| before.thread_set_mask());
    }
}
