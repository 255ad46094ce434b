//! A bit mask for every program point, with a summary per chunk so that long intervals are cheap.

use crate::analysis::{Interval, Point};

const CHUNK: usize = 32;

/// Which of up to 64 resources are taken at each point.
#[derive(Clone, Debug, Default)]
pub(crate) struct Timeline {
    points: Vec<u64>,
    chunks: Vec<u64>,
}

#[inline]
fn union(masks: &[u64]) -> u64 {
    masks.iter().fold(0, |all, mask| all | mask)
}

/// The union of the first and the last `N` of `masks`. They may overlap, which spares a loop of unknown length.
#[inline(always)]
fn both_ends<const N: usize>(masks: &[u64]) -> u64 {
    union(&masks[..N]) | union(&masks[masks.len() - N..])
}

impl Timeline {
    /// Starts again with these masks.
    pub fn fill(&mut self, masks: impl Iterator<Item = u64>) {
        self.points.clear();
        self.points.extend(masks);
        self.points.resize(self.points.len().next_multiple_of(CHUNK), 0);
        self.chunks.clear();
        self.chunks.extend(self.points.chunks_exact(CHUNK).map(union));
    }

    /// Starts again as a copy of `other`.
    pub fn copy(&mut self, other: &Self) {
        self.points.clone_from(&other.points);
        self.chunks.clone_from(&other.chunks);
    }

    /// Takes the length of `other`, and its masks within `interval`. Those elsewhere mean nothing afterwards.
    pub fn copy_within(&mut self, other: &Self, interval: Interval) {
        self.points.resize(other.points.len(), 0);
        self.chunks.resize(other.chunks.len(), 0);
        let (first, end) = (interval.start as usize / CHUNK, (interval.end as usize).div_ceil(CHUNK));
        self.points[first * CHUNK..end * CHUNK].copy_from_slice(&other.points[first * CHUNK..end * CHUNK]);
        self.chunks[first..end].copy_from_slice(&other.chunks[first..end]);
    }

    #[inline]
    pub fn at(&self, point: Point) -> u64 {
        self.points[point as usize]
    }

    /// Everything that is taken somewhere in `interval`.
    #[inline]
    pub fn any(&self, interval: Interval) -> u64 {
        let (start, end) = (interval.start as usize, interval.end as usize);
        let points = &self.points[start..end];
        match points.len() {
            0 => 0,
            1..=2 => both_ends::<1>(points),
            3..=4 => both_ends::<2>(points),
            5..=8 => both_ends::<4>(points),
            9..=16 => both_ends::<8>(points),
            17..=32 => both_ends::<16>(points),
            _ => both_ends::<CHUNK>(points) | union(&self.chunks[start.div_ceil(CHUNK)..end / CHUNK]),
        }
    }

    /// The same, but not counting the masks of `exceptions` within their intervals, which are ascending and disjoint.
    #[inline]
    pub fn any_except(&self, interval: Interval, exceptions: &[(Interval, u64)]) -> u64 {
        if exceptions.is_empty() { self.any(interval) } else { self.any_around(interval, exceptions) }
    }

    fn any_around(&self, mut rest: Interval, exceptions: &[(Interval, u64)]) -> u64 {
        let mut taken = 0;
        for &(excepted, mask) in &exceptions[exceptions.partition_point(|each| each.0.end <= rest.start)..] {
            if excepted.start >= rest.end {
                break;
            }
            let overlap = Interval::new(excepted.start.max(rest.start), excepted.end.min(rest.end));
            taken |= self.any(Interval::new(rest.start, overlap.start)) | self.any(overlap) & !mask;
            rest.start = overlap.end;
        }
        taken | self.any(rest)
    }

    /// The first point of `interval` at which any of `mask` is taken.
    #[inline]
    pub fn first(&self, interval: Interval, mask: u64) -> Option<Point> {
        let (mut at, end) = (interval.start as usize, interval.end as usize);
        while at < end {
            let stop = end.min((at / CHUNK + 1) * CHUNK);
            if self.chunks[at / CHUNK] & mask != 0
                && let Some(offset) = self.points[at..stop].iter().position(|taken| taken & mask != 0)
            {
                return Some((at + offset) as Point);
            }
            at = stop;
        }
        None
    }

    /// The last point of `interval` at which any of `mask` is taken.
    #[inline]
    pub fn last(&self, interval: Interval, mask: u64) -> Option<Point> {
        let points = &self.points[interval.start as usize..interval.end as usize];
        points.iter().rposition(|taken| taken & mask != 0).map(|offset| interval.start + offset as Point)
    }

    /// Takes `mask` throughout `interval`.
    #[inline]
    pub fn take(&mut self, interval: Interval, mask: u64) {
        let (start, end) = (interval.start as usize, interval.end as usize);
        self.points[start..end].iter_mut().for_each(|taken| *taken |= mask);
        self.chunks[start / CHUNK..end.div_ceil(CHUNK)].iter_mut().for_each(|taken| *taken |= mask);
    }

    /// Gives `mask` back throughout `interval`, except where `floor` has it.
    #[inline]
    pub fn release(&mut self, interval: Interval, mask: u64, floor: &Self) {
        let (start, end) = (interval.start as usize, interval.end as usize);
        let restore = |(taken, floor): (&mut u64, &u64)| *taken = *taken & !mask | floor;
        self.points[start..end].iter_mut().zip(&floor.points[start..end]).for_each(restore);
        let (first, last) = (start / CHUNK, (end - 1) / CHUNK);
        self.chunks[first..last].iter_mut().zip(&floor.chunks[first..last]).for_each(restore);
        self.chunks[last] = union(&self.points[last * CHUNK..][..CHUNK]);
        if first != last {
            self.chunks[first] = union(&self.points[first * CHUNK..][..CHUNK]);
        }
    }
}

#[cfg(test)]
mod tests {
    use rand::{RngExt, SeedableRng};
    use rand_chacha::ChaCha8Rng;

    use super::*;

    #[test]
    fn agrees_with_a_plain_array() {
        let mut rng = ChaCha8Rng::seed_from_u64(1);
        let base: Vec<u64> =
            (0..300).map(|_| if rng.random_bool(0.02) { 1 << rng.random_range(0..4) } else { 0 }).collect();
        let (mut floor, mut timeline, mut plain) = (Timeline::default(), Timeline::default(), base.clone());
        floor.fill(base.iter().copied());
        timeline.copy(&floor);
        for _ in 0..3000 {
            let start = rng.random_range(0..300);
            let (end, mask) = (rng.random_range(start + 1..=300), 1 << rng.random_range(0..4));
            let interval = Interval::new(start as Point, end as Point);
            assert_eq!(timeline.any(interval), union(&plain[start..end]));
            assert_eq!(
                timeline.first(interval, mask),
                (start..end).find(|&at| plain[at] & mask != 0).map(|at| at as Point)
            );
            if rng.random_bool(0.3) {
                timeline.take(interval, mask);
                (start..end).for_each(|at| plain[at] |= mask);
            } else {
                timeline.release(interval, mask, &floor);
                (start..end).for_each(|at| plain[at] = plain[at] & !mask | base[at]);
            }
        }
    }
}
