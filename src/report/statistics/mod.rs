//! Paired ratios, with intervals and a test.
//!
//! Measurements come in pairs, a baseline's and a candidate's, and pairs belong to units. A unit is
//! what is taken to be independent: the bootstrap draws whole units, and the test ranks them.
//!
//! ```
//! use overspill::report::statistics::Sample;
//!
//! let mut sample = Sample::new(1.0);
//! for (file, baseline, candidate) in [(0, 9.0, 4.0), (0, 0.0, 0.0), (1, 3.0, 0.0)] {
//!     sample.push(file, baseline, candidate);
//! }
//! assert!((sample.estimate(1).unwrap().geomean.ratio - 0.5).abs() < 1e-12);
//! ```

mod bootstrap;
mod signed_rank;

use std::collections::BTreeMap;

/// The chance of a false finding that intervals and verdicts allow.
pub const ALPHA: f64 = 0.05;

/// Relative differences below this are rounding noise, and count as ties.
const RESOLUTION: f64 = 1e-12;

/// A ratio, candidate over baseline.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Ratio {
    /// The ratio in the sample. It is infinite where only the baseline's total is zero.
    pub ratio: f64,
    /// Its 95% interval, given two units or more.
    pub interval: Option<(f64, f64)>,
}

/// What a sample says.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Estimate {
    /// The geometric mean of the pairs' ratios.
    pub geomean: Ratio,
    /// The ratio of the sums.
    pub totals: Ratio,
    /// The two-sided p-value of the signed-rank test on each unit's mean log ratio.
    pub p: f64,
    /// How many units there are.
    pub units: usize,
}

/// Sums over the pairs of one unit.
#[derive(Clone, Copy, Debug, Default)]
struct Sums {
    pairs: f64,
    log_ratio: f64,
    baseline: f64,
    change: f64,
}

impl Sums {
    fn add(&mut self, other: &Self) {
        self.pairs += other.pairs;
        self.log_ratio += other.log_ratio;
        self.baseline += other.baseline;
        self.change += other.change;
    }

    fn geomean(&self) -> f64 {
        (self.log_ratio / self.pairs.max(1.0)).exp()
    }

    fn totals(&self) -> f64 {
        if self.change == 0.0 { 1.0 } else { (1.0 + self.change / self.baseline).max(0.0) }
    }
}

/// The logarithm of `(candidate + offset) / (baseline + offset)`; exactly 0 for a tie.
pub(super) fn log_ratio(baseline: f64, candidate: f64, offset: f64) -> f64 {
    let log = if baseline == candidate { 0.0 } else { ((candidate + offset) / (baseline + offset)).ln() };
    if log.abs() < RESOLUTION { 0.0 } else { log }
}

/// Pairs of measurements, gathered by unit.
#[derive(Clone, Debug)]
pub struct Sample {
    offset: f64,
    units: Vec<Sums>,
    current: Option<usize>,
}

impl Sample {
    /// An empty sample. `offset` is added to both sides of each pair's ratio: 1 where a measurement can be zero.
    pub fn new(offset: f64) -> Self {
        Self { offset, units: Vec::new(), current: None }
    }

    /// Adds a pair of measurements, neither below zero. The pairs of one unit must come together.
    pub fn push(&mut self, unit: usize, baseline: f64, candidate: f64) {
        let log_ratio = log_ratio(baseline, candidate, self.offset);
        let pair = Sums { pairs: 1.0, log_ratio, baseline, change: candidate - baseline };
        match self.units.last_mut() {
            Some(sums) if self.current == Some(unit) => sums.add(&pair),
            _ => self.units.push(pair),
        }
        self.current = Some(unit);
    }

    /// The ratios, their intervals and the test, unless the sample is empty.
    pub fn estimate(self, seed: u64) -> Option<Estimate> {
        complete(vec![self.condense(seed)], seed).pop().flatten()
    }

    /// Works out all but the intervals, and keeps no more than the bootstrap needs.
    pub(super) fn condense(self, seed: u64) -> Option<Condensed> {
        self.current?;
        let mut all = Sums::default();
        self.units.iter().for_each(|unit| all.add(unit));
        let estimate = Estimate {
            geomean: Ratio { ratio: all.geomean(), interval: None },
            totals: Ratio { ratio: all.totals(), interval: None },
            p: signed_rank::p_value(self.units.iter().map(|unit| unit.log_ratio / unit.pairs)),
            units: self.units.len(),
        };
        Some(Condensed { estimate, groups: bootstrap::groups(self.units, seed) })
    }
}

/// A sample of bounded size that awaits its intervals.
pub(super) struct Condensed {
    estimate: Estimate,
    groups: Vec<Sums>,
}

/// Adds the intervals. Samples of one size share their random draws, which changes no result.
pub(super) fn complete(mut samples: Vec<Option<Condensed>>, seed: u64) -> Vec<Option<Estimate>> {
    let mut by_size: BTreeMap<usize, Vec<&mut Condensed>> = BTreeMap::new();
    for sample in samples.iter_mut().flatten().filter(|sample| sample.estimate.units > 1) {
        by_size.entry(sample.groups.len()).or_default().push(sample);
    }
    for alike in by_size.into_values() {
        let groups: Vec<_> = alike.iter().map(|sample| sample.groups.as_slice()).collect();
        let resampled = bootstrap::resample(&groups, seed);
        for (Condensed { estimate, .. }, resamples) in alike.into_iter().zip(resampled) {
            estimate.geomean.interval = Some(bootstrap::interval(resamples.iter().map(Sums::geomean), estimate.units));
            estimate.totals.interval = Some(bootstrap::interval(resamples.iter().map(Sums::totals), estimate.units));
        }
    }
    samples.into_iter().map(|sample| sample.map(|sample| sample.estimate)).collect()
}

/// Holm's step-down correction for testing all of `p_values` at once.
pub(super) fn holm(p_values: &[f64]) -> Vec<f64> {
    let mut order: Vec<_> = (0..p_values.len()).collect();
    order.sort_by(|&a, &b| p_values[a].total_cmp(&p_values[b]));
    let mut corrected = vec![0.0; order.len()];
    let mut floor = 0.0;
    for (rank, &test) in order.iter().enumerate() {
        floor = (p_values[test] * (order.len() - rank) as f64).clamp(floor, 1.0);
        corrected[test] = floor;
    }
    corrected
}

#[cfg(test)]
mod tests {
    use super::*;

    fn sample(pairs: usize, per_unit: usize) -> Sample {
        let mut sample = Sample::new(1.0);
        for i in 0..pairs {
            let baseline = (i * 37 % 101) as f64;
            sample.push(i / per_unit, baseline, baseline * (0.6 + 0.1 * (i % 8) as f64));
        }
        sample
    }

    fn assert_near((low, high): (f64, f64), expected: (f64, f64), tolerance: f64) {
        assert!((low - expected.0).abs() < tolerance && (high - expected.1).abs() < tolerance, "{low} {high}");
    }

    /// The intervals are scipy.stats.bootstrap's, by percentiles of 50,000 resamples.
    #[test]
    fn ratios_and_intervals_match_scipy() {
        let estimate = sample(300, 1).estimate(1).unwrap();
        assert_near((estimate.geomean.ratio, estimate.totals.ratio), (0.9245717359089469, 0.9427378407268842), 1e-12);
        assert_near(estimate.geomean.interval.unwrap(), (0.89967, 0.95014), 0.003);
        assert_near(estimate.totals.interval.unwrap(), (0.91284, 0.97318), 0.003);
    }

    #[test]
    fn an_interval_depends_on_the_seed_and_not_on_other_samples() {
        let alone = sample(300, 1).estimate(1);
        let together = complete(vec![sample(600, 2).condense(1), None, sample(300, 1).condense(1)], 1);
        assert_eq!(together[1..], [None, alone]);
        assert_ne!(sample(300, 1).estimate(2), alone);
    }

    #[test]
    fn repeating_pairs_inside_a_unit_adds_no_evidence() {
        let (mut once, mut repeated) = (Sample::new(1.0), Sample::new(1.0));
        for unit in 0..12 {
            once.push(unit, 7.0, unit as f64);
            (0..64).for_each(|_| repeated.push(unit, 7.0, unit as f64));
        }
        let (once, repeated) = (once.estimate(1).unwrap(), repeated.estimate(1).unwrap());
        assert_eq!((once.units, once.p), (12, repeated.p));
        assert_near(repeated.geomean.interval.unwrap(), once.geomean.interval.unwrap(), 1e-9);
    }

    #[test]
    fn grouping_a_large_sample_keeps_the_width_of_its_interval() {
        let mut large = Sample::new(0.0);
        (0..40_000).for_each(|unit| large.push(unit, 1.0, if unit % 2 == 0 { 2.0 } else { 0.5 }));
        let margin = 1.96 * 2f64.ln() / 200.0;
        assert_near(large.estimate(1).unwrap().geomean.interval.unwrap(), ((-margin).exp(), margin.exp()), 0.0008);
    }

    #[test]
    fn degenerate_samples_claim_nothing() {
        assert_eq!(Sample::new(1.0).estimate(1), None);
        let single = sample(50, 50).estimate(1).unwrap();
        assert_eq!((single.geomean.interval, single.p), (None, 1.0));
        let mut free = Sample::new(1.0);
        (0..9).for_each(|unit| free.push(unit, 0.0, 0.0));
        let one = Ratio { ratio: 1.0, interval: Some((1.0, 1.0)) };
        assert_eq!(free.clone().estimate(1), Some(Estimate { geomean: one, totals: one, p: 1.0, units: 9 }));
        free.push(9, 0.0, 4.0);
        assert_eq!(free.estimate(1).unwrap().totals.ratio, f64::INFINITY);
    }

    #[test]
    fn holm_steps_down_and_never_decreases() {
        assert_eq!(holm(&[0.01, 0.04, 0.03, 0.005]), [0.03, 0.06, 0.06, 0.02]);
        assert_eq!(holm(&[0.6, 0.7]), [1.0, 1.0]);
    }
}
