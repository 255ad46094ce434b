//! Places a value's stores. Every path from a definition to a point where the value drops into
//! memory needs one, so the cheapest set is a minimum cut between the two.

use super::Pricing;
use super::route::{Link, MEMORY, Route, Stay};
use crate::allocator::job::{EdgePosition, FORBIDDEN, Job, LAST_RESORT};
use crate::allocator::params::SpillMode;
use crate::analysis::Point;
use crate::ir::{Block, EdgeId};
use crate::min_cut::{MinCut, Node, SINK, SOURCE};

/// Where a store goes.
#[derive(Clone, Copy, Debug)]
pub(super) enum Store {
    /// At a gap inside a stay.
    Within(u32, Point),
    /// On a link's edge.
    OnEdge(Link),
}

impl Store {
    /// The stay whose register it reads.
    #[inline]
    pub fn stay(&self) -> u32 {
        let (Self::Within(stay, _) | Self::OnEdge(Link { from: stay, .. })) = *self;
        stay
    }

    #[inline]
    pub fn cost(&self, pricing: Pricing, route: &Route) -> f32 {
        match self {
            Self::Within(stay, _) => pricing.access_in(route.stays[*stay as usize].block, pricing.job().prices.store),
            Self::OnEdge(link) => pricing.access_on(link, pricing.job().prices.store),
        }
    }
}

/// Makes a store on an edge lose a tie with one in a block.
const LAST_CHOICE: f64 = 1.001;

/// A stay that the walk has reached with a value that is not stored yet.
#[derive(Clone, Copy, Debug)]
struct Arrival {
    stay: u32,
    /// The node before it.
    from: Node,
    /// The cheapest store on the way here.
    bottleneck: f64,
}

/// The pass and its buffers. It walks forward from the definitions, through the stays in registers.
#[derive(Debug, Default)]
pub(super) struct StorePlacer {
    cut: MinCut<f64>,
    /// For each stay that starts where paths join, the node for that start.
    joins: Vec<Option<Node>>,
    /// By edge: whether it leads to a stay. All false between blocks.
    is_linked: Vec<bool>,
    /// Each possible store, with the two nodes that it would part.
    options: Vec<(Node, Node, Store)>,
    pending: Vec<Arrival>,
    /// The most that it costs to cut one of the paths to a drop, if any was found.
    dearest_path: Option<f64>,
}

impl StorePlacer {
    /// Adds the cheapest stores to `stores`. False if there is no way to place them.
    pub fn place(&mut self, pricing: Pricing, route: &Route, stores: &mut Vec<Store>) -> bool {
        self.options.clear();
        self.cut.reset();
        self.joins.clear();
        self.joins.resize(route.stays.len(), None);
        self.is_linked.resize(pricing.job().function.cfg.edges().len(), false);
        self.dearest_path = None;
        let definitions = route.used().filter(|(_, stay)| stay.colour.is_some() && stay.last_write.is_some());
        self.pending.clear();
        self.pending.extend(definitions.map(|(stay, _)| Arrival { stay, from: SOURCE, bottleneck: f64::INFINITY }));
        let is_plain = |stay: &Stay| pricing.job().points.block(stay.block).early_exit.is_none();
        let has_one_definition = matches!(self.pending[..], [only] if is_plain(&route.stays[only.stay as usize]));
        let mut at_definition = None;
        while let Some(arrival) = self.pending.pop() {
            let first = self.add_run(pricing, route, arrival);
            // One path that cannot be cut for less settles it.
            if let Some((price, store)) = *at_definition.get_or_insert(first.filter(|_| has_one_definition))
                && self.dearest_path.is_some_and(|dearest| dearest >= price)
            {
                stores.push(store);
                return price < f64::from(FORBIDDEN);
            }
        }
        if self.dearest_path.is_none() {
            return true;
        }
        let cost = self.cut.solve();
        let is_cut = |option: &&(Node, Node, Store)| self.cut.with_source(option.0) && !self.cut.with_source(option.1);
        stores.extend(self.options.iter().filter(is_cut).map(|option| option.2));
        cost < f64::from(FORBIDDEN)
    }

    /// Adds the stays from `arrival` on that one store would serve, and the edges that leave them. Returns that store.
    #[inline]
    fn add_run(&mut self, pricing: Pricing, route: &Route, arrival: Arrival) -> Option<(f64, Store)> {
        let (job, head) = (pricing.job(), &route.stays[arrival.stay as usize]);
        let (last, is_dropped) = end_of_run(job, route, arrival.stay);
        let gap = store_gap(job, head);
        let store = Store::Within(arrival.stay, gap.unwrap_or(0));
        let margin = if head.last_write.is_some() { 1.0 } else { job.params.spilling.store_margin };
        let price = margin * f64::from(if gap.is_some() { weight(pricing, route, store) } else { FORBIDDEN });
        let has_content = head.last_write.is_none_or(|write| write.1);
        let end = if is_dropped && has_content { SINK } else { self.cut.add_node() };
        let bottleneck = arrival.bottleneck.min(price);
        if has_content {
            self.offer(arrival.from, end, price, store, bottleneck);
        }
        if let Some(exit) = job.points.block(head.block).early_exit {
            for stay in (arrival.stay..=last).filter(|&stay| route.stays[stay as usize].interval.contains(exit)) {
                // A store after such a definition comes too late for the edge.
                let is_late =
                    route.stays[stay as usize].last_write.is_some_and(|write| job.points.gap_after(write.0) > exit);
                self.add_edges(
                    pricing,
                    route,
                    Arrival { stay, from: if is_late { SOURCE } else { end }, bottleneck },
                    true,
                );
            }
        }
        if route.stays[last as usize].interval.end == job.points.block(head.block).end {
            self.add_edges(pricing, route, Arrival { stay: last, from: end, bottleneck }, false);
        }
        has_content.then_some((price, store))
    }

    /// Adds the early or the other edges that leave the stay of `leaving`.
    #[inline]
    fn add_edges(&mut self, pricing: Pricing, route: &Route, leaving: Arrival, early: bool) {
        let (job, block) = (pricing.job(), route.stays[leaving.stay as usize].block);
        let is_due =
            |edge: &EdgeId| early == (job.edge_site(*edge).is_early && job.points.block(block).early_exit.is_some());
        for link in route.outgoing(leaving.stay) {
            if let Some(edge) = link.edge.filter(is_due) {
                self.is_linked[edge.index()] = true;
                self.add_edge(pricing, route, leaving, link, edge);
            }
        }
        for edge in job.function.cfg.outgoing(block).filter(is_due) {
            if !std::mem::take(&mut self.is_linked[edge.index()])
                && job.liveness.is_live(route.value, job.points.block(job.function.cfg.edge(edge).to).start)
            {
                let link = Link::on_edge((leaving.stay, MEMORY), edge, job.edge_site(edge));
                self.add_edge(pricing, route, leaving, &link, edge);
            }
        }
    }

    #[inline]
    fn add_edge(&mut self, pricing: Pricing, route: &Route, leaving: Arrival, link: &Link, edge: EdgeId) {
        let (job, next) = (pricing.job(), &route.stays[link.to as usize]);
        if next.colour.is_some() && next.last_write.is_some() || leaving.from == SINK {
            return;
        }
        // A store at the head of the successor is as good as one on its only edge.
        if next.colour.is_some() && job.edge_site(edge).position == EdgePosition::Head && store_gap(job, next).is_some()
        {
            return self.pending.push(Arrival { stay: link.to, ..leaving });
        }
        let store = Store::OnEdge(*link);
        let price = f64::from(weight(pricing, route, store)) * job.params.spilling.store_margin * LAST_CHOICE;
        let bottleneck = leaving.bottleneck.min(price);
        let to = next.colour.map_or(SINK, |_| {
            *self.joins[link.to as usize].get_or_insert_with(|| {
                let from = self.cut.add_node();
                self.pending.push(Arrival { stay: link.to, from, bottleneck });
                from
            })
        });
        self.offer(leaving.from, to, price, store, bottleneck);
    }

    #[inline]
    fn offer(&mut self, from: Node, to: Node, price: f64, store: Store, bottleneck: f64) {
        self.cut.connect(from, to, price, 0.0);
        self.options.push((from, to, store));
        if to == SINK {
            self.dearest_path = Some(self.dearest_path.map_or(bottleneck, |dearest| dearest.max(bottleneck)));
        }
    }
}

/// The last stay of its block that carries on the content of `stay`, and whether the value drops into memory there.
#[inline]
fn end_of_run(job: &Job, route: &Route, mut stay: u32) -> (u32, bool) {
    let block_end = job.points.block(route.stays[stay as usize].block).end;
    loop {
        let end = route.stays[stay as usize].interval.end;
        match route.stays.get(stay as usize + 1).filter(|next| next.interval.start == end) {
            _ if end == block_end => return (stay, false),
            None => return (stay, job.liveness.is_live(route.value, end)),
            Some(next) if next.colour.is_none() => return (stay, next.continues()),
            Some(next) if next.last_write.is_some() => return (stay, false),
            Some(_) => stay += 1,
        }
    }
}

/// What `store` counts for in the cut.
#[inline]
fn weight(pricing: Pricing, route: &Route, store: Store) -> f32 {
    let cost = store.cost(pricing, route);
    match pricing.job().params.spilling.mode {
        SpillMode::Size if cost < LAST_RESORT => 1.0,
        SpillMode::Partition if cost < LAST_RESORT && is_at_drop(pricing.job(), route, store) => 1.0,
        SpillMode::Partition if cost < LAST_RESORT => route.links.len() as f32 + 2.0,
        _ => cost,
    }
}

/// Whether the value leaves its register in the block of `store`, or on an edge out of it.
fn is_at_drop(job: &Job, route: &Route, store: Store) -> bool {
    let stay = match store {
        Store::OnEdge(link) => return route.ends(&link).1.is_none(),
        Store::Within(stay, _) => stay,
    };
    let ((last, is_dropped), block) = (end_of_run(job, route, stay), route.stays[stay as usize].block);
    let live = |next: &Block| job.liveness.is_live(route.value, job.points.block(*next).start);
    let kept = route.outgoing(last).filter(|link| link.edge.is_some() && route.ends(link).1.is_some()).count();
    is_dropped
        || route.stays[last as usize].interval.end == job.points.block(block).end
            && kept < job.function.cfg.successors(block).filter(live).count()
}

/// The first gap of `stay` at which its register holds what the stay ends with.
fn store_gap(job: &Job, stay: &Stay) -> Option<Point> {
    let span = job.points.block(stay.block);
    let gap = match stay.last_write {
        Some((write, _)) => job.points.gap_after(write),
        None if stay.interval.start == span.start => span.first_gap,
        None => return None,
    };
    (gap <= stay.interval.end && gap < span.end).then_some(gap)
}
