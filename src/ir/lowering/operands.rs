//! The operands of one allocated instruction, as LLVM wants them.

use super::{defined, named};
use crate::ir::{Operand, OperandFlags, Place, SlotShape};
use crate::target::{ClassId, Machine, Reg, SubIndex, Units};

/// What is live around an instruction.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Around {
    pub live_after: Units,
    /// What is live after it with the content that it had before.
    pub surviving: Units,
    /// What is live after it although its call mask has destroyed it, and so needs a definition there.
    pub undefined: Units,
}

/// LLVM's flags on a physical register operand.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct OperandState {
    pub is_undefined: bool,
    pub is_dead: bool,
    pub is_killed: bool,
    pub is_renamable: bool,
}

impl Around {
    /// The flags of `operand`, which names `reg`; `None` if the input's still hold. `killed` gathers what the
    /// instruction's earlier operands have killed.
    #[inline(always)]
    pub fn state(&self, machine: &Machine, operand: &Operand, reg: Reg, killed: &mut Units) -> Option<OperandState> {
        let is_value = operand.class.is_some();
        let mut state = OperandState { is_undefined: !operand.writes() && !operand.reads(), ..Default::default() };
        if machine.is_reserved(reg) {
            return is_value.then_some(state);
        }
        let units = machine.target().units(reg);
        if operand.writes() {
            let is_omitted = || is_value && machine.target().dialect().omits_dead_values;
            state.is_dead = !units.overlaps(self.live_after) && !is_omitted();
        } else if operand.reads() && !units.overlaps(self.surviving) {
            // Only the first of two reads kills: passes that split an instruction in two count on that.
            state.is_killed = !units.overlaps(*killed);
            *killed |= units;
        }
        Some(OperandState { is_renamable: is_value, ..state })
    }
}

/// The implicit operands which say that defining part of a value touches more of its register.
#[inline]
pub(crate) fn whole_registers<'a>(
    machine: &'a Machine,
    operands: &'a [Operand],
) -> impl Iterator<Item = (Operand, Reg)> + 'a {
    let wider = move |operand: &Operand| {
        let is_partial = operand.writes() && operand.sub != SubIndex::WHOLE;
        is_partial.then(|| defined(machine, operand).filter(|&reg| Some(reg) != named(machine, operand)))?
    };
    let first = move |(index, operand): (usize, &'a Operand)| {
        let whole = wider(operand)?;
        operands[..index].iter().all(|earlier| wider(earlier) != Some(whole)).then_some((operand, whole))
    };
    operands.iter().enumerate().filter_map(first).flat_map(|(operand, whole)| {
        let accesses = operand.reads().then_some(OperandFlags::empty()).into_iter().chain([OperandFlags::DEF]);
        let implicit = Operand { place: Place::Reg(whole), sub: SubIndex::WHOLE, class: None, ..*operand };
        accesses.map(move |access| (Operand { flags: access | OperandFlags::IMPLICIT, ..implicit }, whole))
    })
}

/// What is left of a copy of a register to itself.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum IdentityCopy {
    /// Nothing.
    Needless,
    /// Nothing moves, but the register that the destination [counts as defining](defined) starts to be live, which a `KILL` says.
    Defines,
}

impl IdentityCopy {
    /// `None` if the copy with these operands must stay.
    #[inline]
    pub fn of(machine: &Machine, operands: &[Operand]) -> Option<Self> {
        let [to, from] = operands else { return None };
        let starts_life = !to.reads() && defined(machine, to) != named(machine, to) || !from.reads();
        (named(machine, to)? == named(machine, from)?).then_some(if starts_life {
            Self::Defines
        } else {
            Self::Needless
        })
    }
}

/// The class whose spill code moves `reg`, which `held` names, to or from the part `memory` of a slot.
pub(crate) fn access_class(
    machine: &Machine,
    held: &Operand,
    reg: Reg,
    memory: &Operand,
    slot: SlotShape,
) -> Option<ClassId> {
    let target = machine.target();
    // Later code may rely on a partial definition having zeroed the rest, which a narrow store does not do.
    let is_whole_slot =
        memory.sub == SubIndex::WHOLE || !memory.writes() && target.sub_index(memory.sub).offset_bits == 0;
    let is_movable = !machine.is_reserved(reg) || machine.is_constant(reg);
    let class = held.class.or(memory.class)?;
    (is_whole_slot && is_movable && machine.spill_code(class)?.bytes <= slot.bytes).then_some(class)
}
