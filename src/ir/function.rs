//! A function as the allocator receives it: PHI-free, with virtual registers.

use std::sync::Arc;

use super::{Cfg, Code, Operand};
use crate::index::index_type;
use crate::target::{ClassId, Machine, OpcodeFlags, SubIndex, Units};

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

/// What a function is compiled for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Goal {
    /// Speed, as with `-O2`.
    #[default]
    Speed,
    /// Small code that is still fast: `optsize`, as with `-Os`.
    Small,
    /// The least code: `minsize`, as with `-Oz`.
    Smallest,
    /// It hardly runs, by a profile or by its `cold` attribute.
    Cold,
}

impl Goal {
    /// The goal of a function that has these attributes. The strongest wins.
    pub fn of(optsize: bool, minsize: bool, is_cold: bool) -> Self {
        match (minsize, is_cold, optsize) {
            (true, ..) => Self::Smallest,
            (_, true, _) => Self::Cold,
            (.., true) => Self::Small,
            _ => Self::Speed,
        }
    }
}

/// A function before allocation, or another allocator's output read back for scoring.
///
/// # Invariants
///
/// [`FunctionBuilder`](super::FunctionBuilder) establishes these, and code that changes a function keeps them.
///
/// - There is at least one block. The blocks' instructions are consecutive, and terminators come last in each.
/// - There are no PHIs. A value may be defined many times, and may be undefined on some paths.
/// - An operand names a declared value or a whole physical register, never a slot.
/// - Every value's class has registers and spill code on the machine. Each operand that names a value has a
///   class, and names a part that all registers of the value's class have.
/// - The two halves of a tied pair name the same part of the same value.
/// - Two blocks have at most one edge in each direction, and every branch's target is a successor.
/// - A block with an `Early` edge has exactly one `EARLY_EXIT` instruction.
/// - `live_ins` and the frequencies and counts have one entry for each block or edge.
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
    /// What it is compiled for.
    pub goal: Goal,
    /// Whether the edge weights and stated frequencies come from a profile of real runs.
    pub profiled: bool,
    /// The size of its stack objects before allocation.
    pub local_bytes: u32,
}

impl Function {
    /// Whether size counts for more than speed.
    pub fn optimises_size(&self) -> bool {
        self.goal != Goal::Speed
    }

    /// The size of the value, or part of one, that an operand of the input names; 0 for a fixed register.
    pub fn operand_bytes(&self, operand: &Operand) -> u32 {
        let target = self.machine.target();
        match operand.value() {
            Some(_) if operand.sub != SubIndex::WHOLE => u32::from(target.sub_index(operand.sub).bits) / 8,
            Some(value) => target.class(self.values[value].class).spill_bytes.into(),
            None => 0,
        }
    }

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
