//! The allocator: an engine of LLVM's greedy family, with replaceable policies.
//!
//! The engine owns legality and termination. Policies see read-only views and only choose, so none
//! can cause wrong code or a hang.

mod assign;
mod improve;
mod job;
mod lower;
mod occupancy;
mod outcome;
mod params;
pub(crate) mod policy;
mod prepare;
mod presets;
mod prices;
mod registers;
mod rewrite;
mod search;
#[cfg(test)]
mod testing;
#[cfg(test)]
mod tests;
pub mod trace;

pub use outcome::{AllocError, Outcome, Stats};
pub use params::*;
pub use policy::coalescing::{
    Candidate, ClassParams, ClassRule, Coalescer, CoalescingParams, Fate, Needs, Representation,
};
pub use policy::eviction::{
    EvictionAdvisor, EvictionCandidate, EvictionDecision, EvictionParams, EvictionPolicy, Price, Reason, Request,
    by_weight,
};
pub use policy::formula::{Constants, Formula};
pub use policy::mlgo::{EvictionRecord, PolicyCommand};
pub use policy::placement::{
    Audit, BundleBias, LinkOrder, Network, NetworkContext, PlacementParams, Preference, Pruning, Solver, Term,
    UpdateOrder,
};
pub use policy::plugin::{Plugin, Registry};
pub use policy::priority::Priority;
pub use policy::view::{RangeView, Stage};

/// The name that [`NetworkContext`] was released under.
#[doc(hidden)]
pub type Terrain<'a> = NetworkContext<'a>;

use self::job::Job;
use self::trace::{Recorder, Trace};
use crate::analysis::Analyses;
use crate::ir::{Allocation, Function, Value};

/// A workspace. Keep one per thread: it holds every pass's buffers from one function to the next.
#[derive(Default)]
pub struct Allocator {
    values: prepare::Values,
    assigner: assign::Assigner,
    recorder: Recorder,
    solution: lower::Solution,
    improver: improve::Improver,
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
        self.search(function, analyses, params).map(|best| best.0)
    }

    /// The best outcome, with its parameters if they are not `params`.
    fn search(
        &mut self,
        function: &Function,
        analyses: &Analyses,
        params: &Params,
    ) -> Result<(Outcome, Option<Params>), AllocError> {
        let first = self.attempt(function, analyses, params)?;
        let others = search::other_ways(params, self.assigner.assignment().has_lost_tuple());
        Ok(search::best(function, analyses, (first, params), others, |other| self.attempt(function, analyses, other)))
    }

    fn attempt(&mut self, function: &Function, analyses: &Analyses, params: &Params) -> Result<Outcome, AllocError> {
        let limit = &params.registers;
        let class = Some(limit.class.as_str()).filter(|name| !name.is_empty());
        let limited = (limit.limit > 0).then(|| function.machine.limited(class, limit.limit as usize)).transpose();
        let limited = limited.map_err(|refusal| AllocError::Limit(refusal.to_string()))?;
        let machine = limited.as_ref().unwrap_or(&function.machine);
        let objective =
            |allocation: &Allocation| prices::objective(&Job::new(function, machine, analyses, params), allocation);
        prepare::coalescing::allocate(self, function, machine, analyses, params, objective)
    }

    /// Allocates `function`, with a record of every decision of the attempt that won.
    pub fn explain(
        &mut self,
        function: &Function,
        analyses: &Analyses,
        params: &Params,
    ) -> Result<(Outcome, Trace), AllocError> {
        let (_, winner) = self.search(function, analyses, params)?;
        self.recorder = Recorder::on();
        let outcome = self.attempt(function, analyses, winner.as_ref().unwrap_or(params));
        let trace = std::mem::take(&mut self.recorder).finish();
        Ok((outcome?, trace))
    }
}

impl prepare::coalescing::Allocate for Allocator {
    fn kept_whole(&self, value: Value) -> bool {
        self.assigner.assignment().is_whole(value)
    }

    fn is_tracing(&self) -> bool {
        self.recorder.is_on()
    }

    fn run(&mut self, job: &Job) -> Result<Outcome, AllocError> {
        self.recorder.restart();
        self.values.describe(job);
        let stats = self.assigner.run(job, &self.values, &mut self.recorder)?;
        let problem = lower::Problem { job, values: &self.values };
        self.improver.run(problem, &mut self.assigner, &mut self.solution, &mut self.recorder)?;
        let allocation = self.rewriter.run(problem, &self.solution)?;
        Ok(Outcome { allocation, stats, evictions: self.assigner.take_records() })
    }
}
