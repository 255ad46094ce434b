//! What may share a register.
//!
//! [`Interference`] answers that for *groups* of values, which start as single values and are merged.
//! Two groups interfere if one is written where the other is live, unless the write is a move
//! from within the two: merging them makes that an identity, which writes nothing.
//!
//! ```text
//! %1 = COPY %0
//! %2 = COPY %0      %1 is live, so %1 and %2 interfere, until either is merged with %0
//! %0 = ADD %0, 1    %1 and %2 are live, so both interfere with %0
//! ```
//!
//! Once registers are being handed out, the same question is about register units, and `Timeline`
//! answers it for all of them at once.

mod graph;
mod groups;
mod intervals;
mod moves;
#[cfg(test)]
mod tests;
pub(crate) mod timeline;

pub(crate) use graph::Graph;
pub(crate) use intervals::LiveIntervals;
pub(crate) use moves::Move;

use crate::ir::Value;
use crate::target::Units;

/// Interference between groups of values. Any member stands for its group.
pub trait Interference {
    /// The member that names the group of `value`.
    fn leader(&self, value: Value) -> Value;

    /// Whether two different groups of one register bank need different registers.
    fn interferes(&self, a: Value, b: Value) -> bool;

    /// Makes one group of two that do not interfere, and returns its leader.
    fn merge(&mut self, a: Value, b: Value) -> Value;

    /// Each group's neighbours, if this representation can list them.
    fn neighbourhood(&self) -> Option<&dyn Neighbourhood> {
        None
    }
}

/// What a group competes with. Each function takes and gives leaders.
pub trait Neighbourhood {
    /// The groups that are live where `group` is written, or written where it is live.
    fn neighbours(&self, group: Value) -> Box<dyn Iterator<Item = Value> + '_>;

    /// How many there are.
    fn degree(&self, group: Value) -> usize;

    /// Whether `b` is among those of `a`.
    fn adjacent(&self, a: Value, b: Value) -> bool;

    /// The units that the input itself occupies somewhere in the life of `group`, as a call does.
    fn fixed(&self, group: Value) -> Units;
}
