//! Which registers would save a use a copy or some bytes, given the registers of its other operands.
//!
//! An operand without a register makes no wish come true and costs nothing. Taking values out one
//! after another and putting them back therefore counts each instruction exactly once.

use crate::allocator::job::Job;
use crate::allocator::legacy::ranges::Partner;
use crate::allocator::legacy::state::State;
use crate::allocator::registers::{RegSet, SuperclassId, bits};
use crate::analysis::{Access, UseId};
use crate::ir::{Place, Value};
use crate::target::{Reg, SubIndex};

/// A use costs `gain` less in any register of `set`.
#[derive(Clone, Copy, Debug)]
pub(super) struct Wish {
    pub set: RegSet,
    pub gain: f32,
}

/// Reports the wishes of use `number` of `value`, and returns what it costs if none comes true.
#[inline]
pub(super) fn of_use(job: &Job, state: &State, value: Value, number: usize, mut report: impl FnMut(Wish)) -> f32 {
    let (site, superclass) = (&state.ranges.sites[number], state.values[value.index()].superclass);
    if !site.access.contains(Access::COPY) {
        return if job.prices.byte > 0.0 { short_forms(job, state, value, superclass, number, report) } else { 0.0 };
    }
    if matches!(site.partner, Partner::Site(other) if state.ranges.sites[other].range.is_none()) {
        return 0.0;
    }
    let gain = job.prices.instruction * site.frequency;
    if let Some(pick) = state.wanted(job, superclass, site) {
        report(Wish { set: RegSet::single(pick), gain });
    }
    gain
}

/// What the uses of `value` cost in the registers that they have now.
#[inline]
pub(super) fn cost(job: &Job, state: &State, value: Value) -> f32 {
    let mut total = 0.0;
    for number in job.liveness.use_span(value).range() {
        if let Some(pick) = state.ranges.sites[number].range.and_then(|id| state.range(id).pick) {
            let mut gained = 0.0;
            total += of_use(job, state, value, number, |wish| {
                gained += if wish.set.contains(pick) { wish.gain } else { 0.0 }
            }) - gained;
        }
    }
    total
}

/// Reports disjoint sets, each with the best saving that it allows, and returns the cost of the longest form.
fn short_forms(
    job: &Job,
    state: &State,
    value: Value,
    superclass: SuperclassId,
    number: usize,
    mut report: impl FnMut(Wish),
) -> f32 {
    let inst = job.liveness.all_uses()[number].inst;
    let forms = job.sizes().short_forms(inst);
    let Some(most) = forms.iter().map(|form| form.saves).max() else { return 0.0 };
    let byte = job.prices.byte * state.ranges.sites[number].frequency;
    let (span, superclass) = (job.code.insts[inst].operands.range(), &state.facts.registers().superclasses[superclass]);
    let mut others = [None::<Reg>; 16];
    let mut own = 0u16;
    for (index, (operand, &used)) in
        job.code.operands[span.clone()].iter().zip(&job.liveness.use_of_operand()[span]).take(16).enumerate()
    {
        match operand.place {
            Place::Value(other) if other == value => own |= 1 << index,
            Place::Value(_) if used != UseId::NONE => {
                let Some(reg) = state.ranges.sites[used.index()].range.and_then(|id| state.reg(id)) else { return 0.0 };
                others[index] = Some(reg);
            }
            _ => others[index] = operand.reg(),
        }
    }
    let satisfying = |form: &crate::cost::ShortForm| {
        let cheap =
            bits((form.cheap & !own).into()).all(|index| others[index].is_none_or(|reg| job.machine.is_cheap(reg)));
        let set = if !cheap {
            RegSet::NONE
        } else if form.cheap & own == 0 {
            superclass.all
        } else {
            superclass.cheap
        };
        set & match form.same.map(|(a, b)| (others[usize::from(a)], others[usize::from(b)])) {
            Some((Some(a), Some(b))) if a != b => RegSet::NONE,
            Some((Some(reg), None) | (None, Some(reg))) => {
                superclass.matching(job.target, reg, SubIndex::WHOLE).map_or(RegSet::NONE, RegSet::single)
            }
            _ => superclass.all,
        }
    };
    let (mut covered, mut ceiling) = (RegSet::NONE, u8::MAX);
    while let Some(saves) = forms.iter().map(|form| form.saves).filter(|&saves| saves < ceiling).max() {
        let set =
            forms.iter().filter(|form| form.saves == saves).fold(RegSet::NONE, |set, form| set | satisfying(form))
                & !covered;
        if !set.is_empty() {
            report(Wish { set, gain: byte * f32::from(saves) });
        }
        (covered, ceiling) = (covered | set, saves);
    }
    byte * f32::from(most)
}
