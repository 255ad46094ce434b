//! Everything that the allocator asks about a function, computed once.

use std::sync::Arc;

use super::{Bundles, FixedLiveness, FlowAnalysis, FrequencySource, Liveness, Points};
use crate::ir::Function;

/// The analyses of one function. Variants with the same frequency source can share them.
#[derive(Clone, Debug)]
pub struct Analyses {
    /// Dominators, loops and frequencies.
    pub flow: Arc<FlowAnalysis>,
    /// The numbering of program points.
    pub(crate) points: Arc<Points>,
    /// Where values are live.
    pub(crate) liveness: Liveness,
    /// Where fixed registers are.
    pub(crate) fixed: FixedLiveness,
    /// The edge bundles.
    pub bundles: Arc<Bundles>,
}

impl Analyses {
    /// Analyses `function`.
    pub fn new(function: &Function, source: FrequencySource) -> Self {
        let points = Points::new(function);
        let liveness = Liveness::new(function, &points);
        let fixed = FixedLiveness::new(function, &points, &liveness);
        Self {
            flow: FlowAnalysis::new(function, source).into(),
            points: points.into(),
            liveness,
            fixed,
            bundles: Bundles::new(&function.cfg).into(),
        }
    }

    /// The analyses of `function`, which differs from the analysed one only in its operands and opcodes.
    /// What follows from the control flow is shared.
    pub(crate) fn with_operands_of(&self, function: &Function) -> Self {
        let liveness = Liveness::new(function, &self.points);
        let fixed = FixedLiveness::new(function, &self.points, &liveness);
        Self { flow: self.flow.clone(), points: self.points.clone(), liveness, fixed, bundles: self.bundles.clone() }
    }
}
