//! Allocates a function several times, each in a different way, and keeps the cheapest result.
//!
//! The first attempt uses the parameters as they are, so searching never makes the score worse.

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use super::Params;
use super::outcome::{AllocError, Outcome};
use super::policy::plugin::{Plugin, Registry};
use super::policy::priority::Priority;
use crate::analysis::Analyses;
use crate::cost;
use crate::ir::{Allocation, Function};

/// What allocations of one function are compared by.
pub(super) fn objective(function: &Function, analyses: &Analyses, params: &Params, allocation: &Allocation) -> f64 {
    let cost =
        cost::measure(function, &allocation.code, &allocation.split_edges, &analyses.flow.frequencies, &params.price);
    let bytes =
        if params.refine.byte > 0.0 { cost::code_bytes(function, &allocation.code, &allocation.slots) } else { 0 };
    cost.total + params.refine.byte * f64::from(bytes)
}

/// The best of `attempt`'s outcomes, and the parameters that gave it.
pub(super) fn best(
    function: &Function,
    analyses: &Analyses,
    params: &Params,
    mut attempt: impl FnMut(&Params) -> Result<Outcome, AllocError>,
) -> Result<(Outcome, Params), AllocError> {
    let score = |outcome: &Outcome| objective(function, analyses, params, &outcome.allocation);
    let first = attempt(params)?;
    let mut best = (score(&first), first, params.clone());
    let mut rng = ChaCha8Rng::seed_from_u64(params.search.seed.into());
    for number in 0..params.search.attempts {
        if best.0 == 0.0 {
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

/// Parameters that aim at the score itself, look longer, and start from somewhere else.
fn vary(params: &Params, number: u32, rng: &mut ChaCha8Rng) -> Params {
    let (mut varied, search) = (params.clone(), &params.search);
    if params.refine.byte == 0.0 {
        (varied.frequency.contrast, varied.frequency.floor) = (1.0, 0.0);
        varied.spilling.split_edges = search.split_edges;
    }
    varied.refine.rounds = params.refine.rounds.max(search.rounds);
    varied.refine.contests = params.refine.contests.max(search.contests);
    varied.refine.patience = if params.refine.patience == 0 { 0 } else { u32::MAX };
    varied.refine.threshold = params.refine.threshold / 16.0;
    varied.refine.effort = params.refine.effort.max(search.effort);
    let orders = <dyn Priority>::BUILT_IN;
    varied.queue.priority = Plugin(orders[number as usize % orders.len()]);
    varied.queue.formula = Default::default();
    varied.splitting.region = number % 4 == 2;
    varied.splitting.least_frequency = if number % 4 < 2 { params.splitting.least_frequency } else { 0.0 };
    varied.weight.jitter = if number < 2 { 0.0 } else { search.jitter };
    varied.weight.seed = rng.random();
    varied
}
