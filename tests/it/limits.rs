//! Input past a limit is refused, and output that cannot be written never turns into a pass.

use std::process::Stdio;

use crate::project::{POLICY, Project, Run, rows};

#[test]
fn input_past_a_limit_is_refused() {
    let row = r#"{"id": 1, "channel": "web", "intent": "a", "correct": true}"#;
    let deep = format!("{row}\n{{\"x\": {}}}", "[".repeat(100_000));
    let ids_as_strata: String = (0..400).map(|case| format!("{case},c{case},i{case},true\n")).collect();
    let table = [
        (deep, "200 levels"),
        (format!("id,channel,intent,correct\n{ids_as_strata}"), "100,000 cells"),
        (format!("{}{}", rows("web/a 1/1"), ",".repeat(30_000)), "20,000 columns"),
    ];
    table.iter().for_each(|(results, words)| Project::new(POLICY, results).check("").assert_error(&[words]));
    let laughs: String =
        (1..12).map(|level| format!("a{level}: &a{level} [{}]\n", format!("*a{}, ", level - 1).repeat(9))).collect();
    Project::new(&format!("a0: &a0 x\n{laughs}"), "").check("").assert_error(&["YAML"]);
}

#[test]
fn output_never_replaces_an_input() {
    let project = Project::new(POLICY, &rows("web/a 40/40"));
    for input in ["results.csv", "./evalgate.yml"] {
        project.run(&format!("check --output {input}")).assert_error(&["own inputs"]);
    }
    project.append("evalgate.yml", "typo: 1").run("check --output results.csv").assert_error(&["own inputs"]);
    assert_eq!(project.read("results.csv"), rows("web/a 40/40"));
}

#[cfg(target_os = "linux")]
#[test]
fn a_full_disk_or_a_closed_pipe_is_never_a_pass() {
    let passing = Project::new(POLICY, &rows("web/a 40/40"));
    assert_eq!(Run::of(passing.evalgate("check").stdout(std::fs::File::create("/dev/full").unwrap())).exit, 2);
    let limited = format!(
        "trap '' XFSZ; ulimit -f 1; exec '{}' check --format html --output old.html",
        env!("CARGO_BIN_EXE_evalgate")
    );
    assert_eq!(Run::of(passing.write("old.html", "old").command("sh").args(["-c", &limited])).exit, 2);
    assert_eq!(passing.read("old.html"), "old");
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    assert_eq!(Run::of(Project::new(POLICY, &rows("web/a 0/9")).evalgate("check").stdout(Stdio::from(writer))).exit, 1);
}

#[test]
fn output_never_replaces_results_that_the_run_could_not_name() {
    let project = Project::new(&POLICY.replace("results.csv", "'*.csv'"), &rows("web/a 40/40"));
    project.write("old/base.csv", rows("web/a 40/40"));
    project.run("check --base-results old/*.csv --output old/base.csv").assert_error(&["own inputs"]);
    assert_eq!(project.run("check --format json --output report.json").exit, 0);
    for typo in ["'*.cvs'", "['*.csv'"] {
        project.write("evalgate.yml", POLICY.replace("results.csv", typo));
        project.run("check --output results.csv").assert_error(&["own inputs"]);
    }
    assert!(["results.csv", "old/base.csv"].iter().all(|name| project.read(name) == rows("web/a 40/40")));
    project.run("check --format json --output report.json");
    assert!(project.read("report.json").contains("bad-policy"));
}

#[cfg(target_os = "linux")]
#[test]
fn output_keeps_a_files_mode_and_leaves_nothing_behind() {
    use std::os::unix::fs::PermissionsExt;
    let project = Project::new(POLICY, &rows("web/a 40/40"));
    let in_memory = tempfile::tempdir_in("/dev/shm").unwrap();
    for folder in [&project.path("out"), in_memory.path()] {
        let report = folder.join("report.json");
        let arguments = format!("check --format json --output {}", report.display());
        project.run(&arguments);
        std::fs::set_permissions(&report, std::fs::Permissions::from_mode(0o600)).unwrap();
        project.run(&arguments);
        assert_eq!(report.metadata().unwrap().permissions().mode() & 0o777, 0o600);
        serde_json::from_slice::<serde_json::Value>(&std::fs::read(&report).unwrap()).unwrap();
        // The limit on a file's size ends the process with a signal, in the middle of writing.
        let script = format!("ulimit -c 0; ulimit -f 1; exec '{}' {arguments}", env!("CARGO_BIN_EXE_evalgate"));
        assert_eq!(project.command("sh").args(["-c", &script]).status().unwrap().code(), None);
        assert_eq!(folder.read_dir().unwrap().count(), 1);
    }
}

#[test]
fn a_wide_table_and_a_long_title_name_their_limits() {
    let wide = format!("id,channel,intent,correct{}\n1,web,a,true\n", ",x".repeat(25_000));
    Project::new(POLICY, &wide).check("").assert_error(&["limit of 20,000 columns"]);
    let titled = |lines: usize| Project::new(POLICY, &("A note\n".repeat(lines) + &rows("web/a 1/1"))).check("");
    assert_eq!(titled(200).counts(), "web / a 1/1");
    titled(1_200).assert_error(&["limit of 1,000 rows"]);
}

#[cfg(target_os = "linux")]
#[test]
fn huge_xml_and_bushy_json_stay_within_bounded_memory() {
    let within_400_mb = |results: String| {
        let script = format!("ulimit -v 400000; exec '{}' check --format json", env!("CARGO_BIN_EXE_evalgate"));
        let project = Project::new(&POLICY.replace("results.csv", "results"), "");
        Run::of(project.write("results", results).command("sh").args(["-c", &script]).env("EVALGATE_THREADS", "1"))
    };
    let text = "x".repeat(70 << 20);
    within_400_mb(format!("<testsuite><testcase name='a'><system-out>{text}</system-out></testcase></testsuite>"))
        .assert_error(&["64 MB"]);
    within_400_mb(format!("<testsuite>{}", "<a>".repeat(1_000))).assert_error(&["200 levels"]);
    // Kept whole, these four million members would take more than the process may have.
    let object =
        |value: &str| format!("{{{}}}", (0..160).map(|key| format!("\"{key}\":{value}")).collect::<Vec<_>>().join(","));
    let row = r#"{"id": 1, "channel": "web", "intent": "a", "correct": true}"#;
    let bushy = format!("{{\"results\": [{row}], \"bush\": {}}}", object(&object(&object("0"))));
    assert_eq!(within_400_mb(bushy).counts(), "web / a 1/1");
}
