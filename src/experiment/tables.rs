//! The columns of the stored tables, and a step's rows as CSV text.

use std::collections::BTreeSet;
use std::iter::repeat_n;

use toml::Value;

use super::assignment::plain;
use super::evaluate::Fault;
use super::measured::{OBJECT_COLUMNS, PROGRAM_COLUMNS};
use super::results::cell::Lines;
use super::results::{OK, Table, Tally};
use super::session::StepRows;
use super::{Experiment, Variant};
use crate::allocator::{Audit, Stats};
use crate::cost::{Cost, Executed, Parts};
use crate::ir::Function;
use crate::llvm::FunctionSize;

const TOTALS: [&str; 11] = [
    "instructions",
    "cost",
    "spills",
    "reloads",
    "copies",
    "remats",
    "folds",
    "callee_saved",
    "uses_slots",
    "estimated_bytes",
    "bare",
];
const EXECUTED: [&str; 3] = ["executed_spills", "executed_reloads", "executed_copies"];
const SIZES: [&str; 2] = ["bytes", "frame_bytes"];

/// How a target's refusal of a mode or an ABI ends. Such a function is not that target's.
const OTHER_MACHINE: &str = " is not supported";

/// How many failures of one status are told in full.
pub(super) const EXAMPLES_PER_STATUS: usize = 3;

/// The measurements of `functions.csv`, which depend on what a run can measure.
#[derive(Clone, Copy)]
pub(super) struct Columns {
    /// Whether some variant audits its networks.
    pub(super) audit: bool,
    /// Whether some corpus has measured block counts.
    pub(super) executed: bool,
    /// Whether code is built.
    pub(super) sizes: bool,
}

impl Columns {
    pub(super) fn names(self) -> Vec<String> {
        let mut names = Vec::from(TOTALS.map(String::from));
        names.extend(Parts::NAMES.map(|part| format!("cost_{part}")));
        let optional = EXECUTED.iter().filter(|_| self.executed).chain(SIZES.iter().filter(|_| self.sizes));
        names.extend(Stats::COLUMNS.iter().map(|name| name.to_string()));
        names.extend(Audit::columns().filter(|_| self.audit));
        names.extend(optional.map(|name| name.to_string()));
        names
    }

    /// A row's measurements, with the statistics and the real sizes still unknown.
    pub(super) fn values(
        self,
        function: &Function,
        cost: &Cost,
        bytes: Option<u32>,
        executed: Option<Executed>,
    ) -> Vec<f64> {
        let counts = [
            cost.spills,
            cost.reloads,
            cost.copies,
            cost.remats,
            cost.folds,
            cost.callee_saved,
            cost.uses_slots.into(),
        ];
        let mut values =
            Vec::with_capacity(TOTALS.len() + Parts::NAMES.len() + Stats::COLUMNS.len() + EXECUTED.len() + SIZES.len());
        values.extend([function.code.insts.len() as f64, cost.total]);
        values.extend(counts.map(f64::from));
        values.extend([bytes.map_or(f64::NAN, f64::from), cost.bare]);
        values.extend(cost.parts.values());
        values.extend(repeat_n(f64::NAN, Stats::COLUMNS.len()));
        if self.audit {
            values.extend(Audit::default().values().map(|_| f64::NAN));
        }
        if self.executed {
            values.extend(
                executed.map_or([f64::NAN; 3], |it| [it.spills, it.reloads, it.copies].map(|count| count as f64)),
            );
        }
        if self.sizes {
            values.extend(SIZES.map(|_| f64::NAN));
        }
        values
    }

    pub(super) fn fill_in_stats(self, values: &mut [f64], stats: &Stats, audited: bool) {
        let audit = stats.audit.values().take_while(|_| self.audit).map(|sum| if audited { sum } else { f64::NAN });
        let cells = values[TOTALS.len() + Parts::NAMES.len()..].iter_mut();
        cells.zip(stats.values().chain(audit)).for_each(|(cell, value)| *cell = value);
    }

    pub(super) fn fill_in_size(values: &mut [f64], size: FunctionSize) {
        if let Some(cells) = values.last_chunk_mut() {
            *cells = [size.bytes as f64, size.frame_bytes as f64];
        }
    }
}

/// A step's rows, ready to be stored.
#[derive(Default)]
pub(super) struct StepText {
    pub(super) tables: Vec<(Table, Vec<u8>)>,
    pub(super) tally: Tally,
    /// The first few failures of each status, each with its place.
    pub(super) faults: Vec<Fault>,
}

impl StepText {
    /// Counts a row's failure, if it has one, and gives its status.
    fn status<'a>(&mut self, fault: Option<&'a Fault>, file: &str, place: impl Fn() -> String) -> &'a str {
        let Some(fault) = fault else { return OK };
        self.tally.failed += 1;
        self.tally.rejected += u64::from(fault.status == Fault::REJECTED);
        let alike = || self.faults.iter().filter(|told| told.status == fault.status);
        if alike().count() < EXAMPLES_PER_STATUS && !alike().any(|told| told.detail.ends_with(&fault.detail)) {
            let has_place = [".mir:", &format!("{file}:")].iter().any(|mark| fault.detail.contains(mark));
            let detail = if has_place { fault.detail.clone() } else { format!("{}: {}", place(), fault.detail) };
            self.faults.push(Fault::new(&fault.status, detail));
        }
        &fault.status
    }
}

/// The layout of a run's tables.
pub(super) struct Layout {
    measurements: Vec<String>,
    /// The swept keys.
    pub(super) swept: Vec<String>,
    tables: Vec<Table>,
}

impl Layout {
    pub(super) fn new(experiment: &Experiment, columns: Columns, has_programs: bool) -> Self {
        let points =
            experiment.variants.iter().map(|it| &it.swept).chain(experiment.corpora.iter().map(|it| &it.swept));
        let swept: BTreeSet<_> = points.flat_map(|point| point.keys()).collect();
        let optional = [columns.sizes.then_some(Table::Objects), has_programs.then_some(Table::Programs)];
        let tables = [Table::Functions, Table::Timings].into_iter().chain(optional.into_iter().flatten()).collect();
        Self { measurements: columns.names(), swept: swept.into_iter().cloned().collect(), tables }
    }

    /// The first line of each table that the run writes.
    pub(super) fn headers(&self) -> impl Iterator<Item = (Table, Vec<u8>)> {
        self.tables.iter().map(|&table| {
            let rest = match table {
                Table::Functions => self.measurements.iter().chain(&self.swept).map(String::as_str).collect(),
                Table::Timings => vec!["alloc_ns"],
                Table::Objects => OBJECT_COLUMNS.to_vec(),
                Table::Programs => PROGRAM_COLUMNS.to_vec(),
            };
            let mut lines = Lines::default();
            table.key_columns().iter().chain(&rest).for_each(|name| lines.text(name));
            lines.end_row();
            (table, lines.take())
        })
    }

    pub(super) fn text(&self, step: &StepRows) -> StepText {
        let mut text = StepText::default();
        self.write_functions(step, &mut text);
        if let Some((table, rows)) = &step.built {
            let mut lines = Lines::default();
            for (variant, row) in step.variants.iter().zip(rows) {
                let fault = row.failure.as_ref().map(|detail| Fault::new(&row.status, detail));
                text.status(fault.as_ref(), &step.name, || format!("{}, under {}", step.name, variant.name));
                [&step.corpus.name, &step.name, step.target, &variant.name, &row.status]
                    .into_iter()
                    .for_each(|cell| lines.text(cell));
                row.values.iter().for_each(|value| lines.number(value.map_or(f64::NAN, |value| value as f64)));
                lines.end_row();
            }
            text.tables.push((*table, lines.take()));
        }
        text
    }

    fn write_functions(&self, step: &StepRows, text: &mut StepText) {
        let (mut functions, mut timings) = (Lines::default(), Lines::default());
        let swept: Vec<_> = step.variants.iter().map(|variant| self.swept_cells(step, variant)).collect();
        for (function, rows) in &step.functions {
            text.tally.functions += u64::from(!step.target.is_empty());
            text.tally.rows += rows.len() as u64;
            let keys = [step.corpus.name.as_str(), &step.name, function];
            for ((variant, row), swept) in step.variants.iter().zip(rows).zip(&swept) {
                let place = || format!("{} in {} of {}, under {}", keys[2], keys[1], keys[0], variant.name);
                let status = text.status(row.values.as_ref().err(), &step.name, place);
                let target = if status.ends_with(OTHER_MACHINE) { "" } else { step.target };
                keys.into_iter().chain([target, &variant.name, status]).for_each(|cell| functions.text(cell));
                match &row.values {
                    Ok(values) => values.iter().for_each(|&value| functions.number(value)),
                    Err(_) => self.measurements.iter().for_each(|_| functions.verbatim("")),
                }
                swept.iter().for_each(|cell| functions.verbatim(cell));
                functions.end_row();
                if let Some(time) = row.time {
                    keys.into_iter().chain([variant.name.as_str()]).for_each(|cell| timings.text(cell));
                    timings.number(time.as_nanos() as f64);
                    timings.end_row();
                }
            }
        }
        text.tables.extend([(Table::Functions, functions.take()), (Table::Timings, timings.take())]);
    }

    fn swept_cells(&self, step: &StepRows, variant: &Variant) -> Vec<String> {
        let cell = |key| match variant.swept.get(key).or_else(|| step.corpus.swept.get(key)) {
            Some(Value::String(text)) => super::results::cell::guard(text).into_owned(),
            value => value.map(plain).unwrap_or_default(),
        };
        self.swept.iter().map(cell).collect()
    }
}
