//! Edge bundles: a block's exit is in the same bundle as the entries of its successors.

use crate::index::{Span, index_type};
use crate::ir::{Block, Cfg};
use crate::union_find::UnionFind;

index_type! {
    /// A set of block borders at which a value has one location.
    Bundle(u32)
}

/// The bundles of one function.
#[derive(Clone, Debug)]
pub struct Bundles {
    /// Each block's entry bundle and exit bundle.
    borders: Vec<[Bundle; 2]>,
    blocks: Vec<Block>,
    spans: Vec<Span>,
}

impl Bundles {
    pub(crate) fn new(cfg: &Cfg) -> Self {
        let mut sets = UnionFind::default();
        sets.reset(2 * cfg.block_count());
        for edge in cfg.edges() {
            sets.unite(2 * edge.from.0 + 1, 2 * edge.to.0);
        }
        let mut borders = vec![[Bundle(0); 2]; cfg.block_count()];
        let mut spans = Vec::with_capacity(cfg.block_count() + 1);
        for border in 0..2 * borders.len() {
            // A set's root is its lowest member, which is numbered already.
            let root = sets.find(border as u32) as usize;
            if root == border {
                borders[border / 2][border % 2] = Bundle::new(spans.len());
                spans.push(Span::default());
            }
            borders[border / 2][border % 2] = borders[root / 2][root % 2];
        }
        let touching = |&[entry, exit]: &[Bundle; 2]| [entry, exit].into_iter().take(1 + usize::from(entry != exit));
        borders.iter().flat_map(touching).for_each(|bundle| spans[bundle.index()].end += 1);
        let mut total = 0;
        for span in &mut spans {
            (*span, total) = (Span { start: total, end: total }, total + span.end);
        }
        let mut blocks = vec![Block::ENTRY; total as usize];
        for (block, pair) in cfg.blocks().zip(&borders) {
            for bundle in touching(pair) {
                blocks[spans[bundle.index()].end as usize] = block;
                spans[bundle.index()].end += 1;
            }
        }
        Self { borders, blocks, spans }
    }

    /// The number of bundles.
    #[inline]
    pub fn count(&self) -> usize {
        self.spans.len()
    }

    /// The bundles at the entry and the exit of `block`.
    #[inline]
    pub fn of(&self, block: Block) -> [Bundle; 2] {
        self.borders[block.index()]
    }

    /// The blocks with a border in `bundle`.
    #[inline]
    pub fn blocks(&self, bundle: Bundle) -> &[Block] {
        &self.blocks[self.spans[bundle.index()].range()]
    }
}
