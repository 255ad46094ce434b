//! `OVERSPILL_RECORD`: builds become corpora that can be scored, built and run.

use std::fs;

use overspill::mir::Module;

use crate::sandbox::Sandbox;

const PROGRAM: &str = "link = [\"-static\", \"-lm\"]\ninputs = []\n";
const CONFIG: &str = "measure = { bytes = true, output = true }\n[[corpus]]\npath = \"corpus\"\n\
                      [[variant]]\nname = \"llvm\"\nllvm = \"greedy\"\n[[variant]]\nname = \"ours\"\n";

/// Two files with one name, one with only data, and a main function.
fn project() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("a/util.c", "extern int table[]; int first(int n) { return table[n] * SCALE; }");
    sandbox.write("b/util.c", "int first(int); int second(int n) { return first(n) + first(n + 1); }");
    sandbox.write("table.c", "int table[] = {1, 2, 3};");
    sandbox.write("main.c", "#include <stdio.h>\nint second(int); int main(int n) { printf(\"%d\", second(n)); }");
    sandbox.write("run.toml", CONFIG);
    sandbox
}

/// Runs a shell command in which `overspill` records into `corpus`, and returns all that the corpus then holds.
fn record(sandbox: &Sandbox, script: &str) -> Vec<String> {
    let folder = std::path::Path::new(env!("CARGO_BIN_EXE_overspill")).parent().unwrap();
    let path = format!("{}:{}", folder.display(), std::env::var("PATH").unwrap());
    let mut shell = sandbox.command("sh -ec");
    let output = shell.arg(script).env("PATH", path).env("OVERSPILL_RECORD", sandbox.path("corpus")).output().unwrap();
    let log = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success() && !log.contains("OVERSPILL_RECORD"), "{script}\n{log}");
    let entries = fs::read_dir(sandbox.path("corpus")).unwrap();
    let mut names: Vec<_> = entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
    names.retain(|name| !name.ends_with(".mir.ir"));
    names.sort();
    names
}

fn assert_runs(sandbox: &Sandbox) {
    sandbox.write("corpus/program.toml", PROGRAM);
    sandbox.run("overspill run run.toml -o out");
    let programs = sandbox.rows("out/programs.csv");
    assert_eq!(programs.iter().map(|row| row["status"].as_str()).collect::<Vec<_>>(), ["ok", "ok"]);
}

#[test]
fn a_parallel_cmake_build_is_recorded_without_its_probes() {
    let sandbox = project();
    let lists = "cmake_minimum_required(VERSION 3.20)\nproject(p C)\nadd_compile_options(-O2 -w -DSCALE=7)\n\
                 add_executable(p main.c table.c a/util.c b/util.c)\n";
    sandbox.write("CMakeLists.txt", lists);
    let names = record(&sandbox, "CC='overspill cc' CFLAGS=-O1 cmake -B build; cmake --build build -j4");
    assert_eq!(names.len(), 4, "{names:?}");
    assert!(["main.mir", "table.mir", "util.mir"].iter().all(|name| names.contains(&name.to_string())), "{names:?}");
    assert_eq!(record(&sandbox, "cmake --build build --clean-first -j4"), names);
    assert_runs(&sandbox);
}

#[test]
fn link_time_optimisation_records_what_the_linker_compiles() {
    for (mode, modules) in [("full", 1..=1), ("thin", 3..=4)] {
        let sandbox = project();
        let compile = format!(
            "for f in main table a/util b/util; do overspill cc -O2 -w -DSCALE=7 -flto={mode} -c $f.c -o $f.o; done"
        );
        assert!(record(&sandbox, &compile).is_empty());
        let link = format!("overspill cc -O2 -flto={mode} -fuse-ld=lld main.o table.o a/util.o b/util.o -o p");
        let names = record(&sandbox, &link);
        assert!(modules.contains(&names.len()) && names.iter().all(|name| name.ends_with(".mir")), "{names:?}");
        assert_eq!(record(&sandbox, &link), names);
        assert_runs(&sandbox);
    }
}

#[test]
fn a_cargo_build_is_recorded_even_if_it_was_up_to_date() {
    let sandbox = project();
    let manifest = "[package]\nname = \"p\"\nedition = \"2021\"\n[workspace]\n[lib]\npath = \"library.rs\"\n";
    sandbox.write("Cargo.toml", manifest);
    let build = "overspill cargo build --release --offline --target-dir target";
    let names = record(&sandbox, &format!("OVERSPILL_RECORD= {build}; {build}"));
    assert!(!names.is_empty() && names.iter().all(|name| name.ends_with(".mir")), "{names:?}");
    sandbox.run("overspill run run.toml --set measure.output=false -o out");
    let functions = sandbox.rows("out/functions.csv");
    assert!(!functions.is_empty() && functions.iter().all(|row| row["status"] == "ok" && !row["bytes"].is_empty()));
}

#[test]
fn registers_that_only_llvm_knows_to_be_reserved_stay_reserved() {
    let sandbox = project();
    let flags = "--target=aarch64-linux-gnu -O2 -mllvm -reserve-regs-for-regalloc=X20 -c b/util.c";
    assert_eq!(record(&sandbox, &format!("overspill cc {flags}; overspill cc -O0 -c table.c")), ["util.mir"]);
    let machine = Module::read(sandbox.path("corpus/util.mir")).unwrap().function(0).unwrap().function.machine;
    let order = machine.order(machine.target().main_class());
    let offers = |name| order.contains(&machine.target().reg_by_name(name).unwrap());
    assert!(offers("x19") && !offers("x20"));
}
