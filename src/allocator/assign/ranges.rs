//! Live ranges and the instructions that touch them.
//!
//! A value starts as one range. Splitting replaces a range by pieces that cover the same points;
//! no instruction changes. Where two pieces meet inside a block, each gets a use site for the *split copy*
//! that the rewrite may put there. Where a live value has no range, it is in memory.

use std::cell::Cell;

use smallvec::SmallVec;

use crate::allocator::job::Job;
use crate::allocator::policy::view::{Stage, Summary};
use crate::allocator::prepare::Values;
use crate::allocator::registers::{Colour, RegSet, Superclass, SuperclassId};
use crate::analysis::{Access, Interval, Lanes, Use, UseId};
use crate::index::{Span, index_type};
use crate::ir::{Place, Value};
use crate::target::SubIndex;

index_type! {
    /// A live range.
    RangeId(u32) for Range
}

index_type! {
    /// A use site. The first ones are the function's uses, with the same numbers; split copies follow.
    UseSiteId(u32) for UseSite
}

/// The other end of a copy.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum CopyPartner {
    None,
    /// A fixed register, which the copy would match if the range had this one.
    Fixed(Colour),
    Site(UseSiteId),
}

/// An instruction that reads or writes a range, or one end of a split copy.
#[derive(Clone, Copy, Debug)]
pub struct UseSite {
    /// Where it needs the register.
    pub(super) interval: Interval,
    pub(super) allowed: RegSet,
    pub(super) frequency: f32,
    /// `None` while the value is in memory here.
    pub(super) range: Option<RangeId>,
    pub(super) partner: CopyPartner,
    pub(super) access: Access,
    /// For a copy, the part of the value that it touches.
    pub(super) sub: SubIndex,
}

/// A part of a value that gets one register.
#[derive(Debug)]
pub struct Range {
    pub(super) summary: Summary,
    pub(super) value: Value,
    pub(super) superclass: SuperclassId,
    /// What all its sites allow.
    pub(super) allowed: RegSet,
    pub(super) sites: Span,
    /// The copy that it most wants to make an identity.
    pub(super) first_hint: Option<UseSiteId>,
    pub(super) parent: Option<RangeId>,
    segments: Span,
    by_lane: Span,
    /// The range of the same value that was made before it.
    older: Option<RangeId>,
}

#[derive(Clone, Copy, Debug)]
struct History {
    /// The head of the list that [`Range::older`] links.
    newest: Option<RangeId>,
    is_whole: bool,
}

/// Every range of a function, in flat arrays that only grow.
#[derive(Debug, Default)]
pub(super) struct LiveRanges {
    list: Vec<Range>,
    pub sites: Vec<UseSite>,
    pub segment_lists: Vec<Interval>,
    pub site_lists: Vec<UseSiteId>,
    lane_lists: Vec<(Interval, Lanes)>,
    /// By value.
    histories: Vec<History>,
    original_count: usize,
}

impl std::ops::Index<RangeId> for LiveRanges {
    type Output = Range;

    #[inline]
    fn index(&self, id: RangeId) -> &Range {
        &self.list[id]
    }
}

impl LiveRanges {
    /// Starts again with one range for each value that is used.
    pub fn start(&mut self, job: &Job, values: &Values) {
        self.list.clear();
        self.lane_lists.clear();
        self.histories.clear();
        self.histories.resize(values.all().len(), History { newest: None, is_whole: true });
        self.segment_lists.clear();
        self.segment_lists.extend_from_slice(job.liveness.all_intervals());
        self.site_lists.clear();
        self.site_lists.extend((0..job.liveness.all_uses().len()).map(UseSiteId::new));
        self.sites.clear();
        for value in values.all() {
            let (superclass, allowed) = (values.superclass(value), values.allowed(value));
            self.sites.extend(job.liveness.uses(value).iter().map(|used| site(job, superclass, value, used, allowed)));
        }
        for value in values.all().filter(|&value| !job.liveness.use_span(value).is_empty()) {
            let extent = (job.liveness.interval_span(value), job.liveness.use_span(value));
            self.add(job, values, value, extent, Stage::Assign);
        }
        self.original_count = self.list.len();
    }

    /// The ranges from number `first` on.
    pub fn since(&self, first: usize) -> impl Iterator<Item = RangeId> + use<> {
        (first..self.list.len()).map(RangeId::new)
    }

    #[inline]
    pub fn count(&self) -> usize {
        self.list.len()
    }

    /// How many ranges there were before any was split or spilled.
    pub fn original_count(&self) -> usize {
        self.original_count
    }

    /// The points of `id`, ascending.
    #[inline]
    pub fn segments(&self, id: RangeId) -> &[Interval] {
        &self.segment_lists[self.list[id].segments.range()]
    }

    /// The same points, cut wherever the dead lanes change, with those lanes. Empty if no lane is ever dead.
    #[inline]
    pub fn by_lane(&self, id: RangeId) -> &[(Interval, Lanes)] {
        let span = self.list[id].by_lane;
        if span.is_empty() { &[] } else { &self.lane_lists[span.range()] }
    }

    /// The sites of `id`, ascending.
    #[inline]
    pub fn site_ids(&self, id: RangeId) -> &[UseSiteId] {
        &self.site_lists[self.list[id].sites.range()]
    }

    #[inline]
    pub fn sites_of(&self, id: RangeId) -> impl DoubleEndedIterator<Item = &UseSite> + ExactSizeIterator + Clone {
        self.site_ids(id).iter().map(|&site| &self.sites[site])
    }

    /// The function's own uses among the sites of `id`.
    pub fn uses_of<'a>(&'a self, job: &'a Job, id: RangeId) -> impl Iterator<Item = &'a Use> {
        self.site_ids(id).iter().filter_map(|site| job.liveness.all_uses().get(site.index()))
    }

    /// Every range that `value` has had, newest first.
    #[inline]
    pub fn of_value(&self, value: Value) -> impl Iterator<Item = RangeId> {
        std::iter::successors(self.histories[value.index()].newest, |&id| self.list[id].older)
    }

    /// Whether `value` is still the one range that it began as.
    #[inline]
    pub fn is_whole(&self, value: Value) -> bool {
        self.histories[value.index()].is_whole
    }

    /// Notes that a range of `value` has gone to memory.
    pub fn mark_spilled(&mut self, value: Value) {
        self.histories[value.index()].is_whole = false;
    }

    /// Lets `id` wait for the others before it is split.
    pub fn defer(&mut self, id: RangeId) {
        self.list[id].summary.stage = Stage::Split;
    }

    /// Makes a piece of `parent` from the given entries of the segment and site lists.
    pub fn add_piece(&mut self, job: &Job, values: &Values, parent: RangeId, extent: (Span, Span), stage: Stage) {
        let value = self.list[parent].value;
        let id = self.add(job, values, value, extent, stage);
        self.list[id].parent = Some(parent);
        self.histories[value.index()].is_whole = false;
    }

    #[inline(always)]
    fn add(
        &mut self,
        job: &Job,
        values: &Values,
        value: Value,
        (segments, sites): (Span, Span),
        stage: Stage,
    ) -> RangeId {
        let id = RangeId::new(self.list.len());
        let (mut allowed, mut is_hinted) = (values.allowed(value), false);
        for &site in &self.site_lists[sites.range()] {
            let site = &mut self.sites[site];
            site.range = Some(id);
            allowed &= site.allowed;
            is_hinted |= site.partner != CopyPartner::None;
        }
        let intervals = &self.segment_lists[segments.range()];
        let hull = Interval::new(intervals[0].start, intervals[intervals.len() - 1].end);
        let block = job.points.block(job.points.block_at(hull.start));
        let summary = Summary {
            weight: Cell::new(f32::NAN),
            hull,
            points: intervals.iter().map(|segment| segment.points()).sum::<u32>() as f32,
            distance_to_end: (job.points.end() - hull.start) / 2,
            stage,
            is_local: hull.start > block.start && hull.end < block.end,
            is_hinted,
            registers: allowed.len() as u8,
            class_priority: values.superclass(value).priority,
        };
        let first_hint = if is_hinted { self.first_hint(sites, job.params.weight.partners as usize) } else { None };
        let dead_lanes = values.dead_lanes(value);
        let by_lane = if dead_lanes.is_empty() { Span::default() } else { self.cut_by_lane(segments, dead_lanes) };
        let (superclass, older) = (values.superclass_id(value), self.histories[value.index()].newest.replace(id));
        self.list.push(Range {
            summary,
            value,
            superclass,
            allowed,
            sites,
            first_hint,
            parent: None,
            segments,
            by_lane,
            older,
        });
        id
    }

    /// The site whose partner is fixed, or else is the one that the most frequent copies name.
    fn first_hint(&self, sites: Span, most_partners: usize) -> Option<UseSiteId> {
        let mut tallies: SmallVec<[(CopyPartner, f32, UseSiteId); 4]> = SmallVec::new();
        let same = |a: CopyPartner, b: CopyPartner| match (a, b) {
            (CopyPartner::Site(a), CopyPartner::Site(b)) => {
                self.sites[a].range.is_some_and(|range| self.sites[b].range == Some(range))
            }
            _ => a == b,
        };
        for &id in &self.site_lists[sites.range()] {
            let site = &self.sites[id];
            if site.partner == CopyPartner::None {
                continue;
            }
            match tallies.iter().position(|tally| same(tally.0, site.partner)) {
                Some(known) => tallies[known].1 += site.frequency,
                None if tallies.len() < most_partners => tallies.push((site.partner, site.frequency, id)),
                None => {}
            }
        }
        let rank = |tally: &(CopyPartner, f32, UseSiteId)| (matches!(tally.0, CopyPartner::Fixed(_)), tally.1);
        tallies.iter().reduce(|best, next| if rank(next) > rank(best) { next } else { best }).map(|tally| tally.2)
    }

    /// Lists `segments` with their dead lanes, if they have any.
    #[cold]
    fn cut_by_lane(&mut self, segments: Span, dead_lanes: &[(Interval, Lanes)]) -> Span {
        let first = self.lane_lists.len();
        for segment in &self.segment_lists[segments.range()] {
            // A segment that starts at a gap is filled by a move or a reload, which writes every lane.
            let (mut reached, from) = (segment.start, segment.start | 1);
            let later = &dead_lanes[dead_lanes.partition_point(|each| each.0.end <= from)..];
            for &(interval, lanes) in later.iter().take_while(|each| each.0.start.max(from) < segment.end) {
                let inside = Interval::new(interval.start.max(from), interval.end.min(segment.end));
                self.lane_lists
                    .extend((reached < inside.start).then(|| (Interval::new(reached, inside.start), Lanes::NONE)));
                self.lane_lists.push((inside, lanes));
                reached = inside.end;
            }
            self.lane_lists.extend((reached < segment.end).then(|| (Interval::new(reached, segment.end), Lanes::NONE)));
        }
        if self.lane_lists[first..].iter().all(|each| each.1 == Lanes::NONE) {
            self.lane_lists.truncate(first);
        }
        Span::new(first, self.lane_lists.len())
    }
}

#[inline]
fn site(job: &Job, superclass: &Superclass, value: Value, used: &Use, allowed: RegSet) -> UseSite {
    let mut site = UseSite {
        interval: used.interval(),
        allowed: allowed & superclass.allowed_by(used.class),
        frequency: job.frequency_at(used.point),
        range: None,
        partner: CopyPartner::None,
        access: used.access,
        sub: SubIndex::WHOLE,
    };
    if used.access.contains(Access::COPY) {
        let first = job.code.insts[used.inst].operands.start as usize;
        let (own, other) =
            if job.code.operands[first].value() == Some(value) { (first, first + 1) } else { (first + 1, first) };
        site.sub = job.code.operands[own].sub;
        let other_use = job.liveness.use_of_operand()[other];
        site.partner = match job.code.operands[other].place {
            Place::Reg(reg) => {
                superclass.matching(job.target, reg, site.sub).map_or(CopyPartner::None, CopyPartner::Fixed)
            }
            Place::Value(partner) if partner != value && other_use != UseId::NONE => {
                CopyPartner::Site(UseSiteId(other_use.0))
            }
            _ => CopyPartner::None,
        };
    }
    site
}
