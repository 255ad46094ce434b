//! Turns the assigned ranges into instructions, in one pass over the function.

mod inserted;
mod kept;

mod parallel;
mod plan;

use inserted::Inserter;
use plan::{Plan, Position};

use crate::allocator::job::Job;
use crate::allocator::legacy::state::State;
use crate::allocator::outcome::AllocError;
use crate::analysis::{Point, Points};
use crate::index::Span;
use crate::ir::{Allocation, Inst, InstFlags, InstId, Operand, Origin};
use crate::target::{Opcode, Reg};

/// The pass and its buffers.
#[derive(Debug, Default)]
pub(super) struct Rewriter {
    plan: Plan,
    inserter: Inserter,
    regs: Vec<Option<Reg>>,
    /// The first insertion that is not written yet.
    next: usize,
}

impl Rewriter {
    pub fn run(&mut self, job: &Job, state: &State) -> Result<Allocation, AllocError> {
        self.plan.make(job, state)?;
        self.inserter.scratch_slots.clear();
        self.next = 0;
        self.regs.clear();
        self.regs.extend(state.ranges.sites[..job.liveness.all_uses().len()].iter().map(|site| state.reg(site.range?)));
        let mut out = Output::sized_for(job, self.plan.insertions.len());
        let mut dead = 0;
        for block in job.function.cfg.blocks() {
            for id in job.code.ids(block) {
                self.insert_at(job, state, Points::of(block, id), &mut out)?;
                kept::write(job, state, &self.plan, &self.regs, id, &mut out);
                if self.plan.dead.get(dead) == Some(&id) {
                    dead += 1;
                    out.delete_last(id);
                }
            }
            self.insert_at(job, state, job.points.block(block).end - 1, &mut out)?;
            out.end_block();
        }
        while let Some(Position::NewBlock(edge)) = self.plan.insertions.get(self.next).map(|next| next.position) {
            self.insert_group(job, state, &mut out)?;
            out.0.split_edges.push(edge);
            out.end_block();
        }
        out.0.slots.clone_from(&self.plan.slots.shapes);
        Ok(out.0)
    }

    #[inline]
    fn insert_at(&mut self, job: &Job, state: &State, gap: Point, out: &mut Output) -> Result<(), AllocError> {
        while self
            .plan
            .insertions
            .get(self.next)
            .is_some_and(|next| matches!(next.position, Position::Gap(at, _) if at <= gap))
        {
            self.insert_group(job, state, out)?;
        }
        Ok(())
    }

    fn insert_group(&mut self, job: &Job, state: &State, out: &mut Output) -> Result<(), AllocError> {
        let (first, rest) = (self.next, &self.plan.insertions[self.next..]);
        self.next += rest.iter().take_while(|each| each.position == rest[0].position).count();
        self.inserter.write(job, state, &mut self.plan, first..self.next, out)
    }
}

/// The allocation under construction.
struct Output(Allocation);

impl Output {
    fn sized_for(job: &Job, insertions: usize) -> Self {
        let mut allocation = Allocation::default();
        allocation.code.blocks.reserve(job.code.blocks.len());
        allocation.code.insts.reserve(job.code.insts.len() + insertions);
        allocation.origins.reserve(job.code.insts.len() + insertions);
        allocation.code.operands.reserve(job.code.operands.len() + 2 * insertions);
        Self(allocation)
    }

    /// An instruction with nothing but an opcode and flags.
    fn bare(opcode: Opcode, flags: InstFlags) -> Inst {
        Inst { opcode, flags, operands: Span::default(), call: None, immediate: None, loads: 0, stores: 0 }
    }

    #[inline]
    fn push(&mut self, inst: Inst, operands: impl IntoIterator<Item = Operand>, origin: Origin) {
        let code = &mut self.0.code;
        let first = code.operands.len();
        code.operands.extend(operands);
        code.insts.push(Inst { operands: Span::new(first, code.operands.len()), ..inst });
        self.0.origins.push(origin);
    }

    #[inline]
    fn last_operands(&mut self) -> &mut [Operand] {
        let code = &mut self.0.code;
        &mut code.operands[code.insts[code.insts.len() - 1].operands.range()]
    }

    /// Changes the last instruction, but not its operands.
    #[inline]
    fn replace_last(&mut self, inst: Inst, origin: Origin) {
        let last = self.0.origins.len() - 1;
        self.0.code.insts[last] = Inst { operands: self.0.code.insts[last].operands, ..inst };
        self.0.origins[last] = origin;
    }

    #[inline]
    fn delete_last(&mut self, id: InstId) {
        let code = &mut self.0.code;
        let last = code.insts.len() - 1;
        let (opcode, start) = (code.insts[last].opcode, code.insts[last].operands.start);
        code.operands.truncate(start as usize);
        code.insts[last].operands.end = start;
        self.replace_last(Self::bare(opcode, InstFlags::FREE), Origin::Deleted(id));
    }

    fn end_block(&mut self) {
        let code = &mut self.0.code;
        code.blocks.push(Span { start: code.blocks.last().map_or(0, |last| last.end), end: code.insts.len() as u32 });
    }
}
