//! Ratios with their intervals: overall, by corpus and by program.

use super::rows;
use crate::report::chart::{Axis, Chart, DISTINCT, Ink, Mark, Panel, Scale};
use crate::report::comparison::{Comparison, Figures, Standing, Verdict};
use crate::report::show::{counted, ratio};
use crate::report::tables::capitalised;

/// The most corpora that get a panel each, and the most programs that get a row each.
const PANELS: usize = 12;
const PROGRAMS: usize = 64;

fn verdict_legend() -> Vec<(String, Ink)> {
    vec![("lower".into(), Ink::LOWER), ("higher".into(), Ink::HIGHER), ("no clear difference".into(), Ink::BASELINE)]
}

fn ends(figures: &Figures) -> impl Iterator<Item = f64> {
    let interval = figures.estimate.and_then(|estimate| estimate.geomean.interval);
    figures.geomean().into_iter().chain(interval.into_iter().flat_map(|(low, high)| [low, high]))
}

/// Draws a geometric mean and its interval at the height `y`.
fn mark(panel: &mut Panel, y: f64, figures: &Figures, ink: Ink) {
    let Some(estimate) = figures.estimate else { return };
    panel.marks.extend(estimate.geomean.interval.map(|(low, high)| Mark::Line(vec![(low, y), (high, y)], ink)));
    panel.marks.push(Mark::Marker((estimate.geomean.ratio, y), ink));
}

fn forest(title: &str, x: Axis, y: Axis, rows: &[&Figures]) -> Panel {
    let mut panel = Panel::new(title, x, y);
    for (row, figures) in rows.iter().enumerate() {
        let ink = match figures.verdict() {
            Verdict::Lower => Ink::LOWER,
            Verdict::Higher => Ink::HIGHER,
            Verdict::Same | Verdict::Unclear | Verdict::NoData => Ink::BASELINE,
        };
        mark(&mut panel, row as f64, figures, ink);
    }
    panel
}

fn title(comparison: &Comparison) -> String {
    format!("{} against {}", capitalised(&comparison.metric.title()), comparison.baseline)
}

fn note(comparison: &Comparison) -> String {
    let (term, noun, unit) = (comparison.metric.term(), comparison.metric.data.noun(), comparison.unit_noun());
    format!("Geometric mean over {noun}s of {term} ratios, with 95% bootstrap intervals by {unit}.")
}

pub(super) fn overall(comparison: &Comparison) -> Chart {
    let (rows, y, remark) = rows(comparison, false);
    let figures: Vec<_> = rows.iter().map(|standing| &standing.overall).collect();
    let x = Scale::ratio("ratio to the baseline (lower is better)").over(figures.iter().flat_map(|it| ends(it)));
    let mut panel = forest("", x, y, &figures);
    let aside = |(row, figures): (usize, &&Figures)| (row as f64, figures.geomean().map_or("no data".into(), ratio));
    panel.asides = figures.iter().enumerate().map(aside).collect();
    Chart::new(title(comparison), vec![panel], 1).with_note(note(comparison) + remark).with_legend(verdict_legend())
}

pub(super) fn by_corpus(comparison: &Comparison) -> Option<Chart> {
    let corpora = &comparison.metric.data.corpora;
    if corpora.len() < 2 || comparison.ranked().is_empty() {
        return None;
    }
    let (rows, variants, remark) = rows(comparison, false);
    let all = rows.iter().flat_map(|standing| &standing.by_corpus).flat_map(ends);
    let x = Scale::ratio("ratio").over(all);
    // The longer list gives the rows, and the shorter the panels.
    let (panels, hidden): (Vec<_>, _) = if corpora.len() > rows.len() {
        let y = Axis::rows(corpora.iter().take(super::ROWS).map(|corpus| corpus.name.clone()).collect());
        let panel = |standing: &&Standing| {
            let figures: Vec<_> = standing.by_corpus.iter().take(super::ROWS).collect();
            forest(comparison.name(standing.contest.variant), x.clone(), y.clone(), &figures)
        };
        (rows.iter().take(PANELS).map(panel).collect(), rows.len() > PANELS || corpora.len() > super::ROWS)
    } else {
        let panel = |corpus: usize| {
            let figures: Vec<_> = rows.iter().map(|standing| &standing.by_corpus[corpus]).collect();
            forest(&corpora[corpus].name, x.clone(), variants.clone(), &figures)
        };
        ((0..corpora.len().min(PANELS)).map(panel).collect(), corpora.len() > PANELS)
    };
    let hidden = if hidden { " Only the first are shown; summary.csv has them all." } else { "" };
    let columns = if panels.len() == 4 { 2 } else { 3 };
    let chart = Chart::new(title(comparison) + ", by corpus", panels, columns);
    Some(chart.with_note(note(comparison) + remark + hidden).with_legend(verdict_legend()))
}

/// Each program's ratio. With few variants a row is a program; with many, a variant.
pub(super) fn by_program(comparison: &Comparison) -> Option<Chart> {
    let (metric, ranked) = (comparison.metric, comparison.ranked());
    // Executed counts exist only for some targets.
    let is_measured =
        |&program: &usize| ranked.iter().any(|it| metric.pairs_in(it.contest, program..program + 1).next().is_some());
    let measured: Vec<_> = (0..metric.data.subjects.len()).filter(is_measured).collect();
    let (programs, row_of) = (measured.len(), |program| measured.partition_point(|&each| each < program));
    ranked.first()?;
    let ratios = |standing: &Standing| metric.pairs(standing.contest).map(|pair| (pair.subject, pair.log_ratio.exp()));
    let all = ranked.iter().flat_map(|it| ratios(it).map(|(_, ratio)| ratio).chain(ends(&it.overall)));
    let x = Scale::ratio("ratio to the baseline (lower is better)").over(all);
    let (rows, variants, remark) = rows(comparison, false);
    let (panel, legend) = if rows.len() <= DISTINCT && programs <= PROGRAMS {
        let names = measured.iter().map(|&program| metric.data.label(program)).chain(["geometric mean".into()]);
        let (mut panel, mut legend) = (Panel::new("", x, Axis::rows(names.collect())), Vec::new());
        for (index, standing) in rows.iter().enumerate() {
            let (ink, shift) = (Ink::of(index, rows.len()), 0.7 * ((index as f64 + 0.5) / rows.len() as f64 - 0.5));
            for (y, ratio) in ratios(standing).map(|(program, ratio)| (row_of(program) as f64 + shift, ratio)) {
                panel.marks.extend([Mark::Rule([(1.0, y), (ratio, y)], ink), Mark::Marker((ratio, y), ink)]);
            }
            mark(&mut panel, programs as f64 + shift, &standing.overall, ink);
            legend.push((comparison.name(standing.contest.variant).into(), ink));
        }
        (Panel { stacked: rows.len(), ..panel }, legend)
    } else {
        let mut panel = Panel::new("", x, variants);
        for (row, standing) in rows.iter().enumerate() {
            panel.marks.extend(ratios(standing).map(|(_, ratio)| Mark::Marker((ratio, row as f64), Ink::MUTED)));
            mark(&mut panel, row as f64, &standing.overall, Ink::LOWER);
        }
        (panel, vec![("a program".into(), Ink::MUTED), ("geometric mean".into(), Ink::LOWER)])
    };
    let note =
        format!("Measured on {}. The mean has its 95% bootstrap interval.{remark}", counted(programs, "program"));
    Some(Chart::new(title(comparison), vec![panel], 1).with_note(note).with_legend(legend))
}
