//! Which range has which register. LLVM calls this the live register matrix.

use super::ranges::{LiveRanges, RangeId};
use crate::allocator::job::Job;
use crate::allocator::occupancy::Occupancy;
use crate::allocator::prepare::Values;
use crate::allocator::registers::Colour;

/// The ranges' registers, and the occupancy that follows from them.
#[derive(Debug, Default)]
pub(super) struct Matrix {
    /// By range, as far as any has had a register.
    colours: Vec<Option<Colour>>,
    banks: Vec<Occupancy>,
}

impl Matrix {
    /// Starts again with only the registers that the input itself occupies.
    pub fn start(&mut self, job: &Job, values: &Values) {
        self.colours.clear();
        self.colours.resize(values.all().len(), None);
        self.banks.resize_with(self.banks.len().max(job.target.banks().len()), Occupancy::default);
        self.banks.iter_mut().for_each(|bank| bank.in_use = false);
        for bank in values.all().map(|value| values.superclass(value).bank) {
            if !self.banks[bank].in_use {
                let fixed = &job.analyses.fixed;
                self.banks[bank].reset(job.target.banks()[bank].clone(), fixed.busy(), fixed.written());
            }
        }
    }

    #[inline]
    pub fn colour(&self, id: RangeId) -> Option<Colour> {
        self.colours.get(id.index()).copied().flatten()
    }

    #[inline]
    pub fn bank(&self, bank: usize) -> &Occupancy {
        &self.banks[bank]
    }

    /// Exchanges the occupancy for `banks`, whose buffers the next start uses.
    pub fn swap_banks(&mut self, banks: &mut Vec<Occupancy>) {
        std::mem::swap(&mut self.banks, banks);
    }

    /// Gives `id` a register that is free for it.
    #[inline]
    pub fn assign(&mut self, values: &Values, ranges: &LiveRanges, id: RangeId, colour: Colour) {
        debug_assert!(self.colour(id).is_none() && ranges[id].allowed.contains(colour));
        if self.colours.len() <= id.index() {
            self.colours.resize(ranges.count(), None);
        }
        self.colours[id.index()] = Some(colour);
        let superclass = &values.registers().superclasses[ranges[id].superclass];
        let bank = &mut self.banks[superclass.bank];
        match ranges.by_lane(id) {
            [] => bank.take(id.0, ranges.segments(id), superclass.mask(colour)),
            parts => {
                parts.iter().for_each(|&(part, dead)| bank.take(id.0, &[part], superclass.live_units(colour, dead)))
            }
        }
    }

    /// Frees the register of `id`, and returns it.
    #[inline]
    pub fn unassign(&mut self, values: &Values, ranges: &LiveRanges, id: RangeId) -> Option<Colour> {
        let colour = self.colours.get_mut(id.index())?.take()?;
        let superclass = &values.registers().superclasses[ranges[id].superclass];
        let bank = &mut self.banks[superclass.bank];
        match ranges.by_lane(id) {
            [] => bank.release(ranges.segments(id), superclass.mask(colour)),
            parts => parts.iter().for_each(|&(part, dead)| bank.release(&[part], superclass.live_units(colour, dead))),
        }
        Some(colour)
    }
}
