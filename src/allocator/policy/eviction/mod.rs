//! Eviction policies: who may evict whom, and which register is taken.

pub(super) mod advisor;
mod appraisal;
mod code_size_bias;
mod code_size_override;
mod policy;
mod weight_policies;

pub use advisor::{EvictionAdvisor, EvictionCandidate, EvictionDecision, Reason};
#[cfg(test)]
pub(crate) use appraisal::NO_CHEAPER;
pub(crate) use appraisal::{Appraisal, Refusal};
pub use policy::{EvictionParams, EvictionPolicy, Price, Request, by_weight};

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
