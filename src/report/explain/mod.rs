//! One function's allocation, explained: a page, plain text, or JSON Lines.

mod decisions;
mod details;
mod graph;
mod lanes;
mod layers;
mod lines;
mod listing;
mod overview;

use std::ops::Range;

use maud::{Markup, html};

use super::page::frame;
use super::show::{demangle, file_stem, printable};
use crate::experiment::explain::{Explanation, Product};
use crate::ir::Value;
use decisions::DecisionLog;

/// Whether `name` is the source name of `symbol`, with or without a C++ function's parameters.
pub fn is_demangled_as(symbol: &str, name: &str) -> bool {
    demangle(symbol).strip_prefix(name).is_some_and(|rest| rest.is_empty() || rest.starts_with('('))
}

/// An explanation, ready to be written out.
pub struct ExplainView<'a> {
    explanation: &'a Explanation,
    /// By side. LLVM keeps none.
    logs: Vec<Option<DecisionLog<'a>>>,
    /// For two logs that differ, the steps of each that lead up to its first decision that the other did not make.
    parting: Option<[Range<usize>; 2]>,
    /// The value to which the lists of decisions are confined.
    only: Option<Value>,
}

impl<'a> ExplainView<'a> {
    /// With `value`, a name such as `%12`, only the decisions that involve it are listed.
    pub fn new(explanation: &'a Explanation, value: Option<&str>) -> Result<Self, String> {
        let parsed = &explanation.parsed;
        let find = |name: &str| {
            let mut values = (0..parsed.function.values.len()).map(Value::new);
            let found = values.find(|&value| parsed.value_name(value)[1..] == *name.trim_start_matches('%'));
            found.ok_or_else(|| format!("{} has no value `{name}`", explanation.function()))
        };
        let log = |product: &'a Product| match product {
            Product::Ours { trace, .. } => Some(DecisionLog::new(parsed, trace)),
            Product::Llvm(_) => None,
        };
        let logs: Vec<_> = explanation.sides.iter().map(|side| log(&side.product)).collect();
        let parting = if let [Some(first), Some(second)] = &logs[..] { first.parting(second) } else { None };
        Ok(Self { explanation, logs, parting, only: value.map(find).transpose()? })
    }

    /// A name for the page's file.
    pub fn file_name(&self) -> String {
        format!("explain-{}.html", file_stem(self.explanation.function()))
    }

    fn title(&self) -> String {
        let names: Vec<_> = self.explanation.sides.iter().map(|side| side.name.as_str()).collect();
        let under = if names.is_empty() { String::new() } else { format!(" under {}", names.join(" against ")) };
        format!("{}{under}", demangle(self.explanation.function()))
    }

    /// Each side's name and log, where it has one.
    fn logs(&self) -> impl Iterator<Item = (&str, &DecisionLog<'a>)> {
        let sides = self.explanation.sides.iter().zip(&self.logs);
        sides.filter_map(|(side, log)| Some((side.name.as_str(), log.as_ref()?)))
    }

    fn filter_notice(&self) -> Option<String> {
        let name = self.explanation.parsed.value_name(self.only?);
        Some(format!("Filtered by --value: the lists of decisions hold only those that involve {name}."))
    }

    /// The costs, where the sides part, and every decision.
    pub fn text(&self) -> String {
        let mut text = overview::text(self);
        text.extend(self.filter_notice().map(|notice| format!("\n{notice}\n")));
        for (name, log) in self.logs() {
            text += &format!("\nDecisions of {}\n", printable(name));
            for decision in log.decisions(self.only) {
                text += &details::text(log, decision);
            }
        }
        text
    }

    /// An object for each decision, a line each.
    pub fn json_lines(&self) -> String {
        let lines = self.logs().flat_map(|(name, log)| log.decisions(self.only).map(move |it| log.json(name, it)));
        lines.map(|object| format!("{object}\n")).collect()
    }

    /// One page that opens offline.
    pub fn page(&self) -> String {
        let title = self.title();
        let sections = [("overview", "Overview"), ("graph", "Graph"), ("code", "Code"), ("decisions", "Decisions")];
        let body = html! {
            nav {
                @for (id, name) in sections { a href={ "#" (id) } { (name) } }
                form {
                    label { "Follow value " input #value placeholder="%12" autocomplete="off" aria-keyshortcuts="/"; }
                    button #previous type="button" title="The mention before (P)" { "Previous" }
                    button #next type="button" title="The next mention (N)" { "Next" }
                    button #stop type="button" title="Escape" { "Stop" }
                    span #following role="status" {}
                }
            }
            main {
                h1 { (printable(&title)) }
                @if let Some(notice) = self.filter_notice() { p #filtered { (notice) } }
                section #overview { (overview::html(self)) }
                section #graph { h2 { "Control flow" } (graph::html(self.explanation)) }
                section #code { h2 { "Live ranges and code" } (listing::html(self.explanation)) }
                section #decisions { h2 { "Decisions" } (self.decisions()) }
            }
        };
        let script = concat!(
            include_str!("../assets/listing.js"),
            include_str!("../assets/graph.js"),
            include_str!("../assets/explain.js")
        );
        frame(&title, include_str!("../assets/explain.css"), script, body)
    }

    fn decisions(&self) -> Markup {
        html! {
            p.note { "%12#3 is the third piece cut from %12. While you follow a value, only its decisions are listed." }
            @if let Some(notice) = self.filter_notice() { p.note { (notice) } }
            div.sides { @for (position, (side, log)) in self.explanation.sides.iter().zip(&self.logs).enumerate() {
                div {
                    h3 { (printable(&side.name)) }
                    @match log {
                        Some(log) => (details::list(log, position, self.only, self.parting.as_ref().map_or(0..0, |it| it[position].clone()))),
                        None => p.note { "LLVM does not record its decisions." },
                    }
                }
            } }
        }
    }
}

/// A value's name, which follows the value when clicked or pressed.
fn value_link(value: Value, name: &str) -> Markup {
    html! { var data-v=(value.0) tabindex="0" role="button" { (name) } }
}
