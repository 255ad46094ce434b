//! Reads a `FUNCTION` message into a [`Function`].

use super::dictionary::Dictionary;
use super::protocol::{Words, function_trait, inst_trait, operand_flag, operand_kind};
use super::variables::DebugInfo;
use crate::index::Span;
use crate::ir::{
    Block, BuildError, Call, Function, FunctionBuilder, Goal, InstId, InstSpec, InstTraits, OperandFlags, OperandSpec,
    Place, SteadyLoad, Value, ValueInfo,
};
use crate::pipeline::Status;
use crate::target::{Reg, Units};

/// Entering or leaving one of Windows' exception funclets destroys registers, which no instruction shows.
const LEFT_TO_LLVM: [(u32, &str); 3] = [
    (function_trait::UNOPTIMISED, "optnone"),
    (function_trait::BUNDLES, "bundles"),
    (function_trait::FUNCLETS, "exception funclets"),
];

/// What opens a `FUNCTION` message. It can be read whatever the target is.
pub(super) struct Heading {
    pub name: String,
    pub instructions: u32,
    traits: u32,
}

/// A function, and what else its edits depend on.
pub(super) struct Request {
    pub function: Function,
    pub debug: DebugInfo,
    /// Per block, its entries of `live_ins`, and whether it is a landing pad.
    blocks: Vec<(Span, bool)>,
    live_ins: Vec<Reg>,
}

impl Heading {
    pub fn read(words: &mut Words) -> Self {
        Self { name: words.text().into_owned(), traits: words.word(), instructions: words.word() }
    }

    fn has(&self, function_trait: u32) -> bool {
        self.traits & function_trait != 0
    }
}

fn refused(error: BuildError) -> Status {
    Status::failed(error.detail)
}

impl Request {
    /// Reads what follows `heading`.
    pub fn read(heading: &Heading, names: &Dictionary, mut words: Words) -> Result<Self, Status> {
        let (machine, local_bytes) = (names.machine(words.word())?, words.word());
        if let Some(&(_, reason)) = LEFT_TO_LLVM.iter().find(|(function_trait, _)| heading.has(*function_trait)) {
            return Err(Status::failed(reason));
        }
        let values = words.list().map(|class| Ok(ValueInfo { class: names.class(class)? }));
        let values = values.collect::<Result<_, Status>>()?;
        let mut builder = FunctionBuilder::new(machine);
        builder.reserve(heading.instructions as usize);
        let block_count = words.number();
        builder.reserve_blocks(block_count);
        let (mut blocks, mut live_ins, mut frequencies) = (Vec::with_capacity(block_count), Vec::new(), Vec::new());
        let profiled = heading.has(function_trait::PROFILED);
        for _ in 0..block_count {
            if profiled {
                frequencies.push((u64::from(words.word()) | u64::from(words.word()) << 32) as f64);
            }
            let (is_landing_pad, first) = (words.word() != 0, live_ins.len());
            let block = builder.block(is_landing_pad);
            for number in words.list() {
                live_ins.push(names.reg(number)?);
            }
            builder.live_in(names.target.units_of(live_ins[first..].iter().copied()));
            blocks.push((Span::new(first, live_ins.len()), is_landing_pad));
            for _ in 0..words.word() {
                builder.edge(block, Block(words.word()), words.word());
            }
            for _ in 0..words.word() {
                words = instruction(names, words, &mut builder)?;
            }
        }
        let [optsize, minsize, is_cold] =
            [function_trait::OPTIMISE_SIZE, function_trait::MINIMISE_SIZE, function_trait::COLD]
                .map(|it| heading.has(it));
        let function = Function {
            goal: Goal::of(optsize, minsize, is_cold),
            stated_frequencies: profiled.then_some(frequencies),
            profiled,
            local_bytes,
            ..builder.finish(heading.name.clone(), values).map_err(|error| refused(*error))?
        };
        Ok(Self { function, debug: DebugInfo::read(names, &mut words), blocks, live_ins })
    }

    /// The registers that the input declares to be live into `block`, and whether it is a landing pad.
    pub fn declared(&self, block: Block) -> (&[Reg], bool) {
        let (live_ins, is_landing_pad) = self.blocks[block.index()];
        (&self.live_ins[live_ins.range()], is_landing_pad)
    }
}

/// Gives the words after it.
fn instruction<'a>(
    names: &Dictionary,
    mut words: Words<'a>,
    builder: &mut FunctionBuilder,
) -> Result<Words<'a>, Status> {
    let head = words.word();
    let (mut spec, traits) = (InstSpec::new(names.opcode(head & 0xffff)?), head >> 16);
    let info = names.target.opcode(spec.opcode);
    spec.traits = InstTraits::from_bits_truncate(traits as u16);
    let (mut clobbers, mut symbol) = (None, None);
    for position in 0..words.number() {
        let word = words.word();
        match word & 7 {
            operand_kind::REGISTER => builder.operand(register(position, Place::Reg(names.reg(words.word())?), word)),
            operand_kind::VALUE => {
                let operand = register(position, Place::Value(Value(words.word())), word);
                builder.operand(OperandSpec { sub: names.sub(word >> 8 & 0xfff)?, ..operand });
            }
            kind @ (operand_kind::IMMEDIATE | operand_kind::WIDE_IMMEDIATE) => {
                let number = words.word();
                if position == 3 && info.name == "SUBREG_TO_REG" {
                    spec.widens = Some(names.sub(number)?);
                } else if info.operand(position).decides_encoding() {
                    spec.immediate = (kind == operand_kind::IMMEDIATE).then_some(number.cast_signed());
                }
            }
            operand_kind::BLOCK => {
                builder.name_block(InstId::new(builder.code().insts.len()), Block(words.word()));
                spec.traits |= InstTraits::NAMES_BLOCK;
            }
            operand_kind::MASK => *clobbers.get_or_insert(Units::NONE) |= names.mask(words.word()),
            operand_kind::SYMBOL => drop(symbol.get_or_insert(words.text())),
            _ => {}
        }
    }
    if spec.traits.contains(InstTraits::MEMORY) {
        [spec.loads, spec.stores] = [words.word(), words.word()].map(|count| count.try_into().unwrap_or(u8::MAX));
    }
    if traits & inst_trait::STEADY_LOAD != 0 {
        spec.steady_load = Some(SteadyLoad { bytes: words.word(), align: words.word() });
    }
    spec.call = clobbers.map(|clobbers| Call {
        clobbers,
        callee: symbol.filter(|_| names.target.is_direct_call(spec.opcode)).map(Box::from),
        // A mask beside a block is `__builtin_setjmp`, and the block is where it returns again.
        returns_twice: traits & inst_trait::RETURNS_TWICE != 0 || spec.traits.contains(InstTraits::NAMES_BLOCK),
    });
    builder.instruction(spec).map(|_| words).map_err(|error| refused(*error))
}

#[inline]
fn register(position: usize, place: Place, word: u32) -> OperandSpec {
    let flags = word >> 3 & 31;
    OperandSpec {
        is_dead: flags & operand_flag::DEAD != 0,
        tied_to: (word >> 20).checked_sub(1).map(|partner| partner as u16),
        ..OperandSpec::new(position, place, OperandFlags::from_bits_truncate((flags & !operand_flag::DEAD) as u8))
    }
}
