//! Better guesses at branches than the input's, for functions without a profile.
//!
//! LLVM's static probabilities are even for most branches, and take every loop to turn 32 times. In measured runs,
//! the side of a branch that cannot avoid calls is taken much less often, the side with more work left is taken more
//! often, and small loops are short. The constants below were fitted to the block counts of the tuning programs.

use crate::analysis::Loops;
use crate::ir::{Block, Cfg, Edge, Function};

/// The odds of a successor fall with this power of the calls that it cannot avoid.
const CALLS: f32 = 1.8;
/// They rise with this power of the instructions that it cannot avoid.
const WORK: f32 = 0.8;
/// The input's odds of staying in a loop, and its strong odds, are raised to this power.
const EXTREME_TRUST: f32 = 0.5;
/// Its other odds are raised to this one.
const TRUST: f32 = 0.8;
/// The odds of each exit from a loop fall with this power of the blocks that the loop has, inner loops aside.
const LOOP_SIZE: f32 = 0.75;
/// The logarithm of the factor on those odds in a loop of one block.
const SMALLEST_LOOP_EXIT: f32 = 0.8;
/// Odds above these come from `__builtin_expect`, unreachable code or the like, and are only softened.
const STRONG_ODDS: u32 = 50;

/// The least that any path does from the start of a block to a return or the next turn of a loop.
#[derive(Clone, Copy, Default)]
struct Ahead {
    calls: u32,
    instructions: u32,
}

/// The graph of `function` with predicted weights. `order` is a reverse postorder.
pub(super) fn reweighted(function: &Function, order: &[Block], loops: &Loops) -> Cfg {
    let cfg = &function.cfg;
    // A block that is not visited yet lies behind a back edge, and counts as nothing.
    let mut ahead = vec![Ahead::default(); cfg.block_count()];
    let mut weights: Vec<u32> = cfg.edges().iter().map(|edge| edge.weight).collect();
    let mut scores = Vec::new();
    let mut loop_sizes = vec![0.0f32; loops.ids().len()];
    order.iter().filter_map(|&block| loops.innermost(block)).for_each(|id| loop_sizes[id.index()] += 1.0);
    for &block in order.iter().rev() {
        let Some(first) = cfg.outgoing(block).next().map(|id| id.index()) else {
            ahead[block.index()] = own_work(function, block);
            continue;
        };
        let edges = &cfg.edges()[first..first + cfg.outgoing(block).len()];
        if edges.len() > 1 {
            score(edges, &ahead, loops, &mut scores);
            if let Some(id) = loops.innermost(block) {
                let exits = edges.iter().zip(&mut scores).filter(|(edge, _)| !loops.contains(id, edge.to));
                exits.for_each(|(_, score)| {
                    *score += SMALLEST_LOOP_EXIT - LOOP_SIZE * libm::log2f(loop_sizes[id.index()])
                });
            }
            let best = scores.iter().copied().fold(f32::MIN, f32::max);
            for (weight, score) in weights[first..].iter_mut().zip(&scores) {
                *weight = ((libm::exp2f(score - best) * (1 << 24) as f32) as u32).max(1);
            }
        }
        let least = |part: fn(&Ahead) -> u32| edges.iter().map(|edge| part(&ahead[edge.to.index()])).min().unwrap_or(0);
        let own = own_work(function, block);
        ahead[block.index()] = Ahead {
            calls: own.calls + least(|next| next.calls),
            instructions: own.instructions + least(|next| next.instructions),
        };
    }
    cfg.with_weights(&weights)
}

fn own_work(function: &Function, block: Block) -> Ahead {
    let insts = function.code.block(block);
    let calls = insts.iter().filter(|inst| inst.call.is_some()).count();
    Ahead { calls: calls as u32, instructions: insts.len() as u32 }
}

/// The logarithm of the odds of each of a block's `edges`.
fn score(edges: &[Edge], ahead: &[Ahead], loops: &Loops, scores: &mut Vec<f32>) {
    let weights = edges.iter().map(|edge| edge.weight);
    let is_strong =
        edges.len() == 2 && weights.clone().max() > weights.min().map(|least| least.saturating_mul(STRONG_ODDS));
    let is_exit = edges.len() == 2 && loops.is_exiting(edges[0].from);
    scores.clear();
    scores.extend(edges.iter().map(|edge| {
        let (stated, Ahead { calls, instructions }) = (libm::log2f(edge.weight as f32 + 1.0), ahead[edge.to.index()]);
        if is_strong || is_exit {
            EXTREME_TRUST * stated
        } else {
            TRUST * stated - CALLS * libm::log2f(1.0 + calls as f32) + WORK * libm::log2f(4.0 + instructions as f32)
        }
    }));
}
