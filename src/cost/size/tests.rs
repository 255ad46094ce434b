//! Sizes of single instructions, as the assemblers give them.

use super::*;
use crate::mir::Module;

fn module(triple: &str, features: &str, body: &str) -> Module {
    let body: String = body.lines().map(|line| format!("    {line}\n")).collect();
    let stack = "stack:\n  - { id: 0, type: spill-slot, size: 8, alignment: 8 }\n";
    let stack = if body.contains("%stack") { stack } else { "" };
    let text =
        format!("# RUN: llc -mtriple={triple} -mattr={features}\n---\nname: f\n{stack}body: |\n  bb.0:\n{body}...\n");
    Module::parse("test.mir", text).unwrap()
}

fn bytes(triple: &str, features: &str, body: &str) -> u32 {
    let allocated = module(triple, features, body).allocated(0).unwrap();
    let function = &allocated.function;
    code_bytes(function, &function.code, &allocated.slots)
        - frame::bytes(function, &function.code, !allocated.slots.is_empty())
}

fn forms(triple: &str, features: &str, body: &str) -> Vec<ShortForm> {
    let module = module(triple, features, body);
    SizeModel::new(&module.function(0).unwrap().function).short_forms(InstId(0)).to_vec()
}

#[test]
fn x86_pays_for_prefixes_displacements_and_wide_immediates() {
    for (expected, line) in [
        (2, "$eax = ADD32rr $eax, $ecx, implicit-def $eflags"),
        (3, "$eax = ADD32rr $eax, $r8d, implicit-def $eflags"),
        (3, "$rax = ADD64rr $rax, $r8, implicit-def $eflags"),
        (3, "$ecx = ADD32ri $ecx, 100, implicit-def $eflags"),
        (6, "$ecx = ADD32ri $ecx, 200, implicit-def $eflags"),
        (2, "$eax = MOV32rm $rcx, 1, $noreg, 0, $noreg"),
        (4, "$eax = MOV32rm $rcx, 4, $rdx, 8, $noreg"),
        (7, "$rax = LEA64r $rcx, 1, $noreg, 4096, $noreg"),
        (3, "$sil = COPY $al"),
        (0, "$eax = COPY $eax"),
        (5, "MOV64mr %stack.0, 1, $noreg, 0, $noreg, $rax :: (store (s64) into %stack.0)"),
        (4, "$xmm9 = VADDPSrr $xmm9, $xmm1, implicit $mxcsr"),
        (5, "$xmm1 = VADDPSrr $xmm1, $xmm9, implicit $mxcsr"),
    ] {
        assert_eq!(bytes("x86_64", "+avx", line), expected, "{line}");
    }
}

#[test]
fn thumb_narrows_low_registers_small_offsets_and_dead_flags() {
    for (expected, line) in [
        (2, "$r0 = t2ADDrr $r1, $r2, 14, $noreg, $noreg"),
        (4, "$r0 = t2ADDrr $r1, $r12, 14, $noreg, $noreg"),
        (2, "$r12 = t2ADDrr $r1, $r12, 14, $noreg, $noreg"),
        (2, "$r0 = t2ANDrr $r1, $r0, 14, $noreg, $noreg"),
        (4, "$r0 = t2BICrr $r1, $r0, 14, $noreg, $noreg"),
        (2, "$r0 = t2LDRi12 $r1, 124, 14, $noreg"),
        (4, "$r0 = t2LDRi12 $r1, 126, 14, $noreg"),
        (2, "$r0 = t2LDRi12 %stack.0, 0, 14, $noreg :: (load (s32) from %stack.0)"),
        (4, "$r12 = t2LDRi12 %stack.0, 0, 14, $noreg :: (load (s32) from %stack.0)"),
        (4 + 4, "$r0 = t2MOVi 1, 14, $noreg, $noreg\n$r1 = t2MOVCCr $r1, $r0, 0, $cpsr"),
    ] {
        assert_eq!(bytes("thumbv7a", "+neon", line), expected, "{line}");
    }
}

#[test]
fn riscv_compresses_only_with_the_extension() {
    for (expected, features, line) in [
        (2, "+c", "$x10 = SUB $x10, $x11"),
        (4, "+m", "$x10 = SUB $x10, $x11"),
        (4, "+c", "$x10 = SUB $x11, $x10"),
        (4, "+c", "$x16 = SUB $x16, $x11"),
        (2, "+c", "$x16 = ADD $x11, $x16"),
        (2, "+c", "$x16 = ADDI $x0, -32"),
        (4, "+c", "$x10 = LBU $x11, 3"),
        (2, "+zcb", "$x10 = LBU $x11, 3"),
    ] {
        assert_eq!(bytes("riscv64", features, line), expected, "{features} {line}");
    }
}

#[test]
fn a_frame_grows_with_its_first_slot_and_its_first_high_register() {
    let thumb = |line: &str| {
        let allocated = module("thumbv7m", "+hwdiv", &format!("{line}\ntBX_RET 14, $noreg")).allocated(0).unwrap();
        code_bytes(&allocated.function, &allocated.function.code, &allocated.slots)
    };
    // push {r4, lr}; mov r4, r0; pop {r4, pc}
    assert_eq!(thumb("$r4 = COPY $r0"), 6);
    // push.w {r8, lr}; mov r8, r0; pop.w {r8, pc}
    assert_eq!(thumb("$r8 = COPY $r0"), 10);
    // sub sp, #8; str r0, [sp]; add sp, #8; bx lr
    assert_eq!(thumb("t2STRi12 $r0, %stack.0, 0, 14, $noreg :: (store (s32) into %stack.0)"), 8);
}

#[test]
fn short_forms_list_only_what_allocation_decides() {
    let form = |saves, cheap, same| ShortForm { saves, cheap, same };
    let and = forms("riscv64", "+c", "%0:gpr = AND undef %1:gpr, undef %2:gpr");
    assert_eq!(and, [form(2, 0b111, Some((0, 1))), form(2, 0b111, Some((0, 2)))]);
    assert_eq!(forms("riscv64", "+c", "%0:gpr = ADDI $x0, 1"), []);
    assert_eq!(forms("riscv64", "+c", "%0:gpr = ADDI undef %1:gpr, 32"), []);
    assert_eq!(forms("thumbv7a", "+neon", "%0:rgpr = t2LDRi12 $sp, 400, 14, $noreg"), [form(2, 0b1, None)]);
    assert_eq!(
        forms("x86_64", "+sse2", "%0:gr32 = MOV32rm undef %1:gr64, 1, $noreg, 0, $noreg"),
        [form(1, 0b11, None)]
    );
    assert_eq!(forms("x86_64", "+sse2", "%0:gr64 = MOV64rm undef %1:gr64, 1, $noreg, 0, $noreg"), []);
}
