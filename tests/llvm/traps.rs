//! Code that a stop and restart of llc would break is ours under `compile`, and comes out right.

use crate::sandbox::{AARCH64, MACHINES, Machine, Sandbox, X86_64};

fn is_ours_and_right(sandbox: &Sandbox, machine: Machine, source: &str, flags: &str) {
    assert_eq!(sandbox.same_as_clang(machine, source, flags, &[""]), "", "{source} {flags}");
}

#[test]
fn pushed_arguments_far_locals_variadic_functions_and_thread_locals() {
    let sandbox = Sandbox::new();
    for machine in MACHINES {
        is_ours_and_right(&sandbox, machine, "frames.c", "-Oz");
        is_ours_and_right(&sandbox, machine, "thread_local.c", "-O2 -fPIC");
    }
}

#[test]
fn frames_that_need_special_care() {
    let sandbox = Sandbox::new();
    // LLVM's own code for a clobbered base pointer runs right, but fails its verifier.
    sandbox.same_as_clang(X86_64, "x86_frames.c", "-O2", &["--llc-flag=-verify-machineinstrs=false"]);
    sandbox.same_as_clang(AARCH64, "scalable.c", "-O2 -march=armv8-a+sve", &[""]);
}

#[test]
fn exceptions_and_asm_goto() {
    let sandbox = Sandbox::new();
    is_ours_and_right(&sandbox, X86_64, "exceptions.cpp", "-O1 -g -fno-inline");
    is_ours_and_right(&sandbox, X86_64, "asm_goto.c", "-O2");
}

#[test]
fn guaranteed_tail_calls() {
    let sandbox = Sandbox::new();
    for machine in [X86_64, AARCH64] {
        sandbox.same_as_clang(machine, "tail_calls.ll", "-O2", &[""]);
    }
}
