//! Generated functions full of copies, under every coalescer and class rule.

use overspill::allocator::{ClassRule, Params};
use overspill::generate::{Generator, Recipe};
use overspill::mir::Module;
use overspill::target::Target;

use super::{allocate, params};

const COALESCERS: [&str; 5] = ["aggressive", "briggs", "george", "conservative", "optimistic"];

fn uncoalesced(target: &str, functions: u32) -> Module {
    let recipe = Recipe { target: target.into(), size: 120, copies: 0.8, class_copies: true, ..Recipe::default() };
    Module::parse("generated.mir", Generator::new(&recipe).unwrap().file(3, 0..functions)).unwrap()
}

#[test]
fn every_coalescer_and_rule_is_right_on_every_target() {
    for target in Target::builtin_names() {
        let module = uncoalesced(target, 20);
        for index in 0..module.len() {
            let (coalescer, rule) = (COALESCERS[index % 5], ClassRule::ALL[index % 4].name());
            let settings = format!("coalescing.coalescer = '{coalescer}'; classes.rule = '{rule}'");
            allocate(&module, index, &params(&settings));
            let starved = "registers.limit = 5; classes.propagate = true; classes.alternatives = true";
            allocate(&module, index, &params(&format!("{settings}; {starved}")));
            allocate(&module, index, &Params::preset("default").unwrap());
        }
    }
}

#[test]
fn the_representation_of_interference_does_not_change_the_code() {
    let module = uncoalesced("x86-64", 10);
    for index in 0..module.len() {
        let [intervals, graph] = ["intervals", "graph"].map(|representation| {
            let settings = format!("coalescing.coalescer = 'aggressive'; coalescing.interference = '{representation}'");
            allocate(&module, index, &params(&settings)).text
        });
        assert_eq!(intervals, graph);
    }
}

#[test]
fn under_pressure_optimism_undoes_joins_and_conservatism_makes_fewer() {
    let module = uncoalesced("x86-64", 20);
    let (mut undone, mut joins) = (0, [0; 2]);
    for index in 0..module.len() {
        let [aggressive, optimistic, conservative] = ["aggressive", "optimistic", "conservative"].map(|name| {
            allocate(&module, index, &params(&format!("coalescing.coalescer = '{name}'; registers.limit = 7")))
        });
        assert!(optimistic.cost.total <= aggressive.cost.total + 1e-9);
        undone += optimistic.outcome.stats.undone_joins;
        joins = [joins[0] + conservative.outcome.stats.joins, joins[1] + aggressive.outcome.stats.joins];
    }
    assert!(undone > 0 && 0 < joins[0] && joins[0] < joins[1], "{undone} {joins:?}");
}
