//! The operands of one allocated instruction, as LLVM wants them.

use super::named;
use crate::ir::{Operand, OperandFlags};
use crate::target::{Machine, Reg, SubIndex, Units};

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
    #[inline]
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

/// The implicit operands which say that defining part of a value touches all of its register.
#[inline]
pub(crate) fn whole_registers(operands: &[Operand]) -> impl Iterator<Item = (Operand, Reg)> {
    let is_partial = |operand: &Operand| operand.writes() && operand.sub != SubIndex::WHOLE;
    let is_first = move |&(index, operand): &(usize, &Operand)| {
        is_partial(operand)
            && !operands[..index].iter().any(|earlier| is_partial(earlier) && earlier.place == operand.place)
    };
    let partial = operands.iter().enumerate().filter(is_first);
    partial.filter_map(|(_, operand)| Some((operand, operand.reg()?))).flat_map(|(operand, whole)| {
        let accesses = operand.reads().then_some(OperandFlags::empty()).into_iter().chain([OperandFlags::DEF]);
        let implicit = Operand { sub: SubIndex::WHOLE, class: None, ..*operand };
        accesses.map(move |access| (Operand { flags: access | OperandFlags::IMPLICIT, ..implicit }, whole))
    })
}

/// What is left of a copy of a register to itself.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum IdentityCopy {
    /// Nothing.
    Needless,
    /// Nothing moves, but the destination's whole register starts to be live, which a `KILL` says.
    Defines,
}

impl IdentityCopy {
    /// `None` if the copy with these operands must stay.
    #[inline]
    pub fn of(machine: &Machine, operands: &[Operand]) -> Option<Self> {
        let [to, from] = operands else { return None };
        let starts_life = to.sub != SubIndex::WHOLE && !to.reads() || !from.reads();
        (named(machine, to)? == named(machine, from)?).then_some(if starts_life {
            Self::Defines
        } else {
            Self::Needless
        })
    }
}
