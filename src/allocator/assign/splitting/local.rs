//! Splits a one-block range around the run of uses that is most sure to win a register.

use std::ops::ControlFlow;

use smallvec::SmallVec;

use super::blocks::BlockPart;
use super::cutter::{Cutter, Label, SplitKind};
use crate::allocator::assign::ranges::RangeId;
use crate::allocator::assign::snapshot::Snapshot;
use crate::allocator::assign::weight::{self, density};
use crate::allocator::job::Job;
use crate::allocator::policy::view::{Stage, UNSPILLABLE};
use crate::allocator::registers::{Colour, RegSet, Superclass};
use crate::analysis::Interval;

/// The sites `first..=last`, and by how much they outweigh what is in their way.
#[derive(Clone, Copy, Debug)]
struct Window {
    first: usize,
    last: usize,
    margin: f32,
}

/// The pass and its buffers.
#[derive(Debug, Default)]
pub(super) struct LocalSplitter {
    sites: Vec<Interval>,
    /// For each pair of neighbouring sites, where the range is live from the first to the second.
    live: Vec<SmallVec<[Interval; 2]>>,
    /// For each such pair, the registers that the input fixes between them.
    fixed: Vec<RegSet>,
    /// For each such pair, the largest weight of any window around it.
    ceilings: Vec<f32>,
    /// For each such pair, the heaviest occupant of the register being tried, or any that is above the ceiling.
    heaviest: Vec<f32>,
}

impl LocalSplitter {
    pub fn plan(&mut self, now: &Snapshot, id: RangeId, parts: &[BlockPart], cutter: &mut Cutter) -> Option<SplitKind> {
        let job = now.job;
        self.sites.clear();
        self.sites.extend(now.ranges.sites_of(id).map(|site| site.interval));
        if self.sites.len() > job.params.splitting.local_uses as usize {
            return chop(now, parts, cutter).then_some(SplitKind::Chop);
        }
        let window = (self.sites.len() >= 3).then(|| self.best_window(now, id))??;
        let (start, end) = (self.sites[window.first].start, self.sites[window.last].end);
        for part in parts {
            let labels =
                [(Label::Rest, part.cut_before(job, start)), (Label::Local(false), part.cut_after(job, end - 1))];
            cutter.label(part, labels.into_iter().filter(|_| part.live.start < end), Label::Rest);
        }
        cutter.finish(job).then_some(SplitKind::Window)
    }

    fn best_window(&mut self, now: &Snapshot, id: RangeId) -> Option<Window> {
        let value = now.ranges[id].value;
        self.fixed.clear();
        self.fixed
            .extend(self.sites.windows(2).map(|pair| now.fixed_in(value, Interval::new(pair[0].start, pair[1].end))));
        self.find_live(now.ranges.segments(id));
        let (superclass, factor) = (now.superclass(id), formula_factor(now, id));
        self.find_ceilings(now.job, factor);
        let hopeless = self.fixed.iter().fold(!RegSet::NONE, |all, &fixed| all & fixed);
        let hysteresis = now.job.params.splitting.hysteresis as f32;
        let mut best: Option<Window> = None;
        for colour in (now.ranges[id].allowed & !hopeless).iter() {
            // Most registers have no gap that could be part of a better window, and their first occupants show it.
            let margin = best.map_or(0.0, |best| best.margin * hysteresis);
            let can_win = |gap: usize| {
                let limit = self.ceilings[gap] - margin;
                limit >= 0.0 && self.heaviest_in(now, superclass, colour, gap, limit) <= limit
            };
            if (0..self.ceilings.len()).any(can_win) {
                self.heaviest.clear();
                for gap in 0..self.ceilings.len() {
                    self.heaviest.push(self.heaviest_in(now, superclass, colour, gap, self.ceilings[gap]));
                }
                self.slide(now.job, factor, now.ranges[id].summary.stage == Stage::Split2, &mut best);
            }
        }
        best
    }

    fn find_live(&mut self, segments: &[Interval]) {
        self.live.clear();
        self.live.extend(self.sites.windows(2).map(|pair| {
            let (start, end) = (pair[0].start, pair[1].end);
            let later = segments[segments.partition_point(|each| each.end <= start)..].iter();
            let inside = later.take_while(|each| each.start < end);
            inside.map(|each| Interval::new(each.start.max(start), each.end.min(end))).collect()
        }));
    }

    /// The estimated weight of a piece with the sites `first..=last`.
    #[inline]
    fn estimate(&self, job: &Job, frequency: f32, first: usize, last: usize) -> f32 {
        let split_copies = usize::from(first > 0) + usize::from(last + 1 < self.sites.len());
        let points = self.sites[last].start - self.sites[first].start + 2 * split_copies as u32;
        density(job, frequency * (last - first + 1 + split_copies) as f32, points as f32)
    }

    fn find_ceilings(&mut self, job: &Job, factor: f32) {
        let (gaps, frequency) = (self.sites.len() - 1, job.frequency_at(self.sites[0].start));
        self.ceilings.clear();
        self.ceilings.resize(gaps, 0.0);
        for first in 0..gaps {
            let mut most = 0.0;
            // A window is never the whole range.
            for last in (first + 1..gaps + usize::from(first > 0)).rev() {
                most = larger(most, factor * self.estimate(job, frequency, first, last));
                self.ceilings[last - 1] = larger(self.ceilings[last - 1], most);
            }
        }
    }

    /// The weight of the heaviest occupant of `colour` around one gap, or of the first that is above `limit`.
    #[inline(always)]
    fn heaviest_in(&self, now: &Snapshot, superclass: &Superclass, colour: Colour, gap: usize, limit: f32) -> f32 {
        if self.fixed[gap].contains(colour) {
            return UNSPILLABLE;
        }
        let mut heaviest = 0.0;
        _ = self.live[gap].iter().try_for_each(|&within| {
            now.each_holder(superclass.bank, superclass.mask(colour), within, &mut |occupant| {
                let weight = now.view(occupant).weight();
                heaviest = larger(heaviest, weight);
                if heaviest > limit { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
            })
        });
        heaviest
    }

    /// Grows a window to the right while it could evict what is in its way, and otherwise shrinks it from the left.
    fn slide(&self, job: &Job, factor: f32, must_shrink: bool, best: &mut Option<Window>) {
        let (gaps, hysteresis) = (self.heaviest.len(), job.params.splitting.hysteresis as f32);
        let frequency = job.frequency_at(self.sites[0].start);
        let (mut first, mut last, mut obstacle) = (0, 1, self.heaviest[0]);
        while first > 0 || last < gaps {
            let split_copies = usize::from(first > 0) + usize::from(last < gaps);
            let weight = factor * self.estimate(job, frequency, first, last);
            let viable = (!must_shrink || last - first + split_copies < gaps) && weight * hysteresis >= obstacle;
            if viable && weight - obstacle > best.map_or(0.0, |best| best.margin * hysteresis) {
                *best = Some(Window { first, last, margin: weight - obstacle });
            }
            if !viable {
                first += 1;
                obstacle = self.heaviest[first..last].iter().fold(0.0, |most, &each| larger(most, each));
                if first < last {
                    continue;
                }
            }
            let Some(&next) = self.heaviest.get(last) else { break };
            (last, obstacle) = (last + 1, larger(obstacle, next));
        }
    }
}

/// [`f32::max`] takes several instructions more, to allow for a first argument that is NaN.
#[inline]
fn larger(known: f32, new: f32) -> f32 {
    if new > known { new } else { known }
}

/// Plans to cut a very long range into parts of half the limit.
fn chop(now: &Snapshot, parts: &[BlockPart], cutter: &mut Cutter) -> bool {
    let step = now.job.params.splitting.local_uses as usize / 2;
    for part in parts {
        let sites = now.ranges.site_lists[part.sites.range()].iter().step_by(step).skip(1);
        let ends = sites.map(|&site| part.cut_before(now.job, now.ranges.sites[site].interval.start));
        cutter.label(part, [false, true].map(Label::Local).into_iter().cycle().zip(ends), Label::Rest);
    }
    cutter.finish(now.job)
}

/// What `weight.formula` made of the weight of `id`, as a factor. It brings estimates for its pieces to the same scale.
fn formula_factor(now: &Snapshot, id: RangeId) -> f32 {
    let factor = now.job.params.weight.formula.get().map(|_| now.view(id).weight() / weight::built_in(now, id));
    factor.filter(|factor| factor.is_finite()).unwrap_or(1.0)
}
