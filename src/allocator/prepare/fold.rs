//! Whether an instruction can do without a register for a value.

use super::remat::RematKind;
use super::values::Values;
use crate::allocator::job::Job;
use crate::analysis::{Access, Use};
use crate::ir::{InstFlags, InstId, Operand, OperandFlags, Value};
use crate::target::{ClassId, Fold, SubIndex};

/// What becomes of an instruction when one of its values is in memory.
#[derive(Clone, Copy)]
pub(in crate::allocator) enum MemoryForm {
    /// It defines nothing worth keeping.
    Deleted,
    /// The copy of a constant becomes its definition, in the destination.
    Remat,
    /// The copy becomes a load or a store of this class.
    Transfer(ClassId),
    /// It accesses the slot, or the memory that this load reads.
    Folded(&'static Fold, Option<InstId>),
    /// It names the slot, as a stack map can for any number of its values.
    Spillable,
}

impl MemoryForm {
    /// The form that `used` takes with `value` in memory, if there is one. It needs the instruction's other values in registers.
    pub fn of(job: &Job, values: &Values, value: Value, used: &Use) -> Option<Self> {
        let inst = &job.code.insts[used.inst];
        let remat = values.remat(value);
        let source = remat.inst(job).filter(|_| matches!(remat, RematKind::Constant(_)));
        if used.is_blank() || source == Some(used.inst) {
            return Some(Self::Deleted);
        }
        if source.is_some() && used.access.contains(Access::COPY) {
            return can_remat_into(job, values, value, job.code.operands_of(inst)).then_some(Self::Remat);
        }
        if source.is_some_and(|def| !job.code.insts[def].is(InstFlags::FOLDABLE_LOAD) || inst.is(InstFlags::COPY)) {
            return None;
        }
        if used.access.contains(Access::COPY) {
            return transfer(job, values, value, job.code.operands_of(inst)).map(Self::Transfer);
        }
        if is_spillable(job, value, used) {
            return values.superclass(value).slot.map(|_| Self::Spillable);
        }
        if !job.params.spilling.fold
            || inst.is(InstFlags::NO_FOLD | InstFlags::COPY)
            || job.target.folds(inst.opcode).is_empty()
        {
            return None;
        }
        let mut positions = 0;
        for operand in job.code.operands_of(inst).iter().filter(|operand| operand.value() == Some(value)) {
            let whole = operand.sub == SubIndex::WHOLE;
            let reachable = whole || (!operand.writes() && job.target.sub_index(operand.sub).offset_bits == 0);
            if !reachable
                || operand.position >= 16
                || operand.flags.intersects(OperandFlags::IMPLICIT | OperandFlags::UNDEF)
            {
                return None;
            }
            positions |= 1 << operand.position;
        }
        let (fold, slot) = (job.target.fold(inst.opcode, positions)?, values.superclass(value).slot?);
        let fits =
            if used.access.contains(Access::WRITE) { fold.bytes == slot.bytes } else { fold.bytes <= slot.bytes };
        (fits && fold.align <= slot.align && (job.function.optimises_size() || !fold.only_for_size))
            .then_some(Self::Folded(fold, source))
    }
}

/// Whether every register that the copy's destination can have suits the definition of the constant `value`.
fn can_remat_into(job: &Job, values: &Values, value: Value, operands: &[Operand]) -> bool {
    let [to, from] = operands else { return false };
    let (superclass, allowed) = (values.superclass(value), values.allowed(value));
    let suits = match (to.value(), to.reg()) {
        (Some(copy), _) => {
            values.superclass_id(copy) == values.superclass_id(value)
                && allowed.includes(superclass.allowed_by(to.class))
        }
        (_, reg) => reg
            .and_then(|reg| superclass.matching(job.target, reg, SubIndex::WHOLE))
            .is_some_and(|colour| allowed.contains(colour)),
    };
    suits && (to.sub, from.sub) == (SubIndex::WHOLE, SubIndex::WHOLE)
}

/// Whether the instruction takes a slot wherever it names `value`.
#[inline]
pub(super) fn is_spillable(job: &Job, value: Value, used: &Use) -> bool {
    let starts_slot = |operand: &Operand| {
        operand.sub == SubIndex::WHOLE || !operand.writes() && job.target.sub_index(operand.sub).offset_bits == 0
    };
    let operands = job.code.operands_of(&job.code.insts[used.inst]).iter();
    operands
        .filter(|operand| operand.value() == Some(value))
        .all(|operand| operand.is_spillable() && starts_slot(operand))
}

/// The class to load or store with, if the copy can become one load or store.
fn transfer(job: &Job, values: &Values, value: Value, operands: &[Operand]) -> Option<ClassId> {
    let (own, other) =
        if operands[0].value() == Some(value) { (&operands[0], &operands[1]) } else { (&operands[1], &operands[0]) };
    let superclass = values.superclass(value);
    let slot = superclass.slot?;
    // A partial write must go through a register, to keep or to zero the rest.
    if other.value() == Some(value)
        || operands[0].sub != SubIndex::WHOLE
        || operands[1].flags.contains(OperandFlags::UNDEF)
    {
        return None;
    }
    let class = match (other.value(), other.reg()) {
        (Some(partner), _) if other.sub == SubIndex::WHOLE => values.superclass(partner).class,
        (Some(partner), _) => {
            let parts = values.superclass(partner).regs.iter().filter_map(|&reg| job.target.sub_reg(reg, other.sub));
            parts.into_iter().all(|part| superclass.regs.contains(&part)).then_some(superclass.class)?
        }
        (_, Some(reg)) if job.machine.is_reserved(reg) && !job.machine.is_constant(reg) => return None,
        (_, Some(reg)) if job.target.class_contains(superclass.class, reg) => superclass.class,
        (_, reg) => job.target.class_of(reg.filter(|_| own.sub != SubIndex::WHOLE)?)?,
    };
    let code = job.machine.spill_code(class)?;
    let fits = if own.sub == SubIndex::WHOLE {
        code.bytes == slot.bytes
    } else {
        let part = job.target.sub_index(own.sub);
        part.offset_bits == 0 && part.bits == 8 * code.bytes
    };
    (fits && code.align <= slot.align).then_some(class)
}
