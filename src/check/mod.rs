//! Proves that an allocation computes what its input does and obeys every constraint.
//!
//! The checker tracks, for each register lane and slot, the set of input values that it must hold.
//! It walks backwards. A read creates a *need*, and each earlier instruction passes the need on:
//!
//! ```text
//! input           allocated            needs below the line
//! %1 = LOAD       $r1 = LOAD           %1 in $r1       met by this definition
//!                 slot 0 = COPY $r1    %1 in slot 0
//! %2 = COPY %1    (deleted)            %2 in slot 0
//!                 $r4 = COPY slot 0    %2 in $r4
//! USE %2          USE $r4
//! ```
//!
//! An allocated copy changes the place, and an input copy changes the value. Any other write to the
//! place makes the need *lost*. A definition must find each need for its value in the place that it
//! writes, and the entry must find each fixed register in itself. Any other need that reaches the
//! entry or an `IMPLICIT_DEF` is for an undefined value, and is dropped. A rematerialised instruction
//! is a place too: it holds its own result until one of its inputs is redefined.
//!
//! The lattice is sets of needs under union. Needs do not interact, so each crosses a block once, and
//! only what some read depends on is ever tracked: the walk is its own liveness analysis.

mod bits;
mod clobbers;
mod error;
mod flow;
mod needs;
mod operands;
mod order;
mod setjmp;
mod spaces;
mod step;

pub use clobbers::check_clobbers;
pub use error::{CheckError, Fault};

use crate::ir::{Allocation, Function, InstId, Operand, Origin, Place};
use crate::target::{ClassId, Reg, SubIndex, Target};

/// Checks `allocation` against `function`, the input as it was before coalescing.
pub fn check(function: &Function, allocation: &Allocation) -> Result<(), CheckError> {
    let subject = Subject { function, allocation, target: function.machine.target() };
    order::check(subject)?;
    operands::check(subject)?;
    let graph = flow::AllocatedGraph::new(subject);
    let revived = flow::trace(subject, &graph, &[])?;
    setjmp::check(subject, &graph, &revived)
}

/// The two functions being compared.
#[derive(Clone, Copy)]
struct Subject<'a> {
    function: &'a Function,
    allocation: &'a Allocation,
    target: &'static Target,
}

impl<'a> Subject<'a> {
    /// The operands of an input instruction.
    #[inline]
    fn given(self, id: InstId) -> &'a [Operand] {
        self.function.code.operands_of(&self.function.code.insts[id])
    }

    /// The operands of an allocated instruction.
    #[inline]
    fn placed(self, id: InstId) -> &'a [Operand] {
        self.allocation.code.operands_of(&self.allocation.code.insts[id])
    }

    /// Whether allocated instruction `id` is the quiet form of `input`.
    #[inline(always)]
    fn is_quiet(self, id: InstId, input: InstId) -> bool {
        matches!(self.allocation.origins[id.index()], Origin::Rematerialised(_))
            && self.placed(id).len() < self.given(input).len()
    }

    /// The operands of `input` that allocated instruction `id` has counterparts of, in order.
    #[inline]
    fn counterparts(self, id: InstId, input: InstId) -> impl Iterator<Item = &'a Operand> + Clone {
        let quiet = self.is_quiet(id, input);
        self.given(input).iter().filter(move |operand| !(quiet && operand.writes() && operand.reg().is_some()))
    }

    /// An operand's register, or only the elements that it touches if those of a tuple lead lives of their own.
    #[inline]
    fn occupied(self, operand: &Operand) -> Option<Reg> {
        Some(self.function.machine.defined_by_write(operand.reg()?, operand.sub))
    }

    /// The register, or part of one, that an operand touches.
    #[inline]
    fn touched(self, operand: &Operand) -> Option<Reg> {
        let reg = operand.reg()?;
        if operand.sub == SubIndex::WHOLE { Some(reg) } else { self.target.sub_reg(reg, operand.sub) }
    }
}

/// The input instruction behind an allocated one.
#[inline]
fn input_of(origin: Origin) -> Option<InstId> {
    match origin {
        Origin::Kept(id)
        | Origin::Alternative(id)
        | Origin::Folded(id)
        | Origin::Deleted(id)
        | Origin::Rematerialised(id) => Some(id),
        Origin::Inserted => None,
    }
}

/// Whether an operand is in memory.
#[inline]
fn in_memory(operand: &Operand) -> bool {
    matches!(operand.place, Place::Slot(_) | Place::Source(_))
}

/// The class whose load or store a copy between `register` and `memory` becomes.
#[inline]
fn access_class(register: &Operand, memory: &Operand) -> Option<ClassId> {
    register.class.or(memory.class)
}
