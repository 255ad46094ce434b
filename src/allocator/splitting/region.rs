//! Region splitting: solves a placement network per register, and cuts along the cheapest.

use super::cutter::{Cutter, Label};
use super::growth::{Ground, Region};
use super::isolate::paint_uses;
use super::visits::Visit;
use crate::allocator::job::Job;
use crate::allocator::outcome::Consulted;
use crate::allocator::placement::{Network, Preference, Solver, Term};
use crate::allocator::plugin::Plugin;
use crate::allocator::ranges::{RangeId, Stage};
use crate::allocator::registers::Pick;
use crate::allocator::state::State;
use crate::allocator::trace::{self, Event};
use crate::analysis::{Bundle, Interval};
use crate::ir::{Block, Frequency};

/// The pass and its buffers.
#[derive(Default)]
pub(super) struct RegionSplitter {
    solver: Option<(Plugin<dyn Solver>, Box<dyn Network>)>,
    pub prepared: bool,
    ground: Ground,
    trial: Region,
    /// The winner and the compact region; each counts only if it has bundles.
    best: Region,
    compact: Region,
    labels: Vec<Label>,
}

impl RegionSplitter {
    /// Starts on a range.
    pub fn load(&mut self, job: &Job, state: &mut State, id: RangeId, visits: &[Visit]) {
        state.consulted |= Consulted::PLACEMENT;
        if !std::mem::replace(&mut self.prepared, true) {
            let solver = job.params.placement.solver;
            self.solver.take_if(|known| known.0 != solver);
            self.ground.prepare(job);
            self.solver.get_or_insert_with(|| (solver, solver.network())).1.prepare(&self.ground.terrain(job));
            self.labels.resize(self.labels.len().max(job.analyses.bundles.count()), Label::Rest);
        }
        self.ground.load(job, state, id, visits);
        self.best.bundles.clear();
        self.compact.bundles.clear();
    }

    /// The frequency of something that runs `times` for each entry.
    pub fn executions(&self, times: f64) -> Frequency {
        Frequency((self.ground.frequencies[Block::ENTRY.index()].0 as f64 * times) as u64)
    }

    /// One spill or reload for each visit with uses, and both where it is changed in passing.
    pub fn spill_cost(&self, visits: &[Visit]) -> Frequency {
        let copies = |visit: &Visit| 1 + u64::from(visit.live_in && visit.live_out && visit.redefined);
        visits
            .iter()
            .filter(|visit| visit.has_sites())
            .map(|visit| self.ground.frequencies[visit.block.index()] * copies(visit))
            .sum()
    }

    /// Whether there is a compact region.
    pub fn find_compact(&mut self, job: &Job, state: &mut State, id: RangeId) -> bool {
        let Some((_, network)) = &mut self.solver else { return false };
        self.compact.pick = None;
        let found = self.ground.has_through() && self.ground.grow(job, state, id, network.as_mut(), &mut self.compact);
        if !found {
            self.compact.bundles.clear();
        }
        found
    }

    /// Whether any of `picks` has a region that costs less than `bar`.
    pub fn find_best(
        &mut self,
        job: &Job,
        state: &mut State,
        id: RangeId,
        picks: impl Iterator<Item = Pick>,
        mut bar: Frequency,
    ) -> bool {
        let Some((_, network)) = &mut self.solver else { return false };
        for pick in picks {
            let frequency = |visit: &Visit| self.ground.frequencies[visit.block.index()];
            let certain: Frequency =
                self.ground.used.iter().map(|(visit, survey)| frequency(visit) * survey.certain_copies(pick)).sum();
            self.trial.pick = Some(pick);
            if certain >= bar || !self.ground.grow(job, state, id, network.as_mut(), &mut self.trial) {
                continue;
            }
            let (used, through) = self.trial.terms.split_at(self.ground.used.len());
            let copies = used.iter().map(|term| (term, at_uses(term, network.as_ref())));
            let copies = copies.chain(through.iter().map(|term| (term, in_passing(term, network.as_ref()))));
            let cost = copies
                .map(|(term, count)| count.map_or(Frequency::MAX, |count| term.weight * count))
                .sum::<Frequency>()
                + certain;
            if cost < bar {
                bar = cost;
                std::mem::swap(&mut self.best, &mut self.trial);
            }
        }
        !self.best.bundles.is_empty()
    }

    /// Cuts the range along the regions that were found.
    pub fn cut(
        &mut self,
        job: &Job,
        state: &mut State,
        id: RangeId,
        visits: &[Visit],
        cutter: &mut Cutter,
        kind: &'static str,
    ) -> bool {
        for (region, label) in [(&self.compact, Label::Compact), (&self.best, Label::Region)] {
            region.bundles.iter().for_each(|bundle| self.labels[bundle.index()] = label);
            if !region.bundles.is_empty() {
                state.record(|state| self.describe(state, id, region));
            }
        }
        visits.iter().for_each(|visit| self.paint(job, state, id, visit, cutter));
        self.compact
            .bundles
            .iter()
            .chain(&self.best.bundles)
            .for_each(|bundle| self.labels[bundle.index()] = Label::Rest);
        cutter.finish(job, state, id, kind, |piece| match piece.label {
            Label::Rest => Stage::Spill,
            Label::Region | Label::Compact if piece.visits >= visits.len() => Stage::Split2,
            _ => Stage::Assign,
        })
    }

    /// Keeps each border's region as far into the block as its register is free and its uses need.
    fn paint(&self, job: &Job, state: &State, id: RangeId, visit: &Visit, cutter: &mut Cutter) {
        let [entry, exit] = job.analyses.bundles.of(visit.block).map(|bundle| self.labels[bundle.index()]);
        let entry = if visit.live_in { entry } else { Label::Rest };
        let exit = if visit.live_out { exit } else { Label::Rest };
        if (entry, exit) == (Label::Rest, Label::Rest) {
            return paint_uses(job, state, id, visit, cutter);
        }
        let (value, live) = (state.range(id).value, visit.live);
        let pick = |label| self.best.pick.filter(|_| label == Label::Region);
        // The borders themselves always keep their label, so that both ends of an edge agree.
        let earliest = if visit.live_in { job.points.block(visit.block).first_gap } else { live.start };
        let latest = if visit.live_out { visit.last_gap } else { live.end };
        let inside = |point: u32| point.min(latest).max(earliest);
        let first = pick(entry).and_then(|pick| state.first_conflict(value, pick, live));
        let leave = first.map(|point| inside(visit.cut_before(job, point)));
        let last = pick(exit).and_then(|pick| state.last_conflict(value, pick, Interval::new(live.start, live.end)));
        let enter = last.map(|point| inside(visit.cut_after(job, point)));
        let local = Label::Local(false);
        if exit == Label::Rest {
            let done = inside(if visit.has_sites() { visit.cut_after(job, visit.last.end - 1) } else { earliest });
            cutter.paint(visit, [(entry, leave.map_or(done, |leave| leave.min(done))), (local, done)], exit);
        } else if entry == Label::Rest {
            let needed = inside(if visit.has_sites() { visit.cut_before(job, visit.first.start) } else { latest });
            cutter.paint(visit, [(entry, needed), (local, enter.unwrap_or(needed))], exit);
        } else {
            let leave = leave.unwrap_or(latest);
            cutter.paint(visit, [(entry, leave), (Label::Rest, enter.unwrap_or(leave))], exit);
        }
    }

    fn describe(&self, state: &State, id: RangeId, region: &Region) -> Event {
        let entry = self.executions(1.0).0 as f64;
        let mut nodes = std::collections::BTreeMap::new();
        let mut links = Vec::new();
        for term in &region.terms {
            let weight = term.weight.0 as f64 / entry;
            if term.biases.is_none() {
                links.push(trace::Link { block: term.block.0, bundles: term.bundles.map(|bundle| bundle.0), weight });
            }
            for (side, bundle) in term.bundles.into_iter().enumerate() {
                let bias = term.biases.map(|biases| biases[side]);
                if bias == Some(Preference::Indifferent) {
                    continue;
                }
                let blank = |Bundle(bundle)| trace::Node {
                    bundle,
                    register_sum: 0.0,
                    spill_sum: 0.0,
                    must_spill: false,
                    in_register: false,
                };
                let node = nodes.entry(bundle).or_insert_with(|| blank(bundle));
                match bias {
                    Some(Preference::Register) => node.register_sum += weight,
                    Some(Preference::Spill) => node.spill_sum += weight,
                    bias => node.must_spill |= bias.is_some(),
                }
            }
        }
        region
            .bundles
            .iter()
            .for_each(|bundle| nodes.get_mut(bundle).into_iter().for_each(|node| node.in_register = true));
        let reg = region.pick.map(|pick| state.family(id).regs[pick].0);
        Event::Network { range: id.0, reg, nodes: nodes.into_values().collect(), links }
    }
}

/// The copies that a block with uses needs because its borders went against it; `None` if one cannot be had.
#[inline]
fn at_uses(term: &Term, network: &dyn Network) -> Option<u64> {
    let borders = term.bundles.into_iter().zip(term.biases?);
    borders
        .map(|(bundle, bias)| match (bias, network.in_register(bundle)) {
            (Preference::MustSpill, true) => None,
            (Preference::Register, false) | (Preference::Spill, true) => Some(1),
            _ => Some(0),
        })
        .sum()
}

/// The same for a block that the range only passes through.
#[inline]
fn in_passing(term: &Term, network: &dyn Network) -> Option<u64> {
    let [entry, exit] = term.bundles;
    if term.biases.is_some() {
        at_uses(term, network)
    } else {
        Some(u64::from(network.in_register(entry) != network.in_register(exit)))
    }
}
