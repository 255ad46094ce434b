//! The splits that ask no questions: around the uses in each block, and around narrow instructions.

use super::blocks::BlockPart;
use super::cutter::{Cutter, Label};
use crate::allocator::assign::ranges::{RangeId, UseSite};
use crate::allocator::assign::snapshot::Snapshot;
use crate::analysis::Access;

/// Gives each block's uses a piece of their own; what is left is spilled unless a register turns up.
pub(super) fn plan_blocks(now: &Snapshot, id: RangeId, parts: &[BlockPart], cutter: &mut Cutter) -> bool {
    for part in parts {
        if part.has_sites() { label_uses(now, id, part, cutter) } else { cutter.label_whole(part, Label::Rest) }
    }
    cutter.finish(now.job)
}

/// Labels a part that belongs to no region, with its uses apart if that can gain anything.
pub(super) fn label_uses(now: &Snapshot, id: RangeId, part: &BlockPart, cutter: &mut Cutter) {
    let worthwhile = match &now.ranges.site_lists[part.sites.range()] {
        [] => false,
        &[only] => {
            now.ranges[id].allowed != now.superclass(id).all && !now.ranges.sites[only].access.contains(Access::COPY)
        }
        _ => true,
    };
    if !worthwhile {
        return cutter.label_whole(part, Label::Rest);
    }
    let end = part.cut_after(now.job, part.last.end - 1);
    let end = if part.live_out { end.min(part.last_gap) } else { end };
    cutter.label(
        part,
        [(Label::Rest, part.cut_before(now.job, part.first.start)), (Label::Local(false), end)],
        Label::Rest,
    );
}

/// Frees a one-block range from the instructions that narrow its class.
pub(super) fn plan_instructions(now: &Snapshot, id: RangeId, parts: &[BlockPart], cutter: &mut Cutter) -> bool {
    let all = now.superclass(id).all;
    if now.ranges[id].allowed == all {
        return false;
    }
    let narrows = |site: &&UseSite| site.allowed != all && !site.access.contains(Access::COPY);
    for part in parts {
        let sites = now.ranges.site_lists[part.sites.range()].iter().map(|&site| &now.ranges.sites[site]);
        let labels = sites.filter(narrows).enumerate().flat_map(|(number, site)| {
            let (before, after) =
                (part.cut_before(now.job, site.interval.start), part.cut_after(now.job, site.interval.end - 1));
            [(Label::Rest, before), (Label::Local(number % 2 == 0), after)]
        });
        cutter.label(part, labels, Label::Rest);
    }
    cutter.finish(now.job)
}
