//! A model judge's rate, corrected by people's labels on some of its answers.

use super::{Bounds, Confidence, Interval};

/// A judge's answers and what people made of them. Index 0 is the judge's yeses, 1 its noes.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Checks {
    /// Cases with this answer from the judge.
    pub judged: [f64; 2],
    /// Those that people labelled.
    pub checked: [f64; 2],
    /// Those that people labelled yes.
    pub yes: [f64; 2],
}

impl Checks {
    /// The corrected rate and its interval. None while one of the judge's answers was never checked.
    pub fn estimate(&self, confidence: Confidence) -> Option<(f64, Interval)> {
        let wilson = |count: f64, cases: f64| {
            (cases > 0.0).then(|| (count / cases, Bounds::Wilson.interval(count, cases, confidence)))
        };
        let people = |answer: usize| wilson(self.yes[answer], self.checked[answer]);
        if let Some(unused) = self.judged.iter().position(|&cases| cases <= 0.0) {
            return people(1 - unused);
        }
        let (q, of_q) = wilson(self.judged[0], self.judged[0] + self.judged[1])?;
        let (a, of_a) = people(0)?;
        let (b, of_b) = people(1)?;
        let rate = q * a + (1.0 - q) * b;
        let q_down = q - of_q.lower;
        let q_up = of_q.upper - q;
        let (q_lowering, q_raising) = if a >= b { (q_down, q_up) } else { (q_up, q_down) };
        let reach = |a_gap: f64, b_gap: f64, q_gap: f64| (q * a_gap).hypot((1.0 - q) * b_gap).hypot((a - b) * q_gap);
        let lower = rate - reach(a - of_a.lower, b - of_b.lower, q_lowering);
        let upper = rate + reach(of_a.upper - a, of_b.upper - b, q_raising);
        Some((rate, Interval { lower: lower.max(0.0), upper: upper.min(1.0) }))
    }
}
