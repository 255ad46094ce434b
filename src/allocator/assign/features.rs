//! Measures the engine's ranges for the policies.

use super::ranges::{CopyPartner, RangeId, UseSite};
use super::snapshot::Snapshot;
use super::weight;
use crate::allocator::policy::formula::{Parsed, Scope};
use crate::allocator::policy::view::{Feature, FeatureSource, RangeView, UNSPILLABLE};
use crate::allocator::prepare::RematKind;
use crate::analysis::Access;

impl Snapshot<'_> {
    /// What policies see of `id`.
    #[inline]
    pub fn view(&self, id: RangeId) -> RangeView<'_> {
        RangeView { id: id.0, summary: &self.ranges[id].summary, source: self }
    }

    /// What a formula about `id` reads.
    pub fn scope(&self, id: RangeId) -> Scope<'_> {
        Scope::new(self.view(id), &self.job.params.constants)
    }

    /// Gives a new range the weight of `formula`, which cannot make it unspillable, nor the reverse.
    pub fn weigh_by(&self, formula: &Parsed, id: RangeId) {
        if self.view(id).is_spillable() {
            let weight = formula.value(&self.scope(id)) as f32;
            self.ranges[id].summary.weight.set(if weight > 0.0 { weight.min(UNSPILLABLE.next_down()) } else { 0.0 });
        }
    }

    /// The summed frequency of the sites that `count`. An implicit definition runs no code.
    fn frequency_of(&self, id: RangeId, counts: impl Fn(&UseSite) -> bool) -> f64 {
        let counted = self.ranges.sites_of(id).filter(|site| !site.access.contains(Access::BLANK) && counts(site));
        counted.fold(0.0_f32, |sum, site| sum + site.frequency).into()
    }

    /// How many calls `id` is live across, and their summed frequency.
    fn calls(&self, id: RangeId) -> (f64, f64) {
        let calls = self.job.calls();
        self.ranges.segments(id).iter().fold((0.0, 0.0), |(count, frequency), segment| {
            // A call is crossed if both its read point and the write point after it are inside.
            let [first, end] = [segment.start, segment.end - 1].map(|at| calls.partition_point(|call| call.0 < at));
            (count + (end - first) as f64, frequency + (calls[end].1 - calls[first].1))
        })
    }

    /// The bytes that the instructions of `id` can save if it has a cheap register.
    fn bytes(&self, id: RangeId) -> u32 {
        let (job, value) = (self.job, self.ranges[id].value);
        let savings = self.ranges.uses_of(job, id).map(|used| {
            let operands = job.code.operands_of(&job.code.insts[used.inst]).iter().take(16);
            let own = operands.rev().fold(0, |own, operand| own << 1 | u16::from(operand.value() == Some(value)));
            let (with, without) = job.sizes().short_forms(used.inst).iter().fold((0, 0), |(with, without), form| {
                (form.saves.max(with), if form.cheap & own == 0 { form.saves.max(without) } else { without })
            });
            u32::from(with - without)
        });
        savings.sum()
    }
}

impl FeatureSource for Snapshot<'_> {
    fn measure(&self, range: u32, feature: Feature) -> f64 {
        let (job, id) = (self.job, RangeId(range));
        let (range, sites) = (&self.ranges[id], || self.ranges.sites_of(id));
        let accessing = |access| self.frequency_of(id, |site| site.access.contains(access));
        let depth = |site: &UseSite| job.analyses.flow.loops.depth(job.points.block_at(site.interval.start));
        match feature {
            Feature::Weight => weight::built_in(self, id).into(),
            Feature::Reads => accessing(Access::READ),
            Feature::Writes => accessing(Access::WRITE),
            Feature::ReadWrites => accessing(Access::READ | Access::WRITE),
            Feature::InductionWrites => self.frequency_of(id, |site| {
                site.access.contains(Access::WRITE) && weight::leaves_loop_alive(self, id, site)
            }),
            Feature::Accesses => weight::accesses(self, id).into(),
            Feature::Uses => range.sites.len() as f64,
            Feature::Hints => self.frequency_of(id, |site| site.partner != CopyPartner::None),
            Feature::KnownHint => self.first_hint(id).is_some().into(),
            Feature::InHint => self.matrix.colour(id).is_some_and(|own| self.first_hint(id) == Some(own)).into(),
            Feature::Hottest => sites().map(|site| site.frequency).fold(0.0, f32::max).into(),
            Feature::StartFrequency => job.frequency_at(range.summary.hull.start).into(),
            Feature::EndFrequency => job.frequency_at(range.summary.hull.end - 1).into(),
            Feature::LoopDepth => sites().map(depth).max().unwrap_or(0).into(),
            Feature::Rematerialisable => matches!(self.values.remat(range.value), RematKind::Constant(_)).into(),
            Feature::Bytes => self.bytes(id).into(),
            Feature::Calls => self.calls(id).0,
            Feature::CallFrequency => (self.calls(id).1 as f32).into(),
            Feature::CanMove => (!self.free(id).is_empty()).into(),
            Feature::Jitter => job.jitter(range.value).into(),
            Feature::Size
            | Feature::Hinted
            | Feature::Stage
            | Feature::Local
            | Feature::Registers
            | Feature::ClassPriority
            | Feature::DistanceToEnd => self.view(id).get(feature),
        }
    }
}
