//! Applies `eviction.policy`, `eviction.guard` and `eviction.formula` to one register, a victim at a time, so that
//! the search for victims can stop at the first refusal.

use super::advisor::Reason;
use super::policy::{Price, Request, without_harm};
use crate::allocator::policy::formula::{Bid, Parsed, Scope};
use crate::allocator::policy::view::RangeView;

/// Why a register was not taken.
pub(crate) type Refusal = &'static str;

pub(crate) const NO_CHEAPER: Refusal = "no cheaper than an earlier one";

/// The price of one register so far.
pub(crate) struct Appraisal<'a> {
    request: &'a Request<'a>,
    price: Price,
    /// The price of the best register before this one.
    bound: Option<Price>,
}

impl<'a> Appraisal<'a> {
    #[inline]
    pub fn new(request: &'a Request<'a>, bound: Option<Price>) -> Self {
        Self { request, price: Price::default(), bound }
    }

    /// Adds a victim that the policy may refuse.
    #[inline]
    pub fn add(&mut self, victim: RangeView) -> Result<(), Refusal> {
        let request = self.request;
        let raised = match request.params.guard.get() {
            Some(guard) if !guard.holds(&formula_scope(request, victim, &[])) => None,
            Some(_) => without_harm(request, self.price, victim),
            None => request.params.policy.add_victim(request, self.price, victim),
        };
        self.price = raised.ok_or("refused by the policy")?;
        self.check_bound()
    }

    /// Adds a victim that must make way for an unspillable evictor. `penalty` counts as broken hints.
    #[inline]
    pub fn add_urgent(&mut self, victim: RangeView, penalty: u32) -> Result<(), Refusal> {
        self.price = self.price.with(victim);
        self.price.broken_hints += penalty;
        self.check_bound()
    }

    #[inline]
    fn check_bound(&self) -> Result<(), Refusal> {
        let Some(mut bound) = self.bound else { return Ok(()) };
        // A formula's cost is known only with the last victim, so until then only hints can lose.
        if self.request.params.formula.get().is_some() {
            bound.cost = f32::INFINITY;
        }
        if self.price.beats(&bound) { Ok(()) } else { Err(NO_CHEAPER) }
    }

    /// The final price, given all the victims that were added, if it is the best so far.
    pub fn finish(mut self, victims: &[RangeView]) -> Result<Price, Refusal> {
        let request = self.request;
        if victims.is_empty() {
            return Ok(self.price);
        }
        // A range that has no use for memory must get a register, whatever the policy thinks of the price.
        let must = request.reason == Reason::Needed && !request.evictor.is_spillable();
        if !must && request.params.guard.get().is_none() && !request.params.policy.accepts(request, &self.price) {
            return Err("not worth it to the policy");
        }
        let Some(formula) = request.params.formula.get() else { return Ok(self.price) };
        self.price.cost = largest_value(formula, request, victims);
        if !must && self.price.cost == f32::INFINITY {
            return Err("refused by the formula");
        }
        if self.bound.is_none_or(|bound| self.price.beats(&bound)) { Ok(self.price) } else { Err(NO_CHEAPER) }
    }
}

fn formula_scope<'a>(request: &Request<'a>, victim: RangeView<'a>, victims: &'a [RangeView<'a>]) -> Scope<'a> {
    let Request { evictor, reason, has_alternative, constants, .. } = *request;
    let (for_hint, for_cheaper) = (reason == Reason::Hint, reason == Reason::Cheaper);
    Scope {
        bid: Some(Bid { evictor, victims, for_hint, for_cheaper, has_alternative }),
        ..Scope::new(victim, constants)
    }
}

/// The largest value of `formula` for any of `victims`. NaN counts as infinite.
fn largest_value(formula: &Parsed, request: &Request, victims: &[RangeView]) -> f32 {
    let distinct = if formula.per_victim { victims.len() } else { 1 };
    let values = victims.iter().take(distinct).map(|&victim| {
        let value = formula.value(&formula_scope(request, victim, victims)) as f32;
        if value.is_nan() { f32::INFINITY } else { value }
    });
    values.fold(f32::MIN, f32::max)
}
