//! Bytes choose among the evictions for a cheaper register, and the weight guard stays.

use super::advisor::Reason;
use super::policy::{EvictionPolicy, Price, Request, by_weight};
use crate::allocator::policy::view::RangeView;
use crate::target::{Machine, Reg};

pub(in crate::allocator) struct CodeSizeBias;

impl EvictionPolicy for CodeSizeBias {
    fn name(&self) -> &'static str {
        "code-size-bias"
    }

    fn register_cost(&self, machine: &Machine, reg: Reg) -> u8 {
        machine.encoding_cost(reg)
    }

    fn add_victim(&self, request: &Request, price: Price, victim: RangeView) -> Option<Price> {
        let mut price = by_weight(request, price, victim)?;
        if request.reason == Reason::Cheaper {
            price.bytes += victim.bytes();
            price.cost = price.heaviest + request.params.bias as f32 * price.bytes as f32;
        }
        Some(price)
    }

    fn accepts(&self, request: &Request, price: &Price) -> bool {
        request.reason != Reason::Cheaper || request.evictor.bytes() > price.bytes
    }
}
