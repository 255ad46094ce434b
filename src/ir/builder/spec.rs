//! What a front end says about an instruction.

use bitflags::bitflags;

use crate::ir::{Call, OperandFlags, Place};
use crate::target::{ClassId, Opcode, SubIndex};

/// A register operand as the input has it.
#[derive(Clone, Copy, Debug)]
pub struct OperandSpec {
    /// Its position among all the instruction's operands, definitions first.
    pub position: usize,
    /// A value or a physical register.
    pub place: Place,
    /// The part of a value that is touched.
    pub sub: SubIndex,
    /// How it is touched. The builder adds `TIED`, and `EARLY` where the opcode demands it.
    pub flags: OperandFlags,
    /// Whether nothing reads what it writes.
    pub is_dead: bool,
    /// For a use, the position of the result that must share its register, if the opcode does not say so.
    pub tied_to: Option<u16>,
    /// The class that it demands, if the opcode does not say.
    pub class: Option<ClassId>,
}

impl OperandSpec {
    /// A whole register that only its opcode constrains.
    pub fn new(position: usize, place: Place, flags: OperandFlags) -> Self {
        Self { position, place, sub: SubIndex::WHOLE, flags, is_dead: false, tied_to: None, class: None }
    }
}

bitflags! {
    /// What holds of one instruction, beyond what holds of its opcode.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct InstTraits: u16 {
        /// It defines or names a label, or carries something else that must not be duplicated.
        const UNIQUE = 1;
        /// An operand has flags of the target's own, such as the kind of a relocation.
        const TARGET_FLAGS = 1 << 1;
        /// It raises no floating-point exception.
        const NO_EXCEPTION = 1 << 2;
        /// Its memory accesses are described.
        const MEMORY = 1 << 3;
        /// It names a stack object.
        const STACK_OBJECT = 1 << 4;
        /// All its memory accesses are known to miss the stack frame.
        const OFF_FRAME = 1 << 5;
        /// It names a constant that only the target understands.
        const OPAQUE_CONSTANT = 1 << 6;
        /// It names a block.
        const NAMES_BLOCK = 1 << 7;
        /// It is the first of a bundle.
        const OPENS_BUNDLE = 1 << 8;
        /// It is a later member of a bundle.
        const IN_BUNDLE = 1 << 9;
    }
}

/// A lone, unordered load that gives the same result wherever it is repeated.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SteadyLoad {
    /// The size read; zero if unknown.
    pub bytes: u32,
    /// The alignment of the address.
    pub align: u32,
}

/// An instruction without its register operands.
#[derive(Clone, Debug)]
pub struct InstSpec {
    /// The operation.
    pub opcode: Opcode,
    /// What else holds of it.
    pub traits: InstTraits,
    /// What it does to registers, if it has a call mask.
    pub call: Option<Call>,
    /// The immediate that decides its encoding, if that is a known number.
    pub immediate: Option<i32>,
    /// How many memory reads it makes.
    pub loads: u8,
    /// How many memory writes it makes.
    pub stores: u8,
    /// Present if its only access reads memory that never changes.
    pub steady_load: Option<SteadyLoad>,
    /// For `SUBREG_TO_REG`, the part of the result that the source becomes.
    pub widens: Option<SubIndex>,
}

impl InstSpec {
    /// An instruction of which nothing else is known.
    pub fn new(opcode: Opcode) -> Self {
        let (traits, call, immediate, loads, stores, steady_load, widens) = Default::default();
        Self { opcode, traits, call, immediate, loads, stores, steady_load, widens }
    }
}
