//! Random choices that are the same on every machine.

use std::ops::RangeInclusive;

use rand::distr::uniform::SampleUniform;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

pub(super) struct Dice(ChaCha8Rng);

impl Dice {
    /// Each function has its own stream, so it does not depend on the others.
    pub fn new(seed: u64, function: u32) -> Self {
        let mut rng = ChaCha8Rng::seed_from_u64(seed);
        rng.set_stream(function.into());
        Self(rng)
    }

    /// From 0 up to 1.
    #[inline]
    pub fn fraction(&mut self) -> f64 {
        f64::from(self.0.random::<u32>()) / (f64::from(u32::MAX) + 1.0)
    }

    #[inline]
    pub fn chance(&mut self, probability: f64) -> bool {
        self.fraction() < probability
    }

    pub fn between<T: SampleUniform + PartialOrd>(&mut self, range: RangeInclusive<T>) -> T {
        self.0.random_range(range)
    }

    /// At least 1, and within the fraction `spread` of `average`.
    pub fn around(&mut self, average: u32, spread: f64) -> u32 {
        ((f64::from(average) * (1.0 + spread * (2.0 * self.fraction() - 1.0))).round() as u32).max(1)
    }

    #[inline]
    pub fn index(&mut self, len: usize) -> usize {
        self.0.random_range(0..len as u32) as usize
    }

    pub fn pick<'a, T>(&mut self, items: &'a [T]) -> &'a T {
        &items[self.index(items.len())]
    }
}
