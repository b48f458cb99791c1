//! What a change may not hide.

use crate::project::{POLICY, Project, rows};

const COVERED: &str = "results: {files: results.csv, covers: [prompts/**]}\nstrata: [channel, intent]\n";
const ROLLOUT: &str = "rollout: {current: {web: 10%}}\n";

fn committed(policy: &str, results: &str) -> Project {
    let project = Project::new(policy, results);
    project.write("prompts/system.md", "one").commit();
    project
}

#[test]
fn a_known_failure_does_not_excuse_another() {
    let policy = format!("{COVERED}{ROLLOUT}red_lines: [{{max: 2%, max_bad_cases: 0}}]");
    let project = committed(&policy, &rows("web/refund 299/300"));
    project.write("prompts/system.md", "two");
    assert_eq!(project.write("results.csv", rows("web/refund 300/301")).change().blocking(), "");
    assert_eq!(project.write("results.csv", rows("web/refund 298/300")).change().blocking(), "gate-failed");
}

#[test]
fn a_red_line_that_already_fails_is_tested_on_its_own() {
    // Five more bad cases have p = 0.03, which the correction for the other cells' noise would let through.
    let cells =
        |refund: u32, noise: u32| rows(&format!("web/refund {refund}/100, web/a {noise}/100, web/b {noise}/100"));
    let rules = "thresholds: [{min: 50%, except: {intent: refund}}]\nred_lines: [{max: 2%, match: {intent: refund}}]";
    let project = committed(&format!("{COVERED}{ROLLOUT}{rules}"), &cells(90, 90));
    project.write("prompts/system.md", "two").write("results.csv", cells(85, 89));
    assert_eq!(project.change().blocking(), "regression");
    let among_cells = project.edit("evalgate.yml", "max: 2%", "max: 40%");
    among_cells.write("results.csv", cells(90, 90)).commit();
    let run = among_cells.write("prompts/system.md", "three").write("results.csv", cells(85, 89)).change();
    assert!(run.blocking().is_empty() && run.finding("possible-regression").is_some(), "{}", run.messages());
}

#[test]
fn cases_cannot_go_missing_when_the_agent_changes() {
    for id in ["id", "none"] {
        let policy =
            format!("{}{ROLLOUT}thresholds: [{{min: 90%}}]", COVERED.replace("covers", &format!("id: {id}, covers")));
        let project = committed(&policy, &rows("web/a 20/20"));
        assert_eq!(project.write("results.csv", rows("web/a 10/10")).change().blocking(), "");
        project.write("prompts/system.md", "two");
        assert_eq!(project.change().blocking(), "cases-missing");
        assert_eq!(project.write("results.csv", rows("web/a 18/18")).change().blocking(), "");
        let unscored = rows("web/a 20/20").replacen(",true,", ",,", 3);
        assert_eq!(project.write("results.csv", unscored).change().blocking(), "cases-missing");
        project.write("results.csv", rows("web/a 20/20 @2026-06-25"));
        project.append("evalgate.yml", "\nfix_cuts: [{match: {intent: a}, at: 2026-06-24}]");
        assert!(!project.change().blocking().contains("cases-missing"));
    }
}

#[test]
fn relabelling_blocks_where_it_lifts_a_gate() {
    let project = committed(&format!("{COVERED}{ROLLOUT}thresholds: [{{min: 90%}}]"), &rows("web/a 92/100"));
    let relabelled = |good: u32| project.write("results.csv", rows(&format!("web/a {good}/100"))).change();
    assert!(relabelled(93).blocking().is_empty() && relabelled(93).finding("results-improved-alone").is_some());
    assert_eq!(relabelled(99).blocking(), "results-improved-alone");
    project.append("evalgate.yml", "\naccepted: [{finding: results-improved-alone, reason: The rubric was misread.}]");
    assert_eq!(relabelled(99).blocking(), "");
    assert_eq!(project.edit("evalgate.yml", "web: 10%", "web: 50%").change().blocking(), "ramp-not-earned");
}

#[test]
fn peoples_labels_cannot_be_erased_or_turned() {
    let policy = format!(
        "{COVERED}{ROLLOUT}thresholds: [{{min: 80%}}]\noutcomes: {{correct: {{field: judge, checked_by: human}}}}"
    );
    let table = |first_ten: &str| {
        let row = |id: u32| {
            format!(
                "{id},web,a,yes,{}\n",
                if id < 10 {
                    first_ten
                } else if id < 60 {
                    "yes"
                } else {
                    ""
                }
            )
        };
        format!("id,channel,intent,judge,human\n{}", (0..200).map(row).collect::<String>())
    };
    let project = committed(&policy, &table("no"));
    assert_eq!(project.write("results.csv", table("")).change().blocking(), "failing-cases-removed");
    assert_eq!(project.write("results.csv", table("yes")).change().blocking(), "results-improved-alone");
}

#[test]
fn only_other_rows_are_a_rerun() {
    let project = committed(&format!("{COVERED}thresholds: [{{min: 90%}}]"), &rows("web/a 40/40"));
    project.write("prompts/system.md", "two");
    let mut lines: Vec<_> = rows("web/a 40/40").lines().map(|line| line.replace(',', " , ")).collect();
    lines[1..].reverse();
    assert_eq!(project.write("results.csv", lines.join("\r\n\r\n")).change().blocking(), "results-outdated");
    assert_eq!(
        project.write("results.csv", rows("web/a 40/40").replace(",2026-06-20", ",2026-06-21")).change().blocking(),
        ""
    );
}

#[test]
fn a_setting_is_compared_as_exactly_as_it_is_read() {
    let table = "id,channel,intent,is_ok,IsOk,Fine,error\n1,web,a,no,yes,yes,\n";
    let edits = [
        ("timezone: '+09:00'", "timezone: '-09:00'", "Fine", "Fine", true),
        ("", "", "is_ok", "IsOk", true),
        ("", "", "Fine", "fine", false),
        ("", "crashed: none", "Fine", "Fine", true),
        ("", "crashed: error", "Fine", "Fine", false),
        ("", "runs: all", "Fine", "Fine", true),
    ];
    for (was, is, old_field, new_field, is_looser) in edits {
        let policy = |setting: &str, field: &str| {
            POLICY.replace("results.csv", &format!("{{files: results.csv, {setting}}}"))
                + &format!("outcomes: {{correct: {field}}}")
        };
        let run = committed(&policy(was, old_field), table).write("evalgate.yml", policy(is, new_field)).change();
        assert_eq!(run.finding("policy-loosened").is_some(), is_looser, "{is} {new_field}: {}", run.messages());
    }
}

#[test]
fn the_hash_knows_which_stratum_holds_a_value_and_not_the_order_of_rules() {
    let hash = |rules: &str, row: &str| {
        let policy = format!("results: results.csv\nstrata: {{from: [de, en], to: [de, en]}}\nthresholds: [{rules}]");
        Project::new(&policy, &format!("id,from,to,a,b\n{row}\n")).check("").json["set"]["hash"].clone()
    };
    let usual = hash("{min: 90%, outcome: a}, {min: 90%, outcome: b}", "1,de,en,yes,no");
    assert_eq!(usual, hash("{min: 90%, outcome: b}, {min: 90%, outcome: a}", "1,de,en,yes,no"));
    assert_ne!(usual, hash("{min: 90%, outcome: a}, {min: 90%, outcome: b}", "1,en,de,yes,no"));
    assert_ne!(usual, hash("{min: 90%, outcome: a}, {min: 90%, outcome: b}", "1,de,en,no,yes"));
}

#[cfg(unix)]
#[test]
fn the_base_sees_what_the_head_sees() {
    let policy =
        "results: {files: evals/*.csv, covers: [prompts/**]}\nstrata: [channel, intent]\nthresholds: [{min: 50%}]";
    let linked = |project: &Project| {
        for (name, real) in [("evals", "store/evals"), ("prompts", "store/prompts")] {
            std::fs::create_dir_all(project.path("store")).unwrap();
            std::fs::rename(project.path(name), project.path(real)).unwrap();
            std::os::unix::fs::symlink(real, project.path(name)).unwrap();
        }
        project.commit();
    };
    let in_submodules = |project: &Project| {
        for name in ["evals", "prompts"] {
            ["init -q", "add -A", "commit -q -m first"]
                .iter()
                .for_each(|step| drop(project.git(&format!("-C {name} {step}"))));
        }
        project.commit();
    };
    let flagged = |flag: &'static str| {
        move |project: &Project| {
            project.commit();
            project.git(&format!("update-index {flag} evals/r.csv prompts/system.md"));
        }
    };
    let layouts: [&dyn Fn(&Project); 4] =
        [&linked, &in_submodules, &flagged("--assume-unchanged"), &flagged("--skip-worktree")];
    for arrange in layouts {
        let project = Project::new(policy, "");
        arrange(project.write("evals/r.csv", rows("web/a 100/100")).write("prompts/system.md", "one"));
        assert_eq!(project.change().exit, 0);
        assert_eq!(project.write("prompts/system.md", "two").change().blocking(), "results-outdated");
        assert_eq!(project.write("evals/r.csv", rows("web/a 80/100")).change().blocking(), "regression");
    }
}

#[test]
fn a_glob_in_covers_that_names_nothing_is_pointed_out() {
    let project =
        committed(&format!("{}thresholds: [{{min: 90%}}]", COVERED.replace("prompts", "promts")), &rows("web/a 20/40"));
    let run = project.change();
    assert!(run.finding("covers-nothing").unwrap()["message"].as_str().unwrap().contains("promts/**"));
    // With nothing known to be the agent, every change touches it.
    assert_eq!(run.blocking(), "gate-failed");
}

#[test]
fn a_cell_with_a_plus_in_its_name_is_not_taken_for_a_pool() {
    let run = Project::new(POLICY, &rows("web/billing + tax 0/40, web/login 0/40")).check("");
    assert_eq!(run.json["channels"][0]["next"], "Fix the agent for billing + tax and login.");
}
