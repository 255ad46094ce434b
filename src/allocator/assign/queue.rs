//! The order in which ranges are allocated.

use std::collections::BinaryHeap;

use crate::allocator::assign::ranges::{RangeId, Stage};
use crate::allocator::assign::state::State;
use crate::allocator::job::Job;
use crate::allocator::policy::formula::{Parsed, Scope};
use crate::allocator::policy::plugin::Registry;
use crate::allocator::policy::view::RangeView;

/// Ranks the ranges that wait. Any ranking is safe.
pub trait Priority: Sync {
    /// The name that configs use.
    fn name(&self) -> &'static str;
    /// The largest key goes first; among equals, the oldest range.
    fn key(&self, range: RangeView) -> u32;
}

impl Registry for dyn Priority {
    const BUILT_IN: &'static [&'static Self] = &[&LongestFirst, &HeaviestFirst];

    fn registered_name(&self) -> &'static str {
        self.name()
    }
}

/// LLVM's order: hinted ranges, then long ones by size, then short ones as they appear, then those to be split.
struct LongestFirst;

impl Priority for LongestFirst {
    fn name(&self) -> &'static str {
        "longest-first"
    }

    fn key(&self, range: RangeView) -> u32 {
        let size = ((2.0 * range.size()) as u32).min((1 << 24) - 1);
        if range.stage() == Stage::Split {
            return size;
        }
        let short = range.stage() == Stage::Assign && range.is_local() && size <= 4 * range.registers();
        let rank = if short { range.distance_to_end().min((1 << 24) - 1) } else { 1 << 29 | size };
        1 << 31 | u32::from(range.has_known_hint()) << 30 | u32::from(range.class_priority() & 31) << 24 | rank
    }
}

/// By spill weight, as in LLVM's basic allocator, with those to be split last.
struct HeaviestFirst;

impl Priority for HeaviestFirst {
    fn name(&self) -> &'static str {
        "heaviest-first"
    }

    fn key(&self, range: RangeView) -> u32 {
        u32::from(range.stage() != Stage::Split) << 31 | range.weight().to_bits()
    }
}

/// The waiting ranges.
#[derive(Debug, Default)]
pub(in crate::allocator) struct Queue {
    /// The function's own values, sorted once; most never enter the heap.
    first: Vec<u64>,
    later: BinaryHeap<u64>,
    /// Takes the place of both under `queue.formula`, whose keys are wider.
    by_formula: BinaryHeap<u128>,
}

impl Queue {
    /// Starts again with the pending ranges.
    pub fn start(&mut self, job: &Job, state: &mut State) {
        self.later.clear();
        self.first.clear();
        self.by_formula.clear();
        if job.params.queue.formula.get().is_some() {
            return;
        }
        self.first.extend(state.pending.iter().map(|&id| entry(job, state, id)));
        self.first.sort_unstable();
        state.pending.clear();
    }

    /// Takes in the pending ranges, and returns the one whose turn it is.
    #[inline]
    pub fn next(&mut self, job: &Job, state: &mut State) -> Option<RangeId> {
        if let Some(formula) = job.params.queue.formula.get() {
            self.by_formula.extend(state.pending.iter().map(|&id| wide_entry(formula, RangeView { job, state, id })));
            state.pending.clear();
            return self.by_formula.pop().map(|entry| RangeId(!(entry as u32)));
        }
        while let Some(id) = state.pending.pop() {
            self.later.push(entry(job, state, id));
        }
        let entry = if self.later.peek() > self.first.last() { self.later.pop() } else { self.first.pop() };
        entry.map(|entry| RangeId(!(entry as u32)))
    }
}

#[inline]
fn entry(job: &Job, state: &State, id: RangeId) -> u64 {
    u64::from(job.params.queue.priority.key(RangeView { job, state, id })) << 32 | u64::from(!id.0)
}

/// An entry that sorts as the formula's value does, with NaN last.
fn wide_entry(formula: &Parsed, range: RangeView) -> u128 {
    // Adding zero makes -0 equal to 0.
    let value = formula.value(&Scope { range, bid: None }).max(f64::NEG_INFINITY) + 0.0;
    let key = if value < 0.0 { !value.to_bits() } else { value.to_bits() | 1 << 63 };
    u128::from(key) << 32 | u128::from(!range.id.0)
}
