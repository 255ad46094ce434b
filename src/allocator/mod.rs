//! The allocator: an engine of LLVM's greedy family, with replaceable policies.
//!
//! The engine owns legality and termination. Policies see read-only views and only choose, so none
//! can cause wrong code or a hang.

mod coalescing;
mod engine;
mod eviction;
mod formula;
mod hint_recolouring;
mod hints;
mod job;
mod last_chance;
mod min_cut;
mod occupancy;
mod outcome;
mod params;
mod placement;
mod plugin;
mod presets;
mod prices;
mod queue;
mod ranges;
mod refine;
mod registers;
mod rewrite;
mod search;
mod setup;
mod spilling;
mod splitting;
mod state;
#[cfg(test)]
mod testing;
pub mod trace;
mod view;
mod weight;

pub use coalescing::{Candidate, ClassParams, ClassRule, Coalescer, CoalescingParams, Fate, Needs, Representation};
pub use eviction::{EvictionParams, EvictionPolicy, Price, Reason, Request, by_weight};
pub use formula::{Constants, CostFormula, Formula, GuardFormula, PriorityFormula, WeightFormula};
pub use outcome::{AllocError, Outcome, Stats};
pub use params::*;
pub use placement::{
    Audit, BundleBias, LinkOrder, Network, PlacementParams, Preference, Pruning, Solver, Term, Terrain, UpdateOrder,
};
pub use plugin::{Plugin, Registry};
pub use queue::Priority;
pub use ranges::Stage;
use rustc_hash::FxHashMap;
pub use view::RangeView;

use self::job::Job;
use self::trace::{Trace, TracedRange};
use crate::analysis::Analyses;
use crate::analysis::interference::timeline;
use crate::ir::{Allocation, Function};

/// A workspace. Keep one per thread: it holds every pass's buffers from one function to the next.
#[derive(Default)]
pub struct Allocator {
    /// Tables for each machine seen, by its id.
    register_files: FxHashMap<usize, registers::RegisterFile>,
    state: state::State,
    engine: engine::Engine,
    hint_recolouring: hint_recolouring::HintRecolouring,
    refiner: refine::Refiner,
    rewriter: rewrite::Rewriter,
}

impl Allocator {
    /// Allocates `function`, which it leaves unchanged.
    pub fn allocate(
        &mut self,
        function: &Function,
        analyses: &Analyses,
        params: &Params,
    ) -> Result<Outcome, AllocError> {
        if params.search.attempts == 0 {
            return self.attempt(function, analyses, params);
        }
        search::best(function, analyses, params, |params| self.attempt(function, analyses, params)).map(|best| best.0)
    }

    fn attempt(&mut self, function: &Function, analyses: &Analyses, params: &Params) -> Result<Outcome, AllocError> {
        let limit = &params.registers;
        let class = Some(limit.class.as_str()).filter(|name| !name.is_empty());
        let limited = (limit.limit > 0).then(|| function.machine.limited(class, limit.limit as usize)).transpose();
        let limited = limited.map_err(|refusal| AllocError::Limit(refusal.to_string()))?;
        let machine = limited.as_ref().unwrap_or(&function.machine);
        self.state.registers = self.register_files.remove(&machine.id()).unwrap_or_default();
        let allocation = self.run_coalesced(function, machine, analyses, params);
        let registers = if self.state.events.is_some() {
            self.state.registers.clone()
        } else {
            std::mem::take(&mut self.state.registers)
        };
        self.register_files.insert(machine.id(), registers);
        Ok(Outcome { allocation: allocation?, stats: self.state.stats, consulted: self.state.consulted })
    }

    /// Allocates `function`, with a record of every decision of the attempt that won.
    pub fn explain(
        &mut self,
        function: &Function,
        analyses: &Analyses,
        params: &Params,
    ) -> Result<(Outcome, Trace), AllocError> {
        let (_, winner) = search::best(function, analyses, params, |params| self.attempt(function, analyses, params))?;
        self.state.events = Some(Vec::new());
        let outcome = self.attempt(function, analyses, &winner);
        let (events, state) = (self.state.events.take().unwrap_or_default(), &self.state);
        let outcome = outcome?;
        let ranges = (0..).map(ranges::RangeId).zip(&state.ranges.list).map(|(id, range)| TracedRange {
            value: range.value.0,
            parent: range.parent.map(|parent| parent.0),
            segments: state.ranges.segments(id).iter().map(|segment| (segment.start, segment.end)).collect(),
            reg: state.reg(id).map(|reg| reg.0),
        });
        Ok((outcome, Trace { events, ranges: ranges.collect() }))
    }

    fn run(&mut self, job: &Job) -> Result<Allocation, AllocError> {
        let state = &mut self.state;
        setup::start(job, state);
        self.engine.run(job, state)?;
        if job.params.recolouring.hints {
            self.hint_recolouring.run(job, state, &self.engine.missed_hints);
        }
        self.refiner.run(job, state);
        self.rewriter.run(job, state)
    }
}
