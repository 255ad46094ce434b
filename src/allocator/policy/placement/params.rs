//! The `placement` parameters.

use super::Solver;
use crate::allocator::policy::plugin::Plugin;
use crate::parameter::{choice, parameters};

choice! {
    /// Which nodes are known to spill without consulting their neighbours.
    pub enum Pruning {
        /// Those whose spill sum outweighs their register sum and all their links.
        LinkTotal = "link-total",
        /// Those whose spill sum leads by twice the entry frequency, whatever their links.
        FixedConstant = "fixed-constant",
        /// None.
        Off = "off",
    }
}

choice! {
    /// The head start towards spilling that a big bundle gets.
    pub enum BundleBias {
        /// A share of the entry frequency.
        Flat = "flat",
        /// A share of the summed frequency of the bundle's blocks.
        Scaled = "scaled",
        /// None.
        None = "none",
    }
}

choice! {
    /// Which waiting node is updated next.
    pub enum UpdateOrder {
        /// The one queued last.
        Lifo = "lifo",
        /// The one queued first.
        Fifo = "fifo",
    }
}

choice! {
    /// The order of a node's links, which only floating-point sums can notice.
    pub enum LinkOrder {
        /// As they were added.
        Forward = "forward",
        /// The last first.
        Backward = "backward",
    }
}

parameters! {
    /// Deciding at which block borders a range is in its register.
    pub struct PlacementParams {
        /// How the network is solved.
        solver: Plugin<dyn Solver> = Plugin::first();
        /// A node stays undecided while its sums differ by less than this share of the entry frequency.
        dead_zone: f64 = 1.0 / 8192.0, 0.0..=1e6;
        /// Width of a frequency. Below 64, the entry gets half of the bits, and hot sums saturate.
        bits: u32 = 64, 4..=64;
        /// Which nodes are left out of the iteration.
        pruning: Pruning = Pruning::LinkTotal;
        /// A bundle with more blocks than this is big.
        big_bundle_limit: u32 = 100;
        /// What a big bundle's bias is a share of.
        big_bundle_bias: BundleBias = BundleBias::Flat;
        /// That share.
        big_bundle_share: f64 = 1.0 / 16.0, 0.0..=1e6;
        /// The order of updates.
        order: UpdateOrder = UpdateOrder::Lifo;
        /// The order in which a node of the `float` solver adds up its links.
        link_order: LinkOrder = LinkOrder::Forward;
        /// Updates allowed per bundle each time the network settles.
        iteration_cap: u32 = 10, 1..=1_000_000;
        /// Score every network against its exact optimum, in the `audit_` columns. Slow, and changes no code.
        audit: bool = false;
    }
}
