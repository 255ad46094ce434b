//! The splits that ask no questions: around the uses in each block, and around narrow instructions.

use super::cutter::{Cutter, Label};
use super::visits::Visit;
use crate::allocator::assign::ranges::{RangeId, Stage, UseSite};
use crate::allocator::assign::state::State;
use crate::allocator::job::Job;
use crate::analysis::Access;

/// Gives each block's uses a piece of their own; what is left is spilled unless a register turns up.
pub(super) fn split_blocks(job: &Job, state: &mut State, id: RangeId, visits: &[Visit], cutter: &mut Cutter) -> bool {
    visits.iter().for_each(|visit| paint_uses(job, state, id, visit, cutter));
    cutter.finish(
        job,
        state,
        id,
        "block",
        |piece| if piece.label == Label::Rest { Stage::Spill } else { Stage::Assign },
    )
}

/// Paints a visit that belongs to no region, with its uses apart if that can gain anything.
pub(super) fn paint_uses(job: &Job, state: &State, id: RangeId, visit: &Visit, cutter: &mut Cutter) {
    let worthwhile = match &state.ranges.site_lists[visit.sites.range()] {
        [] => false,
        &[only] => {
            state.range(id).allowed != state.superclass(id).all
                && !state.ranges.sites[only].access.contains(Access::COPY)
        }
        _ => true,
    };
    if !worthwhile {
        return cutter.paint(visit, None, Label::Rest);
    }
    let end = visit.cut_after(job, visit.last.end - 1);
    let end = if visit.live_out { end.min(visit.last_gap) } else { end };
    cutter.paint(
        visit,
        [(Label::Rest, visit.cut_before(job, visit.first.start)), (Label::Local(false), end)],
        Label::Rest,
    );
}

/// Frees a one-block range from the instructions that narrow its class.
pub(super) fn split_instructions(
    job: &Job,
    state: &mut State,
    id: RangeId,
    visits: &[Visit],
    cutter: &mut Cutter,
) -> bool {
    let all = state.superclass(id).all;
    if state.range(id).allowed == all {
        return false;
    }
    let narrows = |site: &&UseSite| site.allowed != all && !site.access.contains(Access::COPY);
    for visit in visits {
        let sites = state.ranges.site_lists[visit.sites.range()].iter().map(|&site| &state.ranges.sites[site]);
        let parts = sites.filter(narrows).enumerate().flat_map(|(number, site)| {
            let (before, after) =
                (visit.cut_before(job, site.interval.start), visit.cut_after(job, site.interval.end - 1));
            [(Label::Rest, before), (Label::Local(number % 2 == 0), after)]
        });
        cutter.paint(visit, parts, Label::Rest);
    }
    cutter.finish(job, state, id, "instruction", |_| Stage::Spill)
}
