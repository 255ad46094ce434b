//! Chooses a register for each cell that is to have one.
//!
//! Cells are merged along their links, dearest first, for as long as some register is free in all of them. Each group
//! takes the register that satisfies most affinities. A register that other affinities name is then let in wherever a
//! minimum cut shows that it pays for its moves.

use super::affinity::{self, Affinity, favourites};
use super::cells::Cells;
use crate::allocator::job::Job;
use crate::allocator::lower::{Problem, Solution};
use crate::allocator::registers::{Colour, RegSet};
use crate::min_cut::{MinCut, Node, SINK, SOURCE};
use crate::union_find::UnionFind;

/// How many such registers are let in, the most wanted first.
const EXPANSIONS: usize = 3;

/// The pass and its buffers.
#[derive(Debug, Default)]
pub(super) struct Colourer {
    /// The links between two registers: the inverted cost of a move, then the link's number.
    joins: Vec<u64>,
    groups: UnionFind,
    common: Vec<RegSet>,
    /// Each affinity with its group and its cell.
    affinities: Vec<(u32, u32, Affinity)>,
    nodes: Vec<Option<Node>>,
    entered: Vec<u32>,
    cut: MinCut<f64>,
}

impl Colourer {
    /// Replaces the colour of each cell that has one. True if the value may have to move between registers.
    pub fn colour(&mut self, problem: Problem, solution: &Solution, cells: &mut Cells) -> bool {
        let (job, value) = (problem.job, cells.route.value);
        self.joins.clear();
        let joining =
            (0..).zip(&cells.route.links).filter(|(_, link)| matches!(cells.route.ends(link), (Some(_), Some(_))));
        self.joins.extend(
            joining.map(|(number, link): (u64, _)| u64::from(!link.cost.on(job.prices.copy).to_bits()) << 32 | number),
        );
        // Most routes need no move at all, and then the order does not matter.
        let mut has_moves = !self.merge(cells, true);
        if has_moves {
            self.joins.sort_unstable();
            self.merge(cells, false);
        }
        self.affinities.clear();
        for (cell, stay) in cells.route.used().filter(|(_, stay)| stay.colour.is_some()) {
            for used in &job.liveness.all_uses()[stay.uses.range()] {
                let note = |affinity| self.affinities.push((self.groups.find(cell), cell, affinity));
                affinity::of_use(problem, value, used, |_, other| solution.location(other), note);
            }
        }
        self.affinities.sort_unstable_by_key(|each| (each.0, each.1));
        for own in self.affinities.chunk_by(|a, b| a.0 == b.0) {
            let common = &mut self.common[own[0].0 as usize];
            *common = favourites(own.iter().map(|each| each.2), *common).0;
        }
        let unsaved = !problem.values.superclass(value).saved;
        for (cell, stay) in (0..).zip(&mut cells.route.stays).filter(|(_, stay)| stay.colour.is_some()) {
            let common = self.common[self.groups.find(cell) as usize];
            stay.colour = (common & unsaved).first().or(common.first());
        }
        let mut untried = !RegSet::NONE;
        for _ in 0..EXPANSIONS {
            let denied = self.affinities.iter().filter(|each| !is_granted(cells, each.1, each.2));
            let possible =
                denied.map(|&(_, cell, each)| Affinity { registers: each.registers & promising(cells, cell), ..each });
            let (best, gain) = favourites(possible, untried);
            let Some(colour) = best.first().filter(|_| gain > 0.0) else { break };
            untried &= !RegSet::single(colour);
            has_moves |= self.expand(job, cells, colour);
        }
        has_moves
    }

    /// Merges along `joins` in order. If `all` must merge, stops and returns false at the first that cannot.
    fn merge(&mut self, cells: &Cells, all: bool) -> bool {
        self.groups.reset(cells.free.len());
        self.common.clone_from(&cells.free);
        for link in self.joins.iter().map(|&join| &cells.route.links[join as u32 as usize]) {
            let (a, b) = (self.groups.find(link.from), self.groups.find(link.to));
            let common = self.common[a as usize] & self.common[b as usize];
            if !common.is_empty() {
                self.common[self.groups.unite(a, b) as usize] = common;
            } else if all {
                return false;
            }
        }
        true
    }

    /// Gives `colour` to the set of cells for which that lowers the cost most. They are the source's side. True if
    /// there are any.
    fn expand(&mut self, job: &Job, cells: &mut Cells, colour: Colour) -> bool {
        let Self { nodes, entered, cut, affinities, .. } = self;
        cut.reset();
        nodes.clear();
        nodes.resize(cells.free.len(), None);
        entered.clear();
        let mut node = |cut: &mut MinCut<f64>, entered: &mut Vec<u32>, cell: u32| {
            if cells.route.stays[cell as usize].colour == Some(colour) {
                SOURCE
            } else if !cells.free[cell as usize].contains(colour) {
                SINK
            } else {
                *nodes[cell as usize].get_or_insert_with(|| {
                    entered.push(cell);
                    cut.add_node()
                })
            }
        };
        for &(_, cell, affinity) in affinities.iter() {
            if (affinity.registers & promising(cells, cell)).contains(colour) && !is_granted(cells, cell, affinity) {
                node(cut, entered, cell);
            }
        }
        let mut done = 0;
        while let Some(&cell) = entered.get(done) {
            done += 1;
            let own = node(cut, entered, cell);
            for link in cells.route.incoming(cell).iter().chain(cells.route.outgoing(cell)) {
                let (Some(a), Some(b)) = cells.route.ends(link) else { continue };
                let (other, price) =
                    (node(cut, entered, link.from + link.to - cell), f64::from(link.cost.on(job.prices.copy)));
                // Between two open cells, the link is added from its far end only.
                if other > SINK && cell == link.from {
                    continue;
                }
                if a == b {
                    cut.connect(own, other, price, price);
                } else if other != SINK {
                    // The move that is there now goes only if both ends change.
                    cut.connect(SOURCE, own, price, 0.0);
                    cut.connect(own, other, price, 0.0);
                }
            }
        }
        for &(_, cell, affinity) in affinities.iter() {
            let Some(own) = nodes[cell as usize] else { continue };
            match (affinity.registers.contains(colour), is_granted(cells, cell, affinity)) {
                (true, false) => cut.connect(SOURCE, own, affinity.gain.into(), 0.0),
                (false, true) => cut.connect(own, SINK, affinity.gain.into(), 0.0),
                _ => {}
            }
        }
        cut.solve();
        entered.retain(|&cell| nodes[cell as usize].is_some_and(|own| cut.with_source(own)));
        entered.iter().for_each(|&cell| cells.route.stays[cell as usize].colour = Some(colour));
        !entered.is_empty()
    }
}

/// The registers that `cell` could change to without a new move just before or after it, which would undo the gain.
#[inline]
fn promising(cells: &Cells, cell: u32) -> RegSet {
    let own = cells.route.stays[cell as usize].colour;
    let links =
        cells.route.incoming(cell).iter().chain(cells.route.outgoing(cell)).take_while(|link| link.edge.is_none());
    let beside = links.map(|link| (link.from + link.to - cell) as usize);
    let joined = beside.filter(|&other| cells.route.stays[other].colour == own);
    joined.fold(cells.free[cell as usize], |set, other| set & cells.free[other])
}

#[inline]
fn is_granted(cells: &Cells, cell: u32, affinity: Affinity) -> bool {
    cells.route.stays[cell as usize].colour.is_some_and(|colour| affinity.registers.contains(colour))
}
