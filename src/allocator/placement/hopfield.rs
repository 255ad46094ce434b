//! The Hopfield network on saturating frequencies.
//!
//! With states V in {-1, 0, +1}, the energy is E = -Σ V·(register sum - spill sum) - Σ V·V'·link.
//! Links are symmetric, so an update that follows the sign of a node's inputs never raises E, and
//! the network settles; the iteration cap covers the dead zone and saturation, which blur that.
//!
//! The two sums are kept apart and only ever added to, so their order cannot matter. The spill
//! side is tested first, so a must-spill wins even when both have saturated.

use std::collections::VecDeque;

use super::{Network, Preference, Solver, Term, Terrain};
use crate::allocator::params::{BundleBias, Pruning, UpdateOrder};
use crate::analysis::Bundle;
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
struct Node {
    register_sum: Frequency,
    spill_sum: Frequency,
    link_total: Frequency,
    /// The node is part of the current network only if this is its generation.
    generation: u64,
    first_link: u32,
    state: i8,
    queued: bool,
}

#[derive(Clone, Copy, Debug)]
struct Link {
    weight: Frequency,
    to: Bundle,
    next: u32,
}

#[derive(Debug, Default)]
struct HopfieldNetwork {
    nodes: Vec<Node>,
    links: Vec<Link>,
    waiting: VecDeque<Bundle>,
    /// The spill sum that each node starts with.
    head_starts: Vec<Frequency>,
    generation: u64,
    dead_zone: Frequency,
}

impl Network for HopfieldNetwork {
    fn prepare(&mut self, terrain: &Terrain) {
        let (params, count) = (terrain.params, terrain.bundles.count());
        self.nodes.resize(self.nodes.len().max(count), Node::default());
        self.dead_zone = Terrain::share(terrain.entry(), params.dead_zone).max(Frequency(1));
        self.head_starts.clear();
        self.head_starts.extend((0..count).map(Bundle::new).map(|bundle| {
            let base = match params.big_bundle_bias {
                BundleBias::Flat if terrain.is_big(bundle) => terrain.entry(),
                BundleBias::Scaled if terrain.is_big(bundle) => {
                    terrain.bundles.blocks(bundle).iter().map(|block| terrain.frequencies[block.index()]).sum()
                }
                _ => return Frequency::ZERO,
            };
            Terrain::share(base, params.big_bundle_share)
        }));
    }

    fn clear(&mut self) {
        self.generation += 1;
        self.links.clear();
        self.waiting.clear();
    }

    fn settle(&mut self, terrain: &Terrain, terms: &[Term], turned: &mut Vec<Bundle>) -> u64 {
        terms.iter().for_each(|term| self.add(term));
        let cap = u64::from(terrain.params.iteration_cap) * terrain.bundles.count() as u64;
        let mut updates = 0;
        while updates < cap {
            let next = match terrain.params.order {
                UpdateOrder::Lifo => self.waiting.pop_back(),
                UpdateOrder::Fifo => self.waiting.pop_front(),
            };
            let Some(bundle) = next else { break };
            let node = &self.nodes[bundle.index()];
            let pruned = self.is_pruned(terrain, node);
            let state = if pruned { -1 } else { self.preferred_state(node) };
            updates += u64::from(!pruned);
            let node = &mut self.nodes[bundle.index()];
            node.queued = false;
            if (std::mem::replace(&mut node.state, state) == 1) != (state == 1) {
                self.wake_dissenters(bundle);
                if state == 1 {
                    turned.push(bundle);
                }
            }
        }
        updates
    }

    fn in_register(&self, bundle: Bundle) -> bool {
        let node = &self.nodes[bundle.index()];
        node.generation == self.generation && node.state == 1
    }
}

impl HopfieldNetwork {
    #[inline]
    fn add(&mut self, term: &Term) {
        let [entry, exit] = term.bundles;
        match term.biases {
            None if entry == exit => {}
            None => {
                for (from, to) in [(entry, exit), (exit, entry)] {
                    let link = self.links.len() as u32;
                    let node = self.touch(from);
                    node.link_total += term.weight;
                    let next = std::mem::replace(&mut node.first_link, link);
                    self.links.push(Link { weight: term.weight, to, next });
                }
            }
            Some(biases) => {
                for (bundle, bias) in term.bundles.into_iter().zip(biases) {
                    match bias {
                        Preference::Indifferent => {}
                        Preference::Register => self.touch(bundle).register_sum += term.weight,
                        Preference::Spill => self.touch(bundle).spill_sum += term.weight,
                        Preference::MustSpill => self.touch(bundle).spill_sum = Frequency::MAX,
                    }
                }
            }
        }
    }

    /// Brings a node into the network, and queues it.
    #[inline]
    fn touch(&mut self, bundle: Bundle) -> &mut Node {
        let node = &mut self.nodes[bundle.index()];
        if node.generation != self.generation {
            let spill_sum = self.head_starts[bundle.index()];
            *node = Node { spill_sum, generation: self.generation, first_link: NO_LINK, ..Node::default() };
        }
        if !std::mem::replace(&mut node.queued, true) {
            self.waiting.push_back(bundle);
        }
        node
    }

    #[inline]
    fn is_pruned(&self, terrain: &Terrain, node: &Node) -> bool {
        match terrain.params.pruning {
            Pruning::LinkTotal => node.spill_sum >= node.register_sum + node.link_total + self.dead_zone,
            Pruning::FixedConstant => node.spill_sum >= node.register_sum + terrain.entry() * 2,
            Pruning::Off => false,
        }
    }

    #[inline]
    fn preferred_state(&self, node: &Node) -> i8 {
        let (mut register, mut spill) = (node.register_sum, node.spill_sum);
        let mut next = node.first_link;
        while let Some(link) = self.links.get(next as usize) {
            match self.nodes[link.to.index()].state {
                1 => register += link.weight,
                -1 => spill += link.weight,
                _ => {}
            }
            next = link.next;
        }
        if spill >= register + self.dead_zone { -1 } else { i8::from(register >= spill + self.dead_zone) }
    }

    #[inline]
    fn wake_dissenters(&mut self, bundle: Bundle) {
        let Node { state, first_link: mut next, .. } = self.nodes[bundle.index()];
        while let Some(&link) = self.links.get(next as usize) {
            if self.nodes[link.to.index()].state != state {
                self.touch(link.to);
            }
            next = link.next;
        }
    }
}
