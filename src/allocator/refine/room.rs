//! Decides which of a value's cells are in a register at all.
//!
//! The value is lost in every cell that has no free register, and is wanted at every read. A fetch
//! must lie on each path from a loss to a read, so the cheapest fetches are a minimum cut. Only
//! cells that lie on such a path enter the graph; the others keep the value for nothing.

use super::cells::{Cells, Demand};
use super::travel::Fetch;
use crate::allocator::job::Job;
use crate::allocator::legacy::state::State;
use crate::allocator::min_cut::{MinCut, Node, SINK, SOURCE};
use crate::allocator::registers::RegSet;

/// What is known of a cell's place.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Standing {
    /// It must have a register.
    Pinned,
    /// Nothing stands in the way of keeping the value here.
    Kept,
    /// The value may have been lost on the way, and no read is known to want it.
    Lost,
    /// A rival may take its last register, and no read is known to want it.
    Contested,
    /// There is no register.
    Blocked,
    /// The cut decides.
    Open(Node),
}

/// The free registers and standing of each cell of one value.
#[derive(Debug, Default)]
pub(super) struct Room {
    pub free: Vec<RegSet>,
    pub standing: Vec<Standing>,
    /// Cells that may yet be lost to a rival.
    pub contested: Vec<u32>,
    pending: Vec<u32>,
    /// The cut's ends for the register and for memory.
    sides: [Node; 2],
}

impl Room {
    /// Looks up the free registers among `usable`.
    pub fn survey(&mut self, state: &State, cells: &Cells, usable: RegSet) {
        self.free.clear();
        let each = cells.cells.iter().zip(&cells.route.runs);
        self.free.extend(each.map(|(cell, run)| cell.allowed & usable & !state.blocked_in(cells.value, run.interval)));
        self.contested.clear();
    }

    /// Sorts the cells by standing. False if an instruction cannot have the register that it needs.
    pub fn classify(&mut self, job: &Job, state: &State, cells: &Cells) -> bool {
        self.agree(cells);
        self.standing.clear();
        self.pending.clear();
        let constant = Fetch::of(job, state, cells.value).is_constant();
        for (number, (cell, run)) in (0..).zip(cells.cells.iter().zip(&cells.route.runs)) {
            let pinned = match cell.demand {
                Demand::Idle => false,
                Demand::Register => true,
                Demand::Foldable(_) => {
                    state.is_crowded(job, cells.value, &job.liveness.all_uses()[run.uses.start as usize])
                }
            };
            let standing = match (pinned, self.free[number as usize].is_empty()) {
                (true, true) => return false,
                (true, false) => Standing::Pinned,
                (false, true) => Standing::Blocked,
                (false, false) if constant && run.last_write.is_some() => Standing::Lost,
                (false, false) => Standing::Kept,
            };
            if matches!(standing, Standing::Blocked | Standing::Lost) {
                self.pending.push(number);
            }
            self.standing.push(standing);
        }
        for &cell in &self.contested {
            if matches!(self.standing[cell as usize], Standing::Kept | Standing::Lost) {
                self.standing[cell as usize] = Standing::Contested;
                self.pending.push(cell);
            }
        }
        while let Some(cell) = self.pending.pop() {
            for &link in &cells.leaving[cells.cells[cell as usize].leaving.range()] {
                let next = cells.route.links[link as usize].to;
                if self.standing[next as usize] == Standing::Kept {
                    self.standing[next as usize] = Standing::Lost;
                    self.pending.push(next);
                }
            }
        }
        true
    }

    /// Adds the undecided cells to `cut`, with the register on the side of `register_side`.
    pub fn offer(&mut self, job: &Job, state: &State, cells: &Cells, cut: &mut MinCut<f64>, register_side: Node) {
        self.sides = [register_side, SOURCE + SINK - register_side];
        let fetch = Fetch::of(job, state, cells.value);
        let charge = |cut: &mut MinCut<f64>, in_register: Node, in_memory: Node, price: f32| {
            let (from, to) = if register_side == SOURCE { (in_register, in_memory) } else { (in_memory, in_register) };
            cut.connect(from, to, price.into(), 0.0);
        };
        for (number, (cell, _)) in
            (0..).zip(cells.cells.iter().zip(&cells.route.runs)).filter(|(_, (_, run))| run.reads)
        {
            match (self.standing[number as usize], cell.demand) {
                (Standing::Pinned, _) => self.pending.push(number),
                (Standing::Lost | Standing::Contested | Standing::Open(_), Demand::Foldable(price)) => {
                    let node = self.node(cut, cells, number);
                    charge(cut, self.sides[0], node, price);
                }
                _ => {}
            }
        }
        while let Some(cell) = self.pending.pop() {
            let own = self.node(cut, cells, cell);
            if fetch.is_constant() && cells.route.runs[cell as usize].last_write.is_some() {
                charge(cut, own, self.sides[1], fetch.definition(state));
            }
            for link in cells.route.links_to(cell) {
                let before = self.node(cut, cells, link.from);
                if before != self.sides[0] {
                    charge(cut, own, before, fetch.on(job, state, &cells.route, link).0);
                }
            }
        }
    }

    /// The cut's node for a cell that is offered or settled.
    #[inline]
    pub fn settled_node(&self, cell: usize) -> Node {
        match self.standing[cell] {
            Standing::Pinned | Standing::Kept => self.sides[0],
            Standing::Lost | Standing::Contested | Standing::Blocked => self.sides[1],
            Standing::Open(node) => node,
        }
    }

    /// After the cut is solved, whether `cell` is in a register.
    #[inline]
    pub fn holds(&self, cut: &MinCut<f64>, cell: usize) -> bool {
        cut.with_source(self.settled_node(cell)) == (self.sides[0] == SOURCE)
    }

    /// Brings `cell` into the graph. A corridor takes the node of the cell before it.
    #[inline]
    fn node(&mut self, cut: &mut MinCut<f64>, cells: &Cells, cell: u32) -> Node {
        let before = |cell: u32| cells.route.links_to(cell)[0].from;
        let mut head = cell;
        while self.standing[head as usize] == Standing::Lost && cells.cells[head as usize].corridor {
            head = before(head);
        }
        if matches!(self.standing[head as usize], Standing::Lost | Standing::Contested) {
            self.standing[head as usize] = Standing::Open(cut.add_node());
            self.pending.push(head);
        }
        let mut member = cell;
        while member != head {
            self.standing[member as usize] = self.standing[head as usize];
            member = before(member);
        }
        self.settled_node(head as usize)
    }

    /// Narrows cells that no move can separate to the registers that they have in common.
    fn agree(&mut self, cells: &Cells) {
        for link in cells.route.links.iter().filter(|link| link.edge.is_none() && link.toll.is_closed()) {
            let read = self.free[link.from as usize];
            self.free[link.to as usize] &= read;
        }
        for &(cell, first) in &cells.rigid {
            let own = self.free[cell as usize];
            self.free[first as usize] &= own;
        }
        for &(cell, first) in &cells.rigid {
            self.free[cell as usize] = self.free[first as usize];
        }
    }
}
