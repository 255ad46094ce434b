//! Gives registers to the stays of a stretch, by a linear scan.
//!
//! Stays at the two ends keep the registers that they have outside, as far in as those are free. The others are
//! coloured in the order in which they start. One that finds no register for its whole length moves on the way.
//! Fixed registers can leave an instruction short although the count was right. It then takes the register of a value
//! that only passes by.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::{Stay, Stretch};
use crate::allocator::improve::affinity::{self, Affinity, favourites};
use crate::allocator::improve::editor::Editor;
use crate::allocator::lower::{Location, Segment};
use crate::allocator::registers::{Colour, RegSet};
use crate::analysis::interference::timeline::Timeline;
use crate::analysis::{Interval, Point, Use, UseId};

/// How many points ahead the choice among free registers looks.
const HORIZON: Point = 64;

/// The pass and its buffers.
#[derive(Debug, Default)]
pub(super) struct Scan {
    /// The units that are taken within the stretch. The caller fills it with those that no party holds.
    pub taken: Timeline,
    /// The start, the end and the party of each stay that has no register yet.
    waiting: BinaryHeap<Reverse<(Point, Point, u32)>>,
    /// The entries of `coloured` that may reach beyond the scan's position.
    recent: Vec<usize>,
    /// By party and then by point, once the scan is over.
    coloured: Vec<(u32, Segment)>,
    /// By use, for the parties' uses in the stretch. All `None` between calls.
    locations: Vec<Option<Location>>,
    affinities: Vec<Affinity>,
}

impl Scan {
    /// False if some stay finds no register.
    pub fn colour(&mut self, editor: &Editor, stretch: &Stretch, stays: &[Stay]) -> bool {
        self.recent.clear();
        self.locations.resize(self.locations.len().max(editor.problem.job.liveness.all_uses().len()), None);
        stretch.parties.iter().for_each(|party| self.locations[party.uses.range()].fill(Some(Location::Undecided)));
        self.coloured.clear();
        self.waiting.clear();
        let rest: Vec<Stay> = stays.iter().map(|&stay| self.continue_entry(editor, stretch, stay)).collect();
        for stay in rest {
            let rest = self.lead_to_exit(editor, stretch, stay);
            self.enqueue(rest);
        }
        let mut is_complete = true;
        while is_complete && let Some(Reverse((start, end, party))) = self.waiting.pop() {
            is_complete = self.colour_start(editor, stretch, Stay { party, interval: Interval::new(start, end) });
        }
        stretch.parties.iter().for_each(|party| self.locations[party.uses.range()].fill(None));
        self.coloured.retain(|(_, (interval, _))| interval.points() > 0);
        self.coloured.sort_unstable_by_key(|&(party, (interval, _))| (party, interval.start));
        self.coloured.dedup_by(|next, last| {
            let is_joined = (last.0, last.1.0.end, last.1.1) == (next.0, next.1.0.start, next.1.1);
            last.1.0.end = if is_joined { next.1.0.end } else { last.1.0.end };
            is_joined
        });
        is_complete
    }

    /// Where the last scan put `party`, ascending.
    pub fn segments(&self, party: u32) -> impl Iterator<Item = Segment> {
        let own = &self.coloured[self.coloured.partition_point(|each| each.0 < party)..];
        own.iter().take_while(move |each| each.0 == party).map(|each| each.1)
    }

    /// Leaves the start of `stay` in the register that it arrives in. Returns the rest.
    fn continue_entry(&mut self, editor: &Editor, stretch: &Stretch, stay: Stay) -> Stay {
        let entry =
            stretch.parties[stay.party as usize].entry.filter(|_| stay.interval.start == stretch.interval.start);
        let Some(colour) = entry else { return stay };
        let (end, _) = self.reach(editor, stretch, stay, RegSet::single(colour));
        self.take(editor, stretch, stay.party, Interval { end, ..stay.interval }, colour);
        Stay { interval: Interval { start: end, ..stay.interval }, ..stay }
    }

    /// Puts the end of `stay` in the register that it leaves in. Returns the rest.
    fn lead_to_exit(&mut self, editor: &Editor, stretch: &Stretch, stay: Stay) -> Stay {
        let Interval { start: first, end } = stay.interval;
        let Some(colour) = stretch.parties[stay.party as usize].exit.filter(|_| end == stretch.interval.end) else {
            return stay;
        };
        let mut start = end;
        while start > first {
            let step = Interval::new(((start - 1) & !1).max(first), start);
            if !self.free(editor, stretch, stay.party, step).contains(colour) {
                break;
            }
            start = step.start;
        }
        self.take(editor, stretch, stay.party, Interval::new(start, end), colour);
        Stay { interval: Interval::new(first, start), ..stay }
    }

    /// Gives a register to as much of `stay` as one is free for.
    fn colour_start(&mut self, editor: &Editor, stretch: &Stretch, stay: Stay) -> bool {
        let (problem, value) = (editor.problem, stretch.parties[stay.party as usize].value);
        let (end, free) = self.reach(editor, stretch, stay, !RegSet::NONE);
        let interval = Interval { end, ..stay.interval };
        if interval.points() == 0 {
            return match uses_in(editor, stretch, stay.party, stay.interval).next().map(|each| each.1.interval()) {
                Some(next) if next.start == end => {
                    self.make_room(editor, stretch, stay.party, next) && self.colour_start(editor, stretch, stay)
                }
                // It waits in memory for its next use.
                next => {
                    let start = next.map_or(stay.interval.end, |next| next.start);
                    self.enqueue(Stay { interval: Interval { start, ..stay.interval }, ..stay });
                    true
                }
            };
        }
        self.affinities.clear();
        for (_, used) in uses_in(editor, stretch, stay.party, interval) {
            let locate = |_, other: UseId| {
                self.locations.get(other.index()).copied().flatten().unwrap_or(editor.solution().location(other))
            };
            affinity::of_use(problem, value, used, locate, |each| self.affinities.push(each));
        }
        // Those that are needed again soon are of no use to longer stays.
        let mut best = favourites(self.affinities.iter().copied(), free).0;
        for ahead in [4, 16, HORIZON].map(|points| Interval::new(end, (end + points).min(stretch.interval.end))) {
            let tight = best & !self.vacant(editor, stretch, stay.party, ahead);
            best = if tight.is_empty() { best } else { tight };
        }
        let Some(colour) = best.first() else { return false };
        self.take(editor, stretch, stay.party, interval, colour);
        self.enqueue(Stay { interval: Interval { start: end, ..stay.interval }, ..stay });
        true
    }

    /// Frees a register for the use of `party` at `needed`, from the passing value that is read last.
    fn make_room(&mut self, editor: &Editor, stretch: &Stretch, party: u32, needed: Interval) -> bool {
        let (gap, values) = (needed.start & !1, editor.problem.values);
        let superclass_of = |party: u32| values.superclass(stretch.parties[party as usize].value);
        let available = editor.availability(stretch.parties[party as usize].value);
        let suited = available.attainable(needed) & suiting(editor, stretch, party, needed);
        self.recent.retain(|&at| self.coloured[at].1.0.end > gap);
        let passing = self.recent.iter().filter_map(|&at| {
            let (holder, (held, colour)) = self.coloured[at];
            let next = uses_in(editor, stretch, holder, Interval::new(gap, stretch.interval.end)).next();
            let next = next.map_or(Point::MAX, |each| each.1.point);
            let is_suited = !(suited & available.superclass.blocked(superclass_of(holder).mask(colour))).is_empty();
            (held.start <= gap && held.end >= gap + 2 && next > gap && is_suited).then_some((next, at))
        });
        let Some((_, at)) = passing.max() else { return false };
        let (holder, (held, colour)) = self.coloured[at];
        let lost = Interval { start: gap, ..held };
        self.taken.release(lost, superclass_of(holder).mask(colour), &available.occupancy.fixed);
        self.coloured[at].1.0.end = gap;
        self.enqueue(Stay { party: holder, interval: lost });
        true
    }

    /// How far one of the registers `among` can hold `stay`, and those that can.
    fn reach(&self, editor: &Editor, stretch: &Stretch, stay: Stay, mut among: RegSet) -> (Point, RegSet) {
        let throughout = among & self.free(editor, stretch, stay.party, stay.interval);
        if !throughout.is_empty() {
            return (stay.interval.end, throughout);
        }
        let mut end = stay.interval.start;
        loop {
            let step = Interval::new(end, ((end | 1) + 1).min(stay.interval.end));
            let left = among & self.free(editor, stretch, stay.party, step);
            if left.is_empty() || step.points() == 0 {
                return (end, among);
            }
            (end, among) = (step.end, left);
        }
    }

    fn vacant(&self, editor: &Editor, stretch: &Stretch, party: u32, interval: Interval) -> RegSet {
        editor.availability(stretch.parties[party as usize].value).clear_of(&self.taken, interval)
    }

    /// The vacant registers that suit the uses in `interval`.
    fn free(&self, editor: &Editor, stretch: &Stretch, party: u32, interval: Interval) -> RegSet {
        self.vacant(editor, stretch, party, interval) & suiting(editor, stretch, party, interval)
    }

    fn take(&mut self, editor: &Editor, stretch: &Stretch, party: u32, interval: Interval, colour: Colour) {
        if interval.points() > 0 {
            let superclass = editor.problem.values.superclass(stretch.parties[party as usize].value);
            self.taken.take(interval, superclass.mask(colour));
            self.recent.push(self.coloured.len());
            self.coloured.push((party, (interval, colour)));
            uses_in(editor, stretch, party, interval)
                .for_each(|(id, _)| self.locations[id.index()] = Some(Location::Register(colour)));
        }
    }

    fn enqueue(&mut self, Stay { party, interval }: Stay) {
        self.waiting.extend((interval.points() > 0).then_some(Reverse((interval.start, interval.end, party))));
    }
}

/// The registers that the uses of `party` in `interval` allow.
fn suiting(editor: &Editor, stretch: &Stretch, party: u32, interval: Interval) -> RegSet {
    let superclass = editor.problem.values.superclass(stretch.parties[party as usize].value);
    uses_in(editor, stretch, party, interval)
        .fold(superclass.all, |set, each| set & superclass.allowed_by(each.1.class))
}

fn uses_in<'a>(
    editor: &Editor<'a>,
    stretch: &Stretch,
    party: u32,
    interval: Interval,
) -> impl Iterator<Item = (UseId, &'a Use)> + use<'a> {
    let span = stretch.parties[party as usize].uses;
    let uses = &editor.problem.job.liveness.all_uses()[span.range()];
    let first = uses.partition_point(|used| used.interval().start < interval.start);
    (span.start + first as u32..)
        .map(UseId)
        .zip(&uses[first..])
        .take_while(move |each| each.1.interval().start < interval.end)
}
