//! Whether a band of cases fails more than the others of its own cell.

use statrs::function::erf::erfc;

/// The two-sided p-value of the Mantel-Haenszel test, with continuity correction.
///
/// Each cell gives, for the band and for the whole cell, `[cases, sum of values, sum of squared values]`.
/// The variance is that of drawing the band from its cell at random, so a value may be a share of repeats.
pub fn mantel_haenszel(cells: impl IntoIterator<Item = ([f64; 3], [f64; 3])>) -> f64 {
    let mut excess = 0.0;
    let mut variance = 0.0;
    for ([inside, inside_sum, _], [cases, sum, squares]) in cells.into_iter().filter(|(_, cell)| cell[0] > 1.0) {
        excess += inside_sum - inside * sum / cases;
        variance += inside * (cases - inside) / (cases * (cases - 1.0)) * (squares - sum * sum / cases);
    }
    if variance <= 1e-12 { 1.0 } else { erfc((excess.abs() - 0.5).max(0.0) / (2.0 * variance).sqrt()) }
}
