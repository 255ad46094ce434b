//! Code that a plain stop and restart of llc would break comes out right, and is reported if it is not ours.

use crate::sandbox::{AARCH64, MACHINES, RISCV64, Sandbox, THUMB2, X86_64};

#[test]
fn pushed_arguments_and_far_locals_are_ours_and_right() {
    let sandbox = Sandbox::new();
    for machine in [X86_64, RISCV64, AARCH64] {
        for flags in ["-O2", "-Oz"] {
            assert_eq!(sandbox.same_as_clang(machine, "frames.c", flags, &[""]), "");
        }
    }
}

#[test]
fn only_the_functions_with_an_argument_save_area_are_left_to_llvm() {
    let sandbox = Sandbox::new();
    for flags in ["-O2 -fno-pic", "-Oz -g -fno-pic -ffunction-sections -fdata-sections"] {
        let notices = sandbox.same_as_clang(THUMB2, "frames.c", flags, &[""]);
        assert!(notices.contains("2 of 6 functions are compiled by LLVM alone"), "{notices}");
        assert!(notices.contains("variadic:") && notices.contains("by_value:"), "{notices}");
        let exported = sandbox.run("llvm-nm-22 --extern-only --defined-only --just-symbol-name ours.o").out;
        assert_eq!(exported, "by_value\nfar_locals\nmain\nmany_arguments\ntouch\n");
    }
}

#[test]
fn far_locals_are_right_where_their_pass_cannot_be_skipped() {
    let sandbox = Sandbox::new();
    sandbox.write("both.c", "#include \"frames.c\"\n_Thread_local int local;\nint get(void) { return local; }");
    let notices = sandbox.same_as_clang(THUMB2, "both.c", "-O2 -fno-pic", &[""]);
    assert!(notices.contains("far_locals: local stack block"), "{notices}");
}

#[test]
fn thread_locals_work_everywhere() {
    let sandbox = Sandbox::new();
    for machine in MACHINES {
        for flags in ["-O2 -fno-pic", "-O2 -fPIC"] {
            let notices = sandbox.same_as_clang(machine, "thread_local.c", flags, &[""]);
            assert_eq!(notices.contains("bump:"), machine.clang == THUMB2.clang, "{notices}");
        }
    }
}

#[test]
fn frames_that_need_special_care_are_left_to_llvm() {
    let sandbox = Sandbox::new();
    // LLVM's own code for a clobbered base pointer runs right, but fails its verifier.
    let notices = sandbox.same_as_clang(X86_64, "x86_frames.c", "-O2", &["--llc-flag=-verify-machineinstrs=false"]);
    for function in ["reads_flags", "loses_base_pointer", "calls_over_base_pointer"] {
        assert!(notices.contains(&format!("{function}: special frame")), "{notices}");
    }
    assert!(!notices.contains("windows"), "{notices}");
    let notices = sandbox.same_as_clang(AARCH64, "scalable.c", "-O2 -march=armv8-a+sve", &[""]);
    assert!(notices.contains("2 of 3") && notices.contains("twice:"), "{notices}");
}

#[test]
fn exceptions_are_caught() {
    let sandbox = Sandbox::new();
    for flags in ["-O2", "-O1 -g -fno-inline"] {
        let notices = sandbox.same_as_clang(X86_64, "exceptions.cpp", flags, &[""]);
        assert!(notices.contains("compiled by LLVM alone") && notices.contains("landing pad"), "{notices}");
    }
}

#[test]
fn asm_goto_reaches_its_label() {
    let notices = Sandbox::new().same_as_clang(X86_64, "asm_goto.c", "-O2", &[""]);
    assert!(notices.contains("1 of 2") && notices.contains("is_zero:"), "{notices}");
}

#[test]
fn guaranteed_tail_calls_keep_their_argument_space() {
    let sandbox = Sandbox::new();
    for machine in [X86_64, AARCH64] {
        sandbox.same_as_clang(machine, "tail_calls.ll", "-O2", &[""]);
    }
}
