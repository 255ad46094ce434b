//! Allocates one crowded block afresh, by furthest next use.
//!
//! The other moves handle a few values at a time, which is slow and short-sighted in long straight-line code. There,
//! evicting the value that is next read furthest ahead is nearly optimal. `residents.rs` decides by that rule when each
//! value is in a register, and `scan.rs` chooses the registers. The places at the block's two ends stay as they were.

mod residents;
mod scan;

use self::residents::Residents;
use self::scan::Scan;
use super::editor::Editor;
use super::place::Placer;
use crate::allocator::lower::{Action, Location, Position, Problem, Segment};
use crate::allocator::registers::{Colour, Superclass, SuperclassId};
use crate::analysis::{Interval, Point};
use crate::index::Span;
use crate::ir::{Block, Value};

/// A block with fewer fetches than this is left to the other moves.
const FEWEST_FETCHES: usize = 4;
/// Most fetches stay, so they must cost this many times the least gain.
const MARGIN: f32 = 8.0;

/// A value that the block uses or keeps in a register.
#[derive(Clone, Copy, Debug)]
struct Party {
    value: Value,
    /// Its entries of the function's uses that lie in the stretch.
    uses: Span,
    /// Its registers just before the stretch and just after it.
    entry: Option<Colour>,
    exit: Option<Colour>,
    has_slot: bool,
}

/// The part of a block that is allocated afresh, and the values that take part.
#[derive(Debug, Default)]
struct Stretch {
    block: Block,
    interval: Interval,
    /// Ascending by value.
    parties: Vec<Party>,
}

/// Points at which a party is in some register without a break.
#[derive(Clone, Copy, Debug)]
struct Stay {
    party: u32,
    interval: Interval,
}

/// The move and its buffers.
#[derive(Debug, Default)]
pub(super) struct Local {
    /// Each fetch, by its block and the kind of register that it fills.
    fetches: Vec<(Block, usize, SuperclassId)>,
    stretch: Stretch,
    values: Vec<Value>,
    residents: Residents,
    scan: Scan,
    segments: Vec<Segment>,
}

impl Local {
    /// Tries the blocks whose fetches cost more than `least` times their share of the function, the dearest first.
    pub fn run(&mut self, editor: &mut Editor, placer: &mut Placer, least: f32) {
        let Problem { job, values } = editor.problem;
        list_fetches(editor, &mut self.fetches);
        let mut blocks = Vec::new();
        for own in self.fetches.chunk_by(|a, b| (a.0, a.1) == (b.0, b.1)).filter(|own| own.len() >= FEWEST_FETCHES) {
            let (block, _, superclass) = own[own.len() / 2];
            let cost = own.len() as f32 * job.prices.reload.at(job.frequency(block));
            let share = job.code.block(block).len() as f32 / job.code.insts.len() as f32;
            let span = job.points.block(block);
            if cost > MARGIN * least * share && span.early_exit.is_none() && span.first_gap < span.last_gap {
                blocks.push((cost, block, superclass));
            }
        }
        blocks.sort_by(|a, b| b.0.total_cmp(&a.0));
        editor.renew_budget();
        for (_, block, superclass) in blocks {
            let superclass = &values.registers().superclasses[superclass];
            if editor.has_budget() && self.find_places(editor, block, superclass) {
                self.apply(editor, placer);
                editor.commit();
            }
        }
    }

    /// Chooses new places for the parties of `block`, and changes nothing yet.
    fn find_places(&mut self, editor: &mut Editor, block: Block, superclass: &Superclass) -> bool {
        let span = editor.problem.job.points.block(block);
        let interval = Interval::new(span.first_gap, span.last_gap);
        (self.stretch.block, self.stretch.interval) = (block, interval);
        self.find_parties(editor, superclass);
        editor.spend(self.values.len());
        let (occupancy, taken) = (&editor.banks()[superclass.bank], &mut self.scan.taken);
        taken.copy_within(&occupancy.all, interval);
        for &value in &self.values {
            for (held, colour) in editor.solution().segments_within(value, interval) {
                taken.release(held, editor.problem.values.superclass(value).mask(colour), &occupancy.fixed);
            }
        }
        let open = editor.open_in(superclass);
        self.residents
            .choose(editor, &self.stretch, |point| open.clear_of(taken, Interval::new(point, point + 1)).len())
            && self.scan.colour(editor, &self.stretch, &self.residents.stays)
    }

    /// Gives the parties their new places, if that is cheaper.
    fn apply(&mut self, editor: &mut Editor, placer: &mut Placer) {
        let (mark, interval, mut changed) = (editor.mark(), self.stretch.interval, Vec::new());
        self.values.clear();
        self.segments.clear();
        for (number, &Party { value, .. }) in (0..).zip(&self.stretch.parties) {
            let (solution, first) = (editor.solution(), self.segments.len());
            if !self.scan.segments(number).eq(solution.segments_within(value, interval)) {
                self.segments.extend(solution.segments_within(value, Interval::new(0, interval.start)));
                self.segments.extend(self.scan.segments(number));
                self.segments.extend(solution.segments_within(value, Interval::new(interval.end, Point::MAX)));
                changed.push(first..self.segments.len());
                self.values.push(value);
                editor.lift(value);
            }
        }
        for (&value, own) in self.values.iter().zip(changed) {
            editor.settle_in(value, &self.segments[own]);
        }
        let is_complete = placer.lower_all(editor, &self.values);
        placer.conclude(editor, &mark, "local", is_complete, editor.noise());
    }

    /// Lists the movable values whose registers are those of `superclass` under other names.
    fn find_parties(&mut self, editor: &Editor, superclass: &Superclass) {
        let (Problem { job, values }, interval) = (editor.problem, self.stretch.interval);
        self.values.clear();
        let units = superclass.all.iter().fold(0, |all, colour| all | superclass.mask(colour));
        editor.each_holder(superclass.bank, units, Interval::new(interval.start - 1, interval.end), |holder| {
            self.values.push(holder)
        });
        let operands = job.code.block(self.stretch.block).iter().flat_map(|inst| job.code.operands_of(inst));
        self.values.extend(operands.filter_map(|operand| operand.value()));
        self.values.sort_unstable();
        self.values.dedup();
        self.values.retain(|&value| {
            let own = values.superclass(value);
            own.bank == superclass.bank && own.disjoint && own.all == superclass.all && editor.is_movable(value)
        });
        self.stretch.parties.clear();
        self.stretch.parties.extend(self.values.iter().map(|&value| {
            let first = job.liveness.use_span(value).start as usize;
            let before = |point| first + job.liveness.uses(value).partition_point(|used| used.point < point);
            let colour_at = |point| editor.solution().segment_at(value, point).map(|segment| segment.1);
            Party {
                value,
                uses: Span::new(before(interval.start), before(interval.end)),
                entry: colour_at(interval.start - 1).filter(|_| job.liveness.is_live(value, interval.start)),
                exit: colour_at(interval.end).filter(|_| job.liveness.is_live(value, interval.end - 1)),
                has_slot: editor.solution().plan(value).has_slot(),
            }
        }));
    }
}

fn list_fetches(editor: &Editor, fetches: &mut Vec<(Block, usize, SuperclassId)>) {
    let (Problem { job, values }, solution) = (editor.problem, editor.solution());
    fetches.clear();
    for value in values.all().filter(|&value| !solution.plan(value).is_whole()) {
        let inserted =
            solution.insertions(solution.plan(value)).iter().filter_map(|each| match (each.position, each.action) {
                (Position::Gap(gap, _), Action::Reload { .. } | Action::Remat { .. }) => Some(gap),
                _ => None,
            });
        let folded = job.liveness.numbered_uses(value).filter(|each| solution.location(each.0) == Location::Memory);
        let kind = |point| (job.points.block_at(point), values.superclass(value).bank, values.superclass_id(value));
        fetches.extend(inserted.chain(folded.map(|each| each.1.point)).map(kind));
    }
    fetches.sort_unstable();
}
