//! Each tool's traps, in small files laid out as the tool writes them.

use std::io::Write;

use serde_json::{Value, json};

use crate::project::{Project, Run};

fn read(name: &str, content: impl AsRef<[u8]>, more_policy: &str) -> Run {
    let strata = if more_policy.contains("strata") { "" } else { "strata: [channel]\n" };
    Project::new(&format!("results: {name}\nthresholds: [{{min: 90%}}]\n{strata}{more_policy}"), "")
        .write(name, content)
        .check("")
}

fn promptfoo_row(question: &str, column: usize, success: bool, failure: u8, reason: &str) -> Value {
    json!({
        "testIdx": 0, "promptIdx": column, "success": success, "failureReason": failure, "provider": {"id": format!("m{column}")},
        "gradingResult": {"reason": reason}, "testCase": {"description": "Row #1", "vars": {"q": question}, "metadata": {"channel": "web"}},
    })
}

fn promptfoo(rows: &[Value]) -> String {
    let columns = json!([{"provider": "m0", "label": "p"}, {"provider": "m1", "label": "p"}]);
    json!({"results": {"timestamp": "2026-06-20T10:00:00Z", "prompts": columns, "results": rows, "stats": {"successes": 1}}}).to_string()
}

#[test]
fn promptfoo_folds_repeats_and_never_blends_providers() {
    let mut rows = vec![
        promptfoo_row("a", 0, true, 0, ""),
        promptfoo_row("a", 0, false, 1, ""),
        promptfoo_row("crash", 0, false, 2, ""),
        promptfoo_row("unchecked", 0, true, 0, "No assertions"),
    ];
    assert_eq!(read("r.json", promptfoo(&rows), "").counts(), "web 0.5/2+1");
    rows.push(promptfoo_row("a", 1, true, 0, ""));
    assert_eq!(read("r.json", promptfoo(&rows), "").blocking(), "blended-number");
    assert_eq!(read("r.json", json!(rows).to_string(), "").blocking(), "blended-number");
    let lines: String = rows.iter().map(|row| format!("{row}\n")).collect();
    assert_eq!(read("r.jsonl", lines, "strata: [variant]").counts(), "m0 0.5/2+1, m1 1/1");
}

#[test]
fn promptfoo_ids_pair_across_a_reordered_run() {
    let run = |order: Vec<u32>, broken: u32| {
        promptfoo(
            &order.iter().map(|&case| promptfoo_row(&format!("q{case}"), 0, case >= broken, 0, "")).collect::<Vec<_>>(),
        )
    };
    let project = Project::new("results: r.json\nstrata: [channel]\nthresholds: [{min: 50%}]", "");
    project.write("r.json", run((0..60).collect(), 2)).commit();
    assert_eq!(project.write("r.json", run((0..70).rev().collect(), 2)).change().blocking(), "");
    assert_eq!(project.write("r.json", run((0..70).rev().collect(), 10)).change().blocking(), "regression");
}

#[test]
fn promptfoo_json_of_2024_keeps_prompts_apart() {
    let row = |prompt: &str, success: bool| json!({"provider": {"id": "m"}, "prompt": {"display": prompt}, "vars": {"q": 1}, "success": success});
    let run = json!({"results": {"version": 2, "results": [row("plain", true), row("polite", false)], "stats": {"successes": 1}}});
    assert_eq!(read("r.json", run.to_string(), "strata: [variant]").counts(), "m / plain 1/1, m / polite 0/1");
}

#[test]
fn promptfoo_csv_of_each_age() {
    let current = "Description,channel,[a] p,Status,Score,Grader Reason,[b] p,Status,Score,Grader Reason\nt1,web,x,PASS,1,,y,ERROR,0,\nt2,web,x,FAIL,0,,y,PASS,1,No assertions\n";
    assert_eq!(read("r.csv", current, "strata: [variant]").counts(), "a 1/2, b 0/1+1");
    let older = "q,[a] p\n1,\"[PASS] (1.00, tone: 0.50)\n\nhello\"\n2,\"[FAIL] (0.00, tone: 1.00)\"\n";
    assert_eq!(
        read("r.csv", older, "strata: [variant]\noutcomes: {correct: {field: scores.tone, at_least: 0.5}}").counts(),
        "a 2/2"
    );
    let of_2024 = "q,\"{\"\"raw\"\":\"\"p\"\",\"\"display\"\":\"\"p\"\",\"\"provider\"\":\"\"a\"\"}\"\n1,[PASS] (1.00) x\n2,[FAIL] (0.00) y\n";
    assert_eq!(read("r.csv", of_2024, "strata: [variant]").counts(), "a 1/2");
}

fn inspect_log(status: &str, scorers: usize) -> (Value, Vec<Value>) {
    let header = json!({"status": status, "eval": {
        "task": "t", "model": "m", "dataset": {"samples": 3, "sample_ids": [1, 2, 3]}, "config": {"epochs": 2}, "scorers": vec![json!({}); scorers],
    }});
    let values = [(1, "C"), (1, "P"), (2, "C"), (2, "crash"), (3, "NaN"), (3, "NaN")];
    let sample = |(id, value): (u8, &str)| {
        let (error, value) = if value == "crash" { (json!({"message": "boom"}), "C") } else { (Value::Null, value) };
        json!({"id": id, "input": format!("q{id}"), "metadata": {"channel": "web"}, "scores": {"match": {"value": value}}, "error": error})
    };
    (header, values.map(sample).to_vec())
}

fn zipped(header: Option<&Value>, samples: &[Value]) -> Vec<u8> {
    let mut zip = zip::ZipWriter::new(std::io::Cursor::new(Vec::new()));
    let members = samples.iter().enumerate().map(|(index, sample)| (format!("samples/{index}.json"), sample));
    for (name, content) in members.chain(header.map(|header| ("header.json".to_owned(), header))) {
        zip.start_file(name, zip::write::SimpleFileOptions::default().compression_method(zip::CompressionMethod::Zstd))
            .unwrap();
        zip.write_all(content.to_string().replace("\"NaN\"", "NaN").as_bytes()).unwrap();
    }
    zip.finish().unwrap().into_inner()
}

#[test]
fn inspect_counts_crashes_and_partial_credit_as_bad() {
    let (mut header, samples) = inspect_log("success", 1);
    assert_eq!(read("r.eval", zipped(Some(&header), &samples), "").counts(), "web 1/2+1");
    header["samples"] = samples.into();
    assert_eq!(
        read("r.json", header.to_string(), "outcomes: {correct: {field: scores.match, at_least: 0.5}}").counts(),
        "web 1.5/2+1"
    );
}

#[test]
fn inspect_refuses_part_of_a_run_and_asks_which_scorer() {
    let (header, samples) = inspect_log("success", 1);
    read("r.eval", zipped(None, &samples), "").assert_error(&["unfinished"]);
    read("r.eval", zipped(Some(&header), &samples[..4]), "").assert_error(&["4 of 6"]);
    read("r.eval", zipped(Some(&inspect_log("cancelled", 1).0), &samples), "").assert_error(&["cancelled"]);
    read("r.eval", zipped(Some(&inspect_log("success", 2).0), &samples), "")
        .assert_error(&["several scorers", "scores.match"]);
}

#[test]
fn deepeval_folds_pytest_repeats_and_counts_a_missing_score_as_a_crash() {
    let case = |name: &str, input: &str, score: Option<f64>| {
        let metric = score.map_or(json!({"name": "m"}), |score| json!({"name": "m", "score": score}));
        json!({"name": name, "input": input, "success": score == Some(1.0), "metricsData": [metric], "additionalMetadata": {"channel": "web"}})
    };
    let cases =
        [case("test_x[a-1-2]", "a", Some(1.0)), case("test_x[a-2-2]", "a", Some(0.2)), case("test_case_3", "b", None)];
    let run = json!({"testRunData": {"testCases": cases, "conversationalTestCases": []}}).to_string();
    assert_eq!(read("r.json", &run, "").counts(), "web 0.5/2");
    assert_eq!(read("r.json", &run, "outcomes: {correct: {field: scores.m, at_least: 0.1}}").counts(), "web 1/2");
}

#[test]
fn lm_eval_keeps_filters_apart_and_refuses_its_totals() {
    let line = |filter: &str, score: f64| json!({"doc_id": 0, "doc": {"channel": "web"}, "filtered_resps": [], "filter": filter, "metrics": ["em"], "em": score});
    let lines = format!("{}\n{}\n", line("strict", 0.0), line("loose", 1.0));
    assert_eq!(read("samples.jsonl", &lines, "").blocking(), "blended-number");
    assert_eq!(read("samples.jsonl", &lines, "strata: [variant]").counts(), "loose 1/1, strict 0/1");
    assert_eq!(
        read("results.json", r#"{"results": {"t": {"acc": 0.9}}, "n-shot": {}}"#, "").blocking(),
        "blended-number"
    );
}

#[test]
fn junit_reruns_and_expected_failures_are_not_passes() {
    let test = |name: &str, inside: &str| {
        format!(
            r#"<testcase classname="c" name="{name}"><properties><property name="channel" value="web"/></properties>{inside}</testcase>"#
        )
    };
    let tests = [
        test("t[rerun]", "") + &test("t[rerun]", "<failure/>"),
        test("t[flaky]", "").repeat(2),
        test("t[xfail]", r#"<skipped type="pytest.xfail"/>"#),
        test("t[skip]", "<skipped/>"),
        test("t[twice-1-2]", "") + &test("t[twice-2-2]", "<error/>"),
        r#"<testcase classname="c" name="marked"><skipped/></testcase>"#.to_owned(),
    ];
    let xml = format!(r#"<testsuites><testsuite name="pytest">{}</testsuite></testsuites>"#, tests.concat());
    let run = read("junit.xml", &xml, "");
    assert!(run.counts() == "web 1/4+1" && run.finding("rows-left-out").is_some(), "{}", run.counts());
    read("junit.xml", xml.replace("</testsuite></testsuites>", ""), "").assert_error(&["unfinished"]);
    read("junit.xml", xml.replace("<error/>", r#"<error message="collection failure"/>"#), "")
        .assert_error(&["could not collect"]);
}
