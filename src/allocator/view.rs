//! The read-only face of a live range that policies see.

use super::job::Job;
use super::ranges::{Range, RangeId, Site, Stage};
use super::spilling::Recipe;
use super::state::State;
use crate::analysis::Access;

/// One live range. Cheap to copy; features that walk the range say so.
#[derive(Clone, Copy)]
pub struct RangeView<'a> {
    pub(super) job: &'a Job<'a>,
    pub(super) state: &'a State,
    pub(super) id: RangeId,
}

impl RangeView<'_> {
    /// Its spill weight.
    #[inline]
    pub fn weight(self) -> f32 {
        self.range().weight
    }

    /// How many instructions it is live across.
    #[inline]
    pub fn size(self) -> f32 {
        self.range().points as f32 / 2.0
    }

    /// How many instructions lie between its start and the end of the function.
    #[inline]
    pub fn distance_to_end(self) -> u32 {
        (self.job.points.end() - self.state.ranges.hull(self.id).start) / 2
    }

    /// How far it has come.
    #[inline]
    pub fn stage(self) -> Stage {
        self.range().stage
    }

    /// Whether it lies inside one block.
    #[inline]
    pub fn is_local(self) -> bool {
        self.range().local
    }

    /// How many registers it could have.
    #[inline]
    pub fn registers(self) -> u32 {
        self.range().allowed.len()
    }

    /// The target's allocation priority for its class.
    #[inline]
    pub fn class_priority(self) -> u8 {
        self.job.target.class(self.state.family(self.id).class).priority
    }

    /// Whether its first hint names a register yet.
    #[inline]
    pub fn has_known_hint(self) -> bool {
        self.state.first_hint(self.job, self.id).is_some()
    }

    /// Whether it sits in the register that its first hint names.
    #[inline]
    pub fn is_in_hint(self) -> bool {
        self.range().pick.is_some() && self.range().pick == self.state.first_hint(self.job, self.id)
    }

    /// Whether it can be rebuilt anywhere instead of reloaded.
    pub fn is_rematerialisable(self) -> bool {
        matches!(self.state.values[self.range().value.index()].recipe, Recipe::Constant(_))
    }

    /// Whether a register other than its own is free for it. Walks the range.
    pub fn can_move(self) -> bool {
        !self.state.free(self.id).is_empty()
    }

    /// The summed frequency of its reads. Walks the range.
    pub fn reads(self) -> f32 {
        self.sites().filter(|site| site.access.contains(Access::READ)).map(|site| site.frequency).sum()
    }

    /// The summed frequency of its writes. Walks the range.
    pub fn writes(self) -> f32 {
        self.sites().filter(|site| site.access.contains(Access::WRITE)).map(|site| site.frequency).sum()
    }

    /// The bytes that its instructions can save if it has a cheap register. Walks the range.
    pub fn bytes(self) -> u32 {
        let value = self.range().value;
        let uses = self
            .state
            .ranges
            .site_ids(self.id)
            .iter()
            .filter_map(|site| self.job.liveness.all_uses().get(site.index()));
        uses.map(|used| {
            let operands = self.job.code.operands_of(&self.job.code.insts[used.inst]).iter().take(16);
            let own = operands.rev().fold(0, |own, operand| own << 1 | u16::from(operand.value() == Some(value)));
            let forms = self.job.sizes().short_forms(used.inst).iter();
            let (with, without) = forms.fold((0, 0), |(with, without), form| {
                (form.saves.max(with), if form.cheap & own == 0 { form.saves.max(without) } else { without })
            });
            u32::from(with - without)
        })
        .sum()
    }

    #[inline]
    fn range(&self) -> &Range {
        self.state.range(self.id)
    }

    fn sites(&self) -> impl Iterator<Item = &Site> {
        self.state.ranges.sites_of(self.id)
    }
}
