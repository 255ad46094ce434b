//! The control-flow graph, shaded by frequency.

use maud::{Markup, html};

use super::decisions::short_label;
use super::layers::{self, NODE_WIDTH, Spot};
use super::overview::{difference, signed};
use crate::experiment::explain::Explanation;
use crate::ir::{Block, Edge};
use crate::report::page;
use crate::report::show::{amount, printable};

const BOX: (f64, f64) = (NODE_WIDTH - 16.0, 32.0);
const LAYER: f64 = 56.0;
const MARGIN: f64 = 16.0;

/// Blocks this many times colder than the hottest are all white.
const SHADED: f64 = 1e4;

fn centre((x, layer): Spot) -> (f64, f64) {
    ((x + MARGIN).round(), MARGIN + BOX.1 / 2.0 + layer as f64 * LAYER)
}

pub(super) fn html(explanation: &Explanation) -> Markup {
    let cfg = &explanation.parsed.function.cfg;
    // In reverse postorder only an edge that closes a cycle points backwards. It is laid out turned round.
    let mut ranks: Vec<_> = (0..cfg.block_count()).map(|block| (usize::MAX, block)).collect();
    explanation.flow.order.iter().enumerate().for_each(|(rank, block)| ranks[block.index()].0 = rank);
    ranks.sort_unstable();
    let mut nodes = vec![0; ranks.len()];
    ranks.iter().enumerate().for_each(|(node, &(_, block))| nodes[block] = node);
    let ends = |edge: &Edge| (nodes[edge.from.index()], nodes[edge.to.index()]);
    let (loops, edges): (Vec<_>, Vec<_>) = cfg.edges().iter().map(ends).partition(|(from, to)| from == to);
    let downward: Vec<_> = edges.iter().map(|&(from, to)| (from.min(to), from.max(to))).collect();
    let drawing = layers::draw(nodes.len(), &downward);
    let corners = drawing.nodes.iter().chain(drawing.routes.iter().flatten()).map(|&spot| centre(spot));
    let (right, bottom) = corners.fold((0.0, 0.0), |most: (f64, f64), (x, y)| (most.0.max(x), most.1.max(y)));
    let (width, height) = (right + NODE_WIDTH / 2.0 + MARGIN, bottom + BOX.1 / 2.0 + MARGIN);
    let undrawn = drawing.routes.iter().filter(|route| route.is_empty()).count();
    let hottest = explanation.flow.frequencies.relative().iter().copied().fold(1.0, f64::max);
    let routes = drawing.routes.iter().zip(&edges).filter(|(route, _)| !route.is_empty());
    let mut drawn_edges: Vec<_> = routes
        .map(|(route, (from, to))| boxed(route, html! { path.edge.back[from > to] d=(curve(route, from > to)) {} }))
        .collect();
    for spot in loops.iter().map(|&(node, _)| drawing.nodes[node]) {
        let (x, y) = centre(spot);
        drawn_edges.push(boxed(
            &[spot],
            html! { path.edge.back d={ "M" (x + BOX.0 / 2.0) "," (y - 8.0) "c18,-6 18,22 0,16" } {} },
        ));
    }
    let spots = cfg.blocks().map(|block| (block, drawing.nodes[nodes[block.index()]]));
    let drawn_nodes: Vec<_> =
        spots.map(|(block, spot)| boxed(&[spot], node(explanation, block, spot, hottest))).collect();
    html! {
        p.note {
            "A darker block runs more often. Each shows its frequency and its "
            @if explanation.sides.len() == 2 { "difference in cost" } @else { "cost" }
            "; click one for its code. Dashed edges go back."
            @if undrawn > 0 { " The " (undrawn) " longest edges are not drawn; the code lists every block's successors." }
        }
        label { "Zoom " input #zoom type="range" min="0.1" max="1.5" step="0.05" value="1"; }
        div.canvas { svg #cfg viewBox={ "0 0 " (width) " " (height) } width=(width) {
            marker #arrow viewBox="0 0 8 8" refX="8" refY="4" markerWidth="7" markerHeight="7" orient="auto-start-reverse" {
                path d="M0,0L8,4L0,8z" {}
            }
            g {}
        } }
        (page::json("graph-data", &(drawn_edges, drawn_nodes)))
    }
}

/// A part of the graph as SVG, after the left, top, right and bottom of a box around `spots`.
fn boxed(spots: &[Spot], svg: Markup) -> ([i64; 4], String) {
    let grow = |[left, top, right, bottom]: [f64; 4], (x, y): (f64, f64)| {
        [left.min(x), top.min(y), right.max(x), bottom.max(y)]
    };
    let around = spots.iter().map(|&spot| centre(spot)).fold([f64::MAX, f64::MAX, 0.0, 0.0], grow);
    (around.map(|side| side as i64), svg.into_string())
}

/// The path from the bottom of a route's first node to the top of its last, straight through each layer between.
fn curve(route: &[Spot], is_back: bool) -> String {
    let leg = |leg: usize| {
        let ((from, top), (to, bottom)) = (centre(route[leg]), centre(route[leg + 1]));
        // Ends lean towards where the edge goes, so that edges of one node do not merge.
        let lean = ((to - from) / 6.0).clamp(-24.0, 24.0).round();
        let aside = if is_back { 10.0 } else { 0.0 };
        let from = if leg == 0 { from + lean + aside } else { from };
        let to = if leg + 2 == route.len() { to - lean + aside } else { to };
        let (top, middle, bottom) = (top + BOX.1 / 2.0, (top + bottom) / 2.0, bottom - BOX.1 / 2.0);
        let start = if leg == 0 { 'M' } else { 'L' };
        format!("{start}{from},{top}C{from},{middle} {to},{middle} {to},{bottom}")
    };
    (0..route.len() - 1).map(leg).collect()
}

fn node(explanation: &Explanation, block: Block, spot: Spot, hottest: f64) -> Markup {
    let (sides, (x, y)) = (&explanation.sides, centre(spot));
    let frequency = explanation.flow.frequencies.relative()[block.index()];
    let heat = (1.0 + (frequency / hottest).log(SHADED)).max(0.0).powi(2);
    let cost = difference(sides, |side| side.block_costs[block.index()]);
    let shown = if sides.len() == 2 { signed(cost) } else { amount(cost) };
    html! {
        a #{ "n" (block.0) } href={ "#b" (block.0) } transform={ "translate(" (x) "," (y) ")" } {
            title { (printable(explanation.parsed.block_label(block))) }
            rect x=(-BOX.0 / 2.0) y=(-BOX.1 / 2.0) width=(BOX.0) height=(BOX.1) rx="4"
                fill=(format!("hsl(28 95% {:.0}%)", 100.0 - 42.0 * heat)) {}
            text y="-3" { (short_label(&explanation.parsed, block)) tspan.often { " ×" (brief(frequency)) } }
            @if cost != 0.0 { text.cost y="11" { (shown) } }
        }
    }
}

/// A frequency in at most five characters or so.
fn brief(frequency: f64) -> String {
    match frequency {
        10.0..1e4 => format!("{frequency:.0}"),
        0.01..10.0 => amount((frequency * 100.0).round() / 100.0),
        _ => format!("{frequency:.0e}"),
    }
}
