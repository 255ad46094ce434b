//! Spreads the register of a range that missed its hint to the ranges that it is copied to and from.

use crate::allocator::assign::ranges::{Partner, RangeId, UseSiteId};
use crate::allocator::assign::state::State;
use crate::allocator::job::Job;
use crate::allocator::registers::Colour;
use crate::allocator::trace::Event;

/// The pass and its buffers.
#[derive(Debug, Default)]
pub(in crate::allocator) struct HintRecolouring {
    /// The far ends of copies that are still to be followed.
    pending: Vec<UseSiteId>,
    /// The last seed that reached each range.
    reached_by: Vec<Option<RangeId>>,
}

impl HintRecolouring {
    pub fn run(&mut self, job: &Job, state: &mut State, seeds: &[RangeId]) {
        self.reached_by.clear();
        self.reached_by.resize(state.ranges.list.len(), None);
        // Groups of copies can span the function, and so can the seeds: this keeps the time linear.
        let mut allowance = 16 * state.ranges.sites.len();
        for &seed in seeds {
            if state.range(seed).colour.is_none() {
                continue;
            }
            self.reached_by[seed.index()] = Some(seed);
            self.follow(state, seed);
            while let Some(site) = self.pending.pop() {
                let site = &state.ranges.sites[site];
                let Some(id) = site.range.filter(|id| self.reached_by[id.index()].replace(seed) != Some(seed)) else {
                    continue;
                };
                let Some(colour) = state.wanted(job, state.range(id).superclass, site) else { continue };
                allowance = allowance.saturating_sub(state.range(id).sites.len());
                if allowance > 0 && try_move(job, state, id, colour) {
                    self.follow(state, id);
                }
            }
        }
    }

    fn follow(&mut self, state: &State, id: RangeId) {
        for site in state.ranges.sites_of(id) {
            if let Partner::Site(other) = site.partner {
                self.pending.push(other);
            }
        }
    }
}

/// Whether `id` ends up in `colour`: it moves if that is free and keeps as many copies identities.
fn try_move(job: &Job, state: &mut State, id: RangeId, colour: Colour) -> bool {
    let range = *state.range(id);
    if range.colour == Some(colour) {
        return true;
    }
    let removed_by = |colour| {
        let matched = state.ranges.sites_of(id).filter(|site| state.wanted(job, range.superclass, site) == colour);
        matched.map(|site| site.frequency).sum::<f32>()
    };
    if !state.free(id).contains(colour) || removed_by(Some(colour)) < removed_by(range.colour) {
        return false;
    }
    state.unassign(id);
    state.assign(id, colour);
    state.record(|state| Event::Recolour { range: id.0, reg: state.superclass(id).regs[colour].0 });
    true
}
