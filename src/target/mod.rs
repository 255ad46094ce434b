//! Machines as data: registers, units, classes, call masks and opcode facts.

mod ids;

pub use ids::{ClassId, Opcode, Reg, SubIndex, Units};

/// A target as one function sees it.
#[derive(Debug)]
pub struct Machine {}
