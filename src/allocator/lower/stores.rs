//! Places a value's stores. Every path from a definition to a point where the value drops into
//! memory needs one, so the cheapest set is a minimum cut between the two.

use super::Pricing;
use super::route::{Link, Route, Stay};
use crate::allocator::job::{FORBIDDEN, Job, LAST_RESORT};
use crate::allocator::params::SpillMode;
use crate::analysis::Point;
use crate::ir::EdgeKind;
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

/// The pass and its buffers.
#[derive(Debug, Default)]
pub(super) struct StorePlacer {
    cut: MinCut<f64>,
    /// For each stay that leads to a drop, the node for its end.
    ends: Vec<Option<Node>>,
    /// Each possible store, with the two nodes that it would part.
    options: Vec<(Node, Node, Store)>,
    pending: Vec<u32>,
}

impl StorePlacer {
    /// Adds the cheapest stores to `stores`. False if there is no way to place them.
    pub fn place(&mut self, pricing: Pricing, route: &Route, stores: &mut Vec<Store>) -> bool {
        if let Some(store) = after_coldest_definition(pricing, route) {
            stores.extend(route.links.iter().any(|link| matches!(route.ends(link), (Some(_), None))).then_some(store));
            return true;
        }
        self.options.clear();
        self.cut.reset();
        self.ends.clear();
        self.ends.resize(route.stays.len(), None);
        for link in route.links.iter().filter(|link| matches!(route.ends(link), (Some(_), None))) {
            self.add_link(pricing, route, link, SINK);
        }
        while let Some(stay) = self.pending.pop() {
            self.add_stay(pricing, route, stay);
        }
        let cost = self.cut.solve();
        let is_cut = |option: &&(Node, Node, Store)| self.cut.with_source(option.0) && !self.cut.with_source(option.1);
        stores.extend(self.options.iter().filter(is_cut).map(|option| option.2));
        cost < f64::from(FORBIDDEN)
    }

    fn add_link(&mut self, pricing: Pricing, route: &Route, link: &Link, to: Node) {
        let (job, stay) = (pricing.job(), &route.stays[link.from as usize]);
        let leaves_early = link.edge.is_some_and(|edge| job.function.cfg.edge(edge).kind == EdgeKind::Early);
        let exit = job.points.block(stay.block).early_exit.filter(|_| leaves_early);
        // A store after such a definition comes too late for the edge.
        let from = if exit.zip(stay.last_write).is_some_and(|(exit, write)| job.points.gap_after(write.0) > exit) {
            SOURCE
        } else {
            let Some(end) = self.end_of(route, link.from) else { return };
            end
        };
        let store = Store::OnEdge(*link);
        let price = if link.edge.is_some() { weight(pricing, route, store) } else { FORBIDDEN };
        self.offer(from, to, f64::from(price) * job.params.spilling.store_margin * LAST_CHOICE, store);
    }

    /// The node for the end of a stay, which it shares with those before it in the block that can store
    /// for it. `None` if it was reloaded there, so that the slot is current.
    fn end_of(&mut self, route: &Route, mut stay: u32) -> Option<Node> {
        while let [link @ Link { edge: None, .. }] = route.incoming(stay)
            && route.stays[stay as usize].last_write.is_none()
        {
            stay = route.ends(link).0.map(|_| link.from)?;
        }
        Some(*self.ends[stay as usize].get_or_insert_with(|| {
            self.pending.push(stay);
            self.cut.add_node()
        }))
    }

    fn add_stay(&mut self, pricing: Pricing, route: &Route, number: u32) {
        let (job, stay) = (pricing.job(), &route.stays[number as usize]);
        let Some(end) = self.ends[number as usize] else { return };
        let gap = store_gap(job, stay);
        let store = Store::Within(number, gap.unwrap_or(0));
        let price = f64::from(if gap.is_some() { weight(pricing, route, store) } else { FORBIDDEN });
        match stay.last_write {
            Some((_, true)) => self.offer(SOURCE, end, price, store),
            Some((_, false)) => {}
            None => {
                let start = self.cut.add_node();
                self.offer(start, end, price * job.params.spilling.store_margin, store);
                for link in route.incoming(number).iter().filter(|link| route.ends(link).0.is_some()) {
                    self.add_link(pricing, route, link, start);
                }
            }
        }
    }

    fn offer(&mut self, from: Node, to: Node, price: f64, store: Store) {
        self.cut.connect(from, to, price, 0.0);
        self.options.push((from, to, store));
    }
}

/// The store after the value's only definition, if no other stay in a register is colder. Then no cut is needed.
#[inline]
fn after_coldest_definition(pricing: Pricing, route: &Route) -> Option<Store> {
    let job = pricing.job();
    let mut definitions = (0..).zip(&route.stays).filter(|(_, stay)| stay.last_write.is_some());
    let (number, defining) = definitions.next().filter(|_| definitions.next().is_none())?;
    let is_plain =
        defining.colour.is_some() && defining.last_write?.1 && job.points.block(defining.block).early_exit.is_none();
    let store = Store::Within(
        number,
        store_gap(job, defining).filter(|_| is_plain && job.params.spilling.mode == SpillMode::Speed)?,
    );
    let least = store.cost(pricing, route) / job.params.spilling.store_margin as f32;
    let is_colder = |link: &Link| route.ends(link).0.is_some() && link.cost.on(job.prices.store) < least;
    (least < LAST_RESORT / 2.0 && !route.links.iter().any(is_colder)).then_some(store)
}

/// What `store` counts for in the cut.
#[inline]
fn weight(pricing: Pricing, route: &Route, store: Store) -> f32 {
    let cost = store.cost(pricing, route);
    let drops = |link: &Link| route.ends(link).1.is_none();
    let is_late = || match &store {
        Store::OnEdge(link) => drops(link),
        Store::Within(stay, _) => {
            let block = route.stays[*stay as usize].block;
            let mut rest =
                (*stay..route.stays.len() as u32).take_while(|&next| route.stays[next as usize].block == block);
            rest.any(|next| route.outgoing(next).any(drops))
        }
    };
    match pricing.job().params.spilling.mode {
        _ if cost >= LAST_RESORT => cost,
        SpillMode::Speed => cost,
        SpillMode::Size => 1.0,
        SpillMode::Partition => {
            if is_late() {
                1.0
            } else {
                route.links.len() as f32 + 1.0
            }
        }
    }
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
