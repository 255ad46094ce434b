//! Which registers would save a use a copy or some bytes, given the registers of the instruction's other operands.
//!
//! An instruction with an operand that is in no register has no affinities, and no cost here. Taking values out one
//! after another and putting them back therefore counts each instruction exactly once.

use crate::allocator::lower::{Location, Problem, Solution};
use crate::allocator::registers::{Colour, RegSet};
use crate::analysis::{Access, Use, UseId};
use crate::cost::ShortForm;
use crate::index::bits;
use crate::ir::{Place, Value};
use crate::target::{Reg, SubIndex};

/// A use costs `gain` less in any of `registers`.
#[derive(Clone, Copy, Debug)]
pub(super) struct Affinity {
    pub registers: RegSet,
    pub gain: f32,
}

/// Tells where a use of a value is, now or after some move.
pub(super) trait Locate: Fn(Value, UseId) -> Location + Copy {}

impl<F: Fn(Value, UseId) -> Location + Copy> Locate for F {}

/// Whether `used` can have any affinity.
#[inline]
pub(super) fn matters(problem: Problem, used: &Use) -> bool {
    used.access.contains(Access::COPY) || problem.job.emphasis.short_forms
}

/// Reports the affinities of `used`, whose sets are disjoint. Returns what it costs in a register that has none.
#[inline]
pub(super) fn of_use(
    problem: Problem,
    value: Value,
    used: &Use,
    locate: impl Locate,
    report: impl FnMut(Affinity),
) -> f32 {
    if used.access.contains(Access::COPY) {
        of_copy(problem, value, used, locate, report)
    } else if problem.job.emphasis.short_forms {
        of_encoding(problem, value, used, locate, report)
    } else {
        0.0
    }
}

/// What `used` costs with `value` in `colour`.
#[inline]
pub(super) fn denied(problem: Problem, value: Value, used: &Use, colour: Colour, locate: impl Locate) -> f32 {
    let mut gained = 0.0;
    let note = |affinity: Affinity| gained += if affinity.registers.contains(colour) { affinity.gain } else { 0.0 };
    of_use(problem, value, used, locate, note) - gained
}

/// What all the uses of `value` cost in the registers that they have now.
#[inline]
pub(super) fn denied_to(problem: Problem, solution: &Solution, value: Value) -> f32 {
    let liveness = problem.job.liveness;
    let uses = liveness.numbered_uses(value).filter(|(_, used)| matters(problem, used));
    let cost = |(number, used)| {
        let colour = solution.location(number).colour()?;
        Some(denied(problem, value, used, colour, |_, other| solution.location(other)))
    };
    uses.filter_map(cost).sum()
}

/// The registers of `among` that gain most from `affinities`, and that gain.
pub(super) fn favourites(affinities: impl Iterator<Item = Affinity>, among: RegSet) -> (RegSet, f32) {
    let (mut gains, mut named) = ([0.0f32; 64], RegSet::NONE);
    for affinity in affinities {
        named |= affinity.registers & among;
        (affinity.registers & among).iter().for_each(|colour| gains[colour.index()] += affinity.gain);
    }
    let Some(most) = named.iter().map(|colour| gains[colour.index()]).reduce(f32::max) else { return (among, 0.0) };
    let best = named.iter().filter(|colour| gains[colour.index()] == most);
    (best.fold(RegSet::NONE, |set, colour| set | RegSet::single(colour)), most)
}

#[inline]
fn of_copy(problem: Problem, value: Value, used: &Use, locate: impl Locate, mut report: impl FnMut(Affinity)) -> f32 {
    let Problem { job, values } = problem;
    let first = job.code.insts[used.inst].operands.start as usize;
    let (own, other) =
        if job.code.operands[first].value() == Some(value) { (first, first + 1) } else { (first + 1, first) };
    let (own_sub, other_use, other) =
        (job.code.operands[own].sub, job.liveness.use_of_operand()[other], &job.code.operands[other]);
    let matching = |reg| values.superclass(value).matching(job.target, reg, own_sub);
    let wanted = match other.place {
        Place::Reg(reg) => matching(reg),
        Place::Value(partner) if partner != value => {
            let Some(colour) = locate(partner, other_use).colour() else { return 0.0 };
            if values.superclass_id(partner) == values.superclass_id(value) && other.sub == own_sub {
                Some(colour)
            } else {
                job.target.sub_reg(values.superclass(partner).regs[colour], other.sub).and_then(matching)
            }
        }
        _ => return 0.0,
    };
    let gain = job.prices.copy.at(job.frequency_at(used.point));
    wanted.into_iter().for_each(|colour| report(Affinity { registers: RegSet::single(colour), gain }));
    gain
}

/// Reports, for each saving that a short form allows, the registers for which it is the best. Returns the greatest.
fn of_encoding(
    problem: Problem,
    value: Value,
    used: &Use,
    locate: impl Locate,
    mut report: impl FnMut(Affinity),
) -> f32 {
    let Problem { job, values } = problem;
    let forms = job.sizes().short_forms(used.inst);
    let Some(most) = forms.iter().map(|form| form.saves).max() else { return 0.0 };
    let (span, superclass) = (job.code.insts[used.inst].operands.range(), values.superclass(value));
    let (mut others, mut own) = ([None::<Reg>; 16], 0u16);
    let operands = job.code.operands[span.clone()].iter().zip(&job.liveness.use_of_operand()[span]);
    for (index, (operand, &other_use)) in operands.take(16).enumerate() {
        match operand.place {
            Place::Value(other) if other == value => own |= 1 << index,
            Place::Value(other) if other_use != UseId::NONE => {
                let Some(colour) = locate(other, other_use).colour() else { return 0.0 };
                others[index] = Some(values.superclass(other).regs[colour]);
            }
            _ => others[index] = operand.reg(),
        }
    }
    let satisfying = |form: &ShortForm| {
        if !bits((form.cheap & !own).into()).all(|index| others[index].is_none_or(|reg| job.machine.is_cheap(reg))) {
            return RegSet::NONE;
        }
        let cheap = if form.cheap & own == 0 { superclass.all } else { superclass.cheap };
        cheap
            & match form.same.map(|(a, b)| (others[usize::from(a)], others[usize::from(b)])) {
                Some((Some(a), Some(b))) if a != b => RegSet::NONE,
                Some((Some(reg), None) | (None, Some(reg))) => {
                    superclass.matching(job.target, reg, SubIndex::WHOLE).map_or(RegSet::NONE, RegSet::single)
                }
                _ => superclass.all,
            }
    };
    let (mut covered, mut ceiling) = (RegSet::NONE, u8::MAX);
    while let Some(saves) = forms.iter().map(|form| form.saves).filter(|&saves| saves < ceiling).max() {
        let saving = forms.iter().filter(|form| form.saves == saves);
        let registers = saving.fold(RegSet::NONE, |set, form| set | satisfying(form)) & !covered;
        if !registers.is_empty() {
            report(Affinity { registers, gain: job.emphasis.byte * f32::from(saves) });
        }
        (covered, ceiling) = (covered | registers, saves);
    }
    job.emphasis.byte * f32::from(most)
}
