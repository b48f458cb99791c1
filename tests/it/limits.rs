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
        (format!("{}{}", rows("web/a 1/1"), ",".repeat(30_000)), "20,000 cells"),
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
