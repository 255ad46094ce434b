//! Splits a one-block range around the run of uses that is most sure to win a register.

use std::ops::ControlFlow;

use super::blocks::BlockPart;
use super::cutter::{Cutter, Label, SplitKind};
use crate::allocator::assign::ranges::RangeId;
use crate::allocator::assign::snapshot::Snapshot;
use crate::allocator::assign::weight::{self, density};
use crate::allocator::job::Job;
use crate::allocator::policy::view::{Stage, UNSPILLABLE};
use crate::allocator::registers::{Colour, RegSet};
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
    /// For each pair of neighbouring sites, the registers that the input fixes between them.
    fixed: Vec<RegSet>,
    /// For each such pair, a weight that no window around it can exceed.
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
        let factor = formula_factor(now, id);
        let most = now.job.frequency_at(self.sites[0].start) * (self.sites.len() + 1) as f32;
        self.ceilings.clear();
        self.ceilings.extend(
            self.sites.windows(2).map(|pair| factor * density(now.job, most, (pair[1].start - pair[0].start) as f32)),
        );
        let hopeless = self.fixed.iter().fold(!RegSet::NONE, |all, &fixed| all & fixed);
        let mut best = None;

        for colour in (now.ranges[id].allowed & !hopeless).iter() {
            self.weigh_gaps(now, id, colour);
            if self.heaviest.iter().zip(&self.ceilings).any(|(heaviest, ceiling)| heaviest <= ceiling) {
                self.slide(now.job, factor, now.ranges[id].summary.stage == Stage::Split2, &mut best);
            }
        }
        best
    }

    fn weigh_gaps(&mut self, now: &Snapshot, id: RangeId, colour: Colour) {
        let (superclass, segments) = (now.superclass(id), now.ranges.segments(id));
        self.heaviest.clear();
        let mut first = 0;
        for ((pair, fixed), &ceiling) in self.sites.windows(2).zip(&self.fixed).zip(&self.ceilings) {
            first += segments[first..].iter().take_while(|segment| segment.end <= pair[0].start).count();
            let mut heaviest = if fixed.contains(colour) { UNSPILLABLE } else { 0.0 };
            let mut overlapping = segments[first..].iter().take_while(|segment| segment.start < pair[1].end);
            while let Some(segment) = overlapping.next().filter(|_| heaviest <= ceiling) {
                let within = Interval::new(segment.start.max(pair[0].start), segment.end.min(pair[1].end));
                _ = now.each_holder(superclass.bank, superclass.mask(colour), within, &mut |occupant| {
                    heaviest = now.view(occupant).weight().max(heaviest);
                    if heaviest > ceiling { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
                });
            }
            self.heaviest.push(heaviest);
        }
    }

    /// Grows a window to the right while it could evict what is in its way, and otherwise shrinks it from the left.
    fn slide(&self, job: &Job, factor: f32, must_shrink: bool, best: &mut Option<Window>) {
        let (gaps, hysteresis) = (self.heaviest.len(), job.params.splitting.hysteresis as f32);
        let frequency = job.frequency_at(self.sites[0].start);
        let (mut first, mut last, mut obstacle) = (0, 1, self.heaviest[0]);
        while first > 0 || last < gaps {
            let split_copies = usize::from(first > 0) + usize::from(last < gaps);
            let points = self.sites[last].start - self.sites[first].start + 2 * split_copies as u32;
            let weight = factor * density(job, frequency * (last - first + 1 + split_copies) as f32, points as f32);
            let viable = (!must_shrink || last - first + split_copies < gaps) && weight * hysteresis >= obstacle;
            if viable && weight - obstacle > best.map_or(0.0, |best| best.margin * hysteresis) {
                *best = Some(Window { first, last, margin: weight - obstacle });
            }
            if !viable {
                first += 1;
                obstacle = self.heaviest[first..last].iter().fold(0.0, |most, &each| each.max(most));
                if first < last {
                    continue;
                }
            }
            let Some(&next) = self.heaviest.get(last) else { break };
            (last, obstacle) = (last + 1, obstacle.max(next));
        }
    }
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
