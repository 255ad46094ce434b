//! A seeded search in rounds: spread over the space at first, then ever closer to the best so far.

use std::collections::HashSet;

use rand::seq::SliceRandom;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use toml::Value;

use super::journal::Ratios;
use super::space::Dimension;

/// Candidates per round. They share one pass over the files.
pub(super) const ROUND: usize = 8;

/// The share of the trials that are drawn from the whole space.
const EXPLORED: f64 = 0.3;

/// How far a step from the best can go, as a share of the range: at the start, and at the end.
const REACH: (f64, f64) = (0.6, 0.1);

/// The rounds of draws after which a space is taken to have no new candidates.
const PATIENCE: usize = 100;

/// A value for each dimension.
pub(super) type TrialValues = Vec<Value>;

/// A candidate that was tried.
pub(super) struct Trial {
    pub(super) values: TrialValues,
    /// To the start on the training files: by the metric, and then by that of each limit.
    pub(super) ratios: Ratios,
}

impl Trial {
    /// By the metric.
    pub(super) fn ratio(&self) -> Option<f64> {
        Some(self.ratios.as_ref()?[0])
    }
}

pub(super) struct ParameterSearch<'a> {
    dimensions: &'a [Dimension],
    /// The highest ratio that each limit allows.
    limits: Vec<f64>,
    budget: usize,
    rng: ChaCha8Rng,
    seen: HashSet<String>,
    /// The start, and then each trial.
    pub(super) trials: Vec<Trial>,
}

impl<'a> ParameterSearch<'a> {
    pub(super) fn new(dimensions: &'a [Dimension], limits: Vec<f64>, budget: usize, seed: u64) -> Self {
        let values: TrialValues = dimensions.iter().map(|dimension| dimension.start.clone()).collect();
        let (rng, seen) = (ChaCha8Rng::seed_from_u64(seed), HashSet::from([label(dimensions, &values)]));
        let start = Trial { values, ratios: Some(vec![1.0; 1 + limits.len()]) };
        Self { dimensions, limits, budget, rng, seen, trials: vec![start] }
    }

    /// The trial with the lowest ratio among those nearest to keeping the limits. The earlier wins a tie.
    pub(super) fn best(&self) -> &Trial {
        let ratio = |trial: &Trial| trial.ratio().unwrap_or(f64::INFINITY);
        let order =
            |a: &&Trial, b: &&Trial| self.excess(a).total_cmp(&self.excess(b)).then(ratio(a).total_cmp(&ratio(b)));
        self.trials.iter().min_by(order).expect("the start is a trial")
    }

    /// How far `trial` is over the limits, in all. Zero if it keeps them.
    pub(super) fn excess(&self, trial: &Trial) -> f64 {
        let Some(ratios) = &trial.ratios else { return f64::INFINITY };
        ratios[1..].iter().zip(&self.limits).fold(0.0, |sum, (ratio, limit)| sum + (ratio / limit - 1.0).max(0.0))
    }

    /// The next candidates, which `is_valid` accepts and were not tried before; none when the search is over.
    pub(super) fn round(&mut self, is_valid: impl Fn(&TrialValues) -> bool) -> Vec<TrialValues> {
        let tried = self.trials.len() - 1;
        let (best, progress) = (self.best().values.clone(), tried as f64 / self.budget as f64);
        let (wanted, mut round) = (ROUND.min(self.budget - tried), Vec::new());
        for attempt in 0..PATIENCE {
            let explores = progress < EXPLORED || attempt > PATIENCE / 2;
            let drawn = if explores { self.spread() } else { (0..ROUND).map(|_| self.near(&best, progress)).collect() };
            let fresh = drawn.into_iter().filter(|it| is_valid(it) && self.seen.insert(label(self.dimensions, it)));
            round.extend(fresh.take(wanted - round.len()));
            if round.len() == wanted {
                break;
            }
        }
        round
    }

    /// A Latin hypercube: for each dimension, one candidate falls in each equal part of its range.
    fn spread(&mut self) -> Vec<TrialValues> {
        let mut candidates = vec![TrialValues::new(); ROUND];
        for dimension in self.dimensions {
            for (part, candidate) in candidates.iter_mut().enumerate() {
                candidate.push(dimension.at((part as f64 + self.rng.random::<f64>()) / ROUND as f64));
            }
            candidates.shuffle(&mut self.rng);
        }
        candidates
    }

    /// Changes one or two values of `best`.
    fn near(&mut self, best: &TrialValues, progress: f64) -> TrialValues {
        let reach = REACH.0 + (REACH.1 - REACH.0) * progress;
        let mut candidate = best.clone();
        for _ in 0..self.rng.random_range(1..=2) {
            let changed = self.rng.random_range(0..candidate.len());
            candidate[changed] = self.dimensions[changed].near(&best[changed], reach, &mut self.rng);
        }
        candidate
    }
}

/// A candidate as `key=value` words.
pub(super) fn label(dimensions: &[Dimension], candidate: &TrialValues) -> String {
    let word = |(dimension, value): (&Dimension, _)| {
        format!("{}={}", dimension.key, crate::experiment::assignment::plain(value))
    };
    dimensions.iter().zip(candidate).map(word).collect::<Vec<_>>().join(" ")
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::allocator::Params;

    fn search(spaces: &[&str], ratio: impl Fn(&TrialValues) -> f64) -> (TrialValues, usize) {
        let dimensions: Vec<_> = spaces.iter().map(|text| Dimension::new(text, &Params::default()).unwrap()).collect();
        let mut search = ParameterSearch::new(&dimensions, Vec::new(), 60, 7);
        while let round @ [_, ..] = &search.round(|_| true)[..] {
            search
                .trials
                .extend(round.iter().map(|values| Trial { ratios: Some(vec![ratio(values)]), values: values.clone() }));
        }
        (search.best().values.clone(), search.trials.len() - 1)
    }

    #[test]
    fn it_closes_in_on_a_minimum_within_its_budget() {
        let distance = |values: &TrialValues| (values[0].as_float().unwrap() / 30.0).ln().abs();
        let (best, trials) = search(&["eviction.bias=0.01..1000"], |values| 0.5 + distance(values) / 10.0);
        assert!(distance(&best) < 0.1, "{best:?}");
        assert_eq!(trials, 60);
    }

    #[test]
    fn a_small_space_is_tried_once_and_the_start_wins_ties() {
        let (best, trials) = search(&["eviction.bias=[1,2,3]", "spilling.fold"], |_| 1.0);
        assert_eq!((best, trials), (vec![1.0.into(), true.into()], 5));
    }
}
