//! `eviction.guard` and `eviction.formula`, put to use.

use super::policy::{EvictionPolicy, Price, Request, without_harm};
use crate::allocator::assign::ranges::RangeId;
use crate::allocator::policy::formula::{Bid, Parsed, Scope};
use crate::allocator::policy::view::RangeView;

/// Judges victims in place of the policy, when there is an `eviction.guard`.
pub(in crate::allocator) struct ByGuard;

impl EvictionPolicy for ByGuard {
    fn name(&self) -> &'static str {
        "guard"
    }

    fn add_victim(&self, request: &Request, price: Price, victim: RangeView) -> Option<Price> {
        let scope = Scope { range: victim, bid: Some(Bid { request, victims: &[] }) };
        if request.params.guard.get()?.holds(&scope) { without_harm(request, price, victim) } else { None }
    }
}

/// The largest value of `formula` for any of `victims`. NaN counts as infinite.
pub(in crate::allocator) fn cost(formula: &Parsed, request: &Request, victims: &[RangeId]) -> f32 {
    let bid = Some(Bid { request, victims });
    let distinct = if formula.per_victim { victims.len() } else { 1 };
    let values = victims.iter().take(distinct).map(|&id| {
        let value = formula.value(&Scope { range: RangeView { id, ..request.evictor }, bid }) as f32;
        if value.is_nan() { f32::INFINITY } else { value }
    });
    values.fold(f32::MIN, f32::max)
}
