//! Which registers one value could have, and where.

use super::frame::FrameRegion;
use crate::allocator::occupancy::Occupancy;
use crate::allocator::registers::{RegSet, Superclass};
use crate::analysis::Interval;
use crate::analysis::interference::timeline::Timeline;

/// Answers where one value could go.
#[derive(Clone, Copy)]
pub(super) struct Availability<'a> {
    pub superclass: &'a Superclass,
    pub occupancy: &'a Occupancy,
    pub fixed_copies: &'a [(Interval, u64)],
    pub usable: RegSet,
    pub region: Option<&'a FrameRegion>,
}

impl Availability<'_> {
    /// The registers that nothing holds anywhere in `interval`.
    #[inline]
    pub fn free(&self, interval: Interval) -> RegSet {
        self.clear_of(&self.occupancy.all, interval)
    }

    /// Those that only other values hold.
    #[inline]
    pub fn attainable(&self, interval: Interval) -> RegSet {
        self.clear_of(&self.occupancy.fixed, interval)
    }

    /// Those that `timeline` shows as free.
    #[inline]
    pub fn clear_of(&self, timeline: &Timeline, interval: Interval) -> RegSet {
        let clear = self.usable & !self.superclass.blocked(timeline.any_except(interval, self.fixed_copies));
        if self.region.is_some_and(|region| !region.contains(interval)) {
            clear & !self.superclass.saved
        } else {
            clear
        }
    }
}
