//! The older network: one signed float per node, with inputs normalised by the bundle's frequency.
//!
//! Each side of a bundle sums to at most 1, so links are not symmetric and nothing guarantees that
//! it settles. Rounding also makes a node's sum depend on the order of its links.

use std::ops::Add;

use super::{BundleBias, LinkOrder, Network, NetworkContext, Preference, Pruning, Solver, Term};
use crate::analysis::Bundle;

pub(super) struct Float;

impl Solver for Float {
    fn name(&self) -> &'static str {
        "float"
    }

    fn network(&self) -> Box<dyn Network> {
        Box::new(FloatNetwork::default())
    }
}

/// A bias below this outweighs any links, since each side's add up to at most 1.
const HOPELESS: f32 = -2.0;

#[derive(Clone, Debug, Default)]
struct FloatNeuron {
    /// One over the frequency of the blocks that enter from, and leave to, this bundle.
    scales: [f32; 2],
    bias: f32,
    links: Vec<(f32, Bundle)>,
    state: i8,
    present: bool,
}

#[derive(Debug, Default)]
struct FloatNetwork {
    nodes: Vec<FloatNeuron>,
    present: Vec<Bundle>,
    linked: Vec<Bundle>,
    touched: Vec<Bundle>,
}

impl Network for FloatNetwork {
    fn prepare(&mut self, context: &NetworkContext) {
        self.clear();
        self.nodes.resize(context.bundles.count(), FloatNeuron::default());
        for (bundle, node) in (0..).map(Bundle).zip(&mut self.nodes) {
            node.scales = [0, 1].map(|side| {
                let blocks =
                    context.bundles.blocks(bundle).iter().filter(|&&block| context.bundles.of(block)[side] == bundle);
                1.0 / blocks.map(|block| context.frequencies[block.index()].0 as f32).sum::<f32>().max(1.0)
            });
        }
    }

    fn clear(&mut self) {
        for bundle in self.present.drain(..) {
            let node = &mut self.nodes[bundle.index()];
            (node.present, node.state) = (false, 0);
            node.links.clear();
        }
        self.linked.clear();
    }

    fn settle(&mut self, context: &NetworkContext, terms: &[Term], turned: &mut Vec<Bundle>) -> u64 {
        terms.iter().for_each(|term| self.add(context, term));
        let (mut updates, turned_before) = (0, turned.len());
        while let Some(bundle) = self.touched.pop() {
            self.update(context, bundle, turned, &mut updates);
        }
        for sweep in 0..2 * context.params.iteration_cap {
            let mut changed = false;
            for step in 0..self.linked.len() {
                let bundle = self.linked[if sweep % 2 == 0 { self.linked.len() - 1 - step } else { step }];
                changed |= self.update(context, bundle, turned, &mut updates);
            }
            // A node that turned brings new blocks, which may change the rest anyway.
            if !changed || turned.len() > turned_before {
                break;
            }
        }
        updates
    }

    fn in_register(&self, bundle: Bundle) -> bool {
        self.nodes[bundle.index()].state == 1
    }
}

impl FloatNetwork {
    fn add(&mut self, context: &NetworkContext, term: &Term) {
        for (side, bundle) in term.bundles.into_iter().enumerate() {
            let (bias, other) = (term.biases.map(|biases| biases[side]), term.bundles[1 - side]);
            if bias == Some(Preference::Indifferent) || (bias.is_none() && other == bundle) {
                continue;
            }
            let node = &mut self.nodes[bundle.index()];
            if !std::mem::replace(&mut node.present, true) {
                let biased = context.is_big(bundle) && context.params.big_bundle_bias != BundleBias::None;
                node.bias = if biased { -context.params.big_bundle_share as f32 } else { 0.0 };
                self.present.push(bundle);
            }
            let weight = term.weight.0 as f32 * node.scales[side];
            match bias {
                None => {
                    if node.links.is_empty() {
                        self.linked.push(bundle);
                    }
                    node.links.push((weight, other));
                }
                Some(Preference::Register) => node.bias += weight,
                Some(Preference::Spill) => node.bias -= weight,
                Some(_) => node.bias = f32::NEG_INFINITY,
            }
            self.touched.push(bundle);
        }
    }

    /// Whether the node changed to or from wanting the register.
    fn update(
        &mut self,
        context: &NetworkContext,
        bundle: Bundle,
        turned: &mut Vec<Bundle>,
        updates: &mut u64,
    ) -> bool {
        if *updates == context.fuel {
            return false;
        }
        let node = &self.nodes[bundle.index()];
        let pruned = context.params.pruning != Pruning::Off && node.bias < HOPELESS;
        let inputs = node
            .links
            .iter()
            .filter(|_| !pruned)
            .map(|&(weight, other)| weight * f32::from(self.nodes[other.index()].state));
        let sum = match context.params.link_order {
            LinkOrder::Forward => inputs.fold(node.bias, f32::add),
            LinkOrder::Backward => inputs.rfold(node.bias, f32::add),
        };
        let dead_zone = context.params.dead_zone as f32;
        let state = i8::from(sum > dead_zone) - i8::from(sum < -dead_zone);
        *updates += u64::from(!pruned);
        let changed = (std::mem::replace(&mut self.nodes[bundle.index()].state, state) == 1) != (state == 1);
        if changed && state == 1 {
            turned.push(bundle);
        }
        changed
    }
}
