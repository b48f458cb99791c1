//! What each format shows, and that users' text stays text in all of them.

use unicode_width::UnicodeWidthStr;

use crate::project::{POLICY, Project, Run, repository, rows};

pub const AWKWARD: &str =
    "@octocat #12 a|b <!-- <script> `x` **y** [l](http://x) \u{1b}[31m ##[error]z\n::error::forged";

pub fn awkward_project() -> Project {
    let row = |id: u32| {
        serde_json::json!({"id": id, "channel": AWKWARD, "intent": "]]>\u{0}&", "correct": false}).to_string() + "\n"
    };
    Project::new(&format!("name: \"::warning::title\"\n{POLICY}"), &(0..9).map(row).collect::<String>())
}

#[test]
fn the_examples_end_as_their_comments_say() {
    let table = [
        ("support-agent", 0, "app ramp, web hold, marketplace block"),
        ("hidden-channel", 1, "private ramp, public block"),
        ("ticket-triage", 1, "all block"),
    ];
    for (example, exit, decisions) in table {
        let run = Run::of(
            Project::empty()
                .evalgate("check --format json --policy")
                .arg(repository().join(format!("examples/{example}/evalgate.yml"))),
        );
        assert_eq!((run.exit, run.decisions().as_str()), (exit, decisions));
    }
}

#[test]
fn the_terminal_report_lines_up_wide_text_and_has_no_colour_in_a_pipe() {
    let text = Project::new(POLICY, &rows("web/订单查询 48/50, web/refund 9/9")).run("check").stdout;
    let columns: Vec<_> = text.lines().filter_map(|line| Some(line.split_once("≥ 90%")?.0.width())).collect();
    assert!(columns.len() == 2 && columns[0] == columns[1] && !text.contains('\u{1b}'), "{text}");
}

#[test]
fn a_clean_pass_is_a_few_lines_and_a_failure_leads_with_what_blocks() {
    let comment = |cells| Project::new(POLICY, &rows(cells)).run("check --format markdown").stdout;
    let clean = comment("web/a 40/40, app/a 40/40");
    assert_eq!(clean.split("<details>").next().unwrap().lines().filter(|line| !line.is_empty()).count(), 2, "{clean}");
    let failing = comment("web/a 0/4, app/a 40/40");
    let order = [
        "❌ block web, because a gate fails",
        "What blocks",
        "0 of 4 correct",
        "| Channel |",
        "Every gate",
        "no overall score",
    ];
    assert!(order.map(|words| failing.find(words).unwrap_or_else(|| panic!("no {words}: {failing}"))).is_sorted());
}

#[test]
fn awkward_text_stays_text() {
    let project = awkward_project();
    let [text, markdown, html, junit] =
        ["text", "markdown", "html", "junit"].map(|format| project.run(&format!("check --format {format}")).stdout);
    assert!(
        [&text, &markdown, &html, &junit]
            .iter()
            .all(|report| !report.contains(['\u{1b}', '\u{0}']) && report.contains("octocat"))
    );
    for forbidden in ["@octocat", "#12", "a|b", "<!--", "<script", "**y**", "[l](", "http://"] {
        assert!(!markdown.contains(forbidden), "{forbidden} in {markdown}");
    }
    assert!(
        html.matches("<script").count() == 1
            && !html.contains("<!--")
            && !html.contains("src=")
            && !html.contains("href=")
    );
    // evalgate reads its own JUnit, which shows that it is well-formed and that the gate is a failed test.
    let reread = Project::new("results: junit.xml\nstrata: [_file]\nthresholds: [{min: 90%}]", "");
    assert_eq!(reread.write("junit.xml", junit).check("").counts(), "junit.xml 0/1");
}

#[test]
fn junit_fails_whenever_the_run_does() {
    for (cells, tag) in [("web/a 9/9", "<failure"), ("web/a 0/9", "<failure"), ("web/ 9/9", "<error")] {
        assert!(Project::new(POLICY, &rows(cells)).run("check --format junit").stdout.contains(tag), "{cells}");
    }
    assert!(
        Project::new(POLICY, &rows("web/a 40/40"))
            .run("check --format junit")
            .stdout
            .contains(r#"tests="1" failures="0" errors="0" skipped="0""#)
    );
}
