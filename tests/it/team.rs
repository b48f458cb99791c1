//! A made-up team that reruns a hundred cases, in five categories, on every change.

use std::cell::Cell;
use std::ops::Deref;

use crate::project::Project;

pub const NO_WORSE: &str =
    "results: {files: results.csv, covers: [prompts/**]}\nstrata: [category]\nrequire: no-worse\n";
const CATEGORIES: [&str; 5] = ["billing", "login", "refunds", "shipping", "sizes"];

pub struct Team {
    project: Project,
    runs: Cell<u32>,
}

impl Deref for Team {
    type Target = Project;

    fn deref(&self) -> &Project {
        &self.project
    }
}

/// Case `c7` is in the category `7 % 5`, and every twentieth is golden.
pub fn results(failing: &[usize], run: u32) -> String {
    let row = |case: usize| {
        let tags = if case.is_multiple_of(20) { "\"smoke, golden\"" } else { "smoke" };
        let reason = if failing.contains(&case) { "\"Wrong amount\nand more\"" } else { "" };
        format!("c{case},{},{tags},{},{reason},{run}\n", CATEGORIES[case % 5], !failing.contains(&case))
    };
    "id,category,tags,correct,reason,run\n".to_owned() + &(0..100).map(row).collect::<String>()
}

impl Team {
    /// With one commit for each of `runs`, which are the cases that failed.
    pub fn new(policy: &str, runs: &[&[usize]]) -> Self {
        let team = Self { project: Project::empty(), runs: Cell::new(0) };
        team.write("evalgate.yml", policy);
        for failing in runs {
            team.rerun(failing).commit();
        }
        team
    }

    /// Ten runs, in which `c90` always fails, and `c50` and `c51` take turns.
    pub fn with_flaky_past() -> Self {
        Self::new(&NO_WORSE.replace("covers:", "explain: reason, covers:"), &[&[50, 90][..], &[51, 90]].repeat(5))
    }

    /// Changes the prompt, and writes its results.
    pub fn rerun(&self, failing: &[usize]) -> &Self {
        self.runs.set(self.runs.get() + 1);
        self.write("prompts/system.md", format!("Prompt {}", self.runs.get()));
        self.write("results.csv", results(failing, self.runs.get()));
        self
    }

    /// Keeps the lines of the results that `keep` accepts.
    pub fn retain(&self, keep: impl Fn(&str) -> bool) -> &Self {
        let results = self.read("results.csv").replace("\nand more", "");
        self.write("results.csv", results.split_inclusive('\n').filter(|line| keep(line)).collect::<String>());
        self
    }
}
