//! What an allocation returns: the code, counts of the work, or the reason that it failed.

use super::policy::mlgo::EvictionRecord;
use super::policy::placement::Audit;
use crate::ir::{Allocation, InstId};

/// A finished allocation.
#[derive(Clone, Debug)]
pub struct Outcome {
    /// The rewritten function.
    pub allocation: Allocation,
    /// How much work it took.
    pub stats: Stats,
    /// The decisions that `eviction.record` asked for.
    pub evictions: Vec<EvictionRecord>,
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
    /// An eviction advisor or `eviction.command` failed, or gave an answer that is not allowed.
    #[error("the eviction policy failed: {0}")]
    Policy(String),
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
            Self::Policy(_) => "eviction policy failed",
            Self::Budget(_) => "work budget exceeded",
        }
    }
}
