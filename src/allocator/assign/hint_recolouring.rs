//! Spreads the register of a range that missed its hint to the ranges that it is copied to and from.

use super::matrix::Matrix;
use super::ranges::{CopyPartner, LiveRanges, RangeId, UseSiteId};
use super::snapshot::Snapshot;
use crate::allocator::job::Job;
use crate::allocator::prepare::Values;
use crate::allocator::registers::Colour;
use crate::allocator::trace::{Event, Recorder};

/// The pass and its buffers.
#[derive(Debug, Default)]
pub(super) struct HintRecolouring {
    /// The far ends of copies that are still to be followed.
    pending: Vec<UseSiteId>,
    /// The last seed that reached each range.
    reached_by: Vec<Option<RangeId>>,
}

impl HintRecolouring {
    pub fn run(
        &mut self,
        job: &Job,
        values: &Values,
        ranges: &LiveRanges,
        matrix: &mut Matrix,
        seeds: &[RangeId],
        recorder: &mut Recorder,
    ) {
        self.reached_by.clear();
        self.reached_by.resize(ranges.count(), None);
        // Groups of copies can span the function, and so can the seeds: this keeps the time linear.
        let mut allowance = job.params.recolouring.effort as usize * ranges.sites.len();
        for &seed in seeds {
            if matrix.colour(seed).is_none() {
                continue;
            }
            self.reached_by[seed.index()] = Some(seed);
            self.follow(ranges, seed);
            while let Some(site) = self.pending.pop() {
                let (site, now) = (&ranges.sites[site], Snapshot { job, values, ranges, matrix });
                let Some(id) = site.range.filter(|id| self.reached_by[id.index()].replace(seed) != Some(seed)) else {
                    continue;
                };
                let Some(colour) = now.wanted(ranges[id].superclass, site) else { continue };
                allowance = allowance.saturating_sub(ranges[id].sites.len());
                let moves = matrix.colour(id) != Some(colour);
                if allowance == 0 || moves && !may_move(&now, id, colour) {
                    continue;
                }
                if moves {
                    recorder.record(|| Event::Recolour { range: id.0, reg: now.superclass(id).regs[colour].0 });
                    matrix.unassign(values, ranges, id);
                    matrix.assign(values, ranges, id, colour);
                }
                self.follow(ranges, id);
            }
        }
    }

    fn follow(&mut self, ranges: &LiveRanges, id: RangeId) {
        for site in ranges.sites_of(id) {
            if let CopyPartner::Site(other) = site.partner {
                self.pending.push(other);
            }
        }
    }
}

/// Whether `colour` is free for `id`, and keeps as many of its copies identities.
fn may_move(now: &Snapshot, id: RangeId, colour: Colour) -> bool {
    let removed_by = |colour| {
        let matched = now.ranges.sites_of(id).filter(|site| now.wanted(now.ranges[id].superclass, site) == colour);
        matched.map(|site| site.frequency).sum::<f32>()
    };
    now.free(id).contains(colour) && removed_by(Some(colour)) >= removed_by(now.matrix.colour(id))
}
