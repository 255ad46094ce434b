//! Charts that follow a parameter: sweep curves, and cost against bytes.

use toml::Value;

use crate::experiment::plain;
use crate::experiment::results::{Manifest, Settings, Table};
use crate::report::chart::{Axis, Chart, Curve, Scale, curve_panel, legend_of};
use crate::report::comparison::{Comparison, Figures, Standing};
use crate::report::tables::capitalised;

/// The most lines in one chart.
const LINES: usize = 64;

/// The most points of a sweep that are each named in a chart.
const NAMED: usize = 12;

/// One point of a sweep: the line it is on, the parameter's value, and the figures there.
struct Stop<'a> {
    line: String,
    value: &'a Value,
    figures: &'a Figures,
    is_baseline: bool,
}

fn number(value: &Value) -> Option<f64> {
    value.as_float().or(value.as_integer().map(|whole| whole as f64))
}

/// A group's name with its point of the sweep, but for `key`.
fn line_name(group: &str, swept: &Settings, key: &str) -> String {
    let rest: Vec<_> =
        swept.iter().filter(|(it, _)| *it != key).map(|(it, value)| format!("{it}={}", plain(value))).collect();
    if rest.is_empty() { group.into() } else { format!("{group}[{}]", rest.join(",")) }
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

/// A chart for each swept parameter, whether it is a variant's or a corpus's.
pub(super) fn curves(manifest: &Manifest, comparison: &Comparison) -> Vec<(String, Chart)> {
    let chart = |key: &String| {
        let mut stops = Vec::new();
        for Standing { contest, overall, by_corpus } in &comparison.standings {
            let (variant, is_baseline) = (&manifest.variants[contest.variant], contest.is_baseline());
            if let Some(value) = variant.swept.get(key) {
                let line = line_name(&variant.group, &variant.swept, key);
                stops.push(Stop { line, value, figures: overall, is_baseline });
                continue;
            }
            for (corpus, figures) in comparison.metric.data.corpora.iter().zip(by_corpus) {
                let Some(corpus) = manifest.corpora.iter().find(|it| it.name == corpus.name) else { continue };
                let line = format!("{} on {}", variant.name, line_name(&corpus.group, &corpus.swept, key));
                stops.extend(corpus.swept.get(key).map(|value| Stop { line, value, figures, is_baseline }));
            }
        }
        stops.retain(|stop| stop.figures.estimate.is_some());
        (!stops.is_empty()).then(|| (format!("sweep-{key}"), sweep(comparison, key, &stops)))
    };
    manifest.swept.iter().filter_map(chart).collect()
}

/// The axis of a parameter, and where each stop is on it. Numbers that an even scale would crowd get a
/// logarithmic one, or are set out as names if they include zero.
fn positions(key: &str, stops: &[Stop]) -> (Axis, Vec<f64>) {
    let mut names: Vec<_> = grouped(stops.iter().map(|it| (plain(it.value), number(it.value)))).into_iter().collect();
    if let Some(numbers) = stops.iter().map(|stop| number(stop.value)).collect::<Option<Vec<_>>>() {
        names.sort_by(|a, b| a.1[0].partial_cmp(&b.1[0]).unwrap_or(std::cmp::Ordering::Equal));
        let at = |position: usize| names[position].1[0].unwrap_or(0.0);
        let (least, middle, most) = (at(0), at((names.len() - 1) / 2), at(names.len() - 1));
        let crowded = names.len() > 2 && middle - least < (most - least) / 4.0;
        if !crowded || least > 0.0 {
            let scale = if crowded { Scale::log(key) } else { Scale::linear(key) };
            let ticks =
                names.iter().filter(|_| names.len() <= NAMED).map(|(name, at)| (at[0].unwrap_or(0.0), name.clone()));
            return (scale.over(numbers.iter().copied()).with_ticks(ticks.collect()), numbers);
        }
    }
    let names: Vec<_> = names.into_iter().map(|(name, _)| name).collect();
    let place = |stop: &Stop| names.iter().position(|name| *name == plain(stop.value)).unwrap_or(0) as f64;
    let places = stops.iter().map(place).collect();
    (Axis::categories(key, names), places)
}

fn sweep(comparison: &Comparison, key: &str, stops: &[Stop]) -> Chart {
    let (x, places) = positions(key, stops);
    let mut lines = grouped(stops.iter().zip(places).map(|(stop, x)| (stop.line.clone(), (x, stop.figures))));
    let remark = if lines.len() > LINES { " Only the first lines are shown." } else { "" };
    lines.truncate(LINES);
    lines.iter_mut().for_each(|(_, line)| line.sort_by(|a, b| a.0.total_cmp(&b.0)));
    let curves = |height: fn(&Figures) -> Option<f64>| {
        lines
            .iter()
            .map(move |(name, line)| Curve::new(name, line.iter().filter_map(|&(x, it)| Some((x, height(it)?)))))
    };
    let intervals =
        lines.iter().map(|(_, line)| line.iter().filter_map(|&(x, it)| Some((x, it.estimate?.geomean.interval?))));
    let ratios: Vec<_> =
        curves(Figures::geomean).zip(intervals).map(|(curve, bars)| curve.with_intervals(bars)).collect();
    let (metric, mut panels) = (comparison.metric, Vec::new());
    if stops.iter().any(|stop| !stop.is_baseline) {
        panels.push(curve_panel(x.clone(), Scale::ratio("ratio to the baseline"), &ratios));
    }
    // Where the baseline moves too, ratios alone hide what the parameter does.
    if stops.iter().filter(|stop| stop.is_baseline).count() > 1 || panels.is_empty() {
        let levels: Vec<_> = curves(|figures| Some(figures.level)).collect();
        panels.push(curve_panel(x, Scale::log(format!("mean {}", metric.term())), &levels));
    }
    let note = format!(
        "Geometric means of {}; ratios are to {}, with 95% bootstrap intervals. Lower is better.{remark}",
        metric.term(),
        comparison.baseline
    );
    let title = format!("{} by {key}", capitalised(&metric.title()));
    Chart::new(title, panels, 2).with_note(note).with_legend(legend_of(&ratios))
}

/// Each variant's cost against its size, in real bytes if they were measured.
pub(super) fn against_bytes(manifest: &Manifest, comparisons: &[Comparison]) -> Option<Chart> {
    let named =
        |name| comparisons[1..].iter().find(|it| it.metric.name == name && it.metric.data.table == Table::Functions);
    let (cost, bytes) = (&comparisons[0], named("bytes").or(named("estimated_bytes"))?);
    cost.ranked().first()?;
    let point = |(cost, bytes): (&Standing, &Standing)| {
        Some((
            &manifest.variants[cost.contest.variant],
            (bytes.overall.estimate?.totals.ratio, cost.overall.geomean()?),
        ))
    };
    let points: Vec<_> = cost.standings.iter().zip(&bytes.standings).filter_map(point).collect();
    let (mut curves, mut tags) = (Vec::new(), Vec::new());
    for (name, group) in grouped(points.iter().map(|it| (it.0.group.clone(), it))) {
        let places = group.iter().map(|(_, point)| *point);
        curves.push(if group[0].0.swept.len() == 1 {
            Curve::new(name, places)
        } else {
            Curve::scattered(name, places)
        });
        let values = |swept: &Settings| swept.values().map(plain).collect::<Vec<_>>().join(", ");
        let swept = group.iter().filter(|(variant, _)| !variant.swept.is_empty() && group.len() <= NAMED);
        tags.extend(swept.map(|(variant, point)| (*point, values(&variant.swept))));
    }
    let x = Scale::ratio(format!("{} (ratio of totals)", bytes.metric.title()));
    let title = format!("Modelled cost against {}", bytes.metric.title());
    let note = format!(
        "Both are ratios to {}; down and left is better. A sweep's points are marked with its values.",
        cost.baseline
    );
    Some(
        Chart::lines(title, x, Scale::ratio("cost (geometric mean of ratios)"), &curves)
            .with_note(note)
            .with_tags(tags),
    )
}
