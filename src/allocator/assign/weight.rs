//! The built-in spill weight: the frequency of a range's reads and writes over its size.

use super::ranges::{RangeId, UseSite};
use super::snapshot::Snapshot;
use crate::allocator::job::Job;
use crate::allocator::policy::view::{Stage, UNSPILLABLE};
use crate::allocator::prepare::RematKind;
use crate::analysis::{Access, Interval};

/// The weight of `id` where there is no `weight.formula`.
pub(super) fn built_in(now: &Snapshot, id: RangeId) -> f32 {
    let (range, params) = (&now.ranges[id], &now.job.params.weight);
    if range.summary.stage == Stage::Done {
        return f32::INFINITY;
    } else if is_unspillable(now, id) {
        return UNSPILLABLE;
    }
    let mut sum = accesses(now, id);
    if range.first_hint.is_some() {
        sum *= params.hinted as f32;
    }
    if matches!(now.values.remat(range.value), RematKind::Constant(_)) {
        sum *= params.rematerialisable as f32;
    }
    density(now.job, sum * now.job.jitter(range.value), range.summary.points)
}

/// The weight of accesses with total frequency `sum`, spread over `points`.
#[inline]
pub(super) fn density(job: &Job, sum: f32, points: f32) -> f32 {
    // LLVM counts 16 slots to an instruction, and so does `eviction.bias`.
    sum / (8.0 * points + 16.0 * job.params.weight.size_offset as f32)
}

#[inline]
pub(super) fn accesses(now: &Snapshot, id: RangeId) -> f32 {
    let (mut sum, is_local) = (0.0, now.ranges[id].summary.is_local);
    for site in now.ranges.sites_of(id).filter(|site| !site.access.contains(Access::BLANK)) {
        let writes = site.access.contains(Access::WRITE);
        let mut count = f32::from(u8::from(writes) + u8::from(site.access.contains(Access::READ)));
        if writes && !is_local && leaves_loop_alive(now, id, site) {
            count *= now.job.params.weight.induction as f32;
        }
        sum += count * site.frequency;
    }
    sum
}

/// Whether `site` is in a loop-exiting block that its range leaves alive.
#[inline]
pub(super) fn leaves_loop_alive(now: &Snapshot, id: RangeId, site: &UseSite) -> bool {
    let (block, segments) = (now.job.points.block_at(site.interval.start), now.ranges.segments(id));
    let exit = now.job.points.block(block).end - 1;
    now.job.analyses.flow.loops.is_exiting(block)
        && segments.get(segments.partition_point(|each| each.end <= exit)).is_some_and(|each| each.contains(exit))
}

/// Whether every segment runs from one instruction to the next, so that memory would free nothing.
#[inline]
fn is_unspillable(now: &Snapshot, id: RangeId) -> bool {
    let Snapshot { job, ranges, .. } = now;
    let inside = |segment: &Interval| {
        let block = job.points.block(job.points.block_at(segment.start));
        segment.start > block.start && segment.end < block.end
    };
    ranges.segments(id).iter().all(|segment| segment.points() <= 3 && inside(segment))
        && ranges.site_ids(id).iter().all(|site| site.index() < job.liveness.all_uses().len())
}
