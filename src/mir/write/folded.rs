//! An instruction with memory in place of a register.
//!
//! ```text
//! %2 = ADDrr %2, %1      $r2 = ADDrm $r2, %stack.0, 0 :: (load (s32) from %stack.0)
//! ```

use std::fmt::Write;

use super::debug;
use super::instruction::LiveInst;
use crate::ir::{InstId, Operand, Place};
use crate::mir::cursor::offset_in;
use crate::mir::error::Read;
use crate::mir::lex::{Kind, Line};
use crate::target::{Fold, FoldOperand, SubIndex};

pub(super) fn write(site: &LiveInst, input: InstId, out: &mut String) -> Read<()> {
    let job = site.job;
    let info = job.target.opcode(job.parsed.function.code.insts[input].opcode);
    let Some((fold, memory)) = find_fold(site, input) else {
        return job.unwritable(Some(input), format_args!("{} has no such form with a memory operand", info.name));
    };
    let (line, folded, start) = (job.parsed.tokens(input), job.target.opcode(fold.opcode), out.len());
    let (results, arguments) = fold.layout.split_at(usize::from(folded.defs).min(fold.layout.len()));
    let implicit = (info.operands.len()..line.operands.len()).map(|position| FoldOperand::Kept(position as u8));
    let list = |parts: &mut dyn Iterator<Item = FoldOperand>, out: &mut String| {
        parts.enumerate().try_for_each(|(index, part)| {
            out.push_str(if index == 0 { "" } else { ", " });
            write_part(site, input, &line, part, memory, out)
        })
    };
    list(&mut results.iter().copied(), out)?;
    let before_opcode = &job.document[line.span.start as usize..offset_in(job.document, line.opcode)];
    let flags = before_opcode.rsplit('=').next().unwrap_or_default().trim_start();
    out.extend([if results.is_empty() { "" } else { " = " }, flags, folded.name, " "]);
    list(&mut arguments.iter().copied().chain(implicit), out)?;
    site.whole_registers(site.operands(), true, out);
    out.push_str(&job.document[line.operands_end..line.trailers_end]);
    if fold.stores {
        debug::renumber(job, start, out);
    }
    out.push_str(" :: ");
    if !line.memory.is_empty() {
        out.extend([line.memory, ", "]);
    }
    write_accesses(site, fold, memory, out);
    Ok(())
}

/// The form that has memory where the allocation does, and that memory.
fn find_fold(site: &LiveInst, input: InstId) -> Option<(&'static Fold, Place)> {
    let job = site.job;
    let in_memory = || site.operands().iter().filter(|operand| operand.reg().is_none());
    let memory = in_memory().next()?.place;
    let is_at_start =
        |operand: &Operand| operand.sub == SubIndex::WHOLE || job.target.sub_index(operand.sub).offset_bits == 0;
    let positions = in_memory().try_fold(0, |positions, operand| {
        let bit = 1_u16.checked_shl(operand.position.into())?;
        (operand.place == memory && is_at_start(operand)).then_some(positions | bit)
    })?;
    Some((job.target.fold(job.parsed.function.code.insts[input].opcode, positions)?, memory))
}

fn write_part(
    site: &LiveInst,
    input: InstId,
    line: &Line,
    part: FoldOperand,
    memory: Place,
    out: &mut String,
) -> Read<()> {
    let job = site.job;
    match (part, memory) {
        (FoldOperand::Immediate(number), _) => out.push_str(&number.to_string()),
        (FoldOperand::Kept(position), _) => {
            let operand = site.operands().iter().find(|operand| operand.position == position);
            match (line.operands.get(usize::from(position)), operand) {
                (Some(token), Some(operand)) => {
                    let marks =
                        if let Kind::Register(register) = token.kind { register.marks } else { Default::default() };
                    site.operand(operand, site.named(operand, Some(input))?, marks, out);
                }
                (Some(token), None) => out.push_str(&job.document[token.span.range()]),
                (None, _) => return job.unwritable(Some(input), format_args!("{} lacks an operand", line.opcode)),
            }
        }
        (FoldOperand::Address, Place::Slot(slot)) => job.target.write_slot_address(out, job.object(slot)),
        (FoldOperand::Address, Place::Source(load)) => {
            let load = job.parsed.tokens(load);
            let start = load.operands.get(1).map_or(load.operands_end, |first| first.span.start as usize);
            out.push_str(&job.document[start..load.operands_end]);
        }
        (FoldOperand::Address, _) => return job.unwritable(Some(input), "a value has no place"),
    }
    Ok(())
}

fn write_accesses(site: &LiveInst, fold: &Fold, memory: Place, out: &mut String) {
    let job = site.job;
    match memory {
        Place::Source(load) => out.push_str(job.parsed.tokens(load).memory),
        Place::Slot(slot) => {
            let accesses = [(fold.stores, "store", "into"), (fold.loads, "load", "from")];
            let align = job.allocation.slots[slot].align;
            for (index, (_, verb, preposition)) in accesses.iter().filter(|(made, ..)| *made).enumerate() {
                out.push_str(if index == 0 { "" } else { ", " });
                let _ = write!(out, "({verb} (s{}) {preposition} %stack.{}", fold.bytes * 8, job.object(slot));
                if align != fold.bytes {
                    let _ = write!(out, ", align {align}");
                }
                out.push(')');
            }
        }
        Place::Reg(_) | Place::Value(_) => {}
    }
}
