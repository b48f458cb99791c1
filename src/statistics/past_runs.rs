//! Whether the newest run is worse than chance allows, given how each case did in earlier ones.

/// Badness is counted in tenths of a case.
const STEPS: f64 = 10.0;
/// Past this much work for the exact tail, a bound on it does as well.
const MOST_EXACT_WORK: usize = 2_000_000;

/// One case's badness in each of several runs. The newest comes last.
#[derive(Clone, Debug)]
pub struct CaseRecord(Box<[u8]>);

impl CaseRecord {
    /// Badness is from 0 to 1. None if every run is alike, since such a case says nothing about any of them.
    pub fn new(badness: impl Iterator<Item = f64> + Clone) -> Option<Self> {
        let steps = badness.map(|badness| (badness * STEPS).round() as u8);
        let least = steps.clone().min()?;
        (steps.clone().max()? > least).then(|| Self(steps.map(|step| step - least).collect()))
    }

    fn newest(&self) -> usize {
        self.0.last().map_or(0, |step| usize::from(*step))
    }

    fn mean_of(&self, term: impl Fn(f64) -> f64) -> f64 {
        self.0.iter().map(|step| term(f64::from(*step))).sum::<f64>() / self.0.len() as f64
    }
}

/// The chance of a newest run so bad, if each case's newest result were any one of its results at random.
pub fn chance_of_so_bad_a_run(records: &[&CaseRecord]) -> f64 {
    let observed: usize = records.iter().map(|record| record.newest()).sum();
    if records.len() * observed > MOST_EXACT_WORK {
        return bernstein_bound(records, observed as f64);
    }
    // The chance of each sum below the observed one. The order of cases is fixed, so that no bit depends on threads.
    let mut records = records.to_vec();
    records.sort_by_key(|record| &record.0);
    let mut below = vec![0.0; observed];
    below.iter_mut().take(1).for_each(|none| *none = 1.0);
    for CaseRecord(steps) in records {
        for sum in (0..observed).rev() {
            let from = steps.iter().filter_map(|step| sum.checked_sub(usize::from(*step)));
            below[sum] = from.map(|earlier| below[earlier]).sum::<f64>() / steps.len() as f64;
        }
    }
    (1.0 - below.iter().sum::<f64>()).max(0.0)
}

fn bernstein_bound(records: &[&CaseRecord], observed: f64) -> f64 {
    let mean = |record: &CaseRecord| record.mean_of(|step| step);
    let excess = observed - records.iter().map(|record| mean(record)).sum::<f64>();
    let variance: f64 = records.iter().map(|record| record.mean_of(|step| step * step) - mean(record).powi(2)).sum();
    if excess <= 0.0 { 1.0 } else { (-excess * excess / (2.0 * (variance + STEPS * excess / 3.0))).exp() }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn chance(records: &[Vec<f64>]) -> f64 {
        let records: Vec<_> = records.iter().filter_map(|own| CaseRecord::new(own.iter().copied())).collect();
        chance_of_so_bad_a_run(&records.iter().collect::<Vec<_>>())
    }

    #[test]
    fn three_first_failures_in_ten_runs_have_one_chance_in_a_thousand() {
        let record = [vec![0.0; 9], vec![1.0]].concat();
        assert!((chance(&vec![record; 3]) - 0.001).abs() < 1e-12);
        assert_eq!(chance(&[vec![1.0, 0.0], vec![1.0, 1.0]]), 1.0);
    }

    #[test]
    fn the_chance_is_the_share_of_all_ways_to_pick_one_result_of_each_case() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..50 {
            let records: Vec<Vec<f64>> =
                (0..5).map(|_| (0..4).map(|_| f64::from(random.u8(..3)) / 2.0).collect()).collect();
            let sum_of =
                |way: usize| records.iter().enumerate().map(|(case, own)| own[way >> (2 * case) & 3]).sum::<f64>();
            let as_bad = (0..1024).filter(|way| sum_of(*way) >= sum_of(1023)).count();
            assert!((chance(&records) - as_bad as f64 / 1024.0).abs() < 1e-12);
        }
    }

    /// SciPy's `binom.sf(559, 1000, 0.5)` is 0.00008.
    #[test]
    fn the_bound_for_many_cases_errs_towards_chance() {
        let records = [vec![vec![0.0, 1.0]; 560], vec![vec![1.0, 0.0]; 440]].concat();
        assert!((0.00008..0.002).contains(&chance(&records)));
    }
}
