//! Turns a function's liveness into the allocator's starting state: one range per value.

use crate::allocator::assign::ranges::{Partner, Stage, UseSite, UseSiteId};
use crate::allocator::assign::state::{State, ValueState};
use crate::allocator::job::Job;
use crate::allocator::registers::{RegSet, Superclass};
use crate::analysis::{Access, Use, UseId};
use crate::ir::{Place, Value};
use crate::target::SubIndex;

/// Resets `state` for `job`. Every range ends up in `pending`.
pub(in crate::allocator) fn start(job: &Job, state: &mut State) {
    state.stats = Default::default();
    state.pending.clear();
    declare_values(job, state);
    let ranges = &mut state.ranges;
    ranges.list.clear();
    ranges.sites.clear();
    ranges.segment_lists.clear();
    ranges.segment_lists.extend_from_slice(job.liveness.all_intervals());
    ranges.site_lists.clear();
    ranges.site_lists.extend((0..job.liveness.all_uses().len()).map(UseSiteId::new));
    for (value, known) in (0..).map(Value).zip(&state.values) {
        let superclass = &state.facts.registers().superclasses[known.superclass];
        ranges
            .sites
            .extend(job.liveness.uses(value).iter().map(|each| site(job, superclass, value, each, known.allowed)));
    }
    for value in (0..state.values.len()).map(Value::new) {
        let sites = job.liveness.use_span(value);
        if !sites.is_empty() {
            let id = state.add_range(job, value, job.liveness.interval_span(value), sites, Stage::Assign, None);
            state.pending.push(id);
        }
    }
}

fn declare_values(job: &Job, state: &mut State) {
    state.banks.resize_with(state.banks.len().max(job.target.banks().len()), Default::default);
    state.banks.iter_mut().for_each(|bank| bank.in_use = false);
    state.values.clear();
    for value in state.facts.all() {
        let superclass = state.facts.superclass_id(value);
        let bank = state.facts.registers().superclasses[superclass].bank;
        if !state.banks[bank].in_use {
            let fixed = &job.analyses.fixed;
            state.banks[bank].reset(job.target.banks()[bank].clone(), fixed.busy(), fixed.written());
        }
        let (remat, allowed) = (state.facts.remat(value), state.facts.allowed(value));
        state.values.push(ValueState { superclass, remat, allowed, newest: None, whole: true });
    }
}

#[inline]
fn site(job: &Job, superclass: &Superclass, value: Value, used: &Use, allowed: RegSet) -> UseSite {
    let mut site = UseSite {
        interval: used.interval(),
        allowed: allowed & superclass.allowed_by(used.class),
        frequency: job.frequency_at(used.point),
        range: None,
        partner: Partner::None,
        access: used.access,
        sub: SubIndex::WHOLE,
        is_split_copy: false,
    };
    if used.access.contains(Access::COPY) {
        let first = job.code.insts[used.inst].operands.start as usize;
        let (own, other) =
            if job.code.operands[first].value() == Some(value) { (first, first + 1) } else { (first + 1, first) };
        site.sub = job.code.operands[own].sub;
        let other_use = job.liveness.use_of_operand()[other];
        site.partner = match job.code.operands[other].place {
            Place::Reg(reg) => superclass.matching(job.target, reg, site.sub).map_or(Partner::None, Partner::Fixed),
            Place::Value(partner) if partner != value && other_use != UseId::NONE => {
                Partner::Site(UseSiteId(other_use.0))
            }
            _ => Partner::None,
        };
    }
    site
}
