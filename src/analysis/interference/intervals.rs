//! Interference from live intervals. Nothing is built ahead, and a query costs what the smaller group does.

use smallvec::SmallVec;

use super::Interference;
use super::groups::Groups;
use super::moves::{Write, writes};
use crate::analysis::{Interval, Liveness, Point};
use crate::ir::{Function, Value};

/// Where a group is live and where it is written, both ascending.
#[derive(Clone, Debug, Default)]
struct Life {
    intervals: SmallVec<[Interval; 2]>,
    writes: SmallVec<[Write; 2]>,
}

/// The live-interval implementation of [`Interference`].
#[derive(Clone, Debug)]
pub struct LiveIntervals {
    groups: Groups,
    /// By leader.
    lives: Vec<Life>,
}

impl LiveIntervals {
    /// Starts with each value in a group of its own.
    pub fn new(function: &Function, liveness: &Liveness) -> Self {
        let life = |value| Life {
            intervals: SmallVec::from_slice(liveness.intervals(value)),
            writes: writes(function, liveness, value).collect(),
        };
        let values = function.values.len();
        Self { groups: Groups::new(values), lives: (0..values).map(Value::new).map(life).collect() }
    }
}

impl Interference for LiveIntervals {
    #[inline]
    fn leader(&self, value: Value) -> Value {
        self.groups.leader(value)
    }

    fn interferes(&self, a: Value, b: Value) -> bool {
        let (a, b) = (self.leader(a), self.leader(b));
        let (one, other) = (&self.lives[a.index()], &self.lives[b.index()]);
        let (small, large) = if one.size() <= other.size() { (one, other) } else { (other, one) };
        let harms = |write: &Write| !self.groups.excuses(write.source, a, b);
        small.writes.iter().any(|write| harms(write) && large.is_live(write.point))
            || small.intervals.iter().any(|&interval| large.writes_in(interval).any(harms))
    }

    fn merge(&mut self, a: Value, b: Value) -> Value {
        let (kept, gone) = self.groups.merge(a, b);
        let mut added = std::mem::take(&mut self.lives[gone.index()]);
        let life = &mut self.lives[kept.index()];
        if life.size() < added.size() {
            std::mem::swap(life, &mut added);
        }
        added.intervals.iter().for_each(|&interval| life.cover(interval));
        for write in added.writes {
            let at = life.writes.partition_point(|each| each.point < write.point);
            life.writes.insert(at, write);
        }
        kept
    }
}

impl Life {
    fn size(&self) -> usize {
        self.intervals.len() + self.writes.len()
    }

    fn is_live(&self, point: Point) -> bool {
        let next = self.intervals.partition_point(|each| each.end <= point);
        self.intervals.get(next).is_some_and(|each| each.contains(point))
    }

    fn writes_in(&self, interval: Interval) -> impl Iterator<Item = &Write> {
        let first = self.writes.partition_point(|each| each.point < interval.start);
        self.writes[first..].iter().take_while(move |each| each.point < interval.end)
    }

    /// Adds `interval`, joining it to those that it touches.
    fn cover(&mut self, interval: Interval) {
        let first = self.intervals.partition_point(|each| each.end < interval.start);
        let touched = self.intervals[first..].iter().take_while(|each| each.start <= interval.end).count();
        if touched == 0 {
            return self.intervals.insert(first, interval);
        }
        let (start, end) = (self.intervals[first].start, self.intervals[first + touched - 1].end);
        self.intervals[first] = Interval::new(start.min(interval.start), end.max(interval.end));
        self.intervals.drain(first + 1..first + touched);
    }
}
