//! The lines of a function's body: labels, successors, live-ins, comments, bundles and instructions.

use super::context::Context;
use super::cursor::Cursor;
use super::error::{Read, malformed};
use super::lex::Line;
use super::parsed::{BlockText, DebugLine, Text};
use super::values::Values;
use super::{header, yaml};
use crate::index::Span;
use crate::ir::{Block, FunctionBuilder, InstId};

/// A typical line's length, for sizing the arrays.
const BYTES_PER_INSTRUCTION: usize = 48;

/// A body as read. Its operands still name entries of `values`, and its edges block numbers.
#[derive(Debug)]
pub(super) struct Body<'a> {
    pub builder: FunctionBuilder,
    pub text: Text,
    pub values: Values<'a>,
    /// Per block, its entries of `successors`, if it lists them.
    pub successor_lists: Vec<Option<Span>>,
    pub successors: Vec<Successor>,
    /// Every block and jump table that an instruction names, in order.
    pub mentions: Vec<Mention>,
    /// Whether it has a call that returns here.
    pub makes_calls: bool,
    pub is_in_bundle: bool,
    /// The number of blocks so far when an instruction last called or named a stack object, or 0.
    /// It stays at 1 once the entry block has, as the prologue then cannot move.
    pub framed_blocks: usize,
    frequencies: Vec<(Block, f64)>,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Successor {
    pub number: u32,
    pub weight: u32,
    pub at: u32,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Mention {
    pub inst: InstId,
    pub number: u32,
    pub is_table: bool,
    pub at: u32,
}

impl<'a> Body<'a> {
    pub fn read(context: &Context<'a>, values: Values<'a>) -> Read<Self> {
        let mut body = Self::sized(context, values);
        let mut cursor = Cursor::over(context.document, context.header.body);
        let mut line = Line::default();
        while !cursor.is_done() {
            cursor.skip_blanks();
            body.line(context, &mut cursor, &mut line)?;
            if cursor.peek() != b'\n' {
                body.line_end(&mut cursor)?;
            }
            cursor.at += 1;
        }
        if body.text.blocks.is_empty() {
            return malformed(context.header.body.start as usize, "the body has no blocks");
        }
        body.close_block(cursor.text.len())?;
        Ok(body)
    }

    fn sized(context: &Context, values: Values<'a>) -> Self {
        let instructions = context.header.body.len() / BYTES_PER_INSTRUCTION;
        let (mut builder, mut text) = (FunctionBuilder::new(context.machine.clone()), Text::default());
        builder.reserve(instructions);
        builder.reserve_blocks(instructions / 4);
        text.blocks.reserve(instructions / 4);
        text.insts.reserve(instructions);
        text.operands.reserve(3 * instructions);
        let (successor_lists, successors, mentions, frequencies) = Default::default();
        let (makes_calls, is_in_bundle) = (false, false);
        Self {
            builder,
            text,
            values,
            successor_lists,
            successors,
            mentions,
            makes_calls,
            is_in_bundle,
            framed_blocks: 0,
            frequencies,
        }
    }

    /// The frequencies that `; frequency:` comments state. Every block has one, or none does.
    pub fn stated_frequencies(&self) -> Read<Option<Vec<f64>>> {
        if self.frequencies.is_empty() {
            return Ok(None);
        }
        for (index, block) in self.text.blocks.iter().enumerate() {
            if self.frequencies.get(index).is_none_or(|(stated, _)| stated.index() != index) {
                let detail = "this block has no `; frequency:` comment, though others have";
                return malformed(block.label.start as usize, detail);
            }
        }
        Ok(Some(self.frequencies.iter().map(|&(_, frequency)| frequency).collect()))
    }

    #[inline]
    fn line(&mut self, context: &Context<'a>, cursor: &mut Cursor<'a>, line: &mut Line<'a>) -> Read<()> {
        match cursor.peek() {
            b'\n' | b';' | b'#' | b'}' => Ok(()),
            b'b' if cursor.rest().starts_with(b"bb.") => self.label(cursor),
            _ if self.text.blocks.is_empty() => {
                malformed(cursor.at, format_args!("expected a label such as `bb.0:`, found {}", cursor.excerpt()))
            }
            b's' if cursor.eat_str("successors:") => self.successor_list(cursor),
            b'l' if cursor.eat_str("liveins:") => self.live_in_list(context, cursor),
            b'D' if cursor.rest().starts_with(b"DBG_") => {
                let start = cursor.at;
                let span = Span::new(start, start + cursor.line().trim_end().len());
                self.text.debug_lines.push(DebugLine { span, before: InstId::new(self.text.insts.len()) });
                Ok(())
            }
            _ => {
                line.read(cursor)?;
                self.instruction(context, line)
            }
        }
    }

    /// What may close any line: the end of a bundle, and a comment.
    fn line_end(&mut self, cursor: &mut Cursor) -> Read<()> {
        if cursor.eat(b'}') && !std::mem::take(&mut self.is_in_bundle) {
            return malformed(cursor.at, "this `}` closes no bundle");
        }
        cursor.skip_blanks();
        if !matches!(cursor.peek(), b'\n' | b';' | b'#') {
            return malformed(cursor.at, format_args!("expected the end of the line, found {}", cursor.excerpt()));
        }
        let at = cursor.at;
        let stated = cursor.line().strip_prefix(';').and_then(|comment| comment.trim().strip_prefix("frequency:"));
        let Some(stated) = stated.map(str::trim) else { return Ok(()) };
        let block = self.text.blocks.len().checked_sub(1).map(Block::new);
        let block = block.filter(|&block| self.frequencies.last().is_none_or(|&(last, _)| last != block));
        match (block, stated.parse::<f64>()) {
            (None, _) => malformed(at, "a block has one frequency, on or after its label"),
            (Some(block), Ok(frequency)) if frequency.is_finite() && frequency >= 0.0 => {
                self.frequencies.push((block, frequency));
                Ok(())
            }
            _ => malformed(at, format_args!("the frequency `{stated}` is not a finite number of at least 0")),
        }
    }

    fn label(&mut self, cursor: &mut Cursor) -> Read<()> {
        let start = cursor.at;
        self.close_block(start)?;
        cursor.at += "bb.".len();
        let number = cursor.number();
        while !matches!(cursor.peek(), b':' | b'\n') {
            if cursor.peek() == b'"' { cursor.skip_quoted() } else { cursor.at += 1 }
        }
        let (label, text) = (Span::new(start, cursor.at), cursor.since(start));
        let Some(number) = number.filter(|&number| number <= i32::MAX as u32 && cursor.eat(b':')) else {
            return malformed(start, "a label is `bb.`, a number and a colon");
        };
        let is_landing_pad = text.bytes().any(|byte| byte == b'g')
            && [" landing-pad", "(landing-pad"].iter().any(|sign| text.contains(sign));
        let here = |length| Span::new(length, length);
        self.builder.block(is_landing_pad);
        self.successor_lists.push(None);
        let (live_ins, debug_lines) = (here(self.text.live_ins.len()), here(self.text.debug_lines.len()));
        self.text.blocks.push(BlockText { number, label, live_ins, debug_lines, is_landing_pad, ..Default::default() });
        self.mark_body_start(*cursor)
    }

    fn close_block(&mut self, at: usize) -> Read<()> {
        if let Some(text) = self.text.blocks.last_mut() {
            text.live_ins.end = self.text.live_ins.len() as u32;
            text.debug_lines.end = self.text.debug_lines.len() as u32;
        }
        if self.is_in_bundle { malformed(at, "a bundle has no closing `}`") } else { Ok(()) }
    }

    /// Notes that the block's heading reaches to the end of this line.
    fn mark_body_start(&mut self, mut cursor: Cursor) -> Read<()> {
        let block = self.text.blocks.len() - 1;
        if !self.builder.code().blocks[block].is_empty() {
            return malformed(cursor.at, "successors and live-ins must come before a block's instructions");
        }
        cursor.next_line();
        self.text.blocks[block].body_start = cursor.at as u32;
        Ok(())
    }

    fn successor_list(&mut self, cursor: &mut Cursor) -> Read<()> {
        let (block, first) = (self.text.blocks.len() - 1, self.successors.len());
        cursor.skip_blanks();
        let start = cursor.at;
        while !matches!(cursor.peek(), b'\n' | b';') {
            let Some(successor) = successor(&mut *cursor) else {
                let found = cursor.excerpt();
                return malformed(cursor.at, format_args!("expected a successor such as `%bb.1(50)`, found {found}"));
            };
            self.successors.push(successor);
            cursor.skip_while(|byte| matches!(byte, b' ' | b'\t' | b','));
        }
        let earlier = self.successor_lists[block];
        self.text.blocks[block].successors = earlier.is_none().then_some(Span::new(start, cursor.at));
        self.successor_lists[block] =
            Some(Span::new(earlier.map_or(first, |list| list.start as usize), self.successors.len()));
        self.mark_body_start(*cursor)
    }

    fn live_in_list(&mut self, context: &Context, cursor: &mut Cursor) -> Read<()> {
        for name in yaml::names_after(cursor.take_while(|byte| byte != b'\n' && byte != b';'), "$") {
            let reg = header::register(context.document, name, context.target)?;
            self.text.live_ins.push(reg);
            self.builder.live_in(context.target.units(reg));
        }
        self.mark_body_start(*cursor)
    }
}

/// `%bb.3`, `%bb.3.exit(25)` or `%bb.3(0x40000000)`. As in LLVM, an omitted weight is zero.
fn successor(cursor: &mut Cursor) -> Option<Successor> {
    let at = cursor.at as u32;
    cursor.eat_str("%bb.").then_some(())?;
    let number = cursor.number()?;
    cursor.word();
    cursor.skip_blanks();
    if !cursor.eat(b'(') {
        return Some(Successor { number, weight: 0, at });
    }
    cursor.skip_blanks();
    let radix = if cursor.eat_str("0x") { 16 } else { 10 };
    let weight = u32::from_str_radix(cursor.name(), radix).ok()?;
    cursor.skip_blanks();
    cursor.eat(b')').then_some(Successor { number, weight, at })
}
