//! What needs no token: the log, annotations, the job summary and outputs.

use std::io::Write;
use std::path::Path;

use anyhow::{Context, Result};
use serde_json::json;

use super::event::variable;
use crate::code::Code;
use crate::input::tidy;
use crate::report::Report;
use crate::report::v1::{DecisionName, FindingEntry, VerdictName};
use crate::text::{list, shortened};

/// The runner shows ten of each level for a step. One is kept for a warning about posting.
const SHOWN_PER_LEVEL: usize = 9;

#[derive(Clone, Copy, PartialEq)]
pub enum Level {
    Error,
    Warning,
}

pub struct Annotation {
    pub level: Level,
    pub title: String,
    pub message: String,
    /// The path from the repository's root, and the line.
    pub place: Option<(String, u64)>,
}

/// GitHub masks secrets in the log, but not in what is sent to its API.
pub fn redacted(text: &str) -> String {
    variable("EVALGATE_TOKEN")
        .filter(|token| token.len() >= 8)
        .map_or(text.to_owned(), |token| text.replace(&token, "***"))
}

fn print(text: &str) {
    // The runner obeys `##[command]` anywhere in a line. The log is not the gate, so losing it changes nothing.
    let _ = std::io::stdout().write_all(redacted(text).replace("##[", "## [").as_bytes());
}

/// Prints text that a pull request has a say in, so that no line of it is a workflow command.
pub fn log(text: &str) {
    let plain = anstream::adapter::strip_str(text).to_string();
    print(
        &plain
            .lines()
            .map(|line| format!("{}{line}\n", if line.trim_start().starts_with("::") { "· " } else { "" }))
            .collect::<String>(),
    );
}

impl Annotation {
    pub fn general(level: Level, message: String) -> Self {
        Self { level, title: "evalgate".to_owned(), message, place: None }
    }

    pub fn print(&self) {
        let data = |text: &str| text.replace('%', "%25").replace('\r', "%0D").replace('\n', "%0A");
        let property = |text: &str| data(text).replace(':', "%3A").replace(',', "%2C");
        let place =
            self.place.as_ref().map(|(file, line)| format!("file={},line={line},", property(file))).unwrap_or_default();
        let level = if self.level == Level::Error { "error" } else { "warning" };
        print(&format!(
            "::{level} {place}title={}::{}\n",
            property(&self.title),
            data(&shortened(&self.message, 3_000))
        ));
    }
}

/// One for each finding that blocks or fails. `folder` holds the policy.
pub fn annotations(report: &Report, folder: &str) -> Vec<Annotation> {
    let annotation = |finding: &FindingEntry| {
        let own_file = finding.file.as_deref().filter(|file| *file != report.policy);
        let file = own_file.or(report.policy.rsplit('/').next()).unwrap_or_default();
        let subject = finding.subject.as_ref().map(|subject| format!("{subject}: ")).unwrap_or_default();
        let message = if report.verdict == VerdictName::Error {
            finding.message.clone()
        } else {
            format!("{subject}{}", finding.in_full())
        };
        Annotation {
            level: if finding.blocking { Level::Error } else { Level::Warning },
            title: format!("evalgate {}", finding.code),
            message: finding.next.iter().fold(message, |message, next| format!("{message} {next}")),
            place: finding
                .line
                .or(own_file.is_none().then_some(1))
                .map(|line| (tidy(&format!("{folder}{file}")), line)),
        }
    };
    let mut annotations: Vec<_> = report
        .findings
        .iter()
        .filter(|finding| finding.blocking || finding.code == Code::GateFailed)
        .map(annotation)
        .collect();
    if report.exit_code == 3 {
        let holding = report
            .channels
            .iter()
            .filter(|channel| channel.decision != DecisionName::Ramp)
            .map(|channel| format!("{}: {}", channel.name, channel.next));
        let way_out = report.way_out.as_ref().map(|way| format!(" {way}")).unwrap_or_default();
        annotations.insert(
            0,
            Annotation::general(Level::Error, format!("{} {}{way_out}", report.meaning(), list(holding, 5))),
        );
    }
    annotations
}

/// Prints as many as the runner shows, and returns the rest for the check run to carry.
pub fn annotate(annotations: Vec<Annotation>) -> Vec<Annotation> {
    let mut printed = [0; 2];
    let is_left = |annotation: &Annotation| {
        printed[annotation.level as usize] += 1;
        let has_room = printed[annotation.level as usize] <= SHOWN_PER_LEVEL;
        if has_room {
            annotation.print();
        }
        !has_room
    };
    annotations.into_iter().filter(is_left).collect()
}

/// Adds to one of the runner's files, if it has set that variable.
pub fn append(name: &str, text: &str) -> Result<()> {
    let Some(path) = variable(name) else { return Ok(()) };
    let written = std::fs::OpenOptions::new()
        .create(true)
        .append(true)
        .open(path)
        .and_then(|mut file| file.write_all(redacted(text).as_bytes()));
    written.with_context(|| format!("{name} cannot be written"))
}

/// JSON keeps each value on one line, so no name can forge another output.
pub fn set_outputs(report: &Report, folder: &Path) -> Result<()> {
    let channels = report.channels.iter().map(|own| {
        (own.name.clone(), json!({"decision": own.decision, "current": own.current, "allowed": own.allowed}))
    });
    let channels = serde_json::Value::Object(channels.collect());
    let [json, html] = ["report.json", "report.html"].map(|name| folder.join(name));
    append(
        "GITHUB_OUTPUT",
        &format!(
            "verdict={}\nchannels={channels}\nreport={}\nhtml={}\n",
            report.verdict,
            json.display(),
            html.display()
        ),
    )
}
