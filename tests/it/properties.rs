//! What must hold for any rows and any policy, tried on seeded random ones.

use fastrand::Rng;

use crate::project::{NOW, Project, Run};

/// `lenient` is a second grader that passes more, and `human` is a person's label on a third of the rows.
const HEADER: &str = "id,time,channel,intent,correct,wrong_action,lenient,human\n";

fn random_rows(random: &mut Rng, count: usize, has_repeats: bool) -> Vec<String> {
    let rates = [0.0, 0.0, 0.03, 0.08, 0.3].map(|rate| rate * random.f64() * 2.0);
    let row = |index| {
        let case = if has_repeats { random.usize(..count * 3 / 4) } else { index };
        let day = random.u8(10..29);
        let (channel, intent) = (["app", "web"][case % 2], ["status", "refund", "cancel"][case % 3]);
        let correct = if random.u8(..100) == 0 {
            ""
        } else if random.f64() < rates[case % 6 % 5] {
            "no"
        } else {
            "yes"
        };
        let wrong_action = random.f64() < rates[case % 6 % 5] / 3.0;
        let lenient = if random.u8(..10) == 0 { correct } else { "yes" };
        let human = if random.u8(..3) == 0 { correct } else { "" };
        format!("c{case},2026-06-{day},{channel},{intent},{correct},{wrong_action},{lenient},{human}\n")
    };
    (0..count).map(row).collect()
}

/// Each setting with the values that it may take.
const SETTINGS: &[&[&str]] = &[
    &[
        "results: results.csv",
        "results: {files: results.csv, repeats: all}",
        "results: {files: results.csv, id: none}",
        "results: {files: results.csv, where: {time: '*-2*'}}",
        "results: {files: results.csv, timezone: Pacific/Kiritimati}",
        "results: {files: results.csv, timezone: America/Adak}",
    ],
    &["strata: [channel, intent]", "strata: {channel: {}, intent: {}, half: {field: time, pattern: '-06-(.)'}}"],
    &[
        "thresholds: [{min: 90%}]",
        "thresholds: [{min: 80%}]",
        "thresholds: [{min: 97%}]",
        "thresholds: [{min: 90%}, {min: none, reason: x, match: {intent: status}}]",
    ],
    &[
        "red_lines: [{max: 5%, except: {intent: status}}]",
        "red_lines: [{max: 5%, except: {intent: status}, pool: intent}]",
        "red_lines: [{max: 5%, pool: intent}]",
        "red_lines: [{max: 9%, max_bad_cases: 1}]",
        "red_lines: []",
    ],
    &["min_cases: 30", "min_cases: 5", "min_cases: 400"],
    &["confidence: 95%", "confidence: 80%", "confidence: 99.9%"],
    &["bounds: wilson", "bounds: sequential"],
    &[
        "fix_cuts: []",
        "fix_cuts: [{match: {intent: refund}, at: 2026-06-15}]",
        "fix_cuts: [{match: {intent: refund}, at: 2026-06-25}]",
        "fix_cuts: [{match: {intent: refund}, at: 2026-06-20T05:00:00Z}]",
    ],
    &[
        "outcomes: {}",
        "outcomes: {correct: {default: yes}}",
        "outcomes: {correct: {field: lenient}}",
        "outcomes: {wrong_action: {field: lenient, is: 'no'}}",
        "outcomes: {correct: {checked_by: human}}",
    ],
];

fn random_project(random: &mut Rng) -> (Project, Vec<&'static str>, Vec<String>) {
    let settings: Vec<_> = SETTINGS.iter().map(|choices| choices[random.usize(..choices.len())]).collect();
    let is_judged = settings.iter().any(|setting| setting.contains("checked_by"));
    if is_judged && settings.contains(&"bounds: sequential") {
        // The policy would be refused.
        return random_project(random);
    }
    let count = random.usize(200..1_500);
    // `checked_by` takes one row for each case.
    let has_repeats = random.bool() && !is_judged;
    let rows = random_rows(random, count, has_repeats);
    let project = Project::new(&settings.join("\n"), &(HEADER.to_owned() + &rows.concat()));
    project.commit();
    (project, settings, rows)
}

#[test]
fn reordering_and_reformatting_change_nothing_and_raise_nothing() {
    let mut random = Rng::with_seed(1);
    for _ in 0..15 {
        let (project, mut settings, mut rows) = random_project(&mut random);
        let before = project.change();
        random.shuffle(&mut rows);
        random.shuffle(&mut settings);
        project
            .write("results.csv", HEADER.to_owned() + &rows.concat())
            .write("evalgate.yml", format!("# moved\n{}", settings.join("\n\n").replace("90%", "0.9")));
        let after = project.change();
        assert_eq!((&before.json["gates"], &before.json["set"]), (&after.json["gates"], &after.json["set"]));
        for run in [before, after] {
            assert!(
                ["", "gate-failed"].contains(&run.blocking().as_str()) && run.list("edits").is_empty(),
                "{settings:?}: {}",
                run.messages()
            );
        }
    }
}

#[test]
fn no_single_edit_improves_a_decision_unseen() {
    let (mut random, mut improved) = (Rng::with_seed(2), 0);
    let open_gates = |run: &Run| {
        ["fail", "inconclusive accumulating fail"].map(|statuses| {
            run.list("gates").iter().filter(|gate| statuses.contains(gate["status"].as_str().unwrap())).count()
        })
    };
    for _ in 0..12 {
        let (project, settings, _) = random_project(&mut random);
        let before = project.check("");
        for (index, choice) in
            SETTINGS.iter().enumerate().flat_map(|(index, choices)| choices.iter().map(move |choice| (index, *choice)))
        {
            let edited = [&settings[..index], &[choice], &settings[index + 1..]].concat();
            let after = project.write("evalgate.yml", edited.join("\n")).change();
            if after.json["verdict"] == "error" {
                continue;
            }
            let turned_green = after.list("gates").iter().any(|gate| {
                gate["status"] == "pass"
                    && gate["base"]["status"].as_str().is_some_and(|was| !["pass", "pooled", "ungated"].contains(&was))
            });
            if turned_green || open_gates(&before).iter().zip(open_gates(&after)).any(|(was, is)| *was > 0 && is == 0) {
                improved += 1;
                let is_shown = after.finding("policy-loosened").or(after.finding("fix-cut-added")).is_some();
                assert!(is_shown, "{settings:?} with {choice}: {}", after.messages());
            }
        }
    }
    assert!(improved > 20, "only {improved} edits improved anything");
}

#[test]
fn the_bytes_are_the_same_on_any_number_of_threads() {
    let mut random = Rng::with_seed(3);
    let policy = SETTINGS.iter().map(|choices| choices[1]).collect::<Vec<_>>().join("\n");
    let project = Project::new(&policy, &(HEADER.to_owned() + &random_rows(&mut random, 60_000, true).concat()));
    project.commit();
    project.write("results.csv", HEADER.to_owned() + &random_rows(&mut random, 60_000, true).concat());
    let on = |threads: &str| {
        Run::of(
            project.evalgate(&format!("check --base HEAD --format json --now {NOW}")).env("EVALGATE_THREADS", threads),
        )
        .stdout
    };
    assert!(on("1").contains("failing-cases-removed") && on("1") == on("7"));
    project.append("results.csv", "x,,web,status,odd,,,\n").edit(
        "results.csv",
        HEADER,
        &format!("{HEADER}y,2026-06-20,web,status,first,,,\n"),
    );
    assert!(on("7").contains("line 2") && on("1") == on("7"));
}

fn random_text(random: &mut Rng) -> String {
    const PIECES: &[&str] =
        &["a", "word ", "\"", "\\", "\\\\", ",", "\n", "\r\n", "\t", "订单", "😀", "\u{1}", "{", "}", "u0041", "/"];
    (0..random.usize(..90)).map(|_| PIECES[random.usize(..PIECES.len())]).collect()
}

/// serde_json and csv write the text, so evalgate's own scanners are held against other code.
#[test]
fn awkward_text_reads_back_from_json_and_csv_alike() {
    let mut random = Rng::with_seed(4);
    let texts: Vec<String> = (0..1_000).map(|id| format!("{id}x{}x", random_text(&mut random))).collect();
    let (mut table, mut lines) = (csv::Writer::from_writer(Vec::new()), Vec::new());
    table.write_record(["id", "text", "correct"]).unwrap();
    for (id, text) in texts.iter().enumerate() {
        table.write_record([&id.to_string(), text, "true"]).unwrap();
        lines.push(
            serde_json::json!({"skipped": [text, {text: 1e-7}], "id": id, "text": text, "correct": true}).to_string(),
        );
    }
    let mut expected: Vec<String> = texts.clone();
    expected.sort();
    for content in
        [table.into_inner().unwrap(), lines.join("\n").into_bytes(), format!("[{}]", lines.join(",")).into_bytes()]
    {
        let project = Project::empty();
        project.write("evalgate.yml", "results: rows\nstrata: [text]\nthresholds: [{min: 90%}]");
        let run = project.write("rows", content).check("");
        let mut read: Vec<_> =
            run.list("gates").iter().map(|gate| gate["cell"]["text"].as_str().unwrap().to_owned()).collect();
        read.sort();
        assert_eq!(read, expected);
    }
}

#[test]
fn a_damaged_json_row_is_refused_exactly_when_serde_json_refuses_it() {
    let mut random = Rng::with_seed(5);
    let project = Project::new("results: r.jsonl\nstrata: [c]\nthresholds: [{min: 90%}]", "");
    for _ in 0..1_500 {
        let mut value: Vec<char> = serde_json::json!([random_text(&mut random), {"k": [-0.5e3, null, true, {}]}, 10])
            .to_string()
            .chars()
            .collect();
        let at = random.usize(..value.len());
        value.splice(
            at..at + random.usize(..2),
            random.choice(*b"\"\\,:]}0e.x \t").map(char::from).filter(|_| random.bool()),
        );
        let row = format!(r#"{{"id": 1, "c": "web", "correct": true, "skipped": {}}}"#, String::from_iter(value));
        project.write("r.jsonl", format!("{}\n{row}", r#"{"id": 0, "c": "web", "correct": true}"#));
        let is_valid = serde_json::from_str::<serde::de::IgnoredAny>(&row).is_ok();
        assert_eq!(evalgate::Check::new(project.path("evalgate.yml")).run().exit_code() != 2, is_valid, "{row}");
    }
}
