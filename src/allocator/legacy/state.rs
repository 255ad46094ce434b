//! The allocation so far, and the few operations that change it.

use std::convert::Infallible;
use std::ops::ControlFlow;

use crate::allocator::job::Job;
use crate::allocator::legacy::occupancy::Occupancy;
use crate::allocator::legacy::ranges::{Partner, Range, RangeId, Ranges, UseSite};
use crate::allocator::outcome::Stats;
use crate::allocator::prepare::{RematKind, Values};
use crate::allocator::registers::{Colour, RegSet, Superclass, SuperclassId, bits};
use crate::allocator::trace::{Event, Recorder};
use crate::analysis::interference::timeline::Timeline;
use crate::analysis::{Interval, Point};
use crate::ir::Value;
use crate::target::Reg;

/// What is known about a value, whatever becomes of its ranges.
#[derive(Clone, Copy, Debug)]
pub(in crate::allocator) struct ValueState {
    pub superclass: SuperclassId,
    pub remat: RematKind,
    /// The registers that it may have anywhere.
    pub allowed: RegSet,
    /// The head of the list that [`Range::older`] links.
    pub newest: Option<RangeId>,
    /// Whether it is still the one range that it began as.
    pub whole: bool,
}

/// Ranges, their registers, and the records of how they got them.
#[derive(Debug, Default)]
pub(in crate::allocator) struct State {
    pub facts: Values,
    pub banks: Vec<Occupancy>,
    pub ranges: Ranges,
    pub values: Vec<ValueState>,
    /// Ranges that are new or were evicted, on their way to the queue.
    pub pending: Vec<RangeId>,
    pub stats: Stats,
    pub recorder: Recorder,
}

impl State {
    #[inline]
    pub fn range(&self, id: RangeId) -> &Range {
        &self.ranges.list[id]
    }

    #[inline]
    pub fn superclass(&self, id: RangeId) -> &Superclass {
        &self.facts.registers().superclasses[self.range(id).superclass]
    }

    #[inline]
    pub fn superclass_of(&self, value: Value) -> &Superclass {
        &self.facts.registers().superclasses[self.values[value.index()].superclass]
    }

    pub fn is_crowded(&self, job: &Job, value: Value, used: &crate::analysis::Use) -> bool {
        let operands = job.code.insts[used.inst].operands.range();
        job.code.operands[operands.clone()].iter().zip(&job.liveness.use_of_operand()[operands]).any(
            |(operand, other)| {
                operand.value() != Some(value)
                    && *other != crate::analysis::UseId::NONE
                    && self.ranges.sites[other.index()].range.is_none()
            },
        )
    }

    /// The register of `id`, if it has one.
    #[inline]
    pub fn reg(&self, id: RangeId) -> Option<Reg> {
        self.range(id).pick.map(|pick| self.superclass(id).regs[pick])
    }

    /// The register that holds `value` at `point`.
    pub fn reg_at(&self, value: Value, point: Point) -> Option<Reg> {
        self.ranges_of(value).find_map(|id| {
            let (reg, segments) = (self.reg(id)?, self.ranges.segments(id));
            segments
                .get(segments.partition_point(|each| each.end <= point))
                .filter(|each| each.contains(point))
                .map(|_| reg)
        })
    }

    /// Every range that `value` has had, newest first.
    #[inline]
    pub fn ranges_of(&self, value: Value) -> impl Iterator<Item = RangeId> {
        std::iter::successors(self.values[value.index()].newest, |&id| self.range(id).older)
    }

    /// Adds an event to the trace, if one is being kept.
    #[inline]
    pub fn record(&mut self, event: impl FnOnce(&Self) -> Event) {
        if self.recorder.is_on() {
            let event = event(self);
            self.recorder.record(|| event);
        }
    }

    #[inline]
    pub fn assign(&mut self, id: RangeId, pick: Colour) {
        let range = &mut self.ranges.list[id];
        debug_assert!(range.pick.is_none() && range.allowed.contains(pick));
        range.pick = Some(pick);
        let superclass = &self.facts.registers().superclasses[range.superclass];
        self.banks[superclass.bank].take(id, self.ranges.segments(id), superclass.mask(pick));
    }

    /// Frees the register of `id`, and returns it.
    #[inline]
    pub fn unassign(&mut self, id: RangeId) -> Option<Colour> {
        let range = &mut self.ranges.list[id];
        let pick = range.pick.take()?;
        let superclass = &self.facts.registers().superclasses[range.superclass];
        self.banks[superclass.bank].release(self.ranges.segments(id), superclass.mask(pick));
        Some(pick)
    }

    /// The registers that `value` cannot have somewhere in `interval`.
    #[inline]
    pub fn blocked_in(&self, value: Value, interval: Interval) -> RegSet {
        let superclass = self.superclass_of(value);
        superclass.blocked(self.taken(&self.banks[superclass.bank].all, value, interval))
    }

    /// Those of them that the input itself occupies.
    #[inline]
    pub fn fixed_in(&self, value: Value, interval: Interval) -> RegSet {
        let superclass = self.superclass_of(value);
        superclass.blocked(self.taken(&self.banks[superclass.bank].fixed, value, interval))
    }

    /// The allowed registers that nothing occupies throughout `id`.
    #[inline]
    pub fn free(&self, id: RangeId) -> RegSet {
        self.clear_of(&self.banks[self.superclass(id).bank].all, id)
    }

    /// The allowed registers that only other ranges occupy.
    #[inline]
    pub fn attainable(&self, id: RangeId) -> RegSet {
        self.clear_of(&self.banks[self.superclass(id).bank].fixed, id)
    }

    /// The callee-saved registers of `superclass` that nothing has brought into use.
    #[inline]
    pub fn untouched_saved(&self, superclass: &Superclass) -> RegSet {
        superclass.saved & !superclass.blocked(self.banks[superclass.bank].touched)
    }

    /// Visits each range that holds part of `pick` where `id` is live, once or more.
    #[inline]
    pub fn each_occupant<B>(
        &self,
        id: RangeId,
        pick: Colour,
        mut visit: impl FnMut(RangeId) -> ControlFlow<B>,
    ) -> ControlFlow<B> {
        let superclass = self.superclass(id);
        self.ranges
            .segments(id)
            .iter()
            .try_for_each(|&segment| self.each_holder(superclass.bank, superclass.mask(pick), segment, &mut visit))
    }

    /// Visits each range that holds any of a bank's `units` within `interval`, once or more.
    #[inline]
    pub fn all_holders(&self, bank: usize, units: u64, interval: Interval, mut visit: impl FnMut(RangeId)) {
        let ControlFlow::<Infallible>::Continue(()) = self.each_holder(bank, units, interval, &mut |id| {
            visit(id);
            ControlFlow::Continue(())
        });
    }

    /// The same, until `visit` breaks off.
    #[inline]
    pub fn each_holder<B>(
        &self,
        bank: usize,
        units: u64,
        interval: Interval,
        visit: &mut impl FnMut(RangeId) -> ControlFlow<B>,
    ) -> ControlFlow<B> {
        for unit in bits(units) {
            let mut rest = interval;
            while let Some((owner, start)) = self.banks[bank].next_owner(unit, rest) {
                let segments = self.ranges.segments(owner);
                let at = if segments.len() == 1 { 0 } else { segments.partition_point(|each| each.end <= start) };
                rest.start = segments[at].end.min(rest.end);
                visit(owner)?;
            }
        }
        ControlFlow::Continue(())
    }

    /// The first point of `interval` at which `value` cannot have `pick`.
    pub fn first_conflict(&self, value: Value, pick: Colour, mut interval: Interval) -> Option<Point> {
        let superclass = self.superclass_of(value);
        loop {
            let point = self.banks[superclass.bank].all.first(interval, superclass.mask(pick))?;
            if self.blocked_in(value, Interval::new(point, point + 1)).contains(pick) {
                return Some(point);
            }
            interval.start = point + 1;
        }
    }

    /// The last such point.
    pub fn last_conflict(&self, value: Value, pick: Colour, interval: Interval) -> Option<Point> {
        let end = if self.blocked_in(value, interval).contains(pick) { interval.end } else { interval.start };
        (interval.start..end)
            .rev()
            .find(|&point| self.blocked_in(value, Interval::new(point, point + 1)).contains(pick))
    }

    /// The register of `superclass` that would make the copy at `site` an identity.
    #[inline]
    pub fn wanted(&self, job: &Job, superclass: SuperclassId, site: &UseSite) -> Option<Colour> {
        match site.partner {
            Partner::None => None,
            Partner::Fixed(pick) => Some(pick),
            Partner::Site(other) => {
                let other = &self.ranges.sites[other];
                let range = self.range(other.range?);
                let pick = range.pick?;
                if range.superclass == superclass && other.sub == site.sub {
                    return Some(pick);
                }
                let reg =
                    job.target.sub_reg(self.facts.registers().superclasses[range.superclass].regs[pick], other.sub)?;
                self.facts.registers().superclasses[superclass].matching(job.target, reg, site.sub)
            }
        }
    }

    /// The register that the first hint of `id` asks for now.
    #[inline]
    pub fn first_hint(&self, job: &Job, id: RangeId) -> Option<Colour> {
        let range = self.range(id);
        self.wanted(job, range.superclass, &self.ranges.sites[range.first_hint?])
    }

    #[inline]
    fn clear_of(&self, timeline: &Timeline, id: RangeId) -> RegSet {
        let range = self.range(id);
        let segments = self.ranges.segments(id).iter();
        range.allowed
            & !self.superclass(id).blocked(segments.fold(0, |all, &each| all | self.taken(timeline, range.value, each)))
    }

    /// The units taken in `interval`, but for fixed ones that hold a copy of `value`.
    #[inline]
    fn taken(&self, timeline: &Timeline, value: Value, interval: Interval) -> u64 {
        let shares = self.facts.fixed_copies(value);
        if shares.is_empty() { timeline.any(interval) } else { taken_around(timeline, shares, interval) }
    }
}

/// `shares` is ascending and disjoint.
fn taken_around(timeline: &Timeline, shares: &[(Interval, u64)], mut rest: Interval) -> u64 {
    let mut taken = 0;
    for &(shared, units) in &shares[shares.partition_point(|share| share.0.end <= rest.start)..] {
        if shared.start >= rest.end {
            break;
        }
        let overlap = Interval::new(shared.start.max(rest.start), shared.end.min(rest.end));
        taken |= timeline.any(Interval::new(rest.start, overlap.start)) | timeline.any(overlap) & !units;
        rest.start = overlap.end;
    }
    taken | timeline.any(rest)
}
