//! Exchanges two registers among a group of values, so that more affinities are satisfied.
//!
//! The group grows until it holds everything that is in the way in either register: a Kempe chain.
//! A value changes both registers everywhere at once, so its own plan costs what it did.

use super::affinity::{self, Affinity, favourites};
use super::editor::Editor;
use super::place::Placer;
use crate::allocator::lower::{Location, Problem};
use crate::allocator::registers::{Colour, RegSet};
use crate::analysis::{Access, UseId};
use crate::ir::{InstId, Value};

/// The most values that one exchange may move.
const LARGEST_GROUP: usize = 24;
/// How many registers are tried in place of one.
const ATTEMPTS: usize = 8;
/// A try takes about as long as walking this many points, however short the value is.
const OVERHEAD: f32 = 64.0;

/// A value in the group, and the two of its colours that change places.
#[derive(Clone, Copy, Debug)]
struct Member {
    value: Value,
    colours: [Colour; 2],
}

impl Member {
    #[inline]
    fn exchanged(&self, colour: Colour) -> Colour {
        let [a, b] = self.colours;
        if colour == a {
            b
        } else if colour == b {
            a
        } else {
            colour
        }
    }
}

/// The move and its buffers.
#[derive(Debug, Default)]
pub(super) struct Swap {
    affinities: Vec<Affinity>,
    /// The values that are known to belong to the group. The first of them are in `group` already.
    joined: Vec<Value>,
    group: Vec<Member>,
    /// The instructions whose cost may change, each with one use by a member.
    affected: Vec<(InstId, Value, UseId)>,
}

impl Swap {
    /// Tries to exchange each register of `value` for one that its uses would gain from.
    pub fn run(&mut self, editor: &mut Editor, placer: &mut Placer, value: Value, least_gain: f32) {
        let problem @ Problem { job, values } = editor.problem;
        let least = least_gain * (editor.extent(value) + OVERHEAD / job.points.end() as f32);
        let segments = editor.solution().segments(editor.solution().plan(value));
        for colour in segments.iter().fold(RegSet::NONE, |set, segment| set | RegSet::single(segment.1)).iter() {
            self.affinities.clear();
            for (number, used) in job.liveness.numbered_uses(value) {
                if editor.solution().location(number) == Location::Register(colour) {
                    let note =
                        |each: Affinity| self.affinities.extend((!each.registers.contains(colour)).then_some(each));
                    affinity::of_use(problem, value, used, |_, other| editor.solution().location(other), note);
                }
            }
            let mut untried = values.allowed(value) & !RegSet::single(colour);
            for _ in 0..ATTEMPTS {
                let (best, gain) = favourites(self.affinities.iter().copied(), untried);
                let Some(other) = best.first().filter(|_| gain > least && editor.has_budget()) else { break };
                untried &= !RegSet::single(other);
                if self.exchange(editor, placer, Member { value, colours: [colour, other] }) {
                    break;
                }
            }
        }
    }

    /// Tries the chain of `seed`, and then the same with the values that share a register with it through copies.
    fn exchange(&mut self, editor: &mut Editor, placer: &mut Placer, seed: Member) -> bool {
        let mut size = 0;
        for with_copies in [false, true] {
            let is_possible = self.gather(editor, seed, with_copies);
            if !is_possible || std::mem::replace(&mut size, self.group.len()) == self.group.len() {
                return false;
            }
            if self.gain(editor) >= editor.noise() {
                return self.apply(editor, placer);
            }
        }
        false
    }

    /// Collects the chain. False if it is too long or a member cannot take its other register.
    fn gather(&mut self, editor: &mut Editor, seed: Member, with_copies: bool) -> bool {
        let values = editor.problem.values;
        let masks = seed.colours.map(|colour| values.superclass(seed.value).mask(colour));
        self.group.clear();
        self.joined.clear();
        self.joined.push(seed.value);
        while let Some(&value) = self.joined.get(self.group.len()) {
            let [Some(a), Some(b)] = masks.map(|mask| values.superclass(value).counterpart(mask)) else { return false };
            let member = Member { value, colours: [a, b] };
            editor.spend(1 + editor.solution().segments(editor.solution().plan(value)).len() / 2);
            if a == b
                || self.joined.len() > LARGEST_GROUP
                || !editor.is_movable(value)
                || !self.admit(editor, member, with_copies)
            {
                return false;
            }
            self.group.push(member);
        }
        true
    }

    /// Adds what is in the way of `member` to `joined`. False if it cannot change registers.
    fn admit(&mut self, editor: &Editor, member: Member, with_copies: bool) -> bool {
        let (Problem { job, values }, solution, value) = (editor.problem, editor.solution(), member.value);
        let (superclass, available) = (values.superclass(value), editor.availability(value));
        let moving =
            solution.segments(solution.plan(value)).iter().filter(|segment| member.colours.contains(&segment.1));
        if !moving.clone().all(|&(interval, colour)| available.attainable(interval).contains(member.exchanged(colour)))
        {
            return false;
        }
        let mut join = |other: Value| {
            if self.joined.len() <= LARGEST_GROUP && !self.joined.contains(&other) {
                self.joined.push(other);
            }
        };
        for (number, used) in job.liveness.numbered_uses(value) {
            let Some(colour) = solution.location(number).colour().filter(|own| member.colours.contains(own)) else {
                continue;
            };
            if !superclass.allowed_by(used.class).contains(member.exchanged(colour)) {
                return false;
            }
            if with_copies
                && used.access.contains(Access::COPY)
                && affinity::denied(editor.problem, value, used, colour, |_, other| solution.location(other)) == 0.0
            {
                job.code
                    .operands_of(&job.code.insts[used.inst])
                    .iter()
                    .filter_map(|operand| operand.value())
                    .for_each(&mut join);
            }
        }
        for &(interval, colour) in moving {
            editor.each_holder(superclass.bank, superclass.mask(member.exchanged(colour)), interval, &mut join);
        }
        true
    }

    /// By how much the exchange would lower the cost of denied affinities.
    fn gain(&mut self, editor: &Editor) -> f64 {
        let (problem, solution) = (editor.problem, editor.solution());
        let liveness = problem.job.liveness;
        self.affected.clear();
        for &Member { value, .. } in &self.group {
            let uses = liveness.numbered_uses(value).filter(|each| affinity::matters(problem, each.1));
            self.affected.extend(uses.map(|(number, used)| (used.inst, value, number)));
        }
        self.affected.sort_unstable();
        self.affected.dedup_by_key(|each| each.0);
        let cost = |group: &[Member]| -> f64 {
            let locate =
                |value, used| match (solution.location(used), group.iter().find(|member| member.value == value)) {
                    (Location::Register(colour), Some(member)) => Location::Register(member.exchanged(colour)),
                    (location, _) => location,
                };
            let denied = |&(_, value, used): &(InstId, Value, UseId)| {
                Some(f64::from(affinity::denied(
                    problem,
                    value,
                    &liveness.all_uses()[used.index()],
                    locate(value, used).colour()?,
                    locate,
                )))
            };
            self.affected.iter().filter_map(denied).sum()
        };
        cost(&[]) - cost(&self.group)
    }

    fn apply(&mut self, editor: &mut Editor, placer: &mut Placer) -> bool {
        let mark = editor.mark();
        let plans: smallvec::SmallVec<[_; 8]> = self.group.iter().map(|member| editor.lift(member.value)).collect();
        let mut segments = Vec::new();
        let fits = self.group.iter().zip(plans).all(|(member, old)| {
            segments.clear();
            segments.extend(editor.solution().segments(old).iter().map(|each| (each.0, member.exchanged(each.1))));
            // A register that only overlaps the pair has not left it.
            let available = editor.availability(member.value);
            let fits = segments.iter().all(|each| available.free(each.0).contains(each.1));
            fits.then(|| editor.settle_in(member.value, &segments)).is_some()
        });
        let is_complete = fits && placer.lower_all(editor, &self.joined);
        placer.conclude(editor, &mark, "swap", is_complete, editor.noise())
    }
}
