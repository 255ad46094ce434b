//! Decides which of a value's cells are in a register at all.
//!
//! The value is lost wherever no register is free, and is wanted at every read. A fetch must lie on each path from a
//! loss to a read, so the cheapest fetches are a minimum cut. Only cells that lie on such a path enter the graph; the
//! others keep the value for nothing.
//!
//! Once the cells have registers, the same cut can price the moves between them too. A link with a move then costs
//! the move if its far end has a register, and the rest of a fetch if its near end has none.

use super::affinity;
use super::cells::Cells;
use super::editor::Editor;
use crate::allocator::lower::{Link, MEMORY};
use crate::allocator::prepare::RematKind;
use crate::allocator::registers::RegSet;
use crate::analysis::Use;
use crate::min_cut::{MinCut, Node, SINK, SOURCE};

/// What is known of a cell's place.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum State {
    /// It must have a register.
    Required,
    /// Nothing stands in the way of keeping the value here.
    Kept,
    /// The value may have been lost on the way, and no read is known to want it.
    Lost,
    /// Having a register here has a price of its own, and no read is known to want it.
    Priced,
    /// There is no register.
    Blocked,
    /// The cut decides.
    Open(Node),
}

/// The state of each cell of one value.
#[derive(Debug, Default)]
pub(super) struct Residency {
    states: Vec<State>,
    /// The cells whose read can do without a register, each with what that costs more.
    foldable: Vec<(u32, f32)>,
    pending: Vec<u32>,
    /// The cut's ends for the register and for memory.
    sides: [Node; 2],
}

impl Residency {
    /// Sorts the cells. `contested` ones may yet be lost to a rival. If the cells have colours, they keep them or go to
    /// memory. False if an instruction cannot have the register that it needs.
    pub fn classify(&mut self, editor: &Editor, cells: &Cells, contested: &[u32], is_coloured: bool) -> bool {
        let (job, route) = (editor.problem.job, &cells.route);
        let is_constant = matches!(editor.problem.values.remat(route.value), RematKind::Constant(_));
        self.states.clear();
        self.foldable.clear();
        self.pending.clear();
        if is_coloured {
            self.states.extend(route.stays.iter().map(|stay| stay.colour.map_or(State::Blocked, |_| State::Kept)));
        } else {
            self.states
                .extend(cells.free.iter().map(|free| if free.is_empty() { State::Blocked } else { State::Kept }));
            self.pending.extend((0..).zip(&cells.free).filter(|each| each.1.is_empty()).map(|each| each.0));
        }
        for (number, stay) in route.used() {
            let is_required = match &job.liveness.all_uses()[stay.uses.range()] {
                [used] => {
                    let extra = extra_in_memory(editor, cells, number, used);
                    self.foldable.extend(extra.filter(|_| stay.reads).map(|extra| (number, extra)));
                    extra.is_none()
                }
                _ => true,
            };
            let state = match (is_required, self.states[number as usize] == State::Blocked) {
                (true, true) => return false,
                (true, false) => State::Required,
                (false, true) => State::Blocked,
                (false, false) if is_constant && stay.last_write.is_some() => State::Priced,
                (false, false) => State::Kept,
            };
            self.pending.extend((state == State::Priced).then_some(number));
            self.states[number as usize] = state;
        }
        let moved =
            route.links.iter().take(if is_coloured { usize::MAX } else { 0 }).filter(|link| is_move(cells, link));
        for cell in contested.iter().copied().chain(moved.map(|link| link.to)) {
            if self.states[cell as usize] == State::Kept {
                self.states[cell as usize] = State::Priced;
                self.pending.push(cell);
            }
        }
        while let Some(cell) = self.pending.pop() {
            for link in route.outgoing(cell) {
                if self.states[link.to as usize] == State::Kept {
                    self.states[link.to as usize] = State::Lost;
                    self.pending.push(link.to);
                }
            }
        }
        true
    }

    /// Adds the undecided cells to `cut`, with the register on the side of `register_side`.
    pub fn offer(&mut self, editor: &Editor, cells: &Cells, cut: &mut MinCut<f64>, register_side: Node) {
        let (pricing, route) = (editor.pricing(), &cells.route);
        let [register, memory] = [register_side, SOURCE + SINK - register_side];
        self.sides = [register, memory];
        let charge = |cut: &mut MinCut<f64>, in_register: Node, in_memory: Node, price: f32| {
            let (from, to) = if register_side == SOURCE { (in_register, in_memory) } else { (in_memory, in_register) };
            cut.connect(from, to, price.into(), 0.0);
        };
        let is_read = |&cell: &u32| self.states[cell as usize] == State::Required && route.stays[cell as usize].reads;
        self.pending.extend(route.with_uses.iter().copied().filter(is_read));
        for at in 0..self.foldable.len() {
            let (cell, extra) = self.foldable[at];
            let node = self.node(cut, cells, cell);
            charge(cut, register, node, extra);
        }
        while let Some(cell) = self.pending.pop() {
            let own = self.node(cut, cells, cell);
            if own != register && route.stays[cell as usize].last_write.is_some() {
                charge(cut, own, memory, pricing.definition(route.value));
            }
            for link in route.incoming(cell) {
                let before = self.node(cut, cells, link.from);
                let moving = if is_move(cells, link) { link.cost.on(pricing.job().prices.copy) } else { 0.0 };
                if before != register || moving > 0.0 {
                    let fetch = pricing.fetch(editor.solution(), route, link).cost;
                    charge(cut, own, memory, moving.min(fetch));
                    charge(cut, own, before, (fetch - moving).max(0.0));
                }
            }
        }
    }

    /// The cut's node for a cell that is offered or settled.
    #[inline]
    pub fn settled_node(&self, cell: u32) -> Node {
        match self.states[cell as usize] {
            State::Required | State::Kept => self.sides[0],
            State::Lost | State::Priced | State::Blocked => self.sides[1],
            State::Open(node) => node,
        }
    }

    /// After the cut is solved, whether `cell` is in a register.
    #[inline]
    pub fn holds(&self, cut: &MinCut<f64>, cell: u32) -> bool {
        cut.with_source(self.settled_node(cell)) == (self.sides[0] == SOURCE)
    }

    /// Brings `cell` into the graph. Where a fetch can always wait, a cell shares the node of the one before it.
    #[inline]
    fn node(&mut self, cut: &mut MinCut<f64>, cells: &Cells, cell: u32) -> Node {
        let mut head = cell;
        while self.states[head as usize] == State::Lost
            && let Some(before) = can_wait(cells, head)
        {
            head = before;
        }
        if matches!(self.states[head as usize], State::Lost | State::Priced) {
            self.states[head as usize] = State::Open(cut.add_node());
            self.pending.push(head);
        }
        let mut member = cell;
        while member != head {
            self.states[member as usize] = self.states[head as usize];
            member = cells.route.incoming(member)[0].from;
        }
        self.settled_node(head)
    }
}

/// If `cell` is idle, with one way in and one no dearer way out, the cell before it.
#[inline]
fn can_wait(cells: &Cells, cell: u32) -> Option<u32> {
    let ([into], mut leaving) = (cells.route.incoming(cell), cells.route.outgoing(cell)) else { return None };
    let only = leaving.next().filter(|_| leaving.next().is_none())?;
    let is_idle = cells.route.stays[cell as usize].uses.is_empty();
    (is_idle && into.from < cell && !into.cost.is_cheaper_than(only.cost)).then_some(into.from)
}

#[inline]
fn is_move(cells: &Cells, link: &Link) -> bool {
    matches!(cells.route.ends(link), (Some(from), Some(to)) if from != to)
}

/// What the only use of `cell` costs more in memory than in a register, if it can be in memory.
#[inline]
fn extra_in_memory(editor: &Editor, cells: &Cells, cell: u32, used: &Use) -> Option<f32> {
    let (problem, value, stay) = (editor.problem, cells.route.value, &cells.route.stays[cell as usize]);
    let in_memory = editor.pricing().in_memory(value, used, stay.block)?;
    if editor.solution().has_other_in_memory(problem.job, value, used) {
        return None;
    }
    if !stay.reads {
        return Some(0.0);
    }
    // Until it has a register, the cell is expected to stay in one that the cell before it can have.
    let before = cells.route.incoming(cell).first().map_or(MEMORY, |link| link.from);
    let likely = stay.colour.map_or(cells.free[cell as usize] & cells.free[before as usize], RegSet::single);
    let mut gained = 0.0f32;
    let locate = |_, other| editor.solution().location(other);
    let most = affinity::of_use(problem, value, used, locate, |affinity| {
        gained = gained.max(if (affinity.registers & likely).is_empty() { 0.0 } else { affinity.gain });
    });
    // A value that is changed in a register has to be stored later, too.
    let store = if stay.last_write.is_some() {
        problem.job.prices.folded_write.time * problem.job.frequency(stay.block)
    } else {
        0.0
    };
    Some((in_memory - store - (most - gained)).max(0.0))
}
