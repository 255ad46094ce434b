//! Natural loops. A cycle with several entries is not one, as in LLVM.

use super::Dominators;
use crate::index::{Span, index_type};
use crate::ir::{Block, Cfg};

index_type! {
    /// A natural loop. An inner loop has a lower number than the loops around it.
    Loop(u32) for LoopInfo
}

#[derive(Clone, Copy, Debug)]
struct LoopInfo {
    header: Block,
    parent: Option<Loop>,
    /// While loops are being found: a loop around this one, or itself if none is known yet.
    around: Loop,
    depth: u32,
    /// How many loops it contains, itself included.
    size: u32,
    /// Their numbers in a preorder of the nest, its own first.
    nest: Span,
}

#[derive(Clone, Copy, Debug, Default)]
struct Membership {
    innermost: Option<Loop>,
    exiting: bool,
    latch: bool,
}

/// The loop nest.
#[derive(Clone, Debug, Default)]
pub struct Loops {
    loops: Vec<LoopInfo>,
    /// Per block; left empty in a function without loops.
    blocks: Vec<Membership>,
}

impl Loops {
    pub(crate) fn new(cfg: &Cfg, order: &[Block], dominators: &Dominators) -> Self {
        let mut loops = Self::default();
        let mut pending = Vec::new();
        for &header in order.iter().rev() {
            pending.extend(cfg.predecessors(header).filter(|&latch| dominators.dominates(header, latch)));
            if !pending.is_empty() {
                loops.add(cfg, dominators, header, &mut pending);
            }
        }
        if !loops.loops.is_empty() {
            loops.number_nest();
            loops.mark_borders(cfg);
        }
        loops
    }

    /// Adds the loop of `header` by walking back from its `pending` latches, stepping over inner loops.
    fn add(&mut self, cfg: &Cfg, dominators: &Dominators, header: Block, pending: &mut Vec<Block>) {
        let new = Loop::new(self.loops.len());
        self.loops.push(LoopInfo { header, parent: None, around: new, depth: 1, size: 1, nest: Span::default() });
        self.blocks.resize(cfg.block_count(), Membership::default());
        self.blocks[header.index()].innermost = Some(new);
        while let Some(mut block) = pending.pop() {
            match self.innermost(block).map(|inner| self.outermost(inner)) {
                None => self.blocks[block.index()].innermost = Some(new),
                Some(inner) if inner == new => continue,
                Some(inner) => {
                    (self.loops[inner].parent, self.loops[inner].around) = (Some(new), new);
                    self.loops[new].size += self.loops[inner].size;
                    block = self.header(inner);
                }
            }
            pending.extend(cfg.predecessors(block).filter(|&predecessor| dominators.is_reachable(predecessor)));
        }
    }

    fn outermost(&mut self, mut id: Loop) -> Loop {
        while self.loops[id].around != id {
            self.loops[id].around = self.loops[self.loops[id].around].around;
            id = self.loops[id].around;
        }
        id
    }

    fn number_nest(&mut self) {
        let mut next_outermost = 0;
        for id in self.ids().rev() {
            let LoopInfo { parent, size, .. } = self.loops[id];
            self.loops[id].depth += parent.map_or(0, |parent| self.loops[parent].depth);
            let next = parent.map_or(&mut next_outermost, |parent| &mut self.loops[parent].nest.end);
            let start = std::mem::replace(next, *next + size);
            self.loops[id].nest = Span { start, end: start + 1 };
        }
    }

    fn mark_borders(&mut self, cfg: &Cfg) {
        for edge in cfg.edges() {
            if let Some(id) = self.innermost(edge.from) {
                self.blocks[edge.from.index()].exiting |= !self.contains(id, edge.to);
                self.blocks[edge.from.index()].latch |= edge.to == self.header(id);
            }
        }
    }

    #[inline]
    fn membership(&self, block: Block) -> Membership {
        self.blocks.get(block.index()).copied().unwrap_or_default()
    }

    /// Every loop, inner ones first.
    pub fn ids(&self) -> impl DoubleEndedIterator<Item = Loop> + ExactSizeIterator + use<> {
        (0..self.loops.len()).map(Loop::new)
    }

    /// The number of loops around `block`.
    #[inline]
    pub fn depth(&self, block: Block) -> u32 {
        self.innermost(block).map_or(0, |id| self.loops[id].depth)
    }

    /// The smallest loop that contains `block`.
    #[inline]
    pub fn innermost(&self, block: Block) -> Option<Loop> {
        self.membership(block).innermost
    }

    /// The one block through which the loop is entered.
    #[inline]
    pub fn header(&self, id: Loop) -> Block {
        self.loops[id].header
    }

    /// The smallest loop around this one.
    #[inline]
    pub fn parent(&self, id: Loop) -> Option<Loop> {
        self.loops[id].parent
    }

    /// Whether `block` is in the loop, at any depth.
    #[inline]
    pub fn contains(&self, id: Loop, block: Block) -> bool {
        self.innermost(block)
            .is_some_and(|inner| self.loops[id].nest.range().contains(&self.loops[inner].nest.range().start))
    }

    /// Whether an edge from `block` leaves its innermost loop.
    #[inline]
    pub fn is_exiting(&self, block: Block) -> bool {
        self.membership(block).exiting
    }

    /// Whether an edge from `block` leads to the header of its innermost loop.
    #[inline]
    pub fn is_latch(&self, block: Block) -> bool {
        self.membership(block).latch
    }
}

#[cfg(test)]
mod tests {
    use super::super::test_graphs::{graph, random_graphs, reached};
    use super::*;

    fn analyse(cfg: &Cfg) -> (Dominators, Loops) {
        let (dominators, order) = Dominators::with_order(cfg);
        let loops = Loops::new(cfg, &order, &dominators);
        (dominators, loops)
    }

    #[test]
    fn loops_match_their_definition() {
        for cfg in random_graphs() {
            let (dominators, loops) = analyse(&cfg);
            let mut depths = vec![0; cfg.block_count()];
            for header in cfg.blocks() {
                let latches: Vec<_> =
                    cfg.predecessors(header).filter(|&from| dominators.dominates(header, from)).collect();
                let id = loops.ids().find(|&id| loops.header(id) == header);
                assert_eq!(id.is_some(), !latches.is_empty());
                let Some(id) = id else { continue };
                for block in cfg.blocks() {
                    let onward = reached(&cfg, block, Some(header));
                    let returns = block == header || latches.iter().any(|latch| onward[latch.index()]);
                    let inside = returns && dominators.is_reachable(block);
                    assert_eq!(loops.contains(id, block), inside, "{header:?} {block:?} {cfg:?}");
                    depths[block.index()] += u32::from(inside);
                }
            }
            assert_eq!(cfg.blocks().map(|block| loops.depth(block)).collect::<Vec<_>>(), depths);
        }
    }

    #[test]
    fn borders_are_those_of_the_innermost_loop() {
        let cfg = graph(6, &[(0, 1, 1), (1, 2, 1), (2, 3, 1), (2, 4, 1), (3, 2, 1), (4, 1, 1), (4, 5, 1)]);
        let (_, loops) = analyse(&cfg);
        assert_eq!(cfg.blocks().filter(|&block| loops.is_exiting(block)).collect::<Vec<_>>(), [2, 4].map(Block));
        assert_eq!(cfg.blocks().filter(|&block| loops.is_latch(block)).collect::<Vec<_>>(), [3, 4].map(Block));
    }
}
