//! What an eviction policy is asked, and LLVM's answer.

use serde::Serialize;

use super::EvictionParams;
use crate::allocator::assign::ranges::Stage;
use crate::allocator::policy::view::RangeView;
use crate::target::{Machine, Reg};

/// Why a range wants an occupied register.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Reason {
    /// No register is free.
    Needed,
    /// One is free, but this one is its fixed hint.
    Hint,
    /// One is free, but this one is cheaper to encode.
    Cheaper,
}

/// One range's bid for one register.
#[derive(Clone, Copy)]
pub struct Request<'a> {
    /// The range that wants the register.
    pub evictor: RangeView<'a>,
    /// Why.
    pub reason: Reason,
    /// Whether it has somewhere else to go: a free register or an earlier candidate.
    pub has_alternative: bool,
    /// The `eviction` parameters.
    pub params: &'a EvictionParams,
}

/// What evicting some victims costs. Fewer broken hints always win; then the lower `cost`.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Price {
    /// Victims that would lose their first hint.
    pub broken_hints: u32,
    /// The figure that is compared. It must not fall as victims are added.
    pub cost: f32,
    /// The largest spill weight among the victims.
    pub heaviest: f32,
    /// The bytes that the victims would lose, for policies that count them.
    pub bytes: u32,
}

impl Price {
    /// This price with one more victim, costed by the heaviest.
    #[inline]
    pub fn with(self, victim: RangeView) -> Self {
        let heaviest = self.heaviest.max(victim.weight());
        Self { broken_hints: self.broken_hints + u32::from(victim.is_in_hint()), cost: heaviest, heaviest, ..self }
    }

    #[inline]
    pub(in crate::allocator) fn beats(&self, other: &Self) -> bool {
        (self.broken_hints, self.cost) < (other.broken_hints, other.cost)
    }
}

/// Chooses among the evictions that the engine has found legal. No answer can cause wrong code or a hang.
pub trait EvictionPolicy: Sync {
    /// The name that configs and results use.
    fn name(&self) -> &'static str;

    /// How dear a register is to encode. A range that finds a dear one free bids for the cheaper ones.
    /// It is asked only about registers that the target gives an encoding cost.
    fn register_cost(&self, _machine: &Machine, _reg: Reg) -> u8 {
        0
    }

    /// The price of a register once `victim` joins those already counted, or `None` to leave it alone.
    fn add_victim(&self, request: &Request, price: Price, victim: RangeView) -> Option<Price> {
        by_weight(request, price, victim)
    }

    /// Whether a register is worth taking at its final price.
    fn accepts(&self, _request: &Request, _price: &Price) -> bool {
        true
    }
}

/// LLVM's rule: only lighter ranges are evicted, unless a hint is at stake and the victim can be split.
#[inline]
pub fn by_weight(request: &Request, price: Price, victim: RangeView) -> Option<Price> {
    let for_hint = request.reason == Reason::Hint && victim.stage() < Stage::Spill;
    if for_hint || request.evictor.weight() > victim.weight() { without_harm(request, price, victim) } else { None }
}

/// The rest of LLVM's rule: a range with an alternative breaks no hint for a luxury, and strands no local range.
#[inline]
pub(in crate::allocator) fn without_harm(request: &Request, price: Price, victim: RangeView) -> Option<Price> {
    let price = price.with(victim);
    let breaks_hint = request.reason != Reason::Needed && price.broken_hints > 0;
    let strands = || request.has_alternative && request.evictor.is_local() && victim.is_local() && !victim.can_move();
    (!breaks_hint && !strands()).then_some(price)
}
