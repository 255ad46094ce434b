//! Coalescers, class rules and alternative forms. The checker proves every result against the input.

mod classes;
mod joins;
mod properties;

use overspill::allocator::{Allocator, Outcome, Params};
use overspill::analysis::Analyses;
use overspill::check::check;
use overspill::cost::{Cost, measure};
use overspill::mir::{Module, write_function};
use overspill::parameter::Parameters;

/// The `greedy` preset, changed by the TOML in `settings`, whose lines end with `;`.
fn params(settings: &str) -> Params {
    let mut params = Params::preset("greedy").unwrap();
    for setting in settings.split(';').filter(|setting| !setting.trim().is_empty()) {
        let (key, value) = setting.split_once('=').unwrap();
        params.set(key.trim(), &value.trim().parse().unwrap()).unwrap();
    }
    params
}

/// A module of one function, which has this body.
fn module(target: &str, body: &str) -> Module {
    let indent = |line: &str| if line.starts_with("bb.") { "  " } else { "    " };
    let body: String = body.lines().map(str::trim).map(|line| format!("{}{line}\n", indent(line))).collect();
    let text = format!("# target: {target}\n---\nname: f\ntracksRegLiveness: true\nbody: |\n  bb.0:\n{body}...\n");
    Module::parse("test.mir", text).unwrap()
}

/// A checked allocation.
struct Done {
    outcome: Outcome,
    cost: Cost,
    text: String,
}

fn allocate(module: &Module, index: usize, params: &Params) -> Done {
    let parsed = module.function(index).unwrap();
    let function = &parsed.function;
    let analyses = Analyses::new(function, params.frequency.source);
    let context = || format!("{:?} {:?}\n{}", params.coalescing, params.classes, module.document(index));
    let outcome = Allocator::default().allocate(function, &analyses, params);
    let outcome = outcome.unwrap_or_else(|error| panic!("{error}\n{}", context()));
    let allocation = &outcome.allocation;
    check(function, allocation).unwrap_or_else(|error| panic!("{error}\n{}", context()));
    let cost = measure(function, &allocation.code, &allocation.split_edges, &analyses.flow.frequencies, &params.price);
    let mut text = String::new();
    write_function(&parsed, allocation, &mut text).unwrap();
    Done { outcome, cost, text }
}
