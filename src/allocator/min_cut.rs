//! Minimum s-t cuts, by Dinic's maximum flow.

use std::ops::{AddAssign, SubAssign};

/// A node of the graph.
pub(super) type Node = u32;
/// The node that flow leaves.
pub(super) const SOURCE: Node = 0;
/// The node that flow enters.
pub(super) const SINK: Node = 1;

const NONE: u32 = u32::MAX;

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
    /// The next arc to try in this phase.
    cursor: u32,
    /// Distance from the source, or `NONE`.
    level: u32,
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
        self.vertices.push(Vertex { first: NONE, cursor: NONE, level: NONE });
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
        let mut total = C::default();
        while self.label_levels() {
            self.saturate(&mut total);
        }
        total
    }

    /// After [`Self::solve`], whether `node` is on the source's side.
    #[inline]
    pub fn with_source(&self, node: Node) -> bool {
        self.vertices[node as usize].level != NONE
    }

    /// Labels all that the source reaches, not through the sink; true if that includes the sink.
    fn label_levels(&mut self) -> bool {
        for vertex in &mut self.vertices {
            (vertex.cursor, vertex.level) = (vertex.first, NONE);
        }
        self.vertices[SOURCE as usize].level = 0;
        self.work.clear();
        self.work.push(SOURCE);
        let mut done = 0;
        while let Some(&node) = self.work.get(done) {
            done += 1;
            let Vertex { first: mut arc, level, .. } = self.vertices[node as usize];
            while let Some(&Arc { to, next, room }) = self.arcs.get(arc as usize) {
                if room > C::default() && self.vertices[to as usize].level == NONE {
                    self.vertices[to as usize].level = level + 1;
                    if to != SINK {
                        self.work.push(to);
                    }
                }
                arc = next;
            }
        }
        self.with_source(SINK)
    }

    /// Pushes flow along rising levels until no such path is left. Paths of any length may end
    /// in the sink, which saves most phases on long thin graphs.
    fn saturate(&mut self, total: &mut C) {
        let path = &mut self.work;
        path.clear();
        loop {
            let node = path.last().map_or(SOURCE, |&arc| self.arcs[arc as usize].to);
            if node == SINK {
                let rooms = path.iter().map(|&arc| self.arcs[arc as usize].room).enumerate();
                let (narrowest, flow) =
                    rooms.reduce(|least, next| if next.1 < least.1 { next } else { least }).unwrap_or_default();
                for &arc in path.iter() {
                    self.arcs[arc as usize].room -= flow;
                    self.arcs[arc as usize ^ 1].room += flow;
                }
                *total += flow;
                path.truncate(narrowest);
                continue;
            }
            let Vertex { cursor: mut arc, level, .. } = self.vertices[node as usize];
            while let Some(&Arc { to, next, room }) = self.arcs.get(arc as usize) {
                if room > C::default() && (to == SINK || self.vertices[to as usize].level == level + 1) {
                    break;
                }
                arc = next;
            }
            self.vertices[node as usize].cursor = arc;
            if arc != NONE {
                path.push(arc);
            } else if path.pop().is_some() {
                self.vertices[node as usize].level = NONE;
            } else {
                return;
            }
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
