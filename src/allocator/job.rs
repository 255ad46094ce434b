//! All that stays the same while one function is allocated.

use std::cell::OnceCell;
use std::hash::BuildHasher;

use rustc_hash::FxBuildHasher;

use super::params::Params;
use super::prices::{Emphasis, InstPrice, Prices};
use crate::analysis::{Analyses, Frequencies, FrequencySource, Liveness, Point, Points};
use crate::cost::SizeModel;
use crate::ir::{Block, Code, EdgeId, EdgeKind, Function, InstFlags, InstId, Value};
use crate::target::{Machine, Target};

/// The cost of what cannot be done. Finite, so that it can be added to and subtracted from.
pub(super) const FORBIDDEN: f32 = 1e30;

/// The cost of splitting an edge against the parameters, which only the value of a terminator can force.
pub(super) const LAST_RESORT: f32 = 1e24;

/// What it takes to put an instruction somewhere.
#[derive(Clone, Copy, Debug)]
pub(super) struct InsertionCost {
    frequency: f32,
    extra: f32,
}

impl InsertionCost {
    pub const CLOSED: Self = Self { frequency: 0.0, extra: FORBIDDEN };

    #[inline]
    pub fn at(frequency: f32) -> Self {
        Self { frequency, extra: 0.0 }
    }

    /// The cost of an instruction of this `price`.
    #[inline]
    pub fn on(self, price: InstPrice) -> f32 {
        price.at(self.frequency) + self.extra
    }

    #[inline]
    pub fn is_cheaper_than(self, other: Self) -> bool {
        self.frequency + self.extra < other.frequency + other.extra
    }

    #[inline]
    pub fn is_closed(self) -> bool {
        self.extra >= LAST_RESORT
    }
}

/// Where the code for an edge goes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum EdgePosition {
    /// The start of the successor, which has no other predecessor.
    Head,
    /// The end of the predecessor, which has no other successor.
    Tail,
    NewBlock,
    Nowhere,
}

/// Where code for an edge goes, and what it costs there.
#[derive(Clone, Copy, Debug)]
pub(super) struct EdgeSite {
    pub position: EdgePosition,
    /// The block that takes the code. For a split edge, it is the successor.
    pub block: Block,
    pub cost: InsertionCost,
    /// Whether the edge leaves before the end of its block.
    pub is_early: bool,
}

/// Where code goes on the borders of blocks.
pub(super) struct Borders {
    /// By edge.
    pub sites: Vec<EdgeSite>,
    /// By block: whether its end cannot take the code of each edge that leaves it.
    pub is_fork: Vec<bool>,
}

/// The function, its analyses and the parameters.
pub(super) struct Job<'a> {
    pub function: &'a Function,
    pub code: &'a Code,
    /// The function's machine, with the register limit applied.
    pub machine: &'a Machine,
    pub target: &'static Target,
    pub analyses: &'a Analyses,
    pub points: &'a Points,
    pub liveness: &'a Liveness,
    pub params: &'a Params,
    pub emphasis: Emphasis,
    pub prices: Prices,
    /// The frequencies that the allocator goes by, before its emphasis is applied.
    pub estimates: &'a Frequencies,
    frequencies: Vec<f32>,
    borders: OnceCell<Borders>,
    coldest: OnceCell<f64>,
    sizes: OnceCell<SizeModel>,
    calls: OnceCell<Vec<(Point, f64)>>,
}

impl<'a> Job<'a> {
    pub fn new(function: &'a Function, machine: &'a Machine, analyses: &'a Analyses, params: &'a Params) -> Self {
        let emphasis = Emphasis::new(function, params);
        let is_guess = params.frequency.source == FrequencySource::Probabilities
            && !function.profiled
            && function.stated_frequencies.is_none();
        let predicts =
            params.frequency.predict && is_guess && emphasis.weighs_blocks() && function.cfg.block_count() > 1;
        let estimates = if predicts { analyses.flow.predicted(function) } else { &analyses.flow.frequencies };
        Self {
            function,
            code: &function.code,
            machine,
            target: machine.target(),
            analyses,
            points: &analyses.points,
            liveness: &analyses.liveness,
            params,
            emphasis,
            prices: Prices::new(machine, params, &emphasis),
            estimates,
            frequencies: estimates.relative().iter().map(|&each| emphasis.believed(each)).collect(),
            borders: OnceCell::new(),
            coldest: OnceCell::new(),
            sizes: OnceCell::new(),
            calls: OnceCell::new(),
        }
    }

    /// How often `block` runs for each entry.
    #[inline]
    pub fn frequency(&self, block: Block) -> f32 {
        self.frequencies[block.index()]
    }

    #[inline]
    pub fn frequency_at(&self, point: Point) -> f32 {
        self.frequency(self.points.block_at(point))
    }

    /// The frequency of the coldest block.
    pub fn coldest(&self) -> f64 {
        *self.coldest.get_or_init(|| self.frequencies.iter().fold(1.0, |least, &each| f64::from(each).min(least)))
    }

    /// What the pure instruction `id` costs.
    #[inline]
    pub fn instruction_price(&self, id: InstId) -> InstPrice {
        self.prices.instruction(self.code.insts[id].loads, self.emphasis.short_forms.then(|| self.sizes().shortest(id)))
    }

    /// A seeded factor on the importance of `value`, which is 1 unless `weight.jitter` is set.
    #[inline]
    pub fn jitter(&self, value: Value) -> f32 {
        let params = &self.params.weight;
        if params.jitter == 0.0 {
            return 1.0;
        }
        let share = (FxBuildHasher.hash_one((params.seed, value.0, params.seed)) % 1024) as f32 / 1024.0;
        libm::exp2f(params.jitter as f32 * (2.0 * share - 1.0))
    }

    pub fn sizes(&self) -> &SizeModel {
        self.sizes.get_or_init(|| SizeModel::new(self.function))
    }

    /// The read point of each call, with the summed frequency of the calls before it; then the end, with the total.
    pub fn calls(&self) -> &[(Point, f64)] {
        self.calls.get_or_init(|| {
            let (mut calls, mut sum) = (Vec::new(), 0.0);
            for block in self.function.cfg.blocks() {
                let points = (self.points.block(block).start + 1..).step_by(2);
                for (point, _) in points.zip(self.code.block(block)).filter(|(_, inst)| inst.call.is_some()) {
                    calls.push((point, sum));
                    sum += f64::from(self.frequency(block));
                }
            }
            calls.push((self.points.end(), sum));
            calls
        })
    }

    fn edge_position(&self, id: EdgeId) -> EdgePosition {
        let cfg = &self.function.cfg;
        let edge = cfg.edge(id);
        if cfg.incoming(edge.to).len() == 1 && edge.to != Block::ENTRY {
            EdgePosition::Head
        } else if edge.kind == EdgeKind::Early {
            EdgePosition::Nowhere
        } else if cfg.outgoing(edge.from).len() == 1 && self.ends_without_registers(edge.from) {
            EdgePosition::Tail
        } else if edge.kind == EdgeKind::Splittable {
            EdgePosition::NewBlock
        } else {
            EdgePosition::Nowhere
        }
    }

    #[inline]
    pub fn borders(&self) -> &Borders {
        self.borders.get_or_init(|| {
            let cfg = &self.function.cfg;
            let sites: Vec<_> = (0..cfg.edges().len()).map(|id| self.find_edge_site(EdgeId::new(id))).collect();
            let is_fork = |block| cfg.outgoing(block).any(|id| sites[id.index()].position != EdgePosition::Tail);
            Borders { is_fork: cfg.blocks().map(is_fork).collect(), sites }
        })
    }

    #[inline]
    pub fn edge_site(&self, id: EdgeId) -> EdgeSite {
        self.borders().sites[id.index()]
    }

    fn find_edge_site(&self, id: EdgeId) -> EdgeSite {
        let (edge, position) = (self.function.cfg.edge(id), self.edge_position(id));
        let cost = match position {
            EdgePosition::Head => InsertionCost::at(self.frequency(edge.to)),
            EdgePosition::Tail => InsertionCost::at(self.frequency(edge.from)),
            EdgePosition::NewBlock if self.params.spilling.split_edges => {
                let frequency = self.emphasis.believed(self.estimates.edge_relative(id));
                InsertionCost { frequency, extra: self.params.spilling.jump as f32 * frequency + self.prices.copy.size }
            }
            EdgePosition::NewBlock => InsertionCost { frequency: 0.0, extra: LAST_RESORT },
            EdgePosition::Nowhere => InsertionCost::CLOSED,
        };
        let block = if position == EdgePosition::Tail { edge.from } else { edge.to };
        EdgeSite { position, block, cost, is_early: edge.kind == EdgeKind::Early }
    }

    /// The last gap of `block` at which `value` can change its place: before an early exit that it takes.
    #[inline]
    pub fn last_gap(&self, block: Block, value: Value) -> Point {
        let span = self.points.block(block);
        span.early_exit.map_or(span.last_gap, |exit| self.gap_before_exit(block, value, exit))
    }

    #[cold]
    fn gap_before_exit(&self, block: Block, value: Value, exit: Point) -> Point {
        let (cfg, span) = (&self.function.cfg, self.points.block(block));
        let mut early = cfg.outgoing(block).map(|id| cfg.edge(id)).filter(|edge| edge.kind == EdgeKind::Early);
        let taken = early.any(|edge| self.liveness.is_live(value, self.points.block(edge.to).start));
        if taken { self.points.gap_before(exit) } else { span.last_gap }
    }

    fn ends_without_registers(&self, block: Block) -> bool {
        let mut terminators = self.code.block(block).iter().rev().take_while(|inst| inst.is(InstFlags::TERMINATOR));
        terminators.all(|inst| inst.operands.is_empty() && inst.call.is_none())
    }
}
