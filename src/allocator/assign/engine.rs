//! The main loop: each range in turn is assigned, evicts, waits, is split or is spilled.
//!
//! Each step looks at a [`Snapshot`] and returns a decision, and this file carries it out.
//!
//! The loop ends, whatever the policies choose. A range evicts only ranges of a lower cascade, or is one
//! that nothing can evict in return; every split yields smaller pieces or later stages; and
//! spilling leaves only `Done` ranges, which are never queued twice.

use super::eviction::{Bid, Evictor};
use super::hints::Hints;
use super::last_chance::LastChance;
use super::matrix::Matrix;
use super::queue::Queue;
use super::ranges::{LiveRanges, RangeId};
use super::snapshot::Snapshot;
use super::spill;
use super::splitting::{SplitKind, Splitter};
use crate::allocator::job::Job;
use crate::allocator::outcome::{AllocError, Stats};
use crate::allocator::policy::eviction::Reason;
use crate::allocator::policy::view::{Stage, UNSPILLABLE};
use crate::allocator::prepare::Values;
use crate::allocator::registers::{Colour, RegSet};
use crate::allocator::trace::{Event, Recorder};

/// The steps, with the buffers that they keep from one function to the next.
#[derive(Default)]
pub(super) struct Steps {
    queue: Queue,
    hints: Hints,
    pub evictor: Evictor,
    splitter: Splitter,
    last_chance: LastChance,
    /// Ranges that did not get their first hint.
    pub missed_hints: Vec<RangeId>,
}

/// One run of the loop.
pub(super) struct Engine<'a> {
    pub job: &'a Job<'a>,
    pub values: &'a Values,
    pub ranges: &'a mut LiveRanges,
    pub matrix: &'a mut Matrix,
    pub steps: &'a mut Steps,
    pub recorder: &'a mut Recorder,
    pub stats: Stats,
}

/// Borrows field by field, which leaves the steps free to change.
macro_rules! now {
    ($engine:ident) => {
        &Snapshot { job: $engine.job, values: $engine.values, ranges: $engine.ranges, matrix: $engine.matrix }
    };
}

/// The register for the range in hand, now free; or `None` if the range was dealt with in another way.
type Verdict = Result<Option<Colour>, AllocError>;

impl Engine<'_> {
    /// Gives every range a register or a place in memory.
    pub fn run(mut self, tuples_first: bool) -> Result<Stats, AllocError> {
        let job = self.job;
        self.steps.missed_hints.clear();
        self.steps.evictor.start(job);
        self.steps.splitter.start(job);
        self.weigh_new(0);
        if tuples_first {
            self.place_tuples();
        }
        self.steps.queue.start(now!(self));
        let budget = u64::from(job.params.queue.budget) * (job.code.insts.len() as u64 + 1);
        for _ in 0..=budget {
            let Some(id) = self.steps.queue.next(now!(self)) else {
                self.steps.splitter.report(&mut self.stats);
                return Ok(self.stats);
            };
            self.recorder.record(|| {
                let now = now!(self);
                Event::Dequeue { range: id.0, stage: now.view(id).stage(), weight: now.view(id).weight() }
            });
            if let Some(colour) = self.step(id)? {
                self.matrix.assign(self.values, self.ranges, id, colour);
                self.recorder.record(|| Event::Assign { range: id.0, reg: now!(self).superclass(id).regs[colour].0 });
            }
        }
        Err(AllocError::Budget(budget))
    }

    /// Gives the ranges with dead lanes the first choice of registers, and lets them keep those for as long as possible.
    #[cold]
    fn place_tuples(&mut self) {
        for id in self.ranges.since(0).filter(|&id| !self.ranges.by_lane(id).is_empty()) {
            if let Some(colour) = now!(self).free(id).first() {
                self.ranges[id].summary.weight.set(UNSPILLABLE);
                self.matrix.assign(self.values, self.ranges, id, colour);
                self.recorder.record(|| Event::Assign { range: id.0, reg: now!(self).superclass(id).regs[colour].0 });
            }
        }
    }

    #[inline]
    fn step(&mut self, id: RangeId) -> Verdict {
        self.steps.hints.gather(now!(self), id);
        if let Some(free) = self.steps.hints.first_of(now!(self).free(id)) {
            let Some(colour) = self.improve_on(id, free)? else { return Ok(None) };
            return self.consider_saving(id, colour);
        }
        let stage = self.ranges[id].summary.stage;
        if stage != Stage::Split
            && let Some(colour) = self.evict(id, Reason::Needed, !RegSet::NONE)?
        {
            if self.ranges[id].first_hint.is_some() && now!(self).first_hint(id) != Some(colour) {
                self.steps.missed_hints.push(id);
            }
            return Ok(Some(colour));
        }
        match stage {
            Stage::Assign => {
                self.ranges.defer(id);
                self.steps.queue.add([id]);
                self.recorder.record(|| Event::Defer { range: id.0 });
                Ok(None)
            }
            Stage::Split | Stage::Split2 => match self.steps.splitter.plan(now!(self), id, &self.steps.hints) {
                Some(kind) => self.split(id, kind),
                None => self.spill(id),
            },
            Stage::Spill => self.spill(id),
            Stage::Done => self.last_chance(id),
        }
    }

    /// With `free` to fall back on, tries for the fixed hint and then for a cheaper register.
    #[inline]
    fn improve_on(&mut self, id: RangeId, free: Colour) -> Verdict {
        if self.steps.hints.set.contains(free) {
            return Ok(Some(free));
        }
        if let Some(hint) = self.steps.hints.list.first().filter(|hint| hint.fixed).map(|hint| hint.colour) {
            if self.evict(id, Reason::Hint, RegSet::single(hint))?.is_some() {
                return Ok(Some(hint));
            }
            if let Some(kind) = self.steps.splitter.plan_around_hint(now!(self), id, hint) {
                return self.split(id, kind);
            }
            self.steps.missed_hints.push(id);
        }
        let (job, superclass) = (self.job, self.values.superclass(self.ranges[id].value));
        let cost = |colour: Colour| job.params.eviction.policy.register_cost(job.machine, superclass.regs[colour]);
        let limit = if superclass.dear.contains(free) { cost(free) } else { 0 };
        if limit == 0 {
            return Ok(Some(free));
        }
        let cheaper = !superclass.dear | superclass.dear.iter().filter(|&colour| cost(colour) < limit).collect();
        // Saving and restoring a register would cost more bytes than one step of cheapness gains.
        let among = if limit == 1 { cheaper & !now!(self).untouched_saved(id) } else { cheaper };
        Ok(self.evict(id, Reason::Cheaper, among)?.or(Some(free)))
    }

    /// Keeps `colour`, unless it is a callee-saved register that is cheaper left untouched.
    #[inline]
    fn consider_saving(&mut self, id: RangeId, colour: Colour) -> Verdict {
        let is_saved = now!(self).superclass(id).saved.contains(colour);
        if !is_saved || !now!(self).untouched_saved(id).contains(colour) || self.steps.queue.has_newcomers() {
            return Ok(Some(colour));
        }
        // The target states its price in 16384ths of the entry's frequency.
        let least = f64::from(self.job.machine.first_saved_use_cost()) / 16384.0;
        let (price, Steps { splitter, hints, .. }) =
            (self.job.params.callee_saved.first_use.max(least), &mut *self.steps);
        match self.ranges[id].summary.stage {
            _ if price == 0.0 => Ok(Some(colour)),
            Stage::Assign => match splitter.plan_to_spare_saved(now!(self), id, hints, price) {
                Some(kind) => self.split(id, kind),
                None => Ok(Some(colour)),
            },
            Stage::Spill if splitter.spills_for_less(now!(self), id, price) => self.spill(id),
            _ => Ok(Some(colour)),
        }
    }

    /// Frees one of the registers `among` for `id`, if the policy finds one.
    fn evict(&mut self, id: RangeId, reason: Reason, among: RegSet) -> Verdict {
        let Steps { evictor, hints, queue, .. } = self.steps;
        let bid = Bid { range: id, reason, among, hints, waiting: queue.len() };
        let Some(colour) = evictor.choose(now!(self), bid, self.recorder)? else { return Ok(None) };
        for victim in evictor.take_victims(id) {
            self.matrix.unassign(self.values, self.ranges, victim);
            queue.add([victim]);
            self.stats.evictions += 1;
        }
        Ok(Some(colour))
    }

    /// Carries out the split that was planned last.
    fn split(&mut self, id: RangeId, kind: SplitKind) -> Verdict {
        let first = self.ranges.count();
        self.steps.splitter.cut(self.job, self.values, self.ranges, (id, kind), self.recorder);
        self.stats.splits += 1;
        self.recorder.record(|| Event::Split { range: id.0, kind: kind.name(), pieces: numbers(self.ranges, first) });
        self.enqueue_new(first)
    }

    fn spill(&mut self, id: RangeId) -> Verdict {
        let first = self.ranges.count();
        spill::spill(self.job, self.values, self.ranges, id)?;
        self.recorder.record(|| Event::Spill { range: id.0, pieces: numbers(self.ranges, first) });
        self.enqueue_new(first)
    }

    fn last_chance(&mut self, id: RangeId) -> Verdict {
        let Steps { last_chance, queue, .. } = self.steps;
        let colour = last_chance.make_room(self.job, self.values, self.ranges, self.matrix, id)?;
        for moved in last_chance.displaced() {
            if let Some(reg) = now!(self).reg(moved) {
                self.recorder.record(|| Event::Recolour { range: moved.0, reg: reg.0 });
            } else {
                self.stats.evictions += 1;
                queue.add([moved]);
            }
        }
        Ok(Some(colour))
    }

    fn enqueue_new(&mut self, first: usize) -> Verdict {
        self.weigh_new(first);
        self.steps.queue.add(self.ranges.since(first));
        Ok(None)
    }

    fn weigh_new(&self, first: usize) {
        if let Some(formula) = self.job.params.weight.formula.get() {
            self.ranges.since(first).for_each(|id| now!(self).weigh_by(formula, id));
        }
    }
}

fn numbers(ranges: &LiveRanges, first: usize) -> Vec<u32> {
    ranges.since(first).map(|id| id.0).collect()
}
