//! The report as one page that asks nothing of the network.

use base64::Engine;
use sha2::{Digest, Sha256};

use super::figures::axis;
use super::markup::{html, xml};
use super::words::{HOW_TO_ACCEPT, HOW_TO_RAMP, Part, Tone};
use super::{Channel, Gate, Report};
use crate::findings::Verdict;
use crate::policy::Kind;
use crate::text::{exact_percent, number};

const STYLE: &str = include_str!("page.css");
const SCRIPT: &str = include_str!("page.js");
const CHANNELS_IN_GRID: usize = 40;

pub fn render(report: &Report) -> String {
    let script_hash = base64::engine::general_purpose::STANDARD.encode(Sha256::digest(SCRIPT));
    let (title, verdict) = (xml(&report.title()), badge(report.verdict.word()));
    let footer: String = report.footer().iter().map(|line| format!("<p>{}</p>", html(line))).collect();
    format!(
        "<!doctype html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n\
         <meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; style-src 'unsafe-inline'; script-src 'sha256-{script_hash}'\">\n\
         <title>{title}</title>\n<style>{STYLE}</style>\n<main>\n<header><h1>{title}</h1><p>{verdict} {}</p></header>\n{}\n\
         <footer>{footer}</footer>\n</main>\n<script>{SCRIPT}</script>\n</html>\n",
        report.meaning(),
        body(report).join("\n"),
    )
}

fn body(report: &Report) -> Vec<String> {
    if report.verdict == Verdict::Error {
        return report.findings.iter().map(|finding| preformatted(&finding.message)).collect();
    }
    let steps = report.set.as_ref().map_or(&[][..], |set| &set.steps);
    let paste = |how: &str, lines: Option<String>| {
        lines.map(|lines| format!("<p>{}</p>{}", html(how), preformatted(&lines))).unwrap_or_default()
    };
    let references = part(&report.reference_only())
        .replacen("</h2>", " <span class=\"tag reference\">reference only</span></h2>", 1)
        .replacen("Reference only", "Scores that never count", 1);
    vec![
        format!(
            "<div class=\"cards\">{}</div>",
            report.channels_in_order().into_iter().map(|channel| card(channel, steps)).collect::<String>()
        ),
        paste(HOW_TO_RAMP, report.lines_to_ramp()),
        part(&report.blocking()),
        paste(HOW_TO_ACCEPT, report.lines_to_accept()),
        [report.excused(), report.policy_changes(), report.warnings()].iter().map(part).collect(),
        format!("<div class=\"beside\">{}{references}</div>", grid(report)),
        to_label(report),
        gates(report),
        [report.broken_cases(), report.older_cuts(), report.provenance()].iter().map(part).collect(),
    ]
}

fn preformatted(text: &str) -> String {
    format!("<pre>{}</pre>", text.lines().map(xml).collect::<Vec<_>>().join("\n"))
}

fn class(tone: Tone) -> String {
    format!("{tone:?}").to_lowercase()
}

fn badge((tone, word): (Tone, &str)) -> String {
    format!("<span class=\"badge {}\">{} {word}</span>", class(tone), tone.mark())
}

fn card(channel: &Channel, steps: &[f64]) -> String {
    let step = |&step: &f64| {
        let (class, note) = match (channel.current, channel.allowed) {
            (Some(current), _) if step == current => ("now", "now"),
            (Some(current), Some(allowed)) if step > current && step <= allowed => ("earned", "earned"),
            _ => ("", ""),
        };
        format!("<li class=\"{class}\">{}<small>{note}</small></li>", exact_percent(step))
    };
    let ladder = channel
        .current
        .map(|_| format!("<ol class=\"steps\">{}</ol>", [0.0].iter().chain(steps).map(step).collect::<String>()));
    let decision = channel.decision.word();
    format!(
        "<article class=\"{}\"><h3>{} {}</h3>{}<p>{}</p></article>",
        class(decision.0),
        badge(decision),
        xml(&channel.name),
        ladder.unwrap_or_default(),
        html(&channel.next)
    )
}

fn part(part: &Part) -> String {
    let items = part.items.iter().map(|item| {
        let subject = item.subject.as_ref().map(|subject| format!("<b>{}</b>: ", xml(subject))).unwrap_or_default();
        let next = item.next.as_ref().map(|next| format!("<br>→ {}", html(next))).unwrap_or_default();
        format!("<li>{subject}{}{next}</li>\n", html(&item.text))
    });
    let items: String = items.collect();
    if items.is_empty() {
        items
    } else {
        format!("<section><h2>{}</h2><ul class=\"scroll {}\">{items}</ul></section>", part.title, class(part.tone))
    }
}

fn table(attributes: &str, names: impl Iterator<Item = String>, rows: &str) -> String {
    let names: String = names.map(|name| format!("<th scope=\"col\">{name}</th>")).collect();
    format!(
        "<div class=\"scroll\"><table {attributes}><thead><tr>{names}</tr></thead><tbody>\n{rows}</tbody></table></div>"
    )
}

fn grid(report: &Report) -> String {
    let mut rows = String::new();
    for row in report.grid(CHANNELS_IN_GRID) {
        let cell = |gate: &Option<&Gate>| {
            format!(
                "<td>{}</td>",
                gate.map(|gate| format!("{} {}", badge(gate.status.word()), gate.figure())).unwrap_or_default()
            )
        };
        let cells: String = row.gates.iter().map(cell).collect();
        rows += &format!(
            "<tr><th scope=\"row\">{}<small>{}: {}</small></th>{cells}</tr>\n",
            xml(&row.label),
            row.first.kind.noun(),
            xml(&row.rule())
        );
    }
    let names = ["Cell".to_owned()].into_iter().chain(report.channels.iter().map(|channel| xml(&channel.name)));
    if rows.is_empty() {
        rows
    } else {
        format!(
            "<section><h2>Cells <span class=\"tag\">gating</span></h2>{}</section>",
            table("class=\"grid\"", names, &rows)
        )
    }
}

fn to_label(report: &Report) -> String {
    let mut plans: Vec<_> = report.channels.iter().map(|channel| &channel.plan).collect();
    plans.sort_by_key(|plan| (!plan.can_clear, plan.labels));
    let rows = plans.iter().flat_map(|plan| &plan.to_label).map(|task| {
        let cases = number(task.cases_needed.unwrap_or(0) as f64);
        format!(
            "<tr><td>{}</td><td class=\"number\">{cases}</td><td>{}<small>{}</small></td></tr>\n",
            xml(&task.gate),
            xml(&task.evidence),
            xml(task.note.as_deref().unwrap_or_default())
        )
    });
    let (rows, names) = (rows.collect::<String>(), ["Gate", "More cases", "So far"].map(str::to_owned));
    if rows.is_empty() {
        rows
    } else {
        format!("<section><h2>What to label next</h2>{}</section>", table("", names.into_iter(), &rows))
    }
}

fn gates(report: &Report) -> String {
    let mut rows = String::new();
    for gate in &report.gates {
        let rate = gate.rate.map(|rate| gate.beside(rate)).unwrap_or_default();
        rows += &format!(
            "<tr data-status=\"{}\"><td data-sort=\"{}\">{}</td><td>{}<small>{}: {} {}</small></td><td class=\"number\" data-sort=\"{}\">{}</td>\
             <td class=\"number\" data-sort=\"{}\">{rate}<small>{}</small></td><td data-sort=\"{}\">{}</td><td data-sort=\"{}\">{}</td></tr>\n",
            gate.status.word().1,
            gate.status as u8,
            badge(gate.status.word()),
            xml(&gate.name()),
            gate.kind.noun(),
            xml(&gate.outcome),
            xml(&gate.demand()),
            gate.cases,
            gate.figure(),
            gate.rate.unwrap_or(-1.0),
            gate.range(),
            gate.line.map_or(1.0, |line| if gate.kind == Kind::RedLine {
                line - gate.upper
            } else {
                gate.lower - line
            }),
            picture(gate),
            gate.cases_needed.unwrap_or(0),
            xml(&gate.remarks()),
        );
    }
    let mut statuses: Vec<_> = report.gates.iter().map(|gate| gate.status).collect();
    statuses.sort();
    statuses.dedup();
    let options: String = statuses.iter().map(|status| format!("<option>{}</option>", status.word().1)).collect();
    let names =
        ["Status", "Gate", "Cases", "Rate", "Against the line", "Notes"].map(|name| format!("<button>{name}</button>"));
    format!(
        "<section><h2>Every gate <span class=\"tag\">gating</span></h2><p class=\"key\">The dot is the rate and the bar is the range that the evidence allows. \
         A gate passes when its bar is clear of the hatched side. A ring is the base's rate.</p><div class=\"controls\">\
         <input id=\"filter\" type=\"search\" placeholder=\"Filter by name\" aria-label=\"Filter by name\">\
         <select id=\"status\" aria-label=\"Status\"><option value=\"\">any status</option>{options}</select><output id=\"shown\"></output></div>{}</section>",
        table("id=\"gates\"", names.into_iter(), &rows)
    )
}

fn picture(gate: &Gate) -> String {
    // The scale widens until the rate fits, with the line staying where its value is.
    let (from, to) = [gate.rate, gate.base.as_ref().and_then(|before| before.rate)]
        .into_iter()
        .flatten()
        .fold(axis(gate.line), |(from, to), rate| (from.min(rate), to.max(rate)));
    let at = |rate: f64| ((rate - from) / (to - from) * 100.0).clamp(0.0, 100.0);
    let span = |class: &str, start: f64, end: f64| {
        format!("<i class=\"{class}\" style=\"left:{:.1}%;width:{:.1}%\"></i>", at(start), at(end) - at(start))
    };
    let marks = [
        gate.line
            .map(|line| if gate.kind == Kind::RedLine { span("over", line, 1.0) } else { span("under", 0.0, line) }),
        gate.rate.map(|_| span("bar", gate.lower, gate.upper)),
        gate.base
            .as_ref()
            .and_then(|before| before.rate)
            .filter(|rate| Some(*rate) != gate.rate)
            .map(|rate| span("was", rate, rate)),
        gate.rate.map(|rate| span("dot", rate, rate)),
    ];
    let (marks, label) =
        (marks.into_iter().flatten().collect::<String>(), xml(&format!("{} against {}", gate.range(), gate.demand())));
    format!("<div class=\"plot {}\" role=\"img\" aria-label=\"{label}\">{marks}</div>", class(gate.status.word().0))
}
