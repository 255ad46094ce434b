//! Splits a one-block range around the run of uses that is most sure to win a register.

use std::ops::ControlFlow;

use super::cutter::{Cutter, Label};
use super::visits::Visit;
use crate::allocator::assign::ranges::{RangeId, Stage, UNSPILLABLE};
use crate::allocator::assign::state::State;
use crate::allocator::assign::weight::{density, formula_factor};
use crate::allocator::job::Job;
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
    pub fn split(&mut self, job: &Job, state: &mut State, id: RangeId, visits: &[Visit], cutter: &mut Cutter) -> bool {
        self.sites.clear();
        self.sites.extend(state.ranges.sites_of(id).map(|site| site.interval));
        let count = self.sites.len();
        if count > job.params.splitting.local_uses as usize {
            return self.chop(job, state, id, visits, cutter);
        }
        let Some(window) = (count >= 3).then(|| self.best_window(job, state, id)).flatten() else { return false };
        let (start, end) = (self.sites[window.first].start, self.sites[window.last].end);
        for visit in visits {
            let parts =
                [(Label::Rest, visit.cut_before(job, start)), (Label::Local(false), visit.cut_after(job, end - 1))];
            cutter.paint(visit, parts.into_iter().filter(|_| visit.live.start < end), Label::Rest);
        }
        let repeated = state.range(id).stage == Stage::Split2;
        cutter.finish(job, state, id, "local", |piece| match (piece.sites < count, repeated) {
            (true, _) => Stage::Assign,
            (false, false) => Stage::Split2,
            (false, true) => Stage::Spill,
        })
    }

    /// Cuts a very long range into parts of half the limit.
    fn chop(&self, job: &Job, state: &mut State, id: RangeId, visits: &[Visit], cutter: &mut Cutter) -> bool {
        let step = job.params.splitting.local_uses as usize / 2;
        for visit in visits {
            let sites = state.ranges.site_lists[visit.sites.range()].iter().step_by(step).skip(1);
            let ends = sites.map(|&site| visit.cut_before(job, state.ranges.sites[site].interval.start));
            cutter.paint(visit, [false, true].map(Label::Local).into_iter().cycle().zip(ends), Label::Rest);
        }
        cutter.finish(job, state, id, "local", |piece| {
            if piece.sites < self.sites.len() { Stage::Assign } else { Stage::Spill }
        })
    }

    fn best_window(&mut self, job: &Job, state: &State, id: RangeId) -> Option<Window> {
        let value = state.range(id).value;
        self.fixed.clear();
        self.fixed
            .extend(self.sites.windows(2).map(|pair| state.fixed_in(value, Interval::new(pair[0].start, pair[1].end))));
        let factor = formula_factor(job, state, id);
        let most = job.frequency_at(self.sites[0].start) * (self.sites.len() + 1) as f32;
        self.ceilings.clear();
        self.ceilings
            .extend(self.sites.windows(2).map(|pair| factor * density(job, most, pair[1].start - pair[0].start)));
        let hopeless = self.fixed.iter().fold(!RegSet::NONE, |all, &fixed| all & fixed);
        let mut best = None;

        for colour in (state.range(id).allowed & !hopeless).iter() {
            self.weigh_gaps(state, id, colour);
            if self.heaviest.iter().zip(&self.ceilings).any(|(heaviest, ceiling)| heaviest <= ceiling) {
                self.slide(job, factor, state.range(id).stage == Stage::Split2, &mut best);
            }
        }
        best
    }

    fn weigh_gaps(&mut self, state: &State, id: RangeId, colour: Colour) {
        let (superclass, segments) = (state.superclass(id), state.ranges.segments(id));
        self.heaviest.clear();
        let mut first = 0;
        for ((pair, fixed), &ceiling) in self.sites.windows(2).zip(&self.fixed).zip(&self.ceilings) {
            first += segments[first..].iter().take_while(|segment| segment.end <= pair[0].start).count();
            let mut heaviest = if fixed.contains(colour) { UNSPILLABLE } else { 0.0 };
            let mut overlapping = segments[first..].iter().take_while(|segment| segment.start < pair[1].end);
            while let Some(segment) = overlapping.next().filter(|_| heaviest <= ceiling) {
                let within = Interval::new(segment.start.max(pair[0].start), segment.end.min(pair[1].end));
                _ = state.each_holder(superclass.bank, superclass.mask(colour), within, &mut |occupant| {
                    heaviest = state.range(occupant).weight.max(heaviest);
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
            let joints = usize::from(first > 0) + usize::from(last < gaps);
            let points = self.sites[last].start - self.sites[first].start + 2 * joints as u32;
            let weight = factor * density(job, frequency * (last - first + 1 + joints) as f32, points);
            let viable = (!must_shrink || last - first + joints < gaps) && weight * hysteresis >= obstacle;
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
