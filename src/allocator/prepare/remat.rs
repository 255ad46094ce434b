//! Values that can be computed again instead of reloaded.

use super::fold::is_spillable;
use crate::allocator::job::Job;
use crate::allocator::params::Remat;
use crate::allocator::prices::InstPrice;
use crate::allocator::registers::{RegSet, Superclass};
use crate::analysis::{Access, Use, UseId};
use crate::ir::{InstFlags, InstId, Operand, OperandFlags, Value};
use crate::target::{SubIndex, Units};

/// The most instructions that one constant is rematerialised from.
const LONGEST_CHAIN: usize = 4;

/// How a value can be had without a spill slot.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::allocator) enum RematKind {
    /// It cannot.
    None,
    /// Its one definition can be repeated anywhere, after those of the constant that it reads, if any.
    Constant(UseId),
    /// Its one definition can be repeated where its inputs are in registers and what it clobbers is dead.
    Derived(UseId),
}

/// How a value is rematerialised, what that costs, and the registers that it can be rematerialised in.
pub(super) fn classify(job: &Job, superclass: &Superclass, value: Value) -> (RematKind, InstPrice, RegSet) {
    let none = (RematKind::None, InstPrice::default(), superclass.all);
    let Some(def) = repeatable_definition(job, value) else { return none };
    let uses = job.liveness.uses(value);
    // A stack map may name more constants than there are registers to rebuild them in.
    if uses.iter().any(|used| is_spillable(job, value, used)) {
        return none;
    }
    // Dear instructions pay only if they are repeated seldom.
    let pays = |price: InstPrice| {
        let (reads, prices) = (uses.len() as f32 - 1.0, &job.prices);
        price.time <= prices.reload.time.max(2.0 * prices.copy.time)
            && (reads - 1.0) * price.at(1.0) <= reads * prices.reload.at(1.0) + prices.store.at(1.0)
    };
    if let Some((price, allowed)) = constant_chain(job, superclass, def)
        && uses.iter().all(|used| !(superclass.allowed_by(used.class) & allowed).is_empty())
        && pays(price)
    {
        return (RematKind::Constant(def), price, allowed);
    }
    let made = &job.liveness.all_uses()[def.index()];
    let inst = &job.code.insts[made.inst];
    // With one definition each, and no path around it, an input cannot change while the value lives.
    let is_settled = |value| sole_definition(job, value).is_some() && !job.liveness.is_live(value, 1);
    let is_derived = inputs(job, made.inst).all(|input| input != value && is_settled(input))
        && is_settled(value)
        && superclass.allowed_by(made.class).includes(superclass.all)
        && job.target.folds(inst.opcode).is_empty();
    let price = job.instruction_price(made.inst);
    if is_derived && pays(price) { (RematKind::Derived(def), price, superclass.all) } else { none }
}

impl RematKind {
    /// The instruction to repeat. In a chain it is the last.
    #[inline]
    pub fn inst(self, job: &Job) -> Option<InstId> {
        self.definition().map(|def| job.liveness.all_uses()[def.index()].inst)
    }

    #[inline]
    fn definition(self) -> Option<UseId> {
        let (Self::Constant(def) | Self::Derived(def)) = self else { return None };
        Some(def)
    }

    /// The definitions to repeat, last first.
    pub fn steps<'a>(self, job: &'a Job) -> impl Iterator<Item = &'a Use> {
        let at = |def: UseId| &job.liveness.all_uses()[def.index()];
        std::iter::successors(self.definition().map(at), move |made| {
            let input = inputs(job, made.inst).next().filter(|_| matches!(self, Self::Constant(_)))?;
            sole_definition(job, input).map(at)
        })
    }

    /// Those of the steps that serve nothing else, and so go when the definition is deleted. Each comes with its price.
    pub fn exclusive_steps<'a>(self, job: &'a Job) -> impl Iterator<Item = (&'a Use, InstPrice)> {
        let is_read_once = |made: &Use| {
            let result = job.code.operands_of(&job.code.insts[made.inst])[0].value();
            result.is_some_and(|result| job.liveness.uses(result).len() == 2)
        };
        let exclusive =
            self.steps(job).enumerate().take_while(move |&(number, made)| number == 0 || is_read_once(made));
        exclusive.map(|(_, made)| (made, job.instruction_price(made.inst)))
    }
}

/// The price of building a constant from nothing in one register, and the registers that suit every step.
fn constant_chain(job: &Job, superclass: &Superclass, mut def: UseId) -> Option<(InstPrice, RegSet)> {
    let (mut price, mut allowed) = (InstPrice::default(), superclass.all);
    let longest = if job.params.spilling.remat == Remat::Pure { LONGEST_CHAIN } else { 1 };
    for _ in 0..longest {
        let made = &job.liveness.all_uses()[def.index()];
        let inst = &job.code.insts[made.inst];
        let operands = job.code.operands_of(inst);
        if !clobbers(job, &operands[1..]).is_empty() && job.target.opcode(inst.opcode).quiet.is_none() {
            return None;
        }
        (price, allowed) = (price + job.instruction_price(made.inst), allowed & superclass.allowed_by(made.class));
        let mut read = operands[1..].iter().filter(|operand| operand.value().is_some());
        let Some(input) = read.next() else { return Some((price, allowed)) };
        let is_plain = input.sub == SubIndex::WHOLE && input.reads() && operands[0].sub == SubIndex::WHOLE;
        if read.next().is_some() || !is_plain || operands[0].flags.contains(OperandFlags::EARLY) {
            return None;
        }
        allowed &= superclass.allowed_by(input.class);
        def = repeatable_definition(job, input.value()?)?;
    }
    None
}

/// The only definition of `value`, if the parameters let it be repeated and it clobbers no allocatable register.
#[inline]
fn repeatable_definition(job: &Job, value: Value) -> Option<UseId> {
    let kind = match job.params.spilling.remat {
        Remat::Off => return None,
        Remat::Llvm => InstFlags::REMAT,
        Remat::Pure => InstFlags::PURE,
    };
    sole_definition(job, value).filter(|def| {
        let inst = &job.code.insts[job.liveness.all_uses()[def.index()].inst];
        inst.is(kind)
            && clobbers(job, &job.code.operands_of(inst)[1..]).iter().all(|unit| job.target.bank_of(unit).is_none())
    })
}

/// The values that the pure instruction `id` reads.
pub(in crate::allocator) fn inputs<'a>(job: &'a Job, id: InstId) -> impl Iterator<Item = Value> + 'a {
    job.code.operands_of(&job.code.insts[id])[1..].iter().filter_map(Operand::value)
}

/// The fixed units that these operands write.
pub(in crate::allocator) fn clobbers(job: &Job, operands: &[Operand]) -> Units {
    let written = operands.iter().filter(|operand| operand.writes()).filter_map(Operand::reg);
    written.fold(Units::NONE, |all, reg| all | job.target.units(reg))
}

#[inline]
fn sole_definition(job: &Job, value: Value) -> Option<UseId> {
    let uses = job.liveness.numbered_uses(value);
    let mut writes = uses.filter(|(_, each)| each.access.contains(Access::WRITE));
    let (def, first) = writes.next()?;
    (!first.access.intersects(Access::READ | Access::BLANK) && writes.next().is_none()).then_some(def)
}
