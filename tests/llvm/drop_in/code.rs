//! The edited code passes LLVM's verifier and runs right; the code that is left to LLVM is LLVM's own.

use std::fs;
use std::path::Path;

use overspill::allocator::Params;
use overspill::pipeline::Status;
use overspill::plugin::{Options, Server};

use super::{STARVED, VERIFY};
use crate::sandbox::{AARCH64, I386, MACHINES, Machine, SOFT_FLOAT_ARM, Sandbox, X86_64};

/// The cases that have a function which only LLVM can allocate.
const LEFT_TO_LLVM: [&str; 2] = ["big-endian-slot.c", "stack-map.ll"];

#[test]
fn each_case_is_ours_and_passes_the_verifier() {
    let sandbox = Sandbox::new();
    for case in fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/cases")).unwrap() {
        let name = case.unwrap().file_name().into_string().unwrap();
        let command = format!("cc {} -w -c {name} {VERIFY}", sandbox.flags_of(&name));
        if LEFT_TO_LLVM.contains(&&*name) {
            assert!(sandbox.logged("", &command).1.iter().any(|row| row["status"] != "ok"), "{name}");
        } else if !name.ends_with(".mir") {
            sandbox.all_ours("", &command);
        }
    }
}

#[test]
fn llc_resumes_stored_mir() {
    let sandbox = Sandbox::new();
    let server = Server::start(Options { resumes_mir: true, ..Options::new(Params::default()) }).unwrap();
    let line = "llc-22 -mtriple=aarch64 -start-before=greedy -verify-machineinstrs partly-undefined.mir -o half.s";
    assert!(server.load_into_llc(&mut sandbox.command(line)).status().unwrap().success());
    let reports = server.finish();
    assert_eq!((reports.len(), &reports[0].status), (1, &Status::Ok));
    assert!(sandbox.read("half.s").contains("str\tq0, [x0]"));
}

fn runs_as_clangs_build(sandbox: &Sandbox, machine: Machine, source: &str, flags: &str, settings: &[&str]) {
    let libraries = if source.ends_with(".cpp") { "-lstdc++" } else { "" };
    let expected = sandbox.link_and_run(machine, &format!("{flags} {source} {libraries}"));
    for settings in settings {
        sandbox.all_ours(settings, &format!("cc {} {flags} -w -c {source} -o ours.o {VERIFY}", machine.clang));
        let found = sandbox.link_and_run(machine, &format!("ours.o {libraries}"));
        assert_eq!(found, expected, "{source} {settings} {} {flags}", machine.clang);
    }
}

#[test]
fn programs_run_right_on_every_target() {
    let sandbox = Sandbox::new();
    for machine in MACHINES.into_iter().chain([I386]) {
        runs_as_clangs_build(&sandbox, machine, "pressure.c", "-O2", &[STARVED, "OVERSPILL_PRESET=greedy"]);
        for source in ["frames.c", "thread_local.c"] {
            runs_as_clangs_build(&sandbox, machine, source, "-Oz -fPIC -fstack-protector-strong", &[STARVED]);
        }
    }
}

#[test]
fn exceptions_and_special_frames_run_right() {
    let sandbox = Sandbox::new();
    for source in ["exceptions.cpp", "asm_goto.c", "tail_calls.ll"] {
        runs_as_clangs_build(&sandbox, X86_64, source, "-O2", &["", STARVED]);
    }
    // One of these has an argument pointer, which no callee-saved register may hold.
    let rows = sandbox.logged("", "cc -O2 -c x86_frames.c -o ours.o").1;
    let left: Vec<_> = rows.iter().filter(|row| row["status"] != "ok").map(|row| &row["function"]).collect();
    assert_eq!(left, ["loses_base_pointer"]);
    assert_eq!(sandbox.link_and_run(X86_64, "ours.o"), sandbox.link_and_run(X86_64, "-O2 x86_frames.c"));
    runs_as_clangs_build(&sandbox, AARCH64, "ms-abi-varargs.c", "-O2", &[""]);
}

#[test]
fn cortex_m0_code_runs_right() {
    let sandbox = Sandbox::new();
    let expected = sandbox.link_and_run(SOFT_FLOAT_ARM, "-O2 pressure.c");
    for level in ["-O2", "-Oz"] {
        let flags = "--target=thumbv6m-linux-gnueabi -mcpu=cortex-m0";
        sandbox.all_ours("", &format!("cc {flags} {level} -c pressure.c -o ours.o {VERIFY}"));
        assert_eq!(sandbox.link_and_run(SOFT_FLOAT_ARM, "ours.o"), expected, "{level}");
    }
}

#[test]
fn calls_keep_what_their_callees_leave_alone() {
    let sandbox = Sandbox::new();
    let settings = "'OVERSPILL_SET=calls.ipra=true calls.lists=static'";
    for machine in MACHINES {
        runs_as_clangs_build(&sandbox, machine, "call_graph.c", "-O2", &[settings]);
    }
    let pushes = |settings| {
        let assembly = sandbox.logged(settings, "cc -O2 -S call_graph.c -o -").0.out;
        assembly.matches("pushq").count()
    };
    assert!(pushes(settings) < pushes(""));
}

#[test]
fn what_is_left_to_llvm_is_byte_for_byte_its_own() {
    let sandbox = Sandbox::new();
    let is_stock = |settings: &str, flags: &str| {
        sandbox.run(&format!("clang-22 {flags} -w -c -o theirs.o"));
        let rows = sandbox.logged(settings, &format!("cc {flags} -w -c -o ours.o")).1;
        assert!(sandbox.are_equal("ours.o", "theirs.o") && rows.iter().all(|row| row["status"] != "ok"), "{flags}");
        rows.len()
    };
    let impossible = "'OVERSPILL_SET=registers.limit=4 registers.class=absent'";
    for machine in MACHINES {
        assert!(is_stock(impossible, &format!("{} -O2 -g pressure.c", machine.clang)) > 0);
    }
    assert!(is_stock(impossible, "-O2 exceptions.cpp") > 0);
    for other in ["powerpc64le-linux-gnu", "armv7a-none-eabi -marm", "avr", "aarch64_be-linux-gnu"] {
        assert!(is_stock("", &format!("--target={other} -O2 debug-locations.c")) > 0);
    }
    sandbox.write("funclets.cpp", "int g(int); int f(int x) { try { return g(x); } catch (...) { return x; } }");
    assert!(is_stock("", "--target=x86_64-windows-msvc -mno-incremental-linker-compatible -O2 funclets.cpp") > 0);
    is_stock("", "--target=wasm32 -O2 debug-locations.c");
    assert_eq!(is_stock("", "-O0 -g pressure.c"), 0);
}

#[test]
fn hardening_and_retained_functions_survive() {
    let sandbox = Sandbox::new();
    let build =
        |case: &str, more: &str| sandbox.all_ours("", &format!("c++ {} -x c++ {case} {more}", sandbox.flags_of(case)));
    build("protector-layout.c", "-o guarded");
    // Whether the overrun reaches the guard depends on the frame's padding. It must never reach the neighbour.
    let overrun = sandbox.command("./guarded").output().unwrap();
    assert!(overrun.status.success() || String::from_utf8_lossy(&overrun.stderr).contains("stack smashing detected"));
    assert!(sandbox.run("llvm-nm-22 guarded").out.contains("__stack_chk_fail"));
    build("retained.cpp", "-Wl,--gc-sections -o retained");
    assert!(sandbox.run("llvm-nm-22 retained").out.contains("hook"));
    build("module-asm.cpp", "-o versioned");
    assert_eq!(sandbox.run("./versioned").out, "old realpath\n");
    build("clash-probes.c", "-S -o ours.s");
    sandbox.run(&format!("clang-22 {} -S clash-probes.c -o theirs.s", sandbox.flags_of("clash-probes.c")));
    let probes = |file| sandbox.read(file).matches("zero, 0(sp)").count();
    assert!(probes("ours.s") > 0 && probes("ours.s") == probes("theirs.s"));
}

#[test]
fn our_functions_bypass_llvms_allocator_and_come_out_whole() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "own.c",
        "__attribute__((noinline)) static int twice(int x) { return 2 * x; }\nint f(int x) { return twice(x) + x; }",
    );
    sandbox.all_ours("", &format!("cc -O2 -S own.c -o bypassed.s {VERIFY}"));
    // Without slot colouring the bypass has no end, so it must not begin.
    sandbox.all_ours("", &format!("cc -O2 -S own.c -o through.s -mllvm -disable-ssc {VERIFY}"));
    let code = sandbox.read("bypassed.s");
    assert!(code.contains("twice:") && code.contains(".globl\tf") && !code.contains(".globl\ttwice"), "{code}");
    assert!(sandbox.are_equal("bypassed.s", "through.s"));
}
