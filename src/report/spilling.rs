//! The functions that have to spill.
//!
//! Most functions fit in the registers, and pull every mean towards 1. The subset that does not must not be chosen by
//! a variant under test: one that spills to avoid saving a register would fill it with the very functions that it helps.

use super::measurements::{PairedTable, USES_SLOTS};
use crate::experiment::results::Manifest;

/// A subset of the functions that is the same for every variant and every choice of baseline.
pub(super) struct SpillingSubset {
    /// By subject.
    pub members: Vec<bool>,
    /// The variant that decides, where it has a result.
    referee: Option<String>,
}

impl SpillingSubset {
    /// LLVM's own greedy allocator decides where it ran. Elsewhere, every variant must use a slot.
    pub fn choose(manifest: &Manifest, data: &PairedTable) -> Self {
        let referee = manifest.variants.iter().position(|it| it.is_stock_llvm());
        let columns: Vec<_> = (0..data.variants.len()).map(|variant| data.values(variant, USES_SLOTS)).collect();
        let is_member = |subject: usize| {
            let uses_slots = |variant: usize| Some(*columns[variant].get(subject).filter(|it| !it.is_nan())? > 0.0);
            let all = || (0..columns.len()).filter_map(uses_slots).reduce(|a, b| a && b);
            referee.and_then(uses_slots).or_else(all).unwrap_or(false)
        };
        Self { members: data.all().map(is_member).collect(), referee: referee.map(|it| data.variants[it].name.clone()) }
    }

    /// Completes "the functions in which".
    pub fn rule(&self) -> String {
        match &self.referee {
            Some(name) => format!("{name} uses a spill slot (or every variant does, where {name} has no result)"),
            None => "every variant uses a spill slot".into(),
        }
    }
}
