//! The main loop: each range in turn is assigned, evicts, waits, is split or is spilled.
//!
//! It ends, whatever the policies choose. A range evicts only ranges of a lower cascade, or is one
//! that nothing can evict in return; every split yields smaller pieces or later stages; and
//! spilling leaves only `Done` ranges, which are never queued twice.

pub(super) mod assignment;
pub(super) mod eviction;
pub(super) mod hint_recolouring;
pub(super) mod hints;
pub(super) mod last_chance;
pub(super) mod placement;
pub(super) mod queue;
pub(super) mod ranges;
pub(super) mod setup;
pub(super) mod spill;
pub(super) mod splitting;
pub(super) mod state;
pub(super) mod weight;

pub(super) use assignment::Assignment;

use super::outcome::Stats;
use super::prepare::Values;
use super::trace::{Recorder, TracedRange};
use crate::allocator::assign::hints::Hints;
use crate::allocator::assign::last_chance::LastChance;
use crate::allocator::assign::queue::Queue;
use crate::allocator::assign::ranges::{RangeId, Stage};
use crate::allocator::assign::splitting::Splitter;
use crate::allocator::assign::state::State;
use crate::allocator::job::Job;
use crate::allocator::outcome::AllocError;
use crate::allocator::policy::eviction::Reason;
use crate::allocator::registers::{Colour, RegSet};
use crate::allocator::trace::Event;
use eviction::Evictor;

/// The phase, with its buffers.
#[derive(Default)]
pub(super) struct Assigner {
    state: State,
    engine: Engine,
    hint_recolouring: hint_recolouring::HintRecolouring,
    assignment: Assignment,
}

impl Assigner {
    /// Gives every value registers, or leaves it in memory.
    pub fn run(&mut self, job: &Job, values: &mut Values, recorder: &mut Recorder) -> Result<Stats, AllocError> {
        let state = &mut self.state;
        std::mem::swap(&mut state.facts, values);
        std::mem::swap(&mut state.recorder, recorder);
        setup::start(job, state);
        let result = self.engine.run(job, state);
        if result.is_ok() && job.params.recolouring.hints {
            self.hint_recolouring.run(job, state, &self.engine.missed_hints);
        }
        self.assignment.clear();
        for value in state.facts.all() {
            let held =
                state.ranges_of(value).filter_map(|id| Some((state.ranges.segments(id), state.range(id).colour?)));
            let segments = held.flat_map(|(segments, colour)| segments.iter().map(move |&each| (each, colour)));
            self.assignment.push(segments, state.values[value.index()].whole);
        }
        std::mem::swap(&mut state.recorder, recorder);
        if let Some(trace) = recorder.trace_mut() {
            trace.ranges.extend((0..).map(RangeId).zip(&state.ranges.list).map(|(id, range)| TracedRange {
                value: range.value.0,
                parent: range.parent.map(|parent| parent.0),
                segments: state.ranges.segments(id).iter().map(|segment| (segment.start, segment.end)).collect(),
                reg: state.reg(id).map(|reg| reg.0),
            }));
        }
        std::mem::swap(&mut state.facts, values);
        result.map(|()| state.stats)
    }

    /// The result of the last run.
    pub fn assignment(&self) -> &Assignment {
        &self.assignment
    }
}

/// The passes of the main loop, with their buffers.
#[derive(Default)]
pub(in crate::allocator) struct Engine {
    queue: Queue,
    hints: Hints,
    evictor: Evictor,
    splitter: Splitter,
    last_chance: LastChance,
    /// Ranges that did not get their first hint.
    pub missed_hints: Vec<RangeId>,
}

impl Engine {
    /// Gives every pending range a register or a place in memory.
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
            if let Some(colour) = self.step(job, state, id)? {
                state.assign(id, colour);
                state.record(|state| Event::Assign { range: id.0, reg: state.superclass(id).regs[colour].0 });
            }
        }
        Ok(())
    }

    /// The register for `id`, now free; or `None` if the range was dealt with in another way.
    #[inline]
    fn step(&mut self, job: &Job, state: &mut State, id: RangeId) -> Result<Option<Colour>, AllocError> {
        self.hints.gather(job, state, id);
        let free = state.free(id);
        let first_free = self.hints.order(free).next();
        if let Some(colour) = first_free {
            let Some(colour) = self.improve_on(job, state, id, colour) else { return Ok(None) };
            return self.consider_saving(job, state, id, colour);
        }
        let stage = state.range(id).stage;
        if stage != Stage::Split
            && let Some(colour) = self.evictor.evict(job, state, id, Reason::Needed, &self.hints, !RegSet::NONE)
        {
            if state.range(id).first_hint.is_some() && state.first_hint(job, id) != Some(colour) {
                self.missed_hints.push(id);
            }
            return Ok(Some(colour));
        }
        match stage {
            Stage::Assign => {
                state.ranges.list[id].stage = Stage::Split;
                state.pending.push(id);
                state.record(|_| Event::Defer { range: id.0 });
            }
            Stage::Split | Stage::Split2 if self.splitter.split(job, state, id, &self.hints) => {}
            Stage::Done => return self.last_chance.make_room(job, state, id).map(Some),
            _ => spill::spill(job, state, id)?,
        }
        Ok(None)
    }

    /// With `free` to fall back on, tries for the fixed hint and then for a cheaper register.
    #[inline]
    fn improve_on(&mut self, job: &Job, state: &mut State, id: RangeId, free: Colour) -> Option<Colour> {
        if self.hints.set.contains(free) {
            return Some(free);
        }
        if let Some(hint) = self.hints.list.first().filter(|hint| hint.fixed).map(|hint| hint.colour) {
            if self.evictor.evict(job, state, id, Reason::Hint, &self.hints, RegSet::single(hint)).is_some() {
                return Some(hint);
            }
            if self.splitter.split_around_hint(job, state, id, hint) {
                return None;
            }
            self.missed_hints.push(id);
        }
        if !state.superclass(id).dear.contains(free) {
            return Some(free);
        }
        let superclass = state.superclass(id);
        let cost = |colour: Colour| job.params.eviction.policy.register_cost(job.machine, superclass.regs[colour]);
        let limit = cost(free);
        if limit == 0 {
            return Some(free);
        }
        let cheaper = superclass
            .all
            .iter()
            .filter(|&colour| cost(colour) < limit)
            .fold(RegSet::NONE, |set, colour| set | RegSet::single(colour));
        // Saving and restoring a register would cost more bytes than one step of cheapness gains.
        let among = if limit == 1 { cheaper & !state.untouched_saved(superclass) } else { cheaper };
        Some(self.evictor.evict(job, state, id, Reason::Cheaper, &self.hints, among).unwrap_or(free))
    }

    /// Keeps `colour`, unless it is a callee-saved register that is cheaper left untouched.
    #[inline]
    fn consider_saving(
        &mut self,
        job: &Job,
        state: &mut State,
        id: RangeId,
        colour: Colour,
    ) -> Result<Option<Colour>, AllocError> {
        if !state.untouched_saved(state.superclass(id)).contains(colour) || !state.pending.is_empty() {
            return Ok(Some(colour));
        }
        let price = job.params.callee_saved.first_use.max(f64::from(job.machine.first_saved_use_cost()) / 16384.0);
        let stage = state.range(id).stage;
        match stage {
            _ if price == 0.0 => {}
            Stage::Assign if self.splitter.split_to_spare_saved(job, state, id, &self.hints, price) => return Ok(None),
            Stage::Spill if self.splitter.spills_for_less(job, state, id, price) => {
                return spill::spill(job, state, id).map(|()| None);
            }
            _ => {}
        }
        Ok(Some(colour))
    }
}
