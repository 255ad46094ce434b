//! How often each block and edge runs.

mod edges;
mod irreducible;
mod mass;
mod prediction;
mod propagation;
#[cfg(test)]
mod tests;

use super::Loops;
use crate::ir::{Block, Cfg, EdgeId, Frequency, Function};
use crate::parameter::choice;

choice! {
    /// Where block frequencies come from.
    pub enum FrequencySource {
        /// Branch probabilities, as in LLVM. Frequencies that the input states outright come first.
        Probabilities = "probabilities",
        /// LLVM's old estimate from the depth of the loop nest.
        LoopDepth = "loop-depth",
        /// Counts from a workload; probabilities where there are none or the function never ran.
        Measured = "measured",
    }
}

/// The hottest block's frequency. The ten spare bits keep sums from saturating.
const HOTTEST: f64 = (1u64 << 54) as f64;

/// The loop-depth estimate stops growing here.
const DEEPEST: u32 = 200;

/// Block and edge frequencies.
#[derive(Clone, Debug)]
pub struct Frequencies {
    scaled: Vec<Frequency>,
    relative: Vec<f64>,
    edges: Vec<f64>,
}

impl Frequencies {
    pub(super) fn new(function: &Function, order: &[Block], loops: &Loops, source: FrequencySource) -> Self {
        let cfg = &function.cfg;
        let preferred = match source {
            FrequencySource::Probabilities => None,
            FrequencySource::LoopDepth => Some(Self::from_loop_depth(cfg, order, loops)),
            FrequencySource::Measured => Self::measured(function),
        };
        preferred.unwrap_or_else(|| match &function.stated_frequencies {
            Some(stated) => Self::scale(cfg, stated.clone(), edges::by_conservation),
            None => Self::from_probabilities(cfg, order, loops),
        })
    }

    /// The frequencies of the measured workload, if the function ran in one.
    pub fn measured(function: &Function) -> Option<Self> {
        let counts = function.measured_counts.as_ref().filter(|counts| counts[Block::ENTRY.index()] > 0)?;
        let over = |counts: &[u64], unit: u64| counts.iter().map(|&count| count as f64 / unit as f64).collect();
        Some(Self::scale(&function.cfg, over(counts, 1), |cfg, blocks| match &function.measured_edge_counts {
            Some(taken) => over(taken, counts[Block::ENTRY.index()]),
            None => edges::by_conservation(cfg, blocks),
        }))
    }

    /// The frequencies that follow from our own guesses at branches.
    pub(super) fn predicted(function: &Function, order: &[Block], loops: &Loops) -> Self {
        Self::from_probabilities(&prediction::reweighted(function, order, loops), order, loops)
    }

    fn from_probabilities(cfg: &Cfg, order: &[Block], loops: &Loops) -> Self {
        let mut blocks = propagation::block_frequencies(cfg, order, loops);
        // LLVM's clients see only its integers, whose rounding shows once the spread is wide.
        let hottest = greatest(&blocks);
        for block in order {
            blocks[block.index()] = to_integer(blocks[block.index()], hottest).0 as f64;
        }
        Self::scale(cfg, blocks, edges::by_probability)
    }

    fn from_loop_depth(cfg: &Cfg, order: &[Block], loops: &Loops) -> Self {
        let mut blocks = vec![0.0; cfg.block_count()];
        for &block in order {
            let depth = loops.depth(block).min(DEEPEST);
            let base = 1.0 + 100.0 / f64::from(depth + 10);
            // The last bit of `powi` may differ between machines.
            blocks[block.index()] = (0..depth).map(|_| base).product();
        }
        Self::scale(cfg, blocks, edges::by_probability)
    }

    /// Brings `blocks`, on any scale, to both of ours.
    fn scale(cfg: &Cfg, mut blocks: Vec<f64>, find_edges: impl FnOnce(&Cfg, &[f64]) -> Vec<f64>) -> Self {
        let hottest = greatest(&blocks);
        let scaled = blocks.iter().map(|&frequency| to_integer(frequency, hottest)).collect();
        let entry = blocks[Block::ENTRY.index()].max(hottest / HOTTEST);
        blocks[Block::ENTRY.index()] = entry;
        blocks.iter_mut().for_each(|frequency| *frequency /= entry);
        Self { scaled, edges: find_edges(cfg, &blocks), relative: blocks }
    }

    /// The same with `change` applied to each relative frequency, so that the entry's need no longer be 1.
    pub(crate) fn mapped(&self, change: impl Fn(f64) -> f64) -> Self {
        let apply = |frequencies: &[f64]| frequencies.iter().map(|&each| change(each)).collect();
        Self { scaled: self.scaled.clone(), relative: apply(&self.relative), edges: apply(&self.edges) }
    }

    /// A block's frequency: 2^54 for the hottest, and at least 1.
    #[inline]
    pub fn block(&self, block: Block) -> Frequency {
        self.scaled[block.index()]
    }

    /// The entry block's frequency.
    #[inline]
    pub fn entry(&self) -> Frequency {
        self.block(Block::ENTRY)
    }

    /// Per block, how often it runs for each run of the entry: at most 2^54, and 0 if it never runs.
    #[inline]
    pub fn relative(&self) -> &[f64] {
        &self.relative
    }

    /// How often an edge is taken for each run of the entry.
    #[inline]
    pub fn edge_relative(&self, edge: EdgeId) -> f64 {
        self.edges[edge.index()]
    }
}

/// The greatest frequency, and above zero even if all are zero.
fn greatest(frequencies: &[f64]) -> f64 {
    frequencies.iter().fold(f64::MIN_POSITIVE * HOTTEST, |most, &next| if next > most { next } else { most })
}

fn to_integer(frequency: f64, hottest: f64) -> Frequency {
    Frequency(((frequency / hottest * HOTTEST) as i64).max(1) as u64)
}
