//! Intervals and tests against SciPy. `tests/rigs/reference_values.py` made the grid.

use evalgate::stats::{Bounds, Confidence, mcnemar};

#[test]
fn the_grid_agrees_with_scipy() {
    let grid = include_str!("reference_values.csv");
    for line in grid.lines().skip(1) {
        let (method, numbers) = line.split_once(',').unwrap();
        let [count, cases, level, expected] =
            numbers.split(',').map(|number| number.parse().unwrap()).collect::<Vec<f64>>()[..]
        else {
            panic!("{line}")
        };
        let confidence = Confidence::new(level);
        let agrees = match method {
            "wilson" => (Bounds::Wilson.interval(count, cases, confidence).lower - expected).abs() < 1e-9,
            "wilson_upper" => (Bounds::Wilson.interval(count, cases, confidence).upper - expected).abs() < 1e-9,
            "sequential" => (Bounds::Sequential.interval(count, cases, confidence).lower - expected).abs() < 1e-9,
            "exact" => [(-1e-9, true), (1e-9, false)].iter().all(|(shift, proved)| {
                Bounds::Wilson.proves_above(count, cases, expected + shift, confidence) == *proved
            }),
            _ => (mcnemar(count, cases - count) - expected).abs() < 1e-9,
        };
        assert!(agrees, "{line}");
    }
    assert!(grid.lines().count() > 400);
}

#[test]
fn an_interval_holds_its_rate_and_narrows_with_evidence() {
    let mut random = fastrand::Rng::with_seed(1);
    for bounds in [Bounds::Wilson, Bounds::Sequential].repeat(300) {
        let (cases, rate) = (10f64.powf(random.f64() * 8.0), [0.0, 1.0, random.f64()][random.usize(..3)]);
        let [few, many] =
            [cases, cases * 10.0].map(|cases| bounds.interval(rate * cases, cases, Confidence::default()));
        assert!(
            [0.0, few.lower, many.lower, rate, many.upper, few.upper, 1.0].is_sorted(),
            "{bounds:?} {rate} of {cases}"
        );
    }
}
