//! The way that one value takes through registers, as a graph of stays.

use crate::allocator::job::{EdgeSite, InsertionCost, Job};
use crate::allocator::registers::Colour;
use crate::analysis::{Access, Interval, Point};
use crate::index::Span;
use crate::ir::{Block, EdgeId, Value};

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

impl Stay {
    #[inline]
    fn idle(interval: Interval, block: Block) -> Self {
        let (uses, incoming, first_outgoing) = (Span::default(), Span::default(), NO_LINK);
        Self { interval, block, colour: None, uses, reads: false, last_write: None, incoming, first_outgoing }
    }

    /// Whether it starts with what the stay before it ends with, and not with a definition.
    #[inline]
    pub fn continues(&self) -> bool {
        self.reads || self.last_write.is_none()
    }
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

impl Link {
    #[inline]
    pub fn on_edge((from, to): (u32, u32), id: EdgeId, site: EdgeSite) -> Self {
        Self { from, to, edge: Some(id), cost: site.cost, block: site.block, next_outgoing: NO_LINK }
    }

    #[inline]
    fn within(job: &Job, (from, to): (u32, u32), block: Block, point: Point) -> Self {
        let is_gap = point.is_multiple_of(2);
        let cost = if is_gap { InsertionCost::at(job.frequency(block)) } else { InsertionCost::CLOSED };
        Self { from, to, edge: None, cost, block, next_outgoing: NO_LINK }
    }
}

/// The graph of one value. Its stays ascend, after the first, which is [`MEMORY`].
#[derive(Debug, Default)]
pub(in crate::allocator) struct Route {
    pub value: Value,
    pub stays: Vec<Stay>,
    /// The ways into each stay. Those that lead out to [`MEMORY`] are not listed.
    pub links: Vec<Link>,
    /// The stays that have uses, ascending.
    pub with_uses: Vec<u32>,
    /// The uses that no stay has yet.
    uses_ahead: Span,
}

impl Route {
    /// Starts again, for `value`.
    pub fn start(&mut self, job: &Job, value: Value) {
        self.stays.clear();
        self.links.clear();
        self.with_uses.clear();
        (self.value, self.uses_ahead) = (value, job.liveness.use_span(value));
        self.push_idle(Interval::default(), Block::ENTRY);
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
        self.with_uses.extend((!uses.is_empty()).then_some(self.stays.len() as u32));
        self.stays.push(Stay { colour, uses, reads, last_write, ..Stay::idle(interval, block) });
    }

    /// Adds the next stay, which has no use and no register.
    #[inline]
    pub fn push_idle(&mut self, interval: Interval, block: Block) {
        self.stays.push(Stay::idle(interval, block));
    }

    /// The stays that have uses, each with its number.
    #[inline]
    pub fn used(&self) -> impl Iterator<Item = (u32, &Stay)> {
        self.with_uses.iter().map(|&number| (number, &self.stays[number as usize]))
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

    /// The stay that the value is in when it leaves the block of stay `last` early. That is the block's last stay.
    #[cold]
    fn leaving_early(&self, job: &Job, last: u32) -> u32 {
        let block = self.stays[last as usize].block;
        let span = job.points.block(block);
        let exit = span.early_exit.unwrap_or(span.end - 1);
        let mut in_block = (1..=last).rev().take_while(|&stay| self.stays[stay as usize].block == block);
        in_block.find(|&stay| self.stays[stay as usize].interval.contains(exit)).unwrap_or(MEMORY)
    }

    #[inline]
    fn add(&mut self, link: Link) {
        let first = &mut self.stays[link.from as usize].first_outgoing;
        let next_outgoing = std::mem::replace(first, self.links.len() as u32);
        self.links.push(Link { next_outgoing, ..link });
    }
}

/// Joins the stays of a route.
#[derive(Debug, Default)]
pub(in crate::allocator) struct Linker {
    /// For each block, the stay that reaches its end and its last stay. All [`MEMORY`] between calls.
    ends: Vec<(u32, u32)>,
}

impl Linker {
    /// Adds every link of `route`, whose stays are complete.
    pub fn link(&mut self, job: &Job, route: &mut Route) {
        let (cfg, sites) = (&job.function.cfg, &job.borders().sites[..]);
        self.ends.resize(self.ends.len().max(cfg.block_count()), (MEMORY, MEMORY));
        for (number, stay) in (0..).zip(&route.stays).skip(1) {
            let is_at_end = stay.interval.end == job.points.block(stay.block).end;
            self.ends[stay.block.index()] = (if is_at_end { number } else { MEMORY }, number);
        }
        for to in 1..route.stays.len() as u32 {
            let (first, stay @ Stay { interval, block, .. }) = (route.links.len(), route.stays[to as usize]);
            if interval.start == job.points.block(block).start {
                for (&edge, before) in cfg.incoming(block).iter().zip(cfg.predecessors(block)) {
                    let (site, (at_end, last)) = (sites[edge.index()], self.ends[before.index()]);
                    let from = if site.is_early { route.leaving_early(job, last) } else { at_end };
                    route.add(Link::on_edge((from, to), edge, site));
                }
            } else if stay.continues() {
                let from = if route.stays[to as usize - 1].interval.end == interval.start { to - 1 } else { MEMORY };
                route.add(Link::within(job, (from, to), block, interval.start));
            }
            route.stays[to as usize].incoming = Span::new(first, route.links.len());
        }
        route.stays.iter().for_each(|stay| self.ends[stay.block.index()] = (MEMORY, MEMORY));
    }
}
