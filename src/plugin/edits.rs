//! Turns a checked allocation into the edits that the shim carries out.
//!
//! A reply has, in order: the slots, the prepared instructions, a new saved list if there is one, the split edges,
//! each block's live-ins and actions, and the places of the debug values. The shim adds nothing of its own: every
//! register, flag and implicit operand is spelled out here.

use super::dictionary::Dictionary;
use super::protocol::{Action, Preparation, Reply, operand_flag};
use super::request::Request;
use super::variables::Locations;
use crate::ir::lowering::{Around, IdentityCopy, Lowering, access_class, defined, named, whole_registers};
use crate::ir::{Allocation, Block, Function, Inst, InstFlags, InstId, Operand, OperandFlags, Origin, Place, Slot};
use crate::pipeline::Status;
use crate::target::{Machine, Reg, SubIndex, Units};

/// An operand that the shim leaves as it is.
const UNCHANGED: u32 = operand_flag::UNCHANGED << 16;

type Written = Result<(), Status>;

fn unwritable<T>(cause: &str) -> Result<T, Status> {
    Err(Status::failed(format!("unwritable allocation: {cause}")))
}

/// Appends the edits to `out`. With `sets_saved_list`, LLVM is given the function's saved list.
pub(super) fn write(
    names: &Dictionary,
    request: &Request,
    allocation: &Allocation,
    sets_saved_list: bool,
    out: &mut Reply,
) -> Written {
    let function = &request.function;
    let lowering = Lowering::new(function, allocation);
    let locations = Locations::find(function, allocation, &lowering, &request.debug);
    let (prepared, mut actions) = (Reply::default(), Reply::default());
    actions.0.reserve(32 * allocation.code.insts.len());
    let encoder = Encoder { names, machine: &function.machine };
    let mut writer =
        Writer { encoder, function, allocation, lowering: &lowering, prepared, prepared_count: 0, actions };
    let (mut around, mut registers) = (Vec::new(), Vec::new());
    for block in lowering.cfg.blocks() {
        let (declared, is_landing_pad) = request.declared(lowering.original(block));
        lowering.live_in_list(block, declared, is_landing_pad, &mut registers);
        writer.actions.list(registers.iter().map(|&reg| names.reg_number(reg)));
        lowering.walk(block, &mut around);
        writer.block(block, &around, &locations)?;
    }
    out.word(allocation.slots.len() as u32);
    out.words(allocation.slots.iter().flat_map(|slot| [slot.bytes.into(), slot.align.into()]));
    out.word(writer.prepared_count);
    out.0.append(&mut writer.prepared.0);
    out.word(sets_saved_list.into());
    if sets_saved_list {
        out.list(function.machine.callee_saved().iter().map(|&reg| names.reg_number(reg)));
    }
    out.word(allocation.split_edges.len() as u32);
    let edges = allocation.split_edges.iter().map(|&edge| function.cfg.edge(edge));
    out.words(edges.flat_map(|edge| [edge.from.0, edge.to.0]));
    out.0.append(&mut writer.actions.0);
    locations.write_originals(names, out);
    Ok(())
}

/// Spells out operands: each is a register's number in the low half of a word, and its flags in the high half.
#[derive(Clone, Copy)]
struct Encoder<'a> {
    names: &'a Dictionary,
    machine: &'a Machine,
}

impl Encoder<'_> {
    #[inline(always)]
    fn operand(self, around: &Around, operand: &Operand, reg: Reg, killed: &mut Units) -> u32 {
        let state = around.state(self.machine, operand, reg, killed);
        let unchanged = state.is_none();
        let state = state.unwrap_or_default();
        let flag = |is_set: bool, flag: u32| if is_set { flag } else { 0 };
        let flags = flag(operand.writes(), operand_flag::DEF)
            | flag(operand.flags.contains(OperandFlags::IMPLICIT), operand_flag::IMPLICIT)
            | flag(state.is_undefined, operand_flag::UNDEF)
            | flag(state.is_dead, operand_flag::DEAD)
            | flag(state.is_killed, operand_flag::KILL)
            | flag(state.is_renamable, operand_flag::RENAMABLE)
            | flag(unchanged, operand_flag::UNCHANGED);
        self.names.reg_number(reg) | flags << 16
    }

    /// An operand that is in memory is left as it is.
    #[inline]
    fn explicit(self, around: &Around, operands: &[Operand], out: &mut Reply) -> Written {
        let mut killed = Units::NONE;
        for operand in operands {
            out.word(match named(self.machine, operand) {
                Some(reg) => self.operand(around, operand, reg, &mut killed),
                None if matches!(operand.place, Place::Slot(_) | Place::Source(_)) => UNCHANGED,
                None => return unwritable("an operand has no register"),
            });
        }
        Ok(())
    }

    #[inline]
    fn implicit(self, around: &Around, operands: &[Operand], out: &mut Reply) {
        if operands.iter().any(|operand| operand.sub != SubIndex::WHOLE) {
            self.whole_registers(around, operands, out);
        }
    }

    fn whole_registers(self, around: &Around, operands: &[Operand], out: &mut Reply) {
        for (operand, whole) in whole_registers(self.machine, operands) {
            out.word(self.operand(around, &operand, whole, &mut { Units::NONE }));
        }
    }

    /// One list for the register operands that an instruction has, and one for those that it gains.
    #[inline]
    fn assign(self, around: &Around, operands: &[Operand], out: &mut Reply) -> Written {
        out.word(operands.len() as u32);
        self.explicit(around, operands, out)?;
        let start = out.open_list();
        self.implicit(around, operands, out);
        out.close_list(start);
        Ok(())
    }

    /// One list with all the operands of a new instruction.
    fn create(self, action: Action, around: &Around, operands: &[Operand], out: &mut Reply) -> Written {
        out.word(action as u32);
        let start = out.open_list();
        self.explicit(around, operands, out)?;
        self.implicit(around, operands, out);
        out.close_list(start);
        Ok(())
    }
}

struct Writer<'a> {
    encoder: Encoder<'a>,
    function: &'a Function,
    allocation: &'a Allocation,
    lowering: &'a Lowering<'a>,
    prepared: Reply,
    prepared_count: u32,
    actions: Reply,
}

impl Writer<'_> {
    fn block(&mut self, block: Block, around: &[Around], locations: &Locations) -> Written {
        let Allocation { code, origins, .. } = self.allocation;
        let mut changes = locations.changes(block);
        self.define(self.lowering.undefined_on_entry(block));
        for (offset, (id, around)) in code.ids(block).zip(around).enumerate() {
            locations.write_changes(&mut changes, offset, self.encoder.names, &mut self.actions);
            self.instruction(&code.insts[id], origins[id.index()], around)?;
            self.define(around.undefined);
        }
        locations.write_changes(&mut changes, around.len(), self.encoder.names, &mut self.actions);
        self.act(Action::EndBlock);
        Ok(())
    }

    #[inline]
    fn act(&mut self, action: Action) {
        self.actions.word(action as u32);
    }

    /// Starts a prepared instruction, which `action` puts in place.
    fn prepare(&mut self, action: Action, preparation: Preparation, input: InstId) {
        self.act(action);
        self.prepared_count += 1;
        self.prepared.words([preparation as u32, input.0]);
    }

    #[inline]
    fn define(&mut self, undefined: Units) {
        if !undefined.is_empty() {
            self.define_each(undefined);
        }
    }

    #[cold]
    fn define_each(&mut self, undefined: Units) {
        let mut registers = Vec::new();
        self.lowering.registers_in(undefined, &mut registers);
        for reg in registers {
            self.act(Action::Undefined);
            self.actions.list([self.encoder.names.reg_number(reg) | operand_flag::DEF << 16]);
        }
    }

    #[inline]
    fn instruction(&mut self, inst: &Inst, origin: Origin, around: &Around) -> Written {
        let (operands, is_copy) = (self.allocation.code.operands_of(inst), inst.is(InstFlags::COPY));
        match origin {
            Origin::Kept(_) if is_copy => return self.kept_copy(inst, operands, around),
            Origin::Kept(_) => self.act(Action::Keep),
            Origin::Alternative(_) => {
                self.act(Action::Alter);
                self.actions.text(self.encoder.machine.target().opcode(inst.opcode).name);
            }
            Origin::Deleted(_) => {
                self.act(Action::Delete);
                return Ok(());
            }
            Origin::Inserted => return self.transfer(operands, around, true),
            Origin::Folded(input) if is_copy => {
                let code = &self.function.code;
                let has_only_values = code.operands_of(&code.insts[input]).iter().all(|it| it.value().is_some());
                return self.transfer(operands, around, has_only_values).map(|()| self.act(Action::Delete));
            }
            Origin::Folded(input) => return self.fold(input, operands, around),
            Origin::Rematerialised(input) => return self.repeat(input, operands, around),
        }
        self.encoder.assign(around, operands, &mut self.actions)
    }

    fn kept_copy(&mut self, inst: &Inst, operands: &[Operand], around: &Around) -> Written {
        let machine = self.encoder.machine;
        let with_whole_result = || [Operand { sub: SubIndex::WHOLE, ..operands[0] }, operands[1]];
        match IdentityCopy::of(machine, operands) {
            Some(IdentityCopy::Needless) => {}
            Some(IdentityCopy::Defines) => {
                let [to, from] = with_whole_result();
                let started = Operand { place: defined(machine, &operands[0]).map_or(to.place, Place::Reg), ..to };
                self.encoder.create(Action::Kill, around, &[started, from], &mut self.actions)?;
            }
            None => {
                self.act(Action::Keep);
                let is_widening = inst.opcode != machine.target().copy_opcode();
                let operands = if is_widening { &with_whole_result() } else { operands };
                return self.encoder.assign(around, operands, &mut self.actions);
            }
        }
        self.act(Action::Delete);
        Ok(())
    }

    /// A move, a spill or a reload. A register that the input fixed is not renamable.
    fn transfer(&mut self, operands: &[Operand], around: &Around, is_renamable: bool) -> Written {
        let [to, from] = operands else { return unwritable("a copy needs two operands") };
        match (to.place, from.place) {
            (Place::Reg(_), Place::Reg(_)) => self.encoder.create(Action::Copy, around, operands, &mut self.actions),
            (Place::Reg(_), Place::Slot(slot)) => self.access(to, from, slot, around, is_renamable),
            (Place::Slot(_), Place::Reg(_)) if !from.reads() => Ok(()),
            (Place::Slot(slot), Place::Reg(_)) => self.access(from, to, slot, around, is_renamable),
            (Place::Reg(_), Place::Source(load)) if from.sub == SubIndex::WHOLE => self.repeat_load(load, to, around),
            _ => unwritable("a copy needs a register on one side"),
        }
    }

    fn access(&mut self, held: &Operand, memory: &Operand, slot: Slot, around: &Around, is_renamable: bool) -> Written {
        let Encoder { names, machine } = self.encoder;
        let with_class = |reg| Some((reg, access_class(machine, held, reg, memory, self.allocation.slots[slot])?));
        let Some((reg, class)) = named(machine, held).and_then(with_class) else {
            return unwritable("no instruction moves a register to or from this part of a slot");
        };
        let operand = self.encoder.operand(around, held, reg, &mut { Units::NONE });
        let operand = if is_renamable { operand } else { operand & !(operand_flag::RENAMABLE << 16) };
        self.act(if held.writes() { Action::Load } else { Action::Store });
        self.actions.words([operand, slot.0, names.class_number(class)]);
        let start = self.actions.open_list();
        self.encoder.implicit(around, std::slice::from_ref(held), &mut self.actions);
        self.actions.close_list(start);
        Ok(())
    }

    /// A copy from unchanging memory is the load that reads it, aimed at the copy's destination.
    fn repeat_load(&mut self, load: InstId, to: &Operand, around: &Around) -> Written {
        let (code, machine) = (&self.function.code, self.encoder.machine);
        let mut operands = code.operands_of(&code.insts[load]).to_vec();
        let allowed = operands[0].class.zip(named(machine, to));
        if !allowed.is_some_and(|(class, reg)| machine.target().class_contains(class, reg)) {
            return unwritable("a copy's destination cannot be loaded as its source was");
        }
        operands[0] = *to;
        self.repeat(load, &operands, around)
    }

    fn repeat(&mut self, input: InstId, operands: &[Operand], around: &Around) -> Written {
        let (original, target) = (&self.function.code.insts[input], self.encoder.machine.target());
        if operands.len() == original.operands.len() {
            self.prepare(Action::Insert, Preparation::Repeat, input);
        } else {
            let quiet = target.opcode(original.opcode).quiet.and_then(|quiet| quiet.text.split_once(' '));
            let constant = quiet.and_then(|(opcode, number)| Some((opcode, number.parse::<i32>().ok()?)));
            let (Some((opcode, number)), [_]) = (constant, operands) else {
                return unwritable("an instruction has no form that spares the flags");
            };
            self.prepare(Action::Insert, Preparation::Constant, input);
            self.prepared.text(opcode);
            self.prepared.word(number.cast_unsigned());
        }
        self.encoder.assign(around, operands, &mut self.prepared)
    }

    fn fold(&mut self, input: InstId, operands: &[Operand], around: &Around) -> Written {
        let in_memory = || operands.iter().filter(|operand| operand.reg().is_none());
        let (preparation, memory) = match in_memory().next().map(|operand| operand.place) {
            Some(Place::Slot(slot)) => (Preparation::FoldSlot, slot.0),
            Some(Place::Source(load)) => (Preparation::FoldLoad, load.0),
            _ => return unwritable("a folded instruction has no memory operand"),
        };
        self.prepare(Action::Replace, preparation, input);
        self.prepared.word(memory);
        self.prepared.list(in_memory().map(|operand| operand.position.into()));
        self.encoder.assign(around, operands, &mut self.prepared)
    }
}
