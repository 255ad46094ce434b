//! Builds the control-flow graph, and decides which edges the writer can put a block on.

use rustc_hash::FxHashMap;

use super::body::{Body, Mention, Successor};
use super::context::Context;
use super::error::{Read, fail, malformed};
use crate::ir::{Block, Cfg, Edge, EdgeKind, Inst, InstFlags, InstId};
use crate::target::OpcodeFlags;

/// Gives the graph, and marks the instructions that its early edges touch.
/// `is_open` says that the text may have been cut short.
pub(super) fn connect(context: &Context, body: &mut Body, is_open: bool) -> Read<Cfg> {
    let count = body.code.blocks.len();
    let mut builder =
        Builder { context, by_number: numbered(body)?, edges: Vec::new(), latest: vec![usize::MAX; count] };
    let all_mentions = std::mem::take(&mut body.mentions);
    let mut rest = &all_mentions[..];
    for block in (0..count).map(Block::new) {
        let end = body.code.blocks[block.index()].end;
        let mentions;
        (mentions, rest) = rest.split_at(rest.iter().take_while(|mention| mention.inst.0 < end).count());
        let last = body.code.block(block).last();
        let runs_on = last.is_none_or(|last| !builder.is(last, OpcodeFlags::BARRIER | OpcodeFlags::RETURN));
        if is_open && runs_on && block.index() + 1 == count && last.is_none() {
            return fail(context.document.len(), "truncated", "the file is truncated: its last block is empty");
        }
        body.text.blocks[block.index()].falls_through = runs_on && block.index() + 1 < count;
        let first = builder.edges.len();
        builder.add_edges(body, block, mentions)?;
        builder.classify(body, block, mentions, first)?;
    }
    Ok(Cfg::new(count, builder.edges))
}

fn numbered(body: &Body) -> Read<FxHashMap<u32, Block>> {
    let mut by_number = FxHashMap::with_capacity_and_hasher(body.text.blocks.len(), Default::default());
    for (index, block) in body.text.blocks.iter().enumerate() {
        if by_number.insert(block.number, Block::new(index)).is_some() {
            return malformed(block.label.start as usize, format_args!("bb.{} is defined twice", block.number));
        }
    }
    Ok(by_number)
}

struct Builder<'a, 'text> {
    context: &'a Context<'text>,
    by_number: FxHashMap<u32, Block>,
    edges: Vec<Edge>,
    /// Per block, the last edge made that enters it.
    latest: Vec<usize>,
}

impl Builder<'_, '_> {
    fn is(&self, inst: &Inst, flags: OpcodeFlags) -> bool {
        self.context.target.opcode(inst.opcode).is(flags)
    }

    fn block(&self, number: u32, at: u32) -> Read<Block> {
        match self.by_number.get(&number) {
            Some(&block) => Ok(block),
            None => malformed(at as usize, format_args!("%bb.{number} is not defined")),
        }
    }

    /// The edge between two blocks, while `from` is the one being connected.
    fn edge(&mut self, from: Block, to: Block) -> Option<&mut Edge> {
        self.edges.get_mut(self.latest[to.index()]).filter(|edge| edge.from == from)
    }

    fn add(&mut self, from: Block, to: Block, weight: u32) {
        if let Some(edge) = self.edge(from, to) {
            edge.weight = edge.weight.saturating_add(weight);
        } else {
            self.latest[to.index()] = self.edges.len();
            self.edges.push(Edge { from, to, weight, kind: EdgeKind::Rigid });
        }
    }

    /// Adds the listed successors, or else those that the instructions and the layout imply.
    fn add_edges(&mut self, body: &Body, block: Block, mentions: &[Mention]) -> Read<()> {
        let first = self.edges.len();
        if let Some(list) = body.successor_lists[block.index()] {
            for &Successor { number, weight, at } in &body.successors[list.range()] {
                self.add(block, self.block(number, at)?, weight);
            }
        } else {
            let is_indirect = body.code.block(block).last().is_some_and(|last| self.is(last, OpcodeFlags::INDIRECT));
            for mention in mentions.iter().filter(|mention| is_indirect || !mention.is_table) {
                let table = self.context.header.jump_tables.get(&mention.number).map_or(&[][..], Vec::as_slice);
                for &number in if mention.is_table { table } else { std::slice::from_ref(&mention.number) } {
                    self.add(block, self.block(number, mention.at)?, 0);
                }
            }
            if body.text.blocks[block.index()].falls_through {
                self.add(block, Block(block.0 + 1), 0);
            }
        }
        if self.edges[first..].iter().all(|edge| edge.weight == 0) {
            self.edges[first..].iter_mut().for_each(|edge| edge.weight = 1);
        }
        Ok(())
    }

    /// Decides the kinds of the block's edges, which start at `first`.
    fn classify(&mut self, body: &mut Body, block: Block, mentions: &[Mention], first: usize) -> Read<()> {
        let mut terminators = body.code.block(block).iter().rev().take_while(|inst| inst.is(InstFlags::TERMINATOR));
        let is_plain =
            terminators.all(|inst| self.is(inst, OpcodeFlags::BRANCH) && !self.is(inst, OpcodeFlags::INDIRECT));
        let direct = if is_plain { EdgeKind::Splittable } else { EdgeKind::Rigid };
        if body.text.blocks[block.index()].falls_through
            && let Some(edge) = self.edge(block, Block(block.0 + 1))
        {
            edge.kind = direct;
        }
        let mut exit = None;
        for mention in mentions.iter().filter(|mention| !mention.is_table) {
            let inst = &body.code.insts[mention.inst];
            let is_asm_goto = self.context.target.opcode(inst.opcode).name == "INLINEASM_BR";
            let is_branch = inst.is(InstFlags::TERMINATOR);
            match self.edge(block, self.block(mention.number, mention.at)?) {
                Some(edge) if is_asm_goto => (edge.kind, exit) = (EdgeKind::Early, Some(mention.inst)),
                Some(edge) if is_branch && edge.kind != EdgeKind::Early => edge.kind = direct,
                None if is_branch => {
                    let detail = format_args!("%bb.{} is not among this block's successors", mention.number);
                    return malformed(mention.at as usize, detail);
                }
                _ => {}
            }
        }
        for edge in self.edges[first..].iter_mut().filter(|edge| body.text.blocks[edge.to.index()].is_landing_pad) {
            let is_call = |&id: &InstId| body.code.insts[id].call.is_some();
            exit = exit.or_else(|| body.code.ids(block).rev().find(is_call));
            edge.kind = if exit.is_some() { EdgeKind::Early } else { EdgeKind::Rigid };
        }
        if let Some(exit) = exit {
            body.code.insts[exit].flags |= InstFlags::EARLY_EXIT;
        }
        Ok(())
    }
}
