//! `overspill reduce`, and the search behind it.

use overspill::allocator::Params;
use overspill::experiment::Contender;
use overspill::experiment::reduce::{Condition, Gap, Margin, reduce};
use overspill::generate::{Generator, Recipe, Shape};
use overspill::ir::{Function, InstFlags};
use overspill::mir::{Module, Parsed};

use crate::binary::expect;

fn generated(target: &str, shape: Shape) -> String {
    let recipe = Recipe { target: target.into(), shape, pressure: 20, calls: 0.1, cases: 8, ..Recipe::default() };
    Generator::new(&recipe).unwrap().file(1, 0..2)
}

fn only_function(module: &Module) -> Function {
    assert_eq!(module.len(), 1);
    module.function(0).unwrap().function
}

#[test]
fn only_what_the_condition_needs_is_left() {
    let has_loop_and_store = |function: &Function| {
        function.cfg.edges().iter().any(|edge| edge.to <= edge.from)
            && function.code.insts.iter().any(|inst| inst.stores > 0)
    };
    for (target, shape) in [("x86-64", Shape::Switch), ("thumb2", Shape::Irreducible), ("riscv64", Shape::Loops)] {
        let module = Module::parse("in.mir", generated(target, shape)).unwrap();
        let holds = |_: &Module, parsed: &Parsed| has_loop_and_store(&parsed.function);
        let text = reduce(&module, 1, &module.function(1).unwrap(), holds).unwrap().text;
        let small = only_function(&Module::parse("out.mir", text.clone()).unwrap());
        let real = small.code.insts.iter().filter(|inst| !inst.is(InstFlags::FREE | InstFlags::TERMINATOR));
        assert!(has_loop_and_store(&small) && real.count() == 1 && small.cfg.block_count() <= 4, "{text}");
        let operands = &small.code.operands;
        let defined = |place| operands.iter().any(|operand| operand.place == place && operand.writes());
        assert!(operands.iter().all(|operand| operand.value().is_none() || defined(operand.place)), "{text}");
    }
}

#[test]
fn a_cost_gap_and_a_failure_survive_in_small_files() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("in.mir"), generated("x86-64", Shape::Mix)).unwrap();
    let greedy = Params::preset("greedy").unwrap();
    let limited = |limit| {
        let mut params = greedy.clone();
        params.registers.limit = limit;
        params
    };
    let gap = |metric: Option<&str>, factor, difference| {
        let margin = Margin { metric: metric.map(|metric| metric.parse().unwrap()), factor, difference };
        let [loser, winner] = [limited(4), greedy.clone()].map(|params| Contender::Ours(params.into()));
        Condition::CostsMore(Gap::new(loser, winner, margin).unwrap().into())
    };
    for (arguments, condition, most) in [
        ("--while costs-more --factor 1.2 --set registers.limit=4", gap(None, 1.2, 0.0), 20),
        ("--metric reloads --gap 3 --set registers.limit=4", gap(Some("reloads"), 1.1, 3.0), 30),
        ("--metric cost_reloads --gap 40 --set registers.limit=4", gap(Some("cost_reloads"), 1.1, 40.0), 30),
        ("--while allocation-fails --set registers.limit=1", Condition::AllocationFails(limited(1)), 6),
    ] {
        expect(0, folder.path(), &format!("reduce in.mir {arguments} --preset greedy -o out.mir"));
        let module = Module::read(folder.path().join("out.mir")).unwrap();
        let small = only_function(&module);
        assert!(condition.observe(&module, &small).is_some());
        assert!(small.code.insts.len() <= most, "{arguments}: {} instructions", small.code.insts.len());
    }
}

#[test]
fn a_request_that_cannot_be_met_writes_nothing() {
    let (folder, text) = (tempfile::tempdir().unwrap(), generated("x86-64", Shape::Straight));
    std::fs::write(folder.path().join("in.mir"), &text).unwrap();
    for (arguments, message) in [
        ("--while checker-fails -o out.mir", "holds of no function"),
        ("--while checker-fails --function absent -o out.mir", "no function absent"),
        ("--while costs-more --factor 0.5 -o out.mir", "at least 1"),
        ("--metric reload -o out.mir", "did you mean `reloads`?"),
        ("--while checker-fails --preset llvm -o out.mir", "only with --while costs-more"),
        ("--preset llvm --metric evictions -o out.mir", "have no `evictions`"),
        ("--while costs-more --set eviction.bais=1 -o out.mir", "eviction.bias"),
        ("--while allocation-fails --set registers.limit=1 -o ./in.mir", "overwrite the input"),
    ] {
        let printed = expect(2, folder.path(), &format!("reduce in.mir {arguments}"));
        assert!(printed.contains(message), "{arguments}");
    }
    assert!(!folder.path().join("out.mir").exists());
    assert_eq!(std::fs::read_to_string(folder.path().join("in.mir")).unwrap(), text);
}
