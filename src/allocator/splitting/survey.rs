//! What each block of a range wants at its borders, for every register at once.

use super::visits::Visit;
use crate::allocator::job::Job;
use crate::allocator::placement::Preference;
use crate::allocator::registers::{Pick, RegSet};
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

    /// Whether `pick` is taken anywhere in a visit without uses.
    #[inline]
    pub fn disturbs(&self, pick: Option<Pick>) -> bool {
        pick.is_some_and(|pick| self.sides[0].among_uses.contains(pick))
    }

    /// How many borders need a copy whatever the network decides.
    #[inline]
    pub fn certain_copies(&self, pick: Pick) -> u64 {
        self.sides.iter().map(|side| u64::from((side.among_uses | side.at_border).contains(pick))).sum()
    }

    /// The biases at the entry and exit, for `pick` or for the compact region, which meets no interference.
    #[inline]
    pub fn biases(&self, visit: &Visit, pick: Option<Pick>) -> [Preference; 2] {
        let has = |set: RegSet| pick.is_some_and(|pick| set.contains(pick));
        let bias = |side: &Side, live: bool, wanted: bool| match () {
            () if has(side.at_border) => Preference::MustSpill,
            () if has(side.before_uses) => Preference::Spill,
            () if live && wanted => Preference::Register,
            () => Preference::Indifferent,
        };
        [bias(&self.sides[0], visit.live_in, true), bias(&self.sides[1], visit.live_out, !visit.blank)]
    }
}
