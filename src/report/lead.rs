//! Which measure a report opens with: the most real one that the run took.

use super::comparison::Comparison;
use super::metric::{COST, SECONDS};
use crate::experiment::results::{Manifest, Table, VariantRecord};

/// A measure, as the columns that can stand for it, best first.
type Measure = &'static [(Table, &'static str)];

const TIME: Measure = &[(Table::Programs, SECONDS)];
const INSTRUCTIONS: Measure = &[
    (Table::Programs, "executed_instructions"),
    (Table::Programs, "counted_instructions"),
    (Table::Functions, "executed_instructions"),
];
const ACCESSES: Measure = &[
    (Table::Programs, "memory_accesses"),
    (Table::Programs, "counted_accesses"),
    (Table::Functions, "memory_accesses"),
];
const BYTES: Measure =
    &[(Table::Programs, "bytes"), (Table::Functions, "bytes"), (Table::Functions, "estimated_bytes")];
const FRAMES: Measure = &[(Table::Programs, "frame_bytes"), (Table::Functions, "frame_bytes")];
const MODEL: Measure = &[(Table::Functions, COST)];

/// The position of the first column of `measure` in which some variant can be compared.
fn position(comparisons: &[Comparison], measure: &[(Table, &str)]) -> Option<usize> {
    measure.iter().find_map(|&(table, name)| {
        comparisons
            .iter()
            .position(|it| (it.metric.data.table, it.metric.name) == (table, name) && !it.ranked().is_empty())
    })
}

/// The positions of the measures that every verdict gives, from the most real to the least.
pub(super) fn main_measures(comparisons: &[Comparison]) -> impl Iterator<Item = usize> {
    [TIME, INSTRUCTIONS, ACCESSES, BYTES, FRAMES, MODEL].into_iter().filter_map(|it| position(comparisons, it))
}

/// The config's `lead`.
pub(super) fn wanted(manifest: &Manifest) -> &str {
    manifest.settings.get("lead").and_then(toml::Value::as_str).unwrap_or_default()
}

/// The position of the comparison to open with.
pub(super) fn choose(manifest: &Manifest, comparisons: &[Comparison]) -> usize {
    let (name, find) = (wanted(manifest), |measure: &[_]| position(comparisons, measure));
    let named = match name {
        "bytes" => find(BYTES),
        _ => find(&[Table::Programs, Table::Functions, Table::Objects].map(|table| (table, name))),
    };
    let is_set = |key: &str| manifest.settings.get(key).and_then(toml::Value::as_bool) == Some(true);
    let only_built = is_set("measure.bytes") && !is_set("measure.executed") && !is_set("measure.time");
    let mut rivals =
        manifest.variants.iter().filter(|it| it.name != manifest.baseline && it.group != manifest.baseline);
    let about_bytes = || find(BYTES).filter(|_| only_built || rivals.all(prices_bytes));
    named.or_else(about_bytes).or_else(|| [TIME, INSTRUCTIONS, ACCESSES].into_iter().find_map(find)).unwrap_or(0)
}

/// Whether a variant minimises size, as the preset `size` does: a byte costs it more than a load.
fn prices_bytes(variant: &VariantRecord) -> bool {
    let price = |ending: &str| variant.parameters.iter().find(|(key, _)| key.ends_with(ending))?.1.as_float();
    price(".byte").zip(price("price.load")).is_some_and(|(byte, load)| byte > load)
}
