//! Plans counters for a function, one for each edge, without changing its graph.
//!
//! A block that flows into a join notes a number as it ends, and the join bumps the counter of
//! that number. The predecessors of a join all note different numbers.
//!
//! ```text
//! bb.1: ...; note 0; jump bb.3
//! bb.2: ...; note 1; jump bb.3        bb.3: counters[first of bb.3 + noted] += 1
//! ```
//!
//! The code is inline assembly that changes no register, so it fits anywhere and the compiler need not understand it.

use serde::Serialize;

use super::counts::FunctionCounts;
use crate::ir::{Block, Cfg, Edge, EdgeKind, InstFlags};
use crate::mir::Parsed;
use crate::target::CounterCode;

pub(super) const COUNTER_BYTES: usize = 8;

/// The symbols that counter_runtime.c defines.
const TABLE: &str = "__overspill_counters";
const NOTE: &str = "__overspill_note";

/// Where a function's counters lie in its part of the program's table.
pub(super) struct Counters {
    cfg: Cfg,
    /// Per block, whether it has a counter for each edge that enters it.
    is_join: Vec<bool>,
    /// Per block, the number that it notes, if it flows into a join.
    notes: Vec<Option<usize>>,
    /// Per block, its first counter; then the number of counters.
    starts: Vec<usize>,
}

/// The inline assembly for the start of a block, and for the place before its terminators.
#[derive(Serialize)]
pub(super) struct BlockCode(pub String, pub String);

impl Counters {
    /// `None` if a jump leads to the entry block, where calls could not be told from it.
    pub fn new(cfg: &Cfg) -> Option<Self> {
        // An edge to a landing pad leaves before the end of its block, so nothing is noted for it.
        let is_noted = |edge: &_| cfg.edge(*edge).kind != EdgeKind::Early;
        let is_join: Vec<_> =
            cfg.blocks().map(|it| cfg.incoming(it)).map(|it| it.len() > 1 && it.iter().all(is_noted)).collect();
        let mut widths = vec![0; cfg.block_count()];
        let note = |block| {
            let joins = || cfg.successors(block).filter(|to| is_join[to.index()]);
            let number = joins().map(|join| widths[join.index()]).max()?;
            joins().for_each(|join| widths[join.index()] = number + 1);
            Some(number)
        };
        let notes = cfg.blocks().map(note).collect();
        let mut starts = vec![0];
        widths.iter().for_each(|&width| starts.push(starts[starts.len() - 1] + width.max(1)));
        cfg.incoming(Block::ENTRY).is_empty().then(|| Self { cfg: cfg.clone(), is_join, notes, starts })
    }

    /// The number of counters.
    pub fn len(&self) -> usize {
        self.starts[self.cfg.block_count()]
    }

    /// The code for each block, if the function's counters start at number `first` of the table.
    pub fn code(&self, steps: &CounterCode, first: usize) -> Vec<BlockCode> {
        let assemble = |middle: &[&str]| {
            [&[steps.save], middle, &[steps.restore]].concat().join("; ").replace("; ", "\n").replace('$', "$$")
        };
        let note_address = steps.address.replace("SYMBOL", NOTE);
        let of_block = |block: usize| {
            let counter = format!("{TABLE}+{}", (first + self.starts[block]) * COUNTER_BYTES);
            let address = steps.address.replace("SYMBOL", &counter);
            let count = match self.is_join[block] {
                true => assemble(&[&note_address, steps.load, &address, steps.offset, steps.increment]),
                false => assemble(&[&address, steps.increment]),
            };
            let store = |number: usize| steps.store.replace("NUMBER", &(number * COUNTER_BYTES).to_string());
            BlockCode(count, self.notes[block].map(|it| assemble(&[&note_address, &store(it)])).unwrap_or_default())
        };
        (0..self.cfg.block_count()).map(of_block).collect()
    }

    /// What the function's filled counters say.
    pub fn read(&self, counters: &[u64]) -> FunctionCounts {
        let blocks: Vec<u64> = self.starts.windows(2).map(|run| counters[run[0]..run[1]].iter().sum()).collect();
        let counted = |edge: &Edge| match self.is_join[edge.to.index()] {
            true => Some(counters[self.starts[edge.to.index()] + self.notes[edge.from.index()]?]),
            false => (self.cfg.incoming(edge.to).len() == 1).then(|| blocks[edge.to.index()]),
        };
        // What leaves a block by no counted edge must have left by the other.
        let rest = |edge: &Edge| {
            let others: u64 = self.cfg.outgoing(edge.from).filter_map(|id| counted(self.cfg.edge(id))).sum();
            blocks[edge.from.index()].saturating_sub(others).min(blocks[edge.to.index()])
        };
        let edges = self.cfg.edges().iter().map(|edge| counted(edge).unwrap_or_else(|| rest(edge))).collect();
        FunctionCounts { blocks, edges }
    }
}

/// `document`, the MIR text of `parsed`, with `code` in its blocks.
pub(super) fn insert(document: &str, parsed: &Parsed, code: &[BlockCode]) -> String {
    let (mut text, mut copied) = (String::new(), 0);
    for (block, BlockCode(opening, closing)) in parsed.function.cfg.blocks().zip(code) {
        let places = [(parsed.block_body_start(block), opening), (block_end(document, parsed, block), closing)];
        for (at, assembly) in places.into_iter().filter(|(_, assembly)| !assembly.is_empty()) {
            text.extend([&document[copied..at], "\n    INLINEASM &\"", &assembly.replace('\n', "\\0A"), "\", 1\n"]);
            copied = at;
        }
    }
    text + &document[copied..]
}

/// Where in `document` the last code of `block` goes: before its terminators.
fn block_end(document: &str, parsed: &Parsed, block: Block) -> usize {
    let code = &parsed.function.code;
    let offset = |id| parsed.inst_text(id).as_ptr().addr() - document.as_ptr().addr();
    match (code.ids(block).find(|&id| code.insts[id].is(InstFlags::TERMINATOR)), code.ids(block).next_back()) {
        (Some(first), _) => document[..offset(first)].rfind('\n').map_or(0, |end| end + 1),
        (None, Some(last)) => document[offset(last)..].find('\n').map_or(document.len(), |end| offset(last) + end),
        (None, None) => parsed.block_body_start(block),
    }
}
