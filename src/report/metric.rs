//! A column of measurements: what it is called, and how two variants' values of it are paired.

use std::ops::Range;

use super::measurements::{PairedTable, Presence};
use super::statistics::log_ratio;
use crate::experiment::results::Table;

/// The measured run time of a program.
pub(super) const SECONDS: &str = "seconds";

/// The modelled cost of a function, and the prefix of the columns that add up to it.
pub(super) const COST: &str = "cost";
pub(super) const COST_PART: &str = "cost_";

/// The cost without callee-saved registers.
pub(super) const BARE: &str = "bare";

/// Whether a column counts what a workload executed.
pub(super) fn is_executed(name: &str) -> bool {
    ["executed_", "memory_", "counted_"].iter().any(|it| name.starts_with(it)) || name.ends_with("cycles")
}

/// A variant and the baseline it is held against, as entries of [`PairedTable::variants`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Pairing {
    pub variant: usize,
    pub baseline: usize,
}

impl Pairing {
    /// Whether it holds a baseline against itself, which gives figures but no test.
    pub fn is_baseline(self) -> bool {
        self.variant == self.baseline
    }
}

/// A subject that both sides measured.
#[derive(Clone, Copy, Debug)]
pub(super) struct ValuePair {
    pub subject: usize,
    pub baseline: f64,
    pub candidate: f64,
    pub log_ratio: f64,
}

impl ValuePair {
    pub fn ratio(self) -> f64 {
        self.log_ratio.exp()
    }
}

/// The geometric mean of the ratios of `pairs`, if there are any.
pub(super) fn geomean(pairs: impl Iterator<Item = ValuePair>) -> Option<f64> {
    let (count, sum) = pairs.fold((0, 0.0), |(count, sum), pair| (count + 1, sum + pair.log_ratio));
    (count > 0).then(|| (sum / f64::from(count)).exp())
}

/// A column of measurements.
#[derive(Clone, Copy)]
pub(super) struct Metric<'a> {
    pub data: &'a PairedTable,
    pub name: &'a str,
}

impl<'a> Metric<'a> {
    /// Another column of the same table.
    pub fn beside(self, name: &'a str) -> Self {
        Self { name, ..self }
    }

    pub fn is_per_program(self) -> bool {
        self.data.table == Table::Programs
    }

    /// Whether sums matter more than each function's ratio: bytes and executed counts add up over a program.
    pub fn adds_up(self) -> bool {
        !self.is_per_program() && (self.name.ends_with("bytes") || is_executed(self.name))
    }

    pub fn is_modelled_cost(self) -> bool {
        self.name == BARE || self.name.starts_with(COST)
    }

    /// What is added to both sides of a ratio. A function can cost nothing; a program cannot.
    pub fn offset(self) -> f64 {
        if self.is_per_program() { 0.0 } else { 1.0 }
    }

    /// The value that ratios use, if `stored` is one.
    pub fn usable(self, stored: f64) -> Option<f64> {
        Some(stored.max(0.0)).filter(|value| !stored.is_nan() && value + self.offset() > 0.0)
    }

    /// The metric's name in prose. A model's figure must not pass for a measurement.
    pub fn title(self) -> String {
        let name = self.name.replace('_', " ");
        match (self.data.table, self.name) {
            _ if self.is_modelled_cost() => format!("modelled {name}"),
            (_, SECONDS) => "run time".into(),
            (_, "frame_bytes") => "stack frame bytes".into(),
            (_, "counted_instructions") => "executed instructions (by block counts)".into(),
            (_, "counted_accesses") => "memory accesses (by block counts)".into(),
            (Table::Timings, _) => "allocation time".into(),
            (Table::Objects, _) => format!("object {name}"),
            (Table::Programs, "bytes") => "program bytes".into(),
            _ => name,
        }
    }

    /// What a single subject's ratio is a ratio of.
    pub fn term(self) -> String {
        if self.offset() == 0.0 { self.name.into() } else { format!("({} + 1)", self.name) }
    }

    pub fn stored(self, variant: usize) -> &'a [f64] {
        self.data.values(variant, self.name)
    }

    /// The value that ratios use for one subject.
    pub fn value(self, variant: usize, subject: usize) -> Option<f64> {
        self.usable(*self.stored(variant).get(subject)?)
    }

    /// Whether `variant` either measured `subject` or failed on it.
    pub fn was_tried(self, variant: usize, subject: usize) -> bool {
        self.value(variant, subject).is_some() || self.data.variants[variant].presence[subject] == Presence::Failed
    }

    pub fn pair(self, subject: usize, baseline: f64, candidate: f64) -> ValuePair {
        ValuePair { subject, baseline, candidate, log_ratio: log_ratio(baseline, candidate, self.offset()) }
    }

    /// The `subjects` that both sides measured.
    pub fn pairs_in(self, pairing: Pairing, subjects: Range<usize>) -> impl Iterator<Item = ValuePair> {
        let (old, new) = (self.stored(pairing.baseline), self.stored(pairing.variant));
        subjects.filter_map(move |it| Some(self.pair(it, self.usable(*old.get(it)?)?, self.usable(*new.get(it)?)?)))
    }

    pub fn pairs(self, pairing: Pairing) -> impl Iterator<Item = ValuePair> {
        self.pairs_in(pairing, self.data.all())
    }

    /// How far a pair moved: by its difference where values add up, and otherwise by its ratio.
    pub fn movement(self, pair: &ValuePair) -> f64 {
        if self.adds_up() { pair.candidate - pair.baseline } else { pair.log_ratio }
    }
}
