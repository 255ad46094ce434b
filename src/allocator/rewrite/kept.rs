//! Writes an input instruction with its values replaced by their places.

use super::Output;
use super::plan::Plan;
use crate::allocator::job::Job;
use crate::allocator::legacy::state::State;
use crate::allocator::spilling::MemoryForm;
use crate::analysis::UseId;
use crate::ir::{InstFlags, InstId, Operand, OperandFlags, Origin, Place, Value};
use crate::target::{Reg, SubIndex, Units};

/// Writes instruction `id`. `regs` gives the register of each use.
#[inline]
pub(super) fn write(job: &Job, state: &State, plan: &Plan, regs: &[Option<Reg>], id: InstId, out: &mut Output) {
    let inst = &job.code.insts[id];
    let (operands, uses) = (job.code.operands_of(inst), &job.liveness.use_of_operand()[inst.operands.range()]);
    let mut complete = true;
    let placed = operands.iter().zip(uses).map(|(operand, used)| match regs.get(used.index()) {
        Some(&Some(reg)) => Operand { place: Place::Reg(reg), ..*operand },
        _ => {
            complete &= operand.value().is_none();
            *operand
        }
    });
    out.push(*inst, placed, Origin::Kept(id));
    if !complete {
        finish(job, state, plan, id, out);
    }
    if inst.is(InstFlags::COPY)
        && let [to, from] = out.last_operands()
        && to.place == from.place
        && (to.sub, from.sub) == (SubIndex::WHOLE, SubIndex::WHOLE)
        && !from.flags.contains(OperandFlags::UNDEF)
    {
        out.delete_last(id);
    }
}

/// Deals with the operands that got no register: values in memory, and undefined reads.
fn finish(job: &Job, state: &State, plan: &Plan, id: InstId, out: &mut Output) {
    let inst = &job.code.insts[id];
    let uses = &job.liveness.use_of_operand()[inst.operands.range()];
    let in_memory = out
        .last_operands()
        .iter()
        .zip(uses)
        .find_map(|(operand, &used)| Some((operand.value().filter(|_| used != UseId::NONE)?, used)));
    if let Some((value, used)) = in_memory {
        let form = MemoryForm::of(job, &state.facts, value, &job.liveness.all_uses()[used.index()]);
        let (mut written, mut place, mut class) = (*inst, plan.slot(value).map(Place::Slot), None);
        match form {
            None | Some(MemoryForm::Deleted) => return out.delete_last(id),
            Some(MemoryForm::Transfer(by)) => {
                let stores = out.last_operands()[0].value() == Some(value);
                (written.loads, written.stores, class) = (u8::from(!stores), u8::from(stores), Some(by));
            }
            Some(MemoryForm::Folded(fold, source)) => {
                (written.opcode, written.loads, written.stores) =
                    (fold.opcode, inst.loads + u8::from(fold.loads), inst.stores + u8::from(fold.stores));
                place = source.map(Place::Source).or(place);
            }
        }
        for operand in out.last_operands() {
            operand.place = place.filter(|_| operand.value() == Some(value)).unwrap_or(operand.place);
            operand.class = class.or(operand.class);
        }
        out.replace_last(written, Origin::Folded(id));
    }
    let (originals, placed) = (job.code.operands_of(inst), out.last_operands());
    for at in 0..placed.len() {
        if let Some(value) = placed[at].value() {
            placed[at].place =
                any_register(job, state, value, originals, placed, at).map_or(placed[at].place, Place::Reg);
        }
    }
}

/// A register for a read whose content does not matter: the value's own if the instruction has it
/// in one, else one that it reads anyway, else the first that no early definition takes.
fn any_register(
    job: &Job,
    state: &State,
    value: Value,
    originals: &[Operand],
    placed: &[Operand],
    at: usize,
) -> Option<Reg> {
    let suits = |&reg: &Reg| placed[at].class.is_none_or(|class| job.target.class_contains(class, reg));
    let is_tied = |operand: &Operand| operand.flags.contains(OperandFlags::TIED);
    let own = originals.iter().zip(placed).filter(|(original, _)| original.value() == Some(value));
    let own = own.filter(|(original, _)| is_tied(&placed[at]) || !original.flags.contains(OperandFlags::EARLY));
    let early = placed.iter().filter(|operand| operand.flags.contains(OperandFlags::EARLY)).filter_map(Operand::reg);
    let early = early.fold(Units::NONE, |all, reg| all | job.target.units(reg));
    let regs = &state.superclass_of(value).regs;
    let read =
        placed.iter().filter(|operand| operand.reads()).filter_map(Operand::reg).filter(|reg| regs.contains(reg));
    let others = read.chain(regs.iter().copied()).filter(|&reg| !job.target.units(reg).overlaps(early));
    own.filter_map(|(_, operand)| operand.reg()).chain(others).find(suits).or(regs.first().copied())
}
