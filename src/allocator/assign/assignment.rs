//! What the phase hands on: where each value is in a register.

use crate::allocator::registers::Colour;
use crate::analysis::Interval;
use crate::index::Span;
use crate::ir::Value;

#[derive(Clone, Copy, Debug)]
struct Entry {
    segments: Span,
    is_whole: bool,
    is_pinned: bool,
}

/// The registers of one function's values. Wherever a value is live without one, it is in memory or is rebuilt.
///
/// Every use has a register that suits it, or else a [`MemoryForm`](crate::allocator::prepare::MemoryForm), and at
/// most one value of an instruction is in memory.
#[derive(Debug, Default)]
pub(in crate::allocator) struct Assignment {
    entries: Vec<Entry>,
    segments: Vec<(Interval, Colour)>,
}

impl Assignment {
    /// Where `value` is in a register: ascending and disjoint. Neighbours may touch, even with the same colour.
    #[inline]
    pub fn segments(&self, value: Value) -> &[(Interval, Colour)] {
        &self.segments[self.entries[value.index()].segments.range()]
    }

    /// Whether `value` was neither split nor spilled, and so has one register for all its life.
    #[inline]
    pub fn is_whole(&self, value: Value) -> bool {
        self.entries[value.index()].is_whole
    }

    /// Whether `value` lends dead lanes of its register to another value, or borrows some. Only such values overlap.
    /// Code that thinks in whole registers must leave them where they are, and treat their registers as fixed.
    #[inline]
    #[allow(dead_code)]
    pub fn is_pinned(&self, value: Value) -> bool {
        self.entries[value.index()].is_pinned
    }

    pub(super) fn clear(&mut self) {
        self.entries.clear();
        self.segments.clear();
    }

    /// Adds the next value, whose segments may come in any order.
    #[inline]
    pub(super) fn push(&mut self, segments: impl Iterator<Item = (Interval, Colour)>, is_whole: bool) {
        let first = self.segments.len();
        segments.for_each(|segment| self.segments.push(segment));
        if !is_whole {
            self.segments[first..].sort_unstable_by_key(|segment| segment.0.start);
        }
        self.entries.push(Entry { segments: Span::new(first, self.segments.len()), is_whole, is_pinned: false });
    }
}
