//! What the checker says when it rejects an allocation.

use std::fmt;

use super::{Subject, input_of};
use crate::ir::{Block, InstId, Origin, Place, Value};

/// The rule that an allocation breaks.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Fault {
    /// An index or a length is out of range.
    Malformed,
    /// An input instruction is missing, repeated or out of order.
    Order,
    /// New code is where none may go.
    Position,
    /// An edge is split that cannot be.
    Edge,
    /// An instruction's opcode, flags, memory counts or operands are not what its origin implies.
    Altered,
    /// A register is outside its operand's class.
    Class,
    /// A reserved register is allocated.
    Reserved,
    /// Tied operands are in different places.
    Tie,
    /// A definition overlaps another, or an early clobber overlaps a use.
    Overlap,
    /// Memory replaces an operand in a way that the target does not offer.
    Fold,
    /// A slot is too small or too loosely aligned.
    Slot,
    /// A read may not see its value.
    Value,
    /// A read may not see its value after the second return of `setjmp`.
    SecondReturn,
    /// A register that callers count on does not survive the function.
    Mask,
}

/// Why an allocation is wrong.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub struct CheckError {
    /// The broken rule.
    pub fault: Fault,
    /// The allocated block at fault.
    pub block: Option<Block>,
    /// The allocated instruction at fault: for a wrong value, the one that reads it.
    pub inst: Option<InstId>,
    /// The input instruction that `inst` comes from.
    pub input: Option<InstId>,
    /// The input value of the operand at fault.
    pub value: Option<Value>,
    /// The instruction, operand, value and place, and what is wrong with them.
    pub message: String,
}

impl fmt::Display for CheckError {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(block) = self.block {
            write!(out, "block {}, ", block.0)?;
        }
        out.write_str(&self.message)
    }
}

impl CheckError {
    /// A fault of the allocation as a whole.
    #[cold]
    pub(super) fn new(fault: Fault, message: String) -> Self {
        Self { fault, block: None, inst: None, input: None, value: None, message }
    }
}

impl Subject<'_> {
    /// A fault of one allocated instruction.
    #[cold]
    pub(super) fn inst_error(self, fault: Fault, id: InstId, problem: &str) -> CheckError {
        self.located(fault, id, format!("{}: {problem}", self.describe(id)))
    }

    /// A fault of one operand of an allocated instruction.
    #[cold]
    pub(super) fn operand_error(self, fault: Fault, id: InstId, index: usize, problem: &str) -> CheckError {
        let placed = &self.placed(id)[index];
        let input = input_of(self.allocation.origins[id.index()]);
        let given = input.and_then(|input| self.counterparts(id, input).nth(index));
        let subject = given.map(|given| format!("{} in ", self.place_name(given.place))).unwrap_or_default();
        let (inst, place) = (self.describe(id), self.place_name(placed.place));
        let message = format!("{inst}, operand {} ({subject}{place}): {problem}", placed.position);
        CheckError { value: given.and_then(|given| given.value()), ..self.located(fault, id, message) }
    }

    fn located(self, fault: Fault, id: InstId, message: String) -> CheckError {
        let input = input_of(self.allocation.origins[id.index()]);
        CheckError { fault, block: Some(self.block_of(id)), inst: Some(id), input, value: None, message }
    }

    /// The block that holds an allocated instruction.
    pub(super) fn block_of(self, id: InstId) -> Block {
        Block::new(self.allocation.code.blocks.partition_point(|span| span.end <= id.0))
    }

    /// An allocated instruction's number, operation and origin.
    pub(super) fn describe(self, id: InstId) -> String {
        let (how, input) = match self.allocation.origins[id.index()] {
            Origin::Inserted => return format!("instruction {} (inserted COPY)", id.0),
            Origin::Kept(input) => ("", input),
            Origin::Alternative(input) => ("alternative of ", input),
            Origin::Folded(input) => ("folded ", input),
            Origin::Deleted(input) => ("deleted ", input),
            Origin::Rematerialised(input) => ("rematerialised ", input),
        };
        let opcode = self.target.opcode(self.function.code.insts[input].opcode).name;
        format!("instruction {} ({how}{opcode}, input instruction {})", id.0, input.0)
    }

    pub(super) fn place_name(self, place: Place) -> String {
        match place {
            Place::Value(value) => format!("value {}", value.0),
            Place::Reg(reg) => format!("${}", self.target.reg(reg).name),
            Place::Slot(slot) => format!("slot {}", slot.0),
            Place::Source(input) => format!("the memory of input instruction {}", input.0),
        }
    }
}
