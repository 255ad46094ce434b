//! The plans of all the values of a function: what the improving phase edits and the rewrite emits.

use super::{Lowering, Pricing, Problem};
use crate::allocator::assign::Assignment;
use crate::allocator::job::Job;
use crate::allocator::outcome::AllocError;
use crate::allocator::registers::Colour;
use crate::analysis::{Interval, Point, Use, UseId};
use crate::index::Span;
use crate::ir::{EdgeId, Value};
use crate::target::Reg;

/// Points at which one register holds a value.
pub(in crate::allocator) type Segment = (Interval, Colour);

/// Where new instructions go. Sorts in the order of the output.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(in crate::allocator) enum Position {
    Gap(Point, Phase),
    NewBlock(EdgeId),
}

/// The groups of instructions that one gap can hold, in order. Each group acts as one parallel move.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(in crate::allocator) enum Phase {
    /// For the edge into the block.
    Arriving,
    Within,
    /// For the edge out of it.
    Leaving,
}

/// One new instruction. Sorts in an order that is safe, except among the moves and among the rematerialisations.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(in crate::allocator) enum Action {
    Store {
        from: Reg,
    },
    Move {
        from: Reg,
        to: Reg,
    },
    Reload {
        to: Reg,
    },
    /// Its inputs are in the registers that they have at the point `inputs_at`.
    Remat {
        to: Reg,
        inputs_at: Point,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(in crate::allocator) struct Insertion {
    pub position: Position,
    pub action: Action,
    pub value: Value,
}

/// Where an instruction finds a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::allocator) enum Location {
    Register(Colour),
    Memory,
    /// The value has been taken out of the solution, to be placed again.
    Undecided,
}

impl Location {
    #[inline]
    pub fn colour(self) -> Option<Colour> {
        if let Self::Register(colour) = self { Some(colour) } else { None }
    }
}

/// Where one value is, the instructions that this takes, and what they cost.
#[derive(Clone, Copy, Debug, Default)]
pub(in crate::allocator) struct Plan {
    pub(super) segments: Span,
    pub(super) insertions: Span,
    pub(super) cost: f32,
    pub(super) fetch_cost: f32,
    pub(super) has_slot: bool,
    pub(super) is_whole: bool,
    /// False while it has only the segments that assignment gave it, which need not all be filled.
    pub(super) is_lowered: bool,
}

impl Plan {
    /// The price of its new instructions and memory operands, less that of a definition that it deletes.
    #[inline]
    pub fn cost(&self) -> f32 {
        self.cost
    }

    /// The part of the cost that is reloads, rematerialisations and reads of memory operands.
    #[inline]
    pub fn fetch_cost(&self) -> f32 {
        self.fetch_cost
    }

    #[inline]
    pub fn has_slot(&self) -> bool {
        self.has_slot
    }

    /// Whether the value has one register for all its life.
    #[inline]
    pub fn is_whole(&self) -> bool {
        self.is_whole
    }

    #[inline]
    pub fn is_lowered(&self) -> bool {
        self.is_lowered
    }
}

/// How many segments and insertions had been stored at some time.
#[derive(Clone, Copy, Debug)]
pub(in crate::allocator) struct Checkpoint(usize, usize);

/// A plan for every value. Plans point into arrays that only grow, so an old plan can be put back.
#[derive(Debug, Default)]
pub(in crate::allocator) struct Solution {
    plans: Vec<Plan>,
    /// By use.
    locations: Vec<Location>,
    pub(super) segments: Vec<Segment>,
    pub(super) insertions: Vec<Insertion>,
}

impl Solution {
    /// Starts again from `assignment`. The plans of the values that it split are not lowered yet.
    pub fn start(&mut self, Problem { job, values }: Problem, assignment: &Assignment) {
        self.segments.clear();
        self.insertions.clear();
        self.plans.clear();
        self.plans.resize(job.function.values.len(), Plan::default());
        self.locations.clear();
        self.locations.resize(job.liveness.all_uses().len(), Location::Undecided);
        for value in values.all() {
            let (first, is_whole) = (self.segments.len(), assignment.is_whole(value));
            self.segments.extend_from_slice(assignment.segments(value));
            let segments = Span::new(first, self.segments.len());
            self.install(job, value, Plan { segments, is_whole, is_lowered: is_whole, ..Plan::default() });
        }
    }

    /// Lowers the plans that are not lowered yet.
    pub fn lower_rest(&mut self, problem: Problem, lowering: &mut Lowering) -> Result<(), AllocError> {
        // A derived value can be rematerialised only from values that are lowered already.
        for derived in [false, true] {
            for value in problem.values.all() {
                let plan = self.plan(value);
                if !plan.is_lowered && problem.values.is_derived(value) == derived {
                    let plan = lowering.lower(Pricing::unlimited(problem), self, value, plan)?;
                    self.install(problem.job, value, plan);
                }
            }
        }
        Ok(())
    }

    /// A plan that keeps `value` in `colour` for all its life.
    pub fn whole_plan(&mut self, job: &Job, value: Value, colour: Colour) -> Plan {
        let first = self.segments.len();
        self.segments.extend(job.liveness.intervals(value).iter().map(|&live| (live, colour)));
        Plan { segments: Span::new(first, self.segments.len()), is_whole: true, is_lowered: true, ..Plan::default() }
    }

    /// A plan that keeps `value` in `segments`, which ascend. Unless that is one register for life, it is not lowered.
    pub fn plan_of(&mut self, job: &Job, value: Value, segments: impl IntoIterator<Item = Segment>) -> Plan {
        let first = self.segments.len();
        for (interval, colour) in segments {
            match self.segments[first..].last_mut() {
                Some(last) if last.0.end == interval.start && last.1 == colour => last.0.end = interval.end,
                _ => self.segments.push((interval, colour)),
            }
        }
        let held = &self.segments[first..];
        let is_whole = held.iter().all(|segment| segment.1 == held[0].1)
            && held.iter().map(|segment| &segment.0).eq(job.liveness.intervals(value));
        Plan { segments: Span::new(first, self.segments.len()), is_whole, is_lowered: is_whole, ..Plan::default() }
    }

    /// Makes `plan` the plan of `value`.
    #[inline]
    pub fn install(&mut self, job: &Job, value: Value, plan: Plan) {
        self.plans[value.index()] = plan;
        let locations = &mut self.locations[job.liveness.use_span(value).range()];
        let mut segments = &self.segments[plan.segments.range()];
        if let (true, Some(&(_, colour))) = (plan.is_whole, segments.first()) {
            return locations.fill(Location::Register(colour));
        }
        for (location, used) in locations.iter_mut().zip(job.liveness.uses(value)) {
            let point = used.interval().start;
            segments = &segments[segments.iter().take_while(|segment| segment.0.end <= point).count()..];
            let holding = segments.first().filter(|segment| segment.0.start <= point);
            *location = holding.map_or(Location::Memory, |segment| Location::Register(segment.1));
        }
    }

    /// Leaves `value` without a place, and returns the plan that it had.
    #[inline]
    pub fn remove(&mut self, job: &Job, value: Value) -> Plan {
        self.locations[job.liveness.use_span(value).range()].fill(Location::Undecided);
        std::mem::take(&mut self.plans[value.index()])
    }

    #[inline]
    pub fn plan(&self, value: Value) -> Plan {
        self.plans[value.index()]
    }

    /// Ascending and disjoint.
    #[inline]
    pub fn segments(&self, plan: Plan) -> &[Segment] {
        &self.segments[plan.segments.range()]
    }

    #[inline]
    pub fn insertions(&self, plan: Plan) -> &[Insertion] {
        &self.insertions[plan.insertions.range()]
    }

    /// [`UseId::NONE`] is undecided.
    #[inline]
    pub fn location(&self, used: UseId) -> Location {
        self.locations.get(used.index()).copied().unwrap_or(Location::Undecided)
    }

    /// The segment of `value` that holds `point`.
    #[inline]
    pub fn segment_at(&self, value: Value, point: Point) -> Option<Segment> {
        let segments = self.segments(self.plan(value));
        let found = segments.get(segments.partition_point(|segment| segment.0.end <= point))?;
        found.0.contains(point).then_some(*found)
    }

    /// The segments of `value`, cut down to `interval`.
    pub fn segments_within(&self, value: Value, interval: Interval) -> impl Iterator<Item = Segment> {
        let segments = self.segments(self.plan(value));
        let later = &segments[segments.partition_point(|segment| segment.0.end <= interval.start)..];
        let clip = move |own: Interval| Interval::new(own.start.max(interval.start), own.end.min(interval.end));
        later.iter().take_while(move |segment| segment.0.start < interval.end).map(move |each| (clip(each.0), each.1))
    }

    /// Whether another value of the instruction is in memory there. Only one may be.
    #[inline]
    pub fn has_other_in_memory(&self, job: &Job, value: Value, used: &Use) -> bool {
        let operands = job.code.insts[used.inst].operands.range();
        let mut uses = job.code.operands[operands.clone()].iter().zip(&job.liveness.use_of_operand()[operands]);
        uses.any(|(operand, &other)| {
            operand.value() != Some(value) && !operand.is_spillable() && self.location(other) == Location::Memory
        })
    }

    pub fn checkpoint(&self) -> Checkpoint {
        Checkpoint(self.segments.len(), self.insertions.len())
    }

    /// Frees what was stored since `checkpoint`, which no installed plan may point to.
    pub fn discard_since(&mut self, checkpoint: Checkpoint) {
        self.segments.truncate(checkpoint.0);
        self.insertions.truncate(checkpoint.1);
    }
}
