//! A gate's numbers as every report shows them, and its interval as a line of text.

use super::v1::{GateEntry, KindName, Pooling, StatusName};
use crate::text::{exact_percent, number, percent, percent_beside};

impl GateEntry {
    /// `≥ 90%` or `< 2%`.
    pub fn demand(&self) -> String {
        self.line.map_or("none".to_owned(), |line| {
            format!("{} {}", if self.kind == KindName::RedLine { "<" } else { "≥" }, exact_percent(line))
        })
    }

    /// The label, with how its cells are pooled.
    pub fn name(&self) -> String {
        format!("{}{}", self.label, self.pool_note())
    }

    pub fn pool_note(&self) -> &'static str {
        match self.pool {
            Some(Pooling::Summed) => " (pool)",
            Some(Pooling::TrafficWeighted) => " (traffic-weighted)",
            Some(Pooling::Member) | None => "",
        }
    }

    /// `48/50`. A weighted or corrected rate is not a count over cases, so those show the rate.
    pub fn figure(&self) -> String {
        match self.rate {
            None if self.cases == 0 => "no cases".to_owned(),
            None => "no rate".to_owned(),
            Some(rate) if self.judge.is_some() || self.pool == Some(Pooling::TrafficWeighted) => {
                format!("{} of {}", self.beside(rate), number(self.cases as f64))
            }
            Some(_) if self.kind == KindName::RedLine => {
                format!("{} bad in {}", number(self.count), number(self.cases as f64))
            }
            Some(_) => format!("{}/{}", number(self.count), number(self.cases as f64)),
        }
    }

    pub fn beside(&self, rate: f64) -> String {
        self.line.map_or_else(|| percent(rate), |line| percent_beside(rate, line))
    }

    pub fn range(&self) -> String {
        self.rate.map_or(String::new(), |_| {
            format!("{}–{}", self.beside(self.lower).trim_end_matches('%'), self.beside(self.upper))
        })
    }

    /// What else there is to say: cases needed, pending, cut, the base's rate, the reason for having no line.
    pub fn remarks(&self) -> String {
        let amount = |count: u64, what: &str| (count > 0).then(|| format!("{} {what}", number(count as f64)));
        let before = self.base.as_ref().and_then(|before| before.rate).filter(|rate| Some(*rate) != self.rate);
        let remarks = [
            self.cases_needed.map(|cases| {
                format!(
                    "needs {} more{}",
                    number(cases as f64),
                    if self.within_reach { "" } else { " and a better rate" }
                )
            }),
            amount(self.pending, "pending"),
            amount(self.cut, "cut"),
            before.map(|rate| format!("was {}", percent(rate))),
            self.reason.clone().filter(|_| self.status == StatusName::Ungated),
        ];
        remarks.into_iter().flatten().collect::<Vec<_>>().join(", ")
    }

    pub fn picture(&self) -> String {
        picture(self.rate, (self.lower, self.upper), self.line)
    }
}

/// The rates at the two ends of a picture. The line is in the middle.
pub fn axis(line: Option<f64>) -> (f64, f64) {
    line.map_or((0.0, 1.0), |line| (line - line.min(1.0 - line), line + line.min(1.0 - line)))
}

/// An interval against its line, in 17 characters. An arrow means that the rate is off the scale.
pub fn picture(rate: Option<f64>, (lower, upper): (f64, f64), line: Option<f64>) -> String {
    const HALF: f64 = 8.0;
    let (from, to) = axis(line);
    // Rounding away from the middle keeps a bound on its own side of the line.
    let column = |rate: f64| {
        let offset = (rate - (from + to) / 2.0) / (to - from) * 2.0 * HALF;
        (HALF + (offset.abs() - 1e-9).ceil().min(HALF).copysign(offset)) as usize
    };
    let mut picture = ['·'; 17];
    if rate.is_some() {
        picture.iter_mut().take(column(upper) + 1).skip(column(lower)).for_each(|mark| *mark = '━');
    }
    if line.is_some() {
        picture[HALF as usize] = '┃';
    }
    if let Some(rate) = rate {
        picture[column(rate)] = if rate < from - 1e-9 {
            '◀'
        } else if rate > to + 1e-9 {
            '▶'
        } else {
            '●'
        };
    }
    picture.iter().collect()
}
