//! All that is worked out from the allocated code alone.

use crate::analysis::Analyses;
use crate::cost::{self, Cost, Executed, Weights};
use crate::ir::{Code, EdgeId, Function};

/// How good an allocation is.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Score {
    /// What the cost model charges.
    pub cost: Cost,
    /// What the workload runs, if the function has block counts.
    pub executed: Option<Executed>,
    /// The size model's bytes. Only our own allocations have them.
    pub estimated_bytes: Option<u32>,
}

impl Score {
    pub(super) fn new(
        before: &Function,
        after: &Code,
        split_edges: &[EdgeId],
        analyses: &Analyses,
        weights: &Weights,
    ) -> Self {
        Self {
            cost: cost::measure(before, after, split_edges, &analyses.flow.frequencies, weights),
            executed: cost::executed(before, after, split_edges, &analyses.flow.frequencies),
            estimated_bytes: None,
        }
    }
}
