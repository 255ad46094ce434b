//! The copies that do nothing once their two values share a register, and the writes of each value.

use crate::analysis::{Access, Liveness, Point};
use crate::ir::{Function, Inst, InstFlags, Operand, Value};
use crate::target::SubIndex;

/// A copy that replaces all of one value by the low bits of another.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Move {
    /// The value written.
    pub to: Value,
    /// The value read.
    pub from: Value,
}

impl Move {
    /// The move that `inst` is, if it is one.
    #[inline]
    pub fn of(function: &Function, inst: &Inst) -> Option<Self> {
        if !inst.is(InstFlags::COPY) {
            return None;
        }
        let [to, from] = function.code.operands_of(inst) else { return None };
        let found = Self { to: to.value()?, from: from.value()? };
        let is_low = |operand: &Operand| {
            operand.sub == SubIndex::WHOLE || function.machine.target().sub_index(operand.sub).offset_bits == 0
        };
        (!to.reads() && from.reads() && is_low(to) && is_low(from)).then_some(found)
    }

    /// Whether one end is live in a single interval that the other avoids. Coalescers leave few such moves.
    pub fn is_plainly_joinable(self, liveness: &Liveness) -> bool {
        let avoids = |short: Value, other: Value| {
            let (&[only], others) = (liveness.intervals(short), liveness.intervals(other)) else { return false };
            others.get(others.partition_point(|each| each.end <= only.start)).is_none_or(|next| next.start >= only.end)
        };
        avoids(self.from, self.to) || avoids(self.to, self.from)
    }
}

/// A point at which a value's register is overwritten.
#[derive(Clone, Copy, Debug)]
pub(super) struct Write {
    pub point: Point,
    /// The source, if the instruction is a [`Move`].
    pub source: Option<Value>,
}

/// The writes of `value`, ascending. An early clobber writes at both points of its instruction.
pub(super) fn writes<'a>(function: &'a Function, liveness: &'a Liveness, value: Value) -> impl Iterator<Item = Write> {
    liveness.uses(value).iter().filter(|used| used.access.contains(Access::WRITE)).flat_map(|used| {
        let source = Move::of(function, &function.code.insts[used.inst]).map(|found| found.from);
        let first = used.point + Point::from(!used.access.contains(Access::EARLY));
        (first..used.point + 2).map(move |point| Write { point, source })
    })
}
