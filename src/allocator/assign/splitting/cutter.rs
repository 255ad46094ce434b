//! Carries out a split. The caller paints the range with labels; each connected stretch of one
//! label becomes a piece.

use super::visits::Visit;
use crate::allocator::assign::ranges::{Partner, RangeId, Stage, UseSite, UseSiteId};
use crate::allocator::assign::state::State;
use crate::allocator::job::Job;
use crate::allocator::trace::Event;
use crate::analysis::{Access, Bundle, Interval, Point};
use crate::index::Span;
use crate::target::SubIndex;
use crate::union_find::UnionFind;

/// What a part of the range is meant for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Label {
    /// What no other label claims.
    Rest,
    /// The region of the chosen register.
    Region,
    /// The compact region.
    Compact,
    /// A stretch inside one block. The flag only tells neighbours apart.
    Local(bool),
}

/// A finished piece, for the caller to give a stage.
#[derive(Clone, Copy, Debug)]
pub(super) struct Piece {
    pub label: Label,
    /// The number of its visits, and of its sites.
    pub visits: usize,
    pub sites: usize,
}

/// A run of one label within one visit.
#[derive(Clone, Copy, Debug)]
struct Stroke {
    interval: Interval,
    label: Label,
    /// The bundles that it touches at the entry and exit of its block.
    borders: [Option<Bundle>; 2],
    sites: Span,
    joint_in: Option<UseSiteId>,
    joint_out: Option<UseSiteId>,
}

/// The painting and the buffers that turn it into ranges.
#[derive(Debug, Default)]
pub(super) struct Cutter {
    strokes: Vec<Stroke>,
    /// How far the current visit is painted.
    reached: Point,
    sets: UnionFind,
    /// For each bundle, the first stroke that touched it, if that is in `touched`.
    at_bundle: Vec<Option<u32>>,
    touched: Vec<usize>,
    /// For each stroke, the next of the same piece; and the first stroke of each piece.
    next: Vec<Option<u32>>,
    firsts: Vec<u32>,
}

impl Cutter {
    /// Paints `visit` from its start: each label up to its point, and `rest` after the last.
    /// A point that is already behind paints nothing.
    #[inline]
    pub fn paint(&mut self, visit: &Visit, parts: impl IntoIterator<Item = (Label, Point)>, rest: Label) {
        self.reached = visit.live.start;
        let first = self.strokes.len();
        parts.into_iter().for_each(|(label, end)| self.stroke(visit, label, end));
        self.stroke(visit, rest, visit.live.end);
        let last = self.strokes.len() - 1;
        self.strokes[first].borders[0] = visit.live_in.then_some(visit.bundles[0]);
        self.strokes[last].borders[1] = visit.live_out.then_some(visit.bundles[1]);
    }

    #[inline]
    fn stroke(&mut self, visit: &Visit, label: Label, end: Point) {
        let interval = Interval::new(self.reached, end.min(visit.live.end));
        if interval.start >= interval.end {
            return;
        }
        self.reached = interval.end;
        match self.strokes.last_mut() {
            Some(last) if interval.start > visit.live.start && last.label == label => last.interval.end = interval.end,
            _ => self.strokes.push(Stroke {
                interval,
                label,
                borders: [None; 2],
                sites: Span::default(),
                joint_in: None,
                joint_out: None,
            }),
        }
    }

    /// Replaces `id` by pending pieces, unless the painting leaves it in one.
    pub fn finish(
        &mut self,
        job: &Job,
        state: &mut State,
        id: RangeId,
        kind: &'static str,
        stage: impl Fn(Piece) -> Stage,
    ) -> bool {
        self.connect(job);
        let divided = self.firsts.len() > 1;
        if divided {
            self.deal_sites(job, state, id);
            let first_piece = state.ranges.list.len() as u32;
            for &first in self.firsts.iter().rev() {
                let members = std::iter::successors(Some(first), |&member| self.next[member as usize]);
                add_piece(job, state, id, members.map(|member| &self.strokes[member as usize]), &stage);
            }
            state.stats.splits += 1;
            state.record(|state| Event::Split {
                range: id.0,
                kind,
                pieces: (first_piece..state.ranges.list.len() as u32).collect(),
            });
        }
        self.strokes.clear();
        divided
    }

    /// Chains the strokes of each piece.
    fn connect(&mut self, job: &Job) {
        let bundles = &job.analyses.bundles;
        self.at_bundle.resize(self.at_bundle.len().max(bundles.count()), None);
        self.sets.reset(self.strokes.len());
        for (number, stroke) in (0..).zip(&self.strokes) {
            for bundle in stroke.borders.into_iter().flatten() {
                match self.at_bundle[bundle.index()] {
                    Some(other) => _ = self.sets.unite(other, number),
                    None => {
                        self.at_bundle[bundle.index()] = Some(number);
                        self.touched.push(bundle.index());
                    }
                }
            }
        }
        self.touched.drain(..).for_each(|bundle| self.at_bundle[bundle] = None);
        self.firsts.clear();
        self.next.clear();
        self.next.resize(self.strokes.len(), None);
        for number in (0..self.strokes.len() as u32).rev() {
            match self.sets.find(number) {
                root if root == number => self.firsts.push(root),
                root => self.next[number as usize] = self.next[root as usize].replace(number),
            }
        }
    }

    /// Gives each stroke its share of the sites, and a joint wherever it meets another inside a block.
    fn deal_sites(&mut self, job: &Job, state: &mut State, id: RangeId) {
        let (all, mut sites) = (state.superclass(id).all, state.range(id).sites);
        let ranges = &mut state.ranges;
        for number in 0..self.strokes.len() {
            let interval = self.strokes[number].interval;
            let own = ranges.site_lists[sites.range()]
                .iter()
                .take_while(|&&site| ranges.sites[site].interval.start < interval.end);
            let end = sites.start + own.count() as u32;
            self.strokes[number].sites = Span { start: std::mem::replace(&mut sites.start, end), end };
            let gap = interval.start;
            if gap.is_multiple_of(2) && number > 0 && self.strokes[number - 1].interval.end == gap {
                let (out, into) = (UseSiteId::new(ranges.sites.len()), UseSiteId::new(ranges.sites.len() + 1));
                let frequency = job.frequency_at(gap);
                ranges.sites.extend([(gap - 1, Access::READ, into), (gap, Access::WRITE, out)].map(
                    |(point, access, other)| UseSite {
                        interval: Interval::new(point, point + 1),
                        allowed: all,
                        frequency,
                        range: None,
                        partner: Partner::Site(other),
                        access: access | Access::COPY,
                        sub: SubIndex::WHOLE,
                        is_split_copy: true,
                    },
                ));
                (self.strokes[number - 1].joint_out, self.strokes[number].joint_in) = (Some(out), Some(into));
            }
        }
    }
}

fn add_piece<'a>(
    job: &Job,
    state: &mut State,
    parent: RangeId,
    strokes: impl Iterator<Item = &'a Stroke>,
    stage: impl Fn(Piece) -> Stage,
) {
    let ranges = &mut state.ranges;
    let (first_segment, first_site) = (ranges.segment_lists.len(), ranges.site_lists.len());
    let mut piece = Piece { label: Label::Rest, visits: 0, sites: 0 };
    for stroke in strokes {
        match ranges.segment_lists[first_segment..].last_mut() {
            Some(last) if last.end == stroke.interval.start => last.end = stroke.interval.end,
            _ => ranges.segment_lists.push(stroke.interval),
        }
        ranges.site_lists.extend(stroke.joint_in);
        ranges.site_lists.extend_from_within(stroke.sites.range());
        ranges.site_lists.extend(stroke.joint_out);
        piece = Piece { label: stroke.label, visits: piece.visits + 1, sites: ranges.site_lists.len() - first_site };
    }
    let segments = Span::new(first_segment, ranges.segment_lists.len());
    let sites = Span::new(first_site, ranges.site_lists.len());
    let id = state.add_range(job, state.range(parent).value, segments, sites, stage(piece), Some(parent));
    state.pending.push(id);
}
