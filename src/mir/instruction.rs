//! Turns one line's tokens into an [`Inst`] and its operands, and works out what allocation may do with it.

use super::body::{Body, Mention};
use super::constraints::{constrain_assembly, share_undef, tie, tie_by_name};
use super::context::Context;
use super::cursor::offset_in;
use super::error::{Read, fail, malformed};
use super::header;
use super::lex::{Kind, Line, Marks, Register};
use super::memory::Accesses;
use super::parsed::{InstText, MaskText, OperandText};
use super::purity::purity;
use crate::index::Span;
use crate::ir::{CallId, Inst, InstFlags, InstId, Operand, OperandFlags, Place, Value};
use crate::target::{OpcodeFlags, OpcodeInfo, SubIndex, Units};

/// Operands are compared in pairs, here and in the allocator.
const MAX_OPERANDS: usize = 1024;

/// What a line's operands show besides registers.
#[derive(Default)]
pub(super) struct Seen<'a> {
    pub mask: Option<MaskText>,
    symbol: Option<&'a str>,
    immediate: Option<i32>,
    names_frame: bool,
    pub names_pool: bool,
    names_block: bool,
    pub has_ties: bool,
}

impl<'a> Body<'a> {
    pub(super) fn instruction(&mut self, context: &Context<'a>, line: &Line<'a>) -> Read<()> {
        if line.operands.len() > MAX_OPERANDS {
            let detail = format_args!("an instruction may have at most {MAX_OPERANDS} operands");
            return fail(line.span.start as usize, "too many operands", detail);
        }
        let opcode = context.opcode(line)?;
        let info = context.target.opcode(opcode);
        let first = self.code.operands.len();
        // A bundle's header only sums up its members' operands, and is made anew when written.
        let seen = if line.opcode == "BUNDLE" { Seen::default() } else { self.operands(context, line, info)? };
        self.refine_operands(context, line, info, &seen, first)?;
        let Accesses { loads, stores } =
            if line.memory.is_empty() { Accesses::default() } else { Accesses::of(line.memory) };
        let call = seen.mask.map(|mask| {
            let is_direct = !info.is(OpcodeFlags::LOAD) || !info.operands.iter().any(|operand| operand.address);
            let is_direct = is_direct && context.target.settings().is_direct_call(opcode);
            let clobbers = context.dynamic_mask(mask, &self.code.operands[first..]);
            self.text.masks.push(mask);
            let mut call = context.call(clobbers, seen.symbol.filter(|_| is_direct));
            // A mask beside a block is `__builtin_setjmp`, and the block is where it returns again.
            call.returns_twice |= seen.names_block;
            self.calls.push(call);
            self.makes_calls |= !info.is(OpcodeFlags::RETURN);
            CallId::new(self.calls.len() - 1)
        });
        let flags = self.flags(context, line, info, &seen, first)?;
        let operands = Span::new(first, self.code.operands.len());
        let immediate = seen.immediate;
        self.code.insts.push(Inst { opcode, flags, operands, call, immediate, loads, stores });
        let (operands_end, has_arguments) = (line.operands_end as u32, line.has_arguments());
        self.text.insts.push(InstText { span: line.span, operands_end, has_arguments });
        self.is_in_bundle |= line.opens_bundle;
        Ok(())
    }

    #[inline]
    fn operands(&mut self, context: &Context<'a>, line: &Line<'a>, info: &OpcodeInfo) -> Read<Seen<'a>> {
        let mut seen = Seen::default();
        for (position, token) in line.operands.iter().enumerate() {
            match token.kind {
                Kind::Register(ref register) => {
                    seen.has_ties |= register.tied.is_some() || info.operand(position).tied.is_some();
                    let operand = self.register(context, register, position, info)?;
                    self.code.operands.push(operand);
                    self.text.operands.push(OperandText { span: token.span, marks: register.marks });
                }
                Kind::Immediate(number) if !info.operand(position).predicate && !info.operand(position).scale => {
                    seen.immediate = number;
                }
                Kind::Block(number) | Kind::JumpTable(number) => {
                    let (inst, is_table) =
                        (InstId::new(self.code.insts.len()), matches!(token.kind, Kind::JumpTable(_)));
                    self.mentions.push(Mention { inst, number, is_table, at: token.span.start });
                    seen.names_block |= !is_table;
                }
                Kind::Stack(_) | Kind::FixedStack => seen.names_frame = true,
                Kind::PoolEntry => seen.names_pool = true,
                Kind::Symbol(name) => seen.symbol = seen.symbol.or(Some(name)),
                Kind::Mask(_) | Kind::CustomMask => {
                    let earlier = seen.mask.map_or(Units::NONE, |mask| mask.clobbers);
                    seen.mask = Some(MaskText { span: token.span, clobbers: earlier | context.clobbers(token)? });
                }
                Kind::Immediate(_) | Kind::Other => {}
            }
        }
        Ok(seen)
    }

    /// Until all values are known, a value is an entry of the register table and its class is the opcode's demand.
    #[inline]
    fn register(
        &mut self,
        context: &Context,
        register: &Register<'a>,
        position: usize,
        info: &OpcodeInfo,
    ) -> Read<Operand> {
        let Register { marks, name, .. } = *register;
        let described = if marks.contains(Marks::IMPLICIT) { Default::default() } else { info.operand(position) };
        let mut flags = OperandFlags::empty();
        flags.set(OperandFlags::DEF, marks.contains(Marks::DEF));
        flags.set(OperandFlags::UNDEF, marks.contains(Marks::UNDEF));
        flags.set(OperandFlags::IMPLICIT, marks.contains(Marks::IMPLICIT));
        flags.set(
            OperandFlags::EARLY,
            marks.contains(Marks::DEF) && (marks.contains(Marks::EARLY) || described.early_clobber),
        );
        let position = u8::try_from(position).unwrap_or(u8::MAX);
        let at = || offset_in(context.document, name);
        if !register.is_virtual {
            if !register.sub.is_empty() {
                return malformed(
                    at(),
                    format_args!("${name} is a physical register, so it takes no sub-register index"),
                );
            }
            let place = Place::Reg(header::register(context.document, name, context.target)?);
            return Ok(Operand { place, sub: SubIndex::WHOLE, flags, position, class: None });
        }
        let entry = self.values.mention(name);
        if !register.class.is_empty() {
            self.values.declare(entry, register.class, context.target, at())?;
        }
        let sub = if register.sub.is_empty() { SubIndex::WHOLE } else { context.sub_index(register.sub)? };
        Ok(Operand { place: Place::Value(Value(entry)), sub, flags, position, class: described.class })
    }

    /// Adds what concerns several operands at once. The instruction's own start at `first`.
    #[inline]
    fn refine_operands(
        &mut self,
        context: &Context,
        line: &Line,
        info: &OpcodeInfo,
        seen: &Seen,
        first: usize,
    ) -> Read<()> {
        let operands = &mut self.code.operands[first..];
        if line.opcode.starts_with("INLINEASM") {
            constrain_assembly(context, line, operands);
        }
        if seen.has_ties {
            tie(line, info, operands)?;
        }
        if info.is(OpcodeFlags::UNKNOWN) {
            tie_by_name(operands);
        }
        if operands.iter().any(|operand| operand.writes() && operand.reads()) {
            share_undef(operands);
        }
        Ok(())
    }

    #[inline]
    fn flags(
        &mut self,
        context: &Context,
        line: &Line,
        info: &OpcodeInfo,
        seen: &Seen,
        first: usize,
    ) -> Read<InstFlags> {
        let block = self.code.blocks.len() - 1;
        let previous = self.code.insts[self.code.blocks[block].start as usize..].last();
        let follows_terminator = previous.is_some_and(|inst| inst.is(InstFlags::TERMINATOR));
        let is_terminator = info.is(OpcodeFlags::TERMINATOR)
            || info.is(OpcodeFlags::UNKNOWN) && (follows_terminator || seen.names_block)
            || self.is_in_bundle && follows_terminator;
        if follows_terminator && !is_terminator {
            return malformed(line.span.start as usize, format_args!("{} follows the block's terminator", line.opcode));
        }
        let mut flags = InstFlags::empty();
        flags.set(InstFlags::TERMINATOR, is_terminator);
        flags.set(InstFlags::FREE, info.is(OpcodeFlags::FREE));
        flags.set(InstFlags::CHEAP, info.is(OpcodeFlags::CHEAP));
        flags.set(InstFlags::GLUED, self.is_in_bundle);
        flags.set(InstFlags::STACK_OBJECT, seen.names_frame);
        self.starts_with_frame |= block == 0 && (seen.names_frame || info.is(OpcodeFlags::CALL));
        if !self.starts_with_frame && !line.memory.is_empty() && !info.is(OpcodeFlags::CALL | OpcodeFlags::SIDE_EFFECTS)
        {
            flags.set(InstFlags::OFF_FRAME, context.pointers.are_off_frame(line.memory));
        }
        let opens_pad = previous.is_none() && self.text.blocks[block].is_landing_pad;
        flags.set(InstFlags::LEADING, opens_pad && line.opcode == "EH_LABEL");
        let is_bundled = self.is_in_bundle || line.opens_bundle;
        flags.set(InstFlags::NO_FOLD, is_bundled || line.is_unique || line.has_target_flags);
        let operands = &mut self.code.operands[first..];
        if is_bundled && operands.iter().any(|operand| operand.value().is_some()) {
            return Ok(flags);
        }
        Ok(flags
            | match line.opcode {
                "COPY" => copy_flags(line, operands)?,
                "SUBREG_TO_REG" => widening_flags(context, line, operands)?,
                "IMPLICIT_DEF" => InstFlags::IMPLICIT_DEF | InstFlags::FREE,
                _ => purity(context, line, info, seen, operands, &self.text.operands[first..]),
            })
    }
}

fn copy_flags(line: &Line, operands: &[Operand]) -> Read<InstFlags> {
    match operands {
        [to, from] if to.writes() && !from.writes() => Ok(InstFlags::COPY),
        [to, from, ..] if to.writes() && !from.writes() => Ok(InstFlags::COPY | InstFlags::NO_FOLD),
        _ => malformed(
            line.span.start as usize,
            format_args!("{} needs a destination and a source register", line.opcode),
        ),
    }
}

/// `%1 = SUBREG_TO_REG 0, %0, %subreg.low` is the copy `undef %1.low = COPY %0`, as a coalescer would have it.
fn widening_flags(context: &Context, line: &Line, operands: &mut [Operand]) -> Read<InstFlags> {
    let index = line.operands.iter().find_map(|token| context.document[token.span.range()].strip_prefix("%subreg."));
    match (index, &mut *operands) {
        (Some(index), [to, _]) if to.value().is_some() && to.sub == SubIndex::WHOLE => {
            to.sub = context.sub_index(index)?;
            to.flags |= OperandFlags::UNDEF;
            copy_flags(line, operands)
        }
        _ => Ok(InstFlags::empty()),
    }
}
