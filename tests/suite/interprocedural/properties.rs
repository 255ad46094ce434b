//! Generated call graphs under every setting, judged from the MIR that is written.

use overspill::allocator::SavedLists::{Dynamic, Static};
use overspill::generate::{Generator, Recipe};
use overspill::ir::Function;
use overspill::mir::Module;
use overspill::target::{Target, Units};

use super::{params, round_trip};

fn call_graph(target: &str, seed: u64) -> Module {
    let shares =
        Recipe { calls: 0.1, local_calls: 0.9, recursion: 0.1, leaves: 0.4, regcall: 0.4, ..Recipe::default() };
    let recipe = Recipe { target: target.into(), functions: 12, size: 40, pressure: 6, cases: 4, ..shares };
    Module::parse("in.mir", Generator::new(&recipe).unwrap().file(seed, 0..recipe.functions)).unwrap()
}

/// What a finished function changes and does not restore.
fn destroyed(function: &Function) -> Units {
    let (machine, target) = (&function.machine, function.machine.target());
    let written = function.code.operands.iter().filter(|operand| operand.writes()).filter_map(|operand| operand.reg());
    let all = function.calls.iter().fold(target.units_of(written), |all, call| all | call.clobbers);
    all & !target.units_of(machine.callee_saved().iter().copied()) & !machine.reserved()
}

/// Requires each mask to cover its callee, and counts those that are smaller than the input's.
fn shrunken_masks(input: &Module, output: &[Function]) -> usize {
    let mut count = 0;
    for (index, caller) in output.iter().enumerate() {
        for (call, given) in caller.calls.iter().zip(&input.function(index).unwrap().function.calls) {
            assert!(given.clobbers.contains(call.clobbers));
            let callee = output.iter().find(|callee| call.callee.as_deref() == Some(&callee.name));
            let needed = callee.map_or(given.clobbers, destroyed);
            assert!(call.clobbers.contains(needed), "{} calls {:?}", caller.name, call.callee);
            count += usize::from(call.clobbers != given.clobbers);
        }
    }
    count
}

#[test]
fn every_setting_passes_the_checker_and_every_mask_covers_its_callee() {
    for target in Target::builtin_names() {
        for (lists, ipra) in [(Dynamic, false), (Dynamic, true), (Static, false), (Static, true)] {
            let mut shrunken = 0;
            for (seed, preset) in (1..).zip(["greedy", "default", "size"]) {
                let module = call_graph(target, seed);
                shrunken += shrunken_masks(&module, &round_trip(&module, &params(preset, lists, ipra)));
            }
            let keeps_the_convention = ["i386", "thumb1", "thumb2", "aarch64"].contains(&target);
            assert_eq!(shrunken > 0, lists == Static || ipra && !keeps_the_convention, "{target} {lists:?} {ipra}");
        }
    }
}
