//! Registers as ranges of bits, so that any two names for the same bits compare equal.
//!
//! Units say whether registers overlap, but not how: a register and its low half often have the same
//! unit. Here each unit is a range of bits in a *space*, and a register is a list of pieces of spaces.

use std::cmp::Reverse;
use std::ops::Deref;
use std::sync::{Mutex, PoisonError};

use crate::target::{Reg, Target, Units};

/// A range of bits that is part of an operand.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Piece {
    /// The value, slot or group of units that it lies in. A group has the number of its first unit.
    pub space: u32,
    /// Where it starts in its space.
    pub at: u16,
    /// Its length.
    pub bits: u16,
    /// Where it starts in its operand.
    pub offset: u16,
}

/// The bits of an operand.
#[derive(Clone, Copy)]
pub(super) enum Region {
    Range(Piece),
    Register(&'static [Piece]),
}

impl Region {
    #[inline]
    pub fn new(space: u32, at: u16, bits: u16) -> Self {
        Self::Range(Piece { space, at, bits, offset: 0 })
    }

    /// The whole of a space.
    #[inline]
    pub fn all(space: u32) -> Self {
        Self::new(space, 0, u16::MAX)
    }
}

impl Deref for Region {
    type Target = [Piece];

    #[inline]
    fn deref(&self) -> &[Piece] {
        match self {
            Self::Range(piece) => std::slice::from_ref(piece),
            Self::Register(pieces) => pieces,
        }
    }
}

/// Where a target's registers lie.
pub(super) struct Lanes {
    contents: Vec<Vec<Piece>>,
    footprints: Vec<Vec<Piece>>,
    units: [Piece; Units::LIMIT],
}

impl Lanes {
    /// The table for `target`, which is built once and lives as long as the target does.
    pub fn of(target: &'static Target) -> &'static Self {
        static KNOWN: Mutex<Vec<(&Target, &Lanes)>> = Mutex::new(Vec::new());
        let mut known = KNOWN.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some((_, lanes)) = known.iter().find(|(other, _)| std::ptr::eq(*other, target)) {
            return lanes;
        }
        let lanes = Box::leak(Box::new(Self::new(target)));
        known.push((target, lanes));
        lanes
    }

    fn new(target: &Target) -> Self {
        let shares: Vec<_> = (0..target.reg_count()).map(|reg| shares(target, Reg::new(reg))).collect();
        let mut units: [Piece; Units::LIMIT] = std::array::from_fn(|unit| share(unit, 0, 0));
        for share in shares.iter().flatten() {
            let unit = &mut units[share.space as usize];
            unit.bits = unit.bits.max(share.bits);
        }
        // The two units of a register share a space, so that most registers are one piece.
        let mut paired = Units::NONE;
        for register in &shares {
            if let [low, high] = register[..] {
                let (low, high) = (low.space as usize, high.space as usize);
                let pair = Units::single(low) | Units::single(high);
                if high == low + 1 && !paired.overlaps(pair) {
                    paired |= pair;
                    units[high] = Piece { space: low as u32, at: units[low].bits, ..units[high] };
                }
            }
        }
        let unit = |share: &Piece| Piece { offset: share.offset, ..units[share.space as usize] };
        let content = |share: &Piece| Piece { bits: share.bits, ..unit(share) };
        Self {
            contents: shares.iter().map(|shares| joined(shares.iter().map(content))).collect(),
            footprints: shares.iter().map(|shares| joined(shares.iter().map(unit))).collect(),
            units,
        }
    }

    /// The bits that a register names.
    #[inline]
    pub fn content(&'static self, reg: Reg) -> Region {
        Region::Register(&self.contents[reg.index()])
    }

    /// The bits that a write to a register may change: the whole of its units.
    #[inline]
    pub fn footprint(&'static self, reg: Reg) -> Region {
        Region::Register(&self.footprints[reg.index()])
    }

    /// The first bit and the length of `part` within `reg`, if it is one run of its bits.
    pub fn span(&self, reg: Reg, part: Reg) -> Option<(u16, u16)> {
        let start = |piece: &Piece| {
            let mut outer = self.contents[reg.index()].iter();
            let outer = outer
                .find(|outer| outer.space == piece.space && (outer.at..outer.at + outer.bits).contains(&piece.at))?;
            (outer.offset + (piece.at - outer.at)).checked_sub(piece.offset)
        };
        let pieces = &self.contents[part.index()];
        let (last, first) = (pieces.last()?, start(pieces.first()?)?);
        pieces[1..].iter().all(|piece| start(piece) == Some(first)).then_some((first, last.offset + last.bits))
    }

    /// The bits of one unit.
    #[inline]
    pub fn unit(&self, unit: usize) -> Region {
        Region::Range(self.units[unit])
    }
}

fn share(unit: usize, offset: u16, bits: u16) -> Piece {
    Piece { space: unit as u32, at: 0, bits, offset }
}

/// Deals the bits of `reg` out to its units, lowest bits first.
fn shares(target: &Target, reg: Reg) -> Vec<Piece> {
    let (units, bits) = (target.units(reg), target.reg(reg).bits.max(1));
    let mut parts: Vec<_> =
        target.sub_regs(reg).iter().map(|&(sub, part)| (target.sub_index(sub), sub, part)).collect();
    parts.sort_by_key(|(info, ..)| Reverse(info.bits));
    let mut left = units;
    parts.retain(|&(info, _, part)| {
        let inside = info.offset_bits.checked_add(info.bits).is_some_and(|end| end <= bits);
        let fresh = inside && target.units(part) != units && left.contains(target.units(part));
        if fresh {
            left &= !target.units(part);
        }
        fresh
    });
    parts.sort_by_key(|&(info, sub, _)| (info.offset_bits, sub));
    let (mut dealt, mut end) = (Vec::new(), 0);
    for (info, _, part) in parts.into_iter().filter(|&(.., part)| !target.units(part).is_empty()) {
        // An index that serves tuples of several widths has no one offset, so parts follow each other.
        let start = info.offset_bits.max(end);
        dealt.extend(shares(target, part).iter().map(|share| Piece { offset: start + share.offset, ..*share }));
        end = start + info.bits;
    }
    // The bits that no part names go to the units that no part has, or else to the highest unit.
    let rest = bits.saturating_sub(end);
    match (rest.checked_div(left.0.count_ones() as u16), dealt.last_mut()) {
        (Some(each), _) => {
            let each = each.max(1);
            dealt.extend(left.iter().zip(0..).map(|(unit, number)| share(unit, end + number * each, each)));
        }
        (None, Some(highest)) => highest.bits += rest,
        (None, None) => {}
    }
    dealt
}

/// Merges pieces that continue each other.
fn joined(pieces: impl Iterator<Item = Piece>) -> Vec<Piece> {
    let mut joined: Vec<Piece> = Vec::new();
    for piece in pieces {
        match joined.last_mut() {
            Some(last)
                if (last.space, last.at + last.bits, last.offset + last.bits)
                    == (piece.space, piece.at, piece.offset) =>
            {
                last.bits += piece.bits;
            }
            _ => joined.push(piece),
        }
    }
    joined
}
