//! Turns a function's liveness into the allocator's starting state: one range per value.

use super::job::Job;
use super::ranges::{Partner, Site, SiteId, Stage};
use super::registers::{Family, RegSet};
use super::spilling::Recipe;
use super::state::{State, ValueState};
use crate::analysis::{Access, Use, UseId};
use crate::index::Span;
use crate::ir::{Place, Value};
use crate::target::SubIndex;

/// Resets `state` for `job`. Every range ends up in `homeless`.
pub(super) fn start(job: &Job, state: &mut State) {
    state.stats = Default::default();
    state.consulted = Default::default();
    state.homeless.clear();
    declare_values(job, state);
    declare_shares(job, state);
    let ranges = &mut state.ranges;
    ranges.list.clear();
    ranges.sites.clear();
    ranges.segment_lists.clear();
    ranges.segment_lists.extend_from_slice(job.liveness.all_intervals());
    ranges.site_lists.clear();
    ranges.site_lists.extend((0..job.liveness.all_uses().len()).map(SiteId::new));
    for (value, known) in (0..).map(Value).zip(&state.values) {
        let family = &state.registers.families[known.family];
        ranges.sites.extend(job.liveness.uses(value).iter().map(|each| site(job, family, value, each, known.allowed)));
    }
    for value in (0..state.values.len()).map(Value::new) {
        let sites = job.liveness.use_span(value);
        if !sites.is_empty() {
            let id = state.add_range(job, value, job.liveness.interval_span(value), sites, Stage::Assign, None);
            state.homeless.push(id);
        }
    }
}

fn declare_values(job: &Job, state: &mut State) {
    state.banks.resize_with(state.banks.len().max(job.target.banks().len()), Default::default);
    state.banks.iter_mut().for_each(|bank| bank.in_use = false);
    state.values.clear();
    for (value, info) in (0..).map(Value).zip(&job.function.values) {
        let family = state.registers.family_of(job.machine, info.class);
        let bank = state.registers.families[family].bank;
        if !state.banks[bank].in_use {
            let fixed = &job.analyses.fixed;
            state.banks[bank].reset(job.target.banks()[bank].clone(), fixed.busy(), fixed.written());
        }
        let registers = &state.registers.families[family];
        let recipe = Recipe::of(job, registers, value);
        // Wherever a constant is rebuilt, the register must suit the instruction that builds it.
        let allowed = match recipe {
            Recipe::Constant(def) => registers.allowed_by(job.liveness.all_uses()[def.index()].class),
            _ => registers.all,
        };
        state.values.push(ValueState { family, recipe, allowed, shares: Span::default(), newest: None, whole: true });
    }
}

fn declare_shares(job: &Job, state: &mut State) {
    state.shares.clear();
    for share in job.analyses.fixed.shares() {
        let known = &mut state.values[share.value.index()];
        let family = &state.registers.families[known.family];
        // Any register of the family that overlaps the fixed one must be the one that the copy matches.
        let exact = family.disjoint && family.matching(job.target, share.reg, share.sub).is_some();
        let follows =
            known.shares.is_empty() || state.shares.last().is_some_and(|last| last.0.end <= share.interval.start);
        if exact && follows {
            let first = if known.shares.is_empty() { state.shares.len() } else { known.shares.start as usize };
            state.shares.push((share.interval, family.in_bank(job.target.units(share.reg))));
            known.shares = Span::new(first, state.shares.len());
        }
    }
}

#[inline]
fn site(job: &Job, family: &Family, value: Value, used: &Use, allowed: RegSet) -> Site {
    let mut site = Site {
        interval: used.interval(),
        allowed: allowed & family.allowed_by(used.class),
        frequency: job.frequency_at(used.point),
        range: None,
        partner: Partner::None,
        access: used.access,
        sub: SubIndex::WHOLE,
        is_joint: false,
    };
    if used.access.contains(Access::COPY) {
        let first = job.code.insts[used.inst].operands.start as usize;
        let (own, other) =
            if job.code.operands[first].value() == Some(value) { (first, first + 1) } else { (first + 1, first) };
        site.sub = job.code.operands[own].sub;
        let other_use = job.liveness.use_of_operand()[other];
        site.partner = match job.code.operands[other].place {
            Place::Reg(reg) => family.matching(job.target, reg, site.sub).map_or(Partner::None, Partner::Fixed),
            Place::Value(partner) if partner != value && other_use != UseId::NONE => Partner::Site(SiteId(other_use.0)),
            _ => Partner::None,
        };
    }
    site
}
