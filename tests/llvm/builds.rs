//! A corpus holds what the allocator really receives, and its builds are the compiler's own.

use std::fs;
use std::path::Path;

use overspill::llvm::{Cache, Engine, LlvmVariant, MirFile};

use crate::measure::{command, number};
use crate::sandbox::{AARCH64, RISCV64, Sandbox, THUMB2, X86_64};

const CORTEX_M4: &str = "--target=thumbv7em-none-eabihf -Oz -isystem /usr/arm-linux-gnueabihf/include";

/// The instructions in a MIR file, without the names of IR values, which clang keeps only when it reads IR.
fn functions(mir: &str) -> Vec<&str> {
    let bodies = mir.split("\nbody:").skip(1).flat_map(|rest| rest.split("\n...").next().unwrap().lines());
    bodies.filter(|line| line.starts_with("    ")).map(|line| line.split(" :: ").next().unwrap()).collect()
}

#[test]
fn the_baseline_is_clangs_own_object_and_the_mir_is_what_its_allocator_receives() {
    let sandbox = Sandbox::new();
    let cache = Cache::temporary().unwrap();
    for (source, flags, instance) in [
        ("frames.c", X86_64.clang.to_owned(), ""),
        ("exceptions.cpp", format!("{} -g -fPIC -fdata-sections -fno-zero-initialized-in-bss", X86_64.clang), ""),
        ("pressure.c", CORTEX_M4.to_owned(), ""),
        ("frames.c", format!("{} -Os", RISCV64.clang), ",1"),
        ("frames.c", format!("{} -O3", AARCH64.clang), ""),
    ] {
        sandbox.run(&format!("clang-22 -O2 {flags} -c {source} -o plain.o"));
        sandbox.run(&format!("clang-22 -O2 {flags} -S -mllvm -stop-before=greedy{instance} {source} -o plain.mir"));
        sandbox.run(&format!("overspill import {source} -o corpus -- {flags}"));
        let path = sandbox.path("corpus").join(source).with_extension("mir");
        let file = MirFile::open(&path).unwrap();
        let object = file.build(Engine::Llvm(&LlvmVariant::default()), &cache).unwrap().object.unwrap();
        assert!(fs::read(object).unwrap() == fs::read(sandbox.path("plain.o")).unwrap(), "{source} {flags}");
        let plain = overspill::mir::repair(&sandbox.read("plain.mir")).into_owned();
        assert!(functions(file.module().text()) == functions(&plain), "{source} {flags}");
        if flags == CORTEX_M4 {
            assert!(sandbox.run("llvm-nm-22 plain.o").out.contains("OUTLINED"));
        }
    }
}

#[test]
fn a_measured_build_is_the_object_that_compile_writes() {
    let sandbox = Sandbox::new();
    sandbox.run("overspill import exceptions.cpp -o corpus");
    sandbox.run("overspill compile exceptions.cpp -o ours.o");
    let (file, cache) = (MirFile::open(&sandbox.path("corpus/exceptions.mir")).unwrap(), sandbox.path("cache"));
    sandbox.run(command(&sandbox, "measure.bytes = true", ""));
    let objects = fs::read_dir(cache).unwrap().filter_map(|entry| fs::read(entry.unwrap().path().join("code.o")).ok());
    assert!(objects.into_iter().any(|object| object == fs::read(sandbox.path("ours.o")).unwrap()));
    assert!(sandbox.rows("out/objects.csv").iter().all(|row| row["llvm_alone"] == "0"));
    assert!(file.module().text().contains("landing-pad"));
}

#[test]
fn a_corpus_from_the_first_release_keeps_its_counts_and_builds() {
    let sandbox = Sandbox::new();
    fs::create_dir(sandbox.path("corpus")).unwrap();
    for file in fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/corpus-format-1")).unwrap() {
        let file = file.unwrap();
        fs::copy(file.path(), sandbox.path("corpus").join(file.file_name())).unwrap();
    }
    let stored = sandbox.read("corpus/sum.mir.counts");
    sandbox.run(command(&sandbox, "measure = { bytes = true, output = true }", ""));
    let before = sandbox.rows("out/programs.csv");
    assert!(before.iter().all(|row| row["status"] == "ok" && number(row, "counted_accesses") > 1100.0), "{before:?}");
    assert_eq!(sandbox.read("corpus/sum.mir.counts"), stored);

    sandbox.run(command(&sandbox, "measure = { bytes = true, output = true, counts = true }", ""));
    assert_eq!(sandbox.rows("out/programs.csv"), before);
}

#[test]
fn mir_without_its_source_is_built_counted_and_run() {
    let sandbox = Sandbox::new();
    sandbox.write("corpus/program.toml", "");
    sandbox.run(&format!("clang-22 {} -O2 -fno-pic -emit-llvm -c pressure.c -o input.bc", THUMB2.clang));
    sandbox.run("llc-22 -O2 -stop-before=greedy input.bc -o corpus/pressure.mir");
    sandbox.run(command(&sandbox, "measure = { bytes = true, executed = true }", ""));
    for row in sandbox.rows("out/programs.csv") {
        assert!(number(&row, "bytes") > 0.0 && number(&row, "executed_instructions") > 0.0, "{row:?}");
    }
}

#[test]
fn an_import_for_alloc_can_be_finished_by_llc() {
    let sandbox = Sandbox::new();
    for machine in [X86_64, AARCH64] {
        sandbox.run(&format!("overspill import frames.c --for-alloc -o corpus -- {} -fno-pic -g", machine.clang));
        sandbox.run("overspill alloc corpus/frames.mir -o out.mir");
        sandbox.run("llc-22 -O2 -no-x86-call-frame-opt -start-after=virtregrewriter out.mir -filetype=obj -o ours.o");
        assert_eq!(sandbox.link_and_run(machine, "ours.o"), sandbox.link_and_run(machine, "-O2 frames.c"));
    }
}
