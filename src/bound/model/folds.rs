//! Which operands memory can take the place of. Whatever commuting or another opcode might allow is allowed.

use crate::ir::{Function, Inst, InstFlags, Operand, OperandFlags};
use crate::target::{Fold, OpcodeFlags};

/// The memory forms of one instruction.
#[derive(Default)]
pub(super) struct Folds {
    /// The positions that can be read from memory, as bits: while the result stays in a register, and at all.
    read_alone: u16,
    read: u16,
    /// Whether the result can be written to memory.
    pub writes: bool,
}

impl Folds {
    pub fn of(function: &Function, inst: &Inst) -> Self {
        let target = function.machine.target();
        let info = target.opcode(inst.opcode);
        let opcodes = std::iter::once(&inst.opcode).chain(&info.alternatives);
        let mut folds = Self::default();
        for &Fold { positions, loads, stores, .. } in opcodes.flat_map(|&opcode| target.folds(opcode)) {
            let positions = if info.is(OpcodeFlags::COMMUTABLE) { u16::MAX } else { positions };
            folds.read |= if loads { positions } else { 0 };
            folds.read_alone |= if loads && !stores { positions } else { 0 };
            folds.writes |= stores;
        }
        if inst.is(InstFlags::NO_FOLD) { Self::default() } else { folds }
    }

    pub fn can_read(&self, operand: &Operand) -> bool {
        has(self.read, operand)
    }

    /// Whether `operand` can be read from memory only if the result is written there too.
    pub fn reads_only_with_write(&self, operand: &Operand) -> bool {
        self.can_read(operand) && !has(self.read_alone, operand)
    }
}

fn has(positions: u16, operand: &Operand) -> bool {
    let is_chosen = operand.value().is_some() && !operand.flags.contains(OperandFlags::IMPLICIT);
    is_chosen && positions.checked_shr(operand.position.into()).is_some_and(|rest| rest & 1 == 1)
}
