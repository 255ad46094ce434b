//! The predicted cost against the measured one, and each move on a function small enough to work out by hand.

use super::*;
use crate::allocator::assign::Assigner;
use crate::allocator::job::Job;
use crate::allocator::prepare::Values;
use crate::allocator::prices::objective;
use crate::allocator::rewrite::Rewriter;
use crate::allocator::testing::{explain, functions, generated, real};
use crate::allocator::trace::Event;
use crate::allocator::{Params, testing};
use crate::analysis::{Analyses, FrequencySource};
use crate::cost::{self, Cost};
use crate::ir::{Allocation, Function};
use crate::parameter::Parameters;

fn default_with(settings: &[(&str, &str)]) -> Params {
    let mut params = Params::preset("default").unwrap();
    settings.iter().for_each(|(key, text)| params.set(key, &text.parse().unwrap()).unwrap());
    params
}

/// The gain that the moves predict for `function`, and the gain that the objective measures on the rewritten code.
fn gains(function: &Function, params: &Params) -> (f64, f64) {
    let analyses = Analyses::new(function, FrequencySource::Probabilities);
    let (mut values, mut assigner, mut recorder) = (Values::default(), Assigner::default(), Recorder::on());
    let job = Job::new(function, &function.machine, &analyses, params);
    values.describe(&job);
    assigner.run(&job, &values, &mut recorder).unwrap();
    let (problem, mut solution, mut improver) =
        (Problem { job: &job, values: &values }, Solution::default(), Improver::default());
    let measure = |solution: &Solution| {
        let allocation = Rewriter::default().run(problem, solution).unwrap();
        crate::check::check(function, &allocation).unwrap();
        objective(&job, &allocation)
    };
    solution.start(problem, assigner.assignment());
    solution.lower_rest(problem, &mut improver.placer.lowering).unwrap();
    let before = measure(&solution);
    let Improver { records, placer, moves: Moves { contest, displace, swap, .. } } = &mut improver;
    let mut editor = Editor::new(problem, &mut assigner, &mut solution, records, &mut recorder);
    let start = editor.cost();
    let movable: Vec<Value> =
        values.all().filter(|&value| !job.liveness.uses(value).is_empty() && editor.is_movable(value)).collect();
    for value in movable {
        editor.renew_budget();
        placer.replace(&mut editor, value);
        contest.run(&mut editor, placer, value, 3);
        displace.run(&mut editor, placer, value, 0.0);
        swap.run(&mut editor, placer, value, 0.0);
        editor.commit();
    }
    (start - editor.cost(), before - measure(&solution))
}

#[test]
fn the_predicted_gain_is_the_measured_one() {
    // The frame is left out: its prediction is an estimate of what LLVM's later passes will do.
    let params = default_with(&[
        ("price.callee_save", "0.0"),
        ("refine.frame", "false"),
        ("refine.byte", "0.0"),
        ("goal.follow", "false"),
    ]);
    let (mut total, mut exact, mut count) = (0.0, 0, 0);
    for function in
        ["x86-64", "thumb2", "riscv64", "aarch64"].iter().flat_map(|target| generated(target, 15)).chain(real("x86-64"))
    {
        let (predicted, measured) = gains(&function, &params);
        assert!(predicted >= -1e-3, "{}: {predicted}", function.name);
        (total, count) = (total + predicted, count + 1);
        exact += u32::from((predicted - measured).abs() <= 1e-3 * predicted.max(1.0));
    }
    // The rest have a cycle of moves, whose extra move is known only to the rewrite.
    assert!(total > 100.0 && exact * 100 >= count * 95, "{exact} of {count}, with a gain of {total}");
}

fn x86(body: &str) -> Function {
    let call = "CALL64pcrel32 &work, csr_64, implicit $rsp, implicit $ssp, implicit-def $rsp, implicit-def $ssp";
    let indent = |line: &str| {
        format!("{}{}\n", if line.starts_with("bb.") { "  " } else { "    " }, if line == "CALL" { call } else { line })
    };
    let lines: String = body.lines().map(str::trim).map(indent).collect();
    functions(format!("# target: x86-64\n---\nname: f\nbody: |\n{lines}...\n")).remove(0)
}

fn score(function: &Function, allocation: &Allocation) -> Cost {
    let flow = Analyses::new(function, FrequencySource::Probabilities).flow;
    cost::measure(function, &allocation.code, &allocation.split_edges, &flow.frequencies, &Default::default())
}

/// The score with the move that `key` turns on, which the trace must name as `step`, and without it.
fn with_and_without(body: &str, step: &str, off: (&str, &str), settings: &[(&str, &str)]) -> (Cost, Cost) {
    let function = x86(body);
    let (outcome, trace) = explain(&function, &default_with(settings));
    assert!(
        trace.events.iter().any(|event| matches!(event, Event::Improve { step: kept, .. } if *kept == step)),
        "{trace:?}"
    );
    let without = testing::allocate(&function, &default_with(&[settings, &[off]].concat()));
    (score(&function, &outcome.allocation), score(&function, &without.allocation))
}

#[test]
fn a_contest_gives_each_loop_the_register_for_the_value_that_it_reads() {
    // Two registers: one is the counter's. %0 is read in the first loop and %1 in the second, ten times each.
    let body = "bb.0:
        %0:gr64 = MOV64rm $rsp, 1, $noreg, 8, $noreg :: (volatile load (s64))
        %1:gr64 = MOV64rm $rsp, 1, $noreg, 16, $noreg :: (volatile load (s64))
        %2:gr64 = MOV64rm $rsp, 1, $noreg, 24, $noreg :: (volatile load (s64))
        bb.1:
        successors: %bb.1(9), %bb.2(1)
        %2 = MOV64rm %2, 1, %0, 0, $noreg :: (load (s64))
        TEST64rr %2, %2, implicit-def $eflags
        JCC_1 %bb.1, 5, implicit $eflags
        bb.2:
        bb.3:
        successors: %bb.3(9), %bb.4(1)
        %2 = MOV64rm %2, 1, %1, 0, $noreg :: (load (s64))
        TEST64rr %2, %2, implicit-def $eflags
        JCC_1 %bb.3, 5, implicit $eflags
        bb.4:
        MOV64mr %2, 1, $noreg, 0, $noreg, %0 :: (store (s64))
        RET 0";
    let settings = [("registers.limit", "2"), ("weight.formula", "'uses'")];
    let [with, without] = [&settings[..], &[settings[0], settings[1], ("refine.contests", "0")]].map(|settings| {
        let function = x86(body);
        score(&function, &testing::allocate(&function, &default_with(settings)).allocation)
    });
    // Both values are stored once. %1 is reloaded between the loops, and %0 after them.
    assert!((with.total - (2.0 * 1.0 + 2.0 * 4.0)).abs() < 1e-3, "{with:?}");
    assert!(with.total <= without.total, "{without:?}");
}

#[test]
fn a_swap_or_a_displacement_frees_the_register_that_a_copy_wants() {
    // %0 is longest and takes $rax first. %1 is returned in it, but has no hint until %2 has a register.
    let body = "bb.0:
        %0:gr64 = MOV64rm $rsp, 1, $noreg, 8, $noreg :: (volatile load (s64))
        %1:gr64 = MOV64rm %0, 1, $noreg, 0, $noreg :: (load (s64))
        MOV64mr %0, 1, $noreg, 8, $noreg, %1 :: (store (s64))
        %2:gr64 = COPY %1
        $rax = COPY %2
        RET 0, $rax";
    let plain = [("coalescing.coalescer", "'none'"), ("refine.byte", "0.001")];
    for (step, off, other) in
        [("swap", "refine.swaps", "refine.displace"), ("displace", "refine.displace", "refine.swaps")]
    {
        let (with, without) = with_and_without(body, step, (off, "false"), &[plain[0], plain[1], (other, "false")]);
        assert_eq!((with.copies, without.copies), (0, 1), "{step}");
    }
}

#[test]
fn an_early_exit_runs_without_the_frame() {
    // Three calls make a saved register cheaper than a slot. Half of all calls leave before they need it.
    let body = "bb.0:
        successors: %bb.1(1), %bb.2(1)
        %0:gr64 = COPY $rdi
        %1:gr64 = MOV64rm %0, 1, $noreg, 0, $noreg :: (load (s64) from got)
        TEST64rr %1, %1, implicit-def $eflags
        JCC_1 %bb.2, 4, implicit $eflags
        bb.1:
        CALL\n $rdi = COPY %0\n CALL\n $rdi = COPY %0\n CALL\n $rdi = COPY %0\n CALL\n $rdi = COPY %0\n CALL
        bb.2:
        RET 0";
    let function = x86(body);
    let allocation = testing::allocate(&function, &default_with(&[])).allocation;
    let cost = score(&function, &allocation);
    assert_eq!((cost.callee_saved, cost.reloads), (1, 0));
    assert!((cost.parts.callee_saves - 5.0 / 2.0).abs() < 1e-6, "{cost:?}");
}

#[test]
fn a_crowded_block_evicts_the_value_that_is_read_last() {
    // Five values take turns in four registers. Evicting the one just read costs a reload in every fourth turn.
    let (values, turns) = (5, 40);
    let load = |value| format!("%{value}:gr64 = MOV64rm $rsp, 1, $noreg, 8, $noreg :: (volatile load (s64))\n");
    let read = |turn| format!("MOV64mi32 %{}, 1, $noreg, 0, $noreg, 0 :: (store (s64))\n", turn % values);
    let code: String = (0..values).map(load).chain((0..turns).map(read)).collect();
    let (with, without) = with_and_without(
        &format!("bb.0:\n{code}RET 0"),
        "local",
        ("refine.local", "false"),
        &[("registers.limit", "4")],
    );
    assert!(with.reloads <= turns / 4 + 1 && with.total < without.total, "{with:?} {without:?}");
}
