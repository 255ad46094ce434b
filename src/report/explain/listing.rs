//! The allocated code, block by block, with the live ranges drawn in lanes beside it.

use maud::{Markup, html};

use super::decisions::short_label;
use super::lanes::{Bar, Lanes};
use super::overview::{difference, signed};
use super::value_link;
use crate::experiment::explain::{Explanation, Product, Side};
use crate::ir::{Block, Code, InstFlags, InstId, Operand, Origin, Place, Value};
use crate::mir::Parsed;
use crate::report::show::{amount, printable};

/// How many colours values share.
const COLOURS: u32 = 8;

/// Words of MIR that say nothing about allocation.
const NOISE: [&str; 9] = ["renamable", "killed", "dead", "nsw", "nuw", "exact", "nofpexcept", "disjoint", "inbounds"];

/// One side's column of the listing.
struct Column<'a> {
    parsed: &'a Parsed,
    side: &'a Side,
    lanes: Lanes,
    /// By edge of the input, the block that was put on it.
    on_edge: Vec<Option<Block>>,
}

pub(super) fn html(explanation: &Explanation) -> Markup {
    let (parsed, sides) = (&explanation.parsed, &explanation.sides);
    let cfg = &parsed.function.cfg;
    let columns: Vec<_> = sides.iter().map(|side| Column::new(parsed, side)).collect();
    html! {
        p.note { "Each lane is a register or a spill slot, and each bar a live range in it. Grey bars hold no known value." }
        div.listing {
            div.sides.heads { @for column in &columns { (column.head()) } }
            @for block in cfg.blocks() {
                @let change = difference(sides, |side| side.block_costs[block.index()]);
                @let rows = sides.iter().map(|side| side.product.code().block(block).len()).max().unwrap_or(0);
                div.block #{ "b" (block.0) } style={ "--rows:" (rows) } {
                    h4 {
                        a href={ "#n" (block.0) } { (printable(parsed.block_label(block))) }
                        " ×" (amount(explanation.flow.frequencies.relative()[block.index()])) ", cost "
                        (sides.iter().map(|it| amount(it.block_costs[block.index()])).collect::<Vec<_>>().join(" against "))
                        @if sides.len() == 2 && change != 0.0 { " " b { (signed(change)) } }
                        @for (position, next) in cfg.successors(block).enumerate() {
                            (if position == 0 { " → " } else { " " }) a href={ "#b" (next.0) } { (short_label(parsed, next)) }
                        }
                    }
                    div.sides { @for column in &columns { (column.with_edges(block)) } }
                }
            }
        }
    }
}

impl<'a> Column<'a> {
    fn new(parsed: &'a Parsed, side: &'a Side) -> Self {
        let cfg = &parsed.function.cfg;
        let mut on_edge = vec![None; cfg.edges().len()];
        for (block, edge) in (cfg.block_count()..).zip(side.product.split_edges()) {
            on_edge[edge.index()] = Some(Block::new(block));
        }
        Self { parsed, side, lanes: Lanes::new(&side.function, &side.product), on_edge }
    }

    /// The side's name, and those of its lanes.
    fn head(&self) -> Markup {
        let Lanes { lanes, hidden_slots, .. } = &self.lanes;
        html! {
            div {
                h3 { (printable(&self.side.name)) @if *hidden_slots > 0 { span.note { " (" (hidden_slots) " more slots have no lane)" } } }
                div.lanes style={ "--lanes:" (lanes.len()) } { @for lane in lanes { span.slot[lane.is_slot] { (lane.name) } } }
            }
        }
    }

    /// The code of `block`, and of the blocks on the edges that leave it.
    fn with_edges(&self, block: Block) -> Markup {
        let cfg = &self.parsed.function.cfg;
        html! {
            div style={ "--lanes:" (self.lanes.lanes.len()) } {
                (self.block(block))
                @for edge in cfg.outgoing(block) { @if let Some(new) = self.on_edge[edge.index()] {
                    h5 { "on the edge to " (short_label(self.parsed, cfg.edge(edge).to)) }
                    (self.block(new))
                } }
            }
        }
    }

    fn block(&self, block: Block) -> Markup {
        let mut bars: Vec<_> = self.lanes.bars(block).iter().collect();
        bars.sort_by_key(|bar| (bar.halves.start, bar.halves.end, bar.value, bar.column));
        let lane_of = |bar: &Bar| self.lanes.lanes.partition_point(|lane| lane.columns.end <= bar.column);
        let is_one = |a: &&Bar, b: &&Bar| {
            (&a.halves, a.value, a.column + 1, lane_of(a)) == (&b.halves, b.value, b.column, lane_of(b))
        };
        html! {
            div.rows {
                div.bars { @for units in bars.chunk_by(is_one) { (self.bar(units[0], units.len(), lane_of(units[0]))) } }
                div.lines { @for inst in self.side.product.code().ids(block) { (self.line(inst)) } }
            }
        }
    }

    /// A bar that is `units` columns wide.
    fn bar(&self, bar: &Bar, units: usize, lane: usize) -> Markup {
        let columns = &self.lanes.lanes[lane].columns;
        let left = lane as f32 + (bar.column - columns.start) as f32 / columns.len() as f32;
        let mut style = format!("--x:{left};--y:{};--h:{}", bar.halves.start, bar.halves.len());
        if units < columns.len() {
            style += &format!(";--w:{}", units as f32 / columns.len() as f32);
        }
        html! {
            i class=[bar.value.map(|it| format!("c{}", it.0 % COLOURS))] data-v=[bar.value.map(|it| it.0)] style=(style) {
                @if let Some(value) = bar.value { (self.parsed.value_name(value)) }
            }
        }
    }

    fn line(&self, inst: InstId) -> Markup {
        let code = self.side.product.code();
        let operands = code.operands_of(&code.insts[inst]);
        let (kind, text) = match &self.side.product {
            Product::Llvm { lines, .. } => (kind(code, inst), html! { (tidied(&lines[inst.index()])) }),
            Product::Ours { allocation, .. } => match allocation.origins[inst.index()] {
                Origin::Kept(input) | Origin::Alternative(input) | Origin::Folded(input) => {
                    (kind(code, inst), self.annotated(input, operands))
                }
                Origin::Rematerialised(input) => ("remat", self.annotated(input, operands)),
                Origin::Deleted(input) => ("gone", self.annotated(input, &[])),
                Origin::Inserted => (kind(code, inst), self.inserted(inst, operands)),
            },
        };
        html! { div class=[Some(kind).filter(|kind| !kind.is_empty())] { (text) } }
    }

    fn place(&self, place: Place) -> String {
        match place {
            Place::Reg(reg) => format!("${}", self.parsed.function.machine.target().reg(reg).name),
            Place::Slot(slot) => format!("slot{}", slot.0),
            Place::Source(_) => "memory".into(),
            Place::Value(value) => self.parsed.value_name(value).into(),
        }
    }

    fn inserted(&self, inst: InstId, operands: &[Operand]) -> Markup {
        let places: Vec<_> = operands.iter().map(|operand| self.place(operand.place)).collect();
        let value = self.lanes.moved_by(inst);
        html! { @if let Some(value) = value { (value_link(value, self.parsed.value_name(value))) " " } (places.join(" ← ")) }
    }

    /// The text of the instruction `input`, with each value followed by its place among `placed`.
    fn annotated(&self, input: InstId, placed: &[Operand]) -> Markup {
        let code = &self.parsed.function.code;
        let operands = code.operands_of(&code.insts[input]).iter().enumerate();
        let mut values = operands.filter_map(|(at, it)| Some((it.value()?, placed.get(at).map(|it| it.place))));
        let mut next: Option<(Value, Option<Place>)> = values.next();
        let (text, mut parts) = (tidied(self.parsed.inst_text(input)), Vec::new());
        for word in text.split_inclusive(' ') {
            let named = |(value, _): &(Value, _)| after_name(word, self.parsed.value_name(*value));
            let Some(((value, place), rest)) = next.zip(next.as_ref().and_then(named)) else {
                parts.push(html! { (word) });
                continue;
            };
            parts.push(html! {
                (value_link(value, self.parsed.value_name(value))) (rest.0)
                @if let Some(place) = place { small { ":" (self.place(place)) } }
                (rest.1)
            });
            next = values.next();
        }
        html! { @for part in parts { (part) } }
    }
}

/// If `word` is the value `name`: the part of it that is meant, and the punctuation after. Its class is left out.
fn after_name<'w>(word: &'w str, name: &str) -> Option<(&'w str, &'w str)> {
    let rest = word.strip_prefix(name).filter(|rest| rest.is_empty() || rest.starts_with(['.', ':', ',', ' ', '(']))?;
    let (token, punctuation) = rest.split_at(rest.trim_end_matches([',', ' ']).len());
    Some((token.split([':', '(']).next().unwrap_or_default(), punctuation))
}

/// A line of MIR without its memory operands, debug location and flags.
fn tidied(line: &str) -> String {
    let ends = [" :: ", " debug-location", " debug-instr-number", "\n"];
    let line = &line[..ends.iter().filter_map(|end| line.find(end)).min().unwrap_or(line.len())];
    let words: Vec<_> = line.split_whitespace().filter(|word| !NOISE.contains(word)).collect();
    printable(words.join(" ").trim_end_matches(',')).into()
}

/// The kind of spill code that `inst` is; empty if it is none.
fn kind(code: &Code, inst: InstId) -> &'static str {
    let inst = &code.insts[inst];
    let in_memory = |operand: &Operand| matches!(operand.place, Place::Slot(_) | Place::Source(_));
    match code.operands_of(inst) {
        operands if !inst.is(InstFlags::COPY) => {
            if operands.iter().any(in_memory) {
                "folded"
            } else {
                ""
            }
        }
        [to, ..] if in_memory(to) => "spill",
        [_, from, ..] if in_memory(from) => "reload",
        [to, from, ..] if to.place == from.place && to.sub == from.sub => "gone",
        _ => "copy",
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_value_is_found_by_its_whole_name() {
        assert_eq!(after_name("%1.sub_8bit:gr32, ", "%1"), Some((".sub_8bit", ", ")));
        assert_eq!(after_name("%1:gr32 ", "%1"), Some(("", " ")));
        assert_eq!(after_name("%12", "%1"), None);
    }

    #[test]
    fn tidying_keeps_the_operands() {
        let line = "renamable $eax = nsw ADD32rm killed $eax, %stack.0, debug-location !9 :: (load (s32))";
        assert_eq!(tidied(line), "$eax = ADD32rm $eax, %stack.0");
    }
}
