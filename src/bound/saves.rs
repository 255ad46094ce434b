//! The choices about callee-saved registers: how many of each pool to save, and in which block.
//!
//! Shrink-wrapping puts the saves in one block outside all loops, which dominates every use of the frame. Saved
//! registers raise the limits of the blocks that it dominates. Where they are restored is left out.

use super::pools::{Pools, count};
use super::problem::Limit;
use crate::analysis::FlowAnalysis;
use crate::cost::Weights;
use crate::ir::{Block, Function, Inst, InstFlags};
use crate::target::OpcodeFlags;

/// A block in which registers may be saved.
#[derive(Clone, Debug)]
pub(super) struct SaveSite {
    /// The nearest site that dominates it, which comes earlier in the list.
    pub parent: Option<usize>,
    /// What saving one register there costs.
    pub price: f64,
}

/// What saving can do for one pool.
#[derive(Clone, Copy, Debug)]
pub(super) struct Savable {
    /// The most registers that can be saved.
    pub registers: u32,
    /// How much each raises a limit.
    pub gain: u32,
}

#[derive(Default)]
pub(super) struct Saves {
    /// The first is the entry.
    pub sites: Vec<SaveSite>,
    /// Per block, the nearest site that dominates it.
    pub site_of: Vec<usize>,
    /// Per pool.
    pub savable: Vec<Savable>,
}

impl Saves {
    pub fn new(function: &Function, flow: &FlowAnalysis, weights: &Weights, pools: &Pools, limits: &[Limit]) -> Self {
        let (cfg, dominators) = (&function.cfg, &flow.dominators);
        let is_call = |inst: &Inst| function.machine.target().opcode(inst.opcode).is(OpcodeFlags::CALL);
        let needs_frame = |inst: &Inst| {
            inst.is(InstFlags::STACK_OBJECT) && !inst.is(InstFlags::PURE | InstFlags::COPY)
                || is_call(inst) && !inst.is(InstFlags::TERMINATOR)
        };
        // Per block, how many of the blocks that it dominates need the frame, and whether any has a limit.
        let (mut framed, mut is_limited) = (vec![0; cfg.block_count()], vec![false; cfg.block_count()]);
        limits.iter().for_each(|limit| is_limited[limit.block.index()] |= limit.raised_by.is_some());
        for &block in flow.order.iter().rev() {
            framed[block.index()] += usize::from(function.code.block(block).iter().any(needs_frame));
            if let Some(parent) = dominators.parent(block) {
                framed[parent.index()] += framed[block.index()];
                is_limited[parent.index()] |= is_limited[block.index()];
            }
        }

        let mut sites = vec![SaveSite { parent: None, price: weights.callee_save }];
        let mut site_of = vec![0; cfg.block_count()];
        for &block in flow.order.iter().filter(|_| function.machine.shrink_wraps()) {
            let Some(parent) = dominators.parent(block).map(|parent| site_of[parent.index()]) else { continue };
            // The saves may also stand in a new block on the edge that enters this one, such as a loop's header.
            let entering =
                cfg.incoming(block).iter().filter(|&&edge| !dominators.dominates(block, cfg.edge(edge).from));
            let entries: f64 = entering.map(|&edge| flow.frequencies.edge_relative(edge)).sum();
            let price = weights.callee_save * entries.min(flow.frequencies.relative()[block.index()]);
            let is_header = flow.loops.innermost(block).is_some_and(|id| flow.loops.header(id) == block);
            let is_possible = flow.loops.depth(block) == u32::from(is_header)
                && framed[block.index()] == framed[Block::ENTRY.index()];
            site_of[block.index()] = parent;
            if is_possible && is_limited[block.index()] && price < sites[parent].price {
                site_of[block.index()] = sites.len();
                sites.push(SaveSite { parent: Some(parent), price });
            }
        }
        let savable = (0..).zip(&pools.all).map(|(id, pool)| {
            let is_useful = limits.iter().any(|limit| limit.raised_by == Some(id));
            let gain = pool.markers_per_save;
            Savable { registers: if is_useful { count(pool.saved).div_ceil(gain) } else { 0 }, gain }
        });
        Self { sites, site_of, savable: savable.collect() }
    }

    /// Per site, whether `site` dominates it.
    pub fn covered_by(&self, site: usize) -> Vec<bool> {
        let mut covered = Vec::with_capacity(self.sites.len());
        for (index, each) in self.sites.iter().enumerate() {
            covered.push(index == site || each.parent.is_some_and(|parent| covered[parent]));
        }
        covered
    }

    /// Every way to choose a number of registers for each pool.
    pub fn counts(&self) -> Vec<Vec<u32>> {
        self.savable.iter().fold(vec![Vec::new()], |shorter, pool| {
            let extend = |counts: &Vec<u32>| {
                (0..=pool.registers).map(|count| [&counts[..], &[count]].concat()).collect::<Vec<_>>()
            };
            shorter.iter().flat_map(extend).collect()
        })
    }
}
