//! What each block of a range wants at its borders, for every register at once.

use std::hint::select_unpredictable;

use super::blocks::BlockPart;
use crate::allocator::assign::snapshot::Snapshot;
use crate::allocator::policy::placement::Preference;
use crate::allocator::registers::RegSet;
use crate::analysis::Interval;
use crate::ir::{Block, Value};

/// The registers that are in the way on one side of a part, by how near the border they are.
#[derive(Clone, Copy, Debug, Default)]
struct Side {
    /// Taken at the border itself.
    at_border: RegSet,
    /// Taken between the border and the nearest use.
    before_uses: RegSet,
    /// Taken between the border and the farthest use.
    among_uses: RegSet,
}

/// The interference that a part with uses meets.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct UseInterference {
    sides: [Side; 2],
}

impl UseInterference {
    pub fn of(now: &Snapshot, value: Value, part: &BlockPart) -> Self {
        let blocked =
            |start, end| if start < end { now.blocked_in(value, Interval::new(start, end)) } else { RegSet::NONE };
        let (live, mut sides) = (part.live, [Side::default(); 2]);

        if part.live_in {
            let before_uses = blocked(live.start, part.first.end);
            let at_border = blocked(live.start, now.job.points.block(part.block).first_gap.min(live.end));
            sides[0] =
                Side { at_border, before_uses, among_uses: before_uses | blocked(part.first.end, part.last.end) };
        }
        if part.live_out {
            let before_uses = blocked(part.last.start, live.end);
            let at_border = blocked(part.last_gap.max(live.start), live.end);
            sides[1] =
                Side { at_border, before_uses, among_uses: before_uses | blocked(part.first.start, part.last.start) };
        }
        Self { sides }
    }

    /// How many borders need a copy whatever the network decides.
    #[inline]
    pub fn certain_copies(&self, group: RegSet) -> u64 {
        self.sides.iter().map(|side| u64::from((side.among_uses | side.at_border).includes(group))).sum()
    }

    /// The biases at the entry and exit for a register that is taken only where all of `group` is.
    /// The empty group stands for the compact region, which meets no interference.
    #[inline]
    pub fn biases(&self, part: &BlockPart, group: RegSet) -> [Preference; 2] {
        let has = |set: RegSet| !group.is_empty() & set.includes(group);
        let bias = |side: &Side, wanted: bool| {
            let if_clear = select_unpredictable(wanted, Preference::Register, Preference::Indifferent);
            let if_open = select_unpredictable(has(side.before_uses), Preference::Spill, if_clear);
            select_unpredictable(has(side.at_border), Preference::MustSpill, if_open)
        };
        [bias(&self.sides[0], part.live_in), bias(&self.sides[1], part.live_out & !part.blank)]
    }

    /// The members of `group` that meet more here than the whole group does, given which borders have the register.
    #[inline]
    pub fn worse_off(&self, group: RegSet, in_register: [bool; 2]) -> RegSet {
        let of_side = |side: &Side, in_register: bool| {
            let near = beyond(side.at_border, group) | beyond(side.before_uses, group);
            beyond(side.among_uses | side.at_border, group) | only_if(in_register, near)
        };
        of_side(&self.sides[0], in_register[0]) | of_side(&self.sides[1], in_register[1])
    }
}

/// The interference in a block that the range only passes through.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct ThroughInterference {
    anywhere: RegSet,
    at_borders: [RegSet; 2],
}

impl ThroughInterference {
    #[inline(never)]
    pub fn of(now: &Snapshot, value: Value, block: Block) -> Self {
        let (span, superclass) = (now.job.points.block(block), now.values.superclass(value));
        // No fixed register holds a copy of the value here, since making one would be a use.
        let timeline = &now.matrix.bank(superclass.bank).all;
        let anywhere = timeline.any(Interval::new(span.start, span.end));
        let taken = |start, end| {
            if end == start + 1 { timeline.at(start) } else { timeline.any(Interval::new(start, end)) }
        };
        let all_blocked = superclass.blocked(anywhere);
        // Under high pressure, the borders are mostly as full as the block.
        let blocked = |units| if units == anywhere { all_blocked } else { superclass.blocked(units) };
        let (entry, exit) = (taken(span.start, span.first_gap), taken(now.job.last_gap(block, value), span.end));
        Self { anywhere: all_blocked, at_borders: [blocked(entry), blocked(exit)] }
    }

    /// The biases for `group`, or `None` if the block is a link.
    #[inline]
    pub fn biases(&self, group: RegSet) -> Option<[Preference; 2]> {
        let bias = |taken: RegSet| if taken.includes(group) { Preference::MustSpill } else { Preference::Spill };
        select_unpredictable(self.anywhere.includes(group), Some(self.at_borders.map(bias)), None)
    }

    /// As [`UseInterference::worse_off`]. With the register at one border only, a copy is due whatever lies between.
    #[inline]
    pub fn worse_off(&self, group: RegSet, in_register: [bool; 2]) -> RegSet {
        let taken_if = |wanted: bool, taken: RegSet| only_if(wanted, beyond(taken, group));
        taken_if(in_register[0] & in_register[1], self.anywhere)
            | taken_if(in_register[0], self.at_borders[0])
            | taken_if(in_register[1], self.at_borders[1])
    }
}

/// The registers of `taken`, unless that is all of `group`.
#[inline]
fn beyond(taken: RegSet, group: RegSet) -> RegSet {
    only_if(!taken.includes(group), taken)
}

#[inline]
fn only_if(wanted: bool, set: RegSet) -> RegSet {
    select_unpredictable(wanted, set, RegSet::NONE)
}
