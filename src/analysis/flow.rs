//! Everything that follows from the control-flow graph alone.

use std::sync::OnceLock;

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
    predicted: OnceLock<Frequencies>,
}

impl FlowAnalysis {
    /// Analyses `function`, which has at least one block.
    pub fn new(function: &Function, source: FrequencySource) -> Self {
        let (dominators, order) = Dominators::with_order(&function.cfg);
        let loops = Loops::new(&function.cfg, &order, &dominators);
        let frequencies = Frequencies::new(function, &order, &loops, source);
        Self { order, dominators, loops, frequencies, predicted: OnceLock::new() }
    }

    /// The frequencies of the analysed `function` by our own guesses at branches. They steer allocation, and score nothing.
    pub(crate) fn predicted(&self, function: &Function) -> &Frequencies {
        self.predicted.get_or_init(|| Frequencies::predicted(function, &self.order, &self.loops))
    }
}
