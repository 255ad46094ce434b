//! A range cut at block borders, which is how all the splits look at it.

use crate::allocator::assign::ranges::RangeId;
use crate::allocator::assign::snapshot::Snapshot;
use crate::allocator::job::Job;
use crate::analysis::{Access, Bundle, Interval, Point};
use crate::index::Span;
use crate::ir::Block;

/// An unbroken part of a range within one block.
#[derive(Clone, Copy, Debug)]
pub(super) struct BlockPart {
    pub block: Block,
    pub bundles: [Bundle; 2],
    pub live: Interval,
    pub live_in: bool,
    pub live_out: bool,
    /// Its entries of the site lists. Empty if the range only passes through.
    pub sites: Span,
    /// Where its first and last sites need the register.
    pub first: Interval,
    pub last: Interval,
    /// Where it can last change its place, if it is live out.
    pub last_gap: Point,
    pub redefined: bool,
    /// Whether it leaves the block undefined.
    pub blank: bool,
}

impl BlockPart {
    #[inline]
    pub fn has_sites(&self) -> bool {
        !self.sites.is_empty()
    }

    /// The latest cut that keeps `point` and all after it together.
    #[inline]
    pub fn cut_before(&self, job: &Job, point: Point) -> Point {
        let gap = job.points.gap_before(point);
        (if self.live_out { gap.min(self.last_gap) } else { gap }).max(self.live.start)
    }

    /// The earliest cut that keeps `point` and all before it together, or else the end.
    #[inline]
    pub fn cut_after(&self, job: &Job, point: Point) -> Point {
        let gap = job.points.gap_after(point);
        if self.live_out && gap > self.last_gap { self.live.end } else { gap.min(self.live.end) }
    }
}

/// Replaces `parts` with those of `id`, in layout order.
pub(super) fn collect(now: &Snapshot, id: RangeId, parts: &mut Vec<BlockPart>) {
    parts.clear();
    let range = &now.ranges[id];
    let (job, sites) = (now.job, &now.ranges.site_lists[..range.sites.end as usize]);
    let site = |at: u32| &now.ranges.sites[sites[at as usize]];
    let start_of = |at: u32| if at < range.sites.end { site(at).interval.start } else { Point::MAX };
    let (mut next_site, mut next_start) = (range.sites.start, start_of(range.sites.start));
    for &segment in now.ranges.segments(id) {
        let blocks = job.points.block_at(segment.start).0..job.points.block_at(segment.end - 1).0 + 1;
        parts.extend(blocks.map(Block).map(|block| {
            let span = job.points.block(block);
            let live = Interval::new(segment.start.max(span.start), segment.end.min(span.end));
            let mut part = BlockPart {
                block,
                bundles: job.analyses.bundles.of(block),
                live,
                live_in: live.start == span.start,
                live_out: live.end == span.end,
                sites: Span { start: next_site, end: next_site },
                first: live,
                last: live,
                last_gap: job.last_gap(block, range.value),
                redefined: false,
                blank: false,
            };
            while next_start < live.end {
                let site = site(next_site);
                part.first = if part.has_sites() { part.first } else { site.interval };
                (part.last, part.blank) = (site.interval, site.access.contains(Access::BLANK));
                part.redefined |= site.access.contains(Access::WRITE);
                next_site += 1;
                (part.sites.end, next_start) = (next_site, start_of(next_site));
            }
            part
        }));
    }
}
