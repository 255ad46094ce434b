//! The tables of a comparison.

use std::collections::BTreeMap;

use super::comparison::{Comparison, Figures, VariantFigures, highest};
use super::document::{Grid, GridCell, ReportText};
use super::finding::{Conclusion, Finding};
use super::measurements::PairedTable;
use super::metric::{Metric, ValuePair};
use super::show::{amount, capitalised, counted, demangle, ratio, share};
use super::study::{Comparisons, Study};
use super::{bound, verdict};

/// The most variants whose moved functions are listed.
const DETAILED: usize = 6;

/// The most reasons for failure that are listed.
const REASONS: usize = 20;

/// A table's row, each cell with the title of its column.
type GridRow = Vec<(String, GridCell)>;

/// What `run` and `compare` print.
pub(super) fn printed(study: &Study, comparisons: &Comparisons) -> ReportText {
    let mut out = ReportText::default();
    out.heading(title(study));
    verdict::write(study, comparisons, &mut out);
    write(study, comparisons, &mut out);
    if !comparisons.basic().metric.is_per_program() {
        movers(comparisons.basic(), study.options.top, &mut out);
    }
    out
}

pub(super) fn title(study: &Study) -> String {
    let data = study.basic_metric().data;
    let (subjects, corpora) = (counted(data.subjects.len(), data.noun()), counted(data.corpora.len(), "corpus"));
    let variants = counted(study.run.manifest.variants.len(), "variant");
    format!("{}: {variants}, {subjects}, {corpora}", study.run.manifest.name)
}

/// The tables that the terminal and the page share.
pub(super) fn write(study: &Study, comparisons: &Comparisons, out: &mut ReportText) {
    let (lead, basic) = (comparisons.lead(), comparisons.basic());
    if basic.rivals().next().is_none() {
        baseline_alone(basic, out);
    } else {
        let (detailed, mut brief): (Vec<_>, Vec<_>) = comparisons.main().into_iter().partition(|it| {
            let is_one_of = |others: [&Comparison; 2]| others.iter().any(|other| std::ptr::addr_eq(*it, *other));
            is_one_of([lead, basic]) || it.metric.is_per_program() && it.metric.name != "frame_bytes"
        });
        let is_a_part =
            |name: &str| name.starts_with("executed_") && name != "executed_instructions" || name.ends_with("cycles");
        // Programs come last, and stand for their functions.
        let parts = comparisons.all.iter().filter(|it| is_a_part(it.metric.name) && !it.ranked().is_empty());
        let parts: BTreeMap<_, _> = parts.map(|it| (it.metric.name, it)).collect();
        brief.extend(parts.into_values().filter(|it| it.metric.name != lead.metric.name));
        for comparison in detailed {
            overall(comparison, out);
            if comparison.metric.is_per_program() {
                each_program(comparison, out);
            } else {
                other_ratios(comparison, out);
                by_corpus(comparison, out);
            }
        }
        in_brief(&brief, out);
    }
    bound::write(study, out);
    study.tables.iter().for_each(|data| failures(data, out));
}

/// A table with a row for each rival: its name, then `cells`.
fn by_variant(comparison: &Comparison, cells: impl Fn(&VariantFigures) -> GridRow) -> Grid {
    let name = |rival: &VariantFigures| ("variant".into(), GridCell::text(comparison.name(rival.pairing.variant)));
    comparison.rivals().map(|rival| [vec![name(rival)], cells(rival)].concat()).collect()
}

fn row<const N: usize>(cells: [(&str, GridCell); N]) -> GridRow {
    cells.into_iter().map(|(title, cell)| (title.into(), cell)).collect()
}

/// A ratio, with a star if it is a clear difference.
pub(super) fn starred(finding: Option<Finding>) -> GridCell {
    let mark = if Conclusion::of(finding).is_difference() { '*' } else { ' ' };
    GridCell::number(finding.map(|it| it.ratio), |number| format!("{}{mark}", ratio(number)))
}

const STAR: &str = "A star marks a clear difference from the baseline.";

fn baseline_alone(comparison: &Comparison, out: &mut ReportText) {
    let (data, mut rows) = (comparison.metric.data, Vec::new());
    for variant in &comparison.variants {
        rows.extend(data.corpora.iter().zip(&variant.by_corpus).map(|(corpus, figures)| {
            row([
                ("variant", GridCell::text(comparison.name(variant.pairing.variant))),
                ("corpus", GridCell::text(&corpus.name)),
                (&format!("{}s", data.noun()), GridCell::count(figures.pairs())),
                ("at zero", GridCell::count(figures.both_zero)),
                (&format!("total {}", comparison.metric.name), GridCell::number(Some(figures.total), amount)),
            ])
        }));
    }
    out.grid(rows.into_iter().collect());
}

fn overall(comparison: &Comparison, out: &mut ReportText) {
    out.heading(format!("{} against {}", capitalised(&comparison.metric.title()), comparison.baseline));
    let any_left_out = comparison.rivals().any(|rival| rival.overall.left_out() > 0);
    let p = |p: f64| if p < 0.001 { "<0.001".into() } else { format!("{p:.3}") };
    out.grid(by_variant(comparison, |VariantFigures { overall, .. }| {
        let finding = comparison.headline(overall);
        let interval = match finding.and_then(|it| it.interval) {
            Some((low, high)) => GridCell::figure(format!("{} to {}", ratio(low), ratio(high)), low),
            None => GridCell::number(None, ratio),
        };
        let mut cells = row([
            ("ratio", GridCell::number(finding.map(|it| it.ratio), ratio)),
            ("95% interval", interval),
            ("p", GridCell::number(finding.and_then(|it| it.corrected_p), p)),
            ("verdict", GridCell::text(Conclusion::of(finding).word())),
            ("wins", GridCell::count(overall.wins)),
            ("ties", GridCell::count(overall.ties)),
            ("losses", GridCell::count(overall.losses)),
        ]);
        if comparison.metric.is_per_program() {
            cells.push(("worst".into(), GridCell::number(overall.worst.map(ValuePair::ratio), ratio)));
        }
        cells.extend(any_left_out.then(|| ("left out".into(), GridCell::count(overall.left_out()))));
        cells
    }));
    out.note(verdict::method(comparison));
}

/// The ratios that [`overall`] does not give.
fn other_ratios(comparison: &Comparison, out: &mut ReportText) {
    let (metric, noun) = (comparison.metric, comparison.metric.data.noun());
    let any = |has: fn(&Figures) -> bool| comparison.rivals().any(|it| has(&it.overall));
    let spilling = !metric.adds_up() && any(|it| it.spilling.is_some());
    let (bare, slots) = (any(|it| it.bare.is_some()), !metric.adds_up() && any(|it| it.with_slots.is_some()));
    out.grid(by_variant(comparison, |VariantFigures { overall, .. }| {
        let mut cells = GridRow::new();
        cells.extend(
            slots.then(|| ("with slots".into(), GridCell::number(overall.with_slots.map(|it| it.1 as f64), amount))),
        );
        cells.extend(spilling.then(|| ("spilling".into(), GridCell::number(overall.spilling, ratio))));
        cells.extend(bare.then(|| ("bare".into(), GridCell::number(overall.bare, ratio))));
        let (title, other) = if metric.adds_up() { ("geomean", overall.geomean) } else { ("totals", overall.totals) };
        let (subject, fraction) = overall.largest.unzip();
        let name = subject.map(|subject| demangle(&metric.data.subjects[subject].name));
        cells.extend(row([
            (title, GridCell::number(other.map(|it| it.ratio), ratio)),
            ("share", GridCell::number(fraction, share)),
            ("of largest", GridCell::text(name.unwrap_or_default())),
        ]));
        cells
    }));
    let most = |count: fn(&Figures) -> usize| comparison.rivals().map(|it| count(&it.overall)).max().unwrap_or(0);
    let mut note = String::new();
    if slots {
        let theirs = most(|it| it.with_slots.unwrap_or_default().0);
        note += &format!("With slots counts the functions that use a spill slot; the baseline has {theirs}. ");
    }
    if let Some(subset) = comparison.spilling.filter(|_| spilling) {
        let functions = counted(most(|it| it.spilling_pairs), "function");
        note += &format!("Spilling is the ratio over the {functions} in which {}. ", subset.rule());
        note += if bare { "Bare is that without the price of callee-saved registers. " } else { "" };
    }
    note += &match metric.adds_up() {
        true => format!("Geomean is the geometric mean of each {noun}'s ratio of {}. ", metric.term()),
        false => "Totals is the ratio of sums. ".into(),
    };
    out.note(format!("{note}The share is the most that one {noun} has of either sum."));
}

/// A row for each of `names` and a column for each rival.
pub(super) fn across(
    comparison: &Comparison,
    title: &str,
    names: &[(usize, String)],
    cell: impl Fn(&VariantFigures, usize) -> GridCell,
) -> Grid {
    let line = |(position, name): &(usize, String)| {
        let cells = comparison.rivals().map(|rival| (comparison.name(rival.pairing.variant), cell(rival, *position)));
        std::iter::once((title, GridCell::text(name))).chain(cells).collect::<Vec<_>>()
    };
    names.iter().map(line).collect()
}

/// [`across`], or the other way round if that is narrower.
fn crossed(
    comparison: &Comparison,
    title: &str,
    names: &[(usize, String)],
    cell: impl Fn(&VariantFigures, usize) -> GridCell,
) -> Grid {
    let width = |names: &mut dyn Iterator<Item = &str>| names.map(|name| name.len().max(7) + 2).sum::<usize>();
    let rivals = width(&mut comparison.rivals().map(|rival| comparison.name(rival.pairing.variant)));
    if width(&mut names.iter().map(|(_, name)| name.as_str())) > rivals.max(64) {
        return across(comparison, title, names, cell);
    }
    by_variant(comparison, |rival| {
        names.iter().map(|(position, name)| (name.clone(), cell(rival, *position))).collect()
    })
}

/// The positions and names of the corpora in which some rival can be compared.
pub(super) fn compared_corpora(comparison: &Comparison) -> Vec<(usize, String)> {
    let names = comparison.metric.data.corpora.iter().map(|corpus| corpus.name.clone()).enumerate();
    names.filter(|(corpus, _)| comparison.rivals().any(|rival| rival.by_corpus[*corpus].pairs() > 0)).collect()
}

fn by_corpus(comparison: &Comparison, out: &mut ReportText) {
    let corpora = compared_corpora(comparison);
    if comparison.metric.data.corpora.len() > 1 && !corpora.is_empty() {
        let cell = |rival: &VariantFigures, corpus: usize| starred(comparison.headline(&rival.by_corpus[corpus]));
        out.grid(crossed(comparison, "corpus", &corpora, cell));
        out.note(format!("The ratio in each corpus. {STAR}"));
    }
}

fn each_program(comparison: &Comparison, out: &mut ReportText) {
    let programs = comparison.by_subject();
    if programs.len() < 2 {
        return;
    }
    let names: Vec<_> =
        programs.iter().map(|(program, _)| comparison.metric.data.label(*program)).enumerate().collect();
    out.grid(crossed(comparison, "program", &names, |rival, program| {
        starred(comparison.rivals().position(|it| it.pairing == rival.pairing).and_then(|it| programs[program].1[it]))
    }));
    out.note(if comparison.layouts.is_some() {
        format!("Each program's ratio. {STAR}")
    } else {
        "Each program's ratio.".into()
    });
}

fn in_brief(others: &[&Comparison], out: &mut ReportText) {
    let Some(first) = others.first() else { return };
    out.heading("Other measures");
    out.grid(by_variant(first, |rival| {
        let finding = |other: &Comparison| other.headline(&other.find(rival.pairing)?.overall);
        others.iter().map(|other| (other.metric.title(), starred(finding(other)))).collect()
    }));
    let kind = |adds_up| others.iter().any(|it| it.metric.adds_up() == adds_up);
    let what = match (kind(true), kind(false)) {
        (true, true) => "Geometric means over programs where those were run, and otherwise ratios of totals.",
        (true, false) => "Ratios of totals.",
        _ => "Geometric means over programs.",
    };
    out.note(format!("{what} {STAR}"));
}

fn failures(data: &PairedTable, out: &mut ReportText) {
    let mut reasons: BTreeMap<&str, (usize, Vec<&str>)> = BTreeMap::new();
    for series in &data.variants {
        for (reason, count) in &series.failures {
            let (rows, variants) = reasons.entry(reason).or_default();
            *rows += count;
            variants.push(&series.name);
        }
    }
    if reasons.is_empty() {
        return;
    }
    out.heading(format!("Failed rows of {}", data.table.file_name()));
    let line = |(reason, (rows, variants)): (_, &(usize, Vec<&str>))| {
        let variants = if variants.len() > 2 { counted(variants.len(), "variant") } else { variants.join(", ") };
        row([("reason", GridCell::text(reason)), ("rows", GridCell::count(*rows)), ("under", GridCell::text(variants))])
    };
    out.grid(highest(reasons.iter(), REASONS, |(_, (rows, _))| *rows as f64).into_iter().map(line).collect());
    if reasons.len() > REASONS {
        out.note(format!("These are the commonest of {} reasons.", reasons.len()));
    }
}

/// The cells that say which function a pair is, and how it moved.
pub(super) fn pair_cells(metric: Metric, pair: &ValuePair, against: &str) -> GridRow {
    let [corpus, file, name] = metric.data.key(pair.subject);
    let mut cells = row([
        (metric.data.noun(), GridCell::text(demangle(name))),
        ("in", GridCell::text(if metric.data.corpora.len() > 1 { format!("{corpus}/{file}") } else { file.into() })),
        (against, GridCell::number(Some(pair.baseline), amount)),
        ("value", GridCell::number(Some(pair.candidate), amount)),
        ("ratio", GridCell::number(Some(pair.ratio()), ratio)),
    ]);
    cells.extend(metric.adds_up().then(|| ("change".into(), GridCell::number(Some(metric.movement(pair)), amount))));
    cells
}

/// The functions that moved most in each direction, from the best to the worst.
fn movers(comparison: &Comparison, top: usize, out: &mut ReportText) {
    let metric = comparison.metric;
    let limit = if comparison.rivals().count() > DETAILED { 2 } else { DETAILED };
    for VariantFigures { pairing, .. } in comparison.extremes(limit) {
        let wins = highest(metric.pairs(*pairing), top, |pair| -metric.movement(pair));
        let losses = highest(metric.pairs(*pairing), top, |pair| metric.movement(pair));
        let rows = wins.iter().chain(losses.iter().rev()).map(|it| pair_cells(metric, it, "baseline"));
        out.table(
            format!("Moved most in {} under {}", metric.title(), comparison.name(pairing.variant)),
            rows.collect(),
        );
    }
}
