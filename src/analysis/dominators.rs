//! The dominator tree, by Lengauer and Tarjan's algorithm with path compression: O(edges × log blocks).

use crate::index::Span;
use crate::ir::{Block, Cfg, EdgeId};

const NONE: u32 = u32::MAX;

/// Which blocks lie on every path from the entry to which.
#[derive(Clone, Debug)]
pub struct Dominators {
    nodes: Vec<TreeNode>,
}

#[derive(Clone, Copy, Debug, Default)]
struct TreeNode {
    parent: Option<Block>,
    /// The preorder numbers of the blocks that it dominates, its own first. Empty if it is unreachable.
    subtree: Span,
}

impl Dominators {
    /// The tree, and the reachable blocks in reverse postorder, which the same search yields.
    pub(crate) fn with_order(cfg: &Cfg) -> (Self, Vec<Block>) {
        let (mut search, order) = Search::run(cfg);
        search.find_dominators(cfg);
        (Self { nodes: search.into_tree() }, order)
    }

    /// The immediate dominator. The entry and unreachable blocks have none.
    #[inline]
    pub fn parent(&self, block: Block) -> Option<Block> {
        self.nodes[block.index()].parent
    }

    /// Whether `block` is reachable, and only through `ancestor`. A reachable block dominates itself.
    #[inline]
    pub fn dominates(&self, ancestor: Block, block: Block) -> bool {
        let (outer, inner) = (self.nodes[ancestor.index()].subtree, self.nodes[block.index()].subtree);
        outer.start <= inner.start && inner.start < outer.end && !inner.is_empty()
    }

    /// Whether some path leads from the entry to `block`.
    #[inline]
    pub fn is_reachable(&self, block: Block) -> bool {
        !self.nodes[block.index()].subtree.is_empty()
    }
}

/// A reachable block. Vertices are numbered in depth-first preorder and refer to each other by number.
#[derive(Clone, Copy)]
struct Vertex {
    block: Block,
    /// The outgoing edges that the search has yet to follow.
    unexplored: Span,
    parent: u32,
    /// `parent`, moved up by path compression.
    ancestor: u32,
    semidominator: u32,
    /// The vertex with the least semidominator on the compressed path.
    best: u32,
    dominator: u32,
    /// The head of the list of vertices whose semidominator this is, and this vertex's link in such a list.
    first_waiting: u32,
    next_waiting: u32,
}

struct Search {
    vertices: Vec<Vertex>,
    /// Each block's vertex.
    numbers: Vec<u32>,
}

impl Search {
    fn run(cfg: &Cfg) -> (Self, Vec<Block>) {
        let blocks = cfg.block_count();
        let mut search = Self { vertices: Vec::with_capacity(blocks), numbers: vec![NONE; blocks] };
        let mut order = Vec::with_capacity(blocks);
        let mut current = search.discover(cfg, Block::ENTRY, NONE);
        while let Some(vertex) = search.vertices.get_mut(current as usize) {
            if vertex.unexplored.is_empty() {
                order.push(vertex.block);
                current = vertex.parent;
                continue;
            }
            let successor = cfg.edge(EdgeId(vertex.unexplored.start)).to;
            vertex.unexplored.start += 1;
            if search.numbers[successor.index()] == NONE {
                current = search.discover(cfg, successor, current);
            }
        }
        order.reverse();
        (search, order)
    }

    fn discover(&mut self, cfg: &Cfg, block: Block, parent: u32) -> u32 {
        let number = self.vertices.len() as u32;
        let first_edge = cfg.outgoing(block).next().map_or(0, EdgeId::index);
        self.numbers[block.index()] = number;
        self.vertices.push(Vertex {
            block,
            unexplored: Span::new(first_edge, first_edge + cfg.outgoing(block).len()),
            parent,
            ancestor: parent,
            semidominator: number,
            best: number,
            dominator: 0,
            first_waiting: NONE,
            next_waiting: NONE,
        });
        number
    }

    fn at(&mut self, number: u32) -> &mut Vertex {
        &mut self.vertices[number as usize]
    }

    fn find_dominators(&mut self, cfg: &Cfg) {
        let count = self.vertices.len() as u32;
        for number in (1..count).rev() {
            self.release_waiting(number);
            let Vertex { block, parent, .. } = *self.at(number);
            let mut least = parent;
            for predecessor in cfg.predecessors(block) {
                least = least.min(match self.numbers[predecessor.index()] {
                    from if from <= number || from == NONE => from,
                    from => {
                        let best = self.best_above(from, number);
                        self.at(best).semidominator
                    }
                });
            }
            self.at(number).semidominator = least;
            if least == parent {
                self.at(number).dominator = parent;
            } else {
                self.at(number).next_waiting = std::mem::replace(&mut self.at(least).first_waiting, number);
            }
        }
        // Those that wait for the entry keep it as their dominator. Others may name a vertex that shares theirs.
        for number in 1..count {
            let Vertex { dominator, semidominator, .. } = *self.at(number);
            if dominator != semidominator {
                self.at(number).dominator = self.at(dominator).dominator;
            }
        }
    }

    /// Settles the vertices whose semidominator is `number`, once every later vertex has its own.
    fn release_waiting(&mut self, number: u32) {
        let mut waiting = self.at(number).first_waiting;
        while waiting != NONE {
            let best = self.best_above(waiting, number);
            self.at(waiting).dominator = if self.at(best).semidominator < number { best } else { number };
            waiting = self.at(waiting).next_waiting;
        }
    }

    /// The vertex with the least semidominator among `start` and its ancestors numbered above `limit`.
    fn best_above(&mut self, start: u32, limit: u32) -> u32 {
        // The links are reversed on the way up, so the way down needs no stack.
        let (mut top, mut below) = (start, NONE);
        while self.at(top).ancestor > limit {
            let above = std::mem::replace(&mut self.at(top).ancestor, below);
            (top, below) = (above, top);
        }
        let Vertex { ancestor, mut best, .. } = *self.at(top);
        while below != NONE {
            let own = self.at(below).best;
            if self.at(own).semidominator <= self.at(best).semidominator {
                best = own;
            }
            self.at(below).best = best;
            below = std::mem::replace(&mut self.at(below).ancestor, ancestor);
        }
        best
    }

    fn into_tree(mut self) -> Vec<TreeNode> {
        let sizes = &mut self.numbers;
        sizes.fill(1);
        for (number, vertex) in self.vertices.iter().enumerate().skip(1).rev() {
            sizes[vertex.dominator as usize] += sizes[number];
        }
        // Each subtree's end grows as its children take their numbers.
        let mut nodes = vec![TreeNode::default(); sizes.len()];
        nodes[Block::ENTRY.index()].subtree = Span::new(0, 1);
        for (number, vertex) in self.vertices.iter().enumerate().skip(1) {
            let parent = self.vertices[vertex.dominator as usize].block;
            let start = nodes[parent.index()].subtree.end;
            nodes[parent.index()].subtree.end += sizes[number];
            nodes[vertex.block.index()] = TreeNode { parent: Some(parent), subtree: Span { start, end: start + 1 } };
        }
        nodes
    }
}

#[cfg(test)]
mod tests {
    use super::super::test_graphs::{graph, random_graphs, reached};
    use super::*;

    #[test]
    fn dominance_matches_its_definition() {
        for cfg in random_graphs() {
            let (dominators, order) = Dominators::with_order(&cfg);
            let reachable = reached(&cfg, Block::ENTRY, None);
            assert_eq!(order.len(), reachable.iter().filter(|&&reached| reached).count());
            for ancestor in cfg.blocks() {
                let without = reached(&cfg, Block::ENTRY, Some(ancestor));
                for block in cfg.blocks() {
                    let expected = reachable[block.index()] && !without[block.index()];
                    assert_eq!(dominators.dominates(ancestor, block), expected, "{ancestor:?} {block:?} {cfg:?}");
                    let through_parent = dominators.parent(block).is_some_and(|up| dominators.dominates(ancestor, up));
                    assert_eq!(through_parent, expected && ancestor != block);
                }
            }
        }
    }

    #[test]
    fn the_order_puts_later_successors_first() {
        let (_, order) = Dominators::with_order(&graph(5, &[(0, 1, 1), (0, 2, 1), (1, 3, 1), (2, 3, 1), (4, 3, 1)]));
        assert_eq!(order, [0, 2, 1, 3].map(Block));
    }
}
