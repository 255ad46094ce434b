//! The allocation under construction.

use crate::allocator::job::Job;
use crate::index::Span;
use crate::ir::{Allocation, EdgeId, Inst, InstFlags, InstId, Operand, Origin, SlotShape};
use crate::target::Opcode;

pub(super) struct Output(Allocation);

/// An instruction with nothing but an opcode and flags.
pub(super) fn bare(opcode: Opcode, flags: InstFlags) -> Inst {
    Inst { opcode, flags, operands: Span::default(), call: None, immediate: None, loads: 0, stores: 0 }
}

impl Output {
    pub fn sized_for(job: &Job, insertions: usize) -> Self {
        let mut allocation = Allocation::default();
        allocation.code.blocks.reserve(job.code.blocks.len());
        allocation.code.insts.reserve(job.code.insts.len() + insertions);
        allocation.origins.reserve(job.code.insts.len() + insertions);
        allocation.code.operands.reserve(job.code.operands.len() + 2 * insertions);
        Self(allocation)
    }

    #[inline]
    pub fn push(&mut self, inst: Inst, operands: impl IntoIterator<Item = Operand>, origin: Origin) {
        let code = &mut self.0.code;
        let first = code.operands.len();
        code.operands.extend(operands);
        code.insts.push(Inst { operands: Span::new(first, code.operands.len()), ..inst });
        self.0.origins.push(origin);
    }

    /// Marks where the input instruction `id` was.
    #[inline]
    pub fn push_deleted(&mut self, job: &Job, id: InstId) {
        self.push(bare(job.code.insts[id].opcode, InstFlags::FREE), [], Origin::Deleted(id));
    }

    #[inline]
    pub fn last_operands(&mut self) -> &mut [Operand] {
        let code = &mut self.0.code;
        &mut code.operands[code.insts[code.insts.len() - 1].operands.range()]
    }

    /// Changes the last instruction, but not its operands.
    #[inline]
    pub fn replace_last(&mut self, inst: Inst, origin: Origin) {
        let last = self.0.origins.len() - 1;
        self.0.code.insts[last] = Inst { operands: self.0.code.insts[last].operands, ..inst };
        self.0.origins[last] = origin;
    }

    /// Takes back the last instruction, which is the input's `id`, and marks where it was.
    #[inline]
    pub fn delete_last(&mut self, job: &Job, id: InstId) {
        self.0.origins.pop();
        if let Some(last) = self.0.code.insts.pop() {
            self.0.code.operands.truncate(last.operands.start as usize);
        }
        self.push_deleted(job, id);
    }

    pub fn end_block(&mut self) {
        let code = &mut self.0.code;
        code.blocks.push(Span { start: code.blocks.last().map_or(0, |last| last.end), end: code.insts.len() as u32 });
    }

    pub fn end_split_edge(&mut self, edge: EdgeId) {
        self.0.split_edges.push(edge);
        self.end_block();
    }

    pub fn finish(self, slots: &[SlotShape]) -> Allocation {
        Allocation { slots: slots.to_vec(), ..self.0 }
    }
}
