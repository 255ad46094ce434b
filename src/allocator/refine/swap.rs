//! Exchanges two registers among a group of values, so that more wishes come true.
//!
//! The group grows until it holds everything that is in the way in either register: a Kempe chain.
//! A value changes both registers everywhere at once, so its own route costs what it did.

use std::ops::ControlFlow;

use super::bench::Bench;
use super::colour::most_wanted;
use super::wishes::{self, Wish};
use crate::allocator::job::Job;
use crate::allocator::legacy::ranges::{Partner, RangeId};
use crate::allocator::legacy::state::State;
use crate::allocator::registers::{Colour, RegSet};
use crate::allocator::trace::Event;
use crate::ir::Value;

/// The most values that one exchange may move.
const LARGEST_GROUP: usize = 24;
/// A group may be this many times as big as its seed, plus a fixed size, which keeps the total work linear.
const GROWTH: usize = 8;
const FREE_SIZE: usize = 128;
/// How many registers are tried for one range.
const ATTEMPTS: usize = 8;

/// The move and its buffers.
#[derive(Debug, Default)]
pub(super) struct Swap {
    wishes: Vec<Wish>,
    group: Vec<Value>,
    /// The ranges that would move, each with its other register.
    moves: Vec<(RangeId, Colour)>,
    own: Vec<RangeId>,
}

impl Swap {
    /// Tries to move each range of `value` to a register that its uses wish for by more than `least`.
    pub fn run(&mut self, job: &Job, state: &mut State, bench: &mut Bench, value: Value, least: f32) {
        self.own.clear();
        self.own.extend(state.ranges_of(value).filter(|&id| state.range(id).pick.is_some()));
        for turn in 0..self.own.len() {
            let id = self.own[turn];
            let Some(pick) = state.range(id).pick else { continue };
            self.wishes.clear();
            for number in
                job.liveness.use_span(value).range().filter(|&number| state.ranges.sites[number].range == Some(id))
            {
                wishes::of_use(job, state, value, number, |wish| self.wishes.push(wish));
            }
            let denied = |wish: &&Wish| !wish.set.contains(pick);
            if self.wishes.iter().filter(denied).map(|wish| wish.gain).sum::<f32>() <= least {
                continue;
            }
            let mut untried = bench.usable(state, value) & state.attainable(id) & !RegSet::single(pick);
            for _ in 0..ATTEMPTS {
                let (best, gain) = most_wanted(self.wishes.iter().filter(denied).copied(), untried);
                let Some(other) = best.first().filter(|_| gain > least) else { break };
                untried &= !RegSet::single(other);
                if [false, true].into_iter().any(|with_copies| self.exchange(job, state, bench, id, other, with_copies))
                {
                    break;
                }
            }
        }
    }

    fn exchange(
        &mut self,
        job: &Job,
        state: &mut State,
        bench: &mut Bench,
        seed: RangeId,
        other: Colour,
        with_copies: bool,
    ) -> bool {
        let alone = self.group.len();
        if !self.gather(job, state, seed, other, with_copies) || (with_copies && self.group.len() == alone) {
            return false;
        }
        let before = self.cost(job, state);
        self.flip(state);
        let gain = before - self.cost(job, state);
        self.flip(state);
        if gain < bench.noise {
            return false;
        }
        self.moves.iter().for_each(|&(id, _)| _ = state.unassign(id));
        self.moves.iter().for_each(|&(id, pick)| state.assign(id, pick));
        state.record(|_| Event::Improve {
            step: "swap",
            values: self.group.iter().map(|value| value.0).collect(),
            gain: gain as f32,
        });
        true
    }

    /// Collects the chain. False if it is too long or a member cannot take its other register.
    fn gather(&mut self, job: &Job, state: &State, seed: RangeId, other: Colour, with_copies: bool) -> bool {
        let (superclass, range) = (state.superclass(seed), state.range(seed));
        let masks = [range.pick.map_or(0, |pick| superclass.mask(pick)), superclass.mask(other)];
        self.group.clear();
        self.group.push(range.value);
        self.moves.clear();
        let size = |value: Value| {
            let points: u32 =
                job.liveness.intervals(value).iter().take(4 * FREE_SIZE).map(|live| live.points() + 32).sum();
            job.liveness.uses(value).len() + points as usize / 32
        };
        let mut room = FREE_SIZE + GROWTH * size(range.value);
        let mut done = 0;
        while let Some(&value) = self.group.get(done) {
            done += 1;
            let superclass = state.superclass_of(value);
            let [Some(a), Some(b)] = masks.map(|mask| superclass.counterpart(mask)) else { return false };
            let Some(left) = room.checked_sub(size(value)).filter(|_| a != b && done <= LARGEST_GROUP) else {
                return false;
            };
            room = left;
            let exchanged = |pick| [(a, b), (b, a)].into_iter().find(|pair| Some(pair.0) == pick).map(|pair| pair.1);
            let mut join = |member: Value| {
                if self.group.len() <= LARGEST_GROUP && !self.group.contains(&member) {
                    self.group.push(member);
                }
            };
            for site in &state.ranges.sites[job.liveness.use_span(value).range()] {
                let pick = site.range.and_then(|id| state.range(id).pick);
                let Some(to) = exchanged(pick) else { continue };
                if !site.allowed.contains(to) {
                    return false;
                }
                if let Partner::Site(partner) = site.partner
                    && with_copies
                    && state.wanted(job, state.values[value.index()].superclass, site) == pick
                {
                    state.ranges.sites[partner].range.into_iter().for_each(|id| join(state.range(id).value));
                }
            }
            for id in state.ranges_of(value) {
                let Some(to) = exchanged(state.range(id).pick) else { continue };
                if !state.attainable(id).contains(to) {
                    return false;
                }
                self.moves.push((id, to));
                // What is in the way must leave as a whole: a register that only overlaps the pair cannot.
                let stuck = state.each_occupant(id, to, |occupant| {
                    join(state.range(occupant).value);
                    if state.range(occupant).pick == state.superclass(occupant).counterpart(masks[usize::from(to == b)])
                    {
                        ControlFlow::Continue(())
                    } else {
                        ControlFlow::Break(())
                    }
                });
                if stuck.is_break() {
                    return false;
                }
            }
        }
        true
    }

    /// The group's cost in denied wishes. Each member's uses are hidden once counted, so shared instructions count once.
    fn cost(&mut self, job: &Job, state: &mut State) -> f64 {
        let mut hidden = smallvec::SmallVec::<[Option<RangeId>; 128]>::new();
        let mut total = 0.0;
        for &value in &self.group {
            total += f64::from(wishes::cost(job, state, value));
            hidden.extend(
                state.ranges.sites[job.liveness.use_span(value).range()].iter_mut().map(|site| site.range.take()),
            );
        }
        let uses = self.group.iter().flat_map(|&value| job.liveness.use_span(value).range());
        uses.zip(hidden).for_each(|(number, range)| state.ranges.sites[number].range = range);
        total
    }

    /// Exchanges the picks on paper, without touching the occupancy.
    fn flip(&mut self, state: &mut State) {
        for (id, pick) in &mut self.moves {
            *pick = state.ranges.list[*id].pick.replace(*pick).unwrap_or(*pick);
        }
    }
}
