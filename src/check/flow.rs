//! Carries needs backwards through the control-flow graph until no block has new ones.

use std::borrow::Cow;

use super::needs::{NAME, Need, REGISTERS};
use super::step::Walker;
use super::{CheckError, Subject};
use crate::index::Span;
use crate::ir::{Block, Cfg, EdgeKind, InstFlags, InstId};

/// A need that holds just after an allocated instruction.
pub(super) type NeedAfter = (InstId, Need);

/// The allocated function's graph.
pub(super) struct AllocatedGraph<'a> {
    pub cfg: Cow<'a, Cfg>,
    /// The reachable blocks, successors first.
    postorder: Vec<Block>,
}

impl<'a> AllocatedGraph<'a> {
    pub fn new(subject: Subject<'a>) -> Self {
        let cfg = subject.function.cfg.with_split_edges(&subject.allocation.split_edges);
        Self { postorder: postorder(&cfg), cfg }
    }
}

fn postorder(cfg: &Cfg) -> Vec<Block> {
    let mut order = Vec::with_capacity(cfg.block_count());
    let mut seen = vec![false; cfg.block_count()];
    let mut stack = Vec::new();
    let mut next = cfg.blocks().next();
    loop {
        if let Some(block) = next {
            seen[block.index()] = true;
            stack.push((block, cfg.successors(block)));
        }
        let Some((block, successors)) = stack.last_mut() else { return order };
        next = successors.find(|successor| !seen[successor.index()]);
        if next.is_none() {
            order.push(*block);
            stack.pop();
        }
    }
}

/// Proves the needs of every read, and the `extra` ones, which are sorted by instruction.
/// Returns what is needed in slots after each call that can return twice.
pub(super) fn trace(
    subject: Subject,
    graph: &AllocatedGraph,
    extra: &[NeedAfter],
) -> Result<Vec<NeedAfter>, CheckError> {
    let blocks = graph.cfg.block_count();
    let mut tracer = Tracer {
        subject,
        cfg: &graph.cfg,
        extra,
        walker: Walker::new(subject),
        found: Vec::with_capacity(16 * blocks),
        batches: Vec::with_capacity(blocks + 1),
        states: vec![BlockProgress::default(); blocks],
        revived: Vec::new(),
    };
    tracer.batches.push(Batch::default());
    let mut changed = true;
    while std::mem::take(&mut changed) {
        for &block in &graph.postorder {
            if !tracer.states[block.index()].current {
                tracer.visit(block)?;
                changed = true;
            }
        }
    }
    Ok(tracer.revived)
}

/// The needs that one visit added at the top of a block. Number 0 ends each block's chain.
#[derive(Clone, Copy, Default)]
struct Batch {
    needs: Span,
    earlier: u32,
}

#[derive(Clone, Copy, Default)]
struct BlockProgress {
    /// The block's latest batch.
    latest: u32,
    /// The number of batches when it was last visited; 0 if never.
    visited: u32,
    /// Whether it has seen all its successors' batches.
    current: bool,
}

struct Tracer<'a> {
    subject: Subject<'a>,
    cfg: &'a Cfg,
    extra: &'a [NeedAfter],
    walker: Walker<'a>,
    found: Vec<Need>,
    batches: Vec<Batch>,
    states: Vec<BlockProgress>,
    revived: Vec<NeedAfter>,
}

impl Tracer<'_> {
    /// Carries to the top of `block` the needs that it has not yet seen.
    fn visit(&mut self, block: Block) -> Result<(), CheckError> {
        let code = &self.subject.allocation.code;
        let state = &mut self.states[block.index()];
        let since = std::mem::replace(&mut state.visited, self.batches.len() as u32);
        state.current = true;
        let leaves_early = self.inherit(block, since, false);
        if leaves_early && !code.block(block).iter().any(|inst| inst.is(InstFlags::EARLY_EXIT)) {
            self.inherit(block, since, true);
        }
        for (id, inst) in code.ids(block).zip(code.block(block)).rev() {
            if inst.is(InstFlags::EARLY_EXIT) {
                self.inherit(block, since, true);
            }
            if inst.call.is_some_and(|call| self.subject.function.calls[call].returns_twice) {
                let in_slots = self.walker.needs.iter().filter(|need| self.walker.spaces.slot(need).is_some());
                self.revived.extend(in_slots.map(|need| (id, need)));
            }
            if since == 0 && !self.extra.is_empty() {
                let rest = &self.extra[self.extra.partition_point(|(after, _)| *after < id)..];
                rest.iter().take_while(|(after, _)| *after == id).for_each(|(_, need)| self.walker.needs.add(*need));
            }
            self.walker.cross(id)?;
            if since == 0 {
                self.walker.read();
            }
        }
        self.enter(block)?;
        self.publish(block);
        Ok(())
    }

    /// Takes on the new needs of the early successors, or of the others. Says whether it left any edge out.
    fn inherit(&mut self, block: Block, since: u32, early: bool) -> bool {
        let mut others = false;
        for edge in self.cfg.outgoing(block).map(|id| self.cfg.edge(id)) {
            if (edge.kind == EdgeKind::Early) != early {
                others = true;
                continue;
            }
            for needs in chain(&self.batches, self.states[edge.to.index()].latest, since) {
                let (known, batch) = (&mut self.walker.needs, self.found[needs.range()].iter());
                if known.is_empty() {
                    batch.for_each(|&need| known.push(need));
                } else {
                    batch.for_each(|&need| known.add(need));
                }
            }
        }
        others
    }

    /// Accounts for registers that are set from outside: arguments, and what an unwinder hands over.
    fn enter(&mut self, block: Block) -> Result<(), CheckError> {
        let code = &self.subject.allocation.code;
        if let Some(label) = code.ids(block).next().filter(|&id| code.insts[id].is(InstFlags::LEADING))
            && self.cfg.incoming(block).iter().any(|&id| self.cfg.edge(id).kind == EdgeKind::Early)
        {
            self.walker.clobber(self.subject.function.live_ins[block.index()], label)?;
        }
        if block == Block::ENTRY
            && let Some(need) = self.walker.needs.iter().find(|need| need.space[NAME] < REGISTERS && !need.is_home())
        {
            return Err(self.walker.unmet(&need, None));
        }
        Ok(())
    }

    /// Records the needs that are new at the top of `block`, and wakes its predecessors.
    fn publish(&mut self, block: Block) {
        let earlier = self.states[block.index()].latest;
        for needs in chain(&self.batches, earlier, 0) {
            self.found[needs.range()].iter().for_each(|known| self.walker.needs.remove(known));
        }
        let start = self.found.len();
        self.walker.needs.drain(&mut self.found);
        if self.found.len() > start {
            // Blocks that pass their needs on unchanged share one copy, however many values live through them.
            let mut needs = Span::new(start, self.found.len());
            if let Some(last) = self.batches.last().filter(|last| self.found[last.needs.range()] == self.found[start..])
            {
                needs = last.needs;
                self.found.truncate(start);
            }
            self.states[block.index()].latest = self.batches.len() as u32;
            self.batches.push(Batch { needs, earlier });
            self.cfg.predecessors(block).for_each(|predecessor| self.states[predecessor.index()].current = false);
        }
    }
}

/// The needs of batch `latest` and of those before it in its block, back to number `since`.
fn chain(batches: &[Batch], latest: u32, since: u32) -> impl Iterator<Item = Span> {
    std::iter::successors(Some(latest), |&batch| Some(batches[batch as usize].earlier))
        .take_while(move |&batch| batch >= since.max(1))
        .map(|batch| batches[batch as usize].needs)
}
