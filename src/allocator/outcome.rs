//! What an allocation returns: the code, counts of the work, or the reason that it failed.

use bitflags::bitflags;

use super::{Audit, Params};
use crate::ir::{Allocation, InstId};

/// A finished allocation.
#[derive(Clone, Debug)]
pub struct Outcome {
    /// The rewritten function.
    pub allocation: Allocation,
    /// How much work it took.
    pub stats: Stats,
    pub(super) consulted: Consulted,
}

bitflags! {
    /// The parameter groups that easy functions never get as far as reading.
    #[derive(Clone, Copy, Debug, Default)]
    pub(super) struct Consulted: u8 {
        const EVICTION = 1;
        /// The built-in policies read `eviction.bias` only in evictions for a cheaper register.
        const BIAS = 1 << 1;
        const SPLITTING = 1 << 2;
        const PLACEMENT = 1 << 3;
        const CALLEE_SAVED = 1 << 4;
    }
}

impl Outcome {
    /// Whether allocating with `other` is certain to give this outcome, which `used` gave.
    pub fn holds_for(&self, used: &Params, other: &Params) -> bool {
        let mut same = other.clone();
        let unread = !self.consulted;
        if unread.contains(Consulted::EVICTION) {
            same.eviction.clone_from(&used.eviction);
        }
        if unread.contains(Consulted::BIAS) && used.eviction.policy.is_built_in() {
            same.eviction.bias = used.eviction.bias;
        }
        if unread.contains(Consulted::SPLITTING) {
            same.splitting.clone_from(&used.splitting);
        }
        if unread.contains(Consulted::PLACEMENT) && other.placement.audit == used.placement.audit {
            same.placement.clone_from(&used.placement);
        }
        if unread.contains(Consulted::CALLEE_SAVED) {
            same.callee_saved.clone_from(&used.callee_saved);
        }
        same == *used
    }
}

/// Counts of what the allocator did.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Stats {
    /// Ranges that lost their register to another.
    pub evictions: u64,
    /// Ranges that were cut into pieces.
    pub splits: u64,
    /// Placement networks solved.
    pub networks: u64,
    /// Node updates in those networks.
    pub network_updates: u64,
    /// Copies that the coalescer removed.
    pub joins: u64,
    /// Joins that it took back.
    pub undone_joins: u64,
    /// What `placement.audit` found. It has columns of its own.
    pub audit: Audit,
}

impl Stats {
    /// The CSV column of each of [`Stats::values`].
    pub const COLUMNS: &[&str] = &["evictions", "splits", "networks", "network_updates", "joins", "undone_joins"];

    /// The counts, in the order of [`Stats::COLUMNS`].
    pub fn values(&self) -> impl Iterator<Item = f64> + use<> {
        [self.evictions, self.splits, self.networks, self.network_updates, self.joins, self.undone_joins]
            .into_iter()
            .map(|count| count as f64)
    }
}

/// Why a function could not be allocated.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum AllocError {
    /// An instruction needs more registers at once than it can have.
    #[error("instruction {} needs more registers of class {class} than there are", inst.0)]
    OutOfRegisters {
        /// The instruction.
        inst: InstId,
        /// The class that ran out.
        class: String,
    },
    /// A value must go to memory, and the target cannot store its class.
    #[error("a value of class {0} must be spilled, and the target has no spill code for it")]
    Unspillable(String),
    /// A value that a terminator defines must be stored on an edge that can take no code.
    #[error("a value must be moved on an edge that cannot be split")]
    RigidEdge,
    /// The register limit does not suit the machine.
    #[error("{0}")]
    Limit(String),
    /// The interference graph would pass `coalescing.edge_limit`.
    #[error(
        "the interference graph has over {0} edges; raise coalescing.edge_limit, or use a coalescer that needs none"
    )]
    GraphTooLarge(u32),
    /// The allocator ran past `queue.budget`.
    #[error("gave up after {0} steps; raise queue.budget")]
    Budget(u64),
}

impl AllocError {
    /// A few words for the `status` column.
    pub fn reason(&self) -> &'static str {
        match self {
            Self::OutOfRegisters { .. } => "out of registers",
            Self::Unspillable(_) => "class cannot be spilled",
            Self::RigidEdge => "edge cannot be split",
            Self::Limit(_) => "bad register limit",
            Self::GraphTooLarge(_) => "interference graph too large",
            Self::Budget(_) => "work budget exceeded",
        }
    }
}
