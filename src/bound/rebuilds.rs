//! Where a content can be computed again, and for how much.
//!
//! The result of a pure instruction can be rebuilt wherever each of its inputs is live or can itself be rebuilt.
//! Positions in a block are *gaps*: gap `n` lies before its operation `n`, and the last one at its end.

use rustc_hash::{FxHashMap, FxHashSet};

use super::contents::{Content, Contents, Operation, UNDEFINED};
use crate::cost::Weights;
use crate::ir::{Block, Function, Inst, InstFlags};

/// A position in a block. -1 is before all of them.
pub(super) type Gap = i32;

/// Deeper chains are taken to be possible and free, which can only lower the bound.
const DEEPEST_CHAIN: u32 = 32;

/// What executing `inst` once costs.
pub(super) fn price_of(inst: &Inst, weights: &Weights) -> f64 {
    weights.instruction + weights.load * f64::from(inst.loads)
}

pub(super) struct Rebuilds<'a> {
    function: &'a Function,
    weights: &'a Weights,
    /// Per content, the pure operation that gives it on every path on which it is defined.
    recipes: Vec<Option<&'a Operation>>,
    /// Per content, how many operations and joins read it.
    readers: Vec<u32>,
    /// In the current block, the last gap at which each content is live, and at which it can be rebuilt.
    live_until: FxHashMap<Content, Gap>,
    possible_until: FxHashMap<Content, Gap>,
    /// See [`Self::is_prepaid`].
    prepaid: FxHashSet<Content>,
}

impl<'a> Rebuilds<'a> {
    pub fn new(function: &'a Function, order: &[Block], contents: &'a Contents, weights: &'a Weights) -> Self {
        let (mut recipes, mut readers) = (vec![None; contents.pools.len()], vec![0; contents.pools.len()]);
        for operation in contents.operations.iter().flatten() {
            operation.reads.iter().for_each(|&(content, _)| readers[content as usize] += 1);
            if let Some(&result) =
                operation.writes.first().filter(|_| function.code.insts[operation.inst].is(InstFlags::PURE))
            {
                recipes[result as usize] = Some(operation);
            }
        }
        let arrivals = order.iter().flat_map(|&block| contents.arrivals(function, block));
        let joins: Vec<_> = arrivals.filter(|&(before, after)| before != UNDEFINED && before != after).collect();
        joins.iter().for_each(|&(before, _)| readers[before as usize] += 1);
        for (joined, source) in sole_sources(&joins) {
            recipes[joined as usize] = recipes[source as usize];
        }
        let (live_until, possible_until, prepaid) = Default::default();
        Self { function, weights, recipes, readers, live_until, possible_until, prepaid }
    }

    /// Turns to a block with `operations`, at whose end `live_out` are live.
    pub fn enter(&mut self, operations: &[Operation], live_out: impl Iterator<Item = Content>) {
        self.live_until.clear();
        self.possible_until.clear();
        for (gap, operation) in (0..).zip(operations) {
            self.live_until.extend(operation.reads.iter().map(|&(content, _)| (content, gap)));
        }
        self.live_until.extend(live_out.map(|content| (content, operations.len() as Gap)));

        self.prepaid.clear();
        let (mut certainly_read, mut needed) = (FxHashSet::default(), FxHashSet::default());
        for (gap, operation) in (0..operations.len() as Gap).zip(operations).rev() {
            let inputs = operation.reads.iter().map(|&(content, _)| content);
            match self.deletable_result(operation, gap) {
                None => certainly_read.extend(inputs),
                Some(result) if certainly_read.contains(&result) => needed.extend(inputs),
                Some(result) if needed.contains(&result) => {
                    needed.extend(inputs);
                    if !self.function.code.insts[operation.inst].is(InstFlags::FOLDABLE_LOAD) {
                        self.prepaid.insert(result);
                    }
                }
                Some(_) => {}
            }
        }
    }

    /// The result of the operation after `gap`, if it could be left out there and be built later.
    pub fn deletable_result(&mut self, operation: &Operation, gap: Gap) -> Option<Content> {
        operation.writes.first().copied().filter(|&result| self.last_gap(result) > gap)
    }

    /// Whether the block that defines `content` must compute it, but only as the input of deletable operations.
    ///
    /// The model lets those be rebuilt without it, and would then credit an instruction that no allocation can save.
    /// Such a content earns no credit, and in return is rebuilt for nothing within the block.
    pub fn is_prepaid(&self, content: Content) -> bool {
        self.prepaid.contains(&content)
    }

    /// The last gap of the block at which `content` can be rebuilt.
    pub fn last_gap(&mut self, content: Content) -> Gap {
        self.last_gap_within(content, DEEPEST_CHAIN)
    }

    /// The least that rebuilding `content` costs at `gap` or later.
    pub fn price(&self, content: Content, gap: Gap) -> f64 {
        self.price_within(content, gap, DEEPEST_CHAIN)
    }

    fn last_live_gap(&self, content: Content) -> Gap {
        self.live_until.get(&content).copied().unwrap_or(-1)
    }

    fn last_gap_within(&mut self, content: Content, depth: u32) -> Gap {
        let Some(recipe) = self.recipes[content as usize] else { return -1 };
        if let Some(&known) = self.possible_until.get(&content) {
            return known;
        }
        let mut last = Gap::MAX;
        for &(input, _) in recipe.reads.iter().filter(|_| depth > 0) {
            last = last.min(self.last_live_gap(input).max(self.last_gap_within(input, depth - 1)));
        }
        self.possible_until.insert(content, last);
        last
    }

    /// A dead input that several operations read may be rebuilt once for all of them, so it is left out.
    fn price_within(&self, content: Content, gap: Gap, depth: u32) -> f64 {
        let recipe = self.recipes[content as usize].filter(|_| depth > 0 && !self.is_prepaid(content));
        recipe.map_or(0.0, |recipe| {
            let inputs = recipe.reads.iter().map(|&(input, _)| input);
            let own_chain =
                inputs.filter(|&input| self.last_live_gap(input) < gap && self.readers[input as usize] == 1);
            let chain: f64 = own_chain.map(|input| self.price_within(input, gap, depth - 1)).sum();
            price_of(&self.function.code.insts[recipe.inst], self.weights) + chain
        })
    }
}

/// The joined contents that come from a single definition, and are undefined on their other paths.
fn sole_sources(joins: &[(Content, Content)]) -> impl Iterator<Item = (Content, Content)> {
    let mut onward = FxHashMap::<Content, Vec<Content>>::default();
    joins.iter().for_each(|&(before, after)| onward.entry(before).or_default().push(after));
    let joined: FxHashSet<Content> = joins.iter().map(|&(_, after)| after).collect();
    let definitions = onward.keys().filter(|content| !joined.contains(content));
    let mut pending: Vec<(Content, Option<Content>)> = definitions.map(|&content| (content, Some(content))).collect();
    // `None` stands for several sources.
    let mut sources = FxHashMap::<Content, Option<Content>>::default();
    while let Some((before, source)) = pending.pop() {
        for &after in onward.get(&before).into_iter().flatten() {
            let known = sources.get(&after).copied();
            let merged = source.filter(|_| known.is_none_or(|known| known == source));
            if sources.insert(after, merged) != Some(merged) {
                pending.push((after, merged));
            }
        }
    }
    sources.into_iter().filter_map(|(joined, source)| Some((joined, source?)))
}
