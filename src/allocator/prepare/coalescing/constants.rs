//! Builds a cheap constant again in place of each copy of it. That costs no more than the copy, and
//! the constant no longer holds a register on the way there.
//!
//! ```text
//! %0 = MOV 7
//! CALL f              CALL f
//! $r1 = COPY %0       $r1 = MOV 7
//! ```

use super::draft::{Draft, Edit, Input, REPEATABLE};
use super::parts::Parts;
use crate::analysis::Points;
use crate::index::Span;
use crate::ir::{Inst, InstFlags, InstId, Operand, OperandFlags, Place};
use crate::target::{SubIndex, Units};

/// How the draft uses one value.
#[derive(Clone, Copy, Default)]
struct Tally {
    reads: u32,
    writes: u32,
    last_write: InstId,
}

pub(super) fn rebuild(input: &Input, parts: &mut Parts, draft: &mut Draft) {
    let mut tallies = tally(draft);
    for block in input.function.cfg.blocks() {
        for id in input.function.code.ids(block) {
            let inst = &draft.function.code.insts[id];
            let &[to, from] = draft.function.code.operands_of(inst) else { continue };
            let Some(source) = from.value().filter(|_| inst.is(InstFlags::COPY) && from.reads()) else { continue };
            let Tally { writes, last_write: def, .. } = tallies[source.index()];
            let is_low = |operand: Operand| input.target.sub_index(operand.sub).offset_bits == 0;
            if writes != 1 || draft.edits[def.index()] != Edit::None || to.reads() || !is_low(to) || !is_low(from) {
                continue;
            }
            let busy = input.analyses.fixed.busy()[Points::of(block, id) as usize + 1];
            let Some(result) = result_for(input, parts, draft, def, to).filter(|_| is_repeatable(input, def, busy))
            else {
                continue;
            };
            replace(input, draft, id, def, result);
            tallies[source.index()].reads -= 1;
            if tallies[source.index()].reads == 0 {
                draft.remove(def);
            }
        }
    }
}

fn tally(draft: &Draft) -> Vec<Tally> {
    let code = &draft.function.code;
    let mut tallies = vec![Tally::default(); draft.function.values.len()];
    for (id, inst) in (0..).map(InstId).zip(&code.insts) {
        for operand in code.operands_of(inst) {
            let Some(tally) = operand.value().map(|value| &mut tallies[value.index()]) else { continue };
            tally.reads += u32::from(operand.reads());
            if operand.writes() {
                (tally.writes, tally.last_write) = (tally.writes + 1, id);
            }
        }
    }
    tallies
}

/// Whether `def` builds a cheap constant, and can do so where the `busy` units must keep their contents.
fn is_repeatable(input: &Input, def: InstId, busy: Units) -> bool {
    let inst = &input.function.code.insts[def];
    let others = &input.function.code.operands_of(inst)[1..];
    let clobbers = input.target.units_of(others.iter().filter(|operand| operand.writes()).filter_map(Operand::reg));
    others.iter().all(|operand| operand.value().is_none())
        && !clobbers.overlaps(busy)
        && clobbers.iter().all(|unit| input.target.bank_of(unit).is_none())
}

/// The operand with which `def` would write what the copy's destination `to` needs.
fn result_for(input: &Input, parts: &mut Parts, draft: &Draft, def: InstId, to: Operand) -> Option<Operand> {
    let Input { machine, target, function, .. } = *input;
    if !draft.function.code.insts[def].flags.contains(InstFlags::PURE | InstFlags::REMAT | InstFlags::CHEAP) {
        return None;
    }
    let given = *function.code.operands_of(&function.code.insts[def]).first()?;
    let built = given.class.filter(|_| given.sub == SubIndex::WHOLE)?;
    match to.place {
        Place::Value(value) => {
            let class = draft.function.values[value].class;
            let sub = parts.low(class, built)?;
            let fits = target.narrow(class, Some(built), sub) == Some(class);
            let flags = if sub == SubIndex::WHOLE { given.flags } else { given.flags | OperandFlags::UNDEF };
            let class = Some(machine.operand_class(class, Some(built), sub));
            fits.then_some(Operand { place: to.place, sub, flags, class, ..given })
        }
        Place::Reg(whole) if !machine.is_reserved(whole) => {
            let low = target.sub_regs(whole).iter().filter(|(sub, _)| target.sub_index(*sub).offset_bits == 0);
            let mut regs = std::iter::once(whole).chain(low.map(|&(_, part)| part));
            let reg =
                regs.find(|&reg| target.class_contains(built, reg) && target.units(reg) == target.units(whole))?;
            Some(Operand { place: Place::Reg(reg), class: None, ..given })
        }
        _ => None,
    }
}

/// Puts `def`, writing `result`, in place of the copy `id`.
fn replace(input: &Input, draft: &mut Draft, id: InstId, def: InstId, result: Operand) {
    let (given, code) = (&input.function.code, &mut draft.function.code);
    let (inst, first) = (given.insts[def], code.operands.len());
    code.operands.push(result);
    code.operands.extend_from_slice(&given.operands_of(&inst)[1..]);
    let lost = if result.value().is_some() { InstFlags::FOLDABLE_LOAD } else { REPEATABLE };
    // It comes out as a repeat of `def`, and a repeat always writes a register.
    let flags = (inst.flags - lost) | InstFlags::NO_FOLD;
    code.insts[id] = Inst { operands: Span::new(first, code.operands.len()), flags, ..inst };
    draft.edits[id.index()] = Edit::Rebuilt(def);
}
