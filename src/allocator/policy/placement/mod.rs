//! Spill placement: at which edge bundles should a range be in its register?
//!
//! Each bundle is a node with two states. A block where the range is used or disturbed *biases*
//! the nodes at its borders; a block that it passes through undisturbed *links* them. The cost of
//! a choice is the frequency of every bias that it goes against and every link that it cuts.

mod audit;
mod exact;
mod float;
mod hopfield;
mod params;
#[cfg(test)]
mod tests;

pub use audit::Audit;
pub(in crate::allocator) use audit::Auditor;
pub use params::{BundleBias, LinkOrder, PlacementParams, Pruning, UpdateOrder};

use std::hint::select_unpredictable;

use crate::allocator::policy::plugin::Registry;
use crate::analysis::{Bundle, Bundles};
use crate::ir::{Block, Frequency};

/// What a block wants at one of its borders.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Preference {
    /// Nothing: the range is not live there.
    Indifferent,
    /// The register.
    Register,
    /// Memory.
    Spill,
    /// The register is taken.
    MustSpill,
}

impl Preference {
    /// What it adds to a node's sums for the register and for memory, in a block of this `weight`.
    #[inline(always)]
    fn strengths(self, weight: Frequency) -> [Frequency; 2] {
        // From a table, since no processor can guess the next block's preference.
        const MASKS: [[u64; 3]; 4] = [[0, 0, 0], [!0, 0, 0], [0, !0, 0], [0, 0, !0]];
        let [register, spill, must] = MASKS[self as usize];
        [Frequency(weight.0 & register), Frequency(weight.0 & spill | must)]
    }
}

/// One block's part in the network.
#[derive(Clone, Copy, Debug)]
pub struct Term {
    /// The block.
    pub block: Block,
    /// Its entry and exit bundles.
    pub bundles: [Bundle; 2],
    /// The strength of the biases or the link.
    pub weight: Frequency,
    /// The biases at its entry and exit, or `None` for a link.
    pub biases: Option<[Preference; 2]>,
}

impl Term {
    /// The frequency of what it asks for in vain if its borders have these states.
    #[inline]
    pub fn cost(&self, in_register: [bool; 2]) -> Frequency {
        let biases = self.biases.unwrap_or([Preference::Indifferent; 2]);
        let of_border = |side: usize| biases[side].strengths(self.weight)[usize::from(in_register[side])];
        let is_cut = self.biases.is_none() & (in_register[0] != in_register[1]);
        select_unpredictable(is_cut, self.weight, of_border(0) + of_border(1))
    }
}

/// What all the networks of one function have in common.
#[derive(Clone, Copy)]
pub struct NetworkContext<'a> {
    /// The nodes.
    pub bundles: &'a Bundles,
    /// Each block's frequency.
    pub frequencies: &'a [Frequency],
    /// The `placement` parameters.
    pub params: &'a PlacementParams,
    /// The most updates that one `settle` may make. Only the audit sets a limit, to see the states on the way.
    pub fuel: u64,
}

/// A way to solve networks. Any answer is safe: the splitter overrides one that ignores a must-spill.
pub trait Solver: Sync {
    /// The name that configs use.
    fn name(&self) -> &'static str;
    /// An empty network, which one thread will reuse.
    fn network(&self) -> Box<dyn Network>;
}

/// One solver's working state.
pub trait Network: Send {
    /// Whether it is fed outwards from the nodes that want the register, instead of all at once.
    fn grows(&self) -> bool {
        true
    }
    /// Prepares for a new function.
    fn prepare(&mut self, context: &NetworkContext);
    /// Forgets all terms.
    fn clear(&mut self);
    /// Adds `terms` and settles. Appends the nodes that came to want the register to `turned`,
    /// and returns the number of node updates.
    fn settle(&mut self, context: &NetworkContext, terms: &[Term], turned: &mut Vec<Bundle>) -> u64;
    /// The answer for one node.
    fn in_register(&self, bundle: Bundle) -> bool;
}

impl Registry for dyn Solver {
    const BUILT_IN: &'static [&'static Self] = &[&hopfield::Hopfield, &float::Float, &exact::Exact];

    fn registered_name(&self) -> &'static str {
        self.name()
    }
}

impl NetworkContext<'_> {
    /// `share` of `frequency`, saturating.
    fn share(frequency: Frequency, share: f64) -> Frequency {
        Frequency((frequency.0 as f64 * share).round() as u64)
    }

    /// The frequency of the function's entry.
    fn entry(&self) -> Frequency {
        self.frequencies[Block::ENTRY.index()]
    }

    fn is_big(&self, bundle: Bundle) -> bool {
        self.bundles.blocks(bundle).len() > self.params.big_bundle_limit as usize
    }
}
