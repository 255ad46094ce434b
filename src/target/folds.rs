//! Instructions that can take memory in place of a register.

use super::text::{Words, lines_with_key, number};
use super::{Opcode, Target};

/// One stretch of a folded instruction's explicit operands.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FoldOperand {
    /// The original instruction's operand at this position.
    Kept(u8),
    /// All the operands of the address.
    Address,
    /// A new immediate.
    Immediate(i32),
}

/// A form with memory in place of some operands. The implicit operands stay as they were, and the
/// kept registers need no narrower class.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Fold {
    /// A bit for each position that memory replaces.
    pub positions: u16,
    /// The new opcode. Its [`defs`](super::OpcodeInfo::defs) first operands go before the `=`.
    pub opcode: Opcode,
    /// Whether it reads the memory.
    pub loads: bool,
    /// Whether it writes the memory.
    pub stores: bool,
    /// The size of the access. A load may be narrower than the value; a store must cover all of it.
    pub bytes: u16,
    /// The alignment that the memory must have.
    pub align: u16,
    /// Whether LLVM folds this only in functions compiled for size, as it stalls the processor.
    pub only_for_size: bool,
    /// The new explicit operands, in order.
    pub layout: Vec<FoldOperand>,
}

impl Target {
    /// The form of `opcode` with memory at exactly `positions`, a bit for each.
    /// A read-modify-write form replaces a definition and its tied use together.
    #[inline]
    pub fn fold(&self, opcode: Opcode, positions: u16) -> Option<&Fold> {
        self.folds(opcode).iter().find(|fold| fold.positions == positions)
    }

    /// Every form of `opcode` with a memory operand.
    #[inline]
    pub fn folds(&self, opcode: Opcode) -> &[Fold] {
        let info = self.opcode(opcode);
        info.folds
            .get_or_init(|| lines_with_key(self.fold_text, info.name).map(|line| self.decode_fold(line)).collect())
    }

    fn decode_fold(&self, mut words: Words) -> Fold {
        let positions = words.word().split(',').fold(0, |all, position| all | 1 << number::<u8>(position));
        let (opcode, access) = (self.known_opcode(words.word()), words.word());
        let operand = |word: &str| match word.strip_prefix('#') {
            Some(immediate) => FoldOperand::Immediate(number(immediate)),
            None if word == "m" => FoldOperand::Address,
            None => FoldOperand::Kept(number(word)),
        };
        Fold {
            positions,
            opcode,
            loads: access.contains('r'),
            stores: access.contains('w'),
            only_for_size: access.contains('s'),
            bytes: words.number(),
            align: words.number(),
            layout: words.map(operand).collect(),
        }
    }
}
