//! The example exporter's output is read, allocated by its stated frequencies, and written.

#[expect(dead_code, reason = "the example's `main` is not called here")]
#[path = "../../../examples/exporter.rs"]
mod example;

use overspill::allocator::{Allocator, Params};
use overspill::analysis::Analyses;
use overspill::check::check;
use overspill::mir::{Module, write_function};

#[test]
fn another_compilers_function_is_spilled_outside_its_loop() {
    let module =
        Module::parse(concat!(env!("CARGO_MANIFEST_DIR"), "/examples/toy.mir"), example::toy_module()).unwrap();
    let (parsed, params) = (module.function(0).unwrap(), Params::preset("default").unwrap());
    let analyses = Analyses::new(&parsed.function, params.frequency.source);
    assert_eq!(analyses.flow.frequencies.relative(), [1.0, 100.0, 1.0]);

    let allocation = Allocator::default().allocate(&parsed.function, &analyses, &params).unwrap().allocation;
    check(&parsed.function, &allocation).unwrap();
    let mut text = String::new();
    write_function(&parsed, &allocation, &mut text).unwrap();
    let accesses: Vec<_> = text.split("\n  bb.").skip(1).map(|block| block.matches(" :: ").count()).collect();
    assert_eq!(accesses, [1, 0, 1], "{text}");
}
