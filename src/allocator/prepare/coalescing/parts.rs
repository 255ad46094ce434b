//! Narrow values as the low parts of wider ones, as `$eax` is of `$rax`.

use rustc_hash::FxHashMap;

use crate::target::{ClassId, Machine, Reg, SubIndex};

/// How classes of different widths relate on one machine.
pub(super) struct Parts<'a> {
    machine: &'a Machine,
    known: FxHashMap<(ClassId, ClassId), Option<SubIndex>>,
}

impl<'a> Parts<'a> {
    pub fn new(machine: &'a Machine) -> Self {
        Self { machine, known: FxHashMap::default() }
    }

    /// Where a value of class `narrow` would lie in a register of class `wide`. A part counts only if it
    /// can take up the whole register anyway, so that widening a value costs no other value its place.
    pub fn low(&mut self, wide: ClassId, narrow: ClassId) -> Option<SubIndex> {
        let (machine, target) = (self.machine, self.machine.target());
        let (wide, narrow) = (machine.widest(wide), machine.widest(narrow));
        if wide == narrow {
            return Some(SubIndex::WHOLE);
        }
        *self.known.entry((wide, narrow)).or_insert_with(|| {
            if target.class(wide).spill_bytes < target.class(narrow).spill_bytes {
                return None;
            }
            if target.common_subclass(wide, narrow).is_some() {
                return Some(SubIndex::WHOLE);
            }
            machine.order(wide).iter().find_map(|&reg| {
                let fills = |&&(sub, part): &&(SubIndex, Reg)| {
                    target.sub_index(sub).offset_bits == 0
                        && target.units(part) == target.units(reg)
                        && target.class_contains(narrow, part)
                };
                target.sub_regs(reg).iter().find(fills).map(|&(sub, _)| sub)
            })
        })
    }

    /// The class of a register that can be both an `a` and a `b`, the narrower in its low part.
    pub fn meet(&mut self, a: ClassId, b: ClassId) -> Option<ClassId> {
        if a == b {
            return Some(a);
        }
        let (machine, target) = (self.machine, self.machine.target());
        let bytes = |class| target.class(class).spill_bytes;
        let (wide, narrow) = if bytes(a) >= bytes(b) { (a, b) } else { (b, a) };
        let common = target.narrow(wide, Some(narrow), self.low(wide, narrow)?)?;
        (bytes(common) == bytes(wide) && machine.supports(common).is_ok()).then_some(common)
    }

    /// The index of part `inner` of part `outer` of a register of `class`.
    pub fn compose(&self, class: ClassId, outer: SubIndex, inner: SubIndex) -> Option<SubIndex> {
        if outer == SubIndex::WHOLE || inner == SubIndex::WHOLE {
            return Some(if outer == SubIndex::WHOLE { inner } else { outer });
        }
        let target = self.machine.target();
        let reg = *self.machine.order(class).first()?;
        let part = target.sub_reg(target.sub_reg(reg, outer)?, inner)?;
        target.sub_regs(reg).iter().find(|each| each.1 == part).map(|&(sub, _)| sub)
    }
}
