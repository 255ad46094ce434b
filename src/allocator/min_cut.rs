//! Minimum s-t cuts, by augmenting paths.
//!
//! The graphs here are long and thin, with terminals all along them, so each arc of the source is
//! drained by searches of its own neighbourhood. A search that finds no way to the sink has found
//! a part of the source's side, which no later search needs to enter.

use std::ops::{AddAssign, SubAssign};

/// A node of the graph.
pub(super) type Node = u32;
/// The node that flow leaves.
pub(super) const SOURCE: Node = 0;
/// The node that flow enters.
pub(super) const SINK: Node = 1;

const NONE: u32 = u32::MAX;
/// Marks a vertex that can no longer reach the sink.
const CUT_OFF: u32 = u32::MAX;

/// An arc. Arc `i ^ 1` is its reverse.
#[derive(Clone, Copy, Debug)]
struct Arc<C> {
    to: Node,
    next: u32,
    room: C,
}

#[derive(Clone, Copy, Debug)]
struct Vertex {
    first: u32,
    /// The search that last reached it, or `CUT_OFF`, and the arc that it came by.
    search: u32,
    by: u32,
}

/// A graph with capacities of type `C`, and the buffers to cut it.
#[derive(Debug, Default)]
pub(super) struct MinCut<C> {
    vertices: Vec<Vertex>,
    arcs: Vec<Arc<C>>,
    work: Vec<u32>,
}

impl<C: Copy + Default + PartialOrd + AddAssign + SubAssign> MinCut<C> {
    /// Starts again with only the source and the sink.
    pub fn reset(&mut self) {
        self.arcs.clear();
        self.vertices.clear();
        self.add_node();
        self.add_node();
    }

    #[inline]
    pub fn add_node(&mut self) -> Node {
        self.vertices.push(Vertex { first: NONE, search: 0, by: NONE });
        self.vertices.len() as Node - 1
    }

    /// Charges `forward` if `from` ends on the source's side and `to` does not, and `backward` for the opposite.
    #[inline]
    pub fn connect(&mut self, from: Node, to: Node, forward: C, backward: C) {
        for (from, to, room) in [(from, to, forward), (to, from, backward)] {
            let next = std::mem::replace(&mut self.vertices[from as usize].first, self.arcs.len() as u32);
            self.arcs.push(Arc { to, next, room });
        }
    }

    /// Finds the minimum cut whose source side is smallest, and returns its capacity.
    pub fn solve(&mut self) -> C {
        let (mut total, mut search) = (C::default(), 0);
        self.vertices[SOURCE as usize].search = CUT_OFF;
        let mut root = self.vertices[SOURCE as usize].first;
        while let Some(&Arc { to, next, room }) = self.arcs.get(root as usize) {
            if to == SINK {
                total += room;
            } else if room > C::default() && self.vertices[to as usize].search != CUT_OFF {
                search += 1;
                self.drain(root, search, &mut total);
                continue;
            }
            root = next;
        }
        total
    }

    /// After [`Self::solve`], whether `node` is on the source's side.
    #[inline]
    pub fn with_source(&self, node: Node) -> bool {
        self.vertices[node as usize].search == CUT_OFF
    }

    /// Searches breadth first from the source's arc `root`, and pushes flow into each arc to the sink that it meets.
    fn drain(&mut self, root: u32, search: u32, total: &mut C) {
        let start = self.arcs[root as usize].to;
        (self.vertices[start as usize].search, self.vertices[start as usize].by) = (search, root);
        self.work.clear();
        self.work.push(start);
        let (mut done, mut found) = (0, false);
        // Once flow has moved, parts of the search tree are stale; it is used only while that still pays.
        let mut patience = usize::MAX;
        while let Some(&node) = self.work.get(done).filter(|_| done < patience) {
            done += 1;
            let mut arc = self.vertices[node as usize].first;
            while let Some(&Arc { to, next, room }) = self.arcs.get(arc as usize) {
                if room > C::default() && to == SINK {
                    found = true;
                    let moved = self.push(arc, root, total);
                    if self.arcs[root as usize].room <= C::default() {
                        return;
                    }
                    patience = if moved { 2 * done } else { patience };
                } else if room > C::default() && self.vertices[to as usize].search < search {
                    (self.vertices[to as usize].search, self.vertices[to as usize].by) = (search, arc);
                    self.work.push(to);
                }
                arc = next;
            }
        }
        if !found {
            self.work.iter().for_each(|&node| self.vertices[node as usize].search = CUT_OFF);
        }
    }

    /// Pushes all that fits along the search tree from `root` to `last`. False if nothing does.
    #[inline]
    fn push(&mut self, last: u32, root: u32, total: &mut C) -> bool {
        let before = |cut: &Self, arc: u32| cut.vertices[cut.arcs[arc as usize ^ 1].to as usize].by;
        let (mut arc, mut flow) = (last, self.arcs[last as usize].room);
        while arc != root {
            arc = before(self, arc);
            let room = self.arcs[arc as usize].room;
            if room <= C::default() {
                return false;
            }
            flow = if room < flow { room } else { flow };
        }
        *total += flow;
        arc = last;
        loop {
            self.arcs[arc as usize].room -= flow;
            self.arcs[arc as usize ^ 1].room += flow;
            if arc == root {
                return true;
            }
            arc = before(self, arc);
        }
    }
}

#[cfg(test)]
mod tests {
    use rand::{RngExt, SeedableRng};
    use rand_chacha::ChaCha8Rng;

    use super::*;

    #[test]
    fn matches_brute_force() {
        let mut rng = ChaCha8Rng::seed_from_u64(2);
        let mut cut = MinCut::<u64>::default();
        for _ in 0..500 {
            let nodes = rng.random_range(2..9);
            let arcs: Vec<(Node, Node, u64, u64)> = (0..rng.random_range(0..20))
                .map(|_| {
                    (
                        rng.random_range(0..nodes),
                        rng.random_range(0..nodes),
                        rng.random_range(0..9),
                        rng.random_range(0..3),
                    )
                })
                .collect();
            cut.reset();
            (2..nodes).for_each(|_| _ = cut.add_node());
            arcs.iter().for_each(|&(from, to, forward, backward)| cut.connect(from, to, forward, backward));
            let capacity = |side: u32| -> u64 {
                let crossing = |a: Node, b: Node| u64::from(side >> a & 1 == 1 && side >> b & 1 == 0);
                arcs.iter().map(|&(a, b, forward, backward)| crossing(a, b) * forward + crossing(b, a) * backward).sum()
            };
            let least = (0..1 << (nodes - 2)).map(|rest| capacity(rest << 2 | 1)).min().unwrap();
            assert_eq!(cut.solve(), least);
            assert_eq!(capacity((0..nodes).map(|node| u32::from(cut.with_source(node)) << node).sum()), least);
        }
    }
}
