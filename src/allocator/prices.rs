//! What the allocator believes that instructions cost: their work and their bytes together.

use super::params::Params;
use crate::cost::TypicalBytes;
use crate::target::{Machine, Reg};

/// What one execution of each kind of instruction costs.
#[derive(Clone, Copy, Debug)]
pub(super) struct Prices {
    pub instruction: f32,
    pub load: f32,
    pub store: f32,
    pub byte: f32,
    callee_save: f32,
    typical: TypicalBytes,
}

impl Prices {
    pub fn new(machine: &Machine, params: &Params) -> Self {
        let (price, byte) = (&params.price, params.refine.byte as f32);
        let typical = if byte > 0.0 { TypicalBytes::of(machine.target()) } else { TypicalBytes::default() };
        let address = byte * typical.transfer.saturating_sub(typical.copy) as f32;
        Self {
            instruction: price.instruction as f32 + byte * typical.copy as f32,
            load: price.load as f32 + address,
            store: price.store as f32 + address,
            byte,
            callee_save: price.callee_save as f32,
            typical,
        }
    }

    /// An instruction of typical size that makes these memory accesses.
    #[inline]
    pub fn of(&self, loads: u8, stores: u8) -> f32 {
        self.instruction + self.load * f32::from(loads) + self.store * f32::from(stores)
    }

    /// What an instruction of `bytes` costs beyond one of typical size.
    #[inline]
    pub fn excess(&self, bytes: u32) -> f32 {
        self.byte * (bytes as f32 - self.typical.copy as f32)
    }

    /// Saving and restoring `reg`.
    pub fn saving(&self, machine: &Machine, reg: Reg) -> f32 {
        let bytes = self.typical.save + if machine.is_cheap(reg) { 0 } else { self.typical.costly_save };
        self.callee_save + self.byte * bytes as f32
    }

    /// What the first saved register that short encodings cannot name costs besides.
    pub fn first_costly_saving(&self) -> f32 {
        self.byte * self.typical.first_costly_save as f32
    }
}
