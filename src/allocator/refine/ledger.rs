//! Takes values out of the allocation and puts them back, keeping the cost and a way to undo it.

use super::wishes;
use crate::allocator::job::Job;
use crate::allocator::legacy::ranges::{Range, RangeId, Stage};
use crate::allocator::legacy::state::State;
use crate::allocator::registers::{Colour, RegSet};
use crate::allocator::spilling::Route;
use crate::index::Span;
use crate::ir::Value;

#[derive(Clone, Copy, Debug)]
enum Entry {
    Assigned(RangeId),
    Unassigned(RangeId, Colour),
    /// A value was taken out. `sites` is where the ranges of its uses start in the log of those.
    Lifted {
        value: Value,
        newest: Option<RangeId>,
        whole: bool,
        travel: f32,
        sites: usize,
    },
}

/// A callee-saved register that the input does not write.
#[derive(Clone, Copy, Debug)]
pub(super) struct Saved {
    pub bank: usize,
    pub units: u64,
    price: f32,
    is_cheap: bool,
}

impl Saved {
    #[inline]
    pub fn in_use(&self, state: &State) -> bool {
        state.banks[self.bank].touched & self.units != 0
    }
}

/// A state to go back to.
#[derive(Clone, Copy, Debug)]
pub(super) struct Mark {
    entries: usize,
    ranges: usize,
    segments: usize,
    balance: f64,
    saving: f32,
}

/// The running cost and the undo log.
#[derive(Debug, Default)]
pub(super) struct Ledger {
    /// The cost of each value's route.
    pub travel: Vec<f32>,
    balance: f64,
    entries: Vec<Entry>,
    site_ranges: Vec<Option<RangeId>>,
    pub saved: Vec<Saved>,
}

impl Ledger {
    pub fn start(&mut self, job: &Job, state: &State) {
        self.travel.clear();
        self.forget();
        self.saved.clear();
        self.saved.extend(job.machine.callee_saved().iter().filter_map(|&reg| {
            let units = job.target.units(reg);
            let bank = job.target.bank_of(units.iter().next()?).filter(|&bank| state.banks[bank].in_use)?;
            let units = (units.0 >> job.target.banks()[bank].start) as u64;
            let saved =
                Saved { bank, units, price: job.prices.saving(job.machine, reg), is_cheap: job.machine.is_cheap(reg) };
            (state.banks[bank].written_by_input & units == 0).then_some(saved)
        }));
    }

    /// Makes all changes so far final.
    pub fn forget(&mut self) {
        self.entries.clear();
        self.site_ranges.clear();
        self.balance = 0.0;
    }

    /// What saving the registers that are in use costs.
    pub fn saving(&self, job: &Job, state: &State) -> f32 {
        let in_use = self.saved.iter().filter(|saved| saved.in_use(state));
        let (sum, all_cheap) =
            in_use.fold((0.0, true), |(sum, cheap), saved| (sum + saved.price, cheap && saved.is_cheap));
        if all_cheap { sum } else { sum + job.prices.first_costly_saving() }
    }

    /// The most that giving up `saved` can gain.
    pub fn at_stake(job: &Job, saved: &Saved) -> f32 {
        saved.price + if saved.is_cheap { 0.0 } else { job.prices.first_costly_saving() }
    }

    pub fn mark(&self, job: &Job, state: &State) -> Mark {
        let (ranges, segments) = (state.ranges.list.len(), state.ranges.segment_lists.len());
        Mark { entries: self.entries.len(), ranges, segments, balance: self.balance, saving: self.saving(job, state) }
    }

    /// By how much the cost has fallen since `mark`. Values that are out count as free.
    pub fn gain(&self, job: &Job, state: &State, mark: &Mark) -> f64 {
        mark.balance - self.balance + f64::from(mark.saving - self.saving(job, state))
    }

    /// The values that were taken out since `mark`.
    pub fn lifted(&self, mark: &Mark) -> impl Iterator<Item = Value> {
        self.entries[mark.entries..]
            .iter()
            .filter_map(|entry| if let Entry::Lifted { value, .. } = entry { Some(*value) } else { None })
    }

    /// Takes `value` out of its registers.
    pub fn lift(&mut self, job: &Job, state: &mut State, value: Value) {
        let travel = self.travel[value.index()];
        self.balance -= f64::from(travel) + f64::from(wishes::cost(job, state, value));
        let known = &mut state.values[value.index()];
        let (newest, whole) = (known.newest.take(), known.whole);
        self.entries.push(Entry::Lifted { value, newest, whole, travel, sites: self.site_ranges.len() });
        self.site_ranges
            .extend(state.ranges.sites[job.liveness.use_span(value).range()].iter_mut().map(|site| site.range.take()));
        let mut next = newest;
        while let Some(id) = next {
            self.entries.extend(state.unassign(id).map(|pick| Entry::Unassigned(id, pick)));
            next = state.range(id).older;
        }
    }

    /// Puts `value` back along `route`, which costs `travel`, with one range for each register.
    pub fn settle(&mut self, job: &Job, state: &mut State, value: Value, route: &Route, travel: f32) {
        let picks =
            route.runs.iter().filter_map(|run| run.pick).fold(RegSet::NONE, |set, pick| set | RegSet::single(pick));
        for pick in picks.iter() {
            let (id, ranges) = (RangeId::new(state.ranges.list.len()), &mut state.ranges);
            let first = ranges.segment_lists.len();
            for run in route.runs.iter().filter(|run| run.pick == Some(pick)) {
                match ranges.segment_lists[first..].last_mut() {
                    Some(last) if last.end == run.interval.start => last.end = run.interval.end,
                    _ => ranges.segment_lists.push(run.interval),
                }
                ranges.sites[run.uses.range()].iter_mut().for_each(|site| site.range = Some(id));
            }
            let segments = Span::new(first, ranges.segment_lists.len());
            let older = state.values[value.index()].newest.replace(id);
            let range = Range::new(
                value,
                state.values[value.index()].superclass,
                Stage::Done,
                state.superclass_of(value).all,
                segments,
                Span::default(),
            );
            state.ranges.list.push(Range { older, ..range });
            state.assign(id, pick);
            self.entries.push(Entry::Assigned(id));
        }
        state.values[value.index()].whole = picks.len() == 1 && route.runs.iter().all(|run| run.pick.is_some());
        self.travel[value.index()] = travel;
        self.balance += f64::from(travel) + f64::from(wishes::cost(job, state, value));
    }

    /// Undoes everything since `mark`.
    pub fn roll_back(&mut self, job: &Job, state: &mut State, mark: &Mark) {
        for entry in self.entries.drain(mark.entries..).rev() {
            match entry {
                Entry::Assigned(id) => _ = state.unassign(id),
                Entry::Unassigned(id, pick) => state.assign(id, pick),
                Entry::Lifted { value, newest, whole, travel, sites } => {
                    let known = &mut state.values[value.index()];
                    (known.newest, known.whole, self.travel[value.index()]) = (newest, whole, travel);
                    let own = &mut state.ranges.sites[job.liveness.use_span(value).range()];
                    own.iter_mut().zip(self.site_ranges.drain(sites..)).for_each(|(site, range)| site.range = range);
                }
            }
        }
        state.ranges.list.truncate(mark.ranges);
        state.ranges.segment_lists.truncate(mark.segments);
        self.balance = mark.balance;
    }
}
