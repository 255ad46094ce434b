//! The tables of a comparison.

use std::collections::BTreeMap;

use super::comparison::{Comparison, Figures, Pair, Standing, Verdict, highest};
use super::document::{Cell, Document, Grid};
use super::measurements::Measurements;
use super::show::{amount, counted, demangle, ratio};
use super::statistics::Ratio;
use super::study::Study;
use super::verdict;
use crate::experiment::results::Table;

/// The most variants whose moved functions are listed.
const DETAILED: usize = 6;

/// The most reasons for failure that are listed.
const REASONS: usize = 20;

type Row = Vec<(String, Cell)>;

/// What `run` and `compare` print.
pub(super) fn printed(study: &Study, comparisons: &[Comparison]) -> Document {
    let mut out = Document::default();
    out.heading(title(study));
    verdict::write(study, comparisons, &mut out);
    write(study, comparisons, &mut out);
    if comparisons[0].metric.data.table != Table::Programs {
        movers(&comparisons[0], study.options.top, &mut out);
    }
    out
}

pub(super) fn title(study: &Study) -> String {
    let data = study.primary().data;
    let (subjects, corpora) = (counted(data.subjects.len(), data.noun()), counted(data.corpora.len(), "corpus"));
    let variants = counted(study.run.manifest.variants.len(), "variant");
    format!("{}: {variants}, {subjects}, {corpora}", study.run.manifest.name)
}

/// The tables that the terminal and the page share.
pub(super) fn write(study: &Study, comparisons: &[Comparison], out: &mut Document) {
    let (primary, others) = (&comparisons[0], &comparisons[1..]);
    if primary.rivals().next().is_none() {
        baseline_alone(primary, out);
    } else {
        overall(primary, out);
        totals(primary, out);
        by_corpus(primary, out);
        other_totals(others, out);
        comparisons.iter().filter(|it| it.metric.data.table == Table::Programs).for_each(|it| programs(it, out));
    }
    study.tables().for_each(|data| failures(data, out));
}

pub(super) fn capitalised(text: &str) -> String {
    let mut letters = text.chars();
    letters.next().into_iter().flat_map(char::to_uppercase).chain(letters).collect()
}

/// A table with a row for each rival: its name, then `cells`.
fn by_variant(comparison: &Comparison, cells: impl Fn(&Standing) -> Row) -> Grid {
    let name = |standing: &Standing| ("variant".into(), Cell::text(comparison.name(standing.contest.variant)));
    comparison.rivals().map(|standing| [vec![name(standing)], cells(standing)].concat()).collect()
}

fn row<const N: usize>(cells: [(&str, Cell); N]) -> Row {
    cells.into_iter().map(|(title, cell)| (title.into(), cell)).collect()
}

fn with_interval(title: &str, estimate: Option<Ratio>) -> Row {
    let interval = match estimate.and_then(|it| it.interval) {
        Some((low, high)) => Cell::figure(format!("{} to {}", ratio(low), ratio(high)), low),
        None => Cell::number(None, ratio),
    };
    row([(title, Cell::number(estimate.map(|it| it.ratio), ratio)), ("95% interval", interval)])
}

fn baseline_alone(comparison: &Comparison, out: &mut Document) {
    let (data, mut rows) = (comparison.metric.data, Vec::new());
    for standing in &comparison.standings {
        rows.extend(data.corpora.iter().zip(&standing.by_corpus).map(|(corpus, figures)| {
            row([
                ("variant", Cell::text(comparison.name(standing.contest.variant))),
                ("corpus", Cell::text(&corpus.name)),
                (&format!("{}s", data.noun()), Cell::count(figures.pairs())),
                ("at zero", Cell::count(figures.both_zero)),
                (&format!("total {}", comparison.metric.name), Cell::number(Some(figures.total), amount)),
            ])
        }));
    }
    out.grid(rows.into_iter().collect());
}

fn overall(comparison: &Comparison, out: &mut Document) {
    out.heading(format!("{} against {}", capitalised(&comparison.metric.title()), comparison.baseline));
    let left_out = |it: &Figures| it.failed + it.baseline_failed + it.unmeasured;
    let any_left_out = comparison.rivals().any(|standing| left_out(&standing.overall) > 0);
    let p = |p: f64| if p < 0.001 { "<0.001".into() } else { format!("{p:.3}") };
    out.grid(by_variant(comparison, |Standing { overall, .. }| {
        let mut cells = with_interval("ratio", overall.estimate.map(|it| it.geomean));
        cells.extend(row([
            ("p", Cell::number(overall.corrected_p, p)),
            ("verdict", Cell::text(overall.verdict().word())),
            ("wins", Cell::count(overall.wins)),
            ("ties", Cell::count(overall.ties)),
            ("losses", Cell::count(overall.losses)),
        ]));
        cells.extend(any_left_out.then(|| ("left out".into(), Cell::count(left_out(overall)))));
        cells
    }));
    out.note(verdict::method(comparison));
}

fn totals(comparison: &Comparison, out: &mut Document) {
    let data = comparison.metric.data;
    let any = |figure: fn(&Figures) -> Option<f64>| comparison.rivals().any(|it| figure(&it.overall).is_some());
    let (spilling, bare) = (any(|it| it.spilling), any(|it| it.bare));
    out.heading(if spilling { "Functions that spill, and totals" } else { "Totals" });
    out.grid(by_variant(comparison, |Standing { overall, .. }| {
        let mut cells = Row::new();
        cells.extend(spilling.then(|| ("spilling".into(), Cell::number(overall.spilling, ratio))));
        cells.extend(bare.then(|| ("bare".into(), Cell::number(overall.bare, ratio))));
        cells.extend(with_interval("totals", overall.estimate.map(|it| it.totals)));
        let (subject, share) = overall.largest.unzip();
        let name = subject.map(|subject| demangle(&data.subjects[subject].name));
        cells.extend(row([
            ("share", Cell::number(share, |share| format!("{:.0}%", share * 100.0))),
            ("of largest", Cell::text(name.unwrap_or_default())),
        ]));
        cells
    }));
    let mut note = String::new();
    if spilling {
        let count = comparison.rivals().map(|it| it.overall.spilling_pairs).max().unwrap_or(0);
        let bare = if bare { ", and bare is that without the price of callee-saved registers" } else { "" };
        note = format!(
            "Spilling is the ratio over the {} in which the baseline uses a spill slot{bare}. ",
            counted(count, "function")
        );
    }
    out.note(format!(
        "{note}Totals is the ratio of sums; the share is the most that one {} has of either sum.",
        data.noun()
    ));
}

/// A row for each rival and a column for each corpus, or the other way round if that is narrower.
fn crossed(comparison: &Comparison, title: &str, names: &[&str], cell: impl Fn(&Standing, usize) -> Cell) -> Grid {
    let rivals = || comparison.rivals().map(|standing| (comparison.name(standing.contest.variant), standing));
    let width = |names: &mut dyn Iterator<Item = &str>| names.map(|name| name.len().max(7) + 2).sum::<usize>();
    if width(&mut names.iter().copied()) <= width(&mut rivals().map(|(name, _)| name)).max(64) {
        let cells = |standing: &Standing| (0..names.len()).map(|it| (names[it].into(), cell(standing, it))).collect();
        return by_variant(comparison, cells);
    }
    let line = |(position, name): (usize, &&str)| {
        let cells = rivals().map(|(variant, standing)| (variant, cell(standing, position)));
        std::iter::once((title, Cell::text(name))).chain(cells).collect::<Vec<_>>()
    };
    names.iter().enumerate().map(line).collect()
}

fn by_corpus(comparison: &Comparison, out: &mut Document) {
    let data = comparison.metric.data;
    if data.corpora.len() < 2 || data.table == Table::Programs {
        return;
    }
    out.heading("Ratio by corpus");
    let names: Vec<_> = data.corpora.iter().map(|corpus| corpus.name.as_str()).collect();
    out.grid(crossed(comparison, "corpus", &names, |standing, corpus| {
        let figures = &standing.by_corpus[corpus];
        let mark = if matches!(figures.verdict(), Verdict::Lower | Verdict::Higher) { '*' } else { ' ' };
        Cell::number(figures.geomean(), |mean| format!("{}{mark}", ratio(mean)))
    }));
    out.note("* A clear difference, after correcting for every variant and corpus.");
}

fn other_totals(others: &[Comparison], out: &mut Document) {
    let others: Vec<_> = others.iter().filter(|it| it.metric.data.table != Table::Programs).collect();
    let Some(first) = others.first() else { return };
    out.heading("Other measures, as ratios of totals");
    out.grid(by_variant(first, |standing| {
        let cells = |other: &&Comparison| {
            let same = other.standings.iter().find(|it| it.contest == standing.contest);
            let totals = same.and_then(|it| it.overall.estimate).map(|estimate| estimate.totals);
            with_interval(&other.metric.title(), totals).into_iter().take(if others.len() == 1 { 2 } else { 1 })
        };
        others.iter().flat_map(cells).collect()
    }));
}

/// The geometric mean over programs, the worst program, and each program's ratio.
fn programs(comparison: &Comparison, out: &mut Document) {
    let metric = comparison.metric;
    out.heading(format!("Measured on programs: {}", metric.title()));
    out.grid(by_variant(comparison, |Standing { overall, .. }| {
        let mut cells = with_interval("ratio", overall.estimate.map(|it| it.geomean));
        cells.extend(row([
            ("programs", Cell::count(overall.pairs())),
            ("worst", Cell::number(overall.worst.map(|pair| pair.log_ratio.exp()), ratio)),
            (
                "worst program",
                Cell::text(overall.worst.map(|pair| metric.data.label(pair.subject)).unwrap_or_default()),
            ),
        ]));
        cells
    }));
    let names: Vec<_> = (0..metric.data.subjects.len()).map(|program| metric.data.label(program)).collect();
    let names: Vec<_> = names.iter().map(String::as_str).collect();
    out.grid(crossed(comparison, "program", &names, |standing, program| {
        let pair = metric.pairs_in(standing.contest, program..program + 1).next();
        Cell::number(pair.map(|pair| pair.log_ratio.exp()), ratio)
    }));
}

fn failures(data: &Measurements, out: &mut Document) {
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
        row([("reason", Cell::text(reason)), ("rows", Cell::count(*rows)), ("under", Cell::text(variants))])
    };
    out.grid(highest(reasons.iter(), REASONS, |(_, (rows, _))| *rows as f64).into_iter().map(line).collect());
    if reasons.len() > REASONS {
        out.note(format!("These are the commonest of {} reasons.", reasons.len()));
    }
}

/// The cells that say which function a pair is, and how it moved.
pub(super) fn pair_cells(data: &Measurements, pair: &Pair, against: &str) -> Row {
    let [corpus, file, name] = data.key(pair.subject);
    row([
        (data.noun(), Cell::text(demangle(name))),
        ("in", Cell::text(if data.corpora.len() > 1 { format!("{corpus}/{file}") } else { file.into() })),
        (against, Cell::number(Some(pair.baseline), amount)),
        ("value", Cell::number(Some(pair.candidate), amount)),
        ("ratio", Cell::number(Some(pair.log_ratio.exp()), ratio)),
    ])
}

/// The functions whose ratio is furthest from 1 in each direction, from the best to the worst.
pub(super) fn movers(comparison: &Comparison, top: usize, out: &mut Document) {
    let metric = comparison.metric;
    let limit = if comparison.rivals().count() > DETAILED { 2 } else { DETAILED };
    for Standing { contest, .. } in comparison.extremes(limit) {
        let wins = highest(metric.pairs(*contest), top, |pair| -pair.log_ratio);
        let losses = highest(metric.pairs(*contest), top, |pair| pair.log_ratio);
        let grid: Grid =
            wins.iter().chain(losses.iter().rev()).map(|it| pair_cells(metric.data, it, "baseline")).collect();
        if !grid.is_empty() {
            out.heading(format!("Moved most under {}", comparison.name(contest.variant)));
            out.grid(grid);
        }
    }
}
