//! A gate's evidence in words.

use crate::gates::{Evaluation, Evidence, Gate, Status};
use crate::policy::Kind;
use crate::text::{counted, exact_percent, number, percent, percent_beside};

/// `48 of 50 correct (96%)`.
pub fn evidence(side: &Evaluation, gate: &Gate) -> String {
    let measure = side.measure(gate);
    let outcome = &measure.outcome;
    let total = gate.evidence.total();
    let Some(rate) = gate.estimate.rate else {
        return match &gate.evidence {
            _ if total.cases == 0 => "no cases yet".to_owned(),
            Evidence::Judged(..) => "people have not checked both of the judge's answers".to_owned(),
            evidence => format!("no cases yet in {}", counted(evidence.empty_members() as u64, "pooled cell")),
        };
    };
    let rate = gate.standard.map_or_else(|| percent(rate), |standard| percent_beside(rate, standard.line));
    let count = number(gate.estimate.count);
    let cases = number(total.cases as f64);
    match &gate.evidence {
        Evidence::Weighted(_) => format!("{rate} {outcome} on {cases} cases, traffic-weighted"),
        Evidence::Judged(..) => {
            let labels = counted(gate.evidence.labelled().cases, "label");
            format!("{rate} {outcome} on {cases} judged cases, corrected by {labels}")
        }
        _ if measure.kind == Kind::RedLine => format!("{outcome} in {count} of {cases} ({rate})"),
        _ => format!("{count} of {cases} {outcome} ({rate})"),
    }
}

/// Why a gate fails: its evidence against its line.
pub fn failure(side: &Evaluation, gate: &Gate) -> String {
    let evidence = evidence(side, gate);
    let Some(standard) = gate.standard else { return evidence };
    let line = exact_percent(standard.line);
    let lower = percent_beside(gate.estimate.interval.lower, standard.line);
    let upper = percent_beside(gate.estimate.interval.upper, standard.line);
    let bad_cases = gate.evidence.labelled().bad_cases;
    match (standard.kind, standard.max_bad_cases) {
        (_, Some(most)) if bad_cases > most => {
            format!("{evidence}; {}, and the red line allows {most}", counted(bad_cases, "bad case"))
        }
        (Kind::RedLine, _) => {
            format!("{evidence}, which breaks the red line of {line}; the true rate is likely {lower} to {upper}")
        }
        (Kind::Threshold, _) => format!("{evidence}, at best {upper}; it needs {line}"),
    }
}

/// What labelling can do for a gate that does not pass.
pub fn prospects(gate: &Gate) -> Option<String> {
    let line = exact_percent(gate.standard?.line);
    let pending = gate.evidence.total().pending;
    let is_judged = matches!(gate.evidence, Evidence::Judged(..));
    Some(match (gate.is_worth_labelling(), gate.needs.can_pass) {
        _ if gate.status == Status::Fail => format!("it fails its {line} line"),
        (false, can_pass) => match gate.needs.cases.filter(|_| can_pass) {
            Some(cases) => format!("it is so near {line} that proof would take {}", counted(cases, "more case")),
            None => format!("at this rate, no number of cases proves {line}"),
        },
        (true, false) => "these will not pass it unless its rate improves".to_owned(),
        (true, true) if is_judged => match gate.needs.judged_rows {
            Some(rows) => format!("people's labels; or instead {}", counted(rows, "more judged row")),
            None => "people's labels; more judged rows alone would not do".to_owned(),
        },
        (true, true) if pending > 0 => format!("{} of them already drawn and pending", number(pending as f64)),
        (true, true) => return None,
    })
}
