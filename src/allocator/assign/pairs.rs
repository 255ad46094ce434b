//! Instructions that load or store two values at once if their registers are the halves of a pair.

use super::ranges::RangeId;
use super::snapshot::Snapshot;
use crate::allocator::registers::Colour;
use crate::analysis::UseId;

/// The range at the other operand of a paired instruction.
#[derive(Clone, Copy)]
pub(super) struct Mate {
    pub range: RangeId,
    /// 0 if that range is the lower half, and 1 if it is the upper.
    half: usize,
}

/// The mates of `id`, in the order of its instructions.
pub(super) fn mates<'a>(now: &'a Snapshot, id: RangeId) -> impl Iterator<Item = Mate> + 'a {
    let job = now.job;
    let uses = (!now.superclass(id).pairs.is_empty()).then(|| now.ranges.uses_of(job, id));
    uses.into_iter().flatten().filter_map(move |used| {
        let inst = &job.code.insts[used.inst];
        let positions = job.target.opcode(inst.opcode).pair?;
        let range_at = |position| {
            let at = inst.operands.range().find(|&at| job.code.operands[at].position == position)?;
            let site = Some(job.liveness.use_of_operand()[at]).filter(|&site| site != UseId::NONE)?;
            now.ranges.sites[site.index()].range
        };
        let ranges = [range_at(positions.0)?, range_at(positions.1)?];
        let half = ranges.iter().position(|&range| range != id)?;
        let is_alike = now.ranges[ranges[half]].superclass == now.ranges[id].superclass;
        (is_alike && ranges[1 - half] == id).then_some(Mate { range: ranges[half], half })
    })
}

impl Mate {
    /// The registers that would pair up with the mate's own, or else with one that is free for it.
    pub fn suitable<'a>(self, now: &'a Snapshot) -> impl Iterator<Item = Colour> + 'a {
        let colour = now.matrix.colour(self.range);
        let possible = colour.map_or_else(|| now.free(self.range), |own| [own].into_iter().collect());
        let pairs = now.superclass(self.range).pairs.iter();
        pairs.filter(move |pair| possible.contains(pair[self.half])).map(move |pair| pair[1 - self.half])
    }
}
