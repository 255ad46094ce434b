//! What an eviction policy is asked, and LLVM's answer.

use super::advisor::{EvictionAdvisor, Reason};
use crate::allocator::policy::formula::{Constants, CostFormula, GuardFormula};
use crate::allocator::policy::mlgo::PolicyCommand;
use crate::allocator::policy::plugin::Plugin;
use crate::allocator::policy::view::{RangeView, Stage};
use crate::parameter::parameters;
use crate::target::{Machine, Reg};

parameters! {
    /// Taking a register from ranges that have it.
    pub struct EvictionParams {
        /// Who may evict whom. `llvm` is `cost-per-use` with LLVM 22's costs, which has none on x86-64.
        policy: Plugin<dyn EvictionPolicy> = Plugin::first();
        /// For `code-size-bias`: the spill weight that one byte is worth.
        bias: f64 = 1.0, 0.0..=1e12;
        /// A formula that says whether a victim may be evicted, in place of the policy.
        guard: GuardFormula = Default::default();
        /// A formula for what evicting a victim costs, in place of the policy's. Infinity or NaN refuses.
        formula: CostFormula = Default::default();
        /// A program that makes the evictions, in MLGO's pipe protocol. It starts in the config's folder.
        command: PolicyCommand = Default::default();
        /// The seconds that `eviction.command` may take over one answer.
        timeout: f64 = 10.0, 0.001..=86_400.0;
        /// Keep every decision with its candidates' features, for `evictions.csv`. It changes no code.
        record: bool = false;
        /// A register with this many interfering ranges is not considered.
        interference_limit: u32 = 10, 1..=1000;
        /// A one-block range that has somewhere else to go may evict another one, if that has a free register too.
        local_reassign: bool = true;
        /// The broken hints that an unspillable range is charged for evicting against the order of cascades.
        cascade_penalty: u32 = 10, 0..=1000;
    }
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
    pub(crate) constants: &'a Constants,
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

    /// An advisor that sees all of an eviction's candidates at once, and chooses in place of the two methods above.
    /// Each attempt at a function gets a new one. Bids for a hint still go to [`Self::add_victim`].
    fn advisor(&self) -> Option<Box<dyn EvictionAdvisor>> {
        None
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
    let strands = || {
        request.has_alternative
            && request.evictor.is_local()
            && victim.is_local()
            && !(request.params.local_reassign && victim.can_move())
    };
    (!breaks_hint && !strands()).then_some(price)
}
