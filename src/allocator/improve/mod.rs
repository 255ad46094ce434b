//! The third phase: lowers the cost of a finished assignment, one checked move at a time.
//!
//! Assignment ranks values by weights that only estimate what spilling costs, and never revisits a spill. Here values
//! are taken out and placed again, and a move stays only if the function gets cheaper. In this example `%1` lives
//! across a call that is made one time in sixteen, and assignment gave it a callee-saved register:
//!
//! ```text
//!         before                            after
//!         push rbx                          if rdi != 0 goto done
//!         rbx = rdi                         slot = rdi
//!         if rbx != 0 goto done             call f
//!         call f                            rdi = slot
//! done:   rdi = rbx                 done:   ...
//!         ...
//!         pop rbx
//! ```
//!
//! The move `vacate` closes `rbx`, takes `%1` out, and has it placed in what is left. Before, every call of the
//! function paid for a save, a restore and two copies. After, one in sixteen pays for a store and a reload.
//!
//! | File | Its job |
//! |---|---|
//! | `editor.rs` | Takes values out and puts them back, with the running cost and a way to undo |
//! | `place.rs` | Finds the best plan for one value, by `cells.rs`, `residency.rs` and `colour.rs` |
//! | `local/`, `contest.rs`, `shrink_wrap.rs`, `vacate.rs`, `displace.rs`, `swap.rs` | The moves |
//! | `affinity.rs`, `frame.rs` | The costs that belong to no one plan: copies, encodings and the stack frame |
//!
//! Every state between two moves is a correct allocation, so the work can stop whenever its budget runs out.

mod affinity;
mod availability;
mod cells;
mod colour;
mod contest;
mod displace;
mod editor;
mod frame;
mod local;
mod place;
mod residency;
mod shrink_wrap;
mod swap;
#[cfg(test)]
mod tests;
mod vacate;

use self::contest::Contest;
use self::displace::Displace;
use self::editor::{Editor, Records};
use self::local::Local;
use self::place::Placer;
use self::swap::Swap;
use self::vacate::Vacate;
use super::assign::Assigner;
use super::job::Job;
use super::lower::{Problem, Solution};
use super::outcome::AllocError;
use super::registers::RegSet;
use super::trace::{Recorder, Trace, TracedRange};
use crate::ir::Value;

/// A contest or a displacement wins back only part of what is at stake, so that must be this many times the least gain.
const MARGIN: f32 = 2.0;
/// The same for placing a value again, which seldom gains much.
const REPLACE_MARGIN: f32 = 8.0;
/// The length of run, in instructions, at which `refine.threshold` applies unscaled.
const TYPICAL_RUN: f32 = 300.0;

/// The phase and its buffers.
#[derive(Debug, Default)]
pub(super) struct Improver {
    records: Records,
    placer: Placer,
    moves: Moves,
}

#[derive(Debug, Default)]
struct Moves {
    local: Local,
    contest: Contest,
    vacate: Vacate,
    displace: Displace,
    swap: Swap,
    /// Values, each with what a move might gain on it, most first.
    agenda: Vec<(f32, Value)>,
}

impl Improver {
    /// Makes `solution` the lowered form of the last assignment, or something cheaper.
    pub fn run(
        &mut self,
        problem: Problem,
        assigner: &mut Assigner,
        solution: &mut Solution,
        recorder: &mut Recorder,
    ) -> Result<(), AllocError> {
        let params = &problem.job.params.refine;
        solution.start(problem, assigner.assignment());
        if params.rounds == 0 || !params.replace {
            solution.lower_rest(problem, &mut self.placer.lowering)?;
        }
        if params.rounds == 0 || costs_nothing(problem, solution) {
            return Ok(());
        }
        let mut editor = Editor::new(problem, assigner, solution, &mut self.records, recorder);
        place_split_values(&mut editor, &mut self.placer, &mut self.moves.agenda)?;
        for round in 0..params.rounds {
            let before = editor.cost();
            self.moves.round(&mut editor, &mut self.placer, round == 0);
            if editor.cost() >= before {
                break;
            }
        }
        recorder.trace_mut().into_iter().for_each(|trace| trace_places(problem, solution, trace));
        Ok(())
    }
}

impl Moves {
    /// Tries each kind of move, each with a budget of its own: first those for spill code, then those for copies.
    fn round(&mut self, editor: &mut Editor, placer: &mut Placer, is_first: bool) {
        let (job, Self { local, contest, vacate, displace, swap, agenda }) = (editor.problem.job, self);
        let params = &job.params.refine;
        let least_gain = least_gain(job);
        draw_up_agenda(editor, agenda);
        if is_first && params.local {
            local.run(editor, placer, least_gain);
        }
        let least_for = |editor: &Editor, value| least_gain * editor.extent(value);
        work_through(editor, agenda, |editor, _, value| {
            if editor.solution().plan(value).cost() > MARGIN * least_for(editor, value) {
                contest.run(editor, placer, value, params.contests);
            }
        });
        editor.renew_budget();
        if is_first && params.shrink_wrap {
            shrink_wrap::run(editor, placer, least_gain);
        }
        vacate.run(editor, placer, least_gain);
        draw_up_agenda(editor, agenda);
        work_through(editor, agenda, |editor, stake, value| {
            let least = least_for(editor, value);
            let worth = MARGIN * least;
            let is_displaced = params.displace && stake > worth && displace.run(editor, placer, value, worth);
            // Within one block, a move costs as much as the copy that it would save.
            if params.replace
                && editor.solution().plan(value).cost() > REPLACE_MARGIN * least
                && !is_displaced
                && !editor.is_local_and_whole(value)
            {
                placer.replace(editor, value);
            }
        });
        // For copies alone, swaps find nothing that displacing has not.
        if params.swaps && job.emphasis.short_forms {
            work_through(editor, agenda, |editor, _, value| swap.run(editor, placer, value, least_gain));
        }
    }
}

/// Whether every value has one caller-saved register and all its affinities, as in most small functions.
fn costs_nothing(problem: Problem, solution: &Solution) -> bool {
    let is_at_rest = |value| {
        let (plan, saved) = (solution.plan(value), problem.values.superclass(value).saved);
        plan.is_whole() && solution.segments(plan).first().is_none_or(|segment| !saved.contains(segment.1))
    };
    let has_affinities = |value| affinity::denied_to(problem, solution, value) <= 0.0;
    problem.values.all().all(is_at_rest) && problem.values.all().all(has_affinities)
}

/// Offers the values of `agenda` to `try_move`, until a fresh budget is spent.
fn work_through(editor: &mut Editor, agenda: &[(f32, Value)], mut try_move: impl FnMut(&mut Editor, f32, Value)) {
    editor.renew_budget();
    for &(stake, value) in agenda {
        if !editor.has_budget() {
            break;
        }
        try_move(editor, stake, value);
        editor.commit();
    }
}

/// Places each value that assignment split or spilled, however cold it seems, without pricing its old route first.
fn place_split_values(
    editor: &mut Editor,
    placer: &mut Placer,
    order: &mut Vec<(f32, Value)>,
) -> Result<(), AllocError> {
    let values = editor.problem.values;
    order.clear();
    let split = values.all().filter(|&value| !editor.solution().plan(value).is_lowered());
    order.extend(split.map(|value| (editor.traffic(value), value)));
    // A derived value comes after those that it may be rematerialised from.
    let is_derived = |value| values.is_derived(value);
    order.sort_unstable_by(|a, b| is_derived(a.1).cmp(&is_derived(b.1)).then(b.0.total_cmp(&a.0)).then(a.1.cmp(&b.1)));
    editor.ration(Some(order.iter().map(|each| each.0).sum()));
    for &(_, value) in order.iter() {
        placer.adopt(editor, value)?;
        editor.commit();
    }
    editor.ration(None);
    Ok(())
}

/// The least gain that is worth a move across the whole function.
///
/// The work of a move grows with the instructions that it spans. A function that runs longer is likelier to matter, but
/// not in proportion, so a gain is weighed against the root of the run time.
fn least_gain(job: &Job) -> f32 {
    let executed = |block| job.frequency(block) * job.code.block(block).len() as f32;
    let per_instruction = if job.emphasis.weighs_blocks() {
        job.prices.copy.time * (job.function.cfg.blocks().map(executed).sum::<f32>() / TYPICAL_RUN).sqrt()
    } else {
        job.prices.copy.at(1.0)
    };
    job.emphasis.threshold * per_instruction * job.code.insts.len() as f32
}

/// Lists the values that cause any cost.
fn draw_up_agenda(editor: &mut Editor, agenda: &mut Vec<(f32, Value)>) {
    let Problem { job, values } = editor.problem;
    agenda.clear();
    let mut total = job.prices.copy.at(1.0) + editor.frame_cost();
    for value in values.all().filter(|&value| editor.is_movable(value)) {
        let plan = editor.solution().plan(value);
        let stake = plan.cost().max(0.0) + affinity::denied_to(editor.problem, editor.solution(), value);
        total += stake;
        agenda.extend((stake > 0.0).then_some((stake, value)));
    }
    editor.set_scale(total);
    agenda.sort_unstable_by(|a, b| b.0.total_cmp(&a.0).then(a.1.cmp(&b.1)));
}

/// Replaces the registers that assignment left in `trace` by the final ones, with a range for each of a value's.
fn trace_places(problem: Problem, solution: &Solution, trace: &mut Trace) {
    trace.ranges.iter_mut().for_each(|range| range.reg = None);
    for value in problem.values.all() {
        let segments = solution.segments(solution.plan(value));
        for colour in segments.iter().fold(RegSet::NONE, |set, segment| set | RegSet::single(segment.1)).iter() {
            let own = segments.iter().filter(|segment| segment.1 == colour);
            trace.ranges.push(TracedRange {
                value: value.0,
                parent: None,
                segments: own.map(|segment| (segment.0.start, segment.0.end)).collect(),
                reg: Some(problem.values.superclass(value).regs[colour].0),
            });
        }
    }
}
