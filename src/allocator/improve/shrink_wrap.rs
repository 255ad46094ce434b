//! Keeps callee-saved registers and spill slots off the paths that would otherwise need no stack frame.
//!
//! LLVM puts the prologue after a function's early exits, but only if nothing before it touches a callee-saved
//! register or the frame. Assignment spoils that easily, by moving an argument into such a register at the entry. This
//! move finds the region that needs a frame anyway, and places every value that needs it elsewhere again.

use fixedbitset::FixedBitSet;

use super::editor::Editor;
use super::frame::{FrameRegion, is_returning_call};
use super::place::Placer;
use crate::allocator::job::Job;
use crate::analysis::Interval;
use crate::cost::{FrameUse, ShrinkWrapper, frame_uses};
use crate::ir::Block;

/// Does nothing unless more than `least` is to be gained.
pub(super) fn run(editor: &mut Editor, placer: &mut Placer, least: f32) {
    if editor.frame_cost() <= least || editor.frame_cost() * share_without_calls(editor.problem.job) <= least {
        return;
    }
    let Some(region) = find_region(editor) else { return };
    let mut outside_users = editor.propose_region(region);
    editor.keep_to_region(true);
    if outside_users.is_empty() {
        return;
    }
    outside_users.sort_by(|&a, &b| editor.traffic(b).total_cmp(&editor.traffic(a)));
    let mark = editor.mark();
    let is_complete = outside_users.iter().all(|&value| editor.is_movable(value)) && {
        outside_users.iter().for_each(|&value| _ = editor.lift(value));
        outside_users.iter().all(|&value| placer.place(editor, value))
    };
    let is_kept = placer.conclude(editor, &mark, "shrink-wrap", is_complete, editor.noise());
    editor.keep_to_region(is_kept);
    editor.commit();
}

/// The share of a function's runs that end without a call. Paths around loops are left out.
fn share_without_calls(job: &Job) -> f32 {
    let (cfg, frequencies) = (&job.function.cfg, job.estimates);
    let (mut arriving, mut returning) = (vec![0.0; cfg.block_count()], 0.0);
    arriving[Block::ENTRY.index()] = 1.0;
    for &block in &job.analyses.flow.order {
        let (flow, runs) = (arriving[block.index()], frequencies.relative()[block.index()]);
        if flow > 0.0 && !job.code.block(block).iter().any(is_returning_call) {
            cfg.outgoing(block)
                .for_each(|id| arriving[cfg.edge(id).to.index()] += flow * frequencies.edge_relative(id) / runs);
            returning += if cfg.outgoing(block).len() == 0 { flow } else { 0.0 };
        }
    }
    returning.min(1.0) as f32
}

/// The region around the blocks that need the frame for their own instructions, or for lack of other registers.
fn find_region(editor: &Editor) -> Option<FrameRegion> {
    let (job, frame) = (editor.problem.job, editor.frame());
    let cfg = &job.function.cfg;
    let has_call = |block| job.code.block(block).iter().any(|inst| inst.call.is_some());
    let is_used = frame.spilled > 0 || frame.saved.iter().any(|saved| saved.is_used(editor.banks()));
    if !is_used || cfg.block_count() == 1 || has_call(Block::ENTRY) || is_crowded(editor, Block::ENTRY) {
        return None;
    }
    let mut uses = frame_uses(job.function);
    cfg.blocks().filter(|&block| is_crowded(editor, block)).for_each(|block| uses[block.index()] |= FrameUse::DIRECT);
    if uses[Block::ENTRY.index()].contains(FrameUse::DIRECT) {
        return None;
    }
    let wrapper = ShrinkWrapper::new(job.function, &[], job.estimates);
    let point = Some(wrapper.place(&uses)).filter(|point| point.save != Block::ENTRY)?;
    let mut outside = FixedBitSet::with_capacity(cfg.block_count());
    outside.extend(cfg.blocks().filter(|&block| !wrapper.encloses(&point, block)).map(Block::index));
    let borders = (point.save, point.restore.filter(|restore| !outside.contains(restore.index())));
    let outside_points = outside_points(job, &outside, borders);
    Some(FrameRegion { borders, frequency: job.frequency(point.save), outside, outside_points })
}

/// Whether, somewhere in `block`, the caller-saved registers of some bank could not hold all that is in registers.
fn is_crowded(editor: &Editor, block: Block) -> bool {
    let span = editor.problem.job.points.block(block);
    let whole = Interval::new(span.start, span.end);
    let superclasses = editor.problem.values.registers().superclasses.iter();
    superclasses.filter(|each| editor.banks()[each.bank].in_use && !each.saved.is_empty()).any(|superclass| {
        let (taken, unsaved) = (&editor.banks()[superclass.bank].all, (superclass.all & !superclass.saved).len());
        let is_over = |units| unsaved >= LEAST_GENERAL_CLASS && superclass.blocked(units).len() > unsaved;
        is_over(taken.any(whole)) && (span.start..span.end).any(|point| is_over(taken.at(point)))
    })
}

/// Smaller classes, such as those for one instruction's operand, say little about the pressure in their bank.
const LEAST_GENERAL_CLASS: u32 = 3;

fn outside_points(job: &Job, outside: &FixedBitSet, (save, restore): (Block, Option<Block>)) -> Vec<Interval> {
    let mut points = Vec::new();
    for block in job.function.cfg.blocks() {
        let span = job.points.block(block);
        if outside.contains(block.index()) {
            points.push(Interval::new(span.start, span.end));
        }
        points.extend((block == save).then_some(Interval::new(span.start, span.first_gap)));
        points.extend((Some(block) == restore).then_some(Interval::new(span.last_gap, span.end)));
    }
    points
}
