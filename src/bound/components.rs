//! Finds the cheapest bits when each has a price for being 1 and there are no limits: a minimum cut.
//!
//! A bit that nothing pulls down to 0 is fixed at 1. The rest fall into small independent parts, about one for each
//! value, and a part is cut again only when its prices have changed.

use super::problem::{Bit, ONE, Problem, Term, ZERO};
use crate::min_cut::{MinCut, Node, SINK, SOURCE};
use crate::union_find::UnionFind;

#[derive(Default)]
struct Component {
    bits: Vec<Bit>,
    /// From, to and capacity. Bit `n` of the component is node `n + 2`.
    arcs: Vec<(Node, Node, f64)>,
    /// The capacity of its last cut, if it has been cut.
    cost: Option<f64>,
}

pub(super) struct Components {
    parts: Vec<Component>,
    /// Per bit, the price that its component was last cut with.
    prices: Vec<f64>,
    cut: MinCut<f64>,
    /// Per bit, its value in the last solution.
    pub solution: Vec<bool>,
    /// How many nodes and arcs have been cut so far.
    pub effort: usize,
}

impl Components {
    pub fn new(problem: &Problem) -> Self {
        let (bits, can_fall) = (problem.bits as usize, bits_that_can_fall(problem));
        let is_open = |bit: Bit| bit > ZERO && can_fall[bit as usize];
        let terms = || problem.terms.iter().filter(|term| can_fall[term.low as usize]);
        let mut linked = UnionFind::default();
        linked.reset(bits);
        for term in terms().filter(|term| is_open(term.high) && is_open(term.low)) {
            linked.unite(term.high, term.low);
        }
        let mut parts: Vec<Component> = Vec::new();
        let (mut part_of, mut node_of) = (vec![0; bits], vec![SOURCE; bits]);
        node_of[ZERO as usize] = SINK;
        for bit in (0..problem.bits).filter(|&bit| is_open(bit)) {
            // A set's root is its lowest member, so it has been seen already.
            let root = linked.find(bit);
            if root == bit {
                part_of[bit as usize] = parts.len();
                parts.push(Component::default());
            }
            part_of[bit as usize] = part_of[root as usize];
            let members = &mut parts[part_of[bit as usize]].bits;
            node_of[bit as usize] = members.len() as Node + 2;
            members.push(bit);
        }
        for &Term { high, low, price, .. } in terms() {
            let part = part_of[if is_open(low) { low } else { high } as usize];
            parts[part].arcs.push((node_of[high as usize], node_of[low as usize], price));
        }
        let solution = (0..problem.bits).map(|bit| bit != ZERO).collect();
        Self { parts, prices: vec![0.0; bits], cut: MinCut::default(), solution, effort: 0 }
    }

    /// The bits that are not fixed.
    pub fn open_bits(&self) -> impl Iterator<Item = Bit> {
        self.parts.iter().flat_map(|part| part.bits.iter().copied())
    }

    /// The least sum of the terms, and of the `prices` of the open bits that are 1.
    pub fn minimise(&mut self, prices: &[f64]) -> f64 {
        let mut total = 0.0;
        for Component { bits, arcs, cost } in &mut self.parts {
            if bits.iter().any(|&bit| prices[bit as usize] != self.prices[bit as usize]) {
                *cost = None;
            }
            total += *cost.get_or_insert_with(|| {
                self.effort += bits.len() + arcs.len();
                self.cut.reset();
                // The graph is reversed, so that a tie leaves a bit at 1: in a register, and not stored.
                let mut rebate = 0.0;
                for &bit in bits.iter() {
                    let (node, price) = (self.cut.add_node(), prices[bit as usize]);
                    self.prices[bit as usize] = price;
                    self.cut.connect(SOURCE, node, price.max(0.0), 0.0);
                    self.cut.connect(node, SINK, (-price).max(0.0), 0.0);
                    rebate += price.min(0.0);
                }
                let reversed = |node: Node| if node > SINK { node } else { SOURCE + SINK - node };
                arcs.iter().for_each(|&(high, low, price)| self.cut.connect(reversed(low), reversed(high), price, 0.0));
                let capacity = self.cut.solve();
                (2..)
                    .zip(bits.iter())
                    .for_each(|(node, &bit)| self.solution[bit as usize] = !self.cut.with_source(node));
                capacity + rebate
            });
        }
        total
    }
}

/// A bit can be worth lowering if it counts in a limit, or if a term charges for its being above one that can be.
fn bits_that_can_fall(problem: &Problem) -> Vec<bool> {
    let mut by_low: Vec<(Bit, Bit)> = problem.terms.iter().map(|term| (term.low, term.high)).collect();
    by_low.sort_unstable();
    let mut can_fall = vec![false; problem.bits as usize];
    let mut pending: Vec<Bit> = problem.loads.iter().filter(|load| load.weight > 0).map(|load| load.bit).collect();
    pending.push(ZERO);
    while let Some(bit) = pending.pop() {
        if bit != ONE && !std::mem::replace(&mut can_fall[bit as usize], true) {
            let above = by_low[by_low.partition_point(|&(low, _)| low < bit)..].iter();
            pending.extend(above.take_while(|&&(low, _)| low == bit).map(|&(_, high)| high));
        }
    }
    can_fall
}
