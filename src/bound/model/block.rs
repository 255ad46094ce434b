//! The bits and terms of one block.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::folds::Folds;
use super::pressure::{Point, Stay, add_limits, read_point, write_point};
use super::{Boundary, Facts, Whereabouts};
use crate::bound::contents::{Content, Operation, UNDEFINED};
use crate::bound::pools::PoolId;
use crate::bound::problem::{Bit, ONE, Problem, Work, ZERO};
use crate::bound::rebuilds::{Gap, Rebuilds, price_of};
use crate::ir::{Block, Operand};

/// Adds `block` to `problem`, and returns where contents are at its entry and at its exit.
pub(super) fn add(facts: Facts, block: Block, rebuilds: &mut Rebuilds, problem: &mut Problem) -> (Boundary, Boundary) {
    let operations = &facts.contents.operations[block.index()];
    let end = operations.len() as Gap;
    let leaving = |linked_only: bool| {
        let edges = facts.function.cfg.outgoing(block).filter(move |&edge| facts.is_linked(edge) || !linked_only);
        edges.flat_map(|edge| facts.contents.passing[edge.index()].iter().flatten().copied())
    };
    rebuilds.enter(operations, leaving(false));
    let reads = (0..).zip(operations).flat_map(|(gap, each)| each.reads.iter().map(move |read| (read.0, gap)));
    let held_until = reads.chain(leaving(true).map(|content| (content, end))).collect();
    let frequency = problem.frequencies[block.index()];
    let (open, stays, foldable_reads) = Default::default();
    let mut walk = Walk { facts, block, frequency, rebuilds, problem, held_until, open, stays, foldable_reads };

    let mut entry = Boundary::default();
    for &content in facts.contents.entering[block.index()].iter().filter(|&&content| content != UNDEFINED) {
        entry.entry(content).or_insert_with(|| walk.arrive(content));
    }
    (0..).zip(operations).for_each(|(gap, operation)| walk.cross(gap, operation));
    let live: Vec<Content> = walk.open.keys().copied().collect();
    let exit = live.into_iter().map(|content| (content, walk.close(content, end))).collect();

    let Walk { stays, foldable_reads, .. } = walk;
    (0..facts.pools.all.len()).for_each(|pool| add_limits(facts, block, pool as PoolId, &stays, problem));
    foldable_reads.iter().for_each(|bits| problem.limit_zeros_to_one(block, bits));
    (entry, exit)
}

struct Walk<'a, 'b> {
    facts: Facts<'a>,
    block: Block,
    frequency: f64,
    rebuilds: &'a mut Rebuilds<'b>,
    problem: &'a mut Problem,
    /// The last gap at which each content has to be somewhere.
    held_until: FxHashMap<Content, Gap>,
    /// The current stretch of each live content, and the point at which that began.
    open: BTreeMap<Content, (Whereabouts, Point)>,
    stays: Vec<Stay>,
    /// For each operation that could read several contents from memory, whether each is in a register.
    foldable_reads: Vec<SmallVec<[Bit; 3]>>,
}

impl Walk<'_, '_> {
    /// A content that is live on entry. An argument comes in a register, and has not been stored.
    fn arrive(&mut self, content: Content) -> Whereabouts {
        let dirty = self.problem.new_bit();
        if self.block == Block::ENTRY {
            self.charge(ONE, dirty, self.facts.weights.spill(), Work::Spill);
        }
        self.begin(content, dirty, 0, 0)
    }

    /// Begins a stretch at `point`. Its first gap is `gap`.
    fn begin(&mut self, content: Content, dirty: Bit, gap: Gap, point: Point) -> Whereabouts {
        let rebuild = (self.rebuilds.last_gap(content) >= gap).then(|| self.rebuilds.price(content, gap));
        let stretch = Whereabouts { in_register: self.problem.new_bit(), dirty, rebuild };
        if rebuild.is_none() {
            self.problem.imply(dirty, stretch.in_register);
        }
        if self.held_until.get(&content).is_some_and(|&last| last >= gap) {
            self.open.insert(content, (stretch, point));
        }
        stretch
    }

    /// Ends the stretch of `content` at `gap`. If its inputs die on the way, a second stretch begins there.
    fn close(&mut self, content: Content, gap: Gap) -> Whereabouts {
        let (stretch, start) = self.open.remove(&content).expect("what is read or passed on is live");
        let last_chance = if stretch.rebuild.is_some() { self.rebuilds.last_gap(content).min(gap) } else { gap };
        self.stays.push(Stay { content, bit: stretch.in_register, points: start..read_point(last_chance) });
        if last_chance == gap {
            return stretch;
        }
        let rest = self.begin(content, stretch.dirty, last_chance + 1, read_point(last_chance));
        self.fetch(&stretch, rest.in_register);
        self.close(content, gap)
    }

    fn cross(&mut self, gap: Gap, operation: &Operation) {
        let (weights, inst) = (self.facts.weights, &self.facts.function.code.insts[operation.inst]);
        let folds = Folds::of(self.facts.function, inst);
        let deletable = self.rebuilds.deletable_result(operation, gap);
        // Whether the operation stays here, and whether it then writes its result to a register.
        let runs = if deletable.is_some() { self.problem.new_bit() } else { ONE };
        let to_register = if folds.writes && runs == ONE { self.problem.new_bit() } else { runs };
        let is_prepaid = deletable.is_some_and(|result| self.rebuilds.is_prepaid(result));
        if deletable.is_some() && !is_prepaid {
            self.charge(runs, ZERO, price_of(inst, weights), Work::Build(self.block));
            self.problem.credit[self.block.index()] += self.facts.credit(inst) * self.frequency;
        }

        let mut foldable = SmallVec::new();
        for (index, &(content, _)) in operation.reads.iter().enumerate() {
            if operation.reads[..index].iter().any(|&(earlier, _)| earlier == content) {
                continue;
            }
            let operands = || operation.reads.iter().filter(|read| read.0 == content).map(|read| &read.1);
            let can_fold = operands().all(|operand| folds.can_read(operand));
            let in_register = self.read(content, gap, runs, can_fold);
            if can_fold && runs == ONE {
                foldable.push(in_register);
                if operands().any(|operand: &Operand| folds.reads_only_with_write(operand)) {
                    self.problem.imply(to_register, in_register);
                }
            }
        }
        if foldable.len() > 1 {
            self.foldable_reads.push(foldable);
        }

        for (index, &content) in operation.writes.iter().enumerate() {
            let (in_register, dirty) = (if index == 0 { to_register } else { runs }, self.problem.new_bit());
            self.stays.push(Stay { content, bit: in_register, points: write_point(gap)..read_point(gap + 1) });
            let stretch = self.begin(content, dirty, gap + 1, read_point(gap + 1));
            self.problem.imply(stretch.in_register, in_register);
            self.charge(ONE, dirty, weights.store, Work::Spill);
            // A folded store needs no instruction of its own.
            let is_separate = if folds.writes && (runs == ONE || is_prepaid) { in_register } else { ONE };
            self.charge(is_separate, dirty, weights.instruction, Work::Spill);
        }
    }

    /// A read by an operation that happens if `runs`. Returns whether the content is in a register for it.
    fn read(&mut self, content: Content, gap: Gap, runs: Bit, can_fold: bool) -> Bit {
        let before = self.close(content, gap);
        let in_register = if runs == ONE && !can_fold { ONE } else { self.problem.new_bit() };
        self.fetch(&before, in_register);
        if can_fold {
            self.charge(runs, in_register, self.facts.weights.load, Work::Reload);
        } else {
            self.problem.imply(runs, in_register);
        }
        if before.rebuild.is_none() {
            self.problem.imply(before.dirty, in_register);
        }
        let point = read_point(gap);
        self.stays.push(Stay { content, bit: in_register, points: point..point + 1 });
        if self.held_until[&content] > gap {
            let after = self.begin(content, before.dirty, gap + 1, point + 1);
            self.problem.imply(after.in_register, in_register);
        }
        in_register
    }

    /// Charges for a reload or a rebuild if `in_register` is 1 after a stretch outside one.
    fn fetch(&mut self, before: &Whereabouts, in_register: Bit) {
        let (price, work) = self.facts.fetch(before, self.block);
        self.charge(in_register, before.in_register, price, work);
    }

    fn charge(&mut self, high: Bit, low: Bit, price: f64, work: Work) {
        self.problem.charge(high, low, price * self.frequency, work);
    }
}
