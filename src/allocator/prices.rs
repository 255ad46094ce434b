//! The one objective: what the allocator believes that code costs, in time and in bytes.
//!
//! ```text
//! cost = sum over instructions of (frequency × time + bytes × the price of a byte)
//! ```
//!
//! Every move of the improving phase predicts its effect on this sum, and [`objective`] measures the same sum on
//! finished code, to choose between whole allocations.

use std::ops::Add;

use super::job::Job;
use super::params::Params;
use crate::cost;
use crate::ir::{Allocation, Function, Goal};
use crate::target::TypicalBytes;
use crate::target::{Machine, Reg};

/// The two parts of an instruction's cost.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) struct InstPrice {
    /// Paid for each execution.
    pub time: f32,
    /// Paid once.
    pub size: f32,
}

impl InstPrice {
    /// The cost in a block of this frequency.
    #[inline]
    pub fn at(self, frequency: f32) -> f32 {
        self.time * frequency + self.size
    }
}

impl Add for InstPrice {
    type Output = Self;

    #[inline]
    fn add(self, other: Self) -> Self {
        Self { time: self.time + other.time, size: self.size + other.size }
    }
}

/// How time is weighed against bytes in one function.
#[derive(Clone, Copy, Debug)]
pub(super) struct Emphasis {
    pub contrast: f32,
    pub floor: f32,
    /// The price of a byte.
    pub byte: f32,
    /// Whether registers are chosen for the encodings that they allow.
    pub short_forms: bool,
    /// The work allowed per instruction and round.
    pub effort: f64,
    /// The cost for each instruction below which a value is left alone.
    pub threshold: f32,
}

impl Emphasis {
    pub fn new(function: &Function, params: &Params) -> Self {
        let plain = Self {
            contrast: params.frequency.contrast as f32,
            floor: params.frequency.floor as f32,
            byte: params.refine.byte as f32,
            short_forms: params.refine.short_forms && params.refine.byte > 0.0,
            effort: params.refine.effort,
            threshold: params.refine.threshold as f32,
        };
        let for_bytes = |byte: f64| Self { byte: plain.byte.max(byte as f32), short_forms: true, ..plain };
        let smallest = Self { contrast: 0.0, floor: 0.0, ..for_bytes(params.goal.smallest) };
        match if params.goal.follow { function.goal } else { Goal::Speed } {
            Goal::Speed => plain,
            Goal::Small => for_bytes(params.goal.small),
            Goal::Cold => smallest,
            Goal::Smallest => Self {
                effort: plain.effort * params.goal.effort,
                threshold: plain.threshold / params.goal.effort.max(1.0) as f32,
                ..smallest
            },
        }
    }

    /// Whether hot blocks count for more than cold ones.
    pub fn weighs_blocks(&self) -> bool {
        self.contrast > 0.0
    }

    /// A frequency as the allocator believes it. Never-run code must not look free, nor the hottest drown a veto.
    #[inline]
    pub fn believed(&self, frequency: f64) -> f32 {
        let bounded = (frequency as f32).clamp(1e-12, 1e17);
        self.floor + if self.contrast == 1.0 { bounded } else { libm::powf(bounded, self.contrast) }
    }
}

/// What each kind of added instruction costs.
#[derive(Clone, Copy, Debug)]
pub(super) struct Prices {
    pub copy: InstPrice,
    pub reload: InstPrice,
    pub store: InstPrice,
    /// What an instruction costs more when it reads an operand from memory.
    pub folded_read: InstPrice,
    /// The same for writing. An update in place pays the time of both and the bytes of one.
    pub folded_write: InstPrice,
    callee_save: f32,
    byte: f32,
    typical: TypicalBytes,
}

impl Prices {
    pub fn new(machine: &Machine, params: &Params, emphasis: &Emphasis) -> Self {
        let (weights, byte) = (&params.price, emphasis.byte);
        let typical = machine.target().settings().bytes;
        let price = |time: f64, bytes: u32| InstPrice { time: time as f32, size: byte * bytes as f32 };
        let address = typical.transfer.saturating_sub(typical.copy);
        Self {
            copy: price(weights.copy(), typical.copy),
            reload: price(weights.reload(), typical.transfer),
            store: price(weights.spill(), typical.transfer),
            folded_read: price(weights.load, address),
            folded_write: price(weights.store, address),
            callee_save: weights.callee_save as f32,
            byte,
            typical,
        }
    }

    /// An instruction that makes `loads` memory reads, and takes `bytes` or else as many as a reload.
    #[inline]
    pub fn instruction(&self, loads: u8, bytes: Option<u32>) -> InstPrice {
        InstPrice {
            time: self.copy.time + self.folded_read.time * f32::from(loads),
            size: bytes.map_or(self.reload.size, |bytes| self.byte * bytes as f32),
        }
    }

    /// Saving and restoring `reg`.
    pub fn save(&self, machine: &Machine, reg: Reg) -> InstPrice {
        let bytes = self.typical.save + if machine.is_cheap(reg) { 0 } else { self.typical.costly_save };
        InstPrice { time: self.callee_save, size: self.byte * bytes as f32 }
    }

    /// Moving the stack pointer, and moving it back.
    pub fn stack_adjustment(&self) -> InstPrice {
        InstPrice { time: 2.0 * self.copy.time, size: self.byte * self.typical.frame as f32 }
    }

    /// What the first saved register costs besides.
    pub fn first_save(&self) -> InstPrice {
        InstPrice { time: 0.0, size: self.byte * self.typical.first_save as f32 }
    }

    /// What the first saved register that short encodings cannot name costs besides.
    pub fn first_costly_save(&self) -> InstPrice {
        InstPrice { time: 0.0, size: self.byte * self.typical.first_costly_save as f32 }
    }
}

/// The cost of a finished allocation of `job`'s function. Unlike a score, it can be below zero.
pub(super) fn objective(job: &Job, allocation: &Allocation) -> f64 {
    let believed = job.estimates.mapped(|frequency| job.emphasis.believed(frequency).into());
    let time = cost::measure(job.function, &allocation.code, &allocation.split_edges, &believed, &job.params.price);
    let bytes =
        if job.emphasis.byte > 0.0 { cost::code_bytes(job.function, &allocation.code, &allocation.slots) } else { 0 };
    time.unclamped + f64::from(job.emphasis.byte) * f64::from(bytes)
}
