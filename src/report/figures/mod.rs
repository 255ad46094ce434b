//! The charts of a run. Each is drawn only where it has something to show.

mod breakdown;
mod functions;
mod networks;
mod ratios;
mod sweeps;
mod trade_off;

use super::chart::{Chart, ChartAxis, Pen};
use super::comparison::{Comparison, VariantFigures};
use super::metric::COST;
use super::show::file_stem;
use super::study::{Comparisons, Study};
use crate::experiment::results::{Manifest, StoreError};

/// The most variants that get a row each.
const ROWS: usize = 64;

/// The most variants that share a row or a panel and can still be told apart.
const DISTINCT: usize = 8;

/// Every chart, with the name of its files. Those of the leading measure come first.
pub(super) fn all(study: &Study, comparisons: &Comparisons) -> Result<Vec<(String, Chart)>, StoreError> {
    let (manifest, lead, basic) = (&study.run.manifest, comparisons.lead(), comparisons.basic());
    let pens = pens(manifest);
    let mut charts = Vec::new();
    for comparison in comparisons.main() {
        let (metric, is_basic) = (comparison.metric, std::ptr::eq(comparison, basic));
        let is_featured = is_basic || std::ptr::eq(comparison, lead);
        let name = |name: &str| if is_basic { name.into() } else { format!("{name}-{}", metric.name) };
        charts.extend(is_featured.then(|| (name("ratios"), Some(ratios::overall(comparison, &pens)))));
        if metric.is_per_program() {
            charts.push((format!("programs-{}", metric.name), ratios::by_program(comparison, &pens)));
        } else if is_featured {
            charts.push((name("corpora"), ratios::by_corpus(comparison, &pens)));
        }
        if is_featured {
            charts.extend(
                sweeps::curves(manifest, comparison, &pens).into_iter().map(|(it, chart)| (name(&it), Some(chart))),
            );
        }
    }
    charts.extend([
        ("cost-against-bytes".into(), trade_off::chart(manifest, comparisons, &pens)),
        ("breakdown".into(), breakdown::chart(basic)),
        ("scatter".into(), functions::scatter(basic, &pens)),
        ("profile".into(), functions::profile(basic, &pens)),
    ]);
    charts.extend(networks::charts(study, &pens)?.into_iter().map(|(name, chart)| (name, Some(chart))));
    let mut named: Vec<(String, Chart)> = Vec::new();
    for (name, chart) in charts {
        let stem = file_stem(&format!("{name}{}", suffix(study)));
        let taken = named.iter().any(|(earlier, _)| *earlier == stem);
        let stem = if taken { format!("{stem}.{}", named.len()) } else { stem };
        named.extend(chart.map(|chart| (stem, chart)));
    }
    Ok(named)
}

/// Each variant's colour and marker. They follow from the config alone, so no option or chart changes them.
fn pens(manifest: &Manifest) -> Vec<Pen> {
    let (mut pens, mut rivals) = (Vec::new(), 0..);
    for group in manifest.variants.chunk_by(|a, b| a.group == b.group) {
        let is_baseline = group.iter().any(|it| it.name == manifest.baseline || it.group == manifest.baseline);
        let pen = if is_baseline { Pen::BASELINE } else { Pen::of(rivals.next().unwrap_or(0)) };
        pens.extend((0..group.len()).map(|point| pen.for_point(point, group.len())));
    }
    pens
}

/// What tells these charts from the ones that the run drew itself.
fn suffix(study: &Study) -> String {
    let options = &study.options;
    let mut words = Vec::new();
    words.extend(options.metric.clone().filter(|_| study.basic_metric().name != COST));
    words.extend(options.variants.iter().cloned());
    words.extend((study.baseline != study.run.manifest.baseline).then(|| format!("against-{}", study.baseline)));
    words.extend((study.unit() != study.run.manifest.unit()).then(|| format!("by-{}", study.unit().name())));
    words.iter().map(|word| format!("-{word}")).collect()
}

/// The variants that get a row, in the config's order; the axis that names them; and a remark if some are left out.
fn rows<'a>(comparison: &'a Comparison, with_baselines: bool) -> (Vec<&'a VariantFigures>, ChartAxis, &'static str) {
    let crowded = comparison.rivals().count() > ROWS;
    let mut rows = if crowded { comparison.extremes(ROWS) } else { comparison.rivals().collect() };
    let baselines = comparison.variants.iter().filter(|it| it.pairing.is_baseline()).take(ROWS);
    if with_baselines || rows.is_empty() {
        rows.extend(baselines);
    }
    rows.sort_by_key(|variant| variant.pairing.variant);
    let names = rows.iter().map(|variant| comparison.name(variant.pairing.variant).into()).collect();
    (rows, ChartAxis::rows(names), if crowded { " Only the lowest and the highest variants are shown." } else { "" })
}

/// Which of `distances` from the baseline deserve a closer panel of their own, because others dwarf them.
fn crowd(distances: &[f64]) -> Option<Vec<bool>> {
    let furthest = distances.iter().copied().filter(|it| it.is_finite()).fold(0.0, f64::max);
    let near: Vec<_> = distances.iter().map(|&distance| distance < furthest / 5.0).collect();
    let apart = distances.iter().zip(&near).filter(|&(&distance, &near)| near && distance > 0.0).count();
    (apart >= 3).then_some(near)
}

/// Items by name, with the names in their first order.
fn grouped<T>(items: impl Iterator<Item = (String, T)>) -> Vec<(String, Vec<T>)> {
    let mut positions = std::collections::HashMap::new();
    let mut groups: Vec<(String, Vec<T>)> = Vec::new();
    for (name, item) in items {
        let position = *positions.entry(name.clone()).or_insert(groups.len());
        groups.extend((position == groups.len()).then(|| (name, Vec::new())));
        groups[position].1.push(item);
    }
    groups
}
