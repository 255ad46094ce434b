//! The function that the engine will allocate, while it is being made from the input.

use crate::allocator::params::Params;
use crate::analysis::Analyses;
use crate::analysis::interference::Move;
use crate::index::Span;
use crate::ir::{Function, Inst, InstFlags, InstId};
use crate::target::{Machine, SubIndex, Target};

/// The flags that let the engine repeat or delete an instruction.
pub(super) const REPEATABLE: InstFlags = InstFlags::PURE.union(InstFlags::REMAT).union(InstFlags::FOLDABLE_LOAD);

/// A [`Move`] of the input.
#[derive(Clone, Copy, Debug)]
pub(super) struct Copy {
    pub inst: InstId,
    pub ends: Move,
    pub frequency: f64,
}

/// All that stays the same from one attempt to the next.
pub(super) struct Input<'a> {
    pub function: &'a Function,
    /// The function's machine, with the register limit applied.
    pub machine: &'a Machine,
    pub target: &'static Target,
    pub analyses: &'a Analyses,
    pub params: &'a Params,
    /// The hottest first.
    pub copies: Vec<Copy>,
}

impl<'a> Input<'a> {
    pub fn new(function: &'a Function, machine: &'a Machine, analyses: &'a Analyses, params: &'a Params) -> Self {
        let mut copies = Vec::new();
        for (block, &frequency) in function.cfg.blocks().zip(analyses.flow.frequencies.relative()) {
            let copy = |inst| Some(Copy { inst, ends: Move::of(function, &function.code.insts[inst])?, frequency });
            copies.extend(function.code.ids(block).filter_map(copy));
        }
        copies.sort_by(|a, b| b.frequency.total_cmp(&a.frequency));
        Self { function, machine, target: machine.target(), analyses, params, copies }
    }
}

/// What stands in the place of an input instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Edit {
    /// Itself or an alternative form, perhaps with other values.
    None,
    /// Nothing.
    Removed,
    /// In place of a copy, the input instruction that builds the copied constant.
    Rebuilt(InstId),
}

/// The edited function, and what it takes to read its allocation as one of the input.
pub(super) struct Draft {
    pub function: Function,
    /// By instruction.
    pub edits: Vec<Edit>,
    /// By value of the input: the part of its group's register that it is.
    pub parts: Vec<SubIndex>,
}

impl Draft {
    pub fn new(input: &Function) -> Self {
        let (edits, parts) = (vec![Edit::None; input.code.insts.len()], vec![SubIndex::WHOLE; input.values.len()]);
        Self { function: input.clone(), edits, parts }
    }

    /// Leaves a marker in place of instruction `id`.
    pub fn remove(&mut self, id: InstId) {
        let inst = &mut self.function.code.insts[id];
        let operands = Span { end: inst.operands.start, ..inst.operands };
        *inst = marker(Inst { operands, ..*inst });
        self.edits[id.index()] = Edit::Removed;
    }
}

/// What is left of a deleted instruction. Its span of operands is for the caller to empty.
pub(super) fn marker(inst: Inst) -> Inst {
    Inst { flags: InstFlags::FREE, immediate: None, loads: 0, stores: 0, ..inst }
}
