//! The walkthrough of `docs/rollouts.md`, one pull request at a time, doing only what each comment says.

use crate::project::{HEADER, NOW, Project, rows};

const POLICY: &str = "results:
  files: results.csv
  covers: [prompts/**]
strata: [channel, intent]
thresholds:
  - min: 90%
red_lines:
  - match: {intent: refund}
    max: 5%
eval_set: {sampled: 2026-06-01, refresh_every: 90d}
rollout:
  current:
    web: 0%
";

struct Team(Project);

impl Team {
    /// The comment on the open pull request, which must exit as said and say `words`.
    #[track_caller]
    fn comment(&self, exit: i32, words: &str) -> String {
        let run = self.0.run(&format!("check --base HEAD --format markdown --now {NOW}"));
        assert!(run.exit == exit && run.stdout.contains(words), "exit {}:\n{}", run.exit, run.stdout);
        run.stdout
    }

    #[track_caller]
    fn merge(&self, words: &str) -> String {
        let comment = self.comment(0, words);
        self.0.commit();
        comment
    }

    fn label(&self, cells: &str) {
        self.0.append("results.csv", &rows(cells)[HEADER.len()..]);
    }

    /// Replaces the policy's last lines, from `from` on, with the comment's lines to paste.
    fn paste(&self, comment: &str, from: &str, indent: &str) {
        let lines =
            comment.split("```yaml\n").nth(1).unwrap().split("```").next().unwrap().replace("Say why here", "Agreed");
        let policy = self.0.read("evalgate.yml");
        self.0.write("evalgate.yml", format!("{}{indent}{lines}", policy.split(from).next().unwrap()));
    }
}

#[test]
fn a_rollout_from_adoption_to_refresh() {
    let team = Team(Project::empty());
    let project = &team.0;
    project.write("prompts/system.md", "v1").commit();

    project
        .write("evalgate.yml", POLICY)
        .write("results.csv", rows("web/status 20/20 @2026-06-01, web/refund 10/10 @2026-06-01"));
    team.merge("first adoption");

    project.edit("evalgate.yml", "web: 0%", "web: 10%");
    team.paste(&team.comment(1, "needs live traffic"), "accepted:", "");
    team.merge("Label 78 more cases");

    team.label("web/status 15/15 @2026-06-05, web/refund 63/63 @2026-06-05");
    team.paste(&team.merge("Raise it to 50%"), "    web:", "    ");
    team.merge("takes the step that it has earned");

    project.write("prompts/system.md", "v2");
    team.comment(1, "Rerun the evals");
    project.edit("results.csv", ",2026-06-05,", ",2026-06-06,");
    team.merge("The check passes");
    team.label("web/refund 12/32 @2026-06-10");
    team.merge("Fix the agent for refund");

    project.edit("evalgate.yml", "web: 50%", "web: 10%");
    team.merge("rolls the channel back");

    project.write("prompts/system.md", "v3").edit(
        "evalgate.yml",
        "rollout:",
        "fix_cuts: [{match: {intent: refund}, at: 2026-06-15}]\nrollout:",
    );
    team.label("web/refund 80/80 @2026-06-16");
    team.paste(&team.merge("drops 105 rows"), "    web:", "    ");
    team.merge("rollout 10% → 50%");

    team.label("web/status 64/65 @2026-06-20");
    team.merge("Raise it to 100%");
    project.write("results.csv", rows("web/status 100/100 @2026-06-30, web/refund 80/80 @2026-06-30")).edit(
        "evalgate.yml",
        "2026-06-01",
        "2026-06-30",
    );
    team.paste(&team.comment(1, "For a new sample, accept this"), "accepted:", "");
    team.merge("Accepted:");
}
