//! From places to instructions: the one account of what keeping a value in certain registers takes.
//!
//! Given the points at which a value is in each register, *lowering* finds the stores, moves, reloads and
//! rematerialisations that join them, and adds up their prices. The result is the value's [`Plan`]. The improving
//! phase compares plans by that sum, and the rewrite emits exactly the plan's actions, so the two cannot disagree.
//!
//! ```text
//! %1 = LOAD ...     $rax      the definition writes the register
//!                             Store $rax
//! CALL              memory
//!                             Reload $rcx
//! use %1            $rcx
//! ```
//!
//! Only the stretches in registers are ever visited, so the work for all values together grows with the size of the
//! function times the number of registers, however many values wait in memory.

mod actions;
mod pricing;
mod route;
mod solution;
mod stores;

pub(super) use actions::Lowering;
pub(super) use pricing::{Pricing, clobbers_live};
pub(super) use route::{Link, Linker, MEMORY, Route};
pub(super) use solution::{Action, Checkpoint, Insertion, Location, Plan, Position, Segment, Solution};

use super::job::Job;
use super::prepare::Values;

/// The read-only facts that the phases after assignment work from.
#[derive(Clone, Copy)]
pub(super) struct Problem<'a> {
    pub job: &'a Job<'a>,
    pub values: &'a Values,
}
