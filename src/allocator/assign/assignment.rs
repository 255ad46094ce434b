//! What the phase hands on: where each value is in a register.

use std::ops::ControlFlow;

use super::pairs;
use super::ranges::RangeId;
use super::snapshot::Snapshot;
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
    /// The value of each range that there was at the start.
    originals: Vec<Value>,
    has_lost_tuple: bool,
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

    /// Whether `value` lends dead lanes of its register to another value, or borrows some, or is half of a
    /// register pair.
    /// Code that thinks in whole registers must leave them where they are, and treat their registers as fixed.
    #[inline]
    pub fn is_pinned(&self, value: Value) -> bool {
        self.entries[value.index()].is_pinned
    }

    /// Whether a tuple with dead lanes was split or spilled.
    pub fn has_lost_tuple(&self) -> bool {
        self.has_lost_tuple
    }

    /// The number under which `value` takes registers from now on. The lower ones are those of the original ranges.
    #[inline]
    pub fn owner_for(&self, value: Value) -> u32 {
        self.originals.len() as u32 + value.0
    }

    /// The value behind an owner of the occupancy that was handed over.
    #[inline]
    pub fn value_of(&self, owner: u32) -> Value {
        owner.checked_sub(self.originals.len() as u32).map_or_else(|| self.originals[owner as usize], Value)
    }

    /// Starts again with the registers that the ranges have `now`.
    pub(super) fn fill(&mut self, now: &Snapshot) {
        self.entries.clear();
        self.segments.clear();
        self.has_lost_tuple = false;
        self.originals.clear();
        self.originals.extend(now.ranges.since(0).take(now.ranges.original_count()).map(|id| now.ranges[id].value));
        for value in now.values.all() {
            let (first, is_whole) = (self.segments.len(), now.ranges.is_whole(value));
            for id in now.ranges.of_value(value) {
                if let Some(colour) = now.matrix.colour(id) {
                    self.segments.extend(now.ranges.segments(id).iter().map(|&segment| (segment, colour)));
                }
            }
            if !is_whole {
                self.has_lost_tuple |= !now.values.dead_lanes(value).is_empty();
                self.segments[first..].sort_unstable_by_key(|segment| segment.0.start);
            }
            self.entries.push(Entry { segments: Span::new(first, self.segments.len()), is_whole, is_pinned: false });
        }
        now.ranges.since(0).filter(|&id| !now.ranges.by_lane(id).is_empty()).for_each(|id| self.pin_around(now, id));
        if now.job.machine.options().pair_class.is_some() {
            now.ranges.since(0).for_each(|id| self.pin_pair(now, id));
        }
    }

    /// Pins the value of `id` if it is in one half of a pair, with its mate in the other.
    fn pin_pair(&mut self, now: &Snapshot, id: RangeId) {
        let Some(colour) = now.matrix.colour(id) else { return };
        let mut placed = pairs::mates(now, id).filter(|mate| now.matrix.colour(mate.range).is_some());
        self.entries[now.ranges[id].value.index()].is_pinned |=
            placed.any(|mate| mate.suitable(now).any(|it| it == colour));
    }

    /// Pins the value of `id` and those in its dead lanes, if anything is there.
    fn pin_around(&mut self, now: &Snapshot, id: RangeId) {
        let Some(colour) = now.matrix.colour(id) else { return };
        let superclass = now.superclass(id);
        for &(interval, dead) in now.ranges.by_lane(id) {
            let lent = superclass.mask(colour) & !superclass.live_units(colour, dead);
            let mut pin = |id: RangeId| {
                self.entries[now.ranges[id].value.index()].is_pinned = true;
                ControlFlow::<()>::Continue(())
            };
            if now.matrix.bank(superclass.bank).all.any(interval) & lent != 0 {
                _ = pin(id);
                _ = now.each_holder(superclass.bank, lent, interval, &mut pin);
            }
        }
    }
}
