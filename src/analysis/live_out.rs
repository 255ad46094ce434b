//! Finds the blocks that values leave alive, for 64 values at a time.
//!
//! Values that live long mostly live in the same blocks, so one walk back from their reads serves them all. It takes
//! later blocks first, which lets the values meet and travel on together.

use smallvec::SmallVec;

use super::{Access, Interval, Points, Use};
use crate::index::bits;
use crate::ir::{Block, Cfg};

/// How many values one walk serves.
pub(super) const BATCH: usize = u64::BITS as usize;

/// What one block knows, with a bit for each value of the batch.
#[derive(Clone, Copy, Default)]
struct Sets {
    used: u64,
    live_out: u64,
    /// Live at its entry, which its predecessors have yet to learn.
    news: u64,
}

/// The walk, and its result for the last batch.
pub(super) struct LiveOut<'a> {
    cfg: &'a Cfg,
    points: &'a Points,
    sets: Vec<Sets>,
    /// A bit for each block whose sets are not empty, and for each that has news.
    reached: Vec<u64>,
    pending: Vec<u64>,
    runs: Vec<SmallVec<[Interval; 4]>>,
}

impl<'a> LiveOut<'a> {
    pub fn new(cfg: &'a Cfg, points: &'a Points) -> Self {
        let (sets, words) = (vec![Sets::default(); cfg.block_count()], cfg.block_count().div_ceil(64));
        Self { cfg, points, sets, reached: vec![0; words], pending: vec![0; words], runs: Vec::with_capacity(BATCH) }
    }

    /// Takes the uses of up to [`BATCH`] values. Gives for each the runs of whole blocks that it leaves alive, ascending.
    pub fn find<'u>(&mut self, batch: impl Iterator<Item = &'u [Use]>) -> &[SmallVec<[Interval; 4]>] {
        self.runs.clear();
        for (number, uses) in batch.enumerate() {
            self.runs.push(SmallVec::new());
            for each in uses {
                let block = self.points.block_at(each.point);
                let sets = &mut self.sets[block.index()];
                sets.news |= u64::from(each.access.contains(Access::READ)) << number & !sets.used;
                sets.used |= 1 << number;
                mark(&mut self.pending, block, sets.news != 0);
                mark(&mut self.reached, block, true);
            }
        }
        while self.pending.iter().any(|&word| word != 0) {
            self.sweep();
        }
        self.gather_runs();
        &self.runs
    }

    fn sweep(&mut self) {
        let (sets, pending, reached) = (&mut self.sets[..], &mut self.pending[..], &mut self.reached[..]);
        for word in (0..pending.len()).rev() {
            while let Some(bit) = pending[word].checked_ilog2() {
                pending[word] ^= 1 << bit;
                let block = Block::new(64 * word + bit as usize);
                let live_in = std::mem::take(&mut sets[block.index()].news);
                for before in self.cfg.predecessors(block) {
                    let sets = &mut sets[before.index()];
                    sets.news |= live_in & !(sets.live_out | sets.used);
                    sets.live_out |= live_in;
                    mark(pending, before, sets.news != 0);
                    mark(reached, before, true);
                }
            }
        }
    }

    /// Empties the blocks' sets.
    fn gather_runs(&mut self) {
        let (mut starts, mut open, mut end) = ([0; BATCH], 0, 0);
        for (word, blocks) in self.reached.iter_mut().enumerate() {
            for block in bits(std::mem::take(blocks)).map(|bit| Block::new(64 * word + bit)) {
                let live_out = std::mem::take(&mut self.sets[block.index()]).live_out;
                let span = self.points.block(block);
                let continued = if span.start == end { open & live_out } else { 0 };
                bits(open & !continued).for_each(|value| self.runs[value].push(Interval::new(starts[value], end)));
                bits(live_out & !continued).for_each(|value| starts[value] = span.start);
                (open, end) = (live_out, span.end);
            }
        }
        bits(open).for_each(|value| self.runs[value].push(Interval::new(starts[value], end)));
    }
}

#[inline]
fn mark(blocks: &mut [u64], block: Block, wanted: bool) {
    blocks[block.index() / 64] |= u64::from(wanted) << (block.index() % 64);
}

#[cfg(test)]
mod tests {
    use rand::{RngExt, SeedableRng};
    use rand_chacha::ChaCha8Rng;

    use super::*;
    use crate::analysis::Liveness;
    use crate::ir::{Function, Value};
    use crate::mir::Module;

    /// Several batches of values, which are read and written at random in blocks that jump anywhere.
    fn tangle(seed: u64) -> Function {
        let (mut rng, blocks) = (ChaCha8Rng::seed_from_u64(seed), 200);
        let mut text = "# target: riscv64\n---\nname: f\nbody: |\n".to_owned();
        for block in 0..blocks {
            let [to, other] = [(); 2].map(|()| (block + rng.random_range(blocks - 9..blocks + 70)) % blocks);
            text += &format!("  bb.{block}:\n");
            for _ in 0..rng.random_range(0..8) {
                let [result, input] = [(); 2].map(|()| rng.random_range(0..3 * BATCH));
                text += &format!("    %{result}:gpr = ADDI %{input}:gpr, 1\n");
            }
            if rng.random_ratio(1, 3) {
                text += &format!("    BEQ $x2, $x0, %bb.{other}\n");
            }
            text += &format!("    PseudoBR %bb.{to}\n");
        }
        Module::parse("tangle.mir", text + "...\n").unwrap().function(0).unwrap().function
    }

    #[test]
    fn a_value_is_live_at_a_border_if_a_path_from_there_reads_it_first() {
        for function in (0..5).map(tangle) {
            let (cfg, points) = (&function.cfg, Points::new(&function));
            let liveness = Liveness::new(&function, &points);
            for value in (0..function.values.len()).map(Value::new) {
                let first_use = |block| liveness.uses(value).iter().find(|each| points.block_at(each.point) == block);
                let readers =
                    cfg.blocks().filter(|&block| first_use(block).is_some_and(|it| it.access.contains(Access::READ)));
                let live_in =
                    cfg.reach(readers, |block| cfg.predecessors(block).filter(|&before| first_use(before).is_none()));
                for block in cfg.blocks() {
                    let (span, live_out) = (points.block(block), cfg.successors(block).any(|to| live_in[to.index()]));
                    let found = [span.start, span.end - 1].map(|point| liveness.is_live(value, point));
                    assert_eq!(found, [live_in[block.index()], live_out], "{value:?} in {block:?}");
                }
            }
        }
    }
}
