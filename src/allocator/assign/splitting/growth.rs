//! Finds the region for one register: feeds the placement network outwards from the range's uses.

use super::survey::{Passage, Survey};
use super::visits::Visit;
use crate::allocator::assign::placement::{Auditor, Network, NetworkContext, Preference, Term};
use crate::allocator::assign::ranges::RangeId;
use crate::allocator::assign::state::State;
use crate::allocator::job::Job;
use crate::allocator::registers::RegSet;
use crate::analysis::Bundle;
use crate::ir::{Block, Frequency};

/// The range being split, block by block.
#[derive(Default)]
pub(super) struct Grower {
    pub frequencies: Vec<Frequency>,
    /// The visits with uses and a live border, and what they meet.
    pub used: Vec<(Visit, Survey)>,
    /// The blocks without uses.
    through: Vec<Block>,
    /// What is known about each block of the function.
    notes: Vec<Note>,
    /// Counts loads and growths, so that older notes go stale by themselves.
    clock: u64,
    loaded_at: u64,
    /// Whether the range seems to be a loop's counter.
    induction: bool,
    auditor: Option<Box<Auditor>>,
}

/// What is known about a block that a range passes through.
#[derive(Clone, Copy, Debug, Default)]
struct Note {
    /// When its range was loaded, or a region last grew into it.
    touched_at: u64,
    /// Filled in when a register's region first reaches it.
    passage: Option<Passage>,
}

/// One solved network.
#[derive(Debug, Default)]
pub(super) struct Region {
    /// The registers that it was solved for, as one that is free wherever any is. Empty for the compact region.
    pub group: RegSet,
    /// The bundles that have the register.
    pub bundles: Vec<Bundle>,
    /// The used visits' terms, then those of the blocks that it grew into.
    pub terms: Vec<Term>,
}

impl Grower {
    /// Scales the function's frequencies to the width that the parameters ask for.
    pub fn prepare(&mut self, job: &Job) {
        let (exact, bits) = (&job.analyses.flow.frequencies, job.params.placement.bits);
        let scale = exact.entry().0 as f64;
        self.frequencies.clear();
        self.frequencies.extend(job.function.cfg.blocks().map(|block| {
            if bits == 64 {
                let tempered = || Frequency((f64::from(job.frequency(block)) * scale) as u64).max(Frequency(1));
                return if (job.params.frequency.contrast, job.params.frequency.floor) == (1.0, 0.0) {
                    exact.block(block)
                } else {
                    tempered()
                };
            }
            // Aligned to the top of the word, so that sums saturate where a narrow integer would.
            let narrow = (f64::from(job.frequency(block)) * (1u64 << (bits / 2)) as f64) as u64;
            Frequency(narrow.max(1)) * (1 << (64 - bits))
        }));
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

    /// Takes in the visits of `id`.
    pub fn load(&mut self, job: &Job, state: &State, id: RangeId, visits: &[Visit]) {
        self.clock += 1;
        self.loaded_at = self.clock;
        self.used.clear();
        self.through.clear();
        for visit in visits {
            if !visit.has_sites() {
                self.notes[visit.block.index()] = Note { touched_at: self.clock, passage: None };
                self.through.push(visit.block);
            } else if visit.live_in || visit.live_out {
                self.used.push((*visit, Survey::of(job, state, state.range(id).value, visit)));
            }
        }
        let loops = &job.analyses.flow.loops;
        let counts = |(visit, _): &(Visit, Survey)| {
            visit.live_in && visit.live_out && visit.redefined && loops.is_latch(visit.block)
        };
        self.induction = self.used.len() == 2 && self.used.iter().any(counts);
    }

    /// Solves the network for `region.group`. False if it is empty or outgrew its budget.
    pub fn grow(
        &mut self,
        job: &Job,
        state: &mut State,
        id: RangeId,
        network: &mut dyn Network,
        region: &mut Region,
    ) -> bool {
        let bundles = &job.analyses.bundles;
        region.bundles.clear();
        region.terms.clear();
        region.terms.extend(self.used.iter().map(|(visit, survey)| Term {
            block: visit.block,
            bundles: visit.bundles,
            weight: self.frequencies[visit.block.index()],
            biases: Some(survey.biases(visit, region.group)),
        }));
        self.clock += 1;
        if !network.grows() {
            (0..self.through.len()).for_each(|entry| self.take_in(job, state, id, self.through[entry], region));
        }
        network.clear();
        state.stats.networks += 1;
        let (mut settled, mut expanded, mut budget) = (0, 0, job.params.splitting.growth_budget as usize);
        while settled < region.terms.len() {
            state.stats.network_updates +=
                network.settle(&self.context(job), &region.terms[settled..], &mut region.bundles);
            if let Some(auditor) = &mut self.auditor {
                auditor.record(settled..region.terms.len());
            }
            settled = region.terms.len();
            while let Some(&bundle) = region.bundles.get(expanded).filter(|_| network.grows()) {
                expanded += 1;
                let Some(left) = budget.checked_sub(bundles.blocks(bundle).len()) else { return false };
                budget = left;
                for &block in bundles.blocks(bundle) {
                    if (self.loaded_at..self.clock).contains(&self.notes[block.index()].touched_at) {
                        self.take_in(job, state, id, block, region);
                    }
                }
            }
            if region.group.is_empty() && self.is_own_loop(job, &region.terms[settled..]) {
                region.terms[settled..].iter_mut().for_each(|term| term.biases = Some([Preference::Indifferent; 2]));
            }
        }
        region.bundles.retain(|&bundle| network.in_register(bundle));
        if self.auditor.is_some() && settled > 0 {
            self.audit(job, state, id, network, region);
        }
        !region.bundles.is_empty()
    }

    /// Scores the answer on the complete network: the region's terms, and those of the blocks that it never reached.
    #[cold]
    fn audit(&mut self, job: &Job, state: &mut State, id: RangeId, answer: &dyn Network, region: &mut Region) {
        let Some(mut auditor) = self.auditor.take() else { return };
        let reached = region.terms.len();
        for entry in 0..self.through.len() {
            let block = self.through[entry];
            if self.notes[block.index()].touched_at < self.clock {
                self.take_in(job, state, id, block, region);
            }
        }
        auditor.score(&self.context(job), &region.terms, answer, &mut state.stats.audit);
        region.terms.truncate(reached);
        self.auditor = Some(auditor);
    }

    /// What the range meets in the block of a term that a region grew into.
    #[inline]
    pub fn passage(&self, block: Block) -> Passage {
        self.notes[block.index()].passage.unwrap_or_default()
    }

    /// Adds the term of a block that the range only passes through.
    #[inline]
    fn take_in(&mut self, job: &Job, state: &State, id: RangeId, block: Block, region: &mut Region) {
        let (note, frequency) = (&mut self.notes[block.index()], self.frequencies[block.index()]);
        note.touched_at = self.clock;
        let (weight, biases) = if !region.group.is_empty() {
            let passage = note.passage.get_or_insert_with(|| Passage::of(job, state, state.range(id).value, block));
            (frequency, passage.biases(region.group))
        } else {
            (frequency * 2, Some([Preference::Spill; 2]))
        };
        region.terms.push(Term { block, bundles: job.analyses.bundles.of(block), weight, biases });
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
