//! Which names each instruction reads and writes, and which are live where.
//!
//! A *name* is a value or the marker of a fixed register, since an allocator may move either. An instruction that can
//! be deleted keeps its inputs alive only if its own result is needed.

use fixedbitset::FixedBitSet;
use smallvec::SmallVec;

use super::pools::Pools;
use crate::ir::{Block, EdgeKind, Function, InstFlags, InstId, Operand, Place};
use crate::target::Units;

/// A value's number, or a unit's number after all the values'.
pub(super) type Name = u32;

/// The most blocks times names, and the most names live into blocks, that are modelled.
const LARGEST_TABLE: usize = 1 << 30;
const MOST_LIVE_INS: usize = 1 << 22;

/// How an instruction relates its results to its inputs.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    /// The result equals the input, or a part of it.
    Copy,
    /// A copy into part of a value, or to or from a register without a marker.
    IrregularCopy,
    /// The results are new.
    Compute,
    /// It only makes names undefined.
    Undefine,
}

/// What one instruction does to names.
pub(super) struct Step {
    pub kind: Kind,
    pub reads: SmallVec<[(Name, Operand); 3]>,
    pub writes: SmallVec<[(Name, Place); 2]>,
    /// Names that it leaves undefined, unless it writes them.
    pub undefines: SmallVec<[Name; 2]>,
    /// Whether nothing needs it.
    pub is_dead: bool,
}

pub(super) struct Liveness {
    /// One for each instruction.
    pub steps: Vec<Step>,
    /// Per block, the names that are live on entry, ascending.
    pub live_ins: Vec<Vec<Name>>,
    pub name_count: usize,
}

impl Liveness {
    /// `None` if the function is too large.
    pub fn new(function: &Function, order: &[Block], pools: &Pools) -> Option<Self> {
        let (name_count, blocks) = (function.values.len() + Units::LIMIT, function.cfg.block_count());
        if name_count.saturating_mul(blocks) > LARGEST_TABLE {
            return None;
        }
        let mut steps: Vec<Step> = (0..function.code.insts.len()).map(|id| step(function, pools, id)).collect();
        let mut live_ins = vec![FixedBitSet::with_capacity(name_count); blocks];
        let mut is_stale = vec![true; blocks];
        while order.iter().any(|block| is_stale[block.index()]) {
            for &block in order.iter().rev() {
                if std::mem::take(&mut is_stale[block.index()]) {
                    let live = live_on_entry(function, block, &mut steps, &live_ins);
                    if live != live_ins[block.index()] {
                        live_ins[block.index()] = live;
                        function.cfg.predecessors(block).for_each(|from| is_stale[from.index()] = true);
                    }
                }
            }
        }
        if live_ins.iter().map(|live| live.count_ones(..)).sum::<usize>() > MOST_LIVE_INS {
            return None;
        }
        let live_ins = live_ins.iter().map(|live| live.ones().map(|name| name as Name).collect()).collect();
        Some(Self { steps, live_ins, name_count })
    }
}

/// The instruction after which the `Early` edges of `block` leave.
pub(super) fn early_exit(function: &Function, block: Block) -> Option<InstId> {
    function.code.ids(block).rfind(|&id| function.code.insts[id].is(InstFlags::EARLY_EXIT))
}

fn live_on_entry(function: &Function, block: Block, steps: &mut [Step], live_ins: &[FixedBitSet]) -> FixedBitSet {
    let early_exit = early_exit(function, block);
    let add_successors = |live: &mut FixedBitSet, early: bool| {
        let edges = function.cfg.outgoing(block).map(|edge| function.cfg.edge(edge));
        let leaving = edges.filter(|edge| (edge.kind == EdgeKind::Early && early_exit.is_some()) == early);
        leaving.for_each(|edge| live.union_with(&live_ins[edge.to.index()]));
    };
    let mut live = FixedBitSet::with_capacity(live_ins[block.index()].len());
    add_successors(&mut live, false);
    for id in function.code.ids(block).rev() {
        if Some(id) == early_exit {
            add_successors(&mut live, true);
        }
        let step = &mut steps[id.index()];
        let is_removable = function.code.insts[id].is(InstFlags::COPY | InstFlags::PURE);
        let is_needed = |&(name, _): &(Name, Place)| live.contains(name as usize);
        let sets_unnamed_register = step.kind == Kind::IrregularCopy && step.writes.is_empty();
        step.is_dead = is_removable && !sets_unnamed_register && !step.writes.iter().any(is_needed);
        let defined = step.writes.iter().map(|&(name, _)| name).chain(step.undefines.iter().copied());
        defined.for_each(|name| live.remove(name as usize));
        if !step.is_dead {
            live.extend(step.reads.iter().map(|&(name, _)| name as usize));
        }
    }
    live
}

fn step(function: &Function, pools: &Pools, id: usize) -> Step {
    let inst = &function.code.insts[id];
    let operands = function.code.operands_of(inst);
    let markers = |units| pools.markers_in(units).iter().map(|unit| (function.values.len() + unit) as Name);
    let names = |operand: &Operand| {
        let units = function.machine.target().units_of(operand.reg());
        operand.value().map(|value| value.0).into_iter().chain(markers(units))
    };
    let (kind, operands, others) = match operands {
        _ if inst.is(InstFlags::IMPLICIT_DEF) => (Kind::Undefine, &[][..], operands),
        [to, from, others @ ..] if inst.is(InstFlags::COPY) => {
            let is_named = |operand| names(operand).next().is_some();
            match (from.reads(), is_named(to) && !to.reads(), is_named(from)) {
                (false, ..) => (Kind::Undefine, &[][..], operands),
                (_, true, true) => (Kind::Copy, &operands[..2], others),
                (_, true, false) if inst.is(InstFlags::PURE) => (Kind::Compute, &operands[..2], others),
                _ => (Kind::IrregularCopy, &operands[..2], others),
            }
        }
        _ => (Kind::Compute, operands, &[][..]),
    };
    let replaces = |operand: &&Operand| operand.writes() && !operand.reads();
    let mut undefines: SmallVec<_> = others.iter().filter(replaces).flat_map(names).collect();
    undefines.extend(inst.call.into_iter().flat_map(|call| markers(function.calls[call].clobbers)));
    let mut step = Step { kind, reads: SmallVec::new(), writes: SmallVec::new(), undefines, is_dead: false };
    for operand in operands {
        let is_replaced = || operands.iter().filter(replaces).any(|other| other.place == operand.place);
        if operand.reads() && !(operand.writes() && is_replaced()) {
            step.reads.extend(names(operand).map(|name| (name, *operand)));
        }
        for name in names(operand).filter(|_| operand.writes()) {
            if step.writes.iter().all(|&(known, _)| known != name) {
                step.writes.push((name, operand.place));
            }
        }
    }
    step
}
