//! Who has which register unit at each point, for one bank of registers.

use crate::allocator::legacy::ranges::RangeId;
use crate::allocator::registers::bits;
use crate::analysis::interference::timeline::Timeline;
use crate::analysis::{Interval, Point};
use crate::target::Units;

/// One bank's occupation.
#[derive(Debug, Default)]
pub(in crate::allocator) struct Occupancy {
    /// What the input itself occupies.
    pub fixed: Timeline,
    /// That, and the assigned ranges.
    pub all: Timeline,
    /// The units that any range or input instruction uses.
    pub touched: u64,
    /// Whether the current function has a value in this bank.
    pub in_use: bool,
    pub written_by_input: u64,
    users: Vec<u32>,
    /// A row of points per unit. Never cleared: an entry counts only where `all` has the unit and `fixed` has not.
    owners: Vec<u32>,
    stride: usize,
}

impl Occupancy {
    /// Starts a function, for the bank of `units`.
    pub fn reset(&mut self, units: std::ops::Range<usize>, busy: &[Units], written: Units) {
        let in_bank = |all: &Units| (all.0 >> units.start) as u64 & u64::MAX >> (64 - units.len());
        self.fixed.fill(busy.iter().map(in_bank));
        self.all.copy(&self.fixed);
        self.written_by_input = in_bank(&written);
        self.touched = self.written_by_input;
        self.users.clear();
        self.users.resize(units.len(), 0);
        self.stride = busy.len();
        if self.owners.len() < self.stride * units.len() {
            self.owners = vec![0; self.stride * units.len()];
        }
        self.in_use = true;
    }

    #[inline]
    pub fn take(&mut self, range: RangeId, segments: &[Interval], mask: u64) {
        for &segment in segments {
            self.all.take(segment, mask);
        }
        for unit in bits(mask) {
            self.users[unit] += 1;
            let row = &mut self.owners[unit * self.stride..];
            segments.iter().for_each(|segment| row[segment.start as usize..segment.end as usize].fill(range.0));
        }
        self.touched |= mask;
    }

    #[inline]
    pub fn release(&mut self, segments: &[Interval], mask: u64) {
        for &segment in segments {
            self.all.release(segment, mask, &self.fixed);
        }
        for unit in bits(mask) {
            self.users[unit] -= 1;
            if self.users[unit] == 0 {
                self.touched &= !(1 << unit) | self.written_by_input;
            }
        }
    }

    /// The first range that has `unit` within `interval`, and the point where it is met.
    #[inline]
    pub fn next_owner(&self, unit: usize, mut interval: Interval) -> Option<(RangeId, Point)> {
        loop {
            let point = self.all.first(interval, 1 << unit)?;
            if self.fixed.at(point) >> unit & 1 == 0 {
                return Some((RangeId(self.owners[unit * self.stride + point as usize]), point));
            }
            interval.start = point + 1;
        }
    }
}
