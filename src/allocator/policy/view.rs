//! The read-only face of a live range that policies see.

use crate::allocator::assign::ranges::{Partner, Range, RangeId, Stage, UseSite};
use crate::allocator::assign::state::State;
use crate::allocator::assign::weight;
use crate::allocator::job::Job;
use crate::allocator::prepare::RematKind;
use crate::analysis::{Access, Interval};

/// One live range. Cheap to copy; features that walk the range say so.
#[derive(Clone, Copy)]
pub struct RangeView<'a> {
    pub(in crate::allocator) job: &'a Job<'a>,
    pub(in crate::allocator) state: &'a State,
    pub(in crate::allocator) id: RangeId,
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
        self.job.target.class(self.state.superclass(self.id).class).priority
    }

    /// Whether any copy hints at a register for it.
    #[inline]
    pub fn is_hinted(self) -> bool {
        self.range().first_hint.is_some()
    }

    /// Whether its first hint names a register yet.
    #[inline]
    pub fn has_known_hint(self) -> bool {
        self.state.first_hint(self.job, self.id).is_some()
    }

    /// Whether it sits in the register that its first hint names.
    #[inline]
    pub fn is_in_hint(self) -> bool {
        self.range().colour.is_some() && self.range().colour == self.state.first_hint(self.job, self.id)
    }

    /// Whether it can be rebuilt anywhere instead of reloaded.
    pub fn is_rematerialisable(self) -> bool {
        matches!(self.state.values[self.range().value.index()].remat, RematKind::Constant(_))
    }

    /// Whether a register other than its own is free for it. Walks the range.
    pub fn can_move(self) -> bool {
        !self.state.free(self.id).is_empty()
    }

    /// How many instructions and split copies touch it.
    pub fn uses(self) -> u32 {
        self.state.ranges.site_ids(self.id).len() as u32
    }

    /// The summed frequency of its reads. Walks the range.
    pub fn reads(self) -> f32 {
        self.frequency_of(|site| site.access.contains(Access::READ))
    }

    /// The summed frequency of its writes. Walks the range.
    pub fn writes(self) -> f32 {
        self.frequency_of(|site| site.access.contains(Access::WRITE))
    }

    /// The summed frequency of the instructions that do both. Walks the range.
    pub fn read_writes(self) -> f32 {
        self.frequency_of(|site| site.access.contains(Access::READ | Access::WRITE))
    }

    /// The summed frequency of its writes in loop-exiting blocks that it leaves alive. Walks the range.
    pub fn induction_writes(self) -> f32 {
        let leaves = |site: &UseSite| weight::leaves_loop_alive(self.job, self.segments(), site);
        self.frequency_of(|site| site.access.contains(Access::WRITE) && leaves(site))
    }

    /// Its reads and writes as the built-in weight sums them, with `weight.induction`. Walks the range.
    pub fn accesses(self) -> f32 {
        weight::accesses(self.job, self.state, self.range(), self.segments(), self.state.ranges.site_ids(self.id))
    }

    /// The summed frequency of the copies that the right register would remove. Walks the range.
    pub fn hints(self) -> f32 {
        self.frequency_of(|site| site.partner != Partner::None)
    }

    /// The frequency of the hottest block that reads or writes it. Walks the range.
    pub fn hottest(self) -> f32 {
        self.sites().map(|site| site.frequency).fold(0.0, f32::max)
    }

    /// The frequencies of its first and its last block.
    pub fn end_frequencies(self) -> [f32; 2] {
        let hull = self.state.ranges.hull(self.id);
        [hull.start, hull.end - 1].map(|point| self.job.frequency_at(point))
    }

    /// How many calls it is live across, and their summed frequency. Walks the range.
    pub fn calls(self) -> (u32, f32) {
        let (calls, mut count, mut frequency) = (self.job.calls(), 0, 0.0);
        for segment in self.segments() {
            // A call is crossed if both its read point and the write point after it are inside.
            let [first, end] =
                [segment.start, segment.end - 1].map(|point| calls.partition_point(|call| call.0 < point));
            count += (end - first) as u32;
            frequency += calls[end].1 - calls[first].1;
        }
        (count, frequency as f32)
    }

    /// The seeded factor of `weight.jitter`, which is 1 by default.
    pub fn jitter(self) -> f32 {
        self.job.jitter(self.range().value)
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

    fn segments(&self) -> &[Interval] {
        self.state.ranges.segments(self.id)
    }

    /// The summed frequency of the sites that `count`. An implicit definition runs no code.
    fn frequency_of(&self, counts: impl Fn(&UseSite) -> bool) -> f32 {
        let counted = self.sites().filter(|site| !site.access.contains(Access::BLANK) && counts(site));
        counted.fold(0.0, |sum, site| sum + site.frequency)
    }

    fn sites(&self) -> impl Iterator<Item = &UseSite> {
        self.state.ranges.sites_of(self.id)
    }
}
