//! Searches parameters for the lowest value of a metric, and confirms the gain on files that the search never saw.

mod journal;
mod objective;
mod output;
mod search;
mod space;

use std::path::PathBuf;

pub use journal::VARIANT;
use journal::{Journal, Ratios};
pub use objective::Limit;
use objective::Objective;
use search::{ParameterSearch, ROUND, Trial, TrialValues, label};
use sha2::{Digest, Sha256};
use space::Dimension;

use crate::allocator::Params;
use crate::experiment::results::{Finished, Manifest, Run, Table};
use crate::experiment::trials::Start;
use crate::experiment::{Experiment, Observer, RunError, RunOptions, WeightedSum, folder_for};
use crate::parameter::Parameters;
use crate::pipeline::Status;
use crate::report::counted;

/// What to search, and for what.
#[derive(Clone, Debug)]
pub struct Tuning {
    /// The parameters: each is `KEY`, `KEY=LOW..HIGH` or `KEY=[A,B]`.
    pub parameters: Vec<String>,
    /// The variant to start from and to compare with; by default the baseline.
    pub variant: Option<String>,
    /// What to minimise.
    pub metric: WeightedSum,
    /// What must stay within bounds meanwhile.
    pub limits: Vec<Limit>,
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
    /// Whether the variant is of no use: it fails on held-out code, or no trial kept the limits.
    pub fails: bool,
}

/// A search with its parameters checked.
struct Tuner<'a> {
    tuning: &'a Tuning,
    options: &'a RunOptions<'a>,
    start: Start,
    dimensions: Vec<Dimension>,
    /// The metric, and then that of each limit.
    objectives: Vec<Objective>,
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
        let sums = [&self.metric].into_iter().chain(self.limits.iter().map(|limit| &limit.metric));
        let objectives = sums.map(|sum| Objective::new(sum, experiment)).collect::<Result<_, _>>()?;
        let tuner = Tuner { tuning: self, options, start, dimensions, objectives };
        let [training, held_out] = experiment.split(self.seed, self.held_out, tuner.splits_by_program())?;
        let corpus = tuner.experiment(&training, []).manifest()?;
        let mut journal = tuner.open_journal(&corpus)?;
        let search = tuner.search(&training, &corpus, &mut journal)?;
        tuner.conclude(&search, &training, &held_out, journal)
    }
}

impl Tuner<'_> {
    fn splits_by_program(&self) -> bool {
        self.objectives.iter().any(|objective| objective.table == Table::Programs)
    }

    /// `training` describes a run of the start alone.
    fn open_journal(&self, training: &Manifest) -> Result<Journal, RunError> {
        let id = format!("{:x}", Sha256::digest(format!("{} {:?}", training.id, self.objectives)));
        let tag = format!("tune-{:.10x}", Sha256::digest(format!("{id} {:?}", self.tuning)));
        let journal = match &self.options.out {
            Some(folder) => Journal::open(folder, &id, self.options.force)?,
            None => Journal::open(&folder_for(&training.name, &tag)?, &id, true)?,
        };
        if journal.len() > 0 {
            let (folder, trials) = (journal.folder.display(), counted(journal.len(), "trial"));
            self.options.observer.notice(&format!("resuming the search in {folder} after {trials}"));
        }
        Ok(journal)
    }

    fn search(
        &self,
        training: &Experiment,
        corpus: &Manifest,
        journal: &mut Journal,
    ) -> Result<ParameterSearch<'_>, RunError> {
        let limits = self.tuning.limits.iter().map(|limit| limit.ratio).collect();
        let mut search = ParameterSearch::new(&self.dimensions, limits, self.tuning.trials, self.tuning.seed);
        let rounds = self.tuning.trials.div_ceil(ROUND) as u64;
        for done in 0.. {
            let round = search.round(|candidate| self.params(candidate).validate().is_ok());
            if round.is_empty() {
                break;
            }
            let named = round.iter().map(|candidate| (label(&self.dimensions, candidate), self.params(candidate)));
            let untried: Vec<_> = named.filter(|(label, _)| journal.get(label).is_none()).collect();
            if !untried.is_empty() {
                let observer = &RoundObserver { whole: self.options.observer, done, rounds: rounds.max(done + 1) };
                let options = RunOptions { observer, ..self.options.clone() };
                let run = self.try_out(training, untried.clone(), journal.round_folder(), &options)?.run;
                check_same_corpus(corpus, &run.manifest)?;
                for ((label, _), ratios) in untried.into_iter().zip(self.ratios(&run)?) {
                    journal.add(label, ratios)?;
                }
            }
            let ratios = |values: &TrialValues| journal.get(&label(&self.dimensions, values)).cloned().flatten();
            search.trials.extend(round.into_iter().map(|values| Trial { ratios: ratios(&values), values }));
        }
        Ok(search)
    }

    fn params(&self, candidate: &TrialValues) -> Params {
        let mut params = self.start.params.clone();
        for (dimension, value) in self.dimensions.iter().zip(candidate) {
            params.set(&dimension.key, value).expect("a dimension's values are checked");
        }
        params
    }

    /// `files` under the start and `others`.
    fn experiment(&self, files: &Experiment, others: impl IntoIterator<Item = (String, Params)>) -> Experiment {
        let variants = [(self.start.name.clone(), self.start.params.clone())].into_iter().chain(others);
        let columns = self.objectives.iter().flat_map(|it| it.sum.columns().map(|column| (it.table, column)));
        files.with_variants(variants, columns)
    }

    /// Runs the start and `others` on `files`, into `folder`. An allocation that the checker rejects is an error.
    fn try_out(
        &self,
        files: &Experiment,
        others: Vec<(String, Params)>,
        folder: PathBuf,
        options: &RunOptions,
    ) -> Result<Finished, RunError> {
        let options = RunOptions { out: Some(folder), force: true, ..options.clone() };
        let finished = self.experiment(files, others).run(&options)?;
        if finished.run.manifest.tally.rejected > 0 {
            return Err(RunError::Rejected(first_rejection(&finished.run)?));
        }
        Ok(finished)
    }

    /// Those of each variant after the start.
    fn ratios(&self, run: &Run) -> Result<Vec<Ratios>, RunError> {
        let mut all: Vec<Ratios> = vec![Some(Vec::new()); run.manifest.variants.len() - 1];
        for objective in &self.objectives {
            for (ratios, pairs) in all.iter_mut().zip(objective.pairs(run, true)?) {
                let ratio = objective.ratio(&pairs.sample).filter(|_| pairs.failures == 0);
                *ratios = ratios.take().zip(ratio).map(|(earlier, it)| [earlier, vec![it.ratio]].concat());
            }
        }
        Ok(all)
    }
}

/// Trials on different files cannot be ranked.
fn check_same_corpus(first: &Manifest, now: &Manifest) -> Result<(), RunError> {
    for (before, after) in first.corpora.iter().zip(&now.corpora) {
        if let Some((file, _)) = before.files.iter().zip(&after.files).find(|(before, after)| before != after) {
            return Err(RunError::Changed(before.root.clone().unwrap_or_default().join(&file.name)));
        }
    }
    Ok(())
}

/// Where to find an allocation of `run` that the checker rejected.
fn first_rejection(run: &Run) -> Result<String, RunError> {
    let mut rows = run.rows(Table::Functions)?;
    let columns = [rows.column("status")?, rows.column("function")?, rows.column("file")?, rows.column("variant")?];
    while let Some(row) = rows.next_row()? {
        let [status, function, file, variant] = columns.map(|column| row.text(column));
        if Status::from_cell(status) == Status::Rejected {
            let folder = run.path.display();
            return Ok(format!("{function} in {file}, under {variant}; `overspill explain {folder}` shows why"));
        }
    }
    Ok(format!("a function that was built; see {}", run.path.display()))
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
