//! Functions, parameters and checked allocations for the policies' tests.

use super::trace::Trace;
use super::{Allocator, Outcome, Params};
use crate::analysis::Analyses;
use crate::check::check;
use crate::generate::{Generator, Recipe, embedded};
use crate::ir::Function;
use crate::mir::Module;
use crate::parameter::Parameters;

pub fn functions(text: impl Into<String>) -> Vec<Function> {
    let module = Module::parse("test.mir", text.into()).unwrap();
    (0..module.len()).map(|index| module.function(index).unwrap().function).collect()
}

pub fn generated(target: &str, count: u32) -> Vec<Function> {
    functions(Generator::new(&Recipe { target: target.into(), ..Recipe::default() }).unwrap().file(1, 0..count))
}

/// The embedded programs of `target`.
pub fn real(target: &str) -> Vec<Function> {
    embedded::files().iter().filter(|file| file.0.starts_with(target)).flat_map(|file| functions(file.1)).collect()
}

/// The `greedy` preset with `settings`, whose values are read as `--set` reads them.
pub fn params(settings: &[(&str, &str)]) -> Params {
    let mut params = Params::default();
    for &(key, text) in settings {
        params
            .set(key, &text.parse().unwrap_or_else(|_| text.into()))
            .unwrap_or_else(|error| panic!("{text}: {error}"));
    }
    params.validate().unwrap();
    params
}

/// An allocation that the checker has accepted.
pub fn allocate(function: &Function, params: &Params) -> Outcome {
    let outcome = Allocator::default().allocate(function, &Analyses::new(function, params.frequency.source), params);
    let outcome = outcome.unwrap_or_else(|error| panic!("{}: {error}\n{params:?}", function.name));
    check(function, &outcome.allocation).unwrap_or_else(|error| panic!("{error}\n{params:?}"));
    outcome
}

pub fn explain(function: &Function, params: &Params) -> (Outcome, Trace) {
    Allocator::default().explain(function, &Analyses::new(function, params.frequency.source), params).unwrap()
}
