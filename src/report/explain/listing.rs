//! The allocated code, block by block, with the live ranges drawn in lanes beside it.
//!
//! The page holds the code as data, in short passages, and `assets/listing.js` draws those near the window.

use maud::{Markup, html};
use serde::Serialize;

use super::decisions::short_label;
use super::lanes::{LaneChart, RangeBar};
use super::lines::{CodeLine, LineWriter};
use super::overview::{difference, signed};
use crate::experiment::explain::Explanation;
use crate::ir::{Block, Value};
use crate::report::page;
use crate::report::show::{amount, printable};

/// The most lines of one side in a passage. A longer block is cut into several.
const PASSAGE: usize = 100;

/// A bar's lane, its top and bottom in half lines, and its value. If it has only a part of the lane, then also where
/// that part starts and how wide it is.
#[derive(Serialize)]
struct DrawnBar(usize, usize, usize, Option<u32>, #[serde(skip_serializing_if = "Option::is_none")] Option<[f32; 2]>);

/// A run of one block's code, on every side.
#[derive(Serialize)]
struct Passage {
    /// The block of the input that it belongs to.
    block: u32,
    /// HTML.
    heading: String,
    sides: Vec<(Vec<CodeLine>, Vec<DrawnBar>)>,
}

pub(super) fn html(explanation: &Explanation) -> Markup {
    let (parsed, sides) = (&explanation.parsed, &explanation.sides);
    let cfg = &parsed.function.cfg;
    let lanes: Vec<_> = sides.iter().map(|side| LaneChart::new(&side.function, &side.product)).collect();
    let writers: Vec<_> = sides.iter().zip(&lanes).map(|(side, lanes)| LineWriter { parsed, side, lanes }).collect();
    let mut on_edge = vec![vec![None; sides.len()]; cfg.edges().len()];
    for (position, side) in sides.iter().enumerate() {
        let added = (cfg.block_count()..).zip(side.product.split_edges());
        added.for_each(|(block, edge)| on_edge[edge.index()][position] = Some(Block::new(block)));
    }
    let mut all = Vec::new();
    for block in cfg.blocks() {
        all.extend(passages(block, heading(explanation, block), &writers, &vec![Some(block); sides.len()]));
        for edge in cfg.outgoing(block).filter(|edge| on_edge[edge.index()].iter().any(Option::is_some)) {
            let heading = html! { h5 { "on the edge to " (short_label(parsed, cfg.edge(edge).to)) } };
            all.extend(passages(block, heading, &writers, &on_edge[edge.index()]));
        }
    }
    let names: Vec<_> = (0..parsed.function.values.len()).map(|value| parsed.value_name(Value::new(value))).collect();
    let counts: Vec<_> = lanes.iter().map(|it| it.lanes.len()).collect();
    html! {
        p.note { "Each lane is a register or a spill slot, and each bar a live range in it. Grey bars hold no known value." }
        label { input #show-lanes type="checkbox" checked; " Show the lanes" }
        div.listing {
            div.sides.heads { @for (side, LaneChart { lanes, hidden_slots, .. }) in sides.iter().zip(&lanes) { div {
                h3 { (printable(&side.name)) @if *hidden_slots > 0 { span.note { " (" (hidden_slots) " more slots have no lane)" } } }
                div.lanes style={ "--lanes:" (lanes.len()) } { @for lane in lanes { span.slot[lane.is_slot] { (lane.name) } } }
            } } }
        }
        (page::json("code-data", &(names, counts, all)))
    }
}

fn heading(explanation: &Explanation, block: Block) -> Markup {
    let (parsed, sides) = (&explanation.parsed, &explanation.sides);
    let change = difference(sides, |side| side.block_costs[block.index()]);
    html! {
        h4 #{ "b" (block.0) } {
            a href={ "#n" (block.0) } { (printable(parsed.block_label(block))) }
            " ×" (amount(explanation.flow.frequencies.relative()[block.index()])) ", cost "
            (sides.iter().map(|it| amount(it.block_costs[block.index()])).collect::<Vec<_>>().join(" against "))
            @if sides.len() == 2 && change != 0.0 { " " b { (signed(change)) } }
            @for (position, next) in parsed.function.cfg.successors(block).enumerate() {
                (if position == 0 { " → " } else { " " }) a href={ "#b" (next.0) } { (short_label(parsed, next)) }
            }
        }
    }
}

/// Each side's block of `allocated`, cut into equally many parts so that the sides stay abreast.
fn passages(block: Block, heading: Markup, writers: &[LineWriter], allocated: &[Option<Block>]) -> Vec<Passage> {
    let length =
        |(writer, it): (&LineWriter, &Option<Block>)| it.map_or(0, |it| writer.side.product.code().block(it).len());
    let count = writers.iter().zip(allocated).map(length).max().unwrap_or(0).div_ceil(PASSAGE).max(1);
    let blank = |_| Passage {
        block: block.0,
        heading: String::new(),
        sides: writers.iter().map(|_| Default::default()).collect(),
    };
    let mut parts: Vec<_> = (0..count).map(blank).collect();
    parts[0].heading = heading.into_string();
    for (side, (writer, allocated)) in writers.iter().zip(allocated).enumerate() {
        let Some(allocated) = *allocated else { continue };
        let code = writer.side.product.code();
        let lines = code.block(allocated).len().div_ceil(count).max(1);
        for (row, inst) in code.ids(allocated).enumerate() {
            parts[row / lines].sides[side].0.push(writer.line(inst));
        }
        for DrawnBar(lane, top, bottom, value, share) in bars(writer.lanes, allocated) {
            for (part, passage) in parts.iter_mut().enumerate().take(bottom.div_ceil(2 * lines)).skip(top / (2 * lines))
            {
                let start = 2 * lines * part;
                let (top, bottom) = (top.saturating_sub(start), (bottom - start).min(2 * lines));
                passage.sides[side].1.push(DrawnBar(lane, top, bottom, value, share));
            }
        }
    }
    parts
}

/// The bars of `block`, with those of one register's units joined.
fn bars(lanes: &LaneChart, block: Block) -> Vec<DrawnBar> {
    let mut bars: Vec<_> = lanes.bars(block).iter().collect();
    bars.sort_by_key(|bar| (bar.halves.start, bar.halves.end, bar.value, bar.column));
    let lane_of = |bar: &RangeBar| lanes.lanes.partition_point(|lane| lane.columns.end <= bar.column);
    let is_one = |a: &&RangeBar, b: &&RangeBar| {
        (&a.halves, a.value, a.column + 1, lane_of(a)) == (&b.halves, b.value, b.column, lane_of(b))
    };
    let drawn = |units: &[&RangeBar]| {
        let (bar, lane) = (units[0], lane_of(units[0]));
        let share = |count: usize| count as f32 / lanes.lanes[lane].columns.len() as f32;
        let part =
            Some([bar.column - lanes.lanes[lane].columns.start, units.len()].map(share)).filter(|it| it[1] < 1.0);
        DrawnBar(lane, bar.halves.start, bar.halves.end, bar.value.map(|it| it.0), part)
    };
    bars.chunk_by(is_one).map(drawn).collect()
}
