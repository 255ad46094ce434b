//! Runs the engine on a coalesced draft, and again on revised drafts while a revision is asked for.

use super::draft::{Draft, Input};
use super::links::Links;
use super::parts::Parts;
use super::{Fate, alternatives, classes, constants, join, restore};
use crate::allocator::job::Job;
use crate::allocator::{AllocError, Allocator, Params, Stats};
use crate::analysis::interference::Move;
use crate::analysis::{Analyses, Liveness};
use crate::cost;
use crate::ir::{Allocation, Function, Value};
use crate::target::Machine;

/// What earlier allocations have taught.
#[derive(Clone)]
struct Lessons {
    /// By position in [`Input::copies`]: whether its join was taken back.
    undone: Vec<bool>,
    /// By value: whether its group was split or spilled.
    crowded: Vec<bool>,
}

/// One allocation, in terms of the input.
struct Attempt {
    allocation: Allocation,
    stats: Stats,
    leaders: Vec<Value>,
}

impl Allocator {
    /// Allocates `function`, through a coalesced draft if the parameters ask for one.
    pub(in crate::allocator) fn run_coalesced(
        &mut self,
        function: &Function,
        machine: &Machine,
        analyses: &Analyses,
        params: &Params,
    ) -> Result<Allocation, AllocError> {
        if is_worth_a_draft(function, &analyses.liveness, params) {
            match self.run_drafts(&Input::new(function, machine, analyses, params)) {
                // A join can ask the impossible of one instruction, where the input does not.
                Err(AllocError::OutOfRegisters { .. } | AllocError::Unspillable(_) | AllocError::RigidEdge) => {}
                result => return result,
            }
        }
        self.run(&Job::new(function, machine, analyses, params))
    }

    fn run_drafts(&mut self, input: &Input) -> Result<Allocation, AllocError> {
        let Input { function, analyses, params, .. } = *input;
        let mut lessons =
            Lessons { undone: vec![false; input.copies.len()], crowded: vec![false; function.values.len()] };
        let mut best = self.attempt_draft(input, &lessons)?;
        if !params.coalescing.coalescer.needs().feedback && !has_alternatives(function, params) {
            return Ok(best.allocation);
        }
        let price = |Attempt { allocation, .. }: &Attempt| {
            let cost = cost::measure(
                function,
                &allocation.code,
                &allocation.split_edges,
                &analyses.flow.frequencies,
                &params.price,
            );
            cost.parts.values().iter().sum::<f64>()
        };
        let (mut lowest, mut best_lessons, mut leaders) = (price(&best), lessons.clone(), best.leaders.clone());
        for retry in 0..params.coalescing.retries {
            if !self.learn(input, &leaders, retry, &mut lessons) {
                continue;
            }
            let Ok(attempt) = self.attempt_draft(input, &lessons) else { break };
            leaders.clone_from(&attempt.leaders);
            let cost = price(&attempt);
            if cost < lowest {
                (lowest, best_lessons, best) = (cost, lessons.clone(), attempt);
            }
        }
        // A trace must tell of the allocation that is returned.
        if self.recorder.is_on() {
            best = self.attempt_draft(input, &best_lessons)?;
        }
        self.stats = best.stats;
        Ok(best.allocation)
    }

    fn attempt_draft(&mut self, input: &Input, lessons: &Lessons) -> Result<Attempt, AllocError> {
        let Input { function, machine, params, .. } = *input;
        let (mut draft, mut parts) = (Draft::new(function), Parts::new(machine));
        let chooses_forms = has_alternatives(function, params);
        if chooses_forms || params.classes.propagate {
            let links = Links::new(input);
            if chooses_forms {
                alternatives::choose(input, &links, &lessons.crowded, &mut draft);
            }
            if params.classes.propagate {
                classes::propagate(input, &links, &mut draft);
            }
        }
        let joins = params.coalescing.coalescer.needs().copies;
        let leaders = if joins {
            join::run(input, &lessons.undone, &mut parts, &mut draft)?
        } else {
            (0..function.values.len()).map(Value::new).collect()
        };
        if joins && params.coalescing.rebuild {
            constants::rebuild(input, &mut parts, &mut draft);
        }
        let analyses = input.analyses.with_operands_of(&draft.function);
        let allocation = self.run(&Job::new(&draft.function, machine, &analyses, params))?;
        let stats = &mut self.stats;
        for (copy, &undone) in input.copies.iter().zip(&lessons.undone) {
            let is_joined = leaders[copy.ends.to.index()] == leaders[copy.ends.from.index()];
            stats.joins += u64::from(is_joined);
            stats.undone_joins += u64::from(undone && !is_joined);
        }
        Ok(Attempt { allocation: restore::restore(function, &draft, allocation), stats: *stats, leaders })
    }

    /// Adds to `lessons` what the last allocation shows. True if the next draft may differ.
    fn learn(&self, input: &Input, leaders: &[Value], retry: u32, lessons: &mut Lessons) -> bool {
        let is_crowded = |value: Value| !self.assigner.assignment().is_whole(leaders[value.index()]);
        let mut changed = false;
        if retry == 0 && has_alternatives(input.function, input.params) {
            lessons.crowded = (0..leaders.len()).map(Value::new).map(is_crowded).collect();
            changed = lessons.crowded.contains(&true);
        }
        let coalescer = input.params.coalescing.coalescer;
        let mut hottest = vec![0.0_f64; leaders.len()];
        for (copy, undone) in input.copies.iter().zip(&mut lessons.undone) {
            let leader = leaders[copy.ends.to.index()];
            if !*undone && coalescer.needs().feedback && leader == leaders[copy.ends.from.index()] {
                let hottest = &mut hottest[leader.index()];
                *hottest = hottest.max(copy.frequency);
                let fate = Fate { frequency: copy.frequency, hottest: *hottest, crowded: is_crowded(leader), retry };
                *undone = coalescer.undoes(&fate);
                changed |= *undone;
            }
        }
        changed
    }
}

fn is_worth_a_draft(function: &Function, liveness: &Liveness, params: &Params) -> bool {
    let Params { coalescing, classes, .. } = params;
    if !(coalescing.coalescer.needs().copies || classes.propagate || classes.alternatives) {
        return false;
    }
    let insts = &function.code.insts;
    let needed = (coalescing.min_copies * insts.len() as f64).ceil() as usize;
    let moves = insts.iter().filter_map(|inst| Move::of(function, inst));
    moves.filter(|each| each.is_plainly_joinable(liveness)).take(needed).count() == needed
}

/// Only a machine that is described in a file has any.
fn has_alternatives(function: &Function, params: &Params) -> bool {
    params.classes.alternatives && function.machine.target().description().is_some()
}
