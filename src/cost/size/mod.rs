//! An estimate of how many bytes a function's code takes, and of what would make it shorter.
//!
//! Each opcode has a long form and perhaps some short ones, which need cheap registers, a
//! destination that is also a source, a small immediate or dead flags. The sizes are target data.

mod forms;
mod frame;
#[cfg(test)]
mod tests;
mod total;

use crate::ir::{Allocation, Function, InstFlags, InstId};

pub use total::code_bytes;

/// A way to encode an instruction in fewer bytes. Operands go by their index in
/// [`Code::operands_of`](crate::ir::Code::operands_of).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ShortForm {
    /// The bytes saved.
    pub saves: u8,
    /// A bit for each operand that must be in a register of which [`is_cheap`](crate::target::Machine::is_cheap) holds.
    pub cheap: u16,
    /// Two operands that must share a register.
    pub same: Option<(u8, u8)>,
}

/// The short forms that each instruction of a function could take.
#[derive(Clone, Debug)]
pub struct SizeModel {
    forms: Vec<ShortForm>,
    /// Where each instruction's forms start, and where the last one's end.
    starts: Vec<u32>,
    /// For each pure instruction, its size in its shortest form; 0 for the others.
    shortest: Vec<u8>,
}

impl SizeModel {
    /// Finds the short forms that depend on the allocation.
    pub fn new(function: &Function) -> Self {
        let code = &function.code;
        let mut model = Self {
            forms: Vec::new(),
            starts: Vec::with_capacity(code.insts.len() + 1),
            shortest: vec![0; code.insts.len()],
        };
        let encoder = forms::Encoder::new(function, code);
        for block in function.cfg.blocks() {
            for id in code.ids(block) {
                model.starts.push(model.forms.len() as u32);
                if !code.insts[id].is(InstFlags::COPY | InstFlags::FREE) {
                    let inst = encoder.encoded(id, block);
                    encoder.open_forms(inst, &mut model.forms);
                    if code.insts[id].is(InstFlags::PURE) {
                        model.shortest[id.index()] = encoder.bytes(inst) as u8;
                    }
                }
            }
        }
        model.starts.push(model.forms.len() as u32);
        model
    }

    /// The forms that some allocation could give `inst`. Of those that apply, the best counts.
    #[inline]
    pub(crate) fn short_forms(&self, inst: InstId) -> &[ShortForm] {
        &self.forms[self.starts[inst.index()] as usize..self.starts[inst.index() + 1] as usize]
    }

    /// The size of the pure instruction `inst` if its registers suit it.
    #[inline]
    pub(crate) fn shortest(&self, inst: InstId) -> u32 {
        self.shortest[inst.index()].into()
    }

    /// The estimated size of the finished function, with its prologue and epilogue.
    pub fn bytes(&self, function: &Function, allocation: &Allocation) -> u32 {
        code_bytes(function, &allocation.code, &allocation.slots)
    }
}
