//! Turns one line's tokens into an [`Inst`] and its operands, and works out what allocation may do with it.

use std::sync::Arc;

use memchr::memmem;

use super::body::{Body, Mention};
use super::cursor::offset_in;
use super::error::{Read, fail, malformed, still_ssa};
use super::header::{self, Header};
use super::lex::{Kind, Line, Marks, Register, Token};
use super::memory::{Accesses, SteadyLoad};
use super::parsed::{InstText, OperandText};
use super::symbols::{self, Symbols};
use crate::index::Span;
use crate::ir::{Call, CallId, Inst, InstFlags, InstId, Operand, OperandFlags, Place, Value, ValueInfo};
use crate::target::{ClassId, Machine, Opcode, OpcodeFlags, OpcodeInfo, SubIndex, Target, Units};

/// The C library's functions that return twice, for files that declare nothing.
const RETURNING_TWICE: [&str; 7] = ["setjmp", "_setjmp", "sigsetjmp", "__sigsetjmp", "savectx", "vfork", "getcontext"];

/// What every instruction of a function is read against.
pub(super) struct Context<'a> {
    pub document: &'a str,
    pub target: &'static Target,
    pub header: &'a Header,
    symbols: &'a Symbols,
    machine: Arc<Machine>,
    /// A tail call's arguments may replace incoming ones that the header calls immutable.
    overwrites_arguments: bool,
}

impl<'a> Context<'a> {
    pub fn new(document: &'a str, machine: &Arc<Machine>, header: &'a Header, symbols: &'a Symbols) -> Self {
        let overwrites_arguments = header.frame.has_tail_call
            && !header.frame.immutable_objects.is_empty()
            && memmem::find(document.as_bytes(), b"into %fixed-stack").is_some();
        Self { document, target: machine.target(), header, symbols, machine: machine.clone(), overwrites_arguments }
    }

    #[inline]
    fn opcode(&self, line: &Line) -> Read<Opcode> {
        let (name, at) = (line.opcode, line.span.start as usize);
        if matches!(name, "PHI" | "REG_SEQUENCE" | "INSERT_SUBREG" | "EXTRACT_SUBREG") || name.starts_with("G_") {
            return still_ssa(at, format_args!("it has {name}"));
        }
        let may_be_unlisted = || self.header.is_from_older_llvm || !self.target.dialect().lists_every_opcode;
        let unlisted = || may_be_unlisted().then(|| self.target.unknown_opcode(name))?;
        match self.target.opcode_by_name(name).or_else(unlisted) {
            Some(opcode) => Ok(opcode),
            None => fail(at, "unknown opcode", format_args!("{} has no opcode {name}", self.target.name())),
        }
    }

    fn sub_index(&self, name: &str) -> Read<SubIndex> {
        match self.target.sub_index_by_name(name) {
            Some(sub) => Ok(sub),
            None => {
                let detail = format_args!("{} has no sub-register `{name}`", self.target.name());
                fail(offset_in(self.document, name), "unknown sub-register", detail)
            }
        }
    }

    fn clobbers(&self, token: &Token) -> Read<Units> {
        let text = &self.document[token.span.range()];
        let Kind::Mask(name) = token.kind else {
            return Ok(self.target.custom_mask(&header::registers_in(self.document, text, self.target)?));
        };
        match self.target.mask_by_name(name) {
            Some(clobbers) => Ok(clobbers),
            None => {
                let detail = format_args!("`{name}` is neither an operand nor a call mask of {}", self.target.name());
                fail(token.span.start as usize, "unknown call mask", detail)
            }
        }
    }

    fn call(&self, clobbers: Units, symbol: Option<&str>) -> Call {
        let callee: Option<Box<str>> = symbol.map(|symbol| symbols::decode(symbol).into());
        let returns_twice = match &callee {
            Some(callee) => self.symbols.returns_twice(callee) || RETURNING_TWICE.contains(&&**callee),
            None => self.header.calls_returns_twice,
        };
        Call { clobbers, callee, returns_twice }
    }

    fn steady_load(&self, line: &Line) -> Option<SteadyLoad> {
        let is_immutable =
            |id| !self.overwrites_arguments && self.header.frame.immutable_objects.binary_search(&id).is_ok();
        SteadyLoad::of(line.memory).filter(|load| load.fixed_object.is_none_or(is_immutable))
    }
}

/// What a line's operands show besides registers.
#[derive(Default)]
struct Seen<'a> {
    clobbers: Option<Units>,
    symbol: Option<&'a str>,
    immediate: Option<Option<i32>>,
    names_frame: bool,
    names_pool: bool,
    names_block: bool,
    has_ties: bool,
}

impl<'a> Body<'a> {
    pub(super) fn instruction(&mut self, context: &Context<'a>, line: &Line<'a>) -> Read<()> {
        let opcode = context.opcode(line)?;
        let info = context.target.opcode(opcode);
        let first = self.code.operands.len();
        // A bundle's header only sums up its members' operands, and is made anew when written.
        let seen = if line.opcode == "BUNDLE" { Seen::default() } else { self.operands(context, line, info)? };
        self.refine_operands(context, line, info, &seen, first)?;
        let Accesses { loads, stores } =
            if line.memory.is_empty() { Accesses::default() } else { Accesses::of(line.memory) };
        let call = seen.clobbers.map(|clobbers| {
            let is_direct = !info.is(OpcodeFlags::LOAD) || !info.operands.iter().any(|operand| operand.address);
            self.calls.push(context.call(clobbers, seen.symbol.filter(|_| is_direct)));
            self.makes_calls |= !info.is(OpcodeFlags::RETURN);
            CallId::new(self.calls.len() - 1)
        });
        let flags = self.flags(context, line, info, &seen, first)?;
        let operands = Span::new(first, self.code.operands.len());
        let immediate = seen.immediate.flatten().filter(|_| !seen.names_frame);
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
                Kind::Immediate(number) if !info.operand(position).predicate => {
                    seen.immediate = seen.immediate.or(Some(number));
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
                    seen.clobbers = Some(seen.clobbers.unwrap_or_default() | context.clobbers(token)?);
                }
                Kind::Immediate(_) | Kind::Other => {}
            }
        }
        Ok(seen)
    }

    /// Until [`resolve_values`], a value is an entry of the register table and its class is the opcode's demand.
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

/// Each group of an assembly statement's operands follows a flag word, whose class LLVM spells out
/// in a comment. Unlike the number in the word, the name is the same in every version.
fn constrain_assembly(context: &Context, line: &Line, operands: &mut [Operand]) {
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
fn tie(line: &Line, info: &OpcodeInfo, operands: &mut [Operand]) -> Read<()> {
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
fn tie_by_name(operands: &mut [Operand]) {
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
fn share_undef(operands: &mut [Operand]) {
    for index in 0..operands.len() {
        let Operand { place, .. } = operands[index];
        let discards = |other: &Operand| other.place == place && other.writes() && !other.reads();
        if operands[index].writes() && operands[index].reads() && operands.iter().any(discards) {
            operands[index].flags |= OperandFlags::UNDEF;
        }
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

/// `PURE` and the flags that depend on it. [`resolve_values`] may yet withdraw `FOLDABLE_LOAD`.
#[inline]
fn purity(
    context: &Context,
    line: &Line,
    info: &OpcodeInfo,
    seen: &Seen,
    operands: &[Operand],
    text: &[OperandText],
) -> InstFlags {
    const EFFECTS: OpcodeFlags = OpcodeFlags::SIDE_EFFECTS
        .union(OpcodeFlags::STORE)
        .union(OpcodeFlags::CALL)
        .union(OpcodeFlags::TERMINATOR)
        .union(OpcodeFlags::NOT_DUPLICABLE)
        .union(OpcodeFlags::VARIADIC)
        .union(OpcodeFlags::FREE);
    let impure = InstFlags::empty();
    let Some((result, others)) = operands.split_first() else { return impure };
    let is_whole_result = result.writes() && !result.reads() && result.position == 0 && result.value().is_some();
    let has_effects = info.is(EFFECTS) || info.is(OpcodeFlags::FP_EXCEPTION) && !line.raises_no_exception;
    let is_labelled = line.is_unique || seen.names_pool && context.header.has_opaque_constant;
    if !is_whole_result || has_effects || is_labelled || seen.has_ties || seen.clobbers.is_some() {
        return impure;
    }
    let is_harmless = |(operand, text): (&Operand, &OperandText)| match operand.reg() {
        Some(reg) if operand.writes() => text.marks.contains(Marks::DEAD) || context.machine.is_constant(reg),
        Some(reg) => context.machine.is_constant(reg),
        None => !operand.writes(),
    };
    if !others.iter().zip(&text[1..]).all(is_harmless) {
        return impure;
    }
    let mut flags = InstFlags::PURE;
    flags.set(InstFlags::REMAT, info.is(OpcodeFlags::REMAT));
    if info.is(OpcodeFlags::LOAD) || !line.memory.is_empty() {
        let Some(load) = context.steady_load(line) else { return impure };
        let has_fixed_address = others.iter().all(|operand| operand.reg().is_some() && !operand.writes());
        let is_plain = info.is(OpcodeFlags::FOLDABLE_LOAD) && result.sub == SubIndex::WHOLE && !line.has_target_flags;
        let is_like_slot = |class| is_like_slot(context.target, load, class);
        flags.set(InstFlags::FOLDABLE_LOAD, is_plain && has_fixed_address && result.class.is_some_and(is_like_slot));
    }
    flags
}

/// Whether the memory that `load` reads is as large and as aligned as a spill slot of `class`.
fn is_like_slot(target: &Target, load: SteadyLoad, class: ClassId) -> bool {
    let class = target.class(class);
    load.bytes == u32::from(class.spill_bytes) && load.align >= u32::from(class.spill_align)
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
