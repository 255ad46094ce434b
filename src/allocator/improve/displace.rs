//! Clears the register that a value's copies ask for, by sending the values that hold it elsewhere.
//!
//! An argument that has left a callee-saved register would rather stay where it arrived, but short values have taken
//! that register meanwhile. They are usually as happy in any other.

use super::affinity::{self, Affinity, favourites};
use super::editor::Editor;
use super::place::Placer;
use crate::allocator::lower::{Action, Position, Problem};
use crate::allocator::registers::{Colour, RegSet};
use crate::analysis::{Access, Interval, Use};
use crate::ir::Value;
use crate::target::SubIndex;

/// The most values that one value may displace.
const MOST_HOLDERS: usize = 12;
/// How many registers are tried.
const ATTEMPTS: usize = 2;

/// The move and its buffers.
#[derive(Debug, Default)]
pub(super) struct Displace {
    affinities: Vec<Affinity>,
    holders: Vec<Value>,
}

impl Displace {
    /// Tries the registers that would save `value` more than `least` in copies and moves. True if it gets one.
    pub fn run(&mut self, editor: &mut Editor, placer: &mut Placer, value: Value, least: f32) -> bool {
        self.find_affinities(editor, value);
        let mut untried = editor.problem.values.allowed(value);
        for _ in 0..ATTEMPTS {
            let (best, gain) = favourites(self.affinities.iter().copied(), untried);
            let Some(colour) = best.first().filter(|_| gain > least && editor.has_budget()) else { break };
            untried &= !RegSet::single(colour);
            if self.find_holders(editor, value, colour) && self.displace(editor, placer, value) {
                return true;
            }
        }
        false
    }

    /// Lists the registers of the copies that are left, and of both ends of each move.
    fn find_affinities(&mut self, editor: &Editor, value: Value) {
        let (problem @ Problem { job, values }, solution) = (editor.problem, editor.solution());
        self.affinities.clear();
        for (number, used) in job.liveness.numbered_uses(value) {
            let Some(colour) = solution.location(number).colour() else { continue };
            if used.access.contains(Access::COPY) {
                let attainable = worth_having(editor, value, used);
                affinity::of_use(
                    problem,
                    value,
                    used,
                    |_, other| solution.location(other),
                    |each| {
                        self.affinities.extend(
                            (!each.registers.contains(colour))
                                .then_some(Affinity { registers: each.registers & attainable, ..each }),
                        );
                    },
                );
            }
        }
        for insertion in solution.insertions(solution.plan(value)) {
            if let (Position::Gap(gap, _), Action::Move { from, to }) = (insertion.position, insertion.action) {
                let ends = [from, to]
                    .into_iter()
                    .filter_map(|reg| values.superclass(value).matching(job.target, reg, SubIndex::WHOLE));
                let registers = ends.fold(RegSet::NONE, |set, colour| set | RegSet::single(colour));
                self.affinities.push(Affinity { registers, gain: job.prices.copy.at(job.frequency_at(gap)) });
            }
        }
    }

    /// Lists who has `colour` where `value` could have it in place of another register. False if nobody or too many do.
    fn find_holders(&mut self, editor: &mut Editor, value: Value, colour: Colour) -> bool {
        let superclass = editor.problem.values.superclass(value);
        self.holders.clear();
        let segments = editor.solution().segments(editor.solution().plan(value));
        for &(interval, own) in segments.iter().filter(|segment| segment.1 != colour) {
            // What the value keeps in a callee-saved register has a call to survive.
            if !superclass.saved.contains(own) || editor.availability(value).attainable(interval).contains(colour) {
                editor.each_holder(superclass.bank, superclass.mask(colour), interval, |holder| {
                    self.holders.push(holder)
                });
            }
        }
        editor.spend(1 + self.holders.len() / 4);
        self.holders.sort_unstable();
        self.holders.dedup();
        self.holders.retain(|&holder| holder != value && editor.is_movable(holder));
        (1..=MOST_HOLDERS).contains(&self.holders.len())
    }

    fn displace(&mut self, editor: &mut Editor, placer: &mut Placer, value: Value) -> bool {
        let mark = editor.mark();
        editor.lift(value);
        self.holders.iter().for_each(|&holder| _ = editor.lift(holder));
        let is_complete = placer.place(editor, value)
            && self.holders.iter().all(|&holder| editor.gain(&mark) > 0.0 && placer.place(editor, holder));
        placer.conclude(editor, &mark, "displace", is_complete, editor.noise())
    }
}

/// The registers in which `value` could make the copy `used` go, without needing a move next to it instead.
fn worth_having(editor: &Editor, value: Value, used: &Use) -> RegSet {
    let (job, solution) = (editor.problem.job, editor.solution());
    if let [to, from] = job.code.operands_of(&job.code.insts[used.inst])
        && let (Some(_), Some(source)) = (to.value(), from.value())
        && solution.segment_at(source, used.point + 1).is_some()
    {
        return RegSet::NONE;
    }
    let Some((held, _)) = solution.segment_at(value, used.interval().start) else { return RegSet::NONE };
    let block = job.points.block(job.points.block_at(used.point));
    let around = Interval::new(held.start.max(block.start), held.end.min(block.end));
    editor.availability(value).attainable(around)
}
