//! The report as JUnit XML: a suite for each channel, a test for each gate, and one for each other blocking finding.

use super::markup::xml;
use super::{Gate, Report};
use crate::code::Code;
use crate::findings::{Decision, Verdict};
use crate::gates::Status;

struct Test {
    name: String,
    /// `failure`, `error` or `skipped`, and the message. None for a pass.
    trouble: Option<(&'static str, String)>,
}

pub fn render(report: &Report) -> String {
    let mut suites: Vec<(&str, Vec<Test>)> =
        report.channels.iter().map(|channel| (channel.name.as_str(), Vec::new())).collect();
    let places: foldhash::HashMap<&str, usize> = suites.iter().map(|(name, _)| *name).zip(0..).collect();
    for gate in &report.gates {
        places.get(gate.channel.as_str()).into_iter().for_each(|&place| suites[place].1.push(of_gate(gate)));
    }
    let tag = if report.verdict == Verdict::Error { "error" } else { "failure" };
    let findings =
        report.findings.iter().filter(|finding| finding.blocking && finding.code != Code::GateFailed).enumerate().map(
            |(index, finding)| {
                let name =
                    format!("{}: {}", finding.code, finding.subject.clone().unwrap_or_else(|| (index + 1).to_string()));
                Test {
                    name,
                    trouble: Some((
                        tag,
                        [Some(&finding.message), finding.next.as_ref()]
                            .into_iter()
                            .flatten()
                            .cloned()
                            .collect::<Vec<_>>()
                            .join("\n"),
                    )),
                }
            },
        );
    // An undecided gate is a skipped test, so a hold that fails the run needs a failure of its own.
    let holds = report.channels.iter().filter(|channel| report.exit_code == 3 && channel.decision != Decision::Ramp);
    let holds = holds.map(|channel| Test {
        name: format!("{} is cleared", channel.name),
        trouble: Some(("failure", channel.next.clone())),
    });
    suites.push(("evalgate", findings.chain(holds).collect()));
    let mut out = format!(
        "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites {}>\n",
        attributes(&report.title(), suites.iter().flat_map(|(_, tests)| tests))
    );
    for (suite, tests) in suites.iter().filter(|(_, tests)| !tests.is_empty()) {
        out += &format!("  <testsuite {}>\n", attributes(suite, tests.iter()));
        for Test { name, trouble } in tests {
            let trouble = trouble.as_ref().map(|(tag, message)| {
                let lines: Vec<_> = message.lines().map(xml).collect();
                format!("<{tag} message=\"{}\">{}</{tag}>", lines.first().map_or("", String::as_str), lines.join("\n"))
            });
            out += &format!(
                "    <testcase classname=\"{}\" name=\"{}\">{}</testcase>\n",
                xml(suite),
                xml(name),
                trouble.unwrap_or_default()
            );
        }
        out += "  </testsuite>\n";
    }
    out + "</testsuites>\n"
}

fn attributes<'a>(name: &str, tests: impl Iterator<Item = &'a Test> + Clone) -> String {
    let [failures, errors, skipped] = ["failure", "error", "skipped"]
        .map(|tag| tests.clone().filter(|test| test.trouble.as_ref().is_some_and(|(own, _)| *own == tag)).count());
    format!(
        "name=\"{}\" tests=\"{}\" failures=\"{failures}\" errors=\"{errors}\" skipped=\"{skipped}\"",
        xml(name),
        tests.count()
    )
}

fn of_gate(gate: &Gate) -> Test {
    let message =
        format!("{}: {}; the line is {}. {}", gate.status.word().1, gate.evidence, gate.demand(), gate.remarks());
    let tag = (gate.status != Status::Pass).then_some(if gate.status == Status::Fail { "failure" } else { "skipped" });
    Test {
        name: format!("{}: {} on {}", gate.name(), gate.kind.noun(), gate.outcome),
        trouble: tag.map(|tag| (tag, message.trim_end().to_owned())),
    }
}
