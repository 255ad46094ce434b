//! Carries out a split. The caller labels the range; each connected stretch of one
//! label becomes a piece.

use super::blocks::BlockPart;
use crate::allocator::assign::ranges::{CopyPartner, LiveRanges, RangeId, UseSite, UseSiteId};
use crate::allocator::job::Job;
use crate::allocator::policy::view::Stage;
use crate::allocator::prepare::Values;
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

/// What a split is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::allocator::assign) enum SplitKind {
    Region,
    /// A region for the register of a hint.
    Hint,
    /// A region that spares a callee-saved register.
    CalleeSaved,
    Block,
    /// Around one run of a one-block range's uses.
    Window,
    /// A one-block range with very many uses, into equal parts.
    Chop,
    Instruction,
}

/// How many block parts and use sites a range has.
#[derive(Clone, Copy, Debug)]
struct Size {
    parts: usize,
    sites: usize,
}

impl SplitKind {
    /// Its name in a trace.
    pub fn name(self) -> &'static str {
        match self {
            Self::Region => "region",
            Self::Hint => "hint",
            Self::CalleeSaved => "callee-saved",
            Self::Block => "block",
            Self::Window | Self::Chop => "local",
            Self::Instruction => "instruction",
        }
    }

    pub fn is_by_region(self) -> bool {
        matches!(self, Self::Region | Self::Hint | Self::CalleeSaved)
    }

    /// The stage of a piece. Only one that is smaller than its parent starts afresh, which is why splitting ends.
    fn stage(self, label: Label, piece: Size, parent: Size, parent_stage: Stage) -> Stage {
        match (self, label) {
            (Self::Window | Self::Chop, _) if piece.sites < parent.sites => Stage::Assign,
            (Self::Window, _) if parent_stage != Stage::Split2 => Stage::Split2,
            (Self::Window | Self::Chop | Self::Instruction, _) | (_, Label::Rest) => Stage::Spill,
            (_, Label::Region | Label::Compact) if piece.parts >= parent.parts => Stage::Split2,
            _ => Stage::Assign,
        }
    }
}

/// A run of one label within one part.
#[derive(Clone, Copy, Debug)]
struct Fragment {
    interval: Interval,
    label: Label,
    /// The bundles that it touches at the entry and exit of its block.
    borders: [Option<Bundle>; 2],
    sites: Span,
    copy_in: Option<UseSiteId>,
    copy_out: Option<UseSiteId>,
}

/// The labelling and the buffers that turn it into ranges.
#[derive(Debug, Default)]
pub(super) struct Cutter {
    fragments: Vec<Fragment>,
    /// How far the current part is labelled.
    reached: Point,
    sets: UnionFind,
    /// For each bundle, a fragment of the piece that touches it, while fragments are being connected.
    at_bundle: Vec<Option<u32>>,
    /// For each fragment, the next of the same piece; and the first fragment of each piece.
    next: Vec<Option<u32>>,
    firsts: Vec<u32>,
}

impl Cutter {
    /// Labels `part` from its start: each label up to its point, and `rest` after the last.
    /// A point that is already behind labels nothing.
    #[inline]
    pub fn label(&mut self, part: &BlockPart, labels: impl IntoIterator<Item = (Label, Point)>, rest: Label) {
        self.reached = part.live.start;
        let first = self.fragments.len();
        labels.into_iter().for_each(|(label, end)| self.fragment(part, label, end));
        self.fragment(part, rest, part.live.end);
        let last = self.fragments.len() - 1;
        self.fragments[first].borders[0] = part.live_in.then_some(part.bundles[0]);
        self.fragments[last].borders[1] = part.live_out.then_some(part.bundles[1]);
    }

    /// Gives all of `part` one label.
    #[inline(always)]
    pub fn label_whole(&mut self, part: &BlockPart, label: Label) {
        let borders = [part.live_in.then_some(part.bundles[0]), part.live_out.then_some(part.bundles[1])];
        self.fragments.push(Fragment {
            interval: part.live,
            label,
            borders,
            sites: Span::default(),
            copy_in: None,
            copy_out: None,
        });
    }

    #[inline]
    fn fragment(&mut self, part: &BlockPart, label: Label, end: Point) {
        let interval = Interval::new(self.reached, end.min(part.live.end));
        if interval.start >= interval.end {
            return;
        }
        self.reached = interval.end;
        match self.fragments.last_mut() {
            Some(last) if interval.start > part.live.start && last.label == label => last.interval.end = interval.end,
            _ => self.fragments.push(Fragment {
                interval,
                label,
                borders: [None; 2],
                sites: Span::default(),
                copy_in: None,
                copy_out: None,
            }),
        }
    }

    /// Ends the labelling. False if it leaves the range in one piece, and so there is nothing to cut.
    pub fn finish(&mut self, job: &Job) -> bool {
        self.connect(job);
        if self.firsts.len() <= 1 {
            self.fragments.clear();
        }
        self.firsts.len() > 1
    }

    /// Replaces a range of `parts` block parts by the pieces of the finished labelling.
    pub fn cut(
        &mut self,
        job: &Job,
        values: &Values,
        ranges: &mut LiveRanges,
        (id, kind): (RangeId, SplitKind),
        parts: usize,
    ) {
        self.deal_sites(job, values, ranges, id);
        let (parent, parent_stage) = (Size { parts, sites: ranges[id].sites.len() }, ranges[id].summary.stage);
        for &first in self.firsts.iter().rev() {
            let members = std::iter::successors(Some(first), |&member| self.next[member as usize]);
            let (segments, sites, parts) = list_piece(ranges, members.map(|member| &self.fragments[member as usize]));
            let size = Size { parts, sites: sites.len() };
            let stage = kind.stage(self.fragments[first as usize].label, size, parent, parent_stage);
            ranges.add_piece(job, values, id, (segments, sites), stage);
        }
        self.fragments.clear();
    }

    /// Chains the fragments of each piece.
    fn connect(&mut self, job: &Job) {
        let bundles = &job.analyses.bundles;
        self.at_bundle.resize(self.at_bundle.len().max(bundles.count()), None);
        self.sets.reset(self.fragments.len());
        let at_bundle = &mut self.at_bundle[..];
        for (number, fragment) in (0..).zip(&self.fragments) {
            let [entry, exit] = fragment.borders;
            let mut root = number;
            if let Some(first) = entry.map(|it| *at_bundle[it.index()].get_or_insert(number)) {
                root = self.sets.unite(first, number);
            }
            if let Some(first) = exit.map(|it| *at_bundle[it.index()].get_or_insert(root)).filter(|&it| it != root) {
                self.sets.unite(first, root);
            }
        }
        for Fragment { borders: [entry, exit], .. } in &self.fragments {
            entry.inspect(|bundle| at_bundle[bundle.index()] = None);
            exit.inspect(|bundle| at_bundle[bundle.index()] = None);
        }
        self.firsts.clear();
        self.next.clear();
        self.next.resize(self.fragments.len(), None);
        for number in (0..self.fragments.len() as u32).rev() {
            match self.sets.find(number) {
                root if root == number => self.firsts.push(root),
                root => self.next[number as usize] = self.next[root as usize].replace(number),
            }
        }
    }

    /// Gives each fragment its share of the sites, and a split copy wherever it meets another inside a block.
    fn deal_sites(&mut self, job: &Job, values: &Values, ranges: &mut LiveRanges, id: RangeId) {
        let (all, mut sites) = (values.superclass(ranges[id].value).all, ranges[id].sites);
        let first_start = |ranges: &LiveRanges, sites: Span| {
            ranges.site_lists[sites.range()].first().map_or(Point::MAX, |&site| ranges.sites[site].interval.start)
        };
        let mut next_start = first_start(ranges, sites);
        for number in 0..self.fragments.len() {
            let interval = self.fragments[number].interval;
            let first = sites.start;
            while next_start < interval.end {
                sites.start += 1;
                next_start = first_start(ranges, sites);
            }
            self.fragments[number].sites = Span { start: first, end: sites.start };
            let gap = interval.start;
            if gap.is_multiple_of(2) && number > 0 && self.fragments[number - 1].interval.end == gap {
                let (out, into) = (UseSiteId::new(ranges.sites.len()), UseSiteId::new(ranges.sites.len() + 1));
                let frequency = job.frequency_at(gap);
                ranges.sites.extend([(gap - 1, Access::READ, into), (gap, Access::WRITE, out)].map(
                    |(point, access, other)| UseSite {
                        interval: Interval::new(point, point + 1),
                        allowed: all,
                        frequency,
                        range: None,
                        partner: CopyPartner::Site(other),
                        access: access | Access::COPY,
                        sub: SubIndex::WHOLE,
                    },
                ));
                (self.fragments[number - 1].copy_out, self.fragments[number].copy_in) = (Some(out), Some(into));
            }
        }
    }
}

/// Appends the segments and the sites of a piece to their lists. Returns both spans, and the number of fragments.
fn list_piece<'a>(ranges: &mut LiveRanges, fragments: impl Iterator<Item = &'a Fragment>) -> (Span, Span, usize) {
    let (first_segment, first_site, mut count) = (ranges.segment_lists.len(), ranges.site_lists.len(), 0);
    for fragment in fragments {
        match ranges.segment_lists[first_segment..].last_mut() {
            Some(last) if last.end == fragment.interval.start => last.end = fragment.interval.end,
            _ => ranges.segment_lists.push(fragment.interval),
        }
        ranges.site_lists.extend(fragment.copy_in);
        if !fragment.sites.is_empty() {
            ranges.site_lists.extend_from_within(fragment.sites.range());
        }
        ranges.site_lists.extend(fragment.copy_out);
        count += 1;
    }
    (Span::new(first_segment, ranges.segment_lists.len()), Span::new(first_site, ranges.site_lists.len()), count)
}
