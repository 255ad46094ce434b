//! `overspill alloc` between two runs of stock llc.

use overspill::allocator::Params;

use crate::sandbox::{AARCH64, Machine, RISCV64, Sandbox, THUMB2, X86_64};

fn stop(sandbox: &Sandbox, machine: Machine, source: &str, llc_flags: &str) {
    sandbox.run(&format!("clang-22 {} -O2 -fno-pic -emit-llvm -c {source} -o input.bc", machine.clang));
    sandbox.run(&format!("llc-22 -O2 {llc_flags} input.bc -o in.mir"));
}

#[test]
fn stock_llc_finishes_what_alloc_writes() {
    let sandbox = Sandbox::new();
    for (machine, instance) in [(X86_64, ""), (RISCV64, ",1")] {
        stop(&sandbox, machine, "pressure.c", &format!("-stop-before=greedy{instance}"));
        sandbox.run("overspill alloc in.mir -o out.mir");
        let restart = format!("-verify-machineinstrs -start-after=virtregrewriter{instance}");
        sandbox.run(&format!("llc-22 -O2 {restart} out.mir -filetype=obj -o ours.o"));
        assert_eq!(sandbox.link_and_run(machine, "ours.o"), sandbox.link_and_run(machine, "input.bc"));
        assert_eq!(sandbox.run("overspill alloc in.mir -o -").out, sandbox.read("out.mir"));
    }
}

#[test]
fn what_is_unsafe_to_resume_is_refused_with_its_cure() {
    let sandbox = Sandbox::new();
    sandbox.write("out.mir", "earlier result");
    for (machine, source, function, cure) in [
        (X86_64, "frames.c", "main", "-no-x86-call-frame-opt"),
        (AARCH64, "frames.c", "far_locals", "localstackalloc"),
        (THUMB2, "thread_local.c", "bump", "overspill compile"),
        (X86_64, "exceptions.cpp", "", "overspill compile"),
    ] {
        stop(&sandbox, machine, source, "-stop-before=greedy");
        let message = sandbox.refusal("overspill alloc in.mir -o out.mir", 2);
        assert!(message.contains(function) && message.contains(cure), "{message}");
        assert_eq!(sandbox.read("out.mir"), "earlier result");
    }
}

#[test]
fn i386_and_llvm_19_can_be_allocated_and_scored() {
    let sandbox = Sandbox::new();
    for (version, target) in [(22, "i386"), (19, "x86_64"), (19, "aarch64"), (19, "thumbv7a")] {
        let name = format!("{target}-{version}");
        let mode = if target.starts_with("thumb") { "-mthumb" } else { "" };
        let clang = format!("clang-{version} --target={target}-linux-gnu {mode} -O2 -fno-pic -emit-llvm -c");
        sandbox.run(&format!("{clang} wide-switch.c -o input.bc"));
        sandbox.run(&format!("llc-{version} -O2 -stop-before=greedy input.bc -o {name}.mir"));
        sandbox.run(&format!("overspill run --corpus {name}.mir --out {name}"));
        let rows = sandbox.rows(&format!("{name}/functions.csv"));
        assert!(!rows.is_empty() && rows.iter().all(|row| row["status"] == "ok"), "{name}: {rows:?}");
    }
}

#[test]
fn an_unused_load_in_a_block_that_llc_predicates_passes_its_verifier() {
    let sandbox = Sandbox::new();
    let mir = "# RUN: llc -mtriple=thumbv7a-linux-gnueabihf
---
name: f
tracksRegLiveness: true
body: |
  bb.0:
    liveins: $r0, $r1
    %0:gpr = COPY $r0
    t2CMPri $r1, 0, 14, $noreg, implicit-def $cpsr
    t2Bcc %bb.2, 13, $cpsr
  bb.1:
    dead %1:gpr = t2LDRi12 %0, 0, 14, $noreg :: (volatile load (s32))
    %2:gpr = t2LDRi12 %0, 4, 14, $noreg :: (load (s32))
    t2STRi12 %2, %0, 8, 14, $noreg :: (store (s32))
  bb.2:
    t2STRi12 %0, %0, 12, 14, $noreg :: (store (s32))
    tBX_RET 14, $noreg
...
";
    sandbox.write("in.mir", mir);
    sandbox.run("overspill alloc in.mir -o out.mir");
    let restart = "-mtriple=thumbv7a-linux-gnueabihf -verify-machineinstrs -start-after=virtregrewriter";
    let assembly = sandbox.run(&format!("llc-22 -O2 {restart} out.mir -o -")).out;
    assert_eq!(assembly.matches("ldrgt").count(), 2, "{assembly}");
}

#[test]
fn frames_whose_layout_or_probes_mir_omits_are_refused() {
    let sandbox = Sandbox::new();
    for (case, instance, hazard) in [
        ("ms-abi-varargs.c", "", "argument save area"),
        ("clash-probes.c", ",1", "stack probes"),
        ("protector-layout.c", "", "stack protector"),
    ] {
        sandbox.run(&format!("clang-22 {} -w -emit-llvm -c {case} -o input.bc", sandbox.flags_of(case)));
        sandbox.run(&format!("llc-22 -O2 -stop-before=greedy{instance} input.bc -o in.mir"));
        let message = sandbox.refusal("overspill alloc in.mir -o out.mir", 2);
        assert!(message.contains(hazard) && message.contains("overspill cc"), "{message}");
    }
}

#[test]
fn operands_that_may_stay_in_memory_need_no_register() {
    let sandbox = Sandbox::new();
    for source in ["stack-map.ll", "recorded_values.ll"] {
        sandbox.run(&format!("llc-22 -O2 -max-registers-for-gc-values=4 -stop-before=greedy {source} -o in.mir"));
        for preset in Params::PRESETS {
            sandbox.run(&format!("overspill alloc in.mir --preset {preset} --set registers.limit=3 -o out.mir"));
            assert!(sandbox.read("out.mir").contains(", 1, 8, %stack."), "{source} {preset}");
            sandbox.run("llc-22 -O2 -verify-machineinstrs -start-after=virtregrewriter out.mir -filetype=null");
        }
    }
}

#[test]
fn foldable_assembly_operands_compute_the_same_from_memory() {
    let sandbox = Sandbox::new();
    sandbox.run("overspill alloc foldable_assembly.mir -o out.mir");
    sandbox.run("llc-22 -O2 -verify-machineinstrs -start-after=virtregrewriter out.mir -filetype=obj -o sum.o");
    sandbox.write("main.c", "long sum(long, long); int main(void) { __builtin_printf(\"%ld\", sum(40, 2)); }");
    assert_eq!(sandbox.link_and_run(X86_64, "main.c sum.o"), "42");
}
