//! A machine's registers as bit sets, so that one operation answers for all of them.
//!
//! Values whose classes widen to the same class share a *superclass*. A *colour* is a position in the
//! superclass's allocation order, so the lowest bit of a set is also its most preferred register.

use std::ops::{BitAnd, BitAndAssign, BitOr, BitOrAssign, Not};

use crate::analysis::Lanes;
use crate::index::bits;
use crate::index::index_type;
use crate::ir::SlotShape;
use crate::target::{ClassId, Machine, Reg, SubIndex, Target, Units};

index_type! {
    /// A register, by its position in a superclass's order.
    Colour(u8) for Reg
}

index_type! {
    /// An entry of [`RegisterFile::superclasses`].
    SuperclassId(u8) for Superclass
}

/// A set of one superclass's registers.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct RegSet(pub u64);

impl RegSet {
    pub const NONE: Self = Self(0);

    #[inline]
    pub fn single(colour: Colour) -> Self {
        Self(1 << colour.0)
    }

    #[inline]
    pub fn is_empty(self) -> bool {
        self.0 == 0
    }

    #[inline]
    pub fn contains(self, colour: Colour) -> bool {
        self.0 >> colour.0 & 1 != 0
    }

    #[inline]
    pub fn includes(self, other: Self) -> bool {
        other.0 & !self.0 == 0
    }

    #[inline]
    pub fn len(self) -> u32 {
        self.0.count_ones()
    }

    #[inline]
    pub fn first(self) -> Option<Colour> {
        (self.0 != 0).then(|| Colour(self.0.trailing_zeros() as u8))
    }

    #[inline]
    pub fn iter(self) -> impl Iterator<Item = Colour> {
        bits(self.0).map(Colour::new)
    }
}

macro_rules! set_operator {
    ($trait:ident $method:ident $assign_trait:ident $assign:ident) => {
        impl $trait for RegSet {
            type Output = Self;

            #[inline]
            fn $method(self, other: Self) -> Self {
                Self(self.0.$method(other.0))
            }
        }

        impl $assign_trait for RegSet {
            #[inline]
            fn $assign(&mut self, other: Self) {
                self.0.$assign(other.0);
            }
        }
    };
}
set_operator!(BitAnd bitand BitAndAssign bitand_assign);
set_operator!(BitOr bitor BitOrAssign bitor_assign);

impl FromIterator<Colour> for RegSet {
    #[inline]
    fn from_iter<T: IntoIterator<Item = Colour>>(colours: T) -> Self {
        colours.into_iter().fold(Self::NONE, |set, colour| set | Self::single(colour))
    }
}

impl Not for RegSet {
    type Output = Self;

    #[inline]
    fn not(self) -> Self {
        Self(!self.0)
    }
}

/// The registers that the values of one widest class can have. Unit masks are relative to the bank.
#[derive(Clone, Debug)]
pub struct Superclass {
    pub(super) class: ClassId,
    pub(super) bank: usize,
    pub(super) regs: Vec<Reg>,
    pub(super) all: RegSet,
    /// The registers that overlap a callee-saved one.
    pub(super) saved: RegSet,
    /// The registers that some policy finds dear to encode.
    pub(super) dear: RegSet,
    /// Those that short encodings can name.
    pub(super) cheap: RegSet,
    /// Whether no two of the registers overlap.
    pub(super) disjoint: bool,
    pub(super) slot: Option<SlotShape>,
    /// The target's allocation priority for the class.
    pub(super) priority: u8,
    /// The registers that are the lower and the upper half of a pair, where some instructions gain by that.
    pub(super) pairs: Vec<[Colour; 2]>,
    /// By colour: the parts that other values could have. Empty unless the registers are tuples whose lanes are tracked.
    parts: Vec<Vec<(Lanes, u64)>>,
    first_unit: usize,
    masks: Vec<u64>,
    by_class: Vec<RegSet>,
    /// For each byte of a unit mask, the registers that those units block.
    blocked_by: Box<[[RegSet; 256]; 8]>,
}

impl Superclass {
    fn new(machine: &Machine, class: ClassId) -> Self {
        let target = machine.target();
        let regs: Vec<Reg> = machine.order(class).iter().copied().take(64).collect();
        let unit = regs.first().and_then(|&reg| target.units(reg).iter().next());
        let bank = unit.and_then(|unit| target.bank_of(unit)).unwrap_or(0);
        let first_unit = target.banks()[bank].start;
        let masks: Vec<u64> = regs.iter().map(|&reg| (target.units(reg).0 >> first_unit) as u64).collect();
        let units = masks.iter().fold(0u64, |all, mask| all | mask);
        let having =
            |test: &dyn Fn(Reg) -> bool| RegSet(regs.iter().rev().fold(0, |set, &reg| set << 1 | u64::from(test(reg))));
        let saved_units = machine.callee_saved().iter().fold(Units::NONE, |all, &reg| all | target.units(reg));
        let mut blocked_by = Box::new([[RegSet::NONE; 256]; 8]);
        for (byte, table) in blocked_by.iter_mut().enumerate().filter(|(byte, _)| units.to_le_bytes()[*byte] != 0) {
            for bit in 0..8 {
                let blocked = having(&|reg| target.units(reg).0 >> first_unit >> (8 * byte + bit) & 1 != 0);
                for low in 0..1 << bit {
                    table[1 << bit | low] = table[low] | blocked;
                }
            }
        }
        Self {
            class,
            bank,
            all: having(&|_| true),
            saved: having(&|reg| target.units(reg).overlaps(saved_units)),
            dear: having(&|reg| machine.encoding_cost(reg) > 0 || machine.cost_per_use(reg) > 0),
            cheap: having(&|reg| machine.is_cheap(reg)),
            disjoint: masks.iter().map(|mask| mask.count_ones()).sum::<u32>() == units.count_ones(),
            slot: machine.spill_code(class).map(|code| SlotShape { bytes: code.bytes, align: code.align }),
            by_class: (0..target.class_count())
                .map(ClassId::new)
                .map(|each| {
                    target
                        .common_subclass(class, each)
                        .map_or(RegSet::NONE, |_| having(&|reg| target.class_contains(each, reg)))
                })
                .collect(),
            priority: target.class(class).priority,
            pairs: pairs_among(machine, &regs),
            parts: parts_of(machine, &regs, first_unit),
            first_unit,
            masks,
            blocked_by,
            regs,
        }
    }

    /// The units of `colour`.
    #[inline]
    pub(super) fn mask(&self, colour: Colour) -> u64 {
        self.masks[colour.index()]
    }

    /// Whether the dead lanes of its registers can be lent to other values.
    #[inline]
    pub(super) fn has_lanes(&self) -> bool {
        !self.parts.is_empty()
    }

    /// The units of `colour` that a value needs while its lanes `dead` are dead.
    pub(super) fn live_units(&self, colour: Colour, dead: Lanes) -> u64 {
        let lent = self.parts[colour.index()].iter().filter(|part| dead.includes(part.0));
        lent.fold(self.mask(colour), |live, part| live & !part.1)
    }

    /// The part of `units` that lies in this bank.
    #[inline]
    pub(super) fn in_bank(&self, units: Units) -> u64 {
        (units.0 >> self.first_unit) as u64
    }

    /// The registers that an operand of `class` can have.
    #[inline]
    pub(super) fn allowed_by(&self, class: Option<ClassId>) -> RegSet {
        class.map_or(RegSet::NONE, |class| self.by_class[class.index()])
    }

    /// The registers that overlap the units `busy`.
    #[inline]
    pub(super) fn blocked(&self, busy: u64) -> RegSet {
        let bytes = busy.to_le_bytes();
        (0..8).fold(RegSet::NONE, |blocked, at| blocked | self.blocked_by[at][usize::from(bytes[at])])
    }

    /// The register with exactly the units `mask`, or else the only one that overlaps them.
    #[inline]
    pub(super) fn counterpart(&self, mask: u64) -> Option<Colour> {
        let overlapping = self.blocked(mask);
        overlapping.iter().find(|&colour| self.mask(colour) == mask || overlapping.len() == 1)
    }

    /// The register whose part `sub` is `reg`.
    #[inline]
    pub(super) fn matching(&self, target: &Target, reg: Reg, sub: SubIndex) -> Option<Colour> {
        let overlapping = self.blocked(self.in_bank(target.units(reg)));
        overlapping.iter().find(|&colour| target.sub_reg(self.regs[colour], sub) == Some(reg))
    }
}

fn pairs_among(machine: &Machine, regs: &[Reg]) -> Vec<[Colour; 2]> {
    let target = machine.target();
    let halves = |&pair: &Reg| {
        let half = |is_lower: bool| {
            let mut parts =
                target.sub_regs(pair).iter().filter(|part| (target.sub_index(part.0).offset_bits == 0) == is_lower);
            parts.find_map(|part| regs.iter().position(|&reg| reg == part.1)).map(Colour::new)
        };
        Some([half(true)?, half(false)?])
    };
    machine.options().pair_class.iter().flat_map(|&class| target.class_members(class)).filter_map(halves).collect()
}

/// The lanes and units of each register's parts that are allocatable registers of their own.
fn parts_of(machine: &Machine, regs: &[Reg], first_unit: usize) -> Vec<Vec<(Lanes, u64)>> {
    let target = machine.target();
    let of = |whole: Reg| -> Vec<_> {
        let all = target.sub_regs(whole);
        // A narrow name for the units of a wider part, such as the low half of a vector, frees nothing by itself.
        let stands_alone = |part: Reg| {
            let mut others = all.iter().map(|each| each.1).chain([whole]);
            !others.any(|other| {
                target.units(other) == target.units(part) && target.reg(other).bits > target.reg(part).bits
            })
        };
        let own = all.iter().filter(|&&(_, part)| target.units(part) != target.units(whole) && stands_alone(part));
        let allocatable = own.filter(|&&(_, part)| target.class_of(part).is_some());
        let described =
            |&(sub, part)| Some((Lanes::exactly(target, sub)?, (target.units(part).0 >> first_unit) as u64));
        allocatable.filter_map(described).collect()
    };
    let is_tuple = machine.tracks_lanes() && regs.iter().any(|&reg| of(reg).len() > 1);
    if is_tuple { regs.iter().map(|&reg| of(reg)).collect() } else { Vec::new() }
}

/// The superclasses of one machine, built as its classes are met.
#[derive(Clone, Debug, Default)]
pub(super) struct RegisterFile {
    pub superclasses: Vec<Superclass>,
    by_class: Vec<Option<SuperclassId>>,
}

impl RegisterFile {
    /// The superclass of values declared as `class`.
    #[inline]
    pub fn superclass_of(&mut self, machine: &Machine, class: ClassId) -> SuperclassId {
        self.by_class.get(class.index()).copied().flatten().unwrap_or_else(|| self.add(machine, class))
    }

    #[cold]
    fn add(&mut self, machine: &Machine, class: ClassId) -> SuperclassId {
        let widest = machine.widest(class);
        // A wide class may leave out of its order what a narrow one needs, such as high byte registers.
        let covered = machine.order(class).iter().all(|reg| machine.order(widest).contains(reg));
        let head = if covered { widest } else { class };
        let id = SuperclassId::new(
            self.superclasses.iter().position(|superclass| superclass.class == head).unwrap_or_else(|| {
                self.superclasses.push(Superclass::new(machine, head));
                self.superclasses.len() - 1
            }),
        );
        self.by_class.resize(machine.target().class_count(), None);
        self.by_class[class.index()] = Some(id);
        id
    }
}
