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

/// The best of `attempt`'s outcomes, and the parameters that gave it.
pub(super) fn best(
    function: &Function,
    analyses: &Analyses,
    params: &Params,
    mut attempt: impl FnMut(&Params) -> Result<Outcome, AllocError>,
) -> Result<(Outcome, Params), AllocError> {
    let job = Job::new(function, &function.machine, analyses, params);
    let score = |outcome: &Outcome| objective(&job, &outcome.allocation);
    let first = attempt(params)?;
    let mut best = (score(&first), first, params.clone());
    let mut rng = ChaCha8Rng::seed_from_u64(params.search.seed.into());
    for number in 0..params.search.attempts {
        if best.0 <= 0.0 {
            break;
        }
        let varied = vary(params, number, &mut rng);
        if let Ok(outcome) = attempt(&varied)
            && let cost = score(&outcome)
            && cost < best.0
        {
            best = (cost, outcome, varied);
        }
    }
    Ok((best.1, best.2))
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
