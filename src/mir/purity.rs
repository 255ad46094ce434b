//! Decides whether an instruction can be repeated elsewhere, deleted, or folded into its readers.

use super::context::Context;
use super::instruction::Seen;
use super::lex::{Line, Marks};
use super::memory::SteadyLoad;
use super::parsed::OperandText;
use crate::ir::{InstFlags, Operand};
use crate::target::{ClassId, OpcodeFlags, OpcodeInfo, SubIndex, Target};

/// `PURE` and the flags that depend on it. `FOLDABLE_LOAD` is withdrawn later if the value has another size.
#[inline]
pub(super) fn purity(
    context: &Context,
    line: &Line,
    info: &OpcodeInfo,
    seen: &Seen,
    operands: &[Operand],
    text: &[OperandText],
) -> InstFlags {
    const EFFECTS: OpcodeFlags = OpcodeFlags::SIDE_EFFECTS
        .union(OpcodeFlags::STORE)
        .union(OpcodeFlags::CALL)
        .union(OpcodeFlags::TERMINATOR)
        .union(OpcodeFlags::NOT_DUPLICABLE)
        .union(OpcodeFlags::VARIADIC)
        .union(OpcodeFlags::FREE);
    let impure = InstFlags::empty();
    let Some((result, others)) = operands.split_first() else { return impure };
    let is_whole_result = result.writes() && !result.reads() && result.position == 0 && result.value().is_some();
    let has_effects = info.is(EFFECTS) || info.is(OpcodeFlags::FP_EXCEPTION) && !line.raises_no_exception;
    let is_labelled = line.is_unique || seen.names_pool && context.header.has_opaque_constant;
    if !is_whole_result || has_effects || is_labelled || seen.has_ties || seen.mask.is_some() {
        return impure;
    }
    let is_harmless = |(operand, text): (&Operand, &OperandText)| match operand.reg() {
        Some(reg) if operand.writes() => text.marks.contains(Marks::DEAD) || context.machine.is_constant(reg),
        Some(reg) => context.machine.is_constant(reg),
        None => !operand.writes(),
    };
    if !others.iter().zip(&text[1..]).all(is_harmless) {
        return impure;
    }
    let mut flags = InstFlags::PURE;
    flags.set(InstFlags::REMAT, info.is(OpcodeFlags::REMAT));
    if info.is(OpcodeFlags::LOAD) || !line.memory.is_empty() {
        let Some(load) = context.steady_load(line) else { return impure };
        let has_fixed_address = others.iter().all(|operand| operand.reg().is_some() && !operand.writes());
        let is_plain = info.is(OpcodeFlags::FOLDABLE_LOAD) && result.sub == SubIndex::WHOLE && !line.has_target_flags;
        let is_like_slot = |class| is_like_slot(context.target, load, class);
        flags.set(InstFlags::FOLDABLE_LOAD, is_plain && has_fixed_address && result.class.is_some_and(is_like_slot));
    }
    flags
}

/// Whether the memory that `load` reads is as large and as aligned as a spill slot of `class`.
fn is_like_slot(target: &Target, load: SteadyLoad, class: ClassId) -> bool {
    let class = target.class(class);
    load.bytes == u32::from(class.spill_bytes) && load.align >= u32::from(class.spill_align)
}
