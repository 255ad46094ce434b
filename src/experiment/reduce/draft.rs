//! A function as lines of MIR, with just enough known about each to take it out.

use std::rc::Rc;

use rustc_hash::FxHashMap;

use crate::ir::{Block, EdgeKind, Function, InstFlags, InstId, Operand, Place};
use crate::mir::{Module, Parsed};
use crate::target::{OpcodeFlags, Target, Units};

/// A unit, or [`Units::LIMIT`] plus the number of a value.
pub(super) type LiveName = usize;

/// An instruction.
#[derive(Clone)]
pub(super) struct DraftLine {
    pub text: Rc<str>,
    pub effect: Rc<LineEffect>,
    /// A removed instruction leaves an `IMPLICIT_DEF` of whatever it defined that is still read.
    pub removed: bool,
}

/// What an instruction reads and defines.
pub(super) struct LineEffect {
    pub reads: Vec<LiveName>,
    /// Each register or value that it sets anew: how MIR spells the definition, and the names in it.
    pub results: Vec<(String, Vec<LiveName>)>,
}

/// A block. Blocks are known by the numbers in their labels.
#[derive(Clone)]
pub(super) struct DraftBlock {
    pub number: u32,
    /// The label after the number, with its colon.
    pub label: Rc<str>,
    /// Each successor with its weight.
    pub successors: Vec<(u32, u32)>,
    /// The successors that are left from within the block, as landing pads are.
    pub early: Vec<u32>,
    pub live_ins: Rc<[(String, Units)]>,
    pub lines: Vec<DraftLine>,
    /// The terminators, except an unconditional jump.
    pub branches: Vec<DraftLine>,
    /// Where it continues after them, by a jump or by falling through.
    pub next: Option<u32>,
}

/// A key of the function's header, and the items or keys nested in it.
#[derive(Clone)]
pub(super) struct HeaderEntry {
    pub head: Rc<str>,
    pub items: Vec<Rc<str>>,
}

#[derive(Clone)]
pub(super) struct MirDraft {
    pub target: &'static Target,
    /// One more than the largest [`LiveName`].
    pub names: usize,
    /// What precedes the function.
    pub preamble: Rc<str>,
    /// If the preamble is a bare IR module: the declarations to add to it, each after its symbol.
    pub declarations: Option<Rc<[(String, String)]>>,
    pub header: Vec<HeaderEntry>,
    pub sections: Vec<DraftBlock>,
}

impl MirDraft {
    pub fn new(module: &Module, index: usize, parsed: &Parsed) -> Self {
        let function = &parsed.function;
        let (header, body) = split_document(module.document(index));
        let mut labels = labels(body, function.machine.target());
        let number = |block| mentions(parsed.block_label(block), "bb.").next().unwrap_or(0);
        let numbers: Vec<u32> = function.cfg.blocks().map(number).collect();
        let sections = function.cfg.blocks().zip(&numbers).map(|(block, &number)| {
            let (label, live_ins) = labels.remove(&number).unwrap_or((":", Vec::new()));
            let edges = || function.cfg.outgoing(block).map(|id| function.cfg.edge(id));
            let early = edges().filter(|edge| edge.kind == EdgeKind::Early);
            let (lines, branches, next) = instructions(parsed, block, &numbers);
            DraftBlock {
                number,
                label: label.into(),
                successors: edges().map(|edge| (numbers[edge.to.index()], edge.weight)).collect(),
                early: early.map(|edge| numbers[edge.to.index()]).collect(),
                live_ins: live_ins.into(),
                lines,
                branches,
                next,
            }
        });
        Self {
            target: function.machine.target(),
            names: Units::LIMIT + function.values.len(),
            preamble: module.preamble().into(),
            declarations: None,
            header,
            sections: sections.collect(),
        }
    }
}

/// The entries of a function's header, and the lines of its body.
fn split_document(document: &str) -> (Vec<HeaderEntry>, Vec<&str>) {
    let (mut entries, mut body) = (Vec::<Vec<String>>::new(), Vec::new());
    let (mut in_body, mut item_indent) = (false, usize::MAX);
    for line in document.lines().take_while(|line| !line.starts_with("...")) {
        let indent = line.len() - line.trim_start().len();
        if line.trim().is_empty() || line.trim_start().starts_with('#') {
            continue;
        }
        if indent == 0 && !line.starts_with('-') {
            (in_body, item_indent) = (line.starts_with("body:"), usize::MAX);
            entries.extend((!in_body).then(|| vec![format!("{}\n", line.trim_end())]));
        } else if in_body {
            body.push(line.trim());
        } else if let Some(parts) = entries.last_mut() {
            if indent <= item_indent {
                item_indent = indent;
                parts.push(String::new());
            }
            parts.last_mut().into_iter().for_each(|item| *item += &format!("{}\n", line.trim_end()));
        }
    }
    let entry = |parts: Vec<String>| {
        let mut parts = parts.into_iter().map(Rc::from);
        HeaderEntry { head: parts.next().unwrap_or_default(), items: parts.collect() }
    };
    (entries.into_iter().map(entry).collect(), body)
}

type BodyLabel<'a> = (&'a str, Vec<(String, Units)>);

/// For each block's number, the rest of its label and its live-in registers.
fn labels<'a>(body: Vec<&'a str>, target: &Target) -> FxHashMap<u32, BodyLabel<'a>> {
    let mut labels: Vec<(u32, BodyLabel)> = Vec::new();
    for line in body {
        if let Some((number, rest)) = line.strip_prefix("bb.").and_then(leading_number) {
            labels.push((number, (rest, Vec::new())));
        } else if let (Some(list), Some((_, label))) = (line.strip_prefix("liveins:"), labels.last_mut()) {
            let names = list.split('$').filter_map(|rest| rest.split([',', ':', ' ', ';']).next());
            label
                .1
                .extend(names.filter_map(|name| Some((format!("${name}"), target.units(target.reg_by_name(name)?)))));
        }
    }
    labels.into_iter().collect()
}

/// The number that `text` starts with, and the rest.
pub(super) fn leading_number(text: &str) -> Option<(u32, &str)> {
    let (digits, rest) = text.split_at(text.bytes().take_while(u8::is_ascii_digit).count());
    Some((digits.parse().ok()?, rest))
}

/// The numbers that follow `prefix` in `text`.
pub(super) fn mentions<'a>(text: &'a str, prefix: &'a str) -> impl Iterator<Item = u32> {
    text.split(prefix).skip(1).filter_map(|rest| Some(leading_number(rest)?.0))
}

/// `text` with the block numbers changed.
pub(super) fn renumber(text: &str, new: impl Fn(u32) -> u32) -> String {
    let mut parts = text.split("%bb.");
    let start = parts.next().unwrap_or_default().to_owned();
    parts.fold(start, |done, part| match leading_number(part) {
        Some((number, rest)) => format!("{done}%bb.{}{rest}", new(number)),
        None => format!("{done}%bb.{part}"),
    })
}

/// A block's instructions, its branches, and where it goes after them.
fn instructions(parsed: &Parsed, block: Block, numbers: &[u32]) -> (Vec<DraftLine>, Vec<DraftLine>, Option<u32>) {
    let Function { cfg, code, machine, .. } = &parsed.function;
    let mut lines: Vec<_> = code.ids(block).map(|id| line(parsed, id)).collect();
    let insts = code.block(block);
    let mut branches = lines.split_off(insts.iter().take_while(|inst| !inst.is(InstFlags::TERMINATOR)).count());
    let last_is = |flags| insts.last().is_some_and(|inst| machine.target().opcode(inst.opcode).is(flags));
    let next = if last_is(OpcodeFlags::JUMP) {
        branches.pop().and_then(|jump| mentions(&jump.text, "%bb.").next())
    } else {
        let mut edges = cfg.outgoing(block).map(|id| cfg.edge(id));
        let below = edges.find(|edge| edge.to.0 == block.0 + 1 && edge.kind != EdgeKind::Early);
        below.filter(|_| !last_is(OpcodeFlags::BARRIER)).map(|edge| numbers[edge.to.index()])
    };
    (lines, branches, next)
}

fn line(parsed: &Parsed, id: InstId) -> DraftLine {
    let Function { code, machine, values, .. } = &parsed.function;
    let (target, operands) = (machine.target(), code.operands_of(&code.insts[id]));
    let named = |operand: &Operand| match operand.place {
        Place::Value(value) => {
            let spelling = format!("{}:{}", parsed.value_name(value), target.class(values[value].class).name);
            Some((spelling, vec![Units::LIMIT + value.index()]))
        }
        Place::Reg(reg) if !machine.is_reserved(reg) => {
            Some((format!("${}", target.reg(reg).name), target.units(reg).iter().collect()))
        }
        _ => None,
    };
    let reads: Vec<_> = operands.iter().filter(|each| each.reads()).filter_map(named).flat_map(|each| each.1).collect();
    let results = operands.iter().filter(|each| each.writes()).filter_map(named);
    let results = results.filter(|(_, names)| !names.iter().all(|name| reads.contains(name))).collect();
    DraftLine {
        text: parsed.inst_text(id).trim().into(),
        effect: Rc::new(LineEffect { reads, results }),
        removed: false,
    }
}
