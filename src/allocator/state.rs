//! The allocation so far, and the few operations that change it.

use std::convert::Infallible;
use std::ops::ControlFlow;

use super::job::Job;
use super::occupancy::Occupancy;
use super::outcome::{Consulted, Stats};
use super::ranges::{Partner, Range, RangeId, Ranges, Site, Stage};
use super::registers::{Family, FamilyId, Pick, RegSet, RegisterFile, bits};
use super::spilling::Recipe;
use super::timeline::Timeline;
use super::trace::Event;
use super::weight;
use crate::analysis::{Interval, Point};
use crate::index::Span;
use crate::ir::Value;
use crate::target::Reg;

/// What is known about a value, whatever becomes of its ranges.
#[derive(Clone, Copy, Debug)]
pub(super) struct ValueState {
    pub family: FamilyId,
    pub recipe: Recipe,
    /// The registers that it may have anywhere.
    pub allowed: RegSet,
    /// Its entries of [`State::shares`].
    pub shares: Span,
    /// The head of the list that [`Range::older`] links.
    pub newest: Option<RangeId>,
    /// Whether it is still the one range that it began as.
    pub whole: bool,
}

/// Ranges, their registers, and the records of how they got them.
#[derive(Debug, Default)]
pub(super) struct State {
    pub registers: RegisterFile,
    pub banks: Vec<Occupancy>,
    pub ranges: Ranges,
    pub values: Vec<ValueState>,
    /// Where a value may overlap these fixed units.
    pub shares: Vec<(Interval, u64)>,
    /// Ranges that are new or were evicted, on their way to the queue.
    pub homeless: Vec<RangeId>,
    pub stats: Stats,
    pub consulted: Consulted,
    pub events: Option<Vec<Event>>,
}

impl State {
    #[inline]
    pub fn range(&self, id: RangeId) -> &Range {
        &self.ranges.list[id]
    }

    #[inline]
    pub fn family(&self, id: RangeId) -> &Family {
        &self.registers.families[self.range(id).family]
    }

    #[inline]
    pub fn family_of(&self, value: Value) -> &Family {
        &self.registers.families[self.values[value.index()].family]
    }

    /// The register of `id`, if it has one.
    #[inline]
    pub fn reg(&self, id: RangeId) -> Option<Reg> {
        self.range(id).pick.map(|pick| self.family(id).regs[pick])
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
        if self.events.is_some() {
            let event = event(self);
            self.events.iter_mut().for_each(|events| events.push(event.clone()));
        }
    }

    /// Makes a range of the given entries of the segment and site lists.
    pub fn add_range(
        &mut self,
        job: &Job,
        value: Value,
        segments: Span,
        sites: Span,
        stage: Stage,
        parent: Option<RangeId>,
    ) -> RangeId {
        let id = RangeId::new(self.ranges.list.len());
        let owner = &mut self.values[value.index()];
        let range = Range::new(value, owner.family, stage, owner.allowed, segments, sites);
        let mut range = Range { parent, older: owner.newest.replace(id), ..range };
        owner.whole &= range.older.is_none();
        for &site in &self.ranges.site_lists[sites.range()] {
            let site = &mut self.ranges.sites[site];
            site.range = Some(id);
            range.allowed &= site.allowed;
        }
        weight::measure(job, self, &mut range);
        self.ranges.list.push(range);
        if let Some(formula) = job.params.weight.formula.get() {
            self.ranges.list[id].weight = weight::by_formula(formula, job, self, id);
        }
        id
    }

    #[inline]
    pub fn assign(&mut self, id: RangeId, pick: Pick) {
        let range = &mut self.ranges.list[id];
        debug_assert!(range.pick.is_none() && range.allowed.contains(pick));
        range.pick = Some(pick);
        let family = &self.registers.families[range.family];
        self.banks[family.bank].take(id, self.ranges.segments(id), family.mask(pick));
    }

    /// Frees the register of `id`, and returns it.
    #[inline]
    pub fn unassign(&mut self, id: RangeId) -> Option<Pick> {
        let range = &mut self.ranges.list[id];
        let pick = range.pick.take()?;
        let family = &self.registers.families[range.family];
        self.banks[family.bank].release(self.ranges.segments(id), family.mask(pick));
        Some(pick)
    }

    /// The registers that `value` cannot have somewhere in `interval`.
    #[inline]
    pub fn blocked_in(&self, value: Value, interval: Interval) -> RegSet {
        let family = self.family_of(value);
        family.blocked(self.taken(&self.banks[family.bank].all, value, interval))
    }

    /// Those of them that the input itself occupies.
    #[inline]
    pub fn fixed_in(&self, value: Value, interval: Interval) -> RegSet {
        let family = self.family_of(value);
        family.blocked(self.taken(&self.banks[family.bank].fixed, value, interval))
    }

    /// The allowed registers that nothing occupies throughout `id`.
    #[inline]
    pub fn free(&self, id: RangeId) -> RegSet {
        self.clear_of(&self.banks[self.family(id).bank].all, id)
    }

    /// The allowed registers that only other ranges occupy.
    #[inline]
    pub fn attainable(&self, id: RangeId) -> RegSet {
        self.clear_of(&self.banks[self.family(id).bank].fixed, id)
    }

    /// The callee-saved registers of `family` that nothing has brought into use.
    #[inline]
    pub fn untouched_saved(&self, family: &Family) -> RegSet {
        family.saved & !family.blocked(self.banks[family.bank].touched)
    }

    /// Visits each range that holds part of `pick` where `id` is live, once or more.
    #[inline]
    pub fn each_occupant<B>(
        &self,
        id: RangeId,
        pick: Pick,
        mut visit: impl FnMut(RangeId) -> ControlFlow<B>,
    ) -> ControlFlow<B> {
        let family = self.family(id);
        self.ranges
            .segments(id)
            .iter()
            .try_for_each(|&segment| self.each_holder(family.bank, family.mask(pick), segment, &mut visit))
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
    pub fn first_conflict(&self, value: Value, pick: Pick, mut interval: Interval) -> Option<Point> {
        let family = self.family_of(value);
        loop {
            let point = self.banks[family.bank].all.first(interval, family.mask(pick))?;
            if self.blocked_in(value, Interval::new(point, point + 1)).contains(pick) {
                return Some(point);
            }
            interval.start = point + 1;
        }
    }

    /// The last such point.
    pub fn last_conflict(&self, value: Value, pick: Pick, interval: Interval) -> Option<Point> {
        let end = if self.blocked_in(value, interval).contains(pick) { interval.end } else { interval.start };
        (interval.start..end)
            .rev()
            .find(|&point| self.blocked_in(value, Interval::new(point, point + 1)).contains(pick))
    }

    /// The register of `family` that would make the copy at `site` an identity.
    #[inline]
    pub fn wanted(&self, job: &Job, family: FamilyId, site: &Site) -> Option<Pick> {
        match site.partner {
            Partner::None => None,
            Partner::Fixed(pick) => Some(pick),
            Partner::Site(other) => {
                let other = &self.ranges.sites[other];
                let range = self.range(other.range?);
                let pick = range.pick?;
                if range.family == family && other.sub == site.sub {
                    return Some(pick);
                }
                let reg = job.target.sub_reg(self.registers.families[range.family].regs[pick], other.sub)?;
                self.registers.families[family].matching(job.target, reg, site.sub)
            }
        }
    }

    /// The register that the first hint of `id` asks for now.
    #[inline]
    pub fn first_hint(&self, job: &Job, id: RangeId) -> Option<Pick> {
        let range = self.range(id);
        self.wanted(job, range.family, &self.ranges.sites[range.first_hint?])
    }

    #[inline]
    fn clear_of(&self, timeline: &Timeline, id: RangeId) -> RegSet {
        let range = self.range(id);
        let segments = self.ranges.segments(id).iter();
        range.allowed
            & !self.family(id).blocked(segments.fold(0, |all, &each| all | self.taken(timeline, range.value, each)))
    }

    /// The units taken in `interval`, but for fixed ones that hold a copy of `value`.
    #[inline]
    fn taken(&self, timeline: &Timeline, value: Value, interval: Interval) -> u64 {
        let shares = self.values[value.index()].shares;
        if shares.is_empty() {
            timeline.any(interval)
        } else {
            taken_around(timeline, &self.shares[shares.range()], interval)
        }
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
