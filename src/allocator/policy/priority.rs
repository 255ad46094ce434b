//! The order in which ranges are allocated.

use super::formula::{Parsed, Scope};
use super::plugin::Registry;
use super::view::{RangeView, Stage};

/// Ranks the ranges that wait. Any ranking is safe.
pub trait Priority: Sync {
    /// The name that configs use.
    fn name(&self) -> &'static str;
    /// The largest key goes first; among equals, the oldest range.
    fn key(&self, range: RangeView) -> u32;
}

impl Registry for dyn Priority {
    const BUILT_IN: &'static [&'static Self] = &[&LongestFirst, &HeaviestFirst];

    fn registered_name(&self) -> &'static str {
        self.name()
    }
}

/// LLVM's order: hinted ranges, then long ones by size, then short ones as they appear, then those to be split.
struct LongestFirst;

impl Priority for LongestFirst {
    fn name(&self) -> &'static str {
        "longest-first"
    }

    fn key(&self, range: RangeView) -> u32 {
        let size = ((2.0 * range.size()) as u32).min((1 << 24) - 1);
        if range.stage() == Stage::Split {
            return size;
        }
        let short = range.stage() == Stage::Assign && range.is_local() && size <= 4 * range.registers();
        let rank = if short { range.distance_to_end().min((1 << 24) - 1) } else { 1 << 29 | size };
        1 << 31 | u32::from(range.has_known_hint()) << 30 | u32::from(range.class_priority() & 31) << 24 | rank
    }
}

/// By spill weight, as in LLVM's basic allocator, with those to be split last.
struct HeaviestFirst;

impl Priority for HeaviestFirst {
    fn name(&self) -> &'static str {
        "heaviest-first"
    }

    fn key(&self, range: RangeView) -> u32 {
        u32::from(range.stage() != Stage::Split) << 31 | range.weight().to_bits()
    }
}

/// A key that sorts as the value of `queue.formula` does, with NaN last.
pub(crate) fn formula_key(formula: &Parsed, scope: &Scope) -> u64 {
    // Adding zero makes -0 equal to 0.
    let value = formula.value(scope).max(f64::NEG_INFINITY) + 0.0;
    if value < 0.0 { !value.to_bits() } else { value.to_bits() | 1 << 63 }
}
