//! Interference as Chaitin's graph. It knows every group's neighbours, at the price of one edge for
//! each value that is live at each write.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::groups::Groups;
use super::moves::writes;
use super::{Interference, Neighbourhood};
use crate::analysis::{Analyses, Point};
use crate::ir::{Function, Value};
use crate::target::Units;

/// The graph would have more edges than allowed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct GraphTooLarge;

/// One group's writes during the life of a neighbour.
#[derive(Clone, Debug, Default)]
struct Overwrites {
    /// Whether any is not a move.
    certain: bool,
    /// Otherwise, the sources of the moves.
    sources: SmallVec<[Value; 2]>,
}

impl Overwrites {
    fn add(&mut self, source: Option<Value>) {
        match source {
            None => *self = Self { certain: true, sources: SmallVec::new() },
            Some(source) if !self.certain && self.sources.last() != Some(&source) => self.sources.push(source),
            Some(_) => {}
        }
    }

    fn absorb(&mut self, other: Self) {
        if other.certain {
            self.add(None);
        }
        other.sources.into_iter().for_each(|source| self.add(Some(source)));
    }
}

/// The graph implementation of [`Interference`].
#[derive(Clone, Debug)]
pub struct Graph {
    groups: Groups,
    /// By leader. Each edge is listed at both ends.
    edges: Vec<FxHashMap<Value, Overwrites>>,
    fixed: Vec<Units>,
}

/// What happens to a value at a point, in the order in which it counts there.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Change {
    Dies,
    Lives,
    Written(Option<Value>),
}

impl Graph {
    /// Builds the graph in one sweep over the points, unless that visits more than `edge_limit` edges.
    pub fn new(function: &Function, analyses: &Analyses, edge_limit: usize) -> Result<Self, GraphTooLarge> {
        let values = function.values.len();
        let mut graph = Self {
            groups: Groups::new(values),
            edges: vec![FxHashMap::default(); values],
            fixed: vec![Units::NONE; values],
        };
        let (machine, target) = (&function.machine, function.machine.target());
        let first_unit = |class| target.units(*machine.order(class).first()?).iter().next();
        let banks: Vec<_> = function.values.iter().map(|info| target.bank_of(first_unit(info.class)?)).collect();
        let mut changes = changes(function, analyses).into_iter().peekable();
        let (mut live, mut positions) = (Vec::new(), vec![0; values]);
        let mut allowance = edge_limit;
        for (point, &busy) in (0..).zip(analyses.fixed.busy()) {
            while let Some((_, change, value)) = changes.next_if(|next| next.0 == point) {
                match change {
                    Change::Lives => {
                        positions[value.index()] = live.len();
                        live.push(value);
                    }
                    Change::Dies => {
                        let position = positions[value.index()];
                        live.swap_remove(position);
                        live.get(position).into_iter().for_each(|moved| positions[moved.index()] = position);
                    }
                    Change::Written(source) => {
                        allowance = allowance.checked_sub(live.len() - 1).ok_or(GraphTooLarge)?;
                        let rivals = live
                            .iter()
                            .filter(|other| **other != value && banks[other.index()] == banks[value.index()]);
                        rivals.for_each(|&other| graph.connect(value, other, source));
                    }
                }
            }
            if !busy.is_empty() {
                live.iter().for_each(|value| graph.fixed[value.index()] |= busy);
            }
        }
        Ok(graph)
    }

    fn connect(&mut self, written: Value, live: Value, source: Option<Value>) {
        self.edges[written.index()].entry(live).or_default().add(source);
        self.edges[live.index()].entry(written).or_default();
    }
}

fn changes(function: &Function, analyses: &Analyses) -> Vec<(Point, Change, Value)> {
    let mut changes = Vec::new();
    for value in (0..function.values.len()).map(Value::new) {
        for interval in analyses.liveness.intervals(value) {
            changes.extend([(interval.start, Change::Lives, value), (interval.end, Change::Dies, value)]);
        }
        let writes = writes(function, &analyses.liveness, value);
        changes.extend(writes.map(|write| (write.point, Change::Written(write.source), value)));
    }
    changes.sort_unstable();
    changes
}

impl Interference for Graph {
    fn leader(&self, value: Value) -> Value {
        self.groups.leader(value)
    }

    fn interferes(&self, a: Value, b: Value) -> bool {
        let (a, b) = (self.leader(a), self.leader(b));
        let harms = |writes: &Overwrites| {
            writes.certain || writes.sources.iter().any(|&source| !self.groups.excuses(Some(source), a, b))
        };
        self.edges[a.index()].get(&b).is_some_and(harms) || self.edges[b.index()].get(&a).is_some_and(harms)
    }

    fn merge(&mut self, a: Value, b: Value) -> Value {
        let (kept, gone) = self.groups.merge(a, b);
        for (other, outgoing) in std::mem::take(&mut self.edges[gone.index()]) {
            let incoming = self.edges[other.index()].remove(&gone).unwrap_or_default();
            if other != kept {
                self.edges[kept.index()].entry(other).or_default().absorb(outgoing);
                self.edges[other.index()].entry(kept).or_default().absorb(incoming);
            }
        }
        self.fixed[kept.index()] = self.fixed[kept.index()] | self.fixed[gone.index()];
        kept
    }

    fn neighbourhood(&self) -> Option<&dyn Neighbourhood> {
        Some(self)
    }
}

impl Neighbourhood for Graph {
    fn neighbours(&self, group: Value) -> Box<dyn Iterator<Item = Value> + '_> {
        Box::new(self.edges[group.index()].keys().copied())
    }

    fn degree(&self, group: Value) -> usize {
        self.edges[group.index()].len()
    }

    fn adjacent(&self, a: Value, b: Value) -> bool {
        self.edges[a.index()].contains_key(&b)
    }

    fn fixed(&self, group: Value) -> Units {
        self.fixed[group.index()]
    }
}
