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
    let site = |at: u32| &now.ranges.sites[now.ranges.site_lists[at as usize]];
    let mut next_site = range.sites.start;
    for &segment in now.ranges.segments(id) {
        let (mut start, mut block) = (segment.start, now.job.points.block_at(segment.start));
        while start < segment.end {
            let span = now.job.points.block(block);
            let live = Interval::new(start, segment.end.min(span.end));
            let (first_site, mut redefined) = (next_site, false);
            while next_site < range.sites.end && site(next_site).interval.start < live.end {
                redefined |= site(next_site).access.contains(Access::WRITE);
                next_site += 1;
            }
            let ends = (next_site > first_site).then(|| (site(first_site), site(next_site - 1)));
            parts.push(BlockPart {
                block,
                bundles: now.job.analyses.bundles.of(block),
                live,
                live_in: start == span.start,
                live_out: live.end == span.end,
                sites: Span { start: first_site, end: next_site },
                first: ends.map_or(live, |ends| ends.0.interval),
                last: ends.map_or(live, |ends| ends.1.interval),
                last_gap: now.job.last_gap(block, range.value),
                redefined,
                blank: ends.is_some_and(|ends| ends.1.access.contains(Access::BLANK)),
            });
            (start, block) = (live.end, Block(block.0 + 1));
        }
    }
}
