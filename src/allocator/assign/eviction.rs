//! Finds a register to take from the ranges that hold it. This file decides what is legal; a policy chooses.

use std::ops::ControlFlow;

use smallvec::SmallVec;

use super::hints::Hints;
use super::ranges::RangeId;
use super::snapshot::Snapshot;
use crate::allocator::job::Job;
use crate::allocator::outcome::AllocError;
use crate::allocator::policy::eviction::{
    Appraisal, EvictionAdvisor, EvictionCandidate, EvictionDecision, Price, Reason, Refusal, Request,
};
use crate::allocator::policy::mlgo::{DECLINE, EvictionRecord, Observation, Program};
use crate::allocator::policy::view::{RangeView, Stage};
use crate::allocator::registers::{Colour, RegSet};
use crate::allocator::trace::{Candidate, Event, Recorder};

/// How many programs of `eviction.command` one thread keeps running. A sweep may have one for each variant.
const MOST_PROGRAMS: usize = 64;

/// One range's wish for one of the registers `among`.
#[derive(Clone, Copy)]
pub(super) struct Bid<'a> {
    pub range: RangeId,
    pub reason: Reason,
    pub among: RegSet,
    pub hints: &'a Hints,
    /// How many ranges wait in the queue.
    pub waiting: usize,
}

/// What the engine's own rules say of a victim.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Legality {
    /// The policy decides.
    Allowed,
    /// The evictor has no use for memory and the victim has, so it can never be evicted back.
    Urgent,
    /// The same, against the order of cascades.
    Protected,
}

type Victims<'a> = SmallVec<[RangeView<'a>; 4]>;

/// The eviction step, and what it remembers.
#[derive(Default)]
pub(super) struct Evictor {
    /// By range. A range may evict only those with a lower number, which then take its own.
    cascades: Vec<u32>,
    next_cascade: u32,
    /// The ranges in the register that was chosen last.
    victims: Vec<RangeId>,
    advisor: Option<Box<dyn EvictionAdvisor>>,
    /// The one for the current function is last.
    programs: Vec<Program>,
    /// The decisions that `eviction.record` asked for.
    pub records: Vec<EvictionRecord>,
}

impl Evictor {
    pub fn start(&mut self, job: &Job) {
        let params = &job.params.eviction;
        self.cascades.clear();
        self.next_cascade = 1;
        self.records.clear();
        self.advisor = params.policy.advisor();
        if params.command.is_set() {
            let known = self.programs.iter().position(|program| program.runs(&params.command));
            let mut program = known.map_or_else(|| Program::new(&params.command), |at| self.programs.remove(at));
            program.start_function();
            self.programs.truncate(MOST_PROGRAMS - 1);
            self.programs.push(program);
        }
    }

    /// The register that `bid` wins. Its holders are for [`Self::take_victims`].
    pub fn choose(&mut self, now: &Snapshot, bid: Bid, recorder: &mut Recorder) -> Result<Option<Colour>, AllocError> {
        let params = &now.job.params.eviction;
        let is_advised = self.advisor.is_some() || params.command.is_set();
        if bid.reason == Reason::Hint || !(is_advised || params.record) {
            return Ok(self.cheapest(now, bid, recorder));
        }
        let (decision, colours) = self.decision(now, bid);
        if colours.is_empty() {
            return Ok(None);
        }
        let chosen = if is_advised {
            self.ask(now, &decision, recorder).map_err(AllocError::Policy)?
        } else {
            let cheapest = self.cheapest(now, bid, recorder);
            colours.iter().position(|&colour| Some(colour) == cheapest)
        };
        let column = chosen.map_or(DECLINE, |index| decision.candidates[index].position);
        if params.record && (chosen.is_none() || column < DECLINE) {
            self.records.push(EvictionRecord { observation: Observation::of(&decision), chosen: column });
        }
        Ok(chosen.map(|index| colours[index]))
    }

    /// The victims of the register that `evictor` has just won. They join its cascade.
    pub fn take_victims(&mut self, evictor: RangeId) -> impl Iterator<Item = RangeId> {
        let cascade = self.cascade_of(evictor);
        if let Some(highest) = self.victims.iter().max() {
            self.next_cascade += u32::from(cascade == self.next_cascade);
            self.cascades.resize(self.cascades.len().max(evictor.max(*highest).index() + 1), 0);
            for id in self.victims.iter().chain([&evictor]) {
                self.cascades[id.index()] = cascade.max(self.cascades[id.index()]);
            }
        }
        self.victims.drain(..)
    }

    /// The cascade that `evictor` has, or gets with its first victim.
    #[inline]
    fn cascade_of(&self, evictor: RangeId) -> u32 {
        self.cascades.get(evictor.index()).copied().filter(|&own| own != 0).unwrap_or(self.next_cascade)
    }

    /// Collects the holders of `colour` in `victims`, until the engine's rules or `judge` refuse one.
    #[inline]
    fn gather<'a>(
        &self,
        now: &'a Snapshot,
        (bid, colour): (Bid, Colour),
        victims: &mut Victims<'a>,
        mut judge: impl FnMut(RangeView, Legality) -> Result<(), Refusal>,
    ) -> Result<(), Refusal> {
        let (evictor, cascade) = (now.view(bid.range), self.cascade_of(bid.range));
        victims.clear();
        let refusal = now.each_occupant(bid.range, colour, |id| {
            if victims.iter().any(|known| known.id == id.0) {
                return ControlFlow::Continue(());
            }
            let victim = now.view(id);
            victims.push(victim);
            let is_protected = self.cascades.get(id.index()).is_some_and(|&own| own >= cascade);
            let verdict = if victims.len() >= now.job.params.eviction.interference_limit as usize {
                Err("too many victims")
            } else if bid.reason == Reason::Needed && is_urgent(evictor, victim) {
                judge(victim, if is_protected { Legality::Protected } else { Legality::Urgent })
            } else if !victim.is_spillable() {
                Err("a victim cannot be spilled")
            } else if is_protected {
                Err("a victim's cascade is as high")
            } else {
                judge(victim, Legality::Allowed)
            };
            verdict.map_or_else(ControlFlow::Break, ControlFlow::Continue)
        });
        refusal.break_value().map_or(Ok(()), Err)
    }

    /// The first register with the lowest price, or the first hint that has a price at all.
    fn cheapest(&mut self, now: &Snapshot, bid: Bid, recorder: &mut Recorder) -> Option<Colour> {
        let (params, constants) = (&now.job.params.eviction, &now.job.params.constants);
        let regs = &now.superclass(bid.range).regs;
        let (mut best, mut victims, mut traced) = (None::<(Colour, Price)>, Victims::new(), Vec::new());
        for colour in bid.hints.order(bid.among & now.attainable(bid.range)) {
            let has_alternative = bid.reason != Reason::Needed || best.is_some();
            let request =
                Request { evictor: now.view(bid.range), reason: bid.reason, has_alternative, params, constants };
            let mut appraisal = Appraisal::new(&request, best.map(|best| best.1));
            let gathered = self.gather(now, (bid, colour), &mut victims, |victim, legality| match legality {
                Legality::Allowed => appraisal.add(victim),
                Legality::Urgent => appraisal.add_urgent(victim, 0),
                Legality::Protected => appraisal.add_urgent(victim, params.cascade_penalty),
            });
            let verdict = gathered.and_then(|()| appraisal.finish(&victims));
            if recorder.is_on() {
                let verdict = verdict.map(|price| (price.broken_hints, price.cost));
                traced.push(Candidate {
                    reg: regs[colour].0,
                    victims: victims.iter().map(|it| it.id).collect(),
                    verdict,
                });
            }
            if let Ok(price) = verdict {
                best = Some((colour, price));
                self.keep(&victims);
                if bid.hints.set.contains(colour) || victims.is_empty() {
                    break;
                }
            }
        }
        if !traced.is_empty() {
            let chosen = best.map(|best| regs[best.0].0);
            recorder.record(|| Event::Eviction { range: bid.range.0, reason: bid.reason, candidates: traced, chosen });
        }
        best.map(|best| best.0)
    }

    /// Every legal choice, and the colour of each.
    fn decision<'a>(&self, now: &'a Snapshot, bid: Bid) -> (EvictionDecision<'a>, Vec<Colour>) {
        let (mut candidates, mut colours, mut victims) = (Vec::new(), Vec::new(), Victims::new());
        let open = bid.among & now.attainable(bid.range);
        let order = bid.hints.order(now.ranges[bid.range].allowed).enumerate();
        for (position, colour) in order.filter(|&(_, colour)| open.contains(colour)) {
            let mut protected = 0;
            let count = |_: RangeView, legality| {
                protected += u32::from(legality == Legality::Protected);
                Ok(())
            };
            if self.gather(now, (bid, colour), &mut victims, count).is_ok() {
                let (reg, is_hint) = (now.superclass(bid.range).regs[colour], bid.hints.set.contains(colour));
                candidates.push(EvictionCandidate { reg, position, is_hint, victims: victims.to_vec(), protected });
                colours.push(colour);
            }
        }
        let progress = bid.waiting as f32 / now.ranges.original_count() as f32;
        let (function, evictor) = (&*now.job.function.name, now.view(bid.range));
        (EvictionDecision { function, evictor, reason: bid.reason, candidates, progress }, colours)
    }

    /// The candidate that the program or the advisor chooses, if its answer is a legal one.
    fn ask(
        &mut self,
        now: &Snapshot,
        decision: &EvictionDecision,
        recorder: &mut Recorder,
    ) -> Result<Option<usize>, String> {
        let (params, candidates) = (&now.job.params.eviction, &decision.candidates);
        let chosen = match (self.programs.last_mut().filter(|_| params.command.is_set()), &mut self.advisor) {
            (Some(program), _) => program.choose(decision, params.timeout)?,
            (None, Some(advisor)) => advisor.choose(decision)?,
            (None, None) => None,
        };
        match chosen {
            None if decision.must_evict() => return Err("it evicted nothing for a range that cannot be spilled".into()),
            None => {}
            Some(index) => {
                let missing = || format!("it chose candidate {index} of {}", candidates.len());
                self.keep(&candidates.get(index).ok_or_else(missing)?.victims);
            }
        }
        recorder.record(|| {
            let traced = candidates.iter().enumerate().map(|(index, candidate)| {
                let price = candidate.victims.iter().fold(Price::default(), |price, &victim| price.with(victim));
                let verdict = (chosen == Some(index)).then_some((price.broken_hints, price.cost));
                let victims = candidate.victims.iter().map(|victim| victim.id).collect();
                Candidate { reg: candidate.reg.0, victims, verdict: verdict.ok_or("not chosen by the policy") }
            });
            let chosen = chosen.map(|index| candidates[index].reg.0);
            Event::Eviction {
                range: decision.evictor.id,
                reason: decision.reason,
                candidates: traced.collect(),
                chosen,
            }
        });
        Ok(chosen)
    }

    fn keep(&mut self, victims: &[RangeView]) {
        self.victims.clear();
        self.victims.extend(victims.iter().map(|victim| RangeId(victim.id)));
    }
}

#[inline]
fn is_urgent(evictor: RangeView, victim: RangeView) -> bool {
    if evictor.stage() == Stage::Done {
        victim.stage() != Stage::Done
    } else {
        !evictor.is_spillable() && victim.is_spillable()
    }
}
