//! Allocates a function several times, each in a different way, and keeps the cheapest result.
//!
//! The first attempt uses the parameters as they are, so searching never raises the allocator's objective.

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use super::Params;
use super::job::Job;
use super::outcome::{AllocError, Outcome};
use super::policy::plugin::{Plugin, Registry};
use super::policy::priority::Priority;
use super::prices::objective;
use crate::analysis::Analyses;
use crate::ir::Function;

/// The best of `first` and the outcomes of `attempt` under `others`, with its parameters unless it is `first`.
pub(super) fn best(
    function: &Function,
    analyses: &Analyses,
    (first, params): (Outcome, &Params),
    others: impl Iterator<Item = Params>,
    mut attempt: impl FnMut(&Params) -> Result<Outcome, AllocError>,
) -> (Outcome, Option<Params>) {
    let mut others = others.peekable();
    if others.peek().is_none() {
        return (first, None);
    }
    let job = Job::new(function, &function.machine, analyses, params);
    let score = |outcome: &Outcome| objective(&job, &outcome.allocation);
    let mut best = (score(&first), first, None);
    for other in others {
        if best.0 <= 0.0 {
            break;
        }
        if let Ok(outcome) = attempt(&other)
            && let cost = score(&outcome)
            && cost < best.0
        {
            best = (cost, outcome, Some(other));
        }
    }
    (best.1, best.2)
}

/// The parameters of the attempts after the first, in which a tuple with dead lanes may have lost its register.
pub(super) fn other_ways(params: &Params, has_lost_tuple: bool) -> impl Iterator<Item = Params> {
    // The improving phase stands in for splitting, but only splitting knows that a part of a tuple can be enough.
    let needs_splitting = has_lost_tuple && params.refine.rounds > 0 && !params.splitting.local;
    let splitting = needs_splitting.then_some(params).into_iter();
    let mut rng = None;
    splitting.map(|params| Params { splitting: Default::default(), ..params.clone() }).chain(
        (0..params.search.attempts).map(move |number| {
            vary(params, number, rng.get_or_insert_with(|| ChaCha8Rng::seed_from_u64(params.search.seed.into())))
        }),
    )
}

/// Parameters that look longer, and start from somewhere else.
fn vary(params: &Params, number: u32, rng: &mut ChaCha8Rng) -> Params {
    let (mut varied, search) = (params.clone(), &params.search);
    varied.spilling.split_edges |= search.split_edges;
    varied.refine.rounds = params.refine.rounds.max(search.rounds);
    varied.refine.contests = params.refine.contests.max(search.contests);
    varied.refine.patience = if params.refine.patience == 0 { 0 } else { u32::MAX };
    varied.refine.threshold = params.refine.threshold / 16.0;
    varied.refine.first_effort = params.refine.first_effort.max(search.effort);
    varied.refine.effort = params.refine.effort.max(search.effort);
    // A queue order that the user chose is the subject of their experiment.
    if params.queue == Default::default() {
        let orders = <dyn Priority>::BUILT_IN;
        varied.queue.priority = Plugin(orders[number as usize % orders.len()]);
    }
    varied.weight.jitter = if number < 2 { params.weight.jitter } else { search.jitter };
    varied.weight.seed = rng.random();
    varied
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::allocator::testing::params;

    #[test]
    fn a_chosen_queue_order_is_kept() {
        for setting in [("queue.priority", "heaviest-first"), ("queue.formula", "weight")] {
            let chosen = params(&[setting]);
            assert!(
                (0..4).all(|number| vary(&chosen, number, &mut ChaCha8Rng::seed_from_u64(1)).queue == chosen.queue)
            );
        }
    }
}
