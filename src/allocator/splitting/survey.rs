//! What each block of a range wants at its borders, for every register at once.

use super::visits::Visit;
use crate::allocator::job::Job;
use crate::allocator::placement::Preference;
use crate::allocator::registers::RegSet;
use crate::allocator::state::State;
use crate::analysis::Interval;
use crate::ir::Value;

/// The registers that are in the way on one side of a visit, by how near the border they are.
#[derive(Clone, Copy, Debug, Default)]
struct Side {
    /// Taken at the border itself.
    at_border: RegSet,
    /// Taken between the border and the nearest use.
    before_uses: RegSet,
    /// Taken between the border and the farthest use.
    among_uses: RegSet,
}

/// The interference that one visit meets.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Survey {
    sides: [Side; 2],
}

impl Survey {
    pub fn of(job: &Job, state: &State, value: Value, visit: &Visit) -> Self {
        let blocked =
            |start, end| if start < end { state.blocked_in(value, Interval::new(start, end)) } else { RegSet::NONE };
        let (live, mut sides) = (visit.live, [Side::default(); 2]);
        let anywhere = blocked(live.start, live.end);
        let blocked = |start, end| if anywhere.is_empty() { anywhere } else { blocked(start, end) };
        if visit.live_in {
            let at_border = blocked(live.start, job.points.block(visit.block).first_gap.min(live.end));
            sides[0] = Side { at_border, before_uses: anywhere, among_uses: anywhere };
            if visit.has_sites() {
                sides[0].before_uses = blocked(live.start, visit.first.end);
                sides[0].among_uses = sides[0].before_uses | blocked(visit.first.end, visit.last.end);
            }
        }
        if visit.live_out {
            let at_border = blocked(visit.last_gap.max(live.start), live.end);
            sides[1] = Side { at_border, before_uses: anywhere, among_uses: anywhere };
            if visit.has_sites() {
                sides[1].before_uses = blocked(visit.last.start, live.end);
                sides[1].among_uses = sides[1].before_uses | blocked(visit.first.start, visit.last.start);
            }
        }
        Self { sides }
    }

    /// Whether all of `group` is taken somewhere in a visit without uses.
    #[inline]
    pub fn disturbs(&self, group: RegSet) -> bool {
        self.sides[0].among_uses.includes(group)
    }

    /// How many borders need a copy whatever the network decides.
    #[inline]
    pub fn certain_copies(&self, group: RegSet) -> u64 {
        self.sides.iter().map(|side| u64::from((side.among_uses | side.at_border).includes(group))).sum()
    }

    /// The biases at the entry and exit for a register that is taken only where all of `group` is.
    /// The empty group stands for the compact region, which meets no interference.
    #[inline]
    pub fn biases(&self, visit: &Visit, group: RegSet) -> [Preference; 2] {
        let has = |set: RegSet| !group.is_empty() && set.includes(group);
        let bias = |side: &Side, wanted: bool| match () {
            () if has(side.at_border) => Preference::MustSpill,
            () if has(side.before_uses) => Preference::Spill,
            () if wanted => Preference::Register,
            () => Preference::Indifferent,
        };
        [bias(&self.sides[0], visit.live_in), bias(&self.sides[1], visit.live_out && !visit.blank)]
    }

    /// The members of `group` that meet more here than the whole group does, given which borders have the register.
    #[inline]
    pub fn worse_off(&self, group: RegSet, in_register: [bool; 2], used: bool) -> RegSet {
        let beyond = |set: RegSet| if set.includes(group) { RegSet::NONE } else { set };
        let of_side = |side: &Side, in_register: bool| match (in_register, used) {
            (true, _) => beyond(side.at_border) | beyond(side.before_uses) | beyond(side.among_uses),
            (false, true) => beyond(side.among_uses | side.at_border),
            (false, false) => RegSet::NONE,
        };
        of_side(&self.sides[0], in_register[0]) | of_side(&self.sides[1], in_register[1])
    }
}
