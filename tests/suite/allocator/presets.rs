//! What holds between presets, and between runs, on generated functions.

use overspill::allocator::{Allocator, Params};
use overspill::cost::code_bytes;
use overspill::generate::{Generator, Recipe, Shape};
use overspill::ir::{Function, Goal};
use overspill::mir::Module;

use super::{params, score};

fn functions(target: &str, shape: Shape, size: u32, pressure: u32, count: u32) -> Vec<Function> {
    let recipe = Recipe { target: target.into(), shape, size, pressure, cases: 12, ..Recipe::default() };
    let module = Module::parse("generated.mir", Generator::new(&recipe).unwrap().file(7, 0..count)).unwrap();
    (0..module.len()).map(|index| module.function(index).unwrap().function).collect()
}

#[test]
fn default_beats_greedy_on_every_shape() {
    let mut allocator = Allocator::default();
    for &shape in Shape::ALL {
        let mut log_ratio = 0.0;
        for function in functions("x86-64", shape, 300, 20, 8) {
            let [greedy, default] =
                ["greedy", "default"].map(|preset| score(&mut allocator, &function, &params(preset, &[])).1.total);
            log_ratio += ((default + 1.0) / (greedy + 1.0)).ln();
        }
        assert!(log_ratio < 0.0, "{shape:?}: {}", (log_ratio / 8.0).exp());
    }
}

/// Makes the allocator's objective the score, so that the two can be compared.
const BY_THE_SCORE: [(&str, &str); 6] = [
    ("price.instruction", "0.2"),
    ("price.load", "3.8"),
    ("price.store", "0.8"),
    ("price.callee_save", "5.0"),
    ("frequency.predict", "false"),
    ("frequency.floor", "0.0"),
];

#[test]
fn thorough_beats_default_in_all() {
    let mut allocator = Allocator::default();
    let functions = functions("riscv64", Shape::Mix, 120, 30, 10);
    let [default, thorough] = ["default", "thorough"].map(|preset| -> f64 {
        functions
            .iter()
            .map(|function| score(&mut allocator, function, &params(preset, &BY_THE_SCORE)).1.total.ln_1p())
            .sum()
    });
    assert!(thorough < default, "{thorough} against {default}");
}

#[test]
fn searching_never_raises_the_objective_and_sometimes_lowers_it() {
    let (mut allocator, mut wins) = (Allocator::default(), 0);
    for function in functions("riscv64", Shape::Mix, 120, 30, 6) {
        let [plain, searched] = ["0", "2"].map(|attempts| {
            let params = params("default", &[&BY_THE_SCORE[..], &[("search.attempts", attempts)]].concat());
            score(&mut allocator, &function, &params).1.total
        });
        assert!(searched <= plain * 1.0001, "{}: {searched} > {plain}", function.name);
        wins += u32::from(searched < plain);
    }
    assert!(wins > 0);
}

#[test]
fn default_gives_fewer_bytes_the_more_a_function_asks_for_them() {
    let mut allocator = Allocator::default();
    for target in ["thumb2", "riscv32"] {
        let mut functions = functions(target, Shape::Mix, 150, 12, 10);
        let [speed, small, smallest] = [Goal::Speed, Goal::Small, Goal::Smallest].map(|goal| -> u32 {
            let bytes = |function: &mut Function| {
                function.goal = goal;
                let allocation = score(&mut allocator, function, &params("default", &[])).0.allocation;
                code_bytes(function, &allocation.code, &allocation.slots)
            };
            functions.iter_mut().map(bytes).sum()
        });
        assert!(smallest < small && small < speed, "{target}: {speed}, {small}, {smallest}");
    }
}

#[test]
fn size_gives_the_fewest_bytes() {
    let mut allocator = Allocator::default();
    for target in ["thumb2", "riscv32", "x86-64"] {
        let functions = functions(target, Shape::Mix, 150, 12, 10);
        let [greedy, default, size] = ["greedy", "default", "size"].map(|preset| -> u32 {
            let bytes = |function| {
                let allocation = score(&mut allocator, function, &params(preset, &[])).0.allocation;
                code_bytes(function, &allocation.code, &allocation.slots)
            };
            functions.iter().map(bytes).sum()
        });
        assert!(size < greedy && size < default, "{target}: {size} against {greedy} and {default}");
    }
}

#[test]
fn a_used_workspace_gives_what_a_fresh_one_does() {
    let mut used = Allocator::default();
    for (target, size) in [("aarch64", 250), ("x86-64", 40), ("thumb2", 150)] {
        for function in functions(target, Shape::Mix, size, 28, 3) {
            for params in Params::PRESETS.iter().map(|preset| params(preset, &[])) {
                let [again, fresh] =
                    [&mut used, &mut Allocator::default()].map(|each| score(each, &function, &params).0);
                assert!(
                    again.allocation == fresh.allocation && again.stats == fresh.stats,
                    "{target} {}",
                    function.name
                );
            }
        }
    }
}

#[cfg(unix)]
#[test]
fn memory_stays_small_when_many_values_are_live_across_many_calls() {
    const COUNT: usize = 2000;
    let each = |line: &dyn Fn(usize) -> String| (0..COUNT).map(line).collect::<String>();
    let call = "    CALL64pcrel32 &work, csr_64, implicit $rsp, implicit-def $rsp\n";
    let branch = |at: usize| {
        let (test, calling, next) = (2 * at + 1, 2 * at + 2, 2 * at + 3);
        let jump = format!("TEST64rr $rsp, $rsp, implicit-def $eflags\n    JCC_1 %bb.{next}, 4, implicit $eflags");
        format!("  bb.{test}:\n    successors: %bb.{calling}, %bb.{next}\n    {jump}\n  bb.{calling}:\n{call}")
    };
    let loads = each(&|at| format!("    %{at}:gr64 = MOV64rm $rsp, 1, $noreg, 8, $noreg :: (volatile load (s64))\n"));
    let stores = each(&|at| format!("    MOV64mr $rsp, 1, $noreg, 0, $noreg, %{at} :: (store (s64))\n"));
    let folder = tempfile::tempdir().unwrap();
    for calls in [call.repeat(COUNT), format!("{}  bb.{}:\n", each(&branch), 2 * COUNT + 1)] {
        let text = format!("# target: x86-64\n---\nname: f\nbody: |\n  bb.0:\n{loads}{calls}{stores}    RET 0\n...\n");
        std::fs::write(folder.path().join("in.mir"), text).unwrap();
        // A cell for each value and call would take 800 MB.
        let script = "ulimit -d 200000 && exec \"$0\" alloc in.mir -o out.mir";
        let mut shell = std::process::Command::new("sh");
        shell.args(["-c", script, env!("CARGO_BIN_EXE_overspill")]).env("RAYON_NUM_THREADS", "1");
        let output = shell.current_dir(&folder).output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    }
}
