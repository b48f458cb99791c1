//! Whether the newest run is worse than chance allows, given how each case did in earlier ones.

/// Badness is counted in tenths of a case.
const STEPS: f64 = 10.0;
/// What a case's only failure weighs. Each of two weighs half of that, and so on down to 1.
const WEIGHT_OF_AN_ONLY_FAILURE: f64 = 6.0;
/// Past this much work for the exact tail, a bound on it does as well.
const MOST_EXACT_WORK: usize = 2_000_000;

/// One case's weighted badness in each of several runs, less the least of them. The newest comes last.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct CaseRecord(Box<[u8]>);

impl CaseRecord {
    /// Badness is from 0 to 1. None if every run is alike, since such a case says nothing about any of them.
    pub fn new(badness: impl Iterator<Item = f64> + Clone) -> Option<Self> {
        let steps = badness.map(|badness| (badness * STEPS).round() as u8);
        let least = steps.clone().min()?;
        let steps = steps.map(move |step| step - least);
        let most = steps.clone().max().filter(|most| *most > 0)?;
        // The weight does not depend on which run is the newest, so the test stays exact.
        let failures = steps.clone().map(f64::from).sum::<f64>() / f64::from(most);
        let weight = (WEIGHT_OF_AN_ONLY_FAILURE / failures).round().max(1.0) as u8;
        Some(Self(steps.map(|step| step * weight).collect()))
    }
}

/// The chance of a newest run so bad, if each case's newest result were any one of its results at random.
pub fn chance_of_so_bad_a_run(records: &[&CaseRecord]) -> f64 {
    // The order of cases is fixed, so that no bit depends on threads.
    let mut records = records.to_vec();
    records.sort();
    // Where no case has repeats, whole cases are a coarse enough unit.
    let is_whole = records.iter().flat_map(|record| &record.0).all(|step| step.is_multiple_of(STEPS as u8));
    let unit = if is_whole { STEPS as usize } else { 1 };
    let in_units = |record: &&CaseRecord| record.0.iter().map(|step| usize::from(*step) / unit).collect();
    let records: Vec<Vec<usize>> = records.iter().map(in_units).collect();
    let observed: usize = records.iter().filter_map(|record| record.last()).sum();
    if records.len() * observed > MOST_EXACT_WORK {
        bernstein_bound(&records, observed)
    } else {
        exact_tail(&records, observed)
    }
}

fn exact_tail(records: &[Vec<usize>], observed: usize) -> f64 {
    // The chance of each sum below the observed one.
    let mut below = vec![0.0; observed];
    below.iter_mut().take(1).for_each(|none| *none = 1.0);
    for record in records {
        for sum in (0..observed).rev() {
            let from = record.iter().filter_map(|result| sum.checked_sub(*result));
            below[sum] = from.map(|earlier| below[earlier]).sum::<f64>() / record.len() as f64;
        }
    }
    (1.0 - below.iter().sum::<f64>()).max(0.0)
}

fn bernstein_bound(records: &[Vec<usize>], observed: usize) -> f64 {
    let moment = |record: &[usize], power| {
        record.iter().map(|result| result.pow(power) as f64).sum::<f64>() / record.len() as f64
    };
    let excess = observed as f64 - records.iter().map(|record| moment(record, 1)).sum::<f64>();
    let variance: f64 = records.iter().map(|record| moment(record, 2) - moment(record, 1).powi(2)).sum();
    let greatest = records.iter().flatten().max().map_or(0.0, |result| *result as f64);
    if excess <= 0.0 { 1.0 } else { (-excess * excess / (2.0 * (variance + greatest * excess / 3.0))).exp() }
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
            let plain: Vec<Vec<f64>> =
                (0..5).map(|_| (0..4).map(|_| f64::from(random.u8(..3)) / 2.0).collect()).collect();
            let weighted: Vec<_> = plain.iter().filter_map(|own| CaseRecord::new(own.iter().copied())).collect();
            let sum_of = |way: usize| {
                (0..).zip(&weighted).map(|(case, own)| u32::from(own.0[way >> (2 * case) & 3])).sum::<u32>()
            };
            let as_bad = (0..1024).filter(|way| sum_of(*way) >= sum_of(1023)).count();
            assert!((chance(&plain) - as_bad as f64 / 1024.0).abs() < 1e-12);
        }
    }

    #[test]
    fn a_first_failure_outweighs_a_usual_one() {
        let first = vec![0.0, 0.0, 0.0, 0.0, 0.0, 1.0];
        let usual_but_not_now = vec![1.0, 1.0, 0.0, 1.0, 0.0, 0.0];
        // Unweighted, the other case's failure would do as well, and the chance would be 7 in 12.
        assert!((chance(&[first, usual_but_not_now]) - 1.0 / 6.0).abs() < 1e-12);
    }

    /// SciPy's `binom.sf(2119, 4000, 0.5)` is 0.000078.
    #[test]
    fn the_bound_for_many_cases_errs_towards_chance() {
        let records = [vec![vec![0.0, 1.0]; 2120], vec![vec![1.0, 0.0]; 1880]].concat();
        assert!((0.000078..0.002).contains(&chance(&records)));
    }
}
