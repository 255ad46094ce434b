//! LLVM's allocation of a function, made comparable with the input line by line.
//!
//! LLVM numbers its blocks afresh, and does not say which instructions it added. It keeps the order of blocks and of
//! instructions, though, so both can be recovered.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::ir::{Block, Code, InstFlags, InstId, Place};
use crate::mir::{Allocated, Parsed};
use crate::target::Opcode;

/// How far past the last match an instruction's original is looked for.
const WINDOW: usize = 256;

pub(crate) struct LlvmCode {
    pub code: Code,
    /// The text of each instruction, in which blocks have the input's labels.
    pub lines: Vec<String>,
    /// Whether each instruction repeats one of the input, to rebuild its value.
    pub rebuilt: Vec<bool>,
}

/// What tells an instruction from others, whichever registers it has: its opcode and its constant operands.
type Signature<'a> = (Opcode, Vec<&'a str>);

fn signature<'a>(code: &Code, inst: InstId, line: &'a str) -> Signature<'a> {
    let is_constant = |word: &&str| {
        word.starts_with(|first: char| first.is_ascii_digit() || "-@&".contains(first))
            || ["%const.", "%jump-table.", "%stack.", "%fixed-stack."].iter().any(|it| word.starts_with(it))
    };
    let operands = line.split(" :: ").next().unwrap_or(line);
    (code.insts[inst].opcode, operands.split([' ', ',', '\n']).filter(is_constant).collect())
}

impl LlvmCode {
    /// `allocated` is what LLVM made of `input`, with as many blocks, and `document` is its text.
    pub fn new(input: &Parsed, allocated: Allocated, document: &str) -> Self {
        let headers = document.lines().filter_map(|line| Some(block_number(line.trim_start().strip_prefix("bb.")?).0));
        let ours =
            input.function.cfg.blocks().map(|block| block_number(input.block_label(block).trim_start_matches("bb.")).0);
        let numbers: FxHashMap<_, _> = headers.zip(ours).collect();
        let lines: Vec<_> = allocated.lines.iter().map(|line| renumbered(&document[line.range()], &numbers)).collect();
        let code = allocated.function.code;
        Self { rebuilt: rebuilt(input, &code, &lines), code, lines }
    }
}

/// The digits that `text` starts with, and the rest.
fn block_number(text: &str) -> (&str, &str) {
    text.split_at(text.find(|letter: char| !letter.is_ascii_digit()).unwrap_or(text.len()))
}

fn renumbered(line: &str, numbers: &FxHashMap<&str, &str>) -> String {
    let mut parts = line.split("%bb.");
    let start = parts.next().unwrap_or_default().to_owned();
    parts
        .map(block_number)
        .fold(start, |line, (number, rest)| line + "%bb." + numbers.get(number).unwrap_or(&number) + rest)
}

/// Walks each block of the input beside LLVM's. A pure instruction that is not in its original's place is a rebuild.
fn rebuilt(input: &Parsed, code: &Code, lines: &[String]) -> Vec<bool> {
    let before = &input.function.code;
    let blocks = || input.function.cfg.blocks();
    let originals = |block: Block| before.ids(block).filter(|&it| !before.insts[it].is(InstFlags::COPY));
    let of_input = |inst: InstId| signature(before, inst, input.inst_text(inst));
    let is_pure = |inst: &InstId| before.insts[*inst].is(InstFlags::PURE);
    let is_constant = |inst: &InstId| {
        is_pure(inst) && !before.operands_of(&before.insts[*inst]).iter().any(|it| it.reads() && it.value().is_some())
    };
    let pure: FxHashSet<_> = blocks().flat_map(originals).filter(is_pure).map(of_input).collect();
    let mut rebuilt = vec![false; code.insts.len()];
    for block in blocks() {
        let expected: Vec<_> = originals(block).map(|it| (of_input(it), is_constant(&it))).collect();
        // `changed` counts the instructions since the last match that stand for an original in another form.
        let (mut next, mut changed) = (0, 0);
        for inst in code.ids(block).filter(|&it| !code.insts[it].is(InstFlags::COPY)) {
            let found = signature(code, inst, &lines[inst.index()]);
            let ahead = &expected[next..expected.len().min(next + WINDOW)];
            // The original of a rebuilt constant may be gone, but no other instruction can be passed over for one.
            let is_in_place = |&at: &usize| !ahead[at].1 || ahead[..at].iter().filter(|it| !it.1).count() <= changed;
            let has_slot = code.operands_of(&code.insts[inst]).iter().any(|it| matches!(it.place, Place::Slot(_)));
            match ahead.iter().position(|it| it.0 == found).filter(is_in_place) {
                Some(at) if !has_slot => (next, changed) = (next + at + 1, 0),
                _ if !has_slot && pure.contains(&found) => rebuilt[inst.index()] = true,
                _ => changed += 1,
            }
        }
    }
    rebuilt
}
