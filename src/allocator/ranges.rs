//! Live ranges and the places that touch them.
//!
//! A value starts as one range. Splitting replaces a range by pieces that cover the same points;
//! no instruction changes. Where two pieces meet inside a block, each gets a *joint*, which stands
//! for the copy that the rewrite may put there. Where a live value has no range, it is in memory.

use serde::Serialize;

use super::registers::{FamilyId, Pick, RegSet};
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
    SiteId(u32) for Site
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
pub(super) enum Partner {
    None,
    /// A fixed register, which the copy would match if the range had this one.
    Fixed(Pick),
    Site(SiteId),
}

/// A use or a joint.
#[derive(Clone, Copy, Debug)]
pub struct Site {
    /// Where it needs the register.
    pub(super) interval: Interval,
    pub(super) allowed: RegSet,
    pub(super) frequency: f32,
    /// `None` while the value is in memory here.
    pub(super) range: Option<RangeId>,
    pub(super) partner: Partner,
    pub(super) access: Access,
    /// For a copy, the part of the value that it touches.
    pub(super) sub: SubIndex,
    pub(super) is_joint: bool,
}

/// A part of a value that gets one register.
#[derive(Clone, Copy, Debug)]
pub struct Range {
    pub(super) value: Value,
    pub(super) family: FamilyId,
    pub(super) stage: Stage,
    pub(super) pick: Option<Pick>,
    /// Whether it lies inside one block.
    pub(super) local: bool,
    /// What all its sites allow.
    pub(super) allowed: RegSet,
    pub(super) segments: Span,
    pub(super) sites: Span,
    pub(super) points: u32,
    pub(super) weight: f32,
    /// It may evict only ranges with a lower number, which then take its own.
    pub(super) cascade: u32,
    /// The copy that it most wants to make an identity.
    pub(super) first_hint: Option<SiteId>,
    pub(super) parent: Option<RangeId>,
    /// The range of the same value that was made before it.
    pub(super) older: Option<RangeId>,
}

impl Range {
    /// A range with no register, no relatives and nothing measured.
    #[inline]
    pub(super) fn new(
        value: Value,
        family: FamilyId,
        stage: Stage,
        allowed: RegSet,
        segments: Span,
        sites: Span,
    ) -> Self {
        Self {
            value,
            family,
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
pub(super) const TIGHT: f32 = 1e36;

/// Every range of a function, in flat arrays that only grow.
#[derive(Debug, Default)]
pub(super) struct Ranges {
    pub list: Vec<Range>,
    pub sites: Vec<Site>,
    pub segment_lists: Vec<Interval>,
    pub site_lists: Vec<SiteId>,
}

impl Ranges {
    /// The points of `id`, ascending.
    #[inline]
    pub fn segments(&self, id: RangeId) -> &[Interval] {
        &self.segment_lists[self.list[id].segments.range()]
    }

    /// The sites of `id`, ascending.
    #[inline]
    pub fn site_ids(&self, id: RangeId) -> &[SiteId] {
        &self.site_lists[self.list[id].sites.range()]
    }

    #[inline]
    pub fn sites_of(&self, id: RangeId) -> impl DoubleEndedIterator<Item = &Site> + ExactSizeIterator + Clone {
        self.site_ids(id).iter().map(|&site| &self.sites[site])
    }

    /// From the first point of `id` to its last.
    #[inline]
    pub fn hull(&self, id: RangeId) -> Interval {
        let segments = self.segments(id);
        Interval::new(segments[0].start, segments[segments.len() - 1].end)
    }
}
