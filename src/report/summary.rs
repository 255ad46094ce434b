//! `summary.csv`: every figure of every comparison, a row for each metric, variant and scope.

use super::comparison::{Comparison, Figures};
use super::document::{Grid, GridCell};
use super::finding::{Conclusion, Finding};
use super::metric::Pairing;

pub(super) fn csv(comparisons: &[Comparison]) -> String {
    let mut rows = Vec::new();
    for comparison in comparisons {
        for variant in &comparison.variants {
            rows.push(row(comparison, variant.pairing, None, &variant.overall));
        }
        for (position, corpus) in comparison.metric.data.corpora.iter().enumerate() {
            for variant in &comparison.variants {
                rows.push(row(comparison, variant.pairing, Some(&corpus.name), &variant.by_corpus[position]));
            }
        }
    }
    Grid::from_iter(rows).csv()
}

fn row(comparison: &Comparison, pairing: Pairing, corpus: Option<&str>, it: &Figures) -> Vec<(&'static str, GridCell)> {
    let data = comparison.metric.data;
    let number = |number: Option<f64>| GridCell::number(number, |_| String::new());
    let subject = |subject: Option<usize>| GridCell::text(subject.map_or("", |subject| &data.subjects[subject].name));
    let (geomean, totals) = (it.geomean, it.totals);
    let verdict =
        |finding| GridCell::text(if pairing.is_baseline() { "baseline" } else { Conclusion::of(finding).word() });
    let low = |ratio: Option<Finding>| number(ratio.and_then(|ratio| Some(ratio.interval?.0)));
    let high = |ratio: Option<Finding>| number(ratio.and_then(|ratio| Some(ratio.interval?.1)));
    vec![
        ("metric", GridCell::text(comparison.metric.name)),
        ("per", GridCell::text(data.noun())),
        ("scope", GridCell::text(if corpus.is_some() { "corpus" } else { "overall" })),
        ("corpus", GridCell::text(corpus.unwrap_or_default())),
        ("variant", GridCell::text(comparison.name(pairing.variant))),
        ("baseline", GridCell::text(comparison.name(pairing.baseline))),
        ("verdict", verdict(geomean)),
        ("geomean", number(geomean.map(|it| it.ratio))),
        ("geomean_low", low(geomean)),
        ("geomean_high", high(geomean)),
        ("p", number(geomean.filter(|it| it.corrected_p.is_some()).map(|it| it.estimate.p()))),
        ("p_holm", number(geomean.and_then(|it| it.corrected_p))),
        ("unit", GridCell::text(comparison.unit_noun())),
        ("units", GridCell::count(geomean.map_or(0, |it| it.estimate.units))),
        ("pairs", GridCell::count(it.pairs())),
        ("wins", GridCell::count(it.wins)),
        ("ties", GridCell::count(it.ties)),
        ("losses", GridCell::count(it.losses)),
        ("baseline_total", number(Some(it.baseline_total))),
        ("total", number(Some(it.total))),
        ("total_ratio", number(totals.map(|totals| totals.ratio))),
        ("total_ratio_low", low(totals)),
        ("total_ratio_high", high(totals)),
        ("largest", subject(it.largest.map(|(subject, _)| subject))),
        ("largest_share", number(it.largest.map(|(_, share)| share))),
        ("worst", subject(it.worst.map(|pair| pair.subject))),
        ("worst_ratio", number(it.worst.map(|pair| pair.ratio()))),
        ("spilling_pairs", GridCell::count(it.spilling_pairs)),
        ("spilling", number(it.spilling)),
        ("bare", number(it.bare)),
        ("both_zero", GridCell::count(it.both_zero)),
        ("below_zero", GridCell::count(it.below_zero)),
        ("failed", GridCell::count(it.failed)),
        ("baseline_failed", GridCell::count(it.baseline_failed)),
        ("unmeasured", GridCell::count(it.unmeasured)),
        ("total_verdict", verdict(totals)),
        ("baseline_with_slots", number(it.with_slots.map(|(theirs, _)| theirs as f64))),
        ("with_slots", number(it.with_slots.map(|(_, ours)| ours as f64))),
    ]
}
