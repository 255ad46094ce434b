//! `report.html`, and the frame of every page: one file that needs no network.

use maud::{DOCTYPE, Markup, PreEscaped, html};

use super::chart::Chart;
use super::comparison::{Comparison, Contest, Pair, highest};
use super::document::Document;
use super::show::{amount, demangle, printable, ratio};
use super::study::Study;
use super::{tables, verdict};
use crate::experiment::explain::flags;

/// How many regressions the page lists, and how many of them one variant can take while others have any.
const REGRESSIONS: usize = 24;
const FEWEST_EACH: usize = 3;

/// How many functions are listed in each direction.
const MOVERS: usize = 10;

/// A whole page. `style` and `script` are ours, and go in as they are.
pub(super) fn frame(title: &str, style: &str, script: &str, body: Markup) -> String {
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                title { (printable(title)) }
                style { (PreEscaped(include_str!("assets/page.css"))) (PreEscaped(style)) }
            }
            body {
                (body)
                script { (PreEscaped(include_str!("assets/sort.js"))) (PreEscaped(script)) }
            }
        }
    };
    page.into_string()
}

pub(super) fn report(study: &Study, comparisons: &[Comparison], charts: &[(String, Chart)]) -> String {
    let (mut verdict, mut tables, mut movers) = Default::default();
    verdict::write(study, comparisons, &mut verdict);
    tables::write(study, comparisons, &mut tables);
    tables::movers(&comparisons[0], MOVERS, &mut movers);
    let (title, manifest) = (tables::title(study), &study.run.manifest);
    let body = html! {
        main.report {
            h1 { (printable(&title)) }
            section #verdict { h2 { "Verdict" } (Document::html(&verdict)) }
            section #charts {
                @for (name, chart) in charts {
                    figure role="img" aria-label=(chart.title()) data-chart=(name) { (PreEscaped(chart.svg())) }
                }
            }
            section #tables { (tables.html()) }
            section #regressions { (regressions(&comparisons[0])) }
            section #movers { (movers.html()) }
            details {
                summary { "Config (overspill " (manifest.version) ", seed " (manifest.seed) ")" }
                pre { (manifest.config) @for setting in &manifest.overrides { "\n--set " (setting) } }
            }
        }
    };
    frame(&title, "", include_str!("assets/report.js"), body)
}

fn regressions(comparison: &Comparison) -> Markup {
    let metric = comparison.metric;
    let each = (REGRESSIONS / comparison.rivals().count().max(1)).max(FEWEST_EACH);
    let worst_of = |contest: Contest| {
        highest(metric.pairs(contest), each, |pair| pair.log_ratio).into_iter().map(move |pair| (contest, pair))
    };
    let mut worst = highest(comparison.rivals().flat_map(|it| worst_of(it.contest)), usize::MAX, |it| it.1.log_ratio);
    // Neighbouring points of a sweep often give a function the very same cost.
    worst.dedup_by_key(|(_, pair)| (pair.subject, pair.candidate));
    html! {
        h2 { "Worst regressions" }
        @if worst.is_empty() {
            p { "No function costs more than under the baseline." }
        } @else {
            p.note #where { "Run these commands in the folder that holds this page." }
            ol { @for (contest, pair) in worst.iter().take(REGRESSIONS) { li {
                strong { (printable(&demangle(metric.data.key(pair.subject)[2]))) }
                ": " (amount(pair.baseline)) " to " (amount(pair.candidate))
                " under " (printable(comparison.name(contest.variant))) ", a ratio of " (ratio(pair.log_ratio.exp()))
                code.command { "overspill explain " span.run { "." } " " (arguments(comparison, *contest, pair)) }
            } } }
        }
    }
}

/// What follows `overspill explain RUN` to show this pair.
fn arguments(comparison: &Comparison, contest: Contest, pair: &Pair) -> String {
    let data = comparison.metric.data;
    let [corpus, file, function] = data.key(pair.subject);
    let mut arguments = vec![("function", function), ("file", file)];
    if data.files.iter().filter(|other| other.name == file).count() > 1 {
        arguments.push(("corpus", corpus));
    }
    arguments.extend([("variant", comparison.name(contest.variant)), ("against", comparison.name(contest.baseline))]);
    flags(&arguments)
}
