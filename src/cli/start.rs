//! `evalgate split` and `evalgate init`.

use std::path::{Path, PathBuf};

use anyhow::Result;
use clap::Args;

use super::Listing;
use crate::git::Git;
use crate::input::{Folder, Input, JoinedFiles, Layout, TextEncoding, tidy};
use crate::output;
use crate::report::figures::picture;
use crate::report::terminal::{BOLD, DIM, PLAIN, left, name, paint, right, table};
use crate::report::words::NO_OVERALL_SCORE;
use crate::start::init::{self, Places};
use crate::start::split::{CellRate, Split};
use crate::start::{self, Hints};
use crate::text::{counted, json, number, percent, printable};

/// Files of rows, and where the rows are in them.
#[derive(Args)]
pub struct FileArgs {
    /// JSON Lines, JSON, CSV, TSV, xlsx, Parquet, or an eval tool's own file; globs work too, and - is a pipe
    #[arg(required = true, value_name = "FILE")]
    files: Vec<String>,
    /// The list that holds the rows of a JSON document; give it again for another
    #[arg(long, value_name = "PATH")]
    rows: Vec<String>,
    /// The sheet of a workbook; give it again for another
    #[arg(long, value_name = "NAME")]
    sheet: Vec<String>,
    /// For text that is not UTF-8, such as windows-1252 or gbk
    #[arg(long, value_name = "NAME", value_parser = |name: &str| crate::policy::encoding(name).ok_or(crate::policy::ENCODING_HELP))]
    encoding: Option<TextEncoding>,
    /// Take more fields for each row from this file
    #[arg(long, value_name = "FILE")]
    join: Option<String>,
    /// The field that the joined file shares with the rows
    #[arg(long, value_name = "FIELD", default_value = "case_id", requires = "join")]
    key: String,
}

impl FileArgs {
    pub fn input(&self) -> Result<Input> {
        let find = |globs: &[String]| Folder::find_arguments(globs).map_err(|problem| problem.help("check the path"));
        let joined = self.join.as_ref().map(|file| find(std::slice::from_ref(file))).transpose()?;
        Ok(Input {
            sources: find(&self.files)?,
            layout: Layout {
                format: None,
                rows: self.rows.clone(),
                sheets: self.sheet.clone(),
                encoding: self.encoding,
            },
            join: joined.map(|sources| JoinedFiles { sources, key: self.key.clone() }),
        })
    }
}

#[derive(Args)]
struct HintArgs {
    /// The fields to split by, such as channel,intent
    #[arg(long, value_name = "FIELDS", value_delimiter = ',')]
    by: Vec<String>,
    /// The fields that name a case, or `none`
    #[arg(long, value_name = "FIELDS", value_delimiter = ',')]
    id: Vec<String>,
    /// The field that says whether a row is correct
    #[arg(long, value_name = "FIELD")]
    outcome: Option<String>,
    /// The outcome is a score, and this much is correct
    #[arg(long, value_name = "N", allow_negative_numbers = true)]
    at_least: Option<f64>,
    /// With `all`, one bad repeat makes its case bad
    #[arg(long, value_parser = ["mean", "all"], default_value = "mean")]
    repeats: String,
}

impl From<HintArgs> for Hints {
    fn from(HintArgs { by, id, outcome, at_least, repeats }: HintArgs) -> Self {
        Hints { by, id, outcome, at_least, every_repeat: repeats == "all" }
    }
}

#[derive(Args)]
pub struct SplitArgs {
    #[command(flatten)]
    hints: HintArgs,
    #[command(flatten)]
    files: FileArgs,
    #[arg(long, value_enum, default_value = "text")]
    format: Listing,
}

pub fn split(args: SplitArgs) -> Result<u8> {
    args.format.print(&start::split::split(&args.files.input()?, &args.hints.into())?, split_text)
}

fn split_text(split: &Split) -> String {
    let header =
        split.by.iter().map(|field| left(BOLD, field)).chain(["correct", "rate"].map(|title| right(BOLD, title)));
    let row = |own: &CellRate| {
        let figures = [
            right(PLAIN, format!("{}/{}", number(own.count), number(own.cases as f64))),
            right(PLAIN, own.rate.map(percent).unwrap_or_default()),
            left(PLAIN, picture(own.rate, (own.lower, own.upper), None)),
            left(DIM, format!("{}–{}", percent(own.lower).trim_end_matches('%'), percent(own.upper))),
            left(DIM, if own.pending > 0 { format!("{} pending", number(own.pending as f64)) } else { String::new() }),
        ];
        own.cell.0.iter().map(|(_, value)| name(value)).chain(figures).collect()
    };
    let rows: Vec<Vec<_>> = [header.chain([left(DIM, "0%           100%"), left(BOLD, "95% interval")]).collect()]
        .into_iter()
        .chain(split.cells.iter().map(row))
        .collect();
    let id = if split.id.is_empty() {
        "Every row is a case".to_owned()
    } else {
        format!("A case is one `{}`", split.id.join(", "))
    };
    let left_out = if split.left_out > 0 {
        format!(" {} left out as a totals line, a skipped test or an older run.", counted(split.left_out, "row"))
    } else {
        String::new()
    };
    let footer = [
        format!("{id}, and the outcome is `{}`.{left_out}", split.outcome),
        format!("{NO_OVERALL_SCORE} `evalgate init` writes a policy."),
    ];
    format!("{}\n{}", table(&rows), footer.map(|line| paint(DIM, &line) + "\n").concat())
}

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
    let (path, folder): (Vec<_>, Vec<_>) =
        (path.split('/').collect(), folder.trim_end_matches('/').split('/').collect());
    let shared = path.iter().zip(&folder).take_while(|(a, b)| a == b).count();
    Ok([&vec![".."; folder.len() - shared][..], &path[shared..]].concat().join("/"))
}

pub fn init(args: InitArgs) -> Result<u8> {
    output::refuse_existing([args.policy.as_path()].into_iter())?;
    let (folder, here) = (Folder::of(&args.policy).0, Path::new("."));
    let root =
        Git::open(here).map_or(here.to_owned(), |git| "../".repeat(git.prefix.matches('/').count()).into()).join(".");
    let (workflow, schema) = (root.join(".github/workflows/evalgate.yml"), root.join(".github/evalgate.schema.json"));
    let from_policy = |file: &String| relative(Path::new(file), &folder);
    let results = args.files.files.iter().map(from_policy).collect::<Result<_>>()?;
    let places = Places {
        folder: &folder,
        results,
        join: args.files.join.as_ref().map(from_policy).transpose()?,
        schema: relative(&schema, &folder)?,
    };
    let policy = init::policy(&args.files.input()?, &args.hints.into(), &places)?;
    let (workflow_text, schema_text) =
        (init::workflow(&relative(&args.policy, &root)?), json(&crate::policy::schema()));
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
    let owner = if init::ACTION_REPOSITORY.is_none() {
        "In the workflow, replace OWNER with the account that hosts evalgate.\n"
    } else {
        ""
    };
    output::print(&format!(
        "{policy}\n{}{}{owner}Next: check the guesses, then run `evalgate check{flag}`.\n",
        said("Wrote", &new),
        said("Kept the existing", &kept)
    ))?;
    Ok(0)
}
