//! Finds the best route for one value through the registers that the others leave free.

use super::cells::{Cells, Demand};
use super::colour::Colourer;
use super::room::{Room, Standing};
use super::travel::{self, Fetch};
use crate::allocator::job::{Job, LAST_RESORT};
use crate::allocator::legacy::state::State;
use crate::allocator::min_cut::{MinCut, SOURCE};
use crate::allocator::registers::Colour;
use crate::allocator::spilling::{StorePlacer, StoreSite};

/// The steps and their buffers.
#[derive(Debug, Default)]
pub(super) struct Placer {
    pub cut: MinCut<f64>,
    pub stores: StorePlacer,
    colourer: Colourer,
}

impl Placer {
    /// Sets the picks of `cells.route` within the surveyed `room`, and returns the route's cost.
    pub fn place(&mut self, job: &Job, state: &State, cells: &mut Cells, room: &mut Room) -> Option<f32> {
        if !cells.usable || !room.classify(job, state, cells) {
            return None;
        }
        // With the register on the source's side, a tie goes to the shorter stay.
        self.cut.reset();
        room.offer(job, state, cells, &mut self.cut, SOURCE);
        self.cut.solve();
        for (cell, run) in cells.route.runs.iter_mut().enumerate() {
            run.pick = room.holds(&self.cut, cell).then_some(Colour(0));
        }
        let stores = self.trim(job, state, cells, room);
        let superclass = state.superclass_of(cells.value);
        self.colourer.colour(job, state, cells, &room.free, !state.untouched_saved(superclass));
        let cost = travel::cost(job, state, cells.value, &cells.route, &self.stores.needed, stores);
        let storable = superclass.slot.is_some() || cells.route.runs.iter().all(|run| run.pick.is_some());
        (storable && cost < LAST_RESORT / 2.0 && stores < LAST_RESORT / 2.0).then_some(cost)
    }

    /// Places the stores, and gives up the register wherever nothing reads it. Returns the stores' cost.
    fn trim(&mut self, job: &Job, state: &State, cells: &mut Cells, room: &Room) -> f32 {
        let route = &mut cells.route;
        self.stores.stores.clear();
        let mut cost =
            if Fetch::of(job, state, cells.value).is_constant() { 0.0 } else { self.stores.place(job, route) };
        self.stores.find_needed(route, true);
        for (run, &needed) in route.runs.iter_mut().zip(&self.stores.needed) {
            run.pick = run.pick.filter(|_| needed || run.last_write.is_some());
        }
        // A definition that is only stored can often write the slot itself.
        for store in &self.stores.stores {
            let StoreSite::Run(number, _) = *store else { continue };
            let (cell, run) = (&cells.cells[number as usize], route.runs[number as usize]);
            let mut next =
                cells.leaving[cell.leaving.range()].iter().map(|&link| route.ends(&route.links[link as usize]).1);
            let foldable =
                matches!(cell.demand, Demand::Foldable(_)) && room.standing[number as usize] != Standing::Pinned;
            if foldable && run.last_write.is_some() && !run.reads && next.all(|pick| pick.is_none()) {
                route.runs[number as usize].pick = None;
                cost -= job.prices.of(0, 1) * job.frequency(run.block);
            }
        }
        cost
    }
}
