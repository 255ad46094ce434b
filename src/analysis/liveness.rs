//! Where each value is used and where it is live.
//!
//! Each value is walked backwards from its reads, so the work is the size of the answer.

use bitflags::bitflags;

use super::{Interval, Point, Points};
use crate::index::{Span, index_type};
use crate::ir::{Block, Cfg, Function, InstFlags, InstId, Operand, OperandFlags, Value};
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
        let mut walk = Walk::new(&function.cfg);
        for value in (0..function.values.len()).map(Value::new) {
            let uses = &liveness.uses[liveness.use_spans[value.index()].range()];
            let first = liveness.intervals.len();
            let mut out = Intervals { list: &mut liveness.intervals, first };
            walk.trace(points, value, uses, &mut out);
            liveness.interval_spans.push(Span::new(first, liveness.intervals.len()));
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
        let (intervals, interval_spans) = (Vec::with_capacity(4 * values), Vec::with_capacity(values));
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
}

/// Marks that say, by value number, what the current value does in a block.
#[derive(Clone, Copy)]
struct Marks {
    seen: Value,
    live_out: Value,
}

struct Walk<'a> {
    marks: Vec<Marks>,
    seen: Vec<u64>,
    pending: Vec<Block>,
    cfg: &'a Cfg,
}

impl<'a> Walk<'a> {
    fn new(cfg: &'a Cfg) -> Self {
        let (blocks, nobody) = (cfg.block_count(), Value(u32::MAX));
        let marks = vec![Marks { seen: nobody, live_out: nobody }; blocks];
        Self { marks, seen: vec![0; blocks.div_ceil(64)], pending: Vec::with_capacity(blocks), cfg }
    }

    fn trace(&mut self, points: &Points, value: Value, uses: &[Use], out: &mut Intervals) {
        let (Some(first), Some(last)) = (uses.first(), uses.last()) else { return };
        let (mut lowest, mut highest) = (points.block_at(first.point), points.block_at(last.point));
        if lowest == highest && !first.access.contains(Access::READ) {
            return out.push_uses(first.point, uses);
        }
        for each in uses {
            let block = points.block_at(each.point);
            if self.visit(block, value) && each.access.contains(Access::READ) {
                self.pending.push(block);
            }
        }
        let (marks, seen) = (&mut self.marks[..], &mut self.seen[..]);
        while let Some(block) = self.pending.pop() {
            for before in self.cfg.predecessors(block) {
                let marks = std::mem::replace(&mut marks[before.index()], Marks { seen: value, live_out: value });
                if marks.seen != value {
                    seen[before.index() / 64] |= 1 << (before.index() % 64);
                    (lowest, highest) = (lowest.min(before), highest.max(before));
                    self.pending.push(before);
                }
            }
        }
        let mut rest = uses;
        for word in lowest.index() / 64..=highest.index() / 64 {
            let mut bits = std::mem::take(&mut self.seen[word]);
            while bits != 0 {
                let block = Block::new(word * 64 + bits.trailing_zeros() as usize);
                let span = points.block(block);
                // Neighbouring blocks without uses are live throughout, and make one interval.
                let before_use = rest.first().map_or(u32::MAX, |next| points.block_at(next.point).0 - block.0);
                let idle = (bits >> bits.trailing_zeros()).trailing_ones().min(before_use);
                bits &= u64::MAX.unbounded_shl(bits.trailing_zeros() + idle.max(1));
                if idle > 0 {
                    out.push(span.start, points.block(Block(block.0 + idle - 1)).end);
                    continue;
                }
                let (here, later) = rest.split_at(rest.iter().take_while(|each| each.point < span.end).count());
                rest = later;
                out.push_uses(span.start, here);
                if self.marks[block.index()].live_out == value {
                    out.push(here.last().map_or(span.start, |each| each.point + 1), span.end);
                }
            }
        }
    }

    /// Marks `block`; true the first time.
    #[inline]
    fn visit(&mut self, block: Block, value: Value) -> bool {
        let fresh = std::mem::replace(&mut self.marks[block.index()].seen, value) != value;
        self.seen[block.index() / 64] |= 1 << (block.index() % 64);
        fresh
    }
}
