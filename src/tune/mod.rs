//! Searches parameters for the lowest value of a metric, and confirms the gain on files that the search never saw.

mod output;
mod search;
mod space;

use std::path::PathBuf;

use search::{Candidate, ROUND, Search, Trial, label};
use space::Dimension;

use crate::allocator::Params;
use crate::experiment::trials::Start;
use crate::experiment::{Experiment, Observer, RunError, RunOptions};
use crate::parameter::Parameters;
use crate::report::statistics::{Estimate, Ratio, Sample};

/// With fewer held-out files than this, the interval is by function.
const FEWEST_FILE_UNITS: usize = 10;

/// What to search, and for what.
#[derive(Clone, Debug)]
pub struct Tuning {
    /// The parameters: each is `KEY`, `KEY=LOW..HIGH` or `KEY=[A,B]`.
    pub parameters: Vec<String>,
    /// The variant to start from and to compare with; by default the baseline.
    pub variant: Option<String>,
    /// The column of `functions.csv` to minimise.
    pub metric: String,
    /// The most candidates to try.
    pub trials: usize,
    /// The share of the files that is held out.
    pub held_out: f64,
    /// Seeds the split and the search.
    pub seed: u64,
}

/// What a search found.
#[derive(Clone, Debug)]
pub struct Tuned {
    /// The findings in words, with the variant ready to paste.
    pub text: String,
    /// The folder that holds the variant, the trials, their plot and the held-out run.
    pub folder: PathBuf,
    /// Whether the variant failed on held-out functions that the start could allocate.
    pub fails: bool,
}

/// A search with its parameters checked.
struct Tuner<'a> {
    tuning: &'a Tuning,
    options: &'a RunOptions<'a>,
    start: Start,
    dimensions: Vec<Dimension>,
}

/// One candidate against the start.
struct Paired {
    sample: Sample,
    functions: usize,
    /// Functions that only the start could allocate.
    failures: usize,
}

impl Tuning {
    /// Tunes a variant of `experiment` on its corpora.
    pub fn run(&self, experiment: &Experiment, options: &RunOptions) -> Result<Tuned, RunError> {
        let start = experiment.start(self.variant.as_deref())?;
        let mut dimensions = Vec::<Dimension>::new();
        for text in &self.parameters {
            let refuse = |cause| RunError::Input(format!("--param {text}: {cause}"));
            let dimension = Dimension::new(text, &start.params).map_err(refuse)?;
            if dimensions.iter().any(|earlier| earlier.key == dimension.key) {
                return Err(refuse("the parameter is given twice".into()));
            }
            dimensions.push(dimension);
        }
        if dimensions.is_empty() || !(self.held_out > 0.0 && self.held_out < 1.0) {
            return Err(RunError::Input("tuning needs a --param, and a --held-out share between 0 and 1".into()));
        }
        output::check_folder(options)?;
        let [training, held_out] = experiment.split(self.seed, self.held_out)?;
        let tuner = Tuner { tuning: self, options, start, dimensions };
        let search = tuner.search(&training)?;
        tuner.conclude(&search, &training, &held_out)
    }

    /// Sizes and executed counts add up over a program; a cost is compared function by function.
    fn compares_totals(&self) -> bool {
        self.metric.ends_with("bytes") || self.metric.starts_with("executed_")
    }

    fn ratio(&self, estimate: Estimate) -> Ratio {
        if self.compares_totals() { estimate.totals } else { estimate.geomean }
    }
}

impl Tuner<'_> {
    fn search(&self, training: &Experiment) -> Result<Search<'_>, RunError> {
        let mut search = Search::new(&self.dimensions, self.tuning.trials, self.tuning.seed);
        let rounds = self.tuning.trials.div_ceil(ROUND) as u64;
        for done in 0.. {
            let round = search.round(|candidate| self.params(candidate).validate().is_ok());
            if round.is_empty() {
                break;
            }
            let observer = &RoundObserver { whole: self.options.observer, done, rounds: rounds.max(done + 1) };
            let compared =
                self.compare(training, &round, &RunOptions { observer, ..self.options.clone() }, |_, _| 0)?;
            search.trials.extend(round.into_iter().zip(compared).map(|(values, paired)| {
                let estimate = paired.sample.estimate(self.tuning.seed).filter(|_| paired.failures == 0);
                Trial { values, ratio: estimate.map(|estimate| self.tuning.ratio(estimate).ratio) }
            }));
        }
        Ok(search)
    }

    fn params(&self, candidate: &Candidate) -> Params {
        let mut params = self.start.params.clone();
        for (dimension, value) in self.dimensions.iter().zip(candidate) {
            params.set(&dimension.key, value).expect("a dimension's values are checked");
        }
        params
    }

    /// Pairs each of `candidates` with the start. `unit` gives a pair's unit from the numbers of its file and function.
    fn compare(
        &self,
        files: &Experiment,
        candidates: &[Candidate],
        options: &RunOptions,
        unit: impl Fn(usize, usize) -> usize,
    ) -> Result<Vec<Paired>, RunError> {
        let metric = &self.tuning.metric;
        let others = candidates.iter().map(|candidate| (label(&self.dimensions, candidate), self.params(candidate)));
        let variants = [(self.start.name.clone(), self.start.params.clone())].into_iter().chain(others);
        let mut compared: Vec<_> =
            candidates.iter().map(|_| Paired { sample: Sample::new(1.0), functions: 0, failures: 0 }).collect();
        files.with_variants(variants, metric).scan(metric, options, |file, values| {
            for (paired, value) in compared.iter_mut().zip(&values[1..]).filter(|_| !values[0].is_nan()) {
                match value.is_nan() {
                    true => paired.failures += 1,
                    false => paired.sample.push(unit(file, paired.functions), values[0].max(0.0), value.max(0.0)),
                }
                paired.functions += 1;
            }
        })?;
        if compared.iter().any(|paired| paired.functions == 0) {
            let start = &self.start.name;
            return Err(RunError::Input(format!(
                "one side of the split has no function with a `{metric}` under `{start}`"
            )));
        }
        Ok(compared)
    }
}

/// Shows one round as its share of the whole search.
struct RoundObserver<'a> {
    whole: &'a dyn Observer,
    done: u64,
    rounds: u64,
}

impl Observer for RoundObserver<'_> {
    fn start(&self, total: u64, _: u64) {
        self.whole.start(total * self.rounds, total * self.done);
    }

    fn advance(&self, units: u64) {
        self.whole.advance(units);
    }

    fn end(&self) {
        self.whole.end();
    }
}
