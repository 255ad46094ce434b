//! Tells the builder what one line's tokens say.

use super::body::{Body, Mention};
use super::context::Context;
use super::cursor::offset_in;
use super::error::{Read, fail, malformed};
use super::header;
use super::lex::{Kind, Line, Marks, Register};
use super::memory::Accesses;
use super::parsed::{InstText, MaskText, OperandText};
use super::spillable::Spillable;
use crate::ir::{Call, FunctionBuilder, InstId, InstSpec, InstTraits, OperandFlags, OperandSpec, Place, Value};
use crate::target::{ClassId, Opcode, OpcodeFlags, OpcodeInfo, SubIndex, Target, Units};

/// What a line's operands show besides registers.
#[derive(Default)]
struct Seen<'a> {
    mask: Option<MaskText>,
    symbol: Option<&'a str>,
    immediate: Option<i32>,
    traits: InstTraits,
}

impl<'a> Body<'a> {
    pub(super) fn instruction(&mut self, context: &Context<'a>, line: &Line<'a>) -> Read<()> {
        if line.operands.len() > FunctionBuilder::MAX_OPERANDS {
            let detail = format_args!("an instruction may have at most {} operands", FunctionBuilder::MAX_OPERANDS);
            return fail(line.span.start as usize, "too many operands", detail);
        }
        let opcode = context.opcode(line)?;
        let info = context.target.opcode(opcode);
        // A bundle's header only sums up its members' operands, and is made anew when written.
        let seen = if line.opcode == "BUNDLE" { Seen::default() } else { self.operands(context, line, info)? };
        let Accesses { loads, stores } =
            if line.memory.is_empty() { Accesses::default() } else { Accesses::of(line.memory) };
        let spec = InstSpec {
            opcode,
            traits: self.traits(context, line, info, seen.traits),
            call: seen.mask.map(|mask| self.call(context, opcode, mask, &seen)),
            immediate: seen.immediate,
            loads,
            stores,
            steady_load: if (loads, stores) == (1, 0) { context.steady_load(line) } else { None },
            widens: if line.opcode == "SUBREG_TO_REG" { widened_part(context, line)? } else { None },
        };
        let (operands_end, has_arguments) = (line.operands_end as u32, line.has_arguments());
        self.text.insts.push(InstText { span: line.span, operands_end, has_arguments });
        self.is_in_bundle |= line.opens_bundle;
        self.builder.instruction(spec).map(drop).or_else(|error| self.text.fault(context.document, &[], *error))
    }

    #[inline]
    fn operands(&mut self, context: &Context<'a>, line: &Line<'a>, info: &OpcodeInfo) -> Read<Seen<'a>> {
        let (mut seen, is_assembly, mut class) = (Seen::default(), line.opcode.starts_with("INLINEASM"), None);
        let spillable = if info.is(OpcodeFlags::VARIADIC) { Spillable::of(line, context.target) } else { None };
        for (position, token) in line.operands.iter().enumerate() {
            match token.kind {
                Kind::Register(ref register) => {
                    let class = class.filter(|_| !register.marks.contains(Marks::IMPLICIT));
                    let mut operand = self.register(context, register, position, class)?;
                    if spillable.is_some_and(|it| it.includes(line, &operand, self.builder.pending_operands())) {
                        operand.flags |= OperandFlags::SPILLABLE;
                    }
                    self.builder.operand(operand);
                    self.text.operands.push(OperandText { span: token.span, marks: register.marks });
                }
                Kind::Immediate(number) => {
                    if is_assembly {
                        class = commented_class(context.target, &context.document[token.span.range()]);
                    }
                    if info.operand(position).decides_encoding() {
                        seen.immediate = number;
                    }
                }
                Kind::Block(number) | Kind::JumpTable(number) => {
                    let (inst, is_table) =
                        (InstId::new(self.text.insts.len()), matches!(token.kind, Kind::JumpTable(_)));
                    self.mentions.push(Mention { inst, number, is_table, at: token.span.start });
                    if !is_table {
                        seen.traits |= InstTraits::NAMES_BLOCK;
                    }
                }
                Kind::Stack(_) | Kind::FixedStack => seen.traits |= InstTraits::STACK_OBJECT,
                Kind::PoolEntry if context.header.has_opaque_constant => seen.traits |= InstTraits::OPAQUE_CONSTANT,
                Kind::Symbol(name) => seen.symbol = seen.symbol.or(Some(name)),
                Kind::Mask(_) | Kind::CustomMask => {
                    let earlier = seen.mask.map_or(Units::NONE, |mask| mask.clobbers);
                    seen.mask = Some(MaskText { span: token.span, clobbers: earlier | context.clobbers(token)? });
                }
                Kind::PoolEntry | Kind::Other => {}
            }
        }
        Ok(seen)
    }

    /// Until all values are known, a value is an entry of the register table.
    #[inline]
    fn register(
        &mut self,
        context: &Context,
        register: &Register<'a>,
        position: usize,
        class: Option<ClassId>,
    ) -> Read<OperandSpec> {
        let Register { marks, name, tied, .. } = *register;
        let mut flags = OperandFlags::empty();
        flags.set(OperandFlags::DEF, marks.contains(Marks::DEF));
        flags.set(OperandFlags::UNDEF, marks.contains(Marks::UNDEF));
        flags.set(OperandFlags::IMPLICIT, marks.contains(Marks::IMPLICIT));
        flags.set(OperandFlags::EARLY, marks.contains(Marks::EARLY));
        let at = || offset_in(context.document, name);
        let place = if register.is_virtual {
            let entry = self.values.mention(name);
            if !register.class.is_empty() {
                self.values.declare(entry, register.class, context.target, at())?;
            }
            Place::Value(Value(entry))
        } else if register.sub.is_empty() {
            Place::Reg(header::register(context.document, name, context.target)?)
        } else {
            return malformed(at(), format_args!("${name} is a physical register, so it takes no sub-register index"));
        };
        let sub = if register.sub.is_empty() { SubIndex::WHOLE } else { context.sub_index(register.sub)? };
        let (is_dead, tied_to) = (marks.contains(Marks::DEAD), tied.map(|tied| tied.try_into().unwrap_or(u16::MAX)));
        Ok(OperandSpec { position, place, sub, flags, is_dead, tied_to, class })
    }

    #[inline]
    fn traits(&mut self, context: &Context, line: &Line, info: &OpcodeInfo, mut traits: InstTraits) -> InstTraits {
        traits.set(InstTraits::UNIQUE, line.is_unique);
        traits.set(InstTraits::TARGET_FLAGS, line.has_target_flags);
        traits.set(InstTraits::NO_EXCEPTION, line.raises_no_exception);
        traits.set(InstTraits::MEMORY, !line.memory.is_empty());
        traits.set(InstTraits::OPENS_BUNDLE, line.opens_bundle);
        traits.set(InstTraits::IN_BUNDLE, self.is_in_bundle);
        let uses_frame = traits.contains(InstTraits::STACK_OBJECT) || info.is(OpcodeFlags::CALL);
        if uses_frame && self.framed_blocks != 1 {
            self.framed_blocks = self.text.blocks.len();
        }
        if ![1, self.text.blocks.len()].contains(&self.framed_blocks) && !line.memory.is_empty() {
            traits.set(InstTraits::OFF_FRAME, context.pointers.are_off_frame(line.memory));
        }
        traits
    }

    fn call(&mut self, context: &Context, opcode: Opcode, mask: MaskText, seen: &Seen) -> Call {
        let clobbers = context.dynamic_mask(mask, self.builder.pending_operands());
        let mut call = context.call(clobbers, seen.symbol.filter(|_| context.target.is_direct_call(opcode)));
        // A mask beside a block is `__builtin_setjmp`, and the block is where it returns again.
        call.returns_twice |= seen.traits.contains(InstTraits::NAMES_BLOCK);
        self.text.masks.push(mask);
        self.makes_calls |= !context.target.opcode(opcode).is(OpcodeFlags::RETURN);
        call
    }
}

/// Each group of an assembly statement's operands follows a flag word, whose class LLVM spells out
/// in a comment. Unlike the number in the word, the name is the same in every version.
fn commented_class(target: &Target, word: &str) -> Option<ClassId> {
    let constraint = word.split_once("/* reg")?.1.split(' ').next()?;
    target.class_by_name(&constraint.split_once(':')?.1.to_ascii_lowercase())
}

fn widened_part(context: &Context, line: &Line) -> Read<Option<SubIndex>> {
    let name = line.operands.iter().find_map(|token| context.document[token.span.range()].strip_prefix("%subreg."));
    name.map(|name| context.sub_index(name)).transpose()
}
