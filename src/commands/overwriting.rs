//! Which existing files `--output` may replace.

use std::io::Read;
use std::path::Path;

use anyhow::{Result, bail};

use crate::check::Check;
use crate::input::{Folder, Input, Source, Survey, Tree};
use crate::output;
use crate::report::v1::{Report, VerdictName};

/// A slip in `--output` must not cost the policy or any results.
pub fn refuse_input(path: &Path, check: &Check, report: &Report) -> Result<()> {
    if output::is_a_stream(path) || !path.exists() {
        return Ok(());
    }
    let folder: &dyn Tree = &check.folder();
    let policy = check.load().ok();
    let mut inputs = policy.as_ref().map(|policy| policy.files(folder)).unwrap_or_default();
    // `covers: ["**"]` takes in the last report too.
    let covers = policy.iter().flat_map(|policy| policy.results.covers.iter().flatten()).filter(|_| !is_a_report(path));
    inputs.extend(covers.flat_map(|glob| folder.matching(glob).unwrap_or_default()).filter(|source| source.size() > 0));
    inputs.extend(folder.matching(crate::runs::lock::FILE_NAME).unwrap_or_default());
    inputs.extend(
        check
            .base
            .results
            .iter()
            .flat_map(|glob| Folder::find_arguments(std::slice::from_ref(glob)).unwrap_or_default()),
    );
    let mut paths = inputs.iter().filter_map(Source::path).chain([&*check.policy]);
    if paths.any(|input| same_file::is_same_file(input, path).unwrap_or(false)) {
        bail!("{} is one of the gate's own inputs; give --output another name", path.display());
    }
    // A run that went wrong cannot say what its results are, so it replaces nothing that could be some.
    if report.verdict == VerdictName::Error && !is_a_report(path) && may_hold_rows(path) {
        bail!("{} may be one of the gate's own inputs, so it is kept; give --output another name", path.display());
    }
    Ok(())
}

/// Whether the file starts as one of evalgate's own reports does.
fn is_a_report(path: &Path) -> bool {
    let mut start = Vec::new();
    let _ = std::fs::File::open(path).and_then(|file| file.take(1 << 20).read_to_end(&mut start));
    let start = String::from_utf8_lossy(&start);
    let is_json = start.starts_with("{\n  \"version\": 1,\n  \"verdict\"");
    let is_junit = start.starts_with("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites name=\"")
        && (start.contains(": threshold on ")
            || start.contains(": red line on ")
            || start.contains("classname=\"evalgate\""));
    let is_text = start.lines().take(4).any(|line| line.ends_with(" (gating)")) || start.starts_with("error[");
    is_json || is_junit || is_text || start.starts_with("### ") || start.starts_with("<!doctype html>")
}

fn may_hold_rows(path: &Path) -> bool {
    let is_empty = path.metadata().is_ok_and(|file| file.len() == 0);
    let survey =
        Folder::find_arguments(&[path.to_string_lossy().into_owned()]).and_then(|file| Survey::of(&Input::of(file), 1));
    !is_empty && !survey.is_ok_and(|survey| survey.rows == 0)
}
