//! What is known about each value, wherever it ends up.

use super::RematKind;
use crate::allocator::job::Job;
use crate::allocator::registers::{RegSet, RegisterFile, Superclass, SuperclassId};
use crate::analysis::Interval;
use crate::index::Span;
use crate::ir::Value;

#[derive(Clone, Copy, Debug)]
struct Facts {
    superclass: SuperclassId,
    remat: RematKind,
    allowed: RegSet,
    fixed_copies: Span,
}

/// The facts about one function's values.
#[derive(Debug, Default)]
pub(in crate::allocator) struct Values {
    registers: RegisterFile,
    /// The machine that `registers` describes.
    machine: Option<usize>,
    facts: Vec<Facts>,
    fixed_copies: Vec<(Interval, u64)>,
}

impl Values {
    /// Starts again with the values of `job`.
    pub fn describe(&mut self, job: &Job) {
        if self.machine.replace(job.machine.id()) != Some(job.machine.id()) {
            self.registers = RegisterFile::default();
        }
        self.facts.clear();
        for (value, info) in (0..).map(Value).zip(&job.function.values) {
            let superclass = self.registers.superclass_of(job.machine, info.class);
            let registers = &self.registers.superclasses[superclass];
            let remat = RematKind::of(job, registers, value);
            // Wherever a constant is rebuilt, the register must suit the instruction that builds it.
            let allowed = match remat {
                RematKind::Constant(def) => registers.allowed_by(job.liveness.all_uses()[def.index()].class),
                _ => registers.all,
            };
            self.facts.push(Facts { superclass, remat, allowed, fixed_copies: Span::default() });
        }
        self.find_fixed_copies(job);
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

    /// The registers that `value` may have between its uses. Each use may allow fewer.
    #[inline]
    pub fn allowed(&self, value: Value) -> RegSet {
        self.facts[value.index()].allowed
    }

    /// Where fixed units of its bank hold a copy of `value`, which may therefore overlap them. Ascending and disjoint.
    #[inline]
    pub fn fixed_copies(&self, value: Value) -> &[(Interval, u64)] {
        &self.fixed_copies[self.facts[value.index()].fixed_copies.range()]
    }
}
