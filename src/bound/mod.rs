//! A proven lower bound of the cost of allocating a function.
//!
//! Leave out copies and the choice of registers, and what remains is spilling: at each point, which values are in
//! registers and which have been stored. Every allocation gives an answer to that problem which costs no more than
//! the allocation does, so the cheapest answer bounds them all. `docs/bound.md` says exactly which allocations count.
//!
//! ```text
//! Function -> pools -> liveness -> contents -> model -> Problem -> lagrangian -> Bound
//! ```
//!
//! Without its limits on registers, the problem is a minimum cut. Charging a price for each limit in place of
//! enforcing it can only lower the optimum, so any prices give a bound, and the search for good ones may stop anywhere.

mod components;
mod contents;
mod lagrangian;
mod liveness;
mod model;
mod parts;
mod pools;
mod problem;
mod rebuilds;
mod saves;
#[cfg(test)]
mod tests;

use crate::analysis::FlowAnalysis;
use crate::cost::{Parts, Weights};
use crate::ir::Function;

/// A cost that no allocation of a function falls below.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Bound {
    /// At most the [`Cost::total`](crate::cost::Cost::total) of any allocation.
    pub total: f64,
    /// An estimate of how the best allocation would divide it. The parts add up to the total, but are not bounds.
    pub parts: Parts,
}

/// The bound for `function` under `weights` and the frequencies of `flow`.
///
/// It is `None` for a function that is too large to model, or whose entry block has predecessors.
pub fn lower_bound(function: &Function, flow: &FlowAnalysis, weights: &Weights) -> Option<Bound> {
    Some(lagrangian::solve(&model::build(function, flow, weights)?))
}
