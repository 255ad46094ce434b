//! The search against an exact solver. `tests/suite/bound.rs` tests the model against real allocations.

use microlp::{ComparisonOp, OptimizationDirection};

use super::problem::{ONE, Problem, Work, ZERO};
use super::{lagrangian, model};
use crate::analysis::{FlowAnalysis, FrequencySource};
use crate::cost::Weights;
use crate::generate::{Generator, Recipe};
use crate::mir::Module;

/// The optimum of the integer program if registers are saved at `site`, unless it has no solution.
fn optimum_at(problem: &Problem, site: usize) -> Option<f64> {
    let (mut program, saves) = (microlp::Problem::new(OptimizationDirection::Minimize), &problem.saves);
    let range = |bit| (f64::from(bit == ONE), f64::from(bit != ZERO));
    let bits: Vec<_> = (0..problem.bits).map(|bit| program.add_integer_var(0.0, range(bit))).collect();
    for term in &problem.terms {
        let mut row = vec![(bits[term.high as usize], 1.0), (bits[term.low as usize], -1.0)];
        row.extend((term.work != Work::Forbidden).then(|| (program.add_var(term.price, (0.0, 1.0)), -1.0)));
        program.add_constraint(row, ComparisonOp::Le, 0.0);
    }
    let price = saves.sites[site].price;
    let saved: Vec<_> =
        saves.savable.iter().map(|pool| program.add_integer_var(price, (0.0, pool.registers.into()))).collect();
    let covered = saves.covered_by(site);
    for (index, limit) in problem.limits.iter().enumerate() {
        let loads = problem.loads.iter().filter(|load| load.limits.contains(&index));
        let mut row: Vec<_> = loads.map(|load| (bits[load.bit as usize], f64::from(load.weight))).collect();
        let pool = limit.raised_by.map(usize::from).filter(|_| covered[saves.site_of[limit.block.index()]]);
        row.extend(pool.map(|pool| (saved[pool], -f64::from(saves.savable[pool].gain))));
        program.add_constraint(row, ComparisonOp::Le, limit.capacity.into());
    }
    match program.solve() {
        Err(microlp::Error::Infeasible) => None,
        outcome => Some(outcome.unwrap().into_solution().unwrap().objective() - problem.credit.iter().sum::<f64>()),
    }
}

#[test]
fn the_bound_is_just_below_the_exact_optimum() {
    let (mut bounds, mut optima) = (0.0, 0.0);
    for (target, pressure) in [("x86-64", 13), ("thumb2", 11), ("riscv64", 18), ("i386", 6)] {
        let recipe = Recipe { target: target.into(), size: 30, pressure, calls: 0.1, depth: 2, ..Recipe::default() };
        let module = Module::parse("small.mir", Generator::new(&recipe).unwrap().file(1, 0..8)).unwrap();
        for index in 0..8 {
            let function = module.function(index).unwrap().function;
            let flow = FlowAnalysis::new(&function, FrequencySource::Probabilities);
            let problem = model::build(&function, &flow, &Weights::default()).unwrap();
            let at_sites = (0..problem.saves.sites.len()).filter_map(|site| optimum_at(&problem, site));
            let (bound, optimum) = (lagrangian::solve(&problem), at_sites.reduce(f64::min).unwrap().max(0.0));
            assert!(bound.total <= optimum + 1e-6, "{target} {index}: {} is above {optimum}", bound.total);
            // Prices can reach no more than the optimum of the linear relaxation, and the search is short.
            assert!(bound.total >= 0.8 * optimum - 0.1, "{target} {index}: {} is far from {optimum}", bound.total);
            (bounds, optima) = (bounds + bound.total, optima + optimum);
        }
    }
    assert!(optima > 1000.0 && bounds > 0.98 * optima, "{bounds} of {optima}");
}
