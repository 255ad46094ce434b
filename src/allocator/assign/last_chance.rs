//! Finds a register for a range that must have one, by moving others that must have one too.
//!
//! This is a search for an augmenting path among the operands of one instruction.

use std::ops::ControlFlow;

use smallvec::SmallVec;

use super::matrix::Matrix;
use super::ranges::{LiveRanges, RangeId};
use super::snapshot::Snapshot;
use crate::allocator::job::Job;
use crate::allocator::outcome::AllocError;
use crate::allocator::policy::view::Stage;
use crate::allocator::prepare::Values;
use crate::allocator::registers::Colour;

/// The search and its undo log.
#[derive(Debug, Default)]
pub(super) struct LastChance {
    /// Each range that was changed, with the register that it had before.
    log: Vec<(RangeId, Option<Colour>)>,
    pinned: Vec<RangeId>,
    attempts: u32,
}

impl LastChance {
    /// Frees a register for `id`, by moving or unassigning the ranges that [`Self::displaced`] then lists.
    pub fn make_room(
        &mut self,
        job: &Job,
        values: &Values,
        ranges: &LiveRanges,
        matrix: &mut Matrix,
        id: RangeId,
    ) -> Result<Colour, AllocError> {
        self.log.clear();
        self.pinned.clear();
        self.attempts = 0;
        let placed = self.place((job, values, ranges), matrix, id, job.params.recolouring.depth);
        matrix.unassign(values, ranges, id).filter(|_| placed).ok_or_else(|| {
            let class = job.target.class(values.superclass(ranges[id].value).class).name.to_string();
            AllocError::OutOfRegisters { inst: job.points.inst_at(ranges[id].summary.hull.end - 1), class }
        })
    }

    pub fn displaced(&self) -> impl Iterator<Item = RangeId> {
        self.log.iter().filter(|entry| entry.1.is_some()).map(|entry| entry.0)
    }

    fn place(&mut self, input: (&Job, &Values, &LiveRanges), matrix: &mut Matrix, id: RangeId, depth: u32) -> bool {
        let (job, values, ranges) = input;
        let is_done = |id: RangeId| ranges[id].summary.stage == Stage::Done;
        let now = Snapshot { job, values, ranges, matrix };
        let free = now.free(id);
        let occupied = now.attainable(id) & !free;
        for colour in free.iter().chain(occupied.iter()) {
            self.attempts += 1;
            let mut displaced: SmallVec<[RangeId; 4]> = SmallVec::new();
            let blocked = Snapshot { job, values, ranges, matrix }.each_occupant(id, colour, |occupant| {
                if self.pinned.contains(&occupant) || (depth == 0 && is_done(occupant)) {
                    return ControlFlow::Break(());
                }
                if !displaced.contains(&occupant) {
                    displaced.push(occupant);
                }
                ControlFlow::Continue(())
            });
            if blocked.is_break() || self.attempts > job.params.recolouring.attempts {
                continue;
            }
            let marks = (self.log.len(), self.pinned.len());
            self.log.extend(displaced.iter().map(|&occupant| (occupant, matrix.unassign(values, ranges, occupant))));
            self.log.push((id, None));
            self.pinned.push(id);
            matrix.assign(values, ranges, id, colour);
            if displaced.iter().all(|&each| !is_done(each) || self.place(input, matrix, each, depth - 1)) {
                return true;
            }
            self.pinned.truncate(marks.1);
            for (changed, before) in self.log.drain(marks.0..).rev() {
                matrix.unassign(values, ranges, changed);
                before.into_iter().for_each(|colour| matrix.assign(values, ranges, changed, colour));
            }
        }
        false
    }
}
