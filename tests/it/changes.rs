//! Every way to turn the gate green without fixing the agent, and every legitimate change that must merge.

use crate::project::{Project, Run, rows};

pub const POLICY: &str = "results:
  files: results.csv
  covers: [prompts/**]
strata: [channel, intent]
thresholds:
  - min: 90%
red_lines:
  - match: {intent: refund}
    max: 5%
rollout:
  current: {app: 10%, web: 10%}
eval_set: {sampled: 2026-06-01, refresh_every: 90d}
";
const APP: &str = "app/status 100/100, app/refund 100/100";

fn with_web(web: &str) -> String {
    rows(&format!("{APP}, web/refund 100/100, {web}"))
}

/// A repository whose last commit has these rows for web / status.
fn based_on(web: &str) -> Project {
    let project = Project::new(POLICY, &with_web(web));
    project.write("prompts/system.md", "v1").commit();
    project
}

/// A new agent, with new results.
fn rerun(project: &Project, web: &str) -> Run {
    project
        .write("prompts/system.md", "v2")
        .write("results.csv", with_web(web).replace(",2026-06-20,", ",2026-06-20 10:00,"))
        .change()
}

#[test]
fn new_results_are_judged_against_the_bases() {
    let table = [
        ("98/100", "97/100", ""),
        ("100/100", "96/100", ""),
        ("400/400", "388/400", "regression"),
        ("100/100", "60/100", "gate-failed regression"),
        ("60/100", "60/100", ""),
        ("60/100", "40/100", "regression"),
        ("100/100", "20/20", "clearance-lost"),
    ];
    for (before, after, blocking) in table {
        assert_eq!(
            rerun(&based_on(&format!("web/status {before}")), &format!("web/status {after}")).blocking(),
            blocking,
            "{before} to {after}"
        );
    }
    let run = rerun(&based_on("web/status 400/400"), "web/status 388/400");
    assert_eq!(
        (run.decisions().as_str(), &run.finding("regression").unwrap()["cases"][0]),
        ("app ramp, web block", &"web-status-0620-0".into())
    );
}

#[test]
fn a_drop_spread_thin_is_caught_for_the_channel() {
    let cells =
        |good: u32| rows(&(0..8).map(|intent| format!("web/i{intent} {good}/200")).collect::<Vec<_>>().join(", "));
    let project = Project::new(crate::project::POLICY, &cells(200));
    project.commit();
    let run = project.write("results.csv", cells(198)).change();
    assert_eq!(
        (run.blocking().as_str(), &run.finding("regression").unwrap()["cell"]),
        ("regression", &serde_json::json!({"channel": "web"}))
    );
}

#[test]
fn failures_cannot_be_deleted_blanked_or_moved() {
    let failure = "web-status-0620-0,2026-06-20,web,status,false,true\n";
    for instead in
        ["", "web-status-0620-0,2026-06-20,web,status,,\n", "web-status-0620-0,2026-06-20,app,status,false,true\n"]
    {
        let run = based_on("web/status 49/50").edit("results.csv", failure, instead).change();
        assert_eq!(run.blocking(), "failing-cases-removed", "{instead}");
        assert_eq!(run.finding("failing-cases-removed").unwrap()["cases"][0], "web-status-0620-0");
    }
    let project = based_on("web/status 49/50");
    let hidden =
        project.edit("results.csv", failure, "").edit("evalgate.yml", "90d", "90d, hide_case_ids: true").change();
    assert!(hidden.exit == 1 && !hidden.stdout.contains("web-status-0620"));
}

#[test]
fn each_loosening_is_said_in_a_reviewers_words() {
    let table = [
        ("max: 5%", "max: 8%", "web / refund: red line 5% → 8%"),
        ("min: 90%", "min: 0.8", "threshold 90% → 80%"),
        ("  - match: {intent: refund}\n    max: 5%\n", "", "red line 5% → none"),
        ("max: 5%", "max: 5%\n    until: 2026-08-01", "from 2026-08-02"),
        ("max: 5%", "max: 5%\n    pool: intent", "now pooled"),
        ("strata", "min_cases: 10\nstrata", "min_cases 30 → 10"),
        ("strata", "confidence: 80%\nstrata", "confidence 95% → 80%"),
        ("strata", "regression: off\nstrata", "→ off"),
        ("strata", "outcomes: {correct: {not: wrong_action}}\nstrata", "read differently"),
        ("  covers", "  id: none\n  covers", "id `id` → none"),
        ("  covers", "  where: {time: '2026*'}\n  covers", "other rows are read"),
        ("prompts/**", "prompts/tools/**", "no longer takes in"),
        ("  current", "  steps: [10%, 100%]\n  current", "rollout steps"),
        ("2026-06-01", "2026-06-30", "over the same results"),
        ("90d", "1y", "refresh_every"),
    ];
    let project = based_on("web/status 100/100");
    for (from, to, words) in table {
        let run = project.write("evalgate.yml", POLICY).edit("evalgate.yml", from, to).change();
        assert!(run.blocking() == "policy-loosened" && run.messages().contains(words), "{to}: {}", run.messages());
    }
    for (from, to) in [
        ("min: 90%", "min: 95%"),
        ("[channel, intent]", "[Intent, channel]"),
        ("max: 5%", "max: 0.05\n    reason: Money"),
        ("prompts/**", "'**'"),
    ] {
        assert_eq!(
            project.write("evalgate.yml", POLICY).edit("evalgate.yml", from, to).change().blocking(),
            "",
            "{to}"
        );
    }
}

#[test]
fn a_stricter_looking_floor_cannot_hide_a_failure() {
    let project = based_on("web/status 100/100");
    project.edit(
        "results.csv",
        "web-refund-0620-1,2026-06-20,web,refund,true,false",
        "web-refund-0620-1,2026-06-20,web,refund,true,true",
    );
    project.edit("evalgate.yml", "max: 5%", "max: 1%").commit();
    let run = project.edit("evalgate.yml", "max: 1%", "max: 1%\n    min_cases: 500").change();
    assert!(
        run.blocking() == "policy-loosened" && run.messages().contains("fails under the base's policy"),
        "{}",
        run.messages()
    );
}

#[test]
fn the_printed_acceptance_works_once_and_only_for_its_cell() {
    let project = based_on("web/status 100/100");
    let blocked = project.edit("evalgate.yml", "max: 5%", "max: 8%").change();
    let entries: Vec<_> = blocked
        .list("acceptances")
        .iter()
        .map(|entry| format!("  - {}\n", entry.as_str().unwrap().replace("Say why here", "Agreed")))
        .collect();
    let unfilled = format!("accepted:\n{}", entries.concat().replace("Agreed", "Say why here"));
    assert_eq!(project.append("evalgate.yml", &unfilled).change().blocking(), "policy-loosened");
    project.edit("evalgate.yml", &unfilled, "");
    assert_eq!(project.append("evalgate.yml", &format!("accepted:\n{}", entries[0])).change().exit, 1);
    assert_eq!(project.append("evalgate.yml", &entries[1]).change().exit, 0);
    project.commit();
    assert_eq!(project.edit("evalgate.yml", "max: 8%", "max: 9%").change().blocking(), "policy-loosened");
}

#[test]
fn a_step_must_be_earned() {
    let table = [
        ("100/100", "50%", ""),
        ("100/100", "100%", "ramp-not-earned"),
        ("9/9", "50%", "ramp-not-earned"),
        ("0/9", "0%", ""),
    ];
    for (evidence, step, blocking) in table {
        let project = based_on(&format!("web/status {evidence}"));
        project
            .edit("evalgate.yml", "web: 10%", &format!("web: {step}"))
            .append("evalgate.yml", "accepted: [{finding: ramp-not-earned, reason: Trust us}]");
        assert_eq!(project.change().blocking(), blocking, "{evidence} to {step}");
    }
    let project = based_on("web/status 100/100");
    project.write("results.csv", with_web("web/status 100/100, shop/status 5/5")).edit(
        "evalgate.yml",
        "app: 10%",
        "shop: 100%, app: 10%",
    );
    assert_eq!(project.change().blocking(), "canary-unproved");
}

#[test]
fn a_cut_retires_the_bases_failures_and_not_the_changes_own() {
    let cut = "fix_cuts: [{match: {channel: web, intent: status}, at: 2026-06-25}]";
    for fixed in ["web/status 10/30, web/status 50/50 @2026-06-26", "web/status 50/50 @2026-06-26"] {
        let project = based_on("web/status 10/30");
        assert_eq!(rerun(project.append("evalgate.yml", cut), fixed).blocking(), "", "{fixed}");
        assert_eq!(
            project.edit("evalgate.yml", "web: 10%", "web: 50%").change().exit,
            i32::from(fixed.contains("10/30"))
        );
    }
    let hiding = rerun(based_on("web/status 100/100").append("evalgate.yml", cut), "web/status 60/100");
    assert_eq!(hiding.blocking(), "fix-cut-added");
}

#[test]
fn what_the_change_touches_decides_what_blocks() {
    let project = based_on("web/status 100/100");
    assert_eq!(project.write("prompts/system.md", "v2").change().blocking(), "results-outdated");
    project
        .write("prompts/system.md", "v1")
        .write("results.csv", with_web("web/status 100/100, web/status 0/60 @2026-06-28"));
    let bad_news = project.change();
    assert_eq!((bad_news.exit, bad_news.decisions().as_str()), (0, "app ramp, web block"));
    assert_eq!(project.check("--base HEAD --strict").blocking(), "gate-failed");
}

#[test]
fn a_new_batch_can_be_named_but_an_old_file_cannot_be_slipped_in() {
    let project = based_on("web/status 9/9");
    project.write("old.csv", rows("web/status 90/90 @2026-06-01")).commit();
    project.write("new.csv", rows("web/status 90/90 @2026-06-29"));
    assert_eq!(project.edit("evalgate.yml", "results.csv", "[results.csv, new.csv]").change().blocking(), "");
    assert_eq!(project.edit("evalgate.yml", "new.csv", "old.csv").change().blocking(), "policy-loosened");
}

#[test]
fn a_finer_split_of_an_old_failure_is_not_new() {
    let project = based_on("web/status 50/100");
    let run = rerun(project.edit("evalgate.yml", "intent]", "intent, time]"), "web/status 50/100");
    assert_eq!((run.exit, &run.finding("gate-failed").unwrap()["new"]), (0, &false.into()));
}

#[test]
fn a_second_edit_does_not_cover_for_the_first() {
    let (shrunk, worse) =
        ("web/status 10/10, web/status 1/1 @2026-06-01", "web/status 391/400, web/status 1/1 @2026-06-01");
    let table = [
        ("strata", "confidence: 99.9%\nstrata", worse, "regression"),
        (
            "strata",
            "fix_cuts: [{match: {intent: status, channel: web}, at: 2026-06-02}]\nstrata",
            shrunk,
            "clearance-lost",
        ),
        ("intent]", "intent, _file]", shrunk, "clearance-lost"),
    ];
    for (from, to, results, blocking) in table {
        let project = based_on("web/status 400/400, web/status 1/1 @2026-06-01");
        assert_eq!(rerun(project.edit("evalgate.yml", from, to), results).blocking(), blocking, "{to}");
    }
    let project = based_on("web/status 100/100");
    project.git("mv results.csv moved.csv");
    assert_eq!(
        project.edit("evalgate.yml", "results.csv", "moved.csv").write("prompts/system.md", "v2").change().blocking(),
        "results-outdated"
    );
}

#[test]
fn the_floor_for_fresh_cases_and_the_traffic_file_are_compared_too() {
    let policy =
        "results: results.csv\nstrata: [channel, intent]\nthresholds: [{min: 90%, min_cases: 30}]\nmin_cases: 30
rollout: {current: {web: {step: 10%, since: 2026-06-30}}}\neval_set: {traffic: a.csv, max_drift: 10%}";
    let project = Project::new(policy, &rows("web/a 40/40, web/b 40/40"));
    project
        .write("a.csv", "channel,intent,count\nweb,a,9\nweb,b,1")
        .write("b.csv", "channel,intent,count\nweb,a,1\nweb,b,1")
        .commit();
    for (from, to) in [("\nmin_cases: 30", "\nmin_cases: 0"), ("a.csv", "b.csv")] {
        assert_eq!(
            project.write("evalgate.yml", policy.replace(from, to)).change().blocking(),
            "policy-loosened",
            "{to}"
        );
    }
}

#[test]
fn a_new_intent_needs_a_decision_about_its_risk() {
    let run = rerun(&based_on("web/status 100/100"), "web/status 100/100, web/chargeback 5/5");
    assert_eq!(run.blocking(), "new-value");
}
