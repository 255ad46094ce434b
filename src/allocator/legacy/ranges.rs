//! Live ranges and the places that touch them.
//!
//! A value starts as one range. Splitting replaces a range by pieces that cover the same points;
//! no instruction changes. Where two pieces meet inside a block, each gets a *joint*, which stands
//! for the copy that the rewrite may put there. Where a live value has no range, it is in memory.

use serde::Serialize;

use crate::allocator::registers::{Colour, RegSet, SuperclassId};
use crate::analysis::{Access, Interval};
use crate::index::{Span, index_type};
use crate::ir::Value;
use crate::target::SubIndex;

index_type! {
    /// A live range.
    RangeId(u32) for Range
}

index_type! {
    /// A site. The first ones are the function's uses, with the same numbers; joints follow.
    UseSiteId(u32) for UseSite
}

/// How far a range has come. Pieces never go back far enough to repeat their parent's split.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Stage {
    /// May take a free register or evict.
    Assign,
    /// Has waited for the others, and is split if no register is free.
    Split,
    /// A piece no smaller than its parent: only splits that make progress are left.
    Split2,
    /// Is spilled if it can neither take a register nor evict.
    Spill,
    /// Covers one instruction that needs a register.
    Done,
}

/// The other end of a copy.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::allocator) enum Partner {
    None,
    /// A fixed register, which the copy would match if the range had this one.
    Fixed(Colour),
    Site(UseSiteId),
}

/// A use or a joint.
#[derive(Clone, Copy, Debug)]
pub struct UseSite {
    /// Where it needs the register.
    pub(in crate::allocator) interval: Interval,
    pub(in crate::allocator) allowed: RegSet,
    pub(in crate::allocator) frequency: f32,
    /// `None` while the value is in memory here.
    pub(in crate::allocator) range: Option<RangeId>,
    pub(in crate::allocator) partner: Partner,
    pub(in crate::allocator) access: Access,
    /// For a copy, the part of the value that it touches.
    pub(in crate::allocator) sub: SubIndex,
    pub(in crate::allocator) is_split_copy: bool,
}

/// A part of a value that gets one register.
#[derive(Clone, Copy, Debug)]
pub struct Range {
    pub(in crate::allocator) value: Value,
    pub(in crate::allocator) superclass: SuperclassId,
    pub(in crate::allocator) stage: Stage,
    pub(in crate::allocator) pick: Option<Colour>,
    /// Whether it lies inside one block.
    pub(in crate::allocator) local: bool,
    /// What all its sites allow.
    pub(in crate::allocator) allowed: RegSet,
    pub(in crate::allocator) segments: Span,
    pub(in crate::allocator) sites: Span,
    pub(in crate::allocator) points: u32,
    pub(in crate::allocator) weight: f32,
    /// It may evict only ranges with a lower number, which then take its own.
    pub(in crate::allocator) cascade: u32,
    /// The copy that it most wants to make an identity.
    pub(in crate::allocator) first_hint: Option<UseSiteId>,
    pub(in crate::allocator) parent: Option<RangeId>,
    /// The range of the same value that was made before it.
    pub(in crate::allocator) older: Option<RangeId>,
}

impl Range {
    /// A range with no register, no relatives and nothing measured.
    #[inline]
    pub(in crate::allocator) fn new(
        value: Value,
        superclass: SuperclassId,
        stage: Stage,
        allowed: RegSet,
        segments: Span,
        sites: Span,
    ) -> Self {
        Self {
            value,
            superclass,
            stage,
            pick: None,
            local: false,
            allowed,
            segments,
            sites,
            points: 0,
            weight: 0.0,
            cascade: 0,
            first_hint: None,
            parent: None,
            older: None,
        }
    }
}

/// The weight of a range that spilling could not shorten. Only a `Done` range is heavier.
pub(in crate::allocator) const UNSPILLABLE: f32 = 1e36;

/// Every range of a function, in flat arrays that only grow.
#[derive(Debug, Default)]
pub(in crate::allocator) struct Ranges {
    pub list: Vec<Range>,
    pub sites: Vec<UseSite>,
    pub segment_lists: Vec<Interval>,
    pub site_lists: Vec<UseSiteId>,
}

impl Ranges {
    /// The points of `id`, ascending.
    #[inline]
    pub fn segments(&self, id: RangeId) -> &[Interval] {
        &self.segment_lists[self.list[id].segments.range()]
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

    /// From the first point of `id` to its last.
    #[inline]
    pub fn hull(&self, id: RangeId) -> Interval {
        let segments = self.segments(id);
        Interval::new(segments[0].start, segments[segments.len() - 1].end)
    }
}
