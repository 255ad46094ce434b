//! One function's allocation, explained: a page, plain text, or JSON Lines.

mod decisions;
mod details;
mod graph;
mod lanes;
mod layers;
mod listing;
mod overview;

use maud::{Markup, html};

use super::page::frame;
use super::show::{demangle, file_stem, printable};
use crate::experiment::explain::{Explanation, Product};
use crate::ir::Value;
use decisions::Log;

/// Whether `name` is the source name of `symbol`, with or without a C++ function's parameters.
pub fn is_demangled_as(symbol: &str, name: &str) -> bool {
    demangle(symbol).strip_prefix(name).is_some_and(|rest| rest.is_empty() || rest.starts_with('('))
}

/// An explanation, ready to be written out.
pub struct View<'a> {
    explanation: &'a Explanation,
    /// By side. LLVM keeps none.
    logs: Vec<Option<Log<'a>>>,
    /// For two logs that differ, the first decision of each that the other did not make; a log may end before it.
    parting: Option<[Option<usize>; 2]>,
    /// The value to which the lists of decisions are confined.
    only: Option<Value>,
}

impl<'a> View<'a> {
    /// With `value`, a name such as `%12`, only the decisions that involve it are listed.
    pub fn new(explanation: &'a Explanation, value: Option<&str>) -> Result<Self, String> {
        let parsed = &explanation.parsed;
        let find = |name: &str| {
            let mut values = (0..parsed.function.values.len()).map(Value::new);
            let found = values.find(|&value| parsed.value_name(value)[1..] == *name.trim_start_matches('%'));
            found.ok_or_else(|| format!("{} has no value `{name}`", explanation.function()))
        };
        let log = |product: &'a Product| match product {
            Product::Ours { trace, .. } => Some(Log::new(parsed, trace)),
            Product::Llvm { .. } => None,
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
    fn logs(&self) -> impl Iterator<Item = (&str, &Log<'a>)> {
        let sides = self.explanation.sides.iter().zip(&self.logs);
        sides.filter_map(|(side, log)| Some((side.name.as_str(), log.as_ref()?)))
    }

    /// The costs, where the sides part, and every decision.
    pub fn text(&self) -> String {
        let mut text = overview::text(self);
        for (name, log) in self.logs() {
            text += &format!("\nDecisions of {}\n", printable(name));
            for decision in log.decisions(self.only) {
                text += &format!("{:>6}  {}\n", decision.step, decision.sentence.plain());
                text.extend(details::lines(log, decision.event).iter().map(|line| format!("          {line}\n")));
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
                span #hint { "Click a value to follow it." }
                span #following hidden {
                    "Following " b {} " "
                    button #next type="button" { "Next in the code" } " " button #stop type="button" { "Stop" }
                }
            }
            main {
                h1 { (printable(&title)) }
                section #overview { (overview::html(self)) }
                section #graph { h2 { "Control flow" } (graph::html(self.explanation)) }
                section #code { h2 { "Live ranges and code" } (listing::html(self.explanation)) }
                section #decisions { h2 { "Decisions" } (self.decisions()) }
            }
        };
        frame(&title, include_str!("../assets/explain.css"), include_str!("../assets/explain.js"), body)
    }

    fn decisions(&self) -> Markup {
        html! {
            p.note { "%12#3 is the third piece cut from %12. While you follow a value, only its decisions are listed." }
            div.sides { @for (position, (side, log)) in self.explanation.sides.iter().zip(&self.logs).enumerate() {
                div {
                    h3 { (printable(&side.name)) }
                    @match log {
                        Some(log) => (details::list(log, position, self.only, self.parting.and_then(|it| it[position]))),
                        None => p.note { "LLVM does not record its decisions." },
                    }
                }
            } }
        }
    }
}

/// The numbers of `values`, as an attribute that a style rule can match one of.
fn value_ids(values: &[Value]) -> String {
    values.iter().map(|value| value.0.to_string()).collect::<Vec<_>>().join(" ")
}

/// A value's name, which follows the value when clicked.
fn value_link(value: Value, name: &str) -> Markup {
    html! { var data-v=(value.0) { (name) } }
}
