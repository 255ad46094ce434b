//! What the reader makes of well-formed input.

use overspill::ir::{Block, EdgeKind, InstFlags, InstId, Operand, OperandFlags, Place, Slot, Value};
use overspill::mir::Parsed;

use super::{file, first_function, open, x86};

const PRINTED: &str = include_str!("../../fixtures/mir/printed-x86-64.mir");

fn operands(parsed: &Parsed, inst: usize) -> &[Operand] {
    parsed.function.code.operands_of(&parsed.function.code.insts[inst])
}

fn class_name(parsed: &Parsed, operand: &Operand) -> &'static str {
    parsed.function.machine.target().class(operand.class.unwrap()).name
}

fn edges(parsed: &Parsed) -> Vec<(u32, u32, u32, EdgeKind)> {
    parsed.function.cfg.edges().iter().map(|edge| (edge.from.0, edge.to.0, edge.weight, edge.kind)).collect()
}

fn is_reserved(parsed: &Parsed, name: &str) -> bool {
    let machine = &parsed.function.machine;
    machine.is_reserved(machine.target().reg_by_name(name).unwrap())
}

#[test]
fn printed_mir_is_read_without_its_debug_instructions() {
    let module = open(PRINTED);
    assert_eq!((module.target().name(), module.len(), module.name(0)), ("x86-64", 1, "sum"));
    let parsed = module.function(0).unwrap();
    let body = PRINTED.split_once("\nbody:").unwrap().1.lines().skip(1).filter(|line| line.starts_with("    "));
    let is_real = |line: &&str| !["DBG_", "successors:", "liveins:"].iter().any(|other| line.starts_with(other));
    let expected: Vec<_> = body.map(str::trim).filter(is_real).collect();
    let found: Vec<_> = (0..parsed.function.code.insts.len()).map(|inst| parsed.inst_text(InstId::new(inst))).collect();
    assert_eq!(found, expected);
    assert_eq!(parsed.function.calls[0].callee.as_deref(), Some("work"));
    assert!(parsed.has_exact_definition());
}

#[test]
fn the_way_a_file_was_saved_changes_nothing() {
    let clean = first_function(PRINTED).function;
    let saved = [
        PRINTED.replace('\n', "\r\n"),
        PRINTED.replace('\n', "\r"),
        format!("\u{feff}{PRINTED}"),
        PRINTED.replace('\n', " \t\n"),
        PRINTED.replace("\n    ", "\n\t"),
        PRINTED.replace("\n", "\n\n"),
        PRINTED.trim_end().to_owned(),
    ];
    for text in saved {
        let function = first_function(&text).function;
        assert_eq!((&function.code, &function.cfg, &function.values), (&clean.code, &clean.cfg, &clean.values));
        assert_eq!(function.machine.id(), clean.machine.id());
    }
}

#[test]
fn values_are_numbered_by_their_numbers_then_as_met() {
    let header = "registers:\n- {id: 9, class: gr32}\n- {id: 3, class: gr8}\n";
    let body = "bb.0:\n %sum:gr32 = MOV32ri 1 ; one\n %4000000000:gr32 = COPY %9\n %2:gr32 = COPY %sum\n RET 0";
    let parsed = first_function(&file("x86-64", header, body));
    let names: Vec<_> = (0..parsed.function.values.len()).map(|value| parsed.value_name(Value::new(value))).collect();
    assert_eq!(names, ["%2", "%9", "%4000000000", "%sum"]);
}

#[test]
fn the_target_comes_from_a_comment_or_from_the_code() {
    let cases = [
        ("# RUN: llc -mtriple=thumbv7m-none-eabi -o - %s\n", "%0:gpr = COPY $r0", "thumb2"),
        ("# RUN: llc --mtriple riscv32 %s\n", "%0:gpr = COPY $x10", "riscv32"),
        ("# target: i686-linux-gnu\n", "%0:gr32 = MOV32ri 1", "i386"),
        ("", "%0:gr32 = MOV32ri 1", "x86-64"),
        ("", "%0:gr32 = COPY $esp", "i386"),
        ("", "%0:rgpr = t2MOVi 0, 14, $noreg, $noreg", "thumb2"),
        ("", "%0:gpr64 = COPY $x0", "aarch64"),
        ("", "%0:gpr = LD $x10, 0", "riscv64"),
    ];
    for (comment, instruction, target) in cases {
        let module = open(&format!("{comment}---\nname: f\nbody: |\n  bb.0:\n    {instruction}\n...\n"));
        assert_eq!(module.target().name(), target, "{instruction}");
        assert_eq!(module.function(0).unwrap().function.values.len(), 1);
    }
}

#[test]
fn omitted_successors_and_live_ins_are_inferred() {
    let parsed = x86("
bb.0.entry:
  TEST32rr $edi, $edi, implicit-def $eflags
  JCC_1 %bb.7.exit, 4, implicit $eflags
bb.3:
  successors: %bb.7(3), %bb.3(0x4), %bb.7(5)
  JCC_1 %bb.3, 5, implicit $eflags
bb.7.exit:
  RET 0");
    let direct = EdgeKind::Splittable;
    assert_eq!(edges(&parsed), [(0, 2, 1, direct), (0, 1, 1, direct), (1, 2, 8, direct), (1, 1, 4, direct)]);
    assert_eq!(parsed.block_label(Block(2)), "bb.7.exit");
    let target = parsed.function.machine.target();
    let units = |name| target.units(target.reg_by_name(name).unwrap());
    assert_eq!(parsed.function.live_ins, [units("edi"), units("eflags"), Default::default()]);
}

#[test]
fn tables_landing_pads_and_asm_goto_cannot_be_split() {
    let header = "jumpTable:\n  kind: block-address\n  entries:\n    - id: 0\n      blocks: [ '%bb.1', '%bb.2' ]\n";
    let body = "
bb.0:
  %0:gr64_nosp = COPY $rdi
  JMP64m $noreg, 8, %0, %jump-table.0, $noreg
bb.1:
  successors: %bb.2, %bb.3
  CALL64pcrel32 &g, csr_64, implicit $rsp
  EH_LABEL <mcsymbol >
bb.2:
  INLINEASM_BR &\"jmp $0, ; \", 1, 13, %bb.1
  JMP_1 %bb.2
bb.3 (landing-pad):
  EH_LABEL <mcsymbol >
  RET 0";
    let parsed = first_function(&file("x86-64", header, body));
    let kinds: Vec<_> = edges(&parsed).into_iter().map(|(from, to, _, kind)| (from, to, kind)).collect();
    use EdgeKind::{Early, Rigid, Splittable};
    let expected = [(0, 1, Rigid), (0, 2, Rigid), (1, 2, Splittable), (1, 3, Early), (2, 1, Early), (2, 2, Splittable)];
    assert_eq!(kinds, expected);
    let having = |flag| (0..8).filter(|&inst| parsed.function.code.insts[inst].is(flag)).collect::<Vec<usize>>();
    assert_eq!((having(InstFlags::EARLY_EXIT), having(InstFlags::LEADING)), (vec![2, 4], vec![6]));
}

#[test]
fn stated_frequencies_are_kept() {
    let parsed = x86("bb.0: ; frequency: 1\nbb.1:\n  ; frequency: 2.5e3\n  RET 0");
    assert_eq!(parsed.function.stated_frequencies, Some(vec![1.0, 2500.0]));
}

#[test]
fn operands_carry_their_own_constraints() {
    let parsed = x86("
bb.0:
  %0:gr64_nosp = COPY $rdi
  %1:gr64 = LEA64r %0, 1, %0, 0, $noreg
  %1:gr64 = ADD64rr %1, undef %0, implicit-def dead $eflags
  INLINEASM &\"\", 1, 11 /* regdef-ec:GR64_ABCD */, def early-clobber %2:gr64_abcd, 10, def %0, 2147549193, %0(tied-def 5)
  %1.sub_8bit = COPY %2.sub_8bit_hi");
    assert_eq!(class_name(&parsed, &operands(&parsed, 0)[0]), "gr64");
    let address = operands(&parsed, 1);
    assert_eq!((class_name(&parsed, &address[1]), address[1].position), ("gr64", 1));
    assert_eq!((class_name(&parsed, &address[2]), address[2].position), ("gr64_nosp", 3));
    let flags = |inst| operands(&parsed, inst).iter().map(|operand| operand.flags).collect::<Vec<_>>();
    let (def, tied) = (OperandFlags::DEF, OperandFlags::TIED);
    assert_eq!(flags(2), [def | tied, tied, OperandFlags::UNDEF, def | OperandFlags::IMPLICIT]);
    assert_eq!(flags(3), [def | OperandFlags::EARLY, def | tied, tied]);
    assert_eq!(class_name(&parsed, &operands(&parsed, 3)[0]), "gr64_abcd");
    assert!(operands(&parsed, 4)[0].reads());
}

#[test]
fn only_repeatable_instructions_are_pure() {
    let (pure, remat, foldable) = (InstFlags::PURE, InstFlags::REMAT, InstFlags::FOLDABLE_LOAD);
    let none = InstFlags::empty();
    let cases = [
        ("%1:gr32 = MOV32r0 implicit-def dead $eflags", pure | remat),
        ("%1:gr32 = MOV32r0 implicit-def $eflags", none),
        ("undef %1.sub_32bit:gr64 = MOV32ri 7", pure | remat),
        ("%1.sub_32bit:gr64 = MOV32ri 7", none),
        ("%1:gr32 = MOVZX32rr8 %0.sub_8bit:gr64", pure),
        ("%1:gr64 = LEA64r $rsp, 1, $noreg, 0, $noreg", none),
        ("%1:gr64 = NOT64r %1", none),
        ("%1:gr64 = COPY %0:gr64", none),
        ("%1:gr64 = MOV64ri 1, pre-instr-symbol <mcsymbol .Lhere>", none),
        ("%1:gr64 = MOV64rm %0:gr64, 1, $noreg, 0, $noreg :: (load (s64))", none),
        ("%1:gr64 = MOV64rm $rip, 1, $noreg, &g, $noreg", none),
        (
            "%1:fr64 = MOVSDrm_alt $rip, 1, $noreg, %const.0, $noreg :: (load (s64) from constant-pool)",
            pure | remat | foldable,
        ),
        ("%1:vr128 = MOVSDrm $rip, 1, $noreg, %const.0, $noreg :: (load (s64) from constant-pool)", pure | remat),
        (
            "%1:gr64 = MOV64rm %fixed-stack.0, 1, $noreg, 0, $noreg :: (load (s64) from %fixed-stack.0)",
            pure | remat | foldable,
        ),
        ("%1:gr64 = MOV64rm %fixed-stack.1, 1, $noreg, 0, $noreg :: (load (s64) from %fixed-stack.1)", none),
    ];
    let header = "fixedStack:\n  - { id: 0, size: 8, isImmutable: true }\n  - { id: 1, offset: 8, size: 8 }\n";
    for (instruction, expected) in cases {
        let parsed = first_function(&file("x86-64", header, &format!("bb.0:\n {instruction}")));
        assert_eq!(parsed.function.code.insts[0].flags & (pure | remat | foldable), expected, "{instruction}");
    }
}

#[test]
fn subreg_to_reg_is_a_partial_copy() {
    let parsed = x86("bb.0:\n %1:gr64 = SUBREG_TO_REG 0, killed %0:gr32, %subreg.sub_32bit");
    let result = operands(&parsed, 0)[0];
    assert!(parsed.function.code.insts[0].is(InstFlags::COPY) && !result.reads());
    assert_eq!(parsed.function.machine.target().sub_index(result.sub).name, "sub_32bit");
}

#[test]
fn attributes_and_the_frame_decide_the_machine() {
    let module = |attributes: &str, header: &str| {
        first_function(&format!(
            "--- |\n  target triple = \"x86_64-linux-gnu\"\n  define weak dso_local void @\"a\\22b\"() #0 {{\n    ret void\n  }}\n  \
             declare i32 @again() #1\n  attributes #0 = {{ {attributes} }}\n  attributes #1 = {{ returns_twice }}\n...\n\
             ---\nname: 'a\"b'\n{header}body: |\n  bb.0:\n    CALL64pcrel32 @again, CustomRegMask($bh,$bl,$bx,$ebx,$hbx,$rbx)\n...\n"
        ))
    };
    let plain = module("nounwind", "");
    assert!(!is_reserved(&plain, "rbp") && !plain.function.optimises_size() && !plain.has_exact_definition());
    assert!(is_reserved(&module("\"frame-pointer\"=\"all\"", ""), "rbp"));
    assert!(is_reserved(&module("", "stack:\n  - { id: 0, type: variable-sized }\n"), "rbp"));
    assert!(module("minsize", "").function.optimises_size());

    let (call, target) = (&plain.function.calls[0], plain.function.machine.target());
    let is_clobbered = |name| call.clobbers.overlaps(target.units(target.reg_by_name(name).unwrap()));
    assert!(call.returns_twice && is_clobbered("r12") && !is_clobbered("rbx"));
    let own_list = module("", "calleeSavedRegisters: [ '$rsi',\n    '$rdi' ]\n");
    assert_eq!(own_list.function.machine.callee_saved(), ["rsi", "rdi"].map(|name| target.reg_by_name(name).unwrap()));
}

#[test]
fn every_call_that_may_return_twice_is_marked() {
    let marks = |header, callees: [&str; 2]| {
        let body =
            callees.iter().fold("bb.0:".to_owned(), |body, callee| format!("{body}\n CALL64pcrel32 &{callee}, csr_64"));
        first_function(&file("x86-64", header, &body))
            .function
            .calls
            .iter()
            .map(|call| call.returns_twice)
            .collect::<Vec<_>>()
    };
    assert_eq!(marks("", ["_setjmp", "puts"]), [true, false]);
    assert_eq!(marks("exposesReturnsTwice: true\n", ["fork_like", "puts"]), [true, true]);
}

#[test]
fn an_older_llvms_opcodes_keep_their_declared_classes_and_ties() {
    let parsed = first_function(&file("x86-64", "hasEHCatchret: false\n", "bb.0:\n %0:gr32_abcd = RETIRED %0, 1"));
    assert!(operands(&parsed, 0).iter().all(|operand| operand.flags.contains(OperandFlags::TIED)));
    assert_eq!(class_name(&parsed, &operands(&parsed, 0)[0]), "gr32_abcd");
}

#[test]
fn another_allocators_output_names_its_slots() {
    let header = "stack:\n  - { id: 0, size: 4 }\n  - { id: 5, type: spill-slot, size: 4, alignment: 4 }\n";
    let body = "
bb.0:
  MOV32mr %stack.5, 1, $noreg, 0, $noreg, killed renamable $edi :: (store (s32) into %stack.5)
  renamable $eax = MOV32rm %stack.5, 1, $noreg, 0, $noreg :: (load (s32) from %stack.5)
  INC32m %stack.5, 1, $noreg, 0, $noreg, implicit-def $eflags :: (store (s32) into %stack.5), (load (s32) from %stack.5)
  renamable $eax = MOV32rm %stack.0, 1, $noreg, 0, $noreg :: (load (s32) from %stack.0)";
    let allocated = open(&file("x86-64", header, body)).allocated(0).unwrap();
    let code = &allocated.function.code;
    let shape = |inst: usize| {
        let slot = |operand: &Operand| (operand.place == Place::Slot(Slot(0))).then_some(operand.writes());
        (code.insts[inst].is(InstFlags::COPY), code.operands_of(&code.insts[inst]).iter().map(slot).collect::<Vec<_>>())
    };
    assert_eq!(allocated.slots.len(), 1);
    assert_eq!(shape(0), (true, vec![Some(true), None]));
    assert_eq!(shape(1), (true, vec![None, Some(false)]));
    assert_eq!(shape(2), (false, vec![Some(true), Some(false), None]));
    assert_eq!(shape(3), (false, vec![None]));
}

#[test]
fn a_class_may_stand_apart_from_its_register() {
    let code = |declaration: &str| {
        let body = format!(
            "bb.0:\n {declaration} = COPY $x0\n STRXui %0, $x1, 0 :: (store (s64))\n STRXui %0 :: (store (s64))"
        );
        first_function(&file("aarch64", "", &body)).function.code
    };
    for declaration in ["%0 : gpr64", "%0: gpr64", "%0 :gpr64"] {
        assert_eq!(code(declaration), code("%0:gpr64"), "{declaration}");
    }
}
