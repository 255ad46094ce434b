//! What defines each built-in policy, checked against the decisions that it makes on whole functions.

use std::cell::RefCell;
use std::collections::HashMap;

use crate::allocator::Reason;
use crate::allocator::testing::{explain, generated, params, real};
use crate::allocator::trace::{Candidate, Event};
use crate::allocator::{Params, Plugin, Priority, RangeView};

const BIAS: f32 = 0.25;

/// What evicting a range gains, or what evicting some costs.
#[derive(Clone, Copy, Debug, Default)]
struct Stake {
    weight: f32,
    bytes: u32,
}

thread_local! {
    static STAKES: RefCell<HashMap<u32, Stake>> = RefCell::default();
}

/// The usual order, with a note of every range that passes.
struct Spy;

impl Priority for Spy {
    fn name(&self) -> &'static str {
        "spy"
    }

    fn key(&self, range: RangeView) -> u32 {
        STAKES.with_borrow_mut(|all| all.insert(range.id, Stake { weight: range.weight(), bytes: range.bytes() }));
        Plugin::<dyn Priority>::first().key(range)
    }
}

/// The heaviest weight and the summed bytes of `ranges`.
fn stake(ranges: &[u32]) -> Stake {
    let add = |all: Stake, next: Stake| Stake { weight: all.weight.max(next.weight), bytes: all.bytes + next.bytes };
    STAKES.with_borrow(|all| ranges.iter().map(|range| all[range]).fold(Stake::default(), add))
}

/// An eviction that took place.
#[derive(Debug)]
struct Decision {
    reason: Reason,
    evictor: Stake,
    victims: Stake,
    /// The victims of the other registers that the policy did not refuse.
    rivals: Vec<Stake>,
}

fn decisions(target: &str, policy: &str) -> Vec<Decision> {
    let mut params = params(&[("eviction.policy", policy), ("eviction.bias", &BIAS.to_string())]);
    params.queue.priority = Plugin(&Spy);
    let mut decisions = Vec::new();
    for function in real(target).iter().chain(&generated(target, 12)) {
        let ((outcome, trace), mut evicted) = (explain(function, &params), 0);
        for event in trace.events {
            let Event::Eviction { range, reason, candidates, chosen: Some(reg) } = event else { continue };
            let victims = &candidates.iter().find(|candidate| candidate.reg == reg).unwrap().victims;
            let allowed = |it: &&Candidate| {
                it.verdict.is_ok() || it.verdict == Err(crate::allocator::policy::eviction::NO_CHEAPER)
            };
            let rivals = candidates.iter().filter(allowed).map(|candidate| stake(&candidate.victims)).collect();
            evicted += victims.len() as u64;
            if !victims.is_empty() {
                decisions.push(Decision { reason, evictor: stake(&[range]), victims: stake(victims), rivals });
            }
        }
        assert_eq!(outcome.stats.evictions, evicted, "only the register that is taken loses its ranges");
    }
    decisions
}

fn for_cheaper(target: &str, policy: &str) -> Vec<Decision> {
    decisions(target, policy).into_iter().filter(|decision| decision.reason == Reason::Cheaper).collect()
}

/// The evictions for a cheaper register on both targets, each of which must have some.
fn luxuries(policy: &str) -> impl Iterator<Item = Decision> {
    let on = move |target| Some(for_cheaper(target, policy)).filter(|all| !all.is_empty()).expect(target);
    ["x86-64", "thumb2"].into_iter().flat_map(on)
}

#[test]
fn spill_weight_never_evicts_for_a_cheaper_register() {
    assert!(for_cheaper("thumb2", "spill-weight").is_empty() && for_cheaper("x86-64", "spill-weight").is_empty());
}

#[test]
fn the_greedy_preset_has_a_cost_per_use_on_thumb_and_none_on_x86() {
    let policy = Params::preset("greedy").unwrap().eviction.policy.name();
    assert!(for_cheaper("x86-64", policy).is_empty() && !for_cheaper("thumb2", policy).is_empty());
}

#[test]
fn cost_per_use_takes_the_lightest_victims_whatever_the_bytes() {
    let mut losses = 0;
    for it in luxuries("cost-per-use") {
        assert!(it.victims.weight < it.evictor.weight, "{it:?}");
        assert!(it.rivals.iter().all(|rival| it.victims.weight <= rival.weight), "{it:?}");
        losses += usize::from(it.victims.bytes >= it.evictor.bytes);
    }
    assert!(losses > 0);
}

#[test]
fn code_size_bias_keeps_the_guard_and_takes_the_least_biased_net_gain() {
    let (biased, mut swayed) = (|stake: &Stake| stake.weight + BIAS * stake.bytes as f32, 0);
    for it in luxuries("code-size-bias") {
        assert!(it.victims.weight < it.evictor.weight && it.victims.bytes < it.evictor.bytes, "{it:?}");
        assert!(it.rivals.iter().all(|rival| biased(&it.victims) <= biased(rival)), "{it:?}");
        swayed += usize::from(it.rivals.iter().any(|rival| rival.weight < it.victims.weight));
    }
    assert!(swayed > 0);
}

#[test]
fn code_size_override_ignores_weights_where_there_are_bytes_to_gain() {
    let mut overridden = 0;
    for it in luxuries("code-size-override").filter(|it| it.evictor.bytes > 0) {
        assert!(it.victims.bytes < it.evictor.bytes, "{it:?}");
        assert!(it.rivals.iter().all(|rival| it.victims.bytes <= rival.bytes), "{it:?}");
        overridden += usize::from(it.victims.weight > it.evictor.weight);
    }
    assert!(overridden > 0);
}

#[test]
fn bytes_play_no_part_where_a_register_is_needed() {
    for policy in ["code-size-bias", "code-size-override"] {
        let needed: Vec<_> = decisions("thumb2", policy).into_iter().filter(|it| it.reason == Reason::Needed).collect();
        assert!(needed.len() > 100 && needed.iter().all(|it| it.victims.weight < it.evictor.weight));
    }
}
