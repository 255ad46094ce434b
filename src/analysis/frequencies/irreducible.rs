//! Cycles with several entries, approximated as LLVM does.
//!
//! Each strongly connected component becomes one region. Its headers are its entries and enough other
//! members to break every cycle. They start with equal masses, and end with masses in proportion to
//! what came back to them.

use super::mass::{self, FULL, Share};
use super::propagation::{MassNode, NONE, Propagation, Region};

/// A region's members in reverse postorder and the edges between them, by position in that order.
struct Members {
    nodes: Vec<u32>,
    predecessors: Vec<Vec<usize>>,
}

impl Members {
    /// The strongly connected components in topological order, each sorted. This is the second pass of
    /// Kosaraju's algorithm; the reverse postorder stands for the first.
    fn components(&self) -> Vec<Vec<usize>> {
        let mut taken = vec![false; self.nodes.len()];
        let mut components = Vec::new();
        for root in 0..self.nodes.len() {
            let (mut component, mut pending) = (Vec::new(), vec![root]);
            while let Some(member) = pending.pop() {
                if !std::mem::replace(&mut taken[member], true) {
                    component.push(member);
                    pending.extend(&self.predecessors[member]);
                }
            }
            component.sort_unstable();
            components.extend((!component.is_empty()).then_some(component));
        }
        components
    }

    /// The nodes of `component`: its headers, and the others.
    fn split_headers(&self, component: &[usize]) -> (Vec<u32>, Vec<u32>) {
        let inside = |member: &usize| component.binary_search(member).is_ok();
        let entries: Vec<usize> =
            component.iter().copied().filter(|&member| !self.predecessors[member].iter().all(inside)).collect();
        let is_entry = |member: usize| entries.binary_search(&member).is_ok();
        let (mut headers, mut others) = (Vec::new(), Vec::new());
        for &member in component {
            let closes_cycle = self.predecessors[member].iter().any(|&from| from > member && !is_entry(from));
            if is_entry(member) || closes_cycle { &mut headers } else { &mut others }.push(self.nodes[member]);
        }
        (headers, others)
    }
}

impl Propagation<'_> {
    /// Replaces each cycle among the members of `region` by a solved region, and clears the members' masses.
    pub fn collapse_cycles(&mut self, region: u32) {
        let members = self.members(region);
        self.region(region).first_member = NONE;
        for component in members.components().iter().rev() {
            let member = match component[..] {
                [only] => members.nodes[only],
                _ => self.add_region(&members, component),
            };
            self.prepend(region, member);
        }
    }

    fn members(&mut self, region: u32) -> Members {
        let mut nodes = Vec::new();
        let mut member = self.region(region).first_member;
        while let Some(node) = self.nodes.get_mut(member as usize) {
            (node.mass, node.returned) = (0, 0);
            nodes.push(member);
            member = node.next;
        }
        let ranks: Vec<u32> = nodes.iter().map(|&member| self.nodes[member as usize].rank).collect();
        let mut predecessors = vec![Vec::new(); nodes.len()];
        for (from, &member) in nodes.iter().enumerate() {
            self.gather_shares(member);
            for share in &self.shares {
                let target = &self.nodes[share.target as usize];
                if target.owner == region && !target.is_header {
                    predecessors[ranks.partition_point(|&rank| rank < target.rank)].push(from);
                }
            }
        }
        Members { nodes, predecessors }
    }

    fn add_region(&mut self, members: &Members, component: &[usize]) -> u32 {
        let (region, rank) = (self.nodes.len() as u32, self.node(members.nodes[component[0]]).rank);
        self.nodes.push(MassNode { rank, ..MassNode::DETACHED });
        self.regions.push(Region::EMPTY);
        let (headers, others) = members.split_headers(component);
        headers.iter().chain(&others).rev().for_each(|&member| self.prepend(region, member));
        headers.iter().for_each(|&header| self.node(header).is_header = true);
        self.weigh_headers(&headers, |_| 1);
        let solved = self.flow_through(region);
        assert!(solved, "the headers break every cycle");
        self.weigh_headers(&headers, |header| header.returned);
        region
    }

    /// Divides the full mass among the headers that have any weight.
    fn weigh_headers(&mut self, headers: &[u32], weight: fn(&MassNode) -> u64) {
        self.shares.clear();
        for &target in headers {
            let node = &self.nodes[target as usize];
            if weight(node) > 0 {
                self.shares.push(Share { target, rank: node.rank, amount: weight(node), loops_left: 0 });
            }
        }
        mass::divide(FULL, &mut self.shares);
        for share in &self.shares {
            self.nodes[share.target as usize].mass = share.amount;
        }
    }
}
