//! Where each value is used and where it is live.
//!
//! Most values stay within one block, and their uses tell all. `live_out` follows the others from block to block.

use bitflags::bitflags;

use super::live_out::{BATCH, LiveOut};
use super::{Interval, Point, Points};
use crate::index::{Span, index_type};
use crate::ir::{Function, InstFlags, InstId, Operand, OperandFlags, Value};
use crate::target::ClassId;

index_type! {
    /// An entry of [`Liveness::all_uses`].
    UseId(u32) for Use
}

impl UseId {
    /// Stands for an operand that needs no value: a fixed register or an undefined read.
    pub const NONE: Self = Self(u32::MAX);
}

bitflags! {
    /// What an instruction does with a value.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct Access: u8 {
        /// Needs its old content.
        const READ = 1;
        /// Gives it new content.
        const WRITE = 1 << 1;
        /// Writes it before the other operands are read.
        const EARLY = 1 << 2;
        /// The instruction is a plain copy.
        const COPY = 1 << 3;
        /// The new content is undefined.
        const BLANK = 1 << 4;
    }
}

/// All that one instruction does with one value.
#[derive(Clone, Copy, Debug, Default)]
pub struct Use {
    /// The instruction's read point.
    pub point: Point,
    /// The instruction.
    pub inst: InstId,
    /// The class that all its operands allow; `None` if there is none.
    pub class: Option<ClassId>,
    /// What it does.
    pub access: Access,
}

impl Use {
    /// Whether it leaves the whole value undefined.
    #[inline]
    pub fn is_blank(&self) -> bool {
        self.access & (Access::BLANK | Access::READ) == Access::BLANK
    }

    /// Adds another operand of the same instruction.
    #[inline]
    fn include(&mut self, function: &Function, class: Option<ClassId>, access: Access) {
        self.access |= access;
        if self.class != class {
            self.class = self.class.zip(class).and_then(|(a, b)| function.machine.target().common_subclass(a, b));
        }
    }

    /// The points at which the value must be in the instruction's register.
    #[inline]
    pub fn interval(&self) -> Interval {
        let late = !self.access.intersects(Access::READ | Access::EARLY);
        Interval::new(self.point + Point::from(late), self.point + 1 + Point::from(self.access.contains(Access::WRITE)))
    }
}

/// Uses and live intervals of every value.
#[derive(Clone, Debug)]
pub struct Liveness {
    uses: Vec<Use>,
    use_spans: Vec<Span>,
    use_of_operand: Vec<UseId>,
    intervals: Vec<Interval>,
    interval_spans: Vec<Span>,
}

impl Liveness {
    pub(super) fn new(function: &Function, points: &Points) -> Self {
        let mut liveness = Self::with_uses(function);
        let Self { uses, use_spans, intervals, interval_spans, .. } = &mut liveness;
        let uses_of = |value: usize| &uses[use_spans[value].range()];
        let mut travelling = Vec::with_capacity(use_spans.len());
        for (value, span) in interval_spans.iter_mut().enumerate() {
            let uses @ ([first @ last] | [first, .., last]) = uses_of(value) else { continue };
            if points.block_at(first.point) == points.block_at(last.point) && !first.access.contains(Access::READ) {
                *span = Intervals::append(intervals, |out| out.push_uses(first.point, uses));
            } else {
                travelling.push(value);
            }
        }
        let mut live_out = LiveOut::new(&function.cfg, points);
        for batch in travelling.chunks(BATCH) {
            for (&value, runs) in batch.iter().zip(live_out.find(batch.iter().map(|&value| uses_of(value)))) {
                interval_spans[value] =
                    Intervals::append(intervals, |out| out.push_blocks(points, uses_of(value), runs));
            }
        }
        liveness
    }

    /// Every use, grouped by value and ascending within a group.
    #[inline]
    pub fn all_uses(&self) -> &[Use] {
        &self.uses
    }

    /// The entries of [`Self::all_uses`] that belong to `value`.
    #[inline]
    pub fn use_span(&self, value: Value) -> Span {
        self.use_spans[value.index()]
    }

    /// The uses of `value`, ascending.
    #[inline]
    pub fn uses(&self, value: Value) -> &[Use] {
        &self.uses[self.use_span(value).range()]
    }

    /// The uses of `value`, each with its number.
    #[inline]
    pub fn numbered_uses(&self, value: Value) -> impl Iterator<Item = (UseId, &Use)> {
        self.use_span(value).range().map(UseId::new).zip(self.uses(value))
    }

    /// The use that each of the function's operands is part of.
    #[inline]
    pub fn use_of_operand(&self) -> &[UseId] {
        &self.use_of_operand
    }

    /// Every live interval, grouped by value.
    #[inline]
    pub fn all_intervals(&self) -> &[Interval] {
        &self.intervals
    }

    /// The entries of [`Self::all_intervals`] that belong to `value`.
    #[inline]
    pub fn interval_span(&self, value: Value) -> Span {
        self.interval_spans[value.index()]
    }

    /// Where `value` is live: ascending, disjoint and never adjacent.
    #[inline]
    pub fn intervals(&self, value: Value) -> &[Interval] {
        &self.intervals[self.interval_span(value).range()]
    }

    /// Whether `value` is live at `point`.
    pub fn is_live(&self, value: Value, point: Point) -> bool {
        let intervals = self.intervals(value);
        intervals.get(intervals.partition_point(|each| each.end <= point)).is_some_and(|each| each.start <= point)
    }

    fn with_uses(function: &Function) -> Self {
        let code = &function.code;
        let (mut use_spans, count) = count_uses(function);
        let mut uses = vec![Use::default(); count];
        let mut use_of_operand = vec![UseId::NONE; code.operands.len()];
        for block in function.cfg.blocks() {
            for (id, inst) in code.ids(block).zip(code.block(block)) {
                let point = Points::of(block, id);
                let mut kind = Access::empty();
                kind.set(Access::COPY, inst.is(InstFlags::COPY) && inst.operands.len() == 2);
                kind.set(Access::BLANK, inst.is(InstFlags::IMPLICIT_DEF));
                for (operand, own_use) in code.operands_of(inst).iter().zip(&mut use_of_operand[inst.operands.range()])
                {
                    let Some(value) = operand.value().filter(|_| is_access(operand)) else { continue };
                    let mut access = kind;
                    access.set(Access::READ, operand.reads());
                    access.set(Access::WRITE, operand.writes());
                    access.set(Access::EARLY, operand.flags.contains(OperandFlags::EARLY));
                    let span = &mut use_spans[value.index()];
                    let last = span.end as usize;
                    if !span.is_empty() && uses[last - 1].point == point {
                        uses[last - 1].include(function, operand.class, access);
                    } else {
                        uses[last] = Use { point, inst: id, class: operand.class, access };
                        span.end += 1;
                    }
                    *own_use = UseId(span.end - 1);
                }
            }
        }
        let values = function.values.len();
        let (intervals, interval_spans) = (Vec::with_capacity(4 * values), vec![Span::default(); values]);
        Self { uses, use_spans, use_of_operand, intervals, interval_spans }
    }
}

/// Whether the operand reads or writes anything, as all do but an undefined use.
#[inline]
fn is_access(operand: &Operand) -> bool {
    operand.flags & (OperandFlags::DEF | OperandFlags::UNDEF) != OperandFlags::UNDEF
}

/// An empty span at the start of each value's share of the use array, and that array's length.
fn count_uses(function: &Function) -> (Vec<Span>, usize) {
    // While counting, `start` holds the number of the last instruction seen, from 1.
    let mut spans = vec![Span::default(); function.values.len()];
    for (number, inst) in (1..).zip(&function.code.insts) {
        for operand in function.code.operands_of(inst) {
            if let Some(value) = operand.value().filter(|_| is_access(operand)) {
                let span = &mut spans[value.index()];
                *span = Span { start: number, end: span.end + u32::from(span.start != number) };
            }
        }
    }
    let mut total = 0;
    for span in &mut spans {
        let count = span.end;
        *span = Span { start: total, end: total };
        total += count;
    }
    (spans, total as usize)
}

/// One value's intervals, under construction.
struct Intervals<'a> {
    list: &'a mut Vec<Interval>,
    first: usize,
}

impl Intervals<'_> {
    /// Appends to `list` the intervals that `build` pushes.
    #[inline]
    fn append(list: &mut Vec<Interval>, build: impl FnOnce(&mut Intervals)) -> Span {
        let first = list.len();
        build(&mut Intervals { list, first });
        Span::new(first, list.len())
    }

    #[inline]
    fn push(&mut self, start: Point, end: Point) {
        match self.list[self.first..].last_mut() {
            Some(last) if last.end >= start => last.end = end,
            _ => self.list.push(Interval::new(start, end)),
        }
    }

    /// Adds the intervals of one block, which starts at `start`, given its uses.
    #[inline]
    fn push_uses(&mut self, start: Point, uses: &[Use]) {
        let mut since = start;
        for each in uses {
            let touched = each.interval();
            self.push(if each.access.contains(Access::READ) { since } else { touched.start }, touched.end);
            since = touched.end;
        }
    }

    /// Adds the intervals of a value that leaves the blocks of the runs `live_out` alive.
    fn push_blocks(&mut self, points: &Points, mut uses: &[Use], live_out: &[Interval]) {
        let mut runs = live_out.iter().copied();
        let mut run = runs.next();
        while let Some(next) = uses.first() {
            let block = points.block(points.block_at(next.point));
            // A block without uses that the value leaves alive has it alive throughout.
            while let Some(Interval { start, end }) = run.filter(|run| run.start < block.start) {
                self.push(start, end.min(block.start));
                run = if end > block.start { Some(Interval::new(block.start, end)) } else { runs.next() };
            }
            let (here, later) = uses.split_at(uses.iter().take_while(|each| each.point < block.end).count());
            uses = later;
            self.push_uses(block.start, here);
            if let Some(Interval { end, .. }) = run.filter(|run| run.start == block.start) {
                self.push(here.last().unwrap_or(next).point + 1, block.end);
                run = if end > block.end { Some(Interval::new(block.end, end)) } else { runs.next() };
            }
        }
        run.into_iter().chain(runs).for_each(|run| self.push(run.start, run.end));
    }
}
