//! A value's route cut into *cells*: runs so short that each may as well have one place.
//!
//! ```text
//! | entry | idle | call | idle | read | tail | idle | exit |
//! ```
//!
//! A read gives its register back before the instruction writes; the tail is the rest of that instruction.

use crate::allocator::job::{EdgePosition, Job};
use crate::allocator::legacy::state::State;
use crate::allocator::registers::{Colour, RegSet};
use crate::allocator::spilling::{MemoryForm, Route, Router, Run};
use crate::analysis::{Access, Interval, Point, Points, Use};
use crate::index::Span;
use crate::ir::{Block, Value};
use crate::union_find::UnionFind;

/// What a cell's instruction asks for.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Demand {
    Idle,
    /// A register.
    Register,
    /// Nothing, but memory costs this much in reads.
    Foldable(f32),
}

/// One cell. Its run has the same number.
#[derive(Clone, Copy, Debug)]
pub(super) struct Cell {
    pub allowed: RegSet,
    pub demand: Demand,
    /// Whether it is idle, with one link in and one no dearer out, so that a fetch can always wait.
    pub corridor: bool,
    /// Its entries of [`Cells::leaving`].
    pub leaving: Span,
}

/// The cells of one value. They depend on the function alone, so they are built once.
#[derive(Debug, Default)]
pub(super) struct Cells {
    pub value: Value,
    /// False if an instruction writes the value where nothing can follow it.
    pub usable: bool,
    pub route: Route,
    pub cells: Vec<Cell>,
    /// Link numbers, grouped by the cell that they leave.
    pub leaving: Vec<u32>,
    /// Cells joined by edges that take no code, each with the first of its group.
    pub rigid: Vec<(u32, u32)>,
}

/// The buffers that build cells.
#[derive(Debug, Default)]
pub(super) struct CellBuilder {
    pub router: Router,
    /// The read points of the function's calls.
    calls: Vec<Point>,
    sets: UnionFind,
    reached: Point,
}

impl CellBuilder {
    pub fn start(&mut self, job: &Job) {
        self.calls.clear();
        for block in job.function.cfg.blocks() {
            self.calls.extend(
                job.code.ids(block).filter(|&id| job.code.insts[id].call.is_some()).map(|id| Points::of(block, id)),
            );
        }
    }

    pub fn build(&mut self, job: &Job, state: &State, value: Value, out: &mut Cells) {
        self.router.held.clear();
        (out.value, out.usable) = (value, true);
        let mut uses = job.liveness.uses(value);
        for live in job.liveness.intervals(value) {
            let mut calls = self.calls.partition_point(|&call| call < live.start);
            self.reached = live.start;
            while self.reached < live.end {
                let block = job.points.block_at(self.reached);
                let end = live.end.min(job.points.block(block).end);
                let here;
                (here, uses) = uses.split_at(uses.iter().take_while(|used| used.interval().start < end).count());
                out.usable &= self.cut_block(job, value, (block, end), here, &mut calls);
            }
        }
        self.router.follow(job, value, &mut out.route);
        out.cells.clear();
        out.cells.extend(out.route.runs.iter().map(|run| describe(job, state, value, run)));

        index_leaving(out);
        self.group_rigid(out);
    }

    /// Cuts from `reached` to `end`, in one block. False if a write comes too late in it.
    fn cut_block(
        &mut self,
        job: &Job,
        value: Value,
        (block, end): (Block, Point),
        uses: &[Use],
        calls: &mut usize,
    ) -> bool {
        let (cfg, span) = (&job.function.cfg, job.points.block(block));
        let limit = if end == span.end { job.last_gap(block, value) } else { span.last_gap }.min(end);
        // An edge that is the only way in or out is as good a place for code as the border itself,
        // and a border can share its cell with a few idle instructions.
        let next_call = self.calls.get(*calls).copied().filter(|&call| call < limit);
        let first_event = uses.first().map(|used| used.point).into_iter().chain(next_call).min();
        let near = 2 * job.params.refine.border;
        let hemmed_in = || {
            cfg.outgoing(block).any(|edge| !matches!(job.edge_position(edge), EdgePosition::Head | EdgePosition::Tail))
        };
        if self.reached == span.start && cfg.incoming(block).len() != 1 {
            let idle = first_event.unwrap_or(limit).saturating_sub(span.first_gap);
            if idle == 0 || idle > near || first_event.is_none() && hemmed_in() {
                self.cut(span.first_gap.min(limit));
            }
        }
        for used in uses {
            let touched = used.interval();
            let start = job.points.gap_before(touched.start).min(limit);
            self.cut_idle(job, start, calls);
            if !used.access.contains(Access::WRITE) && touched.end <= limit {
                self.cut(touched.end);
            }
            self.cut(job.points.gap_after(used.point).min(limit));
        }
        self.cut_idle(job, limit, calls);
        let late = uses.last().filter(|used| used.interval().end > limit);
        let falls_on = || cfg.outgoing(block).all(|edge| job.edge_position(edge) == EdgePosition::Tail);
        let is_short_idle = |cell: Interval| {
            let after_call = calls.checked_sub(1).is_none_or(|last| self.calls[last] < cell.start);
            cell.points() <= near + 1
                && after_call
                && uses.last().is_none_or(|used| used.point + 1 < cell.start)
                && cell.end > span.first_gap
        };
        match (late, self.router.held.last_mut()) {
            (Some(used), _) => self.cut(used.interval().end),
            (None, Some(last))
                if last.0.start >= span.start && last.0.end == limit && (is_short_idle(last.0) || falls_on()) =>
            {
                (last.0.end, self.reached) = (end, end);
            }
            _ => {}
        }
        self.cut(end);
        uses.iter().all(|used| used.interval().end <= limit || !used.access.contains(Access::WRITE))
    }

    /// Cuts an idle stretch around each call, and wherever it gets longer than the grain.
    #[inline]
    fn cut_idle(&mut self, job: &Job, end: Point, calls: &mut usize) {
        while let Some(&call) = self.calls.get(*calls).filter(|&&call| call < end) {
            *calls += 1;
            if call >= self.reached {
                self.cut_evenly(job, job.points.gap_before(call));
                self.cut(job.points.gap_after(call).min(end));
            }
        }
        self.cut_evenly(job, end);
    }

    #[inline]
    fn cut_evenly(&mut self, job: &Job, end: Point) {
        let step = 2 * job.params.refine.grain;
        let mut next = self.reached + step;
        while next + step / 2 < end {
            self.cut(job.points.gap_before(next));
            next += step;
        }
        self.cut(end);
    }

    #[inline]
    fn cut(&mut self, end: Point) {
        if end > self.reached {
            self.router.held.push((Interval::new(self.reached, end), Colour(0)));
            self.reached = end;
        }
    }

    fn group_rigid(&mut self, out: &mut Cells) {
        out.rigid.clear();
        let rigid = out.route.links.iter().filter(|link| link.edge.is_some() && link.toll.is_closed());
        if rigid.clone().next().is_some() {
            self.sets.reset(out.cells.len());
            rigid.clone().for_each(|link| _ = self.sets.unite(link.from, link.to));
            out.rigid.extend(rigid.flat_map(|link| [link.from, link.to]).map(|cell| (cell, self.sets.find(cell))));
        }
    }
}

#[inline]
fn describe(job: &Job, state: &State, value: Value, run: &Run) -> Cell {
    let sites = &state.ranges.sites[run.uses.range()];
    let allowed = sites.iter().fold(state.values[value.index()].allowed, |allowed, site| allowed & site.allowed);
    let demand = match &job.liveness.all_uses()[run.uses.range()] {
        [] => Demand::Idle,
        [used] => MemoryForm::of(job, &state.facts, value, used).map_or(Demand::Register, |form| {
            let reads = used.access.contains(Access::READ);
            let instruction = if let MemoryForm::Transfer(_) = form { job.prices.instruction } else { 0.0 };
            Demand::Foldable(if reads { (job.prices.load + instruction) * sites[0].frequency } else { 0.0 })
        }),
        _ => Demand::Register,
    };
    Cell { allowed, demand, corridor: false, leaving: Span::default() }
}

fn index_leaving(out: &mut Cells) {
    out.route.links.iter().for_each(|link| out.cells[link.from as usize].leaving.end += 1);
    let mut total = 0;
    for cell in &mut out.cells {
        (cell.leaving, total) = (Span { start: total, end: total }, total + cell.leaving.end);
    }
    out.leaving.resize(total as usize, 0);
    for (number, link) in (0..).zip(&out.route.links) {
        let span = &mut out.cells[link.from as usize].leaving;
        out.leaving[span.end as usize] = number;
        span.end += 1;
        let cell = &mut out.cells[link.from as usize];
        let is_later = matches!(out.route.links_to(link.from), [into] if into.toll.on(1.0) >= link.toll.on(1.0) && into.from < link.from);
        cell.corridor = cell.leaving.len() == 1 && cell.demand == Demand::Idle && is_later;
    }
}
