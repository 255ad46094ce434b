//! Copies that allocation made or changed: moves, spills and reloads.

use super::debug;
use super::instruction::LiveInst;
use crate::ir::lowering::access_class;
use crate::ir::{InstId, Operand, Place, Slot};
use crate::mir::cursor::Cursor;
use crate::mir::error::Read;
use crate::mir::lex::Marks;
use crate::target::{Reg, SpillCode, SubIndex};

/// Writes an inserted copy, or the copy `input` with memory on one side.
pub(super) fn write(site: &LiveInst, input: Option<InstId>, out: &mut String) -> Read<()> {
    let [to, from] = site.operands() else { return site.job.unwritable(input, "a copy needs two operands") };
    match (to.place, from.place) {
        (Place::Reg(_), Place::Reg(_)) => {
            site.operand(to, site.named(to, input)?, Marks::DEF | Marks::RESULT, out);
            out.push_str(" = COPY ");
            site.operand(from, site.named(from, input)?, Marks::empty(), out);
            site.whole_registers(site.operands(), true, out);
            Ok(())
        }
        (Place::Reg(_), Place::Slot(slot)) => SlotAccess { site, input, register: to, memory: from, slot }.write(out),
        (Place::Slot(_), Place::Reg(_)) if !from.reads() => Ok(()),
        (Place::Slot(slot), Place::Reg(_)) => SlotAccess { site, input, register: from, memory: to, slot }.write(out),
        (Place::Reg(_), Place::Source(load)) if from.sub == SubIndex::WHOLE => repeat_load(site, input, load, out),
        _ => site.job.unwritable(input, "a copy needs a register on one side"),
    }
}

/// A copy from unchanging memory is the load that reads it, aimed at the copy's destination.
fn repeat_load(site: &LiveInst, input: Option<InstId>, load: InstId, out: &mut String) -> Read<()> {
    let (code, to, start) = (&site.job.parsed.function.code, &site.operands()[0], out.len());
    let mut operands = code.operands_of(&code.insts[load]).to_vec();
    let reg = site.named(to, input)?;
    if !operands[0].class.is_some_and(|class| site.job.target.class_contains(class, reg)) {
        return site.job.unwritable(input, "the copy's destination cannot be loaded as its source was");
    }
    operands[0] = *to;
    site.splice(load, &operands, out)?;
    debug::drop_number(start, out);
    Ok(())
}

/// A spill or a reload.
struct SlotAccess<'a> {
    site: &'a LiveInst<'a>,
    input: Option<InstId>,
    register: &'a Operand,
    memory: &'a Operand,
    slot: Slot,
}

impl<'a> SlotAccess<'a> {
    fn write(&self, out: &mut String) -> Read<()> {
        let Self { site, register, .. } = *self;
        let job = site.job;
        let reg = site.named(register, self.input)?;
        let Some(code) = self.choose(reg) else {
            let name = job.target.reg(reg).name;
            return job
                .unwritable(self.input, format_args!("no instruction moves ${name} to or from this part of a slot"));
        };
        let start = out.len();
        if register.writes() {
            code.write_load(out, reg, job.object(self.slot));
        } else {
            code.write_store(out, reg, job.object(self.slot));
        }
        if register.writes() && register.sub != SubIndex::WHOLE {
            let memory = out.split_off(out.rfind(" :: ").unwrap_or(out.len()));
            site.whole_registers(std::slice::from_ref(register), true, out);
            out.push_str(&memory);
        }
        self.mark(reg, start, out);
        Ok(())
    }

    /// Puts flags before `reg`, if it is the first register of the instruction written from `start`.
    fn mark(&self, reg: Reg, start: usize, out: &mut String) {
        let name = self.site.job.target.reg(reg).name;
        let names_it = |&at: &usize| Cursor { text: out, at: at + 1 }.name() == name;
        let found = out[start..].match_indices('$').map(|(at, _)| start + at).find(names_it);
        if let Some(at) = found.filter(|&at| !out[start..at].contains("implicit")) {
            let (rest, mut marks) = (out.split_off(at), self.site.marks(self.register, reg, Marks::empty()));
            let code = &self.site.job.parsed.function.code;
            let had_fixed_register =
                |input: InstId| code.operands_of(&code.insts[input]).iter().any(|operand| operand.reg().is_some());
            if self.input.is_some_and(had_fixed_register) {
                marks -= Marks::RENAMABLE;
            }
            marks.print(out);
            out.push_str(&rest);
        }
    }

    /// How to move `reg`: by its operand's class, or else by the slot's.
    fn choose(&self, reg: Reg) -> Option<&'a SpillCode> {
        let (&Self { register, memory, slot, .. }, job) = (self, self.site.job);
        job.machine.spill_code(access_class(job.machine, register, reg, memory, job.allocation.slots[slot])?)
    }
}
