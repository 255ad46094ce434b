//! Chooses how to cut a range that cannot have one register throughout.
//!
//! A split is first planned, which only labels the parts of the range, and then cut, which makes the pieces.

mod blocks;
mod cutter;
mod growth;
mod interference;
mod isolate;
mod local;
mod region;

pub(super) use cutter::SplitKind;

use super::hints::{Hint, Hints};
use super::ranges::{LiveRanges, RangeId};
use super::snapshot::Snapshot;
use crate::allocator::job::Job;
use crate::allocator::outcome::Stats;
use crate::allocator::policy::view::Stage;
use crate::allocator::prepare::Values;
use crate::allocator::registers::{Colour, RegSet};
use crate::allocator::trace::Recorder;
use crate::analysis::Access;
use crate::ir::Frequency;

/// How many block parts the splits of one function may look at: this many for each instruction, and the floor besides.
/// Thousands of values that live through thousands of blocks would otherwise take quadratic time.
const PARTS_PER_INSTRUCTION: usize = 64;
const PARTS_FLOOR: usize = 1 << 20;

/// The splitting steps, with their buffers.
#[derive(Default)]
pub(super) struct Splitter {
    parts: Vec<blocks::BlockPart>,
    /// Once it is 0, ranges over several blocks are no longer split.
    parts_left: usize,
    cutter: cutter::Cutter,
    region: region::RegionSplitter,
    local: local::LocalSplitter,
}

impl Splitter {
    pub fn start(&mut self, job: &Job) {
        self.parts_left = PARTS_FLOOR + PARTS_PER_INSTRUCTION * job.code.insts.len();
        self.region.start();
    }

    /// Adds the counts of the placement networks to `stats`.
    pub fn report(&self, stats: &mut Stats) {
        self.region.report(stats);
    }

    /// Plans the first kind of split that applies to `id`.
    pub fn plan(&mut self, now: &Snapshot, id: RangeId, hints: &Hints) -> Option<SplitKind> {
        let (params, range) = (&now.job.params.splitting, &now.ranges[id]);
        let is_cold = || now.ranges.sites_of(id).all(|site| f64::from(site.frequency) < params.least_frequency);
        if params.least_frequency > 0.0 && !range.summary.is_local && is_cold() || !self.may_split(now, id) {
            return None;
        }
        self.collect(now, id);
        let Self { parts, cutter, region, local, .. } = self;
        if range.summary.is_local {
            let by_window = params.local.then(|| local.plan(now, id, parts, cutter)).flatten();
            let by_instruction = || params.instruction && isolate::plan_instructions(now, id, parts, cutter);
            return by_window.or_else(|| { by_instruction }().then_some(SplitKind::Instruction));
        }
        if (params.region || params.compact) && range.summary.stage == Stage::Split {
            region.load(now, id, parts);
            let compact = params.compact && region.find_compact(now, id);
            let bar = if compact { Frequency::MAX } else { region.spill_cost(parts) };
            let best = params.region && region.find_best(now, id, (&hints.list, range.allowed), bar);
            if (best || compact) && region.plan(now, id, parts, cutter) {
                return Some(SplitKind::Region);
            }
        }
        (params.block && isolate::plan_blocks(now, id, parts, cutter)).then_some(SplitKind::Block)
    }

    /// Plans a split that lets `id` have `hint` around the copies that name it, if that is cheaper than they are.
    pub fn plan_around_hint(&mut self, now: &Snapshot, id: RangeId, hint: Colour) -> Option<SplitKind> {
        let (range, share) = (&now.ranges[id], now.job.params.splitting.hint_share);
        if range.summary.is_local
            || range.summary.stage >= Stage::Split2
            || now.job.function.optimises_size()
            || share == 0.0
        {
            return None;
        }
        // A copy out of a range that lives on stays a copy wherever the range is.
        let segments = now.ranges.segments(id);
        let ends_at = |point| segments.binary_search_by_key(&point, |segment| segment.end).is_ok();
        let removable = now.ranges.sites_of(id).filter(|site| {
            now.wanted(range.superclass, site) == Some(hint)
                && (site.access.contains(Access::WRITE) || ends_at(site.interval.end))
        });
        let saved = f64::from(removable.map(|site| site.frequency).sum::<f32>()) * share;
        (saved > 0.0 && self.plan_below(now, id, (&[], RegSet::single(hint)), saved)).then_some(SplitKind::Hint)
    }

    /// Plans a region that avoids untouched callee-saved registers, if it costs less than `price` executions.
    pub fn plan_to_spare_saved(&mut self, now: &Snapshot, id: RangeId, hints: &Hints, price: f64) -> Option<SplitKind> {
        let among = now.ranges[id].allowed & !now.untouched_saved(id);
        let is_possible = !now.ranges[id].summary.is_local && price > now.job.coldest();
        (is_possible && self.plan_below(now, id, (&hints.list, among), price)).then_some(SplitKind::CalleeSaved)
    }

    /// Whether spilling `id` would take fewer than `price` executions.
    pub fn spills_for_less(&mut self, now: &Snapshot, id: RangeId, price: f64) -> bool {
        self.load(now, id);
        self.region.spill_cost(&self.parts) < self.region.executions(price)
    }

    /// Replaces a range by the pieces of the plan that was just made for it.
    pub fn cut(
        &mut self,
        job: &Job,
        values: &Values,
        ranges: &mut LiveRanges,
        (id, kind): (RangeId, SplitKind),
        recorder: &mut Recorder,
    ) {
        if kind.is_by_region() {
            self.region.record(values.superclass(ranges[id].value), id, recorder);
        }
        self.cutter.cut(job, values, ranges, (id, kind), self.parts.len());
    }

    fn plan_below(&mut self, now: &Snapshot, id: RangeId, colours: (&[Hint], RegSet), bar: f64) -> bool {
        if !self.may_split(now, id) {
            return false;
        }
        self.load(now, id);
        self.region.find_best(now, id, colours, self.region.executions(bar))
            && self.region.plan(now, id, &self.parts, &mut self.cutter)
    }

    fn load(&mut self, now: &Snapshot, id: RangeId) {
        self.collect(now, id);
        self.region.load(now, id, &self.parts);
    }

    fn collect(&mut self, now: &Snapshot, id: RangeId) {
        blocks::collect(now, id, &mut self.parts);
        self.parts_left = self.parts_left.saturating_sub(self.parts.len());
    }

    fn may_split(&self, now: &Snapshot, id: RangeId) -> bool {
        (self.parts_left > 0 || now.ranges[id].summary.is_local)
            && now.job.params.splitting.guard.get().is_none_or(|guard| guard.holds(&now.scope(id)))
    }
}
