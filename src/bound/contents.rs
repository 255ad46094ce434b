//! Numbers what the names hold, so that values which copies make equal count once.
//!
//! This is SSA form without copies. Each result of an instruction is a *content*. Where paths join, names that agree
//! on every path share one content, which is new if the paths bring different ones. Paths round loops are assumed to
//! agree until a pass shows that they do not.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::liveness::{Kind, Liveness, early_exit};
use super::pools::{PoolId, Pools};
use crate::ir::{Block, EdgeKind, Function, InstId, Operand, Place, Value};
use crate::target::Units;
use crate::union_find::UnionFind;

/// A number for what some names hold.
pub(super) type Content = u32;

/// What an undefined name holds. It needs no register.
pub(super) const UNDEFINED: Content = 0;

/// The numbering takes about two passes more than loops are deep.
const MOST_PASSES: usize = 64;

/// An instruction that is needed, and is not a plain copy.
pub(super) struct Operation {
    pub inst: InstId,
    /// Undefined inputs are left out.
    pub reads: SmallVec<[(Content, Operand); 3]>,
    pub writes: SmallVec<[Content; 2]>,
}

pub(super) struct Contents {
    /// Per block, its operations in order.
    pub operations: Vec<Vec<Operation>>,
    /// Per block, what each of its live names holds on entry.
    pub entering: Vec<Vec<Content>>,
    /// Per edge, what those names hold before it. `None` if it is unreachable.
    pub passing: Vec<Option<Vec<Content>>>,
    /// Per content, the pool that it counts in while it is in a register.
    pub pools: Vec<Option<PoolId>>,
}

impl Contents {
    /// `None` if the numbering does not settle.
    pub fn new(function: &Function, order: &[Block], liveness: &Liveness, pools: &Pools) -> Option<Self> {
        let mut next = UNDEFINED + 1;
        let mut reserve = |count: usize| {
            next += count as Content;
            next - count as Content
        };
        let first_results = liveness.steps.iter().map(|step| reserve(step.writes.len())).collect();
        let first_joins = liveness.live_ins.iter().map(|names| reserve(names.len())).collect();
        let held = vec![UNDEFINED; liveness.name_count];
        let mut numbering = Numbering { function, liveness, first_results, first_joins, held };
        let mut contents = Self {
            operations: function.cfg.blocks().map(|_| Vec::new()).collect(),
            entering: vec![Vec::new(); function.cfg.block_count()],
            passing: vec![None; function.cfg.edges().len()],
            pools: vec![None; next as usize],
        };
        let mut visited = vec![false; function.cfg.block_count()];
        (0..MOST_PASSES).find(|_| {
            let mut is_settled = true;
            for &block in order {
                let entering = numbering.join(block, &contents);
                if !std::mem::replace(&mut visited[block.index()], true) || entering != contents.entering[block.index()]
                {
                    contents.entering[block.index()] = entering;
                    numbering.cross(block, &mut contents, |_, _| {});
                    is_settled = false;
                }
            }
            is_settled
        })?;
        numbering.assign_pools(order, pools, &mut contents);
        Some(contents)
    }

    /// What the edges into `block` bring, paired with what it is called inside.
    pub fn arrivals<'a>(&'a self, function: &'a Function, block: Block) -> impl Iterator<Item = (Content, Content)> {
        let edges = function.cfg.incoming(block).iter().filter_map(|edge| self.passing[edge.index()].as_ref());
        edges.flat_map(move |passing| passing.iter().copied().zip(self.entering[block.index()].iter().copied()))
    }
}

struct Numbering<'a> {
    function: &'a Function,
    liveness: &'a Liveness,
    /// Per instruction and per block, the first of the numbers kept for its results or its live names.
    first_results: Vec<Content>,
    first_joins: Vec<Content>,
    /// Per name.
    held: Vec<Content>,
}

impl Numbering<'_> {
    /// What the live names hold on entry to `block`, going by the edges numbered so far.
    fn join(&self, block: Block, contents: &Contents) -> Vec<Content> {
        let (names, first) = (&self.liveness.live_ins[block.index()], self.first_joins[block.index()]);
        if block == Block::ENTRY {
            let arguments = self.function.live_ins[block.index()];
            let is_argument = |name| self.unit_of(name).is_some_and(|unit| arguments.overlaps(unit));
            return (first..).zip(names).map(|(new, &name)| if is_argument(name) { new } else { UNDEFINED }).collect();
        }
        let edges = self.function.cfg.incoming(block).iter();
        let paths: Vec<&Vec<Content>> = edges.filter_map(|edge| contents.passing[edge.index()].as_ref()).collect();
        let mut joined = FxHashMap::<SmallVec<[Content; 4]>, Content>::default();
        let content = |index: usize| {
            if paths.iter().all(|path| path[index] == paths[0][index]) {
                return paths[0][index];
            }
            *joined.entry(paths.iter().map(|path| path[index]).collect()).or_insert(first + index as Content)
        };
        (0..names.len()).map(content).collect()
    }

    fn unit_of(&self, name: u32) -> Option<Units> {
        (name as usize).checked_sub(self.function.values.len()).map(Units::single)
    }

    /// Numbers the operations of `block` and the edges out of it. `visit` sees what each instruction has just written.
    fn cross(&mut self, block: Block, contents: &mut Contents, mut visit: impl FnMut(InstId, &[Content])) {
        let (function, liveness) = (self.function, self.liveness);
        for (&name, &content) in liveness.live_ins[block.index()].iter().zip(&contents.entering[block.index()]) {
            self.held[name as usize] = content;
        }
        let early_exit = early_exit(function, block);
        let mut leave = |held: &[Content], early: bool| {
            for id in function.cfg.outgoing(block) {
                let edge = function.cfg.edge(id);
                if (edge.kind == EdgeKind::Early && early_exit.is_some()) == early {
                    let names = liveness.live_ins[edge.to.index()].iter();
                    contents.passing[id.index()] = Some(names.map(|&name| held[name as usize]).collect());
                }
            }
        };
        let mut operations = Vec::new();
        for inst in function.code.ids(block) {
            let step = &liveness.steps[inst.index()];
            let inputs = step.reads.iter().map(|&(name, operand)| (self.held[name as usize], operand));
            let reads: SmallVec<[_; 3]> = inputs.filter(|&(content, _)| content != UNDEFINED).collect();
            let result = |index: usize| match step.kind {
                _ if step.is_dead => UNDEFINED,
                Kind::Copy => reads.first().map_or(UNDEFINED, |&(content, _)| content),
                _ => self.first_results[inst.index()] + index as Content,
            };
            let writes: SmallVec<[_; 2]> = (0..step.writes.len()).map(result).collect();
            step.undefines.iter().for_each(|&name| self.held[name as usize] = UNDEFINED);
            step.writes.iter().zip(&writes).for_each(|(&(name, _), &content)| self.held[name as usize] = content);
            visit(inst, &writes);
            if !step.is_dead && matches!(step.kind, Kind::Compute | Kind::IrregularCopy) {
                operations.push(Operation { inst, reads, writes });
            }
            if Some(inst) == early_exit {
                leave(&self.held, true);
            }
        }
        leave(&self.held, false);
        contents.operations[block.index()] = operations;
    }

    /// A content counts in a pool only if all the names that hold it do. One that an irregular copy touches may live in
    /// a lane of another value, or in a register without a marker, so neither it nor what it joins is counted.
    fn assign_pools(&mut self, order: &[Block], pools: &Pools, contents: &mut Contents) {
        let (function, liveness) = (self.function, self.liveness);
        let mut found: Vec<Option<Option<PoolId>>> = vec![None; contents.pools.len()];
        let mut note = |content: Content, pool: Option<PoolId>| {
            let known = found[content as usize].get_or_insert(pool);
            *known = known.filter(|_| *known == pool);
        };
        let mut joined = UnionFind::default();
        joined.reset(contents.pools.len());
        for &block in order {
            for (&name, &content) in liveness.live_ins[block.index()].iter().zip(&contents.entering[block.index()]) {
                let of_value = || pools.of(function, Place::Value(Value(name)));
                note(content, self.unit_of(name).map_or_else(of_value, |unit| pools.with_marker(unit)));
            }
            self.cross(block, contents, |inst, writes| {
                for (&(_, place), &content) in liveness.steps[inst.index()].writes.iter().zip(writes) {
                    note(content, pools.of(function, place));
                }
            });
            for (before, after) in contents.arrivals(function, block).filter(|&(before, _)| before != UNDEFINED) {
                joined.unite(before, after);
            }
            let is_irregular = |each: &&Operation| liveness.steps[each.inst.index()].kind == Kind::IrregularCopy;
            for copy in contents.operations[block.index()].iter().filter(is_irregular) {
                for &content in copy.reads.iter().map(|(content, _)| content).chain(&copy.writes) {
                    joined.unite(content, UNDEFINED);
                }
            }
        }
        for (content, pool) in (0..).zip(found) {
            contents.pools[content as usize] = pool.flatten().filter(|_| joined.find(content) != UNDEFINED);
        }
    }
}
