//! The lower bound: exact where the best code is known, and never above what a preset achieves.

use overspill::allocator::Params;
use overspill::analysis::FrequencySource;
use overspill::bound::{Bound, lower_bound};
use overspill::cost::Weights;
use overspill::generate::{self, Generator, Recipe, Shape};
use overspill::ir::Function;
use overspill::mir::Module;
use overspill::pipeline::Pipeline;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use crate::allocator::known_costs::{COLD_CALL, function};

fn bound_of(target: &str, body: &str) -> Option<Bound> {
    let function = function(target, body);
    lower_bound(&function, &Pipeline::new(&function).scoring_analyses().flow, &Weights::default())
}

#[track_caller]
fn assert_bound(body: &str, expected: f64) -> Bound {
    let bound = bound_of("x86-64", body).unwrap();
    assert!(bound.total <= expected + 1e-6 && bound.total > 0.99 * expected, "{bound:?} is not {expected}");
    bound
}

#[test]
fn a_value_across_a_cold_call_costs_only_on_that_path() {
    assert_bound(COLD_CALL, 5.0 / 16.0);
}

#[test]
fn a_register_is_saved_after_the_early_exit() {
    let body = "bb.0:
        successors: %bb.1(1), %bb.2(3)
        %0:gr64 = MOV64rm $rdi, 1, $noreg, 0, $noreg :: (load (s64))
        TEST64rr %0, %0, implicit-def $eflags
        JCC_1 %bb.2, 4, implicit $eflags
        bb.1:
        $rdi = COPY %0
        CALL
        MOV64mi32 %0, 1, $noreg, 0, $noreg, 1 :: (store (s64))
        CALL
        MOV64mi32 %0, 1, $noreg, 0, $noreg, 2 :: (store (s64))
        bb.2:
        RET 0";
    // Spilling would cost a store and two reloads.
    assert_eq!(assert_bound(body, 5.0 / 4.0).parts.callee_saves, 5.0 / 4.0);
}

#[test]
fn equal_values_count_once_and_derived_ones_are_rebuilt() {
    let body = "bb.0:
        %0:gr64 = MOV64rm $rdi, 1, $noreg, 0, $noreg :: (load (s64))
        %1:gr64 = COPY %0
        %2:gr64 = LEA64r %0, 1, $noreg, 8, $noreg
        MOV64mr %2, 1, $noreg, 0, $noreg, %1 :: (store (s64))
        CALL
        MOV64mr %2, 1, $noreg, 0, $noreg, %1 :: (store (s64))
        MOV64mr %0, 1, $noreg, 0, $noreg, %1 :: (store (s64))
        RET 0";
    assert_bound(body, 5.0 + 0.2);
}

#[test]
fn a_function_that_loops_to_its_entry_has_no_bound() {
    assert_eq!(bound_of("x86-64", "bb.0:\nsuccessors: %bb.0\nJMP_1 %bb.0"), None);
}

/// Checks every preset against the bound. Returns the bound and the lowest cost.
fn check_presets(function: &Function, weights: &Weights, source: FrequencySource, about: &str) -> (f64, f64) {
    let mut pipeline = Pipeline::scoring_with(function, weights, source);
    let bound = lower_bound(function, &pipeline.scoring_analyses().flow, weights).unwrap();
    let sum: f64 = bound.parts.values().iter().sum();
    assert!((sum - bound.total).abs() <= 1e-6 * (1.0 + bound.total), "{about}: {bound:?}");
    let costs = Params::PRESETS.iter().map(|preset| {
        let checked = pipeline.allocate(&Params::preset(preset).unwrap()).unwrap();
        let cost = pipeline.score(&checked).cost;
        assert!(cost.total >= bound.total, "{about}: {preset} gives {cost:?}, below {bound:?}");
        cost.total
    });
    (bound.total, costs.fold(f64::INFINITY, f64::min))
}

#[test]
fn no_preset_falls_below_it_on_real_code() {
    let (mut bounds, mut costs) = (0.0, 0.0);
    for (name, text) in generate::embedded::files() {
        let module = Module::parse(*name, text.to_string()).unwrap();
        for function in (0..module.len()).map(|index| module.function(index).unwrap().function) {
            let about = format!("{name} {}", function.name);
            let (bound, cost) = check_presets(&function, &Weights::default(), FrequencySource::Probabilities, &about);
            (bounds, costs) = (bounds + bound, costs + cost);
        }
    }
    assert!(bounds > 0.5 * costs, "a bound of {bounds} says little about a cost of {costs}");
}

#[test]
fn no_preset_falls_below_it_on_generated_code() {
    let rounds = std::env::var("OVERSPILL_ROUNDS").map_or(1, |rounds| rounds.parse().unwrap());
    for seed in 0..48 * rounds {
        let mut rng = ChaCha8Rng::seed_from_u64(seed);
        let targets = ["x86-64", "i386", "thumb2", "riscv32", "riscv64", "aarch64"];
        let recipe = Recipe {
            target: targets[seed as usize % targets.len()].into(),
            shape: *Shape::ALL.choose(&mut rng).unwrap(),
            size: rng.random_range(10..100),
            pressure: rng.random_range(2..32),
            calls: rng.random_range(0.0..0.2),
            copies: rng.random_range(0.0..0.6),
            floats: rng.random_range(0.0..0.4),
            constants: rng.random_range(0.0..0.5),
            cases: rng.random_range(2..8),
            ..Recipe::default()
        };
        let module = Module::parse("generated.mir", Generator::new(&recipe).unwrap().file(seed, 0..1)).unwrap();
        let flat = Weights { instruction: 1.0, load: 1.0, store: 1.0, callee_save: 3.0, own_convention: true };
        let weights = if rng.random_bool(0.25) { flat } else { Weights::default() };
        let source = if rng.random_bool(0.25) { FrequencySource::LoopDepth } else { FrequencySource::Probabilities };
        check_presets(&module.function(0).unwrap().function, &weights, source, &format!("seed {seed}"));
    }
}
