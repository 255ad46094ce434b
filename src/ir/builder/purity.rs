//! Decides whether an instruction can be repeated elsewhere, deleted, or folded into its readers.

use super::{InstSpec, InstTraits, OperandSpec, SteadyLoad};
use crate::ir::{InstFlags, Operand};
use crate::target::{ClassId, Machine, OpcodeFlags, OpcodeInfo, SubIndex, Target};

/// `PURE` and the flags that depend on it. `FOLDABLE_LOAD` is withdrawn later if the value has another size.
#[inline]
pub(super) fn purity(
    machine: &Machine,
    spec: &InstSpec,
    info: &OpcodeInfo,
    operands: &[Operand],
    given: &[OperandSpec],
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
    let has = |traits| spec.traits.intersects(traits);
    let has_effects = info.is(EFFECTS) || info.is(OpcodeFlags::FP_EXCEPTION) && !has(InstTraits::NO_EXCEPTION);
    let is_labelled = has(InstTraits::UNIQUE | InstTraits::OPAQUE_CONSTANT);
    if !is_whole_result || has_effects || is_labelled || spec.call.is_some() {
        return impure;
    }
    let is_harmless = |(operand, given): (&Operand, &OperandSpec)| match operand.reg() {
        Some(reg) if operand.writes() => given.is_dead || machine.is_constant(reg),
        Some(reg) => machine.is_constant(reg),
        None => !operand.writes(),
    };
    if !others.iter().zip(&given[1..]).all(is_harmless) {
        return impure;
    }
    let mut flags = InstFlags::PURE;
    flags.set(InstFlags::REMAT, info.is(OpcodeFlags::REMAT));
    if info.is(OpcodeFlags::LOAD) || has(InstTraits::MEMORY) {
        let Some(load) = spec.steady_load else { return impure };
        let has_fixed_address = others.iter().all(|operand| operand.reg().is_some() && !operand.writes());
        let is_plain =
            info.is(OpcodeFlags::FOLDABLE_LOAD) && result.sub == SubIndex::WHOLE && !has(InstTraits::TARGET_FLAGS);
        let is_like_slot = |class| is_like_slot(machine.target(), load, class);
        flags.set(InstFlags::FOLDABLE_LOAD, is_plain && has_fixed_address && result.class.is_some_and(is_like_slot));
    }
    flags
}

/// Whether the memory that `load` reads is as large and as aligned as a spill slot of `class`.
fn is_like_slot(target: &Target, load: SteadyLoad, class: ClassId) -> bool {
    let class = target.class(class);
    load.bytes == u32::from(class.spill_bytes) && load.align >= u32::from(class.spill_align)
}
