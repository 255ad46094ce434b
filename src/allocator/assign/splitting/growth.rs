//! Finds the region for one register: feeds the placement network outwards from the range's uses.

use std::hint::select_unpredictable;

use super::blocks::BlockPart;
use super::interference::{ThroughInterference, UseInterference};
use crate::allocator::assign::ranges::RangeId;
use crate::allocator::assign::snapshot::Snapshot;
use crate::allocator::job::Job;
use crate::allocator::policy::formula::{BlockFacts, Parsed, Scope};
use crate::allocator::policy::placement::{Audit, Auditor, Network, NetworkContext, Preference, Term};
use crate::allocator::policy::view::StoredRange;
use crate::allocator::registers::RegSet;
use crate::analysis::Bundle;
use crate::index::push_if;
use crate::ir::{Block, Frequency};

/// The range being split, block by block.
#[derive(Default)]
pub(super) struct Grower {
    pub frequencies: Vec<Frequency>,
    /// The parts with uses and a live border, and what they meet.
    pub used: Vec<(BlockPart, UseInterference)>,
    /// The blocks without uses.
    through: Vec<Block>,
    /// Those that the region is about to grow into.
    frontier: Vec<Block>,
    /// What is known about each block of the function.
    notes: Vec<Note>,
    /// Counts loads and growths, so that older notes go stale by themselves.
    clock: u64,
    loaded_at: u64,
    /// Whether the range seems to be a loop's counter.
    induction: bool,
    auditor: Option<Box<Auditor>>,
    /// What a copy in each block costs the range in hand: the block's frequency, or the value of `splitting.formula`.
    pub costs: Vec<Frequency>,
    /// The counts for the current function.
    pub networks: u64,
    pub updates: u64,
    pub audit: Audit,
}

/// What is known about a block that a range passes through.
#[derive(Clone, Copy, Debug, Default)]
struct Note {
    /// When its range was loaded, or a region last grew into it.
    touched_at: u64,
    /// Filled in when a register's region first reaches it.
    through: Option<ThroughInterference>,
}

/// One solved network.
#[derive(Debug, Default)]
pub(super) struct Region {
    /// The registers that it was solved for, as one that is free wherever any is. Empty for the compact region.
    pub group: RegSet,
    /// The bundles that have the register.
    pub bundles: Vec<Bundle>,
    /// The used parts' terms, then those of the blocks that it grew into.
    pub terms: Vec<Term>,
}

impl Grower {
    /// Scales the function's frequencies to the width that the parameters ask for.
    pub fn prepare(&mut self, job: &Job) {
        let (exact, bits) = (job.estimates, job.params.placement.bits);
        let scale = exact.entry().0 as f64;
        self.frequencies.clear();
        self.frequencies.extend(job.function.cfg.blocks().map(|block| {
            if bits == 64 {
                let tempered = || Frequency((f64::from(job.frequency(block)) * scale) as u64).max(Frequency(1));
                return if (job.emphasis.contrast, job.emphasis.floor) == (1.0, 0.0) {
                    exact.block(block)
                } else {
                    tempered()
                };
            }
            // Aligned to the top of the word, so that sums saturate where a narrow integer would.
            let narrow = (f64::from(job.frequency(block)) * (1u64 << (bits / 2)) as f64) as u64;
            Frequency(narrow.max(1)) * (1 << (64 - bits))
        }));
        self.costs.clone_from(&self.frequencies);
        self.notes.resize(self.notes.len().max(self.frequencies.len()), Note::default());
        self.auditor = job.params.placement.audit.then(|| Box::new(Auditor::new(&self.context(job))));
    }

    pub fn context<'a>(&'a self, job: &'a Job) -> NetworkContext<'a> {
        NetworkContext {
            bundles: &job.analyses.bundles,
            frequencies: &self.frequencies,
            params: &job.params.placement,
            fuel: u64::MAX,
        }
    }

    pub fn has_through(&self) -> bool {
        !self.through.is_empty()
    }

    /// Takes in the parts of `id`.
    pub fn load(&mut self, now: &Snapshot, id: RangeId, parts: &[BlockPart]) {
        self.clock += 1;
        self.loaded_at = self.clock;
        self.used.clear();
        self.through.clear();
        for part in parts {
            if !part.has_sites() {
                self.notes[part.block.index()] = Note { touched_at: self.clock, through: None };
                self.through.push(part.block);
            } else if part.live_in || part.live_out {
                self.used.push((*part, UseInterference::of(now, now.ranges[id].value, part)));
            }
        }
        if let Some(formula) = now.job.params.splitting.formula.get() {
            self.price_blocks(formula, now, id, parts);
        }
        let loops = &now.job.analyses.flow.loops;
        let counts = |(part, _): &(BlockPart, UseInterference)| {
            part.live_in && part.live_out && part.redefined && loops.is_latch(part.block)
        };
        self.induction = self.used.len() == 2 && self.used.iter().any(counts);
    }

    /// Sets the costs of the range's blocks by `formula`, which counts in executions per entry.
    fn price_blocks(&mut self, formula: &Parsed, now: &Snapshot, id: RangeId, parts: &[BlockPart]) {
        let (job, range) = (now.job, StoredRange::of(now.view(id), &formula.features));
        for in_block in parts.chunk_by(|a, b| a.block == b.block) {
            let block = in_block[0].block;
            let facts = BlockFacts {
                frequency: job.frequency(block),
                loop_depth: job.analyses.flow.loops.depth(block),
                size: job.code.block(block).len() as u32,
                uses: in_block.iter().map(|part| part.sites.len() as u32).sum(),
            };
            let value = formula.value(&Scope { block: Some(facts), ..Scope::new(range.view(), &job.params.constants) });
            let own = self.frequencies[block.index()];
            // As a factor on the exact frequency, so that restating that changes nothing. The cast saturates.
            let factor = value / f64::from(facts.frequency);
            let scaled = || Frequency((own.0 as f64 * factor) as u64).max(Frequency(1));
            self.costs[block.index()] = if factor == 1.0 { own } else { scaled() };
        }
    }

    /// Solves the network for `region.group`. False if it is empty or outgrew its budget.
    pub fn grow(&mut self, now: &Snapshot, id: RangeId, network: &mut dyn Network, region: &mut Region) -> bool {
        let bundles = &now.job.analyses.bundles;
        region.bundles.clear();
        region.terms.clear();
        region.terms.extend(self.used.iter().map(|(part, interference)| Term {
            block: part.block,
            bundles: part.bundles,
            weight: self.costs[part.block.index()],
            biases: Some(interference.biases(part, region.group)),
        }));
        self.clock += 1;
        let grows = network.grows();
        if !grows {
            (0..self.through.len()).for_each(|entry| self.take_in(now, id, self.through[entry], region));
        }
        network.clear();
        self.networks += 1;
        let (mut settled, mut expanded, mut budget) = (0, 0, now.job.params.splitting.growth_budget as usize);
        while settled < region.terms.len() {
            let updates = network.settle(&self.context(now.job), &region.terms[settled..], &mut region.bundles);
            self.updates += updates;
            if let Some(auditor) = &mut self.auditor {
                auditor.record(settled..region.terms.len());
            }
            settled = region.terms.len();
            self.frontier.clear();
            for &bundle in &region.bundles[if grows { expanded } else { region.bundles.len() }..] {
                let Some(left) = budget.checked_sub(bundles.blocks(bundle).len()) else { return false };
                budget = left;
                for &block in bundles.blocks(bundle) {
                    let touched_at = &mut self.notes[block.index()].touched_at;
                    let is_new = touched_at.wrapping_sub(self.loaded_at) < self.clock - self.loaded_at;
                    *touched_at = select_unpredictable(is_new, self.clock, *touched_at);
                    push_if(&mut self.frontier, block, is_new);
                }
            }
            expanded = region.bundles.len();
            (0..self.frontier.len()).for_each(|entry| self.take_in(now, id, self.frontier[entry], region));
            if region.group.is_empty() && self.is_own_loop(now.job, &region.terms[settled..]) {
                region.terms[settled..].iter_mut().for_each(|term| term.biases = Some([Preference::Indifferent; 2]));
            }
        }
        region.bundles.retain(|&bundle| network.in_register(bundle));
        if self.auditor.is_some() && settled > 0 {
            self.audit(now, id, network, region);
        }
        !region.bundles.is_empty()
    }

    /// Scores the answer on the complete network: the region's terms, and those of the blocks that it never reached.
    #[cold]
    fn audit(&mut self, now: &Snapshot, id: RangeId, answer: &dyn Network, region: &mut Region) {
        let Some(mut auditor) = self.auditor.take() else { return };
        let reached = region.terms.len();
        for entry in 0..self.through.len() {
            let block = self.through[entry];
            if self.notes[block.index()].touched_at < self.clock {
                self.take_in(now, id, block, region);
            }
        }
        let mut audit = self.audit;
        auditor.score(&self.context(now.job), &region.terms, answer, &mut audit);
        self.audit = audit;
        region.terms.truncate(reached);
        self.auditor = Some(auditor);
    }

    /// What the range meets in the block of a term that a region grew into.
    #[inline]
    pub fn through(&self, block: Block) -> ThroughInterference {
        self.notes[block.index()].through.unwrap_or_default()
    }

    /// Whether the range is known to meet nothing in `group`, in a block that it only passes through.
    #[inline]
    pub fn is_clear(&self, block: Block, group: RegSet) -> bool {
        self.notes[block.index()].through.is_some_and(|through| through.biases(group).is_none())
    }

    /// Adds the term of a block that the range only passes through.
    #[inline(always)]
    fn take_in(&mut self, now: &Snapshot, id: RangeId, block: Block, region: &mut Region) {
        let (note, frequency) = (&mut self.notes[block.index()], self.costs[block.index()]);
        note.touched_at = self.clock;
        let (weight, biases) = if !region.group.is_empty() {
            if note.through.is_none() {
                note.through = Some(ThroughInterference::of(now, now.ranges[id].value, block));
            }
            (frequency, note.through.as_ref().and_then(|through| through.biases(region.group)))
        } else {
            (frequency * 2, Some([Preference::Spill; 2]))
        };
        region.terms.push(Term { block, bundles: now.job.analyses.bundles.of(block), weight, biases });
    }

    /// Whether `batch` starts at the header of the loop that this range counts, and stays inside it.
    fn is_own_loop(&self, job: &Job, batch: &[Term]) -> bool {
        let loops = &job.analyses.flow.loops;
        let Some(own) =
            batch.first().filter(|_| self.induction && batch.len() >= 2).and_then(|first| loops.innermost(first.block))
        else {
            return false;
        };
        loops.header(own) == batch[0].block && batch.iter().all(|term| loops.innermost(term.block) == Some(own))
    }
}
