//! Finding and reading the base, through real git.

use crate::project::{POLICY, Project, rows};

fn committed(results: &str) -> Project {
    let project = Project::new(POLICY, &rows(results));
    project.commit();
    project
}

#[test]
fn the_base_is_the_merge_base_and_the_work_tree_is_left_alone() {
    let project = committed("web/a 100/100");
    project.git("branch topic");
    project.edit("evalgate.yml", "90%", "95%").commit();
    project.git("checkout -q topic");
    project.write("notes.txt", "unsaved");
    assert_eq!((project.check("--base main").exit, project.git("status --porcelain").as_str()), (0, "?? notes.txt"));
}

#[test]
fn a_base_that_cannot_be_had_is_an_error() {
    let project = committed("web/a 100/100");
    project.check("--base nowhere").assert_error(&["nowhere", "fetch"]);
    project.check("--base=--output=x").assert_error(&["not a commit"]);
    Project::new(POLICY, &rows("web/a 9/9")).check("--base HEAD").assert_error(&["git"]);
}

#[test]
fn a_moved_and_rewritten_policy_is_followed() {
    let project = committed("web/a 100/100");
    std::fs::remove_file(project.path("evalgate.yml")).unwrap();
    project
        .write("gates/support.yaml", "{results: ../results.csv, strata: [channel, intent], thresholds: [{min: 0.5}]}");
    let run = project.check("--base HEAD --policy gates/support.yaml");
    assert_eq!((run.blocking().as_str(), run.list("edits").len()), ("policy-loosened", 1));
}

#[test]
fn a_first_adoption_says_so_and_a_broken_base_needs_accepting() {
    let project = Project::empty();
    project.commit();
    let first = project.write("evalgate.yml", POLICY).write("results.csv", rows("web/a 40/40")).change();
    assert!(first.exit == 0 && first.finding("first-adoption").is_some());
    project.write("results.csv", "id,channel\n1,web").commit();
    assert_eq!(project.write("results.csv", rows("web/a 40/40")).change().blocking(), "base-unreadable");
    assert_eq!(project.edit("evalgate.yml", "90%", "80%").change().blocking(), "base-unreadable policy-loosened");
}

#[test]
fn results_made_in_ci_pair_only_with_base_results() {
    let project = Project::empty();
    project.write("evalgate.yml", POLICY).commit();
    let unpaired = project.write("results.csv", rows("web/a 388/400")).change();
    assert!(unpaired.exit == 0 && unpaired.finding("unpaired").is_some());
    assert_eq!(
        project.write("old.csv", rows("web/a 400/400")).check("--base HEAD --base-results old.csv").blocking(),
        "regression"
    );
    assert_eq!(project.edit("evalgate.yml", "90%", "80%").change().blocking(), "policy-loosened");
}

#[test]
fn a_deleted_file_of_a_glob_is_read_from_the_base() {
    let project = Project::empty();
    project.write("evalgate.yml", POLICY.replace("results.csv", "runs/*.csv"));
    project.write("runs/好.csv", rows("web/a 40/40")).write("runs/bad run.csv", rows("web/a 0/9 @2026-06-01")).commit();
    std::fs::remove_file(project.path("runs/bad run.csv")).unwrap();
    assert_eq!(project.change().blocking(), "failing-cases-removed");
}
