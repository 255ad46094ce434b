//! `compare --by-corpus`: tables with a row for each corpus, a column for each variant, and one number in a cell.

use rustc_hash::FxHashMap;

use super::comparison::{Comparison, Figures, VariantFigures};
use super::document::{GridCell, ReportText};
use super::metric::{COST, ValuePair};
use super::show::{amount, capitalised, percent, ratio};
use super::statistics::correlation;
use super::study::{Comparisons, Study};
use super::tables::{across, compared_corpora, starred};
use super::units::build_of;
use super::{bound, coverage};
use crate::experiment::results::Table;

/// The model must promise at least this much for the real share of a gain to mean anything.
const PROMISE: f64 = 0.9;

pub(super) fn document(study: &Study, comparisons: &Comparisons) -> ReportText {
    let mut out = ReportText::default();
    comparisons.main().into_iter().for_each(|comparison| measure(comparison, &mut out));
    let real = ["memory_accesses", "counted_accesses"].into_iter().find_map(|it| comparisons.find(Table::Programs, it));
    if let Some((cost, real)) = comparisons.find(Table::Functions, COST).zip(real) {
        prediction(cost, real, &mut out);
    }
    bound::write(study, &mut out);
    coverage::sentence(study).into_iter().for_each(|text| out.note(text));
    out
}

fn measure(comparison: &Comparison, out: &mut ReportText) {
    let (metric, mut corpora) = (comparison.metric, compared_corpora(comparison));
    let all = metric.data.corpora.len();
    corpora.extend((corpora.len() > 1).then(|| (all, "all".into())));
    let mut table = |title: &str, cell: &dyn Fn(&Figures) -> GridCell| {
        let cell = |rival: &VariantFigures, corpus: usize| cell(rival.by_corpus.get(corpus).unwrap_or(&rival.overall));
        out.table(format!("{}: {title}", capitalised(&metric.title())), across(comparison, "corpus", &corpora, cell));
    };
    let kind = if metric.adds_up() {
        "ratio of totals".into()
    } else {
        format!("geometric mean over {}s", metric.data.noun())
    };
    table(&kind, &|it| starred(comparison.headline(it)));
    if metric.is_per_program() {
        table("the worst program", &|it| GridCell::number(it.worst.map(ValuePair::ratio), ratio));
    } else if metric.name == COST {
        table("ratio of totals", &|it| GridCell::number(it.totals.map(|it| it.ratio), ratio));
        table("the functions that spill", &|it| GridCell::number(it.spilling, ratio));
        table("the same, without callee-saved registers", &|it| GridCell::number(it.bare, ratio));
        let slots =
            |it: &Figures| it.with_slots.filter(|it| it.0 > 0).map(|(theirs, ours)| ours as f64 / theirs as f64);
        table("functions with spill slots, as a multiple of the baseline's", &|it| GridCell::number(slots(it), amount));
    }
    let mut note = format!(
        "Ratios are to {}. A star marks a clear difference, by {}.",
        comparison.baseline,
        comparison.unit_noun()
    );
    if let Some(subset) = comparison.spilling.filter(|_| metric.name == COST) {
        note += &format!(" The functions that spill are those in which {}.", subset.rule());
    }
    if let Some((low, high)) = comparison.layouts.and_then(|it| it.control(metric.data.all())?.interval) {
        note += &format!(" The baseline, timed against itself, gave {} to {}.", percent(low), percent(high));
    }
    out.note(note);
}

/// How a program's ratio of modelled cost compares with its ratio of a `real` measure.
fn prediction(cost: &Comparison, real: &Comparison, out: &mut ReportText) {
    let programs = real.metric.data;
    let mut points = vec![Vec::new(); programs.corpora.len()];
    for VariantFigures { pairing, .. } in real.rivals() {
        let mut modelled = FxHashMap::<_, (f64, f64)>::default();
        for pair in cost.metric.pairs(*pairing) {
            let (sum, count) = modelled.entry(build_of(cost.metric.data, pair.subject)).or_default();
            (*sum, *count) = (*sum + pair.log_ratio, *count + 1.0);
        }
        for pair in real.metric.pairs(*pairing) {
            let point =
                modelled.get(&build_of(programs, pair.subject)).map(|(sum, count)| (sum / count, pair.log_ratio));
            points[programs.file_of(pair.subject).corpus].extend(point);
        }
    }
    let row = |(corpus, points): (&str, &Vec<(f64, f64)>)| {
        use statrs::statistics::{Data, Median};
        let shares: Vec<_> = points.iter().filter(|it| it.0 < PROMISE.ln()).map(|(model, real)| real / model).collect();
        let two_places = |number: f64| format!("{number:.2}");
        vec![
            ("corpus", GridCell::text(corpus)),
            ("points", GridCell::count(points.len())),
            ("same direction", GridCell::count(points.iter().filter(|(model, real)| model * real > 0.0).count())),
            ("correlation", GridCell::number(correlation(points), two_places)),
            (
                "real share of a gain",
                GridCell::number((!shares.is_empty()).then(|| Data::new(shares).median()), two_places),
            ),
        ]
    };
    let rows = programs.corpora.iter().map(|it| it.name.as_str()).zip(&points).filter(|(_, points)| !points.is_empty());
    if rows.clone().next().is_some() {
        out.table(format!("How well the model predicts {}", real.metric.title()), rows.map(row).collect());
        out.note(
            "A point is one program under one variant. The real share is the median of the real gain over the modelled \
             one, in logarithms, where the model promises 10% or more.",
        );
    }
}
