//! Program points: two per instruction, and one at each end of a block.
//!
//! ```text
//! point   1       2     3     4     5     6    | 7      ...
//!         entry   read  write read  write exit | entry
//!                 first inst  second inst
//! ```
//!
//! An even point also names the *gap* just before it, where new instructions can go.

use crate::ir::{Block, Function, InstFlags, InstId};

/// A position in the function, ascending in layout order.
pub type Point = u32;

/// A half-open run of points.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Interval {
    /// The first point.
    pub start: Point,
    /// One past the last point.
    pub end: Point,
}

impl Interval {
    /// The points `start..end`.
    #[inline]
    pub const fn new(start: Point, end: Point) -> Self {
        Self { start, end }
    }

    /// The number of points.
    #[inline]
    pub const fn points(self) -> u32 {
        self.end - self.start
    }

    /// Whether `point` lies inside.
    #[inline]
    pub const fn contains(self, point: Point) -> bool {
        self.start <= point && point < self.end
    }
}

/// The landmarks of one block.
#[derive(Clone, Copy, Debug)]
pub struct BlockPoints {
    /// The entry point.
    pub start: Point,
    /// One past the exit point: the next block's `start`.
    pub end: Point,
    /// The first gap that can take an instruction.
    pub first_gap: Point,
    /// The last one.
    pub last_gap: Point,
    /// The write point of the instruction that `Early` edges leave from.
    pub early_exit: Option<Point>,
}

/// The numbering of one function.
#[derive(Clone, Debug)]
pub struct Points {
    blocks: Vec<BlockPoints>,
    block_at: Vec<Block>,
    closed: Vec<bool>,
}

impl Points {
    pub(super) fn new(function: &Function) -> Self {
        let code = &function.code;
        let pairs = code.insts.len() + code.blocks.len();
        let mut blocks = Vec::with_capacity(code.blocks.len());
        let mut block_at = Vec::with_capacity(pairs);
        let mut closed = Vec::with_capacity(pairs + 1);
        closed.push(true);
        for block in function.cfg.blocks() {
            let start = 2 * closed.len() as Point - 1;
            let (mut early_exit, mut ended) = (None, false);
            for inst in code.block(block) {
                if inst.is(InstFlags::EARLY_EXIT) {
                    early_exit = Some(2 * closed.len() as Point + 1);
                }
                closed.push(ended || inst.is(InstFlags::LEADING | InstFlags::GLUED));
                ended |= inst.is(InstFlags::TERMINATOR);
            }
            closed.push(ended);
            let end = 2 * closed.len() as Point - 1;
            let mut open = (start / 2 + 1..=end / 2).filter(|&pair| !closed[pair as usize]).map(|pair| 2 * pair);
            let first_gap = open.next().unwrap_or(start + 1);
            let last_gap = open.next_back().unwrap_or(first_gap);
            blocks.push(BlockPoints { start, end, first_gap, last_gap, early_exit });
            block_at.resize(closed.len() - 1, block);
        }
        Self { blocks, block_at, closed }
    }

    /// One past the last point.
    #[inline]
    pub fn end(&self) -> Point {
        2 * self.closed.len() as Point - 1
    }

    /// The landmarks of `block`.
    #[inline]
    pub fn block(&self, block: Block) -> &BlockPoints {
        &self.blocks[block.index()]
    }

    /// The block that holds `point`.
    #[inline]
    pub fn block_at(&self, point: Point) -> Block {
        self.block_at[(point as usize - 1) / 2]
    }

    /// The read point of `inst`, which is in `block`.
    #[inline]
    pub fn of(block: Block, inst: InstId) -> Point {
        2 * (inst.0 + block.0 + 1)
    }

    /// The instruction at `point`. A block's two ends give the instruction that follows them.
    #[inline]
    pub fn inst_at(&self, point: Point) -> InstId {
        let block = self.block_at(point);
        InstId(point.max(self.block(block).start + 1) / 2 - block.0 - 1)
    }

    /// The last usable gap at or before `point`, or the start of its block.
    #[inline]
    pub fn gap_before(&self, point: Point) -> Point {
        let start = self.block(self.block_at(point)).start;
        let mut gap = point & !1;
        while gap > start && self.closed[gap as usize / 2] {
            gap -= 2;
        }
        gap.max(start)
    }

    /// The first usable gap after `point`, or the end of its block.
    #[inline]
    pub fn gap_after(&self, point: Point) -> Point {
        let end = self.block(self.block_at(point)).end;
        let mut gap = (point | 1) + 1;
        while gap < end && self.closed[gap as usize / 2] {
            gap += 2;
        }
        gap.min(end)
    }
}
