//! Holds a solver's answers against the optimum of the complete network.
//!
//! The audit replays each network on a solver of its own: cut short, to follow the energy, and with
//! the links reversed. So it changes no allocation, and the solvers keep no records for it.

use std::ops::Range;

use super::exact::ExactNetwork;
use super::{LinkOrder, Network, NetworkContext, PlacementParams, Preference, Term};
use crate::analysis::Bundle;

/// Sums over the audited networks of one function. Costs are in executions per entry.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Audit {
    /// The networks that were solved to the end.
    pub networks: u64,
    /// Those whose answer costs more than the optimum.
    pub missed: u64,
    /// Those whose answer changes with the order of the links.
    pub order_dependent: u64,
    /// The optimal costs.
    pub optimum: f64,
    /// What the answers cost beyond those.
    pub gap: f64,
    /// The logarithms of (cost + 1) / (optimum + 1).
    pub energy: f64,
    /// The same after each number of [`Audit::UPDATES`].
    pub energy_after: [f64; Self::UPDATES.len()],
    /// The networks whose ratio exceeds 1 by more than each of [`Audit::MARGINS`].
    pub missed_by: [u64; Self::MARGINS.len()],
}

impl Audit {
    /// The numbers of updates at which the energy is taken.
    pub const UPDATES: [u64; 8] = [1, 4, 16, 64, 256, 1024, 4096, 16384];
    /// The margins, in percent, by which misses are counted.
    pub const MARGINS: [f64; 5] = [0.01, 0.1, 1.0, 10.0, 100.0];

    /// The CSV column of each of [`Audit::values`].
    pub fn columns() -> impl Iterator<Item = String> {
        let totals = ["networks", "missed", "order_dependent", "optimum", "gap", "energy"].map(String::from);
        let energies = Self::UPDATES.map(|updates| format!("energy_{updates}"));
        let misses = Self::MARGINS.map(|margin| format!("missed_{margin}"));
        totals.into_iter().chain(energies).chain(misses).map(|name| format!("audit_{name}"))
    }

    /// The sums, in the order of [`Audit::columns`].
    pub fn values(&self) -> impl Iterator<Item = f64> + use<> {
        let counts = [self.networks, self.missed, self.order_dependent].map(|count| count as f64);
        let sums = counts.into_iter().chain([self.optimum, self.gap, self.energy]).chain(self.energy_after);
        sums.chain(self.missed_by.map(|count| count as f64))
    }

    /// The inverse of [`Audit::values`]. Missing values are zero.
    pub fn from_values(values: impl IntoIterator<Item = f64>) -> Self {
        let mut values = values.into_iter();
        let mut next = || values.next().unwrap_or(0.0);
        Self {
            networks: next() as u64,
            missed: next() as u64,
            order_dependent: next() as u64,
            optimum: next(),
            gap: next(),
            energy: next(),
            energy_after: std::array::from_fn(|_| next()),
            missed_by: std::array::from_fn(|_| next() as u64),
        }
    }
}

/// The two-state cost of a choice, in 128 bits. `None` is infinite: it goes against a must-spill.
pub(super) fn two_state_cost(terms: &[Term], in_register: impl Fn(Bundle) -> bool) -> Option<u128> {
    let cost = |term: &Term| {
        let (states, weight) = (term.bundles.map(&in_register), u128::from(term.weight.0));
        let Some(biases) = term.biases else { return Some(if states[0] == states[1] { 0 } else { weight }) };
        let of_border = |border| match border {
            (Preference::MustSpill, true) => None,
            (Preference::Register, false) | (Preference::Spill, true) => Some(weight),
            _ => Some(0),
        };
        biases.into_iter().zip(states).map(of_border).sum()
    };
    terms.iter().map(cost).sum()
}

/// The audit's own solvers, for one function.
pub(in crate::allocator) struct Auditor {
    /// The terms that the solver was given at each step.
    batches: Vec<Range<usize>>,
    twin: Box<dyn Network>,
    exact: ExactNetwork,
    must_spill: Vec<bool>,
}

impl Auditor {
    pub fn new(context: &NetworkContext) -> Self {
        let (mut twin, mut exact) = (context.params.solver.network(), ExactNetwork::default());
        twin.prepare(context);
        exact.prepare(context);
        Self { batches: Vec::new(), twin, exact, must_spill: vec![false; context.bundles.count()] }
    }

    /// Notes which terms the solver was just given. The first of them start a new network.
    pub fn record(&mut self, batch: Range<usize>) {
        if batch.start == 0 {
            self.batches.clear();
        }
        self.batches.push(batch);
    }

    /// Scores `answer`. `terms` is the complete network, and starts with the batches.
    pub fn score(&mut self, context: &NetworkContext, terms: &[Term], answer: &dyn Network, audit: &mut Audit) {
        self.exact.clear();
        self.exact.settle(context, terms, &mut Vec::new());
        self.mark_must_spills(terms, true);
        let (optimum, entry) = (self.feasible_cost(terms, &self.exact), context.entry().0 as f64);
        let excess = |cost: u128| (cost - optimum) as f64 / (optimum as f64 + entry);
        let cost = self.feasible_cost(terms, answer);
        audit.networks += 1;
        audit.missed += u64::from(two_state_cost(terms, |bundle| answer.in_register(bundle)) != Some(optimum));
        audit.optimum += optimum as f64 / entry;
        audit.gap += (cost - optimum) as f64 / entry;
        audit.energy += libm::log1p(excess(cost));
        for (count, margin) in audit.missed_by.iter_mut().zip(Audit::MARGINS) {
            *count += u64::from(100.0 * excess(cost) > margin);
        }

        let mut settled = false;
        for (energy, fuel) in audit.energy_after.iter_mut().zip(Audit::UPDATES) {
            settled = settled || self.replay(NetworkContext { fuel, ..*context }, terms);
            *energy += libm::log1p(excess(if settled { cost } else { self.feasible_cost(terms, self.twin.as_ref()) }));
        }
        let link_order = match context.params.link_order {
            LinkOrder::Forward => LinkOrder::Backward,
            LinkOrder::Backward => LinkOrder::Forward,
        };
        self.replay(
            NetworkContext { params: &PlacementParams { link_order, ..context.params.clone() }, ..*context },
            terms,
        );
        let differs = |bundle| self.twin.in_register(bundle) != answer.in_register(bundle);
        audit.order_dependent += u64::from(terms.iter().flat_map(|term| term.bundles).any(differs));
        self.mark_must_spills(terms, false);
    }

    /// Gives the twin the same batches. True if it has fuel left at the end.
    fn replay(&mut self, mut context: NetworkContext, terms: &[Term]) -> bool {
        self.twin.clear();
        let mut turned = Vec::new();
        self.batches.iter().all(|batch| {
            let updates = self.twin.settle(&context, &terms[batch.clone()], &mut turned);
            context.fuel = context.fuel.saturating_sub(updates);
            context.fuel > 0
        })
    }

    /// The cost of an answer once its must-spill nodes spill. One cut short may not have heard of them yet.
    fn feasible_cost(&self, terms: &[Term], answer: &dyn Network) -> u128 {
        let in_register = |bundle: Bundle| answer.in_register(bundle) && !self.must_spill[bundle.index()];
        two_state_cost(terms, in_register).expect("no must-spill node has the register")
    }

    fn mark_must_spills(&mut self, terms: &[Term], mark: bool) {
        let borders = terms.iter().flat_map(|term| term.biases.into_iter().flatten().zip(term.bundles));
        borders.filter(|border| border.0 == Preference::MustSpill).for_each(|it| self.must_spill[it.1.index()] = mark);
    }
}
