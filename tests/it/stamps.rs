//! `evalgate stamp` and its lock.

use crate::project::{Project, repository};
use crate::team::{NO_WORSE, Team};

#[test]
fn with_a_lock_the_same_results_merge_and_a_later_edit_does_not() {
    let team = Team::new(NO_WORSE, &[&[]]);
    assert_eq!(team.write("prompts/system.md", "Be brief.\n").change().blocking(), "results-outdated");
    assert_eq!(team.write("prompts/new.md", "").run("stamp").exit, 0);
    assert_eq!(team.change().exit, 0);
    team.commit();
    assert_eq!(team.write("prompts/system.md", "Be brief.\r\n").check("").exit, 0);

    team.rerun(&[]).run("stamp");
    team.append("prompts/system.md", " And kind.");
    for run in [team.change(), team.check("")] {
        assert!(run.blocking() == "results-outdated" && run.messages().contains("prompts/system.md"));
    }
    team.run("stamp");
    team.commit();
    team.git("rm -q prompts/new.md");
    assert_eq!(team.check("").blocking(), "results-outdated");
    team.git("reset -q --hard");
    team.write("prompts/third.md", "").git("add -A");
    assert_eq!(team.check("").blocking(), "results-outdated");
}

#[test]
fn what_a_build_leaves_and_the_gates_own_files_are_not_the_agent() {
    let team = Team::new(&NO_WORSE.replace("prompts/**", "'**'"), &[&[]]);
    team.write(".gitignore", "cache/").write("cache/a.pyc", "1").run("stamp");
    team.commit();
    team.write("cache/a.pyc", "2").write("report.json", "{}").append("evalgate.yml", "name: Bot\n");
    assert_eq!(team.change().messages(), "");
}

#[test]
fn results_that_are_never_committed_are_never_outdated() {
    let team = Team::new(NO_WORSE, &[]);
    team.write(".gitignore", "results.csv");
    team.rerun(&[]).run("stamp");
    team.commit();
    assert_eq!(team.rerun(&[]).check("").exit, 0);
}

#[test]
fn a_lock_cannot_be_removed_damaged_or_empty_unseen() {
    let team = Team::new(NO_WORSE, &[&[]]);
    team.run("stamp");
    team.commit();
    team.git("rm -q evalgate.lock");
    assert_eq!(team.change().blocking(), "policy-loosened");
    team.write("evalgate.lock", "<<<<<<< HEAD").check("").assert_error(&["evalgate.lock", "evalgate stamp"]);
    Team::new(&NO_WORSE.replace("prompts", "nothing"), &[&[]]).run("stamp").assert_error(&["`results.covers`"]);
}

#[test]
fn a_lock_and_a_saved_run_of_version_1_open_whole() {
    let project = Project::empty();
    let stored = repository().join("tests/stored/runs-1/.");
    assert!(project.command("cp").arg("-R").arg(stored).arg(".").status().unwrap().success());
    project.write(".gitignore", "results.csv").commit();
    project.git("notes --ref evalgate add -F saved-run.json");
    project.git("add -f results.csv");
    let change = project.change();
    assert_eq!(change.gate("billing")["base"]["count"], 19.0);
    assert_eq!(
        (change.exit, &change.json["comparison"]["added"], &change.json["comparison"]["broken"]),
        (0, &0.into(), &0.into())
    );
    project.edit("results.csv", "c40,billing,\"smoke, golden\"", "c40,billing,smoke").append("prompts/system.md", "!");
    assert_eq!(project.change().blocking(), "must-pass-failed results-outdated");
}
