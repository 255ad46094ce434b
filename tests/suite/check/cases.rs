//! Small allocations whose verdict is known. Each is accepted as written, and rejected after one edit.

use overspill::check::{CheckError, Fault, check};
use overspill::ir::{Allocation, InstFlags, Origin, Place, Slot};

use super::notation::read;

const X86: &str = "  target triple = \"x86_64-unknown-linux-gnu\"\n  declare i32 @setjmp(ptr) returns_twice";
const AARCH64: &str = "  target triple = \"aarch64-unknown-linux-gnu\"";
const RISCV: &str = "  target triple = \"riscv64-unknown-linux-gnu\"";
const THUMB: &str = "  target triple = \"thumbv7a-unknown-linux-gnueabihf\"";

/// Spells out the abbreviations that keep the tables narrow.
fn expand(table: &str) -> String {
    table
        .replace("CALL ", "CALL64pcrel32 ")
        .replace("MASK", "csr_64, implicit $rsp")
        .replace("FLAGS", "implicit-def $eflags")
        .replace("ADDRESS", "$rsp, 1, $noreg, 0, $noreg")
}

fn verdict(module: &str, table: &str) -> Result<(), CheckError> {
    let (function, allocation) = read(module, &expand(table));
    check(&function, &allocation)
}

/// Requires that `table` is accepted, and that each edit has its fault, or none.
#[track_caller]
fn case(module: &str, table: &str, edits: &[(&str, &str, Option<Fault>)]) {
    assert_eq!(verdict(module, table), Ok(()));
    for (old, new, fault) in edits {
        assert!(table.contains(old), "no {old:?} to replace");
        let verdict = verdict(module, &table.replace(old, new));
        assert_eq!(verdict.as_ref().err().map(|error| error.fault), *fault, "{old:?} to {new:?}: {verdict:?}");
    }
}

const VALUE: Option<Fault> = Some(Fault::Value);

const ACROSS_CALL: &str = "
    bb.0:
    liveins: $edi, $esi
    %0:gr32 = COPY $edi               | delete
    %1:gr32 = COPY $esi               | ebx
                                      | copy s0/4 edi gr32
    CALL @g, MASK
    %1:gr32 = ADD32rr %1, %0, FLAGS   | ebx ebx s0/4
    $eax = COPY %1                    | ebx
    RET 0, $eax";

#[test]
fn values_survive_calls_only_in_slots_and_saved_registers() {
    let edits = [
        ("ebx", "ecx", VALUE),
        ("ebx ebx s0/4", "ebx ebx edi", VALUE),
        ("| copy s0/4 edi gr32", "", VALUE),
        ("copy s0/4 edi", "copy s0/4 edx", VALUE),
        ("ebx", "esp", Some(Fault::Reserved)),
        ("ebx", "rbx", Some(Fault::Class)),
        ("ebx ebx s0/4", "ebp ebx s0/4", Some(Fault::Tie)),
        ("ebx ebx s0/4", "ebx s0/4 ebx", Some(Fault::Tie)),
        ("s0/4", "s0/2", Some(Fault::Slot)),
        ("MASK", "MASK | delete", Some(Fault::Altered)),
        ("RET 0, $eax", "RET 0, $eax \n | copy ecx ebx gr32", Some(Fault::Position)),
        ("RET 0, $eax", "| copy eax ecx gr32 \n RET 0, $eax", VALUE),
        ("RET 0, $eax", "| copy eax ebx gr32 \n RET 0, $eax", None),
    ];
    case(X86, ACROSS_CALL, &edits);
}

#[test]
fn an_error_names_the_read_and_the_write_that_spoils_it() {
    let error = verdict(X86, &ACROSS_CALL.replace("ebx", "ecx")).unwrap_err();
    assert_eq!(
        error.to_string(),
        "block 0, instruction 4 (folded ADD32rr, input instruction 3), operand 1 (value 1 in $ecx): on a path from \
         the function's entry, instruction 3 (CALL64pcrel32, input instruction 2) overwrites it"
    );
}

#[test]
fn the_record_of_each_instruction_must_be_true() {
    type Edit = fn(&mut Allocation);
    let edits: [(Edit, Fault); 12] = [
        (|all| all.code.insts[2].stores = 0, Fault::Altered),
        (|all| all.code.insts[2].flags |= InstFlags::FREE, Fault::Altered),
        (|all| all.code.insts[4].loads = 0, Fault::Altered),
        (|all| all.code.insts[4].opcode = all.code.insts[3].opcode, Fault::Altered),
        (|all| all.code.insts[3].call = None, Fault::Altered),
        (|all| all.code.insts[5].flags |= InstFlags::FREE, Fault::Altered),
        (|all| all.origins.swap(0, 1), Fault::Order),
        (|all| all.origins[1] = all.origins[0], Fault::Order),
        (|all| all.origins[6] = Origin::Inserted, Fault::Order),
        (|all| all.slots[0].align = 1, Fault::Slot),
        (|all| all.code.operands[0].place = Place::Slot(Slot(9)), Fault::Malformed),
        (|all| all.origins.truncate(3), Fault::Malformed),
    ];
    let (function, good) = read(X86, &expand(ACROSS_CALL));
    for (number, (edit, fault)) in edits.into_iter().enumerate() {
        let mut allocation = good.clone();
        edit(&mut allocation);
        assert_eq!(check(&function, &allocation).map_err(|error| error.fault), Err(fault), "edit {number}");
    }
}

#[test]
fn a_loop_needs_its_values_back_in_place() {
    let table = "
        bb.0:
        successors: %bb.1
        %0:gr32 = MOV32rm ADDRESS        | eax
        %1:gr32 = MOV32rm ADDRESS        | ecx
                                         | copy s0/4 ecx gr32
        bb.1:
        successors: %bb.1, %bb.2
                                         | copy ecx s0/4 gr32
        %0:gr32 = ADD32rr %0, %1, FLAGS  | eax eax ecx
                                         | copy edx eax gr32
        %2:gr32 = MOV32rm ADDRESS        | eax
        JCC_1 %bb.1, 5, implicit $eflags
        bb.2:
        RET 0
                                         | split 1 1
                                         | copy eax edx gr32";
    let edits = [
        ("| copy eax edx gr32", "", VALUE),
        ("split 1 1", "split 1 2", VALUE),
        ("%2:gr32 = MOV32rm", "%1:gr32 = MOV32rm", VALUE),
        ("JCC_1 %bb.1, 5, implicit $eflags", "JMP64m ADDRESS", Some(Fault::Edge)),
    ];
    case(X86, table, &edits);
}

#[test]
fn a_value_may_be_anywhere_on_paths_that_do_not_define_it() {
    let table = "
        bb.0:
        successors: %bb.1, %bb.2
        %0:gr32 = IMPLICIT_DEF           | delete
        CALL @g, MASK, FLAGS
        JCC_1 %bb.2, 5, implicit $eflags
        bb.1:
        successors: %bb.2
        %0:gr32 = MOV32rm ADDRESS        | eax
        bb.2:
        MOV32mr ADDRESS, %0              | eax
        MOV32mr ADDRESS, undef %0        | esi
        RET 0";
    let edits = [
        ("%0:gr32 = IMPLICIT_DEF           | delete", "", None),
        ("IMPLICIT_DEF           | delete", "MOV32ri 1 | eax", VALUE),
        ("ADDRESS        | eax", "ADDRESS | ecx", VALUE),
    ];
    case(X86, table, &edits);
}

#[test]
fn rematerialisation_needs_unchanged_inputs_and_dead_flags() {
    let table = "
        bb.0:
        %0:gr64 = MOV64ri 5                         | delete
        %1:gr64 = LEA64r %0, 1, $noreg, 8, $noreg   | delete
        %2:gr32 = MOV32r0 implicit-def dead $eflags | delete
        %3:gr64 = MOV64ri 5                         | delete
        CMP32mi ADDRESS, 0, FLAGS
                                                    | remat 0 rax
                                                    | remat 1 rdi rax
        $rdi = COPY %1                              | delete
        $esi = COPY %2                              | delete
                                                    | quiet 2 esi
        $dl = SETCCr 4, implicit $eflags
        RET 0, $rdi, $esi, $dl";
    let edits = [
        ("quiet 2", "remat 2", VALUE),
        ("remat 0 rax", "remat 3 rax", VALUE),
        ("remat 0 rax", "remat 0 rcx", VALUE),
        ("%3:gr64", "%0:gr64", VALUE),
        ("| quiet 2 esi", "", VALUE),
        ("| quiet 2 esi", "| quiet 2 esi \n | remat 4", Some(Fault::Altered)),
    ];
    case(X86, table, &edits);
}

#[test]
fn memory_replaces_registers_only_as_the_target_allows() {
    let table = "
        bb.0:
        %0:gr64 = MOV64rm $rip, 1, $noreg, @g, $noreg :: (dereferenceable invariant load (s64)) | delete
        %1:gr64 = COPY $rdi                      | s0/8
        %1:gr64 = ADD64ri32 %1, 1, FLAGS         | s0/8 s0/8
        %2:gr64 = COPY %1                        | delete
        %3:gr32 = COPY %2.sub_32bit              | eax s0/8
        CMP32rr %3, %2.sub_32bit, FLAGS          | eax s0/8
                                                 | copy rcx s0/8 gr64
        CMP64rr %2, %0, FLAGS                    | rcx @0
        RET 0";
    let edits = [
        ("| s0/8 s0/8", "| s1/8 s1/8", VALUE),
        ("%1                        | delete", "%1 | s1/8 s0/8", Some(Fault::Fold)),
        ("FLAGS          | eax s0/8", "FLAGS | s0/8 s0/8", Some(Fault::Fold)),
        ("%1:gr64 = ADD64ri32 %1", "%1.sub_32bit:gr64 = ADD32ri %1.sub_32bit", Some(Fault::Fold)),
        ("RET 0", "%4:gr8 = COPY %2.sub_8bit_hi | al s0/8 \n RET 0", Some(Fault::Fold)),
        ("rcx @0", "rcx @1", Some(Fault::Fold)),
        ("%2, %0, FLAGS", "%2, %1, FLAGS", VALUE),
    ];
    case(X86, table, &edits);
}

#[test]
fn implicit_zero_extension_survives_only_wide_stores() {
    let table = "
        bb.0:
        %0:gr32 = MOV32rm ADDRESS                | eax
                                                 | copy s0/8 rax gr64
                                                 | copy rcx s0/8 gr64
        undef %1.sub_32bit:gr64 = COPY %0        | rcx ecx
                                                 | copy s1/8 rcx gr64
                                                 | copy rdx s1/8 gr64
        MOV64mr ADDRESS, %1                      | rdx
        undef %2.sub_32bit:gr64 = MOV32rm ADDRESS | rsi
                                                 | copy rdi rsi gr64
        MOV64mr ADDRESS, %2                      | rdi
        RET 0";
    let edits = [
        ("copy s0/8 rax gr64", "copy s0/8 eax gr32", VALUE),
        ("copy rcx s0/8 gr64", "copy ecx s0/8 gr32", None),
        ("copy s1/8 rcx gr64", "copy s1/8 ecx gr32", VALUE),
        ("copy rdi rsi gr64", "copy edi esi gr32", VALUE),
        ("| rcx ecx", "| delete", None),
    ];
    case(X86, table, &edits);
}

#[test]
fn lanes_are_followed_through_partial_copies() {
    let table = "
        bb.0:
        liveins: $s0, $s1, $r0
        %0:spr = COPY $s0                        | delete
        %1:spr = COPY $s1                        | delete
        undef %2.ssub_0:dpr_vfp2 = COPY %0       | delete
        %2.ssub_1:dpr_vfp2 = COPY %1             | delete
                                                 | copy s0/8 d0 dpr
                                                 | copy d3 s0/8 dpr
        %2.ssub_0:dpr_vfp2 = VLDRS $r0, 0, 14, $noreg | d3
        %3:spr = COPY %2.ssub_1                  | delete
        VSTRS %3, $r0, 0, 14, $noreg             | s7
        VSTRD %2, $r0, 0, 14, $noreg             | d3
        tBX_RET 14, $noreg";
    let edits = [
        ("| s7", "| s1", VALUE),
        ("| s7", "| s6", VALUE),
        ("COPY %1 ", "COPY %0 ", VALUE),
        ("copy s0/8 d0 dpr", "copy s0/8 s0 spr", VALUE),
        ("VSTRD %2, $r0, 0, 14, $noreg             | d3", "VSTRD %2, $r0, 0, 14, $noreg | d0", VALUE),
    ];
    case(THUMB, table, &edits);
}

#[test]
fn the_members_of_a_tuple_are_told_apart() {
    let table = "
        bb.0:
        liveins: $q8, $q9, $x0
        undef %0.qsub1:qq = COPY $q8             | q31_q0
        %0.qsub0:qq = COPY $q9                   | q31_q0
                                                 | copy s0/32 q31_q0 qq
                                                 | copy q7_q8 s0/32 qq
        %1:fpr64 = COPY %0.dsub1                 | delete
        %2:fpr128 = COPY %0.qsub0                | q2 s0/32
        STRDui %1, $x0, 0                        | d8
        STRQui %2, $x0, 1                        | q2
        RET_ReallyLR";
    let edits =
        [("| d8", "| d7", VALUE), ("| d8", "| d0", None), ("COPY %0.qsub0", "COPY %0.qsub1", Some(Fault::Fold))];
    case(AARCH64, table, &edits);
}

#[test]
fn the_low_halves_of_a_tuple_are_followed_through_half_saved_registers() {
    let table = "
        bb.0:
        liveins: $x19
        undef %0.dsub_dsub1:qq = LD2Twov8b $x19  | q8_q9
        %0:qq = LD2i8 %0, 1, $x19                | q8_q9 q8_q9
        %1:dd = COPY %0.dsub_dsub1               | delete
        BL &g, csr_aarch64_aapcs
        ST2Twov8b %1, $x19                       | d8_d9
        RET_ReallyLR";
    let edits = [
        ("d8_d9", "d9_d10", VALUE),
        ("ST2Twov8b %1, $x19                       | d8_d9", "ST2Twov16b %0, $x19 | q8_q9", VALUE),
    ];
    case(AARCH64, table, &edits);
    let unsaved = table.replace("q8_q9", "q7_q8").replace("d8_d9", "d7_d8");
    assert_eq!(verdict(AARCH64, &unsaved).err().map(|error| error.fault), VALUE);
}

#[test]
fn an_implicit_definition_of_a_part_keeps_the_rest() {
    let table = "
        bb.0:
        liveins: $q0, $x0
        %0:fpr128 = COPY $q0    | q0
        %0.dsub = IMPLICIT_DEF  | q0
        STRQui %0, $x0, 0       | q0
        RET_ReallyLR";
    case(AARCH64, table, &[("0       | q0", "0 | q1", VALUE)]);
}

#[test]
fn another_value_may_lie_in_the_dead_elements_of_a_tuple() {
    let table = "
        bb.0:
        liveins: $x0
        %0:qq = LD1Twov2d $x0                           | q0_q1
        undef %1.qsub0:qq = NOTv16i8 %0.qsub1           | q1_q2 q0_q1
        %1.qsub1:qq = NOTv16i8 %0.qsub0                 | q1_q2 q0_q1
        ST1Twov2d %1, $x0                               | q1_q2
        RET_ReallyLR";
    let edits = [
        ("q1_q2", "q0_q1", VALUE),
        ("%0.qsub0                 | q1_q2", "%0.qsub0 | q3_q4", VALUE),
        ("q1_q2", "q31_q0", None),
    ];
    case(AARCH64, table, &edits);
}

#[test]
fn a_chain_can_be_rebuilt_in_one_register() {
    let table = "
        bb.0:
        %0:gpr = LUI 74565         | delete
        %1:gpr = ADDI %0, 1656     | delete
        PseudoCALLIndirect $x6, csr_ilp32_lp64
                                   | remat 0 x10
                                   | remat 1 x10 x10
        $x10 = COPY %1             | delete
        PseudoRET implicit $x10";
    case(
        RISCV,
        table,
        &[("| remat 0 x10", "", VALUE), ("remat 0 x10", "remat 0 x11", VALUE), ("| remat 1 x10 x10", "", VALUE)],
    );
}

#[test]
fn values_of_different_sizes_can_take_turns_in_a_slot() {
    let table = "
        bb.0:
        liveins: $edi
        %0:gr32 = COPY $edi          | delete
                                     | copy s0/16 edi gr32
        CALL @g, MASK
                                     | copy ebx s0/16 gr32
        %1:vr128 = MOVUPSrm ADDRESS  | xmm0
                                     | copy s0/16 xmm0 vr128
        CALL @g, MASK
        $xmm0 = COPY %1              | s0/16
        $eax = COPY %0               | ebx
        RET 0, $eax, $xmm0";
    case(X86, table, &[("s0/16", "s0/8", Some(Fault::Slot)), ("%0               | ebx", "%0 | s0/16", VALUE)]);
}

#[test]
fn results_overlap_neither_each_other_nor_early_reads() {
    let table = "
        bb.0:
        liveins: $r0, $r1
        %0:rgpr = COPY $r0                                          | r0
        %1:rgpr = COPY $r1                                          | r1
        %2:rgpr, %3:rgpr = t2UMULL %0, %1, 14, $noreg               | r2 r3 r0 r1
        early-clobber %4:rgpr = t2STREX %2, %0, 0, 14, $noreg       | r1 r2 r0
        tBX_RET 14, $noreg";
    let overlap = Some(Fault::Overlap);
    case(
        THUMB,
        table,
        &[("r2 r3 r0", "r2 r2 r0", overlap), ("r1 r2 r0", "r2 r2 r0", overlap), ("r2 r3", "r2 r1", None)],
    );
}

#[test]
fn a_landing_pad_sees_the_state_just_after_the_call() {
    let table = "
        bb.0:
        successors: %bb.1, %bb.2
        %0:gr32 = MOV32rm ADDRESS          | ebx
                                           | copy s0/4 ebx gr32
        EH_LABEL <mcsymbol a>
        CALL @g, MASK
        EH_LABEL <mcsymbol b>
                                           | copy s1/4 ebx gr32
        JMP_1 %bb.1
        bb.1:
        RET 0
        bb.2 (landing-pad):
        liveins: $rax, $rdx
        EH_LABEL <mcsymbol c>
                                           | copy ecx s0/4 gr32
        MOV32mr ADDRESS, %0                | ecx
        RET 0, $rax";
    let edits = [
        ("ecx s0/4", "ecx s1/4", VALUE),
        ("ecx", "eax", VALUE),
        ("EH_LABEL <mcsymbol c>", "| copy ecx ebx gr32 \n EH_LABEL <mcsymbol c>", Some(Fault::Position)),
        ("RET 0, $rax", "RET 0, $rax \n | split 0 2", Some(Fault::Edge)),
    ];
    case(X86, table, &edits);
}

#[test]
fn a_slot_stays_taken_while_setjmp_may_return_again() {
    let table = "
        bb.0:
        successors: %bb.1, %bb.2
        %0:gr32 = MOV32ri 1                | s0/4
        CALL @setjmp, MASK, FLAGS
        JCC_1 %bb.2, 5, implicit $eflags
        bb.1:
        %1:gr32 = MOV32ri 2                | s1/4
        CALL @g, MASK
        %2:gr32 = MOV32ri 3                | s0/4
        RET 0
        bb.2:
        $eax = COPY %0                     | s0/4
        RET 0, $eax";
    let edits = [
        ("s1/4", "s0/4", Some(Fault::SecondReturn)),
        ("%1:gr32 = MOV32ri 2                | s1/4", "%0:gr32 = MOV32ri 2 | s0/4", None),
    ];
    case(X86, table, &edits);
    case(X86, &table.replace("@setjmp", "@g"), &[("s1/4", "s0/4", None)]);
}
