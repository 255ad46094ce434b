//! The top of an explanation: each side's cost, where the sides part, and the blocks that matter.

use std::ops::Range;

use maud::{Markup, html};

use super::decisions::{DecisionLog, short_label};
use super::{ExplainView, details};
use crate::cost::Parts;
use crate::experiment::explain::{ExplainedSide, Explanation};
use crate::report::comparison::highest;
use crate::report::document::{Grid, GridCell, ReportText};
use crate::report::show::{amount, counted, printable};

/// How many blocks are listed by name.
const BLOCKS: usize = 10;

/// A difference in cost below this is rounding.
const NEGLIGIBLE: f64 = 1e-9;

const PARTING: &str = "The first decision that differs";
const LEAD_UP: &str = "It is the last step shown for each side. The steps before it lead up to it.";

pub(super) fn text(view: &ExplainView) -> String {
    let mut document = ReportText::default();
    document.heading(view.title());
    write(view.explanation, &mut document);
    let Some(parting) = parting(view) else {
        if view.logs().count() == 2 {
            document.paragraph(agreement(view.explanation));
        }
        return document.text();
    };
    document.heading(PARTING);
    document.note(LEAD_UP);
    let mut text = document.text();
    for (name, log, steps) in parting {
        text += &format!("\n{}{}\n", printable(name), if steps.is_empty() { ": nothing more" } else { "" });
        text.extend(steps.map(|step| details::text(log, log.step(step))));
    }
    text
}

pub(super) fn html(view: &ExplainView) -> Markup {
    let mut document = ReportText::default();
    write(view.explanation, &mut document);
    html! {
        @for problem in &view.explanation.problems { p.problem { (printable(problem)) } }
        (document.html())
        @if let Some(parting) = parting(view) {
            h2 { (PARTING) }
            p.note { (LEAD_UP) }
            div.sides #parting { @for (side, (name, log, steps)) in parting.into_iter().enumerate() { div {
                h3 { (printable(name)) @if steps.is_empty() { ": nothing more" } }
                @for step in steps {
                    @let is_listed = view.only.is_none_or(|it| log.step(step).sentence.values().contains(&it));
                    div.log { a href=[is_listed.then(|| format!("#d{side}-{step}"))] { "step " (step) } " " (details::opening(log, log.step(step), true)) }
                }
            } } }
        } @else if view.logs().count() == 2 {
            p { (agreement(view.explanation)) }
        }
    }
}

fn agreement(explanation: &Explanation) -> String {
    let differ = difference(&explanation.sides, |side| side.cost.total) != 0.0;
    format!(
        "Both made the same decisions.{}",
        if differ { " They differ only in steps that are not traced." } else { "" }
    )
}

/// Each side's name and log, with the steps that lead up to its first decision that differs.
fn parting<'v, 'a>(view: &'v ExplainView<'a>) -> Option<Vec<(&'v str, &'v DecisionLog<'a>, Range<usize>)>> {
    Some(view.logs().zip(view.parting.clone()?).map(|((name, log), steps)| (name, log, steps)).collect())
}

fn write(explanation: &Explanation, out: &mut ReportText) {
    let function = &explanation.parsed.function;
    let sizes = [
        (function.cfg.block_count(), "block"),
        (function.code.insts.len(), "instruction"),
        (function.values.len(), "value"),
    ];
    let (sizes, target) =
        (sizes.map(|(count, noun)| counted(count, noun)).join(", "), function.machine.target().name());
    out.note(format!("{}, {target}: {sizes}. Cost is modelled, for one call of the function.", explanation.file));
    if explanation.sides.is_empty() {
        return;
    }
    out.grid(kinds(&explanation.sides));
    out.heading(if explanation.sides.len() == 2 {
        "The blocks that account for the difference"
    } else {
        "The costliest blocks"
    });
    out.grid(blocks(explanation));
}

/// The first side's cost, less the second's if there is one.
pub(super) fn difference(sides: &[ExplainedSide], cost: impl Fn(&ExplainedSide) -> f64) -> f64 {
    let difference = sides.first().map_or(0.0, &cost) - sides.get(1).map_or(0.0, &cost);
    if difference.abs() < NEGLIGIBLE { 0.0 } else { difference }
}

pub(super) fn signed(number: f64) -> String {
    format!("{}{}", if number > 0.0 { "+" } else { "" }, amount(number))
}

/// A cell for each side, and one for their difference.
fn compared(sides: &[ExplainedSide], figure: impl Fn(&ExplainedSide) -> f64) -> impl Iterator<Item = (&str, GridCell)> {
    let difference =
        (sides.len() == 2).then(|| ("difference", GridCell::number(Some(difference(sides, &figure)), signed)));
    sides.iter().map(move |side| (side.name.as_str(), GridCell::number(Some(figure(side)), amount))).chain(difference)
}

fn kinds(sides: &[ExplainedSide]) -> Grid {
    let row = |name: &str, figure: &dyn Fn(&ExplainedSide) -> f64| {
        [("figure", GridCell::text(name))].into_iter().chain(compared(sides, figure)).collect::<Vec<_>>()
    };
    let mut rows = vec![row("cost", &|side| side.cost.total)];
    for (part, name) in Parts::NAMES.iter().enumerate() {
        rows.push(row(&format!("cost: {}", name.replace('_', " ")), &|side| side.cost.parts.values()[part]));
    }
    let counts = |side: &ExplainedSide| [side.cost.reloads, side.cost.spills, side.cost.copies, side.cost.remats];
    for (count, name) in crate::report::columns::COUNTS.iter().enumerate() {
        rows.push(row(&format!("count: {name}"), &|side| counts(side)[count].into()));
    }
    rows.into_iter().collect()
}

/// The blocks with the most cost, or the most difference in it. With the last rows they add up to the whole.
fn blocks(explanation: &Explanation) -> Grid {
    let (sides, cfg) = (&explanation.sides[..], &explanation.parsed.function.cfg);
    let named = highest(cfg.blocks(), BLOCKS, |it| difference(sides, |side| side.block_costs[it.index()]).abs());
    let row = |name: GridCell, frequency: Option<f64>, figure: &dyn Fn(&ExplainedSide) -> f64| {
        let place = [("block", name), ("frequency", GridCell::number(frequency, amount))];
        place.into_iter().chain(compared(sides, figure)).collect::<Vec<_>>()
    };
    let mut rows = Vec::new();
    for &block in &named {
        let name = GridCell::text(short_label(&explanation.parsed, block)).linked(format!("#b{}", block.0));
        let frequency = explanation.flow.frequencies.relative()[block.index()];
        rows.push(row(name, Some(frequency), &|side| side.block_costs[block.index()]));
    }
    let others = |side: &ExplainedSide| {
        cfg.blocks().filter(|it| !named.contains(it)).map(|it| side.block_costs[it.index()]).sum()
    };
    rows.push(row(GridCell::text("other blocks"), None, &others));
    rows.push(row(GridCell::text("callee saves"), None, &|side| side.cost.parts.callee_saves));
    if sides.iter().any(|side| side.cost.clamped) {
        let raised = |side: &ExplainedSide| {
            side.cost.total - side.cost.parts.callee_saves - side.block_costs.iter().sum::<f64>()
        };
        rows.push(row(GridCell::text("raised to zero"), None, &|side| {
            if side.cost.clamped { raised(side) } else { 0.0 }
        }));
    }
    rows.into_iter().collect()
}
