//! Which instructions must run between the prologue and the epilogue.

use bitflags::bitflags;

use crate::ir::{Block, Code, Function, Inst, InstFlags, Operand, Place};
use crate::target::{OpcodeFlags, Units};

bitflags! {
    /// What a block needs of the stack frame.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct FrameUse: u8 {
        /// It calls, or names a callee-saved register, a spill slot or another stack object.
        const DIRECT = 1;
        /// It accesses memory through a pointer, which may point into the frame once there is one.
        const INDIRECT = 1 << 1;
        /// A terminator does either, so the epilogue cannot stand in this block.
        const IN_TERMINATOR = 1 << 2;
    }
}

/// What each block of `function` needs wherever its values go. Add [`FrameUse::DIRECT`] to the blocks
/// in which an allocation reads or writes a callee-saved register or a spill slot.
pub fn frame_uses(function: &Function) -> Vec<FrameUse> {
    let (code, rules) = (&function.code, FrameRules::new(function));
    let of_block = |block| code.block(block).iter().map(|inst| rules.use_of(inst, code.operands_of(inst))).collect();
    function.cfg.blocks().map(of_block).collect()
}

/// Whether `block` needs the frame for something other than a callee-saved register.
pub(super) fn names_frame(function: &Function, code: &Code, block: Block) -> bool {
    let rules = FrameRules::new(function);
    code.block(block).iter().any(|inst| rules.names_frame(inst, code.operands_of(inst)))
}

/// Classifies the instructions of one function, before or after allocation.
pub(super) struct FrameRules<'a> {
    function: &'a Function,
    saved: Units,
    stack_pointer: Units,
}

impl<'a> FrameRules<'a> {
    pub fn new(function: &'a Function) -> Self {
        let target = function.machine.target();
        let saved = target.units_of(function.machine.callee_saved().iter().copied());
        Self { function, saved, stack_pointer: target.units_of(target.settings().stack_pointer) }
    }

    #[inline]
    pub fn use_of(&self, inst: &Inst, operands: &[Operand]) -> FrameUse {
        let target = self.function.machine.target();
        let named = operands.iter().filter(|operand| operand.writes() || operand.reads());
        self.use_with(inst, operands, target.units_of(named.filter_map(Operand::reg)))
    }

    /// The same if the registers that it names occupy `named`.
    #[inline]
    pub fn use_with(&self, inst: &Inst, operands: &[Operand], named: Units) -> FrameUse {
        let info = self.function.machine.target().opcode(inst.opcode);
        let reads_source = operands.iter().any(|operand| matches!(operand.place, Place::Source(_)));
        let is_indirect =
            info.is(OpcodeFlags::LOAD | OpcodeFlags::STORE) && !inst.is(InstFlags::OFF_FRAME) && !reads_source;
        let mut found = FrameUse::empty();
        found.set(FrameUse::DIRECT, named.overlaps(self.saved) || self.names_frame(inst, operands));
        found.set(FrameUse::INDIRECT, is_indirect);
        found.set(FrameUse::IN_TERMINATOR, inst.is(InstFlags::TERMINATOR) && !found.is_empty());
        found
    }

    /// The units that a prologue would save.
    pub fn saved(&self) -> Units {
        self.saved
    }

    #[inline]
    pub fn names_frame(&self, inst: &Inst, operands: &[Operand]) -> bool {
        let (function, target) = (self.function, self.function.machine.target());
        let is_call = target.opcode(inst.opcode).is(OpcodeFlags::CALL);
        let is_in_frame = |operand: &Operand| match operand.place {
            Place::Slot(_) => true,
            Place::Source(load) => function.code.insts[load].is(InstFlags::STACK_OBJECT),
            // A tail call names the stack pointer too, and it comes after the epilogue.
            Place::Reg(reg) => !is_call && target.units(reg).overlaps(self.stack_pointer),
            Place::Value(_) => false,
        };
        inst.is(InstFlags::STACK_OBJECT | InstFlags::LEADING)
            || is_call && !inst.is(InstFlags::TERMINATOR)
            || operands.iter().any(is_in_frame)
    }
}
