//! Keeps debug information true: tells the debugger where each source variable is after allocation.
//!
//! ```text
//! %1 = ADD ...              $r1 = ADD ...
//! DBG_VALUE %1, "sum"       DBG_VALUE $r1, "sum"
//!                           slot 0 = COPY $r1
//!                           DBG_VALUE slot 0, "sum"      added, as $r1 is about to be lost
//! CALL f                    CALL f
//! ```
//!
//! This reads the finished allocation, so debug information can never change the code.

mod follow;
mod holdings;
mod walker;

use super::dictionary::Dictionary;
use super::protocol::{Action, LocationKind, Reply, Words, operand_kind};
use crate::index::Span;
use crate::ir::lowering::Lowering;
use crate::ir::{Allocation, Block, Function, InstId, Place, Value};
use crate::target::SubIndex;

/// A register that a debug instruction names.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Named {
    Place(Place, SubIndex),
    /// A value that no real instruction has.
    Missing,
    /// A fixed register that the target's data lacks.
    Unknown,
}

/// A `DBG_VALUE`: from here on, some bits of a variable are computed from its operands.
#[derive(Clone, Debug)]
struct DebugValue {
    block: Block,
    /// The input instruction that follows it, perhaps in the next block.
    before: InstId,
    variable: u32,
    bits: Span,
    /// A number that it shares with those that say the same of another register. Only those with one operand have it.
    meaning: Option<u32>,
    /// Its entries of [`DebugInfo::operands`].
    operands: Span,
}

/// A function's debug instructions that name registers.
#[derive(Debug, Default)]
pub(super) struct DebugInfo {
    /// Whether variables must be followed from place to place. LLVM does that itself if it refers to instructions.
    follows_variables: bool,
    /// In the order of the code.
    values: Vec<DebugValue>,
    operands: Vec<Named>,
    /// The values that LLVM needs to find on entry to a block.
    phis: Vec<(Block, Named)>,
}

impl DebugValue {
    /// Whether one of the two ends what the other says.
    fn overlaps(&self, other: &Self) -> bool {
        self.variable == other.variable && self.bits.start < other.bits.end && other.bits.start < self.bits.end
    }
}

impl Named {
    fn read(names: &Dictionary, words: &mut Words) -> Self {
        let (word, number) = (words.word(), words.word());
        match (word & 7, names.sub(word >> 8)) {
            (operand_kind::VALUE, Ok(sub)) if number != u32::MAX => Self::Place(Place::Value(Value(number)), sub),
            (operand_kind::VALUE, _) => Self::Missing,
            _ => names.reg(number).map_or(Self::Unknown, |reg| Self::Place(Place::Reg(reg), SubIndex::WHOLE)),
        }
    }

    /// The same part of what is now in `place`.
    fn moved_to(self, place: Option<Place>) -> Self {
        match (self, place) {
            (Self::Place(_, sub), Some(place)) => Self::Place(place, sub),
            (Self::Unknown, _) => self,
            _ => Self::Missing,
        }
    }

    /// Three words: the kind of place, its number, and an offset in bytes.
    fn write(self, names: &Dictionary, out: &mut Reply) {
        let found = match self {
            Self::Place(Place::Reg(reg), sub) => {
                names.target.sub_reg(reg, sub).map(|part| (LocationKind::Register, names.reg_number(part), 0))
            }
            Self::Place(Place::Slot(slot), sub) => {
                let offset = names.target.sub_index(sub).offset_bits;
                offset.is_multiple_of(8).then_some((LocationKind::Slot, slot.0, offset / 8))
            }
            Self::Unknown => Some((LocationKind::Unchanged, 0, 0)),
            _ => None,
        };
        let (kind, number, offset) = found.unwrap_or((LocationKind::None, 0, 0));
        out.words([kind as u32, number, offset.into()]);
    }
}

impl DebugInfo {
    /// Reads the end of a `FUNCTION` message.
    pub fn read(names: &Dictionary, words: &mut Words) -> Self {
        let mut info = Self { follows_variables: words.word() != 0, ..Self::default() };
        for _ in 0..words.word() {
            let (block, before, variable) = (Block(words.word()), InstId(words.word()), words.word());
            let bits = Span { start: words.word(), end: words.word() };
            let meaning = Some(words.word()).filter(|&meaning| meaning != u32::MAX && info.follows_variables);
            let first = info.operands.len();
            info.operands.extend((0..words.word()).map(|_| Named::read(names, words)));
            let operands = Span::new(first, info.operands.len());
            info.values.push(DebugValue { block, before, variable, bits, meaning, operands });
        }
        info.phis = (0..words.word()).map(|_| (Block(words.word()), Named::read(names, words))).collect();
        info
    }
}

/// A new debug value: a copy of an original, with another place.
#[derive(Clone, Copy, Debug)]
pub(super) struct Change {
    /// How many of the block's allocated instructions precede it.
    offset: usize,
    original: u32,
    place: Named,
}

/// Where the debug instructions find their operands after allocation.
pub(super) struct Locations<'a> {
    info: &'a DebugInfo,
    /// For each debug value, whether it says anything new.
    is_needed: Vec<bool>,
    /// Parallel to [`DebugInfo::operands`].
    operands: Vec<Named>,
    phis: Vec<Named>,
    /// Per block, in their order. Empty for a function without debug values.
    changes: Vec<Vec<Change>>,
}

impl<'a> Locations<'a> {
    pub fn find(function: &Function, allocation: &Allocation, lowering: &Lowering, info: &'a DebugInfo) -> Self {
        let mut found = Self {
            info,
            is_needed: vec![true; info.values.len()],
            operands: vec![Named::Missing; info.operands.len()],
            phis: vec![Named::Missing; info.phis.len()],
            changes: Vec::new(),
        };
        if !info.operands.is_empty() || !info.phis.is_empty() {
            follow::follow(function, allocation, lowering, &mut found);
        }
        found
    }

    /// The new debug values of `block`.
    pub fn changes(&self, block: Block) -> &[Change] {
        self.changes.get(block.index()).map_or(&[], Vec::as_slice)
    }

    /// Takes from `changes` those that precede the block's instruction number `offset`, and writes them as actions.
    #[inline]
    pub fn write_changes(&self, changes: &mut &[Change], offset: usize, names: &Dictionary, out: &mut Reply) {
        while let [change, rest @ ..] = *changes
            && change.offset <= offset
        {
            *changes = rest;
            out.words([Action::Describe as u32, change.original]);
            change.place.write(names, out);
        }
    }

    /// Writes what becomes of the input's debug values and debug PHIs.
    pub fn write_originals(&self, names: &Dictionary, out: &mut Reply) {
        for (value, &is_needed) in self.info.values.iter().zip(&self.is_needed) {
            out.word(is_needed.into());
            let operands = if is_needed { &self.operands[value.operands.range()] } else { &[] };
            operands.iter().for_each(|operand| operand.write(names, out));
        }
        self.phis.iter().for_each(|phi| phi.write(names, out));
    }
}
