//! What each kind of added work costs.

use crate::parameter::parameters;
use crate::target::{Machine, Reg};

parameters! {
    /// The prices of the cost model, per execution.
    pub struct Weights {
        /// The price of any instruction, and so of a copy or a rebuilt constant.
        instruction: f64 = 0.2, 0.0..=1e6;
        /// The extra price of reading memory.
        load: f64 = 3.8, 0.0..=1e6;
        /// The extra price of writing memory.
        store: f64 = 0.8, 0.0..=1e6;
        /// The price of saving and restoring a callee-saved register that allocation brings into use.
        callee_save: f64 = 5.0, 0.0..=1e6;
        /// Charge for all that the function's own convention saves, not just what the C convention saves too.
        own_convention: bool = false;
    }
}

impl Weights {
    /// The price of an instruction that reloads a value.
    #[inline]
    pub fn reload(&self) -> f64 {
        self.instruction + self.load
    }

    /// The price of an instruction that spills a value.
    #[inline]
    pub fn spill(&self) -> f64 {
        self.instruction + self.store
    }

    /// The price of a copy between registers.
    #[inline]
    pub fn copy(&self) -> f64 {
        self.instruction
    }

    /// The registers whose first use costs [`Self::callee_save`], unless the input writes them already.
    pub fn charged_registers<'a>(&self, machine: &'a Machine) -> &'a [Reg] {
        if self.own_convention { machine.callee_saved() } else { machine.standard_saved() }
    }
}
