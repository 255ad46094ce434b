//! Puts a range in memory, but for the instructions that need it in a register.
//!
//! No spill code is chosen here. The rewrite reloads wherever a piece begins, and finds the
//! cheapest places for the stores once all the value's pieces are settled.

use crate::allocator::assign::ranges::{RangeId, Stage};
use crate::allocator::assign::state::State;
use crate::allocator::job::Job;
use crate::allocator::outcome::AllocError;
use crate::allocator::prepare::{MemoryForm, RematKind};
use crate::allocator::trace::Event;
use crate::analysis::{Access, Interval};
use crate::index::Span;

/// Replaces `id` by pending `Done` pieces.
pub(in crate::allocator) fn spill(job: &Job, state: &mut State, id: RangeId) -> Result<(), AllocError> {
    let range = *state.range(id);
    let is_constant = matches!(state.values[range.value.index()].remat, RematKind::Constant(_));
    if state.superclass(id).slot.is_none() && !is_constant {
        return Err(AllocError::Unspillable(job.target.class(state.superclass(id).class).name.to_string()));
    }
    state.values[range.value.index()].whole = false;
    let first_piece = state.ranges.list.len() as u32;
    let mut unclaimed = range.sites;
    let mut piece: Option<Interval> = None;
    for at in range.sites.range() {
        let site = state.ranges.site_lists[at];
        let needed = job.liveness.all_uses().get(site.index()).filter(|used| {
            MemoryForm::of(job, &state.facts, range.value, used).is_none() || state.is_crowded(job, range.value, used)
        });
        let Some(used) = needed else { continue };
        let reach = reach(job, state, id, used.interval(), used.access);
        match &mut piece {
            Some(open) if reach.start < open.end => open.end = open.end.max(reach.end),
            _ => piece.replace(reach).into_iter().for_each(|closed| add_piece(job, state, id, closed, &mut unclaimed)),
        }
    }
    piece.into_iter().for_each(|closed| add_piece(job, state, id, closed, &mut unclaimed));
    unclaimed.range().for_each(|at| state.ranges.sites[state.ranges.site_lists[at]].range = None);
    state.record(|state| Event::Spill { range: id.0, pieces: (first_piece..state.ranges.list.len() as u32).collect() });
    Ok(())
}

/// `touched`, stretched back to where a reload can go and on to where a store can.
fn reach(job: &Job, state: &State, id: RangeId, touched: Interval, access: Access) -> Interval {
    let segments = state.ranges.segments(id);
    let segment = segments[segments.partition_point(|each| each.end <= touched.start)];
    let start = if access.contains(Access::READ) { job.points.gap_before(touched.start) } else { touched.start };
    let end = if access.contains(Access::WRITE) { job.points.gap_after(touched.start) } else { touched.end };
    Interval::new(start.max(segment.start), end.min(segment.end))
}

/// Makes a piece of `interval` with the sites inside it. The unclaimed sites before it go to memory.
fn add_piece(job: &Job, state: &mut State, parent: RangeId, interval: Interval, unclaimed: &mut Span) {
    let ranges = &mut state.ranges;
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
    let id = state.add_range(job, state.range(parent).value, segments, sites, Stage::Done, Some(parent));
    state.pending.push(id);
}
