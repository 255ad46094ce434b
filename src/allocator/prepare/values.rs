//! What is known about each value, wherever it ends up.

use super::remat::{self, RematKind};
use crate::allocator::job::Job;
use crate::allocator::prices::InstPrice;
use crate::allocator::registers::{RegSet, RegisterFile, Superclass, SuperclassId};
use crate::analysis::{Interval, Lanes, dead_lanes};
use crate::index::Span;
use crate::ir::{Operand, Value};

#[derive(Clone, Copy, Debug)]
struct Facts {
    superclass: SuperclassId,
    remat: RematKind,
    remat_price: InstPrice,
    allowed: RegSet,
    fixed_copies: Span,
    dead_lanes: Span,
}

/// The facts about one function's values.
#[derive(Debug, Default)]
pub(in crate::allocator) struct Values {
    registers: RegisterFile,
    /// The machine that `registers` describes.
    machine: Option<usize>,
    facts: Vec<Facts>,
    fixed_copies: Vec<(Interval, u64)>,
    dead_lanes: Vec<(Interval, Lanes)>,
}

impl Values {
    /// Starts again with the values of `job`.
    pub fn describe(&mut self, job: &Job) {
        if self.machine.replace(job.machine.id()) != Some(job.machine.id()) {
            self.registers = RegisterFile::default();
        }
        self.facts.clear();
        self.dead_lanes.clear();
        for (value, info) in (0..).map(Value).zip(&job.function.values) {
            let superclass = self.registers.superclass_of(job.machine, info.class);
            let registers = &self.registers.superclasses[superclass];
            let (remat, remat_price, allowed) = remat::classify(job, registers, value);
            let first = self.dead_lanes.len();
            if registers.has_lanes() {
                dead_lanes(job.function, job.points, job.liveness, value, &mut self.dead_lanes);
            }
            let dead_lanes = Span::new(first, self.dead_lanes.len());
            self.facts.push(Facts {
                superclass,
                remat,
                remat_price,
                allowed,
                fixed_copies: Span::default(),
                dead_lanes,
            });
        }
        if !self.dead_lanes.is_empty() {
            self.forget_remats_from_dead_lanes(job);
        }
        self.find_fixed_copies(job);
    }

    /// An input that is live and in a register may still have lost the lane that a repeated instruction would read.
    fn forget_remats_from_dead_lanes(&mut self, job: &Job) {
        for value in self.all() {
            let operands =
                self.remat(value).inst(job).map_or(&[][..], |def| job.code.operands_of(&job.code.insts[def]));
            if operands.iter().skip(1).filter_map(Operand::value).any(|input| !self.dead_lanes(input).is_empty()) {
                self.facts[value.index()].remat = RematKind::None;
            }
        }
    }

    fn find_fixed_copies(&mut self, job: &Job) {
        self.fixed_copies.clear();
        for copy in job.analyses.fixed.copies() {
            let facts = &mut self.facts[copy.value.index()];
            let superclass = &self.registers.superclasses[facts.superclass];
            // Any register of the superclass that overlaps the fixed one must be the one that the copy matches.
            let exact = superclass.disjoint && superclass.matching(job.target, copy.reg, copy.sub).is_some();
            let is_first = facts.fixed_copies.is_empty();
            if exact && (is_first || self.fixed_copies.last().is_some_and(|last| last.0.end <= copy.interval.start)) {
                let first = if is_first { self.fixed_copies.len() } else { facts.fixed_copies.start as usize };
                self.fixed_copies.push((copy.interval, superclass.in_bank(job.target.units(copy.reg))));
                facts.fixed_copies = Span::new(first, self.fixed_copies.len());
            }
        }
    }

    /// Every value, ascending.
    pub fn all(&self) -> impl ExactSizeIterator<Item = Value> + use<> {
        (0..self.facts.len() as u32).map(Value)
    }

    /// The superclasses of the machine, by id. Some may have no value in this function.
    #[inline]
    pub fn registers(&self) -> &RegisterFile {
        &self.registers
    }

    #[inline]
    pub fn superclass_id(&self, value: Value) -> SuperclassId {
        self.facts[value.index()].superclass
    }

    /// The registers that the colours of `value` stand for.
    #[inline]
    pub fn superclass(&self, value: Value) -> &Superclass {
        &self.registers.superclasses[self.superclass_id(value)]
    }

    #[inline]
    pub fn remat(&self, value: Value) -> RematKind {
        self.facts[value.index()].remat
    }

    /// Whether `value` can be rematerialised only from other values.
    #[inline]
    pub fn is_derived(&self, value: Value) -> bool {
        matches!(self.remat(value), RematKind::Derived(_))
    }

    /// What rematerialising `value` costs, if it can be.
    #[inline]
    pub fn remat_price(&self, value: Value) -> InstPrice {
        self.facts[value.index()].remat_price
    }

    /// The registers that `value` may have between its uses. Each use may allow fewer.
    #[inline]
    pub fn allowed(&self, value: Value) -> RegSet {
        self.facts[value.index()].allowed
    }

    /// Where `value` is live with lanes that are dead, and those lanes. Ascending and disjoint.
    #[inline]
    pub fn dead_lanes(&self, value: Value) -> &[(Interval, Lanes)] {
        &self.dead_lanes[self.facts[value.index()].dead_lanes.range()]
    }

    /// Where fixed units of its bank hold a copy of `value`, which may therefore overlap them. Ascending and disjoint.
    #[inline]
    pub fn fixed_copies(&self, value: Value) -> &[(Interval, u64)] {
        &self.fixed_copies[self.facts[value.index()].fixed_copies.range()]
    }
}
