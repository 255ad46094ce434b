//! Finds a register for a range that must have one, by moving others that must have one too.
//!
//! This is a search for an augmenting path among the operands of one instruction.

use std::ops::ControlFlow;

use smallvec::SmallVec;

use crate::allocator::assign::ranges::{RangeId, Stage};
use crate::allocator::assign::state::State;
use crate::allocator::job::Job;
use crate::allocator::outcome::AllocError;
use crate::allocator::registers::Colour;
use crate::allocator::trace::Event;

/// Registers tried for one range before the search gives up.
const ATTEMPTS: u32 = 20_000;

/// The search and its undo log.
#[derive(Debug, Default)]
pub(in crate::allocator) struct LastChance {
    /// Each range that was changed, with the register that it had before.
    log: Vec<(RangeId, Option<Colour>)>,
    pinned: Vec<RangeId>,
    attempts: u32,
}

impl LastChance {
    /// Frees a register for `id`. Spillable ranges in the way become pending.
    pub fn make_room(&mut self, job: &Job, state: &mut State, id: RangeId) -> Result<Colour, AllocError> {
        self.log.clear();
        self.pinned.clear();
        self.attempts = 0;
        let placed = self.place(state, id, job.params.recolouring.depth);
        let Some(colour) = state.unassign(id).filter(|_| placed) else {
            let class = job.target.class(state.superclass(id).class).name.to_string();
            return Err(AllocError::OutOfRegisters { inst: job.points.inst_at(state.ranges.hull(id).end - 1), class });
        };
        for &(moved, before) in self.log.iter().filter(|entry| entry.0 != id) {
            match state.reg(moved) {
                Some(reg) if before.is_some() => state.record(|_| Event::Recolour { range: moved.0, reg: reg.0 }),
                Some(_) => {}
                None => {
                    state.stats.evictions += 1;
                    state.pending.push(moved);
                }
            }
        }
        Ok(colour)
    }

    fn place(&mut self, state: &mut State, id: RangeId, depth: u32) -> bool {
        let free = state.free(id);
        for colour in free.iter().chain((state.attainable(id) & !free).iter()) {
            self.attempts += 1;
            let mut displaced: SmallVec<[RangeId; 4]> = SmallVec::new();
            let blocked = state.each_occupant(id, colour, |occupant| {
                if self.pinned.contains(&occupant) || (depth == 0 && state.range(occupant).stage == Stage::Done) {
                    return ControlFlow::Break(());
                }
                if !displaced.contains(&occupant) {
                    displaced.push(occupant);
                }
                ControlFlow::Continue(())
            });
            if blocked.is_break() || self.attempts > ATTEMPTS {
                continue;
            }
            let marks = (self.log.len(), self.pinned.len());
            self.log.extend(displaced.iter().map(|&occupant| (occupant, state.unassign(occupant))));
            self.log.push((id, None));
            self.pinned.push(id);
            state.assign(id, colour);
            if displaced
                .iter()
                .all(|&each| state.range(each).stage != Stage::Done || self.place(state, each, depth - 1))
            {
                return true;
            }
            self.pinned.truncate(marks.1);
            for (changed, before) in self.log.drain(marks.0..).rev() {
                state.unassign(changed);
                before.into_iter().for_each(|colour| state.assign(changed, colour));
            }
        }
        false
    }
}
