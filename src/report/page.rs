//! `report.html`, and the frame of every page: one file that needs no network.

use maud::{DOCTYPE, Markup, PreEscaped, html};

use super::chart::Chart;
use super::document::ReportText;
use super::show::printable;
use super::study::{Comparisons, Study};
use super::{function_table, tables, verdict};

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

/// Data for a page's script. With `<` escaped, no text in it can end the element.
pub(super) fn json(id: &str, data: &impl serde::Serialize) -> Markup {
    let text = serde_json::to_string(data).expect("plain data");
    html! { script id=(id) type="application/json" { (PreEscaped(text.replace('<', "\\u003c"))) } }
}

pub(super) fn report(study: &Study, comparisons: &Comparisons, charts: &[(String, Chart)]) -> String {
    let (mut verdict, mut tables) = Default::default();
    verdict::write(study, comparisons, &mut verdict);
    tables::write(study, comparisons, &mut tables);
    let (title, manifest) = (tables::title(study), &study.run.manifest);
    let body = html! {
        main.report {
            h1 { (printable(&title)) }
            section #verdict { h2 { "Verdict" } (ReportText::html(&verdict)) }
            section #charts {
                @for (name, chart) in charts {
                    figure role="img" aria-label=(chart.title()) data-chart=(name) { (PreEscaped(chart.svg())) }
                }
            }
            section #tables { (tables.html()) }
            section #functions { (function_table::html(comparisons.basic())) }
            details {
                summary { "Config (overspill " (manifest.version) ", seed " (manifest.seed) ")" }
                pre { (manifest.config) @for setting in &manifest.overrides { "\n--set " (setting) } }
            }
        }
    };
    frame(&title, "", include_str!("assets/report.js"), body)
}
