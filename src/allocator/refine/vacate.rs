//! Gives up a callee-saved register if its values can do without it for less than saving it costs.

use super::bench::Bench;
use super::contest::Contest;
use crate::allocator::job::Job;
use crate::allocator::state::State;
use crate::ir::Value;

/// How far above the register's price the tenants' loss may run while they can still contest others.
const OVERDRAFT: f64 = 2.0;

/// The move and its buffers.
#[derive(Debug, Default)]
pub(super) struct Vacate {
    tenants: Vec<Value>,
    order: Vec<(f32, usize)>,
}

impl Vacate {
    /// Tries every callee-saved register in use, the least used first.
    pub fn run(&mut self, job: &Job, state: &mut State, bench: &mut Bench, contest: &mut Contest) {
        self.order.clear();
        for (number, &(bank, units)) in bench.ledger.saved.iter().enumerate() {
            if state.banks[bank].touched & units != 0 && state.banks[bank].written_by_input & units == 0 {
                find_tenants(state, bank, units, job, &mut self.tenants);
                self.order.push((self.tenants.iter().map(|value| contest.traffic[value.index()]).sum(), number));
            }
        }
        self.order.sort_by(|a, b| a.0.total_cmp(&b.0));
        for turn in 0..self.order.len() {
            let (bank, units) = bench.ledger.saved[self.order[turn].1];
            find_tenants(state, bank, units, job, &mut self.tenants);
            // The busiest first, so that a hopeless attempt ends early.
            self.tenants.sort_by(|a, b| contest.traffic[b.index()].total_cmp(&contest.traffic[a.index()]));
            bench.closed[bank] |= units;
            self.try_without(job, state, bench, contest);
            bench.ledger.forget();
            bench.close_untouched(state);
        }
    }

    fn try_without(&self, job: &Job, state: &mut State, bench: &mut Bench, contest: &mut Contest) {
        let (mark, price) = (bench.ledger.mark(state), job.params.price.callee_save);
        let complete = self.tenants.iter().all(|&value| {
            let before = bench.ledger.travel[value.index()];
            bench.ledger.lift(job, state, value);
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
        bench.conclude(job, state, &mark, "vacate", complete, bench.noise);
    }
}

fn find_tenants(state: &State, bank: usize, units: u64, job: &Job, tenants: &mut Vec<Value>) {
    tenants.clear();
    let everywhere = crate::analysis::Interval::new(1, job.points.end());
    let std::ops::ControlFlow::<std::convert::Infallible>::Continue(()) =
        state.each_holder(bank, units, everywhere, &mut |id, _| {
            tenants.push(state.range(id).value);
            std::ops::ControlFlow::Continue(())
        });
    tenants.sort_unstable();
    tenants.dedup();
}
