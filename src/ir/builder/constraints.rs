//! What an instruction demands of its operands' registers: classes and ties.

use super::{BuildErrorKind, Built, Culprit, OperandSpec, malformed, refuse};
use crate::ir::{Code, InstFlags, Operand, OperandFlags, Value, ValueInfo};
use crate::target::{Machine, OpcodeInfo, SubIndex};

/// Marks the pairs that the opcode or the operands tie. The function has `before` earlier operands.
pub(super) fn tie(info: &OpcodeInfo, specs: &[OperandSpec], operands: &mut [Operand], before: usize) -> Built<()> {
    for (index, spec) in specs.iter().enumerate().filter(|(_, spec)| !spec.flags.contains(OperandFlags::DEF)) {
        let described = info.operand(spec.position).tied.filter(|_| !spec.flags.contains(OperandFlags::IMPLICIT));
        let Some(partner) = spec.tied_to.or(described.map(u16::from)) else { continue };
        let Some(result) = specs.iter().position(|other| other.position == usize::from(partner)) else { continue };
        let culprit = Culprit::Operand(before + index);
        if !operands[result].writes() {
            return malformed(culprit, format_args!("{} lacks the result that this operand is tied to", info.name));
        }
        if (operands[result].place, operands[result].sub) != (operands[index].place, operands[index].sub) {
            let detail = format_args!("the tied operands of {} name different registers", info.name);
            return refuse(BuildErrorKind::UntiedOperands, culprit, detail);
        }
        operands[result].flags |= OperandFlags::TIED;
        operands[index].flags |= OperandFlags::TIED;
    }
    Ok(())
}

/// An opcode that the data lacks may tie any result to a use of the same value.
pub(super) fn tie_by_name(operands: &mut [Operand]) {
    for result in 0..operands.len() {
        let Operand { place, sub, .. } = operands[result];
        if operands[result].writes()
            && operands[result].value().is_some()
            && let Some(used) =
                operands.iter_mut().find(|used| !used.writes() && (used.place, used.sub) == (place, sub))
        {
            used.flags |= OperandFlags::TIED;
            operands[result].flags |= OperandFlags::TIED;
        }
    }
}

/// Where one definition discards a value's old content, the instruction's others do not keep it.
pub(super) fn share_undef(operands: &mut [Operand]) {
    for index in 0..operands.len() {
        let Operand { place, .. } = operands[index];
        let discards = |other: &Operand| other.place == place && other.writes() && !other.reads();
        if operands[index].writes() && operands[index].reads() && operands.iter().any(discards) {
            operands[index].flags |= OperandFlags::UNDEF;
        }
    }
}

/// Refuses values that the machine cannot allocate.
pub(super) fn expect_supported(machine: &Machine, values: &[ValueInfo]) -> Built<()> {
    let mut checked = vec![false; machine.target().class_count()];
    for (value, info) in (0..).map(Value).zip(values) {
        let Some(checked) = checked.get_mut(info.class.index()) else {
            return malformed(Culprit::Value(value), "a value's class is not one of the target's");
        };
        if !std::mem::replace(checked, true)
            && let Err(refusal) = machine.supports(info.class)
        {
            return refuse(BuildErrorKind::Unsupported(refusal.clone()), Culprit::Value(value), refusal);
        }
    }
    Ok(())
}

/// Gives each operand that names a value the widest class that it allows.
pub(super) fn resolve_classes(machine: &Machine, values: &[ValueInfo], code: &mut Code) -> Built<()> {
    let target = machine.target();
    for inst in &mut code.insts {
        for index in inst.operands.range() {
            let operand = &mut code.operands[index];
            let Some(value) = operand.value() else { continue };
            let Some(&ValueInfo { class: declared }) = values.get(value.index()) else {
                return malformed(Culprit::Operand(index), "an operand names a value that is not declared");
            };
            if operand.sub != SubIndex::WHOLE && target.narrow(declared, None, operand.sub).is_none() {
                let (class, sub) = (target.class(declared).name, target.sub_index(operand.sub).name);
                let detail = format_args!("the registers of class {class} have no part {sub}");
                return malformed(Culprit::Operand(index), detail);
            }
            let is_copied = inst.is(InstFlags::COPY) && !operand.flags.contains(OperandFlags::IMPLICIT);
            let size = |class| target.class(class).spill_bytes;
            if inst.is(InstFlags::FOLDABLE_LOAD) && operand.class.map(size) != Some(size(declared)) {
                inst.flags -= InstFlags::FOLDABLE_LOAD;
            }
            operand.class = Some(match operand.class {
                None if !is_copied && operand.sub == SubIndex::WHOLE => declared,
                None if !is_copied => target.narrow(declared, None, operand.sub).unwrap_or(declared),
                required => machine.operand_class(declared, required, operand.sub),
            });
        }
    }
    Ok(())
}
