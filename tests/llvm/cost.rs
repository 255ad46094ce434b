//! Frequencies and save points against llc's own, and costs against a count of the lines of MIR.

use std::collections::BTreeMap;
use std::fs;

use overspill::analysis::{FlowAnalysis, FrequencySource};
use overspill::cost::{self, Weights};
use overspill::generate::{Generator, Recipe};
use overspill::mir::Module;
use overspill::target::Target;

use crate::sandbox::{MACHINES, Sandbox};

/// Imports every case, generates functions for every target that LLVM knows, and returns the files.
fn inputs(sandbox: &Sandbox) -> Vec<String> {
    let mut files = Vec::new();
    for case in fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/cases")).unwrap() {
        let name = case.unwrap().file_name().into_string().unwrap();
        let Some(stem) = name.strip_suffix(".c").filter(|stem| !stem.starts_with("big-endian")) else { continue };
        sandbox.run(&format!("overspill import {name} -o in -- {}", sandbox.flags_of(&name)));
        files.push(format!("in/{stem}.mir"));
    }
    for target in Target::builtin_names().filter(|name| Target::builtin(name).unwrap().description().is_none()) {
        let recipe = Recipe { target: target.into(), copies: 0.3, depth: 5, ..Recipe::default() };
        files.push(format!("in/{target}.mir"));
        sandbox.write(files.last().unwrap(), &Generator::new(&recipe).unwrap().file(1, 0..20));
    }
    files
}

/// Per function, llc's frequency of each block in layout order, with the entry at 1.
fn llc_frequencies(sandbox: &Sandbox, file: &str) -> Vec<Vec<f64>> {
    let printed = sandbox.run(&format!("llc-22 -passes=print<machine-block-freq> -filetype=null {file}")).err;
    let relative = |section: &str| {
        let integer = |rest: &str| rest.split([',', '\n']).next().unwrap().parse().unwrap();
        let integers: Vec<f64> = section.split(", int = ").skip(1).map(integer).collect();
        integers.iter().map(|each| each / integers[0]).collect()
    };
    printed.split("Machine block frequency for").skip(1).map(relative).collect()
}

/// The price of each block's lines, in layout order.
fn prices(document: &str, with_copies: bool) -> Vec<f64> {
    const FREE: &str = "KILL IMPLICIT_DEF CFI_INSTRUCTION EH_LABEL JMP_1 t2B tB B PseudoBR";
    let price = |line: &str| {
        let (operands, memory) = line.split_once(" :: ").unwrap_or((line, ""));
        let mut words = operands.rsplit(" = ").next().unwrap().split(' ');
        let opcode = words.find(|word| word.contains(|letter: char| letter.is_ascii_uppercase())).unwrap();
        if FREE.split(' ').any(|free| free == opcode) || opcode == "COPY" && !with_copies {
            return 0.0;
        }
        0.2 + 3.8 * memory.matches("load ").count() as f64 + 0.8 * memory.matches("store ").count() as f64
    };
    let is_instruction = |line: &&str| line.starts_with("    ") && !line.trim().is_empty() && !line.contains("s: ");
    document.split("\n  bb.").skip(1).map(|block| block.lines().filter(is_instruction).map(price).sum()).collect()
}

#[track_caller]
fn assert_close(ours: f64, theirs: f64, context: &str) {
    assert!((ours - theirs).abs() <= 1e-6 * theirs.max(1.0), "{context}: {ours}, not {theirs}");
}

#[test]
fn frequencies_and_the_costs_of_greedys_output_match_llvms() {
    let sandbox = Sandbox::new();
    let mut spilling = BTreeMap::new();
    for file in inputs(&sandbox) {
        let before = Module::read(sandbox.path(&file)).unwrap();
        let instance = if before.target().name().starts_with("riscv") { ",1" } else { "" };
        let passes = format!("-start-before=greedy{instance} -stop-after=virtregrewriter{instance}");
        sandbox.run(&format!("llc-22 -O2 {passes} {file} -o out.mir"));
        let (after, expected) = (Module::read(sandbox.path("out.mir")).unwrap(), llc_frequencies(&sandbox, &file));
        assert_eq!(expected.len(), before.len());
        for (index, theirs) in expected.iter().enumerate() {
            let context = format!("{file} {}", before.name(index));
            let function = before.function(index).unwrap().function;
            let ours = FlowAnalysis::new(&function, FrequencySource::Probabilities).frequencies;
            assert_eq!(ours.relative().len(), theirs.len());
            ours.relative().iter().zip(theirs).for_each(|(&ours, &theirs)| assert_close(ours, theirs, &context));

            let code = after.allocated(index).unwrap().function.code;
            let cost = cost::measure(&function, &code, &[], &ours, &Weights::default());
            let (old, new) = (prices(before.document(index), false), prices(after.document(index), true));
            // Prices are tenths, and rounding to them keeps a very hot block from magnifying an error.
            let added =
                (0..theirs.len()).map(|block| theirs[block] * ((new[block] - old[block]) * 10.0).round() / 10.0);
            assert_close(cost.bare, added.sum::<f64>().max(0.0), &context);
            *spilling.entry(before.target().name()).or_insert(0) += u32::from(cost.uses_slots);
        }
    }
    assert!(spilling.len() == 7 && spilling.values().all(|&functions| functions > 0), "{spilling:?}");
}

/// The block in which llc saves each function's registers, when it goes on from `file`.
fn llc_save_blocks(sandbox: &Sandbox, file: &str, instance: &str) -> Vec<String> {
    let passes = format!("-start-after=virtregrewriter{instance} -stop-after=shrink-wrap");
    let printed = sandbox.run(&format!("llc-22 -O2 {passes} {file} -o -")).out;
    let block = |document: &str| {
        let point = document.split_once("savePoint:").and_then(|(_, rest)| rest.split_once("restorePoint:"));
        point.and_then(|(point, _)| point.split('\'').nth(1)).unwrap_or("%bb.0").to_owned()
    };
    printed.split("\nname:").skip(1).map(block).collect()
}

#[test]
fn registers_are_charged_where_llc_saves_them() {
    let sandbox = Sandbox::new();
    for machine in MACHINES {
        sandbox.run(&format!("overspill import early_exits.c -o in -- -O2 {}", machine.clang));
        let before = Module::read(sandbox.path("in/early_exits.mir")).unwrap();
        let instance = if before.target().name().starts_with("riscv") { ",1" } else { "" };
        let passes = format!("-start-before=greedy{instance} -stop-after=virtregrewriter{instance}");
        sandbox.run(&format!("llc-22 -O2 {passes} in/early_exits.mir -o theirs.mir"));
        sandbox.run("overspill alloc in/early_exits.mir --preset greedy -o ours.mir");
        let mut moved = 0;
        for file in ["theirs.mir", "ours.mir"] {
            let after = Module::read(sandbox.path(file)).unwrap();
            for (index, expected) in llc_save_blocks(&sandbox, file, instance).iter().enumerate() {
                let function = after.allocated(index).unwrap().function;
                let frequencies = FlowAnalysis::new(&function, FrequencySource::Probabilities).frequencies;
                let point = cost::save_point(&function, &function.code, &[], &frequencies);
                let (save, wrapper) = (point.save, cost::ShrinkWrapper::new(&function, &[], &frequencies));
                let calls = |&block: &_| function.code.block(block).iter().any(|inst| inst.call.is_some());
                assert!(function.cfg.blocks().filter(calls).all(|block| wrapper.encloses(&point, block)));
                assert_eq!(format!("%bb.{}", save.0), *expected, "{} {file} {}", machine.clang, function.name);
                moved += u32::from(save.0 != 0);
            }
        }
        assert!(moved >= 6, "{}: only {moved} prologues moved", machine.clang);
    }
}
