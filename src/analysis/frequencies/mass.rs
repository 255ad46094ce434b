//! The arithmetic of frequency propagation. It rounds where LLVM rounds: when a loop is left once in
//! millions of turns, those roundings decide how often it runs.

/// Certainty, as a branch probability.
const CERTAIN: u64 = 1 << 31;

/// A fraction of the runs of a region's header, in units of 2^-64.
pub(super) type Mass = u64;

/// Every run.
pub(super) const FULL: Mass = u64::MAX;

/// A mass as a number above 0 and at most 1.
pub(super) fn fraction(mass: Mass) -> f64 {
    (mass as f64 + 1.0) / FULL as f64
}

/// The probability `part / whole`, in units of 2^-31. `part` fits in 32 bits.
pub(super) fn probability(part: u64, whole: u64) -> u64 {
    if whole == CERTAIN { part } else { (part * CERTAIN + whole / 2) / whole.max(1) }
}

/// A claim on part of a node's mass.
#[derive(Clone, Copy)]
pub(super) struct Share {
    /// The node that claims it.
    pub target: u32,
    /// The target's place in reverse postorder.
    pub rank: u32,
    /// A weight on any scale before [`divide`], and a mass after it.
    pub amount: u64,
    /// How many loops the claim has left so far.
    pub loops_left: u32,
}

/// Hands out all of `mass` in proportion to the shares, one for each target. Even a weight of zero gets a little.
pub(super) fn divide(mut mass: Mass, shares: &mut Vec<Share>) {
    shares.iter_mut().for_each(|share| share.amount = share.amount.max(1));
    shares.sort_unstable_by_key(|share| share.rank);
    shares.dedup_by(|later, first| {
        if later.target == first.target {
            first.amount = first.amount.saturating_add(later.amount);
            first.loops_left = first.loops_left.min(later.loops_left);
        }
        later.target == first.target
    });
    let mut unclaimed = narrow(shares);
    for share in shares {
        let weight = share.amount;
        share.amount = if weight == unclaimed {
            mass
        } else {
            (u128::from(mass) * u128::from(probability(weight, unclaimed)) / u128::from(CERTAIN)) as u64
        };
        mass -= share.amount;
        unclaimed -= weight;
    }
}

/// Shrinks the weights until their sum, which it returns, fits in 32 bits.
fn narrow(shares: &mut [Share]) -> u64 {
    let total = shares.iter().fold(0u64, |total, share| total.saturating_add(share.amount));
    if total <= u32::MAX.into() {
        return total;
    }
    let shift = 33 - total.leading_zeros();
    for share in &mut *shares {
        share.amount = (share.amount >> (shift - 1)).div_ceil(2).max(1);
    }
    shares.iter().map(|share| share.amount).sum()
}

/// A positive number whose exponent cannot overflow, however deep the loop nest.
#[derive(Clone, Copy)]
pub(super) struct Scale {
    /// From 1 up to 2.
    digits: f64,
    /// The power of two.
    pub exponent: i64,
}

const DIGIT_BITS: u32 = f64::MANTISSA_DIGITS - 1;
const EXPONENT_BIAS: i64 = f64::MAX_EXP as i64 - 1;

impl Scale {
    pub const ONE: Self = Self { digits: 1.0, exponent: 0 };

    pub fn times(self, factor: f64) -> Self {
        let product = self.digits * factor;
        let exponent = (product.to_bits() >> DIGIT_BITS) as i64 - EXPONENT_BIAS;
        Self { digits: product * power_of_two(-exponent), exponent: self.exponent + exponent }
    }

    /// The number over `2^exponent`. The result may be too small for a float, but not too large.
    pub fn below(self, exponent: i64) -> f64 {
        self.digits * power_of_two(self.exponent - exponent)
    }
}

/// Zero if it is too small to represent.
fn power_of_two(exponent: i64) -> f64 {
    f64::from_bits(((exponent + EXPONENT_BIAS).max(0) as u64) << DIGIT_BITS)
}
