//! The way that one value takes through registers and memory, as a graph.

use crate::allocator::job::{InsertionCost, Job};
use crate::allocator::legacy::state::State;
use crate::allocator::registers::Colour;
use crate::analysis::{Access, Interval, Point};
use crate::index::Span;
use crate::ir::{Block, EdgeId, EdgeKind, Value};

/// A stay in one place within one block.
#[derive(Clone, Copy, Debug)]
pub(in crate::allocator) struct Run {
    pub interval: Interval,
    pub block: Block,
    /// The register, or `None` for memory.
    pub pick: Option<Colour>,
    /// Its entries of the function's uses.
    pub uses: Span,
    /// The links that lead to it.
    pub links: Span,
    /// Whether an instruction reads what it starts with.
    pub reads: bool,
    /// The read point of the last instruction that writes it, and whether that gives it content.
    pub last_write: Option<(Point, bool)>,
}

/// The value passes from the end of one run to the start of another.
#[derive(Clone, Copy, Debug)]
pub(in crate::allocator) struct Link {
    pub from: u32,
    pub to: u32,
    /// `None` within a block.
    pub edge: Option<EdgeId>,
    pub toll: InsertionCost,
}

/// The graph of one value.
#[derive(Debug, Default)]
pub(in crate::allocator) struct Route {
    pub runs: Vec<Run>,
    pub links: Vec<Link>,
}

impl Route {
    /// The places at the two ends of `link`.
    #[inline]
    pub fn ends(&self, link: &Link) -> (Option<Colour>, Option<Colour>) {
        (self.runs[link.from as usize].pick, self.runs[link.to as usize].pick)
    }

    /// The links that lead to run `number`.
    #[inline]
    pub fn links_to(&self, number: u32) -> &[Link] {
        &self.links[self.runs[number as usize].links.range()]
    }
}

/// The buffers that build routes.
#[derive(Debug, Default)]
pub(in crate::allocator) struct Router {
    /// Where the value is in a register, ascending.
    pub held: Vec<(Interval, Colour)>,
    /// Each block's last run. Valid for the blocks that the value leaves alive.
    last_run: Vec<u32>,
}

impl Router {
    /// Follows `value` through its assigned ranges.
    pub fn trace(&mut self, job: &Job, state: &State, value: Value, route: &mut Route) {
        self.held.clear();
        for id in state.ranges_of(value) {
            if let Some(pick) = state.range(id).pick {
                self.held.extend(state.ranges.segments(id).iter().map(|&segment| (segment, pick)));
            }
        }
        self.held.sort_unstable_by_key(|held| held.0.start);
        self.follow(job, value, route);
    }

    /// Follows `value` through `held`. No run spans two of its entries.
    pub fn follow(&mut self, job: &Job, value: Value, route: &mut Route) {
        self.last_run.resize(self.last_run.len().max(job.code.blocks.len()), 0);
        self.cut_runs(job, value, route);
        self.link_runs(job, route);
    }

    fn cut_runs(&mut self, job: &Job, value: Value, route: &mut Route) {
        route.runs.clear();
        let (uses, mut unseen) = (job.liveness.all_uses(), job.liveness.use_span(value));
        let mut held = self.held.iter().peekable();
        for live in job.liveness.intervals(value) {
            let mut start = live.start;
            while start < live.end {
                let block = job.points.block_at(start);
                let limit = live.end.min(job.points.block(block).end);
                while held.next_if(|next| next.0.end <= start).is_some() {}
                let (pick, end) = match held.peek() {
                    Some((next, pick)) if next.start <= start => (Some(*pick), next.end.min(limit)),
                    next => (None, next.map_or(limit, |next| next.0.start.min(limit))),
                };
                let (interval, first_use) = (Interval::new(start, end), unseen.start);
                let mut run = Run {
                    interval,
                    block,
                    pick,
                    uses: Span::default(),
                    links: Span::default(),
                    reads: false,
                    last_write: None,
                };
                while let Some(used) = uses[unseen.range()].first().filter(|used| used.interval().start < end) {
                    run.reads |= run.last_write.is_none() && used.access.contains(Access::READ);
                    if used.access.contains(Access::WRITE) {
                        run.last_write = Some((used.point, !used.is_blank()));
                    }
                    unseen.start += 1;
                }
                run.uses = Span { start: first_use, end: unseen.start };
                self.last_run[block.index()] = route.runs.len() as u32;
                route.runs.push(run);
                start = end;
            }
        }
    }

    fn link_runs(&self, job: &Job, route: &mut Route) {
        route.links.clear();
        let cfg = &job.function.cfg;
        for to in 0..route.runs.len() {
            let (run, first) = (route.runs[to], route.links.len());
            if run.interval.start == job.points.block(run.block).start {
                for &id in cfg.incoming(run.block) {
                    let edge = cfg.edge(id);
                    let mut from = self.last_run[edge.from.index()];
                    if let Some(exit) = job.points.block(edge.from).early_exit.filter(|_| edge.kind == EdgeKind::Early)
                    {
                        while route.runs[from as usize].interval.start > exit
                            && from > 0
                            && route.runs[from as usize - 1].block == edge.from
                        {
                            from -= 1;
                        }
                    }
                    route.links.push(Link { from, to: to as u32, edge: Some(id), toll: job.edge_cost(id) });
                }
            } else if to > 0
                && route.runs[to - 1].interval.end == run.interval.start
                && (run.reads || run.last_write.is_none())
            {
                let toll = if run.interval.start.is_multiple_of(2) {
                    InsertionCost::at(job.frequency(run.block))
                } else {
                    InsertionCost::CLOSED
                };
                route.links.push(Link { from: to as u32 - 1, to: to as u32, edge: None, toll });
            }
            route.runs[to].links = Span::new(first, route.links.len());
        }
    }
}
