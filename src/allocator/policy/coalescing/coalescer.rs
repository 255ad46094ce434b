//! What a coalescer is, and what it is shown.

use crate::analysis::interference::Interference;
use crate::ir::Value;

/// Chooses which copies to join. It is asked only about joins that are legal.
pub trait Coalescer: Sync {
    /// The name that configs use.
    fn name(&self) -> &'static str;

    /// What it must be given.
    fn needs(&self) -> Needs {
        Needs::COPIES
    }

    /// Whether to make this join. The hottest copies are offered first.
    fn joins(&self, candidate: &Candidate) -> bool;

    /// Whether to take a join back, now that its value has been allocated. Needs [`Needs::feedback`].
    fn undoes(&self, _fate: &Fate) -> bool {
        false
    }
}

/// What a coalescer must be given. It pays for nothing else.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Needs {
    /// Candidates.
    pub copies: bool,
    /// An [`Interference`] that has a neighbourhood.
    pub neighbours: bool,
    /// The fate of each join, and another allocation if it undoes any.
    pub feedback: bool,
}

impl Needs {
    /// Candidates, and no more.
    pub const COPIES: Self = Self { copies: true, neighbours: false, feedback: false };
}

/// Two groups of values that a copy connects, and that do not interfere.
pub struct Candidate<'a> {
    /// The groups' leaders: the destination's, then the source's.
    pub ends: [Value; 2],
    /// How often the copy runs for each entry of the function.
    pub frequency: f64,
    /// Interference, with the joins made so far.
    pub interference: &'a dyn Interference,
    /// How many registers the joined group could have. Fixed registers count only with [`Needs::neighbours`].
    pub room: u32,
    /// The value of `coalescing.neighbour_limit`.
    pub neighbour_limit: usize,
    pub(in crate::allocator) rooms: &'a [u32],
}

impl Candidate<'_> {
    /// How many registers the group of `leader` can have now.
    pub fn room_of(&self, leader: Value) -> u32 {
        self.rooms[leader.index()]
    }
}

/// What became of a joined copy's group.
#[derive(Clone, Copy, Debug)]
pub struct Fate {
    /// How often the copy would run for each entry of the function.
    pub frequency: f64,
    /// The same for the group's hottest joined copy.
    pub hottest: f64,
    /// Whether the group failed to keep one register for all its life: it was split or spilled.
    pub crowded: bool,
    /// How many allocations came before this one.
    pub retry: u32,
}
