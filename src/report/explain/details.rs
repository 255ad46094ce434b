//! What lies behind a decision: an eviction's candidates, and a placement network.

use std::ops::Range;

use maud::{Markup, html};

use super::decisions::{DecisionLog, LoggedDecision, Sentence, short_label};
use crate::allocator::trace::{Candidate, Event, Link, Node};
use crate::ir::{Block, Value};
use crate::report::page;
use crate::report::show::amount;

/// The most candidates, nodes and links that one side's page spells out.
const BUDGET: usize = 15_000;

/// The most nodes of a network that are drawn.
const NODES: usize = 48;

/// A row's height in a drawn network, and where its columns start.
const ROW: usize = 18;
const STATE: usize = 70;
const AXIS: usize = 370;
const LONGEST_BAR: f64 = 60.0;

fn candidate(log: &DecisionLog, candidate: &Candidate) -> Sentence {
    let held = if candidate.victims.is_empty() { "" } else { ", held by " };
    let sentence = log.ranges(Sentence::default().say(log.register(candidate.reg) + held), &candidate.victims);
    sentence.say(match candidate.verdict {
        Ok((0, cost)) => format!(": cost {}", amount(cost.into())),
        Ok((hints, cost)) => format!(": cost {}, broken hints {hints}", amount(cost.into())),
        Err(why) => format!(": {why}"),
    })
}

fn state(node: &Node) -> &'static str {
    match (node.must_spill, node.in_register) {
        (true, _) => "must spill",
        (_, true) => "register",
        _ => "memory",
    }
}

fn link(log: &DecisionLog, link: &Link) -> String {
    let (block, [from, to]) = (short_label(log.parsed, Block(link.block)), link.bundles);
    format!("{block} links bundles {from} and {to} with weight {}", amount(link.weight))
}

/// A decision and its details, as text.
pub(super) fn text(log: &DecisionLog, decision: &LoggedDecision) -> String {
    let details = lines(log, decision.event).into_iter().map(|line| format!("          {line}\n"));
    format!("{:>6}  {}\n{}", decision.step, decision.sentence.plain(), details.collect::<String>())
}

fn lines(log: &DecisionLog, event: &Event) -> Vec<String> {
    let node = |node: &Node| {
        let (place, keep, spill) = (log.bundle(node.bundle), amount(node.register_sum), amount(node.spill_sum));
        format!("bundle {} ({place}): {}; register bias {keep}, spill bias {spill}", node.bundle, state(node))
    };
    match event {
        Event::Eviction { candidates, .. } => candidates.iter().map(|it| candidate(log, it).plain()).collect(),
        Event::Network { nodes, links, .. } => {
            nodes.iter().map(node).chain(links.iter().map(|it| link(log, it))).collect()
        }
        _ => Vec::new(),
    }
}

/// How much of the budget the details of `event` take.
fn size(event: &Event) -> usize {
    match event {
        Event::Eviction { candidates, .. } => candidates.len(),
        Event::Network { nodes, .. } => 3 * nodes.len().min(NODES),
        _ => 0,
    }
}

/// The decisions of side number `side`. Where details must be left out, those nearest the `marked` steps stay.
pub(super) fn list(log: &DecisionLog, side: usize, only: Option<Value>, marked: Range<usize>) -> Markup {
    let centre = marked.start;
    let mut nearest: Vec<_> = log.decisions(only).map(|it| (it.step.abs_diff(centre), size(it.event))).collect();
    nearest.sort_unstable();
    let mut spent = 0;
    let reach = nearest.into_iter().find_map(|(distance, size)| {
        spent += size;
        (spent > BUDGET).then_some(distance)
    });
    let entry = |it: &LoggedDecision| {
        let opens = size(it.event) > 0 && reach.is_none_or(|reach| it.step.abs_diff(centre) < reach);
        (it.step, it.sentence.json(), if opens { opening(log, it, marked.contains(&it.step)).0 } else { String::new() })
    };
    let data = (marked.clone().collect::<Vec<_>>(), log.decisions(only).map(entry).collect::<Vec<_>>());
    html! {
        @if reach.is_some() { p.note { "To keep the page small, some decisions cannot be opened. Use --value to see them." } }
        p.note.pager { span {} button type="button" value="-1" { "Earlier" } button type="button" value="1" { "Later" } }
        ol.log #{ "d" (side) } {}
        (page::json(&format!("d{side}-data"), &data))
    }
}

/// A decision's sentence, which opens to show what is behind it.
pub(super) fn opening(log: &DecisionLog, decision: &LoggedDecision, open: bool) -> Markup {
    let inside = match decision.event {
        Event::Eviction { candidates, chosen, .. } => html! {
            ul { @for it in candidates { li.chosen[Some(it.reg) == *chosen] { (candidate(log, it).html()) } } }
        },
        Event::Network { nodes, links, .. } => network(log, nodes, links),
        _ => return decision.sentence.html(),
    };
    html! { details open[open] { summary { (decision.sentence.html()) } (inside) } }
}

/// A row for each bundle: arcs for its links, a dot for its state, and bars for its two biases.
fn network(log: &DecisionLog, all: &[Node], links: &[Link]) -> Markup {
    let mut nodes: Vec<_> = all.iter().collect();
    nodes.sort_by(|a, b| (b.register_sum + b.spill_sum).total_cmp(&(a.register_sum + a.spill_sum)));
    nodes.truncate(NODES);
    nodes.sort_by_key(|node| node.bundle);
    let middle = |row: usize| ROW * (row + 1) + ROW / 2;
    let row_of = |bundle: u32| nodes.binary_search_by_key(&bundle, |node| node.bundle).ok();
    let arcs = links.iter().filter_map(|it| Some((it, row_of(it.bundles[0])?, row_of(it.bundles[1])?)));
    let arcs: Vec<_> = arcs.filter(|(_, from, to)| from != to).take(2 * NODES).collect();
    let biases = nodes.iter().flat_map(|it| [it.register_sum, if it.must_spill { 0.0 } else { it.spill_sum }]);
    let most = biases.chain(arcs.iter().map(|(link, ..)| link.weight)).fold(f64::MIN_POSITIVE, f64::max);
    let length = |sum: f64| ((sum / most).min(1.0) * LONGEST_BAR).ceil() as usize;
    html! {
        svg.network width=(AXIS + 130) height=(ROW * (nodes.len() + 1)) {
            text.head x=(STATE - 10) y="13" text-anchor="end" { "links" }
            text.head x=(STATE + 10) y="13" { "bundle" }
            text.head x=(AXIS - 4) y="13" text-anchor="end" { "spill bias" }
            text.head x=(AXIS + 4) y="13" { "register bias" }
            @for &(it, from, to) in &arcs {
                @let bulge = STATE.saturating_sub(14 + 7 * from.abs_diff(to));
                path d={ "M" (STATE) "," (middle(from)) "C" (bulge) "," (middle(from)) " " (bulge) "," (middle(to)) " " (STATE) "," (middle(to)) }
                    stroke-width=(1 + length(it.weight) / 20) { title { (link(log, it)) } }
            }
            @for (row, node) in nodes.iter().enumerate() {
                @let (spill, keep) = (if node.must_spill { 0 } else { length(node.spill_sum) }, length(node.register_sum));
                g transform={ "translate(0," (middle(row)) ")" } {
                    circle.keep[node.in_register] cx=(STATE) r="5" { title { (state(node)) } }
                    text x=(STATE + 10) y="4" { (node.bundle) " " (log.bundle(node.bundle)) }
                    @if spill > 0 || node.must_spill {
                        rect x=(AXIS - spill) y="-5" width=(spill) height="10" {}
                        text x=(AXIS - spill - 4) y="4" text-anchor="end" {
                            @if node.must_spill { (state(node)) } @else { (amount(node.spill_sum)) }
                        }
                    }
                    @if keep > 0 {
                        rect.keep x=(AXIS) y="-5" width=(keep) height="10" {}
                        text x=(AXIS + keep + 4) y="4" { (amount(node.register_sum)) }
                    }
                }
            }
        }
        p.note {
            "A filled dot is in the register. Point at a link for its block and weight."
            @if nodes.len() < all.len() { " These are the " (NODES) " most biased bundles; --format text has them all." }
        }
    }
}
