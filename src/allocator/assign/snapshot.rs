//! The allocation so far, for the steps that only look at it.

use std::ops::ControlFlow;

use super::matrix::Matrix;
use super::ranges::{CopyPartner, LiveRanges, RangeId, UseSite};
use crate::allocator::job::Job;
use crate::allocator::prepare::Values;
use crate::allocator::registers::{Colour, RegSet, Superclass, SuperclassId};
use crate::analysis::interference::timeline::Timeline;
use crate::analysis::{Interval, Point};
use crate::index::bits;
use crate::ir::Value;
use crate::target::Reg;

/// Everything that a decision may read.
pub(super) struct Snapshot<'a> {
    pub job: &'a Job<'a>,
    pub values: &'a Values,
    pub ranges: &'a LiveRanges,
    pub matrix: &'a Matrix,
}

impl Snapshot<'_> {
    #[inline]
    pub fn superclass(&self, id: RangeId) -> &Superclass {
        &self.values.registers().superclasses[self.ranges[id].superclass]
    }

    /// The register of `id`, if it has one.
    #[inline]
    pub fn reg(&self, id: RangeId) -> Option<Reg> {
        self.matrix.colour(id).map(|colour| self.superclass(id).regs[colour])
    }

    /// The registers that `value` cannot have somewhere in `interval`.
    #[inline]
    pub fn blocked_in(&self, value: Value, interval: Interval) -> RegSet {
        let superclass = self.values.superclass(value);
        superclass.blocked(self.taken(&self.matrix.bank(superclass.bank).all, value, interval))
    }

    /// Those of them that the input itself occupies.
    #[inline]
    pub fn fixed_in(&self, value: Value, interval: Interval) -> RegSet {
        let superclass = self.values.superclass(value);
        superclass.blocked(self.taken(&self.matrix.bank(superclass.bank).fixed, value, interval))
    }

    /// The allowed registers that nothing occupies throughout `id`.
    #[inline]
    pub fn free(&self, id: RangeId) -> RegSet {
        self.clear_of(&self.matrix.bank(self.superclass(id).bank).all, id)
    }

    /// The allowed registers that only other ranges occupy.
    #[inline]
    pub fn attainable(&self, id: RangeId) -> RegSet {
        self.clear_of(&self.matrix.bank(self.superclass(id).bank).fixed, id)
    }

    /// The callee-saved registers of the superclass of `id` that nothing has brought into use.
    #[inline]
    pub fn untouched_saved(&self, id: RangeId) -> RegSet {
        let superclass = self.superclass(id);
        superclass.saved & !superclass.blocked(self.matrix.bank(superclass.bank).touched)
    }

    /// Visits each range that holds part of `colour` where `id` needs it, once or more.
    #[inline]
    pub fn each_occupant<B>(
        &self,
        id: RangeId,
        colour: Colour,
        mut visit: impl FnMut(RangeId) -> ControlFlow<B>,
    ) -> ControlFlow<B> {
        let (superclass, by_lane) = (self.superclass(id), self.ranges.by_lane(id));
        if !by_lane.is_empty() {
            return self.each_occupant_by_lane(id, colour, &mut visit);
        }
        let (bank, units) = (superclass.bank, superclass.mask(colour));
        self.ranges.segments(id).iter().try_for_each(|&segment| self.each_holder(bank, units, segment, &mut visit))
    }

    #[cold]
    fn each_occupant_by_lane<B>(
        &self,
        id: RangeId,
        colour: Colour,
        visit: &mut impl FnMut(RangeId) -> ControlFlow<B>,
    ) -> ControlFlow<B> {
        let superclass = self.superclass(id);
        self.ranges.by_lane(id).iter().try_for_each(|&(interval, dead)| {
            self.each_holder(superclass.bank, superclass.live_units(colour, dead), interval, visit)
        })
    }

    /// Visits each range that holds any of a bank's `units` within `interval`, once or more.
    #[inline]
    pub fn each_holder<B>(
        &self,
        bank: usize,
        units: u64,
        interval: Interval,
        visit: &mut impl FnMut(RangeId) -> ControlFlow<B>,
    ) -> ControlFlow<B> {
        bits(units).try_for_each(|unit| self.matrix.bank(bank).each_owner(unit, interval, |id, _| visit(RangeId(id))))
    }

    /// The first point of `interval` at which `value` cannot have `colour`.
    pub fn first_conflict(&self, value: Value, colour: Colour, mut interval: Interval) -> Option<Point> {
        let superclass = self.values.superclass(value);
        loop {
            let point = self.matrix.bank(superclass.bank).all.first(interval, superclass.mask(colour))?;
            if self.blocked_in(value, Interval::new(point, point + 1)).contains(colour) {
                return Some(point);
            }
            interval.start = point + 1;
        }
    }

    /// The last such point.
    pub fn last_conflict(&self, value: Value, colour: Colour, mut interval: Interval) -> Option<Point> {
        let superclass = self.values.superclass(value);
        loop {
            interval.end = self.matrix.bank(superclass.bank).all.last(interval, superclass.mask(colour))?;
            if self.blocked_in(value, Interval::new(interval.end, interval.end + 1)).contains(colour) {
                return Some(interval.end);
            }
        }
    }

    /// The register of `superclass` that would make the copy at `site` an identity.
    #[inline]
    pub fn wanted(&self, superclass: SuperclassId, site: &UseSite) -> Option<Colour> {
        match site.partner {
            CopyPartner::None => None,
            CopyPartner::Fixed(colour) => Some(colour),
            CopyPartner::Site(other) => {
                let other = &self.ranges.sites[other];
                let id = other.range?;
                let colour = self.matrix.colour(id)?;
                if self.ranges[id].superclass == superclass && other.sub == site.sub {
                    return Some(colour);
                }
                let reg = self.job.target.sub_reg(self.superclass(id).regs[colour], other.sub)?;
                self.values.registers().superclasses[superclass].matching(self.job.target, reg, site.sub)
            }
        }
    }

    /// The register that the first hint of `id` asks for now.
    #[inline]
    pub fn first_hint(&self, id: RangeId) -> Option<Colour> {
        let range = &self.ranges[id];
        self.wanted(range.superclass, &self.ranges.sites[range.first_hint?])
    }

    #[inline]
    fn clear_of(&self, timeline: &Timeline, id: RangeId) -> RegSet {
        let (range, superclass) = (&self.ranges[id], self.superclass(id));
        if !self.ranges.by_lane(id).is_empty() {
            return self.clear_by_lane(timeline, id);
        }
        let segments = self.ranges.segments(id).iter();
        range.allowed
            & !superclass.blocked(segments.fold(0, |all, &each| all | self.taken(timeline, range.value, each)))
    }

    #[cold]
    fn clear_by_lane(&self, timeline: &Timeline, id: RangeId) -> RegSet {
        let (range, superclass) = (&self.ranges[id], self.superclass(id));
        self.ranges.by_lane(id).iter().fold(range.allowed, |clear, &(interval, dead)| {
            let taken = self.taken(timeline, range.value, interval);
            clear.iter().filter(|&colour| superclass.live_units(colour, dead) & taken == 0).collect()
        })
    }

    /// The units taken in `interval`, but for fixed ones that hold a copy of `value`.
    #[inline]
    fn taken(&self, timeline: &Timeline, value: Value, interval: Interval) -> u64 {
        timeline.any_except(interval, self.values.fixed_copies(value))
    }
}
