//! Gives up a callee-saved register if its values can do without it for less than saving it costs.

use smallvec::SmallVec;

use super::bench::Bench;
use super::contest::Contest;
use super::ledger::{Ledger, Saved};
use crate::allocator::job::Job;
use crate::allocator::legacy::state::State;
use crate::analysis::Interval;
use crate::ir::Value;

/// How far above the register's price the tenants' loss may run while they can still contest others.
const OVERDRAFT: f64 = 2.0;

/// The move and its buffers.
#[derive(Debug, Default)]
pub(super) struct Vacate {
    tenants: Vec<Value>,
    order: Vec<(f32, Saved)>,
}

impl Vacate {
    /// Tries every callee-saved register in use that costs more than `least`, the least used first.
    pub fn run(&mut self, job: &Job, state: &mut State, bench: &mut Bench, contest: &mut Contest, least: f32) {
        self.order.clear();
        for saved in
            bench.ledger.saved.iter().filter(|saved| saved.in_use(state) && Ledger::at_stake(job, saved) > least)
        {
            find_tenants(job, state, saved, &mut self.tenants);
            self.order.push((self.tenants.iter().map(|value| bench.traffic[value.index()]).sum(), *saved));
        }
        self.order.sort_by(|a, b| a.0.total_cmp(&b.0));
        let mut failures: SmallVec<[usize; 8]> = SmallVec::new();
        for turn in 0..self.order.len() {
            let saved = self.order[turn].1;
            if failures.iter().filter(|&&bank| bank == saved.bank).count() >= job.params.refine.patience as usize {
                continue;
            }
            find_tenants(job, state, &saved, &mut self.tenants);
            // The busiest first, so that a hopeless attempt ends early.
            self.tenants.sort_by(|a, b| bench.traffic[b.index()].total_cmp(&bench.traffic[a.index()]));
            bench.closed[saved.bank] |= saved.units;
            if !self.try_without(job, state, bench, contest, Ledger::at_stake(job, &saved).into()) {
                failures.push(saved.bank);
            }
            bench.ledger.forget();
            bench.close_untouched(state);
        }
    }

    fn try_without(&self, job: &Job, state: &mut State, bench: &mut Bench, contest: &mut Contest, price: f64) -> bool {
        let mark = bench.ledger.mark(job, state);
        let complete = self.tenants.iter().all(|&value| {
            bench.lift(job, state, value);
            let before = bench.ledger.travel[value.index()];
            if !bench.put_back(job, state, value) {
                return false;
            }
            if f64::from(bench.ledger.travel[value.index()] - before) > price / 4.0
                && bench.ledger.gain(job, state, &mark) > -OVERDRAFT * price
            {
                contest.run(job, state, bench, value);
            }
            bench.ledger.gain(job, state, &mark) > -price
        });
        bench.conclude(job, state, &mark, "vacate", complete, bench.noise)
    }
}

fn find_tenants(job: &Job, state: &State, saved: &Saved, tenants: &mut Vec<Value>) {
    tenants.clear();
    state.all_holders(saved.bank, saved.units, Interval::new(1, job.points.end()), |id| {
        tenants.push(state.range(id).value)
    });
    tenants.sort_unstable();
    tenants.dedup();
}
