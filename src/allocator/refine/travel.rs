//! What a value's route costs in fetches, moves and memory operands.

use crate::allocator::job::Job;
use crate::allocator::legacy::state::State;
use crate::allocator::spilling::{Link, MemoryForm, RematKind, Route, clobbers};
use crate::analysis::Access;
use crate::ir::{Inst, Operand, Value};

/// The price of getting one value back into a register.
#[derive(Clone, Copy)]
pub(super) struct Fetch<'a> {
    remat: RematKind,
    builder: Option<&'a Inst>,
    /// What one execution of the builder costs.
    price: f32,
}

impl<'a> Fetch<'a> {
    #[inline]
    pub fn of(job: &Job<'a>, state: &State, value: Value) -> Self {
        let remat = state.values[value.index()].remat;
        let def = remat.inst(job);
        Self {
            remat,
            builder: def.map(|def| &job.code.insts[def]),
            price: def.map_or(0.0, |def| job.rebuild_price(def)),
        }
    }

    #[inline]
    pub fn is_constant(&self) -> bool {
        matches!(self.remat, RematKind::Constant(_))
    }

    /// The cost of a constant's own definition, which is saved if it is deleted.
    #[inline]
    pub fn definition(&self, state: &State) -> f32 {
        if let RematKind::Constant(def) = self.remat {
            self.price * state.ranges.sites[def.index()].frequency
        } else {
            0.0
        }
    }

    /// What one fetch costs wherever it is.
    #[inline]
    pub fn usual(&self, job: &Job) -> f32 {
        if self.is_constant() { self.price } else { job.prices.of(1, 0) }
    }

    /// The cost of a fetch on `link`, and whether it reads the slot.
    #[inline]
    pub fn on(&self, job: &Job, state: &State, route: &Route, link: &Link) -> (f32, bool) {
        let builder =
            self.builder.filter(|builder| self.is_constant() || can_rebuild(job, state, builder, route, link));
        (link.toll.on(builder.map_or(job.prices.of(1, 0), |_| self.price)), builder.is_none())
    }
}

fn can_rebuild(job: &Job, state: &State, builder: &Inst, route: &Route, link: &Link) -> bool {
    let (point, others) = (route.runs[link.to as usize].interval.start, &job.code.operands_of(builder)[1..]);
    let inputs = others.iter().filter_map(Operand::value);
    inputs.clone().all(|input| job.liveness.is_live(input, point))
        && !clobbers(job, others).overlaps(job.analyses.fixed.busy()[point as usize])
        && inputs.clone().all(|input| state.reg_at(input, point).is_some())
}

/// The cost of `route`, given which runs are `needed` and what its stores would cost.
pub(super) fn cost(job: &Job, state: &State, value: Value, route: &Route, needed: &[bool], stores: f32) -> f32 {
    let fetch = Fetch::of(job, state, value);
    let (mut total, mut reads_slot) = (0.0, false);
    for link in route.links.iter().filter(|link| needed[link.to as usize]) {
        match route.ends(link) {
            (Some(from), Some(to)) if from != to => total += link.toll.on(job.prices.instruction),
            (None, Some(_)) => {
                let (price, reloads) = fetch.on(job, state, route, link);
                (total, reads_slot) = (total + price, reads_slot || reloads);
            }
            _ => {}
        }
    }
    for run in route.runs.iter().filter(|run| !run.uses.is_empty()) {
        if run.pick.is_some() {
            total += if run.last_write.is_some() { fetch.definition(state) } else { 0.0 };
            continue;
        }
        for (used, site) in job.liveness.all_uses()[run.uses.range()].iter().zip(&state.ranges.sites[run.uses.range()])
        {
            let (loads, stores) =
                (u8::from(used.access.contains(Access::READ)), u8::from(used.access.contains(Access::WRITE)));
            reads_slot |= loads > 0;
            total += site.frequency
                * match MemoryForm::of(job, &state.facts, value, used) {
                    Some(MemoryForm::Transfer(_)) => job.prices.of(loads, stores),
                    Some(MemoryForm::Folded(..)) => job.prices.of(loads, stores) - job.prices.instruction,
                    _ => 0.0,
                };
        }
    }
    if reads_slot && !fetch.is_constant() { total + stores } else { total }
}
