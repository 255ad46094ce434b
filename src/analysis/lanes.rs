//! Which lanes of a register tuple are dead while the tuple is live.
//!
//! ```text
//! %0 = VLD4 ...
//! %1 = COPY %0.qsub_3       from here on, another value may have the last quarter of %0's register
//! %2 = VADD %0.qsub_0, %1
//! ```
//!
//! Each block is looked at alone. All lanes count as live at its borders, where the whole tuple may be moved.

use super::{Access, Interval, Liveness, Points};
use crate::ir::{Function, OperandFlags, Value};
use crate::target::{SubIndex, Target};

/// A set of a register's lanes, with a bit for each 32 of its bits.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Lanes(pub u64);

impl Lanes {
    pub const NONE: Self = Self(0);
    const ALL: Self = Self(u64::MAX);

    /// The lanes of part `sub`, if it is a run of whole lanes.
    pub fn exactly(target: &Target, sub: SubIndex) -> Option<Self> {
        let part = target.sub_index(sub);
        let (first, count) = (u32::from(part.offset_bits / 32), u32::from(part.bits / 32));
        let is_run = part.offset_bits.is_multiple_of(32) && part.bits.is_multiple_of(32) && count > 0;
        (is_run && first + count <= 64).then(|| Self(u64::MAX >> (64 - count) << first))
    }

    #[inline]
    pub fn includes(self, other: Self) -> bool {
        other.0 & !self.0 == 0
    }
}

/// Appends the intervals in which `value` is live with some lanes dead, each with those lanes, in ascending order.
pub fn dead_lanes(
    function: &Function,
    points: &Points,
    liveness: &Liveness,
    value: Value,
    out: &mut Vec<(Interval, Lanes)>,
) {
    let (target, first) = (function.machine.target(), out.len());
    let mut note = |start: u32, end: u32, live: Lanes| {
        if start < end && live != Lanes::ALL {
            out.push((Interval::new(start, end), Lanes(!live.0)));
        }
    };
    let by_block = liveness.uses(value).chunk_by(|a, b| points.block_at(a.point) == points.block_at(b.point));
    for uses in by_block.rev() {
        let block = points.block(points.block_at(uses[0].point));
        // An early exit leaves with whatever is live at its target, which this does not look at.
        if block.early_exit.is_some() {
            continue;
        }
        let mut live = if liveness.is_live(value, block.end - 1) { Lanes::ALL } else { Lanes::NONE };
        let mut until = block.last_gap;
        for used in uses.iter().rev() {
            let (mut read, mut written, mut replaced, mut early) = (0, 0, 0, 0);
            let operands = function.code.operands_of(&function.code.insts[used.inst]);
            for operand in operands.iter().filter(|operand| operand.value() == Some(value)) {
                let exact =
                    if operand.sub == SubIndex::WHOLE { Some(Lanes::ALL) } else { Lanes::exactly(target, operand.sub) };
                let touched = exact.unwrap_or(Lanes::ALL).0;
                if operand.writes() {
                    written |= touched;
                    replaced |= exact.unwrap_or(Lanes::NONE).0;
                    early |= if operand.flags.contains(OperandFlags::EARLY) { touched } else { 0 };
                } else if operand.reads() {
                    read |= touched;
                }
            }
            let here = used.interval();
            let inside = |point: u32| point.clamp(block.first_gap + 1, block.last_gap.max(block.first_gap + 1));
            if live != Lanes::NONE {
                note(inside(used.point + 2), inside(until), live);
            }
            if live != Lanes::NONE || here.contains(used.point + 1) {
                note(inside(used.point + 1), inside(used.point + 2), Lanes(live.0 | written));
            }
            live = if used.access.contains(Access::READ) { Lanes(live.0 & !replaced | read) } else { Lanes::NONE };
            if here.contains(used.point) {
                note(inside(used.point), inside(used.point + 1), Lanes(live.0 | early));
            }
            until = used.point;
        }
    }
    out[first..].reverse();
}
