//! Finds accesses that depend on where LLVM has placed the locals, which a restart forgets.
//!
//! ```text
//! %9 = ADD %stack.0, 0
//! %1 = LOAD %9, 12        beyond the four bytes of %stack.0, so it means a neighbour
//! ```
//!
//! LLVM aims such a base register at the lowest object that it serves, so only the upper end is checked.

use super::lex::Kind;
use super::memory;
use super::parsed::Parsed;
use crate::ir::{InstFlags, InstId, Operand, OperandFlags};

/// The size taken for an access that does not state one.
const LARGEST_ACCESS: u32 = 16;

/// Whether some access adds to the address of one local an offset that may leave it.
pub(super) fn reaches_other_object(parsed: &Parsed) -> bool {
    let (frame, dialect) = (&parsed.header.frame, parsed.module.target().dialect());
    // Laid out in order after the most aligned one, the locals get the same padding again.
    let keeps_layout =
        dialect.keeps_object_order && frame.first_placed_align == frame.max_align && !frame.has_protector;
    if frame.placed_objects.len() < 2 || keeps_layout {
        return false;
    }
    let (code, room) = (&parsed.function.code, room_above(parsed));
    let overshoots = |id: InstId, base: &Operand| {
        let room =
            room[base.value()?.index()].filter(|_| !base.writes() && !base.flags.contains(OperandFlags::TIED))?;
        let line = parsed.tokens(id);
        let Kind::Immediate(offset) = line.operands.get(usize::from(base.position) + 1)?.kind else { return None };
        let is_unscaled = dialect.unscaled_accesses.iter().any(|prefix| line.opcode.starts_with(prefix));
        let scale = if is_unscaled { 1 } else { memory::first_size(line.memory).unwrap_or(LARGEST_ACCESS) };
        Some(i64::from(offset?) * i64::from(scale) >= room)
    };
    let mut accesses = code.insts.iter().enumerate().filter(|(_, inst)| inst.loads > 0 || inst.stores > 0);
    accesses.any(|(id, inst)| code.operands_of(inst).iter().any(|base| overshoots(InstId::new(id), base) == Some(true)))
}

/// Per value that is given a local's address, directly or by copies, the fewest bytes from there to its end.
fn room_above(parsed: &Parsed) -> Vec<Option<i64>> {
    let code = &parsed.function.code;
    let (mut copies, mut pending) = (Vec::new(), Vec::new());
    for (id, inst) in code.insts.iter().enumerate() {
        let operands = code.operands_of(inst);
        let Some(result) = operands.first().filter(|first| first.writes()).and_then(Operand::value) else { continue };
        if inst.is(InstFlags::COPY) {
            copies.extend(operands[1].value().map(|source| (source, result)));
        } else if inst.loads == 0 {
            pending.extend(room_of_address(parsed, InstId::new(id)).map(|room| (room, result)));
        }
    }
    copies.sort_unstable();
    // The least room is taken first, so a value's first visit is its last.
    pending.sort_unstable_by(|a, b| b.cmp(a));
    let mut rooms = vec![None; parsed.function.values.len()];
    while let Some((room, value)) = pending.pop() {
        if rooms[value.index()].is_none() {
            rooms[value.index()] = Some(room);
            let from_here = &copies[copies.partition_point(|&(source, _)| source < value)..];
            pending.extend(from_here.iter().take_while(|&&(source, _)| source == value).map(|&(_, copy)| (room, copy)));
        }
    }
    rooms
}

fn room_of_address(parsed: &Parsed, inst: InstId) -> Option<i64> {
    let line = parsed.inst_text(inst).contains("%stack.").then(|| parsed.tokens(inst))?;
    line.operands.windows(2).find_map(|pair| match (pair[0].kind, pair[1].kind) {
        (Kind::Stack(object), Kind::Immediate(offset)) => {
            Some(i64::from(*parsed.header.frame.placed_objects.get(&object)?) - i64::from(offset?))
        }
        _ => None,
    })
}
