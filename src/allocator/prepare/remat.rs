//! Values that can be computed again instead of reloaded.

use crate::allocator::job::Job;
use crate::allocator::params::Remat;
use crate::allocator::registers::Superclass;
use crate::analysis::{Access, Use, UseId};
use crate::ir::{InstFlags, InstId, Operand, Value};
use crate::target::Units;

/// How a value can be had without a spill slot.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::allocator) enum RematKind {
    /// It cannot.
    None,
    /// Its one definition can be repeated anywhere.
    Constant(UseId),
    /// Its one definition can be repeated where its inputs are in registers and what it clobbers is dead.
    Derived(UseId),
}

impl RematKind {
    #[inline]
    pub fn of(job: &Job, superclass: &Superclass, value: Value) -> Self {
        let kind = match job.params.spilling.remat {
            Remat::Off => return Self::None,
            Remat::Llvm => InstFlags::REMAT,
            Remat::Pure => InstFlags::PURE,
        };
        let Some(def) = sole_definition(job, value) else { return Self::None };
        let made = &job.liveness.all_uses()[def.index()];
        let inst = &job.code.insts[made.inst];
        if !inst.is(kind) || job.rebuild_price(made.inst) > job.prices.of(inst.loads.max(1), 0) {
            return Self::None;
        }
        let others = &job.code.operands_of(inst)[1..];
        let clobbers = clobbers(job, others);
        if clobbers.iter().any(|unit| job.target.bank_of(unit).is_some()) {
            return Self::None;
        }
        let mut inputs = others.iter().filter_map(Operand::value).peekable();
        let suits_uses = || {
            let common = |used: &Use| superclass.allowed_by(used.class) & superclass.allowed_by(made.class);
            job.liveness.uses(value).iter().all(|used| !common(used).is_empty())
        };
        if inputs.peek().is_none()
            && suits_uses()
            && (clobbers.is_empty() || job.target.opcode(inst.opcode).quiet.is_some())
        {
            return Self::Constant(def);
        }
        // With one definition each, and no path around it, an input cannot change while the value lives.
        let is_settled = |value| sole_definition(job, value).is_some() && !job.liveness.is_live(value, 1);
        if inputs.all(|input| input != value && is_settled(input)) && is_settled(value) {
            Self::Derived(def)
        } else {
            Self::None
        }
    }

    /// The instruction to repeat.
    #[inline]
    pub fn inst(self, job: &Job) -> Option<InstId> {
        let (Self::Constant(def) | Self::Derived(def)) = self else { return None };
        Some(job.liveness.all_uses()[def.index()].inst)
    }
}

/// The fixed units that these operands write.
pub(in crate::allocator) fn clobbers(job: &Job, operands: &[Operand]) -> Units {
    let written = operands.iter().filter(|operand| operand.writes()).filter_map(Operand::reg);
    written.fold(Units::NONE, |all, reg| all | job.target.units(reg))
}

#[inline]
fn sole_definition(job: &Job, value: Value) -> Option<UseId> {
    let uses = job.liveness.use_span(value).range().zip(job.liveness.uses(value));
    let mut writes = uses.filter(|(_, each)| each.access.contains(Access::WRITE));
    let (def, first) = writes.next()?;
    (!first.access.intersects(Access::READ | Access::BLANK) && writes.next().is_none()).then(|| UseId::new(def))
}
