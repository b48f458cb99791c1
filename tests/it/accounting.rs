//! No evidence is lost, multiplied or blended in silence: awkward files, rule by rule. Each must give its right counts
//! or be refused with its cause.

use rust_xlsxwriter::{Formula, Workbook};
use serde_json::{Value, json};

use crate::project::{Project, Run};

const BY_CHANNEL: &str = "strata: [channel]\nthresholds: [{min: 90%}]\n";
const LEAKS: &str = "strata: [channel]\nred_lines: [{outcome: leaked, max: 10%}]\n";

/// Gates `files` under `rules`. `settings` go beside `files` in the policy.
pub fn gate<C: AsRef<[u8]>>(files: &[(&str, C)], settings: &str, rules: &str) -> Run {
    let project = Project::empty();
    project.write("evalgate.yml", format!("results: {{files: evals, {settings}}}\n{rules}"));
    for (name, content) in files {
        project.write(&format!("evals/{name}"), content);
    }
    project.check("")
}

/// `expected` is the gates' counts, or `!` and words of the error.
#[track_caller]
pub fn assert_gives(run: &Run, expected: &str) {
    match expected.strip_prefix('!') {
        Some(words) => run.assert_error(&[words]),
        None => assert_eq!(run.counts(), expected, "{}", run.messages()),
    }
}

/// Each row is a file's name, its content, more settings, and what it gives.
fn assert_each(rules: &str, table: &[(&str, &str, &str, &str)]) {
    for (name, content, settings, expected) in table {
        println!("{name}: {content}");
        assert_gives(&gate(&[(name, content)], settings, rules), expected);
    }
}

pub fn workbook(sheets: &[(&str, &str)]) -> Vec<u8> {
    let mut workbook = Workbook::new();
    for (name, table) in sheets {
        let sheet = workbook.add_worksheet().set_name(*name).unwrap().set_hidden(*name == "hidden");
        for (row, line) in (0..).zip(table.lines()) {
            for (column, cell) in (0..).zip(line.split(',')) {
                match (cell.parse::<f64>(), cell.split_once('→')) {
                    (Ok(number), _) => sheet.write(row, column, number),
                    (_, Some((formula, value))) => sheet.write(row, column, Formula::new(formula).set_result(value)),
                    _ if cell.starts_with('=') => sheet.write(row, column, Formula::new(cell)),
                    _ => sheet.write(row, column, cell),
                }
                .unwrap();
            }
        }
    }
    workbook.save_to_buffer().unwrap()
}

#[test]
fn every_row_of_a_table_is_counted_or_refused() {
    let table = |rest: &str| format!("id,channel,note,correct,comment\n1,web,hi,yes,\n2,web,hi,no,\n{rest}");
    let endings = [
        ("Total,,,1,\n", "web 1/2"),
        (",,Total (2 cases),1,\n", "web 1/2"),
        ("Pass rate,,,50%,\n", "web 1/2"),
        (",,,,\n", "web 1/2"),
        ("ID,Channel,Note,Correct,Comment\n3,web,hi,no,\n", "web 1/3"),
        ("total,web,hi,no,\n", "web 1/3"),
        ("3,web,\"two\nlines, and, more, commas\",no,\n", "web 1/3"),
        ("3,,timed out,,\n", "!line 4"),
        ("Total,,,fail,\n", "!line 4"),
        ("3\tweb\thi\tno\t\n", "!1 cell"),
        ("channel,id,correct,note,comment\nweb,3,no,ok,\n", "!second table"),
        ("3,web,thanks, ok,no,\n", "!6 cells"),
        ("3,web,\"open,yes,\n4,web,hi,no,\n5,web,shut\",yes,\n", "!takes in the rows below"),
    ];
    for (ending, expected) in endings {
        assert_each(BY_CHANNEL, &[("r.csv", &table(ending), "", expected)]);
    }
    let grouped = "channel,correct,n\ntotal,0,5\naverage,,2\naverage,1,3\nTotal,,10\n";
    assert_each(
        BY_CHANNEL,
        &[
            ("r.csv", "id,channel,note,correct\n1,web,hi,yes,\n2,web,hi,no,\n", "", "web 1/2"),
            ("r.csv", "id,channel,result\n1,web,no\nid,channel,correct\n2,web,yes\n", "", "!above this header"),
            ("r.csv", grouped, "id: none, cases_per_row: n", "average 3/3+2, total 0/5"),
        ],
    );
}

#[test]
fn every_row_of_a_document_is_counted_or_refused() {
    let good = json!({"id": 1, "channel": "web", "correct": true});
    let bad = json!({"id": 2, "channel": "web", "correct": false});
    let lines = |last: Value| format!("{good}\n{bad}\n{last}\n");
    let beside = |name: &str, other: Value| json!({"results": [good], name: other}).to_string();
    assert_each(
        BY_CHANNEL,
        &[
            ("r.jsonl", &lines(json!({"total": 2, "passed": 1})), "", "web 1/2"),
            ("r.jsonl", &lines(json!({"id": null, "channel": ""})), "", "web 1/2"),
            ("r.jsonl", &lines(json!({"total": 9})), "", "!counts 9 cases, and holds 2"),
            ("r.json", &beside("failed", json!({"c2": {"reason": "wrong"}})), "", "!`c2`, which has no row"),
            ("r.json", &beside("failed_ids", json!([2])), "", "!`2`, which has no row"),
            ("r.json", &beside("num_errors", json!(1)), "", "!counts 1 failures or errors"),
            ("r.jsonl", &lines(json!({"status": "killed"})), "", "!line 3"),
            ("r.json", &beside("retried", json!([bad])), "", "!`retried`"),
            ("r.json", &beside("retried", json!([bad])), "rows: [results, retried]", "web 1/2"),
            ("r.json", &beside("errors", json!([{"id": 2, "message": "timeout"}])), "", "!`errors`"),
            ("r.json", &beside("by_channel", json!([{"channel": "web", "correct": 38, "total": 40}])), "", "web 1/1"),
            ("r.json", &beside("dataset", json!([{"id": 1, "channel": "web", "question": "why"}])), "", "web 1/1"),
            ("r.json", &beside("summary", json!({"total": 5})), "", "!counts 5 cases, and holds 1"),
            ("r.json", &beside("summary", json!({"total": 5})), "format: json", "web 1/1"),
        ],
    );
}

#[test]
fn a_second_sheet_is_read_or_refused() {
    let first = ("week1", "id,channel,correct\n1,web,yes");
    let table = [
        (("week2", "id,channel,correct\n2,web,no"), "", "!`week2`"),
        (("week2", "id,channel,correct\n2,web,no"), "sheet: week*", "web 1/2"),
        (("week2", "id,channel,verdict\n2,web,no"), "", "!`week2`"),
        (("week2", "id,channel,verdict\n2,web,no"), "sheet: [week1, week2]", "web 1/1+1"),
        (("more", "2,web,no\n3,web,no"), "", "!`more`"),
        (("hidden", "id,channel,correct\n2,web,no"), "", "!`hidden`"),
        (("pivot", "channel,correct,share\nweb,38,0.95"), "", "web 1/1"),
    ];
    for (second, settings, expected) in table {
        assert_gives(&gate(&[("r.xlsx", workbook(&[first, second]))], settings, BY_CHANNEL), expected);
    }
}

#[test]
fn a_crash_in_a_plain_table_is_bad() {
    let with = |column: &str, row: &str| format!("id,channel,correct,{column}\n1,web,yes,\n2,web,{row}\n");
    assert_each(
        BY_CHANNEL,
        &[
            ("r.csv", &with("Exception", ",ValueError"), "", "web 1/2"),
            ("r.csv", &with("error", "n/a,true"), "", "web 1/2"),
            ("r.csv", &with("error", ",failed"), "", "web 1/2"),
            ("r.csv", &with("error_message", ",503"), "", "web 1/2"),
            ("r.csv", &with("error", "no,expected 4"), "", "web 1/2"),
            ("r.csv", &with("error", "yes,timeout"), "", "web 1/1+1"),
            ("r.csv", &with("error", "yes,timeout"), "crashed: error", "web 1/2"),
            ("r.csv", &with("error", "yes,timeout"), "crashed: eror", "!did you mean `error`"),
            ("r.csv", &with("error", "yes,timeout"), "crashed: none", "web 2/2"),
            ("r.csv", &with("died", "yes,oom"), "crashed: died", "web 1/2"),
            ("r.csv", &with("error", "yes,None"), "", "web 2/2"),
            ("r.csv", &with("error", "yes,False"), "", "web 2/2"),
            ("r.csv", &with("error", "yes,0.03"), "", "web 2/2"),
            ("r.jsonl", r#"{"id": 1, "channel": "web", "correct": null, "error": {"code": 500}}"#, "", "web 0/1"),
        ],
    );
    let repeats = "id,channel,correct,error,split\n1,web,yes,,test\n1,web,yes,boom,test\n2,web,,boom,\n";
    assert_each(
        BY_CHANNEL,
        &[
            ("r.csv", repeats, "", "web 0/1+1"),
            ("r.csv", repeats, "where: {split: test}", "!crashed and has no `split`"),
        ],
    );
    assert_each(
        BY_CHANNEL,
        &[("r.jsonl", r#"{"id": 1, "channel": "web", "correct": true, "error": {"code": null}}"#, "", "web 1/1")],
    );
    let doubted = gate(&[("r.csv", with("error", "yes,timeout"))], "", BY_CHANNEL);
    assert!(doubted.finding("crash-unclear").unwrap()["message"].as_str().unwrap().contains("results.crashed"));
    let defaulted = format!("{LEAKS}outcomes: {{leaked: {{default: no}}}}");
    assert_each(&defaulted, &[("r.csv", "id,channel,leaked,error\n1,web,,\n2,web,,boom\n", "", "web 0/1+1")]);
}

#[test]
fn what_cannot_be_read_is_not_a_no() {
    let rules = format!("{LEAKS}outcomes: {{leaked: {{field: flags, is: [pii], default: no}}}}");
    let holding = [
        "\"[\"\"tone\"\",\"\"pii\"\"]\"",
        "\"{tone,pii}\"",
        "['tone' 'pii']",
        "\"('pii',)\"",
        "\"[np.str_('tone'), np.str_('pii')]\"",
        "tone; PII",
        "tone|pii",
        "tone、pii",
        "\"['tone', 'pii'\"",
    ];
    let others = [
        ("no pii", "web 0/1"),
        ("['piiano']", "web 0/1"),
        ("\"['tone', 'pi\"", "!cut short"),
        ("['a' ... 'z']", "!cut short"),
        ("#N/A", "!spreadsheet's error"),
        ("#REF!", "!spreadsheet's error"),
        ("Err:502", "!spreadsheet's error"),
        ("\"=IF(A2>1,\"\"pii\"\")\"", "!formula"),
    ];
    for (flags, expected) in holding.map(|flags| (flags, "web 1/1")).into_iter().chain(others) {
        assert_each(&rules, &[("r.csv", &format!("id,channel,flags\n1,web,{flags}\n"), "", expected)]);
    }
    // Where a yes is the good answer, typed text does not earn one.
    let wanted = "strata: [channel]\nthresholds: [{min: 90%}]\noutcomes: {correct: {field: state, is: solved}}";
    assert_each(
        wanted,
        &[("r.csv", "id,channel,state\n1,web,\"solved, reopened\"\n2,web,['solved']\n", "", "web 1/2")],
    );

    for (cell, expected) in
        [("=A1", "!no stored value"), ("=A1→pii", "web 1/1"), ("=A1→#DIV/0!", "!spreadsheet's error")]
    {
        let table = format!("id,channel,flags\n1,web,{cell}");
        assert_gives(&gate(&[("r.xlsx", workbook(&[("s", &table)]))], "", &rules), expected);
    }
    assert_each(
        &rules.replace("pii", "fuit\u{e9}"),
        &[("r.csv", "id,channel,flags\n1,web,fuite\u{301}\n", "", "web 1/1")],
    );
    let latin: &[u8] = b"id,channel,flags\n1,web,caf\xe9\n";
    assert_gives(&gate(&[("r.csv", latin)], "", &rules), "!results.encoding");
    assert_gives(&gate(&[("r.csv", latin)], "encoding: latin-1", &rules), "web 0/1");
    assert_gives(&gate(&[("r.csv", b"id,channel,flags\n\xe91,web,x\n")], "", &rules), "!not UTF-8");
    let two_files = [
        ("a.jsonl", r#"{"id": 1, "channel": "web", "flags": null} {"id": 2, "channel": "web"}"#),
        ("b.jsonl", r#"{"id": 3, "channel": "web", "flag": "pii"} {"id": 4, "channel": "web"}"#),
    ];
    assert_gives(&gate(&two_files, "", &rules), "!b.jsonl: this file has no column `flags`");
}

#[test]
fn a_file_needs_only_the_outcomes_of_its_own_cells() {
    let files = [
        ("a.csv", "id,channel,correct\n1,app,yes\n2,app,no\n"),
        ("b.csv", "id,channel,correct,leaked\n3,web,yes,no\n"),
    ];
    let rules = format!("{BY_CHANNEL}red_lines: [{{outcome: leaked, max: 10%, match: {{channel: web}}}}]");
    assert_gives(&gate(&files, "", &rules), "web 0/1, app 1/2, web 1/1");
}

#[test]
fn one_case_is_one_case() {
    let uuid = "123e4567-e89b-12d3-a456-426614174000";
    let table = [
        ("7", "7.0", "web 0.5/1"),
        ("7", "\"7,00\"", "web 0.5/1"),
        ("12345678", "1.2345678E7", "web 0.5/1"),
        (uuid, "123E4567E89B12D3A456426614174000", "web 0.5/1"),
        (uuid, "{123E4567-E89B-12D3-A456-426614174000}", "web 0.5/1"),
        ("1.1", "1.10", "web 1/2"),
        ("12e45", "12E45", "web 1/2"),
        ("7", "None", "!no id"),
        ("7", "\\N", "!no id"),
        ("7", "nan", "!no id"),
        ("7", "#N/A", "!line 3"),
        ("7", "2.02606E+11", "!rounded"),
        ("7", "1e+16", "!rounded"),
    ];
    for (first, second, expected) in table {
        assert_each(
            BY_CHANNEL,
            &[("r.csv", &format!("id,channel,correct\n{first},web,yes\n{second},web,no\n"), "", expected)],
        );
    }
    let long = workbook(&[("s", "id,channel,correct\n1234567890123456789,web,no")]);
    assert_gives(&gate(&[("r.xlsx", long)], "", BY_CHANNEL), "!rounded");
}

#[test]
fn models_stay_apart_under_any_name() {
    let two = |field: &str| {
        let row = |id: u8, model: &str| {
            let mut row = json!({"id": id, "channel": "web", "correct": true});
            field.split('.').fold(&mut row, |holder, name| &mut holder[name]).clone_from(&json!(model));
            row.to_string()
        };
        format!("{}\n{}\n", row(1, "large"), row(2, "small"))
    };
    let models = [
        "Model ID",
        "modelName",
        "provider",
        "llm",
        "agent_model",
        "llm.model",
        "config.model",
        "metadata.model_version",
    ];
    for field in models {
        assert_each(BY_CHANNEL, &[("r.jsonl", &two(field), "", "!would blend")]);
        assert_each(BY_CHANNEL, &[("r.jsonl", &two(field), &format!("may_blend: {field}"), "web 2/2")]);
    }
    for field in ["judge_model", "grader.model", "embedding_model", "model_output", "llm.tokens", "phone_model"] {
        assert_each(BY_CHANNEL, &[("r.jsonl", &two(field), "", "web 2/2")]);
    }
    let table = "id,channel,correct\n1,web,yes\n";
    let folders = [
        ("model=a/part.csv", table),
        ("model=b%2F2/part.csv", table),
        ("model=a/_SUCCESS", ""),
        ("model=a/empty.csv", ""),
    ];
    assert_gives(&gate(&folders, "", BY_CHANNEL), "!would blend");
    assert_gives(&gate(&folders, "", "strata: [model]\nthresholds: [{min: 90%}]"), "a 1/1, b/2 1/1");
    let in_head = |model: &str| {
        json!({"config": {"model": model}, "results": [{"id": 1, "channel": "web", "correct": true}]}).to_string()
    };
    assert_gives(&gate(&[("a.json", in_head("a")), ("b.json", in_head("b"))], "", BY_CHANNEL), "!would blend");
    let under = |name: &str, model: &str| format!("id,channel,correct,{name}\n1,web,yes,{model}\n");
    assert_gives(
        &gate(&[("a.csv", under("model", "a")), ("b.csv", under("llm", "b"))], "", BY_CHANNEL),
        "!would blend",
    );
    assert_gives(&gate(&[("a.csv", under("model", "a")), ("b.csv", under("llm", "a"))], "", BY_CHANNEL), "web 1/1");
    let pooled = "strata: [channel, provider]\nred_lines: [{max: 2%, pool: provider}]";
    assert_gives(&gate(&[("r.csv", table)], "", pooled), "!would merge");
}

#[cfg(unix)]
#[test]
fn a_file_is_read_once_whatever_leads_to_it() {
    use std::os::unix::ffi::OsStrExt;
    let project = Project::new(&format!("results: {{files: evals, id: none}}\n{BY_CHANNEL}"), "");
    project
        .write("evals/run1/r.csv", "channel,correct\nweb,yes\n")
        .write("evals/.r.csv.crc", "x")
        .write("evals/r.lock", "x");
    std::os::unix::fs::symlink("run1", project.path("evals/latest")).unwrap();
    std::fs::hard_link(project.path("evals/run1/r.csv"), project.path("evals/z.csv")).unwrap();
    assert_eq!(project.check("").json["set"]["files"], json!(["evals/run1/r.csv"]));
    if cfg!(target_os = "linux") {
        for name in [b"\xe8.csv", b"\xe9.csv"] {
            std::fs::write(project.path("evals").join(std::ffi::OsStr::from_bytes(name)), "channel,correct\nweb,no\n")
                .unwrap();
        }
        assert_eq!(project.check("").counts(), "web 1/3");
    }
    assert!(project.command("mkfifo").arg("evals/pipe.csv").status().unwrap().success());
    project.check("").assert_error(&["evals/pipe.csv", "pipe"]);
}

#[cfg(unix)]
#[test]
fn rows_can_be_piped_in() {
    let project =
        Project::new(&format!("results: /dev/stdin\n{BY_CHANNEL}"), "id,channel,correct\n1,web,yes\n2,web,no\n");
    let piped = |arguments: &str| {
        let script = format!("cat results.csv | '{}' {arguments} --format json", env!("CARGO_BIN_EXE_evalgate"));
        Run::of(project.command("sh").args(["-c", &script]))
    };
    assert_eq!(piped("check").counts(), "web 1/2");
    assert_eq!(piped("split -").json["cells"][0]["cases"], 2);
}

#[test]
fn records_with_an_indent_of_nothing_stay_whole() {
    let record = |id: u32| {
        format!(
            "{{\n\"id\": {id},\n\"turns\": [\n{{\n\"a\": 1\n}},\n{{\n\"a\": 2\n}}\n],\n\"channel\": \"web\",\n\"correct\": true\n}}\n"
        )
    };
    assert_each(BY_CHANNEL, &[("r.jsonl", &(0..5_000).map(record).collect::<String>(), "", "web 5000/5000")]);
}
