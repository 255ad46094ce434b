//! Prices the changes that allocation made.
//!
//! In each function here, `after` has the blocks of `before` in their order, then one for each of
//! `split_edges`, without its jump.

use super::tally::{BlockOrEdge, Tally, walk};
use super::{Weights, save_point};
use crate::analysis::Frequencies;
use crate::ir::{Code, EdgeId, Function};

/// A sum further below zero than this is not a rounding error.
const ROUNDING: f64 = 0.001;

/// What one allocation of one function costs. The counts are static: each instruction counts once.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Cost {
    /// The cost per call of the function. Never below zero.
    pub total: f64,
    /// The same, but below zero if the credit outweighs the rest.
    pub unclamped: f64,
    /// `total` without callee-saved registers.
    pub bare: f64,
    /// Where `total` comes from.
    pub parts: Parts,
    /// Writes of spill slots, folded ones included.
    pub spills: u32,
    /// Reads of spill slots, folded ones included.
    pub reloads: u32,
    /// Copies between different registers.
    pub copies: u32,
    /// Other instructions that blocks gained, net of those that the same block lost.
    pub remats: u32,
    /// Instructions with a spill slot in place of a register.
    pub folds: u32,
    /// Callee-saved registers brought into use.
    pub callee_saved: u32,
    /// Whether any value is in a spill slot.
    pub uses_slots: bool,
    /// Whether the credit outweighed the rest, so that `total` was raised to zero.
    pub clamped: bool,
}

/// A cost by kind of work. The parts add up to the total.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Parts {
    /// Reads of spill slots.
    pub reloads: f64,
    /// Writes of spill slots.
    pub spills: f64,
    /// Copies between registers, and the jumps of split edges.
    pub copies: f64,
    /// Other work that blocks gained.
    pub remats: f64,
    /// Callee-saved registers, as often as the block runs in which llc saves them.
    pub callee_saves: f64,
    /// Work that blocks lost: zero or negative, and never more than cancels the other parts.
    pub credit: f64,
}

impl Parts {
    /// The names of [`Self::values`].
    pub const NAMES: [&str; 6] = ["reloads", "spills", "copies", "remats", "callee_saves", "credit"];

    /// Every part.
    pub fn values(&self) -> [f64; 6] {
        [self.reloads, self.spills, self.copies, self.remats, self.callee_saves, self.credit]
    }
}

impl Cost {
    fn add(&mut self, tally: &Tally, frequency: f64, weights: &Weights) {
        let rest = frequency * tally.rest.price(weights);
        self.bare += frequency * tally.net().price(weights);
        self.parts.reloads += frequency * tally.reloads.price(weights);
        self.parts.spills += frequency * tally.spills.price(weights);
        self.parts.copies += frequency * weights.copy() * f64::from(tally.copies + tally.jumps);
        *if rest < 0.0 { &mut self.parts.credit } else { &mut self.parts.remats } += rest;
        self.spills += tally.spills.stores as u32;
        self.reloads += tally.reloads.loads as u32;
        self.copies += tally.copies;
        self.remats += tally.rest.instructions.max(0) as u32;
        self.folds += tally.folds;
    }
}

fn frequency_at(site: BlockOrEdge, frequencies: &Frequencies) -> f64 {
    match site {
        BlockOrEdge::Block(block) => frequencies.relative()[block.index()],
        BlockOrEdge::Edge(edge) => frequencies.edge_relative(edge),
    }
}

/// The cost of turning `before` into `after`.
pub fn measure(
    before: &Function,
    after: &Code,
    split_edges: &[EdgeId],
    frequencies: &Frequencies,
    weights: &Weights,
) -> Cost {
    let mut cost = Cost::default();
    let mut written = walk(before, after, split_edges, |site, tally| {
        if tally != Tally::default() {
            cost.add(&tally, frequency_at(site, frequencies), weights);
        }
    });
    // The input did not have to save these, so its own writes and its calls count too.
    let imposed = before.machine.imposed();
    written.before &= !imposed;
    before.calls.iter().for_each(|call| written.after |= call.clobbers & imposed);
    let charged = weights.charged_registers(&before.machine).iter().map(|&reg| before.machine.target().units(reg));
    cost.callee_saved =
        charged.filter(|&units| written.after.overlaps(units) && !written.before.overlaps(units)).count() as u32;
    if cost.callee_saved > 0 {
        let saves = save_point(before, after, split_edges, frequencies).frequency;
        cost.parts.callee_saves = weights.callee_save * f64::from(cost.callee_saved) * saves;
    }
    let sum = cost.bare + cost.parts.callee_saves;
    if sum < 0.0 {
        cost.parts.credit = 0.0;
        cost.parts.credit -= cost.parts.values().iter().sum::<f64>();
    }
    let uses_slots = cost.spills + cost.reloads + cost.folds > 0;
    Cost { total: sum.max(0.0), unclamped: sum, bare: cost.bare.max(0.0), uses_slots, clamped: sum < -ROUNDING, ..cost }
}

/// The cost of each block of `after`, negative where it earns credit. Callee-saved registers belong to none.
pub fn by_block(
    before: &Function,
    after: &Code,
    split_edges: &[EdgeId],
    frequencies: &Frequencies,
    weights: &Weights,
) -> Vec<f64> {
    let mut costs = Vec::with_capacity(after.blocks.len());
    walk(before, after, split_edges, |site, tally| {
        costs.push(frequency_at(site, frequencies) * tally.net().price(weights))
    });
    costs
}
