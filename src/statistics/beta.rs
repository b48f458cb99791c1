//! The beta distribution, in logarithms.
//!
//! statrs subtracts large log-gammas and caps its iterations, so it drifts past a million cases.
//! Loader's form of the density keeps full precision to a billion.

use std::f64::consts::TAU;

use statrs::function::gamma::ln_gamma;

/// ln of the density of Beta(a, b) at `x`, for 0 < x < 1.
pub fn ln_density(a: f64, b: f64, x: f64) -> f64 {
    ln_kernel(a, b, x) - x.ln() - (-x).ln_1p()
}

/// ln P(X > x) for X ~ Beta(a, b) and 0 < x < 1.
pub fn ln_upper_tail(a: f64, b: f64, x: f64) -> f64 {
    let kernel = ln_kernel(a, b, x);
    if x < (a + 1.0) / (a + b + 2.0) {
        (-(kernel.exp() * continued_fraction(a, b, x) / a).min(1.0)).ln_1p()
    } else {
        kernel + (continued_fraction(b, a, 1.0 - x) / b).ln()
    }
}

/// ln(xᵃ(1−x)ᵇ / B(a, b)).
fn ln_kernel(a: f64, b: f64, x: f64) -> f64 {
    let n = a + b;
    let stirling = stirling_error(n) - stirling_error(a) - stirling_error(b);
    0.5 * (a * b / (TAU * n)).ln() + stirling - deviance(a, n * x) - deviance(b, n * (1.0 - x))
}

/// ln n! less Stirling's approximation of it.
fn stirling_error(n: f64) -> f64 {
    if n < 15.0 {
        return ln_gamma(n + 1.0) - (n + 0.5) * n.ln() + n - 0.5 * TAU.ln();
    }
    let square = n * n;
    (1.0 / 12.0 - (1.0 / 360.0 - (1.0 / 1260.0 - (1.0 / 1680.0 - 1.0 / (1188.0 * square)) / square) / square) / square)
        / n
}

/// k ln(k / mean) + mean − k, without cancellation when the two are close.
fn deviance(k: f64, mean: f64) -> f64 {
    let gap = k - mean;
    k * if gap.abs() < 0.5 * mean { (gap / mean).ln_1p() } else { (k / mean).ln() } - gap
}

/// The incomplete beta function's continued fraction, by Lentz's method. It takes about √n terms at worst.
fn continued_fraction(a: f64, b: f64, x: f64) -> f64 {
    let nonzero = |value: f64| if value.abs() < 1e-300 { 1e-300 } else { value };
    let mut c = 1.0;
    let mut d = 1.0 / nonzero(1.0 - (a + b) * x / (a + 1.0));
    let mut product = d;
    for m in (1..1_000_000).map(f64::from) {
        let even = m * (b - m) * x / ((a + 2.0 * m - 1.0) * (a + 2.0 * m));
        let odd = -(a + m) * (a + b + m) * x / ((a + 2.0 * m) * (a + 2.0 * m + 1.0));
        for term in [even, odd] {
            d = 1.0 / nonzero(1.0 + term * d);
            c = nonzero(1.0 + term / c);
            product *= c * d;
        }
        if (c * d - 1.0).abs() < 1e-15 {
            break;
        }
    }
    product
}
