//! Paired ratios, with intervals and a test that always agree.
//!
//! Measurements come in pairs, a baseline's and a candidate's, and pairs belong to units. A unit is
//! what is taken to be independent. The error of a ratio is found by leaving out one unit at a time
//! (the jackknife), and Student's t turns that error into both the interval and the p-value.
//!
//! ```
//! use overspill::report::statistics::Sample;
//!
//! let mut sample = Sample::new(1.0);
//! for (file, baseline, candidate) in [(0, 9.0, 4.0), (0, 0.0, 0.0), (1, 3.0, 0.0)] {
//!     sample.push(file, baseline, candidate);
//! }
//! assert!((sample.ratios().unwrap().geomean.ratio - 0.5).abs() < 1e-12);
//! ```

#[cfg(test)]
mod coverage;
mod student;

use rustc_hash::FxHashMap;

pub(super) use student::{LogRatio, holm};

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
    /// The two-sided p-value of `geomean`. It is below 0.05 exactly when that interval excludes 1.
    pub p: f64,
    /// How many units there are.
    pub units: usize,
}

/// Sums over the pairs of one unit.
#[derive(Clone, Copy, Debug, Default)]
struct UnitSums {
    pairs: f64,
    log_ratio: f64,
    baseline: f64,
    candidate: f64,
}

impl UnitSums {
    fn plus(self, other: &Self, sign: f64) -> Self {
        Self {
            pairs: self.pairs + sign * other.pairs,
            log_ratio: self.log_ratio + sign * other.log_ratio,
            baseline: self.baseline + sign * other.baseline,
            candidate: self.candidate + sign * other.candidate,
        }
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
    units: Vec<UnitSums>,
    positions: FxHashMap<usize, usize>,
}

impl Sample {
    /// An empty sample. `offset` is added to both sides of each pair's ratio: 1 where a measurement can be zero.
    pub fn new(offset: f64) -> Self {
        Self { offset, units: Vec::new(), positions: FxHashMap::default() }
    }

    /// Adds a pair of measurements, neither below zero.
    pub fn push(&mut self, unit: usize, baseline: f64, candidate: f64) {
        let pair = UnitSums { pairs: 1.0, log_ratio: log_ratio(baseline, candidate, self.offset), baseline, candidate };
        let position = *self.positions.entry(unit).or_insert(self.units.len());
        match self.units.get_mut(position) {
            Some(sums) => *sums = sums.plus(&pair, 1.0),
            None => self.units.push(pair),
        }
    }

    /// The ratios, their intervals and the test, unless the sample is empty.
    pub fn ratios(&self) -> Option<Estimate> {
        let (geomean, totals) = (self.geomean()?, self.totals()?);
        Some(Estimate { geomean: geomean.at(ALPHA), totals: totals.at(ALPHA), p: geomean.p(), units: geomean.units })
    }

    /// The same as [`Sample::ratios`]. No interval is drawn at random, so the seed has no effect.
    pub fn estimate(self, _seed: u64) -> Option<Estimate> {
        self.ratios()
    }

    pub(super) fn geomean(&self) -> Option<LogRatio> {
        self.jackknife(|sums| sums.log_ratio / sums.pairs, |sums| sums.pairs)
    }

    pub(super) fn totals(&self) -> Option<LogRatio> {
        self.jackknife(|sums| log_ratio(sums.baseline, sums.candidate, 0.0), |sums| sums.baseline)
    }

    /// `statistic` of the whole sample, with its error. `weight` is how much say a unit has in it.
    fn jackknife(&self, statistic: fn(&UnitSums) -> f64, weight: fn(&UnitSums) -> f64) -> Option<LogRatio> {
        /// Among so few units, heavy tails cannot be told from chance.
        const FEW: usize = 12;
        /// One outlier already widens the error, and must not also make the interval boundless.
        const LEAST_FOR_TAILS: f64 = 5.0;
        let all = self.units.iter().copied().reduce(|all, unit| all.plus(&unit, 1.0))?;
        let (value, units) = (statistic(&all), self.units.len());
        let shifts: Vec<_> = self.units.iter().map(|unit| statistic(&all.plus(unit, -1.0)) - value).collect();
        let squares = || shifts.iter().map(|shift| shift * shift);
        let variance = squares().sum::<f64>() * (units - 1) as f64 / units as f64;
        // The error is known no better than the few units that decide it allow: the heaviest ones, those
        // that differ at all, and those that move the statistic most.
        let differing = self.units.iter().filter(|unit| statistic(unit) != 0.0).count() as f64 - 1.0;
        let deciding =
            if units > FEW { differing.min(effective_count(squares())).max(LEAST_FOR_TAILS) } else { differing };
        let freedom = deciding.min(effective_count(self.units.iter().map(weight)) - 1.0);
        let error = (units > 1 && variance.is_finite()).then(|| variance.sqrt());
        Some(LogRatio { value, error, freedom: freedom.max(1.0), units })
    }
}

/// How many equal weights would be as evenly spread as `weights` are (Kish's effective sample size).
fn effective_count(weights: impl Iterator<Item = f64>) -> f64 {
    let (sum, squares) = weights.fold((0.0, 0.0), |(sum, squares), weight| (sum + weight, squares + weight * weight));
    if squares > 0.0 { sum * sum / squares } else { f64::INFINITY }
}

/// Pearson's correlation, if both coordinates vary.
pub(super) fn correlation(points: &[(f64, f64)]) -> Option<f64> {
    use statrs::statistics::Statistics;
    let (xs, ys): (Vec<f64>, Vec<f64>) = points.iter().copied().unzip();
    Some((&xs).covariance(&ys) / ((&xs).std_dev() * (&ys).std_dev())).filter(|it| it.is_finite())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn assert_near((low, high): (f64, f64), expected: (f64, f64)) {
        assert!((low - expected.0).abs() < 1e-7 && (high - expected.1).abs() < 1e-7, "{low} {high}");
    }

    /// Expected values are scipy.stats.ttest_1samp's, on the logarithms.
    #[test]
    fn equal_units_give_the_textbook_t_interval() {
        let mut sample = Sample::new(0.0);
        (0..).zip([0.90, 0.95, 0.99, 0.85, 0.97]).for_each(|(unit, ratio)| sample.push(unit, 1.0, ratio));
        let estimate = sample.ratios().unwrap();
        assert_near(estimate.geomean.interval.unwrap(), (0.861805228, 1.004864870));
        assert!((estimate.p - 0.059986576).abs() < 1e-7, "{}", estimate.p);
    }

    #[test]
    fn repeating_pairs_inside_a_unit_adds_no_evidence() {
        let (mut once, mut repeated) = (Sample::new(1.0), Sample::new(1.0));
        (0..12).for_each(|unit| once.push(unit, 7.0, unit as f64));
        (0..12 * 64).for_each(|pair| repeated.push(pair % 12, 7.0, (pair % 12) as f64));
        let (once, repeated) = (once.ratios().unwrap(), repeated.ratios().unwrap());
        assert_eq!(repeated.units, 12);
        assert_near(repeated.geomean.interval.unwrap(), once.geomean.interval.unwrap());
    }

    #[test]
    fn a_handful_of_wins_among_ties_is_no_finding() {
        let p = |wins: usize| {
            let mut sample = Sample::new(0.0);
            (0..1000).for_each(|unit| sample.push(unit, 2.0, if unit < wins { 1.0 } else { 2.0 }));
            sample.ratios().unwrap().p
        };
        assert!(p(5) > ALPHA && p(8) < ALPHA, "{} {}", p(5), p(8));
    }

    #[test]
    fn degenerate_samples_claim_nothing() {
        assert_eq!(Sample::new(1.0).ratios(), None);
        let mut single = Sample::new(1.0);
        (0..50).for_each(|pair| single.push(0, 60.0, f64::from(pair)));
        assert_eq!(single.ratios().map(|it| (it.geomean.interval, it.p)), Some((None, 1.0)));
        let mut free = Sample::new(1.0);
        (0..9).for_each(|unit| free.push(unit, 0.0, 0.0));
        let one = Ratio { ratio: 1.0, interval: Some((1.0, 1.0)) };
        assert_eq!(free.ratios(), Some(Estimate { geomean: one, totals: one, p: 1.0, units: 9 }));
        free.push(9, 0.0, 4.0);
        assert_eq!(free.ratios().unwrap().totals, Ratio { ratio: f64::INFINITY, interval: None });
    }
}
