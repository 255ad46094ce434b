//! The ranges that wait for a register.

use std::collections::BinaryHeap;

use super::ranges::RangeId;
use super::snapshot::Snapshot;
use crate::allocator::policy::formula::Parsed;
use crate::allocator::policy::priority::formula_key;

/// The waiting ranges, each as its priority above its inverted number.
#[derive(Debug, Default)]
pub(super) struct Queue {
    /// The function's own values, sorted once; most never enter the heap.
    first: Vec<u64>,
    later: BinaryHeap<u64>,
    /// Takes the place of both under `queue.formula`, whose keys are wider.
    by_formula: BinaryHeap<u128>,
    /// Ranges that get their priority once the current step has settled the hints.
    newcomers: Vec<RangeId>,
}

impl Queue {
    /// Starts again with every range that has no register.
    pub fn start(&mut self, now: &Snapshot) {
        self.later.clear();
        self.first.clear();
        self.by_formula.clear();
        self.newcomers.clear();
        let waiting = now.ranges.since(0).filter(|&id| now.matrix.colour(id).is_none());
        if now.job.params.queue.formula.get().is_some() {
            return self.add(waiting);
        }
        self.first.extend(waiting.map(|id| entry(now, id)));
        self.first.sort_unstable();
    }

    #[inline]
    pub fn add(&mut self, ranges: impl IntoIterator<Item = RangeId>) {
        self.newcomers.extend(ranges);
    }

    /// Whether the current step has added any range.
    #[inline]
    pub fn has_newcomers(&self) -> bool {
        !self.newcomers.is_empty()
    }

    pub fn len(&self) -> usize {
        self.first.len() + self.later.len() + self.by_formula.len()
    }

    /// The range whose turn it is.
    #[inline]
    pub fn next(&mut self, now: &Snapshot) -> Option<RangeId> {
        if let Some(formula) = now.job.params.queue.formula.get() {
            self.by_formula.extend(self.newcomers.drain(..).map(|id| wide_entry(formula, now, id)));
            return self.by_formula.pop().map(|entry| RangeId(!(entry as u32)));
        }
        while let Some(id) = self.newcomers.pop() {
            self.later.push(entry(now, id));
        }
        let entry = if self.later.peek() > self.first.last() { self.later.pop() } else { self.first.pop() };
        entry.map(|entry| RangeId(!(entry as u32)))
    }
}

#[inline]
fn entry(now: &Snapshot, id: RangeId) -> u64 {
    u64::from(now.job.params.queue.priority.key(now.view(id))) << 32 | u64::from(!id.0)
}

fn wide_entry(formula: &Parsed, now: &Snapshot, id: RangeId) -> u128 {
    u128::from(formula_key(formula, &now.scope(id))) << 32 | u128::from(!id.0)
}
