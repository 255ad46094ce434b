//! The second look: improves a finished allocation by moves that are each priced at their true cost.
//!
//! The engine ranks ranges by weights that only estimate what spilling them costs, and never
//! revisits a spill. Here values are taken out and routed afresh through whatever is free, alone or
//! against their rivals, and a move stays only if the function gets cheaper. Every state in between
//! is a correct allocation, so the work can stop when its allowance runs out.

mod bench;
mod cells;
mod colour;
mod contest;
mod ledger;
mod placer;
mod room;
mod swap;
mod travel;
mod vacate;
mod wishes;

use self::bench::Bench;
use super::job::Job;
use super::state::State;
use crate::ir::Value;

/// The moves and their buffers.
#[derive(Debug, Default)]
pub(super) struct Refiner {
    bench: Bench,
    contest: contest::Contest,
    vacate: vacate::Vacate,
    swap: swap::Swap,
    /// The values worth a move, with what each might gain, most first.
    agenda: Vec<(f32, Value)>,
}

impl Refiner {
    pub fn run(&mut self, job: &Job, state: &mut State) {
        let params = &job.params.refine;
        if params.rounds == 0 {
            return;
        }
        self.bench.start(job, state);
        for round in 0..params.rounds {
            let least = self.draw_up_agenda(job, state);
            let Self { bench, contest, vacate, swap, agenda } = self;
            let is_worth = |bench: &Bench, stake: f32, value: Value| stake > least * bench.extent[value.index()];
            // However cold a value seems, it is not left as the engine spilled it: frequencies are guesses.
            for &(_, value) in agenda.iter().filter(|_| params.replace && round == 0) {
                if !state.values[value.index()].whole {
                    bench.adopt(job, state, value);
                    bench.ledger.forget();
                }
            }
            bench.allowance = (params.effort * (job.code.insts.len() + 100) as f64) as i64;
            for &(_, value) in agenda.iter().filter(|_| params.contests > 0) {
                let travel = bench.ledger.travel[value.index()];
                if bench.allowance > 0 && !state.values[value.index()].whole && is_worth(bench, travel, value) {
                    contest.run(job, state, bench, value);
                    bench.ledger.forget();
                }
            }
            vacate.run(job, state, bench, contest, least);
            for &(stake, value) in agenda.iter().filter(|_| params.replace) {
                if bench.allowance > 0 && is_worth(bench, stake, value) && (round > 0 || !bench.has_tried(value)) {
                    bench.replace(job, state, value);
                    bench.ledger.forget();
                }
            }
            for value in (0..state.values.len()).map(Value::new).filter(|_| params.swaps) {
                swap.run(job, state, bench, value);
            }
        }
    }

    /// Lists the values that cause any cost. Returns the least cost that is worth a move across the whole function.
    fn draw_up_agenda(&mut self, job: &Job, state: &State) -> f32 {
        self.agenda.clear();
        let mut total = 1.0 + self.bench.ledger.saving(job, state);
        for (value, known) in (0..).map(Value).zip(&state.values) {
            let travel = if known.whole { 0.0 } else { self.bench.ledger.travel[value.index()] };
            let stake = travel + wishes::cost(job, state, value);
            total += stake;
            // Within one block, a move costs as much as the copy that it would save.
            if !known.whole || stake > 0.0 && known.newest.is_some_and(|id| !state.range(id).local) {
                self.agenda.push((stake, value));
            }
        }
        self.bench.noise = f64::from(total) * 1e-6;
        self.agenda.sort_by(|a, b| b.0.total_cmp(&a.0));
        total * job.params.refine.threshold as f32
    }
}
