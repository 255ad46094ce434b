//! The top of an explanation: each side's cost, where the sides part, and the blocks that matter.

use maud::{Markup, html};

use super::decisions::{Decision, Log, short_label};
use super::{View, details};
use crate::cost::Parts;
use crate::experiment::explain::{Explanation, Side};
use crate::report::comparison::highest;
use crate::report::document::{Cell, Document, Grid};
use crate::report::show::{amount, counted, printable};

/// How many blocks are listed by name.
const BLOCKS: usize = 10;

/// A difference in cost below this is rounding.
const NEGLIGIBLE: f64 = 1e-9;

const PARTING: &str = "The first decision that differs";

pub(super) fn text(view: &View) -> String {
    let mut document = Document::default();
    document.heading(view.title());
    write(view.explanation, &mut document);
    if let Some(parting) = parting(view) {
        document.heading(PARTING);
        for (name, _, decision) in parting {
            let made = decision.map(|it| format!("step {}: {}", it.step, it.sentence.plain()));
            document.paragraph(format!("{name}, {}", made.as_deref().unwrap_or("nothing more")));
        }
    } else if view.logs().count() == 2 {
        document.paragraph(agreement(view.explanation));
    }
    document.text()
}

pub(super) fn html(view: &View) -> Markup {
    let mut document = Document::default();
    write(view.explanation, &mut document);
    html! {
        @for problem in &view.explanation.problems { p.problem { (printable(problem)) } }
        (document.html())
        @if let Some(parting) = parting(view) {
            h2 { (PARTING) }
            div.sides #parting { @for (side, (name, log, decision)) in parting.into_iter().enumerate() { div {
                h3 { (printable(name)) @if let Some(it) = decision { ", " a href={ "#d" (side) "-" (it.step) } { "step " (it.step) } } }
                div.log { @match decision { Some(it) => (details::opening(log, it, true)), None => "nothing more" } }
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

type Parting<'v, 'a> = (&'v str, &'v Log<'a>, Option<&'v Decision<'a>>);

fn parting<'v, 'a>(view: &'v View<'a>) -> Option<Vec<Parting<'v, 'a>>> {
    Some(view.logs().zip(view.parting?).map(|((name, log), step)| (name, log, step.map(|it| log.step(it)))).collect())
}

fn write(explanation: &Explanation, out: &mut Document) {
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
pub(super) fn difference(sides: &[Side], cost: impl Fn(&Side) -> f64) -> f64 {
    let difference = sides.first().map_or(0.0, &cost) - sides.get(1).map_or(0.0, &cost);
    if difference.abs() < NEGLIGIBLE { 0.0 } else { difference }
}

pub(super) fn signed(number: f64) -> String {
    format!("{}{}", if number > 0.0 { "+" } else { "" }, amount(number))
}

/// A cell for each side, and one for their difference.
fn compared(sides: &[Side], figure: impl Fn(&Side) -> f64) -> impl Iterator<Item = (&str, Cell)> {
    let difference = (sides.len() == 2).then(|| ("difference", Cell::number(Some(difference(sides, &figure)), signed)));
    sides.iter().map(move |side| (side.name.as_str(), Cell::number(Some(figure(side)), amount))).chain(difference)
}

fn kinds(sides: &[Side]) -> Grid {
    let row = |name: &str, figure: &dyn Fn(&Side) -> f64| {
        [("figure", Cell::text(name))].into_iter().chain(compared(sides, figure)).collect::<Vec<_>>()
    };
    let mut rows = vec![row("cost", &|side| side.cost.total)];
    for (part, name) in Parts::NAMES.iter().enumerate() {
        rows.push(row(&format!("cost: {}", name.replace('_', " ")), &|side| side.cost.parts.values()[part]));
    }
    let counts = |side: &Side| [side.cost.reloads, side.cost.spills, side.cost.copies, side.cost.remats];
    for (count, name) in crate::report::study::COUNTS.iter().enumerate() {
        rows.push(row(&format!("count: {name}"), &|side| counts(side)[count].into()));
    }
    rows.into_iter().collect()
}

/// The blocks with the most cost, or the most difference in it. With the last rows they add up to the whole.
fn blocks(explanation: &Explanation) -> Grid {
    let (sides, cfg) = (&explanation.sides[..], &explanation.parsed.function.cfg);
    let named = highest(cfg.blocks(), BLOCKS, |it| difference(sides, |side| side.block_costs[it.index()]).abs());
    let row = |name: Cell, frequency: Option<f64>, figure: &dyn Fn(&Side) -> f64| {
        let place = [("block", name), ("frequency", Cell::number(frequency, amount))];
        place.into_iter().chain(compared(sides, figure)).collect::<Vec<_>>()
    };
    let mut rows = Vec::new();
    for &block in &named {
        let name = Cell::text(short_label(&explanation.parsed, block)).linked(format!("#b{}", block.0));
        let frequency = explanation.flow.frequencies.relative()[block.index()];
        rows.push(row(name, Some(frequency), &|side| side.block_costs[block.index()]));
    }
    let others =
        |side: &Side| cfg.blocks().filter(|it| !named.contains(it)).map(|it| side.block_costs[it.index()]).sum();
    rows.push(row(Cell::text("other blocks"), None, &others));
    rows.push(row(Cell::text("callee saves"), None, &|side| side.cost.parts.callee_saves));
    if sides.iter().any(|side| side.cost.clamped) {
        let raised =
            |side: &Side| side.cost.total - side.cost.parts.callee_saves - side.block_costs.iter().sum::<f64>();
        rows.push(row(Cell::text("raised to zero"), None, &|side| if side.cost.clamped { raised(side) } else { 0.0 }));
    }
    rows.into_iter().collect()
}
