//! One function under every variant: allocate, check, measure.
//!
//! The variants share the parsed function and its analyses. An allocation equal to an earlier one is
//! not checked or measured again, and in a large sweep a result that is known to hold is not
//! even allocated again.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::time::{Duration, Instant};

use super::tables::Columns;
use super::{RunSettings, Variant, panics};
use crate::allocator::{Allocator, Outcome, Params};
use crate::analysis::{Analyses, FrequencySource};
use crate::check::{CheckError, check};
use crate::cost::{self, SizeModel};
use crate::ir::{Allocation, Code, EdgeId, Function};
use crate::llvm::LlvmOutput;

/// How many outcomes are kept for later variants to match.
const REMEMBERED: usize = 32;

thread_local! {
    static WORKSPACE: RefCell<Option<Allocator>> = const { RefCell::new(None) };
}

/// Why a row failed.
#[derive(Clone, Debug)]
pub(super) struct Fault {
    /// A few words for the `status` column.
    pub(super) status: String,
    pub(super) detail: String,
}

impl Fault {
    /// The status of an allocation that is wrong.
    pub(super) const REJECTED: &str = "checker rejected";

    pub(super) fn new(status: impl ToString, detail: impl ToString) -> Self {
        Self { status: status.to_string(), detail: detail.to_string() }
    }

    fn rejected(error: CheckError) -> Self {
        Self::new(Self::REJECTED, error)
    }

    /// Runs `work`, with a panic as one more fault.
    pub(super) fn catch<T>(work: impl FnOnce() -> Result<T, Self>) -> Result<T, Self> {
        panics::catch(work).unwrap_or_else(|message| Err(Self::new("panic", message)))
    }
}

/// What one variant made of one function.
#[derive(Clone, Debug)]
pub(super) struct Row {
    /// The measurements, in the order of [`Columns`]. NaN is unknown.
    pub(super) values: Result<Vec<f64>, Fault>,
    /// Present if this very allocation was timed.
    pub(super) time: Option<Duration>,
}

impl Row {
    pub(super) fn failed(fault: Fault) -> Self {
        Self { values: Err(fault), time: None }
    }
}

/// Tells a function's callers what became of it.
pub(super) type Publish<'p> = &'p dyn Fn(&Function, &Allocation) -> Result<(), CheckError>;

/// A checked outcome.
struct Known<'a> {
    params: &'a Params,
    outcome: Outcome,
    values: Vec<f64>,
}

/// What the variants of one function share.
pub(super) struct Evaluator<'a> {
    function: &'a Function,
    settings: &'a RunSettings,
    columns: Columns,
    analyses: Vec<(FrequencySource, Analyses, Duration)>,
    sizes: Option<SizeModel>,
    /// The latest first.
    known: VecDeque<Known<'a>>,
}

impl<'a> Evaluator<'a> {
    pub(super) fn new(function: &'a Function, settings: &'a RunSettings, columns: Columns) -> Self {
        Self { function, settings, columns, analyses: Vec::new(), sizes: None, known: VecDeque::new() }
    }

    /// The row of a variant of ours. `publish` sees the checked allocation, and can still reject it.
    pub(super) fn ours(&mut self, variant: &'a Variant, publish: Publish) -> Row {
        Fault::catch(|| self.allocate(variant, publish)).unwrap_or_else(Row::failed)
    }

    /// The row for what LLVM made of the function.
    pub(super) fn theirs(&mut self, output: &LlvmOutput) -> Row {
        let values = Fault::catch(|| {
            let unscored = |reason: &str| Fault::new(reason, "LLVM's output cannot be scored");
            let after = output.function(&self.function.name).map_err(|reason| unscored(&reason))?.function;
            if after.cfg.block_count() != self.function.cfg.block_count() {
                return Err(unscored("LLVM changed the blocks"));
            }
            Ok(self.measure(&after.code, &[], None))
        });
        Row { values, time: None }
    }

    fn allocate(&mut self, variant: &'a Variant, publish: Publish) -> Result<Row, Fault> {
        let (function, params) = (self.function, &variant.params);
        let publish = |outcome: &Outcome| publish(function, &outcome.allocation).map_err(Fault::rejected);
        if variant.reuses
            && let Some(known) = self.known.iter().find(|known| known.outcome.holds_for(known.params, params))
        {
            publish(&known.outcome)?;
            return Ok(Row { values: Ok(known.values.clone()), time: None });
        }
        let (analyses, analysis_time) = self.analyses(params.frequency.source);
        // A workspace that a panic has left half updated is never put back.
        let mut allocator = WORKSPACE.take().unwrap_or_default();
        let start = Instant::now();
        let outcome = allocator.allocate(function, analyses, params);
        let time = analysis_time + start.elapsed();
        WORKSPACE.set(Some(allocator));

        let outcome = outcome.map_err(|error| Fault::new(error.reason(), error))?;
        let mut values = self.check_and_measure(&outcome.allocation)?;
        publish(&outcome)?;
        self.columns.fill_in_stats(&mut values, &outcome.stats, params.placement.audit);
        self.known.truncate(REMEMBERED - 1);
        self.known.push_front(Known { params, outcome, values: values.clone() });
        Ok(Row { values: Ok(values), time: Some(time) })
    }

    fn check_and_measure(&mut self, allocation: &Allocation) -> Result<Vec<f64>, Fault> {
        if let Some(known) = self.known.iter().find(|known| known.outcome.allocation == *allocation) {
            return Ok(known.values.clone());
        }
        check(self.function, allocation).map_err(Fault::rejected)?;
        let bytes = self.sizes.get_or_insert_with(|| SizeModel::new(self.function)).bytes(self.function, allocation);
        Ok(self.measure(&allocation.code, &allocation.split_edges, Some(bytes)))
    }

    fn measure(&mut self, after: &Code, split_edges: &[EdgeId], bytes: Option<u32>) -> Vec<f64> {
        let (function, settings) = (self.function, self.settings);
        let (analyses, _) = self.analyses(settings.score.frequency);
        let cost = cost::measure(function, after, split_edges, &analyses.flow.frequencies, &settings.cost);
        self.columns.values(function, &cost, bytes, cost::executed(function, after, split_edges))
    }

    /// The analyses for `source`, and the time that they took.
    fn analyses(&mut self, source: FrequencySource) -> (&Analyses, Duration) {
        let position = self.analyses.iter().position(|(known, ..)| *known == source).unwrap_or_else(|| {
            let start = Instant::now();
            let analyses = Analyses::new(self.function, source);
            self.analyses.push((source, analyses, start.elapsed()));
            self.analyses.len() - 1
        });
        let (_, analyses, time) = &self.analyses[position];
        (analyses, *time)
    }
}
