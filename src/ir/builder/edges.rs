//! Builds the control-flow graph, and decides which edges can be given a block of their own.

use super::{Built, Culprit, FunctionBuilder, malformed};
use crate::ir::{Block, Cfg, Edge, EdgeKind, Inst, InstFlags, InstId};
use crate::target::OpcodeFlags;

/// The edges so far, of which the last are those of the block in hand.
struct Edges {
    list: Vec<Edge>,
    /// Per block, the last edge that enters it.
    latest: Vec<usize>,
}

impl Edges {
    fn between(&mut self, from: Block, to: Block) -> Option<&mut Edge> {
        self.list.get_mut(*self.latest.get(to.index())?).filter(|edge| edge.from == from)
    }

    fn add(&mut self, edge: Edge) {
        if let Some(equal) = self.between(edge.from, edge.to) {
            equal.weight = equal.weight.saturating_add(edge.weight);
        } else {
            self.latest[edge.to.index()] = self.list.len();
            self.list.push(edge);
        }
    }
}

impl FunctionBuilder {
    /// Gives the graph, and marks the instructions that its early edges leave from.
    pub(super) fn connect(&mut self) -> Built<Cfg> {
        let (count, mut given) = (self.code.blocks.len(), std::mem::take(&mut self.edges));
        if given.iter().any(|edge| edge.from.max(edge.to).index() >= count) {
            return malformed(Culprit::Function, "an edge names a block that does not exist");
        }
        let last_naming = self.named_blocks.last().map(|&(inst, _)| inst.index());
        if !self.named_blocks.is_sorted_by_key(|&(inst, _)| inst) || last_naming >= Some(self.code.insts.len()) {
            return malformed(Culprit::Function, "blocks are named by existing instructions, in their order");
        }
        given.sort_by_key(|edge| edge.from);
        let mut edges = Edges { list: Vec::with_capacity(given.len()), latest: vec![usize::MAX; count] };
        let mut named = 0;
        for outgoing in given.chunk_by(|a, b| a.from == b.from) {
            let (block, first) = (outgoing[0].from, edges.list.len());
            outgoing.iter().for_each(|&edge| edges.add(edge));
            if outgoing.iter().all(|edge| edge.weight == 0) {
                edges.list[first..].iter_mut().for_each(|edge| edge.weight = 1);
            }
            self.expect_no_branch_before(self.code.blocks[block.index()].start, &mut named)?;
            self.classify(block, &mut edges, first, &mut named)?;
        }
        self.expect_no_branch_before(u32::MAX, &mut named)?;
        Ok(Cfg::new(count, edges.list))
    }

    /// Steps over the blocks that are named in blocks without edges.
    fn expect_no_branch_before(&self, end: u32, named: &mut usize) -> Built<()> {
        while let Some(&(inst, _)) = self.named_blocks.get(*named).filter(|(inst, _)| inst.0 < end) {
            if self.code.insts[inst].is(InstFlags::TERMINATOR) {
                return no_successor(*named);
            }
            *named += 1;
        }
        Ok(())
    }

    /// Decides the kinds of the block's edges, which start at `first`.
    fn classify(&mut self, block: Block, edges: &mut Edges, first: usize, named: &mut usize) -> Built<()> {
        let (target, end) = (self.machine.target(), self.code.blocks[block.index()].end);
        let is = |inst: &Inst, flags| target.opcode(inst.opcode).is(flags);
        let mut terminators = self.code.block(block).iter().rev().take_while(|inst| inst.is(InstFlags::TERMINATOR));
        let is_plain = terminators.all(|inst| is(inst, OpcodeFlags::BRANCH) && !is(inst, OpcodeFlags::INDIRECT));
        let direct = if is_plain { EdgeKind::Splittable } else { EdgeKind::Rigid };
        if let Some(edge) = edges.between(block, Block(block.0 + 1)).filter(|_| self.runs_on(block)) {
            edge.kind = direct;
        }
        let mut exit = None;
        while let Some(&(id, to)) = self.named_blocks.get(*named).filter(|(inst, _)| inst.0 < end) {
            let inst = &self.code.insts[id];
            let is_asm_goto = target.opcode(inst.opcode).name == "INLINEASM_BR";
            let is_branch = inst.is(InstFlags::TERMINATOR);
            match edges.between(block, to) {
                Some(edge) if is_asm_goto => (edge.kind, exit) = (EdgeKind::Early, Some(id)),
                Some(edge) if is_branch && edge.kind != EdgeKind::Early => edge.kind = direct,
                None if is_branch => return no_successor(*named),
                _ => {}
            }
            *named += 1;
        }
        for edge in edges.list[first..].iter_mut().filter(|edge| self.landing_pads[edge.to.index()]) {
            let is_call = |&id: &InstId| self.code.insts[id].call.is_some();
            exit = exit.or_else(|| self.code.ids(block).rev().find(is_call));
            edge.kind = if exit.is_some() { EdgeKind::Early } else { EdgeKind::Rigid };
        }
        if let Some(exit) = exit {
            self.code.insts[exit].flags |= InstFlags::EARLY_EXIT;
        }
        Ok(())
    }
}

fn no_successor(named: usize) -> Built<()> {
    malformed(Culprit::NamedBlock(named), "a branch's target is not among its block's successors")
}
