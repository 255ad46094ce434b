//! What each opcode demands of its operands, decoded when first asked for.

use std::hash::BuildHasher;
use std::sync::atomic::{AtomicU16, Ordering};
use std::sync::{Mutex, OnceLock, PoisonError};

use bitflags::bitflags;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::lazy::LazyTable;
use super::text::{Lines, Words, known, number};
use super::{ClassId, Encoding, Fold, Opcode, Reg, Target};

bitflags! {
    /// Facts about an opcode. All but the last four are LLVM's.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct OpcodeFlags: u32 {
        /// Belongs to the group of instructions that ends a block.
        const TERMINATOR = 1;
        /// Any kind of branch.
        const BRANCH = 1 << 1;
        /// A branch to a computed address.
        const INDIRECT = 1 << 2;
        /// Control never falls through it.
        const BARRIER = 1 << 3;
        /// A call, or with `RETURN` a tail call.
        const CALL = 1 << 4;
        /// Leaves the function.
        const RETURN = 1 << 5;
        /// A candidate for rematerialisation; a load qualifies only if its memory never changes.
        const REMAT = 1 << 6;
        /// No dearer than a copy.
        const CHEAP = 1 << 7;
        /// May read memory.
        const LOAD = 1 << 8;
        /// May write memory.
        const STORE = 1 << 9;
        /// Has effects that its operands do not show.
        const SIDE_EFFECTS = 1 << 10;
        /// May raise a floating-point exception, unless the instruction is marked `nofpexcept`.
        const FP_EXCEPTION = 1 << 11;
        /// Has operands that can be swapped, perhaps only by changing the opcode or an immediate.
        const COMMUTABLE = 1 << 12;
        /// A plain load that can become another instruction's memory operand.
        const FOLDABLE_LOAD = 1 << 13;
        /// Must not be repeated.
        const NOT_DUPLICABLE = 1 << 14;
        /// Takes more operands than it describes.
        const VARIADIC = 1 << 15;
        /// Sets a register to an immediate.
        const MOVE_IMMEDIATE = 1 << 16;
        /// Emits no code.
        const META = 1 << 17;
        /// Its registers obey a rule that classes do not express, so LLVM never renames them.
        const EXTRA_CONSTRAINTS = 1 << 18;
        /// Emits no code, or is a plain unconditional jump: the cost model does not count it.
        const FREE = 1 << 19;
        /// A plain unconditional jump.
        const JUMP = 1 << 20;
        /// Not in the data: see [`Target::unknown_opcode`].
        const UNKNOWN = 1 << 21;
        /// A plain load or store that some class is spilled with, on some processor.
        const SPILL_CODE = 1 << 22;
    }
}

/// What stands at one operand position.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct OperandInfo {
    /// The class that a register here must belong to.
    pub class: Option<ClassId>,
    /// The position that must have the same register. Set on both the definition and the use.
    pub tied: Option<u8>,
    /// Whether it is written before the uses are read.
    pub early_clobber: bool,
    /// Whether it is part of a condition under which the instruction runs.
    pub predicate: bool,
    /// Whether it is part of an address. Not every target says.
    pub address: bool,
    /// Whether it is the factor of an x86 address's index, which has no bearing on the size.
    pub scale: bool,
}

impl OperandInfo {
    /// Whether a number here bears on the instruction's size.
    #[inline]
    pub(crate) fn decides_encoding(self) -> bool {
        !self.predicate && !self.scale
    }
}

/// An instruction with the same result that leaves the fixed registers alone.
#[derive(Clone, Copy, Debug)]
pub struct QuietForm {
    /// Its opcode.
    pub opcode: Opcode,
    /// Its MIR after the `=`, such as `MOV32ri 0`.
    pub text: &'static str,
}

/// An opcode.
#[derive(Debug, Default)]
pub struct OpcodeInfo {
    /// Its name in MIR.
    pub name: &'static str,
    /// What kind of instruction it is.
    pub flags: OpcodeFlags,
    /// How many of the first operands are definitions.
    pub defs: u8,
    /// Its size as LLVM states it; 0 for most pseudo-instructions. On x86, without prefix or address.
    pub bytes: u8,
    /// The explicit operands, by position.
    pub operands: Vec<OperandInfo>,
    /// The fixed registers that it always writes.
    pub implicit_defs: Vec<Reg>,
    /// The fixed registers that it always reads.
    pub implicit_uses: Vec<Reg>,
    /// Two positions whose registers can be swapped with no other change.
    pub commute: Option<(u8, u8)>,
    /// Two positions that make one access if their registers are the two halves of a pair, in this order.
    pub pair: Option<(u8, u8)>,
    /// What to repeat in its place where its implicit definitions are live.
    pub quiet: Option<QuietForm>,
    /// Other opcodes with the same meaning and operands, but other classes.
    pub alternatives: Vec<Opcode>,
    pub(super) encoding_words: &'static str,
    pub(super) encoding: OnceLock<Encoding>,
    pub(super) folds: OnceLock<Vec<Fold>>,
}

impl OpcodeInfo {
    /// Whether it has any of `flags`.
    #[inline]
    pub fn is(&self, flags: OpcodeFlags) -> bool {
        self.flags.intersects(flags)
    }

    /// What stands at `position`; unconstrained past the explicit operands.
    #[inline]
    pub fn operand(&self, position: usize) -> OperandInfo {
        self.operands.get(position).copied().unwrap_or_default()
    }
}

const RECENT_SLOTS: usize = 8192;
const MAX_UNKNOWN: usize = 4096;

/// Sorted names, each pointing at a shape that many opcodes share.
pub(super) struct OpcodeTable {
    names: Lines,
    shapes: Lines,
    decoded: LazyTable<Box<OpcodeInfo>>,
    /// The last opcode found for each hash of a name, which saves the binary search.
    recent: Box<[AtomicU16]>,
    unknown: Mutex<FxHashMap<&'static str, Opcode>>,
}

impl OpcodeTable {
    pub fn new(names: &'static str, shapes: &'static str) -> Self {
        let names = Lines::new(names);
        Self {
            decoded: LazyTable::new(names.len() + MAX_UNKNOWN),
            names,
            shapes: Lines::new(shapes),
            recent: (0..RECENT_SLOTS).map(|_| AtomicU16::new(0)).collect(),
            unknown: Mutex::default(),
        }
    }

    pub fn find(&self, name: &str) -> Option<Opcode> {
        self.names.find(name).map(Opcode::new)
    }
}

impl Target {
    /// How many opcodes the data describes. Unknown ones, as they are met, are numbered after them.
    pub fn opcode_count(&self) -> usize {
        self.opcodes.names.len()
    }

    /// The facts about `opcode`.
    #[inline]
    pub fn opcode(&self, opcode: Opcode) -> &OpcodeInfo {
        self.opcodes.decoded.get_or_init(opcode.index(), || Box::new(self.decode_opcode(opcode)))
    }

    /// The opcode that MIR calls `name`.
    #[inline]
    pub fn opcode_by_name(&self, name: &str) -> Option<Opcode> {
        let recent = &self.opcodes.recent[FxBuildHasher.hash_one(name) as usize % RECENT_SLOTS];
        let guess = Opcode(recent.load(Ordering::Relaxed));
        if self.opcode(guess).name == name {
            return Some(guess);
        }
        self.opcodes.find(name).inspect(|opcode| recent.store(opcode.0, Ordering::Relaxed))
    }

    /// Whether the symbol of a call with this opcode is the code that runs, and not where its address lies.
    pub(crate) fn is_direct_call(&self, opcode: Opcode) -> bool {
        let info = self.opcode(opcode);
        let loads_address = info.is(OpcodeFlags::LOAD) && info.operands.iter().any(|operand| operand.address);
        !loads_address && self.settings().is_direct_call(opcode)
    }

    /// `COPY`.
    #[inline]
    pub fn copy_opcode(&self) -> Opcode {
        self.copy
    }

    /// An opcode for a name that the data lacks, such as one from another LLVM version. It has side
    /// effects and describes no operands, so its values must keep their declared classes.
    /// `None` once 4,096 such names have been seen.
    pub(crate) fn unknown_opcode(&self, name: &str) -> Option<Opcode> {
        let mut unknown = self.opcodes.unknown.lock().unwrap_or_else(PoisonError::into_inner);
        if unknown.contains_key(name) || unknown.len() == MAX_UNKNOWN {
            return unknown.get(name).copied();
        }
        let name: &'static str = name.to_owned().leak();
        let opcode = Opcode::new(self.opcode_count() + unknown.len());
        let flags = OpcodeFlags::UNKNOWN | OpcodeFlags::SIDE_EFFECTS | OpcodeFlags::VARIADIC;
        self.opcodes.decoded.get_or_init(opcode.index(), || Box::new(OpcodeInfo { name, flags, ..Default::default() }));
        unknown.insert(name, opcode);
        Some(opcode)
    }

    pub(super) fn known_opcode(&self, name: &str) -> Opcode {
        known(self.opcodes.find(name), name)
    }

    fn decode_opcode(&self, opcode: Opcode) -> OpcodeInfo {
        let mut line = self.opcodes.names.get(opcode.index());
        let mut info = OpcodeInfo { name: line.word(), ..Default::default() };
        let shape = self.opcodes.shapes.get(line.number());
        for word in shape.chain(self.named("amend", info.name).unwrap_or_default()) {
            self.decode_shape_word(word, &mut info);
        }
        if info.is(OpcodeFlags::META | OpcodeFlags::JUMP) {
            info.flags |= OpcodeFlags::FREE;
        }
        let quiet = |form: Words| QuietForm { opcode: self.known_opcode({ form }.word()), text: form.0 };
        info.quiet = self.named("quiet", info.name).map(quiet);
        info
    }

    fn decode_shape_word(&self, word: &'static str, info: &mut OpcodeInfo) {
        let Some((key, value)) = word.split_once('=') else {
            return info.flags |= known(OpcodeFlags::from_name(word), word);
        };
        let items = value.split(',');
        match key {
            "defs" => info.defs = number(value),
            "bytes" => info.bytes = number(value),
            "encoding" => info.encoding_words = value,
            "not" => info.flags -= known(OpcodeFlags::from_name(value), value),
            "operands" => items.for_each(|item| self.decode_operand(item, &mut info.operands)),
            "writes" => info.implicit_defs = items.map(|name| self.known_reg(name)).collect(),
            "reads" => info.implicit_uses = items.map(|name| self.known_reg(name)).collect(),
            "commute" => info.commute = value.split_once(',').map(|(a, b)| (number(a), number(b))),
            "pair" => info.pair = value.split_once(',').map(|(a, b)| (number(a), number(b))),
            "alternatives" => info.alternatives = items.map(|name| self.known_opcode(name)).collect(),
            _ => known(None, key),
        }
    }

    fn decode_operand(&self, item: &str, operands: &mut Vec<OperandInfo>) {
        let mut parts = item.split(':');
        let class = parts.next().filter(|&name| name != "-").map(|name| self.known_class(name));
        let mut operand = OperandInfo { class, ..Default::default() };
        for mark in parts {
            match mark {
                "e" => operand.early_clobber = true,
                "p" => operand.predicate = true,
                "s" => operand.scale = true,
                "a" => operand.address = true,
                _ => {
                    let def: u8 = number(mark);
                    operand.tied = Some(def);
                    operands[usize::from(def)].tied = Some(operands.len() as u8);
                }
            }
        }
        operands.push(operand);
    }
}
