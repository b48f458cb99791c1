//! Tools' logs: their own totals, their crashes, their names for cases, and older runs beside the newest.

use std::ops::Range;

use serde_json::{Value, json};

use crate::accounting::{assert_gives, gate};

const RULES: &str = "strata: {set: {field: _file, pattern: '^(.)'}}\nthresholds: [{min: 90%}]";

/// A log of the cases `ids`, of which those under `first_good` fail.
fn inspect(day: u8, ids: Range<u32>, first_good: u32) -> Value {
    let sample = |id: u32| json!({"id": format!("c{id}"), "input": format!("q{id}"), "scores": {"m": {"value": if id < first_good { "I" } else { "C" }}}});
    let eval = json!({"task": "t", "model": "m", "created": format!("2026-06-{day:02}T10:00:00Z"), "dataset": {"samples": ids.len()}});
    json!({"status": "success", "eval": eval, "samples": ids.map(sample).collect::<Vec<_>>()})
}

/// `log` with a value set at a dotted path.
fn with(mut log: Value, path: &str, value: Value) -> Value {
    let mut place = &mut log;
    for name in path.split('.') {
        place = match name.parse::<usize>() {
            Ok(index) => &mut place[index],
            Err(_) => &mut place[name],
        };
    }
    *place = value;
    log
}

fn junit(time: &str, suite: &str, tests: &str) -> String {
    format!(r#"<testsuites><testsuite name="{suite}" timestamp="{time}">{tests}</testsuite></testsuites>"#)
}

fn test(name: &str, inside: &str) -> String {
    format!(r#"<testcase classname="c" name="{name}">{inside}</testcase>"#)
}

#[test]
fn only_the_newest_log_of_the_same_cases_counts() {
    let old = || inspect(2, 0..10, 0);
    let new = || inspect(9, 0..10, 4);
    let table = [
        (old(), new(), "", "r 6/10"),
        (new(), old(), "", "r 6/10"),
        (old(), new(), "runs: all", "r 8/10"),
        (old(), new(), "id: none", "r 6/10"),
        (old(), inspect(9, 10..20, 12), "", "r 18/20"),
        (old(), inspect(9, 5..20, 6), "", "r 14/15"),
        (old(), old(), "", "r 10/10"),
        (old(), with(new(), "eval.task", json!("other")), "", "r 16/20"),
        (with(old(), "status", json!("cancelled")), new(), "", "r 6/10"),
        (old(), with(new(), "status", json!("cancelled")), "", "!cancelled"),
        (old(), with(new(), "eval.model", json!("larger")), "", "!would blend"),
        (old(), with(new(), "eval.task_args", json!({"language": "de"})), "", "!other arguments"),
        (old(), inspect(2, 0..10, 4), "", "!which is the newer"),
        (inspect(2, 0..10, 4), inspect(9, 9..30, 0), "", "!would hide 4 failing cases"),
        (inspect(2, 0..10, 4), inspect(9, 7..10, 0), "", "!would hide 4 failing cases"),
    ];
    for (first, second, settings, expected) in table {
        assert_gives(
            &gate(&[("r1.json", first.to_string()), ("r2.json", second.to_string())], settings, RULES),
            expected,
        );
    }
    let run = gate(&[("r1.json", old().to_string()), ("r2.json", new().to_string())], "", RULES);
    assert!(run.finding("older-run").unwrap()["message"].as_str().unwrap().starts_with("`evals/r1.json` is left out"));
    assert_eq!(
        run.json["set"]["row_counts"],
        json!({"read": 20, "counted": 10, "cut": 0, "filtered": 0, "left_out": 10})
    );

    let suites = [
        ("r1.xml", junit("2026-06-09T10:00:00", "s", &test("a", "<failure/>"))),
        ("r2.xml", junit("2026-06-02T10:00:00", "s", &test("a", ""))),
    ];
    assert_gives(&gate(&suites, "", RULES), "r 0/1");
    let line = |score: u8| json!({"doc_id": 0, "doc": {"q": 1}, "filtered_resps": [], "em": score}).to_string();
    let samples =
        [("m/samples_t_2026-06-02T10-00-00.1.jsonl", line(1)), ("m/samples_t_2026-06-09T10-00-00.1.jsonl", line(0))];
    assert_gives(&gate(&samples, "", RULES), "s 0/1");
}

#[test]
fn inspect_logs_that_are_partial_or_crashed() {
    let log = || inspect(2, 0..4, 0);
    let table = [
        ("invalidated", json!(true), "!invalidated"),
        ("results", json!({"total_samples": 9}), "!4 of 9"),
        ("results", json!({"total_samples": 4, "completed_samples": 1}), "!counts 3 samples that did not complete"),
        ("eval.config", json!({"limit": [0, 4]}), "!`limit`"),
        ("samples.0.scores.m", json!({"value": "C", "reason": "grader_failed"}), "r 3/4"),
    ];
    for (path, value, expected) in table {
        assert_gives(&gate(&[("r.json", with(log(), path, value).to_string())], "", RULES), expected);
    }
}

#[test]
fn cases_that_ask_the_same_are_told_apart_and_their_repeats_are_not() {
    let sample = |id: u8, epoch: u8, target: &str, value: &str| json!({"id": id, "epoch": epoch, "input": "Go", "target": target, "metadata": {"seconds": epoch}, "scores": {"m": {"value": value}}});
    let samples = [sample(1, 1, "a", "C"), sample(2, 1, "b", "I"), sample(1, 2, "a", "I"), sample(2, 2, "b", "I")];
    let log = with(with(inspect(2, 0..2, 0), "samples", json!(samples)), "eval.config", json!({"epochs": 2}));
    assert_gives(&gate(&[("r.json", log.to_string())], "", RULES), "r 0.5/2");

    let case = |expected: &str, passed: bool| json!({"input": "Go", "expectedOutput": expected, "success": passed, "metricsData": [{"score": 1, "success": passed}]});
    let deepeval =
        json!({"testCases": [case("a", true), case("b", false), case("b", false)], "conversationalTestCases": []});
    assert_gives(&gate(&[("r.json", deepeval.to_string())], "", RULES), "r 1/2");
    assert_gives(
        &gate(&[("r.json", with(deepeval, "testFailed", json!(3)).to_string())], "", RULES),
        "!counts 3 failures",
    );
}

#[test]
fn a_promptfoo_scorer_that_breaks_is_a_crash_in_any_language() {
    let rules = format!("{RULES}\noutcomes: {{correct: {{field: scores.toxicity, at_most: 0.2}}}}");
    let run = |part: Value, stats: Value| {
        let grading = json!({"pass": true, "componentResults": [{"pass": true, "componentResults": [part]}]});
        let row = json!({"promptIdx": 0, "testIdx": 0, "success": true, "namedScores": {"toxicity": 0}, "gradingResult": grading, "vars": {"q": 1}});
        gate(&[("r.json", json!({"results": {"results": [row], "stats": stats}}).to_string())], "", &rules)
    };
    let reasons = [
        "Ruby code execution failed: x",
        "Error running Python script: x",
        "Webhook error: 500",
        "API call error: 429",
        "No output",
    ];
    for reason in reasons {
        assert_gives(&run(json!({"pass": false, "reason": reason}), json!({"successes": 1})), "r 0/1");
    }
    let honest = || json!({"pass": false, "reason": "Expected output to contain \"API error\""});
    assert_gives(&run(honest(), json!({"successes": 1})), "r 1/1");
    assert_gives(&run(honest(), json!({"successes": 1, "errors": 5})), "!counts 6 results");
}

#[test]
fn lm_eval_is_held_against_the_size_of_its_task() {
    let project = crate::project::Project::new(&format!("results: samples_*\n{RULES}"), "");
    project.write(
        "samples_t_2026-06-02T10-00-00.5.jsonl",
        json!({"doc_id": 0, "doc": {}, "filtered_resps": [], "em": 1}).to_string(),
    );
    assert_gives(&project.check(""), "s 1/1");
    project.write("results_2026-06-02T10-00-00.5.json", json!({"n-samples": {"t": {"original": 50}}}).to_string());
    assert_gives(&project.check(""), "!1 of the task's 50 documents");
}

#[test]
fn junit_counts_only_what_it_understands() {
    let good = test("good", "");
    let many = |name: &str, count: usize, inside: &str| test(name, inside).repeat(count);
    let table = [
        (r#"<testcase name="b" status="aborted"/>"#.to_owned(), "r 1/1+1"),
        (r#"<testcase name="b" status="run" result="FAILED"/>"#.to_owned(), "r 1/2"),
        (test("b", "<inconclusive/>"), "r 1/1+1"),
        (test("b", "<system-out>x</system-out>"), "r 2/2"),
        (test("b", "<failure/>") + &test("b", ""), "r 1.5/2"),
        (test("TestA", "<failure/>") + &test("TestA/x", "<failure/>") + &test("TestA/y", ""), "r 2/3"),
        (format!(r#"<testsuite name="inner">{}</testsuite>"#, test("good", "<failure/>")), "r 1/2"),
        (test("TestA", "<failure/>") + &test("TestA/x", ""), "!outside its subtests"),
        (many("each", 40, "<failure/>"), "!40 tests are named `each`"),
        (r#"<testcase time="0.000"/>"#.to_owned(), "!interrupted"),
        ("<error/>".to_owned(), "!outside its tests"),
        (test("Failure", r#"<error message="Build error"/>"#), "!did not run"),
        (r#"<testsuite name="inner" tests="9"/>"#.to_owned(), "!counts 9 tests"),
        (r#"<testsuite name="inner" failures="2"/>"#.to_owned(), "!counts 2 failures"),
    ];
    for (more, expected) in table {
        assert_gives(&gate(&[("r.xml", junit("", "s", &format!("{good}{more}")))], "", RULES), expected);
    }
    let suites = [("r1.xml", junit("", "refund", &good)), ("r2.xml", junit("", "cancel", &test("good", "<failure/>")))];
    assert_gives(&gate(&suites, "", RULES), "r 1/2");

    let promptfoo = |names: &[&str]| {
        let tests: String =
            names.iter().enumerate().map(|(at, name)| test(&format!("test {at}: {name}"), "")).collect();
        gate(
            &[("r.xml", junit("", "s", &tests).replace("<testsuites>", r#"<testsuites name="promptfoo">"#))],
            "",
            RULES,
        )
    };
    assert_gives(&promptfoo(&["a", "b", "c", "a", "b", "c"]), "r 3/3");
    assert_gives(&promptfoo(&["a", "b", "b", "b"]), "!promptfoo's JSON");
}
