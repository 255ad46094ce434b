//! The registers that would save a range a copy or a longer encoding.

use super::pairs;
use super::ranges::{CopyPartner, RangeId};
use super::snapshot::Snapshot;
use crate::allocator::registers::{Colour, RegSet};
use crate::analysis::UseId;
use crate::index::bits;
use crate::ir::Place;
use crate::target::SubIndex;

/// One preferred register.
#[derive(Clone, Copy, Debug)]
pub(super) struct Hint {
    pub colour: Colour,
    /// Whether the input itself names the register.
    pub fixed: bool,
    /// The frequency of the copies that it would remove.
    pub frequency: f32,
}

/// The hints of the range being allocated, best first.
#[derive(Debug, Default)]
pub(super) struct Hints {
    pub list: Vec<Hint>,
    pub set: RegSet,
}

impl Hints {
    #[inline]
    pub fn gather(&mut self, now: &Snapshot, id: RangeId) {
        self.list.clear();
        self.set = RegSet::NONE;
        let range = &now.ranges[id];
        if range.first_hint.is_some() {
            for site in now.ranges.sites_of(id) {
                if let Some(colour) =
                    now.wanted(range.superclass, site).filter(|&colour| range.allowed.contains(colour))
                {
                    self.add(Hint {
                        colour,
                        fixed: matches!(site.partner, CopyPartner::Fixed(_)),
                        frequency: site.frequency,
                    });
                }
            }
            if self.list.len() > 1 {
                self.list.sort_unstable_by(|a, b| {
                    b.fixed.cmp(&a.fixed).then(b.frequency.total_cmp(&a.frequency)).then(a.colour.cmp(&b.colour))
                });
            }
        }
        if !now.superclass(id).pairs.is_empty() {
            self.gather_pairs(now, id);
        }
        if now.job.machine.hints_short_forms() {
            self.gather_short_forms(now, id);
        }
    }

    /// The hinted registers of `among`, then its others in allocation order.
    #[inline]
    pub fn order(&self, among: RegSet) -> impl Iterator<Item = Colour> {
        let hinted = self.list.iter().map(|hint| hint.colour).filter(move |&colour| among.contains(colour));
        hinted.chain((among & !self.set).iter())
    }

    /// The first of [`Self::order`].
    #[inline]
    pub fn first_of(&self, among: RegSet) -> Option<Colour> {
        if (among & self.set).is_empty() { among.first() } else { self.order(among).next() }
    }

    #[inline]
    fn add(&mut self, hint: Hint) {
        match self.list.iter_mut().find(|known| known.colour == hint.colour) {
            Some(known) => {
                (known.fixed, known.frequency) = (known.fixed | hint.fixed, known.frequency + hint.frequency)
            }
            None => self.list.push(hint),
        }
        self.set |= RegSet::single(hint.colour);
    }

    /// Adds the registers that would make one access of two, without bringing a callee-saved one into use.
    fn gather_pairs(&mut self, now: &Snapshot, id: RangeId) {
        let open = now.ranges[id].allowed & !now.untouched_saved(id);
        for colour in pairs::mates(now, id).flat_map(|mate| mate.suitable(now)).filter(|&colour| open.contains(colour))
        {
            self.add(Hint { colour, fixed: false, frequency: 0.0 });
        }
    }

    /// Adds the registers that would make a destination the same as its source in a short encoding.
    fn gather_short_forms(&mut self, now: &Snapshot, id: RangeId) {
        let (range, superclass) = (&now.ranges[id], now.superclass(id));
        for used in now.ranges.uses_of(now.job, id) {
            let first = now.job.code.insts[used.inst].operands.start as usize;
            let is_own = |index: usize| now.job.code.operands[first + index].value() == Some(range.value);
            let reg = |index: usize| match (
                now.job.code.operands[first + index].place,
                now.job.liveness.use_of_operand()[first + index],
            ) {
                (Place::Reg(reg), _) => Some(reg),
                (_, UseId::NONE) => None,
                (_, other) => now.reg(now.ranges.sites[other.index()].range?),
            };
            for form in now.job.sizes().short_forms(used.inst) {
                let Some((a, b)) = form.same.map(|(a, b)| (usize::from(a), usize::from(b))) else { continue };
                let Some(partner) = (is_own(a) != is_own(b)).then(|| reg(if is_own(a) { b } else { a })).flatten()
                else {
                    continue;
                };
                let suits = |index| {
                    if is_own(index) { Some(partner) } else { reg(index) }
                        .is_some_and(|reg| now.job.machine.is_cheap(reg))
                };
                if bits(form.cheap.into()).all(suits)
                    && let Some(colour) = superclass.matching(now.job.target, partner, SubIndex::WHOLE)
                    && range.allowed.contains(colour)
                {
                    self.add(Hint { colour, fixed: false, frequency: 0.0 });
                }
            }
        }
    }
}
