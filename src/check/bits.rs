//! Registers as ranges of bits, so that any two names for the same bits compare equal.
//!
//! Units say whether registers overlap, but not how: a register and its low half often have the same
//! unit. Here each unit is a range of bits in a *space*, and a register is a list of pieces of spaces.

use std::cmp::Reverse;
use std::ops::Deref;
use std::sync::{Mutex, OnceLock, PoisonError};

use crate::target::{ClassId, LazyTable, Reg, SubIndex, Target, Units};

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
pub(super) enum Region {
    Range(Piece),
    Register(&'static [Piece]),
    /// A part of a value that has gaps, as the low halves of two vectors do.
    Scattered(Box<[Piece]>),
}

impl Region {
    #[inline]
    pub fn new(space: u32, at: u16, bits: u16) -> Self {
        Self::Range(Piece { space, at, bits, offset: 0 })
    }

    /// `pieces`, moved to `space`.
    #[inline]
    pub fn within(space: u32, pieces: &[Piece]) -> Self {
        match *pieces {
            [piece] => Self::Range(Piece { space, ..piece }),
            _ => Self::Scattered(pieces.iter().map(|&piece| Piece { space, ..piece }).collect()),
        }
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
            Self::Scattered(pieces) => pieces,
        }
    }
}

/// Room for any one register, and little enough that positions can be added.
const UNIT_BITS: u16 = 1 << 14;

/// Where a target's registers lie.
pub(super) struct BitLayout {
    target: &'static Target,
    units: [Piece; Units::LIMIT],
    /// Worked out on first use: most of a target's registers never appear.
    registers: Vec<OnceLock<RegisterBits>>,
    /// By class and sub-register index.
    parts: LazyTable<Option<ValuePart>>,
}

/// Where a part lies in the values of one class. Its pieces name no space.
pub(super) struct ValuePart {
    pub pieces: Vec<Piece>,
    /// If it lies in only some elements of a tuple, the bits of those.
    pub elements: Option<Vec<Piece>>,
    /// Whether it has all the value's units, so that the hardware may define the other bits with it.
    pub extends: bool,
}

struct RegisterBits {
    content: Vec<Piece>,
    footprint: Vec<Piece>,
}

impl BitLayout {
    /// The table for `target`, which is built once and lives as long as the target does.
    pub fn of(target: &'static Target) -> &'static Self {
        static KNOWN: Mutex<Vec<(&Target, &BitLayout)>> = Mutex::new(Vec::new());
        let mut known = KNOWN.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some((_, lanes)) = known.iter().find(|(other, _)| std::ptr::eq(*other, target)) {
            return lanes;
        }
        let lanes = Box::leak(Box::new(Self::new(target)));
        known.push((target, lanes));
        lanes
    }

    fn new(target: &'static Target) -> Self {
        let mut units: [Piece; Units::LIMIT] = std::array::from_fn(|unit| share(unit, 0, UNIT_BITS));
        let regs = (0..target.reg_count()).map(Reg::new);
        let mut widest = [0; Units::LIMIT];
        for reg in regs.clone().filter(|&reg| target.units(reg).0.is_power_of_two()) {
            let unit = &mut widest[target.units(reg).0.trailing_zeros() as usize];
            *unit = target.reg(reg).bits.max(*unit);
        }
        // The two units of a register share a space, so that most registers are one piece.
        let mut paired = Units::NONE;
        for reg in regs {
            let (pair, low) = (target.units(reg), target.units(reg).0.trailing_zeros());
            if pair.0.checked_shr(low) == Some(0b11)
                && !paired.overlaps(pair)
                && let [first, second] = shares(target, reg)[..]
                && first.space == low
            {
                paired |= pair;
                let at = second.offset.max(widest[low as usize]);
                units[low as usize].bits = at;
                units[low as usize + 1] = Piece { at, ..share(low as usize, 0, UNIT_BITS) };
            }
        }
        Self {
            target,
            units,
            registers: (0..target.reg_count()).map(|_| OnceLock::new()).collect(),
            parts: LazyTable::new(target.class_count() * target.sub_index_count()),
        }
    }

    #[inline]
    fn layout(&self, reg: Reg) -> &RegisterBits {
        self.registers[reg.index()].get_or_init(|| {
            let shares = shares(self.target, reg);
            let unit = |share: &Piece| Piece { offset: share.offset, ..self.units[share.space as usize] };
            let content = |share: &Piece| Piece { bits: share.bits.min(unit(share).bits), ..unit(share) };
            RegisterBits { content: joined(shares.iter().map(content)), footprint: joined(shares.iter().map(unit)) }
        })
    }

    /// The bits that a register names.
    #[inline]
    pub fn content(&'static self, reg: Reg) -> Region {
        Region::Register(&self.layout(reg).content)
    }

    /// The bits that a write to a register may change: the whole of its units.
    #[inline]
    pub fn footprint(&'static self, reg: Reg) -> Region {
        Region::Register(&self.layout(reg).footprint)
    }

    /// Part `sub` of a value of `class`, unless it has no units of its own.
    #[inline]
    pub fn part(&self, class: ClassId, sub: SubIndex) -> Option<&ValuePart> {
        let target = self.target;
        let work_out = || {
            let mut members =
                target.class_members(class).iter().filter(|&&reg| !target.units(reg).overlaps(target.settings().fixed));
            let (reg, part) = members.find_map(|&reg| Some((reg, target.sub_reg(reg, sub)?)))?;
            let (pieces, elements) = (self.locate(part, reg), target.elements_around(reg, sub));
            let elements = (elements != reg).then(|| self.locate(elements, reg));
            (!pieces.is_empty()).then(|| ValuePart {
                pieces,
                elements,
                extends: target.units(reg) == target.units(part),
            })
        };
        self.parts.get_or_init(class.index() * target.sub_index_count() + sub.index(), work_out).as_ref()
    }

    /// The bits of `part`, each piece at its position in `reg`. A pair may have only the low bits of a part.
    fn locate(&self, part: Reg, reg: Reg) -> Vec<Piece> {
        let shared = |inner: &Piece, outer: &Piece| {
            let (start, end) = (inner.at.max(outer.at), (inner.at + inner.bits).min(outer.at + outer.bits));
            (inner.space == outer.space && start < end).then(|| Piece {
                space: 0,
                at: outer.offset + (start - outer.at),
                bits: end - start,
                offset: inner.offset + (start - inner.at),
            })
        };
        let (inner, outer) = (&self.layout(part).content, &self.layout(reg).content);
        joined(inner.iter().flat_map(|inner| outer.iter().filter_map(|outer| shared(inner, outer))))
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
        let is_run = info.offset_bits.max(info.bits) != u16::MAX;
        let fresh = is_run && target.units(part) != units && left.contains(target.units(part));
        if fresh {
            left &= !target.units(part);
        }
        fresh
    });
    parts.sort_by_key(|&(info, sub, _)| (info.offset_bits, sub));
    let (mut dealt, mut end) = (Vec::new(), 0);
    for (info, _, part) in parts.into_iter().filter(|&(.., part)| !target.units(part).is_empty()) {
        // Offsets give only the order: an index that serves tuples of several widths has no true one.
        dealt.extend(shares(target, part).iter().map(|share| Piece { offset: end + share.offset, ..*share }));
        end += info.bits;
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_part_lies_at_the_same_bits_in_every_register_of_a_class() {
        for target in Target::builtin_names().filter_map(Target::builtin) {
            let lanes = BitLayout::of(target);
            let has_fixed_width =
                |&class: &ClassId| target.class_members(class).iter().all(|&reg| target.reg(reg).bits > 0);
            for class in target.allocatable_classes().filter(has_fixed_width) {
                for &reg in target
                    .class_members(class)
                    .iter()
                    .filter(|&&reg| !target.units(reg).overlaps(target.settings().fixed))
                {
                    for &(sub, part) in target.sub_regs(reg).iter().filter(|(_, part)| !target.units(*part).is_empty())
                    {
                        let names = (target.name(), target.reg(reg).name, target.reg(part).name);
                        assert_eq!(lanes.part(class, sub).unwrap().pieces, lanes.locate(part, reg), "{names:?}");
                    }
                }
            }
        }
    }

    #[test]
    fn every_register_lies_within_its_units_and_holds_its_parts() {
        for target in Target::builtin_names().filter_map(Target::builtin) {
            let lanes = BitLayout::of(target);
            let within = |inner: Region, outer: Region| {
                let holds = |a: &Piece, b: &Piece| a.space == b.space && a.at <= b.at && b.at + b.bits <= a.at + a.bits;
                inner.iter().all(|piece| outer.iter().any(|whole| holds(whole, piece)))
            };
            for &reg in target.allocatable_classes().flat_map(|class| target.class_members(class)) {
                let name = target.reg(reg).name;
                assert!(within(lanes.content(reg), lanes.footprint(reg)), "{} ${name}", target.name());
                let parts =
                    target.sub_regs(reg).iter().filter(|(sub, _)| target.sub_index(*sub).offset_bits != u16::MAX);
                for &(_, part) in parts.filter(|(_, part)| !target.units(*part).is_empty()) {
                    assert!(
                        !lanes.locate(part, reg).is_empty(),
                        "{} ${name} and ${}",
                        target.name(),
                        target.reg(part).name
                    );
                }
            }
        }
    }
}
