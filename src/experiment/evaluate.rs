//! The rows of one function: each variant's way through the [`Pipeline`], or LLVM's output scored by it.

use std::time::Duration;

use super::RunSettings;
use super::columns::Measurements;
use super::effects::Probe;
use crate::allocator::{EvictionRecord, Params};
use crate::bound::{Bound, lower_bound};
use crate::check::CheckError;
use crate::ir::{Allocation, Function};
use crate::llvm::LlvmOutput;
use crate::mir::{MirError, Unsupported};
use crate::pipeline::{Pipeline, PipelineError, Score, Status, panics};

/// Why a row failed.
#[derive(Clone, Debug)]
pub(super) struct RowFailure {
    pub(super) status: Status,
    pub(super) detail: String,
}

impl RowFailure {
    pub(super) fn new(status: Status, detail: impl ToString) -> Self {
        Self { status, detail: detail.to_string() }
    }

    /// Runs `work`, with a panic as one more failure.
    pub(super) fn catch<T>(work: impl FnOnce() -> Result<T, Self>) -> Result<T, Self> {
        panics::catch(work).unwrap_or_else(|message| Err(Self::new(Status::Panicked, message)))
    }
}

impl From<PipelineError> for RowFailure {
    fn from(error: PipelineError) -> Self {
        Self::new(error.status(), error)
    }
}

impl From<MirError> for RowFailure {
    fn from(error: MirError) -> Self {
        Self::new(Status::failed(&error.reason), error)
    }
}

impl From<Unsupported> for RowFailure {
    fn from(error: Unsupported) -> Self {
        let status = if error.other_machine { Status::OtherMachine } else { Status::Failed };
        Self::new(status(error.reason.clone()), error)
    }
}

/// What one variant made of one function.
#[derive(Clone, Debug)]
pub(super) struct FunctionRow {
    pub(super) result: Result<Measurements, RowFailure>,
    /// Absent if LLVM allocated, or nothing did.
    pub(super) time: Option<Duration>,
    /// The watched keys that were first seen here to change this function.
    pub(super) changed_by: Vec<usize>,
    pub(super) evictions: Vec<EvictionRecord>,
}

impl FunctionRow {
    pub(super) fn failed(failure: RowFailure) -> Self {
        Self { result: Err(failure), time: None, changed_by: Vec::new(), evictions: Vec::new() }
    }
}

/// Tells a function's callers what became of it.
pub(super) type Publish<'p> = &'p dyn Fn(&Function, &Allocation) -> Result<(), CheckError>;

/// What the variants of one function share.
pub(super) struct Evaluator<'a> {
    function: &'a Function,
    pipeline: Pipeline<'a>,
    bound: Option<Bound>,
}

impl<'a> Evaluator<'a> {
    pub(super) fn new(function: &'a Function, settings: &RunSettings) -> Self {
        let mut pipeline = settings.pipeline(function);
        let bound = || lower_bound(function, &pipeline.scoring_analyses().flow, &settings.cost);
        let bound = settings.measure.bound.then(bound).flatten();
        Self { function, pipeline, bound }
    }

    /// The row of a variant of ours. `publish` sees the checked allocation, and can still reject it.
    ///
    /// `is_adapted` says whether the variant has changed the function's call masks.
    pub(super) fn ours(
        &mut self,
        params: &Params,
        probes: &[&Probe],
        is_adapted: bool,
        publish: Publish,
    ) -> FunctionRow {
        let checked = self.pipeline.allocate(params);
        let differs = |probe: &&&Probe| match probe.twin.as_ref().map(|twin| (&checked, self.pipeline.allocate(twin))) {
            Some((Ok(own), Ok(twin))) => own.stats != twin.stats || own.allocation() != twin.allocation(),
            Some((own, twin)) => own.is_ok() != twin.is_ok(),
            None => is_adapted,
        };
        let changed_by = probes.iter().filter(differs).map(|probe| probe.key).collect();
        let time = checked.as_ref().ok().map(|checked| checked.time);
        let evictions = checked.as_ref().map(|checked| checked.evictions.clone()).unwrap_or_default();
        let result = RowFailure::catch(|| {
            let checked = checked?;
            publish(self.function, checked.allocation()).map_err(PipelineError::Rejected)?;
            let (score, stats, audited) = (self.pipeline.score(&checked), Some(checked.stats), params.placement.audit);
            Ok(Measurements { stats, audited, ..self.measurements(score) })
        });
        FunctionRow { time: time.filter(|_| result.is_ok()), result, changed_by, evictions }
    }

    /// The row for what LLVM made of the function.
    pub(super) fn theirs(&mut self, output: &LlvmOutput) -> FunctionRow {
        let result = RowFailure::catch(|| {
            let unscored = |reason: &str| RowFailure::new(Status::failed(reason), "LLVM's output cannot be scored");
            let after = output.function(&self.function.name).map_err(|reason| unscored(&reason))?.function;
            if after.cfg.block_count() != self.function.cfg.block_count() {
                return Err(unscored("LLVM changed the blocks"));
            }
            let score = self.pipeline.score_code(&after.code, &[]);
            Ok(self.measurements(score))
        });
        FunctionRow { result, time: None, changed_by: Vec::new(), evictions: Vec::new() }
    }

    fn measurements(&self, score: Score) -> Measurements {
        Measurements {
            instructions: self.function.code.insts.len(),
            score,
            bound: self.bound,
            stats: None,
            audited: false,
            size: None,
        }
    }
}
