//! Lets a value that is short of registers contest one with the values that hold it.
//!
//! Where only one register is left for two values, at most one may have it. With the holders'
//! cells on opposite sides of the cut from the challenger's, that is one more edge in the graph,
//! so a single minimum cut shares the register out between them at the least cost in fetches.

use super::bench::Bench;
use super::room::Room;
use crate::allocator::job::{FORBIDDEN, Job};
use crate::allocator::legacy::state::State;
use crate::allocator::min_cut::{SINK, SOURCE};
use crate::allocator::registers::{Colour, RegSet};
use crate::analysis::Interval;
use crate::ir::Value;

/// A challenger's cell and a holder's that overlap, where the holder has just one register left.
#[derive(Clone, Copy, Debug)]
struct Overlap {
    cell: u32,
    holder: usize,
    holder_cell: u32,
    /// That register, as the challenger's superclass sees it.
    needed: RegSet,
}

/// The move and its buffers.
#[derive(Debug, Default)]
pub(super) struct Contest {
    /// Where the challenger has no register, with the frequency there.
    wanting: Vec<(Interval, f32)>,
    ranked: Vec<(f32, Colour)>,
    holders: Vec<Value>,
    /// Each holder's entry of the bench's cells, and its room.
    rooms: Vec<(usize, Room)>,
    overlaps: Vec<Overlap>,
}

impl Contest {
    /// Contests the most promising registers for `value`. Returns whether any contest was won.
    pub fn run(&mut self, job: &Job, state: &mut State, bench: &mut Bench, value: Value) -> bool {
        self.rank(job, state, bench, value);
        let mut won = false;
        for turn in 0..self.ranked.len().min(job.params.refine.contests as usize) {
            if bench.allowance <= 0 || state.values[value.index()].whole {
                break;
            }
            won |= self.contest(job, state, bench, value, self.ranked[turn].1);
        }
        won
    }

    /// Finds where `value` lacks a register, and sorts the registers by how little they are used there.
    fn rank(&mut self, job: &Job, state: &State, bench: &mut Bench, value: Value) {
        let (entry, usable) = (bench.cells_for(job, state, value), bench.usable(state, value));
        let (cells, superclass) = (&bench.cells[entry], state.superclass_of(value));
        self.wanting.clear();
        self.ranked.clear();
        let mut scores = [0.0f32; 64];
        let mut attainable = RegSet::NONE;
        for run in cells.route.runs.iter().filter(|_| cells.usable) {
            let blocked = state.blocked_in(value, run.interval);
            if !(usable & !blocked).is_empty() || state.reg_at(value, run.interval.end - 1).is_some() {
                continue;
            }
            let open = usable & !state.fixed_in(value, run.interval);
            if open.is_empty() {
                continue;
            }
            attainable |= open;
            let frequency = job.frequency(run.block);
            self.wanting.push((run.interval, frequency));
            for pick in open.iter() {
                let mut densest = 0.0f32;
                state.all_holders(superclass.bank, superclass.mask(pick), run.interval, |id| {
                    densest = densest.max(bench.density(state.range(id).value));
                });
                let own = bench.density(value);
                scores[pick.index()] += frequency * own / (own + densest);
            }
        }
        self.ranked.extend(attainable.iter().map(|pick| (scores[pick.index()], pick)));
        self.ranked.sort_by(|a, b| b.0.total_cmp(&a.0));
    }

    fn contest(&mut self, job: &Job, state: &mut State, bench: &mut Bench, value: Value, pick: Colour) -> bool {
        self.holders.clear();
        let superclass = state.superclass_of(value);
        for &(interval, _) in self.wanting.iter().filter(|wanting| !state.fixed_in(value, wanting.0).contains(pick)) {
            state.all_holders(superclass.bank, superclass.mask(pick), interval, |id| {
                self.holders.push(state.range(id).value)
            });
        }
        self.holders.sort_unstable();
        self.holders.dedup();
        self.holders.retain(|&holder| holder != value);
        let mark = bench.ledger.mark(job, state);
        bench.lift(job, state, value);
        self.holders.iter().for_each(|&holder| bench.lift(job, state, holder));
        let entry = bench.cells_for(job, state, value);
        let complete = self.share_out(job, state, bench, entry)
            && bench.put_in_room(job, state, entry)
            && self.holders.iter().all(|&holder| bench.put_back(job, state, holder));
        bench.conclude(job, state, &mark, "contest", complete, bench.noise)
    }

    /// Leaves in the bench's room what the challenger may have.
    fn share_out(&mut self, job: &Job, state: &State, bench: &mut Bench, entry: usize) -> bool {
        let value = bench.cells[entry].value;
        bench.room.survey(state, &bench.cells[entry], bench.usable(state, value));
        self.rooms.resize_with(self.rooms.len().max(self.holders.len()), Default::default);
        self.overlaps.clear();
        bench.placer.cut.reset();
        for holder in 0..self.holders.len() {
            self.rooms[holder].0 = bench.cells_for(job, state, self.holders[holder]);
            self.find_overlaps(state, bench, entry, holder);
            let (cells, room) = (&bench.cells[self.rooms[holder].0], &mut self.rooms[holder].1);
            if !cells.usable || !room.classify(job, state, cells) {
                return false;
            }
            room.offer(job, state, cells, &mut bench.placer.cut, SOURCE);
        }
        let Bench { room, placer, cells, .. } = bench;
        if !room.classify(job, state, &cells[entry]) {
            return false;
        }
        room.offer(job, state, &cells[entry], &mut placer.cut, SINK);
        for overlap in
            self.overlaps.iter().filter(|overlap| (room.free[overlap.cell as usize] & !overlap.needed).is_empty())
        {
            let (theirs, ours) = (
                self.rooms[overlap.holder].1.settled_node(overlap.holder_cell as usize),
                room.settled_node(overlap.cell as usize),
            );
            if theirs != SINK && ours != SOURCE {
                placer.cut.connect(theirs, ours, FORBIDDEN.into(), 0.0);
            }
        }
        if placer.cut.solve() >= f64::from(FORBIDDEN) {
            return false;
        }
        for overlap in self
            .overlaps
            .iter()
            .filter(|overlap| self.rooms[overlap.holder].1.holds(&placer.cut, overlap.holder_cell as usize))
        {
            room.free[overlap.cell as usize] &= !overlap.needed;
        }
        room.contested.clear();
        true
    }

    fn find_overlaps(&mut self, state: &State, bench: &mut Bench, entry: usize, holder: usize) {
        let (ours, theirs) = (&bench.cells[entry], &bench.cells[self.rooms[holder].0]);
        let (superclass, their_family) = (state.superclass_of(ours.value), state.superclass_of(theirs.value));
        let room = &mut self.rooms[holder].1;
        room.survey(state, theirs, bench.usable(state, theirs.value));
        let runs = &ours.route.runs;
        let mut first = runs.partition_point(|run| run.interval.end <= theirs.route.runs[0].interval.start);
        for (holder_cell, (run, free)) in (0..).zip(theirs.route.runs.iter().zip(&room.free)) {
            let Some(only) = free.first().filter(|_| free.len() == 1) else { continue };
            let needed = superclass.blocked(their_family.mask(only));
            first += runs[first..].iter().take_while(|own| own.interval.end <= run.interval.start).count();
            for cell in (first..runs.len()).take_while(|&cell| runs[cell].interval.start < run.interval.end) {
                let own = bench.room.free[cell];
                if !(own & needed).is_empty() {
                    self.overlaps.push(Overlap { cell: cell as u32, holder, holder_cell, needed });
                    if (own & !needed).is_empty() {
                        bench.room.contested.push(cell as u32);
                        room.contested.push(holder_cell);
                    }
                }
            }
        }
    }
}
