//! Simulations with a known truth, which show that a 95% interval holds its level.

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use super::{ALPHA, LogRatio, Sample, holm};

const TRIALS: usize = 2000;

/// The true ratio.
const TRUTH: f64 = 0.9;

/// A standard normal number, by Box and Muller's method.
fn normal(random: &mut ChaCha8Rng) -> f64 {
    (-2.0 * (1.0 - random.random::<f64>()).ln()).sqrt() * (std::f64::consts::TAU * random.random::<f64>()).cos()
}

/// The share of the trials in which the interval that `estimate` gives holds the truth.
fn coverage(estimate: impl Fn(&mut ChaCha8Rng) -> Option<LogRatio>) -> f64 {
    let mut random = ChaCha8Rng::seed_from_u64(1);
    let covers = |_: &usize| {
        let (low, high) = estimate(&mut random).unwrap().at(ALPHA).interval.unwrap();
        (low..=high).contains(&TRUTH)
    };
    (0..TRIALS).filter(covers).count() as f64 / TRIALS as f64
}

/// Units of one pair each, whose log ratios stray from the truth by `noise`.
fn plain(units: usize, mut noise: impl FnMut() -> f64) -> Sample {
    let mut sample = Sample::new(0.0);
    (0..units).for_each(|unit| sample.push(unit, 1.0, TRUTH * noise().exp()));
    sample
}

/// With 2,000 trials, chance alone moves a share of 0.95 by up to 0.015.
#[track_caller]
fn assert_holds(most: f64, estimate: impl Fn(usize, &mut ChaCha8Rng) -> Option<LogRatio>) {
    for units in [2, 3, 5, 8, 13, 40] {
        let share = coverage(|random| estimate(units, random));
        println!("{units} units: {share}");
        assert!((0.935..=most).contains(&share), "{units} units: {share}");
    }
}

#[test]
fn equal_units() {
    assert_holds(0.985, |units, random| plain(units, || 0.1 * normal(random)).geomean());
}

#[test]
fn heavy_tails() {
    let laplace = |random: &mut ChaCha8Rng| 0.1 * (random.random::<f64>() / random.random::<f64>()).ln();
    assert_holds(0.995, |units, random| plain(units, || laplace(random)).geomean());
}

#[test]
fn files_of_unequal_size_whose_functions_are_alike() {
    assert_holds(0.995, |units, random| {
        let mut sample = Sample::new(0.0);
        for unit in 0..units {
            let shared = 0.1 * normal(random);
            for _ in 0..1 << random.random_range(0..5) {
                sample.push(unit, 1.0, TRUTH * (shared + 0.1 * normal(random)).exp());
            }
        }
        sample.geomean()
    });
}

#[test]
fn totals_of_units_of_unequal_size() {
    assert_holds(0.995, |units, random| {
        let mut sample = Sample::new(0.0);
        for unit in 0..units {
            let size = normal(random).exp();
            sample.push(unit, size, size * TRUTH * (1.0 + 0.05 * normal(random)));
        }
        sample.totals()
    });
}

#[test]
fn the_mean_of_programs_that_are_each_timed_in_layouts() {
    assert_holds(0.99, |layouts, random| {
        let programs = [0.002, 0.005, 0.02].map(|noise| plain(layouts, || noise * normal(random)).geomean().unwrap());
        LogRatio::mean(&programs)
    });
}

#[test]
fn in_a_family_an_interval_excludes_one_exactly_when_the_test_says_so() {
    let (mut random, mut findings) = (ChaCha8Rng::seed_from_u64(2), 0);
    for _ in 0..200 {
        let family: Vec<_> =
            (2..8).map(|units| plain(units, || 0.05 * normal(&mut random)).geomean().unwrap()).collect();
        let (corrected, alpha) = holm(&family.iter().map(|it| it.p()).collect::<Vec<_>>());
        for (member, p) in family.iter().zip(corrected) {
            let (low, high) = member.at(alpha).interval.unwrap();
            assert_eq!(p < ALPHA, !(low..=high).contains(&1.0), "{member:?}");
            findings += usize::from(p < ALPHA);
        }
    }
    assert!((200..1000).contains(&findings), "{findings}");
}
