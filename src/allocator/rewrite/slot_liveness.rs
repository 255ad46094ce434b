//! Where a value's spill slot holds something that will be read: from its stores to its reloads.
//!
//! A value that is stored only around a cold call needs its slot for a few instructions of its life, so many such
//! values can share one.

use crate::allocator::job::Job;
use crate::allocator::lower::{Action, Location, Position, Solution};
use crate::analysis::{Access, Interval, Point};
use crate::ir::{Block, Value};

/// The walk and its buffers.
#[derive(Debug, Default)]
pub(super) struct SlotLiveness {
    /// The points at which the slot is written, ascending.
    writes: Vec<Point>,
    /// Each is one past a point at which the slot is live, and from which the walk has yet to go back.
    pending: Vec<Point>,
    /// For each block, the last value whose slot was found to be live at its exit.
    live_out: Vec<Option<Value>>,
    intervals: Vec<Interval>,
}

impl SlotLiveness {
    pub fn start(&mut self, job: &Job) {
        self.live_out.clear();
        self.live_out.resize(job.code.blocks.len(), None);
    }

    /// Intervals that cover the slot's life, in no order.
    pub fn of<'a>(&'a mut self, job: &'a Job, solution: &Solution, value: Value) -> &'a [Interval] {
        let live = job.liveness.intervals(value);
        let in_registers: u32 = solution.segments(solution.plan(value)).iter().map(|segment| segment.0.points()).sum();
        // A value that is nearly always in memory is not worth the walk.
        if 4 * in_registers < live.iter().map(|each| each.points()).sum() || !self.find_accesses(job, solution, value) {
            return live;
        }
        self.intervals.clear();
        self.intervals.extend(self.writes.iter().map(|&write| Interval::new(write, write + 2)));
        while let Some(end) = self.pending.pop() {
            let block = job.points.block_at(end - 1);
            let start = self.last_write(job, block, end);
            self.intervals.push(Interval::new(start.unwrap_or(job.points.block(block).start), end));
            if start.is_none() && job.liveness.is_live(value, job.points.block(block).start) {
                for before in job.function.cfg.predecessors(block) {
                    if self.live_out[before.index()].replace(value) != Some(value) {
                        self.pending.push(job.points.block(before).end);
                    }
                }
            }
        }
        &self.intervals
    }

    /// Fills `writes` and `pending`. False if an access is on a split edge, which has no points.
    fn find_accesses(&mut self, job: &Job, solution: &Solution, value: Value) -> bool {
        self.writes.clear();
        self.pending.clear();
        for insertion in solution.insertions(solution.plan(value)) {
            let Position::Gap(gap, _) = insertion.position else { return false };
            match insertion.action {
                Action::Store { .. } => self.writes.push(gap - 1),
                Action::Reload { .. } => self.pending.push(gap + 1),
                Action::Move { .. } | Action::Remat { .. } => {}
            }
        }
        for (number, used) in job.liveness.numbered_uses(value) {
            if solution.location(number) == Location::Memory && !used.is_blank() {
                self.writes.extend(used.access.contains(Access::WRITE).then_some(used.point));
                self.pending.extend(used.access.contains(Access::READ).then_some(used.point + 1));
            }
        }
        self.writes.sort_unstable();
        true
    }

    /// The last write in `block` that surely comes before the read that ends at `end`, on every way out of the block.
    fn last_write(&self, job: &Job, block: Block, end: Point) -> Option<Point> {
        let span = job.points.block(block);
        let limit = span.early_exit.map_or(end - 2, |exit| (exit - 1).min(end - 2));
        self.writes[..self.writes.partition_point(|&write| write < limit)]
            .last()
            .copied()
            .filter(|&write| write >= span.start)
    }
}
