//! A user's repository in a temporary folder, and what running evalgate in it gives.

use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;

pub const NOW: &str = "2026-07-01T12:00:00Z";
pub const HEADER: &str = "id,time,channel,intent,correct,wrong_action\n";
pub const POLICY: &str = "results: results.csv\nstrata: [channel, intent]\nthresholds:\n  - min: 90%\n";

pub fn repository() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
}

/// Rows for cells such as `web/refund 48/50`: 48 good cases of 50, the bad ones first. `@2026-06-01` dates them.
pub fn rows(cells: &str) -> String {
    let mut text = HEADER.to_owned();
    for cell in cells.split(", ") {
        let (cell, day) = cell.split_once(" @").unwrap_or((cell, "2026-06-20"));
        let (name, counts) = cell.rsplit_once(' ').unwrap();
        let ((channel, intent), (good, cases)) = (name.split_once('/').unwrap(), counts.split_once('/').unwrap());
        let (good, cases): (u32, u32) = (good.parse().unwrap(), cases.parse().unwrap());
        for case in 0..cases {
            let is_bad = case < cases - good;
            text += &format!(
                "{channel}-{intent}-{}-{case},{day},{channel},{intent},{},{is_bad}\n",
                day[5..].replace('-', ""),
                !is_bad
            );
        }
    }
    text
}

pub struct Project {
    folder: tempfile::TempDir,
}

impl Project {
    pub fn empty() -> Self {
        Self { folder: tempfile::tempdir().unwrap() }
    }

    pub fn new(policy: &str, results: &str) -> Self {
        let project = Self::empty();
        project.write("evalgate.yml", policy).write("results.csv", results);
        project
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) -> &Self {
        std::fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        std::fs::write(self.path(name), content).unwrap();
        self
    }

    pub fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.path(name)).unwrap()
    }

    pub fn edit(&self, name: &str, from: &str, to: &str) -> &Self {
        assert!(self.read(name).contains(from), "{name} has no {from}");
        self.write(name, self.read(name).replace(from, to))
    }

    pub fn append(&self, name: &str, text: &str) -> &Self {
        self.write(name, self.read(name) + text)
    }

    /// A command that sees none of the machine's settings, tokens or proxies.
    pub fn command(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        command.current_dir(self.folder.path()).env_clear().env("PATH", std::env::var_os("PATH").unwrap());
        command.env("HOME", self.folder.path()).env("GIT_CONFIG_NOSYSTEM", "1");
        // With a fixed date, the same files make the same commit.
        command.env("GIT_AUTHOR_DATE", NOW).env("GIT_COMMITTER_DATE", NOW);
        command
    }

    pub fn evalgate(&self, arguments: &str) -> Command {
        let mut command = self.command(env!("CARGO_BIN_EXE_evalgate"));
        command.args(arguments.split_whitespace());
        command
    }

    pub fn git(&self, arguments: &str) -> String {
        let run = Run::of(
            self.command("git")
                .args(["-c", "user.name=test", "-c", "user.email=test@example.com"])
                .args(arguments.split(' ')),
        );
        assert_eq!(run.exit, 0, "git {arguments}: {}", run.stderr);
        run.stdout.trim().to_owned()
    }

    pub fn commit(&self) -> String {
        for arguments in ["init -q -b main", "add -A", "commit -q --allow-empty -m change"] {
            self.git(arguments);
        }
        self.git("rev-parse HEAD")
    }

    pub fn run(&self, arguments: &str) -> Run {
        Run::of(&mut self.evalgate(arguments))
    }

    pub fn check(&self, arguments: &str) -> Run {
        self.run(&format!("check --format json --now {NOW} {arguments}"))
    }

    /// Judges the work tree against the last commit.
    pub fn change(&self) -> Run {
        self.check("--base HEAD")
    }
}

#[derive(Debug)]
pub struct Run {
    pub exit: i32,
    pub stdout: String,
    pub stderr: String,
    pub json: Value,
}

impl Run {
    pub fn of(command: &mut Command) -> Run {
        let output = command.output().unwrap();
        let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
        assert!(!stderr.contains("panicked"), "{stderr}");
        Run {
            exit: output.status.code().unwrap(),
            json: serde_json::from_str(&stdout).unwrap_or_default(),
            stdout,
            stderr,
        }
    }

    pub fn list(&self, name: &str) -> &[Value] {
        self.json[name].as_array().unwrap_or_else(|| panic!("no {name}: {}{}", self.stdout, self.stderr))
    }

    /// The codes that block, in alphabetical order.
    pub fn blocking(&self) -> String {
        let blocking = self.list("findings").iter().filter(|finding| finding["blocking"] == true);
        let codes: std::collections::BTreeSet<_> = blocking.map(|finding| finding["code"].as_str().unwrap()).collect();
        codes.into_iter().collect::<Vec<_>>().join(" ")
    }

    pub fn finding(&self, code: &str) -> Option<&Value> {
        self.list("findings").iter().find(|finding| finding["code"] == code)
    }

    pub fn messages(&self) -> String {
        self.list("findings").iter().map(|finding| finding["message"].as_str().unwrap()).collect::<Vec<_>>().join("\n")
    }

    #[track_caller]
    pub fn gate(&self, label: &str) -> &Value {
        self.list("gates")
            .iter()
            .find(|gate| gate["label"] == label)
            .unwrap_or_else(|| panic!("no gate {label}: {}", self.stdout))
    }

    /// `app ramp, web hold`.
    pub fn decisions(&self) -> String {
        let each = self
            .list("channels")
            .iter()
            .map(|own| format!("{} {}", own["name"].as_str().unwrap(), own["decision"].as_str().unwrap()));
        each.collect::<Vec<_>>().join(", ")
    }

    /// Each gate as `label count/cases`, with `+N` for pending cases.
    #[track_caller]
    pub fn counts(&self) -> String {
        assert_ne!(self.exit, 2, "{}", self.messages());
        let each = self.list("gates").iter().map(|gate| {
            let pending = if gate["pending"] == 0 { String::new() } else { format!("+{}", gate["pending"]) };
            format!(
                "{} {}/{}{pending}",
                gate["label"].as_str().unwrap(),
                (gate["count"].as_f64().unwrap() * 100.0).round() / 100.0,
                gate["cases"]
            )
        });
        each.collect::<Vec<_>>().join(", ")
    }

    #[track_caller]
    pub fn assert_error(&self, words: &[&str]) {
        let said = if self.json.is_object() { self.messages() } else { self.stderr.clone() };
        assert_eq!(self.exit, 2, "wanted an error about {words:?}: {said}");
        words.iter().for_each(|word| assert!(said.contains(word), "no {word:?} in:\n{said}"));
    }
}

#[track_caller]
pub fn assert_near(value: &Value, expected: f64) {
    assert!((value.as_f64().unwrap() - expected).abs() < 1e-4, "{value} is not {expected}");
}
