//! Region splitting: solves a placement network per register, and cuts along the cheapest.

use smallvec::SmallVec;

use super::blocks::BlockPart;
use super::cutter::{Cutter, Label};
use super::growth::{Grower, Region};
use super::isolate::label_uses;
use crate::allocator::assign::hints::Hint;
use crate::allocator::assign::ranges::RangeId;
use crate::allocator::assign::snapshot::Snapshot;
use crate::allocator::outcome::Stats;
use crate::allocator::policy::placement::{Audit, Network, Preference, Solver};
use crate::allocator::policy::plugin::Plugin;
use crate::allocator::registers::{RegSet, Superclass};
use crate::allocator::trace::{self, Event, Recorder};
use crate::analysis::{Bundle, Interval};
use crate::ir::{Block, Frequency};

/// The pass and its buffers.
#[derive(Default)]
pub(super) struct RegionSplitter {
    solver: Option<(Plugin<dyn Solver>, Box<dyn Network>)>,
    prepared: bool,
    grower: Grower,
    trial: Region,
    /// The winner and the compact region; each counts only if it has bundles.
    best: Region,
    compact: Region,
    labels: Vec<Label>,
}

impl RegionSplitter {
    pub fn start(&mut self) {
        self.prepared = false;
        (self.grower.networks, self.grower.updates, self.grower.audit) = (0, 0, Audit::default());
    }

    pub fn report(&self, stats: &mut Stats) {
        (stats.networks, stats.network_updates, stats.audit) =
            (self.grower.networks, self.grower.updates, self.grower.audit);
    }

    /// Starts on a range.
    pub fn load(&mut self, now: &Snapshot, id: RangeId, parts: &[BlockPart]) {
        if !std::mem::replace(&mut self.prepared, true) {
            let solver = now.job.params.placement.solver;
            self.solver.take_if(|known| known.0 != solver);
            self.grower.prepare(now.job);
            self.solver.get_or_insert_with(|| (solver, solver.network())).1.prepare(&self.grower.context(now.job));
            self.labels.resize(self.labels.len().max(now.job.analyses.bundles.count()), Label::Rest);
        }
        self.grower.load(now, id, parts);
        self.best.bundles.clear();
        self.compact.bundles.clear();
    }

    /// The frequency of something that runs `times` for each entry.
    pub fn executions(&self, times: f64) -> Frequency {
        Frequency((self.grower.frequencies[Block::ENTRY.index()].0 as f64 * times) as u64)
    }

    /// One spill or reload for each part with uses, and both where it is changed in passing.
    pub fn spill_cost(&self, parts: &[BlockPart]) -> Frequency {
        let copies = |part: &BlockPart| 1 + u64::from(part.live_in && part.live_out && part.redefined);
        parts
            .iter()
            .filter(|part| part.has_sites())
            .map(|part| self.grower.costs[part.block.index()] * copies(part))
            .sum()
    }

    /// Whether there is a compact region.
    pub fn find_compact(&mut self, now: &Snapshot, id: RangeId) -> bool {
        let Some((_, network)) = &mut self.solver else { return false };
        self.compact.group = RegSet::NONE;
        let found = self.grower.has_through() && self.grower.grow(now, id, network.as_mut(), &mut self.compact);
        if !found {
            self.compact.bundles.clear();
        }
        found
    }

    /// Whether any register of `among` has a region that costs less than `bar`.
    ///
    /// The caller-saved registers mostly meet the same calls, so they are first tried as one register
    /// that is free wherever any of them is. None can do better than that, and often one does as well.
    pub fn find_best(
        &mut self,
        now: &Snapshot,
        id: RangeId,
        (hinted, among): (&[Hint], RegSet),
        mut bar: Frequency,
    ) -> bool {
        let others = hinted.iter().fold(among, |others, hint| others & !RegSet::single(hint.colour));
        let saved = now.superclass(id).saved;
        let mut groups: SmallVec<[(RegSet, Frequency); 32]> = SmallVec::new();
        let singles = hinted.iter().map(|hint| RegSet::single(hint.colour) & among);
        groups.extend(
            singles
                .chain([others & !saved])
                .chain((others & saved).iter().map(RegSet::single))
                .map(|group| (group, Frequency::ZERO)),
        );
        groups.reverse();
        while let Some((group, least)) = groups.pop() {
            let solved = (!group.is_empty() && least < bar).then(|| self.solve(now, id, group, bar)).flatten();
            let Some((cost, as_good)) = solved.filter(|solved| solved.0 < bar) else { continue };
            if let Some(colour) = as_good.first() {
                (bar, self.trial.group) = (cost, RegSet::single(colour));
                std::mem::swap(&mut self.best, &mut self.trial);
            } else {
                let earlier = group.iter().take(group.len() as usize / 2).collect::<RegSet>();
                groups.extend([(group & !earlier, cost), (earlier, cost)]);
            }
        }
        !self.best.bundles.is_empty()
    }

    /// The cost of the region for `group`, and the members for which it costs no more.
    fn solve(&mut self, now: &Snapshot, id: RangeId, group: RegSet, bar: Frequency) -> Option<(Frequency, RegSet)> {
        let Self { grower, trial, labels, .. } = self;
        let frequency = |part: &BlockPart| grower.costs[part.block.index()];
        let mut cost: Frequency =
            grower.used.iter().map(|(part, interference)| frequency(part) * interference.certain_copies(group)).sum();
        trial.group = group;
        if cost >= bar || !grower.grow(now, id, self.solver.as_mut()?.1.as_mut(), trial) {
            return None;
        }
        trial.bundles.iter().for_each(|bundle| labels[bundle.index()] = Label::Region);
        let (mut as_good, is_single) = (group, group.len() == 1);
        for (number, term) in trial.terms.iter().enumerate() {
            let has_register = |bundle: Bundle| labels[bundle.index()] == Label::Region;
            let in_register = [has_register(term.bundles[0]), has_register(term.bundles[1])];
            cost += term.cost(in_register);
            if cost >= bar {
                break;
            }
            if !is_single {
                as_good &= !match grower.used.get(number) {
                    Some((_, interference)) => interference.worse_off(group, in_register),
                    None => grower.through(term.block).worse_off(group, in_register),
                };
            }
        }
        trial.bundles.iter().for_each(|bundle| labels[bundle.index()] = Label::Rest);
        Some((cost, as_good))
    }

    /// Labels the range by the regions that were found. False if that leaves it in one piece.
    pub fn plan(&mut self, now: &Snapshot, id: RangeId, parts: &[BlockPart], cutter: &mut Cutter) -> bool {
        for (region, label) in [(&self.compact, Label::Compact), (&self.best, Label::Region)] {
            region.bundles.iter().for_each(|bundle| self.labels[bundle.index()] = label);
        }
        parts.iter().for_each(|part| self.label(now, id, part, cutter));
        self.compact
            .bundles
            .iter()
            .chain(&self.best.bundles)
            .for_each(|bundle| self.labels[bundle.index()] = Label::Rest);
        cutter.finish(now.job)
    }

    /// Adds the networks of the regions that were found to the trace.
    pub fn record(&self, superclass: &Superclass, id: RangeId, recorder: &mut Recorder) {
        for region in [&self.compact, &self.best].into_iter().filter(|region| !region.bundles.is_empty()) {
            recorder.record(|| self.describe(superclass, id, region));
        }
    }

    #[inline(always)]
    fn label(&self, now: &Snapshot, id: RangeId, part: &BlockPart, cutter: &mut Cutter) {
        let [entry, exit] = part.bundles;
        let entry = if part.live_in { self.labels[entry.index()] } else { Label::Rest };
        let exit = if part.live_out { self.labels[exit.index()] } else { Label::Rest };
        let stays = |label| label != Label::Region || self.grower.is_clear(part.block, self.best.group);
        if !part.has_sites() && entry == exit && stays(entry) {
            cutter.label_whole(part, entry);
        } else if (entry, exit) == (Label::Rest, Label::Rest) {
            label_uses(now, id, part, cutter);
        } else {
            self.label_inside(now, id, part, [entry, exit], cutter);
        }
    }

    /// Keeps each border's region as far into the block as its register is free and its uses need.
    fn label_inside(
        &self,
        now: &Snapshot,
        id: RangeId,
        part: &BlockPart,
        [entry, exit]: [Label; 2],
        cutter: &mut Cutter,
    ) {
        let (value, live) = (now.ranges[id].value, part.live);
        let colour = |label| self.best.group.first().filter(|_| label == Label::Region);
        // The borders themselves always keep their label, so that both ends of an edge agree.
        let earliest = if part.live_in { now.job.points.block(part.block).first_gap } else { live.start };
        let latest = if part.live_out { part.last_gap } else { live.end };
        let inside = |point: u32| point.min(latest).max(earliest);
        let first = colour(entry).and_then(|colour| now.first_conflict(value, colour, live));
        let leave = first.map(|point| inside(part.cut_before(now.job, point)));
        let last =
            colour(exit).and_then(|colour| now.last_conflict(value, colour, Interval::new(live.start, live.end)));
        let enter = last.map(|point| inside(part.cut_after(now.job, point)));
        let local = Label::Local(false);
        if exit == Label::Rest {
            let done = inside(if part.has_sites() { part.cut_after(now.job, part.last.end - 1) } else { earliest });
            cutter.label(part, [(entry, leave.map_or(done, |leave| leave.min(done))), (local, done)], exit);
        } else if entry == Label::Rest {
            let needed = inside(if part.has_sites() { part.cut_before(now.job, part.first.start) } else { latest });
            cutter.label(part, [(entry, needed), (local, enter.unwrap_or(needed))], exit);
        } else {
            let leave = leave.unwrap_or(latest);
            cutter.label(part, [(entry, leave), (Label::Rest, enter.unwrap_or(leave))], exit);
        }
    }

    fn describe(&self, superclass: &Superclass, id: RangeId, region: &Region) -> Event {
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
        let reg = region.group.first().map(|colour| superclass.regs[colour].0);
        Event::Network { range: id.0, reg, nodes: nodes.into_values().collect(), links }
    }
}
