//! Charts that follow a swept parameter.

use toml::Value;

use super::grouped;
use crate::experiment::plain;
use crate::experiment::results::{Manifest, Settings};
use crate::report::chart::{Chart, ChartAxis, Curve, Pen, Scale, curve_panel, legend_of};
use crate::report::comparison::{Comparison, Figures, VariantFigures};
use crate::report::finding::Finding;
use crate::report::show::capitalised;

/// The most lines in one chart.
const LINES: usize = 64;

/// The most points of a sweep that are each named in a chart.
const NAMED: usize = 12;

/// One point of a sweep: the line it is on, the parameter's value, and the figures there.
struct SweepPoint<'a> {
    line: String,
    value: &'a Value,
    finding: Finding,
    level: f64,
    pen: Pen,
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

/// A chart for each swept parameter, whether it is a variant's or a corpus's.
pub(super) fn curves(manifest: &Manifest, comparison: &Comparison, pens: &[Pen]) -> Vec<(String, Chart)> {
    let chart = |key: &String| {
        let mut stops = Vec::new();
        for VariantFigures { pairing, overall, by_corpus } in &comparison.variants {
            let (variant, is_baseline) = (&manifest.variants[pairing.variant], pairing.is_baseline());
            let stop = |line, value, figures: &Figures| {
                let (finding, pen) = (comparison.headline(figures)?, pens[pairing.variant]);
                Some(SweepPoint { line, value, finding, level: figures.level, pen, is_baseline })
            };
            if let Some(value) = variant.swept.get(key) {
                let line = line_name(&variant.group, &variant.swept, key);
                stops.extend(stop(line, value, overall));
                continue;
            }
            for (corpus, figures) in comparison.metric.data.corpora.iter().zip(by_corpus) {
                let Some(corpus) = manifest.corpora.iter().find(|it| it.name == corpus.name) else { continue };
                let line = format!("{} on {}", variant.name, line_name(&corpus.group, &corpus.swept, key));
                stops.extend(corpus.swept.get(key).and_then(|value| stop(line, value, figures)));
            }
        }
        (!stops.is_empty()).then(|| (format!("sweep-{key}"), sweep(comparison, key, &stops)))
    };
    manifest.swept.iter().filter_map(chart).collect()
}

/// The axis of a parameter, and where each stop is on it. Numbers that an even scale would crowd get a
/// logarithmic one, or are set out as names if they include zero.
fn positions(key: &str, stops: &[SweepPoint]) -> (ChartAxis, Vec<f64>) {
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
    let place = |stop: &SweepPoint| names.iter().position(|name| *name == plain(stop.value)).unwrap_or(0) as f64;
    let places = stops.iter().map(place).collect();
    (ChartAxis::categories(key, names), places)
}

fn sweep(comparison: &Comparison, key: &str, stops: &[SweepPoint]) -> Chart {
    let (x, places) = positions(key, stops);
    let mut lines = grouped(stops.iter().zip(places).map(|(stop, x)| (stop.line.clone(), (x, stop))));
    let remark = if lines.len() > LINES { " Only the first lines are shown." } else { "" };
    lines.truncate(LINES);
    lines.iter_mut().for_each(|(_, line)| line.sort_by(|a, b| a.0.total_cmp(&b.0)));
    let curves = |height: fn(&SweepPoint) -> f64| {
        lines.iter().map(move |(name, line)| {
            Curve::new(name, line.iter().map(|&(x, stop)| (x, height(stop)))).with_pens(line.iter().map(|it| it.1.pen))
        })
    };
    let intervals = lines.iter().map(|(_, line)| line.iter().filter_map(|&(x, it)| Some((x, it.finding.interval?))));
    let ratios: Vec<_> =
        curves(|stop| stop.finding.ratio).zip(intervals).map(|(curve, bars)| curve.with_intervals(bars)).collect();
    let (metric, mut panels) = (comparison.metric, Vec::new());
    if stops.iter().any(|stop| !stop.is_baseline) {
        panels.push(curve_panel(x.clone(), Scale::ratio("ratio to the baseline"), &ratios));
    }
    // Where the baseline moves too, ratios alone hide what the parameter does.
    if stops.iter().filter(|stop| stop.is_baseline).count() > 1 || panels.is_empty() {
        let levels: Vec<_> = curves(|stop| stop.level).collect();
        panels.push(curve_panel(x, Scale::log(format!("mean {}", metric.term())), &levels));
    }
    let note = format!(
        "{}, with 95% intervals. The baseline is {}, and lower is better.{remark}",
        capitalised(&comparison.definition()),
        comparison.baseline
    );
    let title = format!("{} by {key}", capitalised(&metric.title()));
    Chart::new(title, panels, 2).with_note(note).with_legend(legend_of(&ratios))
}
