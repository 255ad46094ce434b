//! Names for the parts of a target.

use std::ops::{BitAnd, BitAndAssign, BitOr, BitOrAssign, Not};

use crate::index::index_type;

index_type! {
    /// A physical register.
    Reg(u16)
}

index_type! {
    /// A register class.
    ClassId(u16)
}

index_type! {
    /// A way to name part of a register, such as its low half.
    SubIndex(u8)
}

index_type! {
    /// An instruction's operation.
    Opcode(u16)
}

impl SubIndex {
    /// The register itself.
    pub const WHOLE: Self = Self(0);
}

/// A set of register units. Two registers overlap exactly when they share a unit.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Units(pub u128);

impl Units {
    /// The empty set.
    pub const NONE: Self = Self(0);
    /// The most units that a target can have.
    pub const LIMIT: usize = 128;

    /// The set of one unit.
    #[inline]
    pub const fn single(unit: usize) -> Self {
        Self(1 << unit)
    }

    /// Whether the set is empty.
    #[inline]
    pub const fn is_empty(self) -> bool {
        self.0 == 0
    }

    /// Whether the sets share a unit.
    #[inline]
    pub const fn overlaps(self, other: Self) -> bool {
        self.0 & other.0 != 0
    }

    /// Whether every unit of `other` is in this set.
    #[inline]
    pub const fn contains(self, other: Self) -> bool {
        other.0 & !self.0 == 0
    }

    /// The unit numbers, ascending.
    #[inline]
    pub fn iter(self) -> impl Iterator<Item = usize> {
        let mut rest = self.0;
        std::iter::from_fn(move || {
            let unit = (rest != 0).then(|| rest.trailing_zeros() as usize)?;
            rest &= rest - 1;
            Some(unit)
        })
    }
}

impl BitOr for Units {
    type Output = Self;

    #[inline]
    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

impl BitAnd for Units {
    type Output = Self;

    #[inline]
    fn bitand(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }
}

impl Not for Units {
    type Output = Self;

    #[inline]
    fn not(self) -> Self {
        Self(!self.0)
    }
}

impl BitOrAssign for Units {
    #[inline]
    fn bitor_assign(&mut self, other: Self) {
        self.0 |= other.0;
    }
}

impl BitAndAssign for Units {
    #[inline]
    fn bitand_assign(&mut self, other: Self) {
        self.0 &= other.0;
    }
}
