//! Block counts on every target, and what is worked out from them.

use overspill::llvm::Counts;
use overspill::mir::Module;

use crate::measure::{command, number};
use crate::sandbox::{I386, MACHINES, SOFT_FLOAT_ARM, Sandbox};

/// The block counts of a file's function, in ascending order, with its edge counts.
fn counts(sandbox: &Sandbox, file: &str, name: &str) -> Option<(Vec<u64>, Vec<u64>)> {
    let path = sandbox.path(file);
    let module = Module::read(&path).unwrap();
    let index = (0..module.len()).find(|&index| module.name(index) == name).unwrap();
    let mut function = module.function(index).unwrap().function;
    Counts::load(&path, &module).unwrap()?.apply(index, &mut function);
    let (mut blocks, mut edges) = function.measured_counts.zip(function.measured_edge_counts)?;
    blocks.sort();
    edges.sort();
    Some((blocks, edges))
}

const LOOP: &str = "volatile int sink, turns = 1000;\n\
    int main(void) { int i = 0; do if (i % 10 == 0) sink = i; while (++i < turns); }";

#[test]
fn counts_are_exact_on_every_target_and_are_dropped_when_the_file_changes() {
    let sandbox = Sandbox::new();
    sandbox.write("loop.c", LOOP);
    let thumb1 = ("--target=thumbv6m-linux-gnueabi -mcpu=cortex-m0", SOFT_FLOAT_ARM.clang);
    for (flags, link) in MACHINES.iter().chain([&I386]).map(|machine| (machine.clang, "")).chain([thumb1]) {
        sandbox.run(&format!(
            "overspill import loop.c -o corpus --link={link} --count-blocks -- {flags} -fno-unroll-loops"
        ));
        let expected = (vec![1, 1, 100, 1000, 1000], vec![1, 1, 100, 100, 900, 999]);
        assert_eq!(counts(&sandbox, "corpus/loop.mir", "main"), Some(expected), "{flags}");
    }
    sandbox.write("loop.c", &LOOP.replace("10 ", "20 "));
    sandbox.run("overspill import loop.c -o corpus");
    assert_eq!(counts(&sandbox, "corpus/loop.mir", "main"), None);
}

#[test]
fn landing_pads_are_counted() {
    let sandbox = Sandbox::new();
    let source = "volatile int sink, turns = 30;\n\
        __attribute__((noinline)) void maybe(int i) { if (i % 10 == 0) throw i; }\n\
        int main() { int i = 0; do try { maybe(i); maybe(i + 5); sink = i; } catch (...) {} while (++i < turns); }";
    sandbox.write("throws.cpp", source);
    sandbox.run("overspill import throws.cpp -o corpus --link=-lstdc++ --count-blocks");
    let (blocks, edges) = counts(&sandbox, "corpus/throws.mir", "main").unwrap();
    assert!([6, 24, 27, 30].iter().all(|count| blocks.contains(count)), "{blocks:?}");
    assert_eq!(edges.iter().filter(|&&count| count == 3).count(), 2, "{edges:?}");
}

#[test]
fn a_rust_program_is_built_and_counted() {
    let sandbox = Sandbox::new();
    sandbox.run("rustc --edition 2024 --crate-type=lib -O -C panic=abort --emit=llvm-bc library.rs");
    sandbox.run("overspill import library.bc -o corpus --run=");
    sandbox.run(command(&sandbox, "measure = { output = true, counts = true }", ""));
    for row in sandbox.rows("out/programs.csv") {
        assert!(row["status"] == "ok" && row["llvm_alone"] == "0" && number(&row, "counted_instructions") > 0.0);
    }
}

#[test]
fn differences_between_variants_agree_with_cachegrind() {
    let sandbox = Sandbox::new();
    sandbox.run("overspill import pressure.c -o corpus --link=-static -- -fno-pic");
    let head = "measure = { executed = true, counts = true }";
    sandbox.run(command(
        &sandbox,
        head,
        "[[variant]]\nname = \"few\"\npreset = \"greedy\"\nregisters.limit = 5\nspilling.fold = false",
    ));
    let (functions, programs) = (sandbox.rows("out/functions.csv"), sandbox.rows("out/programs.csv"));
    let difference = |column| number(&programs[2], column) - number(&programs[0], column);
    for (counted, seen, tolerance) in
        [("counted_accesses", "memory_accesses", 0.03), ("counted_instructions", "executed_instructions", 0.1)]
    {
        let ratio = difference(counted) / difference(seen);
        assert!((ratio - 1.0).abs() < tolerance, "{counted}: {ratio}");
        let own = functions.iter().filter(|row| row["variant"] == "few");
        assert_eq!(own.map(|row| number(row, seen)).sum::<f64>(), number(&programs[2], counted));
    }
}
