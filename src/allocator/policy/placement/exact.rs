//! The optimum of the two-state cost, as a minimum cut: the source's side has the register.

use super::{Network, NetworkContext, Preference, Solver, Term};
use crate::analysis::Bundle;
use crate::min_cut::{MinCut, Node, SINK, SOURCE};

pub(super) struct Exact;

impl Solver for Exact {
    fn name(&self) -> &'static str {
        "exact"
    }

    fn network(&self) -> Box<dyn Network> {
        Box::new(ExactNetwork::default())
    }
}

/// More than all the 64-bit frequencies of a function together.
const INFINITE: u128 = 1 << 100;

#[derive(Debug, Default)]
pub(super) struct ExactNetwork {
    cut: MinCut<u128>,
    nodes: Vec<Option<Node>>,
    present: Vec<Bundle>,
}

impl Network for ExactNetwork {
    fn grows(&self) -> bool {
        false
    }

    fn prepare(&mut self, context: &NetworkContext) {
        self.nodes.resize(self.nodes.len().max(context.bundles.count()), None);
    }

    fn clear(&mut self) {
        self.present.drain(..).for_each(|bundle| self.nodes[bundle.index()] = None);
        self.cut.reset();
    }

    fn settle(&mut self, _: &NetworkContext, terms: &[Term], turned: &mut Vec<Bundle>) -> u64 {
        for term in terms {
            let (nodes, weight) = (term.bundles.map(|bundle| self.node(bundle)), u128::from(term.weight.0));
            let Some(biases) = term.biases else {
                self.cut.connect(nodes[0], nodes[1], weight, weight);
                continue;
            };
            for (node, bias) in nodes.into_iter().zip(biases) {
                match bias {
                    Preference::Indifferent => {}
                    Preference::Register => self.cut.connect(SOURCE, node, weight, 0),
                    Preference::Spill => self.cut.connect(node, SINK, weight, 0),
                    Preference::MustSpill => self.cut.connect(node, SINK, INFINITE, 0),
                }
            }
        }
        self.cut.solve();
        turned.extend(self.present.iter().filter(|&&bundle| self.in_register(bundle)));
        0
    }

    fn in_register(&self, bundle: Bundle) -> bool {
        self.nodes[bundle.index()].is_some_and(|node| self.cut.with_source(node))
    }
}

impl ExactNetwork {
    fn node(&mut self, bundle: Bundle) -> Node {
        *self.nodes[bundle.index()].get_or_insert_with(|| {
            self.present.push(bundle);
            self.cut.add_node()
        })
    }
}
