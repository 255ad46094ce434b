//! Works out, value by value, the stores, moves, reloads and rebuilds that join its pieces.

use crate::allocator::job::{EdgePosition, FORBIDDEN, Job};
use crate::allocator::legacy::state::State;
use crate::allocator::outcome::AllocError;
use crate::allocator::registers::Colour;
use crate::allocator::spilling::{Link, RematKind, Route, Router, SlotColouring, StorePlacer, StoreSite, clobbers};
use crate::analysis::{Interval, Point};
use crate::index::Span;
use crate::ir::{EdgeId, InstFlags, InstId, Slot, Value};
use crate::target::{Reg, Units};

/// Where new instructions go. Sorts in the order of the output.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Position {
    Gap(Point, Phase),
    NewBlock(EdgeId),
}

/// The groups of instructions that one gap can hold, in order. Each group acts as one parallel move.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Phase {
    Arriving,
    Within,
    Leaving,
}

/// One new instruction. Sorts in an order that is safe for all but the moves among themselves.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Action {
    Store {
        from: Reg,
    },
    Move {
        from: Reg,
        to: Reg,
    },
    Reload {
        to: Reg,
    },
    /// `rank` puts a value after those that it is built from. `seen` is where its inputs are looked up.
    Rebuild {
        rank: u32,
        to: Reg,
        seen: Point,
        quiet: bool,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Insertion {
    pub position: Position,
    pub action: Action,
    pub value: Value,
}

/// What the rewrite needs to know about one value.
#[derive(Clone, Copy, Debug, Default)]
struct Settled {
    slot: Option<Slot>,
    /// Its entries of [`Plan::held`], once it has been planned.
    held: Span,
    rank: u32,
}

/// The new instructions of a function, and the buffers to find them.
#[derive(Debug, Default)]
pub(super) struct Plan {
    pub insertions: Vec<Insertion>,
    pub slots: SlotColouring,
    /// Definitions whose result is always rebuilt, ascending.
    pub dead: Vec<InstId>,
    values: Vec<Settled>,
    held: Vec<(Interval, Colour)>,
    order: Vec<(u64, Value)>,
    router: Router,
    route: Route,
    stores: StorePlacer,
}

impl Plan {
    pub fn make(&mut self, job: &Job, state: &State) -> Result<(), AllocError> {
        self.insertions.clear();
        self.dead.clear();
        self.held.clear();
        self.slots.start(job);
        self.values.clear();
        self.values.resize(state.values.len(), Settled::default());
        self.order.clear();
        // A derived value comes after the values that it may be rebuilt from.
        let divided = (0..).map(Value).zip(&state.values).filter(|(_, known)| !known.whole);
        self.order
            .extend(divided.map(|(value, known)| (if let RematKind::Derived(_) = known.remat { 1 } else { 0 }, value)));
        self.order.sort_unstable();
        for rank in 0..self.order.len() {
            self.plan_value(job, state, self.order[rank].1, rank as u32)?;
        }
        self.insertions.sort_unstable();
        self.dead.sort_unstable();
        Ok(())
    }

    #[inline]
    pub fn slot(&self, value: Value) -> Option<Slot> {
        self.values[value.index()].slot
    }

    /// The register that is known to hold `value` at `point`.
    pub fn reg_at(&self, job: &Job, state: &State, value: Value, point: Point) -> Option<Reg> {
        let known = &state.values[value.index()];
        if known.whole {
            return state.reg(known.newest?).filter(|_| job.liveness.is_live(value, point));
        }
        let held = &self.held[self.values[value.index()].held.range()];
        let found = held.get(held.partition_point(|each| each.0.end <= point)).filter(|each| each.0.contains(point))?;
        Some(state.superclass_of(value).regs[found.1])
    }

    fn plan_value(&mut self, job: &Job, state: &State, value: Value, rank: u32) -> Result<(), AllocError> {
        self.values[value.index()].rank = rank;
        self.router.trace(job, state, value, &mut self.route);
        // First see whether the value can do without a slot.
        let first = self.insertions.len();
        self.stores.stores.clear();
        let remat = state.values[value.index()].remat;
        let slotless = remat != RematKind::None && !self.touches_slot(job, remat) && self.connect(job, state, value)?;
        if !slotless {
            self.insertions.truncate(first);
            if self.stores.place(job, &self.route) >= FORBIDDEN {
                return Err(AllocError::RigidEdge);
            }
            let reloads = !self.connect(job, state, value)?;
            if reloads || !self.stores.stores.is_empty() || self.touches_slot(job, remat) {
                self.add_stores(job, state, value)?;
            }
        } else if let Some(def) = remat.inst(job).filter(|_| self.is_definition_dead(first)) {
            self.dead.push(def);
        }
        let first = self.held.len();
        let filled = self
            .route
            .runs
            .iter()
            .zip(&self.stores.needed)
            .filter(|(run, needed)| **needed || (run.last_write.is_some() && !slotless));
        self.held.extend(filled.filter_map(|(run, _)| Some((run.interval, run.pick?))));
        self.values[value.index()].held = Span::new(first, self.held.len());
        Ok(())
    }

    /// Whether an instruction has the value's slot as an operand.
    fn touches_slot(&self, job: &Job, remat: RematKind) -> bool {
        let uses = self
            .route
            .runs
            .iter()
            .filter(|run| run.pick.is_none())
            .flat_map(|run| &job.liveness.all_uses()[run.uses.range()]);
        !matches!(remat, RematKind::Constant(_)) && uses.into_iter().any(|used| !used.is_blank())
    }

    /// Whether nothing reads the register that the value's only definition writes. Its insertions start at `first`.
    fn is_definition_dead(&self, first: usize) -> bool {
        let runs = &self.route.runs;
        let defining = runs.iter().position(|run| run.last_write.is_some());
        let has_moves = || self.insertions[first..].iter().any(|each| matches!(each.action, Action::Move { .. }));
        let feeds = |link: &Link| {
            let (from, to) = self.route.ends(link);
            Some(link.from as usize) == defining && self.stores.needed[link.to as usize] && (from == to || has_moves())
        };
        defining.is_some_and(|run| runs[run].uses.len() == 1) && !self.route.links.iter().any(feeds)
    }

    /// Fills every register that is read. Returns whether that took no reload.
    fn connect(&mut self, job: &Job, state: &State, value: Value) -> Result<bool, AllocError> {
        // Building such a constant again costs no more than moving it, and frees the register that it came from.
        let is_cheap =
            |def: InstId| job.code.insts[def].is(InstFlags::CHEAP) && job.rebuild_price(def) <= job.prices.instruction;
        let remat = state.values[value.index()].remat;
        let moves = !(matches!(remat, RematKind::Constant(_)) && remat.inst(job).is_some_and(is_cheap));
        self.stores.find_needed(&self.route, moves);
        let mut without_reload = true;
        for link in self.route.links.iter().filter(|link| self.stores.needed[link.to as usize]) {
            let (from, Some(to)) = self.route.ends(link) else { continue };
            if from == Some(to) {
                continue;
            }
            let (position, regs) = (self.position(job, link)?, &state.superclass_of(value).regs);
            let action = match from.filter(|_| moves) {
                Some(from) => Action::Move { from: regs[from], to: regs[to] },
                None => {
                    self.rebuild(job, state, value, link, position, regs[to]).unwrap_or(Action::Reload { to: regs[to] })
                }
            };
            without_reload &= !matches!(action, Action::Reload { .. });
            self.insertions.push(Insertion { position, action, value });
        }
        Ok(without_reload)
    }

    /// The action that computes `value` into `to` on `link`, if all that it needs is there.
    fn rebuild(
        &self,
        job: &Job,
        state: &State,
        value: Value,
        link: &Link,
        position: Position,
        to: Reg,
    ) -> Option<Action> {
        let inst = &job.code.insts[state.values[value.index()].remat.inst(job)?];
        let (result, others) = job.code.operands_of(inst).split_first()?;
        let suits = |class: Option<_>, reg| class.is_some_and(|class| job.target.class_contains(class, reg));
        let seen = self.route.runs[link.to as usize].interval.start;
        let busy = job.analyses.fixed.busy();
        let live: Units =
            busy[seen as usize] | if let Position::Gap(gap, _) = position { busy[gap as usize] } else { Units::NONE };
        let quiet = clobbers(job, others).overlaps(live);
        let at_hand = others.iter().all(|operand| {
            operand
                .value()
                .is_none_or(|input| self.reg_at(job, state, input, seen).is_some_and(|reg| suits(operand.class, reg)))
        });
        let possible = suits(result.class, to) && at_hand && (!quiet || job.target.opcode(inst.opcode).quiet.is_some());
        possible.then_some(Action::Rebuild { rank: self.values[value.index()].rank, to, seen, quiet })
    }

    fn add_stores(&mut self, job: &Job, state: &State, value: Value) -> Result<(), AllocError> {
        let superclass = state.superclass_of(value);
        let shape = superclass
            .slot
            .ok_or_else(|| AllocError::Unspillable(job.target.class(superclass.class).name.to_string()))?;
        self.values[value.index()].slot =
            Some(self.slots.take(job, shape, job.liveness.intervals(value).iter().copied()));
        for &store in &self.stores.stores {
            let (run, position) = match store {
                StoreSite::Run(run, gap) => (run, Position::Gap(gap, Phase::Within)),
                StoreSite::Edge(link) => (link.from, self.position(job, &link)?),
            };
            let from = self.route.runs[run as usize].pick.map(|pick| superclass.regs[pick]);
            self.insertions.extend(from.map(|from| Insertion { position, action: Action::Store { from }, value }));
        }
        Ok(())
    }

    fn position(&self, job: &Job, link: &Link) -> Result<Position, AllocError> {
        let Some(id) = link.edge else {
            return Ok(Position::Gap(self.route.runs[link.to as usize].interval.start, Phase::Within));
        };
        let edge = job.function.cfg.edge(id);
        match job.edge_position(id) {
            EdgePosition::Head => Ok(Position::Gap(job.points.block(edge.to).first_gap, Phase::Arriving)),
            EdgePosition::Tail => Ok(Position::Gap(job.points.block(edge.from).last_gap, Phase::Leaving)),
            EdgePosition::NewBlock => Ok(Position::NewBlock(id)),
            EdgePosition::Nowhere => Err(AllocError::RigidEdge),
        }
    }
}
