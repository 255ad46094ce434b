//! The checker: small cases with known verdicts, mutations of real allocations, and seeded properties.

mod cases;
mod interpreter;
mod mutations;
mod notation;
mod properties;

use overspill::allocator::{Allocator, Params};
use overspill::analysis::Analyses;
use overspill::generate::{Generator, Recipe};
use overspill::ir::{Allocation, Function};
use overspill::mir::Module;

/// Generated function number `index` of `seed`.
fn generated(recipe: &Recipe, seed: u64, index: usize) -> Function {
    let text = Generator::new(recipe).unwrap().file(seed, index as u32..index as u32 + 1);
    Module::parse("generated.mir", text).unwrap().function(0).unwrap().function
}

fn allocate(allocator: &mut Allocator, function: &Function, params: &Params) -> Result<Allocation, String> {
    let analyses = Analyses::new(function, params.frequency.source);
    allocator.allocate(function, &analyses, params).map(|outcome| outcome.allocation).map_err(|error| error.to_string())
}
