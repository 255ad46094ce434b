//! Lets a value that is short of registers contest one with the values that hold it.
//!
//! The contest is about the loop in which the value costs most, and about the register that is used least there.
//! Where only that register is left for two values, at most one may have it. With the holders' cells on the opposite
//! side of the cut from the challenger's, that is one more edge in the graph, so a single minimum cut shares the
//! register out between them at the least cost in fetches.

use super::cells::Cells;
use super::editor::Editor;
use super::place::Placer;
use super::residency::Residency;
use crate::allocator::job::FORBIDDEN;
use crate::allocator::lower::{Action, Location, Position, Problem};
use crate::allocator::prepare::RematKind;
use crate::allocator::registers::{Colour, RegSet};
use crate::analysis::Interval;
use crate::ir::{Block, Value};
use crate::min_cut::{MinCut, SINK, SOURCE};

/// One of the values in a contest.
#[derive(Debug, Default)]
struct Party {
    cells: Cells,
    residency: Residency,
    /// The cells whose last free register another party wants.
    contested: Vec<u32>,
}

/// A challenger's cell and a holder's that overlap, where the holder has just one register left.
#[derive(Clone, Copy, Debug)]
struct Overlap {
    cell: u32,
    holder: usize,
    holder_cell: u32,
    /// That register, as the challenger sees it.
    needed: RegSet,
}

/// The move and its buffers.
#[derive(Debug, Default)]
pub(super) struct Contest {
    /// Where the challenger lacks a register, with those that it could have there.
    wanting: Vec<(Interval, RegSet)>,
    ranked: Vec<(f32, Colour)>,
    holders: Vec<Value>,
    challenger: Party,
    parties: Vec<Party>,
    overlaps: Vec<Overlap>,
    cut: MinCut<f64>,
}

impl Contest {
    /// Contests up to `turns` of the most promising registers for `value`.
    pub fn run(&mut self, editor: &mut Editor, placer: &mut Placer, value: Value, turns: u32) {
        let mut is_ranked = false;
        let mut tried = RegSet::NONE;
        for _ in 0..turns {
            if !editor.has_budget() || editor.solution().plan(value).is_whole() {
                break;
            }
            if !is_ranked {
                self.rank(editor, value);
            }
            let Some(&(_, colour)) = self.ranked.iter().find(|each| !tried.contains(each.1)) else { break };
            tried |= RegSet::single(colour);
            is_ranked = !self.contest(editor, placer, value, colour);
        }
    }

    /// Finds where `value` lacks a register, and sorts the registers by how little they are used there.
    fn rank(&mut self, editor: &mut Editor, value: Value) {
        let Problem { job, values } = editor.problem;
        self.ranked.clear();
        let Some(hottest) = hottest_fetch(editor, value) else { return };
        self.find_wanting(editor, value, hottest);
        let (superclass, mut losses, mut attainable, mut work) =
            (values.superclass(value), [0.0f32; 64], RegSet::NONE, 0);
        for &(interval, open) in &self.wanting {
            let frequency = job.frequency_at(interval.start);
            attainable |= open;
            (superclass.all & !open).iter().for_each(|colour| losses[colour.index()] += 2.0 * frequency);
            let insts = job.points.inst_at(interval.start).index()..job.points.inst_at(interval.end - 1).index();
            work += insts.len();
            for at in job.code.insts[insts].iter().flat_map(|inst| inst.operands.range()) {
                let (operand, used) = (&job.code.operands[at], job.liveness.use_of_operand()[at]);
                let Some((other, colour)) = operand.value().zip(editor.solution().location(used).colour()) else {
                    continue;
                };
                let theirs = values.superclass(other);
                let weight = if matches!(values.remat(other), RematKind::Constant(_)) { 0.5 } else { 1.0 };
                if theirs.bank == superclass.bank {
                    superclass
                        .blocked(theirs.mask(colour))
                        .iter()
                        .for_each(|own| losses[own.index()] += weight * frequency);
                }
            }
        }
        editor.spend(work / 8);
        let most = job.params.refine.optimism as f32 * editor.solution().plan(value).cost() / job.prices.reload.at(1.0);
        self.ranked
            .extend(attainable.iter().map(|colour| (losses[colour.index()], colour)).filter(|each| each.0 <= most));
        self.ranked.sort_by(|a, b| a.0.total_cmp(&b.0));
    }

    /// Lists the stretches of the loop around `hottest` in which `value` is in memory and no register is free.
    fn find_wanting(&mut self, editor: &Editor, value: Value, hottest: Block) {
        let (job, available) = (editor.problem.job, editor.availability(value));
        let loops = &job.analyses.flow.loops;
        let scope = loops.innermost(hottest);
        self.wanting.clear();
        let mut held = editor.solution().segments(editor.solution().plan(value));
        for live in job.liveness.intervals(value) {
            let mut start = live.start;
            while start < live.end {
                if let [(segment, _), rest @ ..] = held
                    && segment.start <= start
                {
                    (start, held) = (segment.end, rest);
                    continue;
                }
                let block = job.points.block_at(start);
                let end =
                    held.first().map_or(live.end, |next| next.0.start.min(live.end)).min(job.points.block(block).end);
                let stretch = Interval::new(start, end);
                if scope.is_none_or(|scope| loops.contains(scope, block)) && available.free(stretch).is_empty() {
                    let open = available.attainable(stretch);
                    self.wanting.extend((!open.is_empty()).then_some((stretch, open)));
                }
                start = end;
            }
        }
    }

    fn contest(&mut self, editor: &mut Editor, placer: &mut Placer, value: Value, colour: Colour) -> bool {
        let superclass = editor.problem.values.superclass(value);
        self.holders.clear();
        for &(interval, _) in self.wanting.iter().filter(|wanting| wanting.1.contains(colour)) {
            editor.each_holder(superclass.bank, superclass.mask(colour), interval, |holder| self.holders.push(holder));
        }
        self.holders.sort_unstable();
        self.holders.dedup();
        self.holders.retain(|&holder| holder != value && editor.is_movable(holder));
        let mark = editor.mark();
        let mut fetches = 0.0;
        for &party in std::iter::once(&value).chain(&self.holders) {
            // The cut charges for the definition of a constant, where a plan gets credit for deleting it.
            let is_constant = matches!(editor.problem.values.remat(party), RematKind::Constant(_));
            fetches +=
                editor.lift(party).fetch_cost() + if is_constant { editor.pricing().definition(party) } else { 0.0 };
        }
        let is_complete = self.share_out(editor, placer, value, fetches)
            && placer.place_in(editor, &mut self.challenger.cells)
            && self.holders.iter().all(|&holder| placer.place(editor, holder));
        placer.conclude(editor, &mark, "contest", is_complete, editor.noise())
    }

    /// Leaves free in the challenger's cells only what it has won. False unless the fetches then cost under `limit`.
    fn share_out(&mut self, editor: &mut Editor, placer: &mut Placer, value: Value, limit: f32) -> bool {
        placer.build_cells(editor, value, &mut self.challenger.cells);
        self.challenger.contested.clear();
        self.parties.resize_with(self.parties.len().max(self.holders.len()), Party::default);
        self.overlaps.clear();
        self.cut.reset();
        for holder in 0..self.holders.len() {
            placer.build_cells(editor, self.holders[holder], &mut self.parties[holder].cells);
            self.find_overlaps(editor.problem, holder);
            let Party { cells, residency, contested } = &mut self.parties[holder];
            if !residency.classify(editor, cells, contested, false) {
                return false;
            }
            residency.offer(editor, cells, &mut self.cut, SOURCE);
        }
        let Party { cells, residency, contested } = &mut self.challenger;
        if !residency.classify(editor, cells, contested, false) {
            return false;
        }
        residency.offer(editor, cells, &mut self.cut, SINK);
        for overlap in self.overlaps.iter().filter(|overlap| overlap.needed.includes(cells.free[overlap.cell as usize]))
        {
            let theirs = self.parties[overlap.holder].residency.settled_node(overlap.holder_cell);
            self.cut.connect(theirs, residency.settled_node(overlap.cell), FORBIDDEN.into(), 0.0);
        }
        if self.cut.solve() >= f64::from(limit) - editor.noise() {
            return false;
        }
        for overlap in &self.overlaps {
            if self.parties[overlap.holder].residency.holds(&self.cut, overlap.holder_cell) {
                cells.free[overlap.cell as usize] &= !overlap.needed;
            }
        }
        true
    }

    fn find_overlaps(&mut self, Problem { values, .. }: Problem, holder: usize) {
        let (ours, theirs) = (&mut self.challenger, &mut self.parties[holder]);
        let (own_class, their_class) =
            (values.superclass(ours.cells.route.value), values.superclass(theirs.cells.route.value));
        let stays = &ours.cells.route.stays;
        theirs.contested.clear();
        let mut first = 0;
        for (holder_cell, (stay, free)) in (0..).zip(theirs.cells.route.stays.iter().zip(&theirs.cells.free)) {
            let Some(only) = free.first().filter(|_| free.len() == 1) else { continue };
            let needed = own_class.blocked(their_class.mask(only));
            first += stays[first..].partition_point(|own| own.interval.end <= stay.interval.start);
            for cell in (first..stays.len()).take_while(|&cell| stays[cell].interval.start < stay.interval.end) {
                let own = ours.cells.free[cell];
                if !(own & needed).is_empty() {
                    self.overlaps.push(Overlap { cell: cell as u32, holder, holder_cell, needed });
                    if needed.includes(own) {
                        ours.contested.push(cell as u32);
                        theirs.contested.push(holder_cell);
                    }
                }
            }
        }
    }
}

/// The hottest block in which `value` is fetched, or is used in memory.
fn hottest_fetch(editor: &Editor, value: Value) -> Option<Block> {
    let (job, solution) = (editor.problem.job, editor.solution());
    let fetches =
        solution.insertions(solution.plan(value)).iter().filter(|each| !matches!(each.action, Action::Move { .. }));
    let fetched = fetches.map(|fetch| match fetch.position {
        Position::Gap(gap, _) => job.points.block_at(gap),
        Position::NewBlock(edge) => job.function.cfg.edge(edge).to,
    });
    let uses = job.liveness.numbered_uses(value);
    let in_memory = uses.filter(|&(number, _)| solution.location(number) == Location::Memory);
    let blocks = fetched.chain(in_memory.map(|(_, used)| job.points.block_at(used.point)));
    blocks.max_by(|&a, &b| job.frequency(a).total_cmp(&job.frequency(b)))
}
