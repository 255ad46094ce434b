//! An instruction that names spill slots for operands that may stay in memory.
//!
//! ```text
//! STACKMAP 1, 0, %4, %5      STACKMAP 1, 0, $rax, 1, 8, %stack.0, 0 :: (load (s64) from %stack.0)
//! ```

use std::fmt::Write;

use super::instruction::LiveInst;
use crate::ir::{InstId, Operand, Place, Slot};
use crate::mir::cursor::offset_in;
use crate::mir::error::Read;
use crate::mir::lex::{Kind, Marks};
use crate::target::Units;

/// In a stack map: a size, an object and an offset follow, and the value is stored there.
const INDIRECT: u32 = 1;
/// The flag word of an x86 address of five operands, with the constraint `m`.
const MEMORY_WORD: &str = "262190";
/// The bits of an assembly statement's second operand that say that it may load and store.
const ACCESSES_MEMORY: i32 = 8 | 16;

pub(super) fn write(site: &LiveInst, input: InstId, out: &mut String) -> Read<()> {
    let (job, line) = (site.job, site.job.parsed.tokens(input));
    let given = job.parsed.function.code.operands_of(&job.parsed.function.code.insts[input]);
    let (is_assembly, mut operands) = (line.opcode == "INLINEASM", given.iter().zip(site.operands()));
    let (mut results, mut arguments, mut accesses) = (Vec::new(), Vec::<String>::new(), Vec::new());
    // Ties go by position, and a slot takes more positions than a register.
    let (mut new_positions, mut killed) = (Vec::new(), Units::NONE);
    for (position, token) in line.operands.iter().enumerate() {
        new_positions.push(results.len() + arguments.len());
        let (register, (given, placed)) = match token.kind {
            Kind::Register(register) => (register, operands.next().expect("it has the input's operands")),
            Kind::Immediate(Some(traits)) if is_assembly && position == 1 => {
                arguments.push((traits | ACCESSES_MEMORY).to_string());
                continue;
            }
            _ => {
                arguments.push(job.document[token.span.range()].to_owned());
                continue;
            }
        };
        let Place::Slot(slot) = placed.place else {
            let (mut text, reg) = (String::new(), site.named(placed, Some(input))?);
            site.marks_after(placed, reg, register.marks, &mut killed).print(&mut text);
            job.write_register(reg, &mut text);
            if let Some(result) = register.tied.and_then(|tied| new_positions.get(tied as usize)) {
                let _ = write!(text, "(tied-def {result})");
            }
            if register.marks.contains(Marks::RESULT) {
                results.push(text)
            } else {
                arguments.push(text)
            }
            continue;
        };
        let (bytes, object) = (job.parsed.function.operand_bytes(given), format!("%stack.{}", job.object(slot)));
        accesses.push(access(site, placed, slot, bytes));
        if is_assembly {
            arguments.pop();
            let address = job.target.settings().after_slot.split(", ").skip(1).map(str::to_owned);
            arguments.extend([MEMORY_WORD.to_owned(), object].into_iter().chain(address));
        } else if !placed.writes() {
            arguments.extend([INDIRECT.to_string(), bytes.to_string(), object, "0".to_owned()]);
        }
    }
    let before_opcode = &job.document[line.span.start as usize..offset_in(job.document, line.opcode)];
    let flags = before_opcode.rsplit('=').next().unwrap_or_default().trim_start();
    out.extend([results.join(", ").as_str(), if results.is_empty() { "" } else { " = " }, flags, line.opcode, " "]);
    out.push_str(&arguments.join(", "));
    site.whole_registers(site.operands(), true, out);
    out.extend([&job.document[line.operands_end..line.trailers_end], " :: "]);
    out.extend([line.memory, if line.memory.is_empty() { "" } else { ", " }, accesses.join(", ").as_str()]);
    Ok(())
}

fn access(site: &LiveInst, operand: &Operand, slot: Slot, bytes: u32) -> String {
    let (verb, preposition) = if operand.writes() { ("store", "into") } else { ("load", "from") };
    let (object, align) = (site.job.object(slot), site.job.allocation.slots[slot].align);
    format!("({verb} (s{}) {preposition} %stack.{object}, align {align})", bytes * 8)
}
