//! The solvers on small networks, and the audit.

use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use super::audit::two_state_cost;
use super::*;
use crate::allocator::Plugin;
use crate::allocator::testing::{allocate, generated, params};
use crate::ir::{Cfg, Edge, EdgeKind};
use crate::parameter::Setting;

const ENTRY: u64 = 1 << 16;
const NODES: u32 = 9;

/// A chain of blocks, which provides the nodes.
pub(super) struct Stage {
    bundles: Bundles,
    frequencies: Vec<Frequency>,
    pub params: PlacementParams,
}

impl Stage {
    pub fn new() -> Self {
        let edge = |from| Edge { from: Block(from), to: Block(from + 1), weight: 1, kind: EdgeKind::Splittable };
        let bundles = Bundles::new(&Cfg::new(NODES as usize, (0..NODES - 1).map(edge).collect()));
        Self { bundles, frequencies: vec![Frequency(ENTRY); NODES as usize], params: PlacementParams::default() }
    }

    pub fn context(&self) -> NetworkContext<'_> {
        NetworkContext { bundles: &self.bundles, frequencies: &self.frequencies, params: &self.params, fuel: u64::MAX }
    }

    fn solve(&self, terms: &[Term]) -> Box<dyn Network> {
        let mut network = self.params.solver.network();
        network.prepare(&self.context());
        network.clear();
        network.settle(&self.context(), terms, &mut Vec::new());
        network
    }

    fn audit(&self, terms: &[Term], reached: usize) -> Audit {
        let (mut auditor, mut audit) = (Auditor::new(&self.context()), Audit::default());
        auditor.record(0..reached);
        auditor.score(&self.context(), terms, self.solve(&terms[..reached]).as_ref(), &mut audit);
        audit
    }
}

pub(super) fn seeded(count: u64) -> impl Iterator<Item = ChaCha8Rng> {
    (0..count).map(ChaCha8Rng::seed_from_u64)
}

/// Tiny, ordinary, or large enough to saturate a sum.
pub(super) fn random_weight(rng: &mut impl RngExt) -> u64 {
    let most = *[4, 4, 4 * ENTRY, 4 * ENTRY, u64::MAX].choose(rng).unwrap();
    rng.random_range(1..=most)
}

pub(super) fn link(from: u32, to: u32, weight: u64) -> Term {
    Term { block: Block::ENTRY, bundles: [Bundle(from), Bundle(to)], weight: Frequency(weight), biases: None }
}

pub(super) fn bias(node: u32, wish: Preference, weight: u64) -> Term {
    Term { biases: Some([wish, Preference::Indifferent]), ..link(node, node, weight) }
}

fn random_network(rng: &mut ChaCha8Rng) -> Vec<Term> {
    use Preference::{Indifferent, MustSpill, Register, Spill};
    let term = |rng: &mut ChaCha8Rng| {
        let link = link(rng.random_range(0..NODES), rng.random_range(0..NODES), random_weight(rng));
        let wishes =
            [(); 2].map(|()| *[Indifferent, Register, Register, Register, Spill, MustSpill].choose(rng).unwrap());
        Term { biases: rng.random_bool(0.4).then_some(wishes), ..link }
    };
    (0..rng.random_range(1..24)).map(|_| term(rng)).collect()
}

#[test]
fn the_two_state_cost_is_as_defined() {
    let terms = [bias(0, Preference::Register, 5), bias(0, Preference::Spill, 3), link(0, 1, u64::MAX), link(1, 0, 1)];
    let cost = |terms: &[Term], chosen: &[u32]| two_state_cost(terms, |bundle| chosen.contains(&bundle.0));
    assert_eq!([&[][..], &[0, 1], &[0]].map(|it| cost(&terms, it)), [Some(5), Some(3), Some((1 << 64) + 3)]);
    assert_eq!(cost(&[bias(0, Preference::MustSpill, 1)], &[0]), None);
}

#[test]
fn the_exact_solver_agrees_with_brute_force() {
    let mut stage = Stage::new();
    stage.params.solver = Plugin(&exact::Exact);
    for mut rng in seeded(600) {
        let terms = random_network(&mut rng);
        let choices = (0..1 << NODES).filter_map(|set: u32| two_state_cost(&terms, |bundle| set >> bundle.0 & 1 == 1));
        let network = stage.solve(&terms);
        assert_eq!(two_state_cost(&terms, |bundle| network.in_register(bundle)), choices.min(), "{terms:?}");
    }
}

#[test]
fn no_solver_gives_the_register_to_a_must_spill_node() {
    let mut stage = Stage::new();
    for &solver in <dyn Solver>::BUILT_IN {
        stage.params.solver = Plugin(solver);
        for terms in seeded(300).map(|mut rng| random_network(&mut rng)) {
            let network = stage.solve(&terms);
            assert!(two_state_cost(&terms, |bundle| network.in_register(bundle)).is_some(), "{}", solver.name());
        }
    }
}

#[test]
fn the_audit_counts_what_growth_never_reached() {
    // Node 0 takes the register for a gain of 1, and has not yet heard that this costs 4 next door.
    let terms = [bias(0, Preference::Register, ENTRY), link(0, 1, 4 * ENTRY), bias(1, Preference::MustSpill, 1)];
    let audit = Stage::new().audit(&terms, 1);
    assert_eq!((audit.networks, audit.missed, audit.optimum, audit.gap), (1, 1, 1.0, 3.0));
    assert!((audit.energy - 2.5_f64.ln()).abs() < 1e-12 && audit.missed_by == [1; 5], "{audit:?}");
    assert_eq!(Audit::from_values(audit.values()), audit);
    assert_eq!(Audit::columns().count(), audit.values().count());
    assert_eq!(Stage::new().audit(&terms, 3).missed, 0);
}

#[test]
fn rounding_makes_the_float_solver_depend_on_link_order() {
    // Summed forwards, node 0 gets 1 - 1 + tiny; backwards, the tiny link is rounded away.
    let pins = [(1, Preference::Register), (2, Preference::Spill), (3, Preference::Register)];
    let mut terms = vec![link(0, 1, 1 << 30), link(0, 2, 1 << 30), link(0, 3, 1)];
    terms.extend(pins.map(|(node, wish)| bias(node, wish, 1 << 40)));
    let mut stage = Stage::new();
    stage.params.dead_zone = 0.0;
    assert_eq!(stage.audit(&terms, terms.len()).order_dependent, 0);
    stage.params.solver = Plugin(&float::Float);
    assert_eq!(stage.audit(&terms, terms.len()).order_dependent, 1);
    stage.params.dead_zone = 1e-4;
    assert_eq!(stage.audit(&terms, terms.len()).order_dependent, 0);
}

#[test]
fn an_audit_changes_no_code_and_finds_no_fault_with_the_exact_solver() {
    for solver in Plugin::<dyn Solver>::choices() {
        let (mut networks, mut missed) = (0, 0);
        for function in generated("x86-64", 12) {
            let plain = params(&[("placement.solver", solver)]);
            let audited = params(&[("placement.solver", solver), ("placement.audit", "true")]);
            let [before, after] = [&plain, &audited].map(|params| allocate(&function, params));
            assert!(before.allocation == after.allocation);
            assert_eq!(before.stats, crate::allocator::Stats { audit: Audit::default(), ..after.stats });
            (networks, missed) = (networks + after.stats.audit.networks, missed + after.stats.audit.missed);
        }
        assert!(networks > 100 && (missed == 0) == (solver == "exact"), "{solver}: {missed} of {networks}");
    }
}
