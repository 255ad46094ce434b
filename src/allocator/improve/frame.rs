//! The cost of the prologue and the epilogue, which depends on all the plans together.

use fixedbitset::FixedBitSet;

use crate::allocator::job::Job;
use crate::allocator::lower::{Action, Location, Plan, Position, Problem, Solution};
use crate::allocator::occupancy::Occupancy;
use crate::allocator::prices::InstPrice;
use crate::analysis::Interval;
use crate::ir::{Block, Inst, InstFlags, Value};

/// A callee-saved register that the input does not write.
#[derive(Clone, Copy, Debug)]
pub(super) struct SavedRegister {
    pub bank: usize,
    pub units: u64,
    price: InstPrice,
    is_cheap: bool,
}

impl SavedRegister {
    #[inline]
    pub fn is_used(&self, banks: &[Occupancy]) -> bool {
        banks[self.bank].touched & self.units != 0
    }
}

/// The part of a function that would run between the prologue and the epilogue, if they were shrink-wrapped.
#[derive(Debug)]
pub(super) struct FrameRegion {
    /// The block of the prologue, and that of the epilogue if it is inside.
    pub borders: (Block, Option<Block>),
    pub frequency: f32,
    pub outside: FixedBitSet,
    /// The points of the blocks outside and of the edges that cross the border, ascending.
    pub outside_points: Vec<Interval>,
}

impl FrameRegion {
    #[inline]
    pub fn contains(&self, interval: Interval) -> bool {
        let next = self.outside_points.partition_point(|outside| outside.end <= interval.start);
        self.outside_points.get(next).is_none_or(|outside| outside.start >= interval.end)
    }

    /// Whether `plan` needs the frame outside the region.
    pub fn is_left_by(&self, Problem { job, values }: Problem, solution: &Solution, value: Value, plan: Plan) -> bool {
        let saved = values.superclass(value).saved;
        let is_outside = |point| self.outside.contains(job.points.block_at(point).index());
        let accesses = || {
            let transfers = solution
                .insertions(plan)
                .iter()
                .filter(|each| matches!(each.action, Action::Store { .. } | Action::Reload { .. }));
            transfers.into_iter().any(|transfer| match transfer.position {
                Position::Gap(gap, _) => is_outside(gap),
                Position::NewBlock(edge) => self.outside.contains(job.function.cfg.edge(edge).to.index()),
            })
        };
        let folds = || {
            let mut uses = job.liveness.numbered_uses(value);
            uses.any(|(number, used)| {
                solution.location(number) == Location::Memory && !used.is_blank() && is_outside(used.point)
            })
        };
        solution.segments(plan).iter().any(|&(interval, colour)| saved.contains(colour) && !self.contains(interval))
            || plan.has_slot() && (accesses() || folds())
    }
}

/// What the frame has to hold, and where it could be set up.
#[derive(Debug, Default)]
pub(super) struct Frame {
    pub saved: Vec<SavedRegister>,
    /// The saves that the input itself causes, and their number.
    imposed: (InstPrice, u32),
    has_calls: bool,
    /// How many values have a slot.
    pub spilled: u32,
    pub region: Option<FrameRegion>,
    /// How many values need the frame outside the region.
    pub outside_users: u32,
}

impl Frame {
    pub fn start(&mut self, job: &Job, banks: &[Occupancy]) {
        self.saved.clear();
        (self.imposed, self.spilled, self.region, self.outside_users) = (Default::default(), 0, None, 0);
        self.has_calls = job.code.insts.iter().any(is_returning_call);
        for &reg in job.params.price.charged_registers(job.machine) {
            let (units, price) = (job.target.units(reg), job.prices.save(job.machine, reg));
            let bank = units.iter().next().and_then(|unit| job.target.bank_of(unit)).filter(|&bank| banks[bank].in_use);
            if units.overlaps(job.analyses.fixed.written()) {
                self.imposed = (self.imposed.0 + price, self.imposed.1 + 1);
            } else if let Some(bank) = bank {
                let units = (units.0 >> job.target.banks()[bank].start) as u64;
                self.saved.push(SavedRegister { bank, units, price, is_cheap: job.machine.is_cheap(reg) });
            }
        }
    }

    /// Whether no value keeps the frame from being shrink-wrapped to the region.
    #[inline]
    pub fn wrapped(&self) -> Option<&FrameRegion> {
        self.region.as_ref().filter(|_| self.outside_users == 0)
    }

    fn frequency(&self, job: &Job) -> f32 {
        self.wrapped().map_or(job.frequency(Block::ENTRY), |region| region.frequency)
    }

    pub fn cost(&self, job: &Job, banks: &[Occupancy]) -> f32 {
        let ((mut price, mut count), mut all_cheap) = (self.imposed, true);
        for saved in self.saved.iter().filter(|saved| saved.is_used(banks)) {
            (price, count, all_cheap) = (price + saved.price, count + 1, all_cheap && saved.is_cheap);
        }
        if count > 0 {
            price = price + job.prices.first_save();
        }
        if !all_cheap {
            price = price + job.prices.first_costly_save();
        }
        (price + self.stack_adjustment(job, count)).at(self.frequency(job))
    }

    /// The cost of moving the stack pointer past the slots, and back.
    fn stack_adjustment(&self, job: &Job, saves: u32) -> InstPrice {
        let (settings, has_locals) = (job.target.settings(), job.function.local_bytes > 0);
        if !job.params.refine.frame || settings.pads_with_push && !self.has_calls {
            InstPrice::default()
        } else if self.is_padded(job, saves) {
            self.saved.first().map_or(job.prices.stack_adjustment(), |saved| saved.price)
        } else if has_locals || self.spilled > 0 || settings.saves_need_frame && saves > 0 {
            job.prices.stack_adjustment()
        } else {
            InstPrice::default()
        }
    }

    /// Whether a push aligns the stack after this many `saves`. Its word can serve as one slot.
    fn is_padded(&self, job: &Job, saves: u32) -> bool {
        let has_only_pushes = job.function.local_bytes == 0 && self.spilled <= 1;
        job.target.settings().pads_with_push && self.has_calls && has_only_pushes && saves.is_multiple_of(2)
    }

    /// Whether one saved register fewer would only be replaced by padding.
    pub fn gains_only_in_pairs(&self, job: &Job, banks: &[Occupancy]) -> bool {
        let saves = self.imposed.1 + self.saved.iter().filter(|saved| saved.is_used(banks)).count() as u32;
        job.params.refine.frame && self.spilled == 0 && self.is_padded(job, saves + 1)
    }

    /// The most that giving up `saved` can gain.
    pub fn at_stake(&self, job: &Job, saved: &SavedRegister) -> f32 {
        let price = if saved.is_cheap { saved.price } else { saved.price + job.prices.first_costly_save() };
        price.at(self.frequency(job))
    }
}

/// Whether `inst` is a call other than a tail call, which needs no frame.
pub(super) fn is_returning_call(inst: &Inst) -> bool {
    inst.call.is_some() && !inst.is(InstFlags::TERMINATOR)
}
