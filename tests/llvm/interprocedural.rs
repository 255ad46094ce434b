//! Code whose call masks come from its callees runs right, and the masks cover what LLVM says is clobbered.

use std::collections::HashMap;

use overspill::mir::Module;

use crate::sandbox::{MACHINES, RISCV64, Sandbox, X86_64};

const IPRA: &str = "--set calls.ipra=true";
const STATIC: &str = "--set calls.lists=static";

#[test]
fn programs_print_what_clangs_builds_print() {
    let sandbox = Sandbox::new();
    let both = format!("--preset greedy {IPRA} {STATIC}");
    for machine in MACHINES {
        sandbox.same_as_clang(machine, "call_graph.c", "-O2 -ffp-contract=off", &[IPRA, STATIC, &both]);
    }
}

/// Requires that no call's mask preserves a register which llc finds its callee to clobber, unless the
/// input's mask did. Returns how many masks are smaller than the input's.
fn shrunken_masks(sandbox: &Sandbox, flags: &str, rewriter: &str) -> usize {
    sandbox.run(&format!("overspill import call_graph.c -o mir -- {flags}"));
    sandbox.run(&format!("overspill alloc mir/call_graph.mir {IPRA} -o out.mir"));
    let llc = format!("llc-22 -O2 -start-after={rewriter} -verify-machineinstrs -filetype=null out.mir");
    let usage = sandbox.run(&format!("{llc} -enable-ipra -print-regusage")).err;
    let usage: HashMap<_, _> = usage.lines().filter_map(|line| line.split_once(" Clobbered Registers:")).collect();
    let [input, output] = ["mir/call_graph.mir", "out.mir"].map(|name| Module::read(sandbox.path(name)).unwrap());
    let (target, mut count) = (input.target(), 0);
    for index in 0..input.len() {
        let (given, written) = (input.function(index).unwrap().function, output.allocated(index).unwrap().function);
        for (given, call) in given.calls.iter().zip(&written.calls).filter(|(given, call)| given != call) {
            let (callee, gained) = (call.callee.as_deref().unwrap(), given.clobbers & !call.clobbers);
            for name in usage[callee].split_whitespace() {
                // A tuple is listed as soon as one of its members is clobbered.
                let units = target.units(target.reg_by_name(&name[1..]).unwrap());
                assert!(units.is_empty() || !gained.contains(units), "{flags}: {callee} clobbers {name}");
            }
            count += 1;
        }
    }
    std::fs::remove_dir_all(sandbox.path("mir")).unwrap();
    count
}

#[test]
fn masks_cover_what_llc_finds_clobbered() {
    let sandbox = Sandbox::new();
    for (machine, rewriter, extras) in [
        (X86_64, "virtregrewriter", ["-O2", "-Oz", "-O2 -march=haswell -fstack-clash-protection"]),
        (RISCV64, "virtregrewriter,1", ["-O2", "-Os -msave-restore", "-O2 -fstack-clash-protection"]),
    ] {
        for extra in extras {
            assert!(shrunken_masks(&sandbox, &format!("{} {extra}", machine.clang), rewriter) >= 4, "{extra}");
        }
    }
}

#[test]
fn derived_regcall_lists_and_masks_are_llvms() {
    let sandbox = Sandbox::new();
    sandbox.run(&format!("overspill import regcall.c -o mir -- {} -O2 -fno-slp-vectorize", X86_64.clang));
    let dynamic = sandbox.read("mir/regcall.mir");
    let mut plain = dynamic.clone();
    for (first, last, instead) in [("calleeSavedRegisters:", "]\n", ""), ("CustomRegMask(", ")", "csr_sysv64_regcall")]
    {
        let start = plain.find(first).unwrap();
        plain.replace_range(start..start + plain[start..].find(last).unwrap() + last.len(), instead);
    }
    let [theirs, ours] = [dynamic, plain].map(|text| {
        let module = Module::parse("regcall.mir", text).unwrap();
        let [callee, caller] = [0, 1].map(|index| module.function(index).unwrap().function);
        (callee.machine.callee_saved().to_vec(), caller.calls)
    });
    assert_eq!(ours, theirs);
}
