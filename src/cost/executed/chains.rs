//! Finds the reloads that lie on a loop-carried chain of dependences.
//!
//! ```text
//! loop: r0 = reload a;  r0 += 1;  spill a = r0      each turn waits for the last one's store
//!       r1 = reload b;  use r1                      the processor can run this one early
//! ```
//!
//! In a graph that leads from each instruction to those whose results it reads, such a chain is a cycle.
//! Dependences through memory other than spill slots are unknown, and left out.

use rustc_hash::FxHashMap;

use crate::analysis::components;
use crate::ir::{Block, Code, EdgeId, Function, Operand, Place};

/// A register, by its first unit, or a spill slot.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Location {
    Unit(usize),
    Slot(usize),
}

/// Nodes are the instructions, by their index, and then what a location holds on entry to a block.
struct Graph {
    sources: Vec<Vec<usize>>,
    /// The last instruction of each block that writes a location.
    last_writes: FxHashMap<(Block, Location), usize>,
    entries: FxHashMap<(Block, Location), usize>,
    unresolved: Vec<(Block, Location)>,
}

impl Graph {
    /// The node for what `location` holds after the instructions of `block` that have been seen.
    fn source(&mut self, block: Block, location: Location) -> usize {
        let key = (block, location);
        self.last_writes.get(&key).copied().unwrap_or_else(|| {
            *self.entries.entry(key).or_insert_with(|| {
                self.unresolved.push(key);
                self.sources.push(Vec::new());
                self.sources.len() - 1
            })
        })
    }
}

/// How many such reloads run, if each block of `after` runs as often as `runs` says.
pub(super) fn reloads_on_chains(before: &Function, after: &Code, split_edges: &[EdgeId], runs: &[u64]) -> u64 {
    let (cfg, machine) = (before.cfg.with_split_edges(split_edges), &before.machine);
    let locate = |operand: &Operand| match operand.place {
        Place::Slot(slot) => Some(Location::Slot(slot.index())),
        Place::Reg(reg) if !machine.is_reserved(reg) => machine.target().units(reg).iter().next().map(Location::Unit),
        _ => None,
    };
    // A block that ran once carries nothing round a loop.
    let repeats = |block: &Block| runs[block.index()] > 1;
    let sources = vec![Vec::new(); after.insts.len()];
    let mut graph = Graph { sources, last_writes: <_>::default(), entries: <_>::default(), unresolved: Vec::new() };
    let mut slot_uses = Vec::new();
    for (block, id) in cfg.blocks().filter(repeats).flat_map(|block| after.ids(block).map(move |id| (block, id))) {
        let operands = after.operands_of(&after.insts[id]);
        for writes in [false, true] {
            let touched = operands.iter().filter(|operand| if writes { operand.writes() } else { operand.reads() });
            for location in touched.filter_map(locate) {
                if writes {
                    graph.last_writes.insert((block, location), id.index());
                } else {
                    let source = graph.source(block, location);
                    graph.sources[id.index()].push(source);
                }
                if let Location::Slot(slot) = location {
                    slot_uses.push((id.index(), slot, writes, runs[block.index()]));
                }
            }
        }
    }
    while let Some((block, location)) = graph.unresolved.pop() {
        let sources = cfg.predecessors(block).filter(repeats).map(|from| graph.source(from, location)).collect();
        let entry = graph.entries[&(block, location)];
        graph.sources[entry] = sources;
    }

    let component = components(&graph.sources);
    let mut trips = FxHashMap::<_, [u64; 2]>::default();
    for (inst, slot, writes, count) in slot_uses {
        if graph.sources[inst].iter().any(|&source| component[source] == component[inst]) {
            let sum = &mut trips.entry((component[inst], slot)).or_default()[usize::from(writes)];
            *sum = sum.saturating_add(count);
        }
    }
    // A slot that an inner loop reads and only the outer loop writes delays the chain once per write.
    trips.into_values().fold(0, |sum, [reads, writes]| sum.saturating_add(reads.min(writes)))
}
