//! The report's table of functions, each with the `explain` command that shows why it moved.
//!
//! The rows are data, of which `assets/report.js` draws a page at a time, so the table stays quick at any size.

use maud::{Markup, html};
use rustc_hash::FxHashMap;
use serde_json::json;

use super::comparison::{Comparison, highest};
use super::page;
use super::show::{counted, demangle, printable};
use crate::experiment::explain::flags;

/// The most rows that the page holds, which keeps it to a few megabytes.
const MOST_ROWS: usize = 30_000;

const COLUMNS: [&str; 7] = ["function", "in", "variant", "baseline", "value", "change", "ratio"];

pub(super) fn html(comparison: &Comparison) -> Markup {
    let (metric, data) = (comparison.metric, comparison.metric.data);
    let rivals: Vec<_> = comparison.rivals().map(|rival| rival.pairing).collect();
    let differing: usize = comparison.rivals().map(|rival| rival.overall.wins + rival.overall.losses).sum();
    let each = if differing > MOST_ROWS { (MOST_ROWS / rivals.len()).max(1) } else { MOST_ROWS };
    let mut namesakes = FxHashMap::<_, usize>::default();
    data.files.iter().for_each(|file| *namesakes.entry(file.name.as_str()).or_default() += 1);
    let (mut rows, mut functions, mut numbers) = (Vec::new(), Vec::new(), FxHashMap::default());
    for (rival, &pairing) in rivals.iter().enumerate() {
        for pair in highest(metric.pairs(pairing), each, |pair| pair.log_ratio.abs()) {
            let function = *numbers.entry(pair.subject).or_insert_with(|| {
                let [corpus, file, symbol] = data.key(pair.subject);
                let arguments = [("function", symbol), ("file", file), ("corpus", corpus)];
                let place = if data.corpora.len() > 1 { format!("{corpus}/{file}") } else { file.into() };
                let arguments = flags(&arguments[..if namesakes[file] > 1 { 3 } else { 2 }]);
                functions.push(json!([printable(&demangle(symbol)), printable(&place), arguments]));
                functions.len() - 1
            });
            rows.push(json!([function, rival, pair.baseline, pair.candidate]));
        }
    }
    let variants = rivals.iter().map(|pairing| {
        let [variant, baseline] = [pairing.variant, pairing.baseline].map(|it| comparison.name(it));
        json!([printable(variant), flags(&[("variant", variant), ("against", baseline)])])
    });
    html! {
        h2 { "Functions whose " (metric.title()) " differs from the baseline's" }
        @if rows.is_empty() {
            p { "There are none." }
        } @else {
            p.note {
                "The worst come first. Each button copies the command that shows both allocations of that function."
                span #where { " Run it in the folder that holds this page." }
                @if rows.len() < differing {
                    " Of " (differing) " differences, the page holds the " (counted(each, "function"))
                    " that moved most under each variant. functions.csv has them all."
                }
            }
            form #filters {
                label { "Function or file " input name="text" type="search"; }
                label { "Variant " select name="variant" {
                    option value="" { "all" }
                    @for (rival, pairing) in rivals.iter().enumerate() {
                        option value=(rival) { (printable(comparison.name(pairing.variant))) }
                    }
                } }
                label { "Show " select name="direction" {
                    option value="" { "worse and better" } option value="1" { "worse" } option value="-1" { "better" }
                } }
            }
            div.scroll { table {
                thead { tr {
                    @for (column, title) in COLUMNS.iter().enumerate() {
                        th.number[column > 2] scope="col" aria-sort=[(*title == "ratio").then_some("descending")] {
                            button type="button" { (title) }
                        }
                    }
                    th scope="col" { "explain" }
                } }
                tbody {}
            } }
            p { span #shown role="status" {} " " button #more type="button" { "Show more" } }
            (page::json("function-data", &json!({ "functions": functions, "variants": variants.collect::<Vec<_>>(), "rows": rows })))
        }
    }
}
