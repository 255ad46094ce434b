//! The text written for each kind of allocated instruction.

use super::plan::Plan;
use super::{file, first_function, open, x86};

/// Asserts that `written` has this body, and reads back as allocated code.
#[track_caller]
fn assert_body(target: &str, written: &str, expected: &str) {
    let lines = |text: &str| {
        text.lines().map(str::trim).filter(|line| !matches!(*line, "" | "...")).collect::<Vec<_>>().join("\n")
    };
    let found = lines(written.split_once("|\n").unwrap().1);
    assert!(found == lines(expected), "written:\n{found}");
    open(&format!("# target: {target}\n{written}")).allocated(0).unwrap();
}

#[test]
fn parts_of_registers_touch_the_whole() {
    let parsed = x86("
bb.0:
  undef %0.sub_32bit:gr64 = COPY killed $edi
  undef %1.sub_32bit:gr64 = MOV32rr %0.sub_32bit
  %1.sub_8bit = MOV8ri 1
  %2:gr64 = SUBREG_TO_REG 0, %1.sub_32bit, %subreg.sub_32bit
  $rax = COPY killed %2
  RET 0, $rax");
    let written =
        Plan::new(&parsed).take("rdi").take("rcx rdi").take("rcx").take("rax rcx").take("rax").take("").write();
    assert_body(
        "x86-64",
        &written,
        "
        bb.0:
        liveins: $edi
        renamable $rdi = KILL killed $edi
        renamable $ecx = MOV32rr killed renamable $edi, implicit-def $rcx
        renamable $cl = MOV8ri 1, implicit killed $rcx, implicit-def $rcx
        renamable $rax = SUBREG_TO_REG 0, killed renamable $ecx, %subreg.sub_32bit
        RET 0, killed $rax",
    );
}

#[test]
fn spills_and_folds_name_new_stack_objects() {
    let header = "registers:\n  - { id: 0, class: gr32 }\nliveins:\n  - { reg: '$edi', virtual-reg: '%0' }\nstack:\n- { id: 2, size: 1 }\n";
    let body = "
bb.0:
  %0 = COPY $edi
  %0 = nsw ADD32rr %0, $esi, implicit-def dead $eflags, debug-instr-number 1
  TEST32rr %0, %0, implicit-def $eflags
  %1:gr32 = IMUL32rri %0, 3, implicit-def $eflags
  $eax = COPY %0
  RET 0, $eax";
    let parsed = first_function(&file("x86-64", header, body));
    let plan = Plan::new(&parsed).take("slot").take("slot slot").copy(0, "ecx", "slot").take("ecx ecx");
    let written = plan.take("edx slot").take("slot").take("").write();
    let number = written.split_once("dstinst: ").unwrap().1.split_once(", dstop: 1000000").unwrap().0;
    assert!(written.contains("registers: []\nliveins:\n  - { reg: '$edi' }\n"), "{written}");
    assert!(
        written.contains("- { id: 2, size: 1 }\n- { id: 3, type: spill-slot, size: 4, alignment: 4 }\n"),
        "{written}"
    );
    assert_body("x86-64", &written, &format!("
        bb.0:
        liveins: $edi, $esi
        MOV32mr %stack.3, 1, $noreg, 0, $noreg, killed $edi :: (store (s32) into %stack.3)
        nsw ADD32mr %stack.3, 1, $noreg, 0, $noreg, killed $esi, implicit-def dead $eflags, debug-instr-number {number} \
            :: (store (s32) into %stack.3), (load (s32) from %stack.3)
        renamable $ecx = MOV32rm %stack.3, 1, $noreg, 0, $noreg :: (load (s32) from %stack.3)
        TEST32rr killed renamable $ecx, renamable $ecx, implicit-def dead $eflags
        dead renamable $edx = IMUL32rmi %stack.3, 1, $noreg, 0, $noreg, 3, implicit-def dead $eflags :: (load (s32) from %stack.3)
        $eax = MOV32rm %stack.3, 1, $noreg, 0, $noreg :: (load (s32) from %stack.3)
        RET 0, killed $eax"));
}

#[test]
fn constants_are_rebuilt_or_read_in_place() {
    let parsed = x86("
bb.0:
  %0:gr32 = MOV32rm $rip, 1, $noreg, %const.0, $noreg :: (load (s32) from constant-pool)
  %1:gr32 = MOV32r0 implicit-def dead $eflags, debug-instr-number 4, debug-location !9
  CMP32rr %1, %0, implicit-def $eflags
  %2:gr32 = COPY %1
  %2:gr32 = ADC32ri %2, 1, implicit-def dead $eflags, implicit $eflags
  RET 0, implicit %2");
    let plan = Plan::new(&parsed).delete().delete().repeat(1, "ecx").take("ecx source").repeat_quietly(1, "eax");
    assert_body("x86-64", &plan.delete().take("eax eax").take("eax").write(), "
        bb.0:
        renamable $ecx = MOV32r0 implicit-def dead $eflags, debug-location !9
        CMP32rm killed renamable $ecx, $rip, 1, $noreg, %const.0, $noreg, implicit-def $eflags :: (load (s32) from constant-pool)
        renamable $eax = MOV32ri 0
        renamable $eax = ADC32ri killed renamable $eax, 1, implicit-def dead $eflags, implicit killed $eflags
        RET 0, implicit killed renamable $eax");
}

#[test]
fn split_edges_get_new_blocks() {
    let body = "
bb.4:
  successors: %bb.9(0x10), %bb.1(0x70)
  %0:gpr = COPY $x10
  BEQ %0, $x0, %bb.9.exit
bb.1:
bb.9.exit:
  PseudoRET implicit %0";
    let parsed = first_function(&file("riscv64", "", body));
    let plan = Plan::new(&parsed).delete().take("x10").next_block().next_block().take("x11");
    assert_body(
        "riscv64",
        &plan.on_edge(0).copy(0, "x11", "x10").on_edge(1).copy(0, "x11", "x10").write(),
        "
        bb.4:
        successors: %bb.10(0x00000010), %bb.11(0x00000070)
        liveins: $x10
        BEQ renamable $x10, $x0, %bb.10
        bb.11:
        successors: %bb.1(0x80000000)
        liveins: $x10
        renamable $x11 = COPY killed renamable $x10
        PseudoBR %bb.1
        bb.1:
        successors: %bb.9(0x00000001)
        liveins: $x11
        bb.9.exit:
        liveins: $x11
        PseudoRET implicit killed renamable $x11
        bb.10:
        successors: %bb.9(0x80000000)
        liveins: $x10
        renamable $x11 = COPY killed renamable $x10
        PseudoBR %bb.9",
    );
}

#[test]
fn undefined_values_are_given_a_definition() {
    let parsed = x86("
bb.0:
  %0:gr32 = IMPLICIT_DEF
  %1:gr32 = IMPLICIT_DEF
  CALL64pcrel32 &g, csr_64, implicit $rsp
  RET 0, implicit %0, implicit %1");
    assert_body(
        "x86-64",
        &Plan::new(&parsed).delete().delete().take("").take("ecx ebx").write(),
        "
        bb.0:
        $ebx = IMPLICIT_DEF
        CALL64pcrel32 &g, csr_64, implicit $rsp
        $ecx = IMPLICIT_DEF
        RET 0, implicit killed renamable $ecx, implicit killed renamable $ebx",
    );
}

#[test]
fn debug_values_follow_their_registers() {
    let parsed = x86("
bb.0:
  DBG_VALUE $rdi, $noreg, !1, !DIExpression()
  %0:gr64 = COPY $rdi
  DBG_VALUE %0.sub_32bit, $noreg, !1, !DIExpression()
bb.1:
  DBG_VALUE_LIST !2, !DIExpression(DW_OP_LLVM_arg, 0), %0, %7:gr8
  %1:gr64 = MOV64rr %0
  DBG_VALUE %0, $noreg, !1, !DIExpression()
  RET 0");
    assert_body(
        "x86-64",
        &Plan::new(&parsed).delete().next_block().take("rdi rdi").take("").write(),
        "
        bb.0:
        successors: %bb.1(0x00000001)
        liveins: $rdi
        DBG_VALUE $rdi, $noreg, !1, !DIExpression()
        DBG_VALUE $edi, $noreg, !1, !DIExpression()
        bb.1:
        liveins: $rdi
        DBG_VALUE_LIST !2, !DIExpression(DW_OP_LLVM_arg, 0), $rdi, $noreg
        dead renamable $rdi = MOV64rr killed renamable $rdi
        DBG_VALUE $noreg, $noreg, !1, !DIExpression()
        RET 0",
    );
}

#[test]
fn a_bundles_header_is_made_anew() {
    let parsed = x86("
bb.0:
  %0:gr32 = COPY $edi
  BUNDLE implicit-def %1:gr32, implicit %0 {
    %1:gr32 = MOV32rr %0
    %1 = NOT32r internal %1
  }
  RET 0");
    assert_body(
        "x86-64",
        &Plan::new(&parsed).delete().take("").take("eax edi").take("eax eax").take("").write(),
        "
        bb.0:
        liveins: $edi
        BUNDLE implicit-def $eax, implicit $edi, implicit-def $eax {
        renamable $eax = MOV32rr renamable $edi
        renamable $eax = NOT32r internal renamable $eax
        }
        RET 0",
    );
}

#[test]
fn changed_masks_and_saved_lists_read_back() {
    let mut parsed = x86("bb.0:\n CALL64pcrel32 &g, csr_64, implicit $rsp\n RET 0");
    let target = parsed.function.machine.target();
    let rsi = target.reg_by_name("rsi").unwrap();
    parsed.function.calls[0].clobbers &= !target.units(rsi);
    parsed.function.machine = parsed.function.machine.with_saved(&[rsi]);
    let written = Plan::new(&parsed).take("").take("").write();
    let function = open(&format!("# target: x86-64\n{written}")).allocated(0).unwrap().function;
    assert_eq!((&function.calls, function.machine.callee_saved()), (&parsed.function.calls, &[rsi][..]));
}
