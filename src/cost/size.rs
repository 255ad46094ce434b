//! How many bytes instructions take.

use crate::ir::{Allocation, Function, InstId};

/// A shorter encoding, and what it asks of the registers.
#[derive(Clone, Copy, Debug)]
pub struct ShortForm {
    /// The bytes that it saves.
    pub saves: u8,
    /// The operands that must be in cheap registers.
    pub cheap: u16,
    /// Two operands that must share a register.
    pub same: Option<(u8, u8)>,
}

/// The encodings of one function's instructions, each at its opcode's nominal size.
#[derive(Clone, Debug)]
pub struct SizeModel;

impl SizeModel {
    /// The model for `function`.
    pub fn new(_: &Function) -> Self {
        Self
    }

    /// The size of `allocation`.
    pub fn bytes(&self, function: &Function, allocation: &Allocation) -> u32 {
        allocation.code.insts.iter().map(|inst| u32::from(function.machine.target().opcode(inst.opcode).bytes)).sum()
    }

    /// The short forms of an input instruction.
    pub fn short_forms(&self, _: InstId) -> &[ShortForm] {
        &[]
    }
}
