//! What a search minimises or limits, and how the rows of a run give each candidate's ratio.

use std::collections::HashMap;
use std::str::FromStr;

use crate::experiment::results::{Run, Table};
use crate::experiment::{Experiment, RunError, WeightedSum};
use crate::pipeline::Status;
use crate::report::statistics::{Ratio, Sample};

/// A metric that may be at most so many times the start's: `METRIC<=RATIO`.
#[derive(Clone, Debug)]
pub struct Limit {
    pub(super) metric: WeightedSum,
    pub(super) ratio: f64,
}

impl FromStr for Limit {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let expected = "expected METRIC<=RATIO, such as 'bytes<=1.01' for at most 1% more than at the start";
        let (metric, ratio) = text.split_once("<=").or(text.split_once('=')).ok_or(expected)?;
        let ratio =
            ratio.trim().parse().ok().filter(|ratio: &f64| ratio.is_finite() && *ratio > 0.0).ok_or(expected)?;
        Ok(Self { metric: metric.parse()?, ratio })
    }
}

/// A sum of columns of one table.
#[derive(Debug)]
pub(super) struct Objective {
    pub(super) table: Table,
    pub(super) sum: WeightedSum,
}

/// One candidate against the start, by one objective.
pub(super) struct Pairs {
    pub(super) sample: Sample,
    /// The functions or programs that have a value at the start.
    pub(super) subjects: usize,
    /// Those of them that have none under the candidate.
    pub(super) failures: usize,
}

impl Objective {
    /// Looks for the columns in `functions.csv`, and then in `programs.csv`. `programs.` before a name goes there at once.
    pub(super) fn new(sum: &WeightedSum, experiment: &Experiment) -> Result<Self, RunError> {
        let (functions, programs) = (experiment.metrics(Table::Functions)?, experiment.metrics(Table::Programs)?);
        let choices = [(Table::Functions, "functions.", &functions), (Table::Programs, "programs.", &programs)];
        let found = choices.into_iter().find_map(|(table, prefix, known)| {
            let sum = sum.without_prefix(prefix);
            let is_there = sum.columns().all(|column| known.iter().any(|name| name == column));
            is_there.then_some(Self { table, sum })
        });
        found.ok_or_else(|| {
            let qualified: Vec<_> = programs.iter().map(|name| format!("programs.{name}")).collect();
            let known: Vec<_> = functions.iter().chain(&qualified).map(String::as_str).collect();
            let mixed = || format!("`{sum}` adds columns of functions to columns of programs");
            RunError::Input(sum.positions(&known).err().unwrap_or_else(mixed))
        })
    }

    /// Sizes and executed counts add up over a program; a cost is compared function by function.
    fn compares_totals(&self) -> bool {
        self.table == Table::Functions && self.sum.columns().all(|name| name.ends_with("bytes") || is_executed(name))
    }

    /// Whether it is only a model of speed.
    pub(super) fn is_static(&self) -> bool {
        self.table == Table::Functions && !self.compares_totals()
    }

    /// How its ratio is taken, in words.
    pub(super) fn statistic(&self) -> &'static str {
        match self.table {
            Table::Programs => "geometric mean over programs",
            _ if self.compares_totals() => "ratio of totals",
            _ => "geometric mean of ratios",
        }
    }

    pub(super) fn ratio(&self, sample: &Sample) -> Option<Ratio> {
        sample.ratios().map(|estimate| if self.compares_totals() { estimate.totals } else { estimate.geomean })
    }

    /// Pairs each later variant of a run, just written, with its first. The unit is the file or program if `by_file`.
    pub(super) fn pairs(&self, run: &Run, by_file: bool) -> Result<Vec<Pairs>, RunError> {
        let variants = &run.manifest.variants;
        let positions: HashMap<_, _> = variants.iter().map(|variant| variant.name.as_str()).zip(0_usize..).collect();
        // A count can be zero, and a time is far below one.
        let offset = if self.sum.columns().any(|name| name == "seconds") { 0.0 } else { 1.0 };
        let empty = |_| Pairs { sample: Sample::new(offset), subjects: 0, failures: 0 };
        let mut pairs: Vec<_> = variants[1..].iter().map(empty).collect();
        if run.has(self.table) {
            let mut rows = run.rows(self.table)?;
            let columns = self.sum.columns().map(|name| rows.column(name)).collect::<Result<Vec<_>, _>>()?;
            let (variant, status) = (rows.column("variant")?, rows.column("status")?);
            let place = [rows.column("corpus")?, rows.column(self.table.key_columns()[1])?];
            let (mut start, mut unit, mut last_place) = (None, 0, [String::new(), String::new()]);
            while let Some(row) = rows.next_row()? {
                let values = columns.iter().map(|&column| row.number(column)).collect::<Result<Vec<_>, _>>()?;
                let value = self.sum.of(values).filter(|_| Status::from_cell(row.text(status)) == Status::Ok);
                let place = place.map(|column| row.text(column));
                match (positions[row.text(variant)].checked_sub(1), start) {
                    (None, _) => {
                        unit += usize::from(!by_file || last_place != place);
                        (start, last_place) = (value, place.map(String::from));
                    }
                    (Some(candidate), Some(start)) if last_place == place => pairs[candidate].add(unit, start, value),
                    _ => {}
                }
            }
        }
        if pairs.iter().all(|pairs| pairs.subjects == 0) {
            let (subject, start) = (self.subject(), &variants[0].name);
            let cause = format!("one side of the split has no {subject} with a `{}` under `{start}`", self.sum);
            return Err(RunError::Input(cause));
        }
        Ok(pairs)
    }

    /// What each of its rows is about.
    pub(super) fn subject(&self) -> &'static str {
        if self.table == Table::Programs { "program" } else { "function" }
    }
}

impl Pairs {
    fn add(&mut self, unit: usize, start: f64, value: Option<f64>) {
        match value {
            Some(value) => self.sample.push(unit, start.max(0.0), value.max(0.0)),
            None => self.failures += 1,
        }
        self.subjects += 1;
    }
}

fn is_executed(column: &str) -> bool {
    column.starts_with("executed_") || column.starts_with("memory_") || column.ends_with("cycles")
}
