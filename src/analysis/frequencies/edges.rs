//! Edge frequencies from block frequencies.

use crate::ir::{Block, Cfg, EdgeId};

/// Each edge gets its probability's share of its source block.
pub(super) fn by_probability(cfg: &Cfg, blocks: &[f64]) -> Vec<f64> {
    let mut edges = Vec::with_capacity(cfg.edges().len());
    for leaving in cfg.edges().chunk_by(|a, b| a.from == b.from) {
        let frequency = blocks[leaving[0].from.index()];
        match leaving.iter().map(|edge| i64::from(edge.weight)).sum() {
            0 => edges.extend(leaving.iter().map(|_| frequency / leaving.len() as f64)),
            total => edges.extend(leaving.iter().map(|edge| frequency * (f64::from(edge.weight) / total as f64))),
        }
    }
    edges
}

/// For observed frequencies, which need not follow the probabilities: what enters a block leaves it,
/// so the last unknown edge on either side of a block is known. Where that settles nothing more,
/// one edge is estimated from its probability and the rest follow.
pub(super) fn by_conservation(cfg: &Cfg, blocks: &[f64]) -> Vec<f64> {
    let mut flow = Flow::new(cfg, blocks);
    let estimates = by_probability(cfg, blocks);
    flow.settle_forced();
    for (id, estimate) in estimates.into_iter().enumerate() {
        if flow.edges[id].is_none() {
            flow.settle(EdgeId::new(id), estimate);
            flow.settle_forced();
        }
    }
    flow.edges.into_iter().flatten().collect()
}

/// The edges that enter, or those that leave, one block.
#[derive(Clone, Copy)]
struct Side {
    /// The block's frequency less that of the settled edges.
    rest: f64,
    unknown: usize,
    /// The sum of the unknown edges' numbers, which names the last of them.
    id_sum: usize,
}

struct Flow<'a> {
    cfg: &'a Cfg,
    edges: Vec<Option<f64>>,
    sides: Vec<Side>,
    changed: Vec<usize>,
}

impl<'a> Flow<'a> {
    fn new(cfg: &'a Cfg, blocks: &[f64]) -> Self {
        let sides: Vec<Side> = blocks.iter().flat_map(|&rest| [Side { rest, unknown: 0, id_sum: 0 }; 2]).collect();
        let mut flow = Self { cfg, edges: vec![None; cfg.edges().len()], changed: (0..sides.len()).collect(), sides };
        for id in 0..cfg.edges().len() {
            for side in flow.ends(EdgeId::new(id)) {
                flow.sides[side].unknown += 1;
                flow.sides[side].id_sum += id;
            }
        }
        // Calls enter the entry block too, so its incoming edges never add up.
        flow.sides[2 * Block::ENTRY.index()].unknown += 2;
        flow
    }

    fn ends(&self, id: EdgeId) -> [usize; 2] {
        let edge = self.cfg.edge(id);
        [2 * edge.to.index(), 2 * edge.from.index() + 1]
    }

    fn settle(&mut self, id: EdgeId, wanted: f64) {
        let ends = self.ends(id);
        let frequency = ends.iter().fold(wanted, |least, &side| least.min(self.sides[side].rest));
        self.edges[id.index()] = Some(frequency);
        for side in ends {
            let Side { rest, unknown, id_sum } = self.sides[side];
            self.sides[side] = Side { rest: rest - frequency, unknown: unknown - 1, id_sum: id_sum - id.index() };
            self.changed.push(side);
        }
    }

    fn settle_forced(&mut self) {
        while let Some(side) = self.changed.pop() {
            if let Side { rest, unknown: 1, id_sum } = self.sides[side] {
                self.settle(EdgeId::new(id_sum), rest);
            }
        }
    }
}
