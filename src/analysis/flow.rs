//! Everything that follows from the control-flow graph alone.

use super::{Dominators, Frequencies, FrequencySource, Loops};
use crate::ir::{Block, Function};

/// A function's block order, dominators, loops and frequencies.
#[derive(Clone, Debug)]
pub struct FlowAnalysis {
    /// The blocks that the entry can reach, in reverse postorder.
    pub order: Vec<Block>,
    /// The dominator tree.
    pub dominators: Dominators,
    /// The natural loops.
    pub loops: Loops,
    /// How often each block and edge runs.
    pub frequencies: Frequencies,
}

impl FlowAnalysis {
    /// Analyses `function`, which has at least one block.
    pub fn new(function: &Function, source: FrequencySource) -> Self {
        let (dominators, order) = Dominators::with_order(&function.cfg);
        let loops = Loops::new(&function.cfg, &order, &dominators);
        let frequencies = Frequencies::new(function, &order, &loops, source);
        Self { order, dominators, loops, frequencies }
    }
}
