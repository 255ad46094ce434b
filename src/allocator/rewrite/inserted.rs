//! Writes the new instructions of one position.

use smallvec::SmallVec;

use super::Output;
use super::parallel::{Move, Step, sequence};
use super::plan::{Action, Insertion, Plan, Position};
use crate::allocator::job::Job;
use crate::allocator::legacy::state::State;
use crate::allocator::outcome::AllocError;
use crate::analysis::{Interval, Point};
use crate::ir::{InstFlags, Operand, OperandFlags, Origin, Place, Slot, SlotShape, Value};
use crate::target::{Reg, SubIndex, Units};

/// Buffers for the moves, and the slots that break their cycles when no register is free.
#[derive(Debug, Default)]
pub(super) struct Inserter {
    moves: Vec<Move<(Value, Reg, Reg)>>,
    pub scratch_slots: Vec<Slot>,
}

impl Inserter {
    /// Writes `plan.insertions[group]`, which share a position.
    pub fn write(
        &mut self,
        job: &Job,
        state: &State,
        plan: &mut Plan,
        group: std::ops::Range<usize>,
        out: &mut Output,
    ) -> Result<(), AllocError> {
        for at in group.clone() {
            let Insertion { position, action, value } = plan.insertions[at];
            let slot = plan.slot(value).map(Place::Slot);
            match action {
                Action::Store { from } => {
                    slot.into_iter().for_each(|slot| copy(job, state, value, slot, Place::Reg(from), out))
                }
                Action::Reload { to } => {
                    slot.into_iter().for_each(|slot| copy(job, state, value, Place::Reg(to), slot, out))
                }
                Action::Rebuild { to, seen, quiet, .. } => rebuild(job, state, plan, value, (to, seen, quiet), out),
                Action::Move { from, to } => {
                    self.moves.push(Move {
                        from: job.target.units(from),
                        to: job.target.units(to),
                        payload: (value, from, to),
                    });
                    if at + 1 == group.end || !matches!(plan.insertions[at + 1].action, Action::Move { .. }) {
                        self.write_moves(job, state, plan, position, out)?;
                    }
                }
            }
        }
        Ok(())
    }

    fn write_moves(
        &mut self,
        job: &Job,
        state: &State,
        plan: &mut Plan,
        position: Position,
        out: &mut Output,
    ) -> Result<(), AllocError> {
        let mut in_use = self.moves.iter().fold(Units::NONE, |all, each| all | each.from | each.to);
        let mut steps: SmallVec<[_; 8]> = SmallVec::new();
        sequence(&mut self.moves, |step| steps.push(step));
        let mut aside: SmallVec<[(Value, Reg, Place); 2]> = SmallVec::new();
        for step in steps {
            let (value, to, from) = match step {
                Step::Move((value, from, to)) => (value, Place::Reg(to), from),
                Step::SetAside((value, from, to)) => {
                    let superclass = state.superclass_of(value);
                    let place = match (spare_register(job, state, value, position, in_use), superclass.slot) {
                        (Some(reg), _) => {
                            in_use |= job.target.units(reg);
                            Place::Reg(reg)
                        }
                        (None, Some(shape)) => Place::Slot(self.scratch_slot(plan, shape, &aside)),
                        (None, None) => {
                            return Err(AllocError::Unspillable(job.target.class(superclass.class).name.to_string()));
                        }
                    };
                    aside.push((value, to, place));
                    (value, place, from)
                }
            };
            copy(job, state, value, to, Place::Reg(from), out);
        }
        aside.into_iter().for_each(|(value, to, place)| copy(job, state, value, Place::Reg(to), place, out));
        Ok(())
    }

    fn scratch_slot(&mut self, plan: &mut Plan, shape: SlotShape, aside: &[(Value, Reg, Place)]) -> Slot {
        let is_free =
            |&slot: &Slot| plan.slots.shapes[slot] == shape && aside.iter().all(|each| each.2 != Place::Slot(slot));
        self.scratch_slots.iter().copied().find(is_free).unwrap_or_else(|| {
            self.scratch_slots.push(plan.slots.private(shape));
            self.scratch_slots[self.scratch_slots.len() - 1]
        })
    }
}

/// A register that is free on both sides of `position` and costs nothing to use.
fn spare_register(job: &Job, state: &State, value: Value, position: Position, in_use: Units) -> Option<Reg> {
    let superclass = state.superclass_of(value);
    let around = match position {
        Position::Gap(gap, _) => Interval::new(gap - 1, gap + 1),
        Position::NewBlock(edge) => {
            let entry = job.points.block(job.function.cfg.edge(edge).to).start;
            Interval::new(entry, entry + 1)
        }
    };
    let busy = state.banks[superclass.bank].all.any(around) | superclass.in_bank(in_use);
    // A reload that follows may be the only thing in its register, but stores have read theirs by now.
    (superclass.all & !superclass.blocked(busy) & !state.untouched_saved(superclass))
        .first()
        .map(|pick| superclass.regs[pick])
}

fn copy(job: &Job, state: &State, value: Value, to: Place, from: Place, out: &mut Output) {
    let class = Some(state.superclass_of(value).class);
    let operand = |place, flags, position| Operand { place, sub: SubIndex::WHOLE, flags, position, class };
    let operands = [operand(to, OperandFlags::DEF, 0), operand(from, OperandFlags::empty(), 1)];
    let mut inst = Output::bare(job.target.copy_opcode(), InstFlags::COPY);
    (inst.loads, inst.stores) = (u8::from(matches!(from, Place::Slot(_))), u8::from(matches!(to, Place::Slot(_))));
    out.push(inst, operands, Origin::Inserted);
}

fn rebuild(
    job: &Job,
    state: &State,
    plan: &Plan,
    value: Value,
    (to, seen, quiet): (Reg, Point, bool),
    out: &mut Output,
) {
    let Some(def) = state.values[value.index()].remat.inst(job) else { return };
    let mut inst = job.code.insts[def];
    let originals = job.code.operands_of(&inst);
    if let Some(form) = job.target.opcode(inst.opcode).quiet.as_ref().filter(|_| quiet) {
        inst.opcode = form.opcode;
    }
    let operands =
        originals.iter().filter(|operand| !(quiet && operand.writes() && operand.reg().is_some())).map(|operand| {
            let reg = operand
                .value()
                .and_then(|input| if input == value { Some(to) } else { plan.reg_at(job, state, input, seen) });
            Operand { place: reg.map_or(operand.place, Place::Reg), ..*operand }
        });
    out.push(inst, operands, Origin::Rematerialised(def));
}
