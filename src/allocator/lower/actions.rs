//! Turns a route into a plan: places the stores, drops the stays that nothing reads, and lists what is left to do.

use super::route::{Link, Linker, Route};
use super::solution::{Action, Insertion, Phase, Plan, Position, Solution};
use super::stores::{Store, StorePlacer};
use super::{Pricing, Problem};
use crate::allocator::job::{EdgePosition, Job};
use crate::allocator::outcome::AllocError;
use crate::allocator::prepare::RematKind;
use crate::index::Span;
use crate::ir::Value;

/// The steps of lowering and their buffers.
#[derive(Debug, Default)]
pub(in crate::allocator) struct Lowering {
    pub linker: Linker,
    route: Route,
    placer: StorePlacer,
    /// The stores of the route that was trimmed last.
    stores: Vec<Store>,
    /// For each stay, whether what its register starts with is ever read or stored.
    needed: Vec<bool>,
    pending: Vec<u32>,
}

impl Lowering {
    /// Lowers the segments of `plan`.
    pub fn lower(
        &mut self,
        pricing: Pricing,
        solution: &mut Solution,
        value: Value,
        plan: Plan,
    ) -> Result<Plan, AllocError> {
        let mut route = std::mem::take(&mut self.route);
        route.start(pricing.job(), value);
        route.push_segments(pricing.job(), solution.segments(plan).iter().copied());
        self.linker.link(pricing.job(), &mut route);
        let plan = self.trim(pricing, solution, &mut route).and_then(|()| self.emit(pricing, solution, &mut route));
        self.route = route;
        plan
    }

    /// How many stays the last [`Self::lower`] went through.
    pub fn work(&self) -> usize {
        self.route.stays.len()
    }

    /// Places the stores of `route`, and gives up the register in each stay that does not lead to a read or a store.
    pub fn trim(&mut self, pricing: Pricing, solution: &Solution, route: &mut Route) -> Result<(), AllocError> {
        self.stores.clear();
        let needs_slot = match pricing.problem.values.remat(route.value) {
            RematKind::None => true,
            RematKind::Constant(_) => false,
            RematKind::Derived(_) => {
                self.find_needed(route, true);
                let reloads = |link: &Link| {
                    self.needed[link.to as usize]
                        && route.ends(link).0.is_none()
                        && pricing.fetch(solution, route, link).is_reload
                };
                route.links.iter().any(reloads) || route.used().any(|(_, stay)| stay.reads && stay.colour.is_none())
            }
        };
        if needs_slot && !self.placer.place(pricing, route, &mut self.stores) {
            return Err(AllocError::RigidEdge);
        }
        self.drop_unneeded(pricing, solution, route, true);
        Ok(())
    }

    /// Lists the instructions of `route`, which was trimmed last. Its stays may have changed registers since.
    pub fn emit(&mut self, pricing: Pricing, solution: &mut Solution, route: &mut Route) -> Result<Plan, AllocError> {
        let (Problem { job, values }, value) = (pricing.problem, route.value);
        let moves = !pricing.remat_replaces_moves(value);
        if !moves {
            self.drop_unneeded(pricing, solution, route, false);
        }
        let regs = &values.superclass(value).regs;
        let first = solution.insertions.len();
        let (mut cost, mut fetch_cost, mut has_slot) = (0.0, 0.0, !self.stores.is_empty());
        for link in &route.links {
            let (from, to) = route.ends(link);
            let Some(to) = to.filter(|&to| from != Some(to)) else { continue };
            let (action, price) = match from.filter(|_| moves) {
                Some(from) => (Action::Move { from: regs[from], to: regs[to] }, link.cost.on(job.prices.copy)),
                None => {
                    let fetch = pricing.fetch(solution, route, link);
                    let (to, inputs_at) = (regs[to], route.stays[link.to as usize].interval.start);
                    (has_slot, fetch_cost) = (has_slot || fetch.is_reload, fetch_cost + fetch.cost);
                    (if fetch.is_reload { Action::Reload { to } } else { Action::Remat { to, inputs_at } }, fetch.cost)
                }
            };
            cost += price;
            solution.insertions.push(Insertion { position: position(job, route, link)?, action, value });
        }
        for store in &self.stores {
            let Some(from) = route.stays[store.stay() as usize].colour else { continue };
            let position = match store {
                Store::Within(_, gap) => Position::Gap(*gap, Phase::Within),
                Store::OnEdge(link) => position(job, route, link)?,
            };
            cost += store.cost(pricing, route);
            solution.insertions.push(Insertion { position, action: Action::Store { from: regs[from] }, value });
        }
        let (remat, mut is_defined) = (values.remat(value), true);
        for (_, stay) in route.used().filter(|(_, stay)| stay.colour.is_none()) {
            for used in &job.liveness.all_uses()[stay.uses.range()] {
                if remat.inst(job) == Some(used.inst) {
                    let credit = pricing.definition(value);
                    (cost, is_defined) = (cost - credit, false);
                    fetch_cost -= if matches!(remat, RematKind::Constant(_)) { credit } else { 0.0 };
                } else {
                    let price = pricing.in_memory(value, used, stay.block).unwrap_or(0.0);
                    (cost, fetch_cost) = (cost + price, fetch_cost + if stay.reads { price } else { 0.0 });
                    has_slot |= !used.is_blank() && !matches!(remat, RematKind::Constant(_));
                }
            }
        }
        let superclass = values.superclass(value);
        if has_slot && (superclass.slot.is_none() || !is_defined) {
            return Err(AllocError::Unspillable(job.target.class(superclass.class).name.to_string()));
        }
        let insertions = Span::new(first, solution.insertions.len());
        let held =
            solution.plan_of(job, value, route.stays.iter().filter_map(|stay| Some((stay.interval, stay.colour?))));
        let is_whole = held.is_whole && insertions.is_empty();
        Ok(Plan { insertions, cost, fetch_cost, has_slot, is_whole, is_lowered: true, ..held })
    }

    /// Fills in `needed`. `moves` says whether a change of register reads the old one.
    fn find_needed(&mut self, route: &Route, moves: bool) {
        self.needed.clear();
        self.needed.resize(route.stays.len(), false);
        let read = route.used().filter(|(_, stay)| stay.reads && stay.colour.is_some()).map(|each| each.0);
        let stored =
            self.stores.iter().map(Store::stay).filter(|&stay| route.stays[stay as usize].last_write.is_none());
        self.pending.extend(read.chain(stored));
        self.pending.iter().for_each(|&stay| self.needed[stay as usize] = true);
        while let Some(stay) = self.pending.pop() {
            for link in route.incoming(stay) {
                if carries(route, link, moves)
                    && route.stays[link.from as usize].last_write.is_none()
                    && !std::mem::replace(&mut self.needed[link.from as usize], true)
                {
                    self.pending.push(link.from);
                }
            }
        }
    }

    fn drop_unneeded(&mut self, pricing: Pricing, solution: &Solution, route: &mut Route, moves: bool) {
        self.find_needed(route, moves);
        let (job, value) = (pricing.job(), route.value);
        let is_remat = pricing.problem.values.remat(value) != RematKind::None;
        self.pending.clear();
        for (number, stay) in route.used().filter(|each| !self.needed[each.0 as usize]) {
            let mut is_kept = stay.colour.is_some() && stay.last_write.is_some();
            // A definition whose register nothing reads is deleted, or writes the slot itself if it can.
            if let (true, [used]) = (is_kept, &job.liveness.all_uses()[stay.uses.range()])
                && !route.outgoing(number).any(|link| self.needed[link.to as usize] && carries(route, link, moves))
                && !solution.has_other_in_memory(job, value, used)
            {
                let mut stores = self.stores.iter().filter(|store| store.stay() == number);
                is_kept = match stores.next() {
                    _ if is_remat => !self.stores.is_empty(),
                    Some(Store::Within(..)) => pricing.in_memory(value, used, stay.block).is_none(),
                    _ => true,
                };
            }
            self.pending.extend(is_kept.then_some(number));
        }
        self.pending.drain(..).for_each(|kept| self.needed[kept as usize] = true);
        for (stay, &is_needed) in route.stays.iter_mut().zip(&self.needed) {
            stay.colour = stay.colour.filter(|_| is_needed);
        }
    }
}

/// Whether the register at the far end of `link` is filled from the one at its near end.
#[inline]
fn carries(route: &Route, link: &Link, moves: bool) -> bool {
    let (from, to) = route.ends(link);
    from.is_some() && (moves || from == to)
}

#[inline]
fn position(job: &Job, route: &Route, link: &Link) -> Result<Position, AllocError> {
    let Some(id) = link.edge else {
        let gap = route.stays[link.to as usize].interval.start;
        return if link.cost.is_closed() { Err(AllocError::RigidEdge) } else { Ok(Position::Gap(gap, Phase::Within)) };
    };
    match job.edge_site(id).position {
        EdgePosition::Head => Ok(Position::Gap(job.points.block(link.block).first_gap, Phase::Arriving)),
        EdgePosition::Tail => Ok(Position::Gap(job.points.block(link.block).last_gap, Phase::Leaving)),
        EdgePosition::NewBlock => Ok(Position::NewBlock(id)),
        EdgePosition::Nowhere => Err(AllocError::RigidEdge),
    }
}
