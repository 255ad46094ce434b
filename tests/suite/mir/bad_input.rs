//! Each kind of bad input gets a message with its line and its cause.

use overspill::mir::Module;

use super::{file, open};

const PRINTED: &str = include_str!("../../fixtures/mir/printed-x86-64.mir");

#[test]
fn a_bad_line_is_named() {
    let cases = [
        ("%1:gr32 = PHI %0, %bb.0", "still in SSA form", "PHI"),
        ("%1:_(s32) = G_CONSTANT i32 1", "still in SSA form", "G_CONSTANT"),
        ("%1:gr32 = NOT32r %0:gr32", "still in SSA form", "tied operands of NOT32r"),
        ("%1:gr32 = FROB", "unknown opcode", "FROB"),
        ("%1:gr33 = MOV32ri 1", "unknown class", "gr33"),
        ("$foo = MOV32ri 1", "unknown register", "$foo"),
        ("%1.half:gr32 = MOV32ri 1", "unknown sub-register", "half"),
        ("CALL64pcrel32 &g, csr_none_such", "unknown call mask", "csr_none_such"),
        ("%1 = MOV32ri 1", "malformed MIR", "%1 has no class"),
        ("%1:gr32 = COPY %1:gr64", "malformed MIR", "both `gr32` and `gr64`"),
        ("%1:gr32 = COPY %2.sub_32bit:gr8", "malformed MIR", "no part sub_32bit"),
        ("%1:gr32 = COPY", "malformed MIR", "a source register"),
        ("%1:gr32 MOV32ri 1", "malformed MIR", "expected `=`"),
        ("%1:gr32 = MOV32ri 1,", "malformed MIR", "expected an operand"),
        ("%1:gr32 = ADD32rr %1 %1", "malformed MIR", "expected a comma"),
        ("JMP_1 %bb.4", "malformed MIR", "%bb.4 is not defined"),
        ("successors: %bb.0(x)", "malformed MIR", "expected a successor"),
        ("bb.0:", "malformed MIR", "defined twice"),
        ("; frequency: NaN", "malformed MIR", "not a finite number"),
        (&format!("RET 0{}", ", implicit $eax".repeat(1024)), "too many operands", "at most 1024"),
        ("}", "malformed MIR", "closes no bundle"),
    ];
    for (line, reason, detail) in cases {
        let error = open(&file("x86-64", "", &format!("bb.0:\n {line}"))).function(0).unwrap_err();
        assert_eq!((error.line, error.reason.as_str()), (6, reason), "{error}");
        assert!(error.to_string().starts_with("test.mir:6: function f: ") && error.detail.contains(detail), "{error}");
    }
}

#[test]
fn one_bad_function_does_not_stop_the_rest() {
    let function = |name, line| format!("---\nname: {name}\nbody: |\n  bb.0:\n    {line}\n...\n");
    let module =
        open(&["# target: x86-64\n", &function("a", "RET 0"), &function("b", "?"), &function("c", "RET 0")].concat());
    let lines: Vec<_> = (0..3).map(|index| module.function(index).err().map(|error| error.line)).collect();
    assert_eq!(lines, [None, Some(12), None]);
}

#[test]
fn other_arm_modes_are_refused_by_name() {
    for (triple, line, mode) in [
        ("thumb-none-eabi", "tBX_RET 14, $noreg", "Thumb-1"),
        ("armv7a-linux-gnueabihf", "BX_RET 14, $noreg", "ARM mode"),
    ] {
        let error = open(&file(triple, "", &format!("bb.0:\n {line}"))).function(0).unwrap_err();
        assert!(error.reason.contains(mode), "{error}");
    }
}

#[test]
fn allocated_and_unallocated_code_are_told_apart() {
    let allocated = open(&file("x86-64", "", "bb.0:\n renamable $eax = MOV32ri 1"));
    assert_eq!(allocated.function(0).unwrap_err().reason, "already allocated");
    assert_eq!(open(PRINTED).allocated(0).unwrap_err().reason, "not allocated");
    let needs_nothing = open(&file("x86-64", "noVRegs: true\n", "bb.0:\n RET 0"));
    assert!(needs_nothing.function(0).is_ok() && needs_nothing.allocated(0).is_ok());
}

#[test]
fn a_bad_file_is_named() {
    let function = "---\nname: f\nbody: |\n  bb.0:\n    %0:gpr = ADDI $x0, 1\n...\n";
    let cases = [
        (String::new(), "not MIR", "no document"),
        ("int main() {}\n".to_owned(), "not MIR", "no document"),
        (format!("# RUN: llc -mtriple=mips64-linux\n{function}"), "unknown target", "mips64-linux"),
        (function.to_owned(), "unknown target", "riscv32, riscv64"),
        ("# target: x86-64\n---\nalignment: 1\n...\n".to_owned(), "malformed MIR", "no `name:`"),
        (PRINTED.repeat(2), "malformed MIR", "second IR module"),
    ];
    for (text, reason, cause) in cases {
        let error = Module::parse("test.mir", text).unwrap_err();
        assert!(error.reason == reason && error.cause.contains(cause), "{error}");
    }
    assert!(Module::read("no such file.mir").unwrap_err().to_string().starts_with("no such file.mir: "));
}

#[test]
fn a_printed_file_cut_inside_a_document_is_truncated() {
    let after_ir = PRINTED.find("\n...\n").unwrap() + 4;
    for length in (5..PRINTED.len() - 1).step_by(7).filter(|length| !(after_ir..after_ir + 2).contains(length)) {
        let error = Module::parse("test.mir", PRINTED[..length].to_owned()).unwrap_err();
        assert!(error.cause.contains("truncated"), "{length}: {error}");
    }
}
