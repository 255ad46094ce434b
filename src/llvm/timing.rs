//! Times builds of one program against each other.
//!
//! Where functions happen to lie moves a program's time by more than most allocators do, so one link of each build
//! proves nothing. Each round links every build in a new random order and runs them all, interleaved. A round gives
//! one sample of each build, and intervals are taken over rounds.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use rand::seq::SliceRandom;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use rayon::prelude::*;
use statrs::distribution::{ContinuousCDF, StudentsT};
use statrs::statistics::Statistics;

use super::cache::scratch;
use super::execute::Runner;
use super::{Built, Cache, Error, Program};

/// The confidence of the intervals.
const LEVEL: f64 = 0.95;

/// With fewer layouts there is no useful interval, so these are timed whatever the budget.
const FEWEST_LAYOUTS: usize = 4;

/// With fewer layouts an interval is too often narrow by luck, and stopping there would lower its level.
const FEWEST_FOR_PRECISION: usize = 12;

/// How long to go on timing a program.
#[derive(Clone, Copy, Debug)]
pub struct Schedule {
    /// Stop once every build's ratio to the first is known to within this fraction.
    pub precision: f64,
    /// Start no round that would end later than this.
    pub budget: Duration,
    /// Runs of each layout, of which the fastest counts.
    pub repeats: u32,
    /// Decides the layouts and the order of the runs.
    pub seed: u64,
}

/// The fastest run of one build in one layout.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Sample {
    /// Elapsed time.
    pub seconds: f64,
    /// The fewest processor cycles in user mode, if the machine has a counter for them.
    pub cycles: Option<u64>,
}

/// For each layout, a sample of each build.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Times(pub Vec<Vec<Sample>>);

impl Times {
    /// The geometric mean of a build's seconds.
    pub fn seconds(&self, build: usize) -> f64 {
        self.0.iter().map(|round| round[build].seconds).geometric_mean()
    }

    /// The logarithm of a build's ratio to the first, and half the width of its interval.
    fn log_ratio(&self, build: usize) -> (f64, f64) {
        let logs = || self.0.iter().map(|round| (round[build].seconds / round[0].seconds).ln());
        let count = self.0.len() as f64;
        let quantile =
            StudentsT::new(0.0, 1.0, count - 1.0).map_or(f64::INFINITY, |t| t.inverse_cdf(0.5 + LEVEL / 2.0));
        (logs().mean(), quantile * logs().std_dev() / count.sqrt())
    }

    /// Whether the interval of a build's ratio to the first leaves out 1.
    pub fn differs(&self, build: usize) -> bool {
        let (mean, margin) = self.log_ratio(build);
        mean.abs() > margin
    }

    /// The widest margin of any build's ratio to the first, as a fraction.
    pub fn precision(&self) -> f64 {
        (1..self.0.first().map_or(0, Vec::len)).map(|build| self.log_ratio(build).1).fold(0.0, f64::max)
    }
}

impl Schedule {
    /// Calls `round`, which also says how long it took, until the precision or the budget is reached.
    /// `progress` hears what share of the work is done.
    fn collect<E>(
        &self,
        mut round: impl FnMut() -> Result<(Vec<Sample>, Duration), E>,
        mut progress: impl FnMut(f64),
    ) -> Result<Times, E> {
        let (mut times, mut spent) = (Times::default(), Duration::ZERO);
        loop {
            let (samples, took) = round()?;
            times.0.push(samples);
            spent += took;
            progress(spent.div_duration_f64(self.budget).min(1.0));
            // The rule looks only at the spread, never at which build is ahead.
            let is_precise = times.0.len() >= FEWEST_FOR_PRECISION && times.precision() <= self.precision;
            if is_precise || times.0.len() >= FEWEST_LAYOUTS && spent + took > self.budget {
                return Ok(times);
            }
        }
    }
}

impl Program {
    /// Times `builds`, whose functions must each have a section. The caller must run nothing else meanwhile.
    pub fn time(
        &self,
        builds: &[&[Built]],
        schedule: &Schedule,
        cache: &Cache,
        progress: impl FnMut(f64),
    ) -> Result<Times, Error> {
        let objects: Vec<Vec<PathBuf>> = builds.iter().map(|built| self.objects(built)).collect::<Result<_, _>>()?;
        let expected = self.execute_reference(false, cache)?;
        let mut random = ChaCha8Rng::seed_from_u64(schedule.seed);
        let round = || {
            let start = Instant::now();
            // To lld, a seed of 0 means an unrepeatable order.
            let seeds: Vec<_> = objects.iter().map(|_| random.random_range(1..i32::MAX)).collect();
            let link = |(objects, seed): (&Vec<_>, i32)| {
                let folder = scratch()?;
                self.link(objects, &[format!("-Wl,--shuffle-sections=.text*={seed}")], folder.path()).map(|_| folder)
            };
            let folders: Vec<_> = objects.par_iter().zip(seeds).map(link).collect::<Result<_, _>>()?;
            let mut best = vec![Sample { seconds: f64::INFINITY, cycles: None }; folders.len()];
            let mut order = Vec::from_iter(0..folders.len());
            for _ in 0..schedule.repeats {
                order.shuffle(&mut random);
                for &build in &order {
                    let (run, cycles) = count_cycles(|| Runner::timed(self, folders[build].path()));
                    let (execution, elapsed) = run?;
                    if execution != expected {
                        let log = "a timed run failed, or its output differs from that of LLVM's build".into();
                        return Err(Error::Tool { tool: "workload".into(), log });
                    }
                    let Sample { seconds, cycles: fewest } = best[build];
                    best[build] = Sample {
                        seconds: seconds.min(elapsed.as_secs_f64()),
                        cycles: cycles.into_iter().chain(fewest).min(),
                    };
                }
            }
            Ok((best, start.elapsed()))
        };
        schedule.collect(round, progress)
    }
}

/// What `work` gives, and the cycles of the programs that it starts, if the machine can count them.
#[cfg(target_os = "linux")]
fn count_cycles<T>(work: impl FnOnce() -> T) -> (T, Option<u64>) {
    use perf_event::{Builder, events::Hardware};
    // The counter stays off in this process, and each child's copy comes on when that starts its program.
    let counter = Builder::new(Hardware::CPU_CYCLES).inherit(true).enable_on_exec(true).build();
    let result = work();
    (result, counter.and_then(|mut counter| counter.read()).ok().filter(|&count| count > 0))
}

#[cfg(not(target_os = "linux"))]
fn count_cycles<T>(work: impl FnOnce() -> T) -> (T, Option<u64>) {
    (work(), None)
}

#[cfg(test)]
mod tests {
    use statrs::distribution::Normal;

    use super::*;

    /// How often, in 1,000 simulated timings, a build that takes `ratio` times as long is called different.
    fn share_called_different(ratio: f64, precision: f64, layouts: u64) -> f64 {
        let schedule = Schedule { precision, budget: Duration::from_secs(layouts), repeats: 1, seed: 0 };
        let mut random = ChaCha8Rng::seed_from_u64(1);
        let mut normal = |spread| Normal::new(0.0, spread).unwrap().inverse_cdf(random.random_range(1e-9..1.0));
        let mut round = || {
            // The machine's speed drifts for both alike; a layout adds its own effect, and a disturbance only slows.
            let drift = normal(0.1);
            let mut sample = |ratio: f64| ratio * (drift + normal(0.01) + normal(0.01).max(0.0)).exp();
            Ok::<_, ()>((
                [1.0, ratio].map(|it| Sample { seconds: sample(it), cycles: None }).into(),
                Duration::from_secs(1),
            ))
        };
        (0..1000).filter(|_| schedule.collect(&mut round, |_| {}).unwrap().differs(1)).count() as f64 / 1000.0
    }

    #[test]
    fn equal_builds_are_called_different_no_more_often_than_the_level_says() {
        // Stopped by the budget, then by the precision. The bound is 5% and two standard errors of the simulation.
        for (precision, layouts) in [(0.0, 4), (0.01, 100), (0.007, 100)] {
            let share = share_called_different(1.0, precision, layouts);
            assert!((0.025..0.064).contains(&share), "{share} at precision {precision}");
        }
    }

    #[test]
    fn a_difference_of_twice_the_precision_is_found() {
        assert!(share_called_different(1.02, 0.01, 100) > 0.95);
    }
}
