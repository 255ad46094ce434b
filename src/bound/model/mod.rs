//! States the spilling problem of a function.
//!
//! A live content has two bits at each point: whether it is in a register, and whether it is *dirty*, that is, not yet
//! stored. A reload is charged where the first rises, and a store where the second falls. A dirty content must be in
//! a register unless it can be rebuilt.
//!
//! It never pays to reload earlier in a block than necessary, or to store later. So one register bit serves from each
//! use to the next, and one dirty bit for the whole block.

mod block;
mod folds;
mod pressure;

use rustc_hash::FxHashMap;

use super::contents::{Content, Contents, UNDEFINED};
use super::liveness::{Kind, Liveness};
use super::pools::Pools;
use super::problem::{Bit, Problem, Work, ZERO};
use super::rebuilds::{Rebuilds, price_of};
use super::saves::Saves;
use crate::analysis::FlowAnalysis;
use crate::cost::Weights;
use crate::ir::{Block, EdgeId, EdgeKind, Function, Inst, InstFlags};

/// Where a content is during one stretch of a block.
#[derive(Clone, Copy)]
struct Whereabouts {
    in_register: Bit,
    dirty: Bit,
    /// The price of rebuilding it, if that is possible.
    rebuild: Option<f64>,
}

/// The live contents at one end of a block.
type Boundary = FxHashMap<Content, Whereabouts>;

/// What the problem is made from.
#[derive(Clone, Copy)]
struct Facts<'a> {
    function: &'a Function,
    weights: &'a Weights,
    pools: &'a Pools,
    contents: &'a Contents,
}

impl Facts<'_> {
    /// What deleting `inst` earns. The cost does not count the input's copies in the first place.
    fn credit(&self, inst: &Inst) -> f64 {
        let is_counted = !inst.is(InstFlags::FREE) && inst.opcode != self.function.machine.target().copy_opcode();
        if is_counted { price_of(inst, self.weights) } else { 0.0 }
    }

    /// The price and kind of the cheapest way to bring a content into a register in `block`.
    fn fetch(&self, from: &Whereabouts, block: Block) -> (f64, Work) {
        let rebuild = from.rebuild.filter(|&price| price <= self.weights.reload());
        rebuild.map_or((self.weights.reload(), Work::Reload), |price| (price, Work::Build(block)))
    }

    /// Whether the model ties the two ends of `edge` together. It lets a landing pad find its values anywhere.
    fn is_linked(&self, edge: EdgeId) -> bool {
        self.function.cfg.edge(edge).kind != EdgeKind::Early && self.contents.passing[edge.index()].is_some()
    }
}

/// `None` if the function is not modelled.
pub(super) fn build(function: &Function, flow: &FlowAnalysis, weights: &Weights) -> Option<Problem> {
    if !function.cfg.incoming(Block::ENTRY).is_empty() {
        return None;
    }
    let pools = Pools::new(function, weights);
    let liveness = Liveness::new(function, &flow.order, &pools)?;
    let contents = Contents::new(function, &flow.order, &liveness, &pools)?;
    let facts = Facts { function, weights, pools: &pools, contents: &contents };
    let mut problem = Problem {
        bits: ZERO + 1,
        credit: vec![0.0; function.cfg.block_count()],
        frequencies: flow.frequencies.relative().to_vec(),
        reload: weights.reload(),
        ..Problem::default()
    };
    let mut rebuilds = Rebuilds::new(function, &flow.order, &contents, weights);
    let mut boundaries = vec![<(Boundary, Boundary)>::default(); function.cfg.block_count()];
    for &block in &flow.order {
        let steps = function.code.ids(block).map(|id| (&function.code.insts[id], &liveness.steps[id.index()]));
        let removed = steps.filter(|(inst, step)| {
            step.is_dead || inst.is(InstFlags::IMPLICIT_DEF) || inst.is(InstFlags::COPY) && step.kind != Kind::Compute
        });
        let credit: f64 = removed.map(|(inst, _)| facts.credit(inst)).sum();
        problem.credit[block.index()] = credit * problem.frequencies[block.index()];
        boundaries[block.index()] = block::add(facts, block, &mut rebuilds, &mut problem);
    }
    for (id, frequency) in edge_frequencies(facts, flow) {
        let edge = function.cfg.edge(id);
        link(facts, id, frequency, &boundaries[edge.from.index()].1, &boundaries[edge.to.index()].0, &mut problem);
    }
    problem.saves = Saves::new(function, flow, weights, &pools, &problem.limits);
    Some(problem)
}

/// The model moves code from the ends of a block to its edges. So that this never costs more where frequencies do not
/// balance, the edges on each side of a block are scaled down to the block's own frequency.
fn edge_frequencies(facts: Facts, flow: &FlowAnalysis) -> Vec<(EdgeId, f64)> {
    let (cfg, blocks) = (&facts.function.cfg, flow.frequencies.relative());
    let linked = (0..cfg.edges().len()).map(EdgeId::new).filter(|&edge| facts.is_linked(edge));
    let mut edges: Vec<_> = linked.map(|edge| (edge, flow.frequencies.edge_relative(edge))).collect();
    let (mut leaving, mut entering) = (vec![0.0; blocks.len()], vec![0.0; blocks.len()]);
    for &(edge, frequency) in &edges {
        leaving[cfg.edge(edge).from.index()] += frequency;
        entering[cfg.edge(edge).to.index()] += frequency;
    }
    for (edge, frequency) in edges.iter_mut().filter(|(_, frequency)| *frequency > 0.0) {
        let (from, to) = (cfg.edge(*edge).from.index(), cfg.edge(*edge).to.index());
        *frequency *= (blocks[from] / leaving[from]).min(blocks[to] / entering[to]).min(1.0);
    }
    edges
}

/// Charges for what changes on an edge. Where one content becomes several, one reload or store serves them all.
fn link(facts: Facts, edge: EdgeId, frequency: f64, exit: &Boundary, entry: &Boundary, problem: &mut Problem) {
    let to = facts.function.cfg.edge(edge).to;
    let passing = facts.contents.passing[edge.index()].iter().flatten();
    let arrivals = passing.copied().zip(facts.contents.entering[to.index()].iter().copied());
    let mut pairs: Vec<_> = arrivals.filter(|&(before, _)| before != UNDEFINED).collect();
    pairs.sort_unstable();
    pairs.dedup();
    for heirs in pairs.chunk_by(|a, b| a.0 == b.0) {
        let (before, mut after) = (exit[&heirs[0].0], entry[&heirs[0].1]);
        if heirs.len() > 1 {
            (after.in_register, after.dirty) = (problem.new_bit(), problem.new_bit());
            for (_, heir) in heirs {
                problem.imply(entry[heir].in_register, after.in_register);
                problem.imply(after.dirty, entry[heir].dirty);
            }
        }
        let (price, work) = facts.fetch(&before, to);
        problem.charge(after.in_register, before.in_register, price * frequency, work);
        problem.charge(before.dirty, after.dirty, facts.weights.spill() * frequency, Work::Spill);
    }
}
