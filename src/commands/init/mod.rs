//! `evalgate init`: a policy, a workflow and a schema, from a results file.

mod draft;

use std::path::{Path, PathBuf};

use anyhow::Result;
use clap::Args;

use super::arguments::{FileArgs, HintArgs};
use crate::git::Git;
use crate::input::{Folder, Input, tidy};
use crate::output;
use crate::text::{json, printable};
use draft::Places;

#[derive(Args)]
pub struct InitArgs {
    #[command(flatten)]
    hints: HintArgs,
    #[command(flatten)]
    files: FileArgs,
    /// The policy to write
    #[arg(long, short, value_name = "FILE", default_value = "evalgate.yml")]
    policy: PathBuf,
}

/// `path` as seen from `folder`.
fn relative(path: &Path, folder: &Path) -> Result<String> {
    let [path, folder] =
        [std::path::absolute(path)?, std::path::absolute(folder)?].map(|path| tidy(&path.to_string_lossy()));
    let path: Vec<_> = path.split('/').collect();
    let folder: Vec<_> = folder.trim_end_matches('/').split('/').collect();
    let shared = path.iter().zip(&folder).take_while(|(a, b)| a == b).count();
    Ok([&vec![".."; folder.len() - shared][..], &path[shared..]].concat().join("/"))
}

/// The default branch, if git ignores the results.
fn branch_to_save_on(git: &Git, results: &Input) -> Option<String> {
    let ignored = git.ignored().ok()?;
    let is_ignored = |name: &str| relative(Path::new(name), Path::new(".")).is_ok_and(|name| ignored.holds(&name));
    if !results.sources.iter().all(|source| is_ignored(&source.name)) {
        return None;
    }
    let of_origin = git.text(&["symbolic-ref", "--short", "refs/remotes/origin/HEAD"]).ok();
    let usual = || {
        ["main", "master"]
            .into_iter()
            .find(|name| git.commit(&format!("refs/heads/{name}")).is_some())
            .map(str::to_owned)
    };
    let current = || git.text(&["symbolic-ref", "--short", "HEAD"]).ok();
    let branch =
        of_origin.and_then(|name| name.strip_prefix("origin/").map(str::to_owned)).or_else(usual).or_else(current);
    Some(branch.unwrap_or("main".to_owned()))
}

pub fn run(args: InitArgs) -> Result<u8> {
    output::refuse_existing([args.policy.as_path()].into_iter())?;
    let folder = Folder::of(&args.policy).0;
    let here = Path::new(".");
    let root =
        Git::open(here).map_or(here.to_owned(), |git| "../".repeat(git.prefix.matches('/').count()).into()).join(".");
    let workflow = root.join(".github/workflows/evalgate.yml");
    let schema = root.join(".github/evalgate.schema.json");
    let from_policy = |file: &String| relative(Path::new(file), &folder);
    let results = args.files.files.iter().map(from_policy).collect::<Result<_>>()?;
    let places = Places {
        folder: &folder,
        results,
        join: args.files.join.as_ref().map(from_policy).transpose()?,
        schema: relative(&schema, &folder)?,
    };
    let input = args.files.input()?;
    let policy = draft::policy(&input, &args.hints.into(), &places)?;
    let saving_branch = Git::open(here).ok().and_then(|git| branch_to_save_on(&git, &input));
    let workflow_text = draft::workflow(&relative(&args.policy, &root)?, saving_branch.as_deref());
    let schema_text = json(&crate::policy::schema());
    let files = [
        (args.policy.as_path(), policy.as_bytes()),
        (&workflow, workflow_text.as_bytes()),
        (&schema, schema_text.as_bytes()),
    ];
    let (new, kept): (Vec<_>, Vec<_>) = files.into_iter().partition(|(path, _)| !path.exists());
    output::create_all(&new)?;
    let said = |verb: &str, files: &[(&Path, &[u8])]| {
        files
            .iter()
            .map(|(path, _)| format!("{verb} {}\n", printable(&tidy(&path.to_string_lossy()))))
            .collect::<String>()
    };
    let flag = if args.policy == Path::new("evalgate.yml") {
        String::new()
    } else {
        format!(" --policy {}", args.policy.display())
    };
    let owner = if draft::ACTION_REPOSITORY.is_none() {
        "In the workflow, replace OWNER with the account that hosts evalgate.\n"
    } else {
        ""
    };
    let evals = if saving_branch.is_some() {
        "git ignores the results, so the workflow makes them: put your eval command at its two marks.\n"
    } else {
        ""
    };
    output::print(&format!(
        "{policy}\n{}{}{owner}{evals}Next: check the guesses, then run `evalgate check{flag}`.\n",
        said("Wrote", &new),
        said("Kept the existing", &kept)
    ))?;
    Ok(0)
}
