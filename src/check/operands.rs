//! The rules that hold within one instruction: its form, classes, ties, overlaps and memory accesses.

use super::spaces::Spaces;
use super::{CheckError, Fault, Subject, access_class, in_memory, input_of};
use crate::ir::{Inst, InstFlags, InstId, Operand, OperandFlags, Origin, Place};
use crate::target::{ClassId, Fold, Reg, SubIndex, Units};

/// Flags that stop being true when an instruction is folded.
const UNFOLDED: InstFlags =
    InstFlags::PURE.union(InstFlags::REMAT).union(InstFlags::CHEAP).union(InstFlags::FOLDABLE_LOAD);

pub(super) fn check(subject: Subject) -> Result<(), CheckError> {
    for (index, (inst, &origin)) in subject.allocation.code.insts.iter().zip(&subject.allocation.origins).enumerate() {
        let placed = subject.allocation.code.operands_of(inst);
        let placed_inst = PlacedInst { subject, id: InstId::new(index), inst, placed };
        match origin {
            Origin::Kept(input) => placed_inst.kept(input)?,
            Origin::Alternative(input) => placed_inst.alternative(input)?,
            Origin::Folded(input) => placed_inst.folded(input)?,
            Origin::Deleted(input) => placed_inst.deleted(input)?,
            Origin::Rematerialised(input) => placed_inst.rematerialised(input)?,
            Origin::Inserted => placed_inst.inserted()?,
        }
    }
    Ok(())
}

/// One allocated instruction.
struct PlacedInst<'a> {
    subject: Subject<'a>,
    id: InstId,
    inst: &'a Inst,
    placed: &'a [Operand],
}

impl PlacedInst<'_> {
    fn kept(&self, input: InstId) -> Result<(), CheckError> {
        self.has_form(self.original(input), InstFlags::empty())?;
        self.places(input, false)
    }

    fn alternative(&self, input: InstId) -> Result<(), CheckError> {
        let (original, opcode) = (self.original(input), self.inst.opcode);
        let is_listed = self.subject.target.opcode(original.opcode).alternatives.contains(&opcode);
        self.require(is_listed, Fault::Altered, "is not an alternative of the input's opcode")?;
        self.has_form(Inst { opcode, ..original }, InstFlags::empty())?;
        self.places(input, false)
    }

    fn folded(&self, input: InstId) -> Result<(), CheckError> {
        let original = self.original(input);
        let is_spillable = self.placed.iter().any(Operand::is_spillable);
        self.require(is_spillable || !original.is(InstFlags::NO_FOLD), Fault::Fold, "may not be folded")?;
        self.places(input, true)?;
        let (opcode, loads, stores) = if original.is(InstFlags::COPY) {
            let (loads, stores) = self.memory_copy()?;
            (original.opcode, loads, stores)
        } else if is_spillable {
            let (loads, stores) = self.spilled_operands(input)?;
            (original.opcode, loads, stores)
        } else {
            let fold = self.table_fold(input)?;
            (fold.opcode, u8::from(fold.loads), u8::from(fold.stores))
        };
        let (loads, stores) = (original.loads.saturating_add(loads), original.stores.saturating_add(stores));
        self.has_form(Inst { opcode, loads, stores, ..original }, UNFOLDED)
    }

    fn deleted(&self, input: InstId) -> Result<(), CheckError> {
        let (original, inst) = (self.original(input), self.inst);
        let removable = original.is(InstFlags::COPY | InstFlags::IMPLICIT_DEF | InstFlags::PURE);
        self.require(removable, Fault::Altered, "has an effect, so it cannot be deleted")?;
        // Reserved registers are read in ways that no operand shows.
        if let [to, from, ..] = self.subject.given(input) {
            let hidden =
                to.place != from.place && to.reg().is_some_and(|reg| self.subject.function.machine.is_reserved(reg));
            self.require(!hidden, Fault::Altered, "sets a reserved register, so it cannot be deleted")?;
        }
        let blank = self.placed.is_empty() && (inst.loads, inst.stores, inst.call) == (0, 0, None);
        let marker = blank && inst.is(InstFlags::FREE) && !inst.is(InstFlags::COPY);
        self.require(marker, Fault::Altered, "must be a free marker without operands")
    }

    fn rematerialised(&self, input: InstId) -> Result<(), CheckError> {
        let mut form = self.original(input);
        self.require(form.is(InstFlags::PURE), Fault::Altered, "is not pure, so it cannot be repeated")?;
        if self.subject.is_quiet(self.id, input) {
            let quiet = self.subject.target.opcode(form.opcode).quiet.as_ref();
            form.opcode = quiet.ok_or_else(|| self.error(Fault::Altered, "has no quiet form"))?.opcode;
            form.immediate = self.inst.immediate;
        }
        self.has_form(form, InstFlags::GLUED)?;
        self.places(input, false)
    }

    fn inserted(&self) -> Result<(), CheckError> {
        let [to, from] = self.placed else { return Err(self.error(Fault::Altered, "must have two operands")) };
        let whole = to.sub == SubIndex::WHOLE && from.sub == SubIndex::WHOLE;
        let plain = to.flags == OperandFlags::DEF && from.flags.is_empty();
        self.require(whole && plain, Fault::Altered, "must copy a whole value from its second operand to its first")?;
        let mut sizes = [None; 2];
        for (index, operand) in self.placed.iter().enumerate() {
            match operand.place {
                Place::Reg(reg) => {
                    let class = operand.class.or(self.placed[1 - index].class);
                    let class = class.filter(|&class| self.subject.target.class(class).allocatable);
                    let class =
                        class.ok_or_else(|| self.operand_error(Fault::Class, index, "has no allocatable class"))?;
                    self.allocatable(index, reg, class)?;
                    sizes[index] = Some(self.subject.target.class(class).spill_bytes);
                }
                Place::Slot(_) => {}
                _ => return Err(self.operand_error(Fault::Altered, index, "must be a register or a slot")),
            }
        }
        let (loads, stores) = match sizes {
            [Some(to), Some(from)] => self.require(to == from, Fault::Class, "mixes widths").map(|()| (0, 0))?,
            _ => self.memory_copy()?,
        };
        let (opcode, flags) = (self.subject.target.copy_opcode(), InstFlags::COPY | InstFlags::CHEAP);
        self.has_form(Inst { opcode, flags, loads, stores, call: None, ..*self.inst }, InstFlags::CHEAP)
    }

    /// Compares all but the operands with `form`, of whose flags it may lack the `optional` ones.
    #[inline(always)]
    fn has_form(&self, form: Inst, optional: InstFlags) -> Result<(), CheckError> {
        let inst = self.inst;
        self.require(inst.opcode == form.opcode, Fault::Altered, "has the wrong opcode")?;
        self.require(inst.flags | (form.flags & optional) == form.flags, Fault::Altered, "has the wrong flags")?;
        let counted = (inst.loads, inst.stores) == (form.loads, form.stores);
        self.require(counted, Fault::Altered, "has the wrong number of loads or stores")?;
        let same = inst.call == form.call && inst.immediate == form.immediate;
        self.require(same, Fault::Altered, "has the wrong call mask or immediate")
    }

    /// Checks each operand against the input's, then the operands against each other.
    fn places(&self, input: InstId, may_fold: bool) -> Result<(), CheckError> {
        let mut given = self.subject.counterparts(self.id, input);
        let is_alternative = self.subject.allocation.origins[self.id.index()] == Origin::Alternative(input);
        let (mut seen, mut written, mut overlap) = (OperandFlags::empty(), Units::NONE, false);
        for (index, placed) in self.placed.iter().enumerate() {
            let given = given.next().ok_or_else(|| self.error(Fault::Altered, "has too many operands"))?;
            if (placed.sub, placed.flags, placed.position) != (given.sub, given.flags, given.position) {
                return Err(self.operand_error(Fault::Altered, index, "differs from the input's in more than place"));
            }
            match (given.place, placed.place, given.class) {
                (Place::Value(_), Place::Reg(reg), Some(class)) if !is_alternative => {
                    self.allocatable(index, reg, class)?
                }
                (_, Place::Reg(reg), _)
                    if is_alternative && (given.value().is_some() || given.place == placed.place) =>
                {
                    self.suits_alternative(index, reg, given)?;
                }
                (Place::Value(_), Place::Slot(_) | Place::Source(_), _) if may_fold => {}
                (Place::Value(_), ..) => return Err(self.operand_error(Fault::Altered, index, "needs a register")),
                (fixed, place, _) if fixed == place => {}
                _ => return Err(self.operand_error(Fault::Altered, index, "is fixed by the input")),
            }
            seen |= placed.flags;
            if placed.writes() {
                let units = self.units(placed);
                overlap |= written.overlaps(units);
                written |= units;
            }
        }
        self.require(given.next().is_none(), Fault::Altered, "has too few operands")?;
        if overlap || seen.intersects(OperandFlags::TIED | OperandFlags::EARLY) { self.pairs(input) } else { Ok(()) }
    }

    /// An alternative form has classes of its own, which bind fixed registers too.
    fn suits_alternative(&self, index: usize, reg: Reg, given: &Operand) -> Result<(), CheckError> {
        let Subject { function, target, .. } = self.subject;
        let demanded = target.opcode(self.inst.opcode).operand(given.position.into()).class;
        let Some(class) = demanded.filter(|_| !given.flags.contains(OperandFlags::IMPLICIT)) else {
            return given.class.map_or(Ok(()), |class| self.allocatable(index, reg, class));
        };
        if given.value().is_some() && function.machine.is_reserved(reg) {
            return Err(self.operand_error(Fault::Reserved, index, "the register is reserved"));
        }
        let fits = self.subject.touched(&self.placed[index]).is_some_and(|part| target.class_contains(class, part));
        if fits { Ok(()) } else { Err(self.outside(index, class)) }
    }

    /// Checks every definition against every other operand.
    fn pairs(&self, input: InstId) -> Result<(), CheckError> {
        let operands = self.subject.counterparts(self.id, input).zip(self.placed).enumerate();
        for (index, (given, placed)) in operands.clone().filter(|(_, (given, _))| given.writes()) {
            for (other, (other_given, other_placed)) in operands.clone().filter(|(other, _)| *other != index) {
                let (same_value, same_place) = (given.place == other_given.place, placed.place == other_placed.place);
                let tied = same_value && (given.flags & other_given.flags).contains(OperandFlags::TIED);
                let early = given.flags.contains(OperandFlags::EARLY) && other_given.reads();
                let chosen = given.value().or(other_given.value()).is_some();
                let (fault, problem) = if tied && !same_place {
                    (Fault::Tie, "must share its place with")
                } else if (early || other_given.writes())
                    && chosen
                    && !(same_value && same_place)
                    && self.units(placed).overlaps(self.units(other_placed))
                {
                    (Fault::Overlap, if other_given.writes() { "overlaps the result in" } else { "is written before" })
                } else {
                    continue;
                };
                let (position, place) = (self.placed[other].position, self.subject.place_name(other_placed.place));
                return Err(self.operand_error(fault, index, &format!("{problem} operand {position} ({place})")));
            }
        }
        Ok(())
    }

    #[inline(always)]
    fn allocatable(&self, index: usize, reg: Reg, class: ClassId) -> Result<(), CheckError> {
        let target = self.subject.target;
        if self.subject.function.machine.is_reserved(reg) {
            return Err(self.operand_error(Fault::Reserved, index, "the register is reserved"));
        }
        if !target.class_contains(class, reg) || self.subject.touched(&self.placed[index]).is_none() {
            return Err(self.outside(index, class));
        }
        Ok(())
    }

    /// Checks a copy that is a load or a store, and gives its numbers of each.
    fn memory_copy(&self) -> Result<(u8, u8), CheckError> {
        let memory = match self.placed {
            [to, from, rest @ ..] if in_memory(to) != in_memory(from) && !rest.iter().any(in_memory) => {
                usize::from(in_memory(from))
            }
            _ => return Err(self.error(Fault::Fold, "must have one register and one memory operand")),
        };
        let register = &self.placed[1 - memory];
        let class = access_class(register, &self.placed[memory]);
        let code = class.and_then(|class| Some((class, self.subject.function.machine.spill_code(class)?)));
        let (class, code) = code.ok_or_else(|| self.error(Fault::Fold, "has no class that can be spilled"))?;
        if !self.subject.touched(register).is_some_and(|reg| self.subject.target.class_contains(class, reg)) {
            return Err(self.outside(1 - memory, class));
        }
        self.access(memory, code.bytes.into(), code.align.into())?;
        Ok(if memory == 1 { (1, 0) } else { (0, 1) })
    }

    /// Checks the operands that stay in their slots, and gives the numbers of those read and written.
    fn spilled_operands(&self, input: InstId) -> Result<(u8, u8), CheckError> {
        let (mut loads, mut stores) = (0u8, 0u8);
        for (index, operand) in self.placed.iter().enumerate().filter(|(_, operand)| in_memory(operand)) {
            let is_whole = operand.sub == SubIndex::WHOLE || !operand.writes();
            if !(operand.is_spillable() && is_whole && matches!(operand.place, Place::Slot(_))) {
                return Err(self.operand_error(Fault::Fold, index, "needs a register"));
            }
            self.access(index, self.subject.function.operand_bytes(&self.subject.given(input)[index]), 1)?;
            let count = if operand.writes() { &mut stores } else { &mut loads };
            *count = count.saturating_add(1);
        }
        self.require((loads, stores) != (0, 0), Fault::Fold, "has no memory operand").map(|()| (loads, stores))
    }

    /// Finds the target's fold for the operands that are in memory, and checks their accesses.
    fn table_fold(&self, input: InstId) -> Result<&'static Fold, CheckError> {
        let memory = self.placed.iter().enumerate().filter(|(_, operand)| in_memory(operand));
        let (_, first) = memory.clone().next().ok_or_else(|| self.error(Fault::Fold, "has no memory operand"))?;
        let positions = memory.clone().try_fold(0u16, |positions, (_, operand)| {
            Some(positions | 1u16.checked_shl(operand.position.into()).filter(|_| operand.place == first.place)?)
        });
        let fold = positions.and_then(|positions| self.subject.target.fold(self.original(input).opcode, positions));
        let fold =
            fold.ok_or_else(|| self.error(Fault::Fold, "has no form with these operands in one memory place"))?;
        for (index, operand) in memory {
            self.access(index, fold.bytes.into(), fold.align.into())?;
            // A narrow write to a register may clear the rest of it. A write to memory never does.
            let bytes = self.subject.function.operand_bytes(&self.subject.given(input)[index]);
            if operand.writes() && (operand.sub != SubIndex::WHOLE || u32::from(fold.bytes) < bytes) {
                return Err(self.operand_error(Fault::Fold, index, "only part of the value is written"));
            }
        }
        Ok(fold)
    }

    /// Checks that a memory operand can bear an access of this size and alignment.
    fn access(&self, index: usize, bytes: u32, align: u32) -> Result<(), CheckError> {
        let operand = &self.placed[index];
        if operand.sub != SubIndex::WHOLE && !self.starts_at_zero(index) {
            return Err(self.operand_error(Fault::Fold, index, "the part does not start where the memory does"));
        }
        let (room, aligned) = match operand.place {
            Place::Slot(slot) => {
                let shape = self.subject.allocation.slots[slot];
                (shape.bytes.into(), u32::from(shape.align) >= align)
            }
            Place::Source(load) => match self.subject.given(load) {
                [result, inputs @ ..]
                    if self.original(load).is(InstFlags::FOLDABLE_LOAD)
                        && !operand.writes()
                        && inputs.iter().all(|input| input.value().is_none()) =>
                {
                    (self.subject.function.operand_bytes(result), true)
                }
                _ => return Err(self.operand_error(Fault::Fold, index, "that memory cannot be used in place")),
            },
            Place::Value(_) | Place::Reg(_) => return Ok(()),
        };
        if room < bytes || !aligned {
            let problem = format!("the memory cannot bear an access of {bytes} bytes aligned to {align}");
            return Err(self.operand_error(Fault::Slot, index, &problem));
        }
        Ok(())
    }

    /// Whether the part of a value that an operand names has the value's first bit.
    fn starts_at_zero(&self, index: usize) -> bool {
        let input = input_of(self.subject.allocation.origins[self.id.index()]);
        let given = input.map(|input| self.subject.given(input)[index]);
        let part = given.and_then(|given| Spaces::new(self.subject).part(&given));
        part.is_some_and(|part| matches!(part.pieces[..], [piece] if piece.at == 0))
    }

    #[inline]
    fn original(&self, input: InstId) -> Inst {
        self.subject.function.code.insts[input]
    }

    /// The units that an operand occupies.
    #[inline]
    fn units(&self, operand: &Operand) -> Units {
        self.subject.occupied(operand).map_or(Units::NONE, |reg| self.subject.target.units(reg))
    }

    #[inline]
    fn require(&self, holds: bool, fault: Fault, problem: &str) -> Result<(), CheckError> {
        if holds { Ok(()) } else { Err(self.error(fault, problem)) }
    }

    #[cold]
    fn outside(&self, index: usize, class: ClassId) -> CheckError {
        let class = &self.subject.target.class(class).name;
        self.operand_error(Fault::Class, index, &format!("the register is not in class {class}"))
    }

    #[cold]
    fn error(&self, fault: Fault, problem: &str) -> CheckError {
        self.subject.inst_error(fault, self.id, problem)
    }

    #[cold]
    fn operand_error(&self, fault: Fault, index: usize, problem: &str) -> CheckError {
        self.subject.operand_error(fault, self.id, index, problem)
    }
}
