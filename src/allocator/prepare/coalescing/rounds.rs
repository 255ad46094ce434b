//! Runs the engine on a coalesced draft, and again on revised drafts while a revision is asked for.

use super::draft::{Draft, Input};
use super::links::Links;
use super::parts::Parts;
use super::{alternatives, classes, constants, join, restore};
use crate::allocator::job::Job;
use crate::allocator::outcome::{AllocError, Outcome};
use crate::allocator::params::Params;
use crate::allocator::policy::coalescing::Fate;
use crate::analysis::interference::Move;
use crate::analysis::{Analyses, Liveness};
use crate::ir::{Allocation, Function, Value};
use crate::target::Machine;

/// The later phases, as coalescing sees them.
pub(in crate::allocator) trait Allocate {
    /// Allocates the function of `job` as it is.
    fn run(&mut self, job: &Job) -> Result<Outcome, AllocError>;
    /// Whether the last run gave `value` one register for all its life.
    fn kept_whole(&self, value: Value) -> bool;
    /// Whether each run replaces a trace, so that the winner must come last.
    fn is_tracing(&self) -> bool;
}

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
    outcome: Outcome,
    leaders: Vec<Value>,
}

/// Allocates `function`, through a coalesced draft if the parameters ask for one. Of several drafts, the one with the
/// lowest `objective` wins.
pub(in crate::allocator) fn allocate(
    later: &mut impl Allocate,
    function: &Function,
    machine: &Machine,
    analyses: &Analyses,
    params: &Params,
    objective: impl Fn(&Allocation) -> f64,
) -> Result<Outcome, AllocError> {
    if is_worth_a_draft(function, &analyses.liveness, params) {
        match best_draft(later, &Input::new(function, machine, analyses, params), objective) {
            // A join can ask the impossible of one instruction, where the input does not.
            Err(AllocError::OutOfRegisters { .. } | AllocError::Unspillable(_) | AllocError::RigidEdge) => {}
            result => return result,
        }
    }
    later.run(&Job::new(function, machine, analyses, params))
}

fn best_draft(
    later: &mut impl Allocate,
    input: &Input,
    objective: impl Fn(&Allocation) -> f64,
) -> Result<Outcome, AllocError> {
    let Input { function, params, .. } = *input;
    let mut lessons = Lessons { undone: vec![false; input.copies.len()], crowded: vec![false; function.values.len()] };
    let Attempt { outcome: mut best, mut leaders } = attempt(later, input, &lessons)?;
    if !params.coalescing.coalescer.needs().feedback && !has_alternatives(function, params) {
        return Ok(best);
    }
    let (mut lowest, mut best_lessons) = (objective(&best.allocation), lessons.clone());
    for retry in 0..params.coalescing.retries {
        if !learn(later, input, &leaders, retry, &mut lessons) {
            continue;
        }
        let next = match attempt(later, input, &lessons) {
            Ok(next) => next,
            Err(error @ AllocError::Policy(_)) => return Err(error),
            Err(_) => break,
        };
        leaders = next.leaders;
        let cost = objective(&next.outcome.allocation);
        if cost < lowest {
            (lowest, best_lessons, best) = (cost, lessons.clone(), next.outcome);
        }
    }
    if later.is_tracing() { attempt(later, input, &best_lessons).map(|again| again.outcome) } else { Ok(best) }
}

fn attempt(later: &mut impl Allocate, input: &Input, lessons: &Lessons) -> Result<Attempt, AllocError> {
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
    let mut outcome = later.run(&Job::new(&draft.function, machine, &analyses, params))?;
    for (copy, &undone) in input.copies.iter().zip(&lessons.undone) {
        let is_joined = leaders[copy.ends.to.index()] == leaders[copy.ends.from.index()];
        outcome.stats.joins += u64::from(is_joined);
        outcome.stats.undone_joins += u64::from(undone && !is_joined);
    }
    outcome.allocation = restore::restore(function, &draft, outcome.allocation);
    Ok(Attempt { outcome, leaders })
}

/// Adds to `lessons` what the last allocation shows. True if the next draft may differ.
fn learn(later: &impl Allocate, input: &Input, leaders: &[Value], retry: u32, lessons: &mut Lessons) -> bool {
    let is_crowded = |value: Value| !later.kept_whole(leaders[value.index()]);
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
