//! Adds counters to a function's MIR, one for each edge, without changing its graph.
//!
//! A block that flows into a join notes a number as it ends, and the join bumps the counter of
//! that number. The predecessors of a join all note different numbers.
//!
//! ```text
//! bb.1: ...; note 0; jump bb.3
//! bb.2: ...; note 1; jump bb.3        bb.3: counters[first of bb.3 + noted] += 1
//! ```

use super::counts::FunctionCounts;
use crate::ir::{Block, Cfg, InstFlags};
use crate::mir::Parsed;
use crate::target::CounterCode;

const COUNTER_BYTES: usize = 8;

/// Where a function's counters lie in its table. Entry 0 holds the noted number.
pub(super) struct Counters {
    cfg: Cfg,
    /// Per block, the number that it notes, if it flows into a join.
    notes: Vec<Option<usize>>,
    /// Per block, its first counter; then the table's length.
    starts: Vec<usize>,
}

impl Counters {
    /// `None` if a jump leads to the entry block, where calls could not be told from it.
    pub fn new(cfg: &Cfg) -> Option<Self> {
        let is_join = |block: &Block| cfg.incoming(*block).len() > 1;
        let mut widths = vec![0; cfg.block_count()];
        let note = |block| {
            let number = cfg.successors(block).filter(is_join).map(|join| widths[join.index()]).max()?;
            cfg.successors(block).filter(is_join).for_each(|join| widths[join.index()] = number + 1);
            Some(number)
        };
        let notes = cfg.blocks().map(note).collect();
        let mut starts = vec![1];
        widths.iter().for_each(|&width| starts.push(starts[starts.len() - 1] + width.max(1)));
        cfg.incoming(Block::ENTRY).is_empty().then(|| Self { cfg: cfg.clone(), notes, starts })
    }

    /// The number of entries in the table.
    pub fn len(&self) -> usize {
        self.starts[self.cfg.block_count()]
    }

    /// `document`, the text of `parsed`, counting into the array called `table`.
    pub fn instrument(&self, document: &str, parsed: &Parsed, code: &CounterCode, table: &str) -> String {
        let (mut text, mut copied) = (String::new(), 0);
        for block in self.cfg.blocks() {
            let (opening, closing) = self.code_for(block, code, table);
            for (at, lines) in
                [(parsed.block_body_start(block), opening), (block_end(document, parsed, block), closing)]
            {
                text.extend([&document[copied..at], "\n", &lines]);
                copied = at;
            }
        }
        text + &document[copied..]
    }

    /// The lines for the start of `block` and for its end.
    fn code_for(&self, block: Block, code: &CounterCode, table: &str) -> (String, String) {
        let fill = |lines: &[&str], name: &str, value: usize| {
            let text: String = lines.iter().flat_map(|line| ["    ", line, "\n"]).collect();
            text.replace("{table}", table)
                .replace("{n}", &format!("_counter{}", block.index()))
                .replace(name, &value.to_string())
        };
        let count = if self.cfg.incoming(block).len() > 1 { code.count_noted } else { code.count };
        let note = self.notes[block.index()].map(|number| fill(code.note, "{number}", number));
        (fill(count, "{offset}", self.starts[block.index()] * COUNTER_BYTES), note.unwrap_or_default())
    }

    /// What the filled `table` says.
    pub fn read(&self, table: &[u64]) -> FunctionCounts {
        let blocks = self.starts.windows(2).map(|run| table[run[0]..run[1]].iter().sum()).collect();
        let edges = self.cfg.edges().iter().map(|edge| {
            let noted = self.notes[edge.from.index()].filter(|_| self.cfg.incoming(edge.to).len() > 1);
            table[self.starts[edge.to.index()] + noted.unwrap_or(0)]
        });
        FunctionCounts { blocks, edges: edges.collect() }
    }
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
