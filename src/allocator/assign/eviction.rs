//! Takes a register from the ranges that hold it. This file decides what is legal; a policy chooses.

use std::ops::ControlFlow;

use crate::allocator::assign::hints::Hints;
use crate::allocator::assign::ranges::{Range, RangeId, Stage, UNSPILLABLE};
use crate::allocator::assign::state::State;
use crate::allocator::job::Job;
use crate::allocator::policy::eviction::{Price, Reason, Request, formulas};
use crate::allocator::policy::view::RangeView;
use crate::allocator::registers::{Colour, RegSet};
use crate::allocator::trace::{Candidate, Event};

/// Broken hints charged for overriding a cascade, which makes that the last resort.
const CASCADE_PENALTY: u32 = 10;

pub(in crate::allocator) const NO_CHEAPER: &str = "no cheaper than an earlier one";

/// The eviction pass.
#[derive(Debug, Default)]
pub(in crate::allocator) struct Evictor {
    victims: Vec<RangeId>,
    best_victims: Vec<RangeId>,
    next_cascade: u32,
}

impl Evictor {
    pub fn start(&mut self) {
        self.next_cascade = 1;
    }

    /// Frees the cheapest register of `among` for `id`. Its victims become pending.
    pub fn evict(
        &mut self,
        job: &Job,
        state: &mut State,
        id: RangeId,
        reason: Reason,
        hints: &Hints,
        among: RegSet,
    ) -> Option<Colour> {
        let mut best: Option<(Colour, Price)> = None;
        let mut candidates = Vec::new();
        for colour in hints.order(among & state.attainable(id)) {
            let evictor = RangeView { job, state, id };
            let has_alternative = reason != Reason::Needed || best.is_some();
            let request = Request { evictor, reason, has_alternative, params: &job.params.eviction };
            let verdict = self.appraise(&request, colour, best.map(|best| best.1));
            if state.recorder.is_on() {
                let victims = self.victims.iter().map(|victim| victim.0).collect();
                let verdict = verdict.map(|price| (price.broken_hints, price.cost));
                candidates.push(Candidate { reg: state.superclass(id).regs[colour].0, victims, verdict });
            }
            if let Ok(price) = verdict {
                best = Some((colour, price));
                std::mem::swap(&mut self.victims, &mut self.best_victims);
                if hints.set.contains(colour) || self.best_victims.is_empty() {
                    break;
                }
            }
        }
        let chosen = best.map(|best| best.0);
        if !candidates.is_empty() {
            state.record(|state| Event::Eviction {
                range: id.0,
                reason,
                candidates,
                chosen: chosen.map(|colour| state.superclass(id).regs[colour].0),
            });
        }
        chosen.inspect(|_| self.displace(state, id))
    }

    /// The price of `colour`, if that beats `bound`; its victims are left in `self.victims`.
    #[inline]
    fn appraise(&mut self, request: &Request, colour: Colour, bound: Option<Price>) -> Result<Price, &'static str> {
        let RangeView { job, state, id } = request.evictor;
        let (evictor, formula) = (state.range(id), request.params.formula.get());
        let policy = if request.params.guard.get().is_some() { &formulas::ByGuard } else { request.params.policy.0 };
        // A formula's cost is known only with the last victim, so until then only hints can lose.
        let early_bound =
            bound.map(|bound| if formula.is_some() { Price { cost: f32::INFINITY, ..bound } } else { bound });
        let cascade = if evictor.cascade == 0 { self.next_cascade } else { evictor.cascade };
        let mut price = Price::default();
        self.victims.clear();
        let refusal = state.each_occupant(id, colour, |victim| {
            if self.victims.contains(&victim) {
                return ControlFlow::Continue(());
            }
            self.victims.push(victim);
            let (range, view) = (state.range(victim), RangeView { job, state, id: victim });
            if self.victims.len() >= request.params.interference_limit as usize {
                return ControlFlow::Break("too many victims");
            } else if request.reason == Reason::Needed && is_urgent(evictor, range) {
                price = price.with(view);
                price.broken_hints += if range.cascade >= cascade { CASCADE_PENALTY } else { 0 };
            } else if range.weight >= UNSPILLABLE {
                return ControlFlow::Break("a victim cannot be spilled");
            } else if range.cascade >= cascade {
                return ControlFlow::Break("a victim's cascade is as high");
            } else {
                let Some(raised) = policy.add_victim(request, price, view) else {
                    return ControlFlow::Break("refused by the policy");
                };
                price = raised;
            }
            if early_bound.is_some_and(|bound| !price.beats(&bound)) {
                ControlFlow::Break(NO_CHEAPER)
            } else {
                ControlFlow::Continue(())
            }
        });
        if let ControlFlow::Break(why) = refusal {
            return Err(why);
        } else if self.victims.is_empty() {
            return Ok(price);
        }
        // A range that has no use for memory must get a register, whatever the policy thinks of the price.
        let must = evictor.weight >= UNSPILLABLE && request.reason == Reason::Needed;
        if !must && !policy.accepts(request, &price) {
            return Err("not worth it to the policy");
        }
        let Some(formula) = formula else { return Ok(price) };
        price.cost = formulas::cost(formula, request, &self.victims);
        if !must && price.cost == f32::INFINITY {
            return Err("refused by the formula");
        }
        if bound.is_none_or(|bound| price.beats(&bound)) { Ok(price) } else { Err(NO_CHEAPER) }
    }

    fn displace(&mut self, state: &mut State, id: RangeId) {
        if state.range(id).cascade == 0 && !self.best_victims.is_empty() {
            state.ranges.list[id].cascade = self.next_cascade;
            self.next_cascade += 1;
        }
        let cascade = state.range(id).cascade;
        for &victim in &self.best_victims {
            state.unassign(victim);
            state.ranges.list[victim].cascade = cascade.max(state.range(victim).cascade);
            state.pending.push(victim);
        }
        state.stats.evictions += self.best_victims.len() as u64;
    }
}

/// Whether `evictor` has no use for memory and `victim` has. Such a victim can never evict it back.
#[inline]
fn is_urgent(evictor: &Range, victim: &Range) -> bool {
    if evictor.stage == Stage::Done {
        victim.stage != Stage::Done
    } else {
        evictor.weight >= UNSPILLABLE && victim.weight < UNSPILLABLE
    }
}
