//! Finds the operands that may be a spill slot as well as a register: the values that a stack map, a
//! patch point or a statepoint records, and assembly operands that LLVM marks `foldable`.

use super::lex::{Kind, Line, Marks};
use crate::ir::{OperandFlags, OperandSpec};
use crate::target::Target;

/// In the flag word of an assembly operand that is not tied: its register may become memory.
const FOLDABLE: i32 = 1 << 30;

/// Which operands of one instruction may stay in memory.
#[derive(Clone, Copy)]
pub(super) enum Spillable {
    /// Those from this position on, and the results that are tied to them.
    From(usize),
    /// Those whose flag word says so, and those that are tied to them.
    Flagged,
}

impl Spillable {
    pub fn of(line: &Line, target: &Target) -> Option<Self> {
        let is_result = |kind| matches!(kind, Kind::Register(register) if register.marks.contains(Marks::RESULT));
        // The results, `fixed` more operands, and then as many arguments as the one at `count` says.
        let after_arguments = |count: usize, fixed: usize| {
            let results = line.operands.iter().take_while(|token| is_result(token.kind)).count();
            let Kind::Immediate(arguments) = line.operands.get(results + count)?.kind else { return None };
            Some(Self::From(results + fixed + usize::try_from(arguments?).ok()?))
        };
        match line.opcode {
            "STACKMAP" => Some(Self::From(2)),
            "PATCHPOINT" => after_arguments(3, 5),
            "STATEPOINT" => after_arguments(2, 4),
            "INLINEASM" if !target.settings().after_slot.is_empty() => Some(Self::Flagged),
            _ => None,
        }
    }

    /// Whether `operand` of `line` is one, given the register operands before it.
    pub fn includes(self, line: &Line, operand: &OperandSpec, earlier: &[OperandSpec]) -> bool {
        let is_spillable = |position: u16| {
            earlier.iter().any(|it| it.position == usize::from(position) && it.flags.contains(OperandFlags::SPILLABLE))
        };
        let flag_word = operand.position.checked_sub(1).map(|position| line.operands[position].kind);
        !operand.flags.intersects(OperandFlags::IMPLICIT | OperandFlags::EARLY)
            && match (self, operand.tied_to) {
                (_, Some(result)) => is_spillable(result),
                (Self::From(_), _) if operand.flags.contains(OperandFlags::DEF) => line.opcode == "STATEPOINT",
                (Self::From(first), _) => operand.position >= first,
                (Self::Flagged, _) => matches!(flag_word, Some(Kind::Immediate(Some(word))) if word >= FOLDABLE),
            }
    }
}
