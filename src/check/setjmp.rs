//! The second return of `setjmp`.
//!
//! Any later call may jump back to just after it. The jump restores the registers but not the slots,
//! so a slot that is needed there must go on holding its value wherever a call can still follow, even
//! on paths where the value looks dead. It may follow the value through redefinitions: C leaves a
//! variable that changed in between indeterminate.

use super::flow::{self, AllocatedGraph, NeedAfter};
use super::spaces::Spaces;
use super::{CheckError, Fault, Subject, input_of};
use crate::ir::{Block, InstFlags, InstId, Origin, Place, Slot, Value};

/// Proves that each store to a slot in `revived` stores the value that the second return needs.
pub(super) fn check(subject: Subject, graph: &AllocatedGraph, revived: &[NeedAfter]) -> Result<(), CheckError> {
    if revived.is_empty() {
        return Ok(());
    }
    let spaces = Spaces::new(subject);
    let stores = exposed_stores(subject, graph);
    let mut extra = Vec::new();
    for needs in revived.chunk_by(|a, b| a.0 == b.0) {
        let (call, home) = (needs[0].0, subject.block_of(needs[0].0));
        let later = graph.cfg.reach(graph.cfg.successors(home), |block| graph.cfg.successors(block));
        for (_, need) in needs {
            let (Some(slot), Some(value)) = (spaces.slot(need), spaces.value(need)) else { continue };
            let own = &stores[stores.partition_point(|store| store.0 < slot)..];
            for &(_, block, store) in own.iter().take_while(|store| store.0 == slot) {
                let follows = later[block.index()] || (block == home && store > call);
                if follows && !redefined_in_time(subject, block, store, value) {
                    extra.push((store, *need));
                }
            }
        }
    }
    extra.sort_by_key(|&(store, _)| store);
    flow::trace(subject, graph, &extra).map(drop).map_err(|error| CheckError {
        fault: Fault::SecondReturn,
        message: format!("{}, so a second return of setjmp finds its slot reused", error.message),
        ..error
    })
}

/// The stores to slots that a call can follow, sorted.
fn exposed_stores(subject: Subject, graph: &AllocatedGraph) -> Vec<(Slot, Block, InstId)> {
    let (code, cfg) = (&subject.allocation.code, &graph.cfg);
    let callers = cfg.blocks().filter(|&block| code.ids(block).any(|id| may_jump(subject, id)));
    let before_call =
        graph.cfg.reach(callers.flat_map(|block| cfg.predecessors(block)), |block| cfg.predecessors(block));
    let mut stores = Vec::new();
    for block in cfg.blocks() {
        let mut exposed = before_call[block.index()];
        for id in code.ids(block).rev() {
            for operand in subject.placed(id).iter().filter(|operand| exposed && operand.writes()) {
                if let Place::Slot(slot) = operand.place {
                    stores.push((slot, block, id));
                }
            }
            exposed |= may_jump(subject, id);
        }
    }
    stores.sort_unstable();
    stores
}

/// Whether the input redefines `value` after `store`, before the block ends or makes a call.
fn redefined_in_time(subject: Subject, block: Block, store: InstId, value: Value) -> bool {
    let rest = (store.0 + 1..subject.allocation.code.blocks[block.index()].end).map(InstId);
    let origins = rest.take_while(|&id| !may_jump(subject, id)).map(|id| subject.allocation.origins[id.index()]);
    let originals = origins.filter(|origin| !matches!(origin, Origin::Rematerialised(_))).filter_map(input_of);
    originals.flat_map(|input| subject.given(input)).any(|operand| operand.writes() && operand.value() == Some(value))
}

/// Whether an allocated instruction is a call that keeps the frame, as a tail call does not.
fn may_jump(subject: Subject, id: InstId) -> bool {
    let inst = &subject.allocation.code.insts[id];
    inst.call.is_some() && !inst.is(InstFlags::TERMINATOR)
}
