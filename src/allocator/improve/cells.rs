//! Cuts the life of one value into *cells*: stays so short that each may as well have one place.
//!
//! ```text
//! | entry | idle | use | idle, with a call | use | idle | exit |
//! ```
//!
//! Each cell knows which registers are free throughout it. Idle stretches without any get no cell, and blocks that lie
//! behind such stretches are never visited, so a value costs little wherever it has to be in memory anyway.

use std::collections::VecDeque;

use smallvec::SmallVec;

use super::availability::Availability;
use super::editor::Editor;
use crate::allocator::job::Job;
use crate::allocator::lower::{Linker, Route};
use crate::allocator::prepare::RematKind;
use crate::allocator::registers::RegSet;
use crate::analysis::{Access, Interval, Point, Use};
use crate::ir::{Block, Value};

/// An idle stretch that takes more registers than this, one after another, is left to memory.
const MOST_FRAGMENTS: usize = 3;
/// A long stretch is searched for them in this many steps, however fine `refine.grain` is.
const MOST_STEPS: u32 = 32;

/// The cells of one value, as the stays of a route.
#[derive(Debug, Default)]
pub(super) struct Cells {
    pub route: Route,
    /// For each cell, the registers that are free and suit its uses.
    pub free: Vec<RegSet>,
}

impl Cells {
    #[inline]
    fn push(&mut self, job: &Job, interval: Interval, block: Block, free: RegSet) {
        self.route.push(job, interval, block, None);
        self.free.push(free);
    }

    #[inline]
    fn push_idle(&mut self, interval: Interval, block: Block, free: RegSet) {
        if !free.is_empty() && interval.points() > 0 {
            self.route.push_idle(interval, block);
            self.free.push(free);
        }
    }
}

const BACKWARD: u8 = 1;
const FORWARD: u8 = 2;
const HAS_USES: u8 = 4;
/// The value can stay in registers through the block.
const PASSABLE: u8 = 8;

/// The buffers that build cells.
#[derive(Debug, Default)]
pub(super) struct CellBuilder {
    /// For each block, how the search has met it. All zero between calls.
    marks: Vec<u8>,
    /// For each marked block without uses, the registers that are free throughout.
    free: Vec<RegSet>,
    blocks: Vec<Block>,
    pending: VecDeque<Block>,
}

impl CellBuilder {
    /// Builds the cells of `value`, which is lifted. Returns the work that this took.
    pub fn build(&mut self, editor: &Editor, linker: &mut Linker, value: Value, cells: &mut Cells) -> usize {
        let job = editor.problem.job;
        let (available, forks) = (editor.availability(value), &job.borders().is_fork);
        let cutter = BlockCutter { editor, job, value, available, forks };
        // Fixed registers hold copies only in blocks with uses.
        let idle_cutter = BlockCutter { available: Availability { fixed_copies: &[], ..available }, ..cutter };
        self.find_blocks(&idle_cutter);
        cells.route.start(job, value);
        cells.free.clear();
        cells.free.push(RegSet::NONE);
        let (mut uses, mut live) = (job.liveness.uses(value), job.liveness.intervals(value));
        let mut is_live = |point: Point| {
            if live.first().is_some_and(|first| first.end <= point) {
                live = &live[live.partition_point(|each| each.end <= point)..];
            }
            live.first().is_some_and(|first| first.start <= point)
        };
        for &block in &self.blocks {
            let marks = std::mem::take(&mut self.marks[block.index()]);
            let (span, here) = (job.points.block(block), uses);
            if marks & HAS_USES == 0 {
                let whole = Interval::new(span.start, span.end);
                idle_cutter.cut_idle(block, whole, self.free[block.index()], marks & PASSABLE != 0, cells);
                continue;
            }
            uses = &uses[uses.iter().take_while(|used| used.point < span.end).count()..];
            let borders = (is_live(span.start), is_live(span.end - 1));
            cutter.cut(block, &here[..here.len() - uses.len()], borders, cells);
        }
        linker.link(job, &mut cells.route);
        self.blocks.len() + cells.free.len()
    }

    /// Lists the blocks that registers connect to a read, or that they connect a definition to.
    fn find_blocks(&mut self, cutter: &BlockCutter) {
        let BlockCutter { job, value, .. } = *cutter;
        let cfg = &job.function.cfg;
        self.marks.resize(self.marks.len().max(cfg.block_count()), 0);
        self.free.resize(self.marks.len(), RegSet::NONE);
        self.blocks.clear();
        for used in job.liveness.uses(value) {
            let block = job.points.block_at(used.point);
            if self.marks[block.index()] == 0 {
                self.marks[block.index()] = HAS_USES | BACKWARD | PASSABLE;
                self.blocks.push(block);
                self.pending.extend(used.access.contains(Access::READ).then_some(block));
            }
        }
        let reach = cutter.editor.reach(value);
        let limit = self.blocks.len().saturating_add(reach);
        while let Some(block) = self.next_within(limit) {
            for before in cfg.predecessors(block) {
                self.visit(cutter, before, BACKWARD);
            }
        }
        let limit = self.blocks.len().saturating_add(reach);
        // Beyond the reads, a register is of use only to put off a store.
        if !matches!(cutter.editor.problem.values.remat(value), RematKind::Constant(_)) {
            for used in job.liveness.uses(value).iter().filter(|used| used.access.contains(Access::WRITE)) {
                self.visit(cutter, job.points.block_at(used.point), FORWARD);
            }
        }
        while let Some(block) = self.next_within(limit) {
            for next in cfg.successors(block) {
                let marks = self.marks[next.index()];
                let is_live = || {
                    marks & (BACKWARD | HAS_USES) == BACKWARD
                        || job.liveness.is_live(value, job.points.block(next).start)
                };
                if marks & FORWARD == 0 && is_live() {
                    self.visit(cutter, next, FORWARD);
                }
            }
        }
        self.blocks.sort_unstable();
    }

    /// The nearest block to go on from, until `limit` blocks are listed.
    #[inline]
    fn next_within(&mut self, limit: usize) -> Option<Block> {
        if self.blocks.len() >= limit {
            self.pending.clear();
        }
        self.pending.pop_front()
    }

    /// Lists `block`, and goes on from it in `direction` if that is new and the value can pass.
    #[inline]
    fn visit(&mut self, cutter: &BlockCutter, block: Block, direction: u8) {
        let marks = &mut self.marks[block.index()];
        if *marks == 0 {
            let span = cutter.job.points.block(block);
            let whole = Interval::new(span.start, span.end);
            let free = cutter.available.free(whole);
            *marks = if !free.is_empty() || !cutter.fragments(whole).is_empty() { PASSABLE } else { 0 };
            self.free[block.index()] = free;
            self.blocks.push(block);
        }
        if *marks & (direction | PASSABLE) == PASSABLE {
            self.pending.push_back(block);
        }
        *marks |= direction;
    }
}

/// Cuts single blocks.
#[derive(Clone, Copy)]
struct BlockCutter<'a> {
    editor: &'a Editor<'a>,
    job: &'a Job<'a>,
    value: Value,
    available: Availability<'a>,
    forks: &'a [bool],
}

impl BlockCutter<'_> {
    #[inline]
    fn cut(&self, block: Block, mut uses: &[Use], (live_in, live_out): (bool, bool), cells: &mut Cells) {
        let (job, span) = (self.job, self.job.points.block(block));
        let superclass = self.editor.problem.values.superclass(self.value);
        let mut reached = span.start;
        while let Some(first) = uses.first() {
            let reads = first.access.contains(Access::READ);
            let start = if reads { job.points.gap_before(first.point).max(reached) } else { first.interval().start };
            if reads && (live_in || reached > span.start) {
                self.cut_between(block, Interval::new(reached, start), cells);
            }
            // Instructions with no gap between them share a cell.
            let mut allowed = !RegSet::NONE;
            reached = start;
            while let [used, rest @ ..] = uses
                && (reached == start
                    || used.access.contains(Access::READ) && job.points.gap_before(used.point) < reached)
            {
                let is_read_later = rest.first().map_or(live_out, |next| next.access.contains(Access::READ));
                let is_stored = used.access.contains(Access::WRITE) && is_read_later;
                reached = if is_stored { job.points.gap_after(used.point) } else { used.interval().end };
                (allowed, uses) = (allowed & superclass.allowed_by(used.class), rest);
            }
            if let Some(next) = uses.first() {
                reached = reached.min(next.interval().start);
            }
            let interval = Interval::new(start, reached);
            cells.push(job, interval, block, self.available.free(interval) & allowed);
        }
        if live_out {
            self.cut_between(block, Interval::new(reached, span.end), cells);
        }
    }

    #[inline]
    fn cut_between(&self, block: Block, idle: Interval, cells: &mut Cells) {
        if idle.points() > 0 {
            self.cut_idle(block, idle, self.available.free(idle), true, cells);
        }
    }

    /// Cuts a stretch without uses, throughout which `free` is free. A border of the block gets a cell of its own where
    /// code cannot go on its edges.
    #[inline]
    fn cut_idle(&self, block: Block, mut idle: Interval, mut free: RegSet, may_pass: bool, cells: &mut Cells) {
        let (job, span, cfg) = (self.job, self.job.points.block(block), &self.job.function.cfg);
        let borders = self.available.region.map(|region| region.borders);
        let is_join =
            idle.start == span.start && (cfg.incoming(block).len() > 1 || borders.is_some_and(|each| each.0 == block));
        let is_fork =
            idle.end == span.end && (self.forks[block.index()] || borders.is_some_and(|each| each.1 == Some(block)));
        let whole = idle;
        // Around a call, the borders can have registers that the middle cannot.
        let differs = |border: RegSet| (free & !self.available.superclass.saved).is_empty() && border != free;
        let follows_read = !idle.start.is_multiple_of(2) && idle.start != span.start;
        let must_move =
            follows_read && !free.is_empty() && cells.free.last().is_some_and(|&read| (read & free).is_empty());
        if is_join || must_move {
            // After a read, the value cannot move before the instruction ends.
            let head =
                Interval::new(idle.start, if is_join { span.first_gap } else { job.points.gap_after(idle.start) });
            if head.end < idle.end
                && let head_free = self.available.free(head)
                && (differs(head_free) || is_fork || must_move)
            {
                cells.push_idle(head, block, head_free);
                idle.start = head.end;
            }
        }
        let mut tail = None;
        if is_fork && span.last_gap > idle.start {
            let exit = Interval::new(span.last_gap, span.end);
            let exit_free = self.available.free(exit);
            if differs(exit_free) || idle.points() > 2 * job.params.refine.border {
                (tail, idle.end) = (Some((exit, exit_free)), exit.start);
            }
        }
        if idle != whole && (borders.is_some() || free.is_empty() && may_pass) {
            free = self.available.free(idle);
        }
        if !free.is_empty() {
            cells.push_idle(idle, block, free);
        } else if may_pass || borders.is_some() {
            self.fragments(idle).into_iter().for_each(|(interval, free)| cells.push_idle(interval, block, free));
        }
        tail.into_iter().for_each(|(exit, free)| cells.push_idle(exit, block, free));
    }

    /// A few stretches that cover `idle` and each have a free register, or none if there are no such stretches.
    fn fragments(&self, idle: Interval) -> SmallVec<[(Interval, RegSet); MOST_FRAGMENTS]> {
        let mut fragments = SmallVec::<[(Interval, RegSet); MOST_FRAGMENTS]>::new();
        let (mut start, step) = (idle.start, (2 * self.job.params.refine.grain).max(idle.points() / MOST_STEPS));
        while start < idle.end {
            let ahead = start + step - 1;
            let end = if ahead < idle.end { self.job.points.gap_after(ahead).min(idle.end) } else { idle.end };
            let (free, is_full) = (self.available.free(Interval::new(start, end)), fragments.len() == MOST_FRAGMENTS);
            match fragments.last_mut() {
                Some(last) if !(last.1 & free).is_empty() => *last = (Interval::new(last.0.start, end), last.1 & free),
                _ if free.is_empty() || is_full => return SmallVec::new(),
                _ => fragments.push((Interval::new(start, end), free)),
            }
            start = end;
        }
        fragments
    }
}
