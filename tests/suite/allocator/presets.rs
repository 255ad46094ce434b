//! What holds between presets, and between runs, on generated functions.

use overspill::allocator::{Allocator, Params};
use overspill::cost::code_bytes;
use overspill::generate::{Generator, Recipe, Shape};
use overspill::ir::Function;
use overspill::mir::Module;

use super::{params, score};

fn functions(target: &str, shape: Shape, size: u32, pressure: u32, count: u32) -> Vec<Function> {
    let recipe = Recipe { target: target.into(), shape, size, pressure, cases: 12, ..Recipe::default() };
    let module = Module::parse("generated.mir", Generator::new(&recipe).unwrap().file(7, 0..count)).unwrap();
    (0..module.len()).map(|index| module.function(index).unwrap().function).collect()
}

#[test]
fn default_beats_greedy_on_every_shape() {
    let mut allocator = Allocator::default();
    for &shape in Shape::ALL {
        let mut log_ratio = 0.0;
        for function in functions("x86-64", shape, 300, 20, 8) {
            let [greedy, default] =
                ["greedy", "default"].map(|preset| score(&mut allocator, &function, &params(preset, &[])).1.total);
            log_ratio += ((default + 1.0) / (greedy + 1.0)).ln();
        }
        assert!(log_ratio < 0.0, "{shape:?}: {}", (log_ratio / 8.0).exp());
    }
}

#[test]
fn thorough_never_scores_worse_than_default_and_sometimes_better() {
    let (mut allocator, mut wins) = (Allocator::default(), 0);
    for function in functions("riscv64", Shape::Mix, 120, 30, 10) {
        let [default, thorough] =
            ["default", "thorough"].map(|preset| score(&mut allocator, &function, &params(preset, &[])).1.total);
        assert!(thorough <= default, "{}: {thorough} > {default}", function.name);
        wins += u32::from(thorough < default);
    }
    assert!(wins > 0);
}

#[test]
fn size_gives_the_fewest_bytes() {
    let mut allocator = Allocator::default();
    for target in ["thumb2", "riscv32", "x86-64"] {
        let functions = functions(target, Shape::Mix, 150, 12, 10);
        let [greedy, default, size] = ["greedy", "default", "size"].map(|preset| -> u32 {
            let bytes = |function| {
                let allocation = score(&mut allocator, function, &params(preset, &[])).0.allocation;
                code_bytes(function, &allocation.code, &allocation.slots)
            };
            functions.iter().map(bytes).sum()
        });
        assert!(size < greedy && size < default, "{target}: {size} against {greedy} and {default}");
    }
}

#[test]
fn a_used_workspace_gives_what_a_fresh_one_does() {
    let mut used = Allocator::default();
    for (target, size) in [("aarch64", 250), ("x86-64", 40), ("thumb2", 150)] {
        for function in functions(target, Shape::Mix, size, 28, 3) {
            for params in Params::PRESETS.iter().map(|preset| params(preset, &[])) {
                let [again, fresh] =
                    [&mut used, &mut Allocator::default()].map(|each| score(each, &function, &params).0);
                assert!(
                    again.allocation == fresh.allocation && again.stats == fresh.stats,
                    "{target} {}",
                    function.name
                );
            }
        }
    }
}
