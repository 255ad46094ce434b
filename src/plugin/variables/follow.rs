//! Follows values and variables through the allocated code.
//!
//! A debug value is taken as a copy of its operand into the variable, so the variable is in every place that then
//! holds the operand, and in every place that those are copied to. A forward dataflow finds what holds on entry to
//! each block. A last walk picks one place for each variable, and tells LLVM whenever that place changes.

use super::Locations;
use super::holdings::{Key, Snapshot};
use super::walker::{Choice, Describer, Walker};
use crate::ir::lowering::Lowering;
use crate::ir::{Allocation, Block, EdgeKind, Function, Place};

/// Fills in `found`.
pub(super) fn follow(function: &Function, allocation: &Allocation, lowering: &Lowering, found: &mut Locations) {
    let (info, cfg) = (found.info, &*lowering.cfg);
    let mut walker = Walker::new(function, allocation, info);
    let mut entries = vec![None; cfg.block_count()];
    entries[0] = Some(Snapshot::default());
    // Each block comes after one of its predecessors.
    let mut order = vec![Block::ENTRY];
    let mut is_stale = vec![true; cfg.block_count()];
    while let Some(first) = cfg.blocks().position(|it| is_stale[it.index()] && entries[it.index()].is_some()) {
        for block in cfg.blocks().skip(first) {
            let Some(entry) = entries[block.index()].as_ref().filter(|_| is_stale[block.index()]) else { continue };
            is_stale[block.index()] = false;
            walker.holdings.restore(entry);
            let early = walker.block(block, &mut None);
            let exit = walker.holdings.snapshot();
            for edge in cfg.outgoing(block).map(|edge| cfg.edge(edge)) {
                let held = early.as_ref().filter(|_| edge.kind == EdgeKind::Early).unwrap_or(&exit);
                match &mut entries[edge.to.index()] {
                    Some(entry) => is_stale[edge.to.index()] |= entry.intersect(held),
                    unseen => {
                        *unseen = Some(held.clone());
                        order.push(edge.to);
                    }
                }
            }
        }
    }
    for (phi, &(block, named)) in found.phis.iter_mut().zip(&info.phis) {
        if let Some(entry) = &entries[block.index()] {
            walker.holdings.restore(entry);
            *phi = named.moved_to(walker.places_of(named).first().copied());
        }
    }
    if !info.values.is_empty() {
        describe(&mut walker, lowering, &order, &entries, found);
    }
}

/// The last walk. LLVM takes a variable's place into a block only if all predecessors agree on it.
fn describe(
    walker: &mut Walker,
    lowering: &Lowering,
    order: &[Block],
    entries: &[Option<Snapshot>],
    found: &mut Locations,
) {
    let (cfg, first_meaning) = (&*lowering.cfg, walker.first_meaning);
    found.changes = vec![Vec::new(); cfg.block_count()];
    let (mut chosen, mut around) = (vec![None; walker.originals.len()], Vec::new());
    let mut at_entry = vec![Vec::new(); cfg.block_count()];
    let mut at_exit: Vec<Option<Vec<(Key, Place)>>> = vec![None; cfg.block_count()];
    let variables =
        |walker: &Walker| walker.holdings.iter().filter(|&(key, _)| key >= first_meaning).collect::<Vec<_>>();
    let exit_of = |exit: &[(Key, Place)], key| exit.binary_search_by_key(&key, |it| it.0).ok().map(|at| exit[at].1);
    for &block in order {
        walker.holdings.restore(entries[block.index()].as_ref().expect("the dataflow has reached it"));
        let inherited = cfg.predecessors(block).find_map(|from| at_exit[from.index()].as_deref()).unwrap_or_default();
        let held = variables(walker);
        let usual = held.iter().filter(|&&(key, place)| exit_of(inherited, key) == Some(place));
        for &(key, place) in held.iter().rev().chain(usual) {
            chosen[(key - first_meaning) as usize] = Some(Choice { place, said_in: None });
        }
        lowering.walk(block, &mut around);
        let mut describer =
            Some(Describer { block, found, chosen: &mut chosen, around: &around, passed: 0, opening: Vec::new() });
        walker.block(block, &mut describer);
        at_entry[block.index()] = describer.map(|describer| describer.opening).unwrap_or_default();
        let mut exit = variables(walker);
        exit.retain(|&(key, place)| chosen[(key - first_meaning) as usize].is_some_and(|it| it.place == place));
        exit.sort_unstable_by_key(|entry| entry.0);
        at_exit[block.index()] = Some(exit);
    }
    for &block in order {
        let exits = || cfg.predecessors(block).filter_map(|from| at_exit[from.index()].as_deref());
        let disputed =
            at_entry[block.index()].iter().filter(|it| exits().any(|exit| exit_of(exit, it.0) != Some(it.1)));
        let changes = disputed.map(|&(key, place)| walker.change(0, key, Some(place)));
        found.changes[block.index()].splice(..0, changes);
    }
}
