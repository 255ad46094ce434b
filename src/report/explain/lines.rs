//! One line of the allocated code: its kind, and its text with each value marked.

use serde::Serialize;

use super::lanes::LaneChart;
use crate::experiment::explain::{ExplainedSide, Product};
use crate::ir::{Code, InstFlags, InstId, Operand, Origin, Place, Value};
use crate::mir::Parsed;
use crate::report::show::printable;

/// Words of MIR that say nothing about allocation.
const NOISE: [&str; 9] = ["renamable", "killed", "dead", "nsw", "nuw", "exact", "nofpexcept", "disjoint", "inbounds"];

/// A part of a line, as the page's script reads it.
#[derive(Serialize)]
#[serde(untagged)]
pub(super) enum LinePart {
    Text(String),
    Value(u32),
    /// Where the value before it is.
    Place([String; 1]),
}

/// The kind of spill code that a line is, or an empty word, and then its parts.
pub(super) type CodeLine = (&'static str, Vec<LinePart>);

pub(super) struct LineWriter<'a> {
    pub parsed: &'a Parsed,
    pub side: &'a ExplainedSide,
    pub lanes: &'a LaneChart,
}

impl LineWriter<'_> {
    pub fn line(&self, inst: InstId) -> CodeLine {
        let code = self.side.product.code();
        let (kind, operands) = (kind(code, inst), code.operands_of(&code.insts[inst]));
        match &self.side.product {
            Product::Llvm(theirs) => {
                let kind = if kind.is_empty() && theirs.rebuilt[inst.index()] { "remat" } else { kind };
                (kind, vec![LinePart::Text(tidied(&theirs.lines[inst.index()]))])
            }
            Product::Ours { allocation, .. } => match allocation.origins[inst.index()] {
                Origin::Kept(input) | Origin::Alternative(input) | Origin::Folded(input) => {
                    (kind, self.annotated(input, operands))
                }
                Origin::Rematerialised(input) => ("remat", self.annotated(input, operands)),
                Origin::Deleted(input) => ("gone", self.annotated(input, &[])),
                Origin::Inserted => (kind, self.inserted(inst, operands)),
            },
        }
    }

    fn place(&self, place: Place) -> String {
        match place {
            Place::Reg(reg) => format!("${}", self.parsed.function.machine.target().reg(reg).name),
            Place::Slot(slot) => format!("slot{}", slot.0),
            Place::Source(_) => "memory".into(),
            Place::Value(value) => self.parsed.value_name(value).into(),
        }
    }

    fn inserted(&self, inst: InstId, operands: &[Operand]) -> Vec<LinePart> {
        let places = operands.iter().map(|operand| self.place(operand.place)).collect::<Vec<_>>().join(" ← ");
        match self.lanes.moved_by(inst) {
            Some(value) => vec![LinePart::Value(value.0), LinePart::Text(format!(" {places}"))],
            None => vec![LinePart::Text(places)],
        }
    }

    /// The text of the instruction `input`, with each value followed by its place among `placed`.
    fn annotated(&self, input: InstId, placed: &[Operand]) -> Vec<LinePart> {
        let code = &self.parsed.function.code;
        let operands = code.operands_of(&code.insts[input]).iter().enumerate();
        let mut values = operands.filter_map(|(at, it)| Some((it.value()?, placed.get(at).map(|it| it.place))));
        let mut next: Option<(Value, Option<Place>)> = values.next();
        let (text, mut parts) = (tidied(self.parsed.inst_text(input)), Vec::new());
        for word in text.split_inclusive(' ') {
            let named = |(value, _): &(Value, _)| after_name(word, self.parsed.value_name(*value));
            let Some(((value, place), (part, punctuation))) = next.zip(next.as_ref().and_then(named)) else {
                append(&mut parts, word);
                continue;
            };
            parts.push(LinePart::Value(value.0));
            append(&mut parts, part);
            parts.extend(place.map(|place| LinePart::Place([self.place(place)])));
            append(&mut parts, punctuation);
            next = values.next();
        }
        parts
    }
}

fn append(parts: &mut Vec<LinePart>, words: &str) {
    match parts.last_mut() {
        Some(LinePart::Text(text)) => *text += words,
        _ => parts.extend((!words.is_empty()).then(|| LinePart::Text(words.into()))),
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
