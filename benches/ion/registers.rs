//! A function's registers as regalloc2 sees them: one class of integers, and one of everything else.

use std::sync::Arc;

use overspill::ir::Function;
use overspill::target::{ClassId, Machine, Reg, Units};
use regalloc2::{MachineEnv, PReg, PRegSet, RegClass};

pub struct Registers {
    machine: Arc<Machine>,
    all: Vec<(PReg, Units)>,
}

impl Registers {
    pub fn new(function: &Function) -> Self {
        let (machine, target) = (&function.machine, function.machine.target());
        let mut registers = Self { machine: machine.clone(), all: Vec::new() };
        let classes = function.values.iter().map(|value| machine.widest(value.class));
        for (number, class) in std::iter::once(target.main_class()).chain(classes).enumerate() {
            let kind = if number == 0 { RegClass::Int } else { RegClass::Float };
            for &reg in machine.order(class) {
                if registers.find(reg).is_none() {
                    let index = registers.all.iter().filter(|(known, _)| known.class() == kind).count();
                    registers.all.push((PReg::new(index, kind), target.units(reg)));
                }
            }
        }
        registers
    }

    /// The allocatable register that `reg` is, or is part of.
    pub fn find(&self, reg: Reg) -> Option<PReg> {
        let wanted = self.machine.target().units(reg);
        self.all.iter().find(|(_, units)| units.overlaps(wanted)).map(|&(found, _)| found)
    }

    pub fn class(&self, class: ClassId) -> RegClass {
        self.find(self.machine.order(class)[0]).expect("every value's registers are listed").class()
    }

    pub fn overlapping(&self, wanted: Units) -> PRegSet {
        self.all.iter().filter(|(_, units)| units.overlaps(wanted)).map(|&(reg, _)| reg).collect()
    }

    /// Callee-saved registers are the ones not preferred, as in Cranelift.
    pub fn environment(&self) -> MachineEnv {
        let saved = self.overlapping(self.machine.target().units_of(self.machine.callee_saved().iter().copied()));
        let by_class = |is_saved: bool| {
            [RegClass::Int, RegClass::Float, RegClass::Vector].map(|class| {
                let regs = self.all.iter().map(|&(reg, _)| reg);
                regs.filter(|&reg| reg.class() == class && saved.contains(reg) == is_saved).collect()
            })
        };
        MachineEnv {
            preferred_regs_by_class: by_class(false),
            non_preferred_regs_by_class: by_class(true),
            scratch_by_class: [None; 3],
            fixed_stack_slots: Vec::new(),
        }
    }
}
