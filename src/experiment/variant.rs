//! One way of allocating.

use super::results::Settings;
use crate::allocator::Params;
use crate::analysis::FrequencySource;
use crate::llvm::{Engine, LlvmVariant, RegisterLimit};

/// A variant, or one point of a swept one.
#[derive(Clone)]
pub(super) struct Variant {
    pub(super) name: String,
    /// Its name in the config.
    pub(super) group: String,
    pub(super) swept: Settings,
    /// The preset that `params` started from.
    pub(super) preset: Option<String>,
    pub(super) params: Params,
    /// The keys of `params` that the user set or swept.
    pub(super) keys: Vec<String>,
    /// Present if LLVM allocates. Only the register limit and the advice in `params` then count.
    pub(super) llvm: Option<External>,
}

/// An LLVM allocator that is known to be installed.
#[derive(Clone)]
pub(super) struct External {
    pub(super) variant: LlvmVariant,
    /// The version and build of its llc.
    pub(super) identity: String,
}

/// The limit that puts LLVM on a par with `params`.
pub(super) fn register_limit(params: &Params) -> Option<RegisterLimit> {
    let registers = &params.registers;
    let class = Some(registers.class.clone()).filter(|class| !class.is_empty());
    (registers.limit > 0).then_some(RegisterLimit { class, keep: registers.limit as usize })
}

impl Variant {
    pub(super) fn new(name: &str, params: Params) -> Self {
        let (name, group) = (name.into(), name.into());
        Self { name, group, swept: Settings::new(), preset: None, params, keys: Vec::new(), llvm: None }
    }

    /// Whether it allocates by measured block counts.
    pub(super) fn needs_counts(&self) -> bool {
        self.llvm.is_none() && self.params.frequency.source == FrequencySource::Measured
    }

    pub(super) fn engine(&self) -> Engine<'_> {
        self.llvm.as_ref().map_or(Engine::Ours(&self.params), |llvm| Engine::Llvm(&llvm.variant))
    }
}
