//! The interval around a rate: Wilson's, or one that survives being looked at again and again.

use statrs::distribution::{ContinuousCDF, Normal};

use super::beta;

/// The range of rates that the evidence allows.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Interval {
    /// The least rate.
    pub lower: f64,
    /// The greatest rate.
    pub upper: f64,
}

impl Interval {
    /// What no evidence allows.
    pub const UNKNOWN: Interval = Interval { lower: 0.0, upper: 1.0 };

    /// The interval of the opposite outcome.
    pub fn mirrored(self) -> Interval {
        Interval { lower: 1.0 - self.upper, upper: 1.0 - self.lower }
    }
}

/// A two-sided confidence level.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Confidence {
    level: f64,
    z: f64,
}

impl Confidence {
    /// `level` lies strictly between 0 and 1.
    pub fn new(level: f64) -> Self {
        Self { level, z: -Normal::standard().inverse_cdf((1.0 - level) / 2.0) }
    }

    /// The level as a fraction.
    pub fn level(self) -> f64 {
        self.level
    }

    pub(super) fn z(self) -> f64 {
        self.z
    }

    fn ln_tail(self) -> f64 {
        ((1.0 - self.level) / 2.0).ln()
    }
}

impl Default for Confidence {
    fn default() -> Self {
        Self::new(0.95)
    }
}

/// The method behind an interval.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Bounds {
    /// For a set whose size was fixed before anyone looked.
    #[default]
    Wilson,
    /// For a set that grows while the gate keeps looking.
    Sequential,
}

impl Bounds {
    /// The interval for `count` of `cases`.
    pub fn interval(self, count: f64, cases: f64, confidence: Confidence) -> Interval {
        let lower = |count: f64| match self {
            _ if count <= 0.0 => 0.0,
            Bounds::Wilson => wilson_lower(count, cases, confidence.z),
            Bounds::Sequential => sequential_lower(count, cases, confidence),
        };
        Interval { lower: lower(count), upper: 1.0 - lower(cases - count) }
    }

    /// Whether the lower bound reaches `line`. Far cheaper than finding a sequential bound.
    pub fn clears(self, count: f64, cases: f64, line: f64, confidence: Confidence) -> bool {
        match self {
            _ if count <= 0.0 => false,
            Bounds::Wilson => wilson_lower(count, cases, confidence.z) >= line,
            Bounds::Sequential => sequential_excess(count, cases, line, confidence) >= 0.0,
        }
    }

    /// Whether the rate is above `line` beyond doubt even on very few cases, where Wilson's bound is too eager.
    /// That is Clopper and Pearson's exact bound, or the sequential one, which is exact already.
    pub fn proves_above(self, count: f64, cases: f64, line: f64, confidence: Confidence) -> bool {
        match self {
            _ if count <= 0.0 => false,
            Bounds::Wilson => beta::ln_upper_tail(cases - count + 1.0, count, 1.0 - line) < confidence.ln_tail(),
            Bounds::Sequential => self.clears(count, cases, line, confidence),
        }
    }
}

fn wilson_lower(count: f64, cases: f64, z: f64) -> f64 {
    let spread = z * (count * (cases - count).max(0.0) / cases + z * z / 4.0).sqrt();
    // The usual numerator, rationalised: it cannot round below zero.
    count * count / cases / (count + z * z / 2.0 + spread)
}

/// ln E(rate) less the level that rejects the rate. E is the likelihood ratio averaged over all higher rates.
fn sequential_excess(count: f64, cases: f64, rate: f64, confidence: Confidence) -> f64 {
    let a = count + 1.0;
    let b = (cases - count).max(0.0) + 1.0;
    beta::ln_upper_tail(a, b, rate) - beta::ln_density(a, b, rate) - (-rate).ln_1p() + confidence.ln_tail()
}

fn sequential_lower(count: f64, cases: f64, confidence: Confidence) -> f64 {
    let mut rejected = 0.0;
    let mut allowed = count / cases;
    for _ in 0..44 {
        let middle = (rejected + allowed) / 2.0;
        if sequential_excess(count, cases, middle, confidence) >= 0.0 { rejected = middle } else { allowed = middle }
    }
    rejected
}
