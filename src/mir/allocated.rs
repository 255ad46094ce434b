//! Reads another allocator's output in the terms of ours, so that one cost model scores both.

use rustc_hash::FxHashMap;

use super::error::{Read, fail};
use super::lex::Kind;
use super::parsed::Parsed;
use super::yaml;
use crate::index::Span;
use crate::ir::{Function, Inst, InstFlags, InstId, Operand, OperandFlags, Place, Slot, SlotShape};
use crate::target::{OpcodeFlags, SubIndex};

/// A function that some allocator has finished.
#[derive(Debug)]
pub struct Allocated {
    /// It has no values. An instruction that names a spill slot has a [`Place::Slot`] operand, and
    /// a plain spill or reload is flagged `COPY`, with its destination first.
    pub function: Function,
    /// Its spill slots, indexed by [`Slot`].
    pub slots: Vec<SlotShape>,
    /// Each instruction's line, as a range of [`Module::document`](super::Module::document).
    pub lines: Vec<Span>,
}

pub(super) fn recognise(parsed: Parsed) -> Read<Allocated> {
    if let Some(name) = parsed.text.values.first() {
        return fail(name.start as usize, "not allocated", "it still has virtual registers");
    }
    let declared = &parsed.header.frame.spill_slots;
    let by_id: FxHashMap<u32, Slot> = declared.iter().zip(0..).map(|(slot, index)| (slot.id, Slot(index))).collect();
    let narrow = |amount| u16::try_from(amount).unwrap_or(u16::MAX);
    let slots =
        declared.iter().map(|slot| SlotShape { bytes: narrow(slot.bytes), align: narrow(slot.align) }).collect();
    let mut code = parsed.function.code.clone();
    code.operands.clear();
    for (index, inst) in code.insts.iter_mut().enumerate() {
        let (id, first) = (InstId::new(index), code.operands.len());
        code.operands.extend_from_slice(parsed.function.code.operands_of(inst));
        if !by_id.is_empty() && parsed.inst_text(id).contains("%stack.") {
            let registers = code.operands.len() - first;
            code.operands.extend(slot_operands(&parsed, id, &by_id));
            let is_spill_code = parsed.module.target().opcode(inst.opcode).is(OpcodeFlags::SPILL_CODE);
            if is_spill_code && registers > 0 && code.operands.len() == first + registers + 1 {
                shape_as_copy(inst, &mut code.operands[first..]);
            } else {
                code.operands[first..].sort_by_key(|operand| operand.position);
            }
        }
        inst.operands = Span::new(first, code.operands.len());
    }
    let lines = parsed.text.insts.iter().map(|text| text.span).collect();
    Ok(Allocated { function: Function { code, ..parsed.function }, slots, lines })
}

/// An operand for each access to a spill slot: a definition for a store, a use for a load.
fn slot_operands(parsed: &Parsed, id: InstId, by_id: &FxHashMap<u32, Slot>) -> Vec<Operand> {
    let line = parsed.tokens(id);
    let mut operands = Vec::new();
    for (position, token) in line.operands.iter().enumerate() {
        let Kind::Stack(object) = token.kind else { continue };
        let Some(&slot) = by_id.get(&object) else { continue };
        let position = position.try_into().unwrap_or(u8::MAX);
        let operand = |flags| Operand { place: Place::Slot(slot), sub: SubIndex::WHOLE, flags, position, class: None };
        let has = |access| yaml::names_after(line.memory, access).any(|id| id.parse() == Ok(object));
        let is_stored = has("into %stack.");
        operands.extend(is_stored.then(|| operand(OperandFlags::DEF)));
        operands.extend((has("from %stack.") || !is_stored).then(|| operand(OperandFlags::empty())));
    }
    operands
}

/// Moves the slot, which is the last operand, to where a copy has it.
fn shape_as_copy(inst: &mut Inst, operands: &mut [Operand]) {
    inst.flags |= InstFlags::COPY;
    let is_spill = operands.last().is_some_and(Operand::writes);
    operands[usize::from(!is_spill)..].rotate_right(1);
}
