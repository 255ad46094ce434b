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

use super::job::Job;
use super::state::State;
use crate::ir::Value;

/// The moves and their buffers.
#[derive(Debug, Default)]
pub(super) struct Refiner {
    bench: bench::Bench,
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
        self.contest.start(job, state);

        self.adopt_divided(job, state);
        for round in 0..params.rounds {
            let least = self.draw_up_agenda(job, state);
            let Self { bench, contest, vacate, swap, agenda } = self;
            for &(_, value) in agenda.iter().filter(|_| params.contests > 0) {
                if bench.allowance > 0
                    && bench.ledger.travel[value.index()] > least
                    && !state.values[value.index()].whole
                {
                    contest.run(job, state, bench, value);
                    bench.ledger.forget();
                }
            }
            if params.vacate {
                vacate.run(job, state, bench, contest, least);
            }
            for &(stake, value) in agenda.iter().filter(|_| params.replace) {
                if stake > least && bench.allowance > 0 && (round > 0 || !bench.has_tried(value)) {
                    bench.replace(job, state, value);
                    bench.ledger.forget();
                }
            }
            for value in (0..state.values.len()).map(Value::new).filter(|_| params.swaps) {
                swap.run(job, state, bench, value);
            }
        }
    }

    /// Routes every value that the engine split or spilled, the busiest first. This is not charged to the allowance.
    fn adopt_divided(&mut self, job: &Job, state: &mut State) {
        self.agenda.clear();
        let divided = (0..).map(Value).zip(&state.values).filter(|(_, known)| !known.whole);
        self.agenda.extend(divided.map(|(value, _)| (self.contest.traffic[value.index()], value)));
        self.agenda.sort_by(|a, b| b.0.total_cmp(&a.0));
        for &(_, value) in &self.agenda {
            self.bench.adopt(job, state, value);
            self.bench.ledger.forget();
        }
        self.bench.allowance = (job.params.refine.effort * (job.code.insts.len() + 100) as f64) as i64;
    }

    /// Lists the values that cause any cost. Returns the least cost that is worth a move.
    fn draw_up_agenda(&mut self, job: &Job, state: &State) -> f32 {
        self.agenda.clear();
        let mut total = 1.0 + self.bench.ledger.saving(job, state);
        for (value, known) in (0..).map(Value).zip(&state.values) {
            let travel = if known.whole { 0.0 } else { self.bench.ledger.travel[value.index()] };
            let stake = travel + wishes::cost(job, state, value).max(0.0);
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
