//! The built-in coalescers.

use super::{Candidate, Coalescer, Fate, Needs};
use crate::analysis::interference::Neighbourhood;
use crate::ir::Value;

const NEIGHBOURS: Needs = Needs { neighbours: true, ..Needs::COPIES };

/// Leaves every copy to the allocator's hints.
pub(super) struct NoCoalescer;

impl Coalescer for NoCoalescer {
    fn name(&self) -> &'static str {
        "none"
    }

    fn needs(&self) -> Needs {
        Needs::default()
    }

    fn joins(&self, _: &Candidate) -> bool {
        false
    }
}

/// Chaitin's: joins all that it can, whatever that does to pressure.
pub(in crate::allocator) struct Aggressive;

impl Coalescer for Aggressive {
    fn name(&self) -> &'static str {
        "aggressive"
    }

    fn joins(&self, _: &Candidate) -> bool {
        true
    }
}

/// Joins if the result has fewer significant neighbours than registers.
pub(super) struct Briggs;

impl Coalescer for Briggs {
    fn name(&self) -> &'static str {
        "briggs"
    }

    fn needs(&self) -> Needs {
        NEIGHBOURS
    }

    fn joins(&self, candidate: &Candidate) -> bool {
        let Some(graph) = candidate.interference.neighbourhood() else { return false };
        let [a, b] = candidate.ends;
        if graph.degree(a).max(graph.degree(b)) > candidate.neighbour_limit {
            return false;
        }
        let neighbours = graph.neighbours(a).chain(graph.neighbours(b).filter(|&other| !graph.adjacent(a, other)));
        let mut significant = neighbours.filter(|&other| is_significant(candidate, graph, other));
        candidate.room > 0 && significant.nth(candidate.room as usize - 1).is_none()
    }
}

/// Joins if one end brings no significant neighbour that the other lacks, and takes no register from it.
pub(super) struct George;

impl Coalescer for George {
    fn name(&self) -> &'static str {
        "george"
    }

    fn needs(&self) -> Needs {
        NEIGHBOURS
    }

    fn joins(&self, candidate: &Candidate) -> bool {
        let Some(graph) = candidate.interference.neighbourhood() else { return false };
        let absorbs = |host: Value, guest: Value| {
            candidate.room == candidate.room_of(host)
                && graph.degree(guest) <= candidate.neighbour_limit
                && graph
                    .neighbours(guest)
                    .all(|other| graph.adjacent(host, other) || !is_significant(candidate, graph, other))
        };
        let [a, b] = candidate.ends;
        absorbs(a, b) || absorbs(b, a)
    }
}

/// Whether a neighbour of the joined group would have as many neighbours as it has registers.
fn is_significant(candidate: &Candidate, graph: &dyn Neighbourhood, other: Value) -> bool {
    let loses_one = candidate.ends.iter().all(|&end| graph.adjacent(end, other));
    !candidate.ends.contains(&other)
        && graph.degree(other) - usize::from(loses_one) >= candidate.room_of(other) as usize
}

/// Joins if either Briggs or George would.
pub(super) struct Conservative;

impl Coalescer for Conservative {
    fn name(&self) -> &'static str {
        "conservative"
    }

    fn needs(&self) -> Needs {
        NEIGHBOURS
    }

    fn joins(&self, candidate: &Candidate) -> bool {
        George.joins(candidate) || Briggs.joins(candidate)
    }
}

/// After Park and Moon: joins all that it can, then takes apart the groups that got no register.
/// A group first loses its colder joins, and the rest only if that does not help.
pub(super) struct Optimistic;

impl Coalescer for Optimistic {
    fn name(&self) -> &'static str {
        "optimistic"
    }

    fn needs(&self) -> Needs {
        Needs { feedback: true, ..Needs::COPIES }
    }

    fn joins(&self, _: &Candidate) -> bool {
        true
    }

    fn undoes(&self, fate: &Fate) -> bool {
        fate.crowded && (fate.frequency < fate.hottest || fate.retry > 0)
    }
}
