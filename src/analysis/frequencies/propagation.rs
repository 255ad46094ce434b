//! Block frequencies from branch probabilities, with the same results as LLVM's.
//!
//! Inner loops are solved first. A unit of mass starts at the header and flows forward in reverse
//! postorder. If a fraction `r` returns, the loop turns `1 / (1 - r)` times per entry. From then on
//! the loop is a single node of the region around it, whose edges are its exits. A block's frequency
//! is its mass times the masses and turns of all the regions around it.

use super::mass::{self, FULL, Mass, Scale, Share};
use crate::analysis::{Loop, Loops};
use crate::index::Span;
use crate::ir::{Block, Cfg};

pub(super) const NONE: u32 = u32::MAX;

/// How often a loop without an exit is taken to turn.
const ENDLESS_TURNS: f64 = 4096.0;

/// A branch out of more loops than this gives its mass to the other exits, which keeps the time linear.
const MOST_LOOPS_LEFT: u32 = 64;

/// A block or a region. Blocks keep their numbers; then come the natural loops, the whole function,
/// and the irreducible regions.
#[derive(Clone, Copy)]
pub(super) struct MassNode {
    /// The region that it is a direct member of.
    pub owner: u32,
    /// The owner's next member: headers first, then in reverse postorder.
    pub next: u32,
    /// The place of its first block in reverse postorder.
    pub rank: u32,
    /// Whether mass that reaches it from within the owner starts another turn.
    pub is_header: bool,
    /// Whether the owner is solved, and so stands for it.
    pub absorbed: bool,
    pub mass: Mass,
    /// For a header, the mass that came back to it.
    pub returned: Mass,
}

impl MassNode {
    pub const DETACHED: Self =
        Self { owner: NONE, next: NONE, rank: 0, is_header: false, absorbed: false, mass: 0, returned: 0 };
}

/// What a region has beyond its node.
#[derive(Clone, Copy)]
pub(super) struct Region {
    pub first_member: u32,
    exits: Span,
    /// Turns per entry once it is solved; turns per call of the function in the end.
    turns: Scale,
    /// The region solved before it.
    previous: u32,
}

impl Region {
    pub const EMPTY: Self = Self { first_member: NONE, exits: Span::new(0, 0), turns: Scale::ONE, previous: NONE };
}

pub(super) struct Propagation<'a> {
    cfg: &'a Cfg,
    pub nodes: Vec<MassNode>,
    pub regions: Vec<Region>,
    exits: Vec<Share>,
    /// The claims on the node in hand.
    pub shares: Vec<Share>,
    last_solved: u32,
}

/// Each block's frequency on an arbitrary scale, or zero if it is unreachable.
pub(super) fn block_frequencies(cfg: &Cfg, order: &[Block], loops: &Loops) -> Vec<f64> {
    let mut propagation = Propagation::new(cfg, order, loops);
    for region in cfg.block_count() as u32..propagation.nodes.len() as u32 {
        while !propagation.solve(region) {
            propagation.collapse_cycles(region);
        }
    }
    propagation.multiply_out(order)
}

impl<'a> Propagation<'a> {
    fn new(cfg: &'a Cfg, order: &[Block], loops: &Loops) -> Self {
        let (blocks, loop_count) = (cfg.block_count(), loops.ids().len());
        let node_of = |id: Option<Loop>| (blocks + id.map_or(loop_count, Loop::index)) as u32;
        let mut this = Self {
            cfg,
            nodes: vec![MassNode::DETACHED; blocks + loop_count + 1],
            regions: vec![Region::EMPTY; loop_count + 1],
            exits: Vec::with_capacity(4 * loop_count),
            shares: Vec::with_capacity(8),
            last_solved: NONE,
        };
        for (rank, &block) in order.iter().enumerate().rev() {
            let innermost = loops.innermost(block);
            this.nodes[block.index()].rank = rank as u32;
            this.prepend(node_of(innermost), block.0);
            if let Some(id) = innermost.filter(|&id| loops.header(id) == block) {
                this.nodes[block.index()].is_header = true;
                this.node(node_of(innermost)).rank = rank as u32;
                this.prepend(node_of(loops.parent(id)), node_of(innermost));
            }
        }
        this
    }

    pub fn node(&mut self, node: u32) -> &mut MassNode {
        &mut self.nodes[node as usize]
    }

    pub fn region(&mut self, node: u32) -> &mut Region {
        &mut self.regions[node as usize - self.cfg.block_count()]
    }

    pub fn prepend(&mut self, region: u32, member: u32) {
        let next = std::mem::replace(&mut self.region(region).first_member, member);
        let node = self.node(member);
        (node.owner, node.next) = (region, next);
    }

    /// A claim for the outermost solved region around `target`.
    pub fn share(&self, mut target: u32, amount: u64, loops_left: u32) -> Share {
        while self.nodes[target as usize].absorbed {
            target = self.nodes[target as usize].owner;
        }
        Share { target, rank: self.nodes[target as usize].rank, amount, loops_left }
    }

    /// Fills `shares` with the edges of a block or the exits of a region.
    pub fn gather_shares(&mut self, node: u32) {
        self.shares.clear();
        if let Some(region) = (node as usize).checked_sub(self.cfg.block_count()) {
            for exit in &self.exits[self.regions[region].exits.range()] {
                self.shares.push(self.share(exit.target, exit.amount, exit.loops_left + 1));
            }
            return;
        }
        let edges = || self.cfg.outgoing(Block(node)).map(|id| self.cfg.edge(id));
        let total = edges().map(|edge| u64::from(edge.weight)).sum();
        for edge in edges() {
            self.shares.push(self.share(edge.to.0, mass::probability(edge.weight.into(), total), 0));
        }
    }

    /// Solves a region with one entry. Fails, leaving its masses in disorder, if it holds an unsolved cycle.
    fn solve(&mut self, region: u32) -> bool {
        let first = self.region(region).first_member;
        self.node(first).mass = FULL;
        self.flow_through(region)
    }

    /// Carries the mass that the region's headers start with through all its members.
    pub fn flow_through(&mut self, region: u32) -> bool {
        let first_exit = self.exits.len();
        let mut member = self.region(region).first_member;
        while member != NONE {
            if !self.pass_on(member) {
                self.exits.truncate(first_exit);
                return false;
            }
            member = self.node(member).next;
        }
        self.drop_far_exits(first_exit);
        self.region(region).exits = Span::new(first_exit, self.exits.len());
        self.absorb_members(region);
        true
    }

    fn pass_on(&mut self, member: u32) -> bool {
        let source = *self.node(member);
        self.gather_shares(member);
        match &mut self.shares[..] {
            [only] => only.amount = source.mass,
            _ => mass::divide(source.mass, &mut self.shares),
        }
        for share in &self.shares {
            let target = &mut self.nodes[share.target as usize];
            if target.owner != source.owner {
                self.exits.push(*share);
            } else if target.is_header {
                target.returned = target.returned.saturating_add(share.amount);
            } else if target.rank > source.rank || source.is_header {
                target.mass = target.mass.saturating_add(share.amount);
            } else {
                return false;
            }
        }
        true
    }

    fn drop_far_exits(&mut self, first_exit: usize) {
        if self.exits[first_exit..].iter().any(|exit| exit.loops_left >= MOST_LOOPS_LEFT) {
            let own = self.exits.split_off(first_exit);
            let heaviest = own.iter().map(|exit| (exit.amount, exit.target)).max();
            let stays =
                |exit: &Share| exit.loops_left < MOST_LOOPS_LEFT || Some((exit.amount, exit.target)) == heaviest;
            self.exits.extend(own.into_iter().filter(stays));
        }
    }

    fn absorb_members(&mut self, region: u32) {
        let mut leaving = FULL;
        let mut member = self.region(region).first_member;
        while let Some(node) = self.nodes.get_mut(member as usize) {
            node.absorbed = true;
            leaving = leaving.saturating_sub(node.returned);
            member = node.next;
        }
        let turns = if leaving == 0 { ENDLESS_TURNS } else { 1.0 / mass::fraction(leaving) };
        self.region(region).turns = Scale::ONE.times(turns);
        self.region(region).previous = std::mem::replace(&mut self.last_solved, region);
    }

    fn multiply_out(mut self, order: &[Block]) -> Vec<f64> {
        let mut greatest_exponent = 0;
        let whole_function = self.last_solved;
        let mut region = self.region(whole_function).previous;
        while region != NONE {
            let (MassNode { owner, mass, .. }, Region { turns, previous, .. }) =
                (*self.node(region), *self.region(region));
            let turns = self.region(owner).turns.times(mass::fraction(mass) * turns.below(0));
            self.region(region).turns = turns;
            greatest_exponent = greatest_exponent.max(turns.exponent);
            region = previous;
        }
        let mut frequencies = vec![0.0; self.cfg.block_count()];
        for block in order {
            let MassNode { owner, mass, .. } = *self.node(block.0);
            frequencies[block.index()] = mass::fraction(mass) * self.region(owner).turns.below(greatest_exponent);
        }
        frequencies
    }
}
