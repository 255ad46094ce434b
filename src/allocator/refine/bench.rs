//! What every improving move is made of: take values out, place them again, keep it if it is cheaper.

use super::cells::{CellBuilder, Cells};
use super::ledger::{Ledger, Mark};
use super::placer::Placer;
use super::room::Room;
use super::travel::{self, Fetch};
use crate::allocator::job::Job;
use crate::allocator::legacy::state::State;
use crate::allocator::registers::RegSet;
use crate::allocator::spilling::Route;
use crate::allocator::trace::Event;
use crate::ir::Value;

/// The workbench of the second look.
#[derive(Debug, Default)]
pub(super) struct Bench {
    pub ledger: Ledger,
    pub placer: Placer,
    pub room: Room,
    pub cells: Vec<Cells>,
    /// Each value's entry of `cells`, once they are built.
    cells_of: Vec<Option<u32>>,
    built: usize,
    /// The values whose route is still the engine's, and whose entry in the ledger is only their traffic.
    estimated: Vec<bool>,
    /// For each value, what a fetch for each of its uses would cost.
    pub traffic: Vec<f32>,
    /// For each value, the share of the function in which it is live.
    pub extent: Vec<f32>,
    builder: CellBuilder,
    route: Route,
    /// Per bank, the units of callee-saved registers that no move may bring into use.
    pub closed: Vec<u64>,
    /// How many more cells may be placed.
    pub allowance: i64,
    /// A smaller gain is only rounding.
    pub noise: f64,
}

impl Bench {
    pub fn start(&mut self, job: &Job, state: &State) {
        self.ledger.start(job, state);
        self.builder.start(job);
        self.built = 0;
        self.cells_of.clear();
        self.cells_of.resize(state.values.len(), None);
        self.estimated.clear();
        self.traffic.clear();
        self.extent.clear();
        for (value, known) in (0..).map(Value).zip(&state.values) {
            let uses: f32 =
                state.ranges.sites[job.liveness.use_span(value).range()].iter().map(|site| site.frequency).sum();
            let points: u32 = job.liveness.intervals(value).iter().map(|live| live.points()).sum();
            let fetch = Fetch::of(job, state, value);
            let traffic = uses * fetch.usual(job) * job.jitter(value);
            self.estimated.push(!known.whole);
            self.traffic.push(traffic);
            self.extent.push((points + 1) as f32 / job.points.end() as f32);
            self.ledger.travel.push(if known.whole { fetch.definition(state) } else { traffic });
        }

        self.close_untouched(state);
    }

    /// Takes `value` out of the allocation.
    pub fn lift(&mut self, job: &Job, state: &mut State, value: Value) {
        if std::mem::take(&mut self.estimated[value.index()]) {
            self.ledger.travel[value.index()] = self.measure(job, state, value);
        }
        self.ledger.lift(job, state, value);
    }

    /// Replaces the route that the engine left `value` with, without first working out what that costs.
    pub fn adopt(&mut self, job: &Job, state: &mut State, value: Value) {
        let mark = self.ledger.mark(job, state);
        self.estimated[value.index()] = false;
        self.ledger.lift(job, state, value);
        let complete = self.put_back(job, state, value);
        if !self.conclude(job, state, &mark, "adopt", complete, f64::NEG_INFINITY) {
            self.ledger.travel[value.index()] = self.measure(job, state, value);
        }
    }

    /// Whether `value` has been placed by a move.
    pub fn has_tried(&self, value: Value) -> bool {
        self.cells_of[value.index()].is_some()
    }

    fn measure(&mut self, job: &Job, state: &State, value: Value) -> f32 {
        let stores = &mut self.placer.stores;
        self.builder.router.trace(job, state, value, &mut self.route);
        stores.stores.clear();
        let cost = if Fetch::of(job, state, value).is_constant() { 0.0 } else { stores.place(job, &self.route) };
        stores.find_needed(&self.route, true);
        travel::cost(job, state, value, &self.route, &stores.needed, cost)
    }

    /// The traffic of `value` for the room that it takes.
    #[inline]
    pub fn density(&self, value: Value) -> f32 {
        self.traffic[value.index()] / self.extent[value.index()]
    }

    /// Closes exactly the callee-saved registers that nothing uses now.
    pub fn close_untouched(&mut self, state: &State) {
        self.closed.clear();
        self.closed.resize(state.banks.len(), 0);
        for saved in self.ledger.saved.iter().filter(|saved| !saved.in_use(state)) {
            self.closed[saved.bank] |= saved.units;
        }
    }

    /// The registers that `value` may be given.
    #[inline]
    pub fn usable(&self, state: &State, value: Value) -> RegSet {
        let superclass = state.superclass_of(value);
        superclass.all & !superclass.blocked(self.closed[superclass.bank])
    }

    /// The entry of `cells` for `value`. Using it counts against the allowance.
    pub fn cells_for(&mut self, job: &Job, state: &State, value: Value) -> usize {
        let entry = *self.cells_of[value.index()].get_or_insert_with(|| {
            self.cells.resize_with(self.cells.len().max(self.built + 1), Cells::default);
            self.builder.build(job, state, value, &mut self.cells[self.built]);
            self.built += 1;
            self.built as u32 - 1
        }) as usize;
        self.allowance -= self.cells[entry].cells.len() as i64;
        entry
    }

    /// Puts a lifted value back in the best way that the others leave open. False if there is none.
    pub fn put_back(&mut self, job: &Job, state: &mut State, value: Value) -> bool {
        let entry = self.cells_for(job, state, value);
        self.room.survey(state, &self.cells[entry], self.usable(state, value));
        self.put_in_room(job, state, entry)
    }

    /// The same, within `room` as it stands.
    pub fn put_in_room(&mut self, job: &Job, state: &mut State, entry: usize) -> bool {
        let cells = &mut self.cells[entry];
        let travel = self.placer.place(job, state, cells, &mut self.room);
        travel.inspect(|&travel| self.ledger.settle(job, state, cells.value, &cells.route, travel)).is_some()
    }

    /// Keeps what was done since `mark` if it is `complete` and gains at least `least`; otherwise undoes it.
    pub fn conclude(
        &mut self,
        job: &Job,
        state: &mut State,
        mark: &Mark,
        step: &'static str,
        complete: bool,
        least: f64,
    ) -> bool {
        let gain = self.ledger.gain(job, state, mark);
        let kept = complete && gain >= least;
        if !kept {
            self.ledger.roll_back(job, state, mark);
        } else if gain >= self.noise || least.is_infinite() {
            state.record(|_| Event::Improve {
                step,
                values: self.ledger.lifted(mark).map(|value| value.0).collect(),
                gain: gain.max(0.0) as f32,
            });
        }
        kept
    }

    /// Takes `value` out and puts it back. An equal cost is kept too, since the new route holds no register in vain.
    pub fn replace(&mut self, job: &Job, state: &mut State, value: Value) {
        let mark = self.ledger.mark(job, state);
        self.lift(job, state, value);
        let complete = self.put_back(job, state, value);
        self.conclude(job, state, &mark, "replace", complete, -self.noise);
    }
}
