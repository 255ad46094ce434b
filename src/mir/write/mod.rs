//! Writes an allocated function as MIR that `llc -start-after=virtregrewriter` can finish.
//!
//! The input's text is kept wherever allocation did not change it. Live-ins and the `killed` and
//! `dead` flags are worked out afresh from the allocation.

mod blocks;
mod debug;
mod folded;
mod header;
mod instruction;
mod spill;
mod spillable;

use std::borrow::Cow;

use super::error::{Read, Unsupported, fail};
use super::parsed::Parsed;
use super::repair_function;
use crate::ir::lowering::Lowering;
use crate::ir::{Allocation, Block, InstId, Slot};
use crate::target::{Machine, Reg, Target, Units};

/// Appends the function's document, from `---` to `...`, to `out`. [`Module::preamble`](super::Module::preamble)
/// goes before a file's first. See [`Parsed::resume_hazard`] before giving the result to llc.
///
/// It fails, leaving `out` as it was, if the allocation asks for an instruction that the target lacks.
pub fn write_function(parsed: &Parsed, allocation: &Allocation, out: &mut String) -> Result<(), Unsupported> {
    let start = out.len();
    out.reserve(parsed.document().len());
    let job = WriteJob::new(parsed, allocation);
    header::write(&job, out);
    if let Err(fault) = blocks::write(&job, out) {
        out.truncate(start);
        return Err(parsed.module.locate(parsed.index, *fault));
    }
    out.push_str("...\n");
    if let Cow::Owned(repaired) = repair_function(Some(job.target), &out[start..]) {
        out.replace_range(start.., &repaired);
    }
    Ok(())
}

/// The mask of a call that clobbers `clobbers`.
pub(crate) fn mask_operand(target: &Target, clobbers: Units) -> String {
    let names: Vec<_> = target.preserved_by(clobbers).map(|reg| format!("${}", target.reg(reg).name)).collect();
    format!("CustomRegMask({})", names.join(","))
}

/// The header line that gives a function the saved list of `machine`.
pub(crate) fn saved_list_line(machine: &Machine) -> String {
    let names = machine.callee_saved().iter().map(|&reg| format!("'${}'", machine.target().reg(reg).name));
    format!("calleeSavedRegisters: [ {} ]\n", names.collect::<Vec<_>>().join(", "))
}

/// What every part of the writer reads.
struct WriteJob<'a> {
    parsed: &'a Parsed,
    allocation: &'a Allocation,
    document: &'a str,
    machine: &'a Machine,
    target: &'static Target,
    lowering: Lowering<'a>,
    /// The number of the first new block.
    free_block: u32,
}

impl<'a> WriteJob<'a> {
    fn new(parsed: &'a Parsed, allocation: &'a Allocation) -> Self {
        let function = &parsed.function;
        Self {
            parsed,
            allocation,
            document: parsed.document(),
            machine: &function.machine,
            target: function.machine.target(),
            lowering: Lowering::new(function, allocation),
            free_block: parsed.text.blocks.iter().map(|block| block.number + 1).max().unwrap_or(0),
        }
    }

    fn is_new(&self, block: Block) -> bool {
        block.index() >= self.parsed.text.blocks.len()
    }

    fn block_number(&self, block: Block) -> u32 {
        let old = &self.parsed.text.blocks;
        old.get(block.index()).map_or_else(|| self.free_block + block.0 - old.len() as u32, |text| text.number)
    }

    /// The number of the stack object that `slot` is.
    fn object(&self, slot: Slot) -> u32 {
        self.parsed.header.frame.free_object + slot.0
    }

    #[inline]
    fn write_register(&self, reg: Reg, out: &mut String) {
        out.push('$');
        out.push_str(self.target.reg(reg).name);
    }

    /// Fails for want of an instruction at or near `input`.
    fn unwritable<T>(&self, input: Option<InstId>, detail: impl std::fmt::Display) -> Read<T> {
        let at = input.map_or(0, |input| self.parsed.text.insts[input.index()].span.start);
        fail(at as usize, "unwritable allocation", format_args!("the allocation cannot be written: {detail}"))
    }
}
