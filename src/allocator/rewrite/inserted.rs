//! Writes the new instructions of one position.

use smallvec::SmallVec;

use super::Decisions;
use super::output::{Output, bare};
use super::parallel::{Move, Step, sequence};
use super::slots::SlotColouring;
use crate::allocator::lower::{Action, Insertion, Position, Problem, clobbers_live};
use crate::allocator::outcome::AllocError;
use crate::allocator::prepare::{RematKind, inputs};
use crate::analysis::interference::timeline::Timeline;
use crate::analysis::{Interval, Point};
use crate::ir::{InstFlags, Operand, OperandFlags, Origin, Place, Slot, SlotShape, Value};
use crate::target::{Reg, SubIndex, Units};

/// Buffers for the moves, and what breaks their cycles.
#[derive(Debug, Default)]
pub(super) struct Inserter {
    moves: Vec<Move<(Value, Reg, Reg)>>,
    scratch_slots: Vec<Slot>,
    /// The units that values hold in the bank of the last cycle. Few functions have a cycle, so it is built when asked for.
    held: Timeline,
    held_bank: Option<usize>,
}

impl Inserter {
    pub fn start(&mut self) {
        self.scratch_slots.clear();
        self.held_bank = None;
    }

    /// Writes `group`, whose insertions are sorted and share a position.
    pub fn write(
        &mut self,
        decisions: Decisions,
        group: &[Insertion],
        slots: &mut SlotColouring,
        out: &mut Output,
    ) -> Result<(), AllocError> {
        let (problem, target) = (decisions.problem, decisions.problem.job.target);
        for (at, &Insertion { position, action, value }) in group.iter().enumerate() {
            let slot = decisions.slot_of[value.index()].map(Place::Slot);
            match (action, slot) {
                (Action::Store { from }, Some(slot)) => copy(problem, value, slot, Place::Reg(from), out),
                (Action::Reload { to }, Some(slot)) => copy(problem, value, Place::Reg(to), slot, out),
                (Action::Store { .. } | Action::Reload { .. }, None) => {}
                (Action::Move { from, to }, _) => {
                    self.moves.push(Move {
                        from: target.units(from),
                        to: target.units(to),
                        payload: (value, from, to),
                    });
                    if !matches!(group.get(at + 1), Some(Insertion { action: Action::Move { .. }, .. })) {
                        self.write_moves(decisions, position, slots, out)?;
                    }
                }
                (Action::Remat { .. }, _) => {
                    write_remats(decisions, &group[at..], out);
                    break;
                }
            }
        }
        Ok(())
    }

    fn write_moves(
        &mut self,
        decisions: Decisions,
        position: Position,
        slots: &mut SlotColouring,
        out: &mut Output,
    ) -> Result<(), AllocError> {
        let problem @ Problem { job, values } = decisions.problem;
        let mut in_use = self.moves.iter().fold(Units::NONE, |all, each| all | each.from | each.to);
        let mut steps: SmallVec<[_; 8]> = SmallVec::new();
        sequence(&mut self.moves, |step| steps.push(step));
        let mut aside: SmallVec<[(Value, Reg, Place); 2]> = SmallVec::new();
        for step in steps {
            let (value, to, from) = match step {
                Step::Move((value, from, to)) => (value, Place::Reg(to), from),
                Step::SetAside((value, from, to)) => {
                    let superclass = values.superclass(value);
                    let place = match (self.spare_register(decisions, value, position, in_use), superclass.slot) {
                        (Some(reg), _) => {
                            in_use |= job.target.units(reg);
                            Place::Reg(reg)
                        }
                        (None, Some(shape)) => Place::Slot(self.scratch_slot(slots, shape, &aside)),
                        (None, None) => {
                            return Err(AllocError::Unspillable(job.target.class(superclass.class).name.to_string()));
                        }
                    };
                    aside.push((value, to, place));
                    (value, place, from)
                }
            };
            copy(problem, value, to, Place::Reg(from), out);
        }
        aside.into_iter().for_each(|(value, to, place)| copy(problem, value, Place::Reg(to), place, out));
        Ok(())
    }

    fn scratch_slot(&mut self, slots: &mut SlotColouring, shape: SlotShape, aside: &[(Value, Reg, Place)]) -> Slot {
        let is_free = |&slot: &Slot| {
            slots.shapes()[slot.index()] == shape && aside.iter().all(|each| each.2 != Place::Slot(slot))
        };
        self.scratch_slots.iter().copied().find(is_free).unwrap_or_else(|| {
            self.scratch_slots.push(slots.private(shape));
            self.scratch_slots[self.scratch_slots.len() - 1]
        })
    }

    /// A caller-saved register that is free on both sides of `position`.
    fn spare_register(&mut self, decisions: Decisions, value: Value, position: Position, in_use: Units) -> Option<Reg> {
        let (Problem { job, values }, solution) = (decisions.problem, decisions.solution);
        let superclass = values.superclass(value);
        if self.held_bank.replace(superclass.bank) != Some(superclass.bank) {
            self.held.fill(job.analyses.fixed.busy().iter().map(|&units| superclass.in_bank(units)));
            for other in values.all().filter(|&other| values.superclass(other).bank == superclass.bank) {
                for &(interval, colour) in solution.segments(solution.plan(other)) {
                    self.held.take(interval, values.superclass(other).mask(colour));
                }
            }
        }
        let around = match position {
            Position::Gap(gap, _) => Interval::new(gap - 1, gap + 1),
            Position::NewBlock(edge) => {
                let entry = job.points.block(job.function.cfg.edge(edge).to).start;
                Interval::new(entry, entry + 1)
            }
        };
        let busy = self.held.any(around) | superclass.in_bank(in_use);
        (superclass.all & !superclass.blocked(busy) & !superclass.saved).first().map(|colour| superclass.regs[colour])
    }
}

fn copy(Problem { job, values }: Problem, value: Value, to: Place, from: Place, out: &mut Output) {
    let class = Some(values.superclass(value).class);
    let operand = |place, flags, position| Operand { place, sub: SubIndex::WHOLE, flags, position, class };
    let operands = [operand(to, OperandFlags::DEF, 0), operand(from, OperandFlags::empty(), 1)];
    let mut inst = bare(job.target.copy_opcode(), InstFlags::COPY);
    (inst.loads, inst.stores) = (u8::from(matches!(from, Place::Slot(_))), u8::from(matches!(to, Place::Slot(_))));
    out.push(inst, operands, Origin::Inserted);
}

/// Writes each rematerialisation after those of its inputs.
fn write_remats(decisions: Decisions, group: &[Insertion], out: &mut Output) {
    let Problem { job, values } = decisions.problem;
    let mut waiting: SmallVec<[Insertion; 8]> = group.into();
    while !waiting.is_empty() {
        let is_ready = |own: &Insertion| {
            let mut read = values.remat(own.value).inst(job).into_iter().flat_map(|def| inputs(job, def));
            read.all(|input| waiting.iter().all(|other| other.value != input))
        };
        let next = waiting.remove(waiting.iter().position(is_ready).unwrap_or(0));
        if let Action::Remat { to, inputs_at } = next.action {
            remat(decisions, next.value, to, inputs_at, out);
        }
    }
}

/// Computes `value` into `to`. The steps of a constant all use that one register.
pub(super) fn remat(decisions: Decisions, value: Value, to: Reg, point: Point, out: &mut Output) {
    let (Problem { job, values }, kind) = (decisions.problem, decisions.problem.values.remat(value));
    let reg_of = |operand: Value| {
        if operand == value || matches!(kind, RematKind::Constant(_)) {
            return Some(to);
        }
        decisions.solution.segment_at(operand, point).map(|segment| values.superclass(operand).regs[segment.1])
    };
    let steps: SmallVec<[_; 4]> = kind.steps(job).map(|made| made.inst).collect();
    for def in steps.into_iter().rev() {
        let mut inst = job.code.insts[def];
        let quiet = job.target.opcode(inst.opcode).quiet.as_ref().filter(|_| clobbers_live(job, def, point));
        let is_left_out = |operand: &Operand| quiet.is_some() && operand.writes() && operand.reg().is_some();
        let operands = job.code.operands_of(&inst).iter().filter(|operand| !is_left_out(operand));
        let operands = operands.map(|operand| Operand {
            place: operand.value().and_then(reg_of).map_or(operand.place, Place::Reg),
            ..*operand
        });
        inst.opcode = quiet.map_or(inst.opcode, |form| form.opcode);
        out.push(inst, operands, Origin::Rematerialised(def));
    }
}
