//! Bad input exits 2, and says where and what to do.

use crate::project::{HEADER, POLICY, Project, rows};

fn good_rows() -> String {
    rows("web/status 40/40, web/refund 40/40, app/status 40/40, app/refund 40/40")
}

#[test]
fn policy_mistakes_name_their_fix() {
    let table: &[(&str, &[&str])] = &[
        ("min_case: 5", &["evalgate.yml:5:1", "min_case: 5", "did you mean `min_cases`?"]),
        ("strata: [channel]", &["`strata` is given twice", "line 2"]),
        (
            "  - {min: 90, match: {intent: refund}}\nred_lines: [{max: 0}]",
            &["`90%`", "max_bad_cases: 0", "381 clean cases"],
        ),
        ("  - {min: 95%, match: {intent: refnud}}", &["did you mean `refund`?"]),
        ("  - {min: 95%, match: {intnet: refund}}", &["did you mean `intent`?"]),
        ("  - {min: 95%, match: {intent: 'x*'}}", &["selects no cell"]),
        ("  - {min: 95%}", &["override this one"]),
        ("  - {min: none, match: {intent: refund}}", &["need a reason"]),
        ("    match: {intent: status}", &["no rule covers", "web / refund"]),
        ("fix_cuts: [{at: 2026-06-01}]", &["no `match`"]),
        ("fix_cuts: [{at: 2026-06-01, match: {channel: '*'}}]", &["selects every cell"]),
        ("fix_cuts: [{at: 2026-06-01, match: {correct: false}}]", &["pick out the failures"]),
        ("fix_cuts: [{at: 2031-06-01, match: {channel: web}}]", &["future", "2031"]),
        ("fix_cuts: [{at: 03/04/2026, match: {channel: web}}]", &["ambiguous"]),
        ("rollout: {current: {web: 10%}}", &["`app` is missing"]),
        ("rollout: {current: {web: 20%, app: 0%}}", &["20% is not a step"]),
        ("outcomes: {a: {not: b}, b: {not: a}}", &["refer to each other"]),
        ("outcomes: {correct: {checked_by: human}}\nbounds: sequential", &["does not take"]),
        ("eval_set: {max_drift: 10%}", &["no traffic"]),
        ("absent: [{channel: web, intent: refund}]", &["results.csv, line 42", "absent"]),
        ("version: 2", &["version 1"]),
        ("name: [unclosed", &["YAML"]),
    ];
    for (lines, words) in table {
        Project::new(&format!("{POLICY}{lines}\n"), &good_rows()).check("").assert_error(words);
    }
}

#[test]
fn blended_numbers_are_refused() {
    let with_variants = "id,channel,intent,variant,correct\n1,web,a,v1,true\n2,web,a,v2,true\n";
    let table = [
        (POLICY.replace("strata: [channel, intent]\n", ""), good_rows()),
        (POLICY.replace("channel, ", ""), good_rows()),
        (format!("{POLICY}overall: 90%"), good_rows()),
        (format!("{POLICY}red_lines: [{{max: 2%, pool: channel}}]"), good_rows()),
        (format!("{POLICY}    pool: intent"), good_rows()),
        (
            format!(
                "{POLICY}    pool: intent\nred_lines: [{{max: 2%, match: {{intent: refund}}}}]\neval_set: {{traffic: t.csv}}"
            ),
            good_rows(),
        ),
        (POLICY.to_owned(), r#"{"accuracy": 0.96}"#.to_owned()),
        (POLICY.to_owned(), with_variants.to_owned()),
    ];
    for (policy, results) in table {
        let run = Project::new(&policy, &results)
            .write("t.csv", "channel,intent,count\nweb,status,5\napp,status,5\n")
            .check("");
        assert_eq!((run.exit, run.blocking().as_str()), (2, "blended-number"), "{policy}");
    }
    let allowed = POLICY.replace("results.csv", "{files: results.csv, may_blend: [variant]}");
    assert!(Project::new(&allowed, with_variants).run("check").stdout.contains("blend by `variant`"));
}

#[test]
fn data_mistakes_name_the_file_the_line_and_the_field() {
    let row = r#"{"id": 1, "channel": "web", "intent": "a", "correct": true}"#;
    let table: &[(String, &[&str])] = &[
        (format!("{HEADER}1,,web,a,true,\n2,,web,a,maybe,\n"), &["results.csv, line 3", "`correct` is `maybe`"]),
        (format!("{HEADER}1,,web,a,0.8,\n"), &["at_least"]),
        (format!("{HEADER}1,,web,,true,\n"), &["line 2", "no `intent`"]),
        (format!("{HEADER}1,,web,a,true,\n,,web,a,true,\n"), &["line 3", "id: none"]),
        (format!("{HEADER}1,,web,a,true,\n2,,web"), &["line 3", "cut off"]),
        (format!("{HEADER}1,,web,a,b,true,false\n"), &["line 2", "quotes"]),
        (format!("{HEADER}1,,web,\"a,true,\n2,,web,a,false,\n"), &["line 2", "never closed"]),
        (format!("{HEADER}1,,web,\"a,true,\n2,,web,a,false,\n3,,web,\"a,true,\n"), &["line 2", "never closed"]),
        ("id,channel,intent,corect\n1,web,a,true\n".to_owned(), &["no row has the field `correct`", "`corect`"]),
        ("id,channel,intent,correct,correct\n1,web,a,true,false\n".to_owned(), &["given twice"]),
        (HEADER.to_owned(), &["no rows"]),
        (String::new(), &["empty"]),
        ("version https://git-lfs.github.com/spec/v1\noid sha256:0\nsize 1\n".to_owned(), &["LFS"]),
        (format!("{row}\n{}\n{row}\n", &row[..20]), &["line 2", "not valid JSON"]),
        (format!("{}\n{row}\n", &row[..20]), &["line 1", "not valid JSON"]),
        (format!("{}{}", format!("{row}\n").repeat(9_000), &row[..30]), &["line 9001"]),
    ];
    for (results, words) in table {
        Project::new(POLICY, results).check("").assert_error(words);
    }
    Project::new(&POLICY.replace("results.csv", "evals/*.csv"), "").check("").assert_error(&["evals/*.csv"]);
    let project = Project::new(&POLICY.replace("results.csv", "'*.csv'"), &good_rows());
    project
        .write("second.csv", good_rows().replace("correct", "result"))
        .check("")
        .assert_error(&["second.csv", "no column `correct`"]);
    let declared = POLICY.replace("[channel, intent]", "{channel: [web], intent: [status, refund]}");
    Project::new(&declared, &good_rows()).check("").assert_error(&["line 82", "`app`"]);
    let cut = format!("{POLICY}fix_cuts: [{{at: 2026-06-01, match: {{intent: refund}}}}]");
    Project::new(&cut, &(good_rows() + "x,,web,refund,true,\n")).check("").assert_error(&["line 162", "no `time`"]);
}

#[test]
fn a_transcript_in_the_wrong_field_is_not_quoted() {
    let run = Project::new(POLICY, &format!("{HEADER}1,,web,a,{},\n", "my card number is secret ".repeat(9))).check("");
    assert!(run.exit == 2 && !run.stdout.contains("secret"));
}

#[test]
fn validate_needs_no_results_and_finds_what_declared_values_allow() {
    let project = Project::empty();
    assert_eq!(project.write("evalgate.yml", POLICY).run("validate").exit, 0);
    project
        .edit("evalgate.yml", "[channel, intent]", "{intent: [a, b]}")
        .append("evalgate.yml", "    match: {intent: a}\nbounds: wilsn");
    project.run("validate").assert_error(&["no rule covers `b`", "did you mean `wilson`?"]);
}
