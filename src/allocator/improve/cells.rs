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
use crate::allocator::job::{EdgePosition, Job};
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
    fn push_if_free(&mut self, job: &Job, interval: Interval, block: Block, free: RegSet) {
        if !free.is_empty() && interval.points() > 0 {
            self.push(job, interval, block, free);
        }
    }
}

const BACKWARD: u8 = 1;
const FORWARD: u8 = 2;
const HAS_USES: u8 = 4;

/// The buffers that build cells.
#[derive(Debug, Default)]
pub(super) struct CellBuilder {
    /// For each block, how the search has met it. All zero between calls.
    marks: Vec<u8>,
    blocks: Vec<Block>,
    pending: VecDeque<Block>,
}

impl CellBuilder {
    /// Builds the cells of `value`, which is lifted. Returns the work that this took.
    pub fn build(&mut self, editor: &Editor, linker: &mut Linker, value: Value, cells: &mut Cells) -> usize {
        let job = editor.problem.job;
        let cutter = BlockCutter { editor, job, value, available: editor.availability(value) };
        self.find_blocks(&cutter);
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
            self.marks[block.index()] = 0;
            let (span, here) = (job.points.block(block), uses);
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
        self.blocks.clear();
        for used in job.liveness.uses(value) {
            let block = job.points.block_at(used.point);
            if self.marks[block.index()] == 0 {
                self.mark(block, HAS_USES | BACKWARD);
                self.pending.extend(used.access.contains(Access::READ).then_some(block));
            }
        }
        let reach = cutter.editor.reach(value);
        let limit = self.blocks.len().saturating_add(reach);
        while let Some(block) = self.next_within(limit) {
            for before in cfg.predecessors(block) {
                if self.mark(before, BACKWARD) && cutter.can_pass(before) {
                    self.pending.push_back(before);
                }
            }
        }
        let limit = self.blocks.len().saturating_add(reach);
        // Beyond the reads, a register is of use only to put off a store.
        if !matches!(cutter.editor.problem.values.remat(value), RematKind::Constant(_)) {
            for used in job.liveness.uses(value).iter().filter(|used| used.access.contains(Access::WRITE)) {
                let block = job.points.block_at(used.point);
                if self.mark(block, FORWARD) {
                    self.pending.push_back(block);
                }
            }
        }
        while let Some(block) = self.next_within(limit) {
            for next in cfg.successors(block) {
                let marks = self.marks[next.index()];
                if marks & FORWARD == 0 && job.liveness.is_live(value, job.points.block(next).start) {
                    self.mark(next, FORWARD);
                    self.pending.extend((marks & HAS_USES != 0 || cutter.can_pass(next)).then_some(next));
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

    /// True if `block` did not have `marks` yet.
    #[inline]
    fn mark(&mut self, block: Block, marks: u8) -> bool {
        let old = self.marks[block.index()];
        self.marks[block.index()] = old | marks;
        if old == 0 {
            self.blocks.push(block);
        }
        old & marks == 0
    }
}

/// Cuts single blocks.
#[derive(Clone, Copy)]
struct BlockCutter<'a> {
    editor: &'a Editor<'a>,
    job: &'a Job<'a>,
    value: Value,
    available: Availability<'a>,
}

impl BlockCutter<'_> {
    /// Whether the value could stay in registers through all of `block`.
    #[inline]
    fn can_pass(&self, block: Block) -> bool {
        let span = self.job.points.block(block);
        let whole = Interval::new(span.start, span.end);
        !self.available.free(whole).is_empty() || !self.fragments(whole).is_empty()
    }

    #[inline]
    fn cut(&self, block: Block, mut uses: &[Use], (live_in, live_out): (bool, bool), cells: &mut Cells) {
        let (job, span) = (self.job, self.job.points.block(block));
        let superclass = self.editor.problem.values.superclass(self.value);
        let mut reached = span.start;
        while let Some(first) = uses.first() {
            let reads = first.access.contains(Access::READ);
            let start = if reads { job.points.gap_before(first.point).max(reached) } else { first.interval().start };
            if reads && (live_in || reached > span.start) {
                self.cut_idle(block, Interval::new(reached, start), cells);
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
            self.cut_idle(block, Interval::new(reached, span.end), cells);
        }
    }

    /// Cuts a stretch without uses. A border of the block gets a cell of its own where code cannot go on its edges.
    #[inline]
    fn cut_idle(&self, block: Block, mut idle: Interval, cells: &mut Cells) {
        if idle.points() == 0 {
            return;
        }
        let (job, span, cfg) = (self.job, self.job.points.block(block), &self.job.function.cfg);
        let borders = self.editor.enforced_region().map(|region| region.borders);
        let is_join =
            idle.start == span.start && (cfg.incoming(block).len() > 1 || borders.is_some_and(|each| each.0 == block));
        let is_fork = idle.end == span.end
            && (cfg.outgoing(block).any(|edge| job.edge_site(edge).position != EdgePosition::Tail)
                || borders.is_some_and(|each| each.1 == Some(block)));
        let free = self.available.free(idle);
        let mut is_trimmed = false;
        // After a read, the value cannot move before the instruction ends.
        let first_gap = if is_join { span.first_gap } else { job.points.gap_after(idle.start) };
        let follows_read = !idle.start.is_multiple_of(2) && idle.start != span.start;
        let must_move =
            follows_read && !free.is_empty() && cells.free.last().is_some_and(|&read| (read & free).is_empty());
        if (is_join || must_move) && first_gap < idle.end {
            let head = Interval::new(idle.start, first_gap);
            let head_free = self.available.free(head);
            if head_free != free || is_fork {
                cells.push_if_free(job, head, block, head_free);
                (idle.start, is_trimmed) = (first_gap, true);
            }
        }
        let mut tail = None;
        if is_fork && span.last_gap > idle.start {
            let exit = Interval::new(span.last_gap, span.end);
            let exit_free = self.available.free(exit);
            if exit_free != free || idle.points() > 2 * job.params.refine.border {
                (tail, idle.end, is_trimmed) = (Some((exit, exit_free)), exit.start, true);
            }
        }
        let free = if is_trimmed { self.available.free(idle) } else { free };
        if free.is_empty() {
            self.fragments(idle).into_iter().for_each(|(interval, free)| cells.push(job, interval, block, free));
        } else {
            cells.push(job, idle, block, free);
        }
        tail.into_iter().for_each(|(exit, free)| cells.push_if_free(job, exit, block, free));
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
