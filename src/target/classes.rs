//! Register classes and how they nest.

use std::cmp::Reverse;
use std::sync::OnceLock;

use fixedbitset::FixedBitSet;

use super::lazy::LazyTable;
use super::text::{Words, known};
use super::{ClassId, Reg, SubIndex, Target};

/// A set of interchangeable registers. Its [`ClassId`] is LLVM 22's class number.
#[derive(Debug)]
pub struct ClassInfo {
    /// Its name in MIR.
    pub name: &'static str,
    /// The size of a spilled value.
    pub spill_bytes: u16,
    /// The alignment that a spilled value would like. [`SpillCode`](super::SpillCode) has the one to use.
    pub spill_align: u16,
    /// LLVM's allocation priority, 0 to 31.
    pub priority: u8,
    /// Whether values may be given its registers.
    pub allocatable: bool,
    pub(super) widest: &'static str,
    pub(super) spill: &'static str,
    encoded_members: Words,
    members: OnceLock<ClassMembers>,
    /// The allocatable classes within it, the narrowest and then the largest first.
    subclasses: OnceLock<Vec<ClassId>>,
}

#[derive(Debug)]
struct ClassMembers {
    list: Vec<Reg>,
    set: FixedBitSet,
}

impl ClassInfo {
    pub(super) fn decode(mut words: Words) -> Self {
        let (name, spill_bytes, spill_align) = (words.word(), words.number(), words.number());
        let priority = words.word().parse().ok();
        Self {
            name,
            spill_bytes,
            spill_align,
            priority: priority.unwrap_or(0),
            allocatable: priority.is_some(),
            widest: words.word(),
            spill: words.word(),
            encoded_members: words,
            members: OnceLock::new(),
            subclasses: OnceLock::new(),
        }
    }
}

impl Target {
    /// How many classes there are.
    pub fn class_count(&self) -> usize {
        self.classes.len()
    }

    /// The facts about `class`.
    #[inline]
    pub fn class(&self, class: ClassId) -> &ClassInfo {
        &self.classes[class.index()]
    }

    /// The class that MIR calls `name`.
    #[inline]
    pub fn class_by_name(&self, name: &str) -> Option<ClassId> {
        self.class_names.get(name).copied()
    }

    /// The class of full-width integer registers.
    pub fn main_class(&self) -> ClassId {
        self.settings.main_class
    }

    /// Every register of `class`, reserved ones included.
    #[inline]
    pub fn class_members(&self, class: ClassId) -> &[Reg] {
        &self.members(class).list
    }

    /// Whether `reg` belongs to `class`.
    #[inline]
    pub fn class_contains(&self, class: ClassId, reg: Reg) -> bool {
        self.members(class).set.contains(reg.index())
    }

    /// Whether a value of class `narrow` can stand wherever one of class `wide` can.
    pub(crate) fn is_subclass(&self, narrow: ClassId, wide: ClassId) -> bool {
        let (inner, outer) = (self.class(narrow), self.class(wide));
        inner.spill_bytes >= outer.spill_bytes
            && inner.spill_align >= outer.spill_align
            && self.members(narrow).set.is_subset(&self.members(wide).set)
    }

    /// The largest class that is a subclass of both.
    #[inline]
    pub(crate) fn common_subclass(&self, a: ClassId, b: ClassId) -> Option<ClassId> {
        if a == b { Some(a) } else { self.narrow(a, Some(b), SubIndex::WHOLE) }
    }

    /// The largest subclass of `class` whose registers all have a part `sub` that is in `required`.
    #[inline]
    pub(crate) fn narrow(&self, class: ClassId, required: Option<ClassId>, sub: SubIndex) -> Option<ClassId> {
        let count = self.class_count();
        let by_class = self.narrowed.get_or_init(sub.index() * count + class.index(), || LazyTable::new(count + 1));
        *by_class.get_or_init(required.map_or(count, ClassId::index), || self.find_narrowed(class, required, sub))
    }

    fn find_narrowed(&self, class: ClassId, required: Option<ClassId>, sub: SubIndex) -> Option<ClassId> {
        let allowed = |part: Reg| required.is_none_or(|required| self.class_contains(required, part));
        let fits = |candidate: ClassId| match required {
            Some(required) if sub == SubIndex::WHOLE => self.is_subclass(candidate, required),
            _ => self.class_members(candidate).iter().all(|&reg| self.sub_reg(reg, sub).is_some_and(allowed)),
        };
        let whole_required = required.filter(|&required| sub == SubIndex::WHOLE && self.is_subclass(required, class));
        let is_apart =
            |required| sub == SubIndex::WHOLE && self.members(class).set.is_disjoint(&self.members(required).set);
        let largest = || match required {
            Some(required) if is_apart(required) => None,
            _ => self.subclasses(class).iter().copied().find(|&other| fits(other)),
        };
        Some(class).filter(|&class| fits(class)).or(whole_required).or_else(largest)
    }

    fn subclasses(&self, class: ClassId) -> &[ClassId] {
        self.class(class).subclasses.get_or_init(|| {
            // The first member rules out most classes, and spares decoding the rest of theirs.
            let first = |other| { self.class(other).encoded_members }.next()?.split('.').next();
            let may_be =
                |&other: &ClassId| first(other).is_none_or(|it| self.class_contains(class, self.known_reg(it)));
            let mut within: Vec<_> =
                self.allocatable_classes().filter(may_be).filter(|&other| self.is_subclass(other, class)).collect();
            within.sort_by_key(|&other| (self.class(other).spill_bytes, Reverse(self.class_members(other).len())));
            within
        })
    }

    /// The smallest allocatable class that holds all of `reg`, for spilling a register that the input fixed.
    pub fn class_of(&self, reg: Reg) -> Option<ClassId> {
        *self.smallest_class.get_or_init(reg.index(), || {
            let holders = self.allocatable_classes().filter(|&class| self.class_contains(class, reg));
            holders.min_by_key(|&class| (Reverse(self.class(class).spill_bytes), self.class_members(class).len()))
        })
    }

    /// The classes whose registers values may be given.
    pub fn allocatable_classes(&self) -> impl Iterator<Item = ClassId> {
        (0..self.class_count()).map(ClassId::new).filter(|&class| self.class(class).allocatable)
    }

    pub(super) fn known_class(&self, name: &str) -> ClassId {
        known(self.class_by_name(name), name)
    }

    #[inline]
    fn members(&self, class: ClassId) -> &ClassMembers {
        let info = self.class(class);
        info.members.get_or_init(|| {
            let list = self.reg_list(info.encoded_members);
            let mut set = FixedBitSet::with_capacity(self.reg_count());
            set.extend(list.iter().map(|reg| reg.index()));
            ClassMembers { list, set }
        })
    }
}
