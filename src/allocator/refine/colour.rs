//! Chooses a register for each cell that is to have one.
//!
//! Cells are merged along their links, dearest first, for as long as some register is free in all
//! of them. Each group takes the register that grants most wishes. A register that other wishes
//! name is then let in wherever a minimum cut shows that it pays for its moves.

use super::cells::Cells;
use super::wishes::{self, Wish};
use crate::allocator::job::Job;
use crate::allocator::legacy::state::State;
use crate::allocator::min_cut::{MinCut, Node, SINK, SOURCE};
use crate::allocator::registers::{Colour, RegSet};
use crate::allocator::spilling::Link;
use crate::union_find::UnionFind;

/// How many wished-for registers are let in, the most wanted first.
const EXPANSIONS: usize = 3;

/// The pass and its buffers.
#[derive(Debug, Default)]
pub(super) struct Colourer {
    /// The links between two registers: the inverted toll, then the link's number.
    joins: Vec<u64>,
    groups: UnionFind,
    common: Vec<RegSet>,
    /// Each wish with its group and its cell.
    wishes: Vec<(u32, u32, Wish)>,
    nodes: Vec<Option<Node>>,
    entered: Vec<u32>,
    cut: MinCut<f64>,
}

impl Colourer {
    /// Replaces the pick of each run that has one. Among equals it takes one of `favoured`.
    pub fn colour(&mut self, job: &Job, state: &State, cells: &mut Cells, free: &[RegSet], favoured: RegSet) {
        // Most routes need no move at all, and then the order does not matter.
        self.joins.clear();
        let joining =
            (0..).zip(&cells.route.links).filter(|(_, link)| matches!(cells.route.ends(link), (Some(_), Some(_))));
        self.joins
            .extend(joining.map(|(number, link): (u64, _)| u64::from(!link.toll.on(1.0).to_bits()) << 32 | number));
        if !self.merge(cells, free, true) {
            self.joins.sort_unstable();
            self.merge(cells, free, false);
        }
        self.wishes.clear();
        for (cell, run) in (0..).zip(&cells.route.runs).filter(|(_, run)| run.pick.is_some()) {
            for number in run.uses.range() {
                wishes::of_use(job, state, cells.value, number, |wish| {
                    self.wishes.push((self.groups.find(cell), cell, wish))
                });
            }
        }
        self.wishes.sort_unstable_by_key(|wish| (wish.0, wish.1));
        for own in self.wishes.chunk_by(|a, b| a.0 == b.0) {
            let common = &mut self.common[own[0].0 as usize];
            *common = most_wanted(own.iter().map(|wish| wish.2), *common).0;
        }
        for (cell, run) in (0..).zip(&mut cells.route.runs).filter(|(_, run)| run.pick.is_some()) {
            let common = self.common[self.groups.find(cell) as usize];
            run.pick = (common & favoured).first().or(common.first());
        }
        let mut untried = !RegSet::NONE;
        for _ in 0..EXPANSIONS {
            let denied = self.wishes.iter().filter(|&&(_, cell, wish)| {
                cells.route.runs[cell as usize].pick.is_some_and(|pick| !wish.set.contains(pick))
            });
            let (best, gain) = most_wanted(
                denied.map(|&(_, cell, wish)| Wish { set: wish.set & free[cell as usize], ..wish }),
                untried,
            );
            let Some(pick) = best.first().filter(|_| gain > 0.0) else { break };
            untried &= !RegSet::single(pick);
            self.expand(job, cells, free, pick);
        }
    }

    /// Merges along `joins` in order. If `all` must merge, stops and returns false at the first that cannot.
    fn merge(&mut self, cells: &Cells, free: &[RegSet], all: bool) -> bool {
        self.groups.reset(free.len());
        self.common.clear();
        self.common.extend_from_slice(free);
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

    /// Gives `pick` to the set of cells for which that lowers the cost most. They are the source's side.
    fn expand(&mut self, job: &Job, cells: &mut Cells, free: &[RegSet], pick: Colour) {
        let Self { nodes, entered, cut, wishes, .. } = self;
        cut.reset();
        nodes.clear();
        nodes.resize(free.len(), None);
        entered.clear();
        let current = |cell: u32| cells.route.runs[cell as usize].pick;
        let mut node = |cut: &mut MinCut<f64>, entered: &mut Vec<u32>, cell: u32| match current(cell) {
            own if own == Some(pick) => SOURCE,
            _ if !free[cell as usize].contains(pick) => SINK,
            _ => *nodes[cell as usize].get_or_insert_with(|| {
                entered.push(cell);
                cut.add_node()
            }),
        };
        let granted = |cell: u32, wish: Wish| current(cell).is_some_and(|own| wish.set.contains(own));
        for &(_, cell, wish) in wishes.iter().filter(|each| each.2.set.contains(pick) && !granted(each.1, each.2)) {
            let own = node(cut, entered, cell);
            cut.connect(SOURCE, own, wish.gain.into(), 0.0);
        }
        let mut done = 0;
        while let Some(&cell) = entered.get(done) {
            done += 1;
            let own = node(cut, entered, cell);
            let leaving = cells.leaving[cells.cells[cell as usize].leaving.range()]
                .iter()
                .map(|&link| &cells.route.links[link as usize]);
            for link in cells.route.links_to(cell).iter().chain(leaving) {
                let (&Link { from, to, toll, .. }, (Some(a), Some(b))) = (link, cells.route.ends(link)) else {
                    continue;
                };
                let (other, price) = (node(cut, entered, from + to - cell), f64::from(toll.on(job.prices.instruction)));
                // Between two open cells, the link is added from its far end only.
                if other > SINK && cell == from {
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
        for &(_, cell, wish) in wishes.iter().filter(|each| !each.2.set.contains(pick) && granted(each.1, each.2)) {
            nodes[cell as usize].into_iter().for_each(|own| cut.connect(own, SINK, wish.gain.into(), 0.0));
        }
        cut.solve();
        for &cell in entered.iter().filter(|&&cell| nodes[cell as usize].is_some_and(|own| cut.with_source(own))) {
            cells.route.runs[cell as usize].pick = Some(pick);
        }
    }
}

/// The registers of `among` that gain most from `wishes`, and that gain.
pub(super) fn most_wanted(wishes: impl Iterator<Item = Wish>, among: RegSet) -> (RegSet, f32) {
    let (mut gains, mut named) = ([0.0f32; 64], RegSet::NONE);
    for wish in wishes {
        named |= wish.set & among;
        (wish.set & among).iter().for_each(|pick| gains[pick.index()] += wish.gain);
    }
    let Some(most) = named.iter().map(|pick| gains[pick.index()]).reduce(f32::max) else { return (among, 0.0) };
    (
        named
            .iter()
            .filter(|pick| gains[pick.index()] == most)
            .fold(RegSet::NONE, |set, pick| set | RegSet::single(pick)),
        most,
    )
}
