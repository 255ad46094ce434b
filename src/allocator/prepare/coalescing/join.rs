//! Offers the coalescer each legal join, then gives every group of values one name.

use rustc_hash::FxHashSet;

use super::classes;
use super::draft::{Copy, Draft, Input, REPEATABLE};
use super::parts::Parts;
use crate::allocator::outcome::AllocError;
use crate::allocator::policy::coalescing::{Candidate, Representation};
use crate::analysis::interference::{Graph, Interference, LiveIntervals};
use crate::analysis::{Access, Points};
use crate::ir::{Function, InstFlags, InstId, OperandFlags, Place, Value, ValueInfo};
use crate::target::{ClassId, SubIndex, Units};

/// Joins copies in `draft`, but none that `undone` marks by its position in [`Input::copies`].
/// Returns each value's leader.
pub(super) fn run(
    input: &Input,
    undone: &[bool],
    parts: &mut Parts,
    draft: &mut Draft,
) -> Result<Vec<Value>, AllocError> {
    let mut joiner = Joiner::new(input, &draft.function, parts)?;
    let mut waiting: Vec<_> =
        input.copies.iter().zip(undone).filter(|(_, undone)| !**undone).map(|each| each.0).collect();
    for _ in 0..input.params.coalescing.passes {
        let before = waiting.len();
        joiner.interfering.clear();
        waiting.retain(|copy| !joiner.offer(copy));
        if waiting.len() == before {
            break;
        }
    }
    let leaders: Vec<_> =
        (0..input.function.values.len()).map(|value| joiner.interference.leader(Value::new(value))).collect();
    if joiner.rename(&leaders, draft).is_none() {
        *draft = Draft::new(input.function);
        return Ok((0..leaders.len()).map(Value::new).collect());
    }
    Ok(leaders)
}

struct Joiner<'a, 'p> {
    input: &'a Input<'a>,
    parts: &'a mut Parts<'p>,
    interference: Box<dyn Interference>,
    /// By leader: the class that all the group's operands allow; `None` for a value that must stay alone.
    classes: Vec<Option<ClassId>>,
    /// By leader: how many registers the group can have.
    rooms: Vec<u32>,
    /// Pairs of leaders that were found to interfere in this pass. Two large groups can have many copies.
    interfering: FxHashSet<[Value; 2]>,
}

impl<'a, 'p> Joiner<'a, 'p> {
    fn new(input: &'a Input<'a>, function: &Function, parts: &'a mut Parts<'p>) -> Result<Self, AllocError> {
        let params = &input.params.coalescing;
        let interference: Box<dyn Interference> =
            if params.interference == Representation::Graph || params.coalescer.needs().neighbours {
                let graph = Graph::new(input.function, input.analyses, params.edge_limit as usize);
                Box::new(graph.map_err(|_| AllocError::GraphTooLarge(params.edge_limit))?)
            } else {
                Box::new(LiveIntervals::new(input.function, &input.analyses.liveness))
            };
        let mut classes = classes::demands(function, |declared| declared);
        pin_revived(input, &mut classes);
        let mut joiner =
            Self { input, parts, interference, classes, rooms: Vec::new(), interfering: FxHashSet::default() };
        let room = |(value, info): (Value, &ValueInfo)| {
            joiner.room(joiner.classes[value.index()].unwrap_or(info.class), [value; 2])
        };
        joiner.rooms = (0..).map(Value).zip(&function.values).map(room).collect();
        Ok(joiner)
    }

    /// Whether the copy's ends are in one group afterwards.
    fn offer(&mut self, copy: &Copy) -> bool {
        let ends @ [to, from] = [copy.ends.to, copy.ends.from].map(|end| self.interference.leader(end));
        if to == from {
            return true;
        }
        let Some(class) = self.common_class(to, from) else { return false };
        if self.interfering.contains(&ends) || self.interference.interferes(to, from) {
            self.interfering.insert(ends);
            return false;
        }
        let (params, room) = (&self.input.params.coalescing, self.room(class, ends));
        let candidate = Candidate {
            ends,
            frequency: copy.frequency,
            interference: &*self.interference,
            room,
            neighbour_limit: params.neighbour_limit as usize,
            rooms: &self.rooms,
        };
        if !params.coalescer.joins(&candidate) {
            return false;
        }
        let leader = self.interference.merge(to, from).index();
        (self.classes[leader], self.rooms[leader]) = (Some(class), room);
        true
    }

    /// The class of the joined group, if the class rules allow the join.
    fn common_class(&mut self, to: Value, from: Value) -> Option<ClassId> {
        let Input { machine, params, .. } = *self.input;
        let (to, from) = (self.classes[to.index()]?, self.classes[from.index()]?);
        if to == from {
            return Some(to);
        }
        let common = self.parts.meet(to, from)?;
        let is_even = machine.widest(to) == machine.widest(from);
        ((is_even || params.coalescing.parts) && params.classes.allow(machine, to, from, common)).then_some(common)
    }

    /// How many registers of `class` the input leaves free throughout both groups.
    fn room(&self, class: ClassId, groups: [Value; 2]) -> u32 {
        let order = self.input.machine.order(class);
        let Some(graph) = self.interference.neighbourhood() else { return order.len() as u32 };
        let fixed = groups.iter().fold(Units::NONE, |all, &group| all | graph.fixed(group));
        order.iter().filter(|&&reg| !self.input.target.units(reg).overlaps(fixed)).count() as u32
    }

    /// Writes the groups into `draft`. `None` if the target has no name for a part of a part.
    fn rename(&mut self, leaders: &[Value], draft: &mut Draft) -> Option<()> {
        let Input { machine, analyses, .. } = *self.input;
        let mut joined = vec![false; leaders.len()];
        for (value, leader) in leaders.iter().enumerate().filter(|(value, leader)| *value != leader.index()) {
            (joined[value], joined[leader.index()]) = (true, true);
        }
        for copy in
            self.input.copies.iter().filter(|copy| leaders[copy.ends.to.index()] == leaders[copy.ends.from.index()])
        {
            draft.remove(copy.inst);
        }
        let mut widened = vec![false; leaders.len()];
        for (value, info) in draft.function.values.iter_mut().enumerate().filter(|(value, _)| joined[*value]) {
            let class = self.classes[leaders[value].index()]?;
            draft.parts[value] = self.parts.low(class, info.class)?;
            widened[value] = machine.widest(class) != machine.widest(info.class);
            info.class = class;
        }
        let writes = |value| analyses.liveness.uses(value).iter().filter(|used| used.access.contains(Access::WRITE));
        let rewritten: Vec<_> = (0..leaders.len()).map(|value| writes(Value::new(value)).nth(1).is_some()).collect();
        let Function { code, values, .. } = &mut draft.function;
        for inst in &mut code.insts {
            for operand in &mut code.operands[inst.operands.range()] {
                let Some(value) = operand.value().filter(|value| joined[value.index()]) else { continue };
                // To the checker, each write of an input spoils the result, even one that is now an identity.
                if inst.is(InstFlags::PURE) && operand.reads() && rewritten[value.index()] {
                    inst.flags -= REPEATABLE;
                }
                operand.place = Place::Value(leaders[value.index()]);
                if widened[value.index()] {
                    let (class, part) = (values[value].class, draft.parts[value.index()]);
                    inst.flags -= InstFlags::FOLDABLE_LOAD;
                    if operand.writes() && operand.sub == SubIndex::WHOLE && part != SubIndex::WHOLE {
                        operand.flags |= OperandFlags::UNDEF;
                    }
                    operand.sub = self.parts.compose(class, part, operand.sub)?;
                    operand.class = Some(machine.operand_class(class, operand.class, part));
                }
            }
        }
        Some(())
    }
}

/// Keeps apart the values that a second return of `setjmp` brings back to life, wherever they look dead.
fn pin_revived(input: &Input, classes: &mut [Option<ClassId>]) {
    let Input { function, analyses, .. } = *input;
    if !function.calls.iter().any(|call| call.returns_twice) {
        return;
    }
    let returns_twice =
        |&id: &InstId| function.code.insts[id].call.is_some_and(|call| function.calls[call].returns_twice);
    let after = |block| function.code.ids(block).filter(returns_twice).map(move |id| Points::of(block, id) + 1);
    let returns: Vec<_> = function.cfg.blocks().flat_map(after).collect();
    for (value, class) in (0..).map(Value).zip(classes) {
        let is_revived = analyses.liveness.intervals(value).iter().any(|interval| {
            returns
                .get(returns.partition_point(|&point| point < interval.start))
                .is_some_and(|&point| interval.contains(point))
        });
        if is_revived {
            *class = None;
        }
    }
}
