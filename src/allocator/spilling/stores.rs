//! Places a value's stores. Every path from a definition to a point where the value drops into
//! memory needs one, so the cheapest set is a minimum cut between the two.

use super::route::{Link, Route, Run};
use crate::allocator::job::{FORBIDDEN, Job};
use crate::allocator::min_cut::{MinCut, Node, SINK, SOURCE};
use crate::analysis::Point;
use crate::ir::EdgeKind;

/// Where a store goes.
#[derive(Clone, Copy, Debug)]
pub(in crate::allocator) enum StoreSite {
    /// At a gap inside a run.
    Run(u32, Point),
    /// On a link's edge.
    Edge(Link),
}

/// Makes a store on an edge lose a tie with one in a block.
const LAST_CHOICE: f64 = 1.001;

/// The pass and its buffers.
#[derive(Debug, Default)]
pub(in crate::allocator) struct StorePlacer {
    pub stores: Vec<StoreSite>,
    /// For each run, whether what its register starts with is ever read or stored.
    pub needed: Vec<bool>,
    cut: MinCut<f64>,
    /// For each run that leads to a drop, the node for its end.
    ends: Vec<Option<Node>>,
    options: Vec<(Node, Node, StoreSite)>,
    pending: Vec<u32>,
}

impl StorePlacer {
    /// Chooses the stores and returns their cost, which is at least [`FORBIDDEN`] if there is no way.
    pub fn place(&mut self, job: &Job, route: &Route) -> f32 {
        self.stores.clear();
        self.options.clear();
        self.cut.reset();
        self.ends.clear();
        self.ends.resize(route.runs.len(), None);
        for link in route.links.iter().filter(|link| matches!(route.ends(link), (Some(_), None))) {
            self.add_link(job, route, link, SINK);
        }
        while let Some(number) = self.pending.pop() {
            self.add_run(job, route, number);
        }
        let cost = self.cut.solve();
        let severed =
            self.options.iter().filter(|option| self.cut.with_source(option.0) && !self.cut.with_source(option.1));
        self.stores.extend(severed.map(|option| option.2));
        cost as f32
    }

    /// Fills in `needed`, given the stores, and whether a change of register reads the old one.
    pub fn find_needed(&mut self, route: &Route, moves: bool) {
        self.needed.clear();
        self.needed.extend(route.runs.iter().map(|run| run.reads && run.pick.is_some()));
        for store in &self.stores {
            let (StoreSite::Run(number, _) | StoreSite::Edge(Link { from: number, .. })) = *store;
            self.needed[number as usize] |= route.runs[number as usize].last_write.is_none();
        }
        self.pending.extend((0..).zip(&self.needed).filter(|run| *run.1).map(|run| run.0));
        while let Some(number) = self.pending.pop() {
            for link in route.links_to(number) {
                let before = &route.runs[link.from as usize];
                if (before.pick.is_some() && moves || before.pick == route.runs[number as usize].pick)
                    && before.last_write.is_none()
                    && !std::mem::replace(&mut self.needed[link.from as usize], true)
                {
                    self.pending.push(link.from);
                }
            }
        }
    }

    fn add_link(&mut self, job: &Job, route: &Route, link: &Link, to: Node) {
        let run = &route.runs[link.from as usize];
        let leaves_early = link.edge.is_some_and(|edge| job.function.cfg.edge(edge).kind == EdgeKind::Early);
        let exit = job.points.block(run.block).early_exit.filter(|_| leaves_early);
        // A store after such a definition comes too late for the edge.
        let from = if exit.zip(run.last_write).is_some_and(|(exit, write)| job.points.gap_after(write.0) > exit) {
            SOURCE
        } else {
            let Some(end) = self.end_of(route, link.from) else { return };
            end
        };
        let price = if link.edge.is_some() { link.toll.on(job.prices.of(0, 1)) } else { FORBIDDEN };
        self.offer(from, to, f64::from(price) * job.params.spilling.store_margin * LAST_CHOICE, StoreSite::Edge(*link));
    }

    /// The node for the end of a run, which it shares with those before it in the block that can store
    /// for it. `None` if it was reloaded there, so that the slot is current.
    fn end_of(&mut self, route: &Route, mut number: u32) -> Option<Node> {
        while let [link @ Link { edge: None, .. }] = route.links_to(number)
            && route.runs[number as usize].last_write.is_none()
        {
            number = route.ends(link).0.map(|_| link.from)?;
        }
        Some(*self.ends[number as usize].get_or_insert_with(|| {
            self.pending.push(number);
            self.cut.add_node()
        }))
    }

    fn add_run(&mut self, job: &Job, route: &Route, number: u32) {
        let run = &route.runs[number as usize];
        let Some(end) = self.ends[number as usize] else { return };
        let price = f64::from(job.prices.of(0, 1) * job.frequency(run.block));
        let gap = store_gap(job, run);
        let (price, site) =
            (if gap.is_some() { price } else { f64::from(FORBIDDEN) }, StoreSite::Run(number, gap.unwrap_or(0)));
        match run.last_write {
            Some((_, true)) => self.offer(SOURCE, end, price, site),
            Some((_, false)) => {}
            None => {
                let start = self.cut.add_node();
                self.offer(start, end, price * job.params.spilling.store_margin, site);
                for link in route.links_to(number).iter().filter(|link| route.ends(link).0.is_some()) {
                    self.add_link(job, route, link, start);
                }
            }
        }
    }

    fn offer(&mut self, from: Node, to: Node, price: f64, site: StoreSite) {
        self.cut.connect(from, to, price, 0.0);
        self.options.push((from, to, site));
    }
}

/// The first gap of `run` at which its register holds what the run ends with.
fn store_gap(job: &Job, run: &Run) -> Option<Point> {
    let span = job.points.block(run.block);
    let gap = match run.last_write {
        Some((write, _)) => job.points.gap_after(write),
        None if run.interval.start == span.start => span.first_gap,

        None => return None,
    };
    (gap <= run.interval.end && gap < span.end).then_some(gap)
}
