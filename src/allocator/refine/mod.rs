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
use crate::allocator::job::Job;
use crate::allocator::legacy::state::State;
use crate::ir::Value;

/// Trying a swap takes about as long as walking this many points, however short the value is.
const SWAP_OVERHEAD: f32 = 64.0;

/// The moves and their buffers.
#[derive(Debug, Default)]
pub(super) struct Refiner {
    bench: Bench,
    contest: contest::Contest,
    vacate: vacate::Vacate,
    swap: swap::Swap,
    /// The values worth a move, with what each might gain, most first.
    agenda: Vec<(f32, Value)>,
    /// The values that cause any cost, however short they are.
    wishful: Vec<Value>,
}

impl Refiner {
    pub fn run(&mut self, job: &Job, state: &mut State) {
        let params = &job.params.refine;
        if params.rounds == 0 {
            return;
        }
        self.bench.start(job, state);
        let overhead = SWAP_OVERHEAD / job.points.end() as f32;
        for round in 0..params.rounds {
            let least = self.draw_up_agenda(job, state);
            let Self { bench, contest, vacate, swap, agenda, wishful } = self;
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
            for &value in wishful.iter().filter(|_| params.swaps) {
                swap.run(job, state, bench, value, least * (bench.extent[value.index()] + overhead));
            }
        }
    }

    /// Lists the values that cause any cost. Returns the least cost that is worth a move across the whole function.
    fn draw_up_agenda(&mut self, job: &Job, state: &State) -> f32 {
        self.agenda.clear();
        self.wishful.clear();
        let mut total = 1.0 + self.bench.ledger.saving(job, state);
        for (value, known) in (0..).map(Value).zip(&state.values) {
            let travel = if known.whole { 0.0 } else { self.bench.ledger.travel[value.index()] };
            let stake = travel + wishes::cost(job, state, value);
            total += stake;
            self.wishful.extend((stake > 0.0).then_some(value));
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
