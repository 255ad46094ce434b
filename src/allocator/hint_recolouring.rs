//! Spreads the register of a range that missed its hint to the ranges that it is copied to and from.

use super::job::Job;
use super::ranges::{Partner, RangeId, SiteId};
use super::registers::Pick;
use super::state::State;
use super::trace::Event;

/// The pass and its buffers.
#[derive(Debug, Default)]
pub(super) struct HintRecolouring {
    /// The far ends of copies that are still to be followed.
    pending: Vec<SiteId>,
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
            if state.range(seed).pick.is_none() {
                continue;
            }
            self.reached_by[seed.index()] = Some(seed);
            self.follow(state, seed);
            while let Some(site) = self.pending.pop() {
                let site = &state.ranges.sites[site];
                let Some(id) = site.range.filter(|id| self.reached_by[id.index()].replace(seed) != Some(seed)) else {
                    continue;
                };
                let Some(pick) = state.wanted(job, state.range(id).family, site) else { continue };
                allowance = allowance.saturating_sub(state.range(id).sites.len());
                if allowance > 0 && try_move(job, state, id, pick) {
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

/// Whether `id` ends up in `pick`: it moves if that is free and keeps as many copies identities.
fn try_move(job: &Job, state: &mut State, id: RangeId, pick: Pick) -> bool {
    let range = *state.range(id);
    if range.pick == Some(pick) {
        return true;
    }
    let removed_by = |pick| {
        let matched = state.ranges.sites_of(id).filter(|site| state.wanted(job, range.family, site) == pick);
        matched.map(|site| site.frequency).sum::<f32>()
    };
    if !state.free(id).contains(pick) || removed_by(Some(pick)) < removed_by(range.pick) {
        return false;
    }
    state.unassign(id);
    state.assign(id, pick);
    state.record(|state| Event::Recolour { range: id.0, reg: state.family(id).regs[pick].0 });
    true
}
