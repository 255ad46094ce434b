//! Bytes replace weights in evictions for a cheaper register, whenever the evictor has bytes to gain.

use super::advisor::Reason;
use super::policy::{EvictionPolicy, Price, Request, by_weight, without_harm};
use crate::allocator::policy::view::RangeView;
use crate::target::{Machine, Reg};

pub(in crate::allocator) struct CodeSizeOverride;

impl EvictionPolicy for CodeSizeOverride {
    fn name(&self) -> &'static str {
        "code-size-override"
    }

    fn register_cost(&self, machine: &Machine, reg: Reg) -> u8 {
        machine.encoding_cost(reg)
    }

    fn add_victim(&self, request: &Request, price: Price, victim: RangeView) -> Option<Price> {
        let gain = if request.reason == Reason::Cheaper { request.evictor.bytes() } else { 0 };
        if gain == 0 {
            return by_weight(request, price, victim);
        }
        let bytes = price.bytes + victim.bytes();
        without_harm(request, price, victim).filter(|_| bytes < gain).map(|price| Price {
            bytes,
            cost: bytes as f32,
            ..price
        })
    }
}
