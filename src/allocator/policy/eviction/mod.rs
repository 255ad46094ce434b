//! Eviction policies.

mod code_size_bias;
mod code_size_override;
pub(in crate::allocator) mod formulas;
mod params;
mod policy;
#[cfg(test)]
mod tests;
mod weight_policies;

pub use params::EvictionParams;
pub use policy::{EvictionPolicy, Price, Reason, Request, by_weight};

use super::plugin::Registry;

impl Registry for dyn EvictionPolicy {
    const BUILT_IN: &'static [&'static Self] = &[
        &weight_policies::Llvm,
        &weight_policies::SpillWeight,
        &weight_policies::CostPerUse,
        &code_size_bias::CodeSizeBias,
        &code_size_override::CodeSizeOverride,
    ];

    fn registered_name(&self) -> &'static str {
        self.name()
    }
}
