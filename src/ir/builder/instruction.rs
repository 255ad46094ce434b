//! Adds one instruction, and works out what allocation may do with it.

use super::constraints::{share_undef, tie, tie_by_name};
use super::purity::purity;
use super::{BuildErrorKind, Built, Culprit, FunctionBuilder, InstSpec, InstTraits, malformed, refuse};
use crate::index::Span;
use crate::ir::{CallId, Inst, InstFlags, InstId, Operand, OperandFlags, Place};
use crate::target::{OpcodeFlags, OpcodeInfo, SubIndex};

impl FunctionBuilder {
    /// Ends an instruction of the current block, which has the operands given since the last one.
    #[inline]
    pub fn instruction(&mut self, spec: InstSpec) -> Built<InstId> {
        let (id, first) = (InstId::new(self.code.insts.len()), self.code.operands.len());
        let info = self.machine.target().opcode(spec.opcode);
        let place_flags = self.place_flags(id, &spec, info)?;
        let has_ties = self.add_operands(id, info)?;
        let operands = &mut self.code.operands[first..];
        if has_ties {
            tie(info, &self.pending, operands, first)?;
        }
        if info.is(OpcodeFlags::UNKNOWN) {
            tie_by_name(operands);
        }
        if operands.iter().any(|operand| operand.writes() && operand.reads()) {
            share_undef(operands);
        }
        let is_bundled = spec.traits.intersects(InstTraits::OPENS_BUNDLE | InstTraits::IN_BUNDLE);
        let kind_flags = match info.name {
            _ if is_bundled && operands.iter().any(|operand| operand.value().is_some()) => InstFlags::empty(),
            "COPY" => copy_flags(id, info, operands)?,
            "SUBREG_TO_REG" => widening_flags(id, info, spec.widens, operands)?,
            "IMPLICIT_DEF" => InstFlags::IMPLICIT_DEF | InstFlags::FREE,
            _ if has_ties => InstFlags::empty(),
            _ => purity(&self.machine, &spec, info, operands, &self.pending),
        };
        self.pending.clear();
        let InstSpec { opcode, call, immediate, loads, stores, .. } = spec;
        let call = call.map(|call| {
            self.calls.push(call);
            CallId::new(self.calls.len() - 1)
        });
        let (flags, operands) = (place_flags | kind_flags, Span::new(first, self.code.operands.len()));
        self.code.insts.push(Inst { opcode, flags, operands, call, immediate, loads, stores });
        if let Some(block) = self.code.blocks.last_mut() {
            block.end += 1;
        }
        Ok(id)
    }

    /// Moves the pending operands to the code, each with its opcode's class. Tells whether any is tied.
    #[inline]
    fn add_operands(&mut self, id: InstId, info: &OpcodeInfo) -> Built<bool> {
        if self.pending.last().is_some_and(|last| last.position >= Self::MAX_OPERANDS) {
            let detail = format_args!("an instruction may have at most {} operands", Self::MAX_OPERANDS);
            return refuse(BuildErrorKind::TooManyOperands, Culprit::Inst(id), detail);
        }
        let (mut has_ties, mut next_position) = (false, 0);
        for spec in &self.pending {
            let is_implicit = spec.flags.contains(OperandFlags::IMPLICIT);
            let described = if is_implicit { Default::default() } else { info.operand(spec.position) };
            let class = match spec.place {
                _ if spec.position < next_position => None,
                Place::Value(_) => Some(spec.class.or(described.class)),
                Place::Reg(reg) if reg.index() < self.machine.target().reg_count() => {
                    (spec.sub == SubIndex::WHOLE).then_some(None)
                }
                _ => None,
            };
            let Some(class) = class else {
                let detail = "operands come in order, and each is a value or a whole register of the target";
                return malformed(Culprit::Operand(self.code.operands.len()), detail);
            };
            next_position = spec.position + 1;
            has_ties |= spec.tied_to.is_some() || described.tied.is_some();
            let is_early = spec.flags.contains(OperandFlags::EARLY) || described.early_clobber;
            let mut flags = spec.flags - OperandFlags::TIED;
            flags.set(OperandFlags::EARLY, is_early && flags.contains(OperandFlags::DEF));
            let position = u8::try_from(spec.position).unwrap_or(u8::MAX);
            self.code.operands.push(Operand { place: spec.place, sub: spec.sub, flags, position, class });
        }
        Ok(has_ties)
    }

    /// The flags that do not depend on the operands.
    #[inline]
    fn place_flags(&self, id: InstId, spec: &InstSpec, info: &OpcodeInfo) -> Built<InstFlags> {
        let Some(block) = self.code.blocks.last() else {
            return malformed(Culprit::Inst(id), "an instruction needs a block");
        };
        let has = |traits| spec.traits.intersects(traits);
        let previous = self.code.insts[block.range()].last();
        let follows_terminator = previous.is_some_and(|inst| inst.is(InstFlags::TERMINATOR));
        let is_terminator = info.is(OpcodeFlags::TERMINATOR)
            || info.is(OpcodeFlags::UNKNOWN) && (follows_terminator || has(InstTraits::NAMES_BLOCK))
            || has(InstTraits::IN_BUNDLE) && follows_terminator;
        if follows_terminator && !is_terminator {
            return malformed(Culprit::Inst(id), format_args!("{} follows the block's terminator", info.name));
        }
        let opens_pad = previous.is_none() && self.landing_pads.last() == Some(&true);
        let is_opaque = info.is(OpcodeFlags::CALL | OpcodeFlags::SIDE_EFFECTS);
        let unfoldable =
            InstTraits::OPENS_BUNDLE | InstTraits::IN_BUNDLE | InstTraits::UNIQUE | InstTraits::TARGET_FLAGS;
        let mut flags = InstFlags::empty();
        flags.set(InstFlags::TERMINATOR, is_terminator);
        flags.set(InstFlags::FREE, info.is(OpcodeFlags::FREE));
        flags.set(InstFlags::CHEAP, info.is(OpcodeFlags::CHEAP));
        flags.set(InstFlags::GLUED, has(InstTraits::IN_BUNDLE));
        flags.set(InstFlags::STACK_OBJECT, has(InstTraits::STACK_OBJECT));
        flags.set(InstFlags::OFF_FRAME, has(InstTraits::OFF_FRAME) && !is_opaque);
        flags.set(InstFlags::LEADING, opens_pad && info.name == "EH_LABEL");
        flags.set(InstFlags::NO_FOLD, has(unfoldable));
        Ok(flags)
    }
}

fn copy_flags(id: InstId, info: &OpcodeInfo, operands: &[Operand]) -> Built<InstFlags> {
    match operands {
        [to, from] if to.writes() && !from.writes() => Ok(InstFlags::COPY),
        [to, from, ..] if to.writes() && !from.writes() => Ok(InstFlags::COPY | InstFlags::NO_FOLD),
        _ => malformed(Culprit::Inst(id), format_args!("{} needs a destination and a source register", info.name)),
    }
}

/// `%1 = SUBREG_TO_REG 0, %0, %subreg.low` is the copy `undef %1.low = COPY %0`, as a coalescer would have it.
fn widening_flags(id: InstId, info: &OpcodeInfo, part: Option<SubIndex>, operands: &mut [Operand]) -> Built<InstFlags> {
    match (part, &mut *operands) {
        (Some(part), [to, _]) if to.value().is_some() && to.sub == SubIndex::WHOLE => {
            to.sub = part;
            to.flags |= OperandFlags::UNDEF;
            copy_flags(id, info, operands)
        }
        _ => Ok(InstFlags::empty()),
    }
}
