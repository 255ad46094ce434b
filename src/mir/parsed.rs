//! A function together with the text that it came from.

use std::sync::Arc;

use super::body::Mention;
use super::cursor::Cursor;
use super::error::{Read, fail, malformed, still_ssa};
use super::header::Header;
use super::lex::{Line, Marks};
use super::module::Module;
use crate::index::Span;
use crate::ir::{Block, BuildError, BuildErrorKind, Culprit, Function, InstId, Value};
use crate::target::{Machine, Reg, Units};

/// A function that has been read, and what is needed to write it back.
#[derive(Debug)]
pub struct Parsed {
    /// What the allocator sees. If its call masks or its machine's saved list are changed, the new ones are written.
    pub function: Function,
    /// The machine as read.
    pub(super) machine: Arc<Machine>,
    pub(super) module: Module,
    pub(super) index: usize,
    pub(super) header: Header,
    pub(super) text: Text,
    pub(super) is_exact: bool,
}

/// The text side of a function, parallel to its arrays. Spans are relative to its document.
#[derive(Debug, Default)]
pub(super) struct Text {
    pub blocks: Vec<BlockText>,
    pub insts: Vec<InstText>,
    pub operands: Vec<OperandText>,
    /// Names without their `%`.
    pub values: Vec<Span>,
    pub debug_lines: Vec<DebugLine>,
    pub live_ins: Vec<Reg>,
    /// One for each call.
    pub masks: Vec<MaskText>,
}

impl Text {
    /// Fails with the builder's `error`, at the text that it is about. `mentions` are the blocks named to the builder.
    #[cold]
    pub fn fault<T>(&self, document: &str, mentions: &[Mention], error: BuildError) -> Read<T> {
        let (at, detail) = match error.culprit {
            Culprit::Function => (0, error.detail),
            Culprit::Inst(inst) => (self.insts[inst.index()].span.start, error.detail),
            Culprit::Operand(operand) => (self.operands[operand].span.start, error.detail),
            Culprit::Value(value) => {
                let name = self.values[value.index()];
                (name.start, format!("%{}: {}", &document[name.range()], error.detail))
            }
            Culprit::NamedBlock(named) => {
                (mentions[named].at, format!("%bb.{} is not among this block's successors", mentions[named].number))
            }
        };
        match error.kind {
            BuildErrorKind::Malformed => malformed(at as usize, detail),
            BuildErrorKind::UntiedOperands => still_ssa(at as usize, detail),
            BuildErrorKind::TooManyOperands => fail(at as usize, "too many operands", detail),
            BuildErrorKind::Unsupported(refusal) => fail(at as usize, &refusal.reason, detail),
        }
    }
}

#[derive(Debug, Default)]
pub(super) struct BlockText {
    pub number: u32,
    /// From `bb.` up to its colon.
    pub label: Span,
    /// The list after `successors:`, if the block has exactly one.
    pub successors: Option<Span>,
    /// Its entries of [`Text::live_ins`].
    pub live_ins: Span,
    /// Its entries of [`Text::debug_lines`].
    pub debug_lines: Span,
    /// The first line after the label, the successors and the live-ins.
    pub body_start: u32,
    pub is_landing_pad: bool,
    /// Control can run off its end into the next block.
    pub falls_through: bool,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct InstText {
    pub span: Span,
    /// Where more operands can be added.
    pub operands_end: u32,
    /// Whether an operand stands after the opcode.
    pub has_arguments: bool,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct OperandText {
    pub span: Span,
    pub marks: Marks,
}

/// A call mask, and what it clobbered as written.
#[derive(Clone, Copy, Debug)]
pub(super) struct MaskText {
    pub span: Span,
    pub clobbers: Units,
}

/// A debug instruction.
#[derive(Clone, Copy, Debug)]
pub(super) struct DebugLine {
    pub span: Span,
    /// The number of real instructions that precede it in the function.
    pub before: InstId,
}

impl Parsed {
    /// The instruction as the input has it. A slice of [`Module::text`].
    pub fn inst_text(&self, inst: InstId) -> &str {
        self.slice(self.text.insts[inst.index()].span)
    }

    /// The block's label, such as `bb.3` or `bb.0.entry`.
    pub fn block_label(&self, block: Block) -> &str {
        let label = self.slice(self.text.blocks[block.index()].label);
        label.split([' ', '\t', '(']).next().unwrap_or(label)
    }

    /// The offset in [`Module::document`] of the block's first line after its successors and live-ins.
    pub(crate) fn block_body_start(&self, block: Block) -> usize {
        self.text.blocks[block.index()].body_start as usize
    }

    /// The value's name, such as `%12` or `%sum`.
    pub fn value_name(&self, value: Value) -> &str {
        let name = self.text.values[value.index()];
        self.slice(Span { start: name.start - 1, ..name })
    }

    /// Whether calls from its own module are sure to reach this very body, which the linker cannot replace.
    pub fn has_exact_definition(&self) -> bool {
        self.is_exact
    }

    pub(super) fn document(&self) -> &str {
        self.module.document(self.index)
    }

    pub(super) fn slice(&self, span: Span) -> &str {
        &self.document()[span.range()]
    }

    /// The tokens of an instruction, for the few jobs that need more than its registers.
    pub(super) fn tokens(&self, inst: InstId) -> Line<'_> {
        let mut line = Line::default();
        let read = line.read(&mut Cursor::over(self.document(), self.text.insts[inst.index()].span));
        debug_assert!(read.is_ok(), "the line has been read before");
        line
    }
}
