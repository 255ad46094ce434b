//! Ratios with their intervals: overall, by corpus and by program.

use super::{DISTINCT, ROWS, crowd, rows};
use crate::report::chart::{Chart, ChartAxis, ChartMark, Panel, Pen, Scale};
use crate::report::comparison::{Comparison, VariantFigures};
use crate::report::finding::Finding;
use crate::report::show::{capitalised, counted, ratio};

/// The most corpora that get a panel each.
const PANELS: usize = 12;

const AXIS: &str = "ratio (lower is better)";

/// A row of a panel.
type ForestRow = (Option<Finding>, Pen);

/// What an axis must have room for. An interval over two or three units can be vast, and may run off the panel.
fn ends(finding: Option<Finding>) -> impl Iterator<Item = f64> {
    let ends = |it: Finding| {
        let (low, high) = it.interval.unwrap_or((it.ratio, it.ratio));
        [it.ratio, low.max(it.ratio / 2.0), high.min(it.ratio * 2.0)]
    };
    finding.into_iter().flat_map(ends)
}

/// Draws a ratio and its interval at the height `y`.
fn mark(panel: &mut Panel, y: f64, (finding, pen): ForestRow) {
    let Some(finding) = finding else { return };
    panel.marks.extend(finding.interval.map(|(low, high)| ChartMark::Line(vec![(low, y), (high, y)], pen)));
    panel.marks.push(ChartMark::Marker((finding.ratio, y), pen));
}

fn forest(title: &str, x: ChartAxis, y: ChartAxis, entries: impl IntoIterator<Item = ForestRow>) -> Panel {
    let mut panel = Panel::new(title, x, y);
    entries.into_iter().enumerate().for_each(|(row, entry)| mark(&mut panel, row as f64, entry));
    panel
}

fn title(comparison: &Comparison) -> String {
    format!("{} against {}", capitalised(&comparison.metric.title()), comparison.baseline)
}

fn note(comparison: &Comparison) -> String {
    format!("{}, with 95% intervals by {}.", capitalised(&comparison.definition()), comparison.unit_noun())
}

pub(super) fn overall(comparison: &Comparison, pens: &[Pen]) -> Chart {
    let (rows, y, remark) = rows(comparison, false);
    let mut entries: Vec<ForestRow> =
        rows.iter().map(|it| (comparison.headline(&it.overall), pens[it.pairing.variant])).collect();
    let panel = |title, entries: &[ForestRow]| {
        forest(title, Scale::ratio(AXIS).over(entries.iter().flat_map(|it| ends(it.0))), y.clone(), entries.to_vec())
    };
    let aside = |it: Finding| format!("{} {}", ratio(it.ratio), it.conclusion.word());
    let asides = (0..).map(f64::from).zip(entries.iter().map(|it| it.0.map_or("no data".into(), aside))).collect();
    let near = crowd(&entries.iter().map(|it| it.0.map_or(0.0, |it| it.ratio.ln().abs())).collect::<Vec<_>>());
    let mut panels = vec![Panel { asides, ..panel(if near.is_some() { "All" } else { "" }, &entries) }];
    if let Some(near) = near {
        entries.iter_mut().zip(near).for_each(|(entry, near)| entry.0 = entry.0.filter(|_| near));
        panels.push(panel("Closer", &entries));
    }
    Chart::new(title(comparison), panels, 2).with_note(note(comparison) + remark)
}

pub(super) fn by_corpus(comparison: &Comparison, pens: &[Pen]) -> Option<Chart> {
    let corpora = &comparison.metric.data.corpora;
    if corpora.len() < 2 || comparison.ranked().is_empty() {
        return None;
    }
    let (rows, variants, remark) = rows(comparison, false);
    let entry =
        |it: &VariantFigures, corpus: usize| (comparison.headline(&it.by_corpus[corpus]), pens[it.pairing.variant]);
    let all = rows.iter().flat_map(|it| &it.by_corpus).flat_map(|it| ends(comparison.headline(it)));
    let x = Scale::ratio("ratio").over(all);
    // The longer list gives the rows, and the shorter the panels.
    let (panels, hidden): (Vec<_>, _) = if corpora.len() > rows.len() {
        let y = ChartAxis::rows(corpora.iter().take(ROWS).map(|corpus| corpus.name.clone()).collect());
        let panel = |it: &&VariantFigures| {
            let entries = (0..corpora.len().min(ROWS)).map(|corpus| entry(it, corpus));
            forest(comparison.name(it.pairing.variant), x.clone(), y.clone(), entries)
        };
        (rows.iter().take(PANELS).map(panel).collect(), rows.len() > PANELS || corpora.len() > ROWS)
    } else {
        let panel = |corpus: usize| {
            forest(&corpora[corpus].name, x.clone(), variants.clone(), rows.iter().map(|it| entry(it, corpus)))
        };
        ((0..corpora.len().min(PANELS)).map(panel).collect(), corpora.len() > PANELS)
    };
    let hidden = if hidden { " Only the first are shown; summary.csv has them all." } else { "" };
    let columns = if panels.len() == 4 { 2 } else { 3 };
    Some(Chart::new(title(comparison) + ", by corpus", panels, columns).with_note(note(comparison) + remark + hidden))
}

/// Each program's ratio. With few variants a row is a program; with many, a variant.
pub(super) fn by_program(comparison: &Comparison, pens: &[Pen]) -> Option<Chart> {
    let metric = comparison.metric;
    comparison.ranked().first()?;
    let by_program = comparison.by_subject();
    let (rows, variants, remark) = rows(comparison, false);
    let own = |it: &VariantFigures| {
        let position = comparison.rivals().position(|other| other.pairing == it.pairing).unwrap_or(0);
        by_program.iter().map(move |(_, findings)| findings[position])
    };
    let all = rows.iter().flat_map(|it| own(it).chain([it.overall.geomean])).flat_map(ends);
    let x = Scale::ratio(AXIS).over(all);
    let (panel, legend) = if rows.len() <= DISTINCT && by_program.len() <= ROWS {
        let names = by_program.iter().map(|(program, _)| metric.data.label(*program)).chain(["geometric mean".into()]);
        let (mut panel, mut legend) = (Panel::new("", x, ChartAxis::rows(names.collect())), Vec::new());
        for (index, variant) in rows.iter().enumerate() {
            let (pen, shift) = (pens[variant.pairing.variant], 0.7 * ((index as f64 + 0.5) / rows.len() as f64 - 0.5));
            for (row, finding) in own(variant).chain([variant.overall.geomean]).enumerate() {
                mark(&mut panel, row as f64 + shift, (finding, pen));
            }
            legend.push((comparison.name(variant.pairing.variant).into(), pen));
        }
        (Panel { stacked: rows.len(), ..panel }, legend)
    } else {
        let mut panel = Panel::new("", x, variants);
        for (row, variant) in (0..).map(f64::from).zip(&rows) {
            panel.marks.extend(own(variant).flatten().map(|it| ChartMark::Marker((it.ratio, row), Pen::MUTED)));
            mark(&mut panel, row, (variant.overall.geomean, pens[variant.pairing.variant]));
        }
        (panel, vec![("a program".into(), Pen::MUTED)])
    };
    let (programs, unit) = (counted(by_program.len(), "program"), comparison.unit_noun());
    let note = format!("Measured on {programs}. Lines are 95% intervals by {unit}.{remark}");
    Some(Chart::new(title(comparison) + ", by program", vec![panel], 1).with_note(note).with_legend(legend))
}
