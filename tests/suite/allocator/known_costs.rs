//! One technique at a time, on functions small enough to work the cost out.

use overspill::allocator::{AllocError, Allocator};
use overspill::analysis::{Analyses, FrequencySource};
use overspill::cost::Cost;
use overspill::ir::Function;
use overspill::mir::Module;

use super::{params, score};

const CALL: &str = "CALL64pcrel32 &work, csr_64, implicit $rsp, implicit $ssp, implicit-def $rsp, implicit-def $ssp";
/// The nine caller-saved registers, so that nothing survives a call.
const NO_SAVED: (&str, &str) = ("registers.limit", "9");

pub fn function(target: &str, body: &str) -> Function {
    let lines: String = body
        .lines()
        .map(|line| format!("{}{}\n", if line.trim().starts_with("bb.") { "  " } else { "    " }, line.trim()))
        .collect();
    let text =
        format!("# target: {target}\n---\nname: f\nbody: |\n{}...\n", lines.replace("CALL\n", &format!("{CALL}\n")));
    Module::parse("test.mir", text).unwrap().function(0).unwrap().function
}

fn cost(body: &str, preset: &str, changes: &[(&str, &str)]) -> Cost {
    score(&mut Allocator::default(), &function("x86-64", body), &params(preset, changes)).1
}

#[track_caller]
fn assert_near(found: f64, expected: f64) {
    assert!((found - expected).abs() < 1e-3, "{found} is not {expected}");
}

/// One value across a call that is made once in 16 times.
pub const COLD_CALL: &str = "bb.0:
    successors: %bb.1(1), %bb.2(15)
    %0:gr64 = COPY $rdi
    TEST64rr %0, %0, implicit-def $eflags
    JCC_1 %bb.2, 4, implicit $eflags
    bb.1:
    CALL
    bb.2:
    $rdi = COPY %0
    RET 0, $rdi";

#[test]
fn greedy_saves_a_register_where_default_spills_on_the_cold_path() {
    let (greedy, default) = (cost(COLD_CALL, "greedy", &[]), cost(COLD_CALL, "default", &[("refine.frame", "false")]));
    assert_eq!((greedy.callee_saved, default.callee_saved), (1, 0));
    assert_near(default.total, (1.0 + 4.0) / 16.0);
}

#[test]
fn a_saved_register_takes_the_place_of_the_padding_that_a_call_needs_on_x86() {
    let cost = cost(COLD_CALL, "default", &[]);
    assert_eq!((cost.callee_saved, cost.copies), (1, 2));
    assert_near(cost.total, (5.0 + 2.0 * 0.2) / 16.0);
}

#[test]
fn region_splitting_keeps_spill_code_on_the_cold_path() {
    assert_near(cost(COLD_CALL, "greedy", &[NO_SAVED]).total, (1.0 + 4.0) / 16.0);
    let unsplit = [NO_SAVED, ("splitting.region", "false"), ("splitting.compact", "false")];
    assert!(cost(COLD_CALL, "greedy", &unsplit).total >= 5.0);
}

#[test]
fn a_dear_first_use_makes_greedy_split_instead_of_saving() {
    let cost = cost(COLD_CALL, "greedy", &[("callee_saved.first_use", "1.0")]);
    assert_eq!(cost.callee_saved, 0);
}

#[test]
fn one_store_serves_every_reload() {
    let read = "CALL\n MOV64mr %0, 1, $noreg, 0, $noreg, %0 :: (store (s64))\n";
    let cost = cost(&format!("bb.0:\n %0:gr64 = COPY $rdi\n {} RET 0", read.repeat(3)), "greedy", &[NO_SAVED]);
    assert_eq!((cost.spills, cost.reloads), (1, 3));
    assert_near(cost.total, 1.0 + 3.0 * 4.0);
}

#[test]
fn a_reload_is_folded_unless_that_is_turned_off() {
    let body = "bb.0:\n %0:gr64 = COPY $rdi\n CALL\n %1:gr64 = MOV64ri 7
        %1 = ADD64rr %1, %0, implicit-def dead $eflags\n $rax = COPY %1\n RET 0, $rax";
    assert_near(cost(body, "greedy", &[NO_SAVED]).total, 1.0 + 3.8);
    assert_near(cost(body, "greedy", &[NO_SAVED, ("spilling.fold", "false")]).total, 1.0 + 4.0);
}

#[test]
fn a_constant_moves_to_its_use_without_touching_live_flags() {
    let body = "bb.0:\n %0:gr32 = MOV32r0 implicit-def dead $eflags\n CALL
        %1:gr32 = MOV32ri 3\n TEST32rr %1, %1, implicit-def $eflags
        %1 = CMOV32rr %1, %0, 4, implicit $eflags\n $eax = COPY %1\n RET 0, $eax";
    assert_near(cost(body, "greedy", &[NO_SAVED]).total, 0.0);
    assert!(cost(body, "greedy", &[NO_SAVED, ("spilling.remat", "'off'")]).total > 4.0);
}

#[test]
fn an_address_is_rebuilt_from_a_base_that_is_in_a_register() {
    let body = "bb.0:\n %0:gr64 = COPY $rdi\n %1:gr64 = LEA64r %0, 1, $noreg, 64, $noreg
        MOV64mr %0, 1, $noreg, 0, $noreg, %0 :: (store (s64))\n CALL
        MOV64mr %0, 1, $noreg, 0, $noreg, %0 :: (store (s64))
        MOV64mr %0, 1, $noreg, 8, $noreg, %1 :: (store (s64))\n RET 0";
    assert_eq!(cost(body, "default", &[NO_SAVED]).reloads, 1);
    assert_eq!(cost(body, "default", &[NO_SAVED, ("spilling.remat", "'off'")]).reloads, 2);
}

#[test]
fn a_value_may_stay_in_the_fixed_register_that_it_was_copied_to() {
    let body =
        "bb.0:\n %0:gr64 = COPY $rdi\n $rdi = COPY %0\n $rsi = LEA64r %0, 1, $noreg, 8, $noreg\n RET 0, $rdi, $rsi";
    assert_near(cost(body, "greedy", &[]).total, 0.0);
}

#[test]
fn values_that_are_never_live_together_share_a_slot() {
    let trip = |value| format!("%{value}:gr64 = COPY $rax\n CALL\n $rax = COPY %{value}\n");
    let function = function("x86-64", &format!("bb.0:\n {}{} RET 0, $rax", trip(0), trip(1)));
    let slots = |share| {
        let params = params("greedy", &[NO_SAVED, ("spilling.share_slots", share)]);
        score(&mut Allocator::default(), &function, &params).0.allocation.slots.len()
    };
    assert_eq!((slots("true"), slots("false")), (1, 2));
}

#[test]
fn an_instruction_with_too_many_operands_is_named() {
    let defs: String = (0..4).map(|value| format!("%{value}:gr64 = MOV64rm $rsp, 1, $noreg, 0, $noreg\n")).collect();
    let function =
        function("x86-64", &format!("bb.0:\n {defs} RET 0, implicit %0, implicit %1, implicit %2, implicit %3"));
    let analyses = Analyses::new(&function, FrequencySource::Probabilities);
    let outcome = Allocator::default().allocate(&function, &analyses, &params("greedy", &[("registers.limit", "3")]));
    assert!(matches!(outcome, Err(AllocError::OutOfRegisters { inst, .. }) if inst.0 == 4), "{outcome:?}");
}

#[test]
fn greedy_splits_around_a_hint_that_names_part_of_the_value() {
    let body = COLD_CALL.replace("COPY $rdi", "MOV64rm $rdi, 1, $noreg, 0, $noreg");
    let cost =
        cost(&body.replace("$rdi = COPY %0", "$eax = COPY %0.sub_32bit").replace("0, $rdi", "0, $eax"), "greedy", &[]);
    // The value is in $rax but for the cold call, so the saves and both moves run one time in 16.
    assert_near(cost.total, (5.0 + 2.0 * 0.2) / 16.0);
}
