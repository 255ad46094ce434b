//! The allocator: small functions whose best code is known, and what the presets promise.

pub mod known_costs;
mod presets;

use overspill::allocator::{Allocator, Outcome, Params};
use overspill::analysis::{Analyses, FrequencySource};
use overspill::check::check;
use overspill::cost::{Cost, Weights, measure};
use overspill::ir::Function;
use overspill::parameter::Parameters;

/// A preset with some parameters changed, written as TOML.
fn params(preset: &str, changes: &[(&str, &str)]) -> Params {
    let mut params = Params::preset(preset).unwrap();
    for (key, value) in changes {
        params.set(key, &value.parse().unwrap()).unwrap();
    }
    params
}

/// Allocates, checks and scores.
fn score(allocator: &mut Allocator, function: &Function, params: &Params) -> (Outcome, Cost) {
    let analyses = Analyses::new(function, FrequencySource::Probabilities);
    let outcome = allocator.allocate(function, &analyses, params).unwrap();
    let allocation = &outcome.allocation;
    check(function, allocation).unwrap();
    let cost =
        measure(function, &allocation.code, &allocation.split_edges, &analyses.flow.frequencies, &Weights::default());
    (outcome, cost)
}
