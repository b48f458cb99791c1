//! Whether a weighted rate is under a line, when its cells may differ widely.

use super::Confidence;

/// The score test for cells given as `[weight, count, cases]`.
///
/// An interval on the effective number of cases assumes that all cells have one rate. A thin cell that is far worse
/// than the rest varies more than that allows, and passed a pool on its line 5.5% of the time. This test takes the
/// variance at the likeliest rates that would put the pool on the line. For like cells it agrees with Wilson's.
pub fn is_weighted_rate_under(cells: &[[f64; 3]], line: f64, confidence: Confidence) -> bool {
    // Maximising the likelihood with a Lagrange multiplier leaves a quadratic for each cell.
    let likeliest = |multiplier: f64, [weight, count, cases]: [f64; 3]| {
        let pull = multiplier * weight;
        let root = ((pull - cases).powi(2) + 4.0 * pull * count).sqrt();
        if pull < cases { 2.0 * count / (root + cases - pull) } else { (root + pull - cases) / (2.0 * pull) }
    };
    let rate_at = |multiplier: f64| cells.iter().map(|&cell| cell[0] * likeliest(multiplier, cell)).sum::<f64>();
    let mut low = -30.0_f64;
    let mut high = 70.0;
    for _ in 0..50 {
        let middle = (low + high) / 2.0;
        if rate_at(middle.exp()) < line { low = middle } else { high = middle }
    }
    let variance = |&cell: &[f64; 3]| {
        let rate = likeliest(high.exp(), cell);
        cell[0] * cell[0] * rate * (1.0 - rate) / cell[2]
    };
    line - rate_at(0.0) >= confidence.z() * cells.iter().map(variance).sum::<f64>().sqrt()
}
