//! Counts registers, although they come in sizes that overlap.
//!
//! Each bank gets *markers*: one unit from each register of the class that most of its values have. A value is in the
//! bank's *pool* if every register that it could get contains a marker. Values that are in registers together then
//! hold different markers, so there can be no more of them than there are markers. Other values are not counted.

use std::collections::BTreeMap;

use crate::cost::Weights;
use crate::ir::{Block, Function, Operand, Place};
use crate::target::{ClassId, Units};

/// An index into [`Pools::all`].
pub(super) type PoolId = u8;

/// The registers of one bank.
pub(super) struct Pool {
    /// The markers that cost nothing to use.
    pub free: Units,
    /// The markers of callee-saved registers that the input leaves alone.
    pub saved: Units,
    /// The most markers that saving one register makes usable.
    pub markers_per_save: u32,
}

/// The pools of one function.
pub(super) struct Pools {
    pub all: Vec<Pool>,
    markers: Units,
    of_class: BTreeMap<ClassId, PoolId>,
}

impl Pools {
    pub fn new(function: &Function, weights: &Weights) -> Self {
        let (machine, target) = (&function.machine, function.machine.target());
        let first_unit = |reg| target.units(reg).iter().next();
        let bank_of = |class| target.bank_of(first_unit(*machine.order(class).first()?)?);
        let mut values = BTreeMap::<ClassId, usize>::new();
        let mut widened = values.clone();
        for value in function.code.operands.iter().filter_map(Operand::value) {
            *values.entry(function.values[value].class).or_default() += 1;
        }
        values.iter().for_each(|(&class, count)| *widened.entry(machine.widest(class)).or_default() += count);

        let written = function.code.operands.iter().filter(|operand| operand.writes()).filter_map(Operand::reg);
        let in_use = target.units_of(written) | function.live_ins[Block::ENTRY.index()];
        let charged = weights.charged_registers(machine).iter().map(|&reg| target.units(reg));
        let charged: Vec<Units> = charged.filter(|units| !units.overlaps(in_use)).collect();

        let mut pools = Self { all: Vec::new(), markers: Units::NONE, of_class: BTreeMap::new() };
        for bank in 0..target.banks().len() {
            let in_bank = |class: &&ClassId| bank_of(**class) == Some(bank);
            let Some(&usual) = widened.keys().filter(in_bank).max_by_key(|class| widened[class]) else { continue };
            let usable = target.class_members(usual).iter().filter(|&&reg| !machine.is_reserved(reg));
            let markers =
                usable.filter_map(|&reg| first_unit(reg)).fold(Units::NONE, |all, at| all | Units::single(at));
            for &class in values.keys().filter(in_bank) {
                let mut choices = machine.order(class).iter().chain(machine.order(machine.widest(class)));
                if choices.all(|&reg| target.units(reg).overlaps(markers)) {
                    pools.of_class.insert(class, pools.all.len() as PoolId);
                }
            }
            let saved = markers & charged.iter().fold(Units::NONE, |all, &units| all | units);
            let markers_per_save = charged.iter().map(|&units| count(units & markers)).max().unwrap_or(0).max(1);
            pools.all.push(Pool { free: markers & !saved, saved, markers_per_save });
            pools.markers |= markers;
        }
        pools
    }

    /// The markers that a fixed register contains.
    pub fn markers_in(&self, units: Units) -> Units {
        units & self.markers
    }

    /// The pool that a value or a fixed register counts in.
    pub fn of(&self, function: &Function, place: Place) -> Option<PoolId> {
        match place {
            Place::Value(value) => self.of_class.get(&function.values[value].class).copied(),
            Place::Reg(reg) => self.with_marker(function.machine.target().units(reg)),
            Place::Slot(_) | Place::Source(_) => None,
        }
    }

    /// The pool that has a marker among `units`.
    pub fn with_marker(&self, units: Units) -> Option<PoolId> {
        self.all.iter().position(|pool| units.overlaps(pool.free | pool.saved)).map(|index| index as PoolId)
    }
}

pub(super) fn count(units: Units) -> u32 {
    units.0.count_ones()
}
