//! Numbers for everything that a need can name, and the bits that each operand stands for.
//!
//! Names are registers, then values, then the *padding* of each: the bits above it, which a narrow
//! write clears and which `undef %2.low = COPY %1` turns into part of a value. Places are registers,
//! then [`LOST`] and [`CLEARED`], then slots, then the results of input instructions.

use super::Subject;
use super::bits::{BitLayout, Region, ValuePart};
use super::needs::{NAME, Need, PLACE, REGISTERS};
use crate::ir::{InstId, Operand, Place, Slot, Value};
use crate::target::SubIndex;

/// The place of a need whose real place is overwritten. Only an undefined value is there.
pub(super) const LOST: u32 = REGISTERS;
/// The place of a need that lies above a narrow write to a register. Padding is there too.
pub(super) const CLEARED: u32 = REGISTERS + 1;
const SLOTS: u32 = REGISTERS + 2;

#[derive(Clone, Copy)]
pub(super) struct Spaces<'a> {
    subject: Subject<'a>,
    pub lanes: &'static BitLayout,
    paddings: u32,
    results: u32,
}

impl<'a> Spaces<'a> {
    pub fn new(subject: Subject<'a>) -> Self {
        let paddings = REGISTERS + subject.function.values.len() as u32;
        let results = SLOTS + subject.allocation.slots.len() as u32;
        Self { subject, lanes: BitLayout::of(subject.target), paddings, results }
    }

    pub fn name_count(&self) -> u32 {
        2 * self.paddings
    }

    pub fn place_count(&self) -> u32 {
        self.results + self.subject.function.code.insts.len() as u32
    }

    /// The space of the padding above a name.
    #[inline]
    pub fn padding(&self, name: &Region) -> Option<u32> {
        name.last().map(|piece| self.paddings + piece.space)
    }

    #[inline]
    pub fn is_padding(&self, need: &Need) -> bool {
        need.space[NAME] >= self.paddings
    }

    /// The value that is needed, if it is neither a fixed register nor padding.
    pub fn value(&self, need: &Need) -> Option<Value> {
        (REGISTERS..self.paddings).contains(&need.space[NAME]).then(|| Value(need.space[NAME] - REGISTERS))
    }

    /// The slot in which something is needed.
    #[inline]
    pub fn slot(&self, need: &Need) -> Option<Slot> {
        (SLOTS..self.results).contains(&need.space[PLACE]).then(|| Slot(need.space[PLACE] - SLOTS))
    }

    /// The place that holds the result of a pure input instruction.
    #[inline]
    pub fn result(&self, input: InstId) -> Region {
        Region::all(self.results + input.0)
    }

    /// The bits that an operand touches, in the input's state or the allocated one.
    #[inline(always)]
    pub fn touched(&self, operand: &Operand) -> Region {
        if operand.sub == SubIndex::WHOLE { self.whole(operand.place) } else { self.touched_part(operand) }
    }

    fn touched_part(&self, operand: &Operand) -> Region {
        // A part without units stands for the whole.
        let part = match operand.place {
            Place::Value(value) => self.part(operand).map(|part| Region::within(REGISTERS + value.0, &part.pieces)),
            Place::Reg(_) => {
                let part = self.subject.touched(operand).filter(|&part| !self.subject.target.units(part).is_empty());
                part.map(|part| self.lanes.content(part))
            }
            Place::Slot(_) | Place::Source(_) => None,
        };
        part.unwrap_or_else(|| self.whole(operand.place))
    }

    /// The part of a value that an input operand names.
    #[inline]
    pub fn part(&self, operand: &Operand) -> Option<&'static ValuePart> {
        self.lanes.part(self.subject.function.values[operand.value()?].class, operand.sub)
    }

    /// The elements of a tuple that an input operand touches, if the others lead lives of their own.
    #[inline]
    pub fn elements(&self, operand: &Operand) -> Option<Region> {
        if operand.sub == SubIndex::WHOLE || !self.subject.function.machine.tracks_lanes() {
            return None;
        }
        Some(Region::within(REGISTERS + operand.value()?.0, self.part(operand)?.elements.as_ref()?))
    }

    /// The bits of a whole value, register or memory place.
    #[inline(always)]
    pub fn whole(&self, place: Place) -> Region {
        match place {
            Place::Value(value) => {
                let bytes = self.subject.target.class(self.subject.function.values[value].class).spill_bytes;
                Region::new(REGISTERS + value.0, 0, bits(bytes.into()))
            }
            Place::Reg(reg) => self.lanes.content(reg),
            Place::Slot(slot) => Region::all(SLOTS + slot.0),
            Place::Source(load) => self.result(load),
        }
    }

    /// The bits that a write to the whole of `place` may change.
    #[inline(always)]
    pub fn footprint(&self, place: Place) -> Region {
        match place {
            Place::Value(value) => Region::all(REGISTERS + value.0),
            Place::Reg(reg) => self.lanes.footprint(reg),
            place => self.whole(place),
        }
    }

    /// Whether the hardware may define the bits above an input operand when it writes the operand:
    /// they are in the same units, so no other value can be using them.
    pub fn extends(&self, operand: &Operand) -> bool {
        operand.value().is_none() || self.part(operand).is_some_and(|part| part.extends)
    }
}

/// A size in bits, kept small enough that an offset can be added to it.
#[inline]
pub(super) fn bits(bytes: u32) -> u16 {
    (bytes * 8).clamp(1, u32::from(u16::MAX / 2)) as u16
}
