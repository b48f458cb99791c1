//! `evalgate sample`: the next batch to label, drawn from a traffic export.

mod batch;
mod columns;
mod export;
mod manifest;
mod quotas;
mod sheet;
mod text;

use std::path::{Path, PathBuf};

use anyhow::Result;
use clap::Args;

use super::ListingArgs;
use super::arguments::FileArgs;
use crate::output;
use crate::policy::Policy;
use crate::report::terminal::{PLAIN, paint};
use crate::text::json;
use batch::Request;
use manifest::{CellDraw, Manifest};
use sheet::SheetFormat;

#[derive(Args)]
pub struct SampleArgs {
    /// The labelling sheet to write: .csv, .xlsx or .jsonl [default: sample-DATE.csv]
    #[arg(long, short, value_name = "FILE")]
    output: Option<PathBuf>,
    /// The manifest to write [default: the sheet's name, ending in .manifest.json]
    #[arg(long, value_name = "FILE")]
    manifest: Option<PathBuf>,
    /// The most rows to take from a red-line cell
    #[arg(long, value_name = "N", default_value_t = 150)]
    cap: u64,
    /// Draw N rows in the traffic's own mix, instead of what the plan asks for
    #[arg(long, value_name = "N", conflicts_with = "cap")]
    proportional: Option<u64>,
    /// Carry only these columns, besides those that the policy reads
    #[arg(long, value_name = "FIELDS", value_delimiter = ',')]
    columns: Vec<String>,
    /// Also write each cell's count to this new file, for `eval_set.traffic`
    #[arg(long, value_name = "FILE")]
    traffic: Option<PathBuf>,
    #[command(flatten)]
    export: FileArgs,
    #[command(flatten)]
    common: ListingArgs,
}

pub fn run(args: SampleArgs) -> Result<u8> {
    let check = args.common.policy.check();
    let policy = check.load()?;
    let sheet = args.output.unwrap_or_else(|| format!("sample-{}.csv", policy.day_of(check.now)).into());
    let format = SheetFormat::of(&sheet)?;
    let manifest_path = args.manifest.unwrap_or_else(|| sheet.with_extension("manifest.json"));
    output::refuse_existing([&sheet, &manifest_path].into_iter().chain(&args.traffic).map(PathBuf::as_path))?;

    let given_seed = std::env::var("EVALGATE_SEED").ok().filter(|seed| !seed.is_empty());
    let seed = given_seed.clone().map_or_else(random_seed, Ok)?;
    let mut export = args.export.input()?;
    export.layout.encoding = export.layout.encoding.or(policy.results.layout.encoding);
    let request = Request {
        export: &export,
        cap: args.cap,
        proportional: args.proportional,
        columns: &args.columns,
        seed: &seed,
        now: check.now,
    };
    let sample = batch::draw(&policy, &check.folder(), &request)?;

    let mut files = Vec::new();
    if !sample.rows.is_empty() {
        files.push((sheet, format.write(&sample.header, &sample.rows)?));
        files.push((manifest_path, json(&sample.manifest).into_bytes()));
    }
    if let Some(path) = args.traffic {
        let counts = traffic_file(&policy, &sample.manifest, SheetFormat::of(&path)?)?;
        files.push((path, counts));
    }
    let files: Vec<(&Path, &[u8])> = files.iter().map(|(path, bytes)| (path.as_path(), bytes.as_slice())).collect();
    output::create_all(&files)?;

    if given_seed.is_none() && !sample.rows.is_empty() {
        output::complain(&format!(
            "The seed is stored nowhere. To repeat this draw, keep it secret and set EVALGATE_SEED={seed}\n"
        ));
    }
    let wrote = |path: &Path| paint(PLAIN, &format!("Wrote {}", path.display())) + "\n";
    let written: String = files.iter().map(|(path, _)| wrote(path)).collect();
    args.common.format.print(&sample.manifest, |manifest| text::render(manifest) + &written)
}

fn random_seed() -> Result<String> {
    Ok(format!("{:016x}{:016x}", getrandom::u64()?, getrandom::u64()?))
}

/// Each cell's count, as `eval_set.traffic` reads it.
fn traffic_file(policy: &Policy, manifest: &Manifest, format: SheetFormat) -> Result<Vec<u8>> {
    let strata = policy.strata.iter().map(|stratum| stratum.name.to_string());
    let header: Vec<String> = strata.chain(["count".to_owned()]).collect();
    let row = |own: &CellDraw| {
        let values = own.cell.0.iter().map(|(_, value)| value.to_string());
        values.chain([own.frame.rows.to_string()]).collect()
    };
    format.write(&header, &manifest.cells.iter().map(row).collect::<Vec<_>>())
}
