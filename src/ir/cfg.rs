//! The control-flow graph.

use std::borrow::Cow;

use crate::index::{Span, index_type};

index_type! {
    /// A basic block, numbered in layout order.
    Block(u32)
}

index_type! {
    /// An edge of the graph.
    EdgeId(u32) for Edge
}

impl Block {
    /// Where the function starts.
    pub const ENTRY: Self = Self(0);
}

/// Whether code can be put on an edge.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum EdgeKind {
    /// A direct branch or a fall-through: a new block may be put on it.
    Splittable,
    /// A jump whose target cannot be changed, as through a table or an address.
    Rigid,
    /// Leaves from the block's `EARLY_EXIT` instruction, as to a landing pad. Cannot be split.
    Early,
}

/// A transfer of control. Two blocks have at most one edge in each direction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Edge {
    /// The predecessor.
    pub from: Block,
    /// The successor.
    pub to: Block,
    /// Its probability is this weight over the sum for all edges that leave `from`.
    pub weight: u32,
    /// Whether code can be put on it.
    pub kind: EdgeKind,
}

/// Blocks and edges, searchable in both directions.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Cfg {
    edges: Vec<Edge>,
    outgoing: Vec<Span>,
    incoming: Vec<Span>,
    by_successor: Vec<EdgeId>,
    /// The `from` of each of `by_successor`.
    predecessors: Vec<Block>,
}

impl Cfg {
    /// Builds the graph. `edges` must be sorted by predecessor and name only existing blocks.
    pub fn new(blocks: usize, edges: Vec<Edge>) -> Self {
        debug_assert!(edges.is_sorted_by_key(|edge| edge.from));
        let outgoing = runs(blocks, edges.iter().map(|edge| edge.from));
        let incoming = runs(blocks, edges.iter().map(|edge| edge.to));
        let mut next: Vec<u32> = incoming.iter().map(|run| run.start).collect();
        let mut by_successor = vec![EdgeId(0); edges.len()];
        for (id, edge) in edges.iter().enumerate() {
            by_successor[next[edge.to.index()] as usize] = EdgeId::new(id);
            next[edge.to.index()] += 1;
        }
        let predecessors = by_successor.iter().map(|&id| edges[id].from).collect();
        Self { edges, outgoing, incoming, by_successor, predecessors }
    }

    /// The graph with a new last block on each of `split_edges`. The old edges keep their ids.
    pub fn with_split_edges(&self, split_edges: &[EdgeId]) -> Cow<'_, Self> {
        if split_edges.is_empty() {
            return Cow::Borrowed(self);
        }
        let mut edges = self.edges.clone();
        for (&split, new) in split_edges.iter().zip((self.block_count()..).map(Block::new)) {
            let to = std::mem::replace(&mut edges[split].to, new);
            edges.push(Edge { from: new, to, weight: 1 << 31, kind: EdgeKind::Splittable });
        }
        Cow::Owned(Self::new(self.block_count() + split_edges.len(), edges))
    }

    /// Per block, whether `next` leads to it from any of `starts`, which count as reached.
    pub(crate) fn reach<I>(&self, starts: impl Iterator<Item = Block>, next: impl Fn(Block) -> I) -> Vec<bool>
    where
        I: Iterator<Item = Block>,
    {
        let (mut seen, mut pending) = (vec![false; self.block_count()], Vec::from_iter(starts));
        while let Some(block) = pending.pop() {
            if !std::mem::replace(&mut seen[block.index()], true) {
                pending.extend(next(block));
            }
        }
        seen
    }

    /// The same graph with other weights, one for each edge.
    pub(crate) fn with_weights(&self, weights: &[u32]) -> Self {
        let mut copy = self.clone();
        copy.edges.iter_mut().zip(weights).for_each(|(edge, &weight)| edge.weight = weight);
        copy
    }

    /// The number of blocks.
    #[inline]
    pub fn block_count(&self) -> usize {
        self.outgoing.len()
    }

    /// Every block, in layout order.
    pub fn blocks(&self) -> impl DoubleEndedIterator<Item = Block> + ExactSizeIterator + use<> {
        (0..self.block_count()).map(Block::new)
    }

    /// Every edge, indexed by [`EdgeId`].
    #[inline]
    pub fn edges(&self) -> &[Edge] {
        &self.edges
    }

    /// One edge.
    #[inline]
    pub fn edge(&self, id: EdgeId) -> &Edge {
        &self.edges[id]
    }

    /// The edges that leave `block`.
    #[inline]
    pub fn outgoing(&self, block: Block) -> impl DoubleEndedIterator<Item = EdgeId> + ExactSizeIterator + use<> {
        self.outgoing[block.index()].range().map(EdgeId::new)
    }

    /// The edges that enter `block`.
    #[inline]
    pub fn incoming(&self, block: Block) -> &[EdgeId] {
        &self.by_successor[self.incoming[block.index()].range()]
    }

    /// The blocks that `block` can continue to.
    #[inline]
    pub fn successors(&self, block: Block) -> impl DoubleEndedIterator<Item = Block> + ExactSizeIterator {
        self.edges[self.outgoing[block.index()].range()].iter().map(|edge| edge.to)
    }

    /// The blocks that can continue to `block`.
    #[inline]
    pub fn predecessors(&self, block: Block) -> impl DoubleEndedIterator<Item = Block> + ExactSizeIterator {
        self.predecessors[self.incoming[block.index()].range()].iter().copied()
    }
}

/// Where each block's entries lie once `keys` is sorted.
fn runs(blocks: usize, keys: impl Iterator<Item = Block>) -> Vec<Span> {
    let mut runs = vec![Span::default(); blocks];
    keys.for_each(|block| runs[block.index()].end += 1);
    let mut start = 0;
    for run in &mut runs {
        *run = Span { start, end: start + run.end };
        start = run.end;
    }
    runs
}
