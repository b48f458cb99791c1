//! Results that are never committed: `evalgate save`, and the Action saving and fetching runs.

use std::process::Command;

use serde_json::json;

use crate::github::GitHub;
use crate::project::{Project, Run};
use crate::team::{NO_WORSE, Team, results};

fn team_in_ci(policy: &str) -> Team {
    let team = Team::new(policy, &[]);
    team.write(".gitignore", "results.csv");
    team
}

fn merge_and_save(team: &Team, failing: &[usize]) -> String {
    let commit = team.rerun(failing).commit();
    assert_eq!(team.run("save").exit, 0);
    commit
}

#[test]
fn with_no_saved_run_a_change_to_the_agent_blocks_until_it_is_accepted() {
    let team = team_in_ci(NO_WORSE);
    team.rerun(&[]).commit();
    assert_eq!(team.write("README.md", "").change().exit, 0);
    let change = team.rerun(&[]).change();
    assert!(change.blocking() == "no-baseline" && change.list("findings").len() == 1);
    assert_eq!(
        team.append("evalgate.yml", "accepted: [{finding: no-baseline, reason: The first run}]").change().exit,
        0
    );

    let proved = team_in_ci(&NO_WORSE.replace("require: no-worse", "min_cases: 5\nthresholds: [{min: 50%}]"));
    proved.rerun(&[]).commit();
    assert_eq!(proved.rerun(&[]).change().exit, 0);
}

#[test]
fn saved_runs_give_what_committed_results_give() {
    let policy = format!("{NO_WORSE}must_pass: [{{match: {{tags: golden}}}}]");
    let runs = [&[51, 90][..], &[52, 90]].repeat(5);
    let committed = Team::new(&policy, &runs);
    let saved = team_in_ci(&policy);
    for failing in &runs {
        merge_and_save(&saved, failing);
    }
    for (failing, gone, codes) in [
        (&[51, 90][..], "none", ""),
        (&[1, 2, 3, 4, 51, 90], "none", "regression"),
        (&[], "c90,", "failing-cases-removed"),
        (&[90], "c40,", "must-pass-failed"),
    ] {
        let [mut expected, mut found] =
            [&committed, &saved].map(|team| team.rerun(failing).retain(|line| !line.starts_with(gone)).change());
        assert_eq!((expected.blocking(), found.blocking()), (codes.into(), codes.into()));
        found.json["comparison"]["saved_at"].take();
        for part in ["gates", "comparison"] {
            assert_eq!(expected.json[part].take(), found.json[part].take());
        }
    }
    assert_eq!(saved.rerun(&[52, 90]).edit("results.csv", "\nc", "\nnew/c").change().messages(), "");
}

#[test]
fn the_nearest_ancestors_run_stands_in_and_is_named() {
    let team = team_in_ci(NO_WORSE);
    let saved_at = merge_and_save(&team, &[]);
    team.write("README.md", "").commit();
    // The same results as the saved ones are a rerun, since CI made them.
    let change = team.write("prompts/system.md", "another").change();
    assert_eq!((change.exit, &change.json["comparison"]["saved_at"]), (0, &saved_at.clone().into()));
    assert!(team.run("check --base HEAD").stdout.contains(&format!("the run saved at `{}`", &saved_at[..7])));
}

#[test]
fn a_note_has_no_text_and_keeps_other_policies_runs() {
    let team = team_in_ci(&NO_WORSE.replace("covers:", "explain: reason, covers:"));
    team.write("other.yml", format!("{NO_WORSE}eval_set: {{hide_case_ids: true}}"));
    merge_and_save(&team, &[7]);
    team.run("save --policy other.yml");
    team.run("save");
    let note = team.git("notes --ref evalgate show");
    let [hidden, named] = note.lines().collect::<Vec<_>>()[..] else { panic!("{note}") };
    assert!(named.contains("\"c7\"") && !hidden.contains("\"c7\"") && !note.contains("Wrong amount"));
    assert_eq!(team.rerun(&[]).check("--base HEAD --policy other.yml").json["comparison"]["fixed"], 1);
    team.run("save").assert_error(&["prompts/system.md", "commit first"]);
    team.git("checkout -q prompts");
    team.retain(|line| line.find(',') == Some(2)).run("save").assert_error(&["100 cases", "only 10"]);
}

#[test]
fn a_damaged_or_newer_note_is_an_error_that_names_its_commit() {
    let team = team_in_ci(NO_WORSE);
    let older = merge_and_save(&team, &[]);
    let base = merge_and_save(&team, &[]);
    let whole = team.git("notes --ref evalgate show");
    team.rerun(&[1]);
    let damage = [
        &whole[..whole.len() / 2],
        "hello",
        &whole.replace("[[1,0]]", "[]"),
        &whole.replace("[1,0]", "[4000000000,0]"),
        &whole.replace("\"version\":1", "\"version\":2"),
    ];
    for commit in [older, base] {
        for note in damage {
            team.write(".git/note", note).git(&format!("notes --ref evalgate add -f -F .git/note {commit}"));
            team.change().assert_error(&[&commit]);
        }
    }
}

#[test]
fn a_run_is_found_among_so_many_notes_that_git_files_them_in_folders() {
    let team = team_in_ci(NO_WORSE);
    let commit = merge_and_save(&team, &[7]);
    let blob = team.git("notes --ref evalgate list HEAD");
    let (folder, rest) = commit.split_at(2);
    let index = team.path(".git/notes-index");
    let git =
        |arguments: &str| Run::of(team.command("git").env("GIT_INDEX_FILE", &index).args(arguments.split(' '))).stdout;
    git(&format!("update-index --add --cacheinfo 100644,{blob},{folder}/{rest}"));
    let notes = team.git(&format!("commit-tree -m notes {}", git("write-tree").trim()));
    team.git(&format!("update-ref refs/notes/evalgate {notes}"));
    assert_eq!(team.rerun(&[]).change().json["comparison"]["fixed"], 1);
}

/// One commit deep, as actions/checkout leaves it.
fn checkout(origin: &Project, commit: &str) -> Project {
    let clone = Project::empty();
    origin.git("config uploadpack.allowAnySHA1InWant true");
    clone.git("init -q");
    clone.git(&format!("remote add origin file://{}", origin.path("").display()));
    clone.git(&format!("fetch -q --depth=1 origin {commit}"));
    clone.git("checkout -q FETCH_HEAD");
    clone
}

fn push(github: &GitHub, clone: &Project, branch: &str) -> Command {
    clone.write("results.csv", results(&[], 0));
    github.step(
        clone,
        "action",
        "push",
        &json!({"ref": format!("refs/heads/{branch}"), "repository": {"default_branch": "main"}}),
    )
}

fn pull_request(github: &GitHub, origin: &Team, failing: &[usize]) -> Run {
    let base = origin.git("rev-parse HEAD");
    let head = origin.rerun(failing).commit();
    let clone = checkout(origin, &head);
    clone.write("results.csv", origin.read("results.csv"));
    Run::of(&mut github.step(&clone, "action", "pull_request", &github.open_pull_request(&base, &head)))
}

#[test]
fn pushes_that_race_lose_nothing_and_a_shallow_pull_request_reads_them_all_and_writes_none() {
    let (origin, github) = (team_in_ci(NO_WORSE), GitHub::new());
    let commits: Vec<_> = (0..6).map(|_| origin.rerun(&[]).commit()).collect();
    let clones: Vec<_> = commits.iter().map(|commit| checkout(&origin, commit)).collect();
    assert_eq!(Run::of(&mut push(&github, &clones[0], "topic")).exit, 0);
    assert_eq!(origin.git("for-each-ref refs/notes"), "");

    let mut steps: Vec<_> = clones.iter().map(|clone| push(&github, clone, "main")).collect();
    std::thread::scope(|scope| {
        for step in &mut steps {
            scope.spawn(|| {
                let run = Run::of(step);
                assert!(run.stdout.contains("Saved this run"), "{}", run.stdout);
            });
        }
    });
    assert_eq!(origin.git("notes --ref evalgate list").lines().count(), 6);

    let notes = origin.git("rev-parse refs/notes/evalgate");
    let run = pull_request(&github, &origin, &[1, 2, 3]);
    assert!(run.exit == 1 && run.stdout.contains("5 earlier runs"), "{}", run.stdout);
    assert_eq!(origin.git("rev-parse refs/notes/evalgate"), notes);
}

#[test]
fn a_shallow_pull_request_fetches_the_committed_past_too() {
    let run = pull_request(&GitHub::new(), &Team::new(NO_WORSE, &[&[][..]; 8]), &[1, 2, 3]);
    assert!(run.exit == 1 && run.stdout.contains("7 earlier runs"), "{}", run.stdout);
}

#[test]
fn a_push_that_may_not_write_warns_and_committed_results_are_not_saved() {
    let (origin, github) = (team_in_ci(NO_WORSE), GitHub::new());
    let clone = checkout(&origin, &origin.rerun(&[]).commit());
    origin.git("config receive.hideRefs refs/notes");
    let run = Run::of(&mut push(&github, &clone, "main"));
    assert!(
        run.exit == 0 && run.stdout.contains("::warning") && run.stdout.contains("`contents: write`"),
        "{}",
        run.stdout
    );

    let committed = Team::new(NO_WORSE, &[&[]]);
    Run::of(&mut push(&github, &checkout(&committed, "main"), "main"));
    assert_eq!(committed.git("for-each-ref refs/notes"), "");
}
