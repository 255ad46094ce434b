//! Seeded bootstrap intervals.
//!
//! A resample is a count of draws for each unit, and every statistic is a ratio of sums. So one set
//! of counts serves all samples of the same size, and units that add nothing to a sum are skipped.

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use rayon::prelude::*;
use statrs::distribution::{ContinuousCDF, Normal, StudentsT};

use super::{ALPHA, Sums};

const RESAMPLES: usize = 2000;

/// Resamples that are summed side by side, in vector registers.
const LANES: usize = 16;

/// The most units that are drawn one by one.
const GROUPS: usize = 4096;

fn generator(seed: u64, stream: usize) -> ChaCha8Rng {
    let mut generator = ChaCha8Rng::seed_from_u64(seed);
    generator.set_stream(stream as u64);
    generator
}

/// Deals many units into random groups. Sums of independent units are independent, so drawing
/// groups estimates the same variance, in a time that does not grow with the sample.
pub(super) fn groups(units: Vec<Sums>, seed: u64) -> Vec<Sums> {
    if units.len() <= GROUPS {
        return units;
    }
    let mut generator = generator(seed, RESAMPLES);
    let mut groups = vec![Sums::default(); GROUPS];
    units.iter().for_each(|unit| groups[generator.random_range(0..GROUPS as u32) as usize].add(unit));
    groups
}

/// The units that add something to a sum, and what they add.
struct Terms(Vec<(usize, f64)>);

impl Terms {
    fn new(units: &[Sums], term: fn(&Sums) -> f64) -> Self {
        Self(units.iter().map(term).enumerate().filter(|&(_, term)| term != 0.0).collect())
    }

    fn sums(&self, draws: &[[f64; LANES]]) -> [f64; LANES] {
        let mut sums = [0.0; LANES];
        for &(unit, term) in &self.0 {
            let draws = &draws[unit];
            for lane in 0..LANES {
                sums[lane] += draws[lane] * term;
            }
        }
        sums
    }
}

/// For each of `samples`, which have one size, the sums of each resample.
pub(super) fn resample(samples: &[&[Sums]], seed: u64) -> Vec<Vec<Sums>> {
    let size = samples.first().map_or(0, |units| units.len());
    // Counting each unit's pairs beyond the first leaves no terms where a unit is one function.
    let fields: [fn(&Sums) -> f64; 4] = [|it| it.pairs - 1.0, |it| it.log_ratio, |it| it.baseline, |it| it.change];
    let terms: Vec<_> = samples.iter().map(|units| fields.map(|field| Terms::new(units, field))).collect();
    let batch = |number| -> Vec<[Sums; LANES]> {
        let draws = draw(size, generator(seed, number));
        let sum = |terms: &[Terms; 4]| {
            let [extra, log_ratio, baseline, change] = terms.each_ref().map(|terms| terms.sums(&draws));
            std::array::from_fn(|lane| Sums {
                pairs: size as f64 + extra[lane],
                log_ratio: log_ratio[lane],
                baseline: baseline[lane],
                change: change[lane],
            })
        };
        terms.iter().map(sum).collect()
    };
    let batches: Vec<_> = (0..RESAMPLES / LANES).into_par_iter().map(batch).collect();
    (0..samples.len()).map(|sample| batches.iter().flat_map(|batch| batch[sample]).collect()).collect()
}

/// How often each of `size` units is drawn, in each lane.
fn draw(size: usize, mut generator: ChaCha8Rng) -> Vec<[f64; LANES]> {
    let mut draws = vec![[0.0; LANES]; size];
    for draw in 0..size * LANES {
        draws[generator.random_range(0..size as u32) as usize][draw % LANES] += 1.0;
    }
    draws
}

/// The share of resamples to leave out at each end. Plain percentiles are too narrow for few units,
/// so they are widened as a t interval widens a normal one (the expanded percentile interval).
fn tail(units: usize) -> f64 {
    // Beyond this the widening moves no percentile by a whole resample.
    let units = units.min(GROUPS) as f64;
    let student = StudentsT::new(0.0, 1.0, units - 1.0).expect("an interval has two units or more");
    Normal::standard().cdf(student.inverse_cdf(ALPHA / 2.0) * (units / (units - 1.0)).sqrt())
}

/// The interval that the resampled `values` of a statistic give, for a sample of `units`.
pub(super) fn interval(values: impl Iterator<Item = f64>, units: usize) -> (f64, f64) {
    let mut values: Vec<_> = values.collect();
    let last = values.len() - 1;
    let outside = (tail(units) * last as f64).round() as usize;
    let mut ranked = |rank| *values.select_nth_unstable_by(rank, f64::total_cmp).1;
    (ranked(outside), ranked(last - outside))
}

#[cfg(test)]
mod tests {
    use super::super::Sample;
    use super::*;

    #[test]
    fn tails_match_scipy() {
        for (units, expected) in [(5, 0.00095410055), (20, 0.01588082992), (1000, 0.02480430591)] {
            assert!((tail(units) - expected).abs() < 1e-7, "{units}: {}", tail(units));
        }
    }

    #[test]
    fn intervals_over_few_units_cover_the_truth() {
        let mut random = generator(7, 0);
        let covers = |&seed: &u64| {
            let mut sample = Sample::new(0.0);
            (0..8).for_each(|unit| sample.push(unit, 1.0, random.random_range(-1.0..1.0f64).exp()));
            let (low, high) = sample.estimate(seed).unwrap().geomean.interval.unwrap();
            low < 1.0 && 1.0 < high
        };
        let covered = (0..400).filter(covers).count();
        assert!((368..=392).contains(&covered), "{covered} of 400");
    }
}
