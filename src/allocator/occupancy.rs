//! Who has which register unit at each point, for one bank of registers.
//!
//! There are two views of the same thing. A mask of units for each point tells which of all the registers are free.
//! A row of bits for each unit tells who is in the way of one register.

use std::ops::ControlFlow;

use crate::analysis::interference::timeline::Timeline;
use crate::analysis::{Interval, Point};
use crate::index::bits;
use crate::target::Units;

/// 64 points of one unit's row.
#[derive(Clone, Copy, Debug, Default)]
struct Word {
    held: u64,
    /// Where an owner's segment begins.
    starts: u64,
    /// The owner of a segment that began in an earlier word.
    carried: u32,
}

/// One bank's occupation.
#[derive(Debug, Default)]
pub(super) struct Occupancy {
    /// What the input itself occupies.
    pub fixed: Timeline,
    /// That, and what the owners have taken.
    pub all: Timeline,
    /// The units that any owner or input instruction uses.
    pub touched: u64,
    /// Whether the current function has a value in this bank.
    pub in_use: bool,
    pub written_by_input: u64,
    /// For each unit, the segments that have it.
    users: Vec<u32>,
    /// A row of `stride` words for each unit.
    words: Vec<Word>,
    /// A row of points for each unit. Never cleared: an entry counts only where a segment starts.
    owners: Vec<u32>,
    stride: usize,
}

/// The words that `interval` touches, each with the bits of its points.
#[inline]
fn words_of(interval: Interval) -> impl Iterator<Item = (usize, u64)> {
    let (first, end) = (interval.start as usize / 64, (interval.end as usize).div_ceil(64));
    let (head, tail) = (u64::MAX << (interval.start % 64), u64::MAX >> (interval.end.wrapping_neg() % 64));
    let bits =
        move |word| (if word == first { head } else { u64::MAX }) & if word + 1 == end { tail } else { u64::MAX };
    (first..end).map(move |word| (word, bits(word)))
}

impl Occupancy {
    /// Starts a function, for the bank of `units`.
    pub fn reset(&mut self, units: std::ops::Range<usize>, busy: &[Units], written: Units) {
        let in_bank = |all: &Units| (all.0 >> units.start) as u64 & u64::MAX >> (64 - units.len());
        self.fixed.fill(busy.iter().map(in_bank));
        self.all.copy(&self.fixed);
        self.written_by_input = in_bank(&written);
        self.touched = self.written_by_input;
        self.users.clear();
        self.users.resize(units.len(), 0);
        self.stride = busy.len() / 64 + 1;
        self.words.clear();
        self.words.resize(self.stride * units.len(), Word::default());
        if self.owners.len() < 64 * self.words.len() {
            self.owners = vec![0; 64 * self.words.len()];
        }
        self.in_use = true;
    }

    /// Gives `owner` the units of `mask`, which no other owner has in `segments`.
    #[inline]
    pub fn take(&mut self, owner: u32, segments: &[Interval], mask: u64) {
        for &segment in segments {
            self.all.take(segment, mask);
        }
        for unit in bits(mask) {
            self.users[unit] += segments.len() as u32;
            let row = &mut self.words[unit * self.stride..];
            for &segment in segments {
                let start = segment.start as usize;
                self.owners[64 * unit * self.stride + start] = owner;
                row[start / 64].starts |= 1 << (start % 64);
                for (word, points) in words_of(segment) {
                    row[word].held |= points;
                    if points & 1 != 0 {
                        row[word].carried = owner;
                    }
                }
            }
        }
        self.touched |= mask;
    }

    /// Gives back `segments`, each of which was taken.
    #[inline]
    pub fn release(&mut self, segments: &[Interval], mask: u64) {
        for &segment in segments {
            self.all.release(segment, mask, &self.fixed);
        }
        for unit in bits(mask) {
            let row = &mut self.words[unit * self.stride..];
            for (word, points) in segments.iter().flat_map(|&segment| words_of(segment)) {
                row[word].held &= !points;
                row[word].starts &= !points;
            }
            self.users[unit] -= segments.len() as u32;
            if self.users[unit] == 0 {
                self.touched &= !(1 << unit) | self.written_by_input;
            }
        }
    }

    /// Visits the owner of each segment that has `unit` within `interval`, in order, with the point where it is met.
    #[inline]
    pub fn each_owner<B>(
        &self,
        unit: usize,
        interval: Interval,
        mut visit: impl FnMut(u32, Point) -> ControlFlow<B>,
    ) -> ControlFlow<B> {
        let (row, owners) = (&self.words[unit * self.stride..], &self.owners[64 * unit * self.stride..]);
        let (word, offset) = (interval.start as usize / 64, interval.start % 64);
        let Word { held, starts, carried } = row[word];
        if (held & !starts) >> offset & 1 != 0 && interval.start < interval.end {
            let before = (starts & !(u64::MAX << offset)).checked_ilog2();
            visit(before.map_or(carried, |bit| owners[64 * word + bit as usize]), interval.start)?;
        }
        for (word, points) in words_of(interval) {
            for point in bits(row[word].starts & points).map(|bit| 64 * word + bit) {
                visit(owners[point], point as Point)?;
            }
        }
        ControlFlow::Continue(())
    }
}

#[cfg(test)]
mod tests {
    use rand::{RngExt, SeedableRng};
    use rand_chacha::ChaCha8Rng;

    use super::*;

    #[test]
    fn owners_agree_with_a_plain_array() {
        let mut rng = ChaCha8Rng::seed_from_u64(1);
        let (mut bank, mut plain) = (Occupancy::default(), [None::<(u32, Interval)>; 400]);
        bank.reset(0..2, &[Units::NONE; 400], Units::NONE);
        for owner in 0..5000 {
            let start = rng.random_range(0..400);
            let longest = if owner % 4 == 0 { 200 } else { 6 };
            let end = rng.random_range(start + 1..=400.min(start + longest));
            let interval = Interval::new(start as Point, end as Point);
            let mut expected: Vec<_> = plain[start..end].iter().flatten().copied().collect();
            expected.dedup();
            let mut found = Vec::new();
            _ = bank.each_owner(1, interval, |owner, _| {
                found.push(owner);
                ControlFlow::<()>::Continue(())
            });
            assert_eq!(found, expected.iter().map(|each| each.0).collect::<Vec<_>>());
            for (_, segment) in expected {
                bank.release(&[segment], 0b10);
                plain[segment.start as usize..segment.end as usize].fill(None);
            }
            bank.take(owner, &[interval], 0b10);
            plain[start..end].fill(Some((owner, interval)));
        }
    }
}
