//! Which places surely hold which values and variables, at one point of the allocated code.

use crate::ir::{Place, Slot};
use crate::target::{Reg, Target, Units};

/// A value's number, or past those a meaning of debug values.
pub(super) type Key = u32;

/// Holdings between blocks, sorted.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(super) struct Snapshot {
    regs: Vec<(Key, Reg)>,
    slots: Vec<(Key, Slot)>,
}

impl Snapshot {
    /// Keeps what `other` has too. Tells whether anything was lost.
    pub fn intersect(&mut self, other: &Self) -> bool {
        let before = self.regs.len() + self.slots.len();
        self.regs.retain(|entry| other.regs.binary_search(entry).is_ok());
        self.slots.retain(|entry| other.slots.binary_search(entry).is_ok());
        self.regs.len() + self.slots.len() < before
    }
}

/// Registers and slots are listed apart, as the first change all the time and the second are many.
pub(super) struct Holdings {
    target: &'static Target,
    regs: Vec<(Key, Reg)>,
    slots: Vec<(Key, Slot)>,
    /// The units of `regs`, and perhaps more.
    occupied: Units,
    /// Per key, how many places hold it.
    counts: Vec<u32>,
}

impl Holdings {
    pub fn new(target: &'static Target, keys: usize) -> Self {
        Self { target, regs: Vec::new(), slots: Vec::new(), occupied: Units::NONE, counts: vec![0; keys] }
    }

    pub fn snapshot(&self) -> Snapshot {
        let (mut regs, mut slots) = (self.regs.clone(), self.slots.clone());
        regs.sort_unstable();
        slots.sort();
        Snapshot { regs, slots }
    }

    pub fn restore(&mut self, snapshot: &Snapshot) {
        self.regs.drain(..).for_each(|(key, _)| self.counts[key as usize] = 0);
        self.slots.drain(..).for_each(|(key, _)| self.counts[key as usize] = 0);
        self.regs.extend(snapshot.regs.iter().inspect(|(key, _)| self.counts[*key as usize] += 1));
        self.slots.extend(snapshot.slots.iter().inspect(|(key, _)| self.counts[*key as usize] += 1));
        self.occupied = self.target.units_of(self.regs.iter().map(|&(_, reg)| reg));
    }

    /// Every entry, registers first.
    pub fn iter(&self) -> impl Iterator<Item = (Key, Place)> {
        let regs = self.regs.iter().map(|&(key, reg)| (key, Place::Reg(reg)));
        regs.chain(self.slots.iter().map(|&(key, slot)| (key, Place::Slot(slot))))
    }

    /// The places of `key`, registers first.
    pub fn places(&self, key: Key) -> impl Iterator<Item = Place> {
        let count = self.counts[key as usize] as usize;
        self.iter().filter(move |entry| entry.0 == key).map(|(_, place)| place).take(count)
    }

    /// What `place` holds.
    pub fn keys(&self, place: Place) -> impl Iterator<Item = Key> {
        let count = if let Place::Reg(_) = place { self.regs.len() } else { usize::MAX };
        self.iter().take(count).filter(move |entry| entry.1 == place).map(|(key, _)| key)
    }

    pub fn add(&mut self, key: Key, place: Place) {
        if self.places(key).any(|held| held == place) {
            return;
        }
        match place {
            Place::Reg(reg) => {
                self.occupied |= self.target.units(reg);
                self.regs.push((key, reg));
            }
            Place::Slot(slot) => self.slots.push((key, slot)),
            Place::Value(_) | Place::Source(_) => return,
        }
        self.counts[key as usize] += 1;
    }

    /// `key` has changed, so no place holds it any more.
    pub fn forget(&mut self, key: Key) {
        let (count, regs) = (std::mem::take(&mut self.counts[key as usize]) as usize, self.regs.len());
        if count > 0 {
            self.regs.retain(|entry| entry.0 != key);
        }
        if regs - self.regs.len() < count {
            self.slots.retain(|entry| entry.0 != key);
        }
    }

    /// Empties the registers that overlap `units`, and `slot`. What they held is added to `lost`.
    pub fn overwrite(&mut self, units: Units, slot: Option<Slot>, lost: &mut Vec<(Key, Place)>) {
        let first = lost.len();
        if units.overlaps(self.occupied) {
            self.occupied &= !units;
            let gone = self.regs.extract_if(.., |&mut (_, reg)| self.target.units(reg).overlaps(units));
            lost.extend(gone.map(|(key, reg)| (key, Place::Reg(reg))));
        }
        if slot.is_some() {
            let gone = self.slots.extract_if(.., |entry| Some(entry.1) == slot);
            lost.extend(gone.map(|(key, slot)| (key, Place::Slot(slot))));
        }
        lost[first..].iter().for_each(|&(key, _)| self.counts[key as usize] -= 1);
    }
}
