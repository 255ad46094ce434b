//! Cuts an experiment into steps, and works out the rows of each.
//!
//! A step is a file, a part of a large file, or a program. The steps depend on neither the number of
//! threads nor the clock, so a run can resume after any of them.

use std::ops::Range;
use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};

use rayon::ThreadPool;

use super::columns::{Columns, OptionalColumns};
use super::corpus::FilePart;
use super::counted::CountedFiles;
use super::effects::Effects;
use super::evaluate::{Evaluator, FunctionRow, Publish, RowFailure};
use super::external::{FileInputs, Toolchain};
use super::results::{Shard, Table};
use super::snapshot::CorpusSnapshot;
use super::{Corpus, Experiment, Observer, RunError, RunOptions, Variant, measured, schedule};
use crate::interprocedural::{CallGraph, Masks};
use crate::mir::Module;
use crate::pipeline::{Status, panics};

/// The most MIR that one step allocates, in bytes times variants: a few seconds of work.
const STEP_BYTES: u64 = 1 << 28;

/// What a program counts for in the progress, in bytes of MIR.
const PROGRAM_WEIGHT: u64 = 1 << 22;
const TIMED_WEIGHT: u64 = 1 << 26;

/// Room for the recursion in users' policies.
const STACK_BYTES: usize = 16 << 20;

#[derive(Clone, Copy)]
enum StepWork {
    File(usize, FilePart),
    Program(usize),
}

#[derive(Clone, Copy)]
struct RunStep {
    corpus: usize,
    work: StepWork,
    /// Its share of the progress.
    weight: u64,
}

/// What one step found. Every list of rows follows `variants`.
pub(super) struct StepRows<'a> {
    pub(super) corpus: &'a Corpus,
    pub(super) variants: Vec<&'a Variant>,
    /// The file or program.
    pub(super) name: String,
    /// Empty if the file could not be read. It then has one nameless function.
    pub(super) target: &'static str,
    pub(super) functions: Vec<(String, Vec<FunctionRow>)>,
    /// The rows of the file's object, or of the program.
    pub(super) built: Option<(Table, Vec<measured::Row>)>,
    /// The samples of a program that was timed.
    pub(super) times: Vec<measured::Timed>,
}

/// An experiment with its threads and tools.
pub(super) struct Session<'a> {
    pub(super) experiment: &'a Experiment,
    pub(super) pool: &'a ThreadPool,
    pub(super) toolchain: Toolchain,
    pub(super) columns: Columns,
    pub(super) snapshot: CorpusSnapshot,
    pub(super) counted: CountedFiles,
    pub(super) effects: Effects,
    shard: Shard,
}

/// `jobs` threads; 0 is one for each core.
pub(super) fn thread_pool(jobs: usize) -> Result<ThreadPool, RunError> {
    if jobs > RunOptions::MOST_JOBS {
        return Err(RunError::Input(format!("--jobs is {jobs}, and the limit is {}", RunOptions::MOST_JOBS)));
    }
    let pool = rayon::ThreadPoolBuilder::new().num_threads(jobs).stack_size(STACK_BYTES).build();
    pool.map_err(|error| RunError::System(format!("cannot start threads: {error}")))
}

impl<'a> Session<'a> {
    pub(super) fn new(
        experiment: &'a Experiment,
        pool: &'a ThreadPool,
        shard: Option<Shard>,
    ) -> Result<Self, RunError> {
        let toolchain = pool.install(|| Toolchain::new(experiment))?;
        let audit = experiment.variants.iter().any(|variant| variant.params.placement.audit);
        let columns = Columns::new(OptionalColumns { audit, ..toolchain.columns() });
        let snapshot = pool.install(|| CorpusSnapshot::new(&experiment.corpora));
        let (counted, effects) = (CountedFiles::new(experiment)?, Effects::new(&experiment.variants));
        Ok(Self {
            experiment,
            pool,
            toolchain,
            columns,
            snapshot,
            counted,
            effects,
            shard: shard.unwrap_or(Shard { index: 1, count: 1 }),
        })
    }

    /// Does the steps after the first `done`. Each one's rows go through `digest` on any thread, and then,
    /// in order, to `accept`.
    pub(super) fn run<T: Send>(
        &self,
        done: usize,
        observer: &dyn Observer,
        digest: impl Fn(StepRows<'a>) -> T + Sync,
        mut accept: impl FnMut(T) -> Result<(), RunError>,
    ) -> Result<(), RunError> {
        let weights = || self.file_steps().chain(self.program_steps()).map(|step| step.weight);
        observer.start(weights().sum(), weights().take(done).sum());
        let work = |step| self.rows(step, observer).map(&digest);
        // Programs reuse what the files' steps have built, and a timed one must have the machine to itself.
        let programs = self.program_steps().skip(done.saturating_sub(self.file_steps().count()));
        let result = schedule::in_order(self.pool, self.file_steps().skip(done), work, |rows| accept(rows?));
        let result = result.and_then(|()| match self.toolchain.options.time {
            true => programs.into_iter().try_for_each(|step| accept(self.pool.install(|| work(step))?)),
            false => schedule::in_order(self.pool, programs, work, |rows| accept(rows?)),
        });
        observer.end();
        result
    }

    fn file_steps(&self) -> impl Iterator<Item = RunStep> {
        self.experiment.corpora.iter().enumerate().flat_map(move |(position, corpus)| {
            let variants = self.experiment.variants_on(corpus);
            let (whole, count) = (self.needs_whole_files(corpus, &variants), variants.len() as u64);
            corpus.files().flat_map(move |file| {
                let (parts, weight) = self.parts(position + file, corpus.file_bytes(file), count, whole);
                parts.map(move |part| RunStep { corpus: position, work: StepWork::File(file, part), weight })
            })
        })
    }

    fn program_steps(&self) -> impl Iterator<Item = RunStep> {
        let weight = if self.toolchain.options.time { TIMED_WEIGHT } else { PROGRAM_WEIGHT };
        (0..self.experiment.corpora.len()).flat_map(move |corpus| {
            let programs = (0..self.toolchain.programs(corpus).len()).filter(move |it| self.has_turn(corpus + it));
            programs.map(move |program| RunStep { corpus, work: StepWork::Program(program), weight })
        })
    }

    /// Whether a file's functions must be handled together.
    fn needs_whole_files(&self, corpus: &Corpus, variants: &[&Variant]) -> bool {
        variants.iter().any(|variant| variant.params.calls.needs_callees())
            || corpus.root().is_some()
                && (self.toolchain.columns().sizes || variants.iter().any(|variant| variant.llvm.is_some()))
    }

    fn has_turn(&self, turn: usize) -> bool {
        turn % self.shard.count as usize == self.shard.index as usize - 1
    }

    /// This shard's parts of a file, and the weight of each.
    fn parts(
        &self,
        turn: usize,
        bytes: u64,
        variants: u64,
        whole: bool,
    ) -> (impl Iterator<Item = FilePart> + use<>, u64) {
        let (shard, shards) = (u64::from(self.shard.index - 1), u64::from(self.shard.count));
        let each = (bytes * variants).div_ceil(STEP_BYTES * shards).max(1);
        let (ours, count) = match whole {
            true => (0..u64::from(self.has_turn(turn)), 1),
            false => (shard * each..(shard + 1) * each, shards * each),
        };
        (ours.map(move |index| FilePart { index, count, turn: turn as u64 * each }), bytes / count + 1)
    }

    fn rows(&self, step: RunStep, observer: &dyn Observer) -> Result<StepRows<'a>, RunError> {
        let corpus = &self.experiment.corpora[step.corpus];
        let paths = match step.work {
            StepWork::File(file, _) => Vec::from_iter(corpus.file_path(file)),
            StepWork::Program(program) => self.toolchain.programs(step.corpus)[program].paths.clone(),
        };
        let mut variants = self.experiment.variants_on(corpus);
        let counted = paths.iter().find(|path| self.counted.has(path));
        variants.retain(|variant| counted.is_some() || !variant.needs_counts());
        let mut rows = StepRows {
            corpus,
            variants,
            name: String::new(),
            target: "",
            functions: Vec::new(),
            built: None,
            times: Vec::new(),
        };
        let mut reported = 0;
        match step.work {
            StepWork::Program(program) => {
                let progress = |share: f64| {
                    let done = (share * step.weight as f64) as u64;
                    observer.advance(done - reported);
                    reported = done;
                };
                self.program_rows(&self.toolchain.programs(step.corpus)[program], &mut rows, observer, progress);
            }
            StepWork::File(file, part) => {
                rows.name = corpus.file_name(file);
                match RowFailure::catch(|| Ok(corpus.open(file, part)?)) {
                    Ok((module, functions)) => {
                        let share = step.weight / functions.len().max(1) as u64;
                        reported = share * functions.len() as u64;
                        self.file_rows(file, &module, functions, &mut rows, &|| observer.advance(share));
                    }
                    Err(_) if part.of(1).is_empty() => {}
                    Err(fault) => {
                        rows.functions.push((String::new(), vec![FunctionRow::failed(fault); rows.variants.len()]))
                    }
                }
            }
        }
        observer.advance(step.weight - reported);
        paths.iter().try_for_each(|path| self.snapshot.verify(path))?;
        Ok(rows)
    }

    fn file_rows(
        &self,
        file: usize,
        module: &Module,
        functions: Range<usize>,
        rows: &mut StepRows,
        tick: &(dyn Fn() + Sync),
    ) {
        let path = rows.corpus.file_path(file);
        rows.functions = self.allocate_functions(path.as_deref(), module, functions, &rows.variants, Some(tick));
        rows.target = module.target().name();
        if let Some(path) = path {
            self.toolchain.build_file(&path, module, rows);
        }
    }

    /// The name and rows of each of `functions`. `tick` is absent if they were allocated and reported before.
    pub(super) fn allocate_functions(
        &self,
        path: Option<&Path>,
        module: &Module,
        functions: impl IntoIterator<Item = usize>,
        variants: &[&Variant],
        tick: Option<&(dyn Fn() + Sync)>,
    ) -> Vec<(String, Vec<FunctionRow>)> {
        let inputs = self.toolchain.inputs(path, module, variants);
        let calls = || variants.iter().map(|variant| &variant.params.calls);
        // A function whose reading panics does so again below, where it gets its rows.
        let graph =
            Arc::new(panics::catch(|| CallGraph::new(module, calls())).unwrap_or_else(|_| CallGraph::new(module, [])));
        let variants: Vec<_> = variants.iter().map(|&it| (it, Masks::new(&graph, &it.params.calls))).collect();
        graph.callees_first(functions, |index| {
            let found = self.function_rows(module, index, &variants, &inputs, tick.is_some());
            tick.inspect(|tick| tick());
            (module.name(index).into(), found)
        })
    }

    fn function_rows(
        &self,
        module: &Module,
        index: usize,
        variants: &[(&Variant, Masks)],
        inputs: &FileInputs,
        watches_effects: bool,
    ) -> Vec<FunctionRow> {
        let parsed = RowFailure::catch(|| {
            let mut parsed = module.function(index)?;
            inputs.add_counts(index, &mut parsed.function)?;
            Ok(parsed)
        });
        let parsed = match parsed {
            Ok(parsed) => parsed,
            Err(fault) => return vec![FunctionRow::failed(fault); variants.len()],
        };
        let settings = &self.experiment.settings;
        let mut shared = Evaluator::new(&parsed.function, settings);
        let mut changed_by = Vec::new();
        let row = |(position, (variant, masks)): (usize, &(&Variant, Masks))| match inputs.llvm_output(position) {
            None if variant.needs_counts() && !inputs.has_counts() => {
                let detail = "the file has changed since its blocks were counted; set measure.counts = true";
                FunctionRow::failed(RowFailure::new(Status::failed("no block counts"), detail))
            }
            None => {
                let publish: Publish = &|function, allocation| masks.publish(index, &parsed, function, allocation);
                let start = Instant::now();
                let adapted = masks.adapt(index, &parsed.function);
                let adapting = adapted.as_ref().map_or(Duration::ZERO, |_| start.elapsed());
                let mut own = adapted.as_ref().map(|adapted| Evaluator::new(adapted, settings));
                let probes = self.effects.open_probes(variant).filter(|probe| !changed_by.contains(&probe.key));
                let probes: Vec<_> = probes.filter(|_| watches_effects).collect();
                let row = match &mut own {
                    Some(own) => own.ours(&variant.params, &probes, true, publish),
                    None => shared.ours(&variant.params, &probes, false, publish),
                };
                row.changed_by.iter().for_each(|&key| self.effects.count(key));
                changed_by.extend(&row.changed_by);
                FunctionRow { time: row.time.map(|time| time + adapting), ..row }
            }
            Some(Ok(output)) => shared.theirs(output),
            Some(Err(fault)) => FunctionRow::failed(fault.clone()),
        };
        variants.iter().enumerate().map(row).collect()
    }
}
