//! Turns who is in a register when, within one block, into limits.

use std::ops::Range;

use super::Facts;
use crate::bound::contents::{Content, Operation};
use crate::bound::pools::{PoolId, count};
use crate::bound::problem::{Bit, Limit, Load, ONE, Problem};
use crate::bound::rebuilds::Gap;
use crate::ir::Block;
use crate::target::Units;

/// Each operation has three points: it reads, it may call, and it writes.
pub(super) type Point = usize;

/// The read point of the operation after `gap`.
pub(super) fn read_point(gap: Gap) -> Point {
    3 * gap as Point
}

pub(super) fn write_point(gap: Gap) -> Point {
    read_point(gap) + 2
}

/// Some points at which `content` holds a register if `bit` is 1.
pub(super) struct Stay {
    pub content: Content,
    pub bit: Bit,
    pub points: Range<Point>,
}

/// Adds a limit for each point of `block` at which the registers of `pool` could run out.
pub(super) fn add_limits(facts: Facts, block: Block, pool: PoolId, stays: &[Stay], problem: &mut Problem) {
    let operations = &facts.contents.operations[block.index()];
    let is_in_pool = |content: Content| facts.contents.pools[content as usize] == Some(pool);
    let stays = || stays.iter().filter(|stay| is_in_pool(stay.content));
    let count_at_each_point = |certain_only: bool| {
        let mut counts = vec![0; read_point(operations.len() as Gap) + 1];
        for stay in stays().filter(|stay| stay.bit == ONE || !certain_only) {
            counts[stay.points.start] += 1;
            counts[stay.points.end] -= 1;
        }
        (1..counts.len()).for_each(|point| counts[point] += counts[point - 1]);
        counts
    };
    let (possible, certain): (Vec<i32>, _) = (count_at_each_point(false), count_at_each_point(true));

    let registers = &facts.pools.all[usize::from(pool)];
    let mut limits_before = Vec::with_capacity(possible.len());
    for (gap, Operation { inst, reads, writes }) in (0..).zip(operations) {
        let (read, write) = (read_point(gap), write_point(gap));
        let has_reads = reads.iter().any(|&(content, _)| is_in_pool(content));
        // A result that takes the register of a dying input adds nothing to the limit of the read.
        let is_implied = has_reads && possible[write] <= possible[read] && certain[write] <= certain[read];
        let has_writes = writes.iter().any(|&content| is_in_pool(content)) && !is_implied;
        let call = facts.function.code.insts[*inst].call.map(|call| facts.function.calls[call].clobbers);
        let lost_at_points = [has_reads.then_some(Units::NONE), call, has_writes.then_some(Units::NONE)];
        for (point, lost) in (read..).zip(lost_at_points) {
            limits_before.push(problem.limits.len());
            let Some(kept) = lost.map(|lost| !lost) else { continue };
            let free = count(registers.free & kept) as i32;
            if possible[point] > free {
                let raised_by = registers.saved.overlaps(kept).then_some(pool);
                problem.limits.push(Limit { block, capacity: free - certain[point], raised_by });
            }
        }
    }
    limits_before.push(problem.limits.len());
    for stay in stays().filter(|stay| stay.bit != ONE) {
        let limits = limits_before[stay.points.start]..limits_before[stay.points.end];
        if !limits.is_empty() {
            problem.loads.push(Load { bit: stay.bit, weight: 1, limits });
        }
    }
}
