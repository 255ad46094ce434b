//! The body of an allocated function, block by block.

use std::fmt::Write;

use super::WriteJob;
use super::debug::DebugWriter;
use super::instruction::{self, LiveInst};
use crate::ir::lowering::Around;
use crate::ir::{Block, CallId, Inst, InstFlags, InstId, Origin};
use crate::mir::cursor::Cursor;
use crate::mir::error::Read;
use crate::target::{Reg, Units};

/// Writes the input's blocks in their order. A new block that is fallen into follows its
/// predecessor, and the other new blocks come last.
pub(super) fn write(job: &WriteJob, out: &mut String) -> Read<()> {
    let mut writer = BlockWriter { job, around: Vec::new(), registers: Vec::new(), debug: DebugWriter::new(job) };
    let mut last = Vec::new();
    for (block, text) in job.lowering.cfg.blocks().zip(&job.parsed.text.blocks) {
        writer.block(block, out)?;
        for new in job.lowering.cfg.successors(block).filter(|&successor| job.is_new(successor)) {
            if text.falls_through && job.lowering.cfg.successors(new).eq([Block(block.0 + 1)]) {
                writer.block(new, out)?;
            } else {
                last.push(new);
            }
        }
    }
    last.into_iter().try_for_each(|new| writer.block(new, out))
}

struct BlockWriter<'a> {
    job: &'a WriteJob<'a>,
    /// Per instruction of the current block.
    around: Vec<Around>,
    registers: Vec<Reg>,
    debug: DebugWriter<'a>,
}

impl BlockWriter<'_> {
    fn block(&mut self, block: Block, out: &mut String) -> Read<()> {
        let job = self.job;
        self.heading(block, out);
        self.debug.open_block(block, out);
        self.declare_undefined(job.lowering.undefined_on_entry(block), out);
        job.lowering.walk(block, &mut self.around);
        for (offset, id) in job.allocation.code.ids(block).enumerate() {
            self.instruction(block, id, self.around[offset], out)?;
        }
        if job.is_new(block) {
            for successor in job.lowering.cfg.successors(block) {
                out.push_str("    ");
                job.target.write_jump(out, job.block_number(successor));
                out.push('\n');
            }
        }
        out.push('\n');
        Ok(())
    }

    fn heading(&mut self, block: Block, out: &mut String) {
        let job = self.job;
        let text = job.parsed.text.blocks.get(block.index());
        match text {
            Some(text) => out.extend(["  ", &job.document[text.label.range()], ":\n"]),
            None => out.push_str(&format!("  bb.{}:\n", job.block_number(block))),
        }
        let is_changed = job.lowering.cfg.successors(block).any(|successor| job.is_new(successor));
        match text.and_then(|text| text.successors).filter(|_| !is_changed) {
            Some(list) => out.extend(["    successors: ", &job.document[list.range()], "\n"]),
            None => self.successors(block, out),
        }
        self.live_ins(block, out);
    }

    fn successors(&self, block: Block, out: &mut String) {
        let job = self.job;
        let edges = || job.lowering.cfg.outgoing(block).map(|edge| job.lowering.cfg.edge(edge));
        if edges().len() == 0 && job.parsed.text.blocks.get(block.index()).is_some_and(|text| !text.falls_through) {
            return;
        }
        out.push_str("    successors:");
        for (index, edge) in edges().enumerate() {
            let separator = if index == 0 { "" } else { "," };
            let _ = write!(out, "{separator} %bb.{}({:#010x})", job.block_number(edge.to), edge.weight);
        }
        out.push('\n');
    }

    fn live_ins(&mut self, block: Block, out: &mut String) {
        let job = self.job;
        let text = &job.parsed.text.blocks[job.lowering.original(block).index()];
        let declared = &job.parsed.text.live_ins[text.live_ins.range()];
        job.lowering.live_in_list(block, declared, text.is_landing_pad, &mut self.registers);
        for (index, &reg) in self.registers.iter().enumerate() {
            out.push_str(if index == 0 { "    liveins: " } else { ", " });
            job.write_register(reg, out);
        }
        if !self.registers.is_empty() {
            out.push('\n');
        }
    }

    fn declare_undefined(&mut self, undefined: Units, out: &mut String) {
        if undefined.is_empty() {
            return;
        }
        let job = self.job;
        job.lowering.registers_in(undefined, &mut self.registers);
        for &reg in &self.registers {
            out.push_str("    ");
            job.write_register(reg, out);
            out.push_str(" = IMPLICIT_DEF\n");
        }
    }

    fn instruction(&mut self, block: Block, id: InstId, around: Around, out: &mut String) -> Read<()> {
        let job = self.job;
        let code = &job.allocation.code;
        let (inst, origin) = (&code.insts[id], job.allocation.origins[id.index()]);
        let is_glued = |id: usize| code.insts.get(id).is_some_and(|inst: &Inst| inst.is(InstFlags::GLUED));
        let (is_member, has_follower) = (is_glued(id.index()), is_glued(id.index() + 1));
        if !matches!(origin, Origin::Deleted(_)) {
            let start = out.len();
            out.push_str(if is_member { "      " } else { "    " });
            let text_start = out.len();
            instruction::write(&LiveInst { job, id, inst, around }, origin, out)?;
            if let Some(call) = inst.call {
                self.update_mask(call, text_start, out);
            }
            if inst.is(InstFlags::TERMINATOR) && !job.allocation.split_edges.is_empty() {
                self.retarget(block, text_start, out);
            }
            match (is_member, has_follower) {
                (false, true) => out.push_str(" {\n"),
                (true, false) => out.push_str("\n    }\n"),
                _ if out.len() == text_start => out.truncate(start),
                _ => out.push('\n'),
            }
        }
        self.debug.after(inst, origin, out);
        self.declare_undefined(around.undefined, out);
        Ok(())
    }

    /// Gives the call that was written from `start` its present mask, if that is not the input's.
    fn update_mask(&self, call: CallId, start: usize, out: &mut String) {
        let job = self.job;
        let (old, clobbers) = (job.parsed.text.masks[call.index()], job.parsed.function.calls[call].clobbers);
        if clobbers == old.clobbers {
            return;
        }
        let operand = format!(" {}", &job.document[old.span.range()]);
        let line = out.split_off(start);
        out.push_str(&line.replacen(&operand, &format!(" {}", super::mask_operand(job.target, clobbers)), 1));
    }

    /// Points the branch that was written from `start` at the blocks on its edges.
    fn retarget(&self, block: Block, start: usize, out: &mut String) {
        let job = self.job;
        for new in job.lowering.cfg.successors(block).filter(|&successor| job.is_new(successor)) {
            let old = job.lowering.cfg.successors(new).next().map(|old| job.block_number(old));
            let found = out[start..].match_indices("%bb.").find_map(|(at, sigil)| {
                let mut cursor = Cursor { text: out, at: start + at + sigil.len() };
                let (from, is_old) = (cursor.at, cursor.number() == old);
                cursor.word();
                is_old.then_some(from..cursor.at)
            });
            if let Some(reference) = found {
                out.replace_range(reference, &job.block_number(new).to_string());
            }
        }
    }
}
