//! Experiments with LLVM as a variant, and with real measurements.

use std::os::unix::fs::PermissionsExt;

use crate::sandbox::{AARCH64, Row, Sandbox, THUMB2};

const VARIANTS: &str = r#"
[[corpus]]
name = "own"
path = "corpus"
[[variant]]
name = "llvm"
llvm = "greedy"
[[variant]]
name = "ours"
"#;

/// Runs `VARIANTS` between `head` and `tail`, into the folder `out`.
pub fn command(sandbox: &Sandbox, head: &str, tail: &str) -> &'static str {
    sandbox.write("test.toml", &format!("name = \"test\"\nbaseline = \"llvm\"\n{head}\n{VARIANTS}{tail}"));
    let _ = std::fs::remove_dir_all(sandbox.path("out"));
    "overspill run test.toml --out out"
}

pub fn number(row: &Row, column: &str) -> f64 {
    row[column].parse().unwrap_or_else(|_| panic!("no {column} in {row:?}"))
}

fn find<'a>(rows: &'a [Row], variant: &str, function: &str) -> &'a Row {
    rows.iter().find(|row| row["variant"] == variant && row["function"] == function).unwrap()
}

#[test]
fn llvms_allocators_are_scored_on_stock_mir() {
    let sandbox = Sandbox::new();
    sandbox.write("corpus/.keep", "");
    for (name, machine) in [("arm", THUMB2), ("arm64", AARCH64)] {
        sandbox.run(&format!("clang-22 {} -O2 -fno-pic -emit-llvm -c pressure.c -o input.bc", machine.clang));
        sandbox.run(&format!("llc-22 -O2 -stop-before=greedy input.bc -o corpus/{name}.mir"));
    }
    let others = ["basic", "pbqp", "fast"].map(|name| format!("[[variant]]\nname = \"{name}\"\nllvm = \"{name}\"\n"));
    sandbox.run(command(&sandbox, "", &others.concat()));
    let rows = sandbox.rows("out/functions.csv");
    assert!(rows.iter().all(|row| row["status"] == "ok"), "{rows:?}");
    let cost = |variant| number(find(&rows, variant, "tangled"), "cost");
    assert!(cost("llvm") > 0.0 && cost("fast") > cost("llvm"));
}

#[test]
fn an_own_llc_runs_once_until_it_changes() {
    let sandbox = Sandbox::new();
    sandbox.run("overspill import regcall.c -o corpus");
    let runs_after = |comment: &str| {
        if !comment.is_empty() {
            sandbox.write("my-llc", &format!("#!/bin/sh\n# {comment}\necho \"$*\" >> calls\nexec llc-22 \"$@\"\n"));
            std::fs::set_permissions(sandbox.path("my-llc"), PermissionsExt::from_mode(0o755)).unwrap();
        }
        let variant =
            "[[variant]]\nname = \"own\"\nllvm = \"greedy\"\nllc = \"./my-llc\"\nllc_flags = [\"-disable-ssc\"]";
        sandbox.run(command(&sandbox, "", variant));
        sandbox
            .read("calls")
            .lines()
            .filter(|line| line.contains("-stop-after") && line.contains("-disable-ssc"))
            .count()
    };
    assert_eq!([runs_after("first"), runs_after(""), runs_after("patched again")], [1, 1, 2]);
}

#[test]
fn a_register_limit_reaches_llvm_or_is_an_error() {
    let sandbox = Sandbox::new();
    let limited = "[[variant]]\nname = \"few\"\nllvm = \"greedy\"\nregisters.limit = 8";
    sandbox.run(&format!("overspill import wide-switch.c -o corpus -- {}", AARCH64.clang));
    sandbox.run(command(&sandbox, "", limited));
    let rows = sandbox.rows("out/functions.csv");
    let reloads = |variant| number(find(&rows, variant, "wide_switch"), "reloads");
    assert!(reloads("few") > reloads("llvm") + 20.0);

    sandbox.run("overspill import wide-switch.c -o corpus");
    assert!(sandbox.refusal(command(&sandbox, "", limited), 2).contains("limit"));
}

#[test]
fn bytes_are_those_of_the_object() {
    let sandbox = Sandbox::new();
    let flags = format!("{} -Os -fno-pic", THUMB2.clang);
    sandbox.run(&format!("overspill import frames.c -o corpus --run= -- {flags}"));
    sandbox.run(command(&sandbox, "measure = { bytes = true, output = true }", ""));
    sandbox.compile("frames.c", "", &flags, "ours.o");
    let symbols = sandbox.run("llvm-nm-22 --print-size --radix=d ours.o").out;
    let size = symbols.lines().find(|line| line.ends_with(" far_locals")).unwrap().split(' ').nth(1).unwrap();

    let rows = sandbox.rows("out/functions.csv");
    assert_eq!(number(find(&rows, "ours", "far_locals"), "bytes"), size.parse::<f64>().unwrap());
    assert!((48_000.0..48_200.0).contains(&number(find(&rows, "ours", "far_locals"), "frame_bytes")));
    let programs = sandbox.rows("out/programs.csv");
    assert_eq!(programs.len(), 2);
    assert!(
        programs
            .iter()
            .all(|row| row["status"] == "ok" && row["llvm_alone"] == "0" && number(row, "frame_bytes") > 48_000.0),
        "{programs:?}"
    );
}

#[test]
fn a_program_whose_output_differs_fails_its_row() {
    let sandbox = Sandbox::new();
    // The program prints a hash of its own code, which another allocator changes.
    let main = "int main(void) { unsigned hash = 0; for (int i = 0; i < 400; i++) hash = 31 * hash + ((char *)tangled)[i];\n\
        printf(\"%u\", hash); }";
    sandbox.write("answer.c", &format!("#define main unused\n#include \"pressure.c\"\n#undef main\n{main}"));
    sandbox.run("overspill import answer.c -o corpus --run=");
    sandbox.refusal(command(&sandbox, "measure.output = true", "preset = \"size\""), 1);
    let programs = sandbox.rows("out/programs.csv");
    assert_eq!(programs.iter().map(|row| &*row["status"]).collect::<Vec<_>>(), ["ok", "wrong output"]);
}

#[test]
fn a_profile_guided_corpus_runs() {
    let sandbox = Sandbox::new();
    sandbox.run("clang-22 -O2 -fprofile-generate=profiles pressure.c -o trainer");
    sandbox.run("./trainer");
    sandbox.run("llvm-profdata-22 merge profiles -o trained");
    sandbox.run("overspill import pressure.c -o corpus --run= -- -fprofile-use=trained");
    assert!(sandbox.read("corpus/pressure.mir").contains("function_entry_count"));
    sandbox.run(command(&sandbox, "measure.output = true", ""));
    assert_eq!(sandbox.rows("out/programs.csv").iter().filter(|row| row["status"] == "ok").count(), 2);
}
