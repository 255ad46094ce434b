//! The last phase: writes the plans of all values as instructions, in one pass over the function.
//!
//! It decides nothing that has a price, except how to break a cycle of moves. It gives out the spill slots.

mod inserted;
mod kept;
mod output;
mod parallel;
mod slot_liveness;
mod slots;

use self::inserted::Inserter;
use self::output::Output;
use self::slot_liveness::SlotLiveness;
use self::slots::SlotColouring;
use super::lower::{Insertion, Location, Position, Problem, Solution};
use super::outcome::AllocError;
use super::prepare::RematKind;
use crate::analysis::{Point, Points};
use crate::ir::{Allocation, InstId, Slot, SlotShape, Value};

/// The pass and its buffers.
#[derive(Debug, Default)]
pub(super) struct Rewriter {
    insertions: Vec<Insertion>,
    /// The first steps of constants whose definitions are deleted, ascending.
    orphans: Vec<InstId>,
    spilled: Vec<(SlotShape, Value)>,
    slot_of: Vec<Option<Slot>>,
    slot_liveness: SlotLiveness,
    slots: SlotColouring,
    inserter: Inserter,
}

/// What is written: the plans, and the slot of each value that has one.
#[derive(Clone, Copy)]
struct Decisions<'a> {
    problem: Problem<'a>,
    solution: &'a Solution,
    slot_of: &'a [Option<Slot>],
}

impl Rewriter {
    /// Every plan of `solution` must be lowered.
    pub fn run(&mut self, problem: Problem, solution: &Solution) -> Result<Allocation, AllocError> {
        self.gather(problem, solution);
        self.inserter.start();
        let (job, decisions) = (problem.job, Decisions { problem, solution, slot_of: &self.slot_of });
        let mut out = Output::sized_for(job, self.insertions.len());
        let mut groups = self.insertions.chunk_by(|a, b| a.position == b.position).peekable();
        let mut orphans = self.orphans.iter().peekable();
        let is_due = |group: &[Insertion], gap: Point| matches!(group[0].position, Position::Gap(at, _) if at <= gap);
        for block in job.function.cfg.blocks() {
            for id in job.code.ids(block) {
                let point = Points::of(block, id);
                while let Some(group) = groups.next_if(|group| is_due(group, point)) {
                    self.inserter.write(decisions, group, &mut self.slots, &mut out)?;
                }
                if orphans.next_if_eq(&&id).is_some() {
                    out.push_deleted(job, id);
                } else {
                    kept::write(decisions, id, point, &mut out);
                }
            }
            while let Some(group) = groups.next_if(|group| is_due(group, job.points.block(block).end - 1)) {
                self.inserter.write(decisions, group, &mut self.slots, &mut out)?;
            }
            out.end_block();
        }
        for group in groups {
            self.inserter.write(decisions, group, &mut self.slots, &mut out)?;
            if let Position::NewBlock(edge) = group[0].position {
                out.end_split_edge(edge);
            }
        }
        Ok(out.finish(self.slots.shapes()))
    }

    /// Sorts the insertions of all plans, and gives out the slots.
    fn gather(&mut self, Problem { job, values }: Problem, solution: &Solution) {
        self.insertions.clear();
        self.orphans.clear();
        self.spilled.clear();
        for value in values.all().filter(|&value| !solution.plan(value).is_whole()) {
            let plan = solution.plan(value);
            self.insertions.extend_from_slice(solution.insertions(plan));
            self.spilled.extend(values.superclass(value).slot.filter(|_| plan.has_slot()).map(|shape| (shape, value)));
            if let remat @ RematKind::Constant(def) = values.remat(value)
                && solution.location(def) == Location::Memory
            {
                self.orphans.extend(remat.exclusive_steps(job).skip(1).map(|step| step.0.inst));
            }
        }
        self.orphans.sort_unstable();
        self.orphans.dedup();
        let is_orphan =
            |value| values.remat(value).inst(job).is_some_and(|def| self.orphans.binary_search(&def).is_ok());
        if !self.orphans.is_empty() {
            self.insertions.retain(|insertion| !is_orphan(insertion.value));
        }
        self.insertions.sort_unstable();
        self.slots.start(job);
        self.slot_liveness.start(job);
        self.slot_of.clear();
        self.slot_of.resize(job.function.values.len(), None);
        self.spilled.sort_by_key(|(shape, _)| std::cmp::Reverse(shape.bytes));
        for &(shape, value) in &self.spilled {
            self.slot_of[value.index()] =
                Some(self.slots.take(job, shape, self.slot_liveness.of(job, solution, value)));
        }
    }
}
