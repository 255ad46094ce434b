//! The files of tests/cases: each compiles with its own flags, and computes what clang's build does.

use std::fs;
use std::path::Path;

use overspill::allocator::Params;

use crate::sandbox::{AARCH64, RISCV64, Sandbox, X86_64};

const PORTABLE: &str = "cold-callee-saved computed-goto cost-per-use-riscv eviction-chain ipra-chain setjmp-live \
                        vector-shuffle wide-switch";

#[test]
fn each_case_passes_the_verifier_under_every_preset() {
    let sandbox = Sandbox::new();
    for case in fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/cases")).unwrap() {
        let name = case.unwrap().file_name().into_string().unwrap();
        // The first is refused by name, and the others are not C. They have tests of their own.
        if name == "big-endian-slot.c" || name.ends_with(".ll") || name.ends_with(".mir") {
            continue;
        }
        let flags = &sandbox.flags_of(&name);
        for preset in Params::PRESETS {
            assert_eq!(sandbox.compile(&name, &format!("--preset {preset}"), flags, "case.o"), "", "{name}");
        }
    }
}

#[test]
fn cases_compute_what_clangs_build_does() {
    let sandbox = Sandbox::new();
    for (machine, own) in [(X86_64, "crowded-asm regcall"), (RISCV64, ""), (AARCH64, "")] {
        let names: Vec<_> = PORTABLE.split_whitespace().chain(own.split_whitespace()).collect();
        let with = |extension| names.iter().map(|name| format!("{name}.{extension} ")).collect::<String>();
        let flags = "-O2 -fwrapv -fno-slp-vectorize -w";
        let run = |kind| sandbox.link_and_run(machine, &format!("{flags} cases_driver.c {}", with(kind)));
        let expected = run("c");
        for options in ["", "--set calls.ipra=true --set calls.lists=static"] {
            for name in &names {
                sandbox.compile(
                    &format!("{name}.c"),
                    options,
                    &format!("{} {flags}", machine.clang),
                    &format!("{name}.o"),
                );
            }
            assert_eq!(run("o"), expected, "{} {options}", machine.clang);
        }
    }
}

/// The instructions that overspill's build of a case has.
fn disassembly(sandbox: &Sandbox, case: &str, preset: &str) -> String {
    assert_eq!(sandbox.compile(case, &format!("--preset {preset}"), &sandbox.flags_of(case), "case.o"), "");
    sandbox.run("llvm-objdump-22 -d --no-show-raw-insn --mcpu=cortex-m55 case.o").out
}

#[test]
fn tuples_lend_their_dead_lanes_instead_of_spilling() {
    for preset in ["greedy", "default"] {
        let code = disassembly(&Sandbox::new(), "mve-quads.c", preset);
        assert!(code.contains("vld40") && !code.contains("[sp") && !code.contains("vstmia"), "{code}");
    }
}

#[test]
fn default_is_no_larger_than_clang_on_the_hard_cases() {
    let cases = "two-step-constants shuffled-constants early-exit-riscv tail-handlers wide-multiply mve-reverse \
                 mve-quads load-pairs-rv32 phased-frame many-masks";
    let sandbox = Sandbox::new();
    for case in cases.split_whitespace().map(|name| format!("{name}.c")) {
        let bytes = |compiler: &str| {
            sandbox.run(&format!("{compiler} {} -c {case} -o case.o", sandbox.flags_of(&case)));
            let sizes = sandbox.run("llvm-size-22 case.o").out;
            sizes.lines().nth(1).unwrap().split_whitespace().next().unwrap().parse::<u32>().unwrap()
        };
        let (ours, clangs) = (bytes("overspill cc"), bytes("clang-22"));
        assert!(ours <= clangs, "{case}: {ours} bytes for clang's {clangs}");
    }
}

#[test]
fn two_words_get_a_register_pair_and_one_access() {
    for preset in ["greedy", "default"] {
        let code = disassembly(&Sandbox::new(), "load-pairs-rv32.c", preset);
        assert!(code.matches("\tld\t").count() == 4 && code.contains("\tsd\t") && !code.contains("\tlw\t"), "{code}");
    }
}
