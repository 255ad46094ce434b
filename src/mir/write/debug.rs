//! Keeps debug information true: debug instructions stay where they were, a value that one names
//! becomes the register seen to hold it, and numbered instructions can still be found.

use std::fmt::Write;
use std::ops::Range;

use rustc_hash::FxHashMap;

use super::WriteJob;
use crate::ir::lowering::{clobbers, defines};
use crate::ir::{Block, Inst, InstFlags, InstId, Operand, Origin, Value};
use crate::mir::cursor::Cursor;
use crate::mir::lex::{Kind, Line, Register};
use crate::mir::parsed::DebugLine;
use crate::target::{Reg, SubIndex, Units};

const NUMBER: &str = "debug-instr-number ";

/// The operand number by which LLVM means an instruction's memory operand.
const MEMORY_OPERAND: u32 = 1_000_000;

/// Where the instruction number in `text` lies, with its keyword, and what it is.
fn find_number(text: &str) -> Option<(Range<usize>, u32)> {
    let start = text.rfind(NUMBER)?;
    let mut cursor = Cursor { text, at: start + NUMBER.len() };
    let number = cursor.number()?;
    Some((start..cursor.at, number))
}

/// Takes the number off the instruction written from `start`: it belongs to the original.
pub(super) fn drop_number(start: usize, out: &mut String) {
    if let Some((found, _)) = find_number(&out[start..]) {
        let (from, to) = (start + found.start, start + found.end);
        let before = out[..from].trim_end().strip_suffix(',').map(str::len);
        let after = to + out[to..].strip_prefix(", ").map_or(0, |_| 2);
        out.replace_range(before.map_or(from..after, |before| before..to), "");
    }
}

/// A number that no instruction has: there are fewer of them than bytes.
fn fresh(job: &WriteJob, number: u32) -> u64 {
    u64::from(number) + job.document.len() as u64
}

/// Gives a new number to the instruction written from `start`, whose result is now in memory.
pub(super) fn renumber(job: &WriteJob, start: usize, out: &mut String) {
    if let Some((found, number)) = find_number(&out[start..]) {
        out.replace_range(start + found.start..start + found.end, &format!("{NUMBER}{}", fresh(job, number)));
    }
}

/// The header's records that lead from the old numbers to those of [`renumber`].
pub(super) fn substitutions(job: &WriteJob) -> Vec<String> {
    let code = &job.allocation.code;
    let record = |(inst, origin): (&Inst, &Origin)| {
        let Origin::Folded(input) = *origin else { return None };
        let stores_result = code.operands_of(inst).first().is_some_and(|first| first.writes() && first.reg().is_none());
        let (_, old) =
            find_number(job.parsed.inst_text(input)).filter(|_| stores_result && !inst.is(InstFlags::COPY))?;
        let new = fresh(job, old);
        Some(format!("{{ srcinst: {old}, srcop: 0, dstinst: {new}, dstop: {MEMORY_OPERAND}, subreg: 0 }}"))
    };
    code.insts.iter().zip(&job.allocation.origins).filter_map(record).collect()
}

/// Writes a function's debug instructions as its blocks are written.
pub(super) struct DebugWriter<'a> {
    job: &'a WriteJob<'a>,
    /// The current block's lines that are still to be written.
    pending: &'a [DebugLine],
    by_name: FxHashMap<&'a str, Value>,
    /// Per value, a register that held it and when that was seen.
    holders: Vec<Option<(Reg, u32)>>,
    /// Per unit, when it was last written.
    written: [u32; Units::LIMIT],
    now: u32,
    block_opened: u32,
}

impl<'a> DebugWriter<'a> {
    pub fn new(job: &'a WriteJob<'a>) -> Self {
        let text = &job.parsed.text;
        let names = if text.debug_lines.is_empty() { &[][..] } else { &text.values };
        let by_name = names.iter().zip(0..).map(|(name, value)| (&job.document[name.range()], Value(value))).collect();
        let holders = vec![None; names.len()];
        Self { job, pending: &[], by_name, holders, written: [0; Units::LIMIT], now: 0, block_opened: 0 }
    }

    /// Writes the lines that precede the block's first instruction.
    pub fn open_block(&mut self, block: Block, out: &mut String) {
        let (job, parsed) = (self.job, self.job.parsed);
        let Some(text) = parsed.text.blocks.get(block.index()) else { return };
        self.pending = &parsed.text.debug_lines[text.debug_lines.range()];
        self.now += 1;
        self.block_opened = self.now;
        if !self.pending.is_empty() {
            self.find_entry_holders(block);
        }
        self.flush(InstId(job.parsed.function.code.blocks[block.index()].start), out);
    }

    /// Notes what `inst` did, and writes the lines that followed it in the input.
    #[inline]
    pub fn after(&mut self, inst: &Inst, origin: Origin, out: &mut String) {
        if self.pending.is_empty() && self.holders.is_empty() {
            return;
        }
        self.now += 1;
        let input = match origin {
            Origin::Kept(input) | Origin::Alternative(input) | Origin::Folded(input) | Origin::Deleted(input) => {
                Some(input)
            }
            Origin::Rematerialised(_) | Origin::Inserted => None,
        };
        for (value, operand) in self.pairs(inst, origin).filter(|(_, operand)| operand.reads()) {
            self.holders[value.index()] = operand.reg().map(|reg| (reg, self.now - 1)).or(self.holders[value.index()]);
        }
        let (function, code) = (&self.job.parsed.function, &self.job.allocation.code);
        (defines(function, code, inst) | clobbers(function, inst))
            .iter()
            .for_each(|unit| self.written[unit] = self.now);
        for (value, operand) in self.pairs(inst, origin).filter(|(_, operand)| operand.writes()) {
            self.holders[value.index()] = operand.reg().map(|reg| (reg, self.now));
        }
        if let Origin::Deleted(input) = origin {
            self.deleted(input, out);
        }
        if let Some(input) = input {
            self.flush(InstId(input.0 + 1), out);
        }
    }

    /// The input's values that `inst` touches, each with its allocated operand.
    fn pairs(&self, inst: &Inst, origin: Origin) -> impl Iterator<Item = (Value, &'a Operand)> + use<'a> {
        let code = &self.job.parsed.function.code;
        let before = match origin {
            Origin::Kept(input) | Origin::Alternative(input) | Origin::Folded(input) => {
                code.operands_of(&code.insts[input])
            }
            _ => &[],
        };
        let after = self.job.allocation.code.operands_of(inst);
        before.iter().zip(after).filter_map(|(before, after)| Some((before.value()?, after)))
    }

    /// A value that is read from a register which the block has not yet written was there on entry,
    /// unless the block defined it by an instruction that is gone.
    fn find_entry_holders(&mut self, block: Block) {
        let WriteJob { parsed, allocation, target, .. } = self.job;
        let (mut written, mut redefined) = (Units::NONE, rustc_hash::FxHashSet::default());
        for id in allocation.code.ids(block) {
            let (inst, origin) = (&allocation.code.insts[id], allocation.origins[id.index()]);
            for (value, operand) in
                self.pairs(inst, origin).filter(|(value, operand)| operand.reads() && !redefined.contains(value))
            {
                if let Some(reg) = operand.reg().filter(|&reg| !target.units(reg).overlaps(written)) {
                    self.holders[value.index()] = Some((reg, self.now));
                }
            }
            written |= defines(&parsed.function, &allocation.code, inst) | clobbers(&parsed.function, inst);
            if let Origin::Kept(input) | Origin::Alternative(input) | Origin::Folded(input) | Origin::Deleted(input) =
                origin
            {
                let operands = parsed.function.code.operands_of(&parsed.function.code.insts[input]);
                redefined.extend(operands.iter().filter(|operand| operand.writes()).filter_map(Operand::value));
            }
        }
    }

    /// A deleted copy's result is wherever its source is; any other deleted result is nowhere.
    fn deleted(&mut self, input: InstId, out: &mut String) {
        let code = &self.job.parsed.function.code;
        let inst = &code.insts[input];
        let [result, rest @ ..] = code.operands_of(inst) else { return };
        let source = rest.first().filter(|_| inst.is(InstFlags::COPY) && result.sub == SubIndex::WHOLE);
        let holder = source.and_then(|source| {
            self.job.target.sub_reg(source.reg().or_else(|| self.holder(source.value()?))?, source.sub)
        });
        if let Some(value) = result.value() {
            self.holders[value.index()] = holder.map(|reg| (reg, self.now));
        }
        if let (Some(reg), Some((_, number))) = (holder, find_number(self.job.parsed.inst_text(input))) {
            let _ = writeln!(out, "    DBG_PHI ${}, {number}", self.job.target.reg(reg).name);
        }
    }

    fn holder(&self, value: Value) -> Option<Reg> {
        let (reg, seen) = self.holders[value.index()]?;
        let is_intact = self.job.target.units(reg).iter().all(|unit| self.written[unit] <= seen);
        (seen >= self.block_opened && is_intact).then_some(reg)
    }

    /// Writes the pending lines that precede the input's instruction `next`.
    fn flush(&mut self, next: InstId, out: &mut String) {
        while let [line, rest @ ..] = self.pending
            && line.before <= next
        {
            self.pending = rest;
            let text = &self.job.document[line.span.range()];
            if text.contains('%') {
                self.write_with_registers(line, out);
            } else {
                out.extend(["    ", text, "\n"]);
            }
        }
    }

    fn write_with_registers(&self, line: &DebugLine, out: &mut String) {
        let (document, start, mut tokens) = (self.job.document, out.len(), Line::default());
        if tokens.read(&mut Cursor::over(document, line.span)).is_err() {
            return;
        }
        out.push_str("    ");
        let mut copied = line.span.start as usize;
        for token in &tokens.operands {
            let Kind::Register(register @ Register { is_virtual: true, .. }) = token.kind else { continue };
            out.push_str(&document[copied..token.span.start as usize]);
            copied = token.span.end as usize;
            match self.place_of(&register) {
                Some(reg) => self.job.write_register(reg, out),
                None if tokens.opcode == "DBG_PHI" => return out.truncate(start),
                None => out.push_str("$noreg"),
            }
        }
        out.extend([&document[copied..line.span.end as usize], "\n"]);
    }

    fn place_of(&self, register: &Register) -> Option<Reg> {
        let target = self.job.target;
        let whole = self.holder(*self.by_name.get(register.name)?)?;
        if register.sub.is_empty() {
            Some(whole)
        } else {
            target.sub_reg(whole, target.sub_index_by_name(register.sub)?)
        }
    }
}
