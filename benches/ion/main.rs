//! The `greedy` preset beside regalloc2's Ion allocator: time and cost on the same generated functions.
//!
//! Run with `cargo bench --features ion --bench ion`. docs/ion.md says what is and is not compared.

mod registers;
mod ssa;

use std::error::Error;
use std::hint::black_box;
use std::time::{Duration, Instant};

use overspill::allocator::{Allocator, Params};
use overspill::analysis::{Analyses, Frequencies};
use overspill::check::check;
use overspill::cost::{self, Weights};
use overspill::generate::{Generator, Recipe, Shape};
use overspill::ir::Function;
use overspill::mir::Module;
use overspill::parameter::Parameters;
use regalloc2::checker::Checker;
use regalloc2::{Algorithm, Ctx, Edit, InstOrEdit, Output, RegallocOptions};

use registers::Registers;
use ssa::{Site, Ssa};

type Outcome<T> = Result<T, Box<dyn Error>>;

/// regalloc2 has no registers that overlap in part, so Thumb-2 is left out.
const TARGETS: [&str; 3] = ["x86-64", "riscv64", "aarch64"];
/// The shape, the number of functions, the instructions in each, and the values live throughout.
const CORPORA: [(Shape, u32, u32, u32); 4] = [
    (Shape::Mix, 200, 200, 14),
    (Shape::Mix, 200, 200, 32),
    (Shape::Straight, 200, 200, 32),
    (Shape::Mix, 10, 2000, 32),
];
const SEED: u64 = 1;
/// Each function's time is the least of this many.
const REPEATS: usize = 5;

/// One allocator on one function.
#[derive(Clone, Copy)]
struct Sample {
    time: Duration,
    cost: f64,
}

fn main() -> Outcome<()> {
    let greedy = Params::preset("greedy").ok_or("no greedy preset")?;
    let mut plain = greedy.clone();
    plain.set("spilling.fold", &false.into())?;
    plain.set("spilling.remat", &"off".into())?;
    let (mut allocator, mut context) = (Allocator::default(), Ctx::default());
    println!("| Target | Shape | Size | Pressure | Ion, ns | greedy, ns | Speed-up | Cost ratio | Plain cost ratio |");
    println!("|---|---|---|---|---|---|---|---|---|");
    for (target, corpus) in TARGETS.into_iter().flat_map(|name| CORPORA.map(|corpus| (name, corpus))) {
        let (shape, functions, size, pressure) = corpus;
        let recipe = Recipe { target: target.into(), shape, functions, size, pressure, ..Recipe::default() };
        let functions = generate(&recipe)?;
        let mut samples = Vec::new();
        for function in &functions {
            let mut ours = |params| run_ours(function, params, &mut allocator);
            samples.push([run_ion(function, &greedy, &mut context)?, ours(&greedy)?, ours(&plain)?]);
        }
        let instructions: usize = functions.iter().map(|function| function.code.insts.len()).sum();
        let [ion, ours] = [0, 1].map(|side| {
            samples.iter().map(|row| row[side].time).sum::<Duration>().as_nanos() as f64 / instructions as f64
        });
        let [full, plain] = [1, 2].map(|side| {
            let logs = samples.iter().map(|row| ((row[side].cost + 1.0) / (row[0].cost + 1.0)).ln());
            (logs.sum::<f64>() / samples.len() as f64).exp()
        });
        let (shape, speed) = (shape.name(), ion / ours);
        println!(
            "| {target} | {shape} | {size} | {pressure} | {ion:.0} | {ours:.0} | {speed:.2} | {full:.2} | {plain:.2} |"
        );
    }
    Ok(())
}

fn generate(recipe: &Recipe) -> Outcome<Vec<Function>> {
    let module = Module::parse("generated", Generator::new(recipe)?.file(SEED, 0..recipe.functions))?;
    (0..module.len()).map(|index| Ok(module.function(index)?.function)).collect()
}

fn least_time(mut work: impl FnMut()) -> Duration {
    let once = |_| {
        let start = Instant::now();
        work();
        start.elapsed()
    };
    (0..REPEATS).map(once).min().unwrap_or_default()
}

fn run_ours(function: &Function, params: &Params, allocator: &mut Allocator) -> Outcome<Sample> {
    let analyse = || Analyses::new(function, params.frequency.source);
    let time = least_time(|| drop(black_box(allocator.allocate(function, &analyse(), params))));
    let analyses = analyse();
    let allocation = allocator.allocate(function, &analyses, params)?.allocation;
    check(function, &allocation)?;
    let frequencies = &analyses.flow.frequencies;
    let cost = cost::measure(function, &allocation.code, &allocation.split_edges, frequencies, &Weights::default());
    Ok(Sample { time, cost: cost.total })
}

fn run_ion(function: &Function, params: &Params, context: &mut Ctx) -> Outcome<Sample> {
    let registers = Registers::new(function);
    let (ssa, environment) = (Ssa::new(function, &registers), registers.environment());
    let options = RegallocOptions { verbose_log: false, validate_ssa: false, algorithm: Algorithm::Ion };
    let output = regalloc2::run(&ssa, &environment, &RegallocOptions { validate_ssa: true, ..options })?;
    let mut checker = Checker::new(&ssa, &environment);
    checker.prepare(&output);
    checker.run().map_err(|errors| format!("{}: {errors:?}", function.name))?;
    let time = least_time(|| drop(black_box(regalloc2::run_with_ctx(&ssa, &environment, &options, context))));
    let frequencies = Analyses::new(function, params.frequency.source).flow.frequencies.clone();
    let weights = Weights::default();
    let saves = weights.callee_save * newly_saved(function, &registers, &output, &weights) as f64;
    Ok(Sample { time, cost: moves_cost(&ssa, &output, &frequencies, &weights) + saves })
}

/// The price of Ion's moves, and of the jump on each split edge that has any.
fn moves_cost(ssa: &Ssa, output: &Output, frequencies: &Frequencies, weights: &Weights) -> f64 {
    let price = |item| match item {
        InstOrEdit::Edit(Edit::Move { from, .. }) if from.is_stack() => weights.reload(),
        InstOrEdit::Edit(Edit::Move { to, .. }) if to.is_stack() => weights.spill(),
        InstOrEdit::Edit(_) => weights.copy(),
        InstOrEdit::Inst(_) => 0.0,
    };
    let block_cost = |(block, site)| {
        let moves: f64 = output.block_insts_and_edits(ssa, block).map(price).sum();
        match site {
            Site::Arguments => moves,
            Site::Block(block) => moves * frequencies.relative()[block.index()],
            Site::Edge(_) if moves == 0.0 => 0.0,
            Site::Edge(edge) => (moves + weights.instruction) * frequencies.edge_relative(edge),
        }
    };
    ssa.sites().map(block_cost).sum()
}

/// How many callee-saved registers Ion uses that the input does not write.
fn newly_saved(function: &Function, registers: &Registers, output: &Output, weights: &Weights) -> usize {
    let moved = output.edits.iter().map(|(_, Edit::Move { to, .. })| to);
    let mut used: regalloc2::PRegSet = output.allocs.iter().chain(moved).filter_map(|place| place.as_reg()).collect();
    let written = function.code.operands.iter().filter(|operand| operand.writes());
    written.filter_map(|operand| registers.find(operand.reg()?)).for_each(|reg| used.remove(reg));
    let charged = weights.charged_registers(&function.machine).iter().filter_map(|&reg| registers.find(reg));
    charged.filter(|&reg| used.contains(reg)).count()
}
