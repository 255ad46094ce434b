//! evictions.csv: every recorded eviction, with a row for each column that could be chosen.

use super::columns::Columns;
use super::results::cell::Lines;
use super::session::StepRows;
use crate::allocator::policy::mlgo::FEATURES;

/// The columns of functions.csv that are repeated on each row, as the outcome that a policy learns from.
const OUTCOMES: [&str; 2] = ["cost", "memory_accesses"];

/// The columns after the keys. `mask` is left out, since it would always be 1.
pub(super) fn names(columns: &Columns) -> Vec<&str> {
    let features = FEATURES[1..].iter().map(|feature| feature.name);
    let outcomes = columns.names().filter(|name| OUTCOMES.contains(name));
    ["chosen"].into_iter().chain(features).chain(["progress"]).chain(outcomes).collect()
}

/// A step's rows.
pub(super) fn rows(step: &StepRows, columns: &Columns) -> Vec<u8> {
    let mut lines = Lines::default();
    for (function, rows) in &step.functions {
        for (variant, row) in step.variants.iter().zip(rows).filter(|(_, row)| !row.evictions.is_empty()) {
            let measured = columns.names().zip(columns.values(row.result.as_ref().ok()));
            let outcomes: Vec<_> =
                measured.filter(|it| OUTCOMES.contains(&it.0)).map(|it| it.1.unwrap_or(f64::NAN)).collect();
            for (decision, record) in row.evictions.iter().enumerate() {
                for (column, features) in &record.observation.columns {
                    [&step.corpus.name, &step.name, function, &variant.name]
                        .into_iter()
                        .for_each(|cell| lines.text(cell));
                    let numbers = [decision as f64, *column as f64, (*column == record.chosen).into()];
                    let features = features[1..].iter().chain([&record.observation.progress]).map(|&it| it.into());
                    numbers.into_iter().chain(features).chain(outcomes.iter().copied()).for_each(|it| lines.number(it));
                    lines.end_row();
                }
            }
        }
    }
    lines.take()
}
