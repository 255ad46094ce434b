//! The way that one value takes through registers, as a graph of stays.

use crate::allocator::job::{InsertionCost, Job};
use crate::allocator::registers::Colour;
use crate::analysis::{Access, Interval, Point};
use crate::index::Span;
use crate::ir::{Block, EdgeId, EdgeKind, Value};

/// The stay that stands for everywhere that the value is live and has no stay of its own. It has no register.
pub(in crate::allocator) const MEMORY: u32 = 0;

const NO_LINK: u32 = u32::MAX;

/// A stretch within one block during which the value has one place.
#[derive(Clone, Copy, Debug)]
pub(in crate::allocator) struct Stay {
    pub interval: Interval,
    pub block: Block,
    /// The register, or `None` for memory.
    pub colour: Option<Colour>,
    /// Its entries of the function's uses.
    pub uses: Span,
    /// Whether an instruction reads what it starts with.
    pub reads: bool,
    /// The read point of the last instruction that writes it, and whether that gives it content.
    pub last_write: Option<(Point, bool)>,
    incoming: Span,
    first_outgoing: u32,
}

/// The value passes from the end of one stay to the start of another.
#[derive(Clone, Copy, Debug)]
pub(in crate::allocator) struct Link {
    pub from: u32,
    pub to: u32,
    /// `None` within a block.
    pub edge: Option<EdgeId>,
    /// What an instruction on the link costs.
    pub cost: InsertionCost,
    /// The block that such an instruction goes into. For a split edge, it is the successor.
    pub block: Block,
    next_outgoing: u32,
}

/// The graph of one value. Its stays ascend, after the first, which is [`MEMORY`].
#[derive(Debug, Default)]
pub(in crate::allocator) struct Route {
    pub value: Value,
    pub stays: Vec<Stay>,
    pub links: Vec<Link>,
    /// The uses that no stay has yet.
    uses_ahead: Span,
}

impl Route {
    /// Starts again, for `value`.
    pub fn start(&mut self, job: &Job, value: Value) {
        self.stays.clear();
        self.links.clear();
        (self.value, self.uses_ahead) = (value, job.liveness.use_span(value));
        self.push(job, Interval::default(), Block::ENTRY, None);
    }

    /// Adds the next stay, which lies in `block`. It takes the uses that start before its end.
    #[inline]
    pub fn push(&mut self, job: &Job, interval: Interval, block: Block, colour: Option<Colour>) {
        let (first, mut reads, mut last_write) = (self.uses_ahead.start, false, None);
        for used in &job.liveness.all_uses()[self.uses_ahead.range()] {
            if used.interval().start >= interval.end {
                break;
            }
            reads |= last_write.is_none() && used.access.contains(Access::READ);
            if used.access.contains(Access::WRITE) {
                last_write = Some((used.point, !used.is_blank()));
            }
            self.uses_ahead.start += 1;
        }
        let uses = Span { start: first, end: self.uses_ahead.start };
        let (incoming, first_outgoing) = (Span::default(), NO_LINK);
        self.stays.push(Stay { interval, block, colour, uses, reads, last_write, incoming, first_outgoing });
    }

    /// Adds stays for `segments`, which ascend, and one in memory for each use outside them.
    pub fn push_segments(&mut self, job: &Job, segments: impl Iterator<Item = (Interval, Colour)>) {
        for (segment, colour) in segments {
            self.push_uses_before(job, segment.start);
            let mut start = segment.start;
            while start < segment.end {
                let block = job.points.block_at(start);
                let end = segment.end.min(job.points.block(block).end);
                self.push(job, Interval::new(start, end), block, Some(colour));
                start = end;
            }
        }
        self.push_uses_before(job, Point::MAX);
    }

    fn push_uses_before(&mut self, job: &Job, point: Point) {
        while let Some(used) = job.liveness.all_uses()[self.uses_ahead.range()].first()
            && used.interval().start < point
        {
            self.push(job, used.interval(), job.points.block_at(used.point), None);
        }
    }

    /// The places at the two ends of `link`.
    #[inline]
    pub fn ends(&self, link: &Link) -> (Option<Colour>, Option<Colour>) {
        (self.stays[link.from as usize].colour, self.stays[link.to as usize].colour)
    }

    /// The links that lead to `stay`.
    #[inline]
    pub fn incoming(&self, stay: u32) -> &[Link] {
        &self.links[self.stays[stay as usize].incoming.range()]
    }

    /// The links that leave `stay`.
    #[inline]
    pub fn outgoing(&self, stay: u32) -> impl Iterator<Item = &Link> {
        let at = |number: u32| self.links.get(number as usize);
        std::iter::successors(at(self.stays[stay as usize].first_outgoing), move |link| at(link.next_outgoing))
    }

    #[inline]
    fn link_within(&mut self, job: &Job, (from, to): (u32, u32), block: Block, point: Point) {
        let is_gap = point.is_multiple_of(2);
        let cost = if is_gap { InsertionCost::at(job.frequency(block)) } else { InsertionCost::CLOSED };
        self.link(from, to, None, cost, block);
    }

    #[inline]
    fn link_on_edge(&mut self, job: &Job, (from, to): (u32, u32), id: EdgeId) {
        let site = job.edge_site(id);
        self.link(from, to, Some(id), site.cost, site.block);
    }

    #[inline]
    fn link(&mut self, from: u32, to: u32, edge: Option<EdgeId>, cost: InsertionCost, block: Block) {
        let next_outgoing = std::mem::replace(&mut self.stays[from as usize].first_outgoing, self.links.len() as u32);
        self.links.push(Link { from, to, edge, cost, block, next_outgoing });
    }
}

/// Joins the stays of a route.
#[derive(Debug, Default)]
pub(in crate::allocator) struct Linker {
    /// For each block, the stay that starts at its entry and its last stay. All [`MEMORY`] between calls.
    borders: Vec<(u32, u32)>,
}

impl Linker {
    /// Adds every link of `route`, whose stays are complete.
    pub fn link(&mut self, job: &Job, route: &mut Route) {
        self.borders.resize(self.borders.len().max(job.code.blocks.len()), (MEMORY, MEMORY));
        for (number, stay) in (0..).zip(&route.stays).skip(1) {
            let borders = &mut self.borders[stay.block.index()];
            if stay.interval.start == job.points.block(stay.block).start {
                borders.0 = number;
            }
            borders.1 = number;
        }
        for to in 1..route.stays.len() as u32 {
            let first = route.links.len();
            self.link_arrivals(job, route, to);
            route.stays[to as usize].incoming = Span::new(first, route.links.len());
        }
        let first = route.links.len();
        (1..route.stays.len() as u32).for_each(|from| self.link_drops(job, route, from));
        route.stays[MEMORY as usize].incoming = Span::new(first, route.links.len());
        route.stays.iter().for_each(|stay| self.borders[stay.block.index()] = (MEMORY, MEMORY));
    }

    #[inline]
    fn link_arrivals(&self, job: &Job, route: &mut Route, to: u32) {
        let Stay { interval, block, reads, last_write, .. } = route.stays[to as usize];
        if interval.start == job.points.block(block).start {
            for &edge in job.function.cfg.incoming(block) {
                route.link_on_edge(job, (self.leaving(job, route, edge), to), edge);
            }
        } else if reads || last_write.is_none() {
            let from = if route.stays[to as usize - 1].interval.end == interval.start { to - 1 } else { MEMORY };
            route.link_within(job, (from, to), block, interval.start);
        }
    }

    /// Links `from` to [`MEMORY`] wherever the value lives on without a stay.
    #[inline]
    fn link_drops(&self, job: &Job, route: &mut Route, from: u32) {
        let (Stay { interval, block, .. }, cfg) = (route.stays[from as usize], &job.function.cfg);
        let is_continued = route.stays.get(from as usize + 1).is_some_and(|next| next.interval.start == interval.end);
        if !is_continued
            && interval.end < job.points.block(block).end
            && job.liveness.is_live(route.value, interval.end)
        {
            route.link_within(job, (from, MEMORY), block, interval.end);
        }
        if self.borders[block.index()].1 != from {
            return;
        }
        for edge in cfg.outgoing(block) {
            let (next, leaving) = (cfg.edge(edge).to, self.leaving(job, route, edge));
            if leaving != MEMORY
                && self.borders[next.index()].0 == MEMORY
                && job.liveness.is_live(route.value, job.points.block(next).start)
            {
                route.link_on_edge(job, (leaving, MEMORY), edge);
            }
        }
    }

    /// The stay that the value is in when it takes edge `id`.
    #[inline]
    fn leaving(&self, job: &Job, route: &Route, id: EdgeId) -> u32 {
        let edge = job.function.cfg.edge(id);
        let (span, mut stay) = (job.points.block(edge.from), self.borders[edge.from.index()].1 as usize);
        let exit = span.early_exit.filter(|_| edge.kind == EdgeKind::Early).unwrap_or(span.end - 1);
        while route.stays[stay].interval.start > exit && stay > 1 && route.stays[stay - 1].block == edge.from {
            stay -= 1;
        }
        if route.stays[stay].interval.contains(exit) { stay as u32 } else { MEMORY }
    }
}
