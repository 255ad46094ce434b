//! Instructions and their register operands. Opcodes are opaque, and debug instructions are left out.

use bitflags::bitflags;

use super::{Block, Slot, Value};
use crate::index::{Span, index_type};
use crate::target::{ClassId, Opcode, Reg, SubIndex};

index_type! {
    /// An instruction, numbered in layout order.
    InstId(u32) for Inst
}

index_type! {
    /// An entry of [`Function::calls`](super::Function::calls).
    CallId(u32) for super::Call
}

/// What an operand names.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Place {
    /// A virtual register. Only before allocation.
    Value(Value),
    /// A physical register.
    Reg(Reg),
    /// A spill slot. Only after allocation.
    Slot(Slot),
    /// The unchanging memory that an input instruction loads, read in place. Only after allocation.
    Source(InstId),
}

bitflags! {
    /// How an instruction treats an operand.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
    pub struct OperandFlags: u8 {
        /// Written. Without this flag the operand is read.
        const DEF = 1;
        /// On a use: the content does not matter. On a partial definition: the other parts do not.
        const UNDEF = 1 << 1;
        /// Written before the uses are read, so it may share a register with none but its tied one.
        const EARLY = 1 << 2;
        /// Not part of the encoding.
        const IMPLICIT = 1 << 3;
        /// Half of a definition and use pair that name one value and need one register.
        const TIED = 1 << 4;
        /// May be a spill slot, wherever the other operands are, as a value in a stack map may.
        const SPILLABLE = 1 << 5;
    }
}

/// A register operand. Immediates, symbols and `$noreg` are not represented.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Operand {
    /// The whole register, slot or value.
    pub place: Place,
    /// The part of `place` that the instruction touches.
    pub sub: SubIndex,
    /// How it is touched.
    pub flags: OperandFlags,
    /// Its position among all the instruction's operands, definitions first; 255 for any later.
    pub position: u8,
    /// The widest class from which this operand allows the whole value's register to come.
    /// `None` marks a register that the input fixed.
    pub class: Option<ClassId>,
}

impl Operand {
    /// Whether the instruction writes it.
    #[inline]
    pub fn writes(&self) -> bool {
        self.flags.contains(OperandFlags::DEF)
    }

    /// Whether the old content matters: a use, or a partial definition that keeps the rest.
    #[inline]
    pub fn reads(&self) -> bool {
        !self.flags.contains(OperandFlags::UNDEF) && (!self.writes() || self.sub != SubIndex::WHOLE)
    }

    /// Whether it may be a spill slot, wherever the other operands are.
    #[inline]
    pub fn is_spillable(&self) -> bool {
        self.flags.contains(OperandFlags::SPILLABLE)
    }

    /// The value, if it names one.
    #[inline]
    pub fn value(&self) -> Option<Value> {
        if let Place::Value(value) = self.place { Some(value) } else { None }
    }

    /// The whole physical register, if it names one.
    #[inline]
    pub fn reg(&self) -> Option<Reg> {
        if let Place::Reg(reg) = self.place { Some(reg) } else { None }
    }
}

bitflags! {
    /// What allocation needs to know of an instruction.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
    pub struct InstFlags: u16 {
        /// Copies its second operand to its first. With a slot operand it is a spill or a reload.
        const COPY = 1;
        /// Ends the block: nothing can be inserted after the block's first terminator.
        const TERMINATOR = 1 << 1;
        /// Never counted by the cost model: a marker or an unconditional jump.
        const FREE = 1 << 2;
        /// Defines its operand without giving it any content.
        const IMPLICIT_DEF = 1 << 3;
        /// Its first operand is its only result, an untied value that depends on nothing but the
        /// values it reads, constants and unchanging memory. It has no effect other than on fixed
        /// registers that are dead after it, so it can be repeated elsewhere or deleted.
        const PURE = 1 << 4;
        /// `PURE`, and of a kind that LLVM rematerialises.
        const REMAT = 1 << 5;
        /// No dearer than a copy.
        const CHEAP = 1 << 6;
        /// Opens the block, as a landing pad's label does: nothing can be inserted before it.
        const LEADING = 1 << 7;
        /// The block's `Early` edges leave just after this instruction has had its effect.
        const EARLY_EXIT = 1 << 8;
        /// Stuck to the previous instruction: nothing can be inserted between them.
        const GLUED = 1 << 9;
        /// A `PURE` load whose address can take the place of a spill slot in a folded instruction.
        const FOLDABLE_LOAD = 1 << 10;
        /// Its operands must not be replaced by memory, whatever the fold table offers.
        const NO_FOLD = 1 << 11;
        /// Names a stack object, as a local variable or an incoming argument.
        const STACK_OBJECT = 1 << 12;
        /// Its memory accesses are known to miss the stack frame: they go to a constant table or through
        /// an argument or a global. It need not be set once its own block or the entry has used the frame.
        const OFF_FRAME = 1 << 13;
    }
}

/// One machine instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Inst {
    /// The operation.
    pub opcode: Opcode,
    /// What allocation needs to know of it.
    pub flags: InstFlags,
    /// Its entries of [`Code::operands`], in the order of their positions.
    pub operands: Span,
    /// Present if it carries a call mask.
    pub call: Option<CallId>,
    /// The immediate that decides its encoding, if that is a known number.
    pub immediate: Option<i32>,
    /// How many memory reads it makes.
    pub loads: u8,
    /// How many memory writes it makes.
    pub stores: u8,
}

impl Inst {
    /// Whether it has any of `flags`.
    #[inline]
    pub fn is(&self, flags: InstFlags) -> bool {
        self.flags.intersects(flags)
    }
}

/// The instructions of a function, block after block.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Code {
    /// Each block's entries of `insts`. They are consecutive.
    pub blocks: Vec<Span>,
    /// Every instruction.
    pub insts: Vec<Inst>,
    /// Every register operand.
    pub operands: Vec<Operand>,
}

impl Code {
    /// The instructions of `block`, in order.
    #[inline]
    pub fn ids(&self, block: Block) -> impl DoubleEndedIterator<Item = InstId> + ExactSizeIterator + use<> {
        self.blocks[block.index()].range().map(InstId::new)
    }

    /// The instructions of `block`, as a slice.
    #[inline]
    pub fn block(&self, block: Block) -> &[Inst] {
        &self.insts[self.blocks[block.index()].range()]
    }

    /// The register operands of `inst`.
    #[inline]
    pub fn operands_of(&self, inst: &Inst) -> &[Operand] {
        &self.operands[inst.operands.range()]
    }
}
