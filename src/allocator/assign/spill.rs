//! Puts a range in memory, but for the instructions that need it in a register.
//!
//! No spill code is chosen here. The rewrite reloads wherever a piece begins, and finds the
//! cheapest places for the stores once all the value's pieces are settled.

use super::ranges::{LiveRanges, RangeId};
use crate::allocator::job::Job;
use crate::allocator::outcome::AllocError;
use crate::allocator::policy::view::Stage;
use crate::allocator::prepare::{MemoryForm, RematKind, Values};
use crate::analysis::{Access, Interval, Use, UseId};
use crate::index::Span;
use crate::ir::{Operand, Value};

/// Replaces `id` by `Done` pieces.
pub(super) fn spill(job: &Job, values: &Values, ranges: &mut LiveRanges, id: RangeId) -> Result<(), AllocError> {
    let (value, sites) = (ranges[id].value, ranges[id].sites);
    let superclass = values.superclass(value);
    if superclass.slot.is_none() && !matches!(values.remat(value), RematKind::Constant(_)) {
        return Err(AllocError::Unspillable(job.target.class(superclass.class).name.to_string()));
    }
    ranges.mark_spilled(value);
    let mut unclaimed = sites;
    let mut piece: Option<Interval> = None;
    for at in sites.range() {
        let Some(used) = job.liveness.all_uses().get(ranges.site_lists[at].index()) else { continue };
        if MemoryForm::of(job, values, value, used).is_some() && !is_crowded(job, ranges, value, used) {
            continue;
        }
        let reach = reach(job, ranges.segments(id), used);
        match &mut piece {
            Some(open) if reach.start < open.end => open.end = open.end.max(reach.end),
            _ => piece
                .replace(reach)
                .into_iter()
                .for_each(|closed| add_piece(job, values, ranges, id, closed, &mut unclaimed)),
        }
    }
    piece.into_iter().for_each(|closed| add_piece(job, values, ranges, id, closed, &mut unclaimed));
    unclaimed.range().for_each(|at| ranges.sites[ranges.site_lists[at]].range = None);
    Ok(())
}

/// Whether another of the instruction's values is in memory there.
fn is_crowded(job: &Job, ranges: &LiveRanges, value: Value, used: &Use) -> bool {
    let operands = job.code.insts[used.inst].operands.range();
    let in_memory = |(operand, other): (&Operand, &UseId)| {
        operand.value() != Some(value)
            && !operand.is_spillable()
            && *other != UseId::NONE
            && ranges.sites[other.index()].range.is_none()
    };
    job.code.operands[operands.clone()].iter().zip(&job.liveness.use_of_operand()[operands]).any(in_memory)
}

/// The points of `used`, stretched back to where a reload can go and on to where a store can.
fn reach(job: &Job, segments: &[Interval], used: &Use) -> Interval {
    let touched = used.interval();
    let segment = segments[segments.partition_point(|each| each.end <= touched.start)];
    let start = if used.access.contains(Access::READ) { job.points.gap_before(touched.start) } else { touched.start };
    let end = if used.access.contains(Access::WRITE) { job.points.gap_after(touched.start) } else { touched.end };
    Interval::new(start.max(segment.start), end.min(segment.end))
}

/// Makes a piece of `interval` with the sites inside it. The unclaimed sites before it go to memory.
fn add_piece(
    job: &Job,
    values: &Values,
    ranges: &mut LiveRanges,
    parent: RangeId,
    interval: Interval,
    unclaimed: &mut Span,
) {
    let starting_before = |span: Span, point| {
        ranges.site_lists[span.range()].iter().take_while(|&&site| ranges.sites[site].interval.start < point).count()
            as u32
    };
    let passed = Span { start: unclaimed.start, end: unclaimed.start + starting_before(*unclaimed, interval.start) };
    let sites = Span { start: passed.end, end: unclaimed.start + starting_before(*unclaimed, interval.end) };
    unclaimed.start = sites.end;
    passed.range().for_each(|at| ranges.sites[ranges.site_lists[at]].range = None);
    ranges.segment_lists.push(interval);
    let segments = Span::new(ranges.segment_lists.len() - 1, ranges.segment_lists.len());
    ranges.add_piece(job, values, parent, (segments, sites), Stage::Done);
}
