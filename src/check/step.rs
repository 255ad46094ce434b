//! Carries the needs backwards over one instruction.

use fixedbitset::FixedBitSet;

use super::bits::{Piece, Region};
use super::needs::{Cut, NAME, Need, Needs, PLACE, REGISTERS};
use super::spaces::{CLEARED, LOST, Spaces, bits};
use super::{CheckError, Fault, Subject, access_class, in_memory, input_of};
use crate::ir::{InstFlags, InstId, Operand, Origin, Place, Value};
use crate::target::{Reg, SubIndex, Units};

/// The needs at the current point, and the rules that move them.
pub(super) struct Walker<'a> {
    subject: Subject<'a>,
    pub spaces: Spaces<'a>,
    pub needs: Needs,
    /// The pure input instructions that are rematerialised or read in place.
    repeated: FixedBitSet,
    /// The values that they read, sorted.
    inputs: Vec<(Value, InstId)>,
    /// The allocated instruction being crossed.
    here: InstId,
}

impl<'a> Walker<'a> {
    pub fn new(subject: Subject<'a>) -> Self {
        let mut repeated = FixedBitSet::with_capacity(subject.function.code.insts.len());
        for (id, origin) in subject.allocation.origins.iter().enumerate() {
            match origin {
                Origin::Rematerialised(input) => repeated.insert(input.index()),
                Origin::Folded(_) => {
                    for operand in subject.placed(InstId::new(id)) {
                        if let Place::Source(input) = operand.place {
                            repeated.insert(input.index());
                        }
                    }
                }
                _ => {}
            }
        }
        let mut inputs = Vec::new();
        for input in repeated.ones().map(InstId::new) {
            let read = subject.given(input).iter().filter(|operand| operand.reads());
            inputs.extend(read.filter_map(|operand| Some((operand.value()?, input))));
        }
        inputs.sort_unstable();
        let spaces = Spaces::new(subject);
        let needs = Needs::new(spaces.name_count(), spaces.place_count());
        Self { subject, spaces, needs, repeated, inputs, here: InstId(0) }
    }

    /// Turns the needs after allocated instruction `id` into the needs before it, leaving out its own.
    pub fn cross(&mut self, id: InstId) -> Result<(), CheckError> {
        self.here = id;
        let placed = self.subject.placed(id);
        match self.subject.allocation.origins[id.index()] {
            Origin::Inserted => self.transfer(&placed[0], &placed[1]),
            Origin::Rematerialised(input) => self.rebuild(input, placed),
            Origin::Kept(input) | Origin::Alternative(input) | Origin::Folded(input) | Origin::Deleted(input) => {
                self.original(input, placed)?
            }
        }
        Ok(())
    }

    /// Adds the needs of the instruction just crossed.
    pub fn read(&mut self) {
        let (subject, id) = (self.subject, self.here);
        let Some(input) = input_of(subject.allocation.origins[id.index()]) else { return };
        for (index, (given, placed)) in subject.counterparts(id, input).zip(subject.placed(id)).enumerate() {
            let (name, place) = match (given.reads(), given.writes()) {
                (true, false) if given.reg().is_some_and(|reg| self.is_beyond_allocation(reg)) => continue,
                (true, false) => (self.spaces.touched(given), self.spaces.touched(placed)),
                (true, true) if self.keeps_rest(input, given) => match self.spaces.elements(given) {
                    None => (self.spaces.whole(given.place), self.spaces.whole(placed.place)),
                    Some(_) if subject.occupied(placed) == subject.touched(placed) => continue,
                    Some(elements) => (elements, self.spaces.whole(self.occupied(placed))),
                },
                _ => continue,
            };
            for piece in name.iter() {
                let (space, at, operand) = ([piece.space, 0], [piece.at, 0], index as u16);
                let need = Need { space, at, bits: piece.bits, operand, reader: id, culprit: id };
                self.redirect(PLACE, Cut { need, offset: piece.offset }, &place, u16::MAX);
            }
        }
    }

    /// Whether `reg` is one that no new instruction can write, as the stack pointer is.
    #[inline]
    fn is_beyond_allocation(&self, reg: Reg) -> bool {
        self.subject.target.settings().fixed.contains(self.subject.target.units(reg))
    }

    /// Whether a partial definition reads what lies around its part. Copies are followed lane by lane instead.
    fn keeps_rest(&self, input: InstId, partial: &Operand) -> bool {
        let replaces = |other: &Operand| other.place == partial.place && other.writes() && !other.reads();
        !self.subject.function.code.insts[input].is(InstFlags::COPY | InstFlags::IMPLICIT_DEF)
            && !self.subject.given(input).iter().any(replaces)
    }

    /// Crosses an input instruction. `placed` is empty if it was deleted.
    fn original(&mut self, input: InstId, placed: &[Operand]) -> Result<(), CheckError> {
        let (inst, given) = (&self.subject.function.code.insts[input], self.subject.given(input));
        if !self.inputs.is_empty() {
            given.iter().filter(|operand| operand.writes()).filter_map(Operand::value).for_each(|v| self.expire(v));
        }
        if self.repeated.contains(input.index()) {
            self.compute(input);
        }
        match given {
            [to, from, rest @ ..] if inst.is(InstFlags::COPY) => {
                // A copy may mention the register that holds its destination. That adds nothing.
                for (index, other) in rest.iter().enumerate().filter(|(_, other)| other.writes()) {
                    if !self.same_name(to, other) {
                        self.define(other, placed.get(index + 2))?;
                        placed.get(index + 2).into_iter().for_each(|placed| self.overwrite(placed));
                    }
                }
                if let [to, from, ..] = placed {
                    self.transfer(to, from);
                }
                self.rename(to, from);
                return Ok(());
            }
            _ if inst.is(InstFlags::IMPLICIT_DEF) => {
                given.iter().filter(|operand| operand.writes()).for_each(|operand| self.undefine(operand));
                // No instruction runs, so the rest of a register stays as it was.
                if let [part] = placed
                    && part.reads()
                {
                    self.evict(&self.spaces.touched(part), LOST);
                    return Ok(());
                }
            }
            _ => {
                let mut has_parts = false;
                for (index, operand) in given.iter().enumerate().filter(|(_, operand)| operand.writes()) {
                    has_parts |= operand.sub != SubIndex::WHOLE;
                    if operand.reg().is_none_or(|reg| !self.subject.target.units(reg).is_empty()) {
                        self.define(operand, placed.get(index))?;
                    }
                }
                if has_parts {
                    self.undefine_other_elements(given);
                }
            }
        }
        placed.iter().filter(|operand| operand.writes()).for_each(|operand| self.overwrite(operand));
        inst.call.map_or(Ok(()), |call| self.clobber(self.subject.function.calls[call].clobbers, self.here))
    }

    fn same_name(&self, a: &Operand, b: &Operand) -> bool {
        let units = |operand: &Operand| operand.reg().map_or(Units::NONE, |reg| self.subject.target.units(reg));
        a.place == b.place || units(a).overlaps(units(b))
    }

    /// A definition: each need for its value must be for the place that it writes.
    #[inline]
    fn define(&mut self, given: &Operand, placed: Option<&Operand>) -> Result<(), CheckError> {
        let place = placed.filter(|_| given.value().is_some()).map(|placed| self.spaces.whole(placed.place));
        let is_met = |need: &Need| match &place {
            Some(place) => place.iter().any(|piece| holds(piece, need)),
            None => placed.is_some() && need.is_home(),
        };
        let name = self.spaces.elements(given).unwrap_or_else(|| self.spaces.footprint(given.place));
        match name {
            // All of a value, which needs no cutting.
            Region::Range(Piece { space, bits: u16::MAX, .. }) => {
                self.needs.meet(space, is_met).map_err(|need| self.unmet(&need, Some(self.here)))?;
            }
            _ => {
                let mark = self.needs.take(NAME, &name);
                while let Some(Cut { need, .. }) = self.needs.pop(mark) {
                    if !is_met(&need) {
                        return Err(self.unmet(&need, Some(self.here)));
                    }
                }
            }
        }
        let mark = self.take_padding(&name);
        while let Some(Cut { need, .. }) = self.needs.pop(mark) {
            let in_own_slot = placed.is_some_and(|placed| self.fills_slot(given, placed, &need));
            if need.space[PLACE] == LOST || (self.spaces.slot(&need).is_some() && !in_own_slot) {
                return Err(self.unmet(&need, Some(self.here)));
            }
        }
        Ok(())
    }

    /// After `undef %1.high = ...` and the instruction's other definitions, the rest of the tuple may be anywhere.
    fn undefine_other_elements(&mut self, given: &[Operand]) {
        for operand in given.iter().filter(|operand| operand.writes() && !operand.reads()) {
            if self.spaces.elements(operand).is_some() {
                self.undefine(operand);
            }
        }
    }

    /// The register or slot that a write to `placed` takes up.
    #[inline]
    fn occupied(&self, placed: &Operand) -> Place {
        self.subject.occupied(placed).map_or(placed.place, Place::Reg)
    }

    /// Whether a definition that is folded into a slot writes all the bits of `need`.
    fn fills_slot(&self, given: &Operand, placed: &Operand, need: &Need) -> bool {
        self.spaces.slot(need).map(Place::Slot) == Some(placed.place)
            && self.spaces.whole(given.place).iter().any(|value| need.at[PLACE] + need.bits <= value.bits)
    }

    /// An implicit definition: the value may be anywhere.
    fn undefine(&mut self, given: &Operand) {
        let name = if given.reads() { self.spaces.touched(given) } else { self.spaces.footprint(given.place) };
        let mark = self.needs.take(NAME, &name);
        self.take_padding(&name);
        self.needs.discard(mark);
    }

    /// A copy of the input: what is needed of `to` is needed of `from`.
    fn rename(&mut self, to: &Operand, from: &Operand) {
        if !from.reads() {
            return self.undefine(to);
        }
        let source = self.spaces.touched(from);
        let copied = self.needs.take(NAME, &self.spaces.touched(to));
        if !to.reads() {
            let whole = self.spaces.footprint(to.place);
            let padding = self.take_padding(&whole);
            let above = self.needs.take(NAME, &whole);
            if (to.sub != SubIndex::WHOLE || to.reg().is_some()) && !self.spaces.extends(to) {
                self.needs.discard(above);
            }
            while let Some(Cut { need, .. }) = self.needs.pop(padding) {
                if let Some(space) = self.spaces.padding(&source).filter(|_| need.space[PLACE] != CLEARED) {
                    self.needs.add(need.with(NAME, space, need.at[PLACE]));
                }
            }
        }
        // Bits that a narrower source lacks are undefined.
        while let Some(cut) = self.needs.pop(copied) {
            self.redirect(NAME, cut, &source, u16::MAX);
        }
    }

    /// A move, a load or a store: what is needed in `to` is needed in `from`.
    fn transfer(&mut self, to: &Operand, from: &Operand) {
        let limit = match (in_memory(to), in_memory(from)) {
            (true, _) => self.access_bits(from, to),
            (_, true) => self.access_bits(to, from),
            _ if self.subject.touched(to) == self.subject.touched(from) => return,
            _ => u16::MAX,
        };
        let written = match self.spaces.touched(to) {
            Region::Range(memory) => Region::new(memory.space, 0, limit),
            register => register,
        };
        self.fill(to, &written, &self.spaces.touched(from), limit);
    }

    fn access_bits(&self, register: &Operand, memory: &Operand) -> u16 {
        let code = access_class(register, memory).and_then(|class| self.subject.function.machine.spill_code(class));
        code.map_or(0, |code| bits(code.bytes.into()))
    }

    /// A rematerialisation: what is needed in its register must equal the result of `input`.
    fn rebuild(&mut self, input: InstId, placed: &[Operand]) {
        let (Some(value), [result, rest @ ..]) = (self.subject.given(input).first(), placed) else { return };
        rest.iter().filter(|operand| operand.writes()).for_each(|operand| self.overwrite(operand));
        let limit = self.spaces.whole(value.place).iter().map(|piece| piece.bits).sum();
        match self.spaces.elements(value) {
            Some(elements) => {
                let source = Region::within(self.spaces.result(input)[0].space, &elements);
                self.fill(result, &self.spaces.whole(self.occupied(result)), &source, limit);
            }
            None => self.fill(result, &self.spaces.whole(result.place), &self.spaces.result(input), limit),
        }
    }

    /// Gives the `written` bits of `to` the first `limit` bits of `source`.
    fn fill(&mut self, to: &Operand, written: &Region, source: &Region, limit: u16) {
        let above = if in_memory(to) { LOST } else { CLEARED };
        let moved = self.needs.take(PLACE, written);
        if !to.reads() {
            self.evict(&self.spaces.footprint(self.occupied(to)), above);
        }
        while let Some(cut) = self.needs.pop(moved) {
            let done = self.redirect(PLACE, cut, source, limit);
            if done < cut.need.bits {
                self.strand(cut.need.part(done, cut.need.bits - done), above);
            }
        }
    }

    /// Points one side of `cut` at the first `limit` bits of `region`. Returns how many bits fitted.
    #[inline(always)]
    fn redirect(&mut self, side: usize, cut: Cut, region: &[Piece], limit: u16) -> u16 {
        let (mut done, end) = (0, limit.min(cut.offset + cut.need.bits));
        for piece in region {
            let (first, last) = (cut.offset.max(piece.offset), end.min(piece.offset + piece.bits));
            if first < last {
                let part = cut.need.part(first - cut.offset, last - first);
                self.needs.add(part.with(side, piece.space, piece.at + (first - piece.offset)));
                done = last - cut.offset;
            }
        }
        done
    }

    /// A write of something that no remaining need is for.
    #[inline(always)]
    fn overwrite(&mut self, placed: &Operand) {
        if placed.reg().is_none_or(|reg| self.subject.target.units(reg).overlaps(self.needs.busy_units(PLACE))) {
            self.overwrite_busy(placed);
        }
    }

    fn overwrite_busy(&mut self, placed: &Operand) {
        let part = self.subject.touched(placed).filter(|_| placed.reads());
        self.evict(&self.spaces.footprint(part.map_or_else(|| self.occupied(placed), Place::Reg)), LOST);
    }

    /// Gives `units` new contents, which from then on are what the input means by these registers.
    pub fn clobber(&mut self, units: Units, culprit: InstId) -> Result<(), CheckError> {
        self.here = culprit;
        let lanes = self.spaces.lanes;
        for unit in (units & self.needs.busy_units(NAME)).iter().map(|unit| lanes.unit(unit)) {
            let mark = self.needs.take(NAME, &unit);
            while let Some(Cut { need, .. }) = self.needs.pop(mark) {
                if !need.is_home() {
                    return Err(self.unmet(&need, Some(culprit)));
                }
            }
        }
        (units & self.needs.busy_units(PLACE)).iter().for_each(|unit| self.evict(&lanes.unit(unit), LOST));
        Ok(())
    }

    /// The original of a repeated instruction: its value now equals its result.
    fn compute(&mut self, input: InstId) {
        let Some(result) = self.subject.given(input).first() else { return };
        let name = self.spaces.whole(result.place);
        let mark = self.needs.take(PLACE, &self.spaces.result(input));
        while let Some(Cut { need, .. }) = self.needs.pop(mark) {
            if !name.iter().any(|piece| piece.space == need.space[NAME] && need.at[NAME] == need.at[PLACE]) {
                self.needs.add(need);
            }
        }
    }

    /// A new definition of `value` changes the result of every repeated instruction that reads it.
    fn expire(&mut self, value: Value) {
        let mut next = self.inputs.partition_point(|&(input, _)| input < value);
        while let Some(&(_, reader)) = self.inputs.get(next).filter(|(input, _)| *input == value) {
            self.evict(&self.spaces.result(reader), LOST);
            next += 1;
        }
    }

    /// Sends every need in `region` to `LOST` or `CLEARED`.
    #[inline]
    fn evict(&mut self, region: &Region, to: u32) {
        let mark = self.needs.take(PLACE, region);
        while let Some(Cut { need, .. }) = self.needs.pop(mark) {
            self.strand(need, to);
        }
    }

    fn strand(&mut self, need: Need, to: u32) {
        // Whatever writes a narrow value to a register pads it. Only memory can have stale padding.
        if !(self.spaces.is_padding(&need) && need.space[PLACE] < REGISTERS) {
            self.needs.add(Need { culprit: self.here, ..need.with(PLACE, to, need.at[NAME]) });
        }
    }

    #[inline(always)]
    fn take_padding(&mut self, name: &Region) -> usize {
        let padding = self.spaces.padding(name).map(Region::all);
        self.needs.take(NAME, padding.as_deref().unwrap_or_default())
    }

    /// The error for a need that a definition, or else the function's entry, does not meet.
    #[cold]
    pub fn unmet(&self, need: &Need, definition: Option<InstId>) -> CheckError {
        let subject = self.subject;
        let source = definition.map_or("the function's entry".into(), |id| subject.describe(id));
        let culprit = subject.describe(need.culprit);
        let problem = match need.space[PLACE] {
            _ if self.spaces.is_padding(need) => {
                format!("the zero extension of what {source} defines is lost in a slot that is stored too narrowly")
            }
            LOST => format!("on a path from {source}, {culprit} overwrites it"),
            CLEARED => format!("on a path from {source}, {culprit} is too narrow and drops its upper part"),
            _ => format!("on a path from {source}, it is taken from {}, where it was not put", self.place_name(need)),
        };
        subject.operand_error(Fault::Value, need.reader, need.operand.into(), &problem)
    }

    fn place_name(&self, need: &Need) -> String {
        let regs = (0..self.subject.target.reg_count()).map(Reg::new);
        let inside = |piece: &Piece| {
            piece.space == need.space[PLACE]
                && piece.at <= need.at[PLACE]
                && need.at[PLACE] + need.bits <= piece.at + piece.bits
        };
        let holders = regs.filter(|&reg| self.spaces.lanes.content(reg).iter().any(inside));
        let reg = holders.min_by_key(|&reg| self.subject.target.reg(reg).bits);
        match self.spaces.slot(need).map(Place::Slot).or(reg.map(Place::Reg)) {
            Some(place) => self.subject.place_name(place),
            None => "the result of another instruction".into(),
        }
    }
}

/// Whether `piece` of a value's place has the bits of the value where `need` wants them.
#[inline]
fn holds(piece: &Piece, need: &Need) -> bool {
    let skip = need.at[NAME].wrapping_sub(piece.offset);
    piece.space == need.space[PLACE]
        && skip == need.at[PLACE].wrapping_sub(piece.at)
        && u32::from(skip) + u32::from(need.bits) <= u32::from(piece.bits)
}
