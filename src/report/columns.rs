//! Which columns of a run are compared, and which must be read for that.

use super::measurements::{self, PairedTable, USES_SLOTS};
use super::metric::{BARE, COST, COST_PART, SECONDS, is_executed};
use super::{bound, coverage, lead};
use crate::experiment::results::{Run, StoreError, Table};
use crate::parameter::hint;

/// Counts of inserted instructions, which the breakdown shows beside the parts of the cost.
pub(super) const COUNTS: [&str; 4] = ["reloads", "spills", "copies", "remats"];

/// A table and one of its columns.
pub(super) type MetricName = (Table, String);

pub(super) fn unknown(run: &Run, what: &str, given: &str, known: &[String]) -> StoreError {
    let hint = hint(given, known.iter().map(String::as_str));
    let cause = format!("no {what} is called `{given}` (there are {}){hint}", known.join(", "));
    StoreError::invalid(&run.path, cause)
}

/// The table and column that `metric` names: the first table that has it, or the one in front, as in `objects.bytes`.
pub(super) fn locate(run: &Run, metric: &str) -> Result<MetricName, StoreError> {
    let mut tables = [Table::Functions, Table::Timings, Table::Programs, Table::Objects];
    // These names have always meant what a whole program executed.
    if metric == "executed_instructions" || metric.starts_with("memory_") {
        tables.swap(0, 2);
    }
    let mut known = Vec::new();
    for table in tables {
        for column in measurements::metrics(run, table)? {
            let qualified = format!("{}.{column}", table.file_name().trim_end_matches(".csv"));
            if metric == column || metric == qualified {
                return Ok((table, column));
            }
            known.push(if known.contains(&column) { qualified } else { column });
        }
    }
    run.rows(Table::Functions)?;
    Err(unknown(run, "metric", metric, &known))
}

/// `metric`; by default the cost, the sizes and whatever was measured on real code. Allocation time is no default, so
/// that equal runs publish equal bytes.
pub(super) fn metrics(run: &Run, metric: Option<&str>) -> Result<Vec<MetricName>, StoreError> {
    let mut metrics = vec![locate(run, metric.unwrap_or(COST))?];
    for table in [Table::Functions, Table::Objects, Table::Programs].into_iter().filter(|_| metric.is_none()) {
        let is_default = |name: &String| {
            let is_size = name.ends_with("bytes") && !name.starts_with(coverage::LLVM_ALONE);
            is_size || is_executed(name) || name == SECONDS || name != COST && name == lead::wanted(&run.manifest)
        };
        metrics.extend(measurements::metrics(run, table)?.into_iter().filter(is_default).map(|name| (table, name)));
    }
    Ok(metrics)
}

/// The table of functions, which says what is one program, and the tables that hold `metrics`.
pub(super) fn read(run: &Run, metrics: &[MetricName]) -> Result<Vec<PairedTable>, StoreError> {
    let mut tables = vec![Table::Functions];
    tables.extend(metrics.iter().map(|(table, _)| *table));
    tables.dedup();
    let is_about_cost = metrics[0].1 == COST;
    let read_one = |table: Table| {
        PairedTable::read(run, table, |column| {
            let explains_cost = [COST_PART, BARE, bound::BOUND].iter().any(|it| column.starts_with(it));
            metrics.iter().any(|it| it.0 == table && it.1 == column)
                || column == USES_SLOTS
                || coverage::COLUMNS.contains(&column)
                || is_about_cost && (explains_cost || COUNTS.contains(&column))
        })
    };
    tables.into_iter().map(read_one).collect()
}
