//! What must hold for any rows and any policy, tried on seeded random ones.

use fastrand::Rng;

use crate::project::{HEADER, NOW, Project, Run};

fn random_rows(random: &mut Rng, count: usize) -> Vec<String> {
    let rates = [0.0, 0.0, 0.03, 0.08, 0.3].map(|rate| rate * random.f64() * 2.0);
    let row = |_| {
        let (case, day) = (random.usize(..count * 3 / 4), random.u8(10..29));
        let (channel, intent) = (["app", "web"][case % 2], ["status", "refund", "cancel"][case % 3]);
        let correct = if random.u8(..100) == 0 {
            ""
        } else if random.f64() < rates[case % 6 % 5] {
            "no"
        } else {
            "yes"
        };
        format!("c{case},2026-06-{day},{channel},{intent},{correct},{}\n", random.f64() < rates[case % 6 % 5] / 3.0)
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
    ],
    &["outcomes: {}", "outcomes: {correct: {default: yes}}"],
];

fn random_project(random: &mut Rng) -> (Project, Vec<&'static str>, Vec<String>) {
    let settings: Vec<_> = SETTINGS.iter().map(|choices| choices[random.usize(..choices.len())]).collect();
    let count = random.usize(200..1_500);
    let rows = random_rows(random, count);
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
    let project = Project::new(&policy, &(HEADER.to_owned() + &random_rows(&mut random, 60_000).concat()));
    project.commit();
    project.write("results.csv", HEADER.to_owned() + &random_rows(&mut random, 60_000).concat());
    let on = |threads: &str| {
        Run::of(
            project.evalgate(&format!("check --base HEAD --format json --now {NOW}")).env("EVALGATE_THREADS", threads),
        )
        .stdout
    };
    assert!(on("1").contains("failing-cases-removed") && on("1") == on("7"));
    project.append("results.csv", "x,,web,status,odd,\n").edit(
        "results.csv",
        HEADER,
        &format!("{HEADER}y,2026-06-20,web,status,first,\n"),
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
    let texts: Vec<String> = (0..4_000).map(|_| format!("x{}x", random_text(&mut random))).collect();
    let (mut table, mut lines) = (csv::Writer::from_writer(Vec::new()), Vec::new());
    table.write_record(["id", "text", "correct"]).unwrap();
    for (id, text) in texts.iter().enumerate() {
        table.write_record([&id.to_string(), text, "true"]).unwrap();
        lines.push(
            serde_json::json!({"skipped": [text, {text: 1e-7}], "id": id, "text": text, "correct": true}).to_string(),
        );
    }
    let band = |from: usize, to: usize| texts.iter().filter(|text| (from..to).contains(&text.chars().count())).count();
    let expected = format!("<40 {0}/{0}, 40-90 {1}/{1}, 90+ {2}/{2}", band(0, 40), band(40, 90), band(90, usize::MAX));
    for content in
        [table.into_inner().unwrap(), lines.join("\n").into_bytes(), format!("[{}]", lines.join(",")).into_bytes()]
    {
        let project = Project::empty();
        project.write("evalgate.yml", "results: rows\nstrata: {text: {buckets: [40, 90]}}\nthresholds: [{min: 90%}]");
        assert_eq!(project.write("rows", content).check("").counts(), expected);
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
        assert_eq!(evalgate::check(&project.path("evalgate.yml"), &[]).0 != 2, is_valid, "{row}");
    }
}
