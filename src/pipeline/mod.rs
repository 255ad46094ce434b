//! The one way from a function to a checked allocation and its score.
//!
//! ```text
//! Function -> analyse -> allocate -> check -> Checked -> score, if it is wanted
//! ```
//!
//! Every command goes through [`Pipeline`], so none can use an allocation that the checker has not
//! accepted, and a panic in a policy costs one function and not the process.
//!
//! A pipeline belongs to one function and can allocate it under any number of parameter sets. They
//! share the analyses, and an allocation equal to an earlier one is not checked or scored again.

pub(crate) mod panics;
mod score;
mod status;

use std::cell::{OnceCell, RefCell};
use std::collections::VecDeque;
use std::rc::Rc;
use std::time::{Duration, Instant};

pub use score::Score;
pub use status::Status;

use crate::allocator::trace::Trace;
use crate::allocator::{AllocError, Allocator, EvictionRecord, Params, Stats};
use crate::analysis::{Analyses, FrequencySource};
use crate::check::{CheckError, check};
use crate::cost::{SizeModel, Weights};
use crate::ir::{Allocation, Code, EdgeId, Function};

/// How many distinct allocations are kept for later ones to match.
const REMEMBERED: usize = 32;

thread_local! {
    static WORKSPACE: RefCell<Option<Allocator>> = const { RefCell::new(None) };
}

/// Why a function has no checked allocation.
#[derive(Clone, Debug, thiserror::Error)]
pub enum PipelineError {
    /// The allocator gave up.
    #[error(transparent)]
    GaveUp(#[from] AllocError),
    /// The checker found the allocation wrong.
    #[error(transparent)]
    Rejected(#[from] CheckError),
    /// The allocator, a policy or the checker panicked, at this place and with this message.
    #[error("{0}")]
    Panicked(String),
}

impl PipelineError {
    /// The status of the function's row.
    pub fn status(&self) -> Status {
        match self {
            Self::GaveUp(error) => Status::failed(error.reason()),
            Self::Rejected(_) => Status::Rejected,
            Self::Panicked(_) => Status::Panicked,
        }
    }
}

/// An allocation that the checker has accepted.
pub struct CheckedAllocation {
    accepted: Rc<Accepted>,
    /// What the allocator did.
    pub stats: Stats,
    /// The decisions that `eviction.record` asked for.
    pub evictions: Vec<EvictionRecord>,
    /// The time of the analyses and the allocation, without the check.
    pub time: Duration,
}

struct Accepted {
    allocation: Allocation,
    score: OnceCell<Score>,
}

impl CheckedAllocation {
    /// The rewritten function.
    pub fn allocation(&self) -> &Allocation {
        &self.accepted.allocation
    }
}

/// An allocation with the decisions that led to it. It is given even if it is wrong, to show why.
pub struct Traced {
    /// The rewritten function.
    pub allocation: Allocation,
    /// Every decision.
    pub trace: Trace,
    /// What the checker said.
    pub verdict: Result<(), CheckError>,
}

/// Allocates and checks `function` once, with no score.
pub fn allocate(function: &Function, params: &Params) -> Result<Allocation, PipelineError> {
    let checked = Pipeline::new(function).allocate(params)?;
    Ok(Rc::into_inner(checked.accepted).expect("the pipeline, which shared it, is gone").allocation)
}

/// Allocates, checks and scores one function.
pub struct Pipeline<'a> {
    function: &'a Function,
    weights: Weights,
    scoring_frequencies: FrequencySource,
    analyses: Vec<(FrequencySource, Analyses, Duration)>,
    sizes: OnceCell<SizeModel>,
    /// The latest first.
    accepted: VecDeque<Rc<Accepted>>,
}

impl<'a> Pipeline<'a> {
    /// A pipeline that scores with the default weights and LLVM's branch probabilities.
    pub fn new(function: &'a Function) -> Self {
        Self::scoring_with(function, &Weights::default(), FrequencySource::Probabilities)
    }

    /// A pipeline that scores with these weights and frequencies, whichever the allocator goes by.
    pub fn scoring_with(function: &'a Function, weights: &Weights, frequencies: FrequencySource) -> Self {
        Self {
            function,
            weights: weights.clone(),
            scoring_frequencies: frequencies,
            analyses: Vec::new(),
            sizes: OnceCell::new(),
            accepted: VecDeque::new(),
        }
    }

    /// Allocates the function under `params`, and checks the result.
    pub fn allocate(&mut self, params: &Params) -> Result<CheckedAllocation, PipelineError> {
        let function = self.function;
        catching(|| {
            let (outcome, time) =
                self.with_allocator(params, |allocator, analyses| allocator.allocate(function, analyses, params))?;
            Ok(CheckedAllocation {
                accepted: self.accept(outcome.allocation)?,
                stats: outcome.stats,
                evictions: outcome.evictions,
                time,
            })
        })
    }

    /// The same, with a record of every decision.
    pub fn trace(&mut self, params: &Params) -> Result<Traced, PipelineError> {
        let function = self.function;
        catching(|| {
            let ((outcome, trace), _) =
                self.with_allocator(params, |allocator, analyses| allocator.explain(function, analyses, params))?;
            let verdict = self.accept(outcome.allocation.clone()).map(drop);
            Ok(Traced { allocation: outcome.allocation, trace, verdict })
        })
    }

    /// The score of an allocation that this pipeline made.
    pub fn score(&mut self, checked: &CheckedAllocation) -> Score {
        let Accepted { allocation, score } = &*checked.accepted;
        *score.get_or_init(|| {
            let bytes = self.sizes.get_or_init(|| SizeModel::new(self.function)).bytes(self.function, allocation);
            Score { estimated_bytes: Some(bytes), ..self.score_code(&allocation.code, &allocation.split_edges) }
        })
    }

    /// The score of any allocator's output, which has the function's blocks and then one for each of `split_edges`.
    pub fn score_code(&mut self, after: &Code, split_edges: &[EdgeId]) -> Score {
        let position = self.analyse(self.scoring_frequencies);
        Score::new(self.function, after, split_edges, &self.analyses[position].1, &self.weights)
    }

    /// The analyses with the frequencies that scores go by.
    pub fn scoring_analyses(&mut self) -> &Analyses {
        let position = self.analyse(self.scoring_frequencies);
        &self.analyses[position].1
    }

    fn with_allocator<T>(
        &mut self,
        params: &Params,
        work: impl FnOnce(&mut Allocator, &Analyses) -> Result<T, AllocError>,
    ) -> Result<(T, Duration), AllocError> {
        let position = self.analyse(params.frequency.source);
        let (_, analyses, analysis_time) = &self.analyses[position];
        // A workspace that a panic has left half updated is never put back.
        let mut allocator = WORKSPACE.take().unwrap_or_default();
        let start = Instant::now();
        let result = work(&mut allocator, analyses);
        let time = *analysis_time + start.elapsed();
        WORKSPACE.set(Some(allocator));
        Ok((result?, time))
    }

    fn accept(&mut self, allocation: Allocation) -> Result<Rc<Accepted>, CheckError> {
        if let Some(known) = self.accepted.iter().find(|known| known.allocation == allocation) {
            return Ok(known.clone());
        }
        check(self.function, &allocation)?;
        let accepted = Rc::new(Accepted { allocation, score: OnceCell::new() });
        self.accepted.truncate(REMEMBERED - 1);
        self.accepted.push_front(accepted.clone());
        Ok(accepted)
    }

    /// The position of the analyses for `source`, which are made on first use.
    fn analyse(&mut self, source: FrequencySource) -> usize {
        self.analyses.iter().position(|(known, ..)| *known == source).unwrap_or_else(|| {
            let start = Instant::now();
            let analyses = Analyses::new(self.function, source);
            self.analyses.push((source, analyses, start.elapsed()));
            self.analyses.len() - 1
        })
    }
}

fn catching<T>(work: impl FnOnce() -> Result<T, PipelineError>) -> Result<T, PipelineError> {
    panics::catch(work).map_err(PipelineError::Panicked)?
}
