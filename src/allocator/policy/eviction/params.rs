//! The `eviction` parameters.

use super::EvictionPolicy;
use crate::allocator::policy::formula::{CostFormula, GuardFormula};
use crate::allocator::policy::plugin::Plugin;
use crate::parameter::parameters;

parameters! {
    /// Taking a register from ranges that have it.
    pub struct EvictionParams {
        /// Who may evict whom. `llvm` is `cost-per-use` with LLVM 22's costs, which has none on x86-64.
        policy: Plugin<dyn EvictionPolicy> = Plugin::first();
        /// For `code-size-bias`: the spill weight that one byte is worth.
        bias: f64 = 1.0, 0.0..=1e12;
        /// A formula that says whether a victim may be evicted, in place of the policy.
        guard: GuardFormula = Default::default();
        /// A formula for what evicting a victim costs, in place of the policy's. Infinity or NaN refuses.
        formula: CostFormula = Default::default();
        /// A register with this many interfering ranges is not considered.
        interference_limit: u32 = 10, 1..=1000;
    }
}
