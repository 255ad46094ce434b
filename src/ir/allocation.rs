//! A function after allocation.
//!
//! ```text
//! %1 = LOAD %0          $r1 = LOAD $r0          Kept
//!                       slot 0 = COPY $r1       Inserted
//! CALL f                CALL f                  Kept
//! %2 = ADD %2, %1       $r4 = ADD $r4, slot 0   Folded
//! %3 = COPY %2                                  Deleted
//! ```

use super::{Code, EdgeId, InstId};
use crate::index::index_type;

index_type! {
    /// A spill slot.
    Slot(u32) for SlotShape
}

/// The room that a spill slot needs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SlotShape {
    /// Size in bytes.
    pub bytes: u16,
    /// Alignment in bytes.
    pub align: u16,
}

/// Where an allocated instruction comes from.
///
/// Each input instruction appears exactly once, in order, as `Kept`, `Alternative`, `Folded` or
/// `Deleted`. All but `Deleted` and `Inserted` have the input's operands, one for one, with each value
/// replaced by the place of the whole value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Origin {
    /// The input instruction, with registers.
    Kept(InstId),
    /// The same with one of its opcode's alternatives, whose classes apply in place of the input's.
    Alternative(InstId),
    /// The input instruction with memory in place of a value. A copy keeps its opcode and becomes a
    /// load or a store, chosen by the class of its register operand; an instruction whose
    /// operands in memory are all `SPILLABLE` keeps its own, with a load or a store for each. Any other takes its fold's opcode.
    Folded(InstId),
    /// Marks where a copy, an implicit definition or a pure instruction was. It is `FREE` and has no operands.
    Deleted(InstId),
    /// A pure input instruction, repeated here. If it has fewer operands than the input's, it is
    /// the target's quiet form, which leaves out the clobbered fixed registers.
    Rematerialised(InstId),
    /// A new `COPY` of a whole value: a move, a spill or a reload, chosen by its register operand's class.
    Inserted,
}

/// The rewritten function.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Allocation {
    /// The input's blocks in their order, then one block for each of `split_edges`, without its jump.
    pub code: Code,
    /// One for each instruction of `code`.
    pub origins: Vec<Origin>,
    /// The input's edges that now pass through a new block.
    pub split_edges: Vec<EdgeId>,
    /// Spill slots, indexed by [`Slot`].
    pub slots: Vec<SlotShape>,
}
