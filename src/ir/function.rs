//! A function as the allocator receives it: PHI-free, with virtual registers.

use std::sync::Arc;

use super::{Cfg, Code};
use crate::index::index_type;
use crate::target::{ClassId, Machine, OpcodeFlags, Units};

index_type! {
    /// A virtual register. It may be defined many times.
    Value(u32) for ValueInfo
}

/// What is declared about a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ValueInfo {
    /// The declared class, which every operand of the value allows.
    pub class: ClassId,
}

/// What a call does to registers.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Call {
    /// The units that do not survive it.
    pub clobbers: Units,
    /// The symbol called, for a direct call.
    pub callee: Option<Box<str>>,
    /// Whether it can return again later, as `setjmp` does.
    pub returns_twice: bool,
}

/// A function before allocation, or another allocator's output read back for scoring.
#[derive(Clone, Debug)]
pub struct Function {
    /// The symbol name.
    pub name: String,
    /// The registers, orders and opcodes that this function may use.
    pub machine: Arc<Machine>,
    /// Blocks and edges.
    pub cfg: Cfg,
    /// Instructions.
    pub code: Code,
    /// Virtual registers, indexed by [`Value`].
    pub values: Vec<ValueInfo>,
    /// Call masks, indexed by [`CallId`](super::CallId).
    pub calls: Vec<Call>,
    /// Per block, the fixed registers that the input declares to hold something on entry.
    pub live_ins: Vec<Units>,
    /// Per block, a frequency that the input states outright, on any scale.
    pub stated_frequencies: Option<Vec<f64>>,
    /// Per block, how often it ran in a measured workload.
    pub measured_counts: Option<Vec<u64>>,
    /// Per edge, how often that workload took it. Without these, the blocks' counts give an estimate.
    pub measured_edge_counts: Option<Vec<u64>>,
    /// Whether it is compiled for size.
    pub optimise_size: bool,
}

impl Function {
    /// The units that an epilogue must not restore: results, and what a tail call reads or clobbers.
    pub fn unrestorable(&self) -> Units {
        let (target, mut units) = (self.machine.target(), Units::NONE);
        for exit in self.code.insts.iter().filter(|inst| target.opcode(inst.opcode).is(OpcodeFlags::RETURN)) {
            units |= target.units_of(self.code.operands_of(exit).iter().filter_map(|operand| operand.reg()));
            if target.opcode(exit.opcode).is(OpcodeFlags::CALL) {
                units |= exit.call.map_or(!Units::NONE, |call| self.calls[call].clobbers);
            }
        }
        units
    }
}
