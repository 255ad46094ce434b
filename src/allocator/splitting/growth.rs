//! Finds the region for one register: feeds the placement network outwards from the range's uses.

use super::survey::Survey;
use super::visits::Visit;
use crate::allocator::job::Job;
use crate::allocator::placement::{Network, Preference, Term, Terrain};
use crate::allocator::ranges::RangeId;
use crate::allocator::registers::RegSet;
use crate::allocator::state::State;
use crate::analysis::Bundle;
use crate::ir::{Block, Frequency};

/// The range being split, block by block.
#[derive(Debug, Default)]
pub(super) struct Ground {
    pub frequencies: Vec<Frequency>,
    /// The visits with uses and a live border, and what they meet.
    pub used: Vec<(Visit, Survey)>,
    /// The visits without uses. They are surveyed when a region first reaches them.
    through: Vec<(Visit, Option<Survey>)>,
    /// For each block, its entry of `through`, if that entry is for this block.
    through_at: Vec<u32>,
    /// For each entry of `through`, the last growth that took it in.
    taken_by: Vec<u32>,
    growths: u32,
    /// Whether the range seems to be a loop's counter.
    induction: bool,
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

impl Ground {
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
        self.through_at.resize(self.through_at.len().max(self.frequencies.len()), 0);
    }

    pub fn terrain<'a>(&'a self, job: &'a Job) -> Terrain<'a> {
        Terrain { bundles: &job.analyses.bundles, frequencies: &self.frequencies, params: &job.params.placement }
    }

    pub fn has_through(&self) -> bool {
        !self.through.is_empty()
    }

    /// Takes in the visits of `id`.
    pub fn load(&mut self, job: &Job, state: &State, id: RangeId, visits: &[Visit]) {
        self.used.clear();
        self.through.clear();
        for visit in visits {
            if !visit.has_sites() {
                self.through_at[visit.block.index()] = self.through.len() as u32;
                self.through.push((*visit, None));
            } else if visit.live_in || visit.live_out {
                self.used.push((*visit, Survey::of(job, state, state.range(id).value, visit)));
            }
        }
        self.taken_by.clear();
        self.taken_by.resize(self.through.len(), 0);
        self.growths = 0;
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
            bundles: bundles.of(visit.block),
            weight: self.frequencies[visit.block.index()],
            biases: Some(survey.biases(visit, region.group)),
        }));
        self.growths += 1;
        if !network.grows() {
            (0..self.through.len()).for_each(|entry| self.take_in(job, state, id, entry, region));
        }
        network.clear();
        state.stats.networks += 1;
        let (mut settled, mut expanded, mut budget) = (0, 0, job.params.splitting.growth_budget as usize);
        while settled < region.terms.len() {
            state.stats.network_updates +=
                network.settle(&self.terrain(job), &region.terms[settled..], &mut region.bundles);
            settled = region.terms.len();
            while let Some(&bundle) = region.bundles.get(expanded).filter(|_| network.grows()) {
                expanded += 1;
                let Some(left) = budget.checked_sub(bundles.blocks(bundle).len()) else { return false };
                budget = left;
                for &block in bundles.blocks(bundle) {
                    let entry = self.through_at[block.index()] as usize;
                    if self.through.get(entry).is_some_and(|found| found.0.block == block)
                        && self.taken_by[entry] != self.growths
                    {
                        self.take_in(job, state, id, entry, region);
                    }
                }
            }
            if region.group.is_empty() && self.is_own_loop(job, &region.terms[settled..]) {
                region.terms[settled..].iter_mut().for_each(|term| term.biases = Some([Preference::Indifferent; 2]));
            }
        }
        region.bundles.retain(|&bundle| network.in_register(bundle));
        !region.bundles.is_empty()
    }

    /// What the range meets in the block of a term that a region grew into.
    #[inline]
    pub fn survey_of(&self, block: Block) -> Option<&Survey> {
        self.through[self.through_at[block.index()] as usize].1.as_ref()
    }

    /// Adds the term of a block that the range only passes through.
    #[inline]
    fn take_in(&mut self, job: &Job, state: &State, id: RangeId, entry: usize, region: &mut Region) {
        self.taken_by[entry] = self.growths;
        let (visit, survey) = &mut self.through[entry];
        let (block, frequency) = (visit.block, self.frequencies[visit.block.index()]);
        let (weight, biases) = if !region.group.is_empty() {
            let survey = survey.get_or_insert_with(|| Survey::of(job, state, state.range(id).value, visit));
            (frequency, survey.disturbs(region.group).then(|| survey.biases(visit, region.group)))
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
