//! The headers of the stored tables, and a step's rows as CSV text.

use std::collections::BTreeSet;

use toml::Value;

use super::assignment::plain;
use super::columns::Columns;
use super::evaluate::RowFailure;
use super::measured::{Column, OBJECT_COLUMNS, program_columns};
use super::results::cell::Lines;
use super::results::{Table, Tally};
use super::session::{Session, StepRows};
use super::{Variant, evictions};
use crate::pipeline::Status;

/// How many failures of one status are told in full.
pub(super) const EXAMPLES_PER_STATUS: usize = 3;

/// A step's rows, ready to be stored.
#[derive(Default)]
pub(super) struct StepText {
    pub(super) tables: Vec<(Table, Vec<u8>)>,
    pub(super) tally: Tally,
    /// The first few failures of each status, each with its place.
    pub(super) faults: Vec<RowFailure>,
}

impl StepText {
    /// Counts a row's failure, if it has one, and gives its status.
    fn status<'a>(&mut self, fault: Option<&'a RowFailure>, file: &str, place: impl Fn() -> String) -> &'a Status {
        let Some(fault) = fault else { return &Status::Ok };
        self.tally.failed += 1;
        self.tally.rejected += u64::from(fault.status == Status::Rejected);
        let alike = || self.faults.iter().filter(|told| told.status == fault.status);
        if alike().count() < EXAMPLES_PER_STATUS && !alike().any(|told| told.detail.ends_with(&fault.detail)) {
            let has_place = [".mir:", &format!("{file}:")].iter().any(|mark| fault.detail.contains(mark));
            let detail = if has_place { fault.detail.clone() } else { format!("{}: {}", place(), fault.detail) };
            self.faults.push(RowFailure::new(fault.status.clone(), detail));
        }
        &fault.status
    }
}

/// The layout of a run's tables.
pub(super) struct TableLayout<'a> {
    columns: &'a Columns,
    /// The swept keys.
    pub(super) swept: Vec<String>,
    tables: Vec<Table>,
    program_columns: Vec<Column>,
}

impl<'a> TableLayout<'a> {
    pub(super) fn new(session: &'a Session) -> Self {
        let Session { experiment, toolchain, columns, .. } = session;
        let points =
            experiment.variants.iter().map(|it| &it.swept).chain(experiment.corpora.iter().map(|it| &it.swept));
        let swept: BTreeSet<_> = points.flat_map(|point| point.keys()).collect();
        let timed = toolchain.options.time && toolchain.has_programs();
        let optional = [
            toolchain.columns().sizes.then_some(Table::Objects),
            toolchain.has_programs().then_some(Table::Programs),
            timed.then_some(Table::Times),
            experiment.variants.iter().any(|it| it.params.eviction.record).then_some(Table::Evictions),
        ];
        let tables = [Table::Functions, Table::Timings].into_iter().chain(optional.into_iter().flatten()).collect();
        Self { columns, swept: swept.into_iter().cloned().collect(), tables, program_columns: program_columns(timed) }
    }

    /// The first line of each table that the run writes.
    pub(super) fn headers(&self) -> impl Iterator<Item = (Table, Vec<u8>)> {
        self.tables.iter().map(|&table| {
            let rest = match table {
                Table::Functions => self.columns.names().chain(self.swept.iter().map(String::as_str)).collect(),
                Table::Timings => vec!["alloc_ns"],
                Table::Objects | Table::Programs => self.built_columns(table).iter().map(|(name, _)| *name).collect(),
                Table::Times => vec!["seconds", "cycles"],
                Table::Evictions => evictions::names(self.columns),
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
                let fault = row.failure.as_ref().map(|detail| RowFailure::new(row.status.clone(), detail));
                text.status(fault.as_ref(), &step.name, || format!("{}, under {}", step.name, variant.name));
                [&step.corpus.name, &step.name, step.target, &variant.name, row.status.as_str()]
                    .into_iter()
                    .for_each(|cell| lines.text(cell));
                self.built_columns(*table).iter().for_each(|(_, get)| lines.number(get(row).unwrap_or(f64::NAN)));
                lines.end_row();
            }
            text.tables.push((*table, lines.take()));
        }
        text.tables.extend((!step.times.is_empty()).then(|| (Table::Times, times(step))));
        let has_evictions = self.tables.contains(&Table::Evictions);
        text.tables.extend(has_evictions.then(|| (Table::Evictions, evictions::rows(step, self.columns))));
        text
    }

    fn built_columns(&self, table: Table) -> &[Column] {
        if table == Table::Programs { &self.program_columns } else { &OBJECT_COLUMNS }
    }

    fn write_functions(&self, step: &StepRows, text: &mut StepText) {
        let (mut functions, mut timings) = (Lines::default(), Lines::default());
        let swept: Vec<_> = step.variants.iter().map(|variant| self.swept_cells(step, variant)).collect();
        for (function, rows) in &step.functions {
            text.tally.functions += u64::from(!step.target.is_empty());
            text.tally.rows += rows.len() as u64;
            let keys = [step.corpus.name.as_str(), &step.name, function];
            for ((variant, row), swept) in step.variants.iter().zip(rows).zip(&swept) {
                row.changed_by.iter().for_each(|&key| text.tally.add_changes(key, 1));
                let place = || format!("{} in {} of {}, under {}", keys[2], keys[1], keys[0], variant.name);
                let status = text.status(row.result.as_ref().err(), &step.name, place);
                let target = if matches!(status, Status::OtherMachine(_)) { "" } else { step.target };
                keys.into_iter().chain([target, &variant.name, status.as_str()]).for_each(|cell| functions.text(cell));
                self.columns
                    .values(row.result.as_ref().ok())
                    .for_each(|value| functions.number(value.unwrap_or(f64::NAN)));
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

/// A step's rows of times.csv.
fn times(step: &StepRows) -> Vec<u8> {
    let mut lines = Lines::default();
    for timed in &step.times {
        let (variant, role) =
            (&step.variants[timed.variant].name, if timed.is_control { "control" } else { "variant" });
        for (layout, sample) in timed.samples.iter().enumerate() {
            [&step.corpus.name, &step.name, step.target, variant, role].into_iter().for_each(|cell| lines.text(cell));
            let cycles = sample.cycles.map_or(f64::NAN, |cycles| cycles as f64);
            [layout as f64, sample.seconds, cycles].into_iter().for_each(|number| lines.number(number));
            lines.end_row();
        }
    }
    lines.take()
}
