//! Writes an input instruction with its values replaced by their places.

use super::output::Output;
use super::{Decisions, inserted};
use crate::allocator::lower::{Location, Problem};
use crate::allocator::prepare::MemoryForm;
use crate::analysis::{Point, UseId};
use crate::ir::{InstFlags, InstId, Operand, OperandFlags, Origin, Place, Value};
use crate::target::{Reg, SubIndex, Units};

/// Writes instruction `id`, whose read point is `point`.
#[inline]
pub(super) fn write(decisions: Decisions, id: InstId, point: Point, out: &mut Output) {
    let Problem { job, values } = decisions.problem;
    let inst = &job.code.insts[id];
    let (operands, uses) = (job.code.operands_of(inst), &job.liveness.use_of_operand()[inst.operands.range()]);
    let mut complete = true;
    let placed = operands.iter().zip(uses).map(|(operand, &used)| {
        let Some(value) = operand.value() else { return *operand };
        let reg = decisions.solution.location(used).colour().map(|colour| values.superclass(value).regs[colour]);
        complete &= reg.is_some();
        Operand { place: reg.map_or(operand.place, Place::Reg), ..*operand }
    });
    out.push(*inst, placed, Origin::Kept(id));
    if !complete {
        for (at, (operand, &used)) in operands.iter().zip(uses).enumerate() {
            if let Some(value) = operand.value().filter(|_| decisions.solution.location(used) == Location::Memory)
                && out.last_operands()[at].place == operand.place
                && !use_memory(decisions, value, used, point, out)
            {
                return;
            }
        }
        let placed = out.last_operands();
        for at in 0..placed.len() {
            let reg = placed[at].value().and_then(|value| any_register(decisions.problem, value, operands, placed, at));
            placed[at].place = reg.map_or(placed[at].place, Place::Reg);
        }
    }
    if inst.is(InstFlags::COPY)
        && let [to, from] = out.last_operands()
        && to.place == from.place
        && (to.sub, from.sub) == (SubIndex::WHOLE, SubIndex::WHOLE)
        && !from.flags.contains(OperandFlags::UNDEF)
    {
        out.delete_last(job, id);
    }
}

/// Gives the last instruction the form that it takes with `value` in memory. False if that deletes it.
fn use_memory(decisions: Decisions, value: Value, used: UseId, point: Point, out: &mut Output) -> bool {
    let Problem { job, values } = decisions.problem;
    let used = &job.liveness.all_uses()[used.index()];
    let mut inst = job.code.insts[used.inst];
    let (mut place, mut class) = (decisions.slot_of[value.index()].map(Place::Slot), None);
    let is_definition = values.remat(value).inst(job) == Some(used.inst);
    match MemoryForm::of(job, values, value, used).filter(|_| !is_definition) {
        None | Some(MemoryForm::Deleted) => {
            out.delete_last(job, used.inst);
            return false;
        }
        Some(MemoryForm::Remat) => {
            let to = out.last_operands()[0].reg();
            out.delete_last(job, used.inst);
            to.into_iter().for_each(|to| inserted::remat(decisions, value, to, point, out));
            return false;
        }
        Some(MemoryForm::Transfer(by)) => {
            let stores = out.last_operands()[0].value() == Some(value);
            (inst.loads, inst.stores, class) = (u8::from(!stores), u8::from(stores), Some(by));
        }
        Some(MemoryForm::Spillable) => {
            for (given, placed) in job.code.operands_of(&inst).iter().zip(out.last_operands()) {
                if given.value() == Some(value) || matches!(placed.place, Place::Slot(_)) {
                    let count = if given.writes() { &mut inst.stores } else { &mut inst.loads };
                    *count = count.saturating_add(1);
                }
            }
        }
        Some(MemoryForm::Folded(fold, source)) => {
            inst.opcode = fold.opcode;
            (inst.loads, inst.stores) = (inst.loads + u8::from(fold.loads), inst.stores + u8::from(fold.stores));
            place = source.map(Place::Source).or(place);
        }
    }
    for operand in out.last_operands() {
        operand.place = place.filter(|_| operand.value() == Some(value)).unwrap_or(operand.place);
        operand.class = class.or(operand.class);
    }
    out.replace_last(inst, Origin::Folded(used.inst));
    true
}

/// A register for a read whose content does not matter: the value's own if the instruction has it
/// in one, else one that it reads anyway, else the first that no early definition takes.
fn any_register(
    Problem { job, values }: Problem,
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
    let regs = &values.superclass(value).regs;
    let read =
        placed.iter().filter(|operand| operand.reads()).filter_map(Operand::reg).filter(|reg| regs.contains(reg));
    let others = read.chain(regs.iter().copied()).filter(|&reg| !job.target.units(reg).overlaps(early));
    own.filter_map(|(_, operand)| operand.reg()).chain(others).find(suits).or(regs.first().copied())
}
