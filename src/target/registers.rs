//! Registers, their parts, and call masks.

use std::ops::Range;
use std::sync::OnceLock;

use fixedbitset::FixedBitSet;

use super::text::{Words, known};
use super::{Reg, SubIndex, Target, Units};

/// A physical register.
#[derive(Debug)]
pub struct RegInfo {
    /// Its name in MIR, without the `$`.
    pub name: &'static str,
    /// What it occupies. Empty for control registers and others that allocation never touches.
    pub units: Units,
    /// Its width, or 0 where that is not fixed.
    pub bits: u16,
    encoded_parts: Words,
    parts: OnceLock<Box<[(SubIndex, Reg)]>>,
}

/// Where a part lies in the whole register.
#[derive(Clone, Copy, Debug)]
pub struct SubInfo {
    /// Its name in MIR. Empty for [`SubIndex::WHOLE`].
    pub name: &'static str,
    /// Its lowest bit. `u16::MAX` if the part is not one run of bits.
    pub offset_bits: u16,
    /// Its width. `u16::MAX` for [`SubIndex::WHOLE`], and where the width is not fixed.
    pub bits: u16,
}

impl SubInfo {
    pub(super) const WHOLE: Self = Self { name: "", offset_bits: 0, bits: u16::MAX };

    pub(super) fn decode(mut words: Words) -> Self {
        Self { name: words.word(), offset_bits: words.number(), bits: words.number() }
    }
}

impl RegInfo {
    pub(super) fn decode(mut words: Words) -> Self {
        let (name, bits) = (words.word(), words.number());
        let units = Units(known(u128::from_str_radix(words.word(), 16).ok(), name));
        Self { name, units, bits, encoded_parts: words, parts: OnceLock::new() }
    }
}

impl Target {
    /// How many registers there are.
    pub fn reg_count(&self) -> usize {
        self.regs.len()
    }

    /// The facts about `reg`.
    #[inline]
    pub fn reg(&self, reg: Reg) -> &RegInfo {
        &self.regs[reg.index()]
    }

    /// What `reg` occupies.
    #[inline]
    pub fn units(&self, reg: Reg) -> Units {
        self.units[reg.index()]
    }

    /// What `regs` occupy together.
    #[inline]
    pub fn units_of(&self, regs: impl IntoIterator<Item = Reg>) -> Units {
        regs.into_iter().fold(Units::NONE, |all, reg| all | self.units(reg))
    }

    /// The units of every register that overlaps `units`.
    pub(crate) fn aliases(&self, units: Units) -> Units {
        self.units.iter().filter(|alias| alias.overlaps(units)).fold(Units::NONE, |all, &alias| all | alias)
    }

    /// The unit numbers of each bank: registers linked by overlap or by an allocatable class.
    /// A bank has at most 64 units, the commonly allocatable ones first.
    pub(crate) fn banks(&self) -> &[Range<usize>] {
        &self.banks
    }

    /// The index in [`Self::banks`] of the one that holds `unit`. `None` for flags and the like.
    pub(crate) fn bank_of(&self, unit: usize) -> Option<usize> {
        self.banks.iter().position(|bank| bank.contains(&unit))
    }

    /// The register that MIR calls `$name`.
    #[inline]
    pub fn reg_by_name(&self, name: &str) -> Option<Reg> {
        self.reg_names.get(name).copied()
    }

    /// Every part of `reg`, at any depth.
    #[inline]
    pub fn sub_regs(&self, reg: Reg) -> &[(SubIndex, Reg)] {
        let info = self.reg(reg);
        info.parts.get_or_init(|| {
            let pairs = info.encoded_parts.map(|pair| known(pair.split_once(':'), pair));
            pairs.map(|(sub, part)| (known(self.sub_index_by_name(sub), sub), self.known_reg(part))).collect()
        })
    }

    /// The part `sub` of `reg`, if it has one.
    #[inline]
    pub fn sub_reg(&self, reg: Reg, sub: SubIndex) -> Option<Reg> {
        if sub == SubIndex::WHOLE {
            return Some(reg);
        }
        self.sub_regs(reg).iter().find(|part| part.0 == sub).map(|part| part.1)
    }

    /// The facts about `sub`.
    #[inline]
    pub fn sub_index(&self, sub: SubIndex) -> &SubInfo {
        &self.subs[sub.index()]
    }

    /// The index that MIR writes as `.name`.
    #[inline]
    pub fn sub_index_by_name(&self, name: &str) -> Option<SubIndex> {
        self.sub_names.get(name).copied()
    }

    /// The units that a call with the named mask clobbers.
    pub(crate) fn mask_by_name(&self, name: &str) -> Option<Units> {
        let (preserved, clobbered) = self.masks.get(name)?;
        Some(*clobbered.get_or_init(|| self.custom_mask(&self.reg_list(*preserved))))
    }

    /// The units that a call clobbers if it preserves only the registers listed with all their parts.
    pub(crate) fn custom_mask(&self, preserved: &[Reg]) -> Units {
        let mut listed = FixedBitSet::with_capacity(self.reg_count());
        listed.extend(preserved.iter().map(|reg| reg.index()));
        let intact = |reg: Reg| listed.contains(reg.index()) || self.units(reg).is_empty();
        let survives = |reg: Reg| intact(reg) && self.sub_regs(reg).iter().all(|part| intact(part.1));
        let mut kept = self.units_of(preserved.iter().copied().filter(|&reg| survives(reg)));
        // A lost register that shares all its units with a preserved part must still lose one.
        for reg in (0..self.reg_count()).map(Reg::new).filter(|&reg| self.reg(reg).bits != 0) {
            let units = self.units(reg);
            if let Some(top) = units.0.checked_ilog2().filter(|_| kept.contains(units) && !survives(reg)) {
                kept &= !Units::single(top as usize);
            }
        }
        self.all_units & !kept & !self.settings.fixed
    }

    /// The registers that a `CustomRegMask` lists for a call that clobbers `clobbered`.
    pub(crate) fn preserved_by(&self, clobbered: Units) -> impl Iterator<Item = Reg> {
        let lost = clobbered | self.settings.fixed;
        let survives = move |&reg: &Reg| !self.units(reg).is_empty() && !self.units(reg).overlaps(lost);
        let mut listed = FixedBitSet::with_capacity(self.reg_count());
        for reg in (0..self.reg_count()).map(Reg::new).filter(survives) {
            listed.insert(reg.index());
            listed.extend(self.sub_regs(reg).iter().map(|part| part.1.index()));
        }
        listed.into_ones().map(Reg::new)
    }

    /// How many sub-register indices there are, that of the whole included.
    pub(crate) fn sub_index_count(&self) -> usize {
        self.subs.len()
    }

    /// The widest part of `whole`, or else `whole` itself, that a write to its part `sub` may change.
    pub(crate) fn elements_around(&self, whole: Reg, sub: SubIndex) -> Reg {
        let Some(part) = self.sub_reg(whole, sub).filter(|&part| !self.units(part).is_empty()) else { return whole };
        let parts = || self.sub_regs(whole).iter().map(|&(_, other)| other);
        let apart = self.units_of(parts().filter(|&other| !self.units(other).overlaps(self.units(part))));
        let around = parts()
            .chain([whole])
            .filter(|&other| self.units(other).contains(self.units(part)) && !self.units(other).overlaps(apart));
        around.max_by_key(|&other| (self.reg(other).bits, self.sub_regs(other).len())).unwrap_or(whole)
    }

    pub(super) fn known_reg(&self, name: &str) -> Reg {
        known(self.reg_by_name(name), name)
    }

    /// Decodes names and `first..last` runs.
    pub(super) fn reg_list(&self, words: Words) -> Vec<Reg> {
        let mut regs = Vec::new();
        for word in words {
            match word.split_once('.').and_then(|(first, rest)| Some((first, rest.strip_prefix('.')?))) {
                Some((first, last)) => regs.extend((self.known_reg(first).0..=self.known_reg(last).0).map(Reg)),
                None => regs.push(self.known_reg(word)),
            }
        }
        regs
    }
}
