//! The main loop: each range in turn is assigned, evicts, waits, is split or is spilled.
//!
//! It ends, whatever the policies choose. A range evicts only ranges of a lower cascade, or is one
//! that nothing can evict in return; every split yields smaller pieces or later stages; and
//! spilling leaves only `Done` ranges, which are never queued twice.

use super::eviction::{Evictor, Reason};
use super::hints::Hints;
use super::job::Job;
use super::last_chance::LastChance;
use super::outcome::{AllocError, Consulted};
use super::queue::Queue;
use super::ranges::{RangeId, Stage};
use super::registers::{Pick, RegSet};
use super::spilling;
use super::splitting::Splitter;
use super::state::State;
use super::trace::Event;

/// The passes of the main loop, with their buffers.
#[derive(Default)]
pub(super) struct Engine {
    queue: Queue,
    hints: Hints,
    evictor: Evictor,
    splitter: Splitter,
    last_chance: LastChance,
    /// Ranges that did not get their first hint.
    pub missed_hints: Vec<RangeId>,
}

impl Engine {
    /// Gives every homeless range a register or a place in memory.
    pub fn run(&mut self, job: &Job, state: &mut State) -> Result<(), AllocError> {
        self.missed_hints.clear();
        self.evictor.start();
        self.splitter.start();
        self.queue.start(job, state);
        let budget = u64::from(job.params.queue.budget) * (job.code.insts.len() as u64 + 1);
        let mut steps = 0;
        while let Some(id) = self.queue.next(job, state) {
            steps += 1;
            if steps > budget {
                return Err(AllocError::Budget(budget));
            }
            state.record(|state| Event::Dequeue {
                range: id.0,
                stage: state.range(id).stage,
                weight: state.range(id).weight,
            });
            if let Some(pick) = self.step(job, state, id)? {
                state.assign(id, pick);
                state.record(|state| Event::Assign { range: id.0, reg: state.family(id).regs[pick].0 });
            }
        }
        Ok(())
    }

    /// The register for `id`, now free; or `None` if the range was dealt with in another way.
    #[inline]
    fn step(&mut self, job: &Job, state: &mut State, id: RangeId) -> Result<Option<Pick>, AllocError> {
        self.hints.gather(job, state, id);
        let free = state.free(id);
        let first_free = self.hints.order(free).next();
        if let Some(pick) = first_free {
            let Some(pick) = self.improve_on(job, state, id, pick) else { return Ok(None) };
            return self.consider_saving(job, state, id, pick);
        }
        let stage = state.range(id).stage;
        if stage != Stage::Split
            && let Some(pick) = self.evictor.evict(job, state, id, Reason::Needed, &self.hints, !RegSet::NONE)
        {
            if state.range(id).first_hint.is_some() && state.first_hint(job, id) != Some(pick) {
                self.missed_hints.push(id);
            }
            return Ok(Some(pick));
        }
        match stage {
            Stage::Assign => {
                state.ranges.list[id].stage = Stage::Split;
                state.homeless.push(id);
                state.record(|_| Event::Defer { range: id.0 });
            }
            Stage::Split | Stage::Split2 if self.splitter.split(job, state, id, &self.hints) => {}
            Stage::Done => return self.last_chance.make_room(job, state, id).map(Some),
            _ => spilling::spill(job, state, id)?,
        }
        Ok(None)
    }

    /// With `free` to fall back on, tries for the fixed hint and then for a cheaper register.
    #[inline]
    fn improve_on(&mut self, job: &Job, state: &mut State, id: RangeId, free: Pick) -> Option<Pick> {
        if self.hints.set.contains(free) {
            return Some(free);
        }
        if let Some(hint) = self.hints.list.first().filter(|hint| hint.fixed).map(|hint| hint.pick) {
            if self.evictor.evict(job, state, id, Reason::Hint, &self.hints, RegSet::single(hint)).is_some() {
                return Some(hint);
            }
            if self.splitter.split_around_hint(job, state, id, hint) {
                return None;
            }
            self.missed_hints.push(id);
        }
        if !state.family(id).dear.contains(free) {
            return Some(free);
        }
        state.consulted |= Consulted::EVICTION;
        let family = state.family(id);
        let cost = |pick: Pick| job.params.eviction.policy.register_cost(job.machine, family.regs[pick]);
        let limit = cost(free);
        if limit == 0 {
            return Some(free);
        }
        let cheaper = family
            .all
            .iter()
            .filter(|&pick| cost(pick) < limit)
            .fold(RegSet::NONE, |set, pick| set | RegSet::single(pick));
        // Saving and restoring a register would cost more bytes than one step of cheapness gains.
        let among = if limit == 1 { cheaper & !state.untouched_saved(family) } else { cheaper };
        Some(self.evictor.evict(job, state, id, Reason::Cheaper, &self.hints, among).unwrap_or(free))
    }

    /// Keeps `pick`, unless it is a callee-saved register that is cheaper left untouched.
    #[inline]
    fn consider_saving(
        &mut self,
        job: &Job,
        state: &mut State,
        id: RangeId,
        pick: Pick,
    ) -> Result<Option<Pick>, AllocError> {
        if !state.untouched_saved(state.family(id)).contains(pick) || !state.homeless.is_empty() {
            return Ok(Some(pick));
        }
        state.consulted |= Consulted::CALLEE_SAVED;
        let price = job.params.callee_saved.first_use.max(f64::from(job.machine.first_saved_use_cost()) / 16384.0);
        let stage = state.range(id).stage;
        match stage {
            _ if price == 0.0 => {}
            Stage::Assign if self.splitter.split_to_spare_saved(job, state, id, &self.hints, price) => return Ok(None),
            Stage::Spill if self.splitter.spills_for_less(job, state, id, price) => {
                return spilling::spill(job, state, id).map(|()| None);
            }
            _ => {}
        }
        Ok(Some(pick))
    }
}
