//! Decides which values are in registers at each point of a stretch, counting registers without naming them.
//!
//! When too many want one, the value goes whose next read is furthest away for what its return would cost. That cost
//! includes a store if its slot is out of date, and is lower if the reader can take it from memory.

use super::{Stay, Stretch};
use crate::allocator::improve::editor::Editor;
use crate::allocator::lower::Problem;
use crate::allocator::prepare::RematKind;
use crate::analysis::{Access, Interval, Point, Use, UseId};

/// How much sooner a value leaves if that also turns its reload into a memory operand.
const FOLD_BONUS: f32 = 2.0;

/// A party that is in a register.
#[derive(Clone, Copy, Debug)]
struct Resident {
    /// From its arrival to the end of its last use so far.
    stay: Stay,
    /// When it is next read, and what it would cost to be without it then.
    wanted: Option<(Point, f32)>,
    /// The first point at which it may leave.
    bound_until: Point,
    /// Whether it has had only one use, which could also have read it from memory.
    may_fold: bool,
}

#[derive(Clone, Copy, Debug)]
struct Progress {
    next_use: u32,
    /// Whether leaving would take a store in this block.
    is_dirty: bool,
}

/// The pass and its buffers.
#[derive(Debug, Default)]
pub(super) struct Residents {
    pub stays: Vec<Stay>,
    present: Vec<Resident>,
    /// By party.
    progress: Vec<Progress>,
    /// Every use in the stretch, ascending, with its party.
    uses: Vec<(Point, u32)>,
    /// By instruction of the stretch: whether a party is read from memory there. Only one may be.
    has_fold: Vec<bool>,
}

impl Residents {
    /// Fills in `stays` for the parties of `stretch`, given the `room` at each point. False if that is too little.
    pub fn choose(&mut self, editor: &Editor, stretch: &Stretch, room: impl Fn(Point) -> u32) -> bool {
        let (job, Interval { start, end }) = (editor.problem.job, stretch.interval);
        self.start(editor, stretch);
        let mut first = 0;
        for point in (start..end).step_by(2) {
            let last = first + self.uses[first..].iter().take_while(|each| each.0 == point).count();
            for half in [point, point + 1] {
                for at in first..last {
                    let party = self.uses[at].1;
                    let progress = self.progress[party as usize];
                    let used = job.liveness.all_uses().get(progress.next_use as usize);
                    let is_due = |used: &&Use| {
                        progress.next_use < stretch.parties[party as usize].uses.end && used.interval().start == half
                    };
                    if let Some(used) = used.filter(is_due) {
                        self.admit(editor, stretch, party, used);
                    }
                }
                if job.points.gap_before(point) != point || !self.make_room(stretch, half, room(half) as usize) {
                    return false;
                }
                self.release_idle(stretch, half + 1);
            }
            first = last;
        }
        self.stays.extend(
            self.present.iter().map(|each| Stay { interval: Interval { end, ..each.stay.interval }, ..each.stay }),
        );
        true
    }

    fn start(&mut self, editor: &Editor, stretch: &Stretch) {
        let (job, Interval { start, end }) = (editor.problem.job, stretch.interval);
        let is_in_loop = job.analyses.flow.loops.innermost(stretch.block).is_some();
        self.stays.clear();
        self.present.clear();
        self.progress.clear();
        self.uses.clear();
        self.has_fold.clear();
        self.has_fold.resize((end - start) as usize / 2, false);
        for (number, party) in (0..).zip(&stretch.parties) {
            let uses = &job.liveness.all_uses()[party.uses.range()];
            self.uses.extend(uses.iter().map(|used| (used.point, number)));
            let is_written = uses.iter().any(|used| used.access.contains(Access::WRITE));
            let is_dirty = party.entry.is_some() && (is_written || !party.has_slot && !is_in_loop);
            self.progress.push(Progress { next_use: party.uses.start, is_dirty });
            if let Some(wanted) = party.entry.and_then(|_| self.wanted(editor, stretch, number)) {
                let stay = Stay { party: number, interval: Interval::new(start, start) };
                self.present.push(Resident { stay, wanted: Some(wanted), bound_until: start, may_fold: false });
            }
        }
        self.uses.sort_unstable();
    }

    /// Gives `party` a register for `used`, its next use.
    fn admit(&mut self, editor: &Editor, stretch: &Stretch, party: u32, used: &Use) {
        let (value, touched) = (stretch.parties[party as usize].value, used.interval());
        let progress = &mut self.progress[party as usize];
        progress.next_use += 1;
        progress.is_dirty |= used.access.contains(Access::WRITE);
        let wanted = self.wanted(editor, stretch, party);
        if let Some(resident) = self.present.iter_mut().find(|each| each.stay.party == party) {
            resident.stay.interval.end = touched.end;
            *resident = Resident { wanted, bound_until: touched.end, may_fold: false, ..*resident };
            return;
        }
        let may_fold = used.access.contains(Access::READ)
            && !editor.problem.values.is_derived(value)
            && editor.pricing().in_memory(value, used, stretch.block).is_some()
            && !editor.solution().has_other_in_memory(editor.problem.job, value, used);
        self.present.push(Resident {
            stay: Stay { party, interval: touched },
            wanted,
            bound_until: touched.end,
            may_fold,
        });
    }

    fn wanted(&self, editor: &Editor, stretch: &Stretch, number: u32) -> Option<(Point, f32)> {
        let Problem { job, values } = editor.problem;
        let (party, progress) = (&stretch.parties[number as usize], self.progress[number as usize]);
        let frequency = job.frequency(stretch.block);
        let (fetch, store) = match values.remat(party.value) {
            RematKind::Constant(_) => (values.remat_price(party.value).at(frequency), 0.0),
            _ => {
                (job.prices.reload.at(frequency), if progress.is_dirty { job.prices.store.at(frequency) } else { 0.0 })
            }
        };
        if progress.next_use == party.uses.end {
            return party.exit.map(|_| (stretch.interval.end, fetch + store));
        }
        let used = &job.liveness.all_uses()[UseId(progress.next_use).index()];
        let folded = editor
            .pricing()
            .in_memory(party.value, used, stretch.block)
            .filter(|_| !used.access.contains(Access::WRITE));
        used.access.contains(Access::READ).then(|| (used.point, folded.map_or(fetch, |cost| cost.min(fetch)) + store))
    }

    /// Evicts until no more than `room` are left at `point`.
    fn make_room(&mut self, stretch: &Stretch, point: Point, room: usize) -> bool {
        while self.present.len() > room {
            let leaving = self
                .present
                .iter()
                .enumerate()
                .filter(|(_, each)| each.bound_until <= point || self.can_fold(stretch, each));
            let score = |each: &Resident| {
                let bonus = if self.can_fold(stretch, each) { FOLD_BONUS } else { 1.0 };
                each.wanted.map_or(f32::INFINITY, |(next, cost)| bonus * (next + 1 - point) as f32 / cost)
            };
            let Some((at, _)) = leaving.map(|(at, each)| (at, score(each))).max_by(|a, b| a.1.total_cmp(&b.1)) else {
                return false;
            };
            self.evict(stretch, at);
        }
        true
    }

    /// Ends the stays that nothing needs from `point` on.
    fn release_idle(&mut self, stretch: &Stretch, point: Point) {
        while let Some(at) = self.present.iter().position(|each| each.wanted.is_none() && each.bound_until <= point) {
            self.evict(stretch, at);
        }
    }

    fn can_fold(&self, stretch: &Stretch, resident: &Resident) -> bool {
        resident.may_fold && !self.has_fold[(resident.stay.interval.start - stretch.interval.start) as usize / 2]
    }

    fn evict(&mut self, stretch: &Stretch, at: usize) {
        let resident = self.present.swap_remove(at);
        self.progress[resident.stay.party as usize].is_dirty = false;
        if self.can_fold(stretch, &resident) {
            self.has_fold[(resident.stay.interval.start - stretch.interval.start) as usize / 2] = true;
        } else if resident.stay.interval.points() > 0 {
            self.stays.push(resident.stay);
        }
    }
}
