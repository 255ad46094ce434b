//! The bytes of a function's prologue and epilogues.

use crate::ir::{Code, Function, InstFlags, Operand};
use crate::target::OpcodeFlags;

/// For `code`, an allocation of `function` that may use spill slots. Every return has an epilogue.
pub(super) fn bytes(function: &Function, code: &Code, has_slots: bool) -> u32 {
    let (machine, target) = (&function.machine, function.machine.target());
    let (settings, bytes) = (target.settings(), &target.settings().bytes);
    let written = target.units_of(code.operands.iter().filter(|operand| operand.writes()).filter_map(Operand::reg));
    let saved = || machine.callee_saved().iter().filter(|&&reg| target.units(reg).overlaps(written));
    let count = saved().count() as u32;
    let costly = saved().filter(|&&reg| !machine.is_cheap(reg) && settings.link != Some(reg)).count() as u32;
    let has_objects = has_slots || function.local_bytes > 0;
    let moves_stack_pointer = has_objects || settings.saves_need_frame && count > 0;
    let both_ends = bytes.frame * u32::from(moves_stack_pointer)
        + bytes.first_save * count.min(1)
        + bytes.save * count
        + bytes.first_costly_save * costly.min(1)
        + bytes.costly_save * costly;
    let ends = code.blocks.iter().filter_map(|block| code.insts[block.range()].last());
    let returns =
        ends.filter(|last| last.is(InstFlags::TERMINATOR) && target.opcode(last.opcode).is(OpcodeFlags::RETURN));
    both_ends * (1 + returns.count() as u32) / 2
}
