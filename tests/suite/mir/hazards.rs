//! Functions that llc cannot resume are recognised, and their harmless neighbours are not.

use super::{file, first_function};

fn hazard(target: &str, header: &str, body: &str) -> Option<&'static str> {
    first_function(&file(target, header, &format!("bb.0:\n{body}"))).resume_hazard().map(|hazard| hazard.name)
}

#[test]
fn each_trap_is_seen() {
    let below = "fixedStack:\n  - { id: 0, offset: -8, size: 8 }\n";
    let pool = "constants:\n  - id: 0\n    value: 'x(tpoff)'\n    isTargetSpecific: true\n";
    let table = "jumpTable:\n  kind: label-difference32\n  entries:\n    - id: 0\n      blocks: [ '%bb.0' ]\n";
    let cases = [
        ("aarch64", table, " INLINEASM &nop, 1", Some("jump table beside assembly")),
        ("aarch64", below, " RET_ReallyLR", Some("argument save area")),
        ("x86-64", "", " PUSH64r undef $rax, implicit-def $rsp, implicit $rsp", Some("pushed arguments")),
        ("x86-64", "", " EH_LABEL <mcsymbol >", Some("landing pad")),
        ("x86-64", "", " INLINEASM_BR &nop, 1, 13, %bb.0", Some("asm goto")),
        ("x86-64", "", " ANNOTATION_LABEL <mcsymbol >", Some("nameless label")),
        ("x86-64", below, " RET 0", None),
        ("thumb2", below, " tBX_RET 14, $noreg", Some("argument save area")),
        ("thumb2", pool, " tBX_RET 14, $noreg", Some("target-specific constant pool entry")),
        ("riscv64", below, " PseudoRET", None),
    ];
    for (target, header, body, expected) in cases {
        assert_eq!(hazard(target, header, body), expected, "{target}: {body}");
    }
}

#[test]
fn a_local_stack_block_matters_only_if_an_access_leaves_its_object() {
    let placed = "stack:\n  - { id: 0, size: 16, local-offset: -32 }\n  - { id: 1, size: 16, local-offset: -16 }\n";
    let with = |frame: &str, access: &str| {
        hazard("aarch64", frame, &format!(" %0:gpr64sp = ADDXri %stack.0, 4, 0\n %1:gpr64common = COPY %0\n {access}"))
    };
    let beyond = "%2:gpr32 = LDRWui %1, 3 :: (load (s32))";
    assert_eq!(with(placed, beyond), Some("local stack block"));
    assert_eq!(with(placed, "%2:gpr32 = LDRWui %1, 2 :: (load (s32))"), None);
    assert_eq!(with(placed, "%2:gpr32 = LDURWi %1, 3 :: (load (s32))"), None);
    assert_eq!(with(placed, "STRXui %1, %stack.1, 1 :: (store (s64))"), None);
    assert_eq!(with(&placed.replace("local-offset", "offset"), beyond), None);
}
