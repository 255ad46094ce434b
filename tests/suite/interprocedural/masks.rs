//! Small files whose lists and masks are known.

use overspill::allocator::SavedLists::{self, Dynamic, Static};
use overspill::allocator::{Allocator, Params};
use overspill::analysis::Analyses;
use overspill::check::{Fault, check_clobbers};
use overspill::cost::{self, Weights};
use overspill::ir::Function;
use overspill::mir::Module;
use overspill::target::Units;

use super::{params, round_trip};

const LEAF: &str = "$rsi = MOV64ri32 1; RET 0";
const CALL: &str = "CALL64pcrel32 @g, csr_64, implicit $rsp; RET 0";

/// Takes arguments in r12d and r13, overwrites the first, and returns a result in r14.
const REGCALL_CALLEE: &str = "liveins: $r12d, $r13; $r14 = COPY $r13; $r12d = MOV32ri 1; RET 0, $r14";
const REGCALL_CALLER: &str = "$r12d = MOV32ri 1; $r13 = MOV64ri32 2; \
    CALL64pcrel32 @g, csr_sysv64_regcall, implicit $rsp, implicit $r12d, implicit $r13, implicit-def $r14; RET 0";

/// A file in which `f` comes before `g`, which is defined as `define {head} void @g() {tail}`.
fn file(f: &str, head: &str, tail: &str, g: &str) -> Module {
    let mut text = format!(
        "--- |\n  target triple = \"x86_64-linux-gnu\"\n  define dso_local void @f() {{ ret void }}\n  \
         define {head} void @g() {tail} {{ ret void }}\n...\n"
    );
    for (name, body) in [("f", f), ("g", g)] {
        let body = body.replace("; ", "\n    ");
        text += &format!("---\nname: {name}\ntracksRegLiveness: true\nbody: |\n  bb.0:\n    {body}\n...\n");
    }
    Module::parse("in.mir", text).unwrap()
}

fn units(function: &Function, name: &str) -> Units {
    let target = function.machine.target();
    target.units(target.reg_by_name(name).unwrap())
}

/// Those of `names` that survive the function's first call.
fn surviving(function: &Function, names: &str) -> String {
    let survives = |name: &&str| !units(function, name).overlaps(function.calls[0].clobbers);
    names.split(' ').filter(survives).collect::<Vec<_>>().join(" ")
}

fn saved(function: &Function) -> String {
    let names = function.machine.callee_saved().iter().map(|&reg| function.machine.target().reg(reg).name);
    names.filter(|name| name.starts_with('r')).collect::<Vec<_>>().join(" ")
}

fn kept_with_ipra(module: &Module) -> String {
    surviving(&round_trip(module, &params("greedy", Dynamic, true))[0], "rax rcx rsi rdi r11 rbx xmm1 fp0 eflags")
}

#[test]
fn a_call_clobbers_what_its_callee_and_the_later_passes_write() {
    for (tail, body, kept) in [
        ("", LEAF, "rcx rdi rbx xmm1"),
        ("", "$dil = MOV8ri 1; RET 0", "rcx rsi rbx xmm1"),
        ("", "$ch = MOV8ri 1; RET 0", "rsi rdi rbx xmm1"),
        // The epilogue may pop into rcx.
        ("", "$eax = MOV32ri 1; RET 0, $eax", "rsi rdi rbx xmm1"),
        ("", "$xmm0 = MOVAPSrr undef $xmm0; RET 0", "rcx rsi rdi rbx"),
        (r#""target-features"="+avx2""#, LEAF, "rcx rdi rbx"),
        (r#""tune-cpu"="znver3""#, LEAF, "rbx"),
        (r#""zero-call-used-regs"="all""#, LEAF, "rbx"),
        ("", "INLINEASM &nop, 1; RET 0", "rbx"),
        ("", "CALL64pcrel32 &puts, csr_64, implicit $rsp; RET 0", "rbx"),
        ("", "TCRETURNdi64 &puts, 0, csr_64, implicit $rsp", "rbx"),
    ] {
        assert_eq!(kept_with_ipra(&file(CALL, "internal", tail, body)), kept, "{tail} {body}");
    }
}

#[test]
fn calls_that_may_run_other_code_keep_the_conventions_mask() {
    let indirect = "$rax = MOV64ri @g; CALL64r $rax, csr_64, implicit $rsp; RET 0";
    let through_memory = "CALL64m $rip, 1, $noreg, @g, $noreg, csr_64, implicit $rsp; RET 0";
    for (caller, head, callee) in [
        (CALL, "", LEAF),
        (CALL, "weak dso_local", LEAF),
        (CALL, "linkonce_odr hidden", LEAF),
        (indirect, "internal", LEAF),
        (through_memory, "internal", LEAF),
        (CALL, "internal", CALL),
        (CALL, "internal", &CALL.replace("@g", "@f")),
    ] {
        assert_eq!(kept_with_ipra(&file(caller, head, "", callee)), "rbx", "{caller} {head} {callee}");
    }
}

#[test]
fn a_callee_left_to_llvm_is_not_waited_for() {
    let below = |head| {
        let calls = params("greedy", Dynamic, true).calls;
        overspill::interprocedural::CallGraph::new(&file(CALL, head, "", LEAF), [&calls]).below(0)
    };
    assert_eq!((below("internal"), below("internal tailcc")), (vec![1], vec![]));
}

#[test]
fn lists_and_ipra_compose() {
    let outcome = |head: &str, lists: SavedLists, ipra| {
        let module = file(REGCALL_CALLER, &format!("{head} x86_regcallcc"), "", REGCALL_CALLEE);
        let functions = round_trip(&module, &params("greedy", lists, ipra));
        format!("{} | {}", saved(&functions[1]), surviving(&functions[0], "rdi r12 r13 r14 r15"))
    };
    assert_eq!(outcome("internal", Dynamic, false), "rbx rbp r15 | r15");
    assert_eq!(outcome("internal", Dynamic, true), "rbx rbp r15 | rdi r13 r15");
    assert_eq!(outcome("internal", Static, false), "rbx rbp r12 r13 r15 | r12 r13 r15");
    assert_eq!(outcome("internal", Static, true), "rbx rbp r12 r13 r15 | rdi r12 r13 r15");
    // The linker may choose a body that was compiled with a dynamic list.
    assert_eq!(outcome("weak", Static, true), "rbx rbp r12 r13 r15 | r15");
}

#[test]
fn the_checker_rejects_a_mask_that_promises_too_much() {
    let mut function = file(CALL, "x86_regcallcc", "", REGCALL_CALLEE).function(1).unwrap().function;
    let params = Params::default();
    let analyses = Analyses::new(&function, params.frequency.source);
    let allocation = Allocator::default().allocate(&function, &analyses, &params).unwrap().allocation;
    let verdicts = |function: &Function| {
        ["r12", "r13", "r14"]
            .map(|name| check_clobbers(function, &allocation, !units(function, name)).map_err(|it| it.fault))
    };
    let saves = |function: &Function| {
        cost::measure(function, &allocation.code, &[], &analyses.flow.frequencies, &Weights::default()).callee_saved
    };
    assert_eq!((verdicts(&function), saves(&function)), ([Err(Fault::Mask), Ok(()), Err(Fault::Mask)], 0));
    function.machine = function.machine.with_static_list(function.unrestorable());
    assert_eq!((verdicts(&function), saves(&function)), ([Ok(()), Ok(()), Err(Fault::Mask)], 1));
    // The fault of a list that is wholly static: the epilogue overwrites the result.
    function.machine = function.machine.with_static_list(Units::NONE);
    assert_eq!(verdicts(&function)[2], Err(Fault::Mask));
}
