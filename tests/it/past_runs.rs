//! What the runs before the base add to a comparison.

use serde_json::json;

use crate::team::{NO_WORSE, Team};

#[test]
fn three_cases_that_never_failed_are_a_regression_and_three_that_come_and_go_are_not() {
    let steady = Team::new(NO_WORSE, &[&[][..]; 10]);
    let change = steady.rerun(&[1, 2, 3]).change();
    assert_eq!((change.blocking(), &change.json["comparison"]["past_runs"]), ("regression".into(), &9.into()));
    assert_eq!(change.finding("regression").unwrap()["cases"], json!(["c1", "c2", "c3"]));
    assert_eq!(steady.rerun(&[1]).change().exit, 0);
    // One earlier run cannot show it.
    assert_eq!(Team::new(NO_WORSE, &[&[]]).rerun(&[1, 2, 3]).change().exit, 0);

    let flaky = Team::new(NO_WORSE, &[&[1, 2, 3][..], &[]].repeat(5));
    let change = flaky.rerun(&[1, 2, 3]).change();
    assert_eq!(
        (change.exit, &change.json["comparison"]["flaky"], &change.json["comparison"]["broken"]),
        (0, &3.into(), &0.into())
    );
    assert_eq!(
        change.json["comparison"]["moved"][0]["record"],
        json!([0.0, 1.0, 0.0, 1.0, 0.0, 1.0, 0.0, 1.0, 0.0, 1.0, 0.0])
    );
}

#[test]
fn undoing_a_fix_is_still_caught_and_a_trade_is_not_a_fall() {
    let ten: Vec<usize> = (0..10).collect();
    let fixed_lately = Team::new(NO_WORSE, &[&ten, &ten, &ten, &ten, &[]]);
    assert_eq!(fixed_lately.rerun(&ten).change().blocking(), "regression");
    assert_eq!(Team::new(NO_WORSE, &[&[11, 12, 13][..]; 10]).rerun(&[1, 2, 3]).change().exit, 0);
}

#[test]
fn commits_that_did_not_rerun_are_no_runs_and_unreadable_ones_end_the_past() {
    let team = Team::new(&NO_WORSE.replace("results.csv", "'*.csv'"), &[&[], &[]]);
    for note in 0..5 {
        team.write("notes.md", note.to_string()).commit();
    }
    assert_eq!(team.rerun(&[1]).change().json["comparison"]["past_runs"], 1);
    team.write("results.csv", "not,results\n1,2").commit();
    team.rerun(&[]).commit();
    let change = team.rerun(&[1]).change();
    assert_eq!((change.exit, &change.json["comparison"]["past_runs"]), (0, &0.into()));
}

#[test]
fn an_agent_that_loses_one_case_in_each_change_is_stopped_until_someone_accepts_that() {
    for mut failing in [vec![], vec![50, 51]] {
        let team = Team::new(NO_WORSE, &[&failing[..], &[]].repeat(5));
        let flaky = std::mem::take(&mut failing);
        let mut lose_one = || {
            failing.push(failing.len());
            team.rerun(&[&failing[..], if failing.len() % 2 == 1 { &flaky } else { &[] }].concat()).change()
        };
        for _ in 0..6 {
            assert_eq!(lose_one().blocking(), "");
            team.commit();
        }
        let seventh = lose_one();
        assert!(
            seventh.blocking() == "regression" && seventh.messages().contains("added up"),
            "{}",
            seventh.messages()
        );

        team.append("evalgate.yml", "accepted: [{finding: regression, reason: A cheaper model}]");
        assert_eq!(team.change().exit, 0);
        team.commit();
        team.write("evalgate.yml", NO_WORSE).commit();
        assert_eq!(lose_one().blocking(), "");
    }
}

#[test]
fn labelled_traffic_is_not_rerun_so_a_few_corrected_labels_only_warn() {
    let policy = NO_WORSE.replace("require: no-worse", "thresholds: [{min: 50%}]\nmin_cases: 5");
    let team = Team::new(&policy, &[&[][..]; 10]);
    team.rerun(&[1, 2, 3]).git("checkout -q prompts");
    let change = team.change();
    assert!(change.exit == 0 && change.finding("possible-regression").is_some(), "{}", change.messages());
}

#[test]
fn one_outage_does_not_make_every_case_flaky() {
    let all: Vec<usize> = (0..100).collect();
    let team = Team::new(NO_WORSE, &[&[], &[], &[], &[], &all, &[], &[], &[]]);
    let change = team.rerun(&[1, 2, 3]).change();
    assert_eq!((change.blocking(), &change.json["comparison"]["broken"]), ("regression".into(), &3.into()));
}
