//! A new range's size, spill weight and first hint.

use smallvec::SmallVec;

use crate::allocator::assign::ranges::{Partner, Range, RangeId, Stage, UNSPILLABLE, UseSite, UseSiteId};
use crate::allocator::assign::state::State;
use crate::allocator::job::Job;
use crate::allocator::policy::formula::{Parsed, Scope};
use crate::allocator::policy::view::RangeView;
use crate::allocator::prepare::RematKind;
use crate::analysis::{Access, Interval, Point};

/// Fills in all of `range` that follows from its segments and sites.
#[inline]
pub(in crate::allocator) fn measure(job: &Job, state: &State, range: &mut Range) {
    let segments = &state.ranges.segment_lists[range.segments.range()];
    let sites = &state.ranges.site_lists[range.sites.range()];
    let block = job.points.block(job.points.block_at(segments[0].start));
    range.local = segments[0].start > block.start && segments[segments.len() - 1].end < block.end;
    range.points = segments.iter().map(|segment| segment.points()).sum();
    range.first_hint = first_hint(state, sites);
    range.weight = if range.stage == Stage::Done {
        f32::INFINITY
    } else if is_tight(job, state, segments, sites) {
        UNSPILLABLE
    } else {
        let params = &job.params.weight;
        let mut sum = accesses(job, state, range, segments, sites);
        if range.first_hint.is_some() {
            sum *= params.hinted as f32;
        }
        if matches!(state.values[range.value.index()].remat, RematKind::Constant(_)) {
            sum *= params.rematerialisable as f32;
        }
        density(job, sum * job.jitter(range.value), range.points)
    };
}

/// The weight that `formula` gives a measured range. It cannot make a range unspillable, nor the reverse.
pub(in crate::allocator) fn by_formula(formula: &Parsed, job: &Job, state: &State, id: RangeId) -> f32 {
    let range = RangeView { job, state, id };
    if range.weight() >= UNSPILLABLE {
        return range.weight();
    }
    let weight = formula.value(&Scope { range, bid: None }) as f32;
    if weight > 0.0 { weight.min(UNSPILLABLE.next_down()) } else { 0.0 }
}

/// What `weight.formula` made of the weight of `id`, as a factor. It brings estimates for its pieces to the same scale.
pub(in crate::allocator) fn formula_factor(job: &Job, state: &State, id: RangeId) -> f32 {
    if job.params.weight.formula.get().is_none() {
        return 1.0;
    }
    let mut plain = *state.range(id);
    measure(job, state, &mut plain);
    Some(state.range(id).weight / plain.weight).filter(|factor| factor.is_finite()).unwrap_or(1.0)
}

/// The weight of accesses with total frequency `sum`, spread over `points`.
#[inline]
pub(in crate::allocator) fn density(job: &Job, sum: f32, points: Point) -> f32 {
    // LLVM counts 16 slots to an instruction, and so does `eviction.bias`.
    sum / (8.0 * points as f32 + 16.0 * job.params.weight.size_offset as f32)
}

#[inline]
pub(in crate::allocator) fn accesses(
    job: &Job,
    state: &State,
    range: &Range,
    segments: &[Interval],
    sites: &[UseSiteId],
) -> f32 {
    let mut sum = 0.0;
    for &site in sites {
        let site = &state.ranges.sites[site];
        if site.access.contains(Access::BLANK) {
            continue;
        }
        let writes = site.access.contains(Access::WRITE);
        let mut count = f32::from(u8::from(writes) + u8::from(site.access.contains(Access::READ)));
        if writes && !range.local && leaves_loop_alive(job, segments, site) {
            count *= job.params.weight.induction as f32;
        }
        sum += count * site.frequency;
    }
    sum
}

/// Whether `site` is in a loop-exiting block that its range leaves alive.
#[inline]
pub(in crate::allocator) fn leaves_loop_alive(job: &Job, segments: &[Interval], site: &UseSite) -> bool {
    let block = job.points.block_at(site.interval.start);
    let exit = job.points.block(block).end - 1;
    job.analyses.flow.loops.is_exiting(block)
        && segments.get(segments.partition_point(|each| each.end <= exit)).is_some_and(|each| each.contains(exit))
}

/// Whether every segment runs from one instruction to the next, so that memory would free nothing.
#[inline]
fn is_tight(job: &Job, state: &State, segments: &[Interval], sites: &[UseSiteId]) -> bool {
    let inside = |segment: &Interval| {
        let block = job.points.block(job.points.block_at(segment.start));
        segment.start > block.start && segment.end < block.end
    };
    segments.iter().all(|segment| segment.points() <= 3 && inside(segment))
        && sites.iter().all(|&site| !state.ranges.sites[site].is_split_copy)
}

/// The site whose partner is fixed, or else is the one that the most frequent copies name.
#[inline]
fn first_hint(state: &State, sites: &[UseSiteId]) -> Option<UseSiteId> {
    /// More partners than this are rare, and comparing them all would take quadratic time.
    const PARTNERS: usize = 16;
    let mut tallies: SmallVec<[(Partner, f32, UseSiteId); 4]> = SmallVec::new();
    let same = |a: Partner, b: Partner| match (a, b) {
        (Partner::Site(a), Partner::Site(b)) => {
            state.ranges.sites[a].range.is_some_and(|range| state.ranges.sites[b].range == Some(range))
        }
        _ => a == b,
    };
    for &id in sites {
        let site = &state.ranges.sites[id];
        if site.partner == Partner::None {
            continue;
        }
        match tallies.iter().position(|tally| same(tally.0, site.partner)) {
            Some(known) => tallies[known].1 += site.frequency,
            None if tallies.len() < PARTNERS => tallies.push((site.partner, site.frequency, id)),
            None => {}
        }
    }
    let rank = |tally: &(Partner, f32, UseSiteId)| (matches!(tally.0, Partner::Fixed(_)), tally.1);
    tallies.into_iter().reduce(|best, next| if rank(&next) > rank(&best) { next } else { best }).map(|tally| tally.2)
}
