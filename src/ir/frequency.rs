//! Block frequencies as saturating integers.

use std::iter::Sum;
use std::ops::{Add, AddAssign, Mul};

/// How often something runs, on a scale of the function's own. Sums stick at [`Frequency::MAX`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Frequency(pub u64);

impl Frequency {
    /// Never.
    pub const ZERO: Self = Self(0);
    /// The saturated value.
    pub const MAX: Self = Self(u64::MAX);
}

impl Add for Frequency {
    type Output = Self;

    #[inline]
    fn add(self, other: Self) -> Self {
        Self(self.0.saturating_add(other.0))
    }
}

impl AddAssign for Frequency {
    #[inline]
    fn add_assign(&mut self, other: Self) {
        *self = *self + other;
    }
}

impl Mul<u64> for Frequency {
    type Output = Self;

    #[inline]
    fn mul(self, factor: u64) -> Self {
        Self(self.0.saturating_mul(factor))
    }
}

impl Sum for Frequency {
    fn sum<I: Iterator<Item = Self>>(terms: I) -> Self {
        terms.fold(Self::ZERO, Add::add)
    }
}
