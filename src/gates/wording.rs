//! A gate's evidence in words. Findings and every report take them from here.

use super::{Evaluation, Evidence, Gate, Status};
use crate::policy::Kind;
use crate::text::{counted, exact_percent, number, percent, percent_beside};

impl Evaluation {
    /// `48 of 50 correct (96%)`.
    pub fn evidence_in_words(&self, gate: &Gate) -> String {
        let (outcome, total) = (&self.measure(gate).outcome, gate.evidence.total());
        let Some(rate) = gate.estimate.rate else {
            return match &gate.evidence {
                _ if total.cases == 0 => "no cases yet".to_owned(),
                Evidence::Judged(..) => "people have not checked both of the judge's answers".to_owned(),
                evidence => format!("no cases yet in {}", counted(evidence.empty_members() as u64, "pooled cell")),
            };
        };
        let rate = gate.standard.map_or_else(|| percent(rate), |standard| percent_beside(rate, standard.line));
        let cases = number(total.cases as f64);
        match &gate.evidence {
            Evidence::Weighted(_) => format!("{rate} {outcome} on {cases} cases, traffic-weighted"),
            Evidence::Judged(..) => format!(
                "{rate} {outcome} on {cases} judged cases, corrected by {}",
                counted(gate.evidence.labelled().cases, "label")
            ),
            _ if self.measure(gate).kind == Kind::RedLine => {
                format!("{outcome} in {} of {cases} ({rate})", number(gate.estimate.count))
            }
            _ => format!("{} of {cases} {outcome} ({rate})", number(gate.estimate.count)),
        }
    }

    /// Why a gate fails: its evidence against its line.
    pub fn failure_in_words(&self, gate: &Gate) -> String {
        let evidence = self.evidence_in_words(gate);
        let Some(standard) = gate.standard.filter(|_| gate.status == Status::Fail) else { return evidence };
        let (line, bad_cases) = (exact_percent(standard.line), gate.evidence.labelled().bad_cases);
        let [lower, upper] = [gate.estimate.interval.lower, gate.estimate.interval.upper]
            .map(|bound| percent_beside(bound, standard.line));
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
}
