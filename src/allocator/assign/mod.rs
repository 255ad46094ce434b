//! The second phase: LLVM's greedy algorithm gives each value registers, or leaves it in memory.
//!
//! Two structures hold the allocation so far: the live ranges (`ranges`), and who has which register (`matrix`).
//! Eviction, splitting and the queue only read them, through a `Snapshot`. Cutting and spilling change only the
//! ranges, and recolouring only the matrix. `engine` is the loop that calls them all.

mod assignment;
mod engine;
mod eviction;
mod features;
mod hint_recolouring;
mod hints;
mod last_chance;
mod matrix;
mod pairs;
mod queue;
mod ranges;
mod snapshot;
mod spill;
mod splitting;
mod weight;

pub(super) use assignment::Assignment;

use self::engine::{Engine, Steps};
use self::hint_recolouring::HintRecolouring;
use self::matrix::Matrix;
use self::ranges::LiveRanges;
use self::snapshot::Snapshot;
use super::job::Job;
use super::occupancy::Occupancy;
use super::outcome::{AllocError, Stats};
use super::policy::mlgo::EvictionRecord;
use super::prepare::Values;
use super::trace::{Recorder, TracedRange};
use crate::ir::Value;

/// The phase, with its buffers.
#[derive(Default)]
pub(super) struct Assigner {
    ranges: LiveRanges,
    matrix: Matrix,
    steps: Steps,
    hint_recolouring: HintRecolouring,
    assignment: Assignment,
}

impl Assigner {
    /// Makes a new [`Self::assignment`].
    pub fn run(&mut self, job: &Job, values: &Values, recorder: &mut Recorder) -> Result<Stats, AllocError> {
        let Self { ranges, matrix, steps, hint_recolouring, assignment } = self;
        let mut attempt = |tuples_first: bool, recorder: &mut Recorder| {
            ranges.start(job, values);
            matrix.start(job, values);
            Engine { job, values, ranges, matrix, steps, recorder, stats: Stats::default() }.run(tuples_first)
        };
        let stats = match attempt(false, recorder) {
            // A spilled tuple is reloaded whole, so it can need more registers than one that stays where it is.
            Err(AllocError::OutOfRegisters { .. })
                if values.all().any(|value| !values.dead_lanes(value).is_empty()) =>
            {
                recorder.restart();
                attempt(true, recorder)
            }
            result => result,
        }?;
        if job.params.recolouring.hints {
            hint_recolouring.run(job, values, ranges, matrix, &steps.missed_hints, recorder);
        }
        let now = Snapshot { job, values, ranges, matrix };
        assignment.fill(&now);
        if let Some(trace) = recorder.trace_mut() {
            trace.ranges.extend(ranges.since(0).map(|id| TracedRange {
                value: ranges[id].value.0,
                parent: ranges[id].parent.map(|parent| parent.0),
                segments: ranges.segments(id).iter().map(|segment| (segment.start, segment.end)).collect(),
                reg: now.reg(id).map(|reg| reg.0),
            }));
        }
        Ok(stats)
    }

    /// The result of the last run.
    pub fn assignment(&self) -> &Assignment {
        &self.assignment
    }

    /// Puts the occupancy of the last run in `banks`, and returns the values that it lacks: those that were split or
    /// spilled, or have dead lanes. [`Assignment::value_of`] tells who its owners are.
    pub fn hand_over(&mut self, values: &Values, banks: &mut Vec<Occupancy>) -> Vec<Value> {
        let is_absent = |&value: &Value| !self.ranges.is_whole(value) || !values.dead_lanes(value).is_empty();
        let absent: Vec<Value> = values.all().filter(is_absent).collect();
        for id in absent.iter().flat_map(|&value| self.ranges.of_value(value)) {
            self.matrix.unassign(values, &self.ranges, id);
        }
        self.matrix.swap_banks(banks);
        absent
    }

    /// The decisions of the last run that `eviction.record` asked for.
    pub fn take_records(&mut self) -> Vec<EvictionRecord> {
        std::mem::take(&mut self.steps.evictor.records)
    }
}
