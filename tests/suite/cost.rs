//! The cost model on allocations whose price is known.

use overspill::allocator::{Allocator, Params};
use overspill::analysis::{Analyses, FlowAnalysis, Frequencies, FrequencySource};
use overspill::cost::{self, Cost, Weights};
use overspill::generate::{Generator, Recipe};
use overspill::index::Span;
use overspill::ir::{Code, EdgeId, Function};
use overspill::mir::{self, Module};

const RELOAD: &str = "$rcx = MOV64rm %stack.0, 1, $noreg, 0, $noreg :: (load (s64) from %stack.0)";
const SPILL: &str = "MOV64mr %stack.0, 1, $noreg, 0, $noreg, $rcx :: (store (s64) into %stack.0)";
const ADD: &str = "$rax = ADD64rr $rax, $rcx, implicit-def dead $eflags";

/// A function whose loop holds `lines` and turns eight times.
fn function(header: &str, lines: &[&str]) -> Function {
    let lines = lines.join("\n    ");
    let text = format!(
        "# target: x86-64\n---\nname: f\n{header}\nstack:\n  - {{ id: 0, type: spill-slot, size: 8, alignment: 8 }}\n\
         body: |\n  bb.0:\n    successors: %bb.1\n  bb.1:\n    successors: %bb.1(7), %bb.2(1)\n    {lines}\n    \
         JCC_1 %bb.1, 5, implicit undef $eflags\n  bb.2:\n    RET 0\n...\n"
    );
    Module::parse("test.mir", text).unwrap().allocated(0).unwrap().function
}

fn frequencies(function: &Function) -> Frequencies {
    FlowAnalysis::new(function, FrequencySource::Probabilities).frequencies
}

#[track_caller]
fn assert_close(found: f64, expected: f64) {
    assert!((found - expected).abs() <= 1e-9 * expected.abs().max(1.0), "{found}, not {expected}");
}

#[track_caller]
fn measure(before: &Function, after: &Code, split_edges: &[EdgeId], weights: &Weights) -> Cost {
    let cost = cost::measure(before, after, split_edges, &frequencies(before), weights);
    let blocks = cost::by_block(before, after, split_edges, &frequencies(before), weights);
    assert_close(cost.parts.values().iter().sum(), cost.total);
    assert_close(blocks.iter().sum::<f64>().max(0.0), cost.bare);
    cost
}

#[track_caller]
fn change(before: &[&str], after: &[&str], expected: f64) -> Cost {
    let cost = measure(&function("", before), &function("", after).code, &[], &Weights::default());
    assert_close(cost.total, expected);
    cost
}

#[test]
fn a_copy_out_of_a_saved_register_takes_the_frame_with_it_when_it_sinks() {
    let save_block = |last_use: &str| {
        let text = format!(
            "# target: x86-64\n---\nname: f\nbody: |\n  bb.0:\n    JCC_1 %bb.3, 5, implicit undef $eflags\n  \
             bb.1:\n    $rbx = MOV64ri 1\n    CALL64pcrel32 &g, csr_64\n    $rax = {last_use}\n    \
             JCC_1 %bb.3, 5, implicit undef $eflags\n  bb.2:\n    RET 0, $rax\n  bb.3:\n    RET 0\n...\n"
        );
        let function = Module::parse("test.mir", text).unwrap().allocated(0).unwrap().function;
        cost::save_point(&function, &function.code, &[], &frequencies(&function)).save.0
    };
    assert_eq!((save_block("MOV64rr $rbx"), save_block("COPY $rbx")), (1, 0));
}

#[test]
fn each_kind_of_work_has_its_price() {
    let cost = change(&[], &[RELOAD, RELOAD, SPILL, "$rax = COPY $rcx", "$edx = MOV32ri 1"], 8.0 * 9.4);
    assert_eq!((cost.reloads, cost.spills, cost.copies, cost.remats, cost.folds), (2, 1, 1, 1, 0));
    cost.parts.values().into_iter().zip([64.0, 8.0, 1.6, 1.6, 0.0, 0.0]).for_each(|(a, b)| assert_close(a, b));
    assert!(cost.uses_slots && !cost.clamped);
}

#[test]
fn markers_and_identity_copies_are_free_but_the_inputs_copies_are_not() {
    assert!(!change(&[], &["$rbx = IMPLICIT_DEF", "$eax = KILL $rax", "$rax = COPY $rax"], 0.0).uses_slots);
    change(&["$rax = COPY $rcx"], &["$rax = COPY $rcx"], 1.6);
    change(&["$rax = COPY $rcx"], &[], 0.0);
    let widening = "$rax = SUBREG_TO_REG 0, $ecx, %subreg.sub_32bit";
    change(&[widening], &[widening], 0.0);
}

#[test]
fn folding_saves_the_instruction() {
    let address = "%stack.0, 1, $noreg, 0, $noreg";
    let load = format!("$rax = ADD64rm $rax, {address}, implicit-def dead $eflags :: (load (s64) from %stack.0)");
    let cost = change(&[ADD], &[&load], 8.0 * 3.8);
    assert_eq!((cost.reloads, cost.spills, cost.folds, cost.remats), (1, 0, 1, 0));
    let accesses = "(store (s64) into %stack.0), (load (s64) from %stack.0)";
    let cost =
        change(&[ADD], &[&format!("ADD64mr {address}, $rcx, implicit-def dead $eflags :: {accesses}")], 8.0 * 4.6);
    assert_eq!((cost.reloads, cost.spills, cost.folds), (1, 1, 1));
}

#[test]
fn deleted_work_earns_credit_down_to_zero() {
    assert_close(change(&[ADD], &[SPILL], 8.0 * 0.8).parts.credit, -1.6);
    let cost = change(&[ADD, ADD], &["$rax = COPY $rcx"], 0.0);
    assert!(cost.clamped);
    assert_close(cost.parts.credit, -1.6);
}

#[test]
fn a_callee_saved_register_is_charged_once_unless_the_input_writes_it() {
    let (before, after) = (["$eax = MOV32ri 1"; 3], ["$ebx = MOV32ri 1", "$bl = MOV8ri 1", "$ebp = MOV32ri 1"]);
    let cost = change(&before, &after, 10.0);
    assert_eq!((cost.callee_saved, cost.bare), (2, 0.0));
    change(&["$bh = MOV8ri 1"; 3], &after, 5.0);

    let own_list = "calleeSavedRegisters: [ '$rbp', '$xmm8' ]";
    let (before, after) = (function(own_list, &[]), function(own_list, &[after[0], after[2], "$xmm8 = V_SET0"]));
    let saved = |own_convention| measure(&before, &after.code, &[], &Weights { own_convention, ..Weights::default() });
    assert_eq!((saved(false).callee_saved, saved(true).callee_saved), (1, 2));
}

#[test]
fn a_split_edge_runs_at_its_own_frequency_and_pays_for_a_jump() {
    let mut before = function("", &[]);
    let mut after = function("", &[SPILL]).code;
    after.blocks[1].start += 1;
    after.blocks.push(Span::new(0, 1));
    let back_edge = [EdgeId(1)];
    assert_close(measure(&before, &after, &back_edge, &Weights::default()).total, 7.0 * 1.2);

    let frequencies = frequencies(&before);
    let executed = |before: &Function| cost::executed(before, &after, &back_edge, &frequencies);
    assert_eq!(executed(&before), None);
    before.measured_counts = Some(vec![3, 100, 3]);
    assert_eq!(executed(&before).map(|it| (it.spills, it.reloads, it.copies)), Some((97, 0, 0)));
    before.measured_edge_counts = Some(vec![3, 96, 3]);
    assert_eq!(executed(&before).unwrap().spills, 96);
}

#[test]
fn executed_counts_include_the_frame_and_tell_chained_reloads() {
    let executed = |lines: &[&str]| {
        let before = Function { measured_counts: Some(vec![3, 100, 3]), ..function("", &[ADD]) };
        cost::executed(&before, &function("", lines).code, &[], &frequencies(&before)).unwrap()
    };
    let plain = executed(&[ADD]);
    assert_eq!((plain.instructions, plain.accesses()), (2 * 100 + 3, 0));
    // Each call also pushes and pops rbx, and moves the stack pointer twice.
    let spilled = executed(&[RELOAD, ADD, "$ebx = MOV32ri 1"]);
    assert_eq!((spilled.instructions, spilled.reads, spilled.writes), (4 * 100 + 3 * 5, 103, 3));
    assert_eq!((spilled.saves, spilled.remats, spilled.cycles), (3, 100, 415 + 103));

    let count = "$rcx = INC64r $rcx, implicit-def dead $eflags";
    assert_eq!(executed(&[RELOAD, ADD, count, SPILL]).chain_reloads, 100);
    assert_eq!(executed(&[RELOAD, ADD, "$rcx = MOV64ri 1", SPILL]).chain_reloads, 0);
}

#[test]
fn an_allocation_costs_what_its_text_does() {
    let (params, weights) = (Params::preset("greedy").unwrap(), Weights::default());
    for target in ["x86-64", "thumb2", "riscv64", "aarch64"] {
        let recipe = Recipe { target: target.into(), pressure: 24, copies: 0.3, ..Recipe::default() };
        let module = Module::parse("in.mir", Generator::new(&recipe).unwrap().file(1, 0..12)).unwrap();
        for index in 0..module.len() {
            let parsed = module.function(index).unwrap();
            let analyses = Analyses::new(&parsed.function, FrequencySource::Probabilities);
            let allocation = Allocator::default().allocate(&parsed.function, &analyses, &params).unwrap().allocation;
            let mut text = module.preamble().to_owned();
            mir::write_function(&parsed, &allocation, &mut text).unwrap();
            let written = Module::parse("out.mir", text).unwrap().allocated(0).unwrap().function.code;
            let [ours, read] = [&allocation.code, &written].map(|code| measure(&parsed.function, code, &[], &weights));
            assert_eq!(ours, read, "{target} {index}");
        }
    }
}
