//! The policies that judge victims by spill weight alone. They differ in which registers they find dear.

use super::policy::EvictionPolicy;
use crate::target::{Machine, Reg};

/// Weights and hints alone.
pub(in crate::allocator) struct SpillWeight;

impl EvictionPolicy for SpillWeight {
    fn name(&self) -> &'static str {
        "spill-weight"
    }
}

/// May also evict lighter ranges to get a register that is cheaper to encode.
pub(in crate::allocator) struct CostPerUse;

impl EvictionPolicy for CostPerUse {
    fn name(&self) -> &'static str {
        "cost-per-use"
    }

    fn register_cost(&self, machine: &Machine, reg: Reg) -> u8 {
        machine.encoding_cost(reg)
    }
}

/// [`CostPerUse`] with only the costs that LLVM 22 still has.
pub(in crate::allocator) struct Llvm;

impl EvictionPolicy for Llvm {
    fn name(&self) -> &'static str {
        "llvm"
    }

    fn register_cost(&self, machine: &Machine, reg: Reg) -> u8 {
        machine.cost_per_use(reg)
    }
}
