//! Chooses how to cut a range that cannot have one register throughout.

mod cutter;
mod growth;
mod isolate;
mod local;
mod region;
mod survey;
mod visits;

use crate::allocator::assign::hints::{Hint, Hints};
use crate::allocator::assign::ranges::{RangeId, Stage};
use crate::allocator::assign::state::State;
use crate::allocator::job::Job;
use crate::allocator::registers::{Colour, RegSet};
use crate::analysis::Access;
use crate::ir::Frequency;
use crate::target::SubIndex;

/// The splitting passes, with their buffers.
#[derive(Default)]
pub(in crate::allocator) struct Splitter {
    visits: Vec<visits::Visit>,
    cutter: cutter::Cutter,
    region: region::RegionSplitter,
    local: local::LocalSplitter,
}

impl Splitter {
    pub fn start(&mut self) {
        self.region.prepared = false;
    }

    /// Replaces `id` by pending pieces, if any kind of split applies.
    pub fn split(&mut self, job: &Job, state: &mut State, id: RangeId, hints: &Hints) -> bool {
        let (params, range) = (&job.params.splitting, *state.range(id));
        if params.least_frequency > 0.0
            && !range.local
            && state.ranges.sites_of(id).all(|site| f64::from(site.frequency) < params.least_frequency)
        {
            return false;
        }
        visits::collect(job, state, id, &mut self.visits);
        let Self { visits, cutter, region, local } = self;
        if range.local {
            return params.local && local.split(job, state, id, visits, cutter)
                || params.instruction && isolate::split_instructions(job, state, id, visits, cutter);
        }
        if (params.region || params.compact) && range.stage == Stage::Split {
            region.load(job, state, id, visits);
            let compact = params.compact && region.find_compact(job, state, id);
            let bar = if compact { Frequency::MAX } else { region.spill_cost(visits) };
            let best = params.region && region.find_best(job, state, id, (&hints.list, range.allowed), bar);
            if (best || compact) && region.cut(job, state, id, visits, cutter, "region") {
                return true;
            }
        }
        params.block && isolate::split_blocks(job, state, id, visits, cutter)
    }

    /// Splits so that `id` can have `hint` around the copies that name it, if that is cheaper than they are.
    pub fn split_around_hint(&mut self, job: &Job, state: &mut State, id: RangeId, hint: Colour) -> bool {
        let (range, share) = (state.range(id), job.params.splitting.hint_share);
        if range.local || range.stage >= Stage::Split2 || job.function.optimises_size() || share == 0.0 {
            return false;
        }
        // A copy out of a range that lives on stays a copy wherever the range is.
        let segments = state.ranges.segments(id);
        let ends_at = |point| segments.binary_search_by_key(&point, |segment| segment.end).is_ok();
        let removable = state.ranges.sites_of(id).filter(|site| site.sub == SubIndex::WHOLE).filter(|site| {
            state.wanted(job, range.superclass, site) == Some(hint)
                && (site.access.contains(Access::WRITE) || ends_at(site.interval.end))
        });
        let saved = f64::from(removable.map(|site| site.frequency).sum::<f32>()) * share;
        saved > 0.0 && self.split_below(job, state, id, (&[], RegSet::single(hint)), saved, "hint")
    }

    /// Splits if a region that avoids untouched callee-saved registers costs less than `price` executions.
    pub fn split_to_spare_saved(
        &mut self,
        job: &Job,
        state: &mut State,
        id: RangeId,
        hints: &Hints,
        price: f64,
    ) -> bool {
        let among = state.range(id).allowed & !state.untouched_saved(state.superclass(id));
        !state.range(id).local
            && price > job.coldest()
            && self.split_below(job, state, id, (&hints.list, among), price, "callee-saved")
    }

    /// Whether spilling `id` would take fewer than `price` executions.
    pub fn spills_for_less(&mut self, job: &Job, state: &mut State, id: RangeId, price: f64) -> bool {
        self.load(job, state, id);
        self.region.spill_cost(&self.visits) < self.region.executions(price)
    }

    fn split_below(
        &mut self,
        job: &Job,
        state: &mut State,
        id: RangeId,
        colours: (&[Hint], RegSet),
        bar: f64,
        kind: &'static str,
    ) -> bool {
        self.load(job, state, id);
        self.region.find_best(job, state, id, colours, self.region.executions(bar))
            && self.region.cut(job, state, id, &self.visits, &mut self.cutter, kind)
    }

    fn load(&mut self, job: &Job, state: &mut State, id: RangeId) {
        visits::collect(job, state, id, &mut self.visits);
        self.region.load(job, state, id, &self.visits);
    }
}
