//! The one way to make a [`Function`]: a front end says what it sees, and the builder validates that
//! and derives the rest, namely classes, ties, purity and the kinds of edges.

mod constraints;
mod edges;
mod instruction;
mod purity;
mod spec;

use std::fmt::Display;
use std::sync::Arc;

pub use spec::{InstSpec, InstTraits, OperandSpec, SteadyLoad};

use super::{Block, Call, Code, Edge, EdgeKind, Function, Goal, InstId, Operand, Value, ValueInfo};
use crate::index::Span;
use crate::target::{Machine, OpcodeFlags, Refusal, Units};

/// Why the builder refused a function.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{detail}")]
pub struct BuildError {
    /// The kind of fault.
    pub kind: BuildErrorKind,
    /// Where it lies.
    pub culprit: Culprit,
    /// A sentence that says what is wrong.
    pub detail: String,
}

/// The kinds of fault that a front end may want to tell apart.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum BuildErrorKind {
    /// It breaks an invariant of [`Function`].
    Malformed,
    /// Tied operands name different values, as they do in SSA form.
    UntiedOperands,
    /// An instruction has more than [`FunctionBuilder::MAX_OPERANDS`].
    TooManyOperands,
    /// The machine cannot allocate a value's class.
    Unsupported(Refusal),
}

/// The part of a function that a [`BuildError`] is about.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Culprit {
    /// No part in particular.
    Function,
    /// An instruction.
    Inst(InstId),
    /// A register operand, counted over the whole function in the order given.
    Operand(usize),
    /// A value.
    Value(Value),
    /// A call of [`FunctionBuilder::name_block`], counted from 0.
    NamedBlock(usize),
}

/// Boxed, so that results stay small on the hot paths.
type Built<T> = Result<T, Box<BuildError>>;

#[cold]
fn refuse<T>(kind: BuildErrorKind, culprit: Culprit, detail: impl Display) -> Built<T> {
    Err(Box::new(BuildError { kind, culprit, detail: detail.to_string() }))
}

#[cold]
fn malformed<T>(culprit: Culprit, detail: impl Display) -> Built<T> {
    refuse(BuildErrorKind::Malformed, culprit, detail)
}

/// Takes a function's blocks in layout order, and each block's instructions in their order.
///
/// ```
/// use overspill::ir::{FunctionBuilder, InstFlags, InstSpec, OperandFlags, OperandSpec, Place, Value, ValueInfo};
/// use overspill::target::{MachineSpec, Target};
///
/// let target = Target::builtin("riscv64").unwrap();
/// let argument = target.reg_by_name("x10").unwrap();
/// let mut builder = FunctionBuilder::new(target.machine(&MachineSpec::default())?);
/// builder.block(false);
/// builder.live_in(target.units(argument));
/// // %0 = COPY $x10
/// builder.operand(OperandSpec::new(0, Place::Value(Value(0)), OperandFlags::DEF));
/// builder.operand(OperandSpec::new(1, Place::Reg(argument), OperandFlags::empty()));
/// builder.instruction(InstSpec::new(target.copy_opcode()))?;
///
/// let function = builder.finish("f".into(), vec![ValueInfo { class: target.main_class() }])?;
/// assert!(function.code.insts[0].is(InstFlags::COPY));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Debug)]
pub struct FunctionBuilder {
    machine: Arc<Machine>,
    code: Code,
    calls: Vec<Call>,
    live_ins: Vec<Units>,
    landing_pads: Vec<bool>,
    edges: Vec<Edge>,
    named_blocks: Vec<(InstId, Block)>,
    /// The operands of the instruction to come.
    pending: Vec<OperandSpec>,
}

impl FunctionBuilder {
    /// The most operands that an instruction may have. They are compared in pairs, here and in the allocator.
    pub const MAX_OPERANDS: usize = 1024;

    /// A function without blocks.
    pub fn new(machine: Arc<Machine>) -> Self {
        let (code, calls, live_ins, landing_pads, edges, named_blocks, pending) = Default::default();
        Self { machine, code, calls, live_ins, landing_pads, edges, named_blocks, pending }
    }

    /// Makes room for about this many instructions.
    pub fn reserve(&mut self, instructions: usize) {
        self.code.insts.reserve(instructions);
        self.code.operands.reserve(3 * instructions);
        self.calls.reserve(instructions / 8);
        self.pending.reserve(16);
    }

    /// Makes room for about this many blocks.
    pub fn reserve_blocks(&mut self, blocks: usize) {
        self.code.blocks.reserve(blocks);
        self.live_ins.reserve(blocks);
        self.landing_pads.reserve(blocks);
        self.edges.reserve(2 * blocks);
        self.named_blocks.reserve(2 * blocks);
    }

    /// Starts the next block. An unwinder enters a landing pad from the last call of each predecessor.
    pub fn block(&mut self, is_landing_pad: bool) -> Block {
        self.code.blocks.push(Span::new(self.code.insts.len(), self.code.insts.len()));
        self.live_ins.push(Units::NONE);
        self.landing_pads.push(is_landing_pad);
        Block::new(self.code.blocks.len() - 1)
    }

    /// Declares fixed registers that hold something on entry to the current block.
    pub fn live_in(&mut self, units: Units) {
        if let Some(live) = self.live_ins.last_mut() {
            *live |= units;
        }
    }

    /// Adds a register operand to the instruction that [`Self::instruction`] is about to end.
    #[inline]
    pub fn operand(&mut self, operand: OperandSpec) {
        self.pending.push(operand);
    }

    /// The operands given since the last instruction.
    pub fn pending_operands(&self) -> &[OperandSpec] {
        &self.pending
    }

    /// Says that `inst` names `block`, as a branch does. Calls come in the order of their instructions.
    pub fn name_block(&mut self, inst: InstId, block: Block) {
        self.named_blocks.push((inst, block));
    }

    /// Adds an edge. The weights of equal edges add up, and if a block's are all zero they are taken as equal.
    pub fn edge(&mut self, from: Block, to: Block, weight: u32) {
        self.edges.push(Edge { from, to, weight, kind: EdgeKind::Rigid });
    }

    /// The instructions so far. Their operands' classes are not final.
    pub fn code(&self) -> &Code {
        &self.code
    }

    /// Whether control can run off the end of `block`.
    pub fn runs_on(&self, block: Block) -> bool {
        let stops = OpcodeFlags::BARRIER | OpcodeFlags::RETURN;
        self.code.block(block).last().is_none_or(|last| !self.machine.target().opcode(last.opcode).is(stops))
    }

    /// Replaces the machine by another of its target, for a front end that learns of calls only by reading the code.
    pub(crate) fn set_machine(&mut self, machine: Arc<Machine>) {
        self.machine = machine;
    }

    /// Renames every value, for a front end that can number them only once it has seen them all.
    pub fn renumber_values(&mut self, mut number: impl FnMut(Value) -> Value) {
        for Operand { place, .. } in &mut self.code.operands {
            if let super::Place::Value(value) = place {
                *value = number(*value);
            }
        }
    }

    /// The function, with the goal [`Goal::Speed`] and no frequencies. `values` is indexed by [`Value`].
    pub fn finish(mut self, name: String, values: Vec<ValueInfo>) -> Built<Function> {
        if self.code.blocks.is_empty() || !self.pending.is_empty() {
            return malformed(Culprit::Function, "a function needs a block, and each operand an instruction");
        }
        let cfg = self.connect()?;
        constraints::expect_supported(&self.machine, &values)?;
        constraints::resolve_classes(&self.machine, &values, &mut self.code)?;
        let Self { machine, code, calls, live_ins, .. } = self;
        Ok(Function {
            name,
            machine,
            cfg,
            code,
            values,
            calls,
            live_ins,
            stated_frequencies: None,
            measured_counts: None,
            measured_edge_counts: None,
            goal: Goal::Speed,
            profiled: false,
            local_bytes: 0,
        })
    }
}
