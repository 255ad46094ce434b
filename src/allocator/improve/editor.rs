//! Takes values out of a solution and puts them back, keeping its cost, who holds each register, and a way to undo.
//!
//! ```text
//! let mark = editor.mark();
//! editor.lift(value);
//! editor.settle(value, plan);
//! if editor.gain(&mark) < 0.0 { editor.roll_back(&mark) }
//! ```

use std::ops::ControlFlow;

use super::affinity;
use super::availability::Availability;
use super::frame::{Frame, FrameRegion};
use crate::allocator::assign::{Assigner, Assignment};
use crate::allocator::lower::{Action, Checkpoint, Plan, Pricing, Problem, Segment, Solution};
use crate::allocator::occupancy::Occupancy;
use crate::allocator::prepare::{RematKind, inputs};
use crate::allocator::registers::Superclass;
use crate::allocator::trace::{Event, Recorder};
use crate::analysis::Interval;
use crate::index::bits;
use crate::ir::Value;

/// Every function gets the budget of this many more instructions, so that small ones are not cut short.
const BUDGET_OFFSET: usize = 100;

#[derive(Clone, Copy, Debug)]
enum Change {
    Lifted(Value, Plan),
    Settled(Value),
}

/// A state to go back to.
#[derive(Clone, Copy, Debug)]
pub(super) struct Mark {
    changes: usize,
    checkpoint: Checkpoint,
    balance: f64,
    frame: f32,
}

/// What an editor keeps beside the solution. It outlives the editor only so that its buffers are used again.
#[derive(Debug, Default)]
pub(super) struct Records {
    banks: Vec<Occupancy>,
    frame: Frame,
    changes: Vec<Change>,
    /// Per bank, the units of callee-saved registers that no move may bring into use.
    closed: Vec<u64>,
    /// Each value that is an input of a rematerialisation, with the value that is computed from it. Sorted.
    remat_inputs: Vec<(Value, Value)>,
}

/// The only way in which moves change a solution.
pub(super) struct Editor<'a> {
    pub problem: Problem<'a>,
    assignment: &'a Assignment,
    solution: &'a mut Solution,
    records: &'a mut Records,
    recorder: &'a mut Recorder,
    /// How the cost of plans and affinities has changed since the start.
    balance: f64,
    /// Whether new plans must keep the frame within its region.
    keeps_to_region: bool,
    budget: i64,
    blocks_per_traffic: Option<f32>,
    noise: f64,
}

impl<'a> Editor<'a> {
    pub fn new(
        problem: Problem<'a>,
        assigner: &'a mut Assigner,
        solution: &'a mut Solution,
        records: &'a mut Records,
        recorder: &'a mut Recorder,
    ) -> Self {
        let Problem { job, values } = problem;
        records.changes.clear();
        records.remat_inputs.clear();
        let absent = assigner.hand_over(values, &mut records.banks);
        records.frame.start(job, &records.banks);
        let mut editor = Self {
            problem,
            assignment: assigner.assignment(),
            solution,
            records,
            recorder,
            balance: 0.0,
            keeps_to_region: false,
            budget: 0,
            blocks_per_traffic: None,
            noise: 0.0,
        };
        absent.iter().for_each(|&value| editor.occupy(value));
        editor.close_unused();
        editor
    }

    #[inline]
    pub fn solution(&self) -> &Solution {
        self.solution
    }

    #[inline]
    pub fn frame(&self) -> &Frame {
        &self.records.frame
    }

    #[inline]
    pub fn banks(&self) -> &[Occupancy] {
        &self.records.banks
    }

    #[inline]
    pub fn pricing(&self) -> Pricing<'_> {
        Pricing { problem: self.problem, frameless: self.enforced_region().map(|region| &region.outside) }
    }

    /// The prices, and the solution for lowering to store a new plan in. That installs nothing.
    #[inline]
    pub fn drafting(&mut self) -> (Pricing<'_>, &mut Solution) {
        let frameless =
            self.records.frame.region.as_ref().filter(|_| self.keeps_to_region).map(|region| &region.outside);
        (Pricing { problem: self.problem, frameless }, self.solution)
    }

    #[inline]
    pub fn enforced_region(&self) -> Option<&FrameRegion> {
        self.records.frame.region.as_ref().filter(|_| self.keeps_to_region)
    }

    #[inline]
    pub fn availability(&self, value: Value) -> Availability<'_> {
        let values = self.problem.values;
        let open = self.open_in(values.superclass(value));
        Availability { fixed_copies: values.fixed_copies(value), usable: open.usable & values.allowed(value), ..open }
    }

    /// Where any value of `superclass` could go.
    #[inline]
    pub fn open_in<'s>(&'s self, superclass: &'s Superclass) -> Availability<'s> {
        Availability {
            superclass,
            occupancy: &self.records.banks[superclass.bank],
            fixed_copies: &[],
            usable: superclass.all & !superclass.blocked(self.records.closed[superclass.bank]),
            region: self.enforced_region(),
        }
    }

    /// Visits each value that holds any of a bank's `units` within `interval`, once or more.
    #[inline]
    pub fn each_holder(&self, bank: usize, units: u64, interval: Interval, mut visit: impl FnMut(Value)) {
        for unit in bits(units) {
            _ = self.records.banks[bank].each_owner(unit, interval, |owner, _| {
                visit(self.assignment.value_of(owner));
                ControlFlow::<()>::Continue(())
            });
        }
    }

    /// False for a value that shares its register with another, lane by lane.
    #[inline]
    pub fn is_movable(&self, value: Value) -> bool {
        !self.assignment.is_pinned(value)
    }

    pub fn is_local_and_whole(&self, value: Value) -> bool {
        let job = self.problem.job;
        let is_local = |live: &Interval| job.points.block_at(live.start) == job.points.block_at(live.end - 1);
        self.solution.plan(value).is_whole() && matches!(job.liveness.intervals(value), [live] if is_local(live))
    }

    /// The share of the function in which `value` is live.
    pub fn extent(&self, value: Value) -> f32 {
        let job = self.problem.job;
        let points: u32 = job.liveness.intervals(value).iter().map(|live| live.points()).sum();
        (points + 1) as f32 / job.points.end() as f32
    }

    /// What a fetch for each use of `value` would cost.
    pub fn traffic(&self, value: Value) -> f32 {
        let Problem { job, values } = self.problem;
        let is_constant = matches!(values.remat(value), RematKind::Constant(_));
        let price = if is_constant { values.remat_price(value) } else { job.prices.reload };
        job.liveness.uses(value).iter().map(|used| price.at(job.frequency_at(used.point))).sum::<f32>()
            * job.jitter(value)
    }

    pub fn frame_cost(&self) -> f32 {
        self.records.frame.cost(self.problem.job, &self.records.banks)
    }

    /// The cost of the solution, less a constant. Values that are out count as free.
    pub fn cost(&self) -> f64 {
        self.balance + f64::from(self.frame_cost())
    }

    /// A smaller gain than this is only rounding.
    pub fn noise(&self) -> f64 {
        self.noise
    }

    pub fn set_scale(&mut self, cost: f32) {
        self.noise = f64::from(cost) * 1e-6;
    }

    /// Allows the work of one kind of move.
    pub fn renew_budget(&mut self) {
        let job = self.problem.job;
        self.budget = (job.emphasis.effort * (job.code.insts.len() + BUDGET_OFFSET) as f64) as i64;
    }

    /// Shares out the first placement's work among values with this much `traffic` in all. `None` lifts the limit.
    pub fn ration(&mut self, traffic: Option<f32>) {
        let job = self.problem.job;
        self.blocks_per_traffic = traffic
            .map(|total| job.params.refine.first_effort as f32 * (job.code.insts.len() + BUDGET_OFFSET) as f32 / total);
    }

    /// How many blocks around its uses are searched for a place for `value`.
    pub fn reach(&self, value: Value) -> usize {
        let job = self.problem.job;
        let least = job.params.refine.reach as usize * job.liveness.uses(value).len();
        self.blocks_per_traffic.map_or(usize::MAX, |rate| least + (rate * self.traffic(value)) as usize)
    }

    #[inline]
    pub fn has_budget(&self) -> bool {
        self.budget > 0
    }

    #[inline]
    pub fn spend(&mut self, work: usize) {
        self.budget -= work as i64;
    }

    /// Closes exactly the callee-saved registers that nothing uses now.
    pub fn close_unused(&mut self) {
        let Records { closed, banks, frame, .. } = self.records;
        closed.clear();
        closed.resize(banks.len(), 0);
        frame.saved.iter().filter(|saved| !saved.is_used(banks)).for_each(|saved| closed[saved.bank] |= saved.units);
    }

    pub fn close(&mut self, bank: usize, units: u64) {
        self.records.closed[bank] |= units;
    }

    /// Prices the frame by `region` from now on, and returns the values that need it elsewhere.
    pub fn propose_region(&mut self, region: FrameRegion) -> Vec<Value> {
        let leaves = |&value: &Value| region.is_left_by(self.problem, self.solution, value, self.solution.plan(value));
        let outside_users: Vec<Value> = self.problem.values.all().filter(leaves).collect();
        (self.records.frame.region, self.records.frame.outside_users) = (Some(region), outside_users.len() as u32);
        outside_users
    }

    pub fn keep_to_region(&mut self, keep: bool) {
        self.keeps_to_region = keep;
    }

    pub fn mark(&self) -> Mark {
        let (changes, checkpoint) = (self.records.changes.len(), self.solution.checkpoint());
        Mark { changes, checkpoint, balance: self.balance, frame: self.frame_cost() }
    }

    /// By how much the cost has fallen since `mark`.
    pub fn gain(&self, mark: &Mark) -> f64 {
        mark.balance - self.balance + f64::from(mark.frame - self.frame_cost())
    }

    /// Takes `value` out of the solution, and returns the plan that it had.
    pub fn lift(&mut self, value: Value) -> Plan {
        self.balance -= self.cost_of(value);
        let plan = self.release(value);
        self.records.changes.push(Change::Lifted(value, plan));
        plan
    }

    /// Puts a lifted value back.
    pub fn settle(&mut self, value: Value, plan: Plan) {
        self.solution.install(self.problem.job, value, plan);
        self.occupy(value);
        self.records.changes.push(Change::Settled(value));
        self.balance += self.cost_of(value);
    }

    /// Puts a lifted value back in `segments`, with a plan that may not be lowered yet.
    pub fn settle_in(&mut self, value: Value, segments: &[Segment]) {
        let plan = self.solution.plan_of(self.problem.job, value, segments.iter().copied());
        self.settle(value, plan);
    }

    /// Undoes everything since `mark`.
    pub fn roll_back(&mut self, mark: &Mark) {
        while self.records.changes.len() > mark.changes {
            match self.records.changes.pop() {
                Some(Change::Settled(value)) => _ = self.release(value),
                Some(Change::Lifted(value, plan)) => {
                    self.solution.install(self.problem.job, value, plan);
                    self.occupy(value);
                }
                None => {}
            }
        }
        self.solution.discard_since(mark.checkpoint);
        self.balance = mark.balance;
    }

    /// Makes all changes so far final.
    pub fn commit(&mut self) {
        self.records.changes.clear();
    }

    /// A value that is rematerialised from one that has moved since `mark`, and can no longer find it.
    pub fn stranded(&self, mark: &Mark) -> Option<Value> {
        let pairs = &self.records.remat_inputs;
        let computed_from = |input: Value| {
            pairs[pairs.partition_point(|pair| pair.0 < input)..]
                .iter()
                .take_while(move |pair| pair.0 == input)
                .map(|pair| pair.1)
        };
        let is_stranded = |&value: &Value| {
            self.solution.insertions(self.solution.plan(value)).iter().any(|insertion| {
                matches!(insertion.action, Action::Remat { inputs_at, .. } if !self.pricing().has_inputs(self.solution, value, inputs_at))
            })
        };
        self.lifted(mark).flat_map(computed_from).find(is_stranded)
    }

    /// Notes in the trace that the move `step` was kept.
    pub fn record(&mut self, mark: &Mark, step: &'static str) {
        if self.recorder.is_on() {
            let (values, gain) = (self.lifted(mark).map(|value| value.0).collect(), self.gain(mark).max(0.0) as f32);
            self.recorder.record(|| Event::Improve { step, values, gain });
        }
    }

    fn lifted(&self, mark: &Mark) -> impl Iterator<Item = Value> {
        let changes = self.records.changes[mark.changes..].iter();
        changes.filter_map(|change| if let Change::Lifted(value, _) = change { Some(*value) } else { None })
    }

    #[inline]
    fn cost_of(&self, value: Value) -> f64 {
        f64::from(self.solution.plan(value).cost()) + f64::from(affinity::denied_to(self.problem, self.solution, value))
    }

    /// Enters the installed plan of `value` in the records.
    #[inline]
    fn occupy(&mut self, value: Value) {
        let (Problem { job, values }, plan) = (self.problem, self.solution.plan(value));
        let (superclass, Records { banks, frame, remat_inputs, .. }) = (values.superclass(value), &mut *self.records);
        for &(interval, colour) in self.solution.segments(plan) {
            banks[superclass.bank].take(self.assignment.owner_for(value), &[interval], superclass.mask(colour));
        }
        frame.spilled += u32::from(plan.has_slot());
        let is_outside =
            frame.region.as_ref().is_some_and(|region| region.is_left_by(self.problem, self.solution, value, plan));
        frame.outside_users += u32::from(is_outside);
        if let remat @ RematKind::Derived(_) = values.remat(value)
            && self.solution.insertions(plan).iter().any(|insertion| matches!(insertion.action, Action::Remat { .. }))
        {
            for pair in remat.inst(job).into_iter().flat_map(|def| inputs(job, def)).map(|input| (input, value)) {
                if let Err(at) = remat_inputs.binary_search(&pair) {
                    remat_inputs.insert(at, pair);
                }
            }
        }
    }

    /// Removes the plan of `value` from the records and from the solution.
    #[inline]
    fn release(&mut self, value: Value) -> Plan {
        let (superclass, plan) = (self.problem.values.superclass(value), self.solution.plan(value));
        let Records { banks, frame, .. } = &mut *self.records;
        for &(interval, colour) in self.solution.segments(plan) {
            banks[superclass.bank].release(&[interval], superclass.mask(colour));
        }
        frame.spilled -= u32::from(plan.has_slot());
        let is_outside =
            frame.region.as_ref().is_some_and(|region| region.is_left_by(self.problem, self.solution, value, plan));
        frame.outside_users -= u32::from(is_outside);
        self.solution.remove(self.problem.job, value)
    }
}
