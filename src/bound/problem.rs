//! The spilling problem as a program over bits, which no longer mentions instructions.

use std::ops::Range;

use super::pools::PoolId;
use super::saves::Saves;
use crate::ir::Block;

/// A variable that is 0 or 1.
pub(super) type Bit = u32;
pub(super) const ONE: Bit = 0;
pub(super) const ZERO: Bit = 1;

/// The part of the cost that a term belongs to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Work {
    Reload,
    Spill,
    /// A pure instruction in this block, whether the input has it there or not.
    Build(Block),
    /// The price is infinite.
    Forbidden,
}

/// Costs `price` if `high` is 1 and `low` is 0.
#[derive(Clone, Copy, Debug)]
pub(super) struct Term {
    pub high: Bit,
    pub low: Bit,
    pub price: f64,
    pub work: Work,
}

/// A limit on a sum of bits.
#[derive(Clone, Copy, Debug)]
pub(super) struct Limit {
    pub block: Block,
    /// The limit if no register is saved.
    pub capacity: i32,
    /// The pool whose saved registers raise it.
    pub raised_by: Option<PoolId>,
}

/// A bit that counts in a run of limits, all of one block.
#[derive(Clone, Debug)]
pub(super) struct Load {
    pub bit: Bit,
    /// 1 or -1.
    pub weight: i32,
    pub limits: Range<usize>,
}

/// Choose the bits and the saves so as to keep the limits, at the least sum of terms and saves, less the credit.
#[derive(Default)]
pub(super) struct Problem {
    /// How many bits there are, the two constants included.
    pub bits: u32,
    pub terms: Vec<Term>,
    /// Those of one block are consecutive.
    pub limits: Vec<Limit>,
    pub loads: Vec<Load>,
    /// Per block, the price of the input's instructions that may be deleted.
    pub credit: Vec<f64>,
    /// Per block.
    pub frequencies: Vec<f64>,
    /// The price of a reload at frequency 1, which sets the scale of the search.
    pub reload: f64,
    pub saves: Saves,
}

impl Problem {
    pub fn new_bit(&mut self) -> Bit {
        self.bits += 1;
        self.bits - 1
    }

    /// Charges `price` if `high` is 1 and `low` is 0.
    pub fn charge(&mut self, high: Bit, low: Bit, price: f64, work: Work) {
        if high != ZERO && low != ONE && high != low && price > 0.0 {
            self.terms.push(Term { high, low, price, work });
        }
    }

    /// Requires `then` to be 1 if `given` is.
    pub fn imply(&mut self, given: Bit, then: Bit) {
        self.charge(given, then, f64::INFINITY, Work::Forbidden);
    }

    /// Adds the limit that at most one of `bits` is 0.
    pub fn limit_zeros_to_one(&mut self, block: Block, bits: &[Bit]) {
        let limits = self.limits.len()..self.limits.len() + 1;
        self.limits.push(Limit { block, capacity: 1 - bits.len() as i32, raised_by: None });
        self.loads.extend(bits.iter().map(|&bit| Load { bit, weight: -1, limits: limits.clone() }));
    }
}
