//! What a workload runs of an allocated function, worked out from block counts that were taken once.
//!
//! Allocation adds and removes instructions but leaves the paths alone, so one set of counts serves every variant.
//! The code is counted as it leaves the allocator, with the prologue that llc will add. What LLVM's later passes
//! change, such as pairing loads or removing jumps, is not seen.

mod chains;

use std::ops::AddAssign;

use super::save_point;
use super::tally::{BlockOrEdge, walk};
use crate::analysis::Frequencies;
use crate::ir::{Block, Code, EdgeId, Function, Inst, InstFlags};
use crate::target::{InOrderCore, OpcodeFlags, Units};

/// What a workload runs of one function, or of several.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Executed {
    /// All instructions, those of the prologue and epilogue included.
    pub instructions: u64,
    /// All reads of memory. An instruction that updates memory in place is one read, as in cachegrind.
    pub reads: u64,
    /// All other writes of memory.
    pub writes: u64,
    /// Writes of spill slots, folded ones included.
    pub spills: u64,
    /// Reads of spill slots, folded ones included.
    pub reloads: u64,
    /// Copies between different registers.
    pub copies: u64,
    /// Instructions that rebuild a value, net of those that the same block lost.
    pub remats: u64,
    /// Registers saved by the prologue. Each is also restored.
    pub saves: u64,
    /// Reloads that wait for a spill which in turn waited for them, as a spilled loop counter's do.
    pub chain_reloads: u64,
    /// An estimate of the cycles on a core that starts one instruction a cycle and never misses its cache.
    pub cycles: u64,
}

impl Executed {
    /// Reads and writes.
    pub fn accesses(&self) -> u64 {
        self.reads.saturating_add(self.writes)
    }

    fn counts(&mut self) -> [&mut u64; 10] {
        let Self { instructions, reads, writes, spills, reloads, copies, remats, saves, chain_reloads, cycles } = self;
        [instructions, reads, writes, spills, reloads, copies, remats, saves, chain_reloads, cycles]
    }

    fn times(mut self, runs: u64) -> Self {
        self.counts().into_iter().for_each(|count| *count = count.saturating_mul(runs));
        self
    }
}

impl AddAssign for Executed {
    fn add_assign(&mut self, mut other: Self) {
        self.counts().into_iter().zip(other.counts()).for_each(|(sum, more)| *sum = sum.saturating_add(*more));
    }
}

/// What `after` runs in the workload whose block counts `before` carries, if it carries any.
///
/// `frequencies` are the ones that llc places the prologue by.
pub fn executed(
    before: &Function,
    after: &Code,
    split_edges: &[EdgeId],
    frequencies: &Frequencies,
) -> Option<Executed> {
    let runs = block_runs(before, split_edges)?;
    let mut sums = Executed::default();
    if runs.iter().all(|&count| count == 0) {
        return Some(sums);
    }
    let (core, mut blocks) = (InOrderCore::of(before.machine.target().name()), (0..).map(Block::new).zip(&runs));
    let written = walk(before, after, split_edges, |site, tally| {
        let Some((block, &count)) = blocks.next().filter(|&(_, &count)| count > 0) else { return };
        let input = if let BlockOrEdge::Block(block) = site { before.code.block(block) } else { &[] };
        let (mut instructions, mut reads, mut writes) =
            (tally.net().instructions, tally.net().loads, tally.net().stores);
        for inst in input.iter().filter(|inst| is_work(before, inst)) {
            (instructions, reads, writes) =
                (instructions + 1, reads + i32::from(inst.loads), writes + i32::from(inst.stores));
        }
        writes -= after.block(block).iter().filter(|inst| inst.loads > 0 && inst.stores > 0).count() as i32;
        let [instructions, reads, writes, spills, reloads, remats] =
            [instructions, reads, writes, tally.spills.stores, tally.reloads.loads, tally.rest.instructions]
                .map(|count| count.max(0) as u64);
        let cycles = instructions + reads * core.read_cycles + writes * core.write_cycles;
        let copies = tally.copies.into();
        sums +=
            Executed { instructions, reads, writes, spills, reloads, copies, remats, cycles, ..Executed::default() }
                .times(count);
    });
    let has_slots = after.operands.iter().any(|operand| matches!(operand.place, crate::ir::Place::Slot(_)));
    let frame = frame(before, written.after, has_slots, core);
    if frame != Executed::default() {
        sums += frame.times(runs[save_point(before, after, split_edges, frequencies).save.index()]);
    }
    if sums.spills > 0 && sums.reloads > 0 {
        sums.chain_reloads = chains::reloads_on_chains(before, after, split_edges, &runs);
    }
    Some(sums)
}

/// How often each block of the allocated code runs.
fn block_runs(before: &Function, split_edges: &[EdgeId]) -> Option<Vec<u64>> {
    let counts = before.measured_counts.as_ref()?;
    let estimates =
        (!split_edges.is_empty() && before.measured_edge_counts.is_none()).then(|| Frequencies::measured(before));
    let on_edge = |&edge: &EdgeId| match (&before.measured_edge_counts, estimates.as_ref().and_then(Option::as_ref)) {
        (Some(taken), _) => taken[edge.index()],
        (None, Some(each)) => (each.edge_relative(edge) * counts[Block::ENTRY.index()] as f64).round() as u64,
        (None, None) => 0,
    };
    Some(counts.iter().copied().chain(split_edges.iter().map(on_edge)).collect())
}

/// Whether an instruction of the input becomes one that runs. Copies are counted only if they survive.
fn is_work(function: &Function, inst: &Inst) -> bool {
    let target = function.machine.target();
    !inst.is(InstFlags::FREE)
        && inst.opcode != target.copy_opcode()
        && !target.opcode(inst.opcode).name.contains("ADJCALLSTACK")
}

/// One run of the prologue and the epilogue of code that writes `written`.
fn frame(function: &Function, mut written: Units, has_slots: bool, core: InOrderCore) -> Executed {
    let (machine, target) = (&function.machine, function.machine.target());
    for inst in function.code.insts.iter().filter(|inst| !target.opcode(inst.opcode).is(OpcodeFlags::RETURN)) {
        written |= inst.call.map_or(Units::NONE, |call| function.calls[call].clobbers);
    }
    let saved = || machine.callee_saved().iter().map(|&reg| target.units(reg)).filter(|units| units.overlaps(written));
    let in_bank =
        |bank: &std::ops::Range<usize>| saved().filter(|units| units.iter().any(|it| bank.contains(&it))).count();
    let moves: usize =
        target.banks().iter().map(|bank| in_bank(bank).div_ceil(core.saves_per_instruction as usize)).sum();
    let saves = saved().count() as u64;
    let has_locals = function.code.insts.iter().any(|inst| inst.is(InstFlags::STACK_OBJECT));
    let adjusts = u64::from(has_slots || has_locals || saves > 0 && !core.pushes);
    // An instruction that moves several registers takes a cycle for each.
    let cycles = 2 * (saves + adjusts) + moves as u64 * (core.read_cycles + core.write_cycles);
    Executed {
        instructions: 2 * (moves as u64 + adjusts),
        reads: saves,
        writes: saves,
        saves,
        cycles,
        ..Executed::default()
    }
}
