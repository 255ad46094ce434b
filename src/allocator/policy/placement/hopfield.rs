//! The Hopfield network on saturating frequencies.
//!
//! With states V in {-1, 0, +1}, the energy is E = -Σ V·(register sum - spill sum) - Σ V·V'·link.
//! Links are symmetric, so an update that follows the sign of a node's inputs never raises E, and
//! the network settles; the iteration cap covers the dead zone and saturation, which blur that.
//!
//! The two sums are kept apart and only ever added to, so their order cannot matter. The spill
//! side is tested first, so a must-spill wins even when both have saturated.

use std::hint::select_unpredictable;

use super::{BundleBias, Network, NetworkContext, Preference, Pruning, Solver, Term, UpdateOrder};
use crate::analysis::Bundle;
use crate::index::push_if;
use crate::ir::Frequency;

pub(super) struct Hopfield;

impl Solver for Hopfield {
    fn name(&self) -> &'static str {
        "hopfield"
    }

    fn network(&self) -> Box<dyn Network> {
        Box::new(HopfieldNetwork::default())
    }
}

const NO_LINK: u32 = u32::MAX;

#[derive(Clone, Copy, Debug, Default)]
struct Neuron {
    register_sum: Frequency,
    spill_sum: Frequency,
    link_total: Frequency,
    /// The weights of its links to nodes in state +1 and -1. Exact, so that a neighbour's change can be taken back.
    pulls: [u128; 2],
    first_link: u32,
    state: i8,
    queued: bool,
    is_member: bool,
}

#[derive(Clone, Copy, Debug)]
struct Link {
    weight: Frequency,
    to: Bundle,
    next: u32,
}

#[derive(Debug, Default)]
struct HopfieldNetwork {
    nodes: Vec<Neuron>,
    /// The nodes that the current network has touched.
    members: Vec<Bundle>,
    links: Vec<Link>,
    waiting: Vec<Bundle>,
    /// How many of `waiting` have been served from the front.
    served: usize,
    /// The spill sum that each node starts with.
    head_starts: Vec<Frequency>,
    dead_zone: Frequency,
}

impl Network for HopfieldNetwork {
    fn prepare(&mut self, context: &NetworkContext) {
        let (params, count) = (context.params, context.bundles.count());
        self.dead_zone = NetworkContext::share(context.entry(), params.dead_zone).max(Frequency(1));
        self.head_starts.clear();
        self.head_starts.extend((0..count).map(Bundle::new).map(|bundle| {
            let base = match params.big_bundle_bias {
                BundleBias::Flat if context.is_big(bundle) => context.entry(),
                BundleBias::Scaled if context.is_big(bundle) => {
                    context.bundles.blocks(bundle).iter().map(|block| context.frequencies[block.index()]).sum()
                }
                _ => return Frequency::ZERO,
            };
            NetworkContext::share(base, params.big_bundle_share)
        }));
        self.members.clear();
        self.nodes.clear();
        self.nodes.extend(self.head_starts.iter().copied().map(Neuron::new));
    }

    fn clear(&mut self) {
        for bundle in self.members.drain(..) {
            self.nodes[bundle.index()] = Neuron::new(self.head_starts[bundle.index()]);
        }
        self.links.clear();
        self.waiting.clear();
        self.served = 0;
    }

    fn settle(&mut self, context: &NetworkContext, terms: &[Term], turned: &mut Vec<Bundle>) -> u64 {
        terms.iter().for_each(|term| self.add(term));
        let cap = context.fuel.min(u64::from(context.params.iteration_cap) * context.bundles.count() as u64);
        let mut updates = 0;
        while updates < cap {
            let next = match context.params.order {
                UpdateOrder::Lifo => self.waiting.pop(),
                UpdateOrder::Fifo => self.waiting.get(self.served).copied().inspect(|_| self.served += 1),
            };
            let Some(bundle) = next else { break };
            let node = &self.nodes[bundle.index()];
            let pruned = self.is_pruned(context, node);
            let state = select_unpredictable(pruned, -1, self.preferred_state(node));
            updates += u64::from(!pruned);
            let node = &mut self.nodes[bundle.index()];
            node.queued = false;
            let before = std::mem::replace(&mut node.state, state);
            if before != state {
                self.announce(bundle, before);
                push_if(turned, bundle, state == 1);
            }
        }
        updates
    }

    fn in_register(&self, bundle: Bundle) -> bool {
        self.nodes[bundle.index()].state == 1
    }
}

impl HopfieldNetwork {
    #[inline]
    fn add(&mut self, term: &Term) {
        let [entry, exit] = term.bundles;
        match term.biases {
            None if entry == exit => {}
            None => {
                let states = [self.touch(exit, true).state, self.touch(entry, true).state];
                for ((from, to), state) in [(entry, exit), (exit, entry)].into_iter().zip(states) {
                    let node = &mut self.nodes[from.index()];
                    node.link_total += term.weight;
                    node.pull(state, term.weight, u128::wrapping_add);
                    let next = std::mem::replace(&mut node.first_link, self.links.len() as u32);
                    self.links.push(Link { weight: term.weight, to, next });
                }
            }
            Some(biases) => {
                for (bundle, bias) in term.bundles.into_iter().zip(biases) {
                    let node = self.touch(bundle, bias != Preference::Indifferent);
                    let [for_register, for_spill] = bias.strengths(term.weight);
                    node.register_sum += for_register;
                    node.spill_sum += for_spill;
                }
            }
        }
    }

    /// Brings a node into the network and queues it, if that is `wanted`.
    #[inline(always)]
    fn touch(&mut self, bundle: Bundle, wanted: bool) -> &mut Neuron {
        let node = &mut self.nodes[bundle.index()];
        enlist(&mut self.members, bundle, &mut node.is_member, wanted);
        enlist(&mut self.waiting, bundle, &mut node.queued, wanted);
        node
    }

    #[inline]
    fn is_pruned(&self, context: &NetworkContext, node: &Neuron) -> bool {
        match context.params.pruning {
            Pruning::LinkTotal => node.spill_sum >= node.register_sum + node.link_total + self.dead_zone,
            Pruning::FixedConstant => node.spill_sum >= node.register_sum + context.entry() * 2,
            Pruning::Off => false,
        }
    }

    #[inline]
    fn preferred_state(&self, node: &Neuron) -> i8 {
        let pull = |side: usize| Frequency(u64::try_from(node.pulls[side]).unwrap_or(u64::MAX));
        let (register, spill) = (node.register_sum + pull(0), node.spill_sum + pull(1));
        select_unpredictable(spill >= register + self.dead_zone, -1, i8::from(register >= spill + self.dead_zone))
    }

    /// Tells a node's neighbours of its change. Only a change to or from +1 queues those that disagree.
    #[inline]
    fn announce(&mut self, bundle: Bundle, before: i8) {
        let Neuron { state, first_link: mut next, .. } = self.nodes[bundle.index()];
        while let Some(&link) = self.links.get(next as usize) {
            let neighbour = &mut self.nodes[link.to.index()];
            neighbour.pull(before, link.weight, u128::wrapping_sub);
            neighbour.pull(state, link.weight, u128::wrapping_add);
            let disagrees = ((before == 1) | (state == 1)) & (neighbour.state != state);
            enlist(&mut self.waiting, link.to, &mut neighbour.queued, disagrees);
            next = link.next;
        }
    }
}

/// Puts `bundle` on `list` if that is `wanted`, unless it `is_listed` already.
#[inline(always)]
fn enlist(list: &mut Vec<Bundle>, bundle: Bundle, is_listed: &mut bool, wanted: bool) {
    push_if(list, bundle, wanted & !*is_listed);
    *is_listed |= wanted;
}

impl Neuron {
    #[inline]
    fn new(spill_sum: Frequency) -> Self {
        Self { spill_sum, first_link: NO_LINK, ..Self::default() }
    }

    #[inline]
    fn pull(&mut self, state: i8, weight: Frequency, change: fn(u128, u128) -> u128) {
        let pull = &mut self.pulls[usize::from(state < 0)];
        *pull = change(*pull, u128::from(select_unpredictable(state == 0, 0, weight.0)));
    }
}

#[cfg(test)]
mod tests {
    use rand::RngExt;
    use rand::seq::SliceRandom;

    use super::super::tests::{Stage, bias, link, random_weight, seeded};
    use super::*;

    const HUB: Bundle = Bundle(0);

    /// A network of `terms` in which node `i + 1` has been put in `states[i]`.
    fn star(stage: &Stage, terms: &[Term], states: &[i8]) -> HopfieldNetwork {
        let mut network = HopfieldNetwork::default();
        network.prepare(&stage.context());
        network.clear();
        terms.iter().for_each(|term| network.add(term));
        for (bundle, &state) in (1..).map(Bundle).zip(states) {
            // By way of another state, so that taking a pull back is tested too.
            for state in [-state, state] {
                let before = std::mem::replace(&mut network.touch(bundle, true).state, state);
                network.announce(bundle, before);
            }
        }
        network
    }

    /// The hub's two biases, and its links to `spokes` other nodes.
    fn random_star(spokes: u32, rng: &mut impl RngExt) -> Vec<Term> {
        let biases = [Preference::Register, Preference::Spill].map(|wish| bias(0, wish, random_weight(rng)));
        biases.into_iter().chain((1..=spokes).map(|spoke| link(0, spoke, random_weight(rng)))).collect()
    }

    fn update(network: &HopfieldNetwork) -> i8 {
        network.preferred_state(&network.nodes[HUB.index()])
    }

    /// Every assignment of -1, 0 and +1 to `spokes` nodes.
    fn all_states(spokes: u32) -> impl Iterator<Item = Vec<i8>> {
        (0..3_u32.pow(spokes)).map(move |code| (0..spokes).map(|at| (code / 3_u32.pow(at) % 3) as i8 - 1).collect())
    }

    #[test]
    fn an_update_does_not_depend_on_the_order_of_links() {
        let (stage, mut seen) = (Stage::new(), [0; 3]);
        for mut rng in seeded(2000) {
            let mut terms = random_star(6, &mut rng);
            let states: Vec<i8> = (0..6).map(|_| rng.random_range(-1..=1)).collect();
            let first = update(&star(&stage, &terms, &states));
            seen[(first + 1) as usize] += 1;
            for _ in 0..4 {
                terms.shuffle(&mut rng);
                assert_eq!(update(&star(&stage, &terms, &states)), first, "{terms:?} {states:?}");
            }
        }
        assert!(seen.iter().all(|&count| count > 0), "{seen:?}");
    }

    #[test]
    fn a_must_spill_wins_even_when_both_sums_saturate() {
        let stage = Stage::new();
        for mut rng in seeded(50) {
            let mut terms = random_star(3, &mut rng);
            terms.extend([bias(0, Preference::Register, u64::MAX), bias(0, Preference::MustSpill, 1)]);
            terms.shuffle(&mut rng);
            for states in all_states(3) {
                let network = star(&stage, &terms, &states);
                let hub = &network.nodes[HUB.index()];
                assert_eq!([hub.register_sum, hub.spill_sum], [Frequency::MAX; 2]);
                assert_eq!((update(&network), network.is_pruned(&stage.context(), hub)), (-1, true), "{terms:?}");
            }
        }
    }

    /// How many random hubs `pruning` prunes, and how many of those some neighbours could have saved.
    fn pruned_and_wronged(pruning: Pruning) -> (usize, usize) {
        let mut stage = Stage::new();
        stage.params.pruning = pruning;
        let is_pruned = |terms: &Vec<Term>| {
            let network = star(&stage, terms, &[]);
            network.is_pruned(&stage.context(), &network.nodes[HUB.index()])
        };
        let pruned: Vec<_> = seeded(1500).map(|mut rng| random_star(3, &mut rng)).filter(is_pruned).collect();
        let can_stay = |terms: &&Vec<Term>| all_states(3).any(|states| update(&star(&stage, terms, &states)) != -1);
        (pruned.len(), pruned.iter().filter(can_stay).count())
    }

    #[test]
    fn a_pruned_node_would_spill_under_every_state_of_its_neighbours() {
        let (pruned, wronged) = pruned_and_wronged(Pruning::LinkTotal);
        assert!(pruned > 100 && wronged == 0, "{wronged} of {pruned}");
    }

    #[test]
    fn pruning_by_a_fixed_constant_lacks_that_property() {
        assert!(pruned_and_wronged(Pruning::FixedConstant).1 > 0);
    }
}
