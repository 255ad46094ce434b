//! Minimum s-t cuts, by augmenting paths.
//!
//! The graphs here are long and thin, with terminals all along them, so each vertex's supply is
//! drained by searches of its own neighbourhood. A search that finds no way to the sink has found
//! a part of the source's side, which no later search needs to enter. Flow that reaches a hub, such
//! as the head of a big switch, waits there, so that the hub's arcs are scanned once for all of it.

use std::ops::{AddAssign, SubAssign};

/// A node of the graph.
pub(crate) type Node = u32;
/// The node that flow leaves.
pub(crate) const SOURCE: Node = 0;
/// The node that flow enters.
pub(crate) const SINK: Node = 1;

const NONE: u32 = u32::MAX;
/// Marks a vertex that can no longer reach the sink.
const CUT_OFF: u32 = u32::MAX;
/// A vertex with more arcs than this is a hub.
const HUB: u32 = 24;

/// An arc. Arc `i ^ 1` is its reverse.
#[derive(Clone, Copy, Debug)]
struct Arc<C> {
    to: Node,
    next: u32,
    room: C,
}

#[derive(Clone, Copy, Debug)]
struct Vertex<C> {
    /// What is left of its arcs from the source and to the sink.
    supply: C,
    demand: C,
    first: u32,
    degree: u32,
    /// The search that last reached it, or `CUT_OFF`, and the arc that it came by.
    search: u32,
    by: u32,
}

/// A graph with capacities of type `C`, and the buffers to cut it.
#[derive(Debug, Default)]
pub(crate) struct MinCut<C> {
    vertices: Vec<Vertex<C>>,
    arcs: Vec<Arc<C>>,
    queue: Vec<Node>,
    flow: C,
}

impl<C: Copy + Default + PartialOrd + AddAssign + SubAssign> MinCut<C> {
    /// Starts again with only the source and the sink.
    pub fn reset(&mut self) {
        self.arcs.clear();
        self.vertices.clear();
        self.flow = C::default();
        self.add_node();
        self.add_node();
        self.vertices[SOURCE as usize].search = CUT_OFF;
    }

    #[inline]
    pub fn add_node(&mut self) -> Node {
        self.vertices.push(Vertex {
            supply: C::default(),
            demand: C::default(),
            first: NONE,
            degree: 0,
            search: 0,
            by: NONE,
        });
        self.vertices.len() as Node - 1
    }

    /// Charges `forward` if `from` ends on the source's side and `to` does not, and `backward` for the opposite.
    #[inline]
    pub fn connect(&mut self, from: Node, to: Node, forward: C, backward: C) {
        for (from, to, room) in [(from, to, forward), (to, from, backward)] {
            match (from, to) {
                (SOURCE, SINK) => self.flow += room,
                (SINK, _) | (_, SOURCE) => {}
                (SOURCE, _) => self.vertices[to as usize].supply += room,
                (_, SINK) => self.vertices[from as usize].demand += room,
                _ if from == to => {}
                _ => {
                    let vertex = &mut self.vertices[from as usize];
                    vertex.degree += 1;
                    let next = std::mem::replace(&mut vertex.first, self.arcs.len() as u32);
                    self.arcs.push(Arc { to, next, room });
                }
            }
        }
    }

    /// Finds the minimum cut whose source side is smallest, and returns its capacity.
    pub fn solve(&mut self) -> C {
        let mut search = 0;
        for hubs_wait in [true, false] {
            for root in 2..self.vertices.len() {
                while let vertex = &self.vertices[root]
                    && vertex.supply > C::default()
                    && vertex.search != CUT_OFF
                    && !(hubs_wait && vertex.degree > HUB)
                {
                    search += 1;
                    self.drain(root as Node, search, hubs_wait);
                }
            }
        }
        self.flow
    }

    /// After [`Self::solve`], whether `node` is on the source's side.
    #[inline]
    pub fn with_source(&self, node: Node) -> bool {
        self.vertices[node as usize].search == CUT_OFF
    }

    /// Searches breadth first from `root`, and pushes its supply into each vertex met that can take it.
    fn drain(&mut self, root: Node, search: u32, hubs_wait: bool) {
        self.vertices[root as usize].search = search;
        self.queue.clear();
        self.queue.push(root);
        let (mut done, mut found) = (0, false);
        // Once flow has moved, parts of the search tree are stale; it is used only while that still pays.
        let mut patience = usize::MAX;
        while let Some(&node) = self.queue.get(done).filter(|_| done < patience) {
            done += 1;
            let Vertex { demand, first: mut arc, degree, .. } = self.vertices[node as usize];
            let waits = hubs_wait && degree > HUB;
            if waits || demand > C::default() {
                found = true;
                if self.push(root, node, waits) {
                    patience = 2 * self.queue.len();
                }
                if self.vertices[root as usize].supply <= C::default() {
                    return;
                }
                if waits {
                    continue;
                }
            }
            while let Some(&Arc { to, next, room }) = self.arcs.get(arc as usize) {
                let vertex = &mut self.vertices[to as usize];
                if room > C::default() && vertex.search < search {
                    (vertex.search, vertex.by) = (search, arc);
                    self.queue.push(to);
                }
                arc = next;
            }
        }
        if !found {
            self.queue.iter().for_each(|&node| self.vertices[node as usize].search = CUT_OFF);
        }
    }

    /// Pushes all that fits along the search tree from `root` to `end`. False if nothing does.
    #[inline]
    fn push(&mut self, root: Node, end: Node, waits: bool) -> bool {
        let least = |a: C, b: C| if b < a { b } else { a };
        let supply = self.vertices[root as usize].supply;
        let (mut node, mut flow) =
            (end, if waits { supply } else { least(supply, self.vertices[end as usize].demand) });
        while node != root {
            let arc = self.vertices[node as usize].by as usize;
            (node, flow) = (self.arcs[arc ^ 1].to, least(flow, self.arcs[arc].room));
            if flow <= C::default() {
                return false;
            }
        }
        self.vertices[root as usize].supply -= flow;
        if waits {
            self.vertices[end as usize].supply += flow;
        } else {
            self.vertices[end as usize].demand -= flow;
            self.flow += flow;
        }
        node = end;
        while node != root {
            let arc = self.vertices[node as usize].by as usize;
            self.arcs[arc].room -= flow;
            self.arcs[arc ^ 1].room += flow;
            node = self.arcs[arc ^ 1].to;
        }
        true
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
        for round in 0..600 {
            let nodes = rng.random_range(2..9);
            let arcs: Vec<(Node, Node, u64, u64)> = (0..rng.random_range(0..if round % 2 == 0 { 20 } else { 120 }))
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
