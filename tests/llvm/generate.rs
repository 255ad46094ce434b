//! Generated functions are valid for LLVM too.

use overspill::generate::{Generator, Recipe, embedded};
use overspill::target::Target;

use crate::sandbox::Sandbox;

#[test]
fn llc_verifies_and_compiles_generated_functions() {
    let sandbox = Sandbox::new();
    for target in Target::builtin_names().filter(|name| Target::builtin(name).unwrap().description().is_none()) {
        for (copies, floats, local_calls) in [(0.0, 0.0, 0.0), (0.8, 0.4, 0.7)] {
            let recipe = Recipe {
                target: target.into(),
                copies,
                floats,
                tuples: floats,
                local_calls,
                regcall: local_calls,
                ..Recipe::default()
            };
            sandbox.write("generated.mir", &Generator::new(&recipe).unwrap().file(1, 0..25));
            let greedy = if target.starts_with("riscv") { "greedy,1" } else { "greedy" };
            // The verifier also checks that each register is one connected live range.
            sandbox.run("llc-22 -run-pass=liveintervals -verify-machineinstrs -filetype=null generated.mir");
            sandbox.run(&format!("llc-22 -O2 -start-before={greedy} -filetype=obj generated.mir"));
        }
    }
}

#[test]
fn llc_reads_the_embedded_corpus() {
    let sandbox = Sandbox::new();
    for (name, text) in embedded::files() {
        sandbox.write(name, text);
        sandbox.run(&format!("llc-22 -run-pass=none -filetype=null {name}"));
    }
}

#[test]
fn llc_verifies_our_allocations_of_tuples() {
    let sandbox = Sandbox::new();
    for target in ["aarch64", "thumb2"] {
        let recipe = Recipe { target: target.into(), tuples: 0.5, copies: 0.3, size: 120, ..Recipe::default() };
        sandbox.write("tuples.mir", &Generator::new(&recipe).unwrap().file(1, 0..30));
        for preset in ["greedy", "default"] {
            sandbox.run(&format!("overspill alloc tuples.mir --preset {preset} -o out.mir"));
            sandbox.run("llc-22 -O2 -verify-machineinstrs -start-after=virtregrewriter -filetype=null out.mir");
        }
    }
}
