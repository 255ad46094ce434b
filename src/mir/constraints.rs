//! What an instruction demands of its operands' registers: classes and ties.

use super::body::Body;
use super::context::Context;
use super::error::{Read, malformed, still_ssa};
use super::lex::{Kind, Line, Marks, Register, Token};
use crate::ir::{InstFlags, Operand, OperandFlags, Place, ValueInfo};
use crate::target::{ClassId, Machine, OpcodeInfo, SubIndex, Target};

/// Each group of an assembly statement's operands follows a flag word, whose class LLVM spells out
/// in a comment. Unlike the number in the word, the name is the same in every version.
pub(super) fn constrain_assembly(context: &Context, line: &Line, operands: &mut [Operand]) {
    let (mut class, mut operands) = (None, operands.iter_mut());
    for token in &line.operands {
        match token.kind {
            Kind::Immediate(_) => class = commented_class(context.target, &context.document[token.span.range()]),
            Kind::Register(register) => {
                let constrained =
                    operands.next().filter(|_| register.is_virtual && !register.marks.contains(Marks::IMPLICIT));
                constrained.into_iter().for_each(|operand| operand.class = class);
            }
            _ => {}
        }
    }
}

fn commented_class(target: &Target, word: &str) -> Option<ClassId> {
    let constraint = word.split_once("/* reg")?.1.split(' ').next()?;
    target.class_by_name(&constraint.split_once(':')?.1.to_ascii_lowercase())
}

/// Marks the pairs that the opcode or a `(tied-def N)` ties.
pub(super) fn tie(line: &Line, info: &OpcodeInfo, operands: &mut [Operand]) -> Read<()> {
    let register = |token: &Token<'_>| matches!(token.kind, Kind::Register(_));
    let registers = line.operands.iter().enumerate().filter(|(_, token)| register(token));
    for (index, (position, token)) in registers.enumerate() {
        let Kind::Register(Register { marks, tied, .. }) = token.kind else { continue };
        let described = info.operand(position).tied.filter(|_| !marks.contains(Marks::IMPLICIT));
        let Some(partner) = tied.map(|tied| tied as usize).or(described.map(usize::from)) else { continue };
        if marks.contains(Marks::DEF) || !line.operands.get(partner).is_some_and(register) {
            continue;
        }
        let result = line.operands[..partner].iter().filter(|token| register(token)).count();
        if !operands[result].writes() {
            return malformed(
                token.span.start as usize,
                format_args!("{} lacks the result that this operand is tied to", line.opcode),
            );
        }
        if (operands[result].place, operands[result].sub) != (operands[index].place, operands[index].sub) {
            return still_ssa(
                token.span.start as usize,
                format_args!("the tied operands of {} name different registers", line.opcode),
            );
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

/// Gives each virtual operand its dense number, and the widest class that it allows.
pub(super) fn resolve_values(machine: &Machine, values: &[ValueInfo], body: &mut Body) -> Read<()> {
    let target = machine.target();
    for inst in &mut body.code.insts {
        for index in inst.operands.range() {
            let operand = &mut body.code.operands[index];
            let Some(entry) = operand.value() else { continue };
            let value = body.values.value(entry.0);
            let declared = values[value.index()].class;
            if operand.sub != SubIndex::WHOLE && target.narrow(declared, None, operand.sub).is_none() {
                let (class, sub) = (target.class(declared).name, target.sub_index(operand.sub).name);
                let at = body.text.operands[index].span.start as usize;
                return malformed(at, format_args!("the registers of class {class} have no part {sub}"));
            }
            let is_copied = inst.is(InstFlags::COPY) && !operand.flags.contains(OperandFlags::IMPLICIT);
            let size = |class| target.class(class).spill_bytes;
            if inst.is(InstFlags::FOLDABLE_LOAD) && operand.class.map(size) != Some(size(declared)) {
                inst.flags -= InstFlags::FOLDABLE_LOAD;
            }
            operand.place = Place::Value(value);
            operand.class = Some(match operand.class {
                None if !is_copied && operand.sub == SubIndex::WHOLE => declared,
                None if !is_copied => target.narrow(declared, None, operand.sub).unwrap_or(declared),
                required => machine.operand_class(declared, required, operand.sub),
            });
        }
    }
    Ok(())
}
