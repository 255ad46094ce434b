//! What LLVM's passes after allocation may write, besides what the allocated code does.
//!
//! The target's data lists the `keepable` registers: those that no later pass writes unless the code
//! does. Everything else counts as clobbered, so a target or a function that is not understood is safe.

use memchr::memmem;

use super::parsed::Parsed;
use crate::ir::{Allocation, Inst, OperandFlags};
use crate::target::{OpcodeFlags, Reg, Units};

/// With these, code is added after allocation, or the body is not all there is.
const OPAQUE_ATTRIBUTES: [&str; 9] = [
    "naked",
    "interrupt",
    "split-stack",
    "zero-call-used-regs",
    "fentry-call",
    "function-instrument",
    "xray-instruction-threshold",
    "patchable-function",
    "patchable-function-entry",
];

/// Opcodes that stand for code which LLVM does not see, by prefix.
const OPAQUE_OPCODES: [&str; 6] = ["INLINEASM", "PATCH", "STATEPOINT", "STACKMAP", "FENTRY", "EH_"];

impl Parsed {
    /// All that the finished function may write, if its `allocation` writes `touched`.
    pub fn with_late_clobbers(&self, allocation: &Allocation, touched: Units) -> Units {
        let (machine, target) = (&self.machine, self.module.target());
        if target.description().is_some() {
            return touched;
        }
        let mut keepable = machine.options().keepable.clone();
        if keepable.is_empty() || self.is_opaque() || self.may_scavenge(allocation) {
            return !Units::NONE;
        }
        let scratch = &machine.options().epilogue_scratch;
        let late = allocation.code.insts.iter().map(|inst| self.taken_at(allocation, inst, scratch));
        let touched = late.fold(touched, |all, units| all | units);
        // A write to a part may be widened to the whole register.
        keepable.retain(|&reg| !target.units(reg).overlaps(touched));
        !target.units_of(keepable)
    }

    fn is_opaque(&self) -> bool {
        let (definition, target) = (self.module.definition(self.index).unwrap_or_default(), self.module.target());
        let attributes = &definition.attributes;
        let cpus = [&attributes.tune_cpu, &attributes.cpu, &self.module.platform().cpu];
        let is_listed =
            |cpu: &String| self.machine.options().keeping_cpus.as_ref().is_none_or(|list| list.contains(&cpu.as_str()));
        let hides_code = |inst: &Inst| {
            let info = target.opcode(inst.opcode);
            info.is(OpcodeFlags::UNKNOWN) || OPAQUE_OPCODES.iter().any(|prefix| info.name.starts_with(prefix))
        };
        !cpus.into_iter().find(|cpu| !cpu.is_empty()).is_none_or(is_listed)
            || OPAQUE_ATTRIBUTES.iter().any(|name| attributes.has(name))
            || self.function.code.insts.iter().any(hides_code)
    }

    /// Whether an offset or a branch may be out of reach, so that LLVM takes any free register for it.
    fn may_scavenge(&self, allocation: &Allocation) -> bool {
        let options = self.machine.options();
        let exceeds = |limit: Option<usize>, amount| limit.is_some_and(|limit| amount > limit);
        let slots: usize = allocation.slots.iter().map(|slot| usize::from(slot.bytes.max(slot.align))).sum();
        // The offsets of the function's own objects are not followed.
        let has_objects = || memmem::find(self.slice(self.header.body).as_bytes(), b"stack.").is_some();
        options.reachable_frame.is_some() && has_objects()
            || exceeds(options.reachable_frame, slots + self.header.frame.call_frame_bytes as usize)
            || exceeds(options.reachable_instructions, allocation.code.insts.len())
    }

    /// The registers that a later pass may choose for itself at `inst`.
    fn taken_at(&self, allocation: &Allocation, inst: &Inst, scratch: &[Reg]) -> Units {
        let (target, operands) = (self.module.target(), allocation.code.operands_of(inst));
        let mut taken = Units::NONE;
        if target.opcode(inst.opcode).is(OpcodeFlags::RETURN) {
            let read = target.units_of(operands.iter().filter_map(|operand| operand.reg()));
            taken = target.units_of(scratch.iter().copied().find(|&reg| !target.units(reg).overlaps(read)));
        }
        // To break a false dependence, an undefined input is moved to any register of its bank, and that is cleared.
        let undefined = operands.iter().filter(|operand| operand.flags == OperandFlags::UNDEF);
        let banks =
            target.units_of(undefined.filter_map(|operand| operand.reg())).iter().filter_map(|it| target.bank_of(it));
        banks.flat_map(|bank| target.banks()[bank].clone()).fold(taken, |all, unit| all | Units::single(unit))
    }
}
