//! What each step of a route costs. Placement searches by these functions, and lowering adds up the same ones.

use fixedbitset::FixedBitSet;

use super::route::{Link, Route};
use super::{Problem, Solution};
use crate::allocator::job::{Job, LAST_RESORT};
use crate::allocator::prepare::{MemoryForm, RematKind, clobbers};
use crate::allocator::prices::InstPrice;
use crate::analysis::{Access, Point, Use};
use crate::ir::{Block, InstId, Value};

/// A problem, and the blocks in which spill slots are out of reach.
#[derive(Clone, Copy)]
pub(in crate::allocator) struct Pricing<'a> {
    pub problem: Problem<'a>,
    /// The blocks that are to run without a stack frame.
    pub frameless: Option<&'a FixedBitSet>,
}

/// How a register is filled when no other register has the value.
#[derive(Clone, Copy, Debug)]
pub(in crate::allocator) struct Fetch {
    pub cost: f32,
    pub is_reload: bool,
}

impl<'a> Pricing<'a> {
    pub fn unlimited(problem: Problem<'a>) -> Self {
        Self { problem, frameless: None }
    }

    #[inline]
    pub fn job(self) -> &'a Job<'a> {
        self.problem.job
    }

    /// An access to a spill slot in `block`.
    #[inline]
    pub fn access_in(self, block: Block, price: InstPrice) -> f32 {
        price.at(self.job().frequency(block)) + self.veto(block)
    }

    /// An access to a spill slot on `link`.
    #[inline]
    pub fn access_on(self, link: &Link, price: InstPrice) -> f32 {
        link.cost.on(price) + self.veto(link.block)
    }

    #[inline]
    fn veto(self, block: Block) -> f32 {
        if self.frameless.is_some_and(|blocks| blocks.contains(block.index())) { LAST_RESORT } else { 0.0 }
    }

    /// The cheapest way to fill the register at the far end of `link`.
    #[inline]
    pub fn fetch(self, solution: &Solution, route: &Route, link: &Link) -> Fetch {
        let can_remat = match self.problem.values.remat(route.value) {
            RematKind::None => false,
            RematKind::Constant(_) => true,
            RematKind::Derived(_) => {
                self.has_inputs(solution, route.value, route.stays[link.to as usize].interval.start)
            }
        };
        if can_remat {
            Fetch { cost: link.cost.on(self.problem.values.remat_price(route.value)), is_reload: false }
        } else {
            Fetch { cost: self.access_on(link, self.job().prices.reload), is_reload: true }
        }
    }

    /// Whether the derived `value` can be computed at `point`: its inputs are in registers, and what it clobbers is dead.
    pub fn has_inputs(self, solution: &Solution, value: Value, point: Point) -> bool {
        let Problem { job, values } = self.problem;
        let Some(def) = values.remat(value).inst(job) else { return false };
        let others = &job.code.operands_of(&job.code.insts[def])[1..];
        let at_hand = others.iter().all(|operand| {
            operand.value().is_none_or(|input| {
                let allowed = values.superclass(input).allowed_by(operand.class);
                solution.plan(input).is_lowered()
                    && solution.segment_at(input, point).is_some_and(|segment| allowed.contains(segment.1))
            })
        });
        at_hand && !clobbers_live(job, def, point)
    }

    /// Whether computing `value` again is as cheap as moving it, which also frees the register that it came from.
    #[inline]
    pub fn remat_replaces_moves(self, value: Value) -> bool {
        let Problem { job, values } = self.problem;
        let price = values.remat_price(value);
        matches!(values.remat(value), RematKind::Constant(_))
            && price.time <= job.prices.copy.time
            && price.at(1.0) <= job.prices.reload.at(1.0)
    }

    /// What the definition of a rematerialised `value` costs, which is saved if it is deleted.
    #[inline]
    pub fn definition(self, value: Value) -> f32 {
        let Problem { job, values } = self.problem;
        let cost = |(made, price): (&Use, InstPrice)| price.at(job.frequency_at(made.point));
        values.remat(value).exclusive_steps(job).map(cost).sum()
    }

    /// What `used` costs with `value` in memory, if it can do without a register.
    #[inline]
    pub fn in_memory(self, value: Value, used: &Use, block: Block) -> Option<f32> {
        let Problem { job, values } = self.problem;
        let (reads, writes) = (used.access.contains(Access::READ), used.access.contains(Access::WRITE));
        let prices = &job.prices;
        Some(match MemoryForm::of(job, values, value, used)? {
            MemoryForm::Deleted => 0.0,
            MemoryForm::Remat => values.remat_price(value).at(job.frequency(block)),
            MemoryForm::Transfer(_) => self.access_in(block, if reads { prices.reload } else { prices.store }),
            MemoryForm::Folded(_, Some(_)) => prices.folded_read.at(job.frequency(block)),
            MemoryForm::Folded(..) | MemoryForm::Spillable if reads && writes => {
                self.access_in(block, prices.folded_read + InstPrice { size: 0.0, ..prices.folded_write })
            }
            MemoryForm::Folded(..) | MemoryForm::Spillable => {
                self.access_in(block, if reads { prices.folded_read } else { prices.folded_write })
            }
        })
    }
}

/// Whether the pure instruction `def`, repeated just before `point`, would destroy a fixed register such as the flags.
#[inline]
pub(in crate::allocator) fn clobbers_live(job: &Job, def: InstId, point: Point) -> bool {
    let clobbered = clobbers(job, &job.code.operands_of(&job.code.insts[def])[1..]);
    clobbered.overlaps(job.analyses.fixed.busy()[point as usize])
}
