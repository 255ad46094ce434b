//! Chooses the blocks of the prologue and the epilogue, as LLVM 22 does.
//!
//! The first attempt wants one block that dominates all that need the frame, and one that
//! post-dominates them, both outside loops. The second gives the paths that need the frame an
//! epilogue of their own, in front of a return block that they share with paths that do not.

use super::FrameUse;
use crate::analysis::{Dominators, Frequencies, Loops};
use crate::ir::{Block, Cfg, Edge, EdgeId, EdgeKind, Function};
use crate::target::OpcodeFlags;

/// Where callee-saved registers are saved and restored.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct SavePoint {
    /// The block that starts with the saves.
    pub save: Block,
    /// The block that restores them. `None` stands for every return.
    pub restore: Option<Block>,
    /// Whether the restores stand on some of the edges into `restore`, and not in it.
    pub restores_on_edges: bool,
    /// How often the saves run for each call.
    pub frequency: f64,
}

impl SavePoint {
    /// No shrink-wrapping.
    pub const ENTRY: Self = Self { save: Block::ENTRY, restore: None, restores_on_edges: false, frequency: 1.0 };
}

/// The shape of one function, ready to answer many questions about where its saves would go.
#[derive(Clone, Debug)]
pub struct ShrinkWrapper {
    cfg: Cfg,
    /// The reachable blocks in reverse postorder.
    order: Vec<Block>,
    dominators: Dominators,
    /// Of the reversed graph, whose block 0 is an exit behind all others. See [`reversed_number`].
    post_dominators: Dominators,
    loops: Loops,
    frequencies: Vec<f64>,
    /// The return block, if there is only one.
    only_return: Option<Block>,
    is_possible: bool,
}

impl ShrinkWrapper {
    /// For `function` with a new last block on each of `split_edges`.
    pub fn new(function: &Function, split_edges: &[EdgeId], frequencies: &Frequencies) -> Self {
        let cfg = function.cfg.with_split_edges(split_edges).into_owned();
        let (dominators, order) = Dominators::with_order(&cfg);
        let loops = Loops::new(&cfg, &order, &dominators);
        let on_edges = split_edges.iter().map(|&edge| frequencies.edge_relative(edge));
        let target = function.machine.target();
        let is_return = |&block: &Block| {
            function.code.block(block).last().is_some_and(|last| target.opcode(last.opcode).is(OpcodeFlags::RETURN))
        };
        let mut returns = function.cfg.blocks().filter(is_return);
        Self {
            only_return: returns.next().filter(|_| returns.next().is_none()),
            is_possible: function.machine.shrink_wraps() && is_reducible(&cfg, &order, &dominators),
            post_dominators: post_dominators(&cfg),
            frequencies: frequencies.relative().iter().copied().chain(on_edges).collect(),
            cfg,
            order,
            dominators,
            loops,
        }
    }

    pub(super) fn cfg(&self) -> &Cfg {
        &self.cfg
    }

    /// Where the saves go if the blocks have `uses`. It takes time linear in the size of the graph.
    pub fn place(&self, uses: &[FrameUse]) -> SavePoint {
        if !self.is_possible || uses[Block::ENTRY.index()].contains(FrameUse::DIRECT) {
            return SavePoint::ENTRY;
        }
        let enclosing = self.enclose(uses);
        let outer = enclosing.or(self.only_return.map(|last| (Block::ENTRY, last)));
        let split =
            outer.and_then(|(save, restore)| Some((self.save_with_split_restore(uses, save, restore)?, restore)));
        split.or(enclosing).map_or(SavePoint::ENTRY, |(save, restore)| SavePoint {
            save,
            restore: Some(restore),
            restores_on_edges: split.is_some(),
            frequency: self.frequencies[save.index()],
        })
    }

    /// Whether `block` runs between the saves and the restores of `point`.
    pub fn encloses(&self, point: &SavePoint, block: Block) -> bool {
        let precedes = |restore| self.post_dominates(restore, block) && !(point.restores_on_edges && block == restore);
        self.dominators.dominates(point.save, block) && point.restore.is_none_or(precedes)
    }

    /// The innermost pair of blocks outside loops that encloses every use, unless that needs the entry.
    fn enclose(&self, uses: &[FrameUse]) -> Option<(Block, Block)> {
        // A block not yet visited lies round a loop, and is taken to have a frame.
        let mut has_frame = vec![true; uses.len()];
        let mut pair = None;
        for &block in &self.order {
            let inherited = self.cfg.predecessors(block).any(|from| has_frame[from.index()]);
            let found = uses[block.index()];
            let needs_frame = found.contains(FrameUse::DIRECT) || inherited && found.contains(FrameUse::INDIRECT);
            has_frame[block.index()] = inherited || needs_frame;
            if needs_frame {
                let (save, restore) = pair.unwrap_or((block, block));
                let mut restore = self.common_post_dominator(restore, block)?;
                if restore == block && found.contains(FrameUse::IN_TERMINATOR) {
                    restore = self.post_dominator(block)?;
                }
                pair = Some(self.widen(self.common_dominator(save, block), restore)?);
            }
        }
        pair
    }

    /// Moves both outwards until each run of one has one run of the other.
    fn widen(&self, mut save: Block, mut restore: Block) -> Option<(Block, Block)> {
        loop {
            save = self.common_dominator(save, restore);
            restore = self.common_post_dominator(restore, save)?;
            if self.loops.depth(save) > 0 {
                save = self.dominators.parent(save)?;
            } else if self.loops.depth(restore) > 0 {
                restore = self.post_dominator(restore)?;
            } else if self.dominators.dominates(save, restore) {
                return (save != Block::ENTRY).then_some((save, restore));
            }
        }
    }

    /// A later block than `save` for the saves, if only some predecessors of `restore` come with a frame.
    fn save_with_split_restore(&self, uses: &[FrameUse], save: Block, restore: Block) -> Option<Block> {
        let cfg = &self.cfg;
        let can_be_redirected = |from| cfg.outgoing(from).all(|edge| cfg.edge(edge).kind != EdgeKind::Rigid);
        let encloses = self.dominators.dominates(save, restore) && self.post_dominates(restore, save);
        if !encloses || !uses[restore.index()].is_empty() || !cfg.predecessors(restore).all(can_be_redirected) {
            return None;
        }
        let using = cfg.blocks().filter(|block| !uses[block.index()].is_empty());
        let has_frame = cfg.reach(using, |block| cfg.successors(block));
        let framed = cfg.predecessors(restore).filter(|from| has_frame[from.index()]);
        let mut later = framed.reduce(|a, b| self.common_dominator(a, b))?;
        while self.loops.depth(later) > 0 || cfg.predecessors(later).any(|from| has_frame[from.index()]) {
            later = self.dominators.parent(later)?;
        }
        let mut frameless = cfg.predecessors(restore).filter(|from| !has_frame[from.index()]).peekable();
        frameless.peek()?;
        let leads_to_frameless = cfg.reach(frameless, |block| cfg.predecessors(block));
        (later != save && later != Block::ENTRY && !leads_to_frameless[later.index()]).then_some(later)
    }

    fn common_dominator(&self, mut block: Block, other: Block) -> Block {
        while !self.dominators.dominates(block, other) {
            let Some(parent) = self.dominators.parent(block) else { return Block::ENTRY };
            block = parent;
        }
        block
    }

    fn post_dominates(&self, block: Block, other: Block) -> bool {
        self.post_dominators.dominates(reversed_number(block), reversed_number(other))
    }

    fn post_dominator(&self, block: Block) -> Option<Block> {
        self.post_dominators.parent(reversed_number(block))?.index().checked_sub(1).map(Block::new)
    }

    fn common_post_dominator(&self, mut block: Block, other: Block) -> Option<Block> {
        while !self.post_dominates(block, other) {
            block = self.post_dominator(block)?;
        }
        Some(block)
    }
}

fn is_reducible(cfg: &Cfg, order: &[Block], dominators: &Dominators) -> bool {
    let mut visited = vec![false; cfg.block_count()];
    order.iter().all(|&block| {
        visited[block.index()] = true;
        cfg.successors(block).all(|to| !visited[to.index()] || dominators.dominates(to, block))
    })
}

fn reversed_number(block: Block) -> Block {
    Block::new(block.index() + 1)
}

/// Blocks of endless loops count as exits, so that nothing post-dominates them.
fn post_dominators(cfg: &Cfg) -> Dominators {
    let is_exit = |block: &Block| cfg.outgoing(*block).len() == 0;
    let can_exit = cfg.reach(cfg.blocks().filter(is_exit), |block| cfg.predecessors(block));
    let edge = |from, to| Edge { from, to: reversed_number(to), weight: 1, kind: EdgeKind::Splittable };
    let exits = cfg.blocks().filter(|block| is_exit(block) || !can_exit[block.index()]);
    let inner = cfg.blocks().flat_map(|to| cfg.predecessors(to).map(move |from| edge(reversed_number(to), from)));
    let edges = exits.map(|exit| edge(Block::ENTRY, exit)).chain(inner).collect();
    Dominators::with_order(&Cfg::new(cfg.block_count() + 1, edges)).0
}
