//! Graphs for the tests of the flow analyses.

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use crate::ir::{Block, Cfg, Edge, EdgeKind};

/// A graph from `(from, to, weight)` triples. Repeated edges count once.
pub fn graph(blocks: usize, triples: &[(u32, u32, u32)]) -> Cfg {
    let edge = |&(from, to, weight)| Edge { from: Block(from), to: Block(to), weight, kind: EdgeKind::Splittable };
    let mut edges: Vec<Edge> = triples.iter().map(edge).collect();
    edges.sort_by_key(|edge| (edge.from, edge.to));
    edges.dedup_by_key(|edge| (edge.from, edge.to));
    Cfg::new(blocks, edges)
}

/// Small graphs of every kind: irreducible, endless, partly unreachable, with edges into the entry.
pub fn random_graphs() -> impl Iterator<Item = Cfg> {
    let mut rng = ChaCha8Rng::seed_from_u64(1);
    (0..1500).map(move |_| {
        let blocks = rng.random_range(1..16u32);
        let mut triples = Vec::new();
        for from in 0..blocks {
            if from + 1 < blocks && rng.random_ratio(4, 5) {
                triples.push((from, from + 1, rng.random_range(0..9)));
            }
            while rng.random_ratio(2, 5) {
                triples.push((from, rng.random_range(0..blocks), rng.random_range(0..9)));
            }
        }
        graph(blocks as usize, &triples)
    })
}

/// Per block, whether a path from `start` reaches it without touching `avoided`.
pub fn reached(cfg: &Cfg, start: Block, avoided: Option<Block>) -> Vec<bool> {
    let mut seen = vec![false; cfg.block_count()];
    let mut pending = vec![start];
    while let Some(block) = pending.pop() {
        if Some(block) != avoided && !std::mem::replace(&mut seen[block.index()], true) {
            pending.extend(cfg.successors(block));
        }
    }
    seen
}
