//! The frame of an allocation: indices in range, the input's instructions in order, new code only
//! where it may go.

use super::{CheckError, Fault, Subject, input_of};
use crate::ir::{Block, EdgeKind, InstFlags, InstId, Operand, Origin, Place};

/// Runs first: the other passes index without testing.
pub(super) fn check(subject: Subject) -> Result<(), CheckError> {
    split_edges(subject)?;
    indices(subject).map_err(|problem| CheckError::new(Fault::Malformed, problem.into()))?;
    (0..subject.allocation.code.blocks.len()).try_for_each(|block| sequence(subject, Block::new(block)))
}

fn split_edges(subject: Subject) -> Result<(), CheckError> {
    let mut split = subject.allocation.split_edges.clone();
    split.sort_unstable();
    for (position, id) in split.iter().enumerate() {
        let problem = match subject.function.cfg.edges().get(id.index()) {
            None => "does not exist",
            Some(edge) if edge.kind != EdgeKind::Splittable => "cannot be split",
            Some(_) if split.get(position + 1) == Some(id) => "is split twice",
            Some(_) => continue,
        };
        return Err(CheckError::new(Fault::Edge, format!("edge {} {problem}", id.0)));
    }
    Ok(())
}

fn indices(subject: Subject) -> Result<(), &'static str> {
    let Subject { function, allocation, target } = subject;
    let (code, inputs) = (&allocation.code, function.code.insts.len());
    let require = |holds: bool, problem| if holds { Ok(()) } else { Err(problem) };
    let blocks = function.code.blocks.len() + allocation.split_edges.len();
    require(code.blocks.len() == blocks, "the blocks are not the input's and one for each split edge")?;
    let end = code.blocks.iter().try_fold(0, |end, span| (span.start == end && span.end >= end).then_some(span.end));
    require(end == Some(code.insts.len() as u32), "the blocks do not cover the instructions in order")?;
    require(allocation.origins.len() == code.insts.len(), "there is not one origin for each instruction")?;
    let known = |&origin| input_of(origin).is_none_or(|input| input.index() < inputs);
    require(allocation.origins.iter().all(known), "an origin names no input instruction")?;
    let spans_fit = code.insts.iter().all(|inst| code.operands.get(inst.operands.range()).is_some());
    require(spans_fit, "an instruction's operands lie outside the operand array")?;
    let exists = |operand: &Operand| match operand.place {
        Place::Value(_) => true,
        Place::Reg(reg) => reg.index() < target.reg_count(),
        Place::Slot(slot) => slot.index() < allocation.slots.len(),
        Place::Source(input) => input.index() < inputs,
    };
    let classed = |operand: &Operand| operand.class.is_none_or(|class| class.index() < target.class_count());
    let operands_fit = code.operands.iter().all(|operand| exists(operand) && classed(operand));
    require(operands_fit, "an operand names a register, class, slot or instruction that does not exist")
}

fn sequence(subject: Subject, block: Block) -> Result<(), CheckError> {
    let input = &subject.function.code;
    let mut expected = input.blocks.get(block.index()).map_or(0..0, |span| span.range()).map(InstId::new);
    let (mut terminated, mut last_new) = (false, None);
    for id in subject.allocation.code.ids(block) {
        let (Origin::Kept(original)
        | Origin::Alternative(original)
        | Origin::Folded(original)
        | Origin::Deleted(original)) = subject.allocation.origins[id.index()]
        else {
            if terminated {
                return Err(subject.inst_error(Fault::Position, id, "comes after the block's first terminator"));
            }
            last_new = Some(id);
            continue;
        };
        if expected.next() != Some(original) {
            return Err(subject.inst_error(Fault::Order, id, "is not the next instruction of the input's block"));
        }
        let inst = &input.insts[original];
        terminated |= inst.is(InstFlags::TERMINATOR);
        match last_new {
            Some(new) if inst.is(InstFlags::LEADING) => {
                return Err(subject.inst_error(Fault::Position, new, "comes before one that must open the block"));
            }
            Some(new) if inst.is(InstFlags::GLUED) && new.0 + 1 == id.0 => {
                return Err(subject.inst_error(Fault::Position, new, "parts two that must stay together"));
            }
            _ => {}
        }
    }
    expected.next().map_or(Ok(()), |missing| {
        let error = CheckError::new(Fault::Order, format!("input instruction {} is missing", missing.0));
        Err(CheckError { block: Some(block), input: Some(missing), ..error })
    })
}
